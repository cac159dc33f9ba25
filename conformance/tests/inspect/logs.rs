//! Access logs: every format, every way of saving one, and what must stay out of the report.

use crate::writers::{Hit, Server, gzip, hit};
use crate::{Folder, SITE, inspect};

fn polite() -> Vec<Hit> {
    let visitor = hit(3.0, "/secret?who=kim").by("Mozilla/5.0 (Private) Firefox/1", "203.0.113.9");
    let slow = hit(4.2, "/slow").taking(3.0);
    vec![hit(0.0, "/robots.txt"), hit(2.1, "/"), visitor, slow, hit(9.3, "/a%20b?q=x%20y")]
}

fn rude() -> Vec<Hit> {
    let pages = ["/", "/a", "/private/b", "/c", "/d"].into_iter().zip(0..);
    pages
        .map(|(path, n)| hit(20.0 + 0.1 * f64::from(n), path))
        .chain([polite().remove(2)])
        .collect()
}

#[test]
fn every_format_gives_the_same_requests_and_tells_polite_from_rude() {
    for server in Server::ALL {
        let report = inspect(server.log(&polite()), SITE);
        assert_eq!(report.result(), "no_breach_found", "{server:?}");
        let expected = ["/robots.txt 200", "/ 200", "/slow 200", "/a%20b?q=x%20y 200"];
        assert_eq!(report.rows("/events", &["url", "status"]), expected, "{server:?}");
        assert!(report.rows("/events", &["time"])[0].starts_with("2026-03-03T1"));
        assert_eq!(report.at("/evidence/left_out/other_agents"), 1);
        assert_eq!(report.at("/evidence/robots/from_given_file"), 3);
        let shows_headers = server == Server::Caddy;
        assert_eq!(report.promise("retry_after") != "not_observable", shows_headers);

        let report = inspect(server.log(&rude()), SITE);
        assert_eq!([report.result(), report.promise("crawl_delay")], ["breach", "broken"]);
        assert!(report.breaches().contains(&"robots_rules /private/b".into()), "{server:?}");
        // It may have had a copy from before the log.
        assert_eq!(report.promise("robots_first"), "not_observable");
    }
}

#[test]
fn without_robots_txt_nothing_is_cleared_and_nothing_is_held_against_it() {
    let report = inspect(Server::Nginx.log(&rude()), "--agent ExampleBot");
    assert_eq!(report.result(), "not_enough_evidence");
    assert_eq!(
        [report.promise("robots_rules"), report.promise("crawl_delay")],
        ["not_observable"; 2]
    );
    for absent in
        ["/totals/refusals", "/totals/pages/stored_full", "/reservations", "/pages", "/log"]
    {
        assert_eq!(report.0.pointer(absent), None, "a log cannot show {absent}");
    }
    let report = inspect(Server::Nginx.log(&rude()), "--agent OtherBot");
    assert_eq!(
        (report.result(), report.at("/totals/requests")),
        ("not_enough_evidence", &0.into())
    );
}

#[test]
fn a_404_in_the_log_outweighs_todays_file() {
    let hits = [
        hit(0.0, "/robots.txt").status(404),
        hit(5.0, "/private/a"),
        hit(60.0, "/robots.txt"),
        hit(65.0, "/"),
        hit(70.0, "/private/b"),
    ];
    assert_eq!(inspect(Server::Nginx.log(&hits), SITE).breaches(), ["robots_rules /private/b"]);
    // It says nothing of the next day, and nor does the answer to another method.
    let log = Server::Nginx.log(&[hits[0].clone(), hit(90_000.0, "/private/c")]);
    assert_eq!(inspect(log, SITE).breaches(), ["robots_rules /private/c"]);
    let log = Server::Nginx.log(&hits[..2]).replacen("GET", "HEAD", 1);
    assert_eq!(inspect(log, SITE).breaches(), ["robots_rules /private/a"]);
}

#[test]
fn nothing_of_another_visitor_and_no_address_is_in_any_form() {
    let folder = Folder::new();
    for server in [Server::Nginx, Server::Caddy, Server::Iis] {
        let log = server.log(&rude());
        let cut = log.lines().find(|line| line.contains("Firefox")).unwrap();
        folder.write("log", format!("{log}{}\n", &cut[..cut.find("Firefox").unwrap()]));
        for format in ["text", "json", "csv", "html"] {
            let (status, stdout, stderr) =
                folder.run(&format!("inspect log {SITE} --format {format}"));
            assert!(status == 1 && stdout.contains("/private/b"));
            for secret in ["203.0.113", "192.0.2", "secret", "kim", "(Private", "Firefox"] {
                assert!(
                    !(stdout.clone() + &stderr).contains(secret),
                    "{server:?} {format} {secret}"
                );
            }
        }
    }
}

#[test]
fn a_line_that_cannot_be_read_is_counted_and_named() {
    let log = Server::Nginx.log(&polite());
    let long = "x".repeat(2 << 20);
    let report = inspect(format!("Our log\n\n{log}{long}\n{{\"a\": 1}}\n"), SITE);
    assert_eq!(report.result(), "no_breach_found");
    let expected = ["file 1 format", "file 8 too_long", "file 9 format"];
    assert_eq!(report.rows("/evidence/unreadable", &["file", "entry", "cause"]), expected);

    // This one may hide a breach.
    let own = log.lines().next().unwrap().replace("Mar", "Mrz");
    let report = inspect(format!("{log}{own}"), SITE);
    assert_eq!(report.result(), "not_enough_evidence");
    assert_eq!(report.rows("/evidence/unreadable", &["entry", "cause"]), ["6 no_time"]);
}

#[test]
fn a_log_is_the_same_however_it_was_saved() {
    for server in [Server::Nginx, Server::Caddy, Server::CloudFront] {
        let log = server.log(&rude());
        let utf16 = format!("\u{feff}{log}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let (first, second) = log.split_at(log.len() / 2);
        let expected = inspect(&log, SITE).rows("/breaches", &["promise", "url", "entry"]);
        for saved in [
            log.replace('\n', "\r\n").into_bytes(),
            log.replace('\n', "\r").into(),
            format!("\u{feff}{}", log.trim_end()).into(),
            utf16,
            [gzip(first), gzip(second)].concat(),
        ] {
            let report = inspect(saved, SITE);
            assert_eq!(report.rows("/breaches", &["promise", "url", "entry"]), expected);
            assert_eq!(report.at("/evidence/unreadable/count"), 0);
        }
    }
}

#[test]
fn a_number_may_be_written_as_text_or_with_a_point() {
    let log = Server::Caddy.log(&[hit(0.0, "/").taking(3.0)]);
    for (status, took) in [(r#""200""#, r#""3""#), ("200.0", r#""3s""#)] {
        let log = log.replace(":200", &format!(":{status}")).replace(":3.0", &format!(":{took}"));
        let events = inspect(log, SITE).rows("/events", &["status", "time"]);
        assert_eq!(events, ["200 2026-03-03T12:00:00.00001Z"]);
    }
}

#[test]
fn escapes_in_a_line_stay_text() {
    let line = |agent: &str| {
        format!(
            r#"192.0.2.7 - a b [03/Mar/2026:12:00:00 +0000] "GET /private/\xC3\xBC#<b> HTTP/1.1" 200 1 "-" "{agent}" "-""#
        )
    };
    for agent in [r"ExampleBot (\x22<i>\x22 \x1B[2J)", r#"ExampleBot (\"<i>\" \x1b[2J)"#] {
        let folder = Folder::new();
        let report = folder.write("log", line(agent)).json(&format!("inspect log {SITE}"));
        assert_eq!(report.at("/evidence/user_agents/0"), "ExampleBot (\"<i>\" \x1b[2J)");
        assert_eq!(report.breaches(), ["robots_rules /private/%C3%BC%23%3Cb%3E"]);
        assert!(!folder.run(&format!("inspect log {SITE}")).1.contains('\x1b'));
        assert!(!folder.run(&format!("inspect log {SITE} --format html")).1.contains("\"<i>"));
    }
}

#[test]
fn one_hosts_file_judges_no_other_host() {
    let hits = [
        hit(0.0, "/"),
        hit(0.1, "https://shop.example.com/private/a"),
        hit(0.2, "https://example.net/private/a"),
    ];
    let folder = Folder::new();
    let report = folder.write("log", Server::Vhost.log(&hits)).json(&format!("inspect log {SITE}"));
    assert_eq!(
        (report.result(), report.at("/totals/requests")),
        ("not_enough_evidence", &2.into())
    );
    assert_eq!(report.at("/evidence/left_out/other_hosts"), 1);
    folder.fails_with("inspect log --agent ExampleBot --robots robots.txt", "name it with --host");
}

#[test]
fn the_text_for_a_terminal() {
    let folder = Folder::new();
    folder.write("access.log", Server::Nginx.log(&rude()));
    insta::assert_snapshot!(folder.run(&format!("inspect access.log {SITE}")).1);
}

#[test]
fn a_line_that_runs_into_the_next_gives_nothing_of_that_away() {
    let [own, other] = [0, 2].map(|n| Server::Nginx.log(&polite()[n..=n]));
    for cut in [own.find("robots.txt").unwrap(), own.len() - 2] {
        let report = inspect(format!("{own}{}{other}", &own[..cut]), SITE);
        assert_eq!(report.rows("/evidence/unreadable", &["entry"]), ["2"]);
        assert!(!report.0.to_string().contains("203.0.113"));
    }
    let report = inspect(format!("198.51.100.1 {own}"), "--agent ExampleBot");
    assert!(!report.0.to_string().contains("198.51.100"));
}
