//! Cases that are kept outside the repository.
#![allow(clippy::disallowed_methods)]

use base64::prelude::{BASE64_STANDARD, Engine};
use knigge_policy::Head;
use knigge_policy::signals::challenge;
use serde_json::{Value, json};

use crate::{PAGE, head, inspect, real_pages};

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

/// The names of the files in a folder that are challenges when they come with status 200.
fn challenges(folder: &std::path::Path) -> Vec<String> {
    let files: Vec<_> = folder.read_dir().unwrap().map(Result::unwrap).collect();
    assert!(files.len() > 100);
    let is_challenge =
        |path| challenge::detect(&head(&[]), &std::fs::read(path).unwrap()).is_some();
    let found = files.iter().filter(|file| is_challenge(file.path()));
    let mut names: Vec<_> = found.map(|file| file.file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
#[ignore = "needs the folder of outside cases in KNIGGE_CASES"]
fn challenge_for_robots_among_real_files() {
    let cases = std::path::PathBuf::from(std::env::var("KNIGGE_CASES").unwrap());
    // Model-labelled: each is a vendor's page that was saved in place of a robots.txt.
    let expected = [
        "validate.perfdrive.com.txt",
        "www.economist.com.txt",
        "www.efirstbank.com.txt",
        "www.moph.go.th.txt",
        "www.regmovies.com.txt",
        "www.visa.com.txt",
        "www.wind.gr.txt",
    ];
    assert_eq!(challenges(&cases.join("real-robots")), expected);
}

#[test]
#[ignore = "needs the folder of outside cases in KNIGGE_CASES, and tar"]
#[allow(clippy::disallowed_types)]
fn real_pages_are_no_challenges_and_give_their_main_text() {
    let archive = format!("{}/real-pages.tar.xz", std::env::var("KNIGGE_CASES").unwrap());
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR"));
    let mut tar = std::process::Command::new("tar");
    assert!(tar.arg("-xf").arg(archive).arg("-C").arg(folder).status().unwrap().success());
    let pages = real_pages::load(&folder.join("real-pages"));
    let profile = real_pages::profile("['main_text']");
    let text = |page| real_pages::read(page, &profile).main_text().unwrap_or_default().to_owned();
    let score = real_pages::Score::of(pages.iter().map(|page| (page, text(page))));
    assert!(score.f1() >= 0.90, "{score}");
    assert_eq!(challenges(&folder.join("real-pages")), [""; 0]);
}
