//! Summaries of logs that a simulated crawler writes. Each starts on 3 March 2026 at noon UTC.

use serde_json::{Value, json};

use super::*;
use crate::output::cell;
use crate::verify::simulator::{Reply, Sim, profile};

/// A German page of exactly this many bytes.
fn page(bytes: usize) -> Reply {
    Reply::html(&format!("{:x<bytes$}", "<html lang=de-AT><title>A page</title><p>"))
}

fn crawl(preset: &str, more: &str, pages: Vec<(&str, Vec<Reply>)>) -> Sim {
    let mut sim = Sim::new(profile(preset, more));
    for (address, replies) in pages {
        let url = format!("https://{address}");
        sim.serve(&url, replies).seed(&url);
    }
    sim.run("1h");
    sim
}

fn request(lang: Lang, format: Format) -> Request {
    let calendar = Calendar::new(lang, "Europe/Berlin").unwrap();
    let key = Some(Sim::new(profile("rfc9309", "")).key());
    Request { filter: Filter::default(), key, calendar, is_sme: false, format }
}

fn written(log: &str, request: &Request) -> String {
    let summary = Summary::read(log.as_bytes(), request).unwrap();
    String::from_utf8(summary.to_bytes(request.format).unwrap()).unwrap()
}

/// Of the whole log, apart from the days that are given.
fn between(log: &str, since: &str, until: &str) -> Value {
    let mut request = request(Lang::En, Format::Json);
    request.filter.since = request.calendar.period(since).ok().map(|day| day.0);
    request.filter.until = request.calendar.period(until).ok().map(|day| day.1);
    serde_json::from_str(&written(log, &request)).unwrap()
}

fn whole(log: &str) -> Value {
    between(log, "", "")
}

fn total(summary: &Value) -> [u64; 2] {
    ["pages", "bytes"].map(|key| summary["total"][key].as_u64().unwrap())
}

fn caveats(summary: &Value) -> Vec<String> {
    summary["caveats"].as_array().unwrap().iter().map(|caveat| cell(&caveat["name"])).collect()
}

#[test]
fn the_top_tenth_is_ranked_by_the_size_of_registrable_domains() {
    let names = Vec::from_iter((1..=10).map(|number| format!("site{number}.example/")));
    let mut pages =
        Vec::from_iter(names.iter().zip(1..).map(|(it, n)| (&**it, vec![page(n * 100)])));
    pages.extend(["a.shop.co.uk/", "b.shop.co.uk/"].map(|host| (host, vec![page(600)])));
    let log = crawl("ai-train", "", pages).export();
    let summary = whole(&log);
    assert_eq!((&summary["all_domains"], caveats(&summary)), (&json!(11), vec![]));
    assert_eq!(
        summary["domains"]["listed"],
        json!([
            {"name": "shop.co.uk", "pages": 2, "bytes": 1200},
            {"name": "site10.example", "pages": 1, "bytes": 1000},
        ])
    );
    for format in [Format::Html, Format::Csv, Format::Json] {
        let sme = written(&log, &Request { is_sme: true, ..request(Lang::En, format) });
        assert!(sme.contains("shop.co.uk") && !sme.contains("site10"), "{sme}");
    }
}

#[test]
fn the_share_is_rounded_up_and_capped_for_an_sme() {
    let counts = [0, 1, 10, 11, 21, 30_000];
    assert_eq!(counts.map(|count| tally::top(count, false)), [0, 1, 1, 2, 3, 3000]);
    assert_eq!(counts.map(|count| tally::top(count, true)), [0, 1, 1, 1, 2, 1000]);
}

#[test]
fn a_page_counts_once_by_its_latest_version_while_it_is_stored_in_full() {
    let pages = vec![
        ("a.example/changed", vec![page(1000), page(100)]),
        ("a.example/same", vec![page(200).header("etag", "\"1\""), Reply::status(304)]),
        ("a.example/failing", vec![page(400), Reply::status(500)]),
        ("b.example/gone", vec![page(10_000), Reply::status(410)]),
        ("c.example/reserved", vec![page(20_000), page(20_000).header("tdm-reservation", "1")]),
        ("d.example/moved", vec![Reply::redirect("/nowhere")]),
    ];
    let log = crawl("search-index", "", pages).run("8d").export();
    assert_eq!(total(&whole(&log)), [3, 700]);
    assert_eq!(total(&between(&log, "", "4.3.2026")), [5, 31_600]);
    assert_eq!(total(&between(&log, "5.3.2026", "")), [2, 300]);
    assert_eq!(caveats(&between(&log, "1.4.2026", "")), ["nothing_stored"]);
}

#[test]
fn an_erased_host_is_neither_counted_nor_named_before_or_after_its_entries_go() {
    let pages = vec![("a.example/", vec![page(100)]), ("www.gone.example/", vec![page(900)])];
    let mut sim = crawl("ai-train", "", pages);
    let blocked = sim.sleep("2d").opt_out("gone.example", true).export();
    let purged = sim.purge("gone.example").export();
    for summary in [whole(&blocked), between(&blocked, "", "3.3.2026"), whole(&purged)] {
        assert_eq!(total(&summary), [1, 100]);
        assert!(!summary.to_string().contains("gone.example"));
    }
    assert_eq!(caveats(&whole(&purged)), ["erased"]);
}

#[test]
fn only_a_crawler_that_trains_leaves_out_stored_pages_that_refuse_training() {
    let summary = |preset| {
        let pages = vec![
            ("a.example/", vec![page(100)]),
            ("b.example/", vec![page(200).header("tdm-reservation", "1")]),
            ("c.example/", vec![page(400)]),
        ];
        let mut sim = crawl(preset, "usage.reserved = 'full'\nusage.skip_reserved = false", pages);
        // This reservation reaches its page without a new request for that.
        let reserved = Reply::text(r#"[{"location": "/", "tdm-reservation": 1}]"#);
        sim.serve("https://c.example/.well-known/tdmrep.json", [reserved]).sleep("2d");
        whole(&sim.seed("https://c.example/other").run("1h").export())
    };
    let (training, search) = (summary("ai-train"), summary("ai-search"));
    assert_eq!((total(&training), caveats(&training)), ([1, 100], vec![]));
    assert_eq!((total(&search), caveats(&search)), ([3, 700], vec!["no_training".into()]));
}

#[test]
fn a_page_whose_fetch_is_gone_from_the_log_counts_without_a_size() {
    let replies = vec![page(200).header("etag", "\"1\""), Reply::status(304)];
    let mut sim = crawl("ai-train", "", vec![("a.example/", replies)]);
    let first_visit = sim.now;
    sim.run("8d").opt_out("www.a.example", false);
    let summary = whole(&sim.purge_where("www.a.example", |_, it| it.at() < first_visit).export());
    assert_eq!(total(&summary), [1, 0]);
    assert!(caveats(&summary).contains(&"unmeasured".into()));
}

#[test]
fn a_log_that_proves_less_says_so_first() {
    let pages = || vec![("a.example/", vec![page(100)]), ("b.example/", vec![page(100)])];
    let mut sim = crawl("ai-train", "", pages());
    let altered = sim.export().replacen("\"bytes\":100", "\"bytes\":900", 1);
    assert_eq!(caveats(&whole(&altered))[0], "unverified");
    assert_eq!(caveats(&whole(&sim.export_site("a.example"))), ["partial_export"]);

    sim.act_on(profile("ai-train", "pace.gap = '0s'\npace.slow_factor = 0"));
    let hasty = whole(&sim.seed("https://c.example/").run("1h").export());
    assert!(caveats(&hasty).contains(&"breaches".into()));
    assert!(!hasty.to_string().contains("no breach") && hasty["verified"] == false);
}

/// A month of training, with a day on which reserved pages were stored.
fn loosened() -> String {
    let pages = vec![
        ("news.example/", vec![page(2000)]),
        ("shop.example/", vec![Reply::challenge()]),
        ("blog.example/", vec![Reply::leaf()]),
    ];
    let mut sim = crawl("ai-train", "", pages);
    sim.run("30d").change_profile(profile("ai-train", "usage.reserved = 'full'"));
    sim.seed("https://wiki.example/").run("1h").export()
}

#[test]
fn the_summary_gives_each_setting_that_was_in_force() {
    let log = loosened();
    assert_eq!(caveats(&whole(&log)), ["profiles_differ"]);
    assert_eq!(caveats(&between(&log, "", "31.3.2026")), [""; 0]);
    // The digest changes with every new key of a profile.
    let digest = cell(&whole(&log)["checkpoint"]);
    let shown = |lang, format| written(&log, &request(lang, format)).replace(&digest, "[digest]");
    let html = shown(Lang::De, Format::Html);
    let html = html.replace(env!("CARGO_PKG_VERSION"), "[version]");
    for (number, words) in crate::output::readable::sections(&html, "<h2").iter().enumerate() {
        insta::assert_snapshot!(format!("german_{number}"), words);
    }
    insta::assert_snapshot!("english_csv", shown(Lang::En, Format::Csv));
}

#[test]
fn the_operators_text_stays_text() {
    let agent = "identity.token = '-Bot'\nidentity.user_agent = '=1+1 {token} `<b>'";
    let log = crawl("ai-train", agent, vec![("a.example/", vec![page(100)])]).export();
    assert!(!written(&log, &request(Lang::En, Format::Html)).contains("<b>"));
    let csv = written(&log, &request(Lang::En, Format::Csv));
    assert!(csv.contains(",'=1+1 -Bot") && csv.contains(",'-Bot"), "{csv}");
}
