//! The embedded cases against the list of requirements.

use std::collections::BTreeMap;
use std::fs;

use super::super::OwnEngine;
use super::super::case::{Binds, Class, Level};
use super::{COMBINED, SUITE, failures, run};

#[test]
fn the_engine_passes_every_case_and_makes_every_listed_choice() {
    let results = run(&OwnEngine::default(), "cases/");
    assert_eq!(failures(&results), [""; 0]);
    assert_eq!(results.other_choices().map(|(_, case)| &case.id).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(results.score.untested, 0);
    assert!(results.score.tested() >= 400);
    assert_eq!(
        results.classes.iter().map(|class| class.class).collect::<Vec<_>>(),
        <Class as strum::VariantArray>::VARIANTS[..3]
    );
}

#[test]
fn every_clause_that_binds_crawlers_has_a_case_that_can_fail_it() {
    for requirement in
        SUITE.requirements.iter().filter(|requirement| requirement.binds == Binds::Crawlers)
    {
        let strongest = SUITE
            .cases
            .iter()
            .filter(|case| case.clause == requirement.id)
            .map(|case| case.level)
            .max();
        // The RFC gives the parsing limit no upper bound, so no file proves that there is none.
        let expected = if requirement.id == "9309-2.5-a" { Level::May } else { requirement.level };
        assert_eq!(strongest, Some(expected), "{}", requirement.id);
    }
}

#[test]
fn each_capitalised_keyword_of_the_rfc_is_listed() {
    // The keywords of each section in the order of the text, with a NOT left out.
    let text = "2.2.1 MUST SHOULD SHOULD SHOULD MUST MUST MUST
        2.2.2 MUST SHOULD MUST MUST MAY SHOULD MUST MUST SHOULD MAY
        2.2.3 MUST SHOULD
        2.2.4 MAY MAY MUST MUST
        2.3 MUST MUST
        2.3.1.1 MUST
        2.3.1.2 SHOULD MUST MAY
        2.3.1.3 MAY
        2.3.1.4 MUST MAY
        2.3.1.5 MUST MUST
        2.4 MAY MAY SHOULD
        2.5 SHOULD MUST
        5.2 MUST";
    let expected = text.lines().flat_map(|line| {
        let (section, levels) = line.trim().split_once(' ').unwrap();
        levels
            .split(' ')
            .zip('a'..)
            .map(move |(level, letter)| format!("9309-{section}-{letter} {level}"))
    });
    let has_keyword = |id: &str| !id.contains("-n") && id != COMBINED;
    let listed =
        SUITE.requirements.iter().filter(|it| it.class == Class::Rfc9309 && has_keyword(&it.id));
    assert_eq!(
        listed.map(|it| format!("{} {}", it.id, it.level)).collect::<Vec<_>>(),
        expected.collect::<Vec<_>>()
    );
}

#[test]
fn no_two_cases_are_the_same_test() {
    let mut seen = BTreeMap::new();
    for case in &SUITE.cases {
        let is_label = |line: &&str| {
            ["id =", "clause =", "level =", "why ="].iter().any(|key| line.starts_with(key))
        };
        let input: Vec<_> = case.source.lines().filter(|line| !is_label(line)).collect();
        assert_eq!(seen.insert((input, case.presets()), &case.id), None, "{}", case.id);
    }
}

#[test]
fn every_case_file_is_embedded() {
    let entries =
        |path: std::path::PathBuf| fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
    for path in entries(concat!(env!("CARGO_MANIFEST_DIR"), "/../spec-tests/cases").into())
        .flat_map(entries)
    {
        assert!(
            knigge_spec_tests::files().any(|(name, _)| path.ends_with(name)),
            "{}",
            path.display()
        );
    }
}
