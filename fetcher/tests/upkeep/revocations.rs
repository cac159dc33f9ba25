//! A revoked opt-out: what it gives back, what it does not, and what a restore makes of it.

use knigge::Receipt;
use knigge::policy::Code;

use crate::bot::{DAY, HOUR, MINUTE, is_page};
use crate::keeper::{Keeper, NONE, Store, urls, verified};

in_both_stores! {
    a_revoked_host_is_crawled_when_seeded_and_can_opt_out_again,
    no_wait_is_shortened_even_after_a_purge,
    a_spent_visit_stays_spent_and_a_refused_page_refused,
    a_wide_opt_out_ends_in_every_site_and_those_under_it_stay,
    the_feeds_line_for_a_host_goes_with_its_first_new_page,
    a_restore_neither_resurrects_an_opt_out_nor_undoes_a_later_one,
    what_the_operator_did_since_the_restore_stands,
    a_wait_that_only_the_export_knows_outlasts_a_revocation,
    a_clock_that_is_set_back_leaves_an_erased_wait_its_length,
}

fn revoke(keeper: &Keeper, host: &str) -> Vec<Receipt> {
    keeper.pass(MINUTE);
    let receipts = keeper.open().gate().revoke_opt_out(host, false).unwrap();
    keeper.pass(MINUTE);
    receipts
}

fn refusal(keeper: &Keeper, host: &str, subdomains: bool) -> String {
    keeper.open().gate().revoke_opt_out(host, subdomains).unwrap_err().to_string()
}

fn blocked(keeper: &Keeper) -> Vec<String> {
    let receipts = keeper.status().opt_outs;
    let mut names = Vec::from_iter(receipts.iter().map(|it| it.opt_out.hostname().to_owned()));
    names.sort();
    names
}

/// Those of the hosts that get a request once they are seeded.
fn reached(keeper: &Keeper, hosts: &[&'static str]) -> Vec<&'static str> {
    let requests = keeper.visit(hosts);
    hosts.iter().copied().filter(|host| requests.iter().any(|it| it.host == *host)).collect()
}

fn a_revoked_host_is_crawled_when_seeded_and_can_opt_out_again(store: Store) {
    let keeper = Keeper::new(store, "");
    keeper.visit(&["a.example"]);
    keeper.opt_out("a.example", false);
    let before = keeper.log();
    assert_eq!(revoke(&keeper, "a.example")[0].pages, 2);
    assert!(keeper.visit(NONE).is_empty() && keeper.pages().is_empty());
    assert_eq!(urls(&keeper.removals()), ["http://a.example/", "http://a.example/a"]);

    keeper.visit(&["a.example"]);
    assert_eq!((keeper.pages().len(), keeper.removals().len()), (2, 0));
    keeper.pass(40 * DAY);
    assert_eq!(keeper.open().purge().unwrap().opt_outs, 0);
    let audit = verified(&keeper.log(), Some(&before));
    assert_eq!(audit.conduct.requests, keeper.web.requests().len() as u64);

    let second = keeper.opt_out("a.example", false);
    assert_eq!((second.pages, second.opt_out.erase_by()), (2, keeper.now() + 30 * DAY));
    assert!(keeper.visit(&["a.example"]).is_empty());
    let before = keeper.log();
    keeper.pass(29 * DAY);
    assert_eq!(keeper.open().purge().unwrap().opt_outs, 1);
    keeper.pass(2 * DAY);
    let conduct = verified(&keeper.log(), Some(&before)).conduct;
    let ends = conduct.erasures.iter().map(|it| (it.revoked.is_some(), it.log_erased.is_some()));
    assert_eq!(Vec::from_iter(ends), [(true, false), (false, true)]);
    assert_eq!((conduct.revocations.len(), keeper.status().revoked.len()), (1, 1));
}

fn no_wait_is_shortened_even_after_a_purge(store: Store) {
    let keeper = Keeper::new(store, "");
    let hosts = ["rest.a.example", "rest.b.example"];
    keeper.visit(&hosts);
    keeper.opt_out("rest.a.example", false);
    keeper.opt_out("b.example", true);
    revoke(&keeper, "rest.a.example");
    keeper.pass(29 * DAY);
    assert_eq!(keeper.open().purge().unwrap().opt_outs, 1);
    assert!(!String::from_utf8(keeper.log()).unwrap().contains("rest.b.example"));
    revoke(&keeper, "b.example");
    // Each has asked for 60 days.
    keeper.pass(30 * DAY + 23 * HOUR);
    assert!(reached(&keeper, &hosts).is_empty());
    assert!(keeper.has_recorded("http://rest.b.example/", Code::ErasedWait));
    keeper.pass(2 * HOUR);
    assert_eq!(reached(&keeper, &hosts), hosts);
    verified(&keeper.log(), None);
}

fn a_spent_visit_stays_spent_and_a_refused_page_refused(store: Store) {
    let keeper = Keeper::new(store, "backoff.client_error = 'never'");
    keeper.visit(&["many.example", "rest.example"]);
    for host in ["many.example", "rest.example"] {
        keeper.opt_out(host, false);
        revoke(&keeper, host);
    }
    assert!(!keeper.visit(&["many.example"]).iter().any(is_page));
    keeper.pass(61 * DAY);
    let requests = keeper.visit(&["rest.example"]);
    let pages = requests.iter().filter(|it| is_page(it) && it.host == "rest.example");
    assert_eq!(Vec::from_iter(pages.map(|it| it.path.as_str())), ["/"], "/a has answered 429");
    verified(&keeper.log(), None);
}

fn a_wide_opt_out_ends_in_every_site_and_those_under_it_stay(store: Store) {
    let keeper = Keeper::new(store, "");
    let [known, met_later, earlier, later] =
        ["a.git-pages.rit.edu", "b.git-pages.rit.edu", "c.rit.edu", "d.git-pages.rit.edu"];
    keeper.visit(&[known]);
    keeper.opt_out(earlier, false);
    keeper.opt_out("rit.edu", false);
    keeper.opt_out("rit.edu", true);
    keeper.pass(HOUR);
    keeper.opt_out(later, false);
    let received = keeper.open().status(None).unwrap().now;
    assert!(keeper.visit(&[met_later]).is_empty());
    assert!(refusal(&keeper, earlier, false).contains("opt-out of rit.edu and its subdomains"));

    keeper.pass(HOUR);
    keeper.open().gate().revoke_opt_out("rit.edu", true).unwrap();
    assert_eq!(blocked(&keeper), [earlier, later, "rit.edu"]);
    let receipts = keeper.open().status(Some(later)).unwrap().opt_outs;
    let own = receipts.iter().find(|it| it.opt_out.hostname() == later).unwrap();
    assert!(own.opt_out.erase_by() <= received + 30 * DAY, "{own:?}");
    assert_eq!(
        reached(&keeper, &[known, met_later, earlier, later, "rit.edu"]),
        [known, met_later]
    );
    assert!(refusal(&keeper, "rit.edu", true).contains("alone"));
    revoke(&keeper, "rit.edu");
    assert_eq!(reached(&keeper, &["rit.edu"]), ["rit.edu"]);
    keeper.resume_after(29 * DAY);
    keeper.pass(2 * DAY);
    verified(&keeper.log(), None);
}

fn the_feeds_line_for_a_host_goes_with_its_first_new_page(store: Store) {
    let keeper = Keeper::new(store, "");
    keeper.visit(&["a.example"]);
    keeper.opt_out("a.example", false);
    keeper.resume_after(29 * DAY);
    assert!(revoke(&keeper, "a.example")[0].log_erased.is_some());
    assert_eq!(keeper.removals()[0]["scope"], "host");
    keeper.visit(&["a.example"]);
    assert_eq!((keeper.pages().len(), keeper.removals().len()), (2, 0));
    verified(&keeper.log(), None);
}

fn a_restore_neither_resurrects_an_opt_out_nor_undoes_a_later_one(store: Store) {
    let mut keeper = Keeper::new(store, "");
    let hosts = ["before.example", "after.example", "again.example", "anew.example"];
    keeper.visit(&hosts);
    keeper.opt_out("before.example", false);
    keeper.opt_out("again.example", false);
    let backup = keeper.back_up();
    keeper.pass(DAY);
    keeper.opt_out("after.example", false);
    keeper.opt_out("anew.example", false);
    hosts.iter().for_each(|host| drop(revoke(&keeper, host)));
    keeper.visit(&["before.example", "again.example"]);
    keeper.opt_out("again.example", false);
    let deadline = keeper.opt_out("anew.example", false).opt_out.erase_by();
    let log = keeper.log();
    keeper.pass(HOUR);
    keeper.restore(&backup);

    let found = keeper.try_recover(Some(&log), false).unwrap().log.unwrap();
    assert_eq!((found.opt_outs, found.revocations, found.is_continued), (2, 4, true));
    assert_eq!(blocked(&keeper), ["again.example", "anew.example"]);
    assert!(keeper.status().opt_outs.iter().all(|it| it.opt_out.erase_by() == deadline));
    assert!(keeper.pages().is_empty(), "what was erased stays erased");
    // The other was fetched an hour ago.
    assert_eq!(reached(&keeper, &hosts), ["after.example"]);
    keeper.pass(29 * DAY);
    assert_eq!(reached(&keeper, &hosts), hosts[..2]);
    keeper.pass(2 * DAY);
    assert_eq!(verified(&keeper.log(), Some(&log)).conduct.revocations.len(), 4);
}

fn what_the_operator_did_since_the_restore_stands(store: Store) {
    let mut keeper = Keeper::new(store, "");
    let hosts = ["repeated.example", "new.example", "revoked.example", "rest.example"];
    keeper.visit(&hosts[..3]);
    ["repeated.example", "revoked.example", "rest.example"]
        .iter()
        .for_each(|host| drop(keeper.opt_out(host, false)));
    let backup = keeper.back_up();
    keeper.pass(DAY);
    keeper.opt_out("new.example", false);
    for host in ["repeated.example", "new.example", "rest.example"] {
        revoke(&keeper, host);
    }
    keeper.visit(&["rest.example", "revoked.example"]);
    let log = keeper.log();
    keeper.pass(HOUR);
    keeper.restore(&backup);
    keeper.opt_out("repeated.example", false);
    keeper.opt_out("new.example", false);
    revoke(&keeper, "revoked.example");
    assert!(keeper.visit(&["rest.example"]).is_empty());

    keeper.try_recover(Some(&log), false).unwrap();
    assert_eq!(blocked(&keeper), ["new.example", "repeated.example"]);
    keeper.pass(29 * DAY);
    assert_eq!(reached(&keeper, &hosts), ["revoked.example"]);
    keeper.pass(32 * DAY);
    assert_eq!(reached(&keeper, &hosts), hosts[2..]);
    verified(&keeper.log(), None);
}

fn a_wait_that_only_the_export_knows_outlasts_a_revocation(store: Store) {
    let mut keeper = Keeper::new(store, "");
    keeper.visit(&["other.example"]);
    let backup = keeper.back_up();
    keeper.visit(&["rest.a.example"]);
    keeper.opt_out("rest.a.example", false);
    let log = keeper.log();
    keeper.pass(HOUR);
    keeper.restore(&backup);
    keeper.visit(&["www.a.example"]);
    keeper.try_recover(Some(&log), false).unwrap();
    revoke(&keeper, "rest.a.example");
    keeper.pass(59 * DAY);
    assert!(reached(&keeper, &["rest.a.example"]).is_empty());
    keeper.pass(DAY);
    assert_eq!(reached(&keeper, &["rest.a.example"]).len(), 1);
}

fn a_clock_that_is_set_back_leaves_an_erased_wait_its_length(store: Store) {
    let keeper = Keeper::new(store, "");
    keeper.visit(&["rest.example"]);
    keeper.opt_out("rest.example", false);
    keeper.resume_after(29 * DAY);
    revoke(&keeper, "rest.example");
    keeper.set_back(129 * DAY);
    keeper.try_recover(None, true).unwrap();
    assert!(keeper.status().revoked[0].revoked <= Some(keeper.now()));
    keeper.pass(59 * DAY);
    assert!(keeper.visit(&["rest.example"]).is_empty());
    keeper.pass(DAY + HOUR);
    assert!(!keeper.visit(NONE).is_empty());
    verified(&keeper.log(), None);
}
