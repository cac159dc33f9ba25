//! What spares routine work a pass over the whole state must give the same results as one.

use knigge::{ErrorKind, Filter};

use crate::bot::{HOUR, json_lines};
use crate::keeper::{Keeper, NONE, Store, verified};

in_both_stores!(
    status_lists_the_same_first_hundred_hosts_as_a_count_of_the_rows,
    later_chains_follow_earlier_ones_and_those_of_all_sites_come_first,
    a_rewritten_head_is_never_signed,
    a_damaged_tree_is_built_anew,
);

fn chains(log: &[u8]) -> Vec<String> {
    let lines = json_lines(log);
    lines.iter().filter_map(|line| Some(line.get("site")?["name"].as_str()?.into())).collect()
}

fn status_lists_the_same_first_hundred_hosts_as_a_count_of_the_rows(store: Store) {
    let keeper = Keeper::new(store, "budget.pages_per_visit = 1");
    // The later a name sorts, the sooner its next visit.
    for round in (0..3).rev() {
        let hosts =
            Vec::from_iter((0..45).map(|it| format!("h{}.s{round}{}.example", it % 2, it / 2)));
        keeper.visit(&Vec::from_iter(hosts.iter().map(String::as_str)));
        keeper.pass(HOUR);
    }
    keeper.open().gate().pause("h0.s20.example", None).unwrap();
    let [mut all, mut counted] =
        [None, Some("example")].map(|host| keeper.open().status(host).unwrap());
    assert_eq!((all.waiting_hosts, all.waiting.len(), all.paused.len()), (135, 100, 1));
    assert!(all.waiting[0].host.contains(".s2") && all.waiting[99].host.contains(".s0"));
    // The chain of pauses is no site's.
    (all.log_entries, counted.log_entries) = (0, 0);
    assert_eq!(serde_json::json!(all), serde_json::json!(counted));
}

fn later_chains_follow_earlier_ones_and_those_of_all_sites_come_first(store: Store) {
    let keeper = Keeper::new(store, "");
    keeper.visit(&["c.example", "b.example"]);
    let earlier = keeper.log();
    keeper.visit(&["a.example"]);
    assert_eq!(chains(&keeper.log()), ["b.example", "c.example", "a.example"]);
    keeper.case("A-1", HOUR).opt_out("c.example", false).unwrap();
    assert_eq!(chains(&keeper.log()), ["(cases)", "b.example", "c.example", "a.example"]);
    verified(&keeper.log(), Some(&earlier));
}

fn a_rewritten_head_is_never_signed(store: Store) {
    let keeper = Keeper::new(store, "");
    keeper.visit(&["a.example", "b.example"]);
    let signed = keeper.log();
    keeper.sql("UPDATE log SET hash = commitment WHERE site = 'a.example'").unwrap();
    // No step reads that chain, so the checkpoints keep the head that they had.
    keeper.visit(&["c.example"]);
    let exported = keeper.open().export_log(&Filter::default(), Vec::new());
    let grown = keeper.open().gate().pause("a.example", None).and_then(|_| keeper.try_visit(NONE));
    for refusal in [exported.unwrap_err(), grown.unwrap_err()] {
        assert_eq!(refusal.kind(), ErrorKind::Damaged);
        assert!(refusal.to_string().contains("no longer matches checkpoint"), "{refusal}");
    }
    let lines = json_lines(&signed);
    let head = lines.iter().find_map(|line| line.get("site")).unwrap();
    let (entries, hash) = (&head["entries"], head["head"].as_str().unwrap());
    let hash = keeper.bytes(hash);
    keeper
        .sql(&format!("UPDATE log SET hash = {hash} WHERE site = 'a.example' AND seq = {entries}"))
        .unwrap();
    keeper.visit(NONE);
}

fn a_damaged_tree_is_built_anew(store: Store) {
    let keeper = Keeper::new(store, "");
    keeper.visit(&["a.example", "b.example"]);
    let zeros = keeper.bytes(&"0".repeat(128));
    for (damage, host) in [
        (format!("UPDATE tree SET hashes = {zeros} WHERE level = 0"), "c.example"),
        (format!("UPDATE tree SET hashes = {zeros}"), "d.example"),
        ("DELETE FROM tree".into(), "e.example"),
    ] {
        let earlier = keeper.log();
        keeper.sql(&damage).unwrap();
        keeper.visit(&[host]);
        verified(&keeper.log(), Some(&earlier));
    }
}
