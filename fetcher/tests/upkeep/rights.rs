//! Erasing and restricting single pages.

use knigge::gate::{Response, Verdict};
use knigge::policy::{Code, Url};
use knigge_conformance::verify::Promise;

use crate::bot::{DAY, HOUR, is_page, site};
use crate::keeper::{Keeper, NONE, Store, audit, broken, urls, verified};
use crate::support::{Reply, Request};

in_both_stores! {
    an_erased_page_is_gone_with_its_copies_and_entries_and_the_site_goes_on,
    a_prefix_erases_what_is_found_later_too,
    a_hold_keeps_the_entries_of_an_erased_page_until_it_ends,
    a_restricted_page_is_kept_but_withheld_until_the_last_restriction_is_lifted,
    an_answer_in_flight_stores_and_logs_nothing_of_its_page,
    a_restore_brings_back_no_erased_or_restricted_page,
    a_page_that_is_erased_after_its_deadline_is_a_breach,
}

const KIM: &str = "http://a.example/team/kim";

/// Kim's page has a copy and an old address that redirects to it.
fn team(request: &Request) -> Reply {
    match request.path.as_str() {
        "/" => Reply::links(["/team/kim", "/team/lee", "/print/kim", "/old-kim", "/news"]),
        "/team/kim" | "/print/kim" => Reply::html("<title>Kim</title><p>All about Kim."),
        "/old-kim" => Reply::redirect("/team/kim"),
        "/news" => Reply::links(["/team/new"]),
        _ => Reply::page(),
    }
}

fn crawled(store: Store) -> Keeper {
    let keeper = Keeper::new(store, "");
    keeper.web.replace_handler(site("", team));
    keeper.visit(&["a.example"]);
    keeper
}

fn paths(requests: Vec<Request>) -> Vec<String> {
    let mut paths = Vec::from_iter(requests.into_iter().filter(is_page).map(|it| it.path));
    paths.sort();
    paths
}

fn at_a(paths: &[&str]) -> Vec<String> {
    paths.iter().map(|path| format!("http://a.example{path}")).collect()
}

fn names_kim(log: &[u8]) -> bool {
    str::from_utf8(log).unwrap().contains("kim")
}

fn url(text: &str) -> [Url; 1] {
    [text.parse().unwrap()]
}

fn an_erased_page_is_gone_with_its_copies_and_entries_and_the_site_goes_on(store: Store) {
    let keeper = crawled(store);
    let (before, start) = (keeper.log(), keeper.now());
    // The person names the copy, in another spelling than the crawler knows.
    let order = keeper.erase("https://www.a.example/print/kim/?utm_source=mail", false);
    assert_eq!((order.pages, order.due), (1, start + 30 * DAY));
    assert!(order.content_erased.is_some() && order.log_erased.is_some());
    assert_eq!(keeper.stored_urls(), at_a(&["/", "/news", "/team/lee", "/team/new"]));
    let removals = keeper.removals();
    assert_eq!(
        (urls(&removals), &removals[0]["reason"]),
        (vec![KIM.into()], &"page_erased".into())
    );
    assert!(names_kim(&before) && !names_kim(&keeper.log()));
    assert_eq!(verified(&keeper.log(), Some(&before)).conduct.orders.len(), 1);

    let gate = keeper.open().gate().clone();
    let why = gate.why(&url(KIM)[0]).unwrap();
    assert_eq!((why.is_known, why.outlook.reasons[0].code()), (false, Code::PageErased));
    assert!(gate.recrawl(&url(KIM)[0]).unwrap_err().to_string().contains("erased on request"));
    assert!(
        matches!(gate.ask(&url(KIM)[0]).unwrap(), Verdict::No(it) if it[0].code() == Code::PageErased)
    );
    keeper.crawl(&[KIM]);
    assert_eq!(keeper.erase(KIM, false).pages, 0);

    let again = keeper.resume_after(29 * DAY);
    assert_eq!(paths(again), ["/", "/news", "/team/lee", "/team/new"]);
    assert_eq!((keeper.removals().len(), keeper.status().orders.len()), (0, 0));
    let after = keeper.log();
    assert!(!names_kim(&after));
    assert!(verified(&after, Some(&before)).conduct.of(Promise::BarredPage).checked >= 4);
}

fn a_prefix_erases_what_is_found_later_too(store: Store) {
    let keeper = crawled(store);
    assert_eq!(keeper.erase("http://a.example/team/", true).pages, 3);
    keeper.web.replace_handler(site("", |_| Reply::links(["/team/newer", "/team", "/teams"])));
    assert_eq!(paths(keeper.resume_after(8 * DAY)), ["/", "/news", "/teams"]);
    assert!(!String::from_utf8(keeper.log()).unwrap().contains("/team/"));

    // The rest of the site needs its rules.
    keeper.erase("http://a.example/", true);
    keeper.pass(8 * DAY);
    assert_eq!((keeper.visit(NONE).len(), keeper.stored_urls().len()), (0, 0));
    let refused = keeper.open().gate().erase(&url("http://a.example/robots.txt"), false);
    assert!(refused.unwrap_err().to_string().contains("holds the site's rules"));
    keeper.records();
}

fn a_hold_keeps_the_entries_of_an_erased_page_until_it_ends(store: Store) {
    let keeper = crawled(store);
    keeper.open().hold("www.a.example", true, None).unwrap();
    let order = keeper.erase(KIM, false);
    assert!(order.content_erased.is_some() && order.log_erased.is_none());
    keeper.resume_after(29 * DAY);
    keeper.resume_after(11 * DAY);
    let held = keeper.log();
    assert!(names_kim(&held) && verified(&held, None).conduct.orders[0].held);

    keeper.open().hold("www.a.example", false, None).unwrap();
    keeper.pass(3 * DAY);
    assert_eq!(broken(&audit(&keeper.log(), None)), [Promise::LogErasure]);
    keeper.open().purge().unwrap();
    assert!(!names_kim(&keeper.log()) && keeper.status().orders.is_empty());
    assert!(audit(&keeper.log(), Some(&held)).integrity.passed());
}

fn a_restricted_page_is_kept_but_withheld_until_the_last_restriction_is_lifted(store: Store) {
    let keeper = crawled(store);
    let stored = |keeper: &Keeper| keeper.stored_urls().contains(&KIM.into());
    let archived = || keeper.open().export_warc(&Default::default(), std::io::sink()).unwrap();
    let (whole, all) = (keeper.pages(), archived());
    for case in ["A", "B"] {
        assert_eq!(keeper.case(case, HOUR).restrict(&url(KIM), false).unwrap()[0].pages, 1);
    }
    assert_eq!((stored(&keeper), archived(), keeper.status().pages), (false, all - 1, all));
    assert_eq!(keeper.removals()[0]["reason"], "page_restricted");
    assert_eq!(paths(keeper.resume_after(8 * DAY)), ["/", "/news", "/team/lee", "/team/new"]);

    let unclear = keeper.open().gate().lift(&url(KIM), false).unwrap_err().to_string();
    assert!(unclear.contains("for case A and for case B"), "{unclear}");
    keeper.case("a", HOUR).lift(&url(KIM), false).unwrap();
    assert!(!stored(&keeper) && keeper.removals().len() == 1);
    assert!(keeper.case("A", HOUR).lift(&url(KIM), false).is_err());

    keeper.pass(HOUR);
    let mut since = knigge::Filter::default();
    since.since = Some(keeper.now());
    keeper.open().gate().lift(&url(KIM), false).unwrap();
    assert_eq!(keeper.open().export_pages(&since, std::io::sink()).unwrap(), 1);
    let kim =
        |pages: Vec<serde_json::Value>| pages.into_iter().find(|it| it["url"] == KIM).unwrap();
    assert_eq!(kim(keeper.pages())["fetched"], kim(whole)["fetched"]);
    assert!(keeper.removals().is_empty() && keeper.status().cases.is_empty());
    assert!(paths(keeper.resume_after(8 * DAY)).contains(&"/team/kim".into()));
}

fn an_answer_in_flight_stores_and_logs_nothing_of_its_page(store: Store) {
    let keeper = crawled(store);
    let gate = keeper.open().gate().clone();
    for (path, status) in [("/kim-1", 200), ("/kim-2", 429)] {
        keeper.pass(HOUR);
        let page = url(&format!("http://a.example{path}"));
        let Verdict::Go(permit) = gate.ask(&page[0]).unwrap() else { panic!("{path} must wait") };
        gate.erase(&page, false).unwrap();
        let headers =
            [("Content-Type", "text/html"), ("ETag", "\"kim-0\""), ("Retry-After", "7200")];
        let response = Response::decoded(&page[0], status, headers, "<title>Kim</title>");
        let outcome = permit.finish(response).unwrap();
        assert_eq!(outcome.reasons()[0].code(), Code::PageErased);
        assert!(outcome.page().is_none() && outcome.view().is_none());
        assert_eq!(outcome.rest() == 2 * HOUR, status == 429);
    }
    assert!(!String::from_utf8(keeper.log()).unwrap().contains("kim-"));
    keeper.resume_after(8 * DAY);
}

fn a_restore_brings_back_no_erased_or_restricted_page(store: Store) {
    let mut keeper = crawled(store);
    let backups = [keeper.back_up(), keeper.back_up()];
    keeper.pass(DAY);
    keeper.case("A", HOUR).erase(&url(KIM), false).unwrap();
    keeper.case("B", HOUR).restrict(&url("http://a.example/team/lee"), false).unwrap();
    let export = keeper.log();
    for (backup, is_crawled_on) in backups.iter().zip([false, true]) {
        keeper.pass(DAY);
        keeper.restore(backup);
        if is_crawled_on {
            keeper.crawl(&["http://a.example/other"]);
            keeper.case("C", HOUR).hold("b.example", true, None).unwrap();
        }
        let found = keeper.try_recover(Some(&export), false).unwrap().log.unwrap();
        assert_eq!((found.orders, found.is_continued), (2, !is_crawled_on));
        assert!(keeper.stored_urls().iter().all(|it| !it.contains("kim") && !it.contains("lee")));
        let cases = Vec::from_iter(keeper.status().cases.into_iter().map(|it| it.case));
        assert_eq!(cases[..2], ["A", "B"]);
        assert!(!names_kim(&keeper.log()));
        verified(&keeper.log(), (!is_crawled_on).then_some(&export));
    }
    assert!(paths(keeper.resume_after(8 * DAY)).iter().all(|it| !it.contains("kim")));
}

fn a_page_that_is_erased_after_its_deadline_is_a_breach(store: Store) {
    let keeper = crawled(store);
    keeper.pass(40 * DAY);
    keeper.case("A", 4 * DAY).erase(&url("http://a.example/news"), false).unwrap();
    assert_eq!(broken(&audit(&keeper.log(), None)), [Promise::Delisting]);
    keeper.case("B", 31 * DAY).erase(&url(KIM), false).unwrap();
    let late = [Promise::Delisting, Promise::ContentErasure, Promise::LogErasure];
    assert_eq!(broken(&audit(&keeper.log(), None)), late);
    // An index must still be able to learn of it.
    keeper.open().purge().unwrap();
    assert!(urls(&keeper.removals()).contains(&KIM.into()));
}
