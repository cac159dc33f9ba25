//! One request at a time, the least gap, slow servers and Crawl-delay.

use knigge_policy::{Code, Reach, Verdict};

use crate::crawl::*;
use crate::reply::*;

fn reach(crawl: &mut Crawl, address: &str) -> Option<Reach> {
    match crawl.ask(&task(address)).verdict() {
        Verdict::Delay(wait) => Some(wait.reach()),
        _ => None,
    }
}

#[test]
fn the_least_gap_runs_from_the_end_of_each_response_control_files_included() {
    for (preset, gaps) in [
        ("search-index", "2s 2s 2s 2s"),
        ("single-visit", "1s"),
        ("ai-search", "1s 1s 1s 1s"),
        ("rfc9309", "1s 1s 1s"),
    ] {
        let mut crawl = Crawl::new(preset);
        crawl
            .serve(ROBOTS, text("").taking(span("150ms")))
            .serve_other_pages(|_| html("").taking(span("100ms")));
        assert_eq!(crawl.seed_many("/", 3).run("1h").gaps(), spans(gaps), "{preset}");
    }
}

#[test]
fn a_gap_holds_to_the_microsecond_and_across_a_restart() {
    let mut crawl = Crawl::new("search-index");
    let outcome = crawl.fetch("/a", html(""));
    assert_eq!(outcome.wait().and_then(|wait| wait.until()), Some(crawl.now + span("2s")));
    crawl.now = crawl.now + (span("2s") - TICK);
    assert_eq!(crawl.restart().delay("/b"), (Code::Gap, TICK));
    crawl.now = crawl.now + TICK;
    assert!(matches!(crawl.ask(&task("/b")).verdict(), Verdict::Allow(_)));
}

#[test]
fn one_request_at_a_time_goes_to_a_hostname_whatever_its_scheme_port_or_spelling() {
    for preset in PRESETS {
        let mut crawl = Crawl::with(preset, "budget.pages_per_visit = 9");
        let _open = crawl.permit("/a");
        crawl.now = crawl.now + span("4s");
        for other in
            ["/b", "http://example.com/", "https://example.com:8443/", "https://EXAMPLE.com./b"]
        {
            assert_eq!(crawl.delay(other).0, Code::InFlight, "{preset} {other}");
        }
    }
}

#[test]
fn ai_search_alone_takes_a_whole_site_as_one() {
    for preset in PRESETS {
        let mut crawl = Crawl::new(preset);
        let is_one = preset == "ai-search";
        let ticket = crawl.permit("https://a.example.co.uk/");
        assert_eq!(
            reach(&mut crawl, "https://b.example.co.uk/"),
            is_one.then_some(Reach::Site),
            "{preset}"
        );
        assert_eq!(reach(&mut crawl, "https://other.co.uk/"), None);
        let _ = crawl.answer(ticket, html(""));
        assert_eq!(
            reach(&mut crawl, "https://b.example.co.uk/"),
            is_one.then_some(Reach::Site),
            "{preset}"
        );
        assert_eq!(
            reach(&mut crawl, "https://a.example.co.uk/b"),
            Some(if is_one { Reach::Site } else { Reach::Lane })
        );
    }
    let mut crawl = Crawl::new("ai-search");
    crawl.seed("https://a.example.com/").seed("https://b.example.com/").run("1h");
    assert_eq!(crawl.gaps(), spans("1s 1s 1s 1s 1s"));
}

#[test]
fn a_slow_server_gets_a_longer_gap_up_to_the_cap() {
    for (preset, took, code, gap) in [
        ("search-index", "200ms", Code::Gap, "2s"),
        ("search-index", "700ms", Code::SlowServer, "7s"),
        ("search-index", "3s", Code::SlowServer, "30s"),
        ("search-index", "25s", Code::SlowServer, "30s"),
        ("ai-search", "700ms", Code::SlowServer, "3.5s"),
        ("ai-search", "25s", Code::SlowServer, "60s"),
        ("single-visit", "4s", Code::Gap, "1s"),
        ("rfc9309", "25s", Code::Gap, "1s"),
    ] {
        let mut crawl = Crawl::with(preset, "budget.pages_per_visit = 9");
        let _ = crawl.fetch("/a", html("").taking(span(took)));
        assert_eq!(crawl.delay("/b"), (code, span(gap)), "{preset} {took}");
        let _ = crawl.fetch("/b", html(""));
        assert_eq!(crawl.delay("/c").0, Code::Gap, "only the last response counts");
    }
}

#[test]
fn crawl_delay_is_obeyed_in_full_from_the_first_request_after_robots_txt() {
    for preset in PRESETS {
        for (delay, gap) in [("2.5", "2.5s"), ("7200", "2h")] {
            let mut crawl = Crawl::new(preset);
            crawl
                .serve(ROBOTS, text(&format!("User-agent: *\nCrawl-delay: {delay}")))
                .seed_many("/", 3)
                .run("20h");
            assert!(crawl.page_requests() > 0);
            assert!(
                crawl.gaps().iter().all(|seen| *seen == span(gap)),
                "{preset} {:?}",
                crawl.gaps()
            );
        }
    }
}

#[test]
fn a_short_crawl_delay_does_not_shorten_our_gap() {
    let mut crawl = Crawl::new("search-index");
    crawl.serve(ROBOTS, text("User-agent: *\nCrawl-delay: 0.1")).seed_many("/", 2).run("1h");
    assert_eq!(crawl.gaps(), spans("2s 2s 2s"));
}

#[test]
fn a_crawl_delay_of_days_slows_even_the_requests_for_robots_txt() {
    let mut crawl = Crawl::new("search-index");
    crawl.serve(ROBOTS, text("User-agent: *\nCrawl-delay: 259200")).seed("/").run("10d");
    assert_eq!((crawl.requested(), crawl.gaps()), (vec!["/robots.txt"; 4], spans("3d 3d 3d")));
}

#[test]
fn the_longest_crawl_delay_of_a_hostname_binds_each_of_its_origins() {
    let mut crawl = Crawl::new("rfc9309");
    crawl.serve(ROBOTS, text("User-agent: *\nCrawl-delay: 9"));
    crawl.serve("http://example.com/robots.txt", text("User-agent: *\nCrawl-delay: 4"));
    assert_eq!(crawl.seed("/").seed("http://example.com/").run("1h").gaps(), spans("9s 9s 9s"));
}

#[test]
fn crawl_delay_holds_while_robots_txt_is_unreachable_and_ends_when_it_is_dropped() {
    let mut crawl = Crawl::new("rfc9309");
    crawl.serve_in_turn(ROBOTS, [text("User-agent: *\nCrawl-delay: 600"), status(500), text("")]);
    crawl.seed("/").run("12h").restart().run("1d");
    assert_eq!(crawl.gaps(), spans("10min 1d 10min 1s"));
}

#[test]
fn of_several_waits_the_longest_decides_and_the_others_are_given_too() {
    let mut crawl = Crawl::new("search-index");
    crawl.serve(ROBOTS, text("User-agent: *\nCrawl-delay: 5"));
    let _ = crawl.fetch("/a", status(429).with("Retry-After", "8").taking(span("2s")));
    let decision = crawl.ask(&task("/b"));
    let waits: Vec<_> = decision
        .reasons()
        .iter()
        .map(|r| (r.code(), r.until().unwrap().since(crawl.now)))
        .collect();
    let codes = [Code::SlowServer, Code::GrownGap, Code::RetryAfter, Code::CrawlDelay, Code::Gap];
    assert_eq!(waits, codes.into_iter().zip(spans("20s 10s 8s 5s 2s")).collect::<Vec<_>>());
    assert_eq!(
        (decision.reasons()[3].line(), decision.reasons()[3].quote()),
        (Some(2), Some("Crawl-delay: 5"))
    );
}

#[test]
fn a_listed_host_has_its_own_gap() {
    let mut crawl =
        Crawl::with("rfc9309", "[[hosts]]\nnames = ['slow.example.com']\npace.gap = '9s'");
    for (host, gap) in [("slow", "9s"), ("www", "1s")] {
        let _ = crawl.fetch(&format!("https://{host}.example.com/a"), html(""));
        assert_eq!(crawl.delay(&format!("https://{host}.example.com/b")), (Code::Gap, span(gap)));
    }
    crawl.assert_replays();
}
