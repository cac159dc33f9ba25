//! Damage to a log is caught: at every line by anyone, and with an earlier export by the holder of
//! the key too.

use knigge_conformance::verify::{self, Options};
use serde_json::Value;

use crate::simulator::{Reply, Sim, profile};
use crate::{Script, assert_fault, assert_passes, audit, audit_against, two_publishers};

/// A complete export and a selection, with every kind of line between them.
fn logs() -> [Vec<String>; 2] {
    let mut sim = Sim::new(profile("rfc9309", ""));
    sim.serve("https://a.example/robots.txt", [Reply::text("User-agent: *\nDisallow: /")]);
    sim.seed("https://a.example/")
        .seed("https://www.a.example/")
        .run("50ms")
        .opt_out("www.a.example", false)
        .run("5s");
    sim.export();
    sim.purge("www.a.example").hold("b.example", true).hold("c.example", true);
    [sim.export(), sim.export_site("a.example")].map(|log| {
        assert_passes(&audit(&log));
        log.lines().map(Into::into).collect()
    })
}

#[track_caller]
fn assert_caught(lines: &[String], what: &str) {
    let result = verify::audit(lines.join("\n").as_bytes(), Options::default(), |_| {});
    assert!(!result.is_ok_and(|audit| audit.integrity.passed()), "{what} went unnoticed");
}

/// The JSON pointer of each number, string, boolean and null, apart from those inside a record.
fn fields(value: &Value, path: &str) -> Vec<String> {
    match value {
        Value::Object(map) if !path.ends_with("/record") => {
            map.iter().flat_map(|(key, inner)| fields(inner, &format!("{path}/{key}"))).collect()
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .flat_map(|(index, inner)| fields(inner, &format!("{path}/{index}")))
            .collect(),
        Value::Object(_) => Vec::new(),
        _ => vec![path.into()],
    }
}

/// Another value of the same form.
fn changed(value: &Value) -> Value {
    match value {
        Value::Bool(flag) => (!flag).into(),
        Value::Number(number) => (number.as_u64().unwrap() + 1).into(),
        Value::String(text) => {
            format!("{}{}", if text.starts_with('3') { '4' } else { '3' }, &text[1..]).into()
        }
        _ => "0".repeat(64).into(),
    }
}

#[test]
fn the_logs_hold_every_kind_of_line() {
    let [_, selection] = logs();
    for kind in ["knigge_log", "checkpoint", "profile", "site", "file", "entry", "erased", "end"] {
        assert!(selection.iter().any(|line| line.starts_with(&format!("{{\"{kind}\":"))), "{kind}");
    }
}

#[test]
fn removing_any_line_is_caught() {
    for lines in logs() {
        for index in 0..lines.len() {
            assert_caught(
                &[&lines[..index], &lines[index + 1..]].concat(),
                &format!("removing {}", lines[index]),
            );
        }
    }
}

#[test]
fn cutting_off_either_end_anywhere_is_caught() {
    for lines in logs() {
        for index in 0..lines.len() {
            let half = lines[index][..lines[index].len() / 2].to_owned();
            assert_caught(&lines[..index], "a cut between lines");
            assert_caught(&[&lines[..index], &[half]].concat(), "a cut within a line");
            assert_caught(&lines[index + 1..], "a cut at the start");
        }
    }
}

#[test]
fn swapping_or_repeating_any_line_is_caught() {
    // A profile or a control file may stand anywhere before the first entry that names it.
    let is_free =
        |line: &String| line.starts_with(r#"{"profile""#) || line.starts_with(r#"{"file""#);
    for lines in logs() {
        for index in (0..lines.len()).filter(|index| !is_free(&lines[*index])) {
            assert_caught(
                &[&lines[..=index], &lines[index..]].concat(),
                &format!("repeating {}", lines[index]),
            );
            if lines.get(index + 1).is_some_and(|next| !is_free(next)) {
                let mut swapped = lines.clone();
                swapped.swap(index, index + 1);
                assert_caught(&swapped, &format!("moving {}", lines[index]));
            }
        }
    }
}

#[test]
fn changing_any_field_of_any_line_is_caught() {
    for lines in logs() {
        for (index, line) in lines.iter().enumerate() {
            let value: Value = serde_json::from_str(line).unwrap();
            let swaps = fields(&value, "").into_iter().map(|pointer| {
                let (old, key) =
                    (value.pointer(&pointer).unwrap(), pointer.rsplit('/').next().unwrap());
                let key =
                    if key.parse::<u8>().is_ok() { String::new() } else { format!("\"{key}\":") };
                (format!("{key}{old}"), format!("{key}{}", changed(old)))
            });
            let within = [
                (r#""at":"2026"#, r#""at":"2025"#),
                (r#""by":{"#, r#""by": {"#),
                (":{", r#":{"note":"x","#),
            ];
            for (old, new) in swaps.chain(within.map(|(old, new)| (old.into(), new.into()))) {
                if line.contains(&old) {
                    let mut lines = lines.clone();
                    lines[index] = line.replacen(&old, &new, 1);
                    assert_caught(&lines, &format!("{new} in {line}"));
                }
            }
        }
    }
}

#[test]
fn one_changed_entry_is_one_fault_that_names_its_line() {
    let log = two_publishers().export();
    let line = log.lines().position(|line| line.contains(r#""status":429"#)).unwrap() + 1;
    let audit = audit(&log.replacen(r#""status":429"#, r#""status":200"#, 1));
    assert_fault(&audit, &format!("line {line}: entry"));
    assert_eq!(audit.integrity.faults.count, 1);
}

#[test]
fn dropping_a_whole_chain_is_caught_in_any_export() {
    let log = two_publishers().export();
    let (start, end) =
        (log.find(r#"{"site":{"name":"shop"#).unwrap(), log.find(r#"{"end""#).unwrap());
    let dropped = [&log[..start], &log[end..].replace(r#""sites":2"#, r#""sites":1"#)].concat();
    assert_fault(&audit(&dropped), "not those that the last checkpoint signs");
    assert_fault(
        &audit(&dropped.replace(r#""complete":true"#, r#""complete":false"#)),
        "does not sign the chain",
    );

    let selection = two_publishers().export_site("shop.example");
    let (start, end) =
        (selection.find(r#"{"site""#).unwrap(), selection.find(r#"{"end""#).unwrap());
    let emptied =
        [&selection[..start], &selection[end..].replace(r#""sites":1"#, r#""sites":0"#)].concat();
    assert_fault(&audit(&emptied), "the signature on this export");
}

#[test]
fn a_chain_cut_back_to_an_earlier_head_is_caught() {
    let mut sim = two_publishers();
    let (earlier, later) =
        (sim.export(), sim.seed("https://shop.example/new").run("1min").export());
    let chain =
        |log: &str| log.find(r#"{"site":{"name":"shop"#).unwrap()..log.find(r#"{"end""#).unwrap();
    let mut spliced = later.clone();
    spliced.replace_range(chain(&later), &earlier[chain(&earlier)]);
    assert_fault(&audit(&spliced), "not those that the last checkpoint signs");
}

#[test]
fn a_control_file_that_no_entry_names_is_caught() {
    let log = two_publishers().export();
    let foreign = log.lines().filter(|line| line.starts_with(r#"{"file""#)).nth(1).unwrap();
    assert_fault(
        &audit(&log.replace(r#"{"end""#, &format!("{foreign}\n{{\"end\""))),
        "nothing signs it",
    );
}

#[test]
fn a_log_that_another_key_signed_passes_only_while_the_key_is_unpinned() {
    let key = Some(two_publishers().key());
    let pinned = |log: String| {
        verify::audit(log.as_bytes(), Options { key, ..Options::default() }, |_| {}).unwrap()
    };
    let forged = two_publishers().sign_with(8).export();
    assert!(audit(&forged).passed() && !audit(&forged).integrity.pinned);
    assert_fault(&audit_against(&forged, &two_publishers().export()), "another key");
    assert_fault(&pinned(forged), "not signed with the given key");
    let genuine = pinned(two_publishers().export());
    assert!(genuine.passed() && genuine.integrity.pinned);
}

#[test]
fn a_log_that_only_grew_continues_every_earlier_export() {
    let mut sim = two_publishers();
    let earlier = [sim.export(), sim.export_site("shop.example")];
    sim.seed("https://new.example/").run("8d");
    for (later, compared) in [(sim.export(), [2, 1]), (sim.export_site("shop.example"), [1, 1])] {
        for (earlier, compared) in earlier.iter().zip(compared) {
            let audit = audit_against(&later, earlier);
            assert_passes(&audit);
            assert_eq!(audit.integrity.compared, Some(compared));
        }
    }
    assert_passes(&audit_against(&earlier[0], &earlier[0]));
    assert_fault(
        &audit_against(&sim.export_site("news.example"), &earlier[1]),
        "no chain in common",
    );
    assert_fault(&audit_against(&earlier[0], &sim.export()), "this log is the older one");
}

#[test]
fn what_the_holder_of_the_key_rewrites_shows_against_an_earlier_export() {
    let earlier = two_publishers().export();
    let after_export = |change: Script| {
        let mut sim = two_publishers();
        sim.export();
        change(&mut sim).export()
    };
    for (later, fault) in [
        (
            after_export(|sim| sim.drop_chain("shop.example")),
            "shop.example is in the earlier export, and missing",
        ),
        (
            after_export(|sim| sim.drop_chain("shop.example").hold("shop.example", true)),
            "does not start with",
        ),
        (after_export(|sim| sim.drop_chain("shop.example").run("60d")), "does not start with"),
        (two_publishers().sleep("1s").export(), "checkpoint 1 is not that of the earlier export"),
    ] {
        assert!(audit(&later).integrity.passed());
        assert_fault(&audit_against(&later, &earlier), fault);
    }
}

/// The holder of the key can sign anything, so every value of a record is hostile input.
#[test]
fn signed_nonsense_is_judged_without_a_panic() {
    let extremes = [
        (r#""ticket":2"#, r#""ticket":18446744073709551615"#),
        (r#""ticket":3"#, r#""ticket":0"#),
        (r#""at":"2026-03-03T12:00:0"#, r#""at":"9999-12-01T12:00:0"#),
        (r#""at":"2026-03-03T12:02"#, r#""at":"1970-01-01T00:00"#),
        (r#""deadline":"2026"#, r#""deadline":"1970"#),
        (r#""known_pages":1"#, r#""known_pages":4294967295"#),
        (r#""retry-after","120""#, r#""retry-after","99999999999999999999999""#),
        (r#""status":200"#, r#""status":65535"#),
        (r#""bytes":0"#, r#""bytes":18446744073709551615"#),
        ("https://a.example/x", "data:,x"),
        (r#""host":"a.example""#, r#""host":"""#),
        (r#""kind":"page""#, r#""kind":"robots","owner":"\u0000""#),
    ];
    for (old, new) in extremes {
        let mut sim = Sim::new(profile("search-index", ""));
        sim.rewrite(move |json| json.replace(old, new));
        sim.serve("https://a.example/", [Reply::page(["/x"])]);
        sim.serve(
            "https://a.example/x",
            [Reply::status(429).header("retry-after", "120"), Reply::leaf()],
        );
        let log = sim.seed("https://a.example/").run("8d").export();
        assert!(log.contains(new), "{new}");
        let audit = audit(&log);
        assert!(audit.integrity.passed(), "{new}");
        for case in audit.conduct.promises.iter().filter_map(|counters| counters.worst.as_ref()) {
            assert!(!format!("{}{}", case.measure.limit, case.measure.observed).is_empty());
        }
    }
}
