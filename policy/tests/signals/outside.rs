//! Cases that are kept outside the repository.
#![allow(clippy::disallowed_methods)]

use base64::prelude::{BASE64_STANDARD, Engine};
use knigge_policy::Head;
use serde_json::{Value, json};

use crate::{PAGE, inspect};

#[test]
#[ignore = "needs the folder of outside cases in KNIGGE_CASES"]
fn field_pages() {
    let cases = std::fs::read_to_string(format!(
        "{}/field-pages.jsonl",
        std::env::var("KNIGGE_CASES").unwrap()
    ))
    .unwrap();
    assert!(!cases.is_empty());
    for line in cases.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let headers: Vec<(String, String)> =
            serde_json::from_value(case["headers"].clone()).unwrap();
        let encoded = || BASE64_STANDARD.decode(case["html_b64"].as_str().unwrap()).unwrap();
        let body = case["html"].as_str().map_or_else(encoded, Vec::from);
        let inspection = inspect("rfc9309", &[], PAGE, Some((&Head::new(200, headers), &body)));
        let links = inspection
            .links()
            .iter()
            .map(|link| link.as_str().trim_start_matches("https://example.com"));
        let usage = inspection.usage();
        let found = json!({
            "index": usage.index(), "follow": usage.follow(), "max_snippet": usage.max_snippet(),
            "tdm_reserved": usage.tdm_reserved(), "title": inspection.title(), "followed_links": links.collect::<Vec<_>>(),
        });
        for (key, expected) in case["expect"].as_object().unwrap() {
            assert_eq!(found.get(key), Some(expected), "{} of {}", key, case["id"]);
        }
    }
}
