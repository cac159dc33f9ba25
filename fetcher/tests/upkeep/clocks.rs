//! A clock that has leapt, and one that was set back.

use knigge::Filter;
use knigge_conformance::verify::{Change, Promise};

use crate::bot::{DAY, HOUR, SECOND, is_page};
use crate::keeper::{Keeper, NONE, Store, audit, broken, verified};

in_both_stores! {
    clock_ahead_stops_each_command_before_it_changes_anything,
    a_long_pause_is_confirmed,
    times_of_a_clock_that_ran_ahead_are_corrected_and_each_wait_keeps_its_length,
    back_dated_writes_are_refused_and_a_correction_undoes_no_breach,
    a_wrong_clock_never_stops_an_opt_out,
    an_opt_out_between_a_wrong_clock_and_its_correction_is_no_breach,
    an_opt_out_that_is_dated_too_early_is_no_breach,
    a_step_of_a_clock_that_ran_ahead_is_noticed_without_a_checkpoint,
}

fn crawled(store: Store) -> Keeper {
    let keeper = Keeper::new(store, "");
    keeper.crawl(&["http://a.example/", "http://b.example/"]);
    keeper
}

#[track_caller]
fn assert_stops(keeper: &Keeper) {
    let before = (
        keeper.status().log_entries,
        keeper.stored_urls(),
        keeper.removals(),
        keeper.web.requests().len(),
    );
    let mut changed = keeper.options.clone();
    (changed.token, changed.change_profile) = (Some("OtherBot".into()), true);
    for error in [
        keeper.try_visit(&["c.example"]).unwrap_err(),
        keeper.open().purge().unwrap_err(),
        keeper.open().hold("a.example", true, None).unwrap_err(),
        keeper.open().export_log(&Filter::default(), Vec::new()).unwrap_err(),
        knigge::State::open(&keeper.state, &changed).unwrap_err(),
    ] {
        assert!(
            error.to_string().contains("`knigge recover --clock`") && !error.is_transient(),
            "{error}"
        );
    }
    assert_eq!(
        (
            keeper.status().log_entries,
            keeper.stored_urls(),
            keeper.removals(),
            keeper.web.requests().len()
        ),
        before
    );
}

fn clock_ahead_stops_each_command_before_it_changes_anything(store: Store) {
    let keeper = crawled(store);
    keeper.pass(400 * DAY);
    assert_stops(&keeper);
    keeper.set_back(400 * DAY);
    assert_eq!(keeper.resume_after(7 * DAY).iter().filter(|request| is_page(request)).count(), 4);
    assert!(keeper.try_recover(None, true).unwrap().clock.is_none());
    assert!(verified(&keeper.log(), None).upkeep.is_empty());

    // It stops a crawl that is under way too.
    let clock = keeper.clock.clone();
    keeper.web.replace_handler(move |_| {
        knigge::Clock::sleep(&*clock, 400 * DAY);
        crate::support::Reply::status(404)
    });
    assert!(keeper.try_visit(&["c.example"]).unwrap_err().to_string().contains("recover --clock"));
    assert_eq!(keeper.stored_urls().len(), 4);
}

fn a_long_pause_is_confirmed(store: Store) {
    let keeper = crawled(store);
    // A purge is a step, even with nothing to do.
    for _ in 0..2 {
        keeper.pass(179 * DAY);
        keeper.open().purge().unwrap();
    }
    let earlier = keeper.log();
    keeper.pass(181 * DAY);
    assert_stops(&keeper);
    assert!(keeper.try_recover(None, true).unwrap().clock.is_some());
    assert!(!keeper.visit(NONE).is_empty());
    verified(&keeper.log(), Some(&earlier));
    assert!(
        matches!(verified(&keeper.log_of("a.example"), None).upkeep[..], [ref it] if matches!(it.change, Change::ClockSet(_)))
    );
}

fn times_of_a_clock_that_ran_ahead_are_corrected_and_each_wait_keeps_its_length(store: Store) {
    let keeper = crawled(store);
    keeper.pass(100 * DAY);
    keeper.visit(&["rest.example", "gone.example"]);
    keeper.opt_out("gone.example", false);
    let ahead = keeper.log();
    keeper.set_back(100 * DAY);
    assert_stops(&keeper);

    let now = keeper.try_recover(None, true).unwrap().clock.unwrap().now;
    assert_eq!(keeper.status().opt_outs[0].opt_out.erase_by(), now + 30 * DAY);
    assert!(keeper.removals().iter().all(|notice| notice["by"] == (now + 72 * HOUR).to_string()));
    assert!(keeper.pages().iter().all(|page| page["expires"] == (now + 365 * DAY).to_string()));
    // A new page is requested after the gap, under a fresh robots.txt, and the others at their
    // revisit.
    keeper.crawl(&["http://a.example/new"]);
    let own = keeper.web.requests().into_iter().filter(|request| request.host == "a.example");
    let paths = Vec::from_iter(own.map(|request| request.path));
    assert_eq!(paths[paths.len() - 3..], ["/robots.txt", "/.well-known/tdmrep.json", "/new"]);
    let hosts = |pause| {
        Vec::from_iter(keeper.resume_after(pause).into_iter().filter(is_page).map(|it| it.host))
    };
    assert_eq!([hosts(6 * DAY).len(), hosts(DAY).len()], [0, 5]);
    assert!(!hosts(22 * DAY).contains(&"rest.example".into()));
    assert!(keeper.status().opt_outs[0].log_erased.is_some());
    assert!(
        !hosts(30 * DAY).contains(&"rest.example".into())
            && hosts(DAY).contains(&"rest.example".into())
    );
    verified(&keeper.log(), Some(&ahead));
}

fn back_dated_writes_are_refused_and_a_correction_undoes_no_breach(store: Store) {
    let keeper = crawled(store);
    keeper.opt_out("b.example", false);
    keeper.pass(54 * DAY);
    let shown = keeper.log();
    assert_eq!(broken(&audit(&shown, None)), [Promise::LogErasure]);
    keeper.set_back(SECOND);
    assert!(keeper.open().purge().unwrap_err().is_transient());
    keeper.set_back(25 * DAY);
    assert_stops(&keeper);

    keeper.try_recover(None, true).unwrap();
    assert_eq!(keeper.open().purge().unwrap().opt_outs, 1);
    let audit = audit(&keeper.log(), Some(&shown));
    assert!(audit.integrity.passed() && audit.upkeep.len() == 1, "{:#?}", audit.integrity);
    assert_eq!(broken(&audit), [Promise::LogErasure]);
}

fn a_wrong_clock_never_stops_an_opt_out(store: Store) {
    let keeper = crawled(store);
    keeper.crawl(&["http://c.example/"]);
    let (earlier, start) = (keeper.log(), keeper.now());
    for (host, wrong) in
        [("a.example", start + 400 * DAY), ("b.example", "2020-01-01T00:00:00Z".parse().unwrap())]
    {
        keeper.clock.set(wrong);
        let receipt = keeper.opt_out(host, false);
        assert_eq!(
            (receipt.pages, receipt.opt_out.erase_by(), receipt.content_erased),
            (2, start + 30 * DAY, Some(start))
        );
    }
    keeper.clock.set(start + 29 * DAY);
    assert!(
        keeper.visit(&["a.example", "b.example"]).iter().all(|request| request.host == "c.example")
    );
    assert!(keeper.status().opt_outs.iter().all(|receipt| receipt.log_erased.is_some()));

    // Where the clock turns out to be right, the deadlines run from its time.
    keeper.pass(200 * DAY);
    let received = keeper.now();
    keeper.opt_out("c.example", false);
    keeper.pass(DAY);
    keeper.try_recover(None, true).unwrap();
    assert_eq!(keeper.opt_out("c.example", false).opt_out.erase_by(), received + 30 * DAY);
    keeper.resume_after(28 * DAY);
    assert_eq!(verified(&keeper.log(), Some(&earlier)).conduct.of(Promise::LogErasure).checked, 3);
}

fn an_opt_out_between_a_wrong_clock_and_its_correction_is_no_breach(store: Store) {
    let keeper = crawled(store);
    keeper.resume_after(100 * DAY);
    keeper.set_back(100 * DAY);
    keeper.opt_out("a.example", false);
    keeper.try_recover(None, true).unwrap();
    let receipt = keeper.opt_out("a.example", false);
    assert_eq!(
        (receipt.content_erased, receipt.opt_out.erase_by()),
        (Some(keeper.now()), keeper.now() + 30 * DAY)
    );
    keeper.resume_after(29 * DAY);
}

fn an_opt_out_that_is_dated_too_early_is_no_breach(store: Store) {
    let keeper = crawled(store);
    keeper.pass(440 * DAY);
    keeper.opt_out("a.example", false);
    keeper.open().hold("a.example", true, None).unwrap_err();
    keeper.set_back(400 * DAY);
    assert_eq!(keeper.open().purge().unwrap().opt_outs, 1);
    verified(&keeper.log(), None);
}

fn a_step_of_a_clock_that_ran_ahead_is_noticed_without_a_checkpoint(store: Store) {
    let keeper = crawled(store);
    keeper.pass(100 * DAY);
    keeper.opt_out("b.example", false);
    keeper.set_back(100 * DAY);
    assert_stops(&keeper);
    keeper.try_recover(None, true).unwrap();
    assert_eq!(keeper.status().opt_outs[0].opt_out.erase_by(), keeper.now() + 30 * DAY);
}
