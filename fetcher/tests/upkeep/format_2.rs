//! What version 0.1.1 stored opens whole, and what it printed keeps its fields. The README beside
//! the fixtures lists their hosts.

use std::io::Cursor;
use std::path::Path;

use clap::{Args, FromArgMatches};
use knigge::policy::Code;
use knigge_conformance::cli::{report, summary};
use knigge_conformance::verify::{self, Authority};
use serde_json::Value;

use crate::bot::{DAY, json_lines};
use crate::keeper::{Keeper, Store, urls, verified};
use crate::program::Program;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-2");

in_both_stores!(its_state_still_binds_and_continues_its_log);

fn read(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(FOLDER).join(name)).unwrap()
}

fn restored(store: Store) -> (Keeper, Vec<u8>) {
    Keeper::stored_in(store, FOLDER.as_ref(), "2027-01-01T12:00:00Z".parse().unwrap())
}

/// Each field of `old` is in `new`, with a value of the same kind, or with `is_exact` the same one.
#[track_caller]
fn assert_kept(old: &Value, new: &Value, is_exact: bool, place: &str) {
    let part = |key: &str, old, new: Option<&Value>| {
        let place = format!("{place}/{key}");
        assert_kept(old, new.unwrap_or_else(|| panic!("{place} is gone")), is_exact, &place);
    };
    match old {
        Value::Object(fields) => fields.iter().for_each(|(key, old)| part(key, old, new.get(key))),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, old)| part(&at.to_string(), old, new.get(at)))
        }
        _ if is_exact => assert_eq!(old, new, "{place}"),
        _ => assert_eq!(std::mem::discriminant(old), std::mem::discriminant(new), "{place}"),
    }
}

fn its_state_still_binds_and_continues_its_log(store: Store) {
    let (keeper, log) = restored(store);
    let stored = [
        "a.example/",
        "a.example/page",
        "a.example/reserved",
        "paused.example/",
        "paused.example/page",
    ];
    assert_eq!(urls(&keeper.pages()), stored.map(|page| format!("http://{page}")));
    let gate = keeper.open().gate().clone();
    for (page, code) in [
        ("a.example/private", Code::RobotsDisallow),
        ("a.example/staff/", Code::Excluded),
        ("a.example/team/erika", Code::PageErased),
        ("a.example/team/max", Code::PageRestricted),
        ("gone.example/", Code::OptedOut),
        ("held.example/", Code::OptedOut),
    ] {
        let verdict = gate.ask(&format!("http://{page}").parse().unwrap()).unwrap();
        assert!(
            matches!(verdict, knigge::gate::Verdict::No(why) if why[0].code() == code),
            "{page}"
        );
    }
    drop(gate);

    keeper.pass(29 * DAY);
    let requests = keeper.visit(&["back.example", "paused.example", "rest.example"]);
    let hosts = std::collections::BTreeSet::from_iter(requests.iter().map(|it| &*it.host));
    assert_eq!(Vec::from_iter(hosts), ["a.example", "back.example"]);
    let status = keeper.status();
    let stages = status.opt_outs.iter().map(|it| (it.log_erased.is_some(), it.is_held));
    assert_eq!(Vec::from_iter(stages), [(true, false), (false, true)]);
    assert_eq!(verified(&keeper.log(), Some(&log)).integrity.stamps.tokens, 2);
}

#[test]
fn its_logs_verify_with_their_timestamps_and_their_expired_start() {
    let authority = Some(Authority::parse(&read("authority.pem")).unwrap());
    let options = verify::Options { authority, ..Default::default() };
    let audit = verify::audit(Cursor::new(read("log.jsonl")), options, |_| {}).unwrap();
    assert!(audit.passed() && audit.integrity.stamps.verified == 2);
    let expired = read("expired.jsonl");
    assert!(json_lines(&expired).iter().any(|line| line.get("expired").is_some()));
    let audit = verified(&expired, Some(&read("log.jsonl")));
    let last = json_lines(&expired).into_iter().rfind(|line| line.get("checkpoint").is_some());
    let number = &last.unwrap()["checkpoint"]["number"];
    assert!(*number == audit.integrity.last_number && *number != audit.integrity.checkpoints);
}

#[test]
fn every_printed_field_is_still_there() {
    fn parsed<T: Args + FromArgMatches>(options: &str) -> T {
        let log = format!("{FOLDER}/log.jsonl");
        let line = ["", &log, "--format", "json"].into_iter().chain(options.split_whitespace());
        T::from_arg_matches(&T::augment_args(clap::Command::new("")).get_matches_from(line))
            .unwrap()
    }
    let (mut report, mut summary, program) = (Vec::new(), Vec::new(), Program::new());
    report::write(&parsed("--site a.example"), &mut report).unwrap();
    summary::write(parsed(""), &mut summary).unwrap();
    program.write("bot.toml", read("profile.toml"));
    let replies = program.run_with("gate --profile bot.toml", read("asked.jsonl")).exits(0).json();
    let (keeper, _) = restored(Store::Folder);
    let mut status = serde_json::to_value(keeper.status()).unwrap();
    status["format"] = 1.into();

    let values = |bytes: &[u8]| {
        Vec::from_iter(serde_json::Deserializer::from_slice(bytes).into_iter().map(Result::unwrap))
    };
    for (name, new, is_exact) in [
        ("pages.jsonl", keeper.pages(), true),
        ("removals.jsonl", keeper.removals(), true),
        ("status.json", vec![status], false),
        ("report.json", values(&report), false),
        ("summary.json", values(&summary), false),
        ("replies.jsonl", replies, false),
    ] {
        assert_kept(&values(&read(name)).into(), &new.into(), is_exact, name);
    }
}
