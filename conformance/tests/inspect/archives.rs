//! Archives: where robots.txt comes from, whose requests they are, and the pages' signals.

use serde_json::Value;

use crate::writers::{Hit, gzip, hit, records, warc};
use crate::{Folder, ROBOTS, inspect};

const BOT: &str = "--agent ExampleBot";

fn robots(at: f64) -> Hit {
    hit(at, "/robots.txt").text(ROBOTS)
}

#[test]
fn robots_txt_is_what_the_archive_shows_it_to_have_been() {
    let moved = |to| hit(0.0, "/robots.txt").status(301).header("Location", to);
    let private = || hit(100.0, "/private/a");
    let (broken, unknown) = (("breach", "broken"), ("not_enough_evidence", "not_observable"));
    let chunks = [
        b"a\r\nUser-agent\r\n",
        format!("{:x}\r\n{}\r\n0\r\n\r\n", ROBOTS.len() - 10, &ROBOTS[10..]).as_bytes(),
    ]
    .concat();
    for (name, before, expected) in [
        ("plain", vec![robots(0.0)], broken),
        (
            "in chunks",
            vec![robots(0.0).header("Transfer-Encoding", "chunked").body(chunks)],
            broken,
        ),
        (
            "gzipped",
            vec![robots(0.0).header("Content-Encoding", "gzip").body(gzip(ROBOTS))],
            broken,
        ),
        ("decoded", vec![robots(0.0).header("Content-Encoding", "gzip")], broken),
        ("confirmed", vec![robots(0.0), robots(9.0).status(304).body("")], broken),
        ("then failing", vec![robots(0.0), robots(9.0).status(503)], broken),
        ("under a library's name", vec![robots(0.0).by("urllib/3", "")], broken),
        (
            "elsewhere",
            vec![moved("https://cdn.example/r"), hit(1.0, "https://cdn.example/r").text(ROBOTS)],
            broken,
        ),
        ("missing", vec![robots(0.0).status(404)], ("no_breach_found", "kept")),
        ("redirected out of the archive", vec![moved("https://cdn.example/r")], unknown),
        ("redirected to itself", vec![moved("/robots.txt")], unknown),
        ("cut short", vec![robots(0.0).header("Content-Length", "9000")], unknown),
        (
            "of another scheme",
            vec![hit(0.0, "http://example.com/robots.txt").text(ROBOTS)],
            unknown,
        ),
        ("only later", vec![robots(200.0)], unknown),
        ("only later, and open", vec![robots(200.0).text("")], ("no_breach_found", "kept")),
    ] {
        let report = inspect(warc(&[before, vec![private()]].concat()), BOT);
        assert_eq!((report.result(), report.promise("robots_rules")), expected, "{name}");
    }
}

#[test]
fn crawling_on_after_a_server_error_is_a_breach_until_a_copy_arrives() {
    let hits = [robots(0.0).status(503), hit(5.0, "/a"), robots(10.0), hit(15.0, "/b")];
    assert_eq!(inspect(warc(&hits), BOT).breaches(), ["robots_first /a"]);
    // After 30 days the file may be taken as unavailable (RFC 9309 2.3.1.4).
    let day = |day: u32| f64::from(day) * 86_400.0;
    let failures = (0..31).map(|n| robots(day(n)).status(503));
    let hits = Vec::from_iter(failures.chain([hit(day(29) + 9.0, "/a"), hit(day(30) + 9.0, "/b")]));
    assert_eq!(inspect(warc(&hits), BOT).breaches(), ["robots_first /a"]);
}

#[test]
fn a_revisit_is_a_request_whose_body_lies_elsewhere() {
    let original = hit(0.0, "https://other.example/robots.txt").text(ROBOTS);
    let (again, page) = (robots(500_000.0), hit(500_010.0, "/private/a"));
    let refers = format!(
        "WARC-Refers-To-Target-URI: {}\r\nWARC-Refers-To-Date: 2026-03-03T12:00:00Z\r\n",
        original.url
    );
    let revisit = |hit: &Hit, id, more| {
        [hit.records(id)[0].clone(), hit.record("revisit", id, more, b"HTTP/1.1 200 OK\r\n\r\n")]
            .concat()
    };
    let revisits = [revisit(&again, 7, &refers), revisit(&page, 8, "")].concat();
    assert_eq!(inspect(&revisits, BOT).result(), "not_enough_evidence");
    let report = inspect([revisits, warc(&[original])].concat(), BOT);
    assert_eq!(report.breaches(), ["robots_rules /private/a"]);
    assert_eq!(report.at("/totals/requests"), 3);
    let report = inspect(revisit(&hit(0.0, "/a"), 1, ""), BOT);
    assert_eq!(report.rows("/pages", &["url", "unread"]), ["/a true"]);
}

#[test]
fn records_are_paired_in_any_order_and_only_the_agents_are_judged() {
    let hits = [
        robots(0.0),
        hit(5.0, "/a"),
        hit(5.1, "/private/b").by("OtherBot/1", ""),
        hit(9.0, "/private/c").by("", ""),
    ];
    let mut records = records(&hits);
    for _ in 0..2 {
        let report = inspect(records.concat(), BOT);
        assert_eq!(report.rows("/events", &["url", "status"]), ["/robots.txt 200", "/a 200"]);
        assert_eq!(report.at("/evidence/left_out/other_agents"), 2);
        records.reverse();
    }
    // In an archive of one crawler, a request without a name is its own.
    let own = [hits[0].clone(), hits[3].clone()];
    assert_eq!(inspect(warc(&own), BOT).breaches(), ["robots_rules /private/c"]);
    let report = inspect(warc(&own), "--agent Exampel");
    assert!(report.at("/finding/grounds/0").as_str().unwrap().contains("ExampleBot/1.0"));
}

#[test]
fn a_given_file_replaces_the_archives_and_the_report_says_which() {
    let archive = warc(&[robots(0.0).text("User-agent: *\nAllow: /"), hit(5.0, "/private/a")]);
    for (options, result, from) in [
        ("", "no_breach_found", "from_archive"),
        ("--robots robots.txt", "breach", "from_given_file"),
    ] {
        let report = inspect(&archive, &format!("{BOT} {options}"));
        assert_eq!(
            (report.result(), report.at(&format!("/evidence/robots/{from}"))),
            (result, &1.into())
        );
    }
}

#[test]
fn each_page_with_a_refusal_is_listed_with_the_files_of_its_time() {
    let signals = "User-agent: *\nContent-Signal: /news/ ai-train=no\n";
    let tdmrep = r#"[{"location": "/books/", "tdm-reservation": 1}]"#;
    let late = format!("{}<meta name=robots content=noai>", "<p>Text".repeat(9000));
    let files = [robots(0.0).text(signals), hit(20.0, "/.well-known/tdmrep.json").text(tdmrep)];
    let pages = [
        hit(10.0, "/books/before"),
        hit(30.0, "/books/after"),
        hit(31.0, "/news/a"),
        hit(32.0, "/header.pdf")
            .header("Content-Type", "application/pdf")
            .header("TDM-Reservation", "1"),
        hit(33.0, "/tag").header("Content-Encoding", "gzip").body(gzip(late)),
        hit(34.0, "/quoted").body("<!-- <meta name=robots content=noai> --><p>noai"),
        hit(35.0, "/for-another").body("<meta name=otherbot content=noindex>"),
        hit(36.0, "/cut").header("Content-Length", "9000"),
        hit(37.0, "/missing").status(404).header("X-Robots-Tag", "noindex"),
    ];
    let folder = Folder::new();
    folder.write("crawl/1.warc", warc(&pages)).write("crawl/robots/2.warc", warc(&files));
    let report = folder.json(&format!("inspect crawl {BOT} --pages list"));
    let expected = [
        // An earlier copy would have been taken before this later one.
        r#"/books/before ["ai-input","ai-train"] true false"#,
        r#"/books/after ["ai-input","ai-train"] true false"#,
        r#"/news/a ["ai-train"] false false"#,
        r#"/header.pdf ["ai-input","ai-train"] true false"#,
        r#"/tag ["ai-input","ai-train"] false false"#,
        "/cut [] false true",
    ];
    assert_eq!(report.rows("/pages", &["url", "refused_uses", "tdm_reserved", "unread"]), expected);
    assert_eq!(
        report.at("/pages/listed/4/reasons/0/quote"),
        r#"<meta name="robots" content="noai">"#
    );
    assert_eq!(report.at("/pages/listed/1/record_id"), "<urn:response:1>");
    // An archive does not show what a page was used for.
    assert_eq!(report.result(), "no_breach_found");

    let list = std::fs::read_to_string(folder.0.path().join("list")).unwrap();
    for (line, row) in list.lines().zip(report.at("/pages/listed").as_array().unwrap()) {
        let mut line: Value = serde_json::from_str(line).unwrap();
        assert_eq!(line.as_object_mut().unwrap().remove("format"), Some(1.into()));
        assert_eq!(&line, row);
    }
    assert_eq!(list.lines().count(), expected.len());
    folder.fails_with(&format!("inspect crawl {BOT} --pages crawl/1.warc"), "is no list of pages");
}

#[test]
fn what_another_crawler_got_never_replaces_this_ones_copy() {
    let other = |at| robots(at).by("OtherBot/1", "");
    for (name, files, result) in [
        ("a stricter file", vec![robots(0.0).text(""), other(50.0)], "no_breach_found"),
        ("in the same second", vec![other(0.0), robots(0.5).text("")], "no_breach_found"),
        ("a refusal", vec![robots(0.0), other(50.0).status(403)], "breach"),
        ("a refusal alone", vec![other(50.0).status(403)], "not_enough_evidence"),
        ("a later refusal", vec![other(150.0).status(403)], "not_enough_evidence"),
        ("a failure", vec![other(50.0).status(503)], "not_enough_evidence"),
    ] {
        let hits = [files, vec![hit(100.0, "/private/a")]].concat();
        assert_eq!(inspect(warc(&hits), BOT).result(), result, "{name}");
    }
    let report = inspect(warc(&[other(0.0), hit(100.0, "/a")]), BOT);
    assert_eq!(report.promise("robots_first"), "not_observable");
}

#[test]
fn an_archive_that_names_another_crawler_in_its_warcinfo_is_not_this_ones() {
    let hits = [robots(0.0).by("", ""), hit(9.0, "/private/a").by("", "")];
    let info = hits[0].record("warcinfo", 0, "", b"http-header-user-agent: OtherBot/1\r\n");
    assert_eq!(inspect([info, warc(&hits)].concat(), BOT).at("/totals/requests"), 0);
}
