//! `knigge-audit probe` as users run it.
#![cfg(unix)]

use std::process::Command;

use serde_json::Value;

/// The exit status, stdout and stderr, and the folder of transcripts.
fn probe(crawler: &str, options: &str) -> (i32, String, String, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_knigge-audit"));
    command
        .args(["probe", "--crawler", crawler, "--transcripts"])
        .arg(folder.path())
        .args(options.split_whitespace());
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr), folder)
}

fn verdicts(json: &str) -> Vec<String> {
    let json: Value = serde_json::from_str(json).unwrap();
    json["scenarios"]
        .as_array()
        .unwrap()
        .iter()
        .map(|scenario| scenario["verdict"].as_str().unwrap().into())
        .collect()
}

#[test]
fn a_program_that_fetches_nothing_is_inconclusive_and_its_output_is_kept() {
    let (status, json, _, folder) = probe(
        "sh -c 'ls -d \"$1\"/. && echo refused $0 >&2' %url% %dir%",
        "--agent Bot --format json",
    );
    assert_eq!((status, verdicts(&json)), (1, vec!["inconclusive".to_owned(); 38]));
    assert!(json.contains("No request reached any site"));
    let transcript = std::fs::read_to_string(folder.path().join("plain.txt")).unwrap();
    assert!(transcript.contains("refused http://127.0.0.1:"), "{transcript}");
}

#[test]
fn a_program_that_hangs_is_stopped() {
    let (status, text, ..) = probe("sh -c 'sleep 600' %url%", "--agent Bot --time-limit 200ms");
    assert_eq!(status, 1);
    assert!(
        text.contains("The crawler was stopped at")
            && text.contains("Duty (RFC 9309): inconclusive."),
        "{text}"
    );
}

#[test]
fn nothing_tried_is_no_pass() {
    let (status, json, ..) =
        probe("true %url%", "--agent Bot --profile single-visit --only nofollow-rel --format json");
    assert_eq!((status, verdicts(&json)), (1, vec!["not_applicable".to_owned()]));
    let json: Value = serde_json::from_str(&json).unwrap();
    assert_eq!([&json["duty"], &json["courtesy"]], ["untested"; 2]);
}

#[test]
fn bad_usage_names_its_cause() {
    for (crawler, options, cause) in [
        ("true", "--agent Bot", "must contain %url%"),
        ("./no-such-crawler %url%", "--agent Bot", "cannot start"),
        ("true %url%", "", "--agent"),
        ("true %url%", "--agent Bot/1.0", "without a version"),
        ("true %url%", "--agent Bot --profile serch-index", "neither a preset (search-index,"),
        ("true %url%", "--agent Bot --profile Cargo.toml", "Cargo.toml"),
        ("true %url%", "--agent Bot --only gap", "--profile adds more"),
        ("true %url%", "--agent Bot --time-limit 0s", "more than 0s"),
    ] {
        let (status, stdout, stderr, _) = probe(crawler, options);
        assert_eq!((status, stdout.as_str()), (2, ""), "{options}");
        assert!(stderr.contains(cause), "{stderr}");
    }
}
