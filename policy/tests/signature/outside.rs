//! The test vectors of draft-meunier-webbotauth-httpsig-protocol, which lie outside the project.

#![allow(clippy::disallowed_methods, reason = "it reads the vectors")]

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::Value;

use super::request::Parts;
use super::{Directory, Key};
use crate::base::{Head, Timestamp};
use crate::profile::Profile;

const ORIGIN: &str = "https://signature-agent.test";

fn vectors() -> (Value, Key) {
    let path = std::env::var("KNIGGE_CASES").unwrap() + "/../tools/web_bot_auth_vectors.json";
    let vectors: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let seed = BASE64_URL_SAFE_NO_PAD.decode(vectors["test_key"]["d"].as_str().unwrap()).unwrap();
    let key = Key::from_seed(&seed.try_into().unwrap());
    (vectors, key)
}

fn parameter<'a>(vector: &'a Value, name: &str) -> &'a str {
    let input = vector["headers"]["Signature-Input"].as_str().unwrap();
    let value = input.split(';').find_map(|part| part.strip_prefix(name)?.strip_prefix('='));
    value.unwrap().trim_matches('"')
}

fn period(vector: &Value) -> [i64; 2] {
    ["created", "expires"].map(|name| parameter(vector, name).parse().unwrap())
}

#[test]
#[ignore = "needs KNIGGE_CASES"]
fn both_forms_of_a_request_come_out_byte_for_byte() {
    let (vectors, key) = vectors();
    for (vector, member) in [(&vectors["string"], None), (&vectors["dictionary"], Some("agent2"))] {
        let ([created, expires], nonce) = (period(vector), parameter(vector, "nonce"));
        let parts = Parts { origin: ORIGIN, member, created, expires, nonce };
        let base = parts.base(&vector["url"].as_str().unwrap().parse().unwrap(), &key);
        let [input, signature] = base.sign("sig2", &key);
        assert_eq!(vector["signature_base"], base.text);
        assert_eq!(vector["headers"]["Signature-Agent"], parts.agent());
        assert_eq!(vector["headers"]["Signature-Input"], input);
        assert_eq!(vector["headers"]["Signature"], signature);
    }
}

#[test]
#[ignore = "needs KNIGGE_CASES"]
fn the_directory_comes_out_byte_for_byte_but_for_its_label() {
    let (vectors, key) = vectors();
    let vector = &vectors["directory"];
    let profile = Profile::parse(format!("identity.signature_agent = {ORIGIN:?}").as_bytes());
    let directory = Directory::new(profile.unwrap().identity(), vec![key]).unwrap();
    assert_eq!(vector["url"], directory.url().as_str());
    assert_eq!(vector["body"], directory.body());

    let [created, expires] = period(vector).map(|it| Timestamp::from_micros(it * 1_000_000));
    let mut headers = directory.headers(created, expires);
    for (name, value) in &mut headers[2..] {
        *value = value.replace("sig1=", "binding=");
        assert_eq!(vector["headers"][*name], *value);
    }
    let checked = directory.check(&Head::new(200, headers), directory.body().as_bytes(), created);
    assert_eq!(checked.unwrap(), expires);
}
