//! Signed requests, and the directory of their keys.

use std::time::Duration;

use knigge_policy::signature::{Directory, Key};
use knigge_policy::{Code, Engine, Head, Site, Verdict};

use crate::crawl::*;

const AGENT: &str = "identity.signature_agent = 'https://bot.example'";

fn key() -> Key {
    Key::from_seed(&[7; 32])
}

/// Of the first request to a host.
fn input(engine: &Engine, host: &str) -> Option<String> {
    let (page, mut site) = (task(&format!("https://{host}/")), Site::new(host));
    let Verdict::FetchFirst(robots) = engine.decide(&mut site, &page, start()).into_verdict()
    else {
        panic!("robots.txt comes first")
    };
    let Verdict::Allow(ticket) = engine.decide(&mut site, &robots, start()).into_verdict() else {
        panic!("it is permitted")
    };
    ticket.headers().find(|header| header.0 == "Signature-Input").map(|header| header.1.into())
}

#[test]
fn a_profile_that_signs_permits_nothing_without_a_key() {
    let mut crawl = Crawl::with("search-index", AGENT);
    crawl.seed("/").run("1h");
    assert_eq!((crawl.requested().len(), crawl.refusal("/")), (0, Some(Code::NoSigningKey)));
    crawl.assert_replays();
}

#[test]
fn a_key_alone_signs_nothing() {
    assert_eq!(input(&engine("search-index", "").signing_with(key()), "a.example"), None);
}

#[test]
fn a_signature_lasts_a_minute_or_as_long_as_its_ticket() {
    let created = start().as_micros() / 1_000_000;
    for (timeout, seconds) in [("5s", 60), ("10min", 601)] {
        let engine = engine("search-index", &format!("{AGENT}\nfetch.timeout = '{timeout}'"));
        let input = input(&engine.signing_with(key()), "a.example").unwrap();
        let (id, expires) = (key().id().to_owned(), created + seconds);
        let opening = format!(
            r#"sig1=("@authority" "signature-agent");created={created};keyid="{id}";alg="ed25519";expires={expires};nonce=""#
        );
        assert!(
            input.starts_with(&opening) && input.ends_with(r#"==";tag="web-bot-auth""#),
            "{input}"
        );
    }
}

#[test]
fn two_sites_get_two_nonces_in_one_instant() {
    let engine = engine("search-index", AGENT).signing_with(key());
    assert_ne!(input(&engine, "a.example"), input(&engine, "b.example"));
}

#[test]
fn a_directory_holds_for_its_period_and_its_host() {
    let of = |agent: &str| {
        let keys = vec![key(), Key::from_seed(&[8; 32])];
        Directory::new(engine("search-index", agent).profile().identity(), keys).unwrap()
    };
    let (ours, [from, until]) = (of(AGENT), [start() + span("1h"), start() + span("30d")]);
    let head = Head::new(200, ours.headers(from, until));
    let check = |directory: &Directory, now| {
        directory.check(&head, ours.body().as_bytes(), now).map_err(|error| error.to_string())
    };
    assert_eq!([check(&ours, from), check(&ours, until)], [Ok(until), Ok(until)]);
    assert!(check(&ours, start()).unwrap_err().contains("holds only from"));
    assert!(check(&ours, until + Duration::from_secs(1)).unwrap_err().contains("expired"));
    assert!(
        check(&of(&AGENT.replace("bot.", "www.")), from).unwrap_err().contains("for this host")
    );
}
