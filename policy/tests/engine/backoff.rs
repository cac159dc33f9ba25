//! Retry-After, doubling rests, retries, client errors and challenges.

use std::time::Duration;

use knigge_policy::{Code, Reach, Timestamp, Verdict};

use crate::crawl::*;
use crate::reply::*;

/// A crawl whose visits are too large to hide a rest.
fn roomy(preset: &str) -> Crawl {
    Crawl::with(preset, "budget.pages_per_visit = 1000")
}

/// How long the host waits after each of these replies.
fn rests(crawl: &mut Crawl, replies: impl IntoIterator<Item = Reply>) -> Vec<Duration> {
    let rest = |reply| {
        let _ = crawl.fetch("/a", reply);
        crawl.restart().delay("/b").1
    };
    replies.into_iter().map(rest).collect()
}

#[test]
fn retry_after_is_obeyed_exactly_by_the_whole_host() {
    for preset in PRESETS {
        for code in [429, 503] {
            for (value, rest) in
                [("90", "90s"), (" 90 ", "90s"), ("89.2", "90s"), ("63072000", "730d")]
            {
                let mut crawl = roomy(preset);
                let _ = crawl.fetch("/a", status(code).with("Retry-After", value));
                assert_eq!(
                    crawl.restart().delay("/b"),
                    (Code::RetryAfter, span(rest)),
                    "{preset} {code} {value}"
                );
                assert_eq!(crawl.delay("http://example.com/"), (Code::RetryAfter, span(rest)));
                crawl.now = crawl.now + span(rest);
                assert!(!matches!(crawl.ask(&task("/b")).verdict(), Verdict::Delay(_)));
            }
        }
    }
}

#[test]
fn retry_after_may_be_a_date_in_any_form() {
    for value in [
        "Tue, 03 Mar 2026 12:30:00 GMT",
        "Tuesday, 03-Mar-26 12:30:00 GMT",
        "Tue Mar  3 12:30:00 2026",
        "Tue, 3 Mar 2026 13:30:00 +0100",
        "2026-03-03T12:30:00Z",
    ] {
        let mut crawl = roomy("search-index");
        let _ = crawl.fetch("/a", status(429).with("Retry-After", value));
        let (code, rest) = crawl.delay("/b");
        assert_eq!(
            (code, crawl.now + rest),
            (Code::RetryAfter, start() + span("30min")),
            "{value}"
        );
    }
}

#[test]
fn a_date_from_a_server_whose_clock_is_behind_keeps_its_distance() {
    let reply = status(503)
        .with("Date", "Tue, 03 Mar 2026 10:00:00 GMT")
        .with("Retry-After", "Tue, 03 Mar 2026 10:45:00 GMT");
    assert_eq!(rests(&mut roomy("search-index"), [reply]), spans("45min"));
}

#[test]
fn the_longest_of_several_retry_after_values_wins() {
    let lines = status(429)
        .with("Retry-After", "30")
        .with("Retry-After", "120")
        .with("Retry-After", "soon");
    let list = status(429).with("Retry-After", "30, 120, 60");
    assert_eq!(rests(&mut roomy("rfc9309"), [lines, list]), spans("2min 2min"));
}

#[test]
fn an_unusable_retry_after_gives_the_ordinary_rest() {
    for value in ["-5", "soon", "", "0", "1e3", "Tue, 03 Mar 2020 12:30:00 GMT"] {
        let mut crawl = roomy("search-index");
        let _ = crawl.fetch("/a", status(429).with("Retry-After", value));
        assert_eq!(crawl.delay("/b"), (Code::Backoff, span("1h")), "{value:?}");
    }
}

#[test]
fn a_retry_after_beyond_all_numbers_means_never() {
    let mut crawl = roomy("rfc9309");
    let outcome = crawl.fetch("/a", status(429).with("Retry-After", &"9".repeat(30)));
    assert_eq!(outcome.wait().and_then(|wait| wait.until()), Some(Timestamp::MAX));
    assert_eq!(crawl.restart().delay("/b").0, Code::RetryAfter);
}

#[test]
fn retry_after_counts_on_any_error_and_not_on_a_success() {
    let replies = [400, 500, 200, 304].map(|code| status(code).with("Retry-After", "90"));
    assert_eq!(rests(&mut roomy("rfc9309"), replies), spans("90s 90s 1s 1s"));
}

#[test]
fn retry_after_on_a_redirect_delays_its_target_alone() {
    let mut crawl = roomy("rfc9309");
    let outcome = crawl.fetch("/a", redirect("/b").with("Retry-After", "90"));
    let decision = crawl.ask(&outcome.effects().found()[0]);
    let Verdict::Delay(wait) = decision.verdict() else { panic!("{decision:?}") };
    assert_eq!((wait.until(), wait.reach()), (crawl.now + span("90s"), Reach::Task));
    assert_eq!(decision.reasons()[0].code(), Code::RetryAfter);
    assert_eq!(crawl.delay("/c"), (Code::Gap, span("1s")));
}

#[test]
fn without_retry_after_the_rest_doubles_on_each_repeat() {
    for (preset, code, expected) in [
        ("search-index", 429, "1h 2h 4h 8h 16h 32h"),
        ("search-index", 503, "10min 20min 40min 80min 160min 320min"),
        ("single-visit", 429, "1d 1d 1d 1d 1d 1d"),
        ("single-visit", 503, "1d 1d 1d 1d 1d 1d"),
        ("ai-search", 429, "1min 2min 4min 8min 16min 32min"),
        ("ai-search", 503, "1min 2min 4min 8min 16min 32min"),
        ("rfc9309", 429, "1min 2min 4min 8min 16min 32min"),
        ("rfc9309", 503, "1min 2min 4min 8min 16min 32min"),
    ] {
        assert_eq!(
            rests(&mut roomy(preset), vec![status(code); 6]),
            spans(expected),
            "{preset} {code}"
        );
    }
}

#[test]
fn the_doubling_goes_on_for_months_although_robots_txt_answers_well() {
    let seen = rests(&mut roomy("search-index"), vec![status(429); 40]);
    assert_eq!(seen[9..14], spans("512h 1024h 2048h 4096h 8192h"));
    assert_eq!(seen[14..], [span("365d"); 26]);
}

#[test]
fn a_success_ends_the_doubling() {
    let replies = [status(429), status(429), html(""), status(429)];
    assert_eq!(rests(&mut roomy("rfc9309"), replies), spans("1min 2min 1s 1min"));
}

#[test]
fn a_control_file_s_success_does_not_end_the_doubling() {
    let mut crawl = Crawl::with("rfc9309", "robots.uses = 1");
    assert_eq!(rests(&mut crawl, [status(429), status(429)]), spans("1min 2min"));
}

#[test]
fn a_challenge_is_no_success() {
    assert_eq!(
        rests(&mut roomy("rfc9309"), [status(429), challenge(), status(429)]),
        spans("1min 30d 2min")
    );
}

#[test]
fn our_cap_shortens_neither_the_first_rest_nor_one_that_the_site_asks_for() {
    let mut crawl = Crawl::with("search-index", "backoff.max = '15min'");
    let replies = [status(503), status(503), status(429), status(429).with("Retry-After", "86400")];
    assert_eq!(rests(&mut crawl, replies), spans("10min 15min 1h 1d"));
}

#[test]
fn each_429_or_503_doubles_the_gap_up_to_five_minutes() {
    for (preset, expected) in [
        ("search-index", "4s 8s 16s 32s 64s 128s 256s 5min 5min 5min"),
        ("ai-search", "2s 4s 8s 16s 32s 64s 128s 256s 5min 5min"),
        ("rfc9309", "1s 1s 1s 1s 1s 1s 1s 1s 1s 1s"),
    ] {
        let replies =
            [429, 503].repeat(5).into_iter().map(|code| status(code).with("Retry-After", "1"));
        assert_eq!(rests(&mut roomy(preset), replies), spans(expected), "{preset}");
    }
}

#[test]
fn a_grown_gap_outlasts_the_rest_and_shrinks_a_tenth_with_each_success() {
    let seen =
        rests(&mut roomy("search-index"), [status(429)].into_iter().chain(vec![html(""); 8]));
    assert_eq!(seen[..4], spans("1h 3.6s 3.24s 2.916s"));
    assert!(seen[6] > span("2s"));
    assert_eq!(seen[7..], spans("2s 2s"));
}

#[test]
fn a_grown_gap_that_is_down_to_the_crawl_delay_does_not_outlast_it() {
    let mut crawl = roomy("search-index");
    crawl.serve_in_turn(ROBOTS, [text("User-agent: *\nCrawl-delay: 270"), text("")]);
    assert_eq!(
        rests(&mut crawl, [status(429).with("Retry-After", "1"), html("")]),
        spans("5min 270s")
    );
    crawl.run("1d").seed("/c").run("1h");
    assert_eq!(crawl.gaps().last(), Some(&span("2s")));
}

#[test]
fn a_gap_grows_from_the_crawl_delay_and_never_below_it() {
    for (delay, expected) in [(20, "40s 80s"), (900, "900s 900s")] {
        let mut crawl = roomy("search-index");
        crawl.serve(ROBOTS, text(&format!("User-agent: *\nCrawl-delay: {delay}")));
        assert_eq!(
            rests(&mut crawl, vec![status(429).with("Retry-After", "1"); 2]),
            spans(expected)
        );
    }
}

#[test]
fn a_failed_page_is_retried_twice_and_then_at_the_next_visit() {
    for preset in CRAWLERS {
        for reply in [status(500), no_answer()] {
            let mut crawl = Crawl::new(preset);
            crawl.serve("/", reply).seed("/").run("23h");
            assert_eq!(crawl.gaps_for("/"), spans("1min 2min"), "{preset}");
            let days = if preset == "rfc9309" { "1d" } else { "7d" };
            assert_eq!(crawl.run(days).requests_for("/").len(), 6, "{preset}");
        }
    }
}

#[test]
fn a_retry_says_that_it_is_one() {
    let mut crawl = Crawl::new("rfc9309");
    let outcome = crawl.fetch("/", status(500));
    assert_eq!(crawl.ask(outcome.task().unwrap()).reasons()[0].code(), Code::Retry);
}

#[test]
fn a_page_is_retried_when_the_rest_ends() {
    let mut crawl = Crawl::new("search-index");
    crawl
        .serve_in_turn("/", [status(429).with("Retry-After", "7"), status(503), article("")])
        .seed("/")
        .run("1d");
    assert_eq!(crawl.gaps_for("/"), spans("7s 10min"));
    assert!(crawl.pages.contains_key(HOME));
}

#[test]
fn single_visit_does_not_retry() {
    let mut crawl = roomy("single-visit");
    assert_eq!(crawl.serve("/", no_answer()).seed("/").run("89d").page_requests(), 1);
    assert_eq!(crawl.run("2d").page_requests(), 2);
}

#[test]
fn the_third_failure_in_a_row_rests_the_host() {
    let replies =
        [status(500), no_answer(), html(""), status(500), no_answer(), status(502), status(500)];
    assert_eq!(rests(&mut roomy("rfc9309"), replies), spans("1s 1s 1s 1s 1s 1min 2min"));
    let asked = [status(500), status(500), status(500).with("Retry-After", "5")];
    assert_eq!(rests(&mut roomy("rfc9309"), asked), spans("1s 1s 5s"));
}

#[test]
fn single_visit_never_requests_a_page_again_after_a_4xx() {
    for code in [400, 401, 403, 404, 410, 429, 499] {
        let mut crawl = Crawl::new("single-visit");
        let ended = crawl.fetch("/", status(code)).task().unwrap().clone();
        assert_eq!(ended.due(), Timestamp::MAX);
        crawl.now = crawl.now + span("10y");
        let decision = crawl.ask(&ended);
        assert!(matches!(decision.verdict(), Verdict::Deny), "{code}");
        assert_eq!(
            (decision.reasons()[0].code(), decision.again()),
            (Code::PermanentClientError, None)
        );
    }
}

#[test]
fn the_others_request_it_again_at_the_next_visit() {
    for (preset, visit) in [("search-index", "7d"), ("ai-search", "7d"), ("rfc9309", "1d")] {
        let mut crawl = Crawl::new(preset);
        crawl.serve("/", status(404)).seed("/").run(visit);
        assert_eq!(crawl.page_requests(), 1, "{preset}");
        assert_eq!(crawl.run("1h").page_requests(), 2, "{preset}");
    }
}

#[test]
fn a_challenge_rests_the_host_for_30_days_and_is_not_stored() {
    let anubis = html(
        r#"<html><script id="anubis_challenge" type="application/json">{}</script><a href=/pass>go</a>"#,
    );
    let aws = status(202).with("x-amzn-waf-action", "challenge");
    let short_pause = status(429).with("x-vercel-mitigated", "challenge").with("Retry-After", "5");
    for preset in PRESETS {
        for reply in [challenge(), anubis.clone(), aws.clone(), short_pause.clone()] {
            let mut crawl = roomy(preset);
            let outcome = crawl.fetch("/a", reply);
            assert_eq!(outcome.reasons()[0].code(), Code::Challenge);
            assert!(crawl.pages.is_empty() && outcome.effects().found().is_empty());
            assert_eq!(crawl.restart().delay("/b"), (Code::Challenge, span("30d")), "{preset}");
        }
    }
}
