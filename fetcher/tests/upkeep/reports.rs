//! What reports make of cases, of single pages and of expired entries.

use clap::{Args, FromArgMatches};
use knigge::gate::Case;
use knigge::policy::Url;
use knigge::policy::find::Query;
use knigge_conformance::cli::report;
use knigge_conformance::verify::Promise;
use serde_json::{Value, json};

use crate::bot::{DAY, HOUR};
use crate::keeper::{Keeper, NONE, Store, audit, broken};

in_both_stores! {
    a_search_finds_restricted_pages_and_the_log_notes_it_without_its_text,
}

pub fn try_write(log: &[u8], options: &str) -> anyhow::Result<String> {
    let (file, mut out) = (tempfile::NamedTempFile::new().unwrap(), Vec::new());
    std::fs::write(&file, log).unwrap();
    let line = ["report", file.path().to_str().unwrap()].into_iter();
    let line = line.chain(options.split_whitespace());
    let line = report::Args::augment_args(clap::Command::new("")).get_matches_from(line);
    report::write(&report::Args::from_arg_matches(&line).unwrap(), &mut out)?;
    Ok(String::from_utf8(out).unwrap())
}

pub fn report(log: &[u8], options: &str) -> Value {
    serde_json::from_str(&try_write(log, &format!("--format json {options}")).unwrap()).unwrap()
}

/// The finding on a case, and the state of each of its tasks.
fn story(keeper: &Keeper, case: &str) -> String {
    let report = report(&keeper.log(), &format!("--case {case}"));
    let steps = report["case"]["steps"]["listed"].as_array().unwrap().iter();
    let tasks = steps.flat_map(|step| step["tasks"].as_array().unwrap());
    let tasks = Vec::from_iter(tasks.map(|task| format!("{}={}", task["name"], task["state"])));
    format!("{}: {}", report["finding"]["result"], tasks.join(" ")).replace('"', "")
}

fn first_step(keeper: &Keeper, case: &str) -> Value {
    report(&keeper.log(), &format!("--case {case}"))["case"]["steps"]["listed"][0].take()
}

fn crawled(store: Store, changes: &str) -> Keeper {
    let keeper = Keeper::new(store, changes);
    keeper.pass(40 * DAY);
    keeper.visit(&["a.example", "b.example"]);
    keeper.pass(HOUR);
    keeper
}

fn at_a<const N: usize>(paths: [&str; N]) -> [Url; N] {
    paths.map(|path| format!("http://a.example{path}").parse().unwrap())
}

fn a_search_finds_restricted_pages_and_the_log_notes_it_without_its_text(store: Store) {
    let keeper = crawled(store, "");
    keeper.open().gate().restrict(&at_a(["/a"]), false).unwrap();
    let (query, mut found) = (Query::new("A.Example/a").unwrap(), Vec::new());
    let searched = keeper.case("15", DAY).find(&query, &Default::default(), |line, hit| {
        found.push((serde_json::from_str::<Value>(line)?, hit));
        Ok(())
    });
    let (line, hit) = found.iter().find(|it| it.1.url.path() == "/a").unwrap();
    assert!(hit.restricted && line["restricted"] == true);
    let step = searched.unwrap().step.unwrap();
    assert_eq!((step.received + DAY, step.due), (keeper.now(), keeper.now() + 29 * DAY));
    assert_eq!(story(&keeper, "15"), "carried_out: search=done");
    assert_eq!(first_step(&keeper, "15")["pages"], found.len());
    assert!(!String::from_utf8(keeper.log()).unwrap().contains("A.Example"));
}

#[test]
fn an_erasure_is_under_way_until_its_address_has_left_the_feed() {
    let keeper = crawled(Store::Folder, "");
    keeper.case("E/1", DAY).erase(&at_a(["/never-seen", "/a", "/nor-this"]), false).unwrap();
    keeper.case("other", DAY).opt_out("b.example", false).unwrap();
    let done = "block=done delist=done erase_content=done erase_log=done leave_feed";
    assert_eq!(story(&keeper, "e/1"), format!("open: {done}=open"));
    let step = first_step(&keeper, "E/1");
    assert_eq!((&step["pages"], &step["requests_since"]), (&json!(1), &json!(0)));
    for options in ["--lang de", "--format csv", "--format json", "--format text"] {
        let text = try_write(&keeper.log(), &format!("--case E/1 {options}")).unwrap();
        assert!(text.contains("a.example") && !text.contains("b.example"), "{text}");
    }
    keeper.resume_after(28 * DAY);
    assert_eq!(story(&keeper, "E/1"), format!("carried_out: {done}=done"));

    let unknown = |log: &[u8]| format!("{:#}", try_write(log, "--case E/2").unwrap_err());
    assert!(unknown(&keeper.log()).ends_with("no case E/2; among its cases are E/1, other"));
    assert!(unknown(&keeper.log_of("a.example")).ends_with("export the whole log"));
    let damaged = String::from_utf8(keeper.log()).unwrap().replace("Disallow", "Disallo");
    let damaged = report(damaged.as_bytes(), "--case E/1");
    assert_eq!(damaged["finding"]["result"], "not_enough_evidence");
    assert!(!damaged.to_string().contains("b.example"));
}

#[test]
fn a_missed_deadline_and_a_hold_are_told_as_such() {
    let keeper = crawled(Store::Folder, "");
    keeper.case("late", 35 * DAY).restrict(&at_a(["/a"]), false).unwrap();
    assert_eq!(story(&keeper, "late"), "breach: block=late delist=late withhold=late");
    keeper.case("slow", 4 * DAY).restrict(&at_a(["/"]), false).unwrap();
    assert_eq!(story(&keeper, "slow"), "breach: block=done delist=late withhold=done");

    let keeper = crawled(Store::Folder, "");
    keeper.case("out", DAY).opt_out("b.example", false).unwrap();
    let sent = keeper.web.requests().iter().filter(|it| it.host == "b.example").count();
    assert_eq!(first_step(&keeper, "out")["requests_before"], sent);
    assert_eq!(
        story(&keeper, "out"),
        "open: block=done delist=done erase_content=done erase_log=open"
    );
    keeper.case("suit", HOUR).hold("b.example", true, None).unwrap();
    keeper.resume_after(28 * DAY);
    assert_eq!(
        story(&keeper, "out"),
        "open: block=done delist=done erase_content=done erase_log=held"
    );
    keeper.case("suit", HOUR).hold("b.example", false, None).unwrap();
    keeper.pass(5 * DAY);
    assert_eq!(
        story(&keeper, "out"),
        "breach: block=done delist=done erase_content=done erase_log=overdue"
    );
}

#[test]
fn a_rectification_is_done_when_the_pages_have_come_anew() {
    let keeper = crawled(Store::Folder, "erasure.log = '60d'");
    keeper.case("one", HOUR).recrawl(&at_a(["/a"])[0]).unwrap();
    keeper.case("all", HOUR).recrawl_host("b.example").unwrap();
    let stored = keeper.pages_of("b.example").len();
    for case in ["one", "all"] {
        assert_eq!(story(&keeper, case), "open: fetch=open");
        assert_eq!(first_step(&keeper, case)["pages"], 0);
    }
    keeper.pass(HOUR);
    keeper.visit(NONE);
    for (case, pages) in [("one", 1), ("all", stored)] {
        assert_eq!(story(&keeper, case), "carried_out: fetch=done");
        assert_eq!(first_step(&keeper, case)["pages"], pages);
    }
    for _ in 0..3 {
        keeper.resume_after(29 * DAY);
    }
    for case in ["one", "all"] {
        assert_eq!(story(&keeper, case), "not_enough_evidence: fetch=unproven");
    }
}

#[test]
fn an_erased_page_qualifies_the_report_on_its_site_and_is_held_no_more() {
    let keeper = crawled(Store::Folder, "");
    let held = |report: &Value| report["totals"]["distinct_pages"]["held_full"].as_u64().unwrap();
    let before = held(&report(&keeper.log(), "--site a.example"));
    keeper.open().hold("a.example", true, None).unwrap();
    keeper.erase("http://a.example/a", false);
    let under_hold = report(&keeper.log(), "--site a.example");
    assert_eq!(under_hold["finding"]["result"], "no_breach_found");
    assert_eq!(held(&under_hold), before - 1);
    assert_eq!(under_hold["orders"]["listed"][0]["log"]["state"], "held");
    assert_eq!(under_hold["events"].to_string().matches("pages_erased").count(), 1);

    keeper.open().hold("a.example", false, None).unwrap();
    keeper.open().purge().unwrap();
    let erased = report(&keeper.log(), "--site a.example");
    assert_eq!((&erased["finding"]["result"], held(&erased)), (&json!("qualified"), before - 1));
    assert!(!erased["finding"].to_string().contains("opt-out"));
    let other = report(&keeper.log(), "--site b.example");
    assert!(other["finding"]["result"] == "no_breach_found" && other.get("orders").is_none());
}

#[test]
fn no_report_clears_a_period_whose_entries_have_expired() {
    let keeper = crawled(Store::Folder, "erasure.log = '30d'");
    let day = || format!("{:.0}", keeper.now())[..10].to_owned();
    let first = day();
    for _ in 0..6 {
        keeper.resume_after(8 * DAY);
    }
    for (options, result, is_named) in [
        (format!("--since {first}"), "not_enough_evidence", true),
        (format!("--until {first}"), "not_enough_evidence", true),
        (String::new(), "no_breach_found", true),
        (format!("--since {}", day()), "no_breach_found", false),
    ] {
        let finding =
            report(&keeper.log(), &format!("--site a.example {options}"))["finding"].take();
        assert_eq!(finding["result"], result, "{options}");
        assert_eq!(finding.to_string().contains("time limit"), is_named, "{options}");
    }
}

#[test]
fn another_pages_erasure_excuses_no_rectification_and_its_own_ends_it() {
    let keeper = crawled(Store::Folder, "");
    keeper.case("home", HOUR).recrawl(&at_a(["/"])[0]).unwrap();
    keeper.case("gone", HOUR).recrawl_host("b.example").unwrap();
    keeper.pass(HOUR);
    keeper.case("erased", HOUR).recrawl(&at_a(["/a"])[0]).unwrap();
    keeper.erase("http://a.example/a", false);
    keeper.opt_out("b.example", false);
    assert_eq!(story(&keeper, "erased"), "not_enough_evidence: fetch=unproven");
    keeper.pass(45 * DAY);
    assert_eq!(story(&keeper, "home"), "breach: fetch=overdue");
    assert_eq!(story(&keeper, "gone"), "carried_out: fetch=done");
}

#[test]
fn an_address_that_stays_on_the_feed_is_overdue_for_the_case_the_audit_and_the_status() {
    let keeper = crawled(Store::Folder, "");
    keeper.case("E", HOUR).erase(&at_a(["/a"]), false).unwrap();
    keeper.pass(45 * DAY);
    assert!(story(&keeper, "E").ends_with("leave_feed=overdue"));
    assert_eq!(broken(&audit(&keeper.log(), None)), [Promise::LogErasure]);
    assert!(keeper.status().cases[0].is_overdue);
}

#[test]
fn a_later_letter_is_not_logged_as_late_by_the_date_of_the_first() {
    let keeper = crawled(Store::Folder, "");
    let query = Query::new("Kim").unwrap();
    keeper.case("A", 20 * DAY).find(&query, &Default::default(), |_, _| Ok(())).unwrap();
    let undated = keeper.open().gate().for_case(Case::new(Some("A"), None).unwrap());
    assert!(undated.erase(&at_a(["/a"]), false).unwrap_err().to_string().contains("--received"));
    assert!(undated.opt_out("b.example", false).is_err());
    let dated = keeper.case("A", DAY).erase(&at_a(["/a"]), false).unwrap();
    assert_eq!(undated.restrict(&at_a(["/"]), false).unwrap()[0].received, dated[0].received);
}
