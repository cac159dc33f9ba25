//! Cases from outside the project, through the `knigge check` binary.

use std::collections::BTreeMap;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use knigge::policy::Url;
use serde_json::Value;

use crate::bot::json_lines;
use crate::program::Program;

fn read(name: &str) -> Vec<u8> {
    let folder = PathBuf::from(
        std::env::var_os("KNIGGE_CASES").expect("KNIGGE_CASES names the folder of cases"),
    );
    std::fs::read(folder.join(name)).unwrap()
}

/// A field as text, or in base64 under its name with `_b64`.
fn bytes(case: &Value, name: &str) -> Vec<u8> {
    let encoded = || BASE64_STANDARD.decode(case[format!("{name}_b64")].as_str().unwrap()).unwrap();
    case[name].as_str().map_or_else(encoded, Into::into)
}

/// Whether each URL is allowed. `None` if the input is refused.
fn allowed(program: &Program, agent: &str, urls: &[&str]) -> Option<Vec<bool>> {
    let mut command = program.command("check --profile rfc9309 --robots robots.txt --json");
    let output = command.arg(format!("--agent={agent}")).arg("--").args(urls).output().unwrap();
    let verdicts: Vec<bool> =
        json_lines(&output.stdout).iter().map(|line| line["verdict"] == "allow").collect();
    (output.status.code() != Some(2)).then(|| {
        assert_eq!(output.status.code(), Some(verdicts.contains(&false).into()));
        verdicts
    })
}

#[test]
#[ignore = "needs the outside cases in KNIGGE_CASES"]
fn small_robots_files_give_the_stated_answers() {
    let (program, mut wrong) = (Program::new(), Vec::new());
    let cases = json_lines(&[read("google-spec.jsonl"), read("field-robots.jsonl")].concat());
    for case in &cases {
        program.write("robots.txt", bytes(case, "robots"));
        let found =
            allowed(&program, case["agent"].as_str().unwrap(), &[case["url"].as_str().unwrap()]);
        if found != case["allowed"].as_bool().map(|expected| vec![expected]) {
            wrong.push(format!("{}: {found:?}", case["id"]));
        }
    }
    assert!(!cases.is_empty() && wrong.is_empty(), "{wrong:#?}");
}

#[test]
#[ignore = "needs the outside cases in KNIGGE_CASES"]
fn real_robots_files_give_the_stated_answers() {
    let (program, cases) = (Program::new(), json_lines(&read("real-robots.jsonl")));
    assert!(!cases.is_empty());
    for case in &cases {
        program.write("robots.txt", read(case["robots_file"].as_str().unwrap()));
        let mut by_agent: BTreeMap<&str, (Vec<&str>, Vec<bool>)> = BTreeMap::new();
        for check in case["checks"].as_array().unwrap() {
            let checks = by_agent.entry(check[0].as_str().unwrap()).or_default();
            checks.extend([(check[1].as_str().unwrap(), check[2].as_bool().unwrap())]);
        }
        for (agent, (urls, expected)) in by_agent {
            assert_eq!(
                allowed(&program, agent, &urls),
                Some(expected),
                "{} {agent} {urls:?}",
                case["robots_file"]
            );
        }
    }
}

#[test]
#[ignore = "needs the outside cases in KNIGGE_CASES"]
fn saved_pages_give_the_stated_answers() {
    let (program, cases) = (Program::new(), json_lines(&read("field-pages.jsonl")));
    let base = Url::parse("https://example.com/dir/page.html").unwrap();
    assert!(!cases.is_empty());
    for case in &cases {
        let line = |header: &Value| {
            format!("{}: {}\r\n", header[0].as_str().unwrap(), header[1].as_str().unwrap())
        };
        let headers: String = case["headers"].as_array().unwrap().iter().map(line).collect();
        program.write(
            "page.http",
            [format!("HTTP/1.1 200 OK\r\n{headers}\r\n").into(), bytes(case, "html")].concat(),
        );
        let check = format!(
            "check --profile rfc9309 --agent ExampleBot --response page.http --json {base}"
        );
        let page = program.run(&check).exits(0).json()[0]["page"].take();
        let absolute = |link: &Value| String::from(base.join(link.as_str().unwrap()).unwrap());
        for (name, expected) in case["expect"].as_object().unwrap() {
            let expected = expected
                .as_array()
                .map_or(expected.clone(), |links| links.iter().map(absolute).collect());
            assert_eq!(
                page.get(name.trim_start_matches("followed_")),
                Some(&expected),
                "{} {name}",
                case["id"]
            );
        }
    }
}
