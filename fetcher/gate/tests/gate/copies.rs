//! One copy of each page, in the languages that the profile names.

use std::cell::Cell;

use knigge_gate::policy::log::Record;
use knigge_gate::policy::{Code, Page};
use knigge_gate::{Response, Url};
use serde_json::{Value, json};

use crate::crawler::*;

in_both_stores!(one_page_at_ten_addresses, the_original_takes_over_and_a_copy_comes_back);

fn html(url: &Url, body: &str) -> Response {
    Response::as_sent(url, 200, [HTML, ("ETag", "\"1\"")], body)
}

/// Each stored page but the home page, with its copies, without `https://a.example`.
fn groups(crawler: &Crawler) -> Value {
    let pages = crawler.pages().into_iter().filter(|page| page["url"] != HOME);
    let groups = pages.map(|page| (page["url"].as_str().unwrap().into(), page["copies"].clone()));
    let text = Value::Object(groups.collect()).to_string();
    serde_json::from_str(&text.replace("https://a.example/", "/")).unwrap()
}

/// The groups of a site whose home page links to these pages.
fn crawled(changes: &str, pages: &[(&str, &str)]) -> Value {
    let crawler = Crawler::new(Place::folder(), "search-index", changes);
    let web = site("User-agent: *\nDisallow: /closed", |url| {
        match pages.iter().find(|it| url.as_str().ends_with(it.0)) {
            _ if url.as_str() == HOME => page(url, &Vec::from_iter(pages.iter().map(|it| it.0))),
            Some((_, body)) => html(url, body),
            None => status(url, 404, &[]),
        }
    });
    run(&crawler, &mut start(&crawler, [HOME.into()]), DAY / 2, &web);
    verified(&crawler.gate);
    groups(&crawler)
}

fn one_page_at_ten_addresses(place: Place) {
    let crawler = Crawler::new(place, "search-index", "");
    let links = [
        "/tea/index.html",
        "https://www.a.example/tea/",
        "http://a.example/tea/",
        "/tea/?utm_source=letter",
        "/tea/?fbclid=IwAR0",
        "/tea/;jsessionid=5F0C1A2B",
        "/tea/?visitor=77",
        "/print?page=tea",
        "/short",
        "/tea/",
    ];
    let web = site("", |url| match url.path() {
        "/" => page(url, &links),
        "/short" => status(url, 301, &[("Location", "/tea/?utm_medium=short")]),
        // The text differs, so only the link makes these one page.
        _ => html(url, &format!("<link rel=canonical href=https://a.example/tea/><p>Tea at {url}")),
    });
    let mut frontier = start(&crawler, [format!("{HOME}?utm_campaign=seed")]);
    let requests = run(&crawler, &mut frontier, DAY / 2, &web);
    let tracked = ["utm_", "fbclid", "jsessionid"];
    assert!(requests.iter().all(|it| !tracked.iter().any(|name| it.1.as_str().contains(name))));
    let copies = [
        "http://a.example/tea/",
        "/print?page=tea",
        "/tea/?visitor=77",
        "/tea/index.html",
        "https://www.a.example/tea/",
    ];
    assert_eq!(groups(&crawler), json!({"/tea/": copies}));
    let line = crawler.pages().into_iter().find(|page| page["copies"].is_array()).unwrap();
    assert_eq!(Page::load(&line.to_string()).unwrap().copies().len(), 5);
    let why = crawler.gate.why(&url("https://a.example/print?page=tea&utm_id=1")).unwrap();
    assert_eq!(why.original, Some(url("https://a.example/tea/")));

    drop(crawler.gate.opt_out("www.a.example", false).unwrap());
    assert_eq!(groups(&crawler), json!({"/tea/": copies[..4]}));
    verified(&crawler.gate);
}

#[test]
fn equal_content_is_one_page_at_the_better_address_in_any_order() {
    let (long, short) =
        (("/tea/index.html", "<title>Tea</title>Green"), ("/tea/", "<title>Tea</title><b>Green"));
    for pages in [[long, short], [short, long]] {
        assert_eq!(crawled("", &pages), json!({"/tea/": ["/tea/index.html"]}));
        let both = json!({"/tea/": null, "/tea/index.html": null});
        assert_eq!(crawled("store.one_copy = false", &pages), both);
    }
}

#[test]
fn pages_that_only_look_alike_are_both_stored() {
    for [one, other] in [
        ["<title>May 2026</title>Sun", "<title>May 2027</title>Sun"],
        ["Photo <img src=1.jpg>", "Photo <img src=2.jpg>"],
        ["<title>App</title><div id=root>", "<title>App</title><div id=root>"],
        [
            "<title>A</title><link rel=canonical href=/>A",
            "<title>B</title><link rel=canonical href=/>B",
        ],
        ["<link rel=canonical href=/b?p=1>A", "<link rel=canonical href=/a?p=1>B"],
        ["<link rel=canonical href=//b.example/x>A", "<link rel=canonical href=//b.example/x>B"],
        [
            "<title>A</title><link rel=canonical href=/gone>A",
            "<title>B</title><link rel=canonical href=/gone>B",
        ],
        [
            "<meta property=og:title content=A><title>App</title>Loading",
            "<title>App</title>Loading",
        ],
        ["A", "A visitor wrote <link rel=canonical href=/a?p=1>"],
    ] {
        let groups = crawled("", &[("/a?p=1", one), ("/b?p=1", other)]);
        assert_eq!(groups, json!({"/a?p=1": null, "/b?p=1": null}), "{other}");
    }
}

#[test]
fn a_folder_stands_only_for_the_pages_in_it_that_have_its_title() {
    let titled = |title: &str| format!("<title>{title}</title><link rel=canonical href=/blog/>");
    let [post, amp, print] =
        [("Post", 1), ("Blog", 2), ("Print", 3)].map(|it| format!("{}{}", titled(it.0), it.1));
    let mut pages = [
        ("/blog/post", &*post),
        ("/blog/amp/", &amp),
        ("/print", &print),
        ("/blog/", "<title>Blog</title>All"),
    ];
    for _ in 0..2 {
        let expected = json!({"/blog/": ["/blog/amp/", "/print"], "/blog/post": null});
        assert_eq!(crawled("", &pages), expected);
        pages.reverse();
    }
}

#[test]
fn a_server_that_insists_on_a_session_gets_it() {
    for way in ["/?PHPSESSID=1", "/init", "refresh"] {
        let crawler = Crawler::new(Place::folder(), "search-index", "");
        let web = site("", |url| match (url.path(), url.query(), way) {
            (_, Some(_), _) => html(url, "Welcome"),
            ("/init", ..) => status(url, 302, &[("Location", "/?PHPSESSID=1")]),
            (.., "refresh") => {
                html(url, "<meta http-equiv=refresh content='0; url=/?PHPSESSID=1'>")
            }
            _ => status(url, 302, &[("Location", way)]),
        });
        crawler.crawl(HOME, &web);
        assert_eq!(crawler.stored(), ["https://a.example/?PHPSESSID=1"], "{way}");
        verified(&crawler.gate);
    }
}

#[test]
fn a_copy_with_stricter_terms_does_not_give_way() {
    let (plain, strict) = ("Tea", "<meta name=robots content=nosnippet>Tea");
    assert_eq!(crawled("", &[("/a", plain), ("/bb", strict)]), json!({"/a": null, "/bb": null}));
    assert_eq!(crawled("", &[("/a", strict), ("/bb", plain)]), json!({"/a": ["/bb"]}));
}

#[test]
fn a_page_whose_original_cannot_be_had_is_stored_once_at_its_own_address() {
    for original in ["/closed", "/missing"] {
        let [one, other] = [1, 2].map(|it| format!("<link rel=canonical href={original}>Tea {it}"));
        assert_eq!(crawled("", &[("/a", &one), ("/bb", &other)]), json!({"/a": ["/bb"]}));
    }
}

fn the_original_takes_over_and_a_copy_comes_back(place: Place) {
    let (crawler, is_gone) = (Crawler::new(place, "search-index", ""), Cell::new(false));
    let canonical = ("Link", "</style.css>; rel=preload, </original>; rel=\"canonical\"");
    let mut frontier = start(&crawler, [HOME.into()]);
    // Returns the paths that were asked for with a validator.
    let mut visit = || {
        let (end, mut conditional) = (crawler.now() + WEEK, Vec::new());
        while crawler.now() < end {
            let round = frontier.advance(1).unwrap();
            crawler.sleep(round.wait.min(end.since(crawler.now())));
            for permit in round.permits {
                let is_asked_if = permit.headers().any(|it| it.0 == "If-None-Match");
                let web = site("", |url| match url.path() {
                    "/" => page(url, &["/copy"]),
                    "/original" if is_gone.get() => status(url, 410, &[]),
                    _ if is_asked_if => status(url, 304, &[]),
                    "/copy" => {
                        Response::as_sent(url, 200, [HTML, ("ETag", "\"1\""), canonical], "Tea")
                    }
                    _ => html(url, "Green tea"),
                });
                conditional.extend(is_asked_if.then(|| permit.url().path().to_owned()));
                let response = web(permit.url());
                permit.finish_later(response);
            }
        }
        crawler.sleep(HOUR);
        conditional
    };
    visit();
    assert_eq!(groups(&crawler), json!({"/original": ["/copy"]}));
    assert_eq!(crawler.removals("url"), ["https://a.example/copy"]);
    assert_eq!(crawler.removals("reason"), ["copy"]);
    visit();
    assert!(visit().contains(&"/copy".into()));
    assert_eq!(groups(&crawler), json!({"/original": ["/copy"]}));

    is_gone.set(true);
    visit();
    visit();
    assert_eq!(groups(&crawler), json!({"/copy": null}));
    assert_eq!(crawler.removals("url"), ["https://a.example/original"]);
    verified(&crawler.gate);
}

#[test]
fn the_digest_changes_with_what_is_stored_and_with_nothing_else() {
    let fields = "store.fields = ['title', 'text', 'response_time']";
    let crawler = Crawler::new(Place::folder(), "search-index", fields);
    let digest = |body: &str, robots: &str| {
        crawler.sleep(WEEK + HOUR);
        let web = site(robots, |url| {
            crawler.sleep(SECOND * body.len() as u32 / 100);
            html(url, body)
        });
        drop(crawler.fetch(HOME, &web).unwrap());
        crawler.pages()[0]["digest"].as_str().unwrap().to_owned()
    };
    let first = digest("<title>Tea</title><p>Green", "");
    assert_eq!(digest("<title>Tea</title><script>nonce = 7</script><div> Green</div>", ""), first);
    assert_ne!(digest("<title>Tea</title><p>Black", ""), first);
    assert_ne!(
        digest("<meta name=tdm-reservation content=1><title>Tea</title><p>Green", ""),
        first
    );
}

#[test]
fn a_language_that_leaves_the_profile_leaves_the_store() {
    let mut crawler =
        Crawler::new(Place::folder(), "search-index", "store.languages = ['de', 'fr']");
    let web = site("", |url| match &url.path()[1..] {
        "" => page(url, &["/de", "/en", "/fr"]),
        language => html(url, &format!("<html lang={language}>In {language}")),
    });
    crawler.crawl(HOME, &web);
    assert_eq!(crawler.stored(), ["https://a.example/de", "https://a.example/fr"]);
    crawler.change_profile("search-index", "store.languages = ['de']");
    assert_eq!(crawler.stored(), ["https://a.example/de"]);
    assert_eq!(crawler.removals("reason"), ["other_language"]);
    let records = verified(&crawler.gate);
    let is_left_out = |it: &&Record| codes(it.reasons()).contains(&Code::OtherLanguage);
    assert_eq!(records.iter().filter(is_left_out).count(), 3);
}
