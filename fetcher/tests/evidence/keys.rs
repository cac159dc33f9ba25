//! The master key, and the public key that goes with it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use knigge_conformance::verify::{self, Options};

use crate::operator::{Operator, json_lines, marked_site};

const KEY: &str = "knigge-state/master.key";

fn crawled() -> Operator {
    let operator = Operator::new("", marked_site);
    operator.crawl(&mut operator.open(), &["news.example"]);
    operator
}

#[test]
fn only_its_owner_reads_the_master_key_and_the_public_key_pins_the_log() {
    let operator = crawled();
    assert_eq!(fs::metadata(operator.path(KEY)).unwrap().permissions().mode() & 0o777, 0o600);
    let key = Some(operator.succeed(&["export", "key"]).trim().parse().unwrap());
    let log = operator.succeed(&["export", "log"]);
    let audit =
        verify::audit(log.as_bytes(), Options { key, ..Options::default() }, |_| {}).unwrap();
    assert!(audit.passed() && audit.integrity.pinned);
    assert!(!log.contains(fs::read_to_string(operator.path(KEY)).unwrap().trim()));
}

#[test]
fn a_wrong_or_missing_key_is_named_and_changes_nothing() {
    // A purge needs the key only for pages that have expired.
    let operator = Operator::new("erasure.unreachable = '100d'", marked_site);
    operator.crawl(&mut operator.open(), &["news.example"]);
    fs::rename(operator.path(KEY), operator.path("moved.key")).unwrap();
    assert!(!operator.holds(fs::read_to_string(operator.path("moved.key")).unwrap().trim()));
    fs::write(operator.path("wrong.key"), "ab".repeat(32)).unwrap();
    fs::write(operator.path("short.key"), "abcd").unwrap();
    let (files, requests) = (operator.files(), operator.server.requests().len());

    let crawl = operator.crawl_arguments(&["shop.example"]);
    let crawl: Vec<&str> = crawl.iter().map(String::as_str).collect();
    for command in [&crawl[..], &["export", "pages"], &["export", "log"], &["purge"]] {
        for (key, cause) in [
            (&[][..], "cannot read the master key"),
            (&["--key-file", "absent.key"], "cannot read the master key"),
            (&["--key-file", "wrong.key"], "is not this state's master key"),
            (&["--key-file", "short.key"], "64 hex digits"),
        ] {
            let (status, output, error) = operator.knigge(&[command, key].concat());
            assert!(
                status == 2 && output.is_empty() && error.contains(cause),
                "{command:?} {key:?}: {error}"
            );
            assert!(
                operator.files() == files && !operator.path("absent.key").exists(),
                "{command:?} {key:?}"
            );
        }
    }
    assert_eq!(operator.server.requests().len(), requests);
    assert_eq!(
        json_lines(&operator.succeed(&["export", "pages", "--key-file", "moved.key"])).len(),
        3
    );
}

#[test]
fn an_opt_out_needs_no_key() {
    let operator = crawled();
    fs::rename(operator.path(KEY), operator.path("moved.key")).unwrap();
    assert!(operator.succeed(&["optout", "news.example"]).contains("3 pages erased"));
    assert_eq!(operator.succeed(&["export", "pages", "--key-file", "moved.key"]), "");
}

#[test]
fn an_entry_that_was_changed_in_the_store_shows_in_the_export() {
    let operator = crawled();
    let database = rusqlite::Connection::open(operator.path("knigge-state/state.sqlite")).unwrap();
    let sql = "UPDATE log SET packed = unhex(replace(hex(packed), hex('zqrule'), hex('public')))";
    database.execute(sql, []).unwrap();
    assert!(
        !crate::operator::audit(&operator.succeed(&["export", "log"]), None).0.integrity.passed()
    );
}

#[test]
fn pages_are_compressed_before_they_are_encrypted_and_entries_are_packed() {
    let operator =
        Operator::new("", |_, _| crate::support::Reply::html("Green tea. ".repeat(1000)));
    let mut state = operator.open();
    operator.crawl(&mut state, &["tea.example"]);
    let database = rusqlite::Connection::open(operator.path("knigge-state/state.sqlite")).unwrap();
    let number = |sql| database.query_row(sql, [], |row| row.get::<_, u32>(0)).unwrap() as usize;
    let text = crate::operator::pages(&mut state)[0]["text"].as_str().unwrap().len();
    assert!(text > 10_000 && number("SELECT length(sealed) FROM pages") < text / 10);
    let exported = crate::operator::log(&mut state, None);
    let entries = exported.lines().filter(|line| line.starts_with("{\"entry\"")).map(str::len);
    assert!(number("SELECT sum(length(packed)) FROM log") < entries.sum::<usize>() / 5);
}
