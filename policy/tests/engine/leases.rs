//! Crashes, late answers, wrong clocks and saved state.

use knigge_policy::log::Event;
use knigge_policy::{Change, Code, Site, Task, Ticket, Timestamp, Verdict};

use crate::crawl::*;
use crate::reply::*;

/// A crawl with a ticket that has been recorded as lost, and a newer one for the same host.
fn overtaken(preset: &str) -> (Crawl, Ticket, Ticket) {
    let mut crawl = Crawl::new(preset);
    let (old, new) = (crawl.permit("/old"), crawl.permit("/new"));
    (crawl, old, new)
}

#[test]
fn a_ticket_s_deadline_is_the_preset_s_timeout() {
    for (preset, timeout) in PRESETS.into_iter().zip(spans("30s 5s 30s 30s")) {
        let mut crawl = Crawl::new(preset);
        assert_eq!(crawl.permit("/").deadline(), crawl.now + timeout, "{preset}");
    }
}

#[test]
fn after_a_crash_the_outcome_is_unknown_and_the_gap_runs_from_the_deadline() {
    let mut crawl = Crawl::with("rfc9309", "pace.gap = '10s'");
    let deadline = crawl.permit("/a").deadline();
    assert_eq!(crawl.restart().delay("/b"), (Code::InFlight, span("31s")));
    crawl.now = deadline + (span("1s") - TICK);
    assert_eq!(crawl.delay("/b"), (Code::InFlight, TICK));
    crawl.now = crawl.now + TICK;
    assert_eq!(crawl.delay("/b"), (Code::Gap, span("9s")));
    let lost = crawl.log["example.com"]
        .iter()
        .filter(|record| matches!(record.event(), Event::Lost { .. }));
    assert_eq!(
        lost.map(|record| record.reasons()[0].code()).collect::<Vec<_>>(),
        [Code::OutcomeUnknown]
    );
    crawl.assert_replays();
}

#[test]
fn a_lost_request_counts_as_a_slow_one() {
    let (_, old, new) = overtaken("search-index");
    assert_eq!(new.deadline().since(old.deadline()), span("30s") + span("30s"));
}

#[test]
fn a_lost_request_counts_against_the_visit_and_the_domain() {
    for (setting, code) in [
        ("budget.pages_per_visit = 1", Code::VisitBudget),
        ("budget.domain_requests = 2", Code::DomainBudget),
    ] {
        let mut crawl = Crawl::with("rfc9309", setting);
        crawl.now = crawl.permit("/a").deadline() + span("1h");
        assert_eq!(crawl.restart().delay("/b").0, code);
    }
}

#[test]
fn a_late_answer_releases_no_newer_lease_and_stores_nothing() {
    let (mut crawl, old, _new) = overtaken("rfc9309");
    let outcome = crawl.answer(old, article(""));
    assert_eq!(outcome.reasons()[0].code(), Code::LateAnswer);
    assert!(matches!(outcome.change(), Change::Keep) && outcome.task().is_none());
    assert!(outcome.effects().found().is_empty());
    assert_eq!(crawl.delay("/b").0, Code::InFlight);
}

#[test]
fn a_late_429_still_counts_and_a_later_success_does_not_end_its_pause() {
    let (mut crawl, old, new) = overtaken("rfc9309");
    let _ = crawl.answer(old, status(429).with("Retry-After", "600"));
    let _ = crawl.answer(new, html(""));
    assert_eq!(crawl.delay("/b"), (Code::RetryAfter, span("10min")));
    crawl.assert_replays();
}

#[test]
fn a_shorter_pause_does_not_replace_a_longer_one() {
    let (mut crawl, old, new) = overtaken("rfc9309");
    let _ = crawl.answer(new, status(429).with("Retry-After", "600"));
    let _ = crawl.answer(old, status(429).with("Retry-After", "5"));
    assert_eq!(crawl.delay("/b"), (Code::RetryAfter, span("10min")));
}

#[test]
fn a_late_success_does_not_end_the_doubling() {
    let (mut crawl, old, new) = overtaken("search-index");
    let _ = crawl.answer(new, status(429));
    let _ = crawl.answer(old, html(""));
    let _ = crawl.fetch("/a", status(429));
    assert_eq!(crawl.delay("/b"), (Code::Backoff, span("2h")));
}

#[test]
fn the_gap_runs_anew_from_a_late_answer() {
    let (mut crawl, old, new) = overtaken("rfc9309");
    let _ = crawl.answer(new, html(""));
    let _ = crawl.answer(old, html("").taking(span("1min")));
    assert_eq!(crawl.delay("/b"), (Code::Gap, span("1s")));
}

#[test]
fn an_answer_that_is_settled_twice_is_stored_once() {
    let mut crawl = Crawl::new("rfc9309");
    let (answer, _) = article("").to(crawl.permit("/"));
    assert!(matches!(crawl.settle(&answer).change(), Change::Put(_)));
    assert!(matches!(crawl.settle(&answer).change(), Change::Keep));
}

#[test]
fn a_ticket_from_a_step_that_was_rolled_back_ends_no_other_host_s_lease() {
    let mut crawl = Crawl::new("rfc9309");
    let _ = [
        crawl.fetch("https://a.example.com/", html("")),
        crawl.fetch("https://b.example.com/", html("")),
    ];
    let committed = crawl.site("example.com").clone();
    let rolled_back = crawl.permit("https://a.example.com/x");
    *crawl.site("example.com") = committed;
    let _open = crawl.permit("https://b.example.com/x");
    assert_eq!(crawl.answer(rolled_back, html("")).reasons()[0].code(), Code::LateAnswer);
    assert_eq!(crawl.delay("https://b.example.com/y").0, Code::InFlight);
}

#[test]
fn nothing_is_requested_while_the_clock_is_behind() {
    let mut crawl = Crawl::new("rfc9309");
    let ticket = crawl.permit("/a");
    let permitted = crawl.now;
    crawl.now = Timestamp::from_micros(permitted.as_micros() - 3_600_000_000);
    let _ = crawl.answer(ticket, status(429).with("Retry-After", "60"));
    assert_eq!(crawl.delay("https://other.example.com/"), (Code::ClockBehind, span("1h")));
    crawl.now = permitted;
    assert_eq!(crawl.delay("/b"), (Code::RetryAfter, span("1min")));
    crawl.assert_replays();
}

#[test]
fn the_state_of_another_site_permits_nothing_and_stays_as_it_was() {
    let mut crawl = Crawl::new("rfc9309");
    let (answer, _) = article("").to(crawl.permit("/"));
    let mut other = Site::new("example.org");
    assert_eq!(
        crawl.engine.decide(&mut other, &task("/"), crawl.now).reasons()[0].code(),
        Code::WrongSite
    );
    assert_eq!(
        crawl.engine.settle(&mut other, &answer, crawl.now).reasons()[0].code(),
        Code::WrongSite
    );
    assert_eq!(other.save(), Site::new("example.org").save());
}

#[test]
fn damaged_or_newer_state_is_refused() {
    let mut crawl = Crawl::new("rfc9309");
    crawl.serve(ROBOTS, text("User-agent: *\nDisallow: /x")).seed("/").run("1h");
    let saved = crawl.site("example.com").save();
    let error = |json: &str, file: Option<&[u8]>| {
        Site::load(json, |_| file.map(Vec::from)).unwrap_err().to_string()
    };
    assert!(error(&saved, None).contains("missing or damaged"));
    assert!(error(&saved, Some(b"User-agent: *\nAllow: /")).contains("missing or damaged"));
    assert!(error(&saved[..saved.len() / 2], None).contains("damaged"));
    for (ours, later) in [
        (r#""format":"#, r#""format":9"#),
        (r#""rules":"#, r#""rules":9"#),
        (r#""pace":{"#, r#""pace":{"new":1,"#),
    ] {
        assert!(error(&saved.replace(ours, later), None).contains("a later release"), "{later}");
    }
    assert!(Task::load(&task("/").save().replace(r#""kind""#, r#""new":1,"kind""#)).is_err());
    assert!(Task::load(&task("/").save().replace("\"format\":1", "\"format\":2")).is_err());
}

#[test]
fn a_site_that_comes_back_without_its_control_files_fetches_them_again() {
    let mut crawl = Crawl::new("search-index");
    crawl.serve(ROBOTS, text("User-agent: *\nDisallow: /x")).seed("/").run("1h");
    crawl.serve(TDMREP, text("[]"));
    let bare = serde_json::from_str(&crawl.site("example.com").save()).unwrap();
    *crawl.site("example.com") = bare;
    assert!(matches!(crawl.ask(&task("/x")).verdict(), Verdict::FetchFirst(_)));
    assert_eq!(crawl.seed("/x").run("1h").refusal("/x"), Some(Code::RobotsDisallow));
}

#[test]
fn a_new_profile_reads_the_copies_anew() {
    let mut crawl = Crawl::new("rfc9309");
    crawl
        .serve(ROBOTS, text("User-agent: ExampleBot\nAllow: /\nUser-agent: *\nDisallow: /"))
        .seed("/a")
        .run("1h");
    crawl.engine = engine("rfc9309", "robots.groups = 'own-and-any'");
    assert_eq!(crawl.seed("/b").run("1h").refusal("/b"), Some(Code::RobotsAnyGroup));
    assert_eq!(crawl.requested(), ["/robots.txt", "/a"]);
}
