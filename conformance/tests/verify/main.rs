//! `knigge-audit verify`, on logs that a simulated crawler writes.

#[path = "../simulator/mod.rs"]
mod simulator;

use knigge_conformance::verify::{self, Audit, Options};
use simulator::{Reply, Sim, profile};

fn audit(log: &str) -> Audit {
    verify::audit(log.as_bytes(), Options::default(), |_| {}).unwrap()
}

/// Two publishers: one with rules, a subdomain and an overload, and one whose robots.txt redirects to the first.
fn two_publishers() -> Sim {
    let mut sim = Sim::new(profile("search-index", ""));
    sim.serve("https://news.example/robots.txt", [Reply::text("User-agent: *\nDisallow: /private\nCrawl-delay: 3\n")])
        .serve("https://news.example/", [Reply::page(["/a", "/private", "https://blog.news.example/"])])
        .serve("https://news.example/a", [Reply::status(429).header("retry-after", "120"), Reply::leaf()])
        .serve("https://blog.news.example/robots.txt", [Reply::text("User-agent: *\nDisallow: /drafts\n")])
        .serve("https://blog.news.example/", [Reply::leaf().header("tdm-reservation", "1")])
        .serve("https://shop.example/robots.txt", [Reply::redirect("https://news.example/robots.txt")])
        .serve("https://shop.example/", [Reply::leaf()]);
    sim.seed("https://news.example/").seed("https://shop.example/").run("1h");
    sim
}

#[test]
fn a_polite_crawl_passes_all_three_checks() {
    let mut sim = two_publishers();
    let log = sim.export();
    let audit = audit(&log);
    assert!(audit.passed(), "{audit:#?}");
    assert_eq!(audit.conduct.requests, sim.requests.len() as u64);
    assert_eq!((audit.sites, audit.replay.same), (2, audit.entries));
}
