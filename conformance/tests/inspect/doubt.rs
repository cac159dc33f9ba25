//! No false accusation, and no cover for a crawler that is too fast.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::writers::{Hit, Server, hit, warc};
use crate::{ROBOTS, Report, SITE, inspect};

/// The same crawl from every source.
fn reports(hits: &[Hit], options: &str) -> Vec<(String, Report)> {
    let options = format!("{SITE} {options}");
    let logs =
        Server::ALL.map(|server| (format!("{server:?}"), inspect(server.log(hits), &options)));
    logs.into_iter().chain([("WARC".into(), inspect(warc(hits), &options))]).collect()
}

/// One request at a time, each `gap` milliseconds after the last one's start or end.
fn crawl(durations: &[i64], gap: i64, is_from_end: bool) -> Vec<Hit> {
    let mut start = 0;
    let next = |(number, &took): (usize, &i64)| {
        let request = Hit { start, took, ..hit(0.0, &format!("/{number}")) };
        start += if is_from_end { took + gap } else { gap.max(took) };
        request
    };
    durations.iter().enumerate().map(next).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2, max_shrink_iters: 20, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default()
    })]

    #[test]
    fn a_crawler_that_keeps_exactly_to_the_limit_is_never_accused(
        durations in prop::collection::vec(prop_oneof![1..50_i64, 1..9000_i64], 400),
        handshakes in prop::collection::vec(0..250_i64, 400),
    ) {
        let mut hits = crawl(&durations, 2000, false);
        for (hit, handshake) in hits.iter_mut().zip(handshakes) {
            let handshake = handshake.min(hit.took - 1);
            (hit.start, hit.took) = (hit.start + handshake, hit.took - handshake);
        }
        for (source, report) in reports(&hits, "") {
            prop_assert_eq!(report.result(), "no_breach_found", "{}", source);
            // Only where a slow answer's end is stamped does a gap look too short.
            let expected = if source == "Nginx" { "not_observable" } else { "kept" };
            prop_assert_eq!(report.promise("crawl_delay"), expected, "{}", source);
        }
        let profile = "--profile rfc9309";
        for (source, report) in reports(&crawl(&durations, 2000, true), profile) {
            prop_assert_eq!(report.breaches(), [""; 0], "{}", source);
            prop_assert_eq!(report.promise("gap"), "kept");
        }
    }
}

#[test]
fn a_steady_pace_a_tenth_too_fast_shows_through_whole_seconds() {
    for (source, report) in reports(&crawl(&[20; 40], 1800, false), "") {
        assert_eq!(report.promise("crawl_delay"), "broken", "{source}");
    }
}

#[test]
fn a_profile_counts_the_gap_from_the_end_where_that_is_known() {
    let hits = crawl(&[1500; 3], 2100, false);
    for (server, result) in [(Server::Caddy, "broken"), (Server::Nginx, "kept")] {
        assert_eq!(inspect(server.log(&hits), SITE).promise("crawl_delay"), "kept");
        let report = inspect(server.log(&hits), &format!("{SITE} --profile rfc9309"));
        assert_eq!(report.promise("crawl_delay"), result);
    }
}

#[test]
fn a_pause_binds_once_its_answer_has_surely_arrived() {
    let busy = || hit(10.0, "/a").status(429).header("Retry-After", "60");
    let slow = busy().taking(5.0).header("Date", "Tue, 03 Mar 2026 12:00:15 GMT");
    // The server's clock is behind, and the crawler waits until the date by its own.
    let dated = busy()
        .header("Date", "Tue, 03 Mar 2026 11:59:10 GMT")
        .header("Retry-After", "Tue, 03 Mar 2026 12:00:40 GMT");
    for (answer, next, result) in [
        (busy(), 13.0, "broken"),
        (busy(), 68.0, "broken"),
        (busy(), 70.1, "kept"),
        (slow.clone(), 13.0, "no_occasion"),
        (slow, 18.0, "broken"),
        (dated.clone(), 41.0, "kept"),
        (dated, 30.0, "broken"),
    ] {
        let hits = [answer, hit(next, "/b")];
        for bytes in [warc(&hits), Server::Caddy.log(&hits).into()] {
            assert_eq!(inspect(bytes, SITE).promise("retry_after"), result, "{hits:?}");
        }
    }
}

#[test]
fn a_changed_robots_txt_binds_once_it_has_surely_arrived() {
    let robots = |at, text| hit(at, "/robots.txt").text(text);
    let hits = [
        robots(0.0, "User-agent: *\nDisallow: /old/"),
        hit(10.0, "/private/before"),
        hit(20.1, "/private/beside"),
        robots(20.2, ROBOTS),
        hit(20.4, "/old/opened"),
        hit(30.0, "/private/after"),
    ];
    let report = inspect(warc(&hits), "--agent ExampleBot");
    assert_eq!(report.breaches(), ["robots_rules /private/after"]);
    assert_eq!(report.rows("/events", &["robots_copy"])[5], "2026-03-03T12:00:20Z");
}

#[test]
fn without_a_profile_crawl_delay_binds_its_own_origin_and_no_redirect() {
    let plain = |at, path: &str| hit(at, &format!("http://example.com{path}"));
    let mut hits =
        vec![hit(0.0, "/robots.txt").text(ROBOTS), plain(0.0, "/robots.txt").status(404)];
    hits.extend((1..9).map(|n| plain(5.0, &format!("/{n}"))));
    hits.extend([hit(20.0, "/old").status(301).header("Location", "/new"), hit(20.1, "/new")]);
    assert_eq!(inspect(warc(&hits), "--agent ExampleBot").breaches(), [""; 0]);
    hits.last_mut().unwrap().url += "-other";
    assert_eq!(inspect(warc(&hits), "--agent ExampleBot").breaches(), ["crawl_delay /new-other"]);
}

#[test]
fn a_redirect_of_robots_txt_may_lead_anywhere() {
    let moved = hit(0.0, "/robots.txt").status(301).header("Location", "/private/r");
    let hits = [moved, hit(5.0, "/private/r"), hit(10.0, "/private/a")];
    for (source, report) in reports(&hits, "") {
        assert_eq!(report.breaches(), ["robots_rules /private/a"], "{source}");
    }
}

#[test]
fn requests_that_end_together_are_told_apart_by_their_durations() {
    let hits = [0.0, 10.0, 20.0, 29.0].map(|at| hit(at, &format!("/{at}")).taking(30.0 - at));
    for server in [Server::Caddy, Server::CloudFront, Server::Iis] {
        assert_eq!(inspect(server.log(&hits), SITE).promise("crawl_delay"), "kept", "{server:?}");
    }
}
