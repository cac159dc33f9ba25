//! `knigge-audit verify`, on logs that a simulated crawler writes.

mod cli;
mod clocks;
mod corrections;
mod erasure;
mod impolite;
mod outage;
mod polite;
mod releases;
mod revocations;
mod settings;
#[path = "../simulator/mod.rs"]
mod simulator;
mod stamps;
mod tampering;

use knigge_conformance::verify::{self, Audit, Options, Promise};
use simulator::{Reply, Sim, profile};

type Script = fn(&mut Sim) -> &mut Sim;

fn audit(log: &str) -> Audit {
    verify::audit(log.as_bytes(), Options::default(), |_| {}).unwrap()
}

fn audit_against(log: &str, earlier: &str) -> Audit {
    let against: Box<dyn std::io::Read> = Box::new(std::io::Cursor::new(earlier.to_owned()));
    verify::audit(log.as_bytes(), Options { against: Some(against), ..Options::default() }, |_| {})
        .unwrap()
}

#[track_caller]
fn assert_passes(audit: &Audit) {
    let broken: Vec<_> =
        audit.conduct.broken().map(|counters| &counters.breaches.listed[0]).collect();
    let difference = audit.replay.differences.listed.first();
    assert!(audit.passed(), "{:#?}\n{difference:#?}\n{broken:#?}", audit.integrity.faults.listed);
}

#[track_caller]
fn assert_fault(audit: &Audit, words: &str) {
    let faults = &audit.integrity.faults.listed;
    assert!(
        faults.iter().any(|fault| fault.message.contains(words)),
        "no {words:?} in {faults:#?}"
    );
    assert!(!audit.passed());
}

fn broken(audit: &Audit) -> Vec<Promise> {
    audit.conduct.broken().map(|counters| counters.promise).collect()
}

/// Two publishers: one with rules, a subdomain and an overload, and one whose robots.txt redirects
/// to the first.
fn two_publishers() -> Sim {
    let mut sim = Sim::new(profile("search-index", ""));
    sim.serve(
        "https://news.example/robots.txt",
        [Reply::text("User-agent: *\nDisallow: /private\nCrawl-delay: 3\n")],
    )
    .serve("https://news.example/", [Reply::page(["/a", "/private", "https://blog.news.example/"])])
    .serve(
        "https://news.example/a",
        [Reply::status(429).header("retry-after", "120"), Reply::leaf()],
    )
    .serve(
        "https://blog.news.example/robots.txt",
        [Reply::text("User-agent: *\nDisallow: /drafts\n")],
    )
    .serve("https://blog.news.example/", [Reply::leaf().header("tdm-reservation", "1")])
    .serve("https://shop.example/robots.txt", [Reply::redirect("https://news.example/robots.txt")])
    .serve("https://shop.example/", [Reply::leaf()]);
    sim.seed("https://news.example/").seed("https://shop.example/").run("1h");
    sim
}
