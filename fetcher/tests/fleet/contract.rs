//! The life of a state, which must be the same in both stores. It passes through every kind of
//! statement.

use std::ops::ControlFlow;
use std::time::Duration;

use knigge::policy::{Code, Profile, Scope};
use knigge::{Clock, CrawlOptions, Filter, Options, State};

use crate::database::Database;
use crate::support::{Reply, Server, TestClock, vouch_for_clock};
use crate::workplace::{IDENTITY, audit, json_lines, small_site};

const DAY: Duration = Duration::from_secs(86_400);

#[test]
fn on_sqlite() {
    let folder = tempfile::tempdir().unwrap();
    live(folder.path().join("state").to_str().unwrap());
}

#[test]
#[ignore = "needs .ci/postgres"]
fn on_postgres() {
    let database = Database::new();
    live(database.url.as_str());
}

fn urls(export: impl FnOnce(&mut Vec<u8>) -> Result<u64, knigge::Error>) -> Vec<String> {
    let mut out = Vec::new();
    export(&mut out).unwrap();
    let mut urls: Vec<String> =
        json_lines(out).iter().map(|line| line["url"].as_str().unwrap().into()).collect();
    urls.sort();
    urls
}

fn pages_of(host: &str) -> Vec<String> {
    ["", "a", "b"].map(|path| format!("http://{host}/{path}")).into()
}

fn log(state: &mut State) -> Vec<u8> {
    let mut log = Vec::new();
    state.export_log(&Filter::default(), &mut log).unwrap();
    log
}

fn live(location: &str) {
    let (clock, folder) = (TestClock::new(), tempfile::tempdir().unwrap());
    let server = Server::on_clock(Some(clock.clone()), |request| match request.url.as_str() {
        "http://one.example/a" => Reply::links(["http://two.example/", "http://www.one.example/"]),
        "http://one.example/b" => {
            Reply::html("<title>Grüße \0 日本</title>").header("ETag", "\"1\"")
        }
        _ => small_site(request),
    });
    let crawl = |state: &mut State, seeds: &[&str]| {
        let mut options = CrawlOptions::default();
        (options.network.proxy, options.scope) = (Some(server.url("")), Scope::Any);
        options.network.dangerous_allow_private = true;
        state
            .crawl(seeds.iter().map(|seed| seed.parse().unwrap()), &options, |_| {
                ControlFlow::Continue(())
            })
            .unwrap()
    };
    let mut options = Options::default();
    (options.key_file, options.dangerous_clock) =
        (Some(folder.path().join("key")), Some(clock.clone() as _));
    assert!(State::open(location, &options).unwrap_err().to_string().contains("there is no state"));
    options.profile = Some(Profile::parse(IDENTITY.as_bytes()).unwrap());
    let mut state = State::open(location, &options).unwrap();

    // Links cross sites through the inbox, and a second seeding fetches nothing again.
    assert_eq!(crawl(&mut state, &["http://one.example/"]).stored, 9);
    assert_eq!(
        crawl(&mut state, &["http://one.example/", "http://one.example/private"]).requests,
        0
    );
    let (all, mut one) = (Filter::default(), Filter::default());
    one.host = Some("one.example".into());
    let of_one = [pages_of("one.example"), pages_of("www.one.example")].concat();
    assert_eq!(urls(|out| state.export_pages(&one, out)), of_one);
    let status = state.status(None).unwrap();
    assert_eq!((status.pages, status.queued, status.refused[&Code::RobotsDisallow]), (9, 0, 3));
    assert_eq!(state.status(Some("two.example")).unwrap().pages, 3);
    let first_log = log(&mut state);
    assert_eq!(audit(&first_log, None, |_| ()).conduct.requests, server.requests().len() as u64);

    // An opt-out, with a hold that delays the erasure of its entries.
    let receipt = state.opt_out(&["two.example"], false).unwrap().remove(0).unwrap();
    assert_eq!((receipt.pages, receipt.content_erased.is_some()), (3, true));
    assert_eq!(urls(|out| state.export_pages(&all, out)), of_one);
    assert_eq!(urls(|out| state.export_removals(&all, out)), pages_of("two.example"));
    state.hold("two.example", true, Some("case \0 17")).unwrap();
    clock.sleep(29 * DAY);
    assert_eq!(state.purge().unwrap().opt_outs, 0);
    state.hold("two.example", false, None).unwrap();
    let purged = state.purge().unwrap();
    assert_eq!((purged.opt_outs, purged.pending), (1, 0));
    assert_eq!(urls(|out| state.export_removals(&all, out)), ["https://two.example/"]);
    assert!(!String::from_utf8(log(&mut state)).unwrap().contains("two.example/a"));

    // A revisit meets a new rule, an unchanged page and a server in trouble.
    server.replace_handler(|request| match request.url.as_str() {
        "http://one.example/robots.txt" => {
            Reply::text("User-agent: *\nDisallow: /a\nDisallow: /private\n")
        }
        "http://one.example/b" => Reply::status(304),
        "http://busy.example/" => Reply::status(429).header("Retry-After", "7200"),
        _ => small_site(request),
    });
    let before = server.requests().len();
    crawl(&mut state, &["http://two.example/", "http://busy.example/"]);
    assert!(server.requests()[before..].iter().all(|request| request.host != "two.example"));
    assert_eq!(urls(|out| state.export_removals(&one, out)), ["http://one.example/a"]);
    let status = state.status(None).unwrap();
    assert_eq!((status.pages, status.answers[&Code::NotModified]), (5, 1));
    assert_eq!(status.waiting[0].host, "busy.example");
    assert!(status.waiting[0].until.since(status.now) > Duration::from_secs(7000));

    // Another profile needs to be asked for.
    options.profile =
        Some(Profile::parse(format!("{IDENTITY}pace.gap = '3s'").as_bytes()).unwrap());
    assert!(State::open(location, &options).unwrap_err().to_string().contains("another profile"));
    options.change_profile = true;
    let mut state = State::open(location, &options).unwrap();
    crawl(&mut state, &[]);

    clock.sleep(400 * DAY);
    vouch_for_clock(&mut state);
    assert_eq!(state.purge().unwrap().pages, 5);
    assert_eq!(state.status(None).unwrap().pages, 0);
    let last = audit(&log(&mut state), Some(first_log), |_| ());
    assert!(last.erased > 0 && last.profiles.len() == 2);
}
