//! Ordinary mistakes with the library, which must not mislead.

use knigge_policy::clock::Marks;
use knigge_policy::erasure::{Erasure, Hold};
use knigge_policy::log::{Chain, Reader};
use knigge_policy::{Code, Kind, Revision, Site, Task, Verdict};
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
