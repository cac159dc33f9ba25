//! What a caller's own parser gets to see, and which of its links it may follow.

use std::io::Write;

use flate2::write::GzEncoder;
use knigge_gate::policy::HeaderLines;
use knigge_gate::{Response, Url, View};

use crate::crawler::{Crawler, HOME, HTML, Place, SECOND, open_site, site, status, url};

const PAGE: &str = "<title>Tea</title><p class=x>Steep it. <img src=/cup.png alt=Cup>\
    <a href=/next>Next</a> <a rel=nofollow href='/ad?b=2&a=%7E1'>Buy</a>";

fn view_under(changes: &str, answer: impl Fn(&Url) -> Response) -> Option<View> {
    let crawler = Crawler::new(Place::folder(), "search-index", changes);
    crawler.fetch(HOME, &site("", answer)).unwrap().view()
}

fn view(headers: &[(&str, &str)], body: &str) -> View {
    let headers = [&[HTML], headers].concat();
    view_under("", |url| Response::as_sent(url, 200, &headers, body)).unwrap()
}

fn text(view: &View) -> &str {
    str::from_utf8(view.body()).unwrap()
}

fn header<'a>(view: &'a View, name: &str) -> Option<&'a str> {
    view.head().lines().find(|line| line.0 == name).map(|line| str::from_utf8(line.1).unwrap())
}

fn follow(view: &View, path: &str) -> Option<String> {
    view.follow(&url(HOME).join(path).unwrap()).map(|url| url.as_str().replace(HOME, "/"))
}

#[test]
fn a_page_that_is_kept_is_its_own_markup_in_its_own_encoding() {
    let latin = b"<meta charset=latin1><p class=x>K\xf6ln";
    let mut zipped = GzEncoder::new(Vec::new(), Default::default());
    zipped.write_all(latin).unwrap();
    let (zipped, headers) = (zipped.finish().unwrap(), [HTML, ("Content-Encoding", "gzip")]);
    for view in [
        view_under("", |url| Response::as_sent(url, 200, headers, &*zipped)),
        view_under("", |url| Response::decoded(url, 200, headers, latin)),
    ] {
        let view = view.unwrap();
        assert_eq!((view.body(), view.is_whole()), (&latin[..], true));
        assert_eq!(header(&view, "content-type"), Some("text/html; charset=windows-1252"));
        assert_eq!(header(&view, "content-encoding"), None);
    }
}

#[test]
fn contacts_and_cookies_are_masked_wherever_they_stand() {
    let cookie = [("Set-Cookie", "id=a1b2c3d4e5f6a7"), ("X-Session", "a1b2c3d4e5f6a7")];
    let body = "<a href='mailto:kim@example.org'>Kim</a><a href='/b?x=a1b2c3d4e5f6a7&y=1'>b</a>\
        <p><b>Telefon:</b> <i>23125000</i>";
    let masked = view(&cookie, body);
    assert!(masked.is_whole());
    assert_eq!(
        text(&masked),
        "<a href='mailto:[email]'>Kim</a><a href='/b?x=[…]&y=1'>b</a>\
         <p><b>Telefon:</b> <i>[phone]</i>"
    );
    assert_eq!((header(&masked, "set-cookie"), header(&masked, "x-session")), (None, Some("[…]")));
    assert_eq!(follow(&masked, "/b?x=[…]&y=1").as_deref(), Some("/b?y=1"));
    assert_eq!(follow(&masked, "/users/[email]"), None);

    let split = view(&[], "<p>Ask kim<b>@</b>example.org today");
    assert!(!split.is_whole() && text(&split).contains("<p>Ask [email] today</p>"));
}

#[test]
fn a_page_of_which_less_is_kept_is_made_anew() {
    let parts = ["Tea", "Steep", "cup.png", "/next", "/ad", "class=x", "Next"];
    for (signal, shown) in [
        (("X-Robots-Tag", "noarchive"), "Tea Steep cup.png /next Next"),
        (("X-Robots-Tag", "noimageindex"), "Tea Steep /next Next"),
        (("tdm-reservation", "1"), "Tea /next"),
        (("X-Robots-Tag", "noindex"), "/next"),
        (("X-Robots-Tag", "none"), ""),
    ] {
        let view = view(&[signal], PAGE);
        let found = Vec::from_iter(parts.into_iter().filter(|part| text(&view).contains(part)));
        assert_eq!((&*found.join(" "), view.is_whole()), (shown, false), "{signal:?}");
    }
    let titles =
        view_under("store.fields = ['title']", |url| Response::as_sent(url, 200, [HTML], PAGE));
    assert!(!text(&titles.unwrap()).contains("Steep"));
}

#[test]
fn the_sites_text_stays_text_in_a_page_that_is_made_anew() {
    let body = "<title>&lt;/title>&lt;a href=/x></title><meta name=description content='\"><b>'>";
    let view = view(&[("tdm-reservation", "1")], body);
    assert!(!text(&view).contains("<a") && !text(&view).contains("<b>"), "{}", text(&view));
}

#[test]
fn refused_links_are_known_in_other_spellings() {
    let open = view(&[], PAGE);
    for refused in
        ["/ad?b=2&a=%7E1", "/%61d?a=~1&b=2#top", "/ad?a=~1&b=2&utm_source=x", "file:///a"]
    {
        assert_eq!(follow(&open, refused), None, "{refused}");
    }
    let odd = "<base href=/dir/><a rel=ugc href=a></a><link rel='next nofollow' href=/b>\
        <a rel=ugc href='/c;'></a><template><a rel=sponsored href=/d></a></template>";
    let odd = view(&[], odd);
    assert_eq!(["/dir/a", "/a", "/b", "/c", "/d"].map(|it| follow(&odd, it)), [const { None }; 5]);
    assert_eq!(follow(&open, "/next?utm_source=x").as_deref(), Some("/next"));
    assert_eq!(follow(&open, "/ad?b=3").as_deref(), Some("/ad?b=3"));
    assert_eq!(follow(&view(&[("X-Robots-Tag", "nofollow")], PAGE), "/next"), None);
    let missing = view_under("", |url| status(url, 404, &[])).unwrap();
    assert_eq!(follow(&missing, "/other").as_deref(), Some("/other"));
}

#[test]
fn a_page_with_more_refused_links_than_can_be_resolved_shows_none_of_them() {
    let links = String::from_iter((0..1000).map(|it| format!("<a rel=ugc href=ad{it}></a>")));
    let view = view(&[], &format!("<base href=/{}/><p>Tea{links}", "b".repeat(4000)));
    assert!(!view.is_whole() && !text(&view).contains("ad9"));
}

#[test]
fn only_a_redirect_that_may_be_followed_has_a_location() {
    let moved = |target| view_under("", |url| status(url, 301, &[("Location", target)])).unwrap();
    assert_eq!(header(&moved("/b?utm_source=x"), "location"), Some("https://a.example/b"));
    assert_eq!(header(&moved("http://[bad"), "location"), None);
    let forward = view(&[], "<meta http-equiv=refresh content='0; url=/b'>");
    assert_eq!(forward.head().status(), 302);
    assert_eq!(header(&forward, "location"), Some("https://a.example/b"));
}

#[test]
fn what_was_not_judged_is_not_shown() {
    let pdf = [("Content-Type", "application/pdf")];
    let challenge = [HTML, ("cf-mitigated", "challenge")];
    assert!(view_under("", |url| Response::as_sent(url, 200, pdf, "data")).is_none());
    assert!(view_under("", |url| Response::as_sent(url, 200, challenge, PAGE)).is_none());
    assert!(view_under("", |url| Response::as_sent(url, 200, [HTML], PAGE).cut("x")).is_none());
    let error = view_under("", |url| Response::as_sent(url, 500, [HTML], PAGE)).unwrap();
    assert_eq!((error.head().status(), text(&error)), (500, ""));

    let listed = "fetch.media_types = ['application/pdf']";
    let file = view_under(listed, |url| Response::as_sent(url, 200, pdf, "data")).unwrap();
    assert_eq!((text(&file), file.is_whole()), ("data", true));
    let reserved = [pdf[0], ("tdm-reservation", "1")];
    assert!(view_under(listed, |url| Response::as_sent(url, 200, reserved, "data")).is_none());

    let feed = "<rss><channel><item><link>https://a.example/1?a&amp;b</link><description>Steep\
        </description><pubDate>Tue, 03 Mar 2026 12:00:00 GMT</pubDate></item></channel></rss>";
    let rss = [("Content-Type", "application/rss+xml")];
    let list = view_under("", |url| Response::as_sent(url, 200, rss, feed)).unwrap();
    let entry = "<loc>https://a.example/1?a&amp;b</loc><lastmod>2026-03-03T12:00:00Z</lastmod>";
    assert!(text(&list).contains(entry) && !text(&list).contains("Steep"), "{}", text(&list));
}

#[test]
fn a_wait_says_whether_it_holds_the_origin() {
    let changes = "budget.pages_per_visit = 2\ndiscovery.sitemaps_per_visit = 1";
    let crawler = Crawler::new(Place::folder(), "search-index", changes);
    let [first, second] = ["1", "2"].map(|it| format!("{HOME}sitemap-{it}.xml"));
    let outcome = crawler.fetch(HOME, &open_site).unwrap();
    assert_eq!((outcome.rest(), outcome.is_control_file()), (2 * SECOND, false));
    assert!(crawler.wait("https://a.example/b").holds_origin(), "the gap");
    assert!(!crawler.wait(HOME).holds_origin(), "its revisit");
    assert!(crawler.fetch(&first, &open_site).is_ok());
    assert!(!crawler.wait(&second).holds_origin(), "the budget of sitemaps");
    assert!(crawler.fetch("https://a.example/b", &open_site).is_ok());
    assert!(crawler.wait("https://a.example/c").holds_origin(), "the budget of pages");
}
