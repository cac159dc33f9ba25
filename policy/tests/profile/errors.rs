//! A mistake is named with its key and its line, and a file as people save it reads like the clean
//! one.

use knigge_policy::Profile;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::{error, profile};

const CLEAN: &str = "extends = \"ai-search\"\n[identity]\ntoken = \"ExampleBot\"\n[operator]\nname = \"Bücher GmbH\"\n\
                     [pace]\ngap = \"3s\"\none_request_per = \"hostname\"\n";

#[test]
fn an_unknown_key_is_named_with_its_line_and_a_likely_one() {
    for (text, start, hint) in [
        ("\n[pace]\ngapp = '2s'", "line 3: `pace.gapp` is not a key", "pace.gap"),
        ("gap = '2s'", "line 1: `gap` is not a key", "pace.gap"),
        ("\n[pase]\n\ngap = '2s'", "line 4: `pase.gap` is not a key", "pace.gap"),
        (
            "[identity]\nuser-agent = 'x'",
            "line 2: `identity.user-agent` is not a key",
            "identity.user_agent",
        ),
        ("[pace]\nextends = 'rfc9309'", "line 2: `pace.extends` is not a key", ""),
        (
            "[[hosts]]\nnames = ['a.example']\nidentity.token = 'Other'",
            "line 3: `identity.token` is not a key",
            "",
        ),
    ] {
        let message = error(text);
        assert!(message.starts_with(start) && message.contains(hint), "{message}");
    }
}

#[test]
fn an_impossible_value_is_named_with_its_key_and_line() {
    for setting in [
        "extends = 'polite'",
        "format = 2",
        "pace.gap = 2",
        "pace.gap = '2'",
        "pace.gap = '-1s'",
        "pace.gap = '1,5s'",
        "pace.one_request_per = 'planet'",
        "robots.max_age = '25h'",
        "robots.max_age = '0s'",
        "robots.uses = 0",
        "budget.revisit = '3M'",
        "budget.pages_per_visit = -1",
        "budget.pages_per_visit = 1.5",
        "budget.pages_per_visit = 99999999999",
        "budget.growth_percent = 101",
        "budget.domain_requests = 100001",
        "backoff.too_many_requests = '0s'",
        "fetch.timeout = '0s'",
        "fetch.max_body = '1 GiB'",
        "fetch.max_body = '2 MiBs'",
        "fetch.conditional = 'yes'",
        "usage.purposes = 'search'",
        "usage.purposes = ['search', 'resale']",
        "store.fields = ['cookie_values']",
        "identity.token = 'Example Bot'",
        "identity.url = 'example.org/bot'",
        "identity.from = 'nobody'",
        "hosts = ['a.example']",
    ] {
        let error =
            Profile::parse(format!("# A comment\r\n\r\n{setting}").as_bytes()).expect_err(setting);
        let key = setting.split(' ').next().unwrap();
        assert!(error.to_string().starts_with(&format!("line 3: `{key}` ")), "{error}");
        assert_eq!(error.line(), Some(3));
    }
}

#[test]
fn what_is_not_toml_is_named_with_its_line() {
    for text in [
        "\npace.gap = 2s",
        "\npace.gap = “2s”",
        "pace.gap = '1s'\npace.gap = '2s'",
        "\nOur profile",
    ] {
        assert!(error(text).starts_with("line 2: this is not TOML"), "{}", error(text));
    }
    assert_eq!(
        error("pace.gap = '1s'\nPace.Gap = '2s'"),
        "line 2: `pace.gap` is set a second time"
    );
}

#[test]
fn line_ends_marks_encodings_and_letter_case_make_no_difference() {
    let utf16 = |unit: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(unit).collect::<Vec<u8>>()
    };
    let shouting = CLEAN.replace("pace", "PACE").replace("gap", "Gap").replace("3s", " 3 S ");
    for file in [
        CLEAN.replace('\n', "\r\n").into_bytes(),
        CLEAN.replace('\n', "\r").into_bytes(),
        CLEAN.replace('\n', " \t\n\n").into_bytes(),
        format!("\u{feff}{}", CLEAN.trim_end()).into_bytes(),
        shouting.replace("hostname", "Hostname").replace("ai-search", "AI-Search").into_bytes(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        assert_eq!(Profile::parse(&file), Ok(profile(CLEAN)), "{}", file.escape_ascii());
    }
}

#[test]
fn another_encoding_is_named() {
    let latin1: Vec<u8> = CLEAN.chars().map(|c| c as u8).collect();
    assert_eq!(
        Profile::parse(&latin1).unwrap_err().to_string(),
        "line 5: this is not UTF-8; save the file as UTF-8"
    );
}

#[test]
fn a_huge_or_deeply_nested_file_is_refused() {
    assert!(error(&"#".repeat((1 << 20) + 1)).contains("1 MiB"));
    assert!(error(&format!("a = {}", "[".repeat(100_000))).starts_with("line 1"));
    assert!(error(&format!("{}a = 1", "a.".repeat(100_000))).starts_with("line 1"));
}

#[test]
fn a_message_holds_no_control_character_of_the_file() {
    for text in
        ["\"\\u001b[2J\" = 1", "pace.gap = \"\\u001b[2J\"", "extends = \"\\u001b[2J\"", "\u{1b}[2J"]
    {
        assert!(!error(text).contains(char::is_control), "{:?}", error(text));
    }
}

#[test]
fn a_damaged_file_gives_a_line_or_a_profile_that_can_be_written() {
    let config = Config { cases: 500, failure_persistence: None, ..Config::default() };
    let mut runner =
        TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let result =
        runner.run(&prop::collection::vec((0..CLEAN.len(), any::<u8>()), 1..3), |damage| {
            let mut file = CLEAN.as_bytes().to_vec();
            damage.into_iter().for_each(|(at, byte)| file[at] = byte);
            match Profile::parse(&file) {
                Ok(read) => prop_assert_eq!(profile(&read.to_string()), read),
                Err(error) => prop_assert!(error.line().is_some(), "{}", error),
            }
            Ok(())
        });
    result.unwrap();
}
