//! `knigge optout`, as it is typed and while a crawl runs.

use std::fs;
use std::sync::{Mutex, mpsc};

use knigge::policy::Code;
use knigge::policy::log::Event;

use crate::operator::{Operator, json_lines, marked_site, urls, verified};
use crate::support::PATIENCE;

const BOOKS: &str = "xn--bcher-kva.example";
const HOSTS: [&str; 4] = [BOOKS, "news.example", "www.news.example", "shop.example"];

fn crawled() -> Operator {
    let operator = Operator::new("extends = 'single-visit'", marked_site);
    operator.crawl(&mut operator.open(), &HOSTS);
    operator
}

fn stored_hosts(operator: &Operator) -> Vec<String> {
    let pages = json_lines(&operator.succeed(&["export", "pages"]));
    urls(&pages).iter().map(|url| url.split('/').nth(2).unwrap().into()).collect()
}

#[test]
fn every_spelling_of_a_host_blocks_it_and_no_other() {
    for typed in [
        "Bücher.Example",
        "BÜCHER.example.",
        " HTTPS://bücher.example:8443/a?b#c ",
        "XN--BCHER-KVA.example/",
    ] {
        let operator = crawled();
        let receipt = operator.succeed(&["optout", typed]);
        assert!(receipt.contains(BOOKS) && receipt.contains("1 page erased"), "{typed}: {receipt}");
        assert_eq!(
            stored_hosts(&operator),
            ["news.example", "shop.example", "www.news.example"],
            "{typed}"
        );
        assert_eq!(
            urls(&json_lines(&operator.succeed(&["export", "removals"]))),
            [format!("http://{BOOKS}/")]
        );
        assert_eq!(
            operator.succeed(&["optout", BOOKS]),
            receipt,
            "a repeat keeps the first deadlines"
        );
    }
}

#[test]
fn subdomains_go_only_on_request_and_one_hosts_pages_answer_an_access_request() {
    let operator = crawled();
    assert_eq!(
        urls(&json_lines(&operator.succeed(&["export", "pages", "--site", "SHOP.example."]))),
        ["http://shop.example/"]
    );
    operator.succeed(&["optout", "news.example"]);
    assert_eq!(stored_hosts(&operator), ["shop.example", "www.news.example", BOOKS]);
    operator.succeed(&["optout", "news.example", "--subdomains"]);
    assert_eq!(stored_hosts(&operator), ["shop.example", BOOKS]);
    verified(&operator.succeed(&["export", "log"]), None);
}

#[test]
fn a_list_blocks_the_same_hosts_however_it_was_saved() {
    let list = "Opt-outs of March\r\n\r\nBücher.example\r\n  https://SHOP.example/contact \r\n";
    let utf16: Vec<u8> =
        format!("\u{feff}{list}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in
        [format!("\u{feff}{list}").into_bytes(), list.replace('\n', "").into_bytes(), utf16]
    {
        let operator = crawled();
        fs::write(operator.path("hosts.txt"), bytes).unwrap();
        assert_eq!(
            operator.succeed(&["optout", "hosts.txt"]).matches("Opt-out receipt").count(),
            2
        );
        assert_eq!(stored_hosts(&operator), ["news.example", "www.news.example"]);
    }
}

#[test]
fn a_bad_line_is_named_and_the_others_are_blocked() {
    let operator = crawled();
    fs::write(operator.path("hosts.txt"), "shop.example\nnot a {host}\nnews.example\n").unwrap();
    let (status, _, error) = operator.knigge(&["optout", "hosts.txt"]);
    assert!(status == 2 && error.contains("line 2"), "{status} {error}");
    assert_eq!(stored_hosts(&operator), ["www.news.example", BOOKS]);
}

#[test]
fn during_a_crawl_it_refuses_the_response_in_flight_and_drops_the_queue() {
    let (release, gate) = mpsc::channel::<()>();
    let gate = Mutex::new(gate);
    let in_flight = "http://news.example/zqpath-news.example/1";
    let operator = Operator::new(
        "pace.gap = '10ms'\npace.slow_factor = 0\nfetch.timeout = '2min'",
        move |host, path| {
            if in_flight.ends_with(&format!("{host}{path}")) {
                let _ = gate.lock().unwrap().recv_timeout(PATIENCE);
            }
            marked_site(host, path)
        },
    );
    let mut crawl = operator.spawn(&operator.crawl_arguments(&["news.example", "shop.example"]));
    operator.server.wait_until(|requests| requests.iter().any(|request| request.url == in_flight));
    assert!(operator.succeed(&["optout", "news.example"]).contains("1 page "));
    release.send(()).unwrap();
    assert!(crawl.0.wait().unwrap().success());

    let requests = operator.server.requests();
    assert_eq!(
        requests.iter().rfind(|request| request.host == "news.example").unwrap().url,
        in_flight
    );
    assert_eq!(stored_hosts(&operator), ["shop.example"; 3]);
    let (audit, records) = verified(&operator.succeed(&["export", "log"]), None);
    assert!(audit.conduct.erasures[0].content_erased.is_some());
    let is_answer = |event: &Event| matches!(event, Event::Response { task, .. } if task.url().as_str() == in_flight);
    let answer = records.iter().find(|record| is_answer(record.event())).unwrap();
    assert_eq!(answer.reasons()[0].code(), Code::OptedOut);
}

#[test]
fn a_receipt_says_that_the_twin_with_www_is_not_blocked() {
    let operator = Operator::new("", marked_site);
    operator.crawl(&mut operator.open(), &["www.news.example", "www.shop.example"]);
    let (_, receipts, warnings) = operator.knigge(&["optout", "news.example", "shop.example"]);
    for host in ["news.example", "shop.example"] {
        assert!(
            receipts.contains(&format!("www.{host} is another hostname, and is not blocked")),
            "{receipts}"
        );
        assert!(warnings.contains(&format!("optout {host} --subdomains")), "{warnings}");
    }
}

#[test]
fn optout_url_says_that_it_blocks_the_whole_host_and_can_be_revoked() {
    let operator = crawled();
    let (status, _, warnings) = operator.knigge(&["optout", "http://shop.example/team"]);
    for words in ["whole host shop.example", "knigge erase", "scope.exclude", "--revoke"] {
        assert!(status == 0 && warnings.contains(words), "{warnings}");
    }
    assert_eq!(stored_hosts(&operator), ["news.example", "www.news.example", BOOKS]);
    assert!(!operator.knigge(&["optout", "http://news.example/"]).2.contains("whole host"));

    let told = operator.succeed(&["optout", "shop.example", "--revoke"]);
    assert!(told.contains("Revoked the opt-out of shop.example"), "{told}");
    assert!(operator.succeed(&["status", "shop.example"]).contains("Revoked: 1"));
    let crawl = operator.crawl_arguments(&["shop.example"]);
    operator.succeed(&Vec::from_iter(crawl.iter().map(String::as_str)));
    assert!(stored_hosts(&operator).contains(&"shop.example".into()));
    verified(&operator.succeed(&["export", "log"]), None);
    for (host, cause) in [("shop.example", "already"), ("other.example", "has not opted out")] {
        let (status, _, error) = operator.knigge(&["optout", host, "--revoke"]);
        assert!(status == 2 && error.contains(cause), "{error}");
    }
}

#[test]
fn optout_url_warns_of_a_twin_that_is_not_known_yet() {
    let operator = crawled();
    for (host, twin) in [("a.example", "www.a.example"), ("www.b.example", "b.example")] {
        let warnings = operator.knigge(&["optout", host]).2;
        assert!(warnings.contains(&format!("{host} is blocked, but not {twin};")), "{warnings}");
    }
    for hosts in
        [&["c.example", "www.c.example"][..], &["d.example", "--subdomains"], &["127.0.0.1"]]
    {
        assert_eq!(operator.knigge(&[&["optout"], hosts].concat()).2, "");
    }
}

#[test]
fn lists_with_a_second_column_of_hosts_block_nobody_until_the_column_is_named() {
    let operator = crawled();
    let list = "Lfd.Nr.;Domain;Kanzlei\r\n#17;shop.example;news.example\r\n";
    fs::write(operator.path("hosts.csv"), list).unwrap();
    let (status, _, error) = operator.knigge(&["optout", "hosts.csv"]);
    assert!(status == 2 && error.contains("--column"), "{status} {error}");
    assert_eq!(stored_hosts(&operator).len(), 4);
    operator.succeed(&["optout", "hosts.csv", "--column", "Domain"]);
    assert_eq!(stored_hosts(&operator), ["news.example", "www.news.example", BOOKS]);
}
