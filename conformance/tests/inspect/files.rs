//! Folders, ZIP files, copies, damage, and what is no evidence at all.

use std::io::{Cursor, Write};

use crate::writers::{Hit, Server, gzip, hit, records, warc};
use crate::{Folder, ROBOTS, SITE, inspect};

fn crawl() -> Vec<Hit> {
    let pages = ["/a", "/b", "/c", "/private/d"].into_iter().zip(1..);
    let pages = pages.map(|(path, n)| hit(2.0 * f64::from(n), path));
    [hit(0.0, "/robots.txt").text(ROBOTS)].into_iter().chain(pages).collect()
}

fn wacz(archive: &[u8]) -> Vec<u8> {
    zipped("archive/data.warc", archive)
}

fn zipped(name: &str, archive: &[u8]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored =
        zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, bytes) in [("pages/pages.jsonl", &b"{}"[..]), (name, archive)] {
        zip.start_file(name, stored).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[test]
fn order_and_copies_change_nothing() {
    let (hits, folder) = (crawl(), Folder::new());
    let log = |hits: &[Hit]| Server::Nginx.log(hits);
    folder
        .write("logs/access.log", log(&hits[2..]))
        .write("logs/access.log.1.gz", gzip(log(&hits[..4])));
    folder
        .write("warcs/a.warc", warc(&hits[1..]))
        .write("warcs/b.wacz", zipped("0.wacz", &wacz(&gzip(warc(&hits)))));
    folder.write("warcs/README", "About ExampleBot");
    for (paths, duplicates) in
        [("logs", 2), ("logs/access.log.1.gz logs/access.log", 2), ("warcs", 4)]
    {
        let report = folder.json(&format!("inspect {paths} {SITE}"));
        assert_eq!(report.breaches(), ["robots_rules /private/d"], "{paths}");
        assert_eq!(report.at("/totals/requests"), 5);
        assert_eq!(report.at("/evidence/left_out/duplicates"), duplicates);
        assert_eq!(report.at("/evidence/unreadable/count"), 0);
    }
    // Both sides of one crawl do not add up to twice its pace.
    let report = folder.json(&format!("inspect logs warcs {SITE}"));
    assert_eq!(report.promise("crawl_delay"), "kept");
}

#[test]
fn equal_lines_in_one_file_are_several_requests() {
    let log = Server::Nginx.log(&vec![hit(0.0, "/a"); 4]);
    let report =
        Folder::new().write("a", &log).write("b", &log).json(&format!("inspect a b {SITE}"));
    assert_eq!(
        (report.at("/totals/requests"), report.promise("crawl_delay")),
        (&4.into(), "broken")
    );
}

#[test]
fn a_damaged_archive_is_judged_up_to_the_damage_and_says_so() {
    let plain = records(&crawl());
    let members = Vec::from_iter(plain.iter().map(gzip));
    // Six records hold robots.txt, /a and /b.
    let cut = |records: &[Vec<u8>]| [&records[..6].concat(), &records[6][..60]].concat();
    let mut wrong_sum = members.clone();
    let sum = wrong_sum[6].len() - 8;
    wrong_sum[6][sum] ^= 1;
    let zipped = wacz(&members.concat());
    let start = zipped.windows(members[6].len()).position(|it| it == members[6]).unwrap();
    for (name, bytes) in [
        ("cut", cut(&plain)),
        ("cut in gzip", cut(&members)),
        ("wrong checksum", wrong_sum.concat()),
        ("junk", [plain[..6].concat(), b"junk\r\n".into(), plain[6..].concat()].concat()),
        ("junk in gzip", [members[..6].concat(), vec![0; 99], members[6..].concat()].concat()),
        (
            "endless",
            [&plain[..6].concat(), &b"WARC/1.0\r\nContent-Length: 99999999999999\r\n\r\n"[..]]
                .concat(),
        ),
        ("cut in a WACZ", zipped[..start + 60].into()),
    ] {
        let report = inspect(bytes, "--agent ExampleBot");
        assert_eq!(report.result(), "not_enough_evidence", "{name}");
        assert_eq!(report.rows("/events", &["url"]), ["/robots.txt", "/a", "/b"], "{name}");
        let ground = report.at("/finding/grounds/0").as_str().unwrap();
        assert!(ground.contains("is damaged") && ground.ends_with(": 6."), "{name}: {ground}");
    }
    let report = inspect([plain.concat(), b"junk".into()].concat(), "--agent ExampleBot");
    assert_eq!(report.result(), "breach");
}

#[test]
fn bad_input_is_named_and_nothing_is_written() {
    let folder = Folder::new();
    folder.write("log", Server::Nginx.log(&crawl())).write("notes/a.txt", "Dear Sir");
    folder.write("common", r#"192.0.2.7 - - [03/Mar/2026:12:00:00 +0000] "GET / HTTP/1.1" 200 1"#);
    folder.write("own", r#"{"knigge_log":{"format":1}}"#).write("page", "<!doctype html>");
    folder.write("array", r#"[{"ts": 1}]"#).write("rtf", "{\\rtf1\nUser-agent: *\\\n}");
    for (args, cause) in [
        ("nowhere --agent A", "nowhere cannot be read"),
        ("notes --agent A", "neither a WARC archive nor an access log"),
        ("log notes/a.txt --agent A", "Line 1: it is in none of the known formats"),
        ("common --agent A", "no field for the User-Agent"),
        ("array --agent A", "not one whole JSON object"),
        ("own --agent A", "`report` and `verify`"),
        ("log", "--agent"),
        ("log --profile search-index", "--agent"),
        ("log --agent 1,2", "not a crawler's name"),
        ("log --agent A --host a@b", "--host"),
        ("log --agent A --robots page", "not a robots.txt"),
        ("log --agent A --robots log", "not a robots.txt"),
        ("log --agent A --robots rtf", "not a robots.txt"),
        ("log --agent A --pages list", "needs an archive"),
    ] {
        folder.fails_with(&format!("inspect {args}"), cause);
    }
}

#[test]
fn hosts_that_are_only_counted_leave_the_one_with_a_breach_first() {
    let hosts = (0..41_000).map(|n| hit(0.0, &format!("https://h{n}.example.com/")));
    let hits = Vec::from_iter(hosts.chain([hit(0.0, "/private/a")]));
    let report = inspect(Server::Vhost.log(&hits), SITE);
    assert_eq!(report.at("/hosts/count"), 41_001);
    assert_eq!(report.at("/hosts/listed/0/host"), "example.com");
}
