//! Ordinary mistakes with the library, which must not mislead.

use knigge_policy::clock::Marks;
use knigge_policy::erasure::{Erasure, Hold};
use knigge_policy::log::{Chain, Reader};
use knigge_policy::usage::Permission;
use knigge_policy::{
    Change, Code, Head, Kind, Outcome, Purpose, Revision, Site, Store, Task, Verdict,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::crawl::*;
use crate::reply::*;

const RULES: &str = "User-agent: *\nDisallow: /private";

fn through_serde<T: Serialize + DeserializeOwned>(value: &T) -> T {
    serde_json::from_str(&serde_json::to_string(value).unwrap()).unwrap()
}

/// Crawls with each site and task kept through serde between any two steps. Returns the addresses
/// that were requested.
fn crawl_through_serde(serve: impl Fn(&str) -> Reply) -> Vec<String> {
    let mut crawl = Crawl::new("search-index");
    let (mut stack, mut requested) = (vec![task("/private"), task("/")], Vec::new());
    for _ in 0..100 {
        let Some(task) = stack.pop().as_ref().map(through_serde::<Task>) else { return requested };
        crawl.sites = through_serde(&crawl.sites);
        let (verdict, effects) = crawl.ask(&task).into_parts();
        crawl.sites = through_serde(&crawl.sites);
        stack.extend_from_slice(effects.found());
        match verdict {
            Verdict::Deny => {}
            Verdict::FetchFirst(file) => stack.extend([task, file]),
            Verdict::Delay(wait) => {
                crawl.now = wait.until();
                stack.push(task);
            }
            Verdict::Allow(ticket) => {
                requested.push(ticket.url().to_string());
                let outcome = crawl.answer(ticket, serve(task.url().as_str()));
                stack.extend_from_slice(outcome.effects().found());
            }
        }
    }
    panic!("the crawl goes round in circles: {requested:?}");
}

#[test]
fn inspect_allows() {
    let (engine, now) = (engine("rfc9309", ""), start());
    let page = (&Head::new(200, [("Content-Type", "text/html")]), &b"<a href=/a>A</a>"[..]);
    for (supplied, expected) in [
        (None, None),
        (Some("http://example.com/"), None),
        (Some("https://example.com:8443/"), None),
        (Some(HOME), Some(true)),
    ] {
        let mut site = Site::new("example.com");
        if let Some(origin) = supplied {
            engine.dangerous_supply(&mut site, &url(origin), Kind::Robots, RULES.as_bytes(), now);
        }
        let found = engine.inspect(&mut site, &url(HOME), Some(page), now);
        assert_eq!(found.is_allowed(), expected, "{supplied:?}");
        assert_eq!(found.store() == Some(Store::Full), expected.is_some());
        assert_eq!(found.needs().map(Task::kind), expected.is_none().then_some(Kind::Robots));
    }
}

#[test]
fn an_assumption_of_absence_is_stated_and_permits_no_request() {
    let (engine, now) = (engine("rfc9309", "").dangerous_assume_absent(), start());
    let mut site = Site::new("example.com");
    let found = engine.inspect(&mut site, &url(HOME), None, now);
    assert_eq!((found.is_allowed(), found.assumed_absent()), (Some(true), &[Kind::Robots][..]));
    assert!(matches!(engine.decide(&mut site, &task("/"), now).verdict(), Verdict::FetchFirst(_)));
}

#[test]
fn serde_loop() {
    let requested = crawl_through_serde(|url| match url {
        ROBOTS => text(RULES),
        TDMREP => text("[]"),
        _ => html("Home"),
    });
    assert_eq!(requested, [ROBOTS, TDMREP, HOME]);
}

#[test]
fn serde_loop_of_a_task_that_carries_a_control_file() {
    let elsewhere = "https://cdn.example.org/rules.txt";
    let requested = crawl_through_serde(|url| match url {
        ROBOTS => redirect(elsewhere),
        _ if url == elsewhere => text(RULES),
        TDMREP => status(404),
        _ => html("Home"),
    });
    assert_eq!(requested, [ROBOTS, elsewhere, TDMREP, HOME]);
}

#[test]
fn serde_loop_is_mended_without_a_change_to_saved_forms_and_snapshots() {
    let mut crawl = Crawl::new("search-index");
    let mut site = crawl.serve(ROBOTS, text(RULES)).seed("/").run("1h").site("example.com").clone();
    let (opt_out, _) = crawl.engine.opt_out(&mut site, "a.example.com", false, crawl.now).unwrap();
    let [_, snapshot] = crawl.engine.erase_log(&mut site, &opt_out, &[], crawl.now);
    let whole = serde_json::to_string(&site).unwrap();
    assert!(whole.contains(r#""bytes":"#));
    assert!(!site.save().contains(r#""bytes":"#));
    assert!(!serde_json::to_string(&snapshot).unwrap().contains(r#""bytes":"#));
    assert_eq!(Site::load(&whole, |_| None).unwrap().save(), site.save());
}

#[test]
fn serde_loop_is_mended_without_trust_in_bytes_that_were_changed() {
    let (mut crawl, mut site) = (Crawl::new("rfc9309"), Site::new("example.com"));
    crawl.engine.dangerous_supply(&mut site, &url(HOME), Kind::Robots, RULES.as_bytes(), crawl.now);
    let changed = serde_json::to_string(&site).unwrap().replace(r#""bytes":""#, r#""bytes":"IyMj"#);
    *crawl.site("example.com") = serde_json::from_str(&changed).unwrap();
    assert_eq!(crawl.ask(&task("/private")).reasons()[0].code(), Code::RobotsNeeded);
}

/// It does not compile if one of these can be dropped without a warning.
#[test]
#[deny(unfulfilled_lint_expectations)]
fn dropped_results() {
    macro_rules! each_warns {
        ($($call:expr;)*) => { $(#[expect(unused_must_use)] { $call; })* };
    }
    let mut crawl = Crawl::new("rfc9309");
    let (ticket, decision) = (crawl.permit("/"), || Crawl::new("rfc9309").ask(&task("/")));
    let (engine, now, task) = (&crawl.engine, crawl.now, task("/"));
    let (site, marks) = (&mut Site::new("example.com"), Marks::default());
    let (opt_out, record) = engine.opt_out(site, "a.example.com", false, now).unwrap();
    each_warns! {
        engine.decide(site, &task, now);
        decision().into_parts();
        decision().into_verdict();
        ticket.refused_private();
        engine.review(site, &task, now);
        engine.opt_out(site, "a.example.com", false, now).unwrap();
        engine.receive_opt_out("a.example.com", false, marks, now).unwrap();
        engine.block(site, &opt_out, now);
        engine.hold(site, "a.example.com", true, None, now);
        engine.repeat_hold(site, &Hold::new("a.example.com", "example.com", now), None, now);
        engine.content_erased(site, &opt_out, 0, now);
        engine.content_progress(site, &Erasure::new("example.com", opt_out.clone()), now);
        engine.erase_log(site, &opt_out, &[], now);
        engine.profile_changed(engine.profile(), now);
        engine.upgraded(Revision::FIRST, now);
        engine.adopt(site, now);
        engine.carry_over(&Site::new("example.com"), site, now, now);
        engine.hand_off(site, "example.org", now);
        engine.set_clock(site, marks, now);
        engine.recall(None, &record);
        Chain::new("example.com").append(&record, [1; 16]);
        Reader::default().take_faults();
    }
}

#[test]
fn accessors() {
    const GRANTS: &str = "User-agent: *\nContent-Signal: search=yes, ai-train=no\n";
    let (head, body) = (Head::new(200, [("Content-Type", "text/html")]), b"<a href=/a>A</a>");
    for (rule, opts_out) in [("Allow: /", false), ("Disallow: /", false), ("Allow: /", true)] {
        let mut crawl = Crawl::new("search-index");
        let (engine, now, robots) = (crawl.engine.clone(), crawl.now, [GRANTS, rule].concat());
        let site = crawl.site("example.com");
        engine.dangerous_supply(site, &url(HOME), Kind::Robots, robots.as_bytes(), now);
        if opts_out {
            drop(engine.opt_out(site, "example.com", false, now).unwrap());
        }
        let is_open = rule == "Allow: /" && !opts_out;
        for response in [None, Some((&head, &body[..]))] {
            let found = engine.inspect(site, &url(HOME), response, now);
            let usage = found.usage();
            let says = [
                found.is_allowed() == Some(true),
                usage.index(),
                usage.follow(),
                usage.store() != Store::None,
            ];
            assert_eq!(says, [is_open; 4], "{rule} {opts_out}");
            let of_page = [found.store() > Some(Store::None), !found.links().is_empty()];
            assert_eq!(of_page, [is_open && response.is_some(); 2]);
            assert_eq!(usage.permission(Purpose::AiTrain), Permission::Refused);
        }
        let decision = crawl.ask(&task("/"));
        assert_eq!(matches!(decision.verdict(), Verdict::Deny), !is_open);
        assert!(decision.effects().records().iter().all(|record| record.usage().is_none()));
    }
}

#[test]
fn accessors_of_an_outcome() {
    let says_nothing_is_usable = |outcome: &Outcome| {
        outcome.usage().is_none()
            && outcome.effects().found().is_empty()
            && outcome.task().and_then(Task::expires).is_none()
            && matches!(outcome.change(), Change::Keep | Change::Remove)
    };
    let mut crawl = Crawl::new("search-index");
    let (engine, stored) = (crawl.engine.clone(), crawl.fetch("/", links(["/a"])));
    assert!(!says_nothing_is_usable(&stored));

    let (mut site, now) = (crawl.site("example.com").clone(), crawl.now);
    engine.dangerous_supply(
        &mut site,
        &url(HOME),
        Kind::Robots,
        b"User-agent: *\nDisallow: /",
        now,
    );
    assert!(says_nothing_is_usable(
        &engine.review(&mut site, stored.task().unwrap(), now).unwrap()
    ));

    let (ticket, now) = (crawl.permit("/a"), crawl.now);
    drop(engine.opt_out(crawl.site("example.com"), "example.com", false, now).unwrap());
    assert!(says_nothing_is_usable(&crawl.answer(ticket, links(["/b"]))));
}
