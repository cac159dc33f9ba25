//! Gaps, pauses and budgets, over restarts.

use std::time::Duration;

use knigge::policy::{Code, Scope};

use crate::bot::{Bot, DAY, HOME, HOUR, MINUTE, SECOND, gaps, is_page, numbered, site};
use crate::support::{Reply, Request};

/// The first request for `/1` is turned away with this status and Retry-After.
fn overloaded_once(preset: &str, status: u16, retry_after: Option<&'static str>) -> Bot {
    let pages = move |request: &Request| match (request.path.as_str(), request.repeats) {
        ("/1", 0) => retry_after
            .iter()
            .fold(Reply::status(status), |reply, value| reply.header("Retry-After", value)),
        _ => Reply::page(),
    };
    Bot::new(preset, site("", pages))
}

#[test]
fn crawl_delay_spaces_every_request_whether_from_links_or_a_sitemap() {
    let robots = "User-agent: *\nCrawl-delay: 2\nSitemap: http://a.example/map.txt";
    let pages = |request: &Request| match request.path.as_str() {
        "/map.txt" => Reply::text(numbered("http://a.example/listed", 3).join("\n")),
        _ => Reply::links(numbered("/linked", 3)),
    };
    let bot = Bot::new("ai-search", site(robots, pages));
    bot.crawl(&[HOME]);
    assert_eq!(bot.stored_urls().len(), 7);
    assert_eq!(gaps(&bot.web.requests()), [2 * SECOND; 9]);
}

#[test]
fn the_gap_holds_for_each_hostname_or_for_the_whole_site() {
    for (preset, gap, end) in [("search-index", 2, 4), ("ai-search", 1, 5)] {
        let bot = Bot::new(preset, site("", |_| Reply::page()));
        let start = bot.now();
        bot.crawl(&[HOME, "http://www.a.example/"]);
        let requests = bot.web.requests();
        let own: Vec<Request> =
            requests.iter().filter(|request| request.host == "a.example").cloned().collect();
        assert!(gaps(&own).iter().all(|found| *found >= gap * SECOND), "{preset}");
        assert_eq!((requests.len(), requests[5].at.since(start)), (6, end * SECOND), "{preset}");
    }
}

#[test]
fn retry_after_holds_back_the_whole_host_for_exactly_that_long() {
    for status in [429, 503] {
        let bot = overloaded_once("rfc9309", status, Some("3"));
        bot.crawl(&numbered(HOME, 2));
        assert_eq!(gaps(&bot.page_requests()), [3 * SECOND, SECOND]);
        assert_eq!(bot.stored_urls(), numbered(HOME, 2));
    }
}

#[test]
fn retry_after_is_read_in_each_date_format() {
    for date in [
        "Tue, 03 Mar 2026 12:00:20 GMT",
        "Tuesday, 03-Mar-26 12:00:20 GMT",
        "Tue Mar  3 12:00:20 2026",
    ] {
        let bot = overloaded_once("rfc9309", 429, Some(date));
        bot.crawl(&numbered(HOME, 2));
        assert_eq!(bot.page_requests()[1].at, "2026-03-03T12:00:20Z".parse().unwrap(), "{date}");
    }
}

#[test]
fn an_unusable_retry_after_gives_the_ordinary_back_off() {
    for value in [Some("-5"), Some("soon"), None] {
        let mut bot = overloaded_once("rfc9309", 429, value);
        bot.crawl.max_wait = Some(HOUR);
        bot.crawl(&numbered(HOME, 2));
        assert_eq!(gaps(&bot.page_requests()), [MINUTE, SECOND], "{value:?}");
    }
}

#[test]
fn a_pause_outlives_a_restart() {
    let bot = overloaded_once("search-index", 429, Some("7200"));
    bot.crawl(&numbered(HOME, 2));
    let (asked, status) = (bot.page_requests()[0].at, bot.status());
    assert_eq!(
        (status.waiting[0].until, status.waiting[0].reason),
        (asked + 2 * HOUR, Some(Code::RetryAfter))
    );
    bot.crawl(&["http://a.example/new"]);
    assert!(bot.resume_after(2 * HOUR - MINUTE).is_empty());
    assert_eq!(bot.resume_after(MINUTE).len(), 3);
}

#[test]
fn back_off_doubles_on_each_repeat() {
    for (status, first) in [(429, HOUR), (503, 10 * MINUTE)] {
        let mut bot = Bot::new("search-index", site("", move |_| Reply::status(status)));
        bot.crawl.max_wait = Some(8 * HOUR);
        bot.crawl_until(&numbered(HOME, 5), || bot.page_requests().len() == 4);
        assert_eq!(gaps(&bot.page_requests()), [first, 2 * first, 4 * first]);
    }
}

#[test]
fn overload_doubles_the_gap() {
    let bot = overloaded_once("search-index", 429, Some("1"));
    bot.crawl(&numbered(HOME, 2));
    assert_eq!(gaps(&bot.page_requests())[0], 4 * SECOND);
}

#[test]
fn a_challenge_is_not_stored_and_rests_the_host_for_thirty_days() {
    let challenges: [fn() -> Reply; 2] = [
        || Reply::status(403).header("cf-mitigated", "challenge"),
        || {
            Reply::html(
                "<title>Just a moment...</title><script>window._cf_chl_opt={}</script><a href=/pass>go</a>",
            )
        },
    ];
    for challenge in challenges {
        let bot = Bot::new("rfc9309", site("", move |_| challenge()));
        assert_eq!(bot.crawl(&numbered(HOME, 2)).answers[&Code::Challenge], 1);
        assert!(bot.resume_after(30 * DAY - HOUR).is_empty());
        assert_eq!((bot.page_paths(), bot.pages().len()), (vec!["/1".to_owned()], 0));
        assert!(!bot.resume_after(HOUR).is_empty());
    }
}

fn count_pages(requests: &[Request]) -> usize {
    requests.iter().filter(|request| is_page(request)).count()
}

#[test]
fn a_first_visit_takes_fifty_pages_and_later_ones_a_quarter_of_the_known() {
    let pages = |request: &Request| match &*request.path {
        "/" => Reply::links(numbered("/", 239)),
        path => Reply::html(format!("<p>Page {path}")),
    };
    let bot = Bot::new("search-index", site("", pages));
    bot.crawl(&[HOME]);
    assert_eq!(bot.page_requests().len(), 50);
    assert_eq!(count_pages(&bot.resume_after(6 * DAY)), 0);
    assert_eq!(count_pages(&bot.resume_after(DAY)), 60);
    assert_eq!(bot.status().waiting[0].reason, Some(Code::VisitBudget));
}

#[test]
fn a_partner_gets_two_hundred_pages() {
    let partner = "[[hosts]]\nnames = ['a.example']\npartner = true";
    let bot = Bot::with("search-index", partner, site("", |_| Reply::page()));
    bot.crawl(&numbered(HOME, 205));
    assert_eq!(bot.page_requests().len(), 200);
}

#[test]
fn all_subdomains_share_three_hundred_requests_in_any_day() {
    let mut bot = Bot::new("search-index", site("", |_| Reply::page()));
    bot.crawl.scope = Scope::Domain;
    let seeds: Vec<String> =
        (1..=7).flat_map(|host| numbered(&format!("http://h{host}.a.example/"), 45)).collect();
    bot.crawl(&seeds);
    assert_eq!(bot.web.requests().len(), 300);
    bot.crawl(&["http://new.a.example/", "http://b.example/"]);
    assert_eq!(bot.web.requests().len(), 303, "only the other domain goes on");
    assert!(bot.resume_after(23 * HOUR).is_empty());
    bot.resume_after(HOUR);
    assert_eq!(bot.stored_urls().len(), 7 * 45 + 2);
    let own: Vec<Request> =
        bot.web.requests().into_iter().filter(|request| request.host != "b.example").collect();
    assert!(own.windows(301).all(|run| run[300].at.since(run[0].at) >= DAY));
}

#[test]
fn a_single_visit_is_two_requests_and_a_rejected_page_is_never_requested_again() {
    let pages = |request: &Request| {
        if request.host == "a.example" { Reply::links(["/1"]) } else { Reply::status(404) }
    };
    let bot = Bot::new("single-visit", site("", pages));
    bot.crawl(&[HOME, "http://b.example/"]);
    assert_eq!(bot.web.requests().len(), 4);
    assert!(bot.resume_after(89 * DAY).is_empty());
    let again: Vec<String> =
        bot.resume_after(DAY + MINUTE).into_iter().map(|request| request.url).collect();
    assert_eq!(again, ["http://a.example/robots.txt", HOME]);
    bot.crawl(&["http://b.example/"]);
    assert!(bot.resume_after(Duration::ZERO).is_empty());
    assert_eq!(bot.web.requests().len(), 6);
}
