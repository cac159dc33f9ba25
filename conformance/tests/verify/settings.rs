//! Changes of the profile, weaker settings, and `--promised`.

use serde_json::Value;

use crate::cli::verify;
use crate::simulator::{Sim, profile};
use crate::two_publishers;

fn loosened() -> String {
    let mut sim = Sim::new(profile("ai-search", ""));
    sim.seed("https://a.example/")
        .run("1d")
        .change_profile(profile("ai-search", "pace.gap = '0s'"));
    sim.seed("https://b.example/").run("1d").change_profile(profile("ai-search", "")).export()
}

#[test]
fn a_weaker_setting_is_named_and_fails_only_against_the_published_profile() {
    let log = loosened();
    let files = [("log", log.as_bytes())];
    let (status, text, _) = verify(&files, &[]);
    let line = "pace.gap = 0s, 2026-03-04T12:00:00Z to 2026-03-05T12:00:00Z; the preset ai-search \
                has 1s, an earlier profile has 1s";
    assert!(status == 0 && text.contains("Changes: 2,") && text.contains(line), "{text}");

    let (status, text, _) = verify(&files, &["--promised", "ai-search"]);
    assert!(status == 1 && text.contains("Judged by ai-search"), "{text}");
    let (_, text, _) = verify(&files, &["--promised", "ai-search", "--json"]);
    let json: Value = serde_json::from_str(&text).unwrap();
    assert_eq!([&json["replay"]["passed"], &json["conduct"]["passed"]], [true, false]);
    assert_eq!(json["profile"]["promised"]["name"], "ai-search");
    assert_eq!(json["profile"]["weaker"]["listed"][0]["promised"], "1s");
}

#[test]
fn a_published_file_brings_its_identity_and_its_list() {
    let log = two_publishers().export();
    let run = |published: &str, list: &str| {
        let files =
            [("log", log.as_bytes()), ("bot.toml", published.as_bytes()), (list, b"shop.example")];
        verify(&files, &["--promised", "./bot.toml"])
    };
    let listed = "scope.exclude_file = 'list'";
    let (status, text, _) = run(listed, "list");
    assert!(status == 0 && text.contains("scope.exclude = [] for shop.example"), "{text}");
    let (status, _, error) = run(listed, "other");
    assert!(status == 2 && error.contains("scope.exclude_file"), "{error}");
    let (status, text, _) =
        run("identity = { token = 'Other', url = 'https://o.example/' }", "list");
    assert!(status == 1 && text.contains("BROKEN One User-Agent"), "{text}");
    let (status, _, error) = run("pace.gap = 1", "list");
    assert!(status == 2 && error.contains("--promised"), "{error}");
}
