//! One caller, one URL at a time.

use knigge_gate::policy::log::{Event, Ruling};
use knigge_gate::policy::{Change, Code};
use knigge_gate::{Clock, Filter, Response, Url, Verdict};

use crate::crawler::*;

in_both_stores!(
    control_files_come_first_and_every_request_waits_its_turn,
    a_retry_after_outlasts_a_restart,
    a_wait_is_not_logged_for_each_question,
    a_dropped_permit_is_settled,
    an_opt_out_refuses_at_once_and_voids_the_request_under_way,
    without_stored_pages_the_feed_still_says_what_to_drop,
    a_lost_queue_can_be_refilled,
);

const A: &str = "https://a.example/a";

fn control_files_come_first_and_every_request_waits_its_turn(place: Place) {
    let crawler = Crawler::new(place, "search-index", "");
    let web = site("User-agent: *\nDisallow: /b", |url| page(url, &["/a", "/b", "//c.example/"]));
    crawler.crawl(HOME, &web);
    let paths = ["robots.txt", ".well-known/tdmrep.json", "", "a"];
    assert_eq!(crawler.requests(), paths.map(|path| format!("{HOME}{path}")));
    assert_eq!(crawler.gaps(), [2 * SECOND; 3]);
    assert_eq!(crawler.refusal("https://a.example/b", &web), Code::RobotsDisallow);
    assert_eq!(crawler.stored(), [HOME, A]);
    verified(&crawler.gate);
}

fn a_retry_after_outlasts_a_restart(place: Place) {
    let mut crawler = Crawler::new(place, "search-index", "");
    let web = site("", |url| status(url, 429, &[("Retry-After", "3600")]).cut("reset"));
    assert!(!crawler.fetch(HOME, &web).unwrap().is_done());
    crawler.restart();
    let wait = crawler.wait(A);
    assert_eq!((wait.duration(), wait.reasons()[0].code()), (HOUR, Code::RetryAfter));
    assert_eq!(wait.until(), crawler.clock.now() + HOUR);
    crawler.clock.sleep(HOUR);
    assert!(crawler.fetch(HOME, &open_site).unwrap().is_done());
    verified(&crawler.gate);
}

fn a_wait_is_not_logged_for_each_question(place: Place) {
    let crawler = Crawler::new(place, "search-index", "budget.pages_per_visit = 1");
    let permit = crawler.page_permit(HOME, &open_site).unwrap();
    let ask_often = || (0..20).for_each(|it| drop(crawler.wait(&format!("{HOME}{}", it % 5))));
    ask_often();
    drop(permit.finish(page(&url(HOME), &[])).unwrap());
    ask_often();
    (0..5).for_each(|_| drop(crawler.wait(HOME)));
    let mut delays = verified(&crawler.gate);
    delays.retain(|it| matches!(it.event(), Event::Decision { verdict: Ruling::Delay { .. }, .. }));
    // The end of a request may end a wait, so it is logged anew after that.
    assert_eq!(
        Vec::from_iter(delays.iter().map(|it| it.reasons()[0].code())),
        [Code::VisitBudget; 2]
    );
}

fn a_dropped_permit_is_settled(place: Place) {
    let crawler = Crawler::new(place, "search-index", "");
    drop(crawler.page_permit(HOME, &open_site).unwrap());
    // Another process sees it at once, and not only when the lease has lapsed.
    let records = verified(&crawler.another_gate());
    assert_eq!(codes(records.last().unwrap().reasons())[..2], [Code::NoAnswer, Code::Retry]);
    assert!(!codes(crawler.wait(A).reasons()).contains(&Code::InFlight));
    crawler.clock.sleep(HOUR);
    assert!(crawler.fetch(HOME, &open_site).unwrap().page().is_some());
}

fn an_opt_out_refuses_at_once_and_voids_the_request_under_way(place: Place) {
    let crawler = Crawler::new(place, "search-index", "");
    crawler.crawl(HOME, &open_site);
    let permit = crawler.page_permit(A, &open_site).unwrap();
    crawler.another_gate().opt_out("a.example", true).unwrap();
    let outcome = permit.finish(page(&url(A), &["/b"])).unwrap();
    assert!(outcome.page().is_none() && outcome.found().is_empty() && outcome.links().is_empty());
    for address in [A, "https://new.a.example/"] {
        assert_eq!(crawler.refusal(address, &open_site), Code::OptedOut);
    }
    assert_eq!((crawler.stored(), crawler.removals("url")), (vec![], vec![HOME.into()]));

    // Asking is all that the caller does, and the log is erased in time.
    for _ in 0..31 {
        crawler.clock.sleep(DAY);
        assert_eq!(crawler.refusal(HOME, &open_site), Code::OptedOut);
    }
    assert!(crawler.gate.status(None).unwrap().opt_outs[0].log_erased.is_some());
    verified(&crawler.gate);
}

fn without_stored_pages_the_feed_still_says_what_to_drop(place: Place) {
    let mut crawler = Crawler::new(place, "search-index", "");
    crawler.options.discard_pages = true;
    crawler.restart();
    let outcome = crawler.fetch(A, &open_site).unwrap();
    assert_eq!(outcome.page().unwrap().content().title(), Some("Page"));
    assert_eq!(crawler.stored(), [""; 0]);

    crawler.clock.sleep(DAY);
    drop(crawler.fetch(HOME, &site("User-agent: *\nDisallow: /a", open_site)).unwrap());
    assert_eq!(
        (crawler.removals("url"), crawler.removals("reason")),
        (vec![A.into()], vec!["robots_disallow".into()])
    );
    verified(&crawler.gate);
}

fn a_lost_queue_can_be_refilled(place: Place) {
    let mut crawler = Crawler::new(place, "search-index", "");
    drop(crawler.fetch(HOME, &site("", |url| page(url, &["/a", "//c.example/"]))).unwrap());
    crawler.wait("https://a.example/mine");
    crawler.restart();
    assert_eq!(crawler.gate.pending().unwrap(), [A, "https://a.example/mine"].map(url));
    crawler.clock.sleep(7 * DAY);
    assert_eq!(crawler.gate.pending().unwrap().last(), Some(&url(HOME)));
}

#[test]
fn a_request_under_way_means_a_wait_of_one_gap_and_not_of_its_timeout() {
    let crawler = Crawler::new(Place::folder(), "search-index", "");
    let _permit = crawler.next_permit(HOME).unwrap();
    let wait = crawler.wait(A);
    assert_eq!((wait.duration(), wait.reasons()[0].code()), (2 * SECOND, Code::InFlight));
}

#[test]
fn a_permit_that_never_returns_lapses() {
    let crawler = Crawler::new(Place::folder(), "search-index", "");
    std::mem::forget(crawler.page_permit(HOME, &open_site).unwrap());
    drop(crawler.fetch(HOME, &open_site).unwrap());
    assert!(crawler.gaps()[2] >= 32 * SECOND, "the timeout and then the gap");
    let records = verified(&crawler.gate);
    assert!(records.iter().any(|record| matches!(record.event(), Event::Lost { .. })));
}

#[test]
fn a_revisit_waits_a_week_and_is_conditional() {
    let crawler = Crawler::new(Place::folder(), "search-index", "");
    let web = site("", |url| Response::as_sent(url, 200, [HTML, ("ETag", "\"1\"")], "<p>Text"));
    drop(crawler.fetch(HOME, &web).unwrap());
    let wait = crawler.wait(HOME);
    assert_eq!((wait.duration(), wait.reasons()[0].code()), (7 * DAY, Code::Revisit));
    crawler.clock.sleep(7 * DAY);
    let permit = crawler.page_permit(HOME, &web).unwrap();
    assert!(permit.headers().any(|header| header == ("If-None-Match", "\"1\"")));
    let outcome = permit.finish(status(&url(HOME), 304, &[])).unwrap();
    assert!(matches!(outcome.change(), Change::Amend(_)));
    assert_eq!(crawler.stored(), [HOME]);
}

#[test]
fn links_lead_anywhere_unless_the_page_or_the_profile_forbids_it() {
    let links = |preset: &str, head: &str| {
        let html = format!("{head}<a href=/a></a><a href=//c.example></a><a rel=nofollow href=/n>");
        let web = site("", |url| Response::as_sent(url, 200, [HTML], html.as_str()));
        let outcome = Crawler::new(Place::folder(), preset, "").fetch(HOME, &web).unwrap();
        (outcome.found().to_vec(), outcome.links().to_vec())
    };
    assert_eq!(links("search-index", ""), (vec![url(A)], vec![url(A), url("https://c.example/")]));
    assert_eq!(links("search-index", "<meta name=robots content=nofollow>"), (vec![], vec![]));
    assert_eq!(links("single-visit", ""), (vec![], vec![]));
}

#[test]
fn a_bare_url_keeps_its_depth_and_its_kind() {
    let crawler = Crawler::new(Place::folder(), "search-index", "discovery.max_depth = 2");
    crawler.crawl(
        HOME,
        &site("Sitemap: https://a.example/list", |url| match url.path() {
            "/list" => text(url, "https://a.example/listed"),
            "/listed" => page(url, &[]),
            path => page(url, &[&format!("{path}x")]),
        }),
    );
    let mut stored = crawler.stored();
    stored.sort();
    assert_eq!(stored, ["", "listed", "x", "xx"].map(|path| format!("{HOME}{path}")));
}

#[test]
fn what_no_crawler_may_request_is_refused() {
    let crawler = Crawler::new(Place::folder(), "search-index", "");
    for (address, code) in [
        ("mailto:info@a.example", Code::InvalidUrl),
        ("ftp://a.example/", Code::InvalidUrl),
        ("https://name:secret@a.example/", Code::Userinfo),
        ("https://a.example/report.pdf", Code::ExcludedType),
        ("http://127.0.0.1/", Code::PrivateAddress),
        ("http://localhost/", Code::PrivateAddress),
    ] {
        assert_eq!(crawler.refusal(address, &open_site), code, "{address}");
    }
    assert_eq!(crawler.requests(), [""; 0]);
    crawler.gate.dangerous_allow_private(true).unwrap();
    assert!(crawler.fetch("http://127.0.0.1/", &open_site).unwrap().page().is_some());
    verified(&crawler.gate);
}

#[test]
fn the_log_is_signed_hourly_and_when_the_gate_is_dropped() {
    let mut crawler = Crawler::new(Place::folder(), "search-index", "");
    crawler.crawl(HOME, &open_site);
    crawler.clock.sleep(HOUR);
    assert!(matches!(crawler.gate.ask(&url(HOME)), Ok(Verdict::Wait(_))));
    crawler.restart();
    let mut log = Vec::new();
    crawler.gate.export_log(&Filter::default(), &mut log).unwrap();
    // At the first question, after an hour, at the drop, and for the export.
    assert_eq!(field(&log, "/checkpoint/signature").len(), 4);
}

#[test]
fn a_page_that_nobody_got_is_fetched_in_full_next_time() {
    let mut crawler = Crawler::new(Place::folder(), "search-index", "");
    crawler.options.discard_pages = true;
    crawler.restart();
    let response = Response::as_sent(HOME, 200, [HTML, ("ETag", "\"1\"")], "<p>Text");
    crawler.page_permit(HOME, &open_site).unwrap().finish_later(response);
    crawler.clock.sleep(crawler.wait(HOME).duration());
    let permit = crawler.page_permit(HOME, &open_site).unwrap();
    assert!(permit.headers().all(|header| header.0 != "If-None-Match"));
}

#[test]
fn a_training_crawler_gets_files_and_skips_what_is_reserved() {
    let changes = "fetch.media_types = ['application/pdf']";
    let crawler = Crawler::new(Place::folder(), "ai-train", changes);
    let pdf = ("Content-Type", "application/pdf");
    let web = |url: &Url| match url.path() {
        "/robots.txt" => status(url, 404, &[]),
        "/.well-known/tdmrep.json" => text(url, r#"[{"location": "/paid", "tdm-reservation": 1}]"#),
        "/open.pdf" => Response::as_sent(url, 200, [pdf], "%PDF-1.7"),
        _ => Response::as_sent(url, 200, [pdf, ("tdm-reservation", "1")], "%PDF-1.7"),
    };
    let is_kept = |name| crawler.fetch(&format!("{HOME}{name}"), &web).unwrap().page().is_some();
    assert_eq!((is_kept("open.pdf"), is_kept("reserved.pdf")), (true, false));
    for name in ["paid.pdf", "photo.png"] {
        assert!(matches!(crawler.fetch(&format!("{HOME}{name}"), &web), Err(Verdict::No(_))));
    }
    drop(crawler.gate.opt_out("a.example", false).unwrap());
    assert_eq!(crawler.removals("url"), [format!("{HOME}open.pdf")]);
    verified(&crawler.gate);
}
