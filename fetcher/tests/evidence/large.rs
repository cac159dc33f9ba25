//! An opt-out in a state that is too large to be rewritten in passing.

use std::fs;

use knigge::State;
use knigge_conformance::verify::Promise;

use crate::erasure::secrets;
use crate::operator::{Operator, audit, fill, log, marked_site, pages, removals, verified};
use crate::support::Reply;

const GONE: &str = "gone.example";

/// 12 MB of other hosts' pages, and a host with more URLs than one transaction deletes.
fn operator() -> Operator {
    Operator::new("extends = 'rfc9309'", |host, path| match (host, path) {
        ("wide.example", "/") => Reply::links((0..300).map(|number| format!("/{number}"))),
        ("wide.example", _) => Reply::page(),
        ("large.example", "/") => Reply::links((0..40).map(|number| format!("/{number}"))),
        ("large.example", _) => Reply::html(noise(path)),
        _ => marked_site(host, path),
    })
}

/// 400 kB of text that hardly compresses.
fn noise(path: &str) -> String {
    let mut random = fastrand::Rng::with_seed(path[1..].parse().unwrap_or(99));
    (0..400_000).map(|_| random.alphabetic()).collect()
}

fn crawled(operator: &Operator) -> State {
    let mut state = operator.open();
    operator.crawl(&mut state, &[GONE, "large.example"]);
    state
}

#[test]
fn optout_fills_disk_no_more_since_it_writes_only_what_it_erases() {
    let operator = operator();
    let mut state = crawled(&operator);
    let (before, secrets) =
        (operator.files().remove("state.sqlite").unwrap(), secrets(&operator, GONE));
    // A rewrite counts this up.
    let schema_version = |bytes: &[u8]| bytes[40..44].to_vec();
    let receipt = state.opt_out(&[GONE], false).unwrap().remove(0).unwrap();
    assert_eq!(
        (receipt.pages, receipt.content_erased, receipt.bytes_erased),
        (3, Some(operator.now()), None)
    );
    let after = operator.files().remove("state.sqlite").unwrap();
    let changed = before
        .chunks(4096)
        .zip(after.chunks(4096))
        .filter(|(before, after)| before != after)
        .count();
    assert!(
        before.len() > 10 << 20
            && changed < 60
            && schema_version(&before) == schema_version(&after),
        "{changed}"
    );
    assert!(!secrets.iter().any(|secret| operator.holds(secret)));

    // A crawl leaves the rewrite until the deadline nears, and then does it whatever a hold says of
    // the log.
    state.hold(GONE, true, None).unwrap();
    for (days, is_rewritten) in [("27d", false), ("1d", true)] {
        operator.pass(days);
        operator.crawl(&mut state, &[]);
        assert_eq!(state.status(None).unwrap().opt_outs[0].bytes_erased.is_some(), is_rewritten);
    }
    operator.pass("10d");
    assert!(verified(&log(&mut state, None), None).0.conduct.erasures[0].bytes_erased.is_some());
}

#[test]
fn a_rewrite_that_misses_the_deadline_is_overdue_and_a_breach() {
    let operator = operator();
    let mut state = crawled(&operator);
    state.hold(GONE, true, None).unwrap();
    state.opt_out(&[GONE], false).unwrap();
    operator.pass("31d");
    assert!(state.status(None).unwrap().opt_outs[0].is_overdue(operator.now()));
    let audit = audit(&log(&mut state, None), None).0;
    assert_eq!(
        Vec::from_iter(audit.conduct.broken().map(|tally| tally.promise)),
        [Promise::ContentErasure]
    );
}

#[test]
fn a_host_with_many_pages_is_erased_whole() {
    let operator = operator();
    let mut state = operator.open();
    operator.crawl(&mut state, &["wide.example"]);
    assert_eq!(state.opt_out(&["wide.example"], false).unwrap().remove(0).unwrap().pages, 301);
    assert_eq!(
        (
            pages(&mut state).len(),
            removals(&mut state).len(),
            secrets(&operator, "wide.example").len()
        ),
        (0, 301, 0)
    );
    verified(&log(&mut state, None), None);
}

#[test]
#[ignore = "fills the file system of KNIGGE_SMALL_DISK, which must be an empty folder on one of 48 to 64 MiB"]
fn without_room_for_a_rewrite_the_opt_out_and_the_crawl_work_and_the_purge_says_what_it_needs() {
    let (disk, operator) =
        (tempfile::tempdir_in(std::env::var_os("KNIGGE_SMALL_DISK").unwrap()).unwrap(), operator());
    std::os::unix::fs::symlink(disk.path(), operator.path("knigge-state")).unwrap();
    let mut state = crawled(&operator);
    let size = fs::metadata(operator.path("knigge-state/state.sqlite")).unwrap().len();
    let ballast = fill(&disk, size * 6 / 10);

    assert!(state.opt_out(&[GONE], false).unwrap().remove(0).unwrap().content_erased.is_some());
    operator.crawl(&mut state, &["new.example"]);
    assert_eq!(state.status(Some("new.example")).unwrap().pages, 3);
    operator.pass("29d");
    let purged = state.purge().unwrap();
    assert!(purged.pending == 1 && purged.obstacle.unwrap().contains("no room"));
    drop(ballast);
    assert_eq!(state.purge().unwrap().pending, 0);
    assert!(!operator.holds(format!("zqpath-{GONE}")));
    verified(&log(&mut state, None), None);
}
