//! What `Gate::why` says, beside what the crawl then does.

use knigge::gate::Why;
use knigge::policy::{Code, Kind, Next, Reason, Store as Amount};

use crate::bot::{Bot, DAY, HOME, HOUR, site};
use crate::keeper::{Keeper, Store};
use crate::support::{Reply, Request};

in_both_stores! {
    why_tells_what_became_of_each_kind_of_url_and_changes_nothing,
    why_searches_a_long_chain_only_so_far,
}

fn why(bot: &Bot, url: &str) -> Why {
    bot.try_open().unwrap().gate().why(&url.parse().unwrap()).unwrap()
}

fn codes(reasons: &[Reason]) -> Vec<Code> {
    reasons.iter().map(Reason::code).collect()
}

fn web(request: &Request) -> Reply {
    match &*request.path {
        "/" => Reply::links(["/~a_b!%20", "/private", "/a.pdf", "/hidden", "/reserved", "/gone"]),
        "/hidden" => Reply::page().header("X-Robots-Tag", "noindex"),
        "/reserved" => Reply::page().header("TDM-Reservation", "1"),
        "/gone" => Reply::status(404),
        "/map" => Reply::status(200).body("application/xml", "<urlset></urlset>"),
        _ => Reply::page(),
    }
}

fn why_tells_what_became_of_each_kind_of_url_and_changes_nothing(store: Store) {
    let keeper = Keeper::new(store, "");
    let robots = "User-agent: *\nDisallow: /private\nSitemap: http://a.example/map";
    keeper.web.replace_handler(site(robots, web));
    keeper.crawl(&[HOME, "http://out.example/"]);
    keeper.opt_out("out.example", true);
    keeper.pass(HOUR);
    let before = (keeper.status().log_entries, keeper.web.requests().len());
    let of = |path: &str| why(&keeper, &format!("http://a.example{path}"));

    let page = why(&keeper, "HTTP://A.Example.:80/%7ea_b!%20#top");
    let asked =
        keeper.web.requests().into_iter().find(|it| it.url == page.url.as_str()).unwrap().at;
    let kept = page.outlook.kept.unwrap();
    assert_eq!((kept.store, page.fetched), (Amount::Full, Some(asked)));
    assert_eq!((kept.expires, page.outlook.at), (asked + 365 * DAY, Some(asked + 7 * DAY)));
    assert_eq!(page.answer.unwrap().status, Some(200));
    assert_eq!(page.outlook.first.unwrap().path(), "/robots.txt");

    assert_eq!(of("/reserved").outlook.kept.unwrap().store, Amount::Metadata);
    assert!(of("/hidden").outlook.kept.is_none());
    assert!(codes(&of("/hidden").answer.unwrap().reasons).contains(&Code::Noindex));
    assert_eq!(of("/gone").answer.unwrap().status, Some(404));
    assert_eq!(of("/map").kind, Kind::Sitemap);
    assert_eq!(codes(&of("/map").answer.unwrap().reasons), [Code::SitemapRead]);
    for (url, is_known, code, line, next) in [
        ("http://a.example/private", true, Code::RobotsDisallow, Some(2), Next::Reconsider),
        ("http://a.example/private/x", false, Code::RobotsDisallow, Some(2), Next::Reconsider),
        ("http://a.example/a.pdf", true, Code::ExcludedType, None, Next::Never),
        ("http://a.example/unseen", false, Code::RobotsNoMatch, None, Next::Request),
        ("http://new.example/", false, Code::RobotsNeeded, None, Next::Request),
        ("http://out.example/", false, Code::OptedOut, None, Next::Never),
        ("http://new.out.example/", false, Code::OptedOut, None, Next::Never),
    ] {
        let Why { is_known: known, outlook, answer, .. } = why(&keeper, url);
        let rule = &outlook.reasons[0];
        assert_eq!((known, rule.code(), rule.line(), outlook.next), (is_known, code, line, next));
        assert!(outlook.kept.is_none(), "{url}");
        assert_eq!(
            answer.is_some(),
            url == "http://out.example/",
            "its entries are not yet erased"
        );
    }
    assert_eq!(why(&keeper, "https://www.a.example/gone/").similar, [of("/gone").url]);
    assert_eq!((keeper.status().log_entries, keeper.web.requests().len()), before);

    keeper.open().gate().pause("a.example", None).unwrap();
    assert_eq!((of("/").outlook.next, of("/").outlook.at), (Next::AwaitResume, None));
    keeper.open().gate().resume("a.example").unwrap();

    keeper.web.replace_handler(site("User-agent: *\n\nDisallow: /~", web));
    keeper.resume_after(7 * DAY);
    let page = of("/~a_b!%20");
    assert!(page.outlook.kept.is_none() && page.answer.is_some());
    assert_eq!((page.outlook.reasons[0].line(), page.review[0].line()), (Some(3), Some(3)));
}

fn why_searches_a_long_chain_only_so_far(store: Store) {
    let keeper = Keeper::new(store, "");
    keeper.crawl(&[HOME]);
    let lengthen = |by: u32| {
        let sql = format!("UPDATE sites SET entries = entries + {by} WHERE site = 'a.example'");
        keeper.sql(&sql).unwrap();
        why(&keeper, HOME)
    };
    assert!(lengthen(199_000).answer.is_some());
    let far = lengthen(1000);
    assert_eq!((far.answer, far.earlier_answer), (None, Some(Code::Fetched)));
    // The entries that were made up above.
    keeper.sql("INSERT INTO tallies VALUES (99, 'entries', '', 200000)").unwrap();
}

#[test]
fn why_finds_the_pages_of_the_first_release_before_the_upgrade() {
    let (keeper, _) = Keeper::released(Store::Folder, "moved");
    let lines = std::fs::read(crate::keeper::fixture("moved/pages.jsonl")).unwrap();
    for url in crate::keeper::urls(&crate::bot::json_lines(&lines)) {
        let why = why(&keeper, &url);
        assert!(why.outlook.kept.is_some() && why.fetched.is_some(), "{url}");
    }
}
