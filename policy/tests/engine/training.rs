//! The keys for training crawlers: reserved pages, other bots' refusals, and files beside HTML.

use knigge_policy::{Change, Code, Profile, Purpose, Store};

use crate::crawl::*;
use crate::reply::*;

const HEEDS: &str = "robots.also_heed = ['OtherBot', 'Third2Bot']";
const FILES: &str = "fetch.media_types = ['application/pdf', 'image/*']";
const PAID: &str = r#"[{"location": "/paid", "tdm-reservation": 1}]"#;

fn pdf() -> Reply {
    typed("application/pdf", "%PDF-1.7")
}

#[test]
fn a_page_that_tdmrep_json_reserves_is_not_requested_until_that_is_lifted() {
    let mut crawl = Crawl::new("ai-train");
    crawl.serve(TDMREP, text(PAID)).seed("/paid").seed("/free").run("1h");
    assert_eq!(crawl.requested(), ["/robots.txt", "/.well-known/tdmrep.json", "/free"]);
    let decision = crawl.ask(&task("/paid"));
    let codes = Vec::from_iter(decision.reasons().iter().map(|reason| reason.code()));
    assert_eq!(codes, [Code::ReservedSkipped, Code::TdmReserved]);
    crawl.serve(TDMREP, status(404)).run("8d");
    assert_eq!(crawl.pages.len(), 2);
    crawl.assert_replays();
}

#[test]
fn a_page_that_reserves_itself_is_revisited_and_stored_once_it_no_longer_does() {
    let mut crawl = Crawl::new("ai-train");
    crawl.serve_in_turn("/", [html("A").with("tdm-reservation", "1"), html("A")]).seed("/");
    assert!(crawl.run("6d").pages.is_empty());
    assert_eq!((crawl.run("2d").pages.len(), crawl.page_requests()), (1, 2));
}

#[test]
fn another_bot_s_group_refuses_and_never_grants() {
    let (group, purpose) = (Some(Code::RobotsOtherGroup), Some(Code::PurposeRefused));
    for (robots, expected) in [
        ("User-agent: otherbot\nDisallow: /", group),
        ("User-agent: Third2Bot\nDisallow: /a", group),
        ("User-agent: OtherBot, Fourth\nDisallow: /", group),
        ("User-agent: ExampleBot\nAllow: /\nUser-agent: OtherBot\nDisallow: /", group),
        ("User-agent: OtherBot\nDisallow: /\nAllow: /a", None),
        ("User-agent: Fourth\nDisallow: /", None),
        ("User-agent: ExampleBot\nAllow: /\nUser-agent: *\nDisallow: /", None),
        ("User-agent: *\nDisallow: /\nUser-agent: OtherBot\nAllow: /", Some(Code::RobotsDisallow)),
        ("User-agent: OtherBot\nContent-Signal: ai-train=no\nAllow: /", purpose),
        ("User-agent: OtherBot\nContent-Usage: /a train-ai=n", purpose),
        ("User-agent: OtherBot\nContent-Usage: /b train-ai=n", None),
        ("User-agent: OtherBot\nContent-Signal: search=no\nAllow: /", None),
        (
            "User-agent: *\nContent-Signal: ai-train=no\nAllow: /\n\
             User-agent: ExampleBot\nContent-Signal: ai-train=yes\nAllow: /\n\
             User-agent: OtherBot\nAllow: /",
            None,
        ),
        (
            "User-agent: *\nContent-Signal: ai-train=no\nAllow: /\n\
             User-agent: OtherBot\nContent-Signal: ai-train=yes\nAllow: /",
            purpose,
        ),
    ] {
        let mut crawl = Crawl::with("ai-train", HEEDS);
        crawl.serve(ROBOTS, text(robots)).seed("/b").run("1h").restart().seed("/a").run("1h");
        assert_eq!(crawl.refusal("/a"), expected, "{robots}");
        crawl.assert_replays();
    }
}

#[test]
fn the_reasons_say_whose_refusal_is_heeded() {
    for line in ["Disallow: /", "Content-Signal: ai-train=no"] {
        let mut crawl = Crawl::with("ai-train", HEEDS);
        crawl.serve(ROBOTS, text(&format!("User-agent: OtherBot\n{line}"))).seed("/").run("1h");
        let decision = crawl.ask(&task("/"));
        let quotes = Vec::from_iter(decision.reasons().iter().filter_map(|it| it.quote()));
        assert!(quotes.contains(&line) && quotes.contains(&"OtherBot"), "{quotes:?}");
    }
}

#[test]
fn a_tag_for_another_bot_counts_only_if_that_is_listed() {
    for reply in [
        article("<meta name=otherbot content=noindex>"),
        article("").with("X-Robots-Tag", "OtherBot: noai"),
    ] {
        for (settings, is_heeded) in [(HEEDS, true), ("", false)] {
            let mut crawl = Crawl::with("ai-train", settings);
            let outcome = crawl.fetch("/", reply.clone());
            let names_it = outcome.reasons().iter().any(|it| it.code() == Code::OtherCrawler);
            assert_eq!((crawl.pages.is_empty(), names_it), (is_heeded, is_heeded));
            crawl.assert_replays();
        }
    }
    let outcome =
        Crawl::with("ai-train", HEEDS).fetch("/", article("<meta name=robots content=noai>"));
    assert!(outcome.reasons().iter().all(|reason| reason.code() != Code::OtherCrawler));
}

#[test]
fn the_url_filter_the_accept_header_and_the_body_limit_follow_the_media_types() {
    let mut crawl = Crawl::with("ai-train", &format!("{FILES}\nfetch.max_body = '1 KiB'"));
    crawl.serve("/a.pdf", pdf()).serve("/b.JPG", typed("Image/JPEG", "JFIF"));
    crawl.serve("/long.pdf", pdf().body([0; 2000])).serve("/film", typed("video/mp4", "ftyp"));
    for address in ["/a.pdf", "/b.JPG", "/c.zip", "/long.pdf", "/film"] {
        crawl.seed(address);
    }
    crawl.run("1h");
    assert_eq!(crawl.refusal("/c.zip"), Some(Code::ExcludedType));
    let read = ["/a.pdf", "/long.pdf", "/film"].map(|it| crawl.requests_for(it)[0].bytes_read);
    assert_eq!(read, [8, 1025, 0]);
    assert_eq!(
        crawl.requests_for("/a.pdf")[0].headers["Accept"],
        "text/html, application/xhtml+xml, application/pdf, image/*"
    );
    assert_eq!(
        Vec::from_iter(crawl.pages.keys()),
        [url("/a.pdf").as_str(), url("/b.JPG").as_str()]
    );
    crawl.assert_replays();
}

#[test]
fn a_file_is_put_with_its_terms_and_no_content() {
    let reply = pdf().with("Content-Signal", "ai-train=no");
    let outcome = Crawl::with("single-visit", FILES).fetch("/a.pdf", reply);
    let Change::Put(page) = outcome.change() else { panic!("{outcome:?}") };
    assert_eq!((page.store(), page.refused()), (Store::Full, &[Purpose::AiTrain][..]));
    assert_eq!(page.content(), &Default::default());
}

#[test]
fn a_file_is_kept_whole_or_not_at_all() {
    for (preset, media_type, name, value, is_kept) in [
        ("ai-train", "application/pdf", "X-Robots-Tag", "noai", false),
        ("ai-train", "application/pdf", "Content-Usage", "train-ai=n", false),
        ("ai-train", "application/pdf", "X-Robots-Tag", "noimageai", true),
        ("ai-train", "image/png", "X-Robots-Tag", "noimageai", false),
        ("search-index", "image/png", "X-Robots-Tag", "noimageai", true),
        ("search-index", "image/png", "X-Robots-Tag", "noimageindex", false),
        ("search-index", "application/pdf", "X-Robots-Tag", "noarchive", false),
        ("search-index", "application/pdf", "tdm-reservation", "1", false),
    ] {
        let mut crawl = Crawl::with(preset, FILES);
        drop(crawl.fetch("/file", typed(media_type, "bytes").with(name, value)));
        assert_eq!(!crawl.pages.is_empty(), is_kept, "{preset} {media_type} {value}");
    }
}

#[test]
fn the_removals_feed_covers_a_file() {
    type Event = fn(&mut Crawl) -> &mut Crawl;
    let events: [(Event, Code); 4] = [
        (|it| it.serve(TDMREP, text(PAID)), Code::TdmReserved),
        (|it| it.serve(ROBOTS, text("User-agent: *\nDisallow: /")), Code::RobotsDisallow),
        (|it| it.serve("/paid", pdf().with("X-Robots-Tag", "noarchive")), Code::Noarchive),
        (|it| it.serve("/paid", status(304).with("tdm-reservation", "1")), Code::TdmReserved),
    ];
    for (event, code) in events {
        let mut crawl = Crawl::with("search-index", FILES);
        crawl.serve_in_turn("/paid", [pdf().with("ETag", "\"1\""), status(304)]).seed("/paid");
        assert_eq!(crawl.run("8d").pages.len(), 1);
        assert!(event(&mut crawl).run("7d").pages.is_empty(), "{code:?}");
        let removal = &crawl.removals[0].1;
        assert_eq!((removal.keep(), removal.reason()), (Store::None, code));
        crawl.assert_replays();
    }
}

#[test]
fn a_file_goes_when_the_profile_no_longer_lists_its_type() {
    let mut crawl = Crawl::with("ai-train", FILES);
    crawl.serve("/a.pdf", pdf()).seed("/a.pdf").run("1h").engine = engine("ai-train", "");
    crawl.review(|_| true);
    assert_eq!(crawl.removals[0].1.reason(), Code::ProfileNarrowed);
}

#[test]
fn what_is_no_token_or_media_type_is_an_error() {
    for (key, values) in [
        ("robots.also_heed", &["*", "", "Other Bot", "OtherBot/1.0"][..]),
        ("fetch.media_types", &["pdf", "*/pdf", "image/", "a/b; q=1", "a/b\\r\\nCookie: c"]),
    ] {
        for value in values {
            let error = Profile::parse(format!("{key} = [\"{value}\"]").as_bytes()).unwrap_err();
            assert!(error.to_string().contains(key), "{error}");
        }
    }
}
