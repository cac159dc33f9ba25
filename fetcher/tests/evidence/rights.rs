//! A person's rights by the commands, judged by the bytes in the state folder.

use clap::{Args, FromArgMatches};
use knigge_conformance::cli::report;

use crate::operator::{Operator, json_lines, marked_site, verified};

const PAGE: &str = "http://news.example/zqpath-news.example/1";

fn sealed(operator: &Operator) -> Vec<Vec<u8>> {
    let database = rusqlite::Connection::open(operator.path("knigge-state/state.sqlite")).unwrap();
    let mut statement = database.prepare("SELECT substr(sealed, 1, 48) FROM pages").unwrap();
    statement.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

#[test]
fn after_an_erasure_no_file_holds_the_page_and_after_its_deadline_none_its_address() {
    let operator = Operator::new("", marked_site);
    let mut state = operator.open();
    operator.crawl(&mut state, &["news.example"]);
    let mut gone = sealed(&operator);
    state.gate().erase(&[PAGE.parse().unwrap()], false).unwrap();
    let left = sealed(&operator);
    gone.retain(|page| !left.contains(page));
    assert_eq!((gone.len(), left.len()), (1, 2));
    assert!(!operator.holds(&gone[0]) && left.iter().all(|page| operator.holds(page)));
    // The removals feed still names it.
    assert!(operator.holds(PAGE));

    operator.pass("29d");
    operator.crawl(&mut state, &["news.example"]);
    assert!(!operator.holds(PAGE) && operator.holds("zqpath-news.example/2"));
}

#[test]
fn the_commands_take_a_case_and_status_lists_it() {
    let operator = Operator::new("", marked_site);
    operator.crawl(&mut operator.open(), &["news.example", "shop.example"]);
    let today = format!("{:.0}", knigge::policy::Timestamp::from(std::time::SystemTime::now()));
    let run = |line: &str| operator.succeed(&Vec::from_iter(line.split(' ')));

    let receipt = run(&format!("erase {PAGE} --case 27/1 --received {}", &today[..10]));
    assert!(receipt.contains("Case      27/1") && receipt.contains("1 page erased"), "{receipt}");
    std::fs::write(operator.path("list.csv"), "\u{feff}Page;Note\r\nhttp://shop.example/zq;x\r\n")
        .unwrap();
    let receipts = json_lines(&run("restrict --file list.csv --prefix --case 27/2 --json"));
    assert_eq!((&receipts[0]["format"], &receipts[0]["order"]["pages"]), (&1.into(), &2.into()));
    run("hold news.example --case 27/3");
    run("hold news.example --case 27/4");
    assert!(run("hold news.example --release --case 27/3").contains("another one stays"));
    let status = run("status");
    let places =
        ["27/1: due by", "27/2: due by", "27/4: due by"].map(|it| status.find(it).unwrap());
    assert!(places.is_sorted() && !status.contains("27/3"), "{status}");
    assert_eq!(json_lines(&run("export pages")).len(), 3);
    let both = "restrict http://shop.example/zq-new http://shop.example/other";
    run(both);
    let (_, _, warning) = operator.knigge(&Vec::from_iter(both.split(' ').chain(["--lift"])));
    assert!(warning.contains("zq-new stays restricted") && !warning.contains("other stays"));
    run("restrict http://shop.example/zq --prefix --lift");
    assert_eq!(json_lines(&run("export pages")).len(), 5);
    verified(&run("export log"), None);

    for (line, cause) in [
        (format!("erase {PAGE} --received 2999-01-01"), "cannot have been received"),
        (format!("erase {PAGE} --received 03/04/2026"), "not a clear date"),
        (format!("erase {PAGE} --case \u{1b}[2J"), "printable characters"),
        ("erase http://news.example/ mailto:kim@news.example".into(), "mailto:"),
        (format!("restrict {PAGE} --lift"), "no restriction to lift"),
    ] {
        let (status, _, error) = operator.knigge(&Vec::from_iter(line.split(' ')));
        assert!(status == 2 && error.contains(cause), "{line}: {error}");
    }
    assert_eq!(json_lines(&run("export pages")).len(), 5);
}

/// Unlike an injected clock, the real one moves between the entries of one command.
#[test]
fn a_case_that_the_commands_have_entered_is_told_step_by_step() {
    let operator = Operator::new("", marked_site);
    operator.crawl(&mut operator.open(), &["news.example", "shop.example"]);
    let run = |line: &str| operator.succeed(&Vec::from_iter(line.split(' ')));
    run(&format!("erase http://news.example/x {PAGE} http://news.example/y --case 1"));
    run("recrawl http://news.example/ --case 1");
    run("recrawl shop.example --case 1");
    run("optout other.example --case 1");

    let (log, mut json) = (operator.path("log.jsonl"), Vec::new());
    std::fs::write(&log, run("export log")).unwrap();
    let line = ["report", log.to_str().unwrap(), "--case", "1", "--format", "json"];
    let line = report::Args::augment_args(clap::Command::new("")).get_matches_from(line);
    report::write(&report::Args::from_arg_matches(&line).unwrap(), &mut json).unwrap();
    let report: serde_json::Value = serde_json::from_slice(&json).unwrap();
    let steps = report["case"]["steps"]["listed"].as_array().unwrap();
    let acts = Vec::from_iter(steps.iter().map(|step| &step["act"]));
    assert_eq!(acts, ["erase", "recrawl", "recrawl", "opt_out"]);
    assert_eq!(report["finding"]["result"], "open", "{report:#}");
}
