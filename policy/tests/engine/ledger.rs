//! The life of an opt-out, from its block to its last byte.

use knigge_policy::clock::Marks;
use knigge_policy::erasure::{Duty, Erasure, Hold, Ledger};
use knigge_policy::{OptOut, Timestamp};

use crate::crawl::*;

const DUTIES: [Duty; 4] = [Duty::DeleteContent, Duty::Flush, Duty::DeleteEntries, Duty::Rewrite];

fn day(number: u32) -> Timestamp {
    start() + span(&format!("{number}d"))
}

fn opt_out(hostname: &str, subdomains: bool, at: Timestamp) -> OptOut {
    engine("search-index", "").receive_opt_out(hostname, subdomains, Marks::default(), at).unwrap()
}

fn after(site: &str, opt_out: &OptOut, duties: &[Duty]) -> Erasure {
    let mut erasure = Erasure::new(site, opt_out.clone());
    for duty in duties {
        let _ = erasure.done(*duty, &erasure.clone(), day(1));
    }
    Erasure::load(&erasure.save()).unwrap()
}

#[test]
fn content_goes_at_once_and_the_rest_two_days_before_the_deadline_unless_it_is_held() {
    use Duty::{DeleteContent, DeleteEntries, Flush, Rewrite};
    let (now, late) = (Some(Timestamp::MIN), Some(day(28)));
    let cases: [(&[Duty], bool, _); 7] = [
        (&[], false, [now, None, None, None]),
        (&[DeleteContent], false, [None, now, late, late]),
        (&[DeleteContent, Flush], true, [None, None, None, late]),
        (&[DeleteContent, Rewrite], true, [None; 4]),
        (&[DeleteContent, Rewrite], false, [None, None, late, None]),
        (&[DeleteContent, Rewrite, DeleteEntries], false, [None, None, None, now]),
        (&[DeleteContent, DeleteEntries, Rewrite], false, [None; 4]),
    ];
    for (index, (done, is_held, expected)) in cases.into_iter().enumerate() {
        let erasure = after("a.example", &opt_out("a.example", true, day(0)), done);
        let holds =
            Vec::from_iter(is_held.then(|| Hold::new("www.a.example", "a.example", day(0))));
        assert_eq!(
            DUTIES.map(|duty| Ledger::new(vec![], holds.clone()).due(&erasure, duty)),
            expected,
            "{done:?}"
        );
        assert_eq!(erasure.is_finished(), index == 6);
    }
}

#[test]
fn a_rewrite_counts_only_for_what_was_deleted_before_it_began() {
    let before = after("a.example", &opt_out("a.example", false, day(0)), &[Duty::DeleteContent]);
    let mut erasure =
        after("a.example", before.opt_out(), &[Duty::DeleteContent, Duty::DeleteEntries]);
    let _ = erasure.done(Duty::Rewrite, &before, day(2));
    let receipt = Ledger::new(vec![erasure], vec![]).receipts().remove(0);
    assert_eq!(
        (receipt.bytes_erased, receipt.log_erased, receipt.is_due(day(2))),
        (Some(day(2)), None, true)
    );
}

#[test]
fn an_opt_out_across_sites_has_one_receipt_and_is_done_when_each_site_is() {
    let (wide, lab) = (opt_out("rit.edu", true, day(0)), "lab.git-pages.rit.edu");
    let ledger = Ledger::new(
        vec![after("rit.edu", &wide, &DUTIES), after(lab, &wide, &DUTIES[..2])],
        vec![],
    );
    let receipts = ledger.receipts();
    assert_eq!(
        (receipts.len(), receipts[0].content_erased, receipts[0].log_erased),
        (1, Some(day(1)), None)
    );
    assert_eq!([27, 28].map(|number| receipts[0].is_due(day(number))), [false, true]);
    assert_eq!([30, 31].map(|number| receipts[0].is_overdue(day(number))), [false, true]);
    assert!(
        ledger.sites_of_hold(lab, lab, true).unwrap_err().to_string().contains("erased already")
    );
}

#[test]
fn a_repeat_stands_on_the_oldest_opt_out_that_is_as_wide() {
    let opt_outs = [opt_out("a.example", true, day(2)), opt_out("www.a.example", false, day(1))];
    let ledger =
        Ledger::new(opt_outs.iter().map(|it| after("a.example", it, &[])).collect(), vec![]);
    let since = |hostname, subdomains| ledger.standing(hostname, subdomains).map(OptOut::received);
    assert_eq!(
        [since("www.a.example", false), since("www.a.example", true)],
        [Some(day(1)), Some(day(2))]
    );
    assert_eq!(since("aa.example", false), None);
}

#[test]
fn a_company_may_speak_for_its_suffix_and_nobody_for_a_registry() {
    let receive = |hostname| {
        engine("search-index", "").receive_opt_out(hostname, true, Marks::default(), day(0)).is_ok()
    };
    assert_eq!(
        ["vibekit.page", "github.io", "co.uk", "com", "example"].map(receive),
        [true, true, false, false, false]
    );
}

#[test]
fn under_a_clock_in_doubt_it_is_dated_at_the_last_step_until_the_clock_is_confirmed() {
    let marks = Marks::new(day(0), day(0));
    let doubted =
        engine("search-index", "").receive_opt_out("a.example", false, marks, day(400)).unwrap();
    assert_eq!((doubted.received(), doubted.erase_by()), (day(0), day(30)));
    let deadline_after = |marks, now| {
        let mut erasure = Erasure::new("a.example", doubted.clone());
        erasure.set_clock(marks, now);
        erasure.opt_out().erase_by()
    };
    assert_eq!(deadline_after(marks, day(401)), day(430));
    assert_eq!(deadline_after(marks, day(200)), day(30), "its time never came");
    assert_eq!(
        deadline_after(Marks::new(day(1), day(1)), day(401)),
        day(30),
        "a step since has refuted it"
    );
}
