//! Signed requests as the server got them, verified by Cloudflare's `web-bot-auth` crate.

use std::collections::BTreeSet;

use clap::Parser;
use knigge_conformance::cli::probe;
use serde_json::{Value, json};
use web_bot_auth::WebBotAuthVerifier;
use web_bot_auth::components::{CoveredComponent, DerivedComponent, HTTPFieldParameters};
use web_bot_auth::keyring::KeyRing;
use web_bot_auth::message_signatures::SignedMessage;

use super::{SIGNED, altered, crawl_with_redirects, directory, program, through, write_profile};
use crate::bot::site;
use crate::program::BINARY;
use crate::support::{Reply, Request, Server};

const MASTER_KEY: &str = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";

impl SignedMessage for Request {
    fn lookup_component(&self, component: &CoveredComponent) -> Vec<String> {
        let value = match component {
            CoveredComponent::Derived(DerivedComponent::Authority { .. }) => Some(&*self.host),
            CoveredComponent::HTTP(field) => match &field.parameters.0[..] {
                [HTTPFieldParameters::Key(key)] => {
                    self.header(&field.name).and_then(|it| it.strip_prefix(&format!("{key}=")))
                }
                _ => self.header(&field.name),
            },
            _ => None,
        };
        Vec::from_iter(value.map(String::from))
    }
}

/// The id of the key in `directory` that has signed it, and its nonce.
fn verified(request: &Request, directory: &Value) -> Option<(String, String)> {
    let mut keys = KeyRing::default();
    keys.import_jwks(serde_json::from_value(directory.clone()).unwrap());
    let verifier = WebBotAuthVerifier::parse(request).ok()?;
    let details = verifier.get_parsed_label().base.parameters.details.clone();
    let at = request.at.as_micros() / 1_000_000;
    let is_current = (details.created?..=details.expires?).contains(&at);
    verifier.verify(&keys, None).ok().filter(|_| is_current)?;
    details.keyid.zip(details.nonce)
}

fn ids(directory: &Value) -> Vec<String> {
    let keys = directory["keys"].as_array().unwrap().iter();
    keys.map(|key| key["kid"].as_str().unwrap().into()).collect()
}

fn web() -> Server {
    Server::start(site("", |_| Reply::page()))
}

#[test]
fn every_request_verifies_in_either_form_and_no_altered_one_does() {
    for (form, agent) in [
        ("", r#""https://bot.example""#),
        ("signature_form = 'Dictionary'", r#"sig1="https://bot.example""#),
    ] {
        let program = program(&format!("signature_agent = 'HTTPS://Bot.example:443/'\n{form}"));
        let (requests, directory) = (crawl_with_redirects(&program), directory(&program));
        let mut nonces = BTreeSet::new();
        for request in &requests {
            assert_eq!(request.header("signature-agent"), Some(agent));
            let (id, nonce) = verified(request, &directory).expect(&request.url);
            assert!(id == ids(&directory)[0] && nonces.insert(nonce));
            assert!(altered(request).iter().all(|it| verified(it, &directory).is_none()));
        }
        let records = program.records();
        let logged = Vec::from_iter(records.iter().filter_map(|record| record.key_id()));
        assert_eq!(logged, vec![&ids(&directory)[0]; requests.len()]);
    }
}

#[test]
fn without_an_agent_nothing_is_signed_and_there_is_no_directory() {
    let program = program("signature_keys = '2'");
    program.run("identity directory --profile bot.toml").fails_with("identity.signature_agent");
    assert!(!program.folder().join("knigge-state").exists());
    for request in crawl_with_redirects(&program) {
        assert!(request.headers.iter().all(|header| !header.0.starts_with("signature")));
    }
    assert!(program.records().iter().all(|record| record.key_id().is_none()));
}

/// A published key must outlive every upgrade. The id is from the derivation in the gate's `keys`,
/// worked out with Python's `hashlib` and `cryptography`.
#[test]
fn the_key_follows_from_the_master_key_and_is_not_that_of_the_log() {
    let program = program(SIGNED);
    program.write("master.key", MASTER_KEY);
    let of = |state: &str| {
        program
            .run(&format!("identity directory --profile bot.toml {state}"))
            .exits(0)
            .json()
            .remove(0)
    };
    let ours = of("--key-file master.key");
    assert_eq!(ids(&ours), ["4YHoeR2QVLL5tLiv2DghHXu06eTGA6tp7uFafJZNEXM"]);
    assert_eq!(of("--state second --key-file master.key"), ours);
    assert_ne!(ids(&of("--state third")), ids(&ours));

    let log_key = program.run("export key --key-file master.key").exits(0).stdout;
    let x = base64::Engine::decode(
        &base64::prelude::BASE64_URL_SAFE_NO_PAD,
        ours["keys"][0]["x"].as_str().unwrap(),
    );
    assert!(log_key.len() >= 64 && !log_key.contains(&hex::encode(x.unwrap())));
    program.run("identity directory").fails_with("master key");
}

#[test]
fn through_a_rotation_each_request_verifies_with_the_directory_before_and_after() {
    let (program, web) = (program(SIGNED), web());
    let (mut signers, mut cached) = (Vec::new(), None);
    for (step, keys) in ["''", "'1, 2'", "['2', '1']", "'2'"].into_iter().enumerate() {
        write_profile(&program, &format!("{SIGNED}\nsignature_keys = {keys}"));
        let next = program.run("identity directory --profile bot.toml").exits(0).json().remove(0);
        program.run("reload --profile bot.toml").exits(0);
        assert_eq!(directory(&program), next);
        program.run(&format!("crawl {} https://{step}.example/", through(&web))).exits(0);
        let last = web.requests().pop().unwrap();
        assert!(verified(&last, cached.as_ref().unwrap_or(&next)).is_some(), "{keys}");
        signers.push(verified(&last, &next).unwrap().0);
        cached = Some(next);
    }
    assert!(signers[0] == signers[1] && signers[1] != signers[2] && signers[2] == signers[3]);
    assert_eq!(verified(&web.requests()[0], &cached.unwrap()), None);
    let records = program.records();
    let logged = BTreeSet::from_iter(records.iter().filter_map(|record| record.key_id()));
    assert_eq!(logged, signers.iter().map(String::as_str).collect());
}

#[test]
fn a_running_gate_takes_up_the_key_of_a_reloaded_profile() {
    let program = program("");
    let profile = knigge::read_profile(program.folder().join("bot.toml")).unwrap();
    let gate = knigge::gate::Gate::open(program.folder().join("knigge-state"), profile).unwrap();
    let input = |host: &str| {
        let verdict = gate.ask(&format!("https://{host}/").parse().unwrap()).unwrap();
        let knigge::gate::Verdict::Go(permit) = verdict else { panic!("{verdict:?}") };
        permit.headers().find(|it| it.0 == "Signature-Input").map(|it| it.1.to_owned())
    };
    assert_eq!(input("a.example"), None);
    for key in ["1", "2"] {
        write_profile(&program, &format!("{SIGNED}\nsignature_keys = '{key}'"));
        program.run("reload --profile bot.toml").exits(0);
        assert!(input(&format!("{key}.example")).unwrap().contains(&ids(&directory(&program))[0]));
    }
}

#[test]
fn another_language_gets_the_headers_and_can_name_its_connection() {
    let program = program(SIGNED);
    let connection = json!({"local": "::ffff:11.0.0.1", "peer": "12.0.0.1"});
    let lines = [
        json!({"op": "ask", "url": "https://a.example/"}),
        json!({"op": "finish", "permit": 1, "url": "https://a.example/robots.txt", "status": 404,
            "headers": [], "text": "", "connection": connection}),
        json!({"op": "ask", "url": "https://b.example/"}),
        json!({"op": "fail", "permit": 2, "cause": "reset",
            "connection": {"local": "10.0.0.1", "peer": "10.0.0.2", "proxied": true}}),
    ];
    let input = lines.map(|line| format!("{line}\n")).concat();
    let replies = program.run_with("gate --profile bot.toml", input).exits(0).json();
    let names = replies[0]["headers"].as_array().unwrap().iter().map(|it| it[0].as_str().unwrap());
    assert_eq!(names.filter(|name| name.starts_with("Signature")).count(), 3);
    let log = program.run("export log").exits(0).stdout;
    assert!(log.contains(r#""connection":{"local":"11.0.0.1","peer":"12.0.0.1"}"#));
    assert!(log.contains(r#""connection":{"local":"10.0.0.1","peer":"10.0.0.2","proxied":true}"#));
}

#[test]
fn a_live_check_signs_or_sends_nothing_and_why_needs_no_key() {
    let (program, web) = (program(SIGNED), web());
    let check = format!("check --profile bot.toml {} https://a.example/", through(&web));
    program.run(&check).fails_with("signs every request");
    assert!(web.tunnels().is_empty());

    program.run("reload --profile bot.toml").exits(0);
    program.run(&check).exits(0);
    let directory = directory(&program);
    assert_eq!(web.requests().iter().filter_map(|it| verified(it, &directory)).count(), 3);

    std::fs::remove_file(program.folder().join("knigge-state/master.key")).unwrap();
    assert!(!program.run("why --json https://a.example/").stdout.contains("no_signing_key"));
}

#[test]
fn the_probe_passes_our_signatures_with_our_directory_only() {
    #[derive(Parser)]
    struct Cli {
        #[command(flatten)]
        args: probe::Args,
    }
    let program = program(SIGNED);
    let folder = program.folder().display().to_string();
    let crawler = format!(
        "'{BINARY}' crawl --profile '{folder}/bot.toml' --state %dir% --key-file \
         '{folder}/ours/master.key' --allow-private %url%"
    );
    for (state, passes) in [("ours", true), ("theirs", false)] {
        let printed =
            program.run(&format!("identity directory --profile bot.toml --state {state}"));
        program.write("keys.json", printed.exits(0).stdout);
        let keys = format!("{folder}/keys.json");
        let words =
            ["probe", "--only", "signature", "--agent", "ExampleBot", "--crawler", &crawler];
        let words = words.into_iter().chain(["--directory", &keys, "--transcripts", &folder]);
        let status = probe::run(Cli::parse_from(words).args).unwrap();
        assert_eq!(status == std::process::ExitCode::SUCCESS, passes, "{state}");
    }
}
