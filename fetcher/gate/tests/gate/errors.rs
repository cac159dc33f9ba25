//! Each kind of error, and that none of them lets a request through.

use knigge_gate::policy::Code;
use knigge_gate::{Clock, ErrorKind, Filter, Gate, Options, Profile, Verdict};

use crate::crawler::*;

fn used() -> Crawler {
    let crawler = Crawler::new(Place::folder(), "search-index", "");
    crawler.crawl(HOME, &open_site);
    crawler
}

fn run(crawler: &Crawler, sql: &str) {
    crawler.sqlite().execute_batch(sql).unwrap();
}

#[track_caller]
fn kind_of_asking(crawler: &Crawler) -> ErrorKind {
    crawler.gate.ask(&url("https://a.example/next")).unwrap_err().kind()
}

#[test]
fn opening_names_what_is_wrong() {
    let (crawler, empty) = (used(), Place::folder());
    for (opened, kind) in [
        (Gate::open_with(&empty.state, &Options::default()), ErrorKind::NoState),
        (Gate::open(&empty.state, Profile::preset("rfc9309").unwrap()), ErrorKind::Invalid),
        (Gate::open("mysql://a.example/crawl", profile("rfc9309", "")), ErrorKind::Invalid),
        (Gate::open(&crawler.place.state, profile("rfc9309", "")), ErrorKind::ProfileDiffers),
    ] {
        assert_eq!(opened.unwrap_err().kind(), kind);
    }
    let two = crawler.gate.opt_out("a.example, b.example", false);
    assert_eq!(two.unwrap_err().kind(), ErrorKind::Invalid);
    let key = crawler.options.key_file.as_ref().unwrap();
    for content in [Some("00".repeat(32)), Some("no key".into()), None] {
        content.map_or_else(|| std::fs::remove_file(key), |it| std::fs::write(key, it)).unwrap();
        let error = Gate::open_with(&crawler.place.state, &crawler.options).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::MasterKey, "{error}");
    }
}

#[cfg(feature = "postgres")]
#[test]
fn a_database_that_is_down_is_unavailable_for_now() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let error =
        Gate::open(format!("postgres://{closed}/crawl"), profile("rfc9309", "")).unwrap_err();
    assert_eq!((error.kind(), error.is_transient()), (ErrorKind::Unavailable, true));
}

#[cfg(not(feature = "postgres"))]
#[test]
fn a_database_needs_its_feature() {
    let error = Gate::open("postgres://a.example/crawl", profile("rfc9309", "")).unwrap_err();
    assert!(error.to_string().contains("the feature `postgres`"), "{error}");
}

#[test]
fn a_changed_state_stops_the_gate() {
    for (sql, kind) in [
        ("UPDATE meta SET value = '99' WHERE name = 'format'", ErrorKind::LaterRelease),
        ("UPDATE sites SET version = 1, state = '{'", ErrorKind::Damaged),
        (
            "UPDATE meta SET value = json_set(value, '$.suffixes', '00000000') WHERE name = 'rules'",
            ErrorKind::Superseded,
        ),
    ] {
        let crawler = used();
        run(&crawler, sql);
        assert_eq!(kind_of_asking(&crawler), kind);
    }
}

#[test]
fn profile_change_is_no_error_and_binds_the_next_question() {
    let mut crawler = used();
    crawler.gate.dangerous_allow_private(true).unwrap();
    crawler.options.profile = Some(profile("search-index", "scope.exclude = ['/next']"));
    crawler.options.change_profile = true;
    crawler.another_gate();
    let ask = |text| crawler.gate.ask(&url(text)).unwrap();
    assert!(
        matches!(ask("https://a.example/next"), Verdict::No(it) if it[0].code() == Code::Excluded)
    );
    assert!(matches!(ask("http://127.0.0.1/"), Verdict::Go(_)), "the client is as it was");
    verified(&crawler.gate);
}

#[test]
fn a_leap_of_the_clock_stops_the_gate() {
    let crawler = used();
    crawler.clock.sleep(400 * DAY);
    assert_eq!(kind_of_asking(&crawler), ErrorKind::Clock);
}

#[test]
fn a_429_that_cannot_be_committed_is_not_lost() {
    let crawler = used();
    let permit = crawler.page_permit("https://a.example/a", &open_site).unwrap();
    let response = status(permit.url(), 429, &[("Retry-After", "3600")]);
    run(&crawler, "CREATE TRIGGER full BEFORE INSERT ON log BEGIN SELECT RAISE(FAIL, 'full'); END");
    assert_eq!(permit.finish(response).unwrap_err().kind(), ErrorKind::Store);
    assert_eq!(crawler.gate.ask(&url("https://b.example/")).unwrap_err().kind(), ErrorKind::Store);
    run(&crawler, "DROP TRIGGER full");
    assert_eq!(crawler.wait("https://a.example/b").reasons()[0].code(), Code::RetryAfter);
    verified(&crawler.gate);
}

#[test]
fn an_output_that_fails_is_no_fault_of_the_state() {
    let error = used().gate.export_pages(&Filter::default(), &mut [0; 0][..]).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io);
}
