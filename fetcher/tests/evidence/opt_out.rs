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
