//! A simulated crawler's log, beside what its server would have written.

use crate::simulator::{Reply, Sim, profile};
use crate::writers::{AGENT, Hit, NOON, Server, hit};
use crate::{Folder, Report};

const ADDRESSES: &str = "identity.addresses = '192.0.2.0/28 (crawl.example.org)'";

/// A crawler that is done within a minute, and the seven requests that example.com saw.
fn crawl(more: &str) -> (Sim, Vec<Hit>) {
    let mut sim = Sim::new(profile("search-index", more));
    sim.serve("https://example.com/", [Reply::page(["/a", "/b?q=x%20y", "/c", "/slow"])]);
    for page in ["a", "b?q=x%20y", "c"] {
        sim.serve(&format!("https://example.com/{page}"), [Reply::leaf()]);
    }
    sim.serve("https://example.com/slow", [Reply::leaf().taking("3s")]);
    sim.seed("https://example.com/").seed("https://other.example/").run("10min").sleep("1h");
    let seen = sim.requests.iter().filter(|(_, url)| url.starts_with("https://example.com/"));
    let hits = seen.map(|(at, url)| {
        let request = Hit { start: at.as_micros() / 1000 - NOON + 1, ..hit(0.0, url) };
        match &url[url.rfind('/').unwrap()..] {
            "/slow" => request.taking(2.99),
            "/robots.txt" | "/tdmrep.json" => request.status(404),
            _ => request,
        }
    });
    let hits = Vec::from_iter(hits);
    assert_eq!(hits.len(), 7);
    (sim, hits)
}

fn folder(sim: &mut Sim, log: String) -> Folder {
    let folder = Folder::new();
    folder.write("ours", sim.export()).write("theirs", log);
    folder
}

const COMMAND: &str = "reconcile ours theirs --host example.com";

fn compare(sim: &mut Sim, hits: &[Hit]) -> Report {
    folder(sim, Server::Nginx.log(hits)).json(COMMAND)
}

fn counts(report: &Report) -> [u64; 3] {
    ["in_both", "only_in_theirs", "only_in_ours"]
        .map(|list| report.at("/reconciliation")[list]["count"].as_u64().unwrap())
}

fn strays(report: &Report) -> Vec<String> {
    report.rows("/reconciliation/only_in_theirs", &["url", "sender"])
}

#[test]
fn every_format_agrees_line_for_line_whatever_its_clock_says() {
    let (mut sim, hits) = crawl(ADDRESSES);
    for (server, offset) in Server::ALL.into_iter().zip([0, 93, -3600, 7, -2, 50_400, 0, 600]) {
        let shifted =
            hits.iter().map(|hit| Hit { start: hit.start + offset * 1000, ..hit.clone() });
        let report = folder(&mut sim, server.log(&Vec::from_iter(shifted))).json(COMMAND);
        assert_eq!((report.result(), counts(&report)), ("logs_agree", [7, 0, 0]), "{server:?}");
        let found =
            |field: &str| report.at("/reconciliation/clock_offset")[field].as_f64().unwrap();
        let error = (found("seconds") - offset as f64).abs();
        assert!(error <= found("uncertainty") && found("uncertainty") < 1.2, "{server:?}: {error}");
    }
}

#[test]
fn the_published_addresses_tell_an_impostor_from_a_request_past_the_engine() {
    let (mut sim, mut hits) = crawl(ADDRESSES);
    // The same page in the same second, and a line before ours.
    let twin = hits[3].clone().by(AGENT, "203.0.113.9").taking(0.001);
    let twin_url = twin.url.replace("https://example.com", "");
    hits.extend([twin, hit(40.0, "/past"), hit(41.0, "/wp-admin").by(AGENT, "203.0.113.9")]);
    hits.extend([hit(9000.0, "/later"), hit(20.0, "/secret").by("Firefox/1", "198.51.100.4")]);
    let report = compare(&mut sim, &hits);
    assert_eq!((report.result(), counts(&report)), ("logs_differ", [7, 4, 0]));
    let twin = format!("{twin_url} impostor");
    assert_eq!(
        strays(&report),
        [&*twin, "/past past_the_engine", "/wp-admin impostor", "/later not_covered"]
    );

    let folder = folder(&mut sim, Server::Nginx.log(&hits));
    for (options, word) in [
        ("", "The logs differ"),
        ("--lang de", "weichen voneinander ab"),
        ("--format csv", "impostor"),
    ] {
        let page = folder.run(&format!("{COMMAND} {options}")).1;
        assert!(page.contains(word) && page.contains("/wp-admin"));
        for secret in ["203.0.113", "198.51.100", "/secret", "Firefox", "other.example"] {
            assert!(!page.contains(secret), "{secret}");
        }
    }
    insta::assert_snapshot!(folder.run(&format!("{COMMAND} --format text")).1);
}

#[test]
fn nobody_is_called_an_impostor_without_addresses_that_tell() {
    let (mut sim, mut hits) = crawl("");
    hits.push(hit(41.0, "/x").by(AGENT, "203.0.113.9"));
    assert_eq!(strays(&compare(&mut sim, &hits)), ["/x unknown"]);
    let folder = folder(&mut sim, Server::Nginx.log(&hits));
    assert_eq!(strays(&folder.json(&format!("{COMMAND} --addresses 192.0.2.7"))), ["/x impostor"]);
    // Behind a proxy, our own requests have a stranger's address too.
    let report = folder.json(&format!("{COMMAND} --addresses 198.51.100.1"));
    assert_eq!((strays(&report), counts(&report)[0]), (vec!["/x unknown".into()], 7));
}

#[test]
fn a_request_is_missing_only_within_the_time_of_their_log() {
    let (mut sim, hits) = crawl(ADDRESSES);
    let report = compare(&mut sim, &hits[1..6]);
    assert_eq!((report.result(), counts(&report)), ("logs_agree", [5, 0, 0]));
    assert_eq!(report.at("/reconciliation/ours_outside_period"), 2);
    let report = compare(&mut sim, &[&hits[..2], &hits[3..]].concat());
    assert_eq!((report.result(), counts(&report)), ("logs_differ", [6, 0, 1]));
    assert_eq!(report.rows("/reconciliation/only_in_ours", &["url"]), ["/"]);
}

#[test]
fn neither_one_line_nor_a_flood_invents_an_offset() {
    let (mut sim, hits) = crawl(ADDRESSES);
    let stranger = hit(1800.0, "/").by(AGENT, "203.0.113.9");
    let report = compare(&mut sim, std::slice::from_ref(&stranger));
    assert_eq!(strays(&report), ["/ impostor"]);
    assert!(report.at("/reconciliation/clock_offset").is_null());
    let report = compare(&mut sim, &[hits, vec![stranger; 50]].concat());
    assert_eq!(counts(&report), [7, 50, 0]);
    assert_eq!(report.at("/reconciliation/clock_offset/seconds"), 0.0);
}

#[test]
fn a_log_that_cannot_show_our_side_proves_nothing() {
    let (mut sim, hits) = crawl(ADDRESSES);
    let folder = folder(&mut sim, Server::Nginx.log(&hits));
    let (changed, extract) =
        (sim.export().replace("/slow", "/fast"), sim.export_site("other.example"));
    let erased = sim.opt_out("example.com", false).sleep("29d").purge("example.com").export();
    for log in [changed, extract, erased] {
        assert_eq!(folder.write("ours", log).json(COMMAND).result(), "not_enough_evidence");
    }
    folder.write("caddy", Server::Caddy.log(&hits));
    folder.fails_with("reconcile ours theirs caddy --host example.com", "one at a time");
    folder.fails_with("reconcile theirs ours --host example.com", "not a Knigge log");
    folder.fails_with(&format!("{COMMAND} --addresses crawl.example.org"), "holds no IP address");
}

#[test]
fn a_stranger_who_repeats_our_crawl_is_not_taken_for_us() {
    let (mut sim, hits) = crawl(ADDRESSES);
    let earlier =
        |hit: &Hit| Hit { start: hit.start - 10_800_000, ..hit.clone().by(AGENT, "203.0.113.9") };
    let replay = Vec::from_iter(hits.iter().map(earlier));
    let report = compare(&mut sim, &[&hits[1..], &replay].concat());
    assert_eq!(report.at("/reconciliation/senders/impostor"), 7);
    assert_eq!(report.at("/reconciliation/clock_offset/seconds"), 0.0);
    // Every crawl starts with the same three requests.
    let other_pages = replay.iter().enumerate().map(|(n, hit)| match n {
        0..3 => hit.clone(),
        _ => Hit { url: format!("https://example.com/x{n}"), ..hit.clone() },
    });
    assert_eq!(counts(&compare(&mut sim, &Vec::from_iter(other_pages)))[..2], [0, 7]);
}

#[test]
fn a_sender_is_named_only_on_evidence() {
    let (mut sim, mut hits) = crawl(ADDRESSES);
    hits[2].address = "198.51.100.1";
    hits.extend([hit(-9000.0, "/before"), hit(40.0, "/x").by(AGENT, "198.51.100.1")]);
    assert_eq!(strays(&compare(&mut sim, &hits)), ["/before not_covered", "/x unknown"]);
}

#[test]
fn another_answer_or_method_is_a_difference() {
    let (mut sim, hits) = crawl(ADDRESSES);
    let log = Server::Nginx.log(&hits);
    for (from, to, result) in [
        (" 200 ", " 304 ", "logs_agree"),
        (" 200 ", " 429 ", "logs_differ"),
        ("GET /a", "POST /a", "logs_differ"),
    ] {
        assert_eq!(folder(&mut sim, log.replace(from, to)).json(COMMAND).result(), result, "{to}");
    }
}

#[test]
fn a_large_offset_is_stated_to_the_second() {
    let (mut sim, hits) = crawl(ADDRESSES);
    let shifted = hits.iter().map(|hit| Hit { start: hit.start + 18_137_000, ..hit.clone() });
    let report = folder(&mut sim, Server::Caddy.log(&Vec::from_iter(shifted))).json(COMMAND);
    let sentence = report.at("/finding/facts/0").as_str().unwrap().replace('\u{a0}', " ");
    assert!(sentence.contains("18137 s (about 5 h 2 min) ahead"), "{sentence}");
}

/// One request has left from 11.0.0.1, and one to another site from 11.0.0.2.
fn crawl_from_two_machines(is_proxied: bool) -> (Sim, Vec<Hit>) {
    let mut sim = Sim::new(profile("rfc9309", ""));
    for (host, local) in [("example.com", "11.0.0.1"), ("other.example", "11.0.0.2")] {
        let robots = Reply::text("User-agent: *\nDisallow: /").to(local, is_proxied);
        sim.serve(&format!("https://{host}/robots.txt"), [robots])
            .seed(&format!("https://{host}/"));
    }
    sim.run("10min").sleep("1h");
    let line = |at, path, address| hit(at, path).by(AGENT, address);
    let hits = [
        line(0.0, "/robots.txt", "11.0.0.2"),
        line(0.0, "/robots.txt", "11.0.0.1"),
        line(40.0, "/past", "11.0.0.1"),
        line(41.0, "/other", "203.0.113.9"),
    ];
    (sim, hits.into())
}

#[test]
fn the_addresses_in_our_log_tell_without_any_that_is_published() {
    let (mut sim, hits) = crawl_from_two_machines(false);
    let report = compare(&mut sim, &hits);
    assert_eq!(
        strays(&report),
        ["/robots.txt past_the_engine", "/past past_the_engine", "/other impostor"]
    );
    let pair = &report.at("/reconciliation/in_both/listed")[0];
    assert_eq!(
        [&pair["ours"]["connection"]["local"], &pair["theirs"]["from_logged_address"]],
        ["11.0.0.1"; 2]
    );
    for options in ["", "--format csv", "--lang de"] {
        let page =
            folder(&mut sim, Server::Nginx.log(&hits)).run(&format!("{COMMAND} {options}")).1;
        assert!(
            page.contains("11.0.0.1") && page.contains("12.0.0.1") && !page.contains("203.0.113")
        );
    }
}

#[test]
fn an_address_before_a_proxy_tells_nothing() {
    let (mut sim, hits) = crawl_from_two_machines(true);
    assert_eq!(
        strays(&compare(&mut sim, &hits)),
        ["/robots.txt unknown", "/past unknown", "/other unknown"]
    );
}

#[test]
fn an_address_is_not_held_against_us_for_the_time_before_it_was_ours() {
    let (mut sim, mut hits) = crawl(ADDRESSES);
    sim.change_profile(profile("search-index", "identity.addresses = '192.0.2.7, 198.51.100.1'"));
    sim.sleep("1h");
    for (at, when) in [(40.0, "before"), (5000.0, "after")] {
        for (address, which) in [("198.51.100.1", "new"), ("192.0.2.1", "old")] {
            hits.push(hit(at, &format!("/{which}-{when}")).by(AGENT, address));
        }
    }
    let mut strays = strays(&compare(&mut sim, &hits));
    strays.sort();
    assert_eq!(
        strays,
        [
            "/new-after past_the_engine",
            "/new-before unknown",
            "/old-after unknown",
            "/old-before past_the_engine"
        ]
    );
}

#[test]
fn a_list_that_cannot_be_read_makes_nobody_an_impostor() {
    let (mut sim, mut hits) = crawl("identity.addresses = '192.0.2.0/28, 203.0.113.*'");
    hits.push(hit(41.0, "/x").by(AGENT, "203.0.113.9"));
    assert_eq!(strays(&compare(&mut sim, &hits)), ["/x unknown"]);
}
