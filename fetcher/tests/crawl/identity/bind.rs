//! The address that requests leave from. Linux has all of 127.0.0.0/8 on loopback.

use std::net::IpAddr;

use knigge::policy::Connection;
use knigge::policy::log::{Event, Record};
use knigge_conformance::verify::{self, Promise};

use super::{program, through};
use crate::bot::site;
use crate::support::{Reply, Server};

fn web() -> Server {
    Server::start(site("", |_| Reply::page()))
}

fn connections(records: &[Record]) -> Vec<Option<Connection>> {
    let of = |record: &Record| match record.event() {
        Event::Response { observed, .. } => Some(observed.connection()),
        _ => None,
    };
    records.iter().filter_map(of).collect()
}

fn address(text: &str) -> IpAddr {
    text.parse().unwrap()
}

#[test]
fn the_server_sees_the_bound_address_and_the_log_has_both_ends() {
    for is_proxied in [false, true] {
        let (program, web) = (program("addresses = '127.0.0.0/28'"), web());
        let route = match is_proxied {
            true => format!("{} https://a.example/", through(&web)),
            false => format!("--allow-private {}", web.url("/")),
        };
        let ran = program.run(&format!("crawl --profile bot.toml --bind 127.0.0.9 {route}"));
        assert_eq!(ran.exits(0).stderr, "");
        assert_eq!(
            Vec::from_iter(web.requests().iter().map(|it| it.from)),
            [address("127.0.0.9"); 3]
        );
        let expected = Connection::new(address("127.0.0.9"), address("127.0.0.1"), is_proxied);
        assert_eq!(connections(&program.records()), [Some(expected); 3]);
    }
}

#[test]
fn an_address_that_cannot_be_used_is_refused_before_any_request() {
    let (program, web) = (program("addresses = '127.0.0.0/28'"), web());
    for (bind, cause) in [
        ("192.0.2.1", "cannot send from 192.0.2.1"),
        ("127.0.0.16", "not in `identity.addresses`"),
        ("127.0.0.2 --bind ::ffff:127.0.0.3", "at most one IPv4"),
        ("224.0.0.1", "no single machine's"),
        ("eth0", "invalid IP address"),
    ] {
        let crawl =
            format!("crawl --profile bot.toml --allow-private --bind {bind} {}", web.url("/"));
        program.run(&crawl).fails_with(cause);
    }
    assert!(web.requests().is_empty());
}

#[test]
fn a_host_of_the_other_family_is_not_reached_from_another_address() {
    let program = program("");
    let port = web().port();
    let crawl = format!(
        "crawl --profile bot.toml --allow-private --max-wait 0 --bind 127.0.0.9 http://[::1]:{port}/"
    );
    program.run(&crawl).exits(0);
    let records = program.records();
    assert_eq!(connections(&records), [None]);
    let quotes = records.iter().flat_map(Record::reasons).filter_map(|reason| reason.quote());
    assert!(quotes.into_iter().any(|quote| quote.contains("family that --bind names")));
}

#[test]
fn an_unpublished_address_is_warned_of_once_and_breaks_the_promise() {
    let (program, web) = (program("addresses = '127.0.0.9'"), web());
    let ran = program.run(&format!("crawl --profile bot.toml --allow-private {}", web.url("/")));
    assert_eq!(ran.exits(0).stderr.matches("leave from 127.0.0.1, which is not in").count(), 1);
    let log = program.run("export log").exits(0).stdout;
    let audit = verify::audit(log.as_bytes(), Default::default(), |_| {}).unwrap();
    assert_eq!(
        Vec::from_iter(audit.conduct.broken().map(|it| (it.promise, it.breaches.count))),
        [(Promise::Address, 3)]
    );
}

#[test]
fn a_list_that_cannot_be_read_is_warned_of_and_proves_nothing() {
    let (program, web) = (program("addresses = '127.0.0.9, 127.0.1.*'"), web());
    let ran = program.run(&format!("crawl --profile bot.toml --allow-private {}", web.url("/")));
    assert_eq!(ran.exits(0).stderr.matches("127.0.1.* is no IP address").count(), 1);
    let log = program.run("export log").exits(0).stdout;
    let audit = verify::audit(log.as_bytes(), Default::default(), |_| {}).unwrap();
    let counters = audit.conduct.of(Promise::Address);
    assert_eq!((counters.checked, counters.undecided, counters.unpromised), (0, 3, false));
}
