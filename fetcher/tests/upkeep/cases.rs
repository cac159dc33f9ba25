//! Cases: their deadlines, their holds, and which of them are open.

use knigge::gate::{Case, Pending};
use knigge::policy::Timestamp;
use knigge_conformance::verify::Promise;

use crate::bot::{DAY, HOUR};
use crate::keeper::{Keeper, NONE, Store, audit, broken, verified};

in_both_stores! {
    the_deadlines_of_an_opt_out_run_from_its_receipt,
    each_case_releases_its_own_hold,
    open_cases_are_listed_by_deadline_until_they_are_done,
}

fn open(keeper: &Keeper) -> Vec<(String, Pending)> {
    let cases = keeper.status().cases.into_iter();
    cases.map(|it| (it.case, it.open.first().unwrap().pending)).collect()
}

fn the_deadlines_of_an_opt_out_run_from_its_receipt(store: Store) {
    let keeper = Keeper::new(store, "");
    keeper.pass(10 * DAY);
    keeper.visit(&["a.example", "b.example"]);
    keeper.pass(HOUR);
    let now = keeper.now();
    let opt_out = keeper.case("A", 2 * DAY).opt_out("a.example", false).unwrap().opt_out;
    assert_eq!((opt_out.received() + 2 * DAY, opt_out.entered()), (now, now));
    assert_eq!((opt_out.removal().by(), opt_out.erase_by()), (now + DAY, now + 28 * DAY));
    // The requests between its receipt and its entry broke no block.
    verified(&keeper.log(), None);

    // A later step of the case knows its date, and a later date moves nothing.
    let known = keeper.open().gate().for_case(Case::new(Some(" a "), None).unwrap());
    assert_eq!(known.opt_out("b.example", false).unwrap().opt_out.erase_by(), now + 28 * DAY);
    let erase_by =
        |age| keeper.case("B", age).opt_out("a.example", false).unwrap().opt_out.erase_by();
    assert_eq!((erase_by(DAY), erase_by(5 * DAY)), (now + 28 * DAY, now + 25 * DAY));
    assert_eq!(broken(&audit(&keeper.log(), None)), [Promise::Delisting]);

    keeper.pass(23 * DAY);
    assert_eq!(keeper.open().purge().unwrap().opt_outs, 1);
    let future = Case::new(None, Some(keeper.now() + HOUR)).unwrap();
    let refused = keeper.open().gate().for_case(future).opt_out("c.example", false);
    assert!(refused.unwrap_err().to_string().contains("cannot have been received"));
}

fn each_case_releases_its_own_hold(store: Store) {
    let keeper = Keeper::new(store, "");
    keeper.visit(&["a.example"]);
    let hold = |case: Option<&str>, held| {
        let gate = keeper.open().gate().for_case(Case::new(case, None).unwrap());
        gate.hold("a.example", held, None).map(|receipt| receipt.is_some_and(|it| it.is_held))
    };
    for case in [None, Some("A"), Some("B")] {
        hold(case, true).unwrap();
    }
    keeper.opt_out("a.example", false);
    keeper.pass(40 * DAY);
    assert!(hold(Some("A"), false).unwrap() && hold(None, false).unwrap());
    for other in [None, Some("A"), Some("C")] {
        assert!(hold(other, false).unwrap_err().to_string().contains("is for case B"));
    }
    keeper.pass(5 * DAY);
    assert_eq!(keeper.open().purge().unwrap().opt_outs, 0);
    assert_eq!(open(&keeper), [("B".into(), Pending::Hold)]);
    verified(&keeper.log(), None);

    assert!(!hold(Some("b"), false).unwrap());
    assert_eq!(keeper.open().purge().unwrap().opt_outs, 1);
    verified(&keeper.log(), None);
    // A publisher who gets the log of their site learns of no case.
    assert!(!String::from_utf8(keeper.log_of("a.example")).unwrap().contains("(cases)"));
}

fn open_cases_are_listed_by_deadline_until_they_are_done(store: Store) {
    let keeper = Keeper::new(store, "");
    keeper.clock.set("2027-02-01T12:00:00Z".parse().unwrap());
    keeper.visit(&["a.example", "b.example"]);
    let page = |path: &str| [format!("http://a.example{path}").parse().unwrap()];
    keeper.case("fix", HOUR).recrawl(&page("/")[0]).unwrap();
    keeper.case("out", 2 * HOUR).opt_out("b.example", false).unwrap();
    let erased = keeper.case("gone", DAY).erase(&page("/a"), false).unwrap().remove(0);
    // A month from 31 January ends before the profile's 30 days do.
    assert_eq!(
        erased.due.since("2027-02-28T12:00:00Z".parse::<Timestamp>().unwrap()).as_secs() / 3600,
        0
    );
    assert!(erased.due >= "2027-02-28T12:00:00Z".parse().unwrap());
    let listed = open(&keeper);
    assert_eq!(Vec::from_iter(listed.iter().map(|it| &it.0)), ["gone", "fix", "out"]);
    assert_eq!((listed[1].1, listed[2].1), (Pending::Recrawl, Pending::Erasure));

    keeper.pass(31 * DAY);
    let overdue = keeper.status().cases.into_iter().filter(|it| it.is_overdue).map(|it| it.case);
    assert!(Vec::from_iter(overdue).ends_with(&["fix".into(), "out".into()]));
    assert_eq!(keeper.open().gate().backlog().unwrap().overdue_erasures, 2);
    keeper.visit(NONE);
    assert_eq!(open(&keeper), []);
}
