//! What holds for every file, on seeded random ones.

use knigge_policy::profile::Groups;
use knigge_policy::robots::{Robots, diagnose};
use knigge_policy::{Reading, Url};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::reference::{File, Group, LIST, OWN};
use crate::{AGENT, READINGS, answer, parse, url, utf16};

/// So few that rules often overlap.
const PLAIN: &[&str] = &["a", "b", "/", "aaaaaaa"];
const WILD: &[&str] = &["a", "b", "/", "*", "*", "aaaaaaa", "abababab/"];
const ODD: &[&str] = &[
    "a",
    "A",
    "z",
    "/",
    "*",
    "*",
    "$",
    "?",
    "?",
    "=",
    "@",
    ":",
    "'",
    "!",
    "~",
    "1",
    " ",
    "é",
    "%",
    "%2F",
    "%2f",
    "%3A",
    "%27",
    "%3F",
    "%61",
    "%2A",
    "%24",
    "%c3%a9",
    "directory-name/",
];
/// Of lines that are right, nearly right and wrong.
const FRAGMENTS: &[&[u8]] = &[
    b"\nUser-agent: *",
    b"\nUser-agent: ExampleBot",
    b"\nuseragent A,ExampleBot",
    b"\nDisallow: /",
    b"\rAllow: /",
    b"\nDisallow:",
    b"\nallow",
    b"\nCrawl-delay: ",
    b"\nSitemap: ",
    b"\n# BEGIN Cloudflare Managed",
    b"https://example.com",
    b"a",
    b"b",
    b"/",
    b"*",
    b"$",
    b"?",
    b"#",
    b":",
    b" ",
    b"%",
    b"2F",
    b"9",
    b"\0",
    b"\xFF\xFE",
    b"\xEF\xBB",
];

fn config(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(9309);
    ProptestConfig {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 200,
        ..ProptestConfig::default()
    }
}

fn text(pieces: &'static [&str]) -> impl Strategy<Value = String> {
    vec(select(pieces), 0..6).prop_map(|pieces| pieces.concat())
}

fn rule(pieces: &'static [&str]) -> impl Strategy<Value = (bool, String)> {
    let odd_start = select(&["*", "", "https://example.com/", "http://example.com/"][..]);
    let start = prop_oneof![5 => Just("/"), 1 => odd_start];
    let value = (start, text(pieces), select(&["", "", "", "$"][..]))
        .prop_map(|(start, text, end)| format!("{start}{text}{end}"));
    (any::<bool>(), prop_oneof![9 => value, 1 => Just("/".to_owned())])
}

fn groups(
    pieces: &'static [&str],
    rules: std::ops::Range<usize>,
) -> impl Strategy<Value = Vec<Group>> {
    let agents = vec(select(&["*", "*", OWN, LIST, "Other"][..]), 1..3);
    let group = (agents, vec(rule(pieces), rules), any::<bool>());
    vec(group.prop_map(|(agents, rules, is_managed)| Group { agents, rules, is_managed }), 1..5)
}

/// For each URL, a rule to make it from, text for that rule's stars, and text to end with.
fn recipes(
    pieces: &'static [&str],
    count: usize,
) -> impl Strategy<Value = Vec<(Index, String, String)>> {
    vec((any::<Index>(), text(pieces), text(pieces)), count)
}

fn urls(groups: &[Group], recipes: &[(Index, String, String)]) -> Vec<Url> {
    let values: Vec<_> =
        groups.iter().flat_map(|group| &group.rules).map(|(_, value)| value).collect();
    let paths = recipes.iter().flat_map(|(rule, filling, end)| {
        let value = rule.get(&values).rsplit(".com").next().unwrap();
        let path = value.trim_end_matches('$').replace('*', filling);
        [format!("{path}{end}"), path, format!("{end}{filling}")]
    });
    paths.map(|path| url(&format!("/{}", path.strip_prefix('/').unwrap_or(&path)))).collect()
}

fn agrees_with_reference(
    groups: &[Group],
    recipes: &[(Index, String, String)],
) -> Result<(), TestCaseError> {
    let (file, urls) = (File::new(groups), urls(groups, recipes));
    for reading in READINGS {
        for groups in [Groups::OwnElseAny, Groups::OwnAndAny] {
            let robots = Robots::parse_with_groups(
                file.text.as_bytes(),
                &AGENT.parse().unwrap(),
                reading,
                groups,
            );
            for url in &urls {
                let (found, expected) = (robots.check(url), file.answer(url, reading, groups));
                prop_assert_eq!(
                    (found.code(), found.line()),
                    expected,
                    "{} {:?} {:?}",
                    url,
                    reading,
                    groups
                );
            }
        }
    }
    Ok(())
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn wildcards_match_as_in_the_reference(groups in groups(WILD, 1..6), recipes in recipes(PLAIN, 4)) {
        agrees_with_reference(&groups, &recipes)?;
    }

    #[test]
    fn escapes_match_as_in_the_reference(groups in groups(ODD, 1..6), recipes in recipes(ODD, 4)) {
        agrees_with_reference(&groups, &recipes)?;
    }

    #[test]
    fn cautious_never_permits_what_standard_refuses(fragments in vec(select(FRAGMENTS), 0..40), paths in vec(text(ODD), 8)) {
        let file = fragments.concat();
        let [standard, cautious] = READINGS.map(|reading| parse(&file, reading));
        prop_assert!(cautious.crawl_delay() >= standard.crawl_delay());
        for url in paths.iter().map(|path| url(&format!("/{path}"))) {
            if !standard.check(&url).is_allowed() {
                prop_assert_eq!(cautious.check(&url), standard.check(&url));
            }
        }
        prop_assert!(diagnose(&file).is_sorted_by_key(|fault| fault.line()));
    }

    #[test]
    fn the_way_a_file_is_saved_changes_nothing(groups in groups(ODD, 1..4), path in text(ODD)) {
        let (text, path) = (File::new(&groups).text, format!("/{path}"));
        let saved = [
            text.replace('\n', "\r\n").into_bytes(),
            text.replace('\n', " \t\r  ").into_bytes(),
            text.replace('\n', " # Note: /a\n").into_bytes(),
            text.replace("Disallow: ", "DISALLOW\t:").replace("Allow: ", "allow:").into_bytes(),
            format!("\u{FEFF}{text}\n").into_bytes(),
            utf16(&text, u16::to_be_bytes),
        ];
        let expected = answer(&parse(&text, Reading::Cautious), &path);
        for file in saved {
            prop_assert_eq!(answer(&parse(&file, Reading::Cautious), &path), expected, "{}", file.escape_ascii());
        }
    }
}

// These files have from 150 to 2,400 rules. Larger tables are sorted and searched in another way
// than small ones.
proptest! {
    #![proptest_config(config(8))]

    #[test]
    fn many_plain_rules_match_as_in_the_reference(groups in groups(PLAIN, 150..600), recipes in recipes(PLAIN, 12)) {
        agrees_with_reference(&groups, &recipes)?;
    }

    #[test]
    fn many_odd_rules_match_as_in_the_reference(groups in groups(ODD, 150..600), recipes in recipes(ODD, 8)) {
        agrees_with_reference(&groups, &recipes)?;
    }
}
