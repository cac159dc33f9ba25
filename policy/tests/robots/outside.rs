//! Case files from outside the project, in the folder that `KNIGGE_CASES` names.

#![allow(clippy::disallowed_methods)]

use std::path::PathBuf;

use base64::prelude::*;
use knigge_policy::robots::Robots;
use knigge_policy::{Code, Reading, Token, Url};
use serde_json::Value;

fn read(name: &str) -> Vec<u8> {
    let path =
        PathBuf::from(std::env::var_os("KNIGGE_CASES").expect("KNIGGE_CASES names a folder"))
            .join(name);
    std::fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

fn cases(name: &str) -> Vec<Value> {
    serde_json::Deserializer::from_slice(&read(name)).into_iter().map(Result::unwrap).collect()
}

fn body(case: &Value) -> Vec<u8> {
    match (case["robots"].as_str(), case["robots_b64"].as_str()) {
        (Some(text), _) => text.into(),
        (_, Some(encoded)) => BASE64_STANDARD.decode(encoded).unwrap(),
        _ => read(case["robots_file"].as_str().unwrap()),
    }
}

/// The standard reading's answer, or null if the agent or the URL is invalid.
fn answer(body: &[u8], agent: &Value, url: &Value) -> Value {
    let (Ok(token), Ok(url)) =
        (agent.as_str().unwrap().parse::<Token>(), Url::parse(url.as_str().unwrap()))
    else {
        return Value::Null;
    };
    let [standard, cautious] = [Reading::Standard, Reading::Cautious].map(|reading| {
        let robots = Robots::parse(body, &token, reading);
        assert_ne!(robots.check(&url).code(), Code::RobotsTooComplex, "{url}");
        robots.check(&url).is_allowed()
    });
    assert!(standard || !cautious, "only the cautious reading permits {url}");
    standard.into()
}

fn run_single_checks(name: &str, count: usize) {
    let cases = cases(name);
    assert_eq!(cases.len(), count);
    let wrong = cases
        .iter()
        .filter(|case| answer(&body(case), &case["agent"], &case["url"]) != case["allowed"]);
    assert_eq!(wrong.map(|case| &case["id"]).collect::<Vec<_>>(), [&Value::Null; 0]);
    for case in cases.iter().filter(|case| case.get("crawl_delay").is_some()) {
        let robots = Robots::parse(
            &body(case),
            &case["agent"].as_str().unwrap().parse().unwrap(),
            Reading::Standard,
        );
        assert_eq!(
            robots.crawl_delay().map(|delay| delay.as_secs_f64()),
            case["crawl_delay"].as_f64(),
            "{case}"
        );
    }
}

#[test]
#[ignore = "needs the folder KNIGGE_CASES"]
fn googles_specification_tests() {
    run_single_checks("google-spec.jsonl", 400);
}

#[test]
#[ignore = "needs the folder KNIGGE_CASES"]
fn files_that_broke_other_crawlers() {
    run_single_checks("field-robots.jsonl", 50);
}

#[test]
#[ignore = "needs the folder KNIGGE_CASES"]
fn real_files() {
    let (mut count, mut wrong) = (0, Vec::new());
    for case in cases("real-robots.jsonl") {
        let body = body(&case);
        for check in case["checks"].as_array().unwrap() {
            count += 1;
            if answer(&body, &check[0], &check[1]) != check[2] {
                wrong.push(format!("{} {check}", case["robots_file"]));
            }
        }
    }
    assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong.join("\n"));
    assert_eq!(count, 31_610);
}
