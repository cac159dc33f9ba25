//! Redirects, which the caller's queue knows nothing of.

use knigge_gate::policy::Code;
use knigge_gate::{Clock, Response, Url, Verdict};

use crate::crawler::*;

in_both_stores!(
    the_gate_follows_robots_txt_to_another_site,
    a_second_caller_and_a_restart_go_on_with_the_redirects,
    a_hop_of_an_earlier_attempt_is_never_taken,
    a_file_that_is_read_for_another_site_counts_for_its_own,
    a_page_redirect_keeps_its_count_and_its_retry_after_across_sites,
);

fn moved(url: &Url, target: &str) -> Response {
    status(url, 302, &[("Location", target)])
}

/// robots.txt takes the five redirects that RFC 9309 2.3.1.2 asks a crawler to follow.
fn far_robots(url: &Url) -> Response {
    match url.as_str() {
        "https://a.example/robots.txt" => moved(url, "/1"),
        "https://a.example/1" => moved(url, "https://b.example/2"),
        "https://b.example/2" => moved(url, "https://c.example/3"),
        "https://c.example/3" => moved(url, "https://a.example/4"),
        "https://a.example/4" => moved(url, "https://b.example/robots.txt"),
        "https://b.example/robots.txt" => {
            text(url, "Sitemap: https://a.example/list\nUser-agent: *\nDisallow: /closed")
        }
        _ => open_site(url),
    }
}

fn the_gate_follows_robots_txt_to_another_site(place: Place) {
    let crawler = Crawler::new(place, "search-index", "");
    let outcome = crawler.fetch(HOME, &far_robots).unwrap();
    assert_eq!(outcome.found(), [url("https://a.example/list")]);
    assert_eq!(crawler.requests().len(), 8);
    assert_eq!(crawler.refusal("https://a.example/closed", &far_robots), Code::RobotsDisallow);
    // The other site's own file has been read on the way.
    assert_eq!(crawler.refusal("https://b.example/closed", &far_robots), Code::RobotsDisallow);
    assert_eq!(crawler.requests().len(), 8);
    verified(&crawler.gate);
}

fn a_second_caller_and_a_restart_go_on_with_the_redirects(place: Place) {
    let mut crawler = Crawler::new(place, "search-index", "");
    for _ in 0..6 {
        crawler.restart();
        let permit = crawler.next_permit(HOME).unwrap();
        assert_eq!(crawler.wait("https://a.example/other").duration(), 2 * SECOND);
        let response = far_robots(permit.url());
        drop(permit.finish(response).unwrap());
    }
    assert_eq!(crawler.refusal("https://a.example/closed", &far_robots), Code::RobotsDisallow);
    assert_eq!(crawler.requests().len(), 6);
    verified(&crawler.gate);
}

fn a_page_redirect_keeps_its_count_and_its_retry_after_across_sites(place: Place) {
    let crawler = Crawler::new(place, "rfc9309", "");
    crawler.crawl(
        "https://s0.example/",
        &site("", |url| {
            let number: u32 = url.host_str().unwrap()[1..2].parse().unwrap();
            moved(url, &format!("https://s{}.example/", number + 1))
        }),
    );
    assert_eq!(crawler.requests().last().unwrap(), "https://s5.example/");

    let later = [("Location", "https://b.example/"), ("Retry-After", "3600")];
    let outcome = crawler.fetch(HOME, &site("", |url| status(url, 302, &later))).unwrap();
    assert_eq!(outcome.found(), [url("https://b.example/")]);
    assert!(crawler.gate.pending().unwrap().contains(&url("https://b.example/")));
    assert_eq!(crawler.wait("https://b.example/").duration(), HOUR);
    verified(&crawler.gate);
}

#[test]
fn a_redirect_that_must_not_be_followed_leaves_robots_txt_unreachable() {
    for target in ["https://gone.example/robots.txt", "http://10.0.0.1/robots.txt", "/robots.txt"] {
        let crawler = Crawler::new(Place::folder(), "search-index", "");
        crawler.gate.opt_out("gone.example", false).unwrap();
        let verdict = crawler.fetch(HOME, &|url| moved(url, target)).unwrap_err();
        assert!(matches!(verdict, Verdict::Wait(_) | Verdict::No(_)));
        assert_eq!(crawler.requests(), ["https://a.example/robots.txt"], "{target}");
        crawler.clock.sleep(DAY);
        assert!(crawler.fetch(HOME, &open_site).unwrap().page().is_some(), "{target}");
        verified(&crawler.gate);
    }
}

/// Leaves robots.txt on its way to c.example.
fn stop_half_way(crawler: &Crawler) {
    for _ in 0..3 {
        let permit = crawler.next_permit(HOME).unwrap();
        let response = far_robots(permit.url());
        drop(permit.finish(response).unwrap());
    }
}

fn a_hop_of_an_earlier_attempt_is_never_taken(place: Place) {
    let crawler = Crawler::new(place, "search-index", "");
    stop_half_way(&crawler);
    crawler.clock.sleep(3 * DAY);
    let web = |url: &Url| match url.path() {
        "/robots.txt" => moved(url, "/new"),
        "/new" => text(url, "User-agent: *\nDisallow: /closed"),
        "/.well-known/tdmrep.json" => moved(url, "/missing"),
        _ => status(url, 404, &[]),
    };
    drop(crawler.fetch(HOME, &web).unwrap());
    assert_eq!(crawler.refusal("https://a.example/closed", &web), Code::RobotsDisallow);
    assert!(crawler.requests()[3..].iter().all(|url| url.starts_with(HOME)));
}

fn a_file_that_is_read_for_another_site_counts_for_its_own(place: Place) {
    const FILE: &str = "https://b.example/robots.txt";
    let crawler = Crawler::new(place, "search-index", "");
    drop(crawler.fetch("https://b.example/", &open_site).unwrap());
    crawler.clock.sleep(DAY);
    let web = |url: &Url| match url.as_str() {
        FILE => text(url, "User-agent: *\nDisallow: /"),
        _ => moved(url, FILE),
    };
    for address in [HOME, "https://c.example/", "https://d.example/"] {
        assert_eq!(crawler.refusal(address, &web), Code::RobotsDisallow);
        assert_eq!(crawler.removals("url"), ["https://b.example/"]);
    }
    assert_eq!(crawler.requests().iter().filter(|url| *url == FILE).count(), 2);
    verified(&crawler.gate);
}

#[test]
fn no_redirect_from_or_to_a_host_that_opted_out_is_kept() {
    let crawler = Crawler::new(Place::folder(), "search-index", "");
    stop_half_way(&crawler);
    drop(crawler.gate.opt_out("a.example", false).unwrap());
    drop(crawler.fetch("https://d.example/", &site("", |url| moved(url, HOME))).unwrap());
    let mail = crawler.sqlite().query_row("SELECT COUNT(*) FROM inbox", [], |row| row.get(0));
    assert_eq!((mail, crawler.gate.pending().unwrap()), (Ok(0), vec![]));
}
