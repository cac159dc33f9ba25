use std::collections::HashMap;

use super::*;
use crate::output::readable;
use crate::report::request::OVERVIEW_ROWS;

/// The page without its style sheet, and without the digests and the version, which change with
/// every release.
fn body(log: &str, request: &Request) -> String {
    let html = written(log, request).replace(env!("CARGO_PKG_VERSION"), "[version]");
    let is_digest =
        |word: &str| word.len() >= 12 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let words = html.split_once("</style>").unwrap().1.split_inclusive(['<', '>']);
    words
        .map(|word| if word.strip_suffix('<').is_some_and(is_digest) { "[digest]<" } else { word })
        .collect()
}

/// The first page and the breaches.
fn front(log: &str, request: &Request) -> String {
    body(log, request).split_once("<section id=\"promises\">").unwrap().0.into()
}

fn table(csv: &str) -> Vec<HashMap<String, String>> {
    ::csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[test]
fn an_overview_in_english_and_a_complaint_in_german() {
    let mut sim = two_visits();
    let log = sim.opt_out("shop.example", true).export();
    let complaint = select(request(Lang::De, Format::Html), "news.example", "3.3.2026");
    for (name, request) in [
        ("overview", request(Lang::En, Format::Html)),
        ("complaint", Request { key: Some(sim.key()), ..complaint }),
    ] {
        let html = body(&log, &request);
        let ids = html.split("<section id=\"").skip(1).map(|rest| rest.split('"').next().unwrap());
        let ids = Vec::from_iter(["front"].into_iter().chain(ids));
        insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name, ids.join("\n"));
            for (id, words) in ids.iter().zip(readable::sections(&html, "<section id=")) {
                insta::assert_snapshot!(format!("{name}_{id}"), words);
            }
        });
    }
}

#[test]
fn a_breach_and_a_damaged_log_in_both_languages() {
    let mut sim = Sim::new(profile("search-index", ""));
    let breach = sim
        .act_on(profile("search-index", "pace.gap = '1500ms'"))
        .seed("https://news.example/")
        .run("1h")
        .export();
    let damaged = two_visits().export().replacen("/private", "/privatx", 1);
    for lang in [Lang::En, Lang::De] {
        insta::assert_snapshot!(
            format!("breach_{}", lang.tag()),
            front(&breach, &request(lang, Format::Html))
        );
        insta::assert_snapshot!(
            format!("damaged_{}", lang.tag()),
            front(&damaged, &request(lang, Format::Html))
        );
    }
}

#[test]
fn csv_and_json_carry_the_same_facts() {
    let log = two_visits().opt_out("shop.example", false).export();
    let (csv, json) =
        (table(&written(&log, &request(Lang::En, Format::Csv))), json(&log, &about("", "")));
    let section = |name: &str, columns: &[&str]| -> Vec<String> {
        let rows = csv.iter().filter(|row| row["section"] == name);
        rows.map(|row| Vec::from_iter(columns.iter().map(|column| &*row[*column])).join(" "))
            .collect()
    };
    assert_eq!(section("finding", &["result"]), ["no_breach_found"]);
    let events = section(
        "event",
        &["time_utc", "time_local", "name", "url", "fetched", "stored", "indexed"],
    );
    assert_eq!(
        events,
        rows(
            &json["events"],
            &["time", "local_time", "action", "url", "fetched", "stored", "indexed"]
        )
    );
    assert!(events.len() > 10);
    assert_eq!(
        section("reservation", &["host", "last_absent_utc", "time_utc"]),
        rows(&json["reservations"], &["host", "last_absent", "first_present"])
    );
    assert!(
        section("promise", &["name", "limit", "observed", "unit"])
            .contains(&"gap 2 2.004 seconds".into())
    );
    assert!(section("event", &["quotes"]).contains(&"robots_txt:2: Disallow: /private".into()));
}

#[test]
fn a_report_on_one_site_names_no_other() {
    let mut sim = two_visits();
    let log = sim.opt_out("shop.example", false).export();
    for format in [Format::Html, Format::Csv, Format::Json] {
        assert!(
            !written(&log, &select(request(Lang::En, format), "news.example", ""))
                .contains("shop.example")
        );
    }
}

#[test]
fn what_a_site_wrote_stays_text() {
    let hostile = "<script>\u{1b}[2J\u{9b}\u{202e};=1+1";
    let mut sim = Sim::new(profile("search-index", "operator.name = '=<script>'"));
    sim.serve(
        "https://news.example/robots.txt",
        [Reply::text(&format!("=1\nUser-agent: *\nDisallow: /a # {hostile}"))],
    )
    .serve(
        "https://news.example/",
        [Reply::html(&format!(
            "<meta name=robots content='noai, {hostile}'><a href='/a?;=1'>a</a>"
        ))],
    );
    let log = sim.seed("https://news.example/").run("1min").export();
    let [html, csv, json] = [Format::Html, Format::Csv, Format::Json]
        .map(|format| written(&log, &select(request(Lang::En, format), "news.example", "")));
    for text in [&html, &csv, &json] {
        assert!(!text.contains(['\u{1b}', '\u{9b}', '\u{202e}']));
    }
    assert!(!html.contains("<script") && html.contains("&#60;script&#62;"));
    let cells: Vec<String> = table(&csv).into_iter().flat_map(HashMap::into_values).collect();
    assert!(
        cells
            .iter()
            .flat_map(|cell| cell.split(';'))
            .all(|part| !part.starts_with(['=', '+', '-', '@']))
    );
    assert!(cells.iter().any(|cell| cell.ends_with(";'=1+1")));
    let file = &serde_json::from_str::<Value>(&json).unwrap()["files"]["listed"][1]["text"];
    assert!(file.as_str().unwrap().ends_with(hostile), "JSON keeps the exact text: {file}");
}

#[test]
fn an_overview_counts_what_it_leaves_out_and_a_selection_lists_it() {
    let mut sim = Sim::new(profile("rfc9309", ""));
    for number in 0..=OVERVIEW_ROWS {
        sim.seed(&format!("https://site{number}.example/"));
    }
    let log = sim.run("1min").export();
    let sizes = |request: &Request| {
        let report = json(&log, request);
        ["hosts", "events"].map(|table| {
            (report[table]["count"].as_u64().unwrap(), rows(&report[table], &[]).len())
        })
    };
    assert_eq!(sizes(&about("", "")), [(201, 200), (402, 0)]);
    assert_eq!(sizes(&about("", "3.3.2026")), [(201, 201), (402, 402)]);
    assert!(written(&log, &request(Lang::En, Format::Html)).contains("Listed here: 200 of 201."));
}

#[test]
fn every_request_is_drawn_whatever_the_length_of_the_period_and_the_change_of_clocks() {
    // Summer time begins on 29 March and ends on 25 October.
    for (wait, length) in
        [("0", "1s"), ("25d", "2d"), ("235d", "2d"), ("236d", "5h"), ("0", "400d"), ("0", "30y")]
    {
        let mut sim = Sim::new(profile("rfc9309", ""));
        sim.sleep(wait)
            .seed("https://a.example/")
            .run("5s")
            .sleep(length)
            .seed("https://b.example/")
            .run("5s");
        let report = Report::read(
            sim.export().as_bytes(),
            Outside::default(),
            &request(Lang::De, Format::Html),
        )
        .unwrap();
        let counts = report.sections.charts.drawn[0]
            .bars
            .iter()
            .map(|bar| bar.label.rsplit(' ').next().unwrap().parse::<u64>().unwrap());
        assert_eq!(counts.sum::<u64>(), sim.requests.len() as u64, "{wait} {length}");
        assert!((2..=8).contains(&report.sections.charts.drawn[0].ticks.len()), "{wait} {length}");
    }
}
