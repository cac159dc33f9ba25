//! `knigge-audit report` and `knigge-audit botpage`, as a user runs them.

mod simulator;

use std::process::{Command, Output};

use simulator::{Sim, profile};

/// Runs in a folder with `log`, which holds two requests at 23:30 UTC on 3 March 2026, and its
/// `key`.
fn audit(args: &str) -> (Option<i32>, String, String) {
    let mut sim = Sim::new(profile("rfc9309", ""));
    let folder = tempfile::tempdir().unwrap();
    let log = sim.sleep("690min").seed("https://xn--bcher-kva.example/").run("1min").export();
    std::fs::write(folder.path().join("log"), log).unwrap();
    std::fs::write(folder.path().join("key"), sim.key().to_string()).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_knigge-audit"));
    let Output { status, stdout, stderr } =
        command.args(args.split(' ')).current_dir(&folder).output().unwrap();
    (status.code(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

#[test]
fn a_selection_is_read_as_people_type_it() {
    for (args, requests) in [
        ("--until 3.3.2026", 2),
        ("--since 2026-03-03 --until 2026-03-03 --site https://BÜCHER.example/a", 2),
        ("--until 3.3.2026 --timezone Europe/Berlin", 0),
        ("--since 4.3.2026 --until 4.3.2026 --timezone Europe/Berlin", 2),
    ] {
        let (status, stdout, _) = audit(&format!("report log --key key --format JSON {args}"));
        let report: serde_json::Value = serde_json::from_str(&stdout).unwrap();
        assert_eq!(
            (status, report["totals"]["requests"].as_u64()),
            (Some(0), Some(requests)),
            "{args}"
        );
        assert_eq!(report["log"]["key_confirmed"], true);
    }
}

#[test]
fn a_brief_report_takes_a_published_profile_and_an_earlier_export() {
    let (status, text, _) =
        audit("report log --brief --promised search-index --against log --format text");
    assert!(status == Some(0) && text.starts_with("BREACH"), "{text}");
    for words in ["“search-index”", "rests on an earlier export", "This is the brief report"] {
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn bad_input_is_named_and_nothing_is_written() {
    for (args, cause) in [
        ("report log --since 03/04/2026", "--since"),
        ("report log --since 4.3.2026 --until 3.3.2026", "later than"),
        ("report log --timezone Berlin", "Europe/Berlin"),
        ("report log --site kim@example.org", "email address"),
        ("report log --against key", "the earlier log"),
        ("report log --promised nowhere.toml", "--promised"),
        ("report log --brief --all", "cannot be used with"),
        ("report key", "not a Knigge log"),
        ("summary key", "not a Knigge log"),
        ("summary log --since 4.3.2026 --until 3.3.2026", "later than"),
        ("botpage --profile search-index", "--agent"),
        ("botpage --profile nowhere.toml", "neither a preset"),
    ] {
        let (status, stdout, stderr) = audit(args);
        assert_eq!((status, &*stdout), (Some(2), ""), "{args}");
        assert!(stderr.contains(cause), "{args}: {stderr}");
    }
}

#[test]
fn a_preset_gives_a_page_that_names_what_is_missing() {
    let (status, page, stderr) = audit(
        "botpage --profile single-visit --agent ExampleBot --contact https://example.org/bot \
         --lang de --format markdown --date 2026-03-03",
    );
    assert_eq!(status, Some(0));
    assert!(
        page.contains("`ExampleBot/1.0 (+https://example.org/bot)`")
            && page.contains("Frühestens nach 90 Tagen")
    );
    assert!(page.contains("Stand: 03.03.2026."));
    assert!(page.contains("nicht angegeben: operator.name") && stderr.contains("operator.name"));
}
