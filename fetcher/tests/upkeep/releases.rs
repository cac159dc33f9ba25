//! What an upgrade does, and that no worker writes over a later release's state.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use knigge::policy::log::Event;
use knigge::policy::{Revision, Timestamp};
use knigge::{Clock, State};

use crate::bot::{DAY, audited, json_lines};
use crate::keeper::{Keeper, NONE, Store, audit, fixture, urls, verified};
use crate::support::{Reply, TestClock};

in_both_stores! {
    an_upgrade_logs_itself_and_takes_one_snapshot_of_each_site,
    upgrade_keeps_pages_no_longer_than_the_new_rules_allow,
    an_upgrade_that_is_cut_off_at_any_step_is_finished_by_the_next_command,
    a_migration_that_is_killed_at_any_moment_is_repeated,
    a_worker_of_the_first_release_cannot_save_a_site_after_the_upgrade,
    a_command_that_a_wrong_clock_stops_leaves_the_first_format_as_it_is,
    later_release_stops_a_worker_before_it_writes,
    a_task_that_cannot_be_saved_stops_the_crawl,
    a_damaged_entry_is_exported_so_that_the_audit_names_it,
}

/// These hold as the rules that the fixture shows to be wrong are put right.
#[test]
fn the_log_of_the_known_faults_verifies_and_its_state_continues_it() {
    let (keeper, old_log) = Keeper::released(Store::Folder, "faults");
    verified(&old_log, None);
    let before = urls(&json_lines(&std::fs::read(fixture("faults/pages.jsonl")).unwrap()));
    assert_eq!(
        urls(&[keeper.pages(), keeper.removals()].concat()),
        before,
        "a page is kept, or the index is told"
    );
    keeper.pass(8 * DAY);
    assert!(!keeper.visit(NONE).is_empty());
    verified(&keeper.log(), Some(&old_log));
}

fn an_upgrade_logs_itself_and_takes_one_snapshot_of_each_site(store: Store) {
    let (keeper, _) = Keeper::released(store, "moved");
    keeper.resume_after(7 * DAY);
    let mut chains: std::collections::BTreeMap<String, Vec<String>> = Default::default();
    knigge_conformance::verify::audit(&keeper.log()[..], Default::default(), |seen| {
        let record = seen.record.unwrap();
        let kinds = chains.entry(seen.site.into()).or_default();
        let kind = match record.event() {
            Event::Snapshot(_) => "snapshot".into(),
            Event::Upgraded { from, .. } => format!("upgraded from {from}"),
            _ if record.revision() == Revision::current() => "new".into(),
            _ => format!("revision {}", record.revision()),
        };
        if kinds.last() != Some(&kind) || kind == "snapshot" {
            kinds.push(kind);
        }
    })
    .unwrap();
    assert_eq!(chains["(profile)"], ["upgraded from 1"]);
    assert_eq!(chains["caret.example"], ["revision 1", "snapshot", "new"]);
    assert_eq!(chains["shop.vibekit.page"], ["new"]);
}

fn upgrade_keeps_pages_no_longer_than_the_new_rules_allow(store: Store) {
    let keeper = Keeper::new(store, "");
    keeper.web.replace_handler(|request| match request.path.as_str() {
        "/" => Reply::links(["/a"]),
        "/a" => Reply::page().header("X-Robots-Tag", "unknown-to-old-rules"),
        _ => Reply::status(404),
    });
    keeper.crawl(&["http://a.example/"]);
    // As if a parser had stored the page although its header refuses that.
    keeper.sql("UPDATE tasks SET task = replace(task, 'unknown-to-old-rules', 'noindex')").unwrap();
    assert_eq!(keeper.stored_urls().len(), 2);

    keeper.sql("DELETE FROM meta WHERE name = 'rules'").unwrap();
    let requests = keeper.web.requests().len();
    assert_eq!(
        (keeper.stored_urls(), urls(&keeper.removals())),
        (vec!["http://a.example/".into()], vec!["http://a.example/a".into()])
    );
    assert_eq!(keeper.web.requests().len(), requests);
    assert!(
        audited(&keeper.log()).iter().any(|record| matches!(record.event(), Event::Review { .. }))
    );
}

/// Every transaction reads the clock, so this one ends the program within each in turn.
#[derive(Debug)]
struct Fatal(Arc<TestClock>, AtomicI64);

impl Clock for Fatal {
    fn now(&self) -> Timestamp {
        if self.1.fetch_sub(1, Ordering::Relaxed) == 0 {
            std::panic::resume_unwind(Box::new("cut off"));
        }
        self.0.now()
    }

    fn sleep(&self, duration: Duration) {
        self.0.sleep(duration);
    }
}

fn an_upgrade_that_is_cut_off_at_any_step_is_finished_by_the_next_command(store: Store) {
    let (keeper, old_log) = Keeper::released(store, "moved");
    let is_cut_off = |readings: &i64| {
        let mut options = keeper.options.clone();
        options.dangerous_clock =
            Some(Arc::new(Fatal(keeper.clock.clone(), AtomicI64::new(*readings))));
        let purge = || State::open(&keeper.state, &options).unwrap().purge().unwrap();
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(purge)).is_err()
    };
    assert!((0..).take_while(is_cut_off).count() > 5);
    assert_eq!(
        (keeper.stored_urls().len(), verified(&keeper.log(), Some(&old_log)).upkeep.len()),
        (11, 1)
    );
    assert_eq!(keeper.visit(&["many.deta.app"]).len(), 30 - 8, "what was carried over counts once");
}

fn a_migration_that_is_killed_at_any_moment_is_repeated(store: Store) {
    let (keeper, old_log) = Keeper::released(store, "moved");
    let mut status = Command::new(env!("CARGO_BIN_EXE_knigge"));
    status
        .arg("status")
        .arg("--state")
        .arg(&keeper.state)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    for millis in (0..).step_by(3) {
        let mut child = status.spawn().unwrap();
        std::thread::sleep(Duration::from_millis(millis));
        child.kill().unwrap();
        if let Some(code) = child.wait().unwrap().code() {
            assert_eq!(code, 0);
            break;
        }
    }
    assert_eq!(keeper.stored_urls().len(), 11);
    verified(&keeper.log(), Some(&old_log));
}

fn a_worker_of_the_first_release_cannot_save_a_site_after_the_upgrade(store: Store) {
    let (keeper, _) = Keeper::released(store, "moved");
    let save = "UPDATE sites SET version = 7, state = state WHERE site = 'caret.example'";
    keeper.sql(save).unwrap();
    drop(keeper.open());
    assert!(
        keeper.sql(save).unwrap_err().contains("a later release of knigge has upgraded this state")
    );
}

fn a_command_that_a_wrong_clock_stops_leaves_the_first_format_as_it_is(store: Store) {
    let (mut keeper, _) = Keeper::released(store, "moved");
    keeper.pass(400 * DAY);
    keeper.options.needs_clock = true;
    assert!(keeper.try_open().unwrap_err().to_string().contains("recover --clock"));
    keeper.sql("SELECT * FROM optouts").unwrap();
}

fn later_release_stops_a_worker_before_it_writes(store: Store) {
    let keeper = Keeper::new(store, "");
    keeper.crawl(&["http://a.example/"]);
    let (ours, entries) = (Revision::current().number(), keeper.status().log_entries);
    for (table, column, present, later) in [
        ("meta", "value", format!(r#""number":{ours}"#), format!(r#""number":{}"#, ours + 1)),
        ("meta", "value", "pace.gap".into(), "pace.new_key = 1\npace.gap".into()),
        ("sites", "state", r#""tickets""#.into(), r#""new_field":1,"tickets""#.into()),
        ("sites", "schedule", r#""lanes_made""#.into(), r#""new_field":1,"lanes_made""#.into()),
        ("tasks", "task", r#""kind""#.into(), r#""new_field":1,"kind""#.into()),
    ] {
        let replace = |old, new| {
            keeper
                .sql(&format!("UPDATE {table} SET {column} = replace({column}, '{old}', '{new}')"))
                .unwrap()
        };
        replace(&present, &later);
        let error = keeper.try_visit(&["a.example"]).unwrap_err().to_string();
        assert!(
            error.contains("a later release") && !error.contains("damaged"),
            "{later}: {error}"
        );
        replace(&later, &present);
    }
    let mut running = keeper.open();
    assert_eq!(running.status(None).unwrap().log_entries, entries);
    keeper.sql("UPDATE meta SET value = '99' WHERE name = 'format'").unwrap();
    for error in
        [running.hold("a.example", true, None).unwrap_err(), keeper.try_open().unwrap_err()]
    {
        assert!(error.to_string().contains("a later release"), "{error}");
    }
}

fn a_task_that_cannot_be_saved_stops_the_crawl(store: Store) {
    let keeper = Keeper::new(store, "");
    drop(keeper.open());
    let lose = "CREATE TRIGGER lose BEFORE UPDATE ON tasks BEGIN SELECT RAISE(IGNORE); END";
    let in_postgres =
        "CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
        CREATE TRIGGER lose BEFORE UPDATE ON tasks FOR EACH ROW EXECUTE FUNCTION lose()";
    keeper.sql(lose).or_else(|_| keeper.sql(in_postgres)).unwrap();
    assert!(keeper.try_visit(&["a.example"]).unwrap_err().to_string().contains("missing"));
    assert_eq!(keeper.page_paths(), ["/"]);
    assert_eq!(keeper.pages(), [""; 0], "the rest of that transaction is undone");
}

fn a_damaged_entry_is_exported_so_that_the_audit_names_it(store: Store) {
    let keeper = Keeper::new(store, "");
    keeper.visit(&["a.example", "b.example"]);
    let cut_off = keeper.bytes("04");
    keeper
        .sql(&format!("UPDATE log SET packed = {cut_off} WHERE site = 'a.example' AND seq = 3"))
        .unwrap();
    let faults = audit(&keeper.log(), None).integrity.faults.listed;
    assert!(faults[0].message.contains("entry 3"), "{faults:?}");
    verified(&keeper.log_of("b.example"), None);
}
