use knigge_policy::log::Event;
use knigge_policy::usage::Permission;
use knigge_policy::{Engine, Kind, Site, Store};

use super::*;
use crate::output::readable;
use crate::verify::simulator::{Reply, START, Sim, profile};

const PROFILE: &str = r#"
[identity]
token = "ExampleBot"
url = "https://example.org/bot"
from = "bot@example.org"
addresses = "192.0.2.0/28, *.crawl.example.org"
addresses_url = "https://example.org/addresses.json"
signature_agent = "https://example.org"

[operator]
name = "Example GmbH"
address = "Beispielweg 1\n12345 Beispielstadt"
email = "info@example.org"
optout = "https://example.org/opt-out"

[[hosts]]
names = ["partner.example", "*.partner.example"]
partner = true
pace.slow_factor = 0
"#;

fn day() -> Timestamp {
    START.parse().unwrap()
}

fn page(profile: &str, lang: Lang, format: Format) -> String {
    write(&Profile::parse(profile.as_bytes()).unwrap(), lang, day(), false)
        .unwrap()
        .to_text(format)
        .unwrap()
}

#[test]
fn the_page_in_both_languages_and_both_forms() {
    let english = page(PROFILE, Lang::En, Format::Markdown).replace("\n## ", "\0## ");
    let german = readable::sections(&page(PROFILE, Lang::De, Format::Html), "<h2");
    assert_eq!(english.split('\0').count(), german.len());
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
        for (number, (english, german)) in english.split('\0').zip(german).enumerate() {
            insta::assert_snapshot!(format!("english_{number:02}"), english);
            insta::assert_snapshot!(format!("german_{number:02}"), german);
        }
    });
}

/// A setting that is added to the profile and not to the page fails here.
#[test]
fn every_setting_of_the_profile_shows_on_the_page() {
    let one_line_a_key = PROFILE.split_once("[[hosts]]").unwrap().0.replace("\\n", ", ");
    let profile = Profile::parse(one_line_a_key.as_bytes()).unwrap().to_string();
    let others = [
        "7",
        "77",
        "true",
        "false",
        "[]",
        "'77s'",
        "'77 KiB'",
        "'standard'",
        "'none'",
        "'own-and-any'",
        "'deny'",
        "'site'",
        "'never'",
        "'Other'",
        "['OtherBot']",
        "['image/*']",
        "['de']",
        "'https://a@example.net/'",
        "'https://example.net'",
    ];
    for line in profile.lines().skip(2) {
        let key = line.split_once(" = ").unwrap().0;
        let edits = others.iter().map(|value| profile.replace(line, &format!("{key} = {value}")));
        let mut valid = edits.filter(|edit| {
            let new = Profile::parse(edit.as_bytes()).map(|new| new.to_string());
            new.is_ok_and(|new| new != profile && new.lines().count() == profile.lines().count())
        });
        let edit =
            valid.next().unwrap_or_else(|| panic!("this test needs another value for {key}"));
        for lang in [Lang::En, Lang::De] {
            // The mark would differ whatever the words say.
            let [edited, usual] = [&edit, &profile].map(|it| page(it, lang, Format::Markdown));
            let [edited, usual] =
                [&edited, &usual].map(|it| it.split_once("knigge-profile-").unwrap());
            assert!(edited.0 != usual.0 && edited.1 != usual.1, "{key}");
        }
    }
}

#[test]
fn missing_details_are_named() {
    let profile = Profile::parse(PROFILE.as_bytes()).unwrap();
    let keys =
        ["legal_basis", "phone", "privacy_contact", "recipients", "register", "representative"];
    let keys = keys
        .into_iter()
        .chain(["supervisory_authority", "vat_id"])
        .map(|key| format!("operator.{key}"));
    assert_eq!(
        Vec::from_iter(write(&profile, Lang::En, day(), false).unwrap().missing()),
        keys.collect::<Vec<_>>()
    );
    let nameless =
        write(&Profile::preset("rfc9309").unwrap(), Lang::En, day(), false).err().unwrap();
    assert!(nameless.to_string().contains("identity.token"));
}

#[test]
fn partners_are_named_only_on_request() {
    let profile = Profile::parse(PROFILE.as_bytes()).unwrap();
    let names = |asked| {
        write(&profile, Lang::En, day(), asked)
            .unwrap()
            .to_text(Format::Html)
            .unwrap()
            .contains("partner.example")
    };
    assert_eq!([names(false), names(true)], [false, true]);
}

#[test]
fn the_operators_text_stays_text() {
    let profile = r#"
        identity = { token = "ExampleBot", url = "https://example.org/", user_agent = "{token} `<b>" }
        operator = { name = "<script>[a](b)\u001b\n# c", optout = "javascript:alert(1)" }"#;
    let html = page(profile, Lang::En, Format::Html);
    assert!(!html.contains("<script") && !html.contains("<b>") && !html.contains("\"javascript:"));
    let markdown = page(profile, Lang::En, Format::Markdown);
    assert!(
        markdown.contains(r"\<script\>\[a\](b)\\u{1b}, \# c")
            && markdown.contains("`` ExampleBot `<b> ``")
    );
}

#[test]
fn the_robots_examples_do_what_the_page_says() {
    let profile = Profile::parse(PROFILE.as_bytes()).unwrap();
    let document = write(&profile, Lang::En, day(), false).unwrap();
    let blocks = document.sections.iter().flat_map(|section| &section.blocks);
    let examples: Vec<_> = blocks
        .filter_map(|block| if let Block::Code(code) = block { Some(code) } else { None })
        .collect();
    let engine = Engine::new(profile).unwrap();
    let url = "https://example.com/private/a".parse().unwrap();
    let robots: Vec<_> = examples.iter().filter(|code| code.starts_with("User-agent")).collect();
    assert_eq!(robots.len(), 3);
    for file in robots {
        let (mut site, now) = (Site::new("example.com"), Timestamp::MIN);
        engine.dangerous_supply(&mut site, &url, Kind::Robots, file.as_bytes(), now);
        assert_eq!(engine.inspect(&mut site, &url, None, now).is_allowed(), Some(false), "{file}");
    }
}

#[test]
fn the_page_denies_training_only_if_the_profile_rules_it_out() {
    let listed = "[[hosts]]\nnames = ['a.example']\nusage.purposes = ['ai-train']";
    for (preset, more, says) in [
        ("search-index", "", "No AI model is trained on it."),
        ("ai-search", "", "No AI model is trained on it."),
        ("ai-search", listed, "No AI model is trained on it, except"),
        ("ai-train", "", "may be used to train AI models"),
        ("rfc9309", "", "not ruled out"),
    ] {
        let text = page(&profile(preset, more).to_string(), Lang::En, Format::Markdown);
        assert!(text.lines().nth(2).unwrap().contains(says), "{preset}: {text}");
    }
}

#[test]
fn each_refusal_of_ai_does_what_the_page_says() {
    for preset in Profile::presets() {
        let profile = profile(preset, "");
        let terms = terms(Lang::En, profile.general());
        for (label, robots, rule) in [
            ("noai", "", "noai"),
            ("noarchive", "", "noarchive"),
            ("noml", "", "noml"),
            ("noml", "", "DisallowAITraining"),
            ("Training rules in robots.txt", "User-agent: *\nDisallowAITraining: /", "all"),
            ("Training rules in robots.txt", "User-agent: __usage_ai-training\nDisallow: /", "all"),
        ] {
            let mut sim = Sim::new(profile.clone());
            sim.serve("https://a.example/robots.txt", [Reply::text(robots)]);
            sim.serve("https://a.example/", [Reply::leaf().header("x-robots-tag", rule)]);
            let log = sim.seed("https://a.example/").run("1min").export();
            let mut effect = "is not stored";
            crate::verify::audit(log.as_bytes(), Default::default(), |seen| {
                if let Some(Event::Response { kept: Store::Full, usage: Some(usage), .. }) =
                    seen.record.map(|record| record.event())
                {
                    assert_eq!(usage.permission(Purpose::AiTrain), Permission::Refused);
                    effect = "is still stored";
                }
            })
            .unwrap();
            let text = &terms.iter().find(|term| term.label == label).unwrap().text;
            assert!(text.contains(effect), "{preset}, {robots}, {rule}: {text}");
        }
    }
}
