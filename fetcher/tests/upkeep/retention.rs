//! `erasure.log`: what goes, what stays, and that the rest verifies.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use crate::bot::{DAY, HOUR, json_lines, profile, site};
use crate::keeper::{Keeper, NONE, Store, audit, verified};
use crate::support::{Reply, Request};

in_both_stores! {
    old_entries_go_and_the_rest_verifies_against_every_earlier_export,
    what_proves_an_erasure_or_a_stored_page_stays_and_a_hold_keeps_all,
    a_log_from_before_the_limit_is_cut_too,
    a_backup_is_recovered_from_an_export_that_has_been_cut,
}

const MONTH: &str = "erasure.log = '30d'";

fn count(log: &[u8], kind: &str) -> usize {
    json_lines(log).iter().filter(|line| line.get(kind).is_some()).count()
}

/// The URL of each entry that has one, with its age in days.
fn aged(keeper: &Keeper) -> Vec<(String, u64)> {
    let records = keeper.records().into_iter();
    let aged = |it: knigge::policy::log::Record| {
        Some((it.task()?.url().to_string(), keeper.now().since(it.at()).as_secs() / 86_400))
    };
    records.filter_map(aged).collect()
}

fn old_entries_go_and_the_rest_verifies_against_every_earlier_export(store: Store) {
    let keeper = Keeper::new(store, MONTH);
    keeper.visit(&["a.example", "www.a.example"]);
    let mut exports = vec![keeper.log()];
    for _ in 0..20 {
        keeper.pass(7 * DAY + HOUR);
        keeper.visit(NONE);
        exports.push(keeper.log());
    }
    let last = exports.last().unwrap();
    for earlier in &exports {
        // Of each host, the response stays that brought its robots.txt.
        assert_eq!(verified(last, Some(earlier)).replay.unknown, 2);
    }
    let pages = aged(&keeper).into_iter().filter(|it| !it.0.ends_with("robots.txt"));
    assert_eq!(pages.map(|it| it.1).max(), Some(28));
    for kind in ["entry", "checkpoint", "file"] {
        assert!(count(last, kind) <= count(&exports[10], kind) + 10, "{kind}");
    }
    // Only the record of each lot of checkpoints adds up.
    assert!(last.len() < exports[10].len() + 10 * 500, "{} {}", last.len(), exports[10].len());
    verified(&keeper.log_of("a.example"), Some(last));

    // Nothing is left to drop of a site that is no longer visited, and nothing is written.
    keeper.pass(40 * DAY);
    assert!(keeper.open().purge().unwrap().entries > 0);
    let entries = count(&keeper.log_of("a.example"), "entry");
    keeper.pass(40 * DAY);
    assert_eq!(keeper.open().purge().unwrap().entries, 0);
    assert!(count(&keeper.log_of("a.example"), "entry") <= entries + 1);
    keeper.visit(NONE);
    verified(&keeper.log(), Some(last));
}

fn what_proves_an_erasure_or_a_stored_page_stays_and_a_hold_keeps_all(store: Store) {
    let keeper = Keeper::new(store, MONTH);
    keeper.visit(&["a.example", "held.example", "out.example"]);
    keeper.open().hold("www.held.example", true, None).unwrap();
    keeper.open().gate().pause("a.example", None).unwrap();
    keeper.opt_out("out.example", false);
    let first = keeper.log();
    for _ in 0..3 {
        keeper.pass(28 * DAY);
        keeper.open().purge().unwrap();
    }
    let urls = Vec::from_iter(aged(&keeper).into_iter().map(|it| it.0));
    let times = |url: &str| urls.iter().filter(|it| *it == url).count();
    // A stored page keeps its permission and its response, and the robots.txt that they relied on.
    assert_eq!((times("http://a.example/a"), times("http://a.example/robots.txt")), (2, 1));
    assert_eq!((times("http://a.example/private"), times("http://held.example/private")), (0, 1));
    let cut = keeper.log();
    assert!(verified(&cut, Some(&first)).conduct.erasures[0].log_erased.is_some());

    keeper.open().hold("www.held.example", false, None).unwrap();
    keeper.erase("http://a.example/a", false);
    keeper.open().purge().unwrap();
    let urls = Vec::from_iter(aged(&keeper).into_iter().map(|it| it.0));
    assert!(urls.iter().all(|url| !url.ends_with("/private") && url != "http://a.example/a"));
    for earlier in [&first, &cut] {
        verified(&keeper.log(), Some(earlier));
    }
    assert!(keeper.visit(&["a.example", "out.example"]).iter().all(|it| it.host == "held.example"));
}

fn a_log_from_before_the_limit_is_cut_too(store: Store) {
    let mut keeper = Keeper::new(store, "budget.revisit = '12h'");
    keeper.visit(&["a.example"]);
    for _ in 0..8 {
        keeper.resume_after(13 * HOUR);
    }
    let whole = keeper.log();
    keeper.options.change_profile = true;
    keeper.options.profile =
        Some(profile("search-index", "budget.revisit = '12h'\nerasure.log = '2d'"));
    assert!(keeper.open().purge().unwrap().entries > 0);
    // Its first pages went by a robots.txt whose request has expired, and no snapshot says so.
    let cut = verified(&keeper.log(), Some(&whole));
    assert!(cut.replay.unknown > 1 && cut.conduct.requests > 0);
    assert_eq!(
        aged(&keeper).iter().filter(|it| it.0.ends_with("/a")).map(|it| it.1).max(),
        Some(1)
    );
    for _ in 0..6 {
        keeper.resume_after(13 * HOUR);
    }
    assert_eq!(verified(&keeper.log(), Some(&whole)).replay.unknown, 1);
}

fn a_backup_is_recovered_from_an_export_that_has_been_cut(store: Store) {
    let mut keeper = Keeper::new(store, MONTH);
    keeper.visit(&["a.example"]);
    let (ancient, mut recent) = (keeper.back_up(), None);
    for week in 0..8 {
        keeper.resume_after(7 * DAY + HOUR);
        recent = if week == 5 { Some(keeper.back_up()) } else { recent };
    }
    let export = keeper.log();
    for (backup, is_continued) in [(recent.unwrap(), true), (ancient, false)] {
        keeper.restore(&backup);
        let found = keeper.try_recover(Some(&export), false).unwrap().log.unwrap();
        assert_eq!(found.is_continued, is_continued);
        verified(&keeper.log(), is_continued.then_some(&export));
        assert_eq!(keeper.visit(NONE).len(), 0);
    }
}

#[test]
fn a_cut_cannot_hide_more_than_it_names() {
    let keeper = Keeper::new(Store::Folder, MONTH);
    keeper.visit(&["a.example"]);
    keeper.opt_out("www.a.example", false);
    for _ in 0..2 {
        keeper.pass(28 * DAY);
        keeper.open().purge().unwrap();
    }
    let log = String::from_utf8(keeper.log()).unwrap();
    verified(log.as_bytes(), None);
    let fault =
        |text: String| audit(text.as_bytes(), None).integrity.faults.listed.remove(0).message;
    let without = |part: &str| {
        let line = log.lines().find(|line| line.contains(part)).unwrap();
        fault(log.replacen(&format!("{line}\n"), "", 1))
    };
    assert!(without("\"url\":\"http://a.example/a\"").contains("its record of an expiry"));
    assert!(without("{\"expired\"").contains("removed or reordered"));
    assert!(without("{\"checkpoint\"").contains("no record of an expiry names"));
    assert!(
        fault(log.replacen("\"status\":200", "\"status\":404", 1)).contains("record of an expiry")
    );
    let start: Value =
        serde_json::from_str(log.lines().find(|it| it.starts_with("{\"expired")).unwrap()).unwrap();
    let before = start["expired"]["before"].as_str().unwrap();
    assert!(fault(log.replacen(before, "2030-01-01T00:00:00Z", 1)).contains("record of an expiry"));
}

/// Pages that fail, redirect and ask for rests by turns, on two hosts of one site.
fn moody(request: &Request) -> Reply {
    let mut hasher = DefaultHasher::new();
    (&request.url, request.at.as_micros() / 3_600_000_000).hash(&mut hasher);
    match (request.path.as_str(), hasher.finish() % 12) {
        ("/", _) => Reply::links((0..9).map(|number| format!("/{number}"))),
        (_, 0) => Reply::status(429).header("Retry-After", "5"),
        (_, 1 | 2) => Reply::status(500),
        (_, 3) => Reply::status(403),
        (_, 4) => Reply::redirect(&format!("/{}", hasher.finish() % 14)),
        _ => Reply::page(),
    }
}

/// A gap in a chain must never make a polite crawl look like a breach.
#[test]
fn no_mix_of_erasures_and_cuts_gives_a_finding() {
    let seeds = std::env::var("KNIGGE_SEEDS").map_or(2, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        let rules =
            "budget.revisit = '1d'\nbudget.pages_per_visit = 4\nbackoff.forbidden_run = 2\n";
        let mut keeper = Keeper::new(Store::Folder, rules);
        keeper.web.replace_handler(site("User-agent: *\nCrawl-delay: 3\n", moody));
        keeper.options.change_profile = true;
        keeper.visit(&["a.example", "shop.a.example"]);
        let mut earlier = keeper.log();
        for step in 0..25u64 {
            let mut hasher = DefaultHasher::new();
            (seed, step).hash(&mut hasher);
            let (dice, gate) = (hasher.finish(), keeper.open().gate().clone());
            let host = ["a.example", "shop.a.example"][(dice >> 8) as usize % 2];
            let page = [format!("http://{host}/{}", (dice >> 16) % 12).parse().unwrap()];
            match dice % 8 {
                0 | 1 => drop(gate.erase(&page, false).unwrap()),
                2 => drop(gate.restrict(&page, false).unwrap()),
                3 if step > 15 => drop(gate.opt_out("shop.a.example", false).unwrap()),
                4 => {
                    let limit = format!(
                        "{rules}erasure.log = '{}h'\nerasure.erase = '3d'",
                        30 + (dice >> 24) % 90
                    );
                    keeper.options.profile = Some(profile("search-index", &limit));
                }
                _ => {}
            }
            keeper.pass((1 + (dice >> 32) as u32 % 6) * HOUR * 2);
            keeper.open().purge().unwrap();
            keeper.visit(NONE);
            let log = keeper.log();
            let found = audit(&log, Some(&earlier));
            // A purge comes too seldom here for a deadline of three days.
            let broken =
                found.conduct.broken().filter(|it| !it.promise.as_str().ends_with("_erasure"));
            let broken = Vec::from_iter(broken.map(|it| &it.breaches.listed[0]));
            let is_clean = found.integrity.passed() && found.replay.passed() && broken.is_empty();
            assert!(
                is_clean,
                "seed {seed}, step {step}: {:#?} {:#?} {broken:#?}",
                found.integrity, found.replay
            );
            earlier = if step % 5 == 0 { log } else { earlier };
        }
    }
}
