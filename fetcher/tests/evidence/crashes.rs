//! `kill -9` at random moments, and a full disk. The program runs on real time, and the server is
//! the witness.
//!
//! `KNIGGE_KILLS` sets how many kills there are.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::Duration;

use knigge::policy::log::{Event, Ruling};
use knigge::policy::{Store, Timestamp};

use crate::operator::{KNIGGE, Operator, fill, json_lines, marked_site, urls, verified};
use crate::support::Reply;

/// Longer than a restart takes, so that a crawler that forgot a request would break it.
const GAP: Duration = Duration::from_millis(400);

/// Sites without end, whose answers take long enough for a kill to fall within one.
fn endless() -> (Operator, Vec<String>) {
    let profile =
        format!("extends = 'rfc9309'\npace.gap = '{}ms'\nfetch.timeout = '2s'", GAP.as_millis());
    let operator = Operator::new(&profile, |host, path| {
        std::thread::sleep(Duration::from_millis(15));
        let number: u32 = path[1..].parse().unwrap_or(1);
        let links = format!("<a href=/{}></a><a href=/{}></a>", 2 * number, 2 * number + 1);
        Reply::html(format!("<!doctype html><title>{host}{path}</title>{links}"))
    });
    let hosts: Vec<String> = (0..12).map(|number| format!("site{number}.example")).collect();
    let arguments = operator.crawl_arguments(&hosts);
    (operator, arguments)
}

/// A seeded sequence of pauses below a bound in milliseconds.
fn pauses() -> impl FnMut(u64) -> Duration {
    let mut state: u64 = 4;
    move |bound| {
        state =
            state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        Duration::from_micros((state >> 33) % (bound * 1000))
    }
}

fn kills() -> u32 {
    std::env::var("KNIGGE_KILLS")
        .map_or(12, |count| count.parse().expect("KNIGGE_KILLS is a number"))
}

/// What the state has shown so far, none of which may be lost.
#[derive(Default)]
struct Evidence {
    log: Option<String>,
    pages: BTreeSet<String>,
    unknown_outcomes: usize,
}

impl Evidence {
    fn check(&mut self, operator: &Operator) {
        let requests = operator.server.requests();
        let log = operator.succeed(&["export", "log"]);
        let (_, records) = verified(&log, self.log.as_deref());
        let (mut permissions, mut stored) =
            (BTreeMap::<&str, Vec<(Timestamp, Timestamp)>>::new(), BTreeSet::new());
        for record in &records {
            match record.event() {
                Event::Decision { task, verdict: Ruling::Allow { deadline, .. }, .. } => {
                    permissions
                        .entry(task.url().as_str())
                        .or_default()
                        .push((record.at(), *deadline));
                }
                Event::Response { task, kept: Store::Full, .. } => {
                    stored.insert(task.url().to_string());
                }
                _ => {}
            }
        }

        let mut last_end = BTreeMap::new();
        for request in &requests {
            let unused = permissions.entry(&request.url).or_default();
            let own =
                unused.iter().position(|(from, until)| (*from..=*until).contains(&request.at));
            let (_, deadline) =
                unused.remove(own.unwrap_or_else(|| panic!("the log lacks {request:?}")));
            let end = request.answered.map_or(request.at, |answered| answered.min(deadline));
            if let Some(earlier) = last_end.insert(&request.host, end) {
                assert!(
                    request.at.since(earlier) >= GAP,
                    "{request:?} came too soon after {earlier}"
                );
            }
        }

        let pages = json_lines(&operator.succeed(&["export", "pages"]));
        assert!(
            pages
                .iter()
                .all(|page| page["url"] == format!("http://{}", page["title"].as_str().unwrap()))
        );
        let pages: BTreeSet<String> = urls(&pages).into_iter().map(Into::into).collect();
        assert_eq!(pages, stored, "the stored pages are not those that the log says were stored");
        assert!(pages.is_superset(&self.pages));
        let unknown_outcomes =
            records.iter().filter(|record| matches!(record.event(), Event::Lost { .. })).count();
        *self = Self { log: Some(log), pages, unknown_outcomes };
    }

    /// Crawls until every host has had three more requests, and checks again.
    fn check_recovery(&mut self, operator: &Operator, arguments: &[String]) {
        let (before, pages) = (operator.server.requests().len(), self.pages.len());
        let crawl = operator.spawn(arguments);
        operator.server.wait_until(|requests| {
            let count = |host: String| {
                requests[before..].iter().filter(|request| request.host == host).count()
            };
            (0..12).all(|number| count(format!("site{number}.example")) >= 3)
        });
        drop(crawl);
        self.check(operator);
        assert!(self.pages.len() > pages);
        let (requests, unknown) = (operator.server.requests().len(), self.unknown_outcomes);
        println!("{requests} requests, {} pages, {unknown} outcomes unknown", self.pages.len());
    }
}

#[test]
fn kills_lose_no_page_hide_no_request_and_break_no_gap() {
    let ((operator, arguments), mut pause, mut evidence) =
        (endless(), pauses(), Evidence::default());
    for kill in 0..kills() {
        let before = operator.server.requests().len();
        let mut crawl = operator.spawn(&arguments);
        // Every other kill falls anywhere from the start of the program on, and the rest close to a
        // request.
        if kill % 2 == 0 {
            std::thread::sleep(pause(if kill < 6 { 60 } else { 600 }));
        } else {
            operator.server.wait_until(|requests| requests.len() > before);
            std::thread::sleep(pause(40));
        }
        crawl.0.kill().unwrap();
        assert_eq!(crawl.0.wait().unwrap().signal(), Some(9), "the crawl ended by itself");
        // An export also recovers the store, so most kills leave that to the next crawl.
        if kill % 5 == 3 {
            evidence.check(&operator);
        }
    }
    evidence.check_recovery(&operator, &arguments);
    assert!(evidence.unknown_outcomes > 0, "no kill fell within a request");
}

#[test]
fn a_killed_opt_out_happens_wholly_or_not_at_all_and_a_purge_finishes_it() {
    let (operator, mut pause) = (
        Operator::new("extends = 'single-visit'\nerasure.unreachable = '9y'", marked_site),
        pauses(),
    );
    let hosts: Vec<String> = (0..kills()).map(|number| format!("site{number}.example")).collect();
    let mut state = operator.open();
    operator.crawl(&mut state, &hosts.iter().map(String::as_str).collect::<Vec<_>>());
    drop(state);
    for host in &hosts {
        let _opt_out = operator.spawn(&["optout", host]);
        std::thread::sleep(pause(80));
    }
    let pages = json_lines(&operator.succeed(&["export", "pages"]));
    let feed = json_lines(&operator.succeed(&["export", "removals"]));
    let mut both = [urls(&pages), urls(&feed)].concat();
    both.sort_unstable();
    both.dedup();
    assert_eq!((both.len(), pages.len() + feed.len()), (hosts.len(), hosts.len()));
    operator.succeed(&["purge"]);
    let erasures = verified(&operator.succeed(&["export", "log"]), None).0.conduct.erasures;
    assert_eq!(erasures.len(), feed.len());
    assert!(erasures.iter().all(|erasure| erasure.content_erased.is_some()));
}

/// Runs a command after a line of shell, and asserts that it fails for want of space.
fn run_out_of_space(operator: &Operator, setup: &str, arguments: &[String]) {
    let mut command = Command::new("sh");
    command
        .args(["-c", &format!("{setup}\nexec \"$0\" \"$@\""), KNIGGE])
        .args(arguments)
        .current_dir(&operator.folder);
    let output = command.output().unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.code() == Some(2) && error.contains("state.sqlite"),
        "{}: {error}",
        output.status
    );
}

#[test]
fn a_file_that_cannot_grow_stops_the_crawl_and_loses_nothing() {
    let ((operator, arguments), mut evidence) = (endless(), Evidence::default());
    // In blocks of 512 bytes. The first is too little for a new state, and later ones run out at
    // other points.
    for blocks in [16, 700, 900, 1300, 1700, 2300] {
        run_out_of_space(&operator, &format!("trap '' XFSZ; ulimit -f {blocks}"), &arguments);
        if !operator.server.requests().is_empty() {
            evidence.check(&operator);
        }
    }
    assert!(evidence.log.is_some(), "no crawl got as far as a request");
    evidence.check_recovery(&operator, &arguments);
}

#[test]
#[ignore = "fills the file system of KNIGGE_SMALL_DISK, which must be an empty folder on one of 16 to 64 MiB"]
fn a_full_disk_stops_the_crawl_and_loses_nothing() {
    let disk = tempfile::tempdir_in(std::env::var_os("KNIGGE_SMALL_DISK").unwrap()).unwrap();
    let ((operator, arguments), mut evidence) = (endless(), Evidence::default());
    fs::create_dir(disk.path().join("state")).unwrap();
    std::os::unix::fs::symlink(disk.path().join("state"), operator.path("knigge-state")).unwrap();
    for free_kib in [8, 400, 0, 600, 100, 900, 1500] {
        let ballast = fill(&disk, free_kib * 1024);
        run_out_of_space(&operator, "", &arguments);
        drop(ballast);
        if !operator.server.requests().is_empty() {
            evidence.check(&operator);
        }
    }
    evidence.check_recovery(&operator, &arguments);
}
