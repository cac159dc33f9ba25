//! Tokens in a state: through exports, erasures, restores, wrong clocks and a move.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use knigge::{ErrorKind, Filter, Stamped};

use super::passes;
use super::tsa::{EC, Tsa};
use crate::bot::{DAY, HOUR, MINUTE, json_lines};
use crate::database::Database;
use crate::keeper::{Keeper, Store, verified};

in_both_stores!(
    each_export_proves_what_was_stamped_and_openssl_accepts_its_tokens,
    replies_may_arrive_in_any_order_and_after_further_entries,
    tokens_outlast_an_erasure,
    tokens_expire_with_their_entries_and_the_rest_still_bind,
    a_recovery_puts_tokens_back,
    a_recovery_keeps_no_token_of_a_history_that_it_does_not_continue,
    a_clock_that_ran_ahead_gets_no_token_until_it_is_corrected,
    a_state_of_the_first_release_is_stamped,
);

fn stamp(keeper: &Keeper, tsa: &Tsa) -> Stamped {
    let request = keeper.open().gate().stamp().unwrap();
    let reply = tsa.reply_at(&request.body(), keeper.now());
    request.finish(&reply).unwrap()
}

/// Crawls these hosts, stamps, and lets an hour pass.
fn round(keeper: &Keeper, tsa: &Tsa, hosts: &[&str]) -> Stamped {
    keeper.visit(hosts);
    let stamped = stamp(keeper, tsa);
    keeper.pass(HOUR);
    stamped
}

fn lines_of(log: &[u8], kind: &str) -> Vec<serde_json::Value> {
    json_lines(log).iter().filter_map(|line| line.get(kind).cloned()).collect()
}

fn each_export_proves_what_was_stamped_and_openssl_accepts_its_tokens(store: Store) {
    let (keeper, tsa) = (Keeper::new(store, ""), Tsa::new(EC));
    let rounds: [&[&str]; 4] =
        [&[], &["c.example", "b.example"], &["a.example", "www.c.example"], &[]];
    let stamped = rounds.map(|hosts| round(&keeper, &tsa, hosts));
    keeper.visit(&["d.example"]);

    let log = keeper.log();
    let late = verified(&keeper.log_of("d.example"), None).entries;
    assert_eq!(passes(&log, &tsa), (4, late));
    assert_eq!(lines_of(&log, "anchor").len(), 4, "one for each change of a chain");
    let tokens = lines_of(&log, "stamp");
    for (line, stamped) in tokens.iter().zip(stamped) {
        assert_eq!(line["digest"], stamped.digest.to_string());
        let token = BASE64_STANDARD.decode(line["token"].as_str().unwrap()).unwrap();
        let time = tsa.verify(&token, line["digest"].as_str().unwrap());
        assert_eq!(time, format!("Mar  3 {} 2026 GMT", &stamped.time.to_string()[11..19]));
    }
    for (site, anchors) in [("a.example", 2), ("b.example", 3), ("c.example", 3), ("d.example", 0)]
    {
        let log = keeper.log_of(site);
        assert_eq!(passes(&log, &tsa), (4, if anchors == 0 { late } else { 0 }));
        assert_eq!(lines_of(&log, "anchor").len(), anchors);
        let rest = String::from_utf8(log).unwrap().replace(site, "");
        assert!(!rest.contains(".example"), "{site}");
    }
    let (mut filter, mut later) = (Filter::default(), Vec::new());
    filter.since = Some(stamped[1].signed + MINUTE);
    keeper.open().export_log(&filter, &mut later).unwrap();
    assert_eq!((lines_of(&later, "site").len(), passes(&later, &tsa)), (3, (4, late)));
}

fn replies_may_arrive_in_any_order_and_after_further_entries(store: Store) {
    let (keeper, tsa) = (Keeper::new(store, ""), Tsa::new(EC));
    let begin = |hosts| {
        keeper.visit(hosts);
        let request = keeper.open().gate().stamp().unwrap();
        (tsa.reply_at(&request.body(), keeper.now()), request)
    };
    let requests = [begin(&["a.example"]), begin(&["b.example"]), begin(&["www.a.example"])];
    drop(begin(&["www.b.example"]));
    for (count, (reply, request)) in (1..).zip(requests.into_iter().rev()) {
        request.finish(&reply).unwrap();
        let (verified, unstamped) = passes(keeper.log(), &tsa);
        assert!(verified == count && unstamped > 0);
        assert_eq!(passes(keeper.log_of("a.example"), &tsa), (count, 0));
        assert_eq!(passes(keeper.log_of("b.example"), &tsa), (count, unstamped));
    }
}

fn tokens_outlast_an_erasure(store: Store) {
    let (keeper, tsa) = (Keeper::new(store, ""), Tsa::new(EC));
    round(&keeper, &tsa, &["a.example", "b.example"]);
    keeper.opt_out("a.example", false);
    keeper.pass(29 * DAY);
    keeper.open().purge().unwrap();
    stamp(&keeper, &tsa);
    assert!(verified(&keeper.log(), None).erased > 0);
    assert_eq!([keeper.log(), keeper.log_of("a.example")].map(|it| passes(it, &tsa)), [(2, 0); 2]);
}

fn a_recovery_puts_tokens_back(store: Store) {
    let (mut keeper, tsa) = (Keeper::new(store, ""), Tsa::new(EC));
    round(&keeper, &tsa, &["a.example"]);
    let backup = keeper.back_up();
    round(&keeper, &tsa, &["b.example", "www.a.example"]);
    let export = keeper.log();
    keeper.restore(&backup);
    assert!(keeper.try_recover(Some(&export), false).unwrap().log.unwrap().is_continued);
    assert_eq!(lines_of(&keeper.log(), "stamp"), lines_of(&export, "stamp"));
    round(&keeper, &tsa, &["c.example"]);
    verified(&keeper.log(), Some(&export));
    assert_eq!([keeper.log(), keeper.log_of("a.example")].map(|it| passes(it, &tsa)), [(3, 0); 2]);
}

fn a_recovery_keeps_no_token_of_a_history_that_it_does_not_continue(store: Store) {
    let (mut keeper, tsa) = (Keeper::new(store, ""), Tsa::new(EC));
    round(&keeper, &tsa, &["a.example"]);
    let backup = keeper.back_up();
    round(&keeper, &tsa, &["www.a.example"]);
    let export = keeper.log();
    keeper.restore(&backup);
    keeper.visit(&["shop.a.example"]);
    assert!(!keeper.try_recover(Some(&export), false).unwrap().log.unwrap().is_continued);
    stamp(&keeper, &tsa);
    assert_eq!(passes(keeper.log(), &tsa), (2, 0));
}

fn a_clock_that_ran_ahead_gets_no_token_until_it_is_corrected(store: Store) {
    let (keeper, tsa) = (Keeper::new(store, ""), Tsa::new(EC));
    round(&keeper, &tsa, &["a.example"]);
    let truth = keeper.now();
    keeper.pass(20 * DAY);
    keeper.visit(&["b.example"]);
    let request = keeper.open().gate().stamp().unwrap();
    let reply = tsa.reply_at(&request.body(), truth);
    assert_eq!(request.finish(&reply).unwrap_err().kind(), ErrorKind::Clock);

    keeper.clock.set(truth + MINUTE);
    assert_eq!(keeper.open().gate().stamp().unwrap_err().kind(), ErrorKind::Clock);
    keeper.try_recover(None, true).unwrap();
    stamp(&keeper, &tsa);
    assert_eq!([keeper.log(), keeper.log_of("b.example")].map(|it| passes(it, &tsa)), [(2, 0); 2]);
}

fn a_state_of_the_first_release_is_stamped(store: Store) {
    let ((keeper, first), tsa) = (Keeper::released(store, "moved"), Tsa::new(EC));
    keeper.log();
    stamp(&keeper, &tsa);
    verified(&keeper.log(), Some(&first));
    assert_eq!(passes(keeper.log(), &tsa), (1, 0));
}

#[test]
#[ignore = "needs .ci/postgres"]
fn tokens_arrive_on_postgres_and_none_is_left_behind() {
    let database = Database::new();
    let (mut keeper, tsa) = (Keeper::new(Store::Folder, ""), Tsa::new(EC));
    round(&keeper, &tsa, &["a.example", "b.example"]);
    let late = keeper.open().gate().stamp().unwrap();
    let reply = tsa.reply_at(&late.body(), keeper.now());
    knigge::migrate(keeper.state_folder(), database.url.as_str()).unwrap();
    assert!(late.finish(&reply).unwrap_err().to_string().contains("has moved"));

    keeper.options.key_file = Some(keeper.state_folder().join("master.key"));
    keeper.state = database.url.as_str().into();
    round(&keeper, &tsa, &["c.example"]);
    assert_eq!([keeper.log(), keeper.log_of("a.example")].map(|it| passes(it, &tsa)), [(2, 0); 2]);
}

fn tokens_expire_with_their_entries_and_the_rest_still_bind(store: Store) {
    let (mut keeper, tsa) = (Keeper::new(store, "erasure.log = '20d'"), Tsa::new(EC));
    round(&keeper, &tsa, &["a.example", "idle.example"]);
    keeper.open().gate().pause("idle.example", None).unwrap();
    let mut backup = keeper.back_up();
    for week in 0..9 {
        keeper.pass(7 * DAY);
        round(&keeper, &tsa, &[]);
        let verified = [keeper.log(), keeper.log_of("a.example"), keeper.log_of("idle.example")]
            .map(|log| passes(log, &tsa).0);
        assert!(verified.iter().all(|tokens| (2..=5).contains(tokens)), "{verified:?}");
        backup = if week == 7 { keeper.back_up() } else { backup };
    }
    let export = keeper.log();
    let wait = super::integrity(&export, &tsa).stamps.longest_wait_seconds.unwrap();
    assert!(wait <= (8 * DAY).as_secs(), "{wait}");
    keeper.restore(&backup);
    assert!(keeper.try_recover(Some(&export), false).unwrap().log.unwrap().is_continued);
    assert_eq!(passes(keeper.log(), &tsa).0, passes(&export, &tsa).0);
}
