//! Our signatures before an independent checker in Python, which lies outside the project.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::{Value, json};

use super::nginx::serve_directory;
use super::{SIGNED, altered, crawl_with_redirects, directory, program};
use crate::program::{Program, Ran};
use crate::support::Request;

/// Evaluates `expression` for each case, as `it`.
fn python(program: &Program, expression: &str, cases: Value) -> Vec<bool> {
    program.write("cases.json", cases.to_string());
    let script = format!(
        "import json; from verify_signature import *\n\
         print(json.dumps([{expression} for it in json.load(open('cases.json'))]))"
    );
    let mut command = Command::new(std::env::var("KNIGGE_PYTHON").unwrap());
    command.env("PYTHONPATH", std::env::var("KNIGGE_CASES").unwrap() + "/../tools");
    let output = command.args(["-B", "-c", &script]).current_dir(program.folder()).output();
    serde_json::from_str(&Ran::from(output.unwrap()).exits(0).stdout).unwrap()
}

#[test]
#[ignore = "needs KNIGGE_CASES and KNIGGE_PYTHON"]
fn it_accepts_each_request_of_a_crawl_and_no_altered_one() {
    for form in ["string", "dictionary"] {
        let program = program(&format!("{SIGNED}\nsignature_form = '{form}'"));
        let (requests, keys) = (crawl_with_redirects(&program), directory(&program));
        let verify = |requests: &[Request], later: i64| {
            let case = |it: &Request| {
                let now = it.at.as_micros() / 1_000_000 + later;
                json!([it.url, BTreeMap::from_iter(it.headers.clone()), keys, now])
            };
            python(
                &program,
                "verify('GET', *it[:3], now=it[3])",
                requests.iter().map(case).collect(),
            )
        };
        assert_eq!(verify(&requests, 0), vec![true; requests.len()]);
        assert_eq!(verify(&requests, 70), vec![false; requests.len()]);
        let stolen = Vec::from_iter(requests.iter().flat_map(altered));
        assert_eq!(verify(&stolen, 0), vec![false; stolen.len()]);
    }
}

#[test]
#[ignore = "needs KNIGGE_CASES, KNIGGE_PYTHON, nginx and curl"]
fn it_accepts_the_directory_that_the_snippet_serves() {
    let (program, nginx) = serve_directory();
    let url =
        format!("https://127.0.0.1:{}/.well-known/http-message-signatures-directory", nginx.1);
    let mut curl = Command::new("curl");
    curl.args(["-si", "--noproxy", "*", "--cacert", "ca.pem", "-H", "Accept-Encoding: gzip", &url]);
    let answer = Ran::from(curl.current_dir(program.folder()).output().unwrap()).exits(0).stdout;
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    let headers = BTreeMap::from_iter(head.lines().filter_map(|line| line.split_once(": ")));
    assert!(head.starts_with("HTTP/1.1 200"), "{head}");
    assert_eq!(headers["Content-Type"], "application/http-message-signatures-directory+json");
    assert_eq!(serde_json::from_str::<Value>(body).unwrap(), directory(&program));

    let elsewhere = url.replace("127.0.0.1", "thief.example");
    let cases = json!([
        [url, headers, body],
        [elsewhere, headers, body],
        [url, headers, format!("{body} ")]
    ]);
    assert_eq!(
        python(&program, "verify_directory(*it[:2], it[2].encode())", cases),
        [true, false, false]
    );
}
