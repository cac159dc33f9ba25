//! What is written reads back, and the reference page says what the code does.

use std::collections::BTreeMap;

use knigge_policy::Profile;

use crate::profile;

const PRESET_FILES: [&str; 5] = [
    include_str!("../../presets/search-index.toml"),
    include_str!("../../presets/single-visit.toml"),
    include_str!("../../presets/ai-search.toml"),
    include_str!("../../presets/rfc9309.toml"),
    include_str!("../../presets/ai-train.toml"),
];

/// Each key of a commented profile, with its comment and its value.
fn settings(preset: &str) -> Vec<(String, String, String)> {
    let text = Profile::preset(preset).unwrap().to_commented();
    let (mut settings, mut section, mut comment) = (Vec::new(), "", Vec::new());
    for line in text.lines() {
        if let Some(name) = line.strip_prefix('[') {
            section = name.trim_end_matches(']');
            comment.clear();
        } else if let Some(words) = line.strip_prefix("# ") {
            comment.push(words);
        } else if let Some((name, value)) = line.split_once(" = ").filter(|_| !section.is_empty()) {
            settings.push((format!("{section}.{name}"), comment.join(" "), value.to_owned()));
            comment.clear();
        }
    }
    settings
}

#[test]
fn each_preset_reads_back_whatever_the_file_extends() {
    for name in Profile::presets() {
        let preset = Profile::preset(name).unwrap();
        for text in [preset.to_string(), preset.to_commented()] {
            assert_eq!(profile(&text), preset);
            let on_another =
                profile(&text.replace(&format!("extends = {name:?}"), "extends = 'single-visit'"));
            assert_eq!(on_another.general(), preset.general(), "every value is spelt out");
        }
    }
}

#[test]
fn a_profile_that_extends_nothing_is_search_index() {
    assert_eq!(profile(""), Profile::preset("search-index").unwrap());
}

#[test]
fn each_preset_sets_every_key_and_marks_whose_value_it_is() {
    for (name, file) in Profile::presets().zip(PRESET_FILES) {
        let lines: BTreeMap<_, _> =
            file.lines().filter_map(|line| line.split_once(" = ")).collect();
        for (key, _, value) in settings(name).iter().filter(|setting| setting.2 != "\"\"") {
            let line = lines.get(&**key).unwrap_or_else(|| panic!("{name} lacks {key}"));
            assert_eq!(line.ends_with("# promised"), value.ends_with("# promised"), "{name} {key}");
            assert!(
                name == "rfc9309" || line.ends_with("# promised") || line.ends_with("# default"),
                "{name} {key}"
            );
        }
    }
}

#[test]
fn the_operator_s_text_stays_text() {
    let read = profile(
        r#"operator.address = "1 \"Main\" St\r\n[pace]\ngap = '0s'\n\"\"\" ''' \\ \u0007 #""#,
    );
    assert_eq!(profile(&read.to_string()), read);
    assert_eq!(profile(&read.to_commented()), read);
}

#[test]
fn the_reference_has_every_key_of_conduct_with_its_values() {
    let presets: Vec<_> = Profile::presets().map(settings).collect();
    let cell = |value: &str| match value.replace('"', "").split_once(" # promised") {
        Some((value, _)) => format!("**{value}**"),
        None => value.replace('"', ""),
    };
    let row = |(index, (key, _, value)): (usize, &(String, String, String))| {
        let values: String =
            presets.iter().map(|preset| format!(" {} |", cell(&preset[index].2))).collect();
        (value != "\"\"").then(|| format!("| `{key}` |{values}"))
    };
    assert!(
        presets[0].iter().all(|(_, meaning, _)| meaning.ends_with('.')),
        "`init` explains each"
    );
    let expected: Vec<String> = presets[0].iter().enumerate().filter_map(row).collect();
    let page = include_str!("../docs/profile.md");
    let rows: Vec<&str> = page.lines().filter(|line| line.starts_with("| `")).collect();
    assert!(rows == expected, "docs/profile.md should have these rows:\n{}", expected.join("\n"));
}
