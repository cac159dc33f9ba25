//! The command: its exit status, its two outputs, and files as people pass them on.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::simulator::{Sim, profile};
use crate::two_publishers;

type Files<'a> = [(&'a str, &'a [u8])];

/// Runs `verify log` and these arguments in a folder with these files. Returns the status, stdout
/// and stderr.
pub fn verify(files: &Files<'_>, arguments: &[&str]) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    let mut command = Command::new(env!("CARGO_BIN_EXE_knigge-audit"));
    let output =
        command.current_dir(&folder).args(["verify", "log"]).args(arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn hasty() -> Sim {
    let mut sim = Sim::new(profile("search-index", ""));
    sim.act_on(profile("search-index", "pace.gap = '1500ms'"))
        .seed("https://a.example/")
        .run("1min");
    sim.opt_out("a.example", false);
    sim
}

/// Digests change with any byte of any record.
fn without_digests(text: &str) -> String {
    let mask = |word: &str| {
        if word.trim_end().len() == 64 {
            word.replace(word.trim_end(), "[hex]")
        } else {
            word.into()
        }
    };
    text.split_inclusive([' ', '\n']).map(mask).collect()
}

#[test]
fn a_pass_exits_0_and_says_whether_the_key_is_pinned() {
    let mut sim = two_publishers();
    let (earlier, log, key) = (sim.export(), sim.export(), sim.key().to_string());
    let files = [("log", log.as_bytes()), ("key", key.as_bytes()), ("earlier", earlier.as_bytes())];
    let (status, text, _) = verify(&files, &[]);
    assert_eq!((status, text.lines().last()), (0, Some("PASS, with an unpinned key")));
    let (status, text, _) = verify(&files, &["--key", "key", "--against", "earlier"]);
    assert_eq!(status, 0);
    for line in [
        "   The key is the one given with --key.",
        "   Chains compared with the earlier export: 2.",
        "PASS",
    ] {
        assert!(text.lines().any(|printed| printed == line), "{text}");
    }
}

#[test]
fn a_breach_exits_1_and_the_three_results_stand_apart() {
    let log = hasty().export();
    let (status, text, _) = verify(&[("log", log.as_bytes())], &[]);
    assert_eq!(status, 1);
    insta::assert_snapshot!("breach", without_digests(&text));

    let (status, text, _) = verify(&[("log", log.as_bytes())], &["--json"]);
    let json: Value = serde_json::from_str(&text).unwrap();
    assert_eq!((status, &json["format"], &json["passed"]), (1, &1.into(), &false.into()));
    assert_eq!(
        ["integrity", "replay", "conduct"].map(|check| json[check]["passed"] == true),
        [true, false, false]
    );
    assert_eq!(json["integrity"]["pinned"], false);
    let gap = json["conduct"]["promises"]
        .as_array()
        .unwrap()
        .iter()
        .find(|counters| counters["promise"] == "gap")
        .unwrap();
    assert_eq!(
        (&gap["limit"]["seconds"], &gap["worst"]["observed"]["seconds"]),
        (&2.0.into(), &1.504.into())
    );
    assert_eq!(
        (&gap["breaches"]["count"], &gap["worst"]["site"]),
        (&2.into(), &"a.example".into())
    );
}

#[test]
fn damage_exits_1_and_no_text_of_the_log_reaches_the_terminal_raw() {
    let log = two_publishers().export().replace("shop.example", r"\u001b[2J\nPASS\u202e");
    let (status, text, _) = verify(&[("log", log.as_bytes())], &[]);
    assert_eq!(status, 1);
    assert!(
        text.contains("1. Chains and signatures: DAMAGED")
            && text.contains("checks 2 and 3 prove nothing")
    );
    assert!(!text.contains(['\u{1b}', '\u{202e}']) && !text.contains("\nPASS"), "{text}");
}

#[test]
fn a_log_and_a_key_pass_however_they_were_saved() {
    let mut sim = two_publishers();
    let (log, key) = (sim.export(), format!("{}\n", sim.key()));
    let clean = verify(&[("log", log.as_bytes()), ("key", key.as_bytes())], &["--key", "key"]);
    let savings: [fn(&str) -> Vec<u8>; 7] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\n \n{}", text.replace('\n', " \n\n")).into(),
        |text| text.trim_end().into(),
        |text| utf16(&text.replace('\n', "\r\n")),
        |text| text.replace('\n', "\r\r\n").into(),
    ];
    for save in savings {
        assert_eq!(
            verify(&[("log", &save(&log)), ("key", &save(&key.to_uppercase()))], &["--key", "key"]),
            clean
        );
    }
    let damaged = log.replace("\"seq\":2,", "\"seq\":7,");
    assert_eq!(
        verify(&[("log", &savings[0](&damaged))], &[]),
        verify(&[("log", damaged.as_bytes())], &[])
    );
}

#[test]
fn what_cannot_be_verified_exits_2_with_the_cause() {
    let log = two_publishers().export();
    let header = log.lines().next().unwrap();
    let huge = format!("{header}\n{}", "x".repeat((16 << 20) + 1));
    let cut = &log.as_bytes()[..log.len() / 2];
    let cases: [(&Files<'_>, &[&str], &str); 9] = [
        (&[], &[], "log cannot be read"),
        (&[("log", b"")], &[], "it is empty"),
        (
            &[("log", b"{\"url\": \"https://a.example/\"}\n")],
            &[],
            "line 1: this is not a Knigge log",
        ),
        (&[("log", b"\x1f\x8b\x08\0\xff\xfe")], &[], "line 1: this is not a Knigge log"),
        (
            &[("log", br#"{"knigge_log":{"format":3,"keys":[]}}"#)],
            &[],
            "a later release of Knigge: it has format 3",
        ),
        (&[("log", huge.as_bytes())], &[], "line 2 is longer than 16 MiB"),
        (&[("log", log.as_bytes()), ("key", b"abc")], &["--key", "key"], "expected 64 hex digits"),
        (&[("log", log.as_bytes())], &["--key", "."], "is a folder"),
        (
            &[("log", log.as_bytes()), ("old", cut)],
            &["--against", "old"],
            "the earlier log: it is damaged",
        ),
    ];
    for (files, arguments, cause) in cases {
        let (status, text, error) = verify(files, arguments);
        assert!(
            status == 2 && text.is_empty() && error.contains(cause),
            "{cause}: {status} {error}"
        );
    }
}

#[test]
fn deep_nesting_and_long_names_give_a_short_finding() {
    let log = two_publishers().export();
    let nest = format!("{}{}", "[".repeat(200_000), "]".repeat(200_000));
    let deep_snapshot = format!(r#""event":{{"snapshot":{nest}}},"rest":{{"#);
    for (old, new, cause) in [
        (r#""event":{"#, &*deep_snapshot, "was changed"),
        (r#"{"site""#, &nest, "the line cannot be read"),
        (r#""robots_needed""#, &format!("\"{}\"", "a".repeat(500_000)), "was changed"),
    ] {
        let (status, text, _) = verify(&[("log", log.replacen(old, new, 1).as_bytes())], &[]);
        assert!(
            status == 1 && text.contains(cause) && text.len() < 20_000,
            "{cause}: {status} {text:.2000}"
        );
    }
}
