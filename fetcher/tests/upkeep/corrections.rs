//! Pause, resume and recrawl, judged from the server's side. Each crawl audits its log.

use std::time::Duration;

use knigge::gate::{Corrected, Gate, Response, Verdict, Why};
use knigge::policy::{Code, Next, Reason};

use crate::bot::{Bot, DAY, HOME, HOUR, MINUTE, SECOND, is_page, site};
use crate::keeper::{Keeper, NONE, Store, verified};
use crate::support::{Reply, Request};

in_both_stores! {
    a_pause_holds_a_host_known_or_not_until_its_time_or_a_resume,
    a_recrawl_fetches_in_full_once_and_queues_an_unknown_url,
    an_erasure_takes_the_corrections_that_name_a_url,
    corrections_survive_a_restore,
}

fn gate(bot: &Bot) -> Gate {
    bot.try_open().unwrap().gate().clone()
}

fn recrawl(bot: &Bot, url: &str) -> Why {
    gate(bot).recrawl(&url.parse().unwrap()).unwrap()
}

fn pages(requests: &[Request]) -> Vec<&str> {
    let mut urls = Vec::from_iter(requests.iter().filter(|it| is_page(it)).map(|it| &*it.url));
    urls.sort_unstable();
    urls
}

fn longest(corrected: &Corrected) -> Option<Code> {
    corrected.waits.first().map(Reason::code)
}

fn a_pause_holds_a_host_known_or_not_until_its_time_or_a_resume(store: Store) {
    let keeper = Keeper::new(store, "");
    let start = keeper.now();
    gate(&keeper).pause("A.example.", None).unwrap();
    gate(&keeper).pause("b.example", Some(7 * DAY)).unwrap();
    assert_eq!(keeper.status().paused.len(), 2);
    let requests = keeper.visit(&["a.example", "www.a.example", "b.example"]);
    assert!(!requests.is_empty() && requests.iter().all(|it| it.host == "www.a.example"));
    let waiting = keeper.status().waiting;
    assert_eq!((waiting[0].reason, waiting[0].until), (Some(Code::Paused), start + 7 * DAY));

    keeper.resume_after(7 * DAY - HOUR);
    keeper.resume_after(HOUR);
    assert_eq!(keeper.pages_of("b.example").len(), 2);
    let requests = keeper.web.requests();
    assert!(requests.iter().all(|it| it.host != "b.example" || it.at >= start + 7 * DAY));
    assert!(keeper.resume_after(100 * DAY).iter().all(|it| it.host != "a.example"));

    assert!(gate(&keeper).resume("a.example").unwrap().is_logged);
    assert!(!gate(&keeper).resume("a.example").unwrap().is_logged);
    assert_eq!(pages(&keeper.resume_after(SECOND)), [HOME, "http://a.example/a"]);
    assert_eq!(keeper.status().paused, []);
}

fn a_recrawl_fetches_in_full_once_and_queues_an_unknown_url(store: Store) {
    let keeper = Keeper::new(store, "");
    let web = |title: &'static str| {
        site("", move |request| match request.header("if-none-match") {
            Some(_) => Reply::status(304),
            None => Reply::html(format!("<title>{title}</title><a href=/~a>a</a>"))
                .distinct()
                .header("ETag", "\"same\""),
        })
    };
    keeper.web.replace_handler(web("Wrong"));
    keeper.crawl(&[HOME, "http://www.a.example/"]);
    keeper.web.replace_handler(web("Right"));
    keeper.pass(HOUR);

    let why = recrawl(&keeper, "HTTP://A.example:80/%7ea#top");
    assert_eq!((why.outlook.next, why.outlook.at), (Next::Request, Some(keeper.now())));
    let requests = keeper.resume_after(SECOND);
    assert_eq!(Vec::from_iter(requests.iter().map(|it| &*it.url)), ["http://a.example/~a"]);
    assert_eq!(keeper.pages().iter().filter(|page| page["title"] == "Right").count(), 1);
    assert!(keeper.resume_after(HOUR).is_empty());

    assert!(recrawl(&keeper, "http://a.example/new").is_known);
    assert_eq!(gate(&keeper).recrawl_host("a.example").unwrap().urls, 2);
    let expected = [HOME, "http://a.example/new", "http://a.example/~a"];
    assert_eq!(pages(&keeper.resume_after(SECOND)), expected);
    assert_eq!(keeper.pages().iter().filter(|page| page["title"] == "Right").count(), 3);
}

#[test]
fn no_correction_shortens_a_wait_that_was_asked_for_or_promised() {
    type Case = (&'static str, &'static str, &'static str, fn() -> Reply, Code, Duration);
    let (search, spent) = ("search-index", Code::VisitBudget);
    let cases: [Case; 11] = [
        (
            search,
            "",
            "",
            || Reply::status(429).header("Retry-After", "86400"),
            Code::RetryAfter,
            DAY,
        ),
        (
            search,
            "",
            "",
            || Reply::page().header("RateLimit", "a;r=0;t=3600"),
            Code::RateLimit,
            HOUR,
        ),
        (search, "", "User-agent: *\nCrawl-delay: 600", Reply::page, Code::CrawlDelay, 10 * MINUTE),
        (search, "pace.gap = '10min'", "", Reply::page, Code::Gap, 10 * MINUTE),
        (search, "", "", || Reply::status(429), Code::Backoff, HOUR),
        (search, "", "", || Reply::status(503), Code::Backoff, 10 * MINUTE),
        (
            search,
            "",
            "",
            || Reply::status(403).header("cf-mitigated", "challenge"),
            Code::Challenge,
            30 * DAY,
        ),
        (
            search,
            "backoff.forbidden_run = 1",
            "",
            || Reply::status(403),
            Code::ForbiddenRun,
            7 * DAY,
        ),
        (search, "budget.pages_per_visit = 1", "", Reply::page, spent, 7 * DAY),
        (search, "budget.domain_requests = 3", "", Reply::page, Code::DomainBudget, DAY - MINUTE),
        ("single-visit", "", "", Reply::page, spent, 90 * DAY),
    ];
    for (preset, changes, robots, reply, code, length) in cases {
        // A control file may be read again while a visit is spent.
        let changes = &format!("{changes}\nrobots.recheck = false");
        let bot = Bot::with(preset, changes, site(robots, move |_| reply()));
        bot.crawl(&[HOME]);
        while bot.page_requests().is_empty() {
            bot.resume_after(10 * MINUTE);
        }
        let end = bot.page_requests()[0].at + length;
        gate(&bot).pause("a.example", Some(SECOND)).unwrap();
        assert_eq!(longest(&gate(&bot).resume("a.example").unwrap()), Some(code));
        assert_eq!(longest(&gate(&bot).recrawl_host("a.example").unwrap()), Some(code));
        let outlook = recrawl(&bot, HOME).outlook;
        assert!(outlook.waits[0].code() == code && outlook.at >= Some(end), "{outlook:#?}");
        assert!(bot.resume_after(SECOND).is_empty(), "{code:?}");
        assert!(bot.resume_after(end.since(bot.now()) - MINUTE).is_empty(), "{code:?}");
        bot.resume_after(outlook.at.unwrap().since(bot.now()));
        // After a run of 403, a closed page lets the open ones go first.
        bot.resume_after(if code == Code::ForbiddenRun { 2 * HOUR } else { Duration::ZERO });
        assert_eq!(bot.page_requests().len(), 2, "{code:?}");
    }
}

#[test]
fn a_recrawl_lifts_no_refusal_and_no_retry_after_of_a_redirect() {
    let bot = Bot::new("single-visit", site("", |_| Reply::status(404)));
    bot.crawl(&[HOME]);
    assert_eq!(recrawl(&bot, HOME).outlook.next, Next::Never);
    assert_eq!(gate(&bot).recrawl_host("a.example").unwrap().urls, 0);
    assert!(bot.resume_after(100 * DAY).is_empty());

    let away = |_: &Request| Reply::redirect("http://b.example/").header("Retry-After", "3600");
    let bot = Bot::new("search-index", site("User-agent: *\nDisallow: /no", away));
    bot.crawl(&[HOME, "http://a.example/no"]);
    bot.web.replace_handler(site("", |_| Reply::page()));
    let (refused, read) = (recrawl(&bot, "http://a.example/no").outlook, bot.web.requests()[0].at);
    assert_eq!((refused.next, refused.at), (Next::Reconsider, Some(read + DAY)));
    assert!(gate(&bot).recrawl(&"http://a.example/robots.txt".parse().unwrap()).is_err());
    assert_eq!(recrawl(&bot, "http://b.example/").outlook.waits[0].code(), Code::RetryAfter);
    assert!(bot.resume_after(50 * MINUTE).is_empty());
    assert_eq!(pages(&bot.resume_after(10 * MINUTE)), ["http://b.example/"]);
    assert!(bot.resume_after(22 * HOUR).is_empty());
    assert_eq!(pages(&bot.resume_after(HOUR)), ["http://a.example/no"]);
}

#[test]
fn a_recrawl_outlasts_the_answer_to_a_request_that_was_under_way() {
    let bot = Bot::with("rfc9309", "pace.gap = '0s'", |_| Reply::page());
    let (gate, url) = (gate(&bot), HOME.parse().unwrap());
    let mut seen = Vec::new();
    while let Verdict::Go(permit) = gate.ask(&url).unwrap() {
        bot.clock.set(bot.now() + SECOND);
        seen.push(permit.headers().any(|(name, _)| name.eq_ignore_ascii_case("if-none-match")));
        if seen.len() == 2 {
            recrawl(&bot, HOME);
        }
        let headers = [("Content-Type", "text/html"), ("ETag", "\"1\"")];
        let response = Response::decoded(permit.url(), 200, headers, "");
        drop(permit.finish(response).unwrap());
    }
    assert_eq!(seen, [false; 3], "robots.txt, and the page twice in full");
    bot.records();

    gate.pause("b.example", None).unwrap();
    let verdict = gate.ask(&"http://b.example/".parse().unwrap()).unwrap();
    assert!(matches!(verdict, Verdict::Wait(wait) if wait.duration() == 10 * MINUTE));
}

fn an_erasure_takes_the_corrections_that_name_a_url(store: Store) {
    let keeper = Keeper::new(store, "");
    keeper.crawl(&[HOME]);
    recrawl(&keeper, "http://a.example/erika");
    gate(&keeper).pause("a.example", Some(DAY)).unwrap();
    let before = keeper.log();
    keeper.opt_out("a.example", true);
    for url in ["http://a.example/erika", "http://new.a.example/erika"] {
        let error = gate(&keeper).recrawl(&url.parse().unwrap()).unwrap_err();
        assert!(error.to_string().contains("opted out"), "{error}");
    }
    assert!(gate(&keeper).recrawl_host("a.example").is_err());
    assert_eq!(longest(&gate(&keeper).resume("a.example").unwrap()), Some(Code::OptedOut));
    assert!(keeper.resume_after(29 * DAY).is_empty());
    let log = String::from_utf8(keeper.log()).unwrap();
    assert!(!log.contains("erika") && log.contains(r#""corrected":{"pause""#));
    verified(log.as_bytes(), Some(&before));
}

fn corrections_survive_a_restore(store: Store) {
    let mut keeper = Keeper::new(store, "");
    // The chains of the second kind are written after the restore, and so lose their entries.
    let hosts = |role: &str| ["kept", "lost"].map(|chain| format!("{role}.{chain}.example"));
    let all = [hosts("paused"), hosts("resumed"), hosts("fixed")].concat();
    keeper.visit(&Vec::from_iter(all.iter().map(String::as_str)));
    hosts("resumed").iter().for_each(|host| drop(gate(&keeper).pause(host, None).unwrap()));
    let backup = keeper.back_up();

    keeper.pass(HOUR);
    hosts("paused").iter().for_each(|host| drop(gate(&keeper).pause(host, None).unwrap()));
    hosts("resumed").iter().for_each(|host| drop(gate(&keeper).resume(host).unwrap()));
    let fixed = hosts("fixed").map(|host| format!("http://{host}/a"));
    fixed.iter().for_each(|url| drop(recrawl(&keeper, url)));
    assert_eq!(pages(&keeper.visit(NONE)), fixed);
    gate(&keeper).pause("later.lost.example", None).unwrap();
    let log = keeper.log();

    keeper.pass(HOUR);
    keeper.restore(&backup);
    gate(&keeper).pause("later.lost.example", Some(HOUR)).unwrap();
    assert!(keeper.try_recover(Some(&log), false).unwrap().log.unwrap().entries.lost > 0);
    let paused = keeper.status().paused.into_iter().map(|it| (it.host, it.until.is_some()));
    let [kept, lost] = hosts("paused");
    let expected = [(kept, false), ("later.lost.example".into(), true), (lost, false)];
    assert_eq!(Vec::from_iter(paused), expected);
    assert_eq!(pages(&keeper.resume_after(SECOND)), fixed, "the backup has the old copies");
    let requests = keeper.resume_after(8 * DAY);
    let is_asked = |host: &&String| requests.iter().any(|it| it.host == **host);
    assert!(all.iter().filter(is_asked).eq(&all[2..]));
}
