//! Ordinary mistakes with the library, which must not mislead.

use knigge_policy::{Code, Kind, Site, Task, Verdict};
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
