//! What keeps one site, or one domain, from ruining a crawl that nobody watches.

use std::cell::Cell;

use knigge_gate::policy::{Code, Scope, Timestamp};
use knigge_gate::{Clock, Frontier, Gate, Permit, Response, Url};

use crate::crawler::*;

in_both_stores!(session_trap);

fn titled(url: &Url, title: &str, links: impl IntoIterator<Item = String>) -> Response {
    let links: String = links.into_iter().map(|it| format!("<a href='{it}'></a>")).collect();
    Response::as_sent(url, 200, [HTML], format!("<title>{title}</title>{links}"))
}

fn times(requests: &[(Timestamp, Url)], address: &str) -> Vec<Timestamp> {
    requests.iter().filter(|it| it.1.as_str() == address).map(|it| it.0).collect()
}

/// The permits of the rounds up to the first wait, with so many workers.
fn permits(frontier: &mut Frontier, workers: usize) -> Vec<Permit> {
    let mut permits = Vec::new();
    loop {
        let round = frontier.advance(workers - permits.len()).unwrap();
        permits.extend(round.permits);
        if !round.wait.is_zero() {
            return permits;
        }
    }
}

fn subdomains(count: u32, domain: &str) -> impl Iterator<Item = String> {
    (0..count).map(move |number| format!("https://{number}.{domain}/"))
}

#[test]
fn broken_urls() {
    for preset in ["search-index", "ai-search"] {
        let crawler = Crawler::new(Place::folder(), preset, "");
        let links =
            || (0..25).map(|it| format!("/bad{it}")).chain((0..5).map(|it| format!("/{it}")));
        let web = site("", |url| match url.path() {
            path if path.starts_with("/bad") => status(url, 500, &[]),
            path => titled(url, path, links()),
        });
        let mut frontier = start(&crawler, [HOME.into()]);
        let early = run(&crawler, &mut frontier, 12 * WEEK, &web);
        let late = run(&crawler, &mut frontier, 8 * WEEK, &web);
        for good in [HOME, "https://a.example/4"] {
            assert!(times(&early, good).len() >= 11 && times(&late, good).len() >= 7, "{good}");
        }
        assert!(times(&late, "https://a.example/bad0").len() <= 1, "{late:?}");
        verified(&crawler.gate);
    }
}

#[test]
fn a_broken_url_that_is_mended_is_fetched_on_each_visit_again() {
    let (crawler, is_broken) = (Crawler::new(Place::folder(), "search-index", ""), Cell::new(true));
    let web = site("", |url| match url.path() {
        "/1" if is_broken.get() => status(url, 500, &[]),
        path => titled(url, path, ["/1".into()]),
    });
    let mut frontier = start(&crawler, [HOME.into()]);
    run(&crawler, &mut frontier, 40 * WEEK, &web);
    assert_eq!(crawler.wait("https://a.example/1").reasons()[0].code(), Code::BrokenUrl);
    is_broken.set(false);
    assert!(
        !times(&run(&crawler, &mut frontier, 91 * DAY, &web), "https://a.example/1").is_empty()
    );
    assert!(times(&run(&crawler, &mut frontier, 29 * DAY, &web), "https://a.example/1").len() >= 4);
}

#[test]
fn a_host_that_was_down_for_two_months_is_crawled_within_a_visit_of_its_return() {
    let (crawler, is_down) = (Crawler::new(Place::folder(), "search-index", ""), Cell::new(false));
    let web = site("", |url| match is_down.get() {
        true => status(url, 500, &[]),
        false => titled(url, url.path(), (0..9).map(|it| format!("/{it}"))),
    });
    let mut frontier = start(&crawler, [HOME.into()]);
    run(&crawler, &mut frontier, DAY, &web);
    is_down.set(true);
    run(&crawler, &mut frontier, 3 * WEEK, &web);
    assert!(run(&crawler, &mut frontier, 6 * WEEK, &web).len() <= 42, "at most one a day");
    is_down.set(false);
    assert_eq!(
        run(&crawler, &mut frontier, 8 * DAY, &web)
            .iter()
            .map(|it| &it.1)
            .collect::<std::collections::HashSet<_>>()
            .len(),
        10
    );
}

fn session_trap(place: Place) {
    let (crawler, ids) =
        (Crawler::new(place, "search-index", "discovery.max_queued = 2000"), Cell::new(0));
    let web = site("Disallow: /24", |url| {
        let id = ids.replace(ids.get() + 1);
        let name = "x".repeat(url.path()[1..].parse().unwrap_or(99));
        titled(url, &name, (0..25).map(|page| format!("/{page}?visitor={id}")))
    });
    let mut frontier = start(&crawler, [HOME.into()]);
    for _ in 0..5 {
        let requests = run(&crawler, &mut frontier, WEEK, &web);
        assert_eq!((requests.len(), requests[0].1.as_str()), (50, HOME));
    }
    let queued = crawler.gate.status(None).unwrap().queued;
    assert!(queued <= 2000 && frontier.counters().refused[&Code::QueueFull] > 0, "{queued}");
    let skipped = crawler.gate.why(&url("https://a.example/1?visitor=x")).unwrap();
    assert_eq!(skipped.skipped.map(|reason| reason.code()), Some(Code::QueueFull));
    verified(&crawler.gate);
}

#[test]
fn a_trap_behind_a_disallow_is_bounded_too() {
    let (crawler, ids) =
        (Crawler::new(Place::folder(), "search-index", "discovery.max_queued = 500"), Cell::new(0));
    let web = site("User-agent: *\nDisallow: /*?", |url| {
        let id = ids.replace(ids.get() + 1);
        titled(url, "Home", (0..40).map(|page| format!("/{page}?visitor={id}")))
    });
    run(&crawler, &mut start(&crawler, [HOME.into()]), 5 * WEEK, &web);
    assert_eq!(crawler.gate.status(None).unwrap().refused[&Code::RobotsDisallow], 50);
}

#[test]
fn a_site_of_distinct_pages_grows_and_is_found_whole_through_a_small_queue() {
    let crawler = Crawler::new(Place::folder(), "search-index", "discovery.max_queued = 350");
    let web = site("", |url| match url.path() {
        "/" => titled(url, "Home", (1..400).map(|page| format!("/{page}"))),
        path => titled(url, &format!("Page {path}"), []),
    });
    let mut frontier = start(&crawler, [HOME.into()]);
    let visits = [(); 9].map(|()| run(&crawler, &mut frontier, WEEK, &web).len());
    assert_eq!(visits, [50, 351 / 4, 100, 100, 100, 100, 100, 100, 100]);
    assert_eq!(crawler.stored().len(), 400);
}

#[test]
fn a_list_of_seeds_on_one_host_is_fetched_whole() {
    for (preset, visits) in [("search-index", 4 * WEEK), ("single-visit", 250 * DAY)] {
        let (crawler, count) =
            (Crawler::new(Place::folder(), preset, ""), if visits > 99 * DAY { 3 } else { 100 });
        let mut frontier = start(&crawler, (0..count).map(|page| format!("{HOME}{page}")));
        run(&crawler, &mut frontier, visits, &site("", |url| titled(url, url.path(), [])));
        assert_eq!(crawler.stored().len(), count, "{preset}");
    }
}

#[test]
fn hanging_subdomains() {
    for (workers, domains, most) in [(64, 1, 8), (8, 1, 4), (64, 12, 60)] {
        let crawler = Crawler::new(Place::folder(), "search-index", "");
        let domains = Vec::from_iter((0..domains).map(|it| format!("dead{it}.example")));
        let mut frontier = start(&crawler, domains.iter().flat_map(|it| subdomains(100, it)));
        let hanging = permits(&mut frontier, workers);
        assert!((most / 2..=most).contains(&hanging.len()), "{}", hanging.len());
        frontier.seed([url(HOME)], Scope::Host).unwrap();
        let next = permits(&mut frontier, workers - hanging.len());
        assert_eq!(next[0].url().host_str(), Some("a.example"));
    }
}

#[test]
fn one_server() {
    let crawler = Crawler::new(Place::folder(), "search-index", "");
    let mut frontier = start(&crawler, subdomains(90, "a.example"));
    let asked = Cell::new(0);
    let web = |url: &Url| {
        asked.set(asked.get() + 1);
        status(url, 429, &[("Retry-After", "5")])
    };
    run(&crawler, &mut frontier, HOUR - 60 * SECOND, &web);
    // The tenth answer finds at most seven other requests under way.
    assert!((10..=17).contains(&asked.get()), "{asked:?}");
    assert_eq!(crawler.wait("https://89.a.example/").reasons()[0].code(), Code::DomainRest);
    run(&crawler, &mut frontier, 2 * DAY, &open_site);
    assert_eq!(crawler.stored().len(), 90);
    verified(&crawler.gate);
}

#[test]
fn a_lone_host_rests_exactly_as_it_asks_however_often() {
    let crawler = Crawler::new(Place::folder(), "ai-search", "backoff.gap_max = '0s'");
    let mut frontier = start(&crawler, (0..12).map(|page| format!("{HOME}{page}")));
    let web = site("", |url| status(url, 429, &[("Retry-After", "5")]));
    assert_eq!(run(&crawler, &mut frontier, 240 * SECOND, &web).len(), 36);
}

#[test]
fn a_pause_can_be_ended_after_its_host_was_erased_and_the_opt_out_revoked() {
    let crawler = Crawler::new(Place::folder(), "search-index", "");
    crawler.crawl(HOME, &open_site);
    crawler.gate.pause("a.example", None).unwrap();
    crawler.gate.opt_out("a.example", false).unwrap();
    crawler.clock.sleep(29 * DAY);
    crawler.gate.purge().unwrap();
    crawler.gate.revoke_opt_out("a.example", false).unwrap();
    assert_eq!(crawler.wait(HOME).reasons()[0].code(), Code::Paused);
    crawler.gate.resume("a.example").unwrap();
    assert!(crawler.fetch(HOME, &open_site).unwrap().page().is_some());
    verified(&crawler.gate);
}

fn change_profile(crawler: &Crawler, preset: &str, changes: &str) {
    let mut options = crawler.options.clone();
    (options.profile, options.change_profile) = (Some(profile(preset, changes)), true);
    Gate::open_with(&crawler.place.state, &options).unwrap();
}

#[test]
fn an_answer_under_the_old_profile_frees_no_budget_of_the_new_one() {
    let crawler = Crawler::new(Place::folder(), "rfc9309", "");
    let slow = crawler.next_permit("https://slow.a.example/").unwrap();
    change_profile(&crawler, "rfc9309", "budget.domain_requests = 3");
    crawler.crawl(HOME, &open_site);
    let response = open_site(slow.url());
    drop(slow.finish(response).unwrap());
    assert_eq!(crawler.wait("https://c.a.example/").reasons()[0].code(), Code::DomainBudget);
}

#[test]
fn a_page_that_is_excluded_and_forgotten_while_in_flight_is_not_kept() {
    let (small, secret) = ("discovery.max_queued = 5", "https://a.example/secret");
    let crawler = Crawler::new(Place::folder(), "search-index", small);
    let web = site("", |url| page(url, &[secret]));
    drop(crawler.fetch(HOME, &web).unwrap());
    let permit = crawler.page_permit(secret, &web).unwrap();
    change_profile(&crawler, "search-index", &format!("{small}\nscope.exclude = ['/secret']"));
    assert_eq!(crawler.refusal(secret, &web), Code::Excluded);
    drop(permit.finish(web(&url(secret))).unwrap());
    assert_eq!(crawler.stored(), [HOME]);
}

#[test]
fn a_new_page_of_a_site_with_a_trap_is_fetched_on_the_visit_that_finds_it() {
    let session = |id: u32| Vec::from_iter((0..25).map(|page| format!("/{page}?visitor={id}")));
    let calendar = |id: u32| Vec::from_iter((0..40).map(|day| format!("/{id:04}/5/{day}")));
    for (trap, news) in [(&session as &dyn Fn(u32) -> _, "/news?visitor="), (&calendar, "/news#")] {
        let crawler = Crawler::new(Place::folder(), "search-index", "discovery.max_queued = 1000");
        let (ids, is_out) = (Cell::new(0), Cell::new(false));
        let web = site("", |url| {
            let id = ids.replace(ids.get() + 1);
            let news = is_out.get().then(|| format!("{news}{id}"));
            titled(url, url.path(), trap(id).into_iter().chain(news))
        });
        let mut frontier = start(&crawler, [HOME.into()]);
        run(&crawler, &mut frontier, 3 * WEEK, &web);
        is_out.set(true);
        let visit = run(&crawler, &mut frontier, WEEK, &web);
        assert!(visit.iter().any(|request| request.1.path() == "/news"), "{news}");
    }
}
