//! Logs that were written under a clock which was set back.

use knigge_conformance::verify::Promise;

use crate::cli::verify;
use crate::simulator::Sim;
use crate::{assert_passes, audit, audit_against, broken, two_publishers};

const BLOG: &str = "blog.news.example";

/// A crawler with an overdue erasure, and the export that shows it.
fn overdue() -> (Sim, String) {
    let mut sim = two_publishers();
    let shown = sim.opt_out(BLOG, false).sleep("54d").export();
    assert_eq!(broken(&audit(&shown)), [Promise::LogErasure]);
    (sim, shown)
}

#[test]
fn back_dated_entries_are_a_finding_against_the_export_that_lacks_them() {
    let (mut sim, shown) = overdue();
    // An honest entry afterwards hides it from the checkpoints alone.
    let log = sim.set_back("25d").purge(BLOG).sleep("26d").hold("shop.example", true).export();
    assert_passes(&audit(&log));
    let (status, text, _) =
        verify(&[("log", log.as_bytes()), ("a", shown.as_bytes())], &["--against", "a"]);
    assert!(
        status == 1 && text.contains("BACK-DATED") && text.contains("of news.example is dated"),
        "{text}"
    );
}

#[test]
fn back_dated_entries_show_without_that_export_while_none_is_later() {
    let audit = audit(&overdue().0.set_back("25d").purge(BLOG).sleep("26d").export());
    assert!(
        audit.integrity.is_intact() && audit.integrity.back_dated.count == 1 && !audit.passed()
    );
}

#[test]
fn a_step_that_commits_just_after_a_checkpoint_is_not_back_dated() {
    let mut sim = two_publishers();
    let earlier = sim.export();
    assert_passes(&audit_against(
        &sim.set_back("90s").hold(BLOG, true).sleep("1h").export(),
        &earlier,
    ));
}

#[test]
fn a_logged_correction_accounts_for_the_dates_but_undoes_no_breach() {
    let (mut sim, shown) = overdue();
    let audit = audit_against(&sim.set_back("25d").vouch_for_clock().purge(BLOG).export(), &shown);
    assert!(audit.integrity.passed() && audit.replay.passed() && audit.upkeep.len() == 1);
    assert_eq!(broken(&audit), [Promise::LogErasure]);
}
