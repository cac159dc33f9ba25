//! Pages a visit, requests a domain and revisits, over days and months.

use knigge_policy::{Code, Kind, Reach, Verdict};

use crate::crawl::*;
use crate::reply::*;

#[test]
fn a_first_visit_ends_at_the_preset_s_limit_however_large_the_site() {
    for (preset, pages) in
        [("search-index", 50), ("single-visit", 1), ("ai-search", 1000), ("rfc9309", 1100)]
    {
        assert_eq!(
            Crawl::new(preset).seed_many("/", 1100).run("23h").page_requests(),
            pages,
            "{preset}"
        );
    }
}

#[test]
fn a_partner_gets_200_pages_and_its_neighbour_50() {
    let mut crawl =
        Crawl::with("search-index", "[[hosts]]\nnames = ['example.com']\npartner = true");
    crawl.seed_many("/", 250).seed_many("https://blog.example.com/", 60).run("6d");
    let on_blog = crawl.pages.keys().filter(|address| address.contains("blog")).count();
    assert_eq!((crawl.page_requests() - on_blog, on_blog), (200, 50));
}

#[test]
fn later_visits_grow_to_a_quarter_of_the_known_pages() {
    for (known, later) in [(120, 50), (603, 150)] {
        let mut crawl = Crawl::new("search-index");
        assert_eq!(crawl.seed_many("/", known).run("7d").page_requests(), 50);
        assert_eq!(crawl.restart().run("7d").page_requests(), 50 + later);
    }
}

#[test]
fn a_visit_lasts_exactly_the_revisit_time() {
    let mut crawl = Crawl::with("rfc9309", "budget.pages_per_visit = 2\nbudget.revisit = '1h'");
    for _ in 0..3 {
        let _ = crawl.fetch("/a", html(""));
        let end = crawl.now + span("1h");
        let _ = crawl.fetch("/b", html(""));
        assert_eq!(crawl.delay("/c"), (Code::VisitBudget, end.since(crawl.now)));
        crawl.now = crawl.now + (end.since(crawl.now) - TICK);
        assert_eq!(crawl.delay("/c"), (Code::VisitBudget, TICK));
        crawl.now = end;
    }
}

#[test]
fn redirect_hops_and_retries_count_against_a_visit() {
    let mut crawl = Crawl::with("search-index", "budget.pages_per_visit = 3");
    crawl.serve("/", redirect("/a")).serve("/a", status(500)).seed("/").run("6d");
    assert_eq!(crawl.requested()[2..], ["/", "/a", "/a"]);
}

#[test]
fn single_visit_makes_two_requests_every_90_days() {
    let mut crawl = Crawl::new("single-visit");
    crawl
        .serve(ROBOTS, text("Sitemap: https://example.com/map.xml"))
        .serve("/", article(""))
        .seed("/")
        .run("1y");
    assert_eq!(crawl.requested(), ["/robots.txt", "/"].repeat(5));
    assert_eq!(crawl.gaps(), spans("1s 90d 1s 90d 1s 90d 1s 90d 1s"));
}

#[test]
fn a_page_is_not_requested_again_before_the_revisit_time() {
    for (preset, time) in
        [("search-index", "7d"), ("single-visit", "90d"), ("ai-search", "7d"), ("rfc9309", "1d")]
    {
        let mut crawl = Crawl::new(preset);
        let fetched = crawl.fetch("/", html("")).task().unwrap().clone();
        assert_eq!(fetched.due(), crawl.now + span(time), "{preset}");
        crawl.now = crawl.now + (span(time) - TICK);
        assert_eq!(crawl.ask(&fetched).reasons()[0].code(), Code::Revisit);
        crawl.now = crawl.now + TICK;
        assert_eq!(crawl.ask(&fetched).reasons()[0].code(), Code::RobotsNeeded);
    }
}

#[test]
fn a_domain_gets_300_requests_in_any_24_hours_for_a_month() {
    let mut crawl = Crawl::new("search-index");
    for host in 0..8 {
        crawl.seed_many(&format!("https://h{host}.example.com/"), 60);
    }
    assert_eq!(crawl.run("1d").requests.len(), 300);
    for _ in 0..10 {
        crawl.restart().run("3d");
    }
    assert!(crawl.page_requests() >= 4 * 400);
    assert!(crawl.requests.windows(301).all(|run| run[300].start >= run[0].end + span("24h")));
}

#[test]
fn the_other_presets_have_no_domain_budget() {
    for preset in ["single-visit", "ai-search", "rfc9309"] {
        let mut crawl = Crawl::with(preset, "budget.pages_per_visit = 400");
        assert_eq!(crawl.seed_many("/", 400).run("1h").page_requests(), 400, "{preset}");
    }
}

#[test]
fn the_window_slides_and_counts_from_the_end_of_each_request() {
    let mut crawl =
        Crawl::with("rfc9309", "budget.domain_requests = 3\nbudget.domain_window = '100s'");
    crawl.serve_other_pages(|_| html("").taking(span("10s"))).seed_many("/", 7).run("1h");
    let starts: Vec<_> =
        crawl.requests.iter().map(|request| request.start.since(start())).collect();
    assert_eq!(starts, spans("0s 1s 12s 100s 111s 122s 210s 221s"));
}

#[test]
fn a_lost_request_takes_its_place_in_the_window_by_its_deadline() {
    let mut crawl =
        Crawl::with("rfc9309", "budget.domain_requests = 4\nbudget.domain_window = '1h'");
    let deadline = crawl.permit("https://a.example.com/").deadline();
    let _ = crawl.fetch("https://b.example.com/", html("").taking(span("30s")));
    for _ in 0..2 {
        let _ = crawl.fetch("https://b.example.com/", html(""));
    }
    let (code, wait) = crawl.delay("https://a.example.com/");
    assert_eq!((code, crawl.now + wait), (Code::DomainBudget, deadline + span("1h")));
}

#[test]
fn a_site_s_state_does_not_grow_with_its_requests() {
    for settings in ["", "budget.domain_requests = 1000\nbudget.domain_window = '5s'"] {
        let mut crawl = Crawl::with("rfc9309", settings);
        let mut size_after = |requests| {
            (0..requests).for_each(|_| drop(crawl.fetch("/", status(404))));
            crawl.site("example.com").save().len()
        };
        assert_eq!(size_after(10), size_after(20));
    }
}

#[test]
fn requests_in_flight_count_against_the_domain() {
    let mut crawl = Crawl::with("rfc9309", "budget.domain_requests = 4");
    let _open = [crawl.permit("https://a.example.com/"), crawl.permit("https://b.example.com/")];
    let decision = crawl.ask(&task("https://c.example.com/"));
    let Verdict::Delay(wait) = decision.verdict() else { panic!("{decision:?}") };
    assert_eq!((decision.reasons()[0].code(), wait.reach()), (Code::DomainBudget, Reach::Site));
    assert_eq!(wait.until(), start() + span("1d"));
}

#[test]
fn a_listed_host_with_a_longer_window_counts_its_neighbours_requests() {
    let listed = "[[hosts]]\nnames = ['a.example.com']\nbudget.domain_requests = 5\nbudget.domain_window = '1h'";
    let mut crawl = Crawl::with(
        "rfc9309",
        &format!("budget.domain_requests = 2\nbudget.domain_window = '9s'\n{listed}"),
    );
    crawl.seed_many("/", 4).run("10min");
    assert_eq!(crawl.delay("https://a.example.com/"), (Code::DomainBudget, span("50min")));
}

#[test]
fn hundreds_of_subdomains_do_not_spend_the_whole_budget_on_robots_txt() {
    let mut crawl = Crawl::with("search-index", "budget.domain_requests = 66");
    for host in 0..70 {
        crawl.seed(&format!("https://h{host}.example.com/"));
    }
    assert_eq!(crawl.run("1d").page_requests(), 22);
    assert_eq!(crawl.restart().run("3d").page_requests(), 70);
}

#[test]
fn the_share_for_robots_txt_counts_requests_in_flight_and_binds_every_way_of_asking() {
    let settings = "budget.domain_requests = 30\npace.domain_at_once = 25";
    let mut crawl = Crawl::with("rfc9309", settings);
    let first =
        |host| match crawl.ask(&task(&format!("https://h{host}.example.com/"))).into_verdict() {
            Verdict::FetchFirst(file) => file,
            verdict => panic!("{verdict:?}"),
        };
    let files: Vec<_> = (0..25).map(first).collect();
    let allowed =
        files.iter().filter(|file| matches!(crawl.ask(file).verdict(), Verdict::Allow(_))).count();
    assert_eq!(allowed, 20);
    assert_eq!(crawl.delay("https://h24.example.com/").0, Code::DomainBudget);
}

#[test]
fn sitemaps_have_a_limit_of_their_own_in_a_visit() {
    let mut crawl =
        Crawl::with("search-index", "discovery.sitemaps_per_visit = 2\nbudget.pages_per_visit = 3");
    let lines: String =
        (0..5).map(|number| format!("Sitemap: https://example.com/map{number}.xml\n")).collect();
    crawl.serve(ROBOTS, text(&lines)).seed_many("/", 5).run("6d");
    let sitemaps = crawl.requests.iter().filter(|request| request.kind == Kind::Sitemap).count();
    assert_eq!((sitemaps, crawl.page_requests()), (2, 3));
}
