//! A state that is restored from a backup, and recovered from a later export.

use std::process::Command;

use knigge::policy::Code;
use knigge_conformance::verify::Promise;

use crate::bot::{DAY, HOUR, MINUTE, is_page, site};
use crate::keeper::{Backup, Keeper, NONE, Store, audit, broken, urls, verified};
use crate::support::Reply;

in_both_stores! {
    restored_backup_gets_its_log_back_with_all_that_binds_it,
    restored_backup_that_was_crawled_on_is_bound_again_and_shows_its_breaches,
    what_a_site_refused_after_the_backup_is_refused_again,
    a_backup_of_the_first_release_is_recovered_from_an_export_of_this_one,
    an_export_that_cannot_be_trusted_changes_nothing,
    pages_that_were_back_after_their_deadline_are_a_breach,
    a_correction_of_the_clock_is_recovered_too,
}

/// Takes a backup. Afterwards one host is erased, one opts out under a hold, one asks for a rest
/// and one domain spends its budget. Returns the export of that day.
fn lose_a_month(keeper: &mut Keeper) -> (Backup, Vec<u8>) {
    keeper.crawl(&["http://erased.example/", "http://held.example/", "http://freed.example/"]);
    keeper.open().hold("freed.example", true, None).unwrap();
    let backup = keeper.back_up();
    keeper.opt_out("erased.example", false);
    keeper.pass(29 * DAY);
    keeper.open().hold("freed.example", false, None).unwrap();
    keeper.open().hold("held.example", true, Some("case 17")).unwrap();
    keeper.opt_out("held.example", true);
    assert_eq!(
        keeper
            .visit(&["rest.example", "many.example"])
            .iter()
            .filter(|it| it.host == "many.example")
            .count(),
        30
    );
    let (log, receipts) = (keeper.log(), keeper.status().opt_outs);
    assert!(receipts[0].log_erased.is_some() && receipts[1].is_held);
    keeper.pass(HOUR);
    keeper.restore(&backup);
    (backup, log)
}

const BUDGET: &str = "budget.domain_requests = 30";
const ALL: &[&str] =
    &["erased.example", "held.example", "www.held.example", "rest.example", "many.example"];

#[track_caller]
fn assert_bound(keeper: &Keeper, start: knigge::policy::Timestamp) {
    let status = keeper.status();
    assert_eq!(
        (status.holds, keeper.pages_of("erased.example").len()),
        (vec!["held.example".to_owned()], 0)
    );
    let receipts = status
        .opt_outs
        .iter()
        .map(|it| (it.opt_out.erase_by().since(start).as_secs() / 86_400, it.log_erased.is_some()));
    assert_eq!(Vec::from_iter(receipts), [(30, true), (59, false)]);
    assert!(!String::from_utf8(keeper.log()).unwrap().contains("erased.example/a"));
    let requests = keeper.visit(ALL);
    assert!(requests.iter().all(|request| request.host == "freed.example"), "{requests:#?}");
}

fn restored_backup_gets_its_log_back_with_all_that_binds_it(store: Store) {
    let mut keeper = Keeper::new(store, BUDGET);
    let start = keeper.now();
    let (_backup, log) = lose_a_month(&mut keeper);
    assert_eq!(keeper.pages_of("erased.example").len(), 2);

    let found = keeper.try_recover(Some(&log), false).unwrap().log.unwrap();
    assert_eq!(
        (found.opt_outs, found.holds, found.entries.lost, found.is_continued),
        (2, 2, 0, true)
    );
    assert!(keeper.try_recover(Some(&log), false).unwrap().log.is_none());
    assert_bound(&keeper, start);
    assert!(keeper.resume_after(8 * DAY).iter().any(|request| request.host == "many.example"));
    let audit = verified(&keeper.log(), Some(&log));
    assert_eq!(
        (audit.conduct.requests + 4, audit.upkeep.len()),
        (keeper.web.requests().len() as u64, 1),
        "4 are erased"
    );
}

fn restored_backup_that_was_crawled_on_is_bound_again_and_shows_its_breaches(store: Store) {
    let mut keeper = Keeper::new(store, BUDGET);
    let start = keeper.now();
    let (_backup, log) = lose_a_month(&mut keeper);
    keeper.visit(&["many.example"]);
    // The rest of this host is in a chain that has gone on too.
    keeper.open().hold("rest.example", true, None).unwrap();
    keeper.open().hold("rest.example", false, None).unwrap();
    verified(&keeper.log(), None);

    keeper.pass(MINUTE);
    let found = keeper.try_recover(Some(&log), false).unwrap().log.unwrap();
    assert!(found.entries.lost > 60 && !found.is_continued);
    assert_bound(&keeper, start);
    let audit = audit(&keeper.log(), None);
    assert!(audit.integrity.passed() && audit.replay.passed(), "{:#?}", audit.replay.differences);
    assert_eq!(broken(&audit), [Promise::DomainBudget, Promise::OptOut]);
    assert_eq!(
        audit.conduct.of(Promise::DomainBudget).breaches.listed[0].measure.observed,
        60.into()
    );
}

fn what_a_site_refused_after_the_backup_is_refused_again(store: Store) {
    let mut keeper = Keeper::new(store, "");
    let serve = |keeper: &Keeper, is_changed: bool| {
        let robots = if is_changed { "User-agent: *\nDisallow: /closed" } else { "" };
        keeper.web.replace_handler(site(robots, move |request| {
            match (request.path.as_str(), is_changed) {
                ("/", _) => Reply::links(["/gone", "/hidden", "/reserved", "/closed"]),
                ("/gone", true) => Reply::status(410),
                ("/hidden", true) => Reply::page().header("X-Robots-Tag", "noindex"),
                ("/reserved", true) => Reply::page().header("TDM-Reservation", "1"),
                _ => Reply::page(),
            }
        }));
    };
    serve(&keeper, false);
    keeper.crawl(&["http://a.example/"]);
    let backup = keeper.back_up();
    serve(&keeper, true);
    keeper.resume_after(8 * DAY);
    let terms = |keeper: &Keeper| {
        let mut pages = Vec::from_iter(
            keeper.pages().iter().map(|page| format!("{} {}", page["url"], page["store"])),
        );
        pages.sort();
        (pages, urls(&keeper.removals()))
    };
    let (log, expected) = (keeper.log(), terms(&keeper));
    assert_eq!((expected.0.len(), expected.1.len()), (2, 4));

    keeper.restore(&backup);
    keeper.try_recover(Some(&log), false).unwrap();
    assert_eq!(terms(&keeper), expected);
    assert!(!keeper.resume_after(6 * DAY).iter().any(is_page));
    verified(&keeper.log(), Some(&log));
}

fn a_backup_of_the_first_release_is_recovered_from_an_export_of_this_one(store: Store) {
    let (mut keeper, _) = Keeper::released(store, "moved");
    let backup = keeper.back_up();
    keeper.resume_after(7 * DAY);
    keeper.opt_out("shop.vibekit.page", false);
    let (log, mut pages) = (keeper.log(), keeper.stored_urls());
    keeper.restore(&backup);
    assert!(keeper.try_recover(Some(&log), false).unwrap().log.unwrap().is_continued);
    pages.iter_mut().for_each(|url| *url = url.replace("%5E", "^"));
    assert_eq!(keeper.stored_urls(), pages);
    assert_eq!(keeper.crawl(&["http://shop.vibekit.page/"]).refused[&Code::OptedOut], 1);
    assert!(!keeper.resume_after(6 * DAY).iter().any(is_page));
    assert!(keeper.resume_after(2 * DAY).iter().any(is_page));
    verified(&keeper.log(), Some(&log));
}

fn an_export_that_cannot_be_trusted_changes_nothing(store: Store) {
    let mut keeper = Keeper::new(store, BUDGET);
    let (_backup, log) = lose_a_month(&mut keeper);
    let selection = keeper.log_of("held.example");
    let (text, entries) = (String::from_utf8(log.clone()).unwrap(), keeper.status().log_entries);
    let stranger = Keeper::new(Store::Folder, "");
    std::fs::write(stranger.state_folder().join("master.key"), "2".repeat(64)).unwrap();
    stranger.visit(NONE);
    for (bad, cause) in [
        (text[..text.trim_end().rfind('\n').unwrap()].into(), "cut off"),
        (text.replace("5184000", "5184").into_bytes(), "was changed"),
        (stranger.log(), "another state's key"),
        (selection, "a selection"),
        (b"{}".into(), "not a Knigge log"),
    ] {
        let error = keeper.try_recover(Some(&bad), false).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    keeper.set_back(DAY);
    assert!(
        keeper.try_recover(Some(&log), false).unwrap_err().to_string().contains("recover --clock")
    );
    assert_eq!((keeper.status().log_entries, keeper.status().opt_outs.len()), (entries, 0));
}

fn pages_that_were_back_after_their_deadline_are_a_breach(store: Store) {
    let mut keeper = Keeper::new(store, BUDGET);
    let (_backup, log) = lose_a_month(&mut keeper);
    keeper.pass(2 * DAY);
    keeper.try_recover(Some(&log), false).unwrap();
    let audit = audit(&keeper.log(), Some(&log));
    assert!(audit.integrity.passed() && broken(&audit) == [Promise::ContentErasure]);
    assert_eq!(
        audit.conduct.of(Promise::ContentErasure).breaches.listed[0].place.hostname,
        "erased.example"
    );
}

fn a_correction_of_the_clock_is_recovered_too(store: Store) {
    let mut keeper = Keeper::new(store, "");
    keeper.crawl(&["http://a.example/", "http://b.example/"]);
    keeper.resume_after(100 * DAY);
    let backup = keeper.back_up();
    keeper.set_back(100 * DAY);
    keeper.try_recover(None, true).unwrap();
    keeper.opt_out("b.example", false);
    let log = keeper.log();

    keeper.restore(&backup);
    let recovered = keeper.try_recover(Some(&log), true).unwrap();
    assert!(recovered.clock.is_none() && recovered.log.unwrap().is_continued);
    assert_eq!(keeper.resume_after(7 * DAY).iter().filter(|request| is_page(request)).count(), 2);
    verified(&keeper.log(), Some(&log));
}

#[test]
fn the_command_takes_an_export_however_it_was_saved_and_says_what_it_did() {
    let mut keeper = Keeper::new(Store::Folder, BUDGET);
    // The program reads the real clock, which then has leapt.
    keeper.clock.set((std::time::SystemTime::now() - 300 * DAY).into());
    let (backup, log) = lose_a_month(&mut keeper);
    let utf16 =
        format!("\u{feff}{}", String::from_utf8(log.clone()).unwrap().replace('\n', "\r\n"));
    let path = keeper.state_folder().join("export.jsonl");
    std::fs::write(&path, Vec::from_iter(utf16.encode_utf16().flat_map(u16::to_le_bytes))).unwrap();
    let recover = |keeper: &Keeper, flags: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_knigge"));
        let output = command
            .arg("recover")
            .arg("--state")
            .arg(&keeper.state)
            .arg("--from")
            .arg(&path)
            .args(flags)
            .output()
            .unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    };
    let (status, text) = recover(&keeper, &[]);
    assert!(status == 2 && text.contains("270 days after the state's last step"), "{text}");
    let (started, (status, text)) =
        (std::time::SystemTime::now().into(), recover(&keeper, &["--clock"]));
    assert!(
        status == 0
            && text.contains("2 opt-outs and 2 holds")
            && text.contains("Confirmed that it is"),
        "{text}"
    );
    keeper.clock.set(std::time::SystemTime::now().into());
    assert!(audit(&keeper.log(), None).upkeep.iter().all(|upkeep| upkeep.at >= started));

    keeper.restore(&backup);
    let json: serde_json::Value =
        serde_json::from_str(&recover(&keeper, &["--clock", "--json"]).1).unwrap();
    assert_eq!([&json["format"], &json["log"]["opt_outs"], &json["log"]["lost"]], [1, 2, 0]);
    assert!(json["clock"]["now"].is_string());
}
