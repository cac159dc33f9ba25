//! Fetching and obeying robots.txt (RFC 9309 2.3 to 2.5).

use std::time::Duration;

use knigge::policy::Code;

use crate::bot::{Bot, DAY, HOME, HOUR, MINUTE, gaps, numbered, site};
use crate::support::{Reply, Request};

const BAN_X: &str = "User-agent: *\nDisallow: /x\n";
const BAN_ALL: &str = "User-agent: *\nDisallow: /\n";

/// A site of plain pages whose robots.txt is answered by `robots`.
fn answering(robots: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Bot {
    Bot::with("rfc9309", "fetch.timeout = '2s'", move |request| {
        if request.path == "/robots.txt" { robots(request) } else { Reply::page() }
    })
}

/// The page waits, and is not refused, until robots.txt can be read.
#[track_caller]
fn assert_waits_for_robots(bot: &Bot, pause: Duration) {
    let summary = bot.crawl(&[HOME]);
    assert_eq!(bot.web.paths(), ["/robots.txt"]);
    assert!(summary.refused.is_empty() && bot.status().queued == 1);
    assert!(bot.has_recorded("http://a.example/robots.txt", Code::RobotsUnreachable));
    bot.web.replace_handler(site("", |_| Reply::page()));
    bot.resume_after(pause);
    assert_eq!(bot.web.paths(), ["/robots.txt", "/robots.txt", "/"]);
}

#[test]
fn a_server_error_or_429_postpones_every_page_and_its_body_is_not_parsed() {
    for status in [500, 503, 429] {
        let bot = answering(move |_| {
            Reply::status(status).body("text/html", "User-agent: *\nAllow: /\n")
        });
        assert_waits_for_robots(&bot, MINUTE);
    }
}

#[test]
fn a_timeout_or_a_closed_connection_means_unreachable_and_not_disallowed() {
    for silence in [Duration::ZERO, Duration::from_secs(4)] {
        let bot = answering(move |_| {
            std::thread::sleep(silence);
            Reply::raw(|_| Ok(()))
        });
        assert_waits_for_robots(&bot, MINUTE);
        assert!(bot.has_recorded("http://a.example/robots.txt", Code::NoAnswer));
    }
}

#[test]
fn a_challenge_in_place_of_the_file_is_not_taken_for_an_empty_file() {
    let body = "<html><script src='https://a.token.awswaf.com/challenge.js'></script></html>";
    let bot = answering(move |_| {
        Reply::status(202).header("x-amzn-waf-action", "challenge").body("text/html", body)
    });
    assert_waits_for_robots(&bot, 30 * DAY);
    assert!(bot.has_recorded("http://a.example/robots.txt", Code::Challenge));
}

#[test]
fn a_redirect_that_the_crawler_will_not_follow_is_no_permission() {
    for target in
        ["ftp://a.example/robots.txt", "http://kim:secret@b.example/robots.txt", "/robots.txt"]
    {
        let bot = answering(move |_| Reply::redirect(target));
        bot.crawl(&[HOME]);
        assert_eq!(bot.web.urls(), ["http://a.example/robots.txt"], "{target}");
        assert_eq!(bot.status().queued, 1, "{target}");
        assert!(bot.has_recorded(HOME, Code::RobotsUnreachable), "{target}");
    }
}

#[test]
fn a_missing_file_allows_pages() {
    for status in [404, 410] {
        let bot = answering(move |_| Reply::status(status).body("text/plain", BAN_ALL));
        bot.crawl(&[HOME]);
        assert_eq!(bot.stored_urls(), [HOME]);
    }
}

#[test]
fn a_forbidden_file_allows_or_denies_as_the_preset_promises() {
    for (preset, pages) in
        [("search-index", 1), ("single-visit", 0), ("ai-search", 0), ("rfc9309", 1)]
    {
        let bot =
            Bot::new(
                preset,
                |request| if request.path == "/" { Reply::page() } else { Reply::status(403) },
            );
        bot.crawl(&[HOME]);
        assert_eq!(bot.page_paths().len(), pages, "{preset}");
    }
}

/// The file lies at the end of a chain of redirects, the third of which leads to another origin.
fn behind_redirects(count: u32) -> Bot {
    Bot::new("rfc9309", move |request| {
        let hop = request.path.strip_prefix("/hop").map(|hop| hop.parse().unwrap());
        match hop.or((request.path == "/robots.txt").then_some(0)) {
            Some(hop) if hop == count => Reply::text(BAN_X),
            Some(2) => Reply::redirect("https://b.example/hop3"),
            Some(hop) => Reply::redirect(&format!("/hop{}", hop + 1)),
            None => Reply::page(),
        }
    })
}

#[test]
fn five_redirects_are_followed_and_their_end_governs_the_first_origin() {
    let bot = behind_redirects(5);
    let summary = bot.crawl(&["http://a.example/x", "http://a.example/y"]);
    assert_eq!(bot.web.paths(), ["/robots.txt", "/hop1", "/hop2", "/hop3", "/hop4", "/hop5", "/y"]);
    assert_eq!(summary.refused[&Code::RobotsDisallow], 1);
}

#[test]
fn a_sixth_redirect_leaves_the_file_unreachable() {
    let bot = behind_redirects(6);
    bot.crawl(&["http://a.example/y"]);
    assert_eq!(bot.web.paths(), ["/robots.txt", "/hop1", "/hop2", "/hop3", "/hop4", "/hop5"]);
}

#[test]
fn a_file_reached_on_another_origin_does_not_govern_that_origin() {
    let bot = Bot::new("rfc9309", |request| match request.url.as_str() {
        "http://a.example/robots.txt" => Reply::redirect("http://b.example/robots.txt?site=a"),
        "http://b.example/robots.txt?site=a" => Reply::text(BAN_X),
        "http://b.example/robots.txt" => Reply::text("User-agent: *\nDisallow: /y\n"),
        _ => Reply::page(),
    });
    bot.crawl(&["http://a.example/x", "http://a.example/y"]);
    bot.crawl(&["http://b.example/x", "http://b.example/y"]);
    assert_eq!(bot.stored_urls(), ["http://a.example/y", "http://b.example/x"]);
}

#[test]
fn each_scheme_and_port_has_its_own_rules_and_a_default_port_is_no_other_origin() {
    let bot = answering(|request| match request.url.as_str() {
        "http://a.example/robots.txt" => Reply::text(BAN_X),
        "https://a.example/robots.txt" => Reply::text("User-agent: *\nDisallow: /y\n"),
        _ => Reply::text(BAN_ALL),
    });
    bot.crawl(&[
        "http://a.example/x",
        "http://a.example:80/y",
        "https://a.example:443/x",
        "https://a.example/y",
    ]);
    bot.crawl(&["http://a.example:8080/x", "http://a.example:8080/y"]);
    assert_eq!(bot.stored_urls(), ["http://a.example/y", "https://a.example/x"]);
    assert_eq!(bot.web.requests().len(), 3 + 2);
}

#[test]
fn rules_are_utf_8_whatever_the_charset_label() {
    let bot = answering(|_| {
        Reply::status(200).body("text/plain; charset=klingon", "User-agent: *\nDisallow: /bücher")
    });
    bot.crawl(&["http://a.example/bücher", "http://a.example/hefte"]);
    assert_eq!(bot.page_paths(), ["/hefte"]);
}

#[test]
fn the_last_line_of_499_kib_is_obeyed() {
    let padding = format!("# {}\n", "-".repeat(1021)).repeat(499);
    let bot = answering(move |_| Reply::text(format!("User-agent: *\n{padding}Disallow: /x")));
    bot.crawl(&["http://a.example/x", "http://a.example/y"]);
    assert_eq!(bot.page_paths(), ["/y"]);
}

#[test]
fn a_change_takes_hold_within_a_day_of_a_running_crawl() {
    let mut bot = answering(|request| {
        Reply::text(if request.repeats == 0 {
            "User-agent: *\nCrawl-delay: 18000\n"
        } else {
            BAN_ALL
        })
    });
    bot.crawl.max_wait = Some(6 * HOUR);
    let end = bot.now() + 36 * HOUR;
    bot.crawl_until(&numbered(HOME, 8), || bot.now() > end);
    assert_eq!(bot.web.paths(), ["/robots.txt", "/1", "/2", "/3", "/4", "/robots.txt"]);
    assert_eq!(gaps(&bot.web.requests()), [5 * HOUR; 5]);
}

#[test]
fn twenty_queued_urls_share_one_slow_request_and_its_404() {
    let bot = answering(|_| {
        std::thread::sleep(Duration::from_millis(300));
        Reply::status(404)
    });
    let seeds = numbered(HOME, 20);
    bot.crawl(&seeds);
    assert_eq!(bot.web.urls(), [vec![format!("{HOME}robots.txt")], seeds].concat());
    // The clock stands still while a request is under way, so a page sent before the answer would
    // show no gap.
    assert!(!gaps(&bot.web.requests()).contains(&Duration::ZERO));
}

#[test]
fn a_redirect_to_a_banned_path_is_not_followed() {
    let bot = Bot::new("rfc9309", site(BAN_X, |_| Reply::redirect("/x")));
    bot.crawl(&[HOME]);
    assert_eq!(bot.page_paths(), ["/"]);
    assert!(bot.has_recorded("http://a.example/x", Code::RobotsDisallow));
}

#[test]
fn the_target_of_a_redirect_that_bans_everything_sees_only_the_request_for_its_rules() {
    let bot = Bot::new("rfc9309", |request| match request.url.as_str() {
        HOME => Reply::redirect("http://b.example/"),
        "http://b.example/robots.txt" => Reply::text(BAN_ALL),
        _ => Reply::status(404),
    });
    bot.crawl(&[HOME]);
    assert_eq!(
        bot.web.urls(),
        ["http://a.example/robots.txt", HOME, "http://b.example/robots.txt"]
    );
}

#[test]
fn a_banned_seed_is_not_requested() {
    let bot = Bot::new("rfc9309", site(BAN_X, |_| Reply::page()));
    let summary = bot.crawl(&["http://a.example/x"]);
    assert_eq!(bot.web.paths(), ["/robots.txt"]);
    assert_eq!(summary.refused[&Code::RobotsDisallow], 1);
}

#[test]
fn a_page_in_place_of_robots_txt_leaves_no_text_in_the_log() {
    let page = "Notice: undefined index\n<title>Rota</title><p>Open on Monday.</p>\nUser-agent: *\nDisallow: /x\n";
    let bot = Bot::new("rfc9309", move |_| Reply::html(page));
    assert_eq!(bot.crawl(&["http://a.example/x"]).refused[&Code::RobotsDisallow], 1);
    let state = std::fs::read(bot.state_folder().join("state.sqlite")).unwrap();
    assert!(!state.windows(6).any(|bytes| bytes == b"Monday"));
}
