//! What a visit takes first: the start page, then the news, then the pages that change.

use std::collections::BTreeSet;
use std::time::Duration;

use knigge_gate::policy::Timestamp;
use knigge_gate::{Response, Url};

use crate::crawler::*;

in_both_stores!(a_news_site_with_a_sitemap);

const ARCHIVE: u64 = 400;
const WEEKS: u32 = 8;

/// How a news site tells of its new pages.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Channel {
    Sitemap,
    /// One without dates.
    PlainSitemap,
    /// One of sixty sitemaps in an index.
    Index,
    Feed,
    StartPage,
}

fn xml(url: &Url, body: &str) -> Response {
    Response::as_sent(url, 200, [("Content-Type", "application/xml")], body)
}

fn entry(name: &str, path: &str, date: Option<String>) -> String {
    let date = date.map(|date| format!("<lastmod>{date}</lastmod>")).unwrap_or_default();
    format!("<{name}><loc>{path}</loc>{date}</{name}>")
}

fn urlset(url: &Url, entries: impl Iterator<Item = (String, Option<String>)>) -> Response {
    let entries: String = entries.map(|(path, date)| entry("url", &path, date)).collect();
    xml(url, &format!("<urlset>{entries}</urlset>"))
}

fn archive() -> impl Iterator<Item = (String, Option<String>)> {
    (0..ARCHIVE).map(|it| (format!("/archive/{it}"), Some("2015-06-01".into())))
}

fn article(url: &Url, words: &str) -> Response {
    Response::as_sent(url, 200, [HTML], format!("<title>{}</title><p>{words}", url.path()))
}

/// The paths of each visit.
fn visits(requests: &[(Timestamp, Url)]) -> Vec<Vec<&str>> {
    let visits = requests.chunk_by(|a, b| b.0.since(a.0) < 2 * DAY);
    visits.map(|visit| visit.iter().map(|it| it.1.path()).collect()).collect()
}

/// A site with an archive adds five pages a day. Returns the share of them that is stored by the
/// end of the first visit after they appeared.
fn share_in_time(place: Place, channel: Channel) -> f64 {
    let crawler = Crawler::new(place, "search-index", "");
    let (opened, pause) = (crawler.now(), DAY / 5);
    let published = |number: u64| opened + pause * number as u32 + HOUR;
    let news = || (0..).take_while(|it| published(*it) <= crawler.now());
    let dated = || news().map(|it| (format!("/news/{it}"), Some(published(it).to_string())));
    let latest = || news().skip(news().count().saturating_sub(40));
    let web = site("Sitemap: https://a.example/sitemap.xml", |url| {
        // Answers take their time, and not always the same.
        crawler.sleep(Duration::from_millis(crawler.now().as_micros() as u64 / 1000 * 7 % 150));
        match (url.path(), channel) {
            ("/", Channel::StartPage) => {
                let links = Vec::from_iter(latest().map(|it| format!("/news/{it}")));
                page(url, &Vec::from_iter(links.iter().map(|it| &**it)))
            }
            ("/", Channel::Feed) => {
                article(url, "<link rel=alternate type=application/rss+xml href=/feed.rss>")
            }
            ("/feed.rss", _) => {
                let item = |it| format!("<item><link>/news/{it}?utm_source=rss</link></item>");
                xml(
                    url,
                    &format!(
                        "<rss><channel>{}</channel></rss>",
                        String::from_iter(latest().map(item))
                    ),
                )
            }
            ("/sitemap.xml", Channel::Sitemap) | ("/59.xml", _) => {
                urlset(url, archive().chain(dated()))
            }
            ("/sitemap.xml", Channel::PlainSitemap) => {
                urlset(url, archive().chain(dated()).map(|it| (it.0, None)))
            }
            ("/sitemap.xml", Channel::Index) => {
                let date =
                    |it| if it == 59 { crawler.now().to_string() } else { "2015-06-01".into() };
                let entries =
                    (0..60).map(|it| entry("sitemap", &format!("/{it}.xml"), Some(date(it))));
                xml(url, &format!("<sitemapindex>{}</sitemapindex>", String::from_iter(entries)))
            }
            (path, _) if path.ends_with(".xml") => {
                let part = path[1..path.len() - 4].parse().unwrap_or(0);
                let size = if channel == Channel::Index { 7 } else { usize::MAX };
                urlset(url, archive().skip(7 * part).take(size))
            }
            _ => article(url, "Text"),
        }
    });
    let mut frontier = start(&crawler, [HOME.into()]);
    let (mut counted, mut in_time) = (0, 0);
    for week in 0..WEEKS {
        // Each period ends a day after its visit began.
        let requests = run(&crawler, &mut frontier, if week == 0 { DAY } else { WEEK }, &web);
        assert_eq!(requests[0].1.path(), "/", "{channel:?} in week {week}");
        let stored = BTreeSet::from_iter(crawler.stored());
        for number in (counted..).take_while(|it| published(*it) <= requests[0].0) {
            in_time += u32::from(stored.contains(&format!("{HOME}news/{number}")));
            counted += 1;
        }
    }
    assert!(counted >= 35 * u64::from(WEEKS - 1), "{counted}");
    verified(&crawler.gate);
    println!(
        "{channel:?}: {in_time} of {counted} new pages were stored by the end of the next visit"
    );
    f64::from(in_time) / counted as f64
}

fn a_news_site_with_a_sitemap(place: Place) {
    assert!(share_in_time(place, Channel::Sitemap) >= 0.95);
}

#[test]
fn a_news_site_that_tells_of_its_pages_in_another_way() {
    for channel in [Channel::PlainSitemap, Channel::Index, Channel::Feed, Channel::StartPage] {
        assert!(share_in_time(Place::folder(), channel) >= 0.95, "{channel:?}");
    }
}

/// Sixty pages, of which a visit takes twenty.
const SMALL_VISITS: &str = "budget = { pages_per_visit = 20, growth_percent = 0 }";

fn sixty(date: impl Fn(u32) -> String) -> impl Iterator<Item = (String, Option<String>)> {
    (0..60).map(move |it| (format!("/{it}"), Some(date(it))))
}

#[test]
fn new_pages_go_newest_first_and_changed_ones_before_the_rest() {
    let crawler = Crawler::new(Place::folder(), "search-index", SMALL_VISITS);
    let opened = crawler.now();
    let web = site("Sitemap: /sitemap.xml", |url| match url.path() {
        "/sitemap.xml" if crawler.now() > opened + DAY => {
            let day = |days: u32| (opened + DAY * days).to_string();
            let old = sixty(|it| if it == 18 { day(3) } else { "2015-06-01".into() });
            urlset(url, old.chain([1, 5, 2].map(|it| (format!("/day{it}"), Some(day(it))))))
        }
        "/sitemap.xml" => urlset(url, sixty(|_| "2015-06-01".into())),
        _ => article(url, "Text"),
    });
    let requests = run(&crawler, &mut start(&crawler, [HOME.into()]), 2 * WEEK + DAY, &web);
    let visits = visits(&requests);
    assert_eq!(Vec::from_iter(visits.iter().map(Vec::len)), [20; 3]);
    assert_eq!(visits[0][19], "/18");
    let new = Vec::from_iter(visits[1][..5].iter().copied().filter(|path| *path != "/18"));
    assert_eq!(new, ["/", "/day5", "/day2", "/day1"]);
    // The same date is news only once.
    assert!(!visits[2].contains(&"/18"));
    verified(&crawler.gate);
}

#[test]
fn pages_that_change_are_fetched_on_every_visit_and_the_others_still_in_turn() {
    let crawler = Crawler::new(Place::folder(), "search-index", SMALL_VISITS);
    let changing = ["/7", "/30", "/58"];
    let prose = "Green tea is steamed soon after picking. ".repeat(30);
    let web = site("Sitemap: /sitemap.xml", |url| match url.path() {
        "/sitemap.xml" => urlset(url, sixty(|_| "2015-06-01".into())),
        path if changing.contains(&path) => article(url, &format!("{prose} {}", crawler.now())),
        _ => article(url, &format!("{prose}<aside>It is {}</aside>", crawler.now())),
    });
    let requests = run(&crawler, &mut start(&crawler, [HOME.into()]), 18 * WEEK, &web);
    let late = &visits(&requests)[12..];
    for visit in late {
        assert!(changing.iter().all(|path| visit[1..4].contains(path)), "{visit:?}");
    }
    assert_eq!(BTreeSet::from_iter(late.iter().flatten()).len(), 61);
    verified(&crawler.gate);
}

#[test]
fn a_sitemap_that_calls_everything_changed_does_not_take_every_request() {
    let crawler = Crawler::new(Place::folder(), "search-index", SMALL_VISITS);
    let web = site("Sitemap: /sitemap.xml", |url| match url.path() {
        "/sitemap.xml" => urlset(url, sixty(|_| crawler.now().to_string())),
        "/" => page(url, &["/unlisted"]),
        _ => article(url, "Text"),
    });
    let requests = run(&crawler, &mut start(&crawler, [HOME.into()]), 12 * WEEK, &web);
    let late = BTreeSet::from_iter(visits(&requests).split_off(6).into_iter().flatten());
    assert_eq!((late.len(), late.contains("/unlisted")), (62, true));
}

#[test]
fn a_feed_is_a_seed_whatever_its_name() {
    for (seed, media_type) in [
        ("feed/", "application/rss+xml; charset=UTF-8"),
        ("?feed=atom", "text/xml"),
        ("posts.atom", "application/octet-stream"),
    ] {
        let (crawler, seed) =
            (Crawler::new(Place::folder(), "search-index", ""), format!("{HOME}{seed}"));
        let (opened, reads) = (crawler.now(), std::cell::Cell::new(0));
        let web = site("", |url| match url.as_str() == seed {
            true => {
                reads.set(reads.get() + 1);
                let week = crawler.now().since(opened).as_secs() / WEEK.as_secs();
                let feed = format!("<feed><entry><link href='/week{week}'/></entry></feed>");
                Response::as_sent(url, 200, [("Content-Type", media_type)], feed)
            }
            false => article(url, "Text"),
        });
        run(&crawler, &mut start(&crawler, [seed.clone()]), WEEK + DAY, &web);
        let stored = BTreeSet::from_iter(crawler.stored());
        assert_eq!(stored, [0, 1].map(|week| format!("{HOME}week{week}")).into(), "{seed}");
        assert_eq!(reads.get(), 2);
        verified(&crawler.gate);
    }
}

#[test]
fn a_feed_for_each_page_is_not_read_for_each_and_none_under_nofollow_or_without_sitemaps() {
    let feeds_read = |changes: &str, robots: &str| {
        let crawler = Crawler::new(Place::folder(), "search-index", changes);
        let web = site("", |url| match url.path() {
            path if path.ends_with("feed") => xml(url, "<rss><channel/></rss>"),
            path => {
                let links = String::from_iter((0..40).map(|it| format!("<a href=/{it}></a>")));
                let feed =
                    format!("<link rel=alternate type=application/atom+xml href={path}-feed>");
                article(url, &format!("<meta name=robots content={robots}>{feed}{links}"))
            }
        });
        let requests = run(&crawler, &mut start(&crawler, [HOME.into()]), DAY, &web);
        requests.iter().filter(|it| it.1.path().ends_with("feed")).count()
    };
    assert_eq!(feeds_read("", "all"), 11);
    assert_eq!(feeds_read("", "nofollow"), 0);
    assert_eq!(feeds_read("discovery.sitemaps = false", "all"), 0);
}

#[test]
fn the_rank_of_a_new_page_is_not_taken_for_the_time_that_it_has_waited() {
    let crawler =
        Crawler::new(Place::folder(), "search-index", "pace.gap = '0s'\npace.slow_factor = 0");
    let web = site("Sitemap: /sitemap.xml", |url| match url.path() {
        "/sitemap.xml" => urlset(url, sixty(|_| crawler.now().to_string())),
        _ => article(url, "Text"),
    });
    let mut frontier = start(&crawler, [HOME.into()]);
    run(&crawler, &mut frontier, SECOND, &web);
    frontier.close().unwrap();
    crawler.sleep(HOUR);
    let waited = crawler.gate.backlog().unwrap().oldest_due;
    assert!(HOUR <= waited && waited < HOUR + 5 * SECOND, "{waited:?}");
}

#[test]
fn a_site_with_some_copies_still_has_its_undated_news_taken_first() {
    let crawler = Crawler::new(Place::folder(), "search-index", SMALL_VISITS);
    let opened = crawler.now();
    let web = site("", |url| match url.path() {
        "/" => {
            let old = (0..60).flat_map(|it| [format!("/{it}"), format!("/{it}?print")]);
            let week = crawler.now().since(opened).as_secs() / WEEK.as_secs();
            let links = Vec::from_iter(old.chain([format!("/week{week}")]));
            page(url, &Vec::from_iter(links.iter().map(|it| &**it)))
        }
        _ => article(url, "Text"),
    });
    let requests = run(&crawler, &mut start(&crawler, [HOME.into()]), 2 * WEEK + DAY, &web);
    let visits = visits(&requests);
    assert_eq!([visits[1][1], visits[2][1]], ["/week1", "/week2"]);
}
