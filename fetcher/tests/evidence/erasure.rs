//! The life of stored data, judged by the bytes in the state folder while the state is still open.

use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering};

use knigge::policy::units::parse_duration;
use knigge_conformance::verify::Promise;

use crate::operator::{Operator, audit, log, marked_site, pages, removals, urls, verified};
use crate::support::{Reply, vouch_for_clock};

const GONE: &str = "blog.news.example";
const HOSTS: [&str; 3] = [GONE, "news.example", "shop.example"];

/// The host's key as it is stored, and the start of each of its encrypted pages.
pub fn secrets(operator: &Operator, host: &str) -> Vec<Vec<u8>> {
    let database = rusqlite::Connection::open(operator.path("knigge-state/state.sqlite")).unwrap();
    let sql = "SELECT wrapped FROM host_keys WHERE host = ?1 UNION SELECT substr(sealed, 1, 48) FROM pages WHERE host = ?1";
    let mut statement = database.prepare(sql).unwrap();
    statement.query_map([host], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

/// What the log and the queue hold of a host: its URLs, a validator, and its robots.txt.
fn traces(host: &str) -> [String; 3] {
    [format!("zqpath-{host}"), format!("zqetag-{host}"), format!("Disallow: /zqrule-{host}")]
}

/// The host's entries as they stand in the file: each salt, and the packed record after it.
fn entries(operator: &Operator, host: &str) -> Vec<Vec<u8>> {
    let database = rusqlite::Connection::open(operator.path("knigge-state/state.sqlite")).unwrap();
    let sql = "SELECT unhex(hex(salt) || hex(packed)) FROM log WHERE erased_with = ?1";
    let mut statement = database.prepare(sql).unwrap();
    statement.query_map([host], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

#[test]
fn no_text_and_no_cookie_is_in_any_file_under_any_preset() {
    for preset in knigge::policy::Profile::presets() {
        let operator = Operator::new(&format!("extends = '{preset}'"), marked_site);
        let mut state = operator.open();
        operator.crawl(&mut state, &[GONE]);
        let stored = serde_json::to_string(&pages(&mut state)).unwrap();
        assert!(stored.contains("zqtext") && !stored.contains("zqcookie"), "{preset}");
        assert!(
            operator.files().contains_key("state.sqlite-wal") && operator.holds("zqetag"),
            "{preset}"
        );
        assert!(!operator.holds("zqtext") && !operator.holds("zqcookie"), "{preset}");
        let log = log(&mut state, None);
        assert!(!log.contains("zqtext") && !log.contains("zqcookie"), "{preset}");
        verified(&log, None);
        state.opt_out(&[GONE], false).unwrap();
        assert!(!operator.holds("zqtext"), "{preset}");
    }
}

#[test]
fn an_opt_out_erases_key_and_pages_at_once_and_a_purge_erases_the_rest_in_time() {
    let operator = Operator::new("", marked_site);
    let mut state = operator.open();
    operator.crawl(&mut state, &HOSTS);
    let (before, erased, kept) =
        (log(&mut state, None), secrets(&operator, GONE), secrets(&operator, HOSTS[1]));
    assert_eq!((erased.len(), pages(&mut state).len()), (1 + 3, 9));
    assert!(erased.iter().all(|secret| operator.holds(secret)));

    let received = operator.now();
    let receipt = state.opt_out(&[GONE], false).unwrap().remove(0).unwrap();
    assert_eq!((receipt.pages, receipt.content_erased), (3, Some(received)));
    assert!(
        !erased.iter().any(|secret| operator.holds(secret))
            && kept.iter().all(|secret| operator.holds(secret))
    );
    assert!(urls(&pages(&mut state)).iter().filter(|url| !url.contains(GONE)).count() == 6);
    let feed = removals(&mut state);
    assert_eq!(
        urls(&feed),
        ["", "zqpath-blog.news.example/1", "zqpath-blog.news.example/2"]
            .map(|path| format!("http://{GONE}/{path}"))
    );
    let by = (received + parse_duration("72h").unwrap()).to_string();
    assert!(feed.iter().all(|notice| notice["by"] == by
        && notice["keep"] == "none"
        && notice["reason"] == "opted_out"));

    // Until just before the deadline, the log can answer a complaint.
    operator.pass("27d");
    assert_eq!(state.purge().unwrap().opt_outs, 0);
    assert!(traces(GONE).iter().all(|trace| operator.holds(trace)));
    let entries = entries(&operator, GONE);
    assert!(entries.len() >= 10 && entries.iter().all(|entry| operator.holds(entry)));
    operator.pass("2d");
    assert_eq!(state.purge().unwrap().opt_outs, 1);
    assert!(!entries.iter().any(|entry| operator.holds(&entry[..16])));
    for trace in traces(GONE) {
        assert!(!operator.holds(&trace), "{trace}");
    }
    assert!(traces(HOSTS[1]).iter().all(|trace| operator.holds(trace)));
    assert_eq!(
        removals(&mut state).iter().map(|notice| &notice["scope"]).collect::<Vec<_>>(),
        ["host"]
    );

    let requests = operator.server.requests().len();
    operator.pass("1y");
    vouch_for_clock(&mut state);
    operator.crawl(&mut state, &HOSTS);
    let later = operator.server.requests().split_off(requests);
    assert!(!later.is_empty() && later.iter().all(|request| request.host != GONE));
    let (audit, _) = verified(&log(&mut state, None), Some(&before));
    assert!(audit.erased > 0 && audit.conduct.of(Promise::LogErasure).checked == 1);
    verified(&log(&mut state, Some("news.example")), Some(&before));
}

/// With many rows, SQLite moves them between pages, and a move leaves a copy behind.
#[test]
fn nothing_is_left_of_hosts_whose_rows_lay_among_many_others() {
    let operator = Operator::new("extends = 'rfc9309'", marked_site);
    let hosts: Vec<String> = (0..40).map(|number| format!("www.site{number}.example")).collect();
    let hosts: Vec<&str> = hosts.iter().map(String::as_str).collect();
    let mut state = operator.open();
    operator.crawl(&mut state, &hosts);
    let gone: Vec<&str> = hosts.iter().copied().step_by(4).collect();
    let secrets: Vec<Vec<u8>> = gone.iter().flat_map(|host| secrets(&operator, host)).collect();
    assert_eq!(secrets.len(), 10 * 4);
    state.opt_out(&gone, false).unwrap();
    assert!(!secrets.iter().any(|secret| operator.holds(secret)));
    operator.pass("29d");
    // A crawl purges too.
    operator.crawl(&mut state, &[]);
    for host in hosts {
        assert_eq!(operator.holds(format!("zqpath-{host}")), !gone.contains(&host), "{host}");
    }
    verified(&log(&mut state, None), None);
}

#[test]
fn a_reader_delays_the_erasure_and_nothing_claims_it_until_it_is_done() {
    let operator = Operator::new("", marked_site);
    let mut state = operator.open();
    operator.crawl(&mut state, &[GONE]);
    let secrets = secrets(&operator, GONE);
    let reader = rusqlite::Connection::open(operator.path("knigge-state/state.sqlite")).unwrap();
    reader.execute_batch("BEGIN").unwrap();
    reader.query_row("SELECT COUNT(*) FROM pages", [], |_| Ok(())).unwrap();

    assert_eq!(state.opt_out(&[GONE], false).unwrap().remove(0).unwrap().content_erased, None);
    assert!(pages(&mut state).is_empty() && !log(&mut state, None).contains("content_erased"));
    drop(reader);
    assert_eq!(state.purge().unwrap().pending, 0);
    assert!(!secrets.iter().any(|secret| operator.holds(secret)));
    assert!(verified(&log(&mut state, None), None).0.conduct.erasures[0].content_erased.is_some());
}

#[test]
fn a_hold_keeps_the_log_but_not_the_pages_until_it_is_released() {
    let operator = Operator::new("", marked_site);
    let mut state = operator.open();
    operator.crawl(&mut state, &HOSTS);
    let secrets = secrets(&operator, GONE);
    state.hold(GONE, true, Some("case 17")).unwrap();
    state.opt_out(&["news.example"], true).unwrap();
    assert!(!secrets.iter().any(|secret| operator.holds(secret)));
    operator.pass("90d");
    assert_eq!(state.purge().unwrap().opt_outs, 0);
    assert!(traces(GONE).iter().all(|trace| operator.holds(trace)));
    assert!(!state.status(None).unwrap().opt_outs[0].is_overdue(operator.now()));
    let held = log(&mut state, None);
    assert!(verified(&held, None).0.conduct.erasures[0].held);

    state.hold(GONE, false, None).unwrap();
    assert_eq!(state.purge().unwrap().opt_outs, 1);
    assert!(!traces(GONE).iter().chain(&traces("news.example")).any(|trace| operator.holds(trace)));
    verified(&log(&mut state, None), Some(&held));
    assert!(state.hold(GONE, true, None).unwrap_err().to_string().contains("erased already"));
}

#[test]
fn a_missed_deadline_shows_in_the_status_and_stays_in_the_log() {
    let operator = Operator::new("", marked_site);
    let mut state = operator.open();
    operator.crawl(&mut state, &[GONE]);
    state.opt_out(&[GONE], false).unwrap();
    drop(state);
    let broken = || {
        let (audit, _) = audit(&operator.succeed(&["export", "log"]), None);
        audit.conduct.broken().map(|tally| tally.promise).collect::<Vec<_>>()
    };
    assert!(operator.succeed(&["status"]).contains("OVERDUE"));
    assert_eq!(broken(), [Promise::LogErasure]);
    assert!(operator.succeed(&["purge"]).contains("1 opt-out"));
    assert!(!operator.succeed(&["status"]).contains("OVERDUE") && !operator.holds("zqpath"));
    assert_eq!(broken(), [Promise::LogErasure]);
}

#[test]
fn a_page_that_is_unreachable_for_twelve_months_is_deleted() {
    let status = Arc::new(AtomicU16::new(200));
    let shared = status.clone();
    let operator = Operator::new("", move |host, path| match shared.load(Ordering::Relaxed) {
        failure @ 500.. if path.ends_with("/1") => Reply::status(failure),
        _ => marked_site(host, path),
    });
    let mut state = operator.open();
    operator.crawl(&mut state, &[GONE]);
    let first = secrets(&operator, GONE);
    status.store(500, Ordering::Relaxed);
    operator.pass("364d");
    vouch_for_clock(&mut state);
    operator.crawl(&mut state, &[]);
    assert_eq!((pages(&mut state).len(), removals(&mut state).len()), (3, 0));

    operator.pass("1d");
    assert_eq!(state.status(None).unwrap().expired_pages, 1);
    assert_eq!(state.purge().unwrap().pages, 1);
    let feed = removals(&mut state);
    assert_eq!(urls(&feed), [format!("http://{GONE}/zqpath-{GONE}/1")]);
    assert_eq!((&feed[0]["reason"], pages(&mut state).len()), (&"expired".into(), 2));
    // The other two pages were sealed anew, so of the first copies only the key is left.
    assert_eq!(first.iter().filter(|secret| operator.holds(secret)).count(), 1);
    verified(&log(&mut state, None), None);
}

#[test]
fn a_new_noindex_and_a_new_reservation_reach_the_removals_feed() {
    let visit = Arc::new(AtomicU16::new(1));
    let shared = visit.clone();
    let operator = Operator::new("", move |host, path| {
        match (shared.load(Ordering::Relaxed), path.rsplit('/').next()) {
            (2, Some("1")) => marked_site(host, path).header("X-Robots-Tag", "noindex"),
            (2, Some("2")) => marked_site(host, path).header("TDM-Reservation", "1"),
            _ => marked_site(host, path),
        }
    });
    let mut state = operator.open();
    operator.crawl(&mut state, &[GONE]);
    visit.store(2, Ordering::Relaxed);
    operator.pass("8d");
    operator.crawl(&mut state, &[]);
    let feed = removals(&mut state);
    let notices: Vec<String> =
        feed.iter().map(|notice| format!("{} {}", notice["reason"], notice["keep"])).collect();
    assert_eq!(notices, [r#""noindex" "none""#, r#""tdm_reserved" "metadata""#]);
    let stored = pages(&mut state);
    let reserved = stored.iter().find(|page| page["url"] == feed[1]["url"]).unwrap();
    assert!(stored.len() == 2 && reserved["title"].is_string() && reserved["text"].is_null());
    verified(&log(&mut state, None), None);
}

#[test]
fn one_sites_log_names_no_other_publisher() {
    let partners = "[[hosts]]\nnames = ['other-partner.example', 'shop.example']\npartner = true";
    let operator = Operator::new(partners, |host, path| match (host, path) {
        ("other-owner.example", "/robots.txt") => {
            Reply::status(301).header("Location", "http://shop.example/rules")
        }
        ("other-seed.example", "/") => {
            Reply::status(301).header("Location", "http://shop.example/landing")
        }
        _ => marked_site(host, path),
    });
    let mut state = operator.open();
    operator
        .crawl(&mut state, &["other-owner.example", "other-seed.example", "other-partner.example"]);
    let selection = log(&mut state, Some("shop.example"));
    assert!(selection.contains("shop.example/rules") && selection.contains("shop.example/landing"));
    assert_eq!(selection.lines().find(|line| line.contains("other-")), None);
    assert_eq!(verified(&selection, None).0.sites, 1);
    assert_eq!(verified(&log(&mut state, None), Some(&selection)).0.sites, 4);
}
