//! What is stored, and what becomes of it when the site changes its mind.

use knigge::policy::Code;
use serde_json::json;

use crate::bot::{Bot, DAY, HOME, HOUR, MINUTE, SECOND, is_page, profile, site};
use crate::support::{Reply, Request, gzip};

const MODIFIED: &str = "Mon, 02 Mar 2026 08:00:00 GMT";

/// A page with validators, which answers 304 to a request that has them.
fn unchanging(request: &Request) -> Reply {
    if request.header("if-none-match") == Some("\"v1\"") {
        return Reply::status(304);
    }
    let page = Reply::html(gzip("<title>Rota</title><p>Open on Monday."))
        .header("Content-Encoding", "gzip");
    page.header("ETag", "\"v1\"").header("Last-Modified", MODIFIED)
}

fn with_tdmrep(
    file: &'static str,
    pages: fn(&Request) -> Reply,
) -> impl Fn(&Request) -> Reply + Send + Sync {
    move |request| match request.path.as_str() {
        "/robots.txt" => Reply::status(404),
        "/.well-known/tdmrep.json" => Reply::status(200).body("application/json", file),
        _ => pages(request),
    }
}

#[test]
fn a_revisit_is_conditional_and_304_keeps_the_page() {
    let bot = Bot::new("ai-search", site("", unchanging));
    bot.crawl(&[HOME]);
    assert!(bot.resume_after(7 * DAY - HOUR).is_empty());
    bot.resume_after(HOUR);
    let [first, second] = &bot.page_requests()[..] else { panic!("{:?}", bot.web.urls()) };
    assert_eq!(
        (first.header("accept-encoding"), first.header("if-none-match")),
        (Some("gzip, br, zstd"), None)
    );
    assert_eq!(second.header("if-modified-since"), Some(MODIFIED));
    assert!(bot.has_recorded(HOME, Code::NotModified));
    assert_eq!(bot.pages()[0]["text"], "Open on Monday.");
    assert!(bot.removals().is_empty());
}

#[test]
fn a_month_of_following_revisits_weekly() {
    let mut bot = Bot::new("search-index", site("", unchanging));
    bot.crawl.max_wait = None;
    let (start, end) = (bot.now(), bot.now() + 30 * DAY);
    bot.crawl_until(&[HOME], || bot.now() >= end);
    let days: Vec<u64> =
        bot.page_requests().iter().map(|page| page.at.since(start).as_secs() / 86_400).collect();
    assert_eq!(days, [0, 7, 14, 21, 28]);
    // The two control files are read on each of the 30 days.
    assert_eq!(bot.web.requests().len(), 5 + 2 * 30);
}

#[test]
fn the_first_rule_of_tdmrep_json_applies_and_a_header_supersedes_it() {
    let file = r#"[{"location": "/open/", "tdm-reservation": 0}, {"location": "/", "tdm-reservation": 1}]"#;
    let pages = |request: &Request| match request.path.as_str() {
        "/open/own" | "/open/moved-to" => Reply::page().header("tdm-reservation", "1"),
        "/open/moved" => Reply::redirect("/open/moved-to"),
        _ => Reply::page(),
    };
    let bot = Bot::with("ai-search", "usage.reading = 'standard'", with_tdmrep(file, pages));
    bot.crawl(
        &["open/free", "open/own", "open/moved", "other"].map(|path| format!("{HOME}{path}")),
    );
    assert_eq!(bot.web.paths()[..2], ["/robots.txt", "/.well-known/tdmrep.json"]);
    assert_eq!(bot.stored_urls(), ["http://a.example/open/free"]);
}

/// Stores the home page, and comes back a week later to a changed site.
fn after_change(preset: &str, changed: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Bot {
    let bot = Bot::new(preset, site("", unchanging));
    bot.crawl(&[HOME]);
    assert_eq!(bot.pages()[0]["text"], "Open on Monday.");
    bot.web.replace_handler(changed);
    bot.resume_after(7 * DAY);
    bot
}

#[track_caller]
fn assert_notice(bot: &Bot, keep: &str, reason: &str) {
    let notices: Vec<_> = bot
        .removals()
        .iter()
        .map(|line| json!([line["url"], line["keep"], line["reason"]]))
        .collect();
    assert_eq!(notices, [json!([HOME, keep, reason])]);
    assert_eq!(bot.pages().len(), usize::from(keep != "none"));
}

#[test]
fn a_later_noindex_removes_the_page_even_on_a_304() {
    let bot = after_change(
        "search-index",
        site("", |_| Reply::html("<meta name=robots content=noindex><p>Shut")),
    );
    assert_notice(&bot, "none", "noindex");
    let bot = after_change(
        "search-index",
        site("", |_| Reply::status(304).header("X-Robots-Tag", "noindex")),
    );
    assert_notice(&bot, "none", "noindex");
}

#[test]
fn a_later_refusal_in_robots_txt_removes_the_page_without_a_request_for_it() {
    for (line, reason) in
        [("Disallow: /", "robots_disallow"), ("Content-Signal: search=no", "purpose_refused")]
    {
        let bot = after_change("search-index", site(&format!("User-agent: *\n{line}"), unchanging));
        assert_notice(&bot, "none", reason);
        assert_eq!(bot.page_requests().len(), 1);
    }
}

#[test]
fn a_later_reservation_leaves_what_the_preset_promises() {
    let file = r#"[{"location": "/", "tdm-reservation": 1}]"#;
    let bot = after_change("search-index", with_tdmrep(file, unchanging));
    assert_notice(&bot, "metadata", "tdm_reserved");
    assert_eq!(bot.pages()[0]["title"], "Rota");
    assert!(!bot.pages()[0].to_string().contains("Monday"));
    assert_notice(
        &after_change("ai-search", with_tdmrep(file, unchanging)),
        "none",
        "tdm_reserved",
    );
}

#[test]
fn a_page_that_stays_unreachable_is_deleted_after_a_year() {
    let bot = after_change("search-index", |_| Reply::status(500));
    [119; 3].into_iter().for_each(|days| drop(bot.resume_after(days * DAY)));
    assert_eq!(bot.stored_urls(), [HOME]);
    bot.resume_after(2 * DAY);
    assert_notice(&bot, "none", "expired");
}

#[test]
fn another_profile_is_refused_or_logged() {
    let mut bot = Bot::new("rfc9309", site("", |_| Reply::page().header("tdm-reservation", "1")));
    bot.crawl(&[HOME]);
    assert_eq!(bot.stored_urls(), [HOME]);
    bot.options.profile = Some(profile("ai-search", ""));
    assert!(bot.try_open().unwrap_err().to_string().contains("--change-profile"));
    bot.options.change_profile = true;
    assert!(!bot.resume_after(HOUR).iter().any(is_page));
    let is_change = |event: &_| matches!(event, knigge::policy::log::Event::ProfileChanged { .. });
    assert_eq!(bot.records().iter().filter(|record| is_change(record.event())).count(), 1);
    assert_notice(&bot, "none", "tdm_reserved");
}

#[test]
fn a_page_under_new_refusals_is_exported_again() {
    let bot = Bot::new("search-index", site("", unchanging));
    bot.crawl(&[HOME]);
    let mut filter = knigge::Filter::default();
    filter.since = Some(bot.now() + HOUR);
    let changed = || bot.try_open().unwrap().export_pages(&filter, Vec::new()).unwrap();
    assert_eq!(changed(), 0);
    bot.web.replace_handler(site("User-agent: *\nContent-Signal: ai-train=no", unchanging));
    bot.resume_after(7 * DAY);
    assert_eq!((changed(), &bot.pages()[0]["refused"]), (1, &json!(["ai-train"])));
}

#[test]
fn without_the_key_the_profile_stays() {
    let mut bot = Bot::new("ai-search", site("", unchanging));
    bot.crawl(&[HOME]);
    std::fs::remove_file(bot.state_folder().join("master.key")).unwrap();
    (bot.options.profile, bot.options.change_profile) = (Some(profile("rfc9309", "")), true);
    assert!(bot.try_open().unwrap_err().to_string().contains("master key"));
    (bot.options.profile, bot.options.change_profile) = (None, false);
    assert_eq!(bot.try_open().unwrap().profile().extends(), "ai-search");
}

#[test]
fn a_403_on_robots_txt_removes_stored_pages_where_it_refuses_them() {
    for (preset, stored) in [("ai-search", 0), ("search-index", 1)] {
        let bot = Bot::new(preset, site("", unchanging));
        bot.crawl(&[HOME]);
        bot.web.replace_handler(|request| {
            if is_page(request) { unchanging(request) } else { Reply::status(403) }
        });
        bot.resume_after(7 * DAY);
        assert_eq!((bot.pages().len(), bot.removals().len()), (stored, 1 - stored), "{preset}");
    }
}

#[test]
fn a_seed_with_a_wider_scope_is_read_in_full_again() {
    let mut bot = Bot::new(
        "ai-search",
        site("", |request| match request.header("if-none-match") {
            Some(_) => Reply::status(304),
            None => Reply::links(["http://b.example/"]).header("ETag", "\"v1\""),
        }),
    );
    bot.crawl(&[HOME]);
    bot.crawl.scope = knigge::policy::Scope::Any;
    bot.crawl(&[HOME]);
    bot.resume_after(7 * DAY);
    assert_eq!(bot.stored_urls(), [HOME, "http://b.example/"]);
}

#[test]
fn a_crawl_that_is_to_end_reads_control_files_again_once() {
    let bot = Bot::with("search-index", "robots.max_age = '30s'", site("", unchanging));
    bot.crawl(&[HOME]);
    assert_eq!(bot.web.requests().len(), 3);
    for pause in [SECOND, HOUR] {
        let paths = Vec::from_iter(bot.resume_after(pause).into_iter().map(|it| it.path));
        assert_eq!(paths, ["/robots.txt", "/.well-known/tdmrep.json"]);
    }
    let status = bot.try_open().unwrap().status(None).unwrap();
    assert!(status.next_recheck < Some(bot.now() + MINUTE));
    assert!(status.next_due > Some(bot.now() + 6 * DAY));
}
