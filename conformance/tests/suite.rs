//! `knigge-audit suite` as users run it.
#![cfg(unix)]

use std::process::Command;

use serde_json::Value;

const CASES: &str = r#"format = 1

[[case]]
id = "own-shop"
clause = "9309-2.2.2-a"
level = "MUST"
why = "The till is shut, and the café is open."
robots = """
User-agent: *
Disallow: /till
"""
deny = ["/till"]
allow = ["/café"]
"#;

/// The exit status, stdout and stderr of a run of the cases in `file`.
fn suite(file: impl AsRef<[u8]>, options: &[&str]) -> (i32, String, String) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("mine.toml"), file).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_knigge-audit"));
    command
        .current_dir(&folder)
        .args(["suite", "--cases", "mine.toml", "--only", "mine.toml"])
        .args(options);
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

/// A program that is this shell script, with the file, agent and URL in `$1` to `$3`.
fn program(text: &str) -> String {
    format!("sh -c '{text}' sh %robots% %user-agent% %url%")
}

/// A parser that runs this script for the file of `CASES`, and allows everything otherwise.
fn script(text: &str) -> String {
    program(&format!(r#"grep -q till "$1" || exit 0; {text}"#))
}

fn own_case(json: &str) -> Value {
    let json: Value = serde_json::from_str(json).unwrap();
    let list = |value: &Value, key: &str| value[key].as_array().unwrap().clone();
    let clauses = list(&json, "classes").into_iter().flat_map(|class| list(&class, "clauses"));
    clauses.flat_map(|clause| list(&clause, "cases")).find(|case| case["id"] == "own-shop").unwrap()
}

#[test]
fn a_parser_gets_the_file_the_agent_and_the_address_as_written() {
    let cases = CASES.replace("/café", "/a b;$(exit 1)&%robots%");
    let parser =
        script(r#"test "$2 $3" = "ExampleBot https://example.com/a b;\$(exit 1)&%rob""ots%""#);
    let (status, text, stderr) = suite(cases, &["--parser", &parser]);
    assert_eq!(status, 0, "{text}{stderr}");
    assert!(text.contains("Passed all 1 MUST"), "{text}");
}

#[test]
fn a_wrong_answer_a_crash_and_a_hang_are_results() {
    for (text, timeout, problem, words, element) in [
        ("exit 0", "1min", "wrong_answer", "expected disallowed, got allowed", "<failure"),
        ("exit 3", "1min", "crash", "exited with status 3", "<error"),
        ("kill -KILL $$", "1min", "crash", "crashed with signal 9", "<error"),
        ("sleep 600", "1s", "hang", "did not end", "<error"),
    ] {
        let run = |format| {
            suite(CASES, &["--parser", &script(text), "--timeout", timeout, "--format", format])
        };
        let (status, json, _) = run("json");
        let finding = &own_case(&json)["findings"][0];
        assert_eq!((status, finding["problem"].as_str()), (1, Some(problem)));
        assert!(finding["text"].as_str().unwrap().contains(words), "{finding}");
        assert!(run("junit").1.contains(element), "{text}");
    }
}

#[test]
fn a_parser_that_does_not_start_is_not_scored() {
    let trace = "echo no module named rules >&2; seq 1000 1200 >&2; exit 1";
    for (parser, timeout, cause) in [
        ("sh missing.sh %robots% %user-agent% %url%".into(), "1min", "missing.sh"),
        (program(trace), "1min", "status 1, and wrote to stderr:\nno module named rules"),
        (program("echo usage; exit 2"), "1min", "status 2, and wrote to stdout:\nusage"),
        (program("exit 1"), "1min", "status 1, and printed nothing"),
        (program("kill -KILL $$"), "1min", "crashed with signal 9"),
        (program("sleep 600"), "100ms", "did not end"),
    ] {
        let (status, stdout, stderr) = suite(CASES, &["--parser", &parser, "--timeout", timeout]);
        assert_eq!((status, stdout.as_str()), (2, ""), "{parser}");
        assert!(stderr.contains("nothing was scored") && stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn a_poor_parser_is_scored() {
    let denies_by_default = r#"echo warning >&2; grep -q "^Allow" "$1""#;
    let is_inverted = r#"grep -q "^Disallow: ${3#https://example.com}" "$1""#;
    for parser in [denies_by_default, is_inverted, "exit 0"] {
        let kept = tempfile::tempdir().unwrap();
        let options = ["--parser", &program(parser), "--keep", kept.path().to_str().unwrap()];
        let (status, text, stderr) = suite(CASES, &options);
        assert!(status == 1 && text.contains("Failed 1 of 1 MUST"), "{parser}: {text}{stderr}");
        let files = std::fs::read_dir(&kept).unwrap().map(|entry| entry.unwrap().file_name());
        assert_eq!(files.collect::<Vec<_>>(), ["own-shop.txt"]);
    }
}

#[test]
fn the_formats_for_people_say_who_labelled_the_cases() {
    for format in ["text", "html"] {
        assert!(suite(CASES, &["--format", format]).1.contains("are model-labelled"), "{format}");
    }
}

#[test]
fn a_permitted_choice_is_no_failure_and_a_scenario_is_not_put_to_a_parser() {
    let scenario = "[[case]]\nid = 'own-wait'\nclause = 'crawl-delay'\nlevel = 'MUST'\nwhy = ''\nsteps = [{ \
         get = '/a' }]";
    let (status, text, _) =
        suite(CASES.replace("MUST", "MAY") + scenario, &["--parser", &script("exit 0")]);
    assert_eq!(status, 0);
    assert!(text.contains("own-shop: https://example.com/till: expected disallowed"), "{text}");
    assert!(text.contains("1 case of 1 clause: a whole crawler is needed"), "{text}");
}

#[test]
fn every_format_shows_a_failure_with_its_input_and_keeps_hostile_text_inert() {
    let cases = CASES.replace("The till", "<script>The till");
    let parser = script(r#"printf "\\033[2J\\074img src=x\\076" >&2"#);
    let digest = hex::encode(<sha2::Sha256 as sha2::Digest>::digest(&cases));
    for format in ["text", "json", "junit", "html"] {
        let (status, output, _) = suite(&cases, &["--parser", &parser, "--format", format]);
        assert_eq!(status, 1);
        assert!(
            output.contains("Disallow: /till")
                && output.contains("img src=x")
                && output.contains(&digest),
            "{format}"
        );
        assert!(!output.contains('\x1b'), "{format}");
        let is_markup = ["junit", "html"].contains(&format);
        assert!(!is_markup || !output.contains("<script") && !output.contains("<img"), "{format}");
    }
}

#[test]
fn a_case_file_means_the_same_however_it_was_saved() {
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{CASES}").encode_utf16().flat_map(bytes).collect()
    };
    let expected = own_case(&suite(CASES, &["--format", "json"]).1);
    assert_eq!(expected["status"], "pass");
    let texts = [
        CASES.replace('\n', "\r\n"),
        CASES.replace('\n', "\r"),
        format!("\u{feff}\n\n{}", CASES.trim_end()),
    ];
    for file in texts
        .map(String::into_bytes)
        .into_iter()
        .chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)])
    {
        assert_eq!(own_case(&suite(file, &["--format", "json"]).1), expected);
    }
}

#[test]
fn a_bad_case_file_is_refused_with_its_cause() {
    let edit = |from: &str, to: &str| CASES.replace(from, to).into_bytes();
    let with = |line: &str| format!("{CASES}{line}\n").into_bytes();
    for (file, cause) in [
        (Vec::new(), "starts with `format = 1`"),
        (edit("format = 1", "format = 2"), "this is format 2"),
        (b"format = 1".into(), "no [[case]]"),
        (encoding_rs::WINDOWS_1252.encode(CASES).0.into(), "not UTF-8"),
        (edit("deny =", "disallow ="), "unknown field `disallow`"),
        (edit("MUST", "SHALL"), "is no level"),
        (edit("2.2.2-a", "2.2.2-z"), "no clause is called"),
        (edit("2.2.2-a", "2.2.2-b"), "only a SHOULD"),
        (edit("own-shop", "../shop"), "line 3: case \"../shop\": an id is"),
        (edit("own-shop", "sitemap-xml"), "already used"),
        (edit("[\"/till\"]", "[\"till\"]"), "nor a path that starts with /"),
        (edit("/café", "/till"), "in both"),
        (with("tdmrep = [{ repeat = 'x', times = 99999999999 }]"), "more than 64 MiB"),
        (with("presets = ['serch-index']"), "is no preset"),
        (with("profile.pace.gapp = '1s'"), "`pace.gapp` is not a key"),
        (with("html = '<p>'"), "need `page`"),
        (with("serve = [{ url = '/', status = 42 }]"), "100 to 599"),
        (with("serve = [{ url = '/', headers = ['Retry-After 5'] }]"), "no header line"),
        (with("steps = [{ wait = '2s' }]"), "step 1: give exactly one of"),
        (with("steps = [{ get = '/a', wait = '2' }]"), "not a duration"),
        (with("steps = [{ get = '/a', fetched = 'no' }]"), "write true, false"),
        (with("steps = [{ get = '/a{n}', count = 1001 }]"), "1 to 1000"),
        (with("steps = [{ get = '/a', erase_max = '1d' }]"), "need `opt_out`"),
    ] {
        let (status, stdout, stderr) = suite(file, &[]);
        assert_eq!((status, stdout.as_str()), (2, ""), "{cause}");
        assert!(stderr.contains("mine.toml") && stderr.contains(cause), "{cause}: {stderr}");
    }
}

#[test]
fn bad_usage_names_its_cause() {
    for (options, cause) in [
        (["--parser", "true %robots% %url%"], "lacks %user-agent%"),
        (["--parser", "./no-such-parser %robots% %user-agent% %url%"], "cannot start"),
        (["--parser", "'true %robots% %user-agent% %url%"], "unclosed quote"),
        (["--cases", "missing.toml"], "cannot read missing.toml"),
        (["--only", "nothing"], "no case, clause or file starts with"),
    ] {
        let (status, _, stderr) = suite(CASES, &options);
        assert!(status == 2 && stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn the_cases_in_the_manual_pass() {
    let example = include_str!("../../spec-tests/README.md")
        .split("```toml")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let (status, text, stderr) = suite(example, &[]);
    assert!(status == 0 && text.contains("Passed all 2 MUST"), "{text}{stderr}");
}
