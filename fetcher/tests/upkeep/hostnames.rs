//! Opt-outs, holds and selections go by hostname, whichever sites the suffix list makes of the
//! hosts.

use knigge::policy::Code;
use knigge::policy::log::Event;
use knigge_conformance::verify::Promise;

use crate::bot::{DAY, audited, is_page, json_lines};
use crate::keeper::{Keeper, NONE, Store, audit, broken, fixture, urls, verified};

in_both_stores! {
    nested_suffix_is_no_border_for_an_opt_out_a_hold_or_a_selection,
    suffix_moves_and_the_old_state_goes_on_whole,
    suffix_moves_and_opt_outs_old_and_new_find_their_hosts,
    suffix_moves_and_rests_and_budgets_carry_over,
    an_opt_out_that_the_first_rules_kept_to_its_site_is_extended_at_the_upgrade,
    a_hold_that_the_first_rules_kept_to_its_site_is_extended_too,
    respelt_url_is_one_page_and_waits_for_its_revisit,
}

const LAB: &str = "lab.git-pages.rit.edu";

fn has(log: &[u8], text: &str) -> bool {
    memchr::memmem::find(log, text.as_bytes()).is_some()
}

fn nested_suffix_is_no_border_for_an_opt_out_a_hold_or_a_selection(store: Store) {
    let keeper = Keeper::new(store, "");
    keeper.crawl(&[
        "http://www.rit.edu/",
        "http://lab.git-pages.rit.edu/",
        "http://other.example/",
    ]);
    assert_eq!(
        (keeper.pages_of("rit.edu").len(), keeper.open().status(Some("rit.edu")).unwrap().pages),
        (4, 4)
    );
    assert_eq!(verified(&keeper.log_of("rit.edu"), None).sites, 2);
    assert!(!has(&keeper.log_of(LAB), "www.rit.edu"));

    keeper.open().hold("www.rit.edu", true, Some("case 17")).unwrap();
    assert_eq!(keeper.opt_out("rit.edu", true).pages, 4);
    assert_eq!(
        (keeper.pages_of("rit.edu").len(), keeper.removals().len(), keeper.status().opt_outs.len()),
        (0, 4, 1)
    );
    assert!(!has(&keeper.log_of(LAB), "case 17"));

    // The hold on one site keeps the entries of the other, and a site that was unknown is blocked
    // too.
    keeper.pass(40 * DAY);
    let requests = keeper.visit(&[LAB, "new.git-pages.rit.edu"]);
    assert!(requests.iter().all(|request| request.host == "other.example"), "{requests:?}");
    let held = keeper.log();
    assert!(
        has(&held, "lab.git-pages.rit.edu/a") && verified(&held, None).conduct.erasures.len() == 1
    );

    keeper.open().hold("www.rit.edu", false, None).unwrap();
    assert_eq!(keeper.open().purge().unwrap().opt_outs, 1);
    keeper.pass(9 * DAY);
    let log = keeper.log();
    assert!(
        !has(&log, "rit.edu/a")
            && verified(&log, Some(&held)).conduct.of(Promise::LogErasure).checked == 1
    );
    assert_eq!(urls(&keeper.removals()), ["https://rit.edu/"]);
}

fn suffix_moves_and_the_old_state_goes_on_whole(store: Store) {
    let (mut keeper, old_log) = Keeper::released(store, "moved");
    assert!(verified(&old_log, None).replay.older_rules.count > 0);
    // The remembered profile lists `*.vibekit.page`, as the operator's file does.
    assert_eq!(keeper.open().profile().conduct("shop.vibekit.page").pages_per_visit(), Some(3));
    keeper.options.profile = None;

    let mut expected = urls(&json_lines(&std::fs::read(fixture("moved/pages.jsonl")).unwrap()));
    expected.retain(|url| !url.contains(LAB));
    assert_eq!((keeper.stored_urls(), expected.len()), (expected, 11));
    assert_eq!(keeper.pages_of("shop.vibekit.page").len(), 2);
    assert_eq!((keeper.pages_of("vibekit.page").len(), keeper.pages_of("deta.app").len()), (5, 4));

    // Nothing is due, and no control file is read again before its time.
    assert_eq!(keeper.visit(&["shop.vibekit.page", "one.deta.app"]).len(), 0);
    keeper.pass(7 * DAY);
    let revisits = keeper.visit(NONE);
    assert_eq!(revisits.iter().filter(|request| is_page(request)).count(), 10, "{revisits:#?}");
    let log = keeper.log();
    let audit = verified(&log, Some(&old_log));
    assert_eq!(
        (audit.upkeep.len(), audit.replay.older_rules.count),
        (1, verified(&old_log, None).replay.older_rules.count)
    );
    let selection = keeper.log_of("shop.vibekit.page");
    assert_eq!(verified(&selection, Some(&old_log)).sites, 2);
}

fn suffix_moves_and_opt_outs_old_and_new_find_their_hosts(store: Store) {
    let (keeper, old_log) = Keeper::released(store, "moved");
    // The first comes before any row has moved, and the second after.
    assert_eq!(keeper.opt_out("blog.vibekit.page", false).pages, 2);
    let summary = keeper.crawl(
        &["gone.vibekit.page", "held.vibekit.page", LAB].map(|host| format!("http://{host}/")),
    );
    assert_eq!((summary.refused[&Code::OptedOut], summary.requests), (3, 0));
    assert_eq!(keeper.opt_out("shop.vibekit.page", false).pages, 2);
    assert_eq!(keeper.pages_of("vibekit.page"), ["http://rest.vibekit.page/"]);

    keeper.pass(29 * DAY);
    assert_eq!(keeper.open().purge().unwrap().opt_outs, 4);
    let log = keeper.log();
    for host in
        ["gone.vibekit.page", "blog.vibekit.page", "shop.vibekit.page", "held.vibekit.page", LAB]
    {
        assert_eq!(has(&log, &format!("{host}/a")), host.starts_with("held"), "{host}");
    }
    verified(&log, Some(&old_log));

    keeper.open().hold("held.vibekit.page", false, None).unwrap();
    assert_eq!(keeper.opt_out("vibekit.page", true).pages, 1);
    keeper.pass(DAY);
    keeper.open().purge().unwrap();
    keeper.pass(28 * DAY);
    keeper.open().purge().unwrap();
    let last = keeper.log();
    assert!(
        !has(&last, "vibekit.page/a") && verified(&last, Some(&log)).conduct.erasures.len() == 6
    );
}

fn suffix_moves_and_rests_and_budgets_carry_over(store: Store) {
    let (keeper, _) = Keeper::released(store, "moved");
    // The profile gives a domain 30 requests a day. `vibekit.page` has had 20, and the two hosts of
    // `deta.app` 8.
    let requests = keeper.visit(&["many.deta.app"]);
    assert_eq!(requests.len(), 30 - 8);
    let seeds = ["a", "b", "c", "d"].map(|name| format!("http://{name}.shop.vibekit.page/"));
    assert_eq!(keeper.crawl(&seeds).requests, 30 - 20);
    // A visit has three pages, of which `blog` has had two.
    let seeds = ["/x", "/y"].map(|path| format!("http://blog.vibekit.page{path}"));
    assert_eq!(keeper.crawl(&seeds).requests, 1);

    let is_resting = |days| {
        !keeper.resume_after(days * DAY).iter().any(|request| request.host == "rest.vibekit.page")
    };
    assert_eq!([is_resting(29), is_resting(30), is_resting(1)], [true, true, false]);
    assert!(
        audited(&keeper.log()).iter().any(|record| matches!(record.event(), Event::Moved { .. }))
    );
}

/// Its deadline has passed by then, which is a breach in its own site alone.
fn an_opt_out_that_the_first_rules_kept_to_its_site_is_extended_at_the_upgrade(store: Store) {
    let (keeper, old_log) = Keeper::released(store, "moved");
    keeper.pass(40 * DAY);
    keeper.open().purge().unwrap();
    assert!(!has(&keeper.log(), "rit.edu/a"));
    assert_eq!(urls(&keeper.removals()).iter().filter(|url| url.contains("rit.edu")).count(), 1);
    verified(&keeper.log_of(LAB), Some(&old_log));
    assert_eq!(broken(&audit(&keeper.log_of("www.rit.edu"), None)), [Promise::LogErasure]);
}

fn a_hold_that_the_first_rules_kept_to_its_site_is_extended_too(store: Store) {
    let (keeper, old_log) = Keeper::released(store, "moved");
    keeper.sql(&format!("INSERT INTO holds VALUES ('{LAB}', '{LAB}')")).unwrap();
    keeper.resume_after(29 * DAY);
    keeper.pass(9 * DAY);
    let log = keeper.log_of("www.rit.edu");
    assert!(has(&log, "www.rit.edu/a") && verified(&log, Some(&old_log)).conduct.erasures[0].held);
}

fn respelt_url_is_one_page_and_waits_for_its_revisit(store: Store) {
    let (keeper, _) = Keeper::released(store, "moved");
    let visit = |days| {
        Vec::from_iter(
            keeper.resume_after(days * DAY).into_iter().filter(|it| it.path.contains("a%5Eb")),
        )
    };
    assert_eq!([visit(7).len(), visit(1).len()], [1, 0]);
    assert_eq!(
        keeper.pages_of("caret.example"),
        ["http://caret.example/", "http://caret.example/a%5Eb"]
    );

    // A row keeps its id even where no upgrade has seen the new spelling.
    keeper.sql("UPDATE tasks SET task = replace(task, 'a%5Eb', 'a%5Ec')").unwrap();
    assert_eq!(
        keeper.resume_after(7 * DAY).iter().filter(|request| request.path == "/a%5Ec").count(),
        1
    );
}
