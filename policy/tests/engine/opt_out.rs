//! An owner's request to be left alone.

use knigge_policy::log::Event;
use knigge_policy::{Change, Code, OptOut, Site, Store};

use crate::crawl::*;
use crate::reply::*;

fn opt_out(crawl: &mut Crawl, hostname: &str, subdomains: bool) -> OptOut {
    let (engine, now) = (crawl.engine.clone(), crawl.now);
    let (opt_out, record) =
        engine.opt_out(crawl.site("example.com"), hostname, subdomains, now).unwrap();
    crawl.log.entry("example.com".into()).or_default().push(record);
    opt_out
}

#[test]
fn a_host_is_blocked_for_good_delisted_in_72_hours_and_erased_in_30_days() {
    for preset in PRESETS {
        let mut crawl = Crawl::new(preset);
        let requests = crawl.seed("/").run("1h").requests.len();
        let (opt_out, now) = (opt_out(&mut crawl, "example.com", false), crawl.now);
        assert_eq!(
            (opt_out.removal().by(), opt_out.erase_by()),
            (now + span("72h"), now + span("30d"))
        );
        assert!(opt_out.purge_from() + span("1d") < opt_out.erase_by());
        crawl.restart().run("10y").seed("/new").seed("http://example.com:8080/").run("1h");
        assert_eq!(
            (crawl.requests.len(), crawl.refusal("/new")),
            (requests, Some(Code::OptedOut)),
            "{preset}"
        );
        assert!(crawl.pages.is_empty());
        crawl.assert_replays();
    }
}

#[test]
fn subdomains_are_blocked_only_when_asked_for() {
    for subdomains in [false, true] {
        let mut crawl = Crawl::new("rfc9309");
        let _ = opt_out(&mut crawl, "Blog.Example.com.", subdomains);
        let _ = opt_out(&mut crawl, "blog.example.com", false);
        let hostnames =
            ["blog.example.com", "a.b.blog.example.com", "myblog.example.com", "example.com"];
        assert_eq!(
            hostnames.map(|name| crawl.site("example.com").is_blocked(name)),
            [true, subdomains, false, false]
        );
    }
}

#[test]
fn a_hostname_in_any_spelling_is_blocked() {
    let mut crawl = Crawl::new("rfc9309");
    assert_eq!(
        opt_out(&mut crawl, "BÜCHER.example.com", false).hostname(),
        "xn--bcher-kva.example.com"
    );
    assert!(crawl.seed("https://bücher.example.com./").run("1h").requests.is_empty());
}

#[test]
fn another_site_s_host_and_a_public_suffix_are_refused() {
    let engine = engine("rfc9309", "");
    assert!(engine.opt_out(&mut Site::new("example.com"), "example.org", false, start()).is_err());
    assert!(engine.opt_out(&mut Site::new("co.uk"), "co.uk", true, start()).is_err());
}

#[test]
fn a_response_in_flight_is_neither_stored_nor_followed() {
    let mut crawl = Crawl::new("search-index");
    let ticket = crawl.permit("/");
    let _ = opt_out(&mut crawl, "example.com", false);
    let outcome = crawl.answer(ticket, article(""));
    assert_eq!(outcome.reasons()[0].code(), Code::OptedOut);
    assert!(matches!(outcome.change(), Change::Keep) && outcome.effects().found().is_empty());
    assert!(matches!(
        outcome.effects().records()[0].event(),
        Event::Response { kept: Store::None, .. }
    ));
    crawl.assert_replays();
}

#[test]
fn a_refusal_after_an_opt_out_does_not_point_to_the_host_s_files() {
    let mut crawl = Crawl::new("rfc9309");
    crawl.serve(ROBOTS, text("")).seed("/").run("1h");
    let _ = opt_out(&mut crawl, "example.com", false);
    assert!(matches!(
        crawl.ask(&task("/")).effects().records()[0].event(),
        Event::Decision { robots: None, .. }
    ));
}

#[test]
fn redirects_do_not_lead_to_a_blocked_host() {
    let mut crawl = Crawl::new("rfc9309");
    let _ = opt_out(&mut crawl, "example.com", false);
    crawl
        .serve("https://example.net/", redirect(HOME))
        .serve("https://example.org/robots.txt", redirect(ROBOTS));
    crawl.seed("https://example.net/").seed("https://example.org/").run("1d");
    assert!(crawl.requests.iter().all(|request| !request.url.contains("example.com")));
    assert!(crawl.requests_for("https://example.org/").is_empty(), "its rules were not read");
}

#[test]
fn after_the_erasure_nothing_but_the_host_s_name_is_written_again() {
    let mut crawl = Crawl::new("rfc9309");
    crawl.serve(ROBOTS, text("User-agent: *\nCrawl-delay: 1 # private"));
    let ticket = crawl.permit("/private");
    let (opt_out, engine, now) =
        (opt_out(&mut crawl, "example.com", false), crawl.engine.clone(), crawl.now);
    let mut records =
        engine.erase_log(crawl.site("example.com"), &opt_out, &[1, 2, 3], now).to_vec();
    let erased = crawl.site("example.com").save();
    records.extend_from_slice(crawl.answer(ticket, redirect("/private/too")).effects().records());
    records.extend_from_slice(crawl.ask(&task("/private?q=private")).effects().records());
    assert!(!serde_json::to_string(&records).unwrap().contains("private"));
    assert_eq!(crawl.site("example.com").save(), erased);
}

fn revoke(crawl: &mut Crawl, opt_out: &OptOut, lost_waits: bool) {
    let (engine, now) = (crawl.engine.clone(), crawl.now);
    let revocation = engine.receive_revocation(opt_out, &[], lost_waits, now);
    let record = engine.revoke(crawl.site("example.com"), &revocation, now);
    crawl.log.entry("example.com".into()).or_default().push(record);
}

#[test]
fn a_response_in_flight_stays_refused_after_a_revocation() {
    let mut crawl = Crawl::new("search-index");
    let ticket = crawl.permit("/");
    let opt_out = opt_out(&mut crawl, "example.com", false);
    revoke(&mut crawl, &opt_out, false);
    assert_eq!(crawl.restart().ask(&task("/other")).reasons()[0].code(), Code::InFlight);
    let outcome = crawl.answer(ticket, article(""));
    assert!(outcome.task().is_none() && matches!(outcome.change(), Change::Keep));
    crawl.assert_replays();
}

#[test]
fn waits_that_the_first_release_erased_are_taken_to_be_the_longest_of_the_profile() {
    for (preset, longest) in [("search-index", "30d"), ("single-visit", "90d")] {
        let mut crawl = Crawl::new(preset);
        let opt_out = opt_out(&mut crawl, "example.com", true);
        revoke(crawl.run("28d"), &opt_out, true);
        let decision = crawl.restart().ask(&task("https://www.example.com/"));
        let wait = &decision.reasons()[0];
        let end = opt_out.received() + span(longest);
        assert_eq!((wait.code(), wait.until()), (Code::ErasedWait, Some(end)));
        crawl.assert_replays();
    }
}
