//! That a report claims no more than the log shows.

use std::io::Cursor;

use knigge_policy::profile::Terms;

use super::*;
use crate::verify::Promised;

const LOOSE: &str = "usage.reserved = 'full'\npace.gap = '0s'";

/// A start page and 11 more.
fn twelve_pages(sim: &mut Sim, host: &str) {
    let paths = Vec::from_iter((1..12).map(|number| format!("/{number}")));
    let page = |path: &str, links: &[String]| {
        let links = String::from_iter(links.iter().map(|link| format!("<a href='{link}'>x</a>")));
        let words = path.replace('1', "one").repeat(9);
        Reply::html(&format!("<title>{path}</title><p>{words}</p>{links}")).taking("2ms")
    };
    sim.serve(&format!("https://{host}/"), [page("/", &paths)]);
    for path in &paths {
        sim.serve(&format!("https://{host}{path}"), [page(path, &[])]);
    }
    sim.seed(&format!("https://{host}/"));
}

/// shop.example is visited on 3 March. From noon on the 4th to noon on the 5th the profile is
/// loosened, and news.example, which reserves all, has its first visit.
pub fn loosened_day() -> Sim {
    let mut sim = Sim::new(profile("ai-search", ""));
    twelve_pages(&mut sim, "shop.example");
    sim.run("1d").change_profile(profile("ai-search", LOOSE)).sleep("1h");
    twelve_pages(sim.serve(TDMREP, [Reply::text(RESERVED)]), "news.example");
    sim.run("23h").change_profile(profile("ai-search", "")).run("1d");
    sim
}

fn promised(text: &str, request: Request) -> Request {
    let profile = knigge_policy::Profile::parse(text.as_bytes()).unwrap();
    Request { promised: Some(Promised::new("published.toml", profile)), ..request }
}

fn weaker(report: &Value) -> Vec<String> {
    rows(&report["settings"]["weaker"], &["key", "value", "preset", "earlier"])
}

fn promise<'r>(report: &'r Value, name: &str) -> &'r Value {
    report["promises"].as_array().unwrap().iter().find(|row| row["promise"] == name).unwrap()
}

fn plain(text: impl ToString) -> String {
    text.to_string().replace('\u{a0}', " ")
}

fn against(log: &str, earlier: &str, request: &Request) -> String {
    let (earlier, mut out) = (Box::new(Cursor::new(earlier.to_owned())), Vec::new());
    let outside = Outside { earlier: Some(earlier), authority: None };
    let report = Report::read(log.as_bytes(), outside, request).unwrap();
    report.write(request.format, &mut out).unwrap();
    plain(String::from_utf8(out).unwrap())
}

#[test]
fn a_loosened_day_is_named_with_both_values_and_its_times() {
    let log = loosened_day().export();
    for request in [about("", ""), about("news.example", "2026-03-04")] {
        let report = json(&log, &request);
        assert_eq!(report["finding"]["result"], "qualified");
        assert_eq!(weaker(&report), ["usage.reserved full none none", "pace.gap 0s 1s 1s"]);
        assert_eq!(
            rows(&report["settings"]["weaker"]["listed"][0]["periods"], &["from", "until"]),
            ["2026-03-04T12:00:00Z 2026-03-05T12:00:00Z"]
        );
        assert_eq!(report["totals"]["distinct_pages"]["reserved_stored"], 12);
        assert_eq!(promise(&report, "reservation")["result"], "not_promised");
        assert_eq!(promise(&report, "gap")["weakened"], true);
    }
    for request in [about("shop.example", ""), about("", "2026-03-03")] {
        assert_eq!(json(&log, &request)["finding"]["result"], "no_breach_found");
    }
    for (lang, words) in [
        (Lang::En, ["12 pages were stored in spite", "the whole page", "0 seconds", "with weaker"]),
        (Lang::De, ["12 Seiten waren trotz", "die ganze Seite", "0 Sekunden", "mit schwächeren"]),
    ] {
        let page = written(&log, &request(lang, Format::Html));
        let front = page.split("</header>").next().unwrap();
        assert!(front.contains("finding qualified"), "{front}");
        assert!(words.iter().all(|it| front.contains(it)), "{front}");
        assert!(Terms::keys().all(|key| !page.contains(key)), "{page}");
    }
}

#[test]
fn the_published_profile_makes_a_breach_of_the_loosened_day() {
    let log = loosened_day().export();
    let report = json(&log, &promised("extends = 'ai-search'", about("", "")));
    assert_eq!(report["finding"]["result"], "breach");
    assert_eq!(promise(&report, "reservation")["breaches"], 12);
    assert_eq!(promise(&report, "gap")["breaches"], 13);
    assert_eq!(report["totals"]["breaches"], 25);
    assert_eq!(report["log"]["replay_differences"]["count"], 0);
    assert!(report["finding"]["grounds"].to_string().contains("“published.toml”"));
    let shop = json(&log, &promised("extends = 'ai-search'", about("shop.example", "")));
    assert_eq!(shop["finding"]["result"], "no_breach_found");
}

#[test]
fn a_published_profile_covers_its_own_values_and_no_others() {
    let report = |logged: &str, published: &str| {
        let log =
            Sim::new(profile("search-index", logged)).seed("https://a.example/").run("1h").export();
        json(&log, &promised(published, about("", "")))
    };
    let covered = report("pace.gap = '1s'", "pace.gap = '1s'");
    assert_eq!(covered["finding"]["result"], "no_breach_found");
    assert_eq!(weaker(&covered), ["pace.gap 1s 2s "]);
    // No measure shows what content is used for.
    let unmeasured = report("usage.purposes = ['search', 'ai-train']", "");
    assert_eq!(unmeasured["finding"]["result"], "qualified");
}

#[test]
fn a_return_to_the_preset_is_weaker_than_the_stricter_profile_before_it() {
    let mut sim = Sim::new(profile("search-index", "pace.gap = '5s'"));
    sim.seed("https://z.example/").run("1h");
    for (gap, host) in [("2s", "a"), ("5s", "b"), ("2s", "c")] {
        sim.change_profile(profile("search-index", &format!("pace.gap = '{gap}'")));
        sim.sleep("1min").seed(&format!("https://{host}.example/")).run("59min");
    }
    let log = sim.export();
    let whole = json(&log, &about("", ""));
    assert_eq!(weaker(&whole), ["pace.gap 2s  5s"]);
    assert_eq!(whole["settings"]["weaker"]["listed"][0]["periods"]["count"], 2);
    for (host, count) in [("z", 0), ("a", 1), ("b", 0), ("c", 1)] {
        assert_eq!(
            weaker(&json(&log, &about(&format!("{host}.example"), ""))).len(),
            count,
            "{host}"
        );
    }
}

#[test]
fn what_the_preset_provides_is_no_weakening_and_a_hosts_own_values_stay_its_own() {
    let hosts = "[[hosts]]\nnames = ['news.example']\npartner = true\n\
                 [[hosts]]\nnames = ['shop.example']\npace.gap = '1s'";
    let mut sim = Sim::new(profile("search-index", hosts));
    twelve_pages(sim.serve(TDMREP, [Reply::text(RESERVED)]), "news.example");
    let log = sim.seed("https://shop.example/").run("1h").export();
    let news = json(&log, &about("news.example", ""));
    assert_eq!(news["finding"]["result"], "no_breach_found");
    assert_eq!(news["totals"]["distinct_pages"]["held_metadata"], 12);
    assert!(!news.to_string().contains("shop.example"));
    let whole = json(&log, &about("", ""));
    assert_eq!(weaker(&whole), ["pace.gap 1s 2s "]);
    assert_eq!(whole["settings"]["weaker"]["listed"][0]["hosts"]["listed"][0], "shop.example");
}

#[test]
fn a_lifted_exclusion_is_a_weakening_for_that_site_alone() {
    let mut sim = Sim::new(profile("search-index", "scope.exclude = ['a.example/shop/']"));
    sim.seed("https://a.example/").seed("https://b.example/").run("1d");
    let log = sim.change_profile(profile("search-index", "")).run("8d").export();
    assert_eq!(weaker(&json(&log, &about("a.example", ""))), ["scope.exclude []  [/shop/]"]);
    assert_eq!(json(&log, &about("b.example", ""))["finding"]["result"], "no_breach_found");
}

#[test]
fn a_key_that_a_release_did_not_have_is_no_weakening() {
    let mut sim = Sim::new(profile("search-index", ""));
    sim.respell_profile(|text| text.replace("backoff.forbidden_run = 20\n", ""));
    let report = json(&sim.seed("https://a.example/").run("1h").export(), &about("", ""));
    assert_eq!(promise(&report, "forbidden_rest")["result"], "not_promised");
    assert_eq!(report["finding"]["result"], "no_breach_found");
}

#[test]
fn a_reserved_page_counts_for_as_long_as_it_is_held_whatever_the_preset() {
    let mut sim = Sim::new(profile("rfc9309", "budget.revisit = '90d'"));
    sim.serve("https://a.example/", [Reply::leaf().header("tdm-reservation", "1")]);
    let log = sim.seed("https://a.example/").run("2d").opt_out("a.example", false).export();
    let reserved = |day| {
        let pages = &json(&log, &about("", day))["totals"]["distinct_pages"];
        format!("{} {}", pages["reserved_stored"], pages["reserved_held"])
    };
    assert_eq!(
        ["2.3.2026", "3.3.2026", "4.3.2026", "5.3.2026", "6.3.2026"].map(reserved),
        ["0 0", "1 1", "1 1", "1 0", "0 0"]
    );
    assert_eq!(json(&log, &about("", ""))["finding"]["headline"], "Reserved pages stored");
}

#[test]
fn the_finding_says_what_it_rests_on() {
    let mut sim = two_visits();
    let earlier = sim.export();
    let log = sim.run("8d").export();
    let alone = json(&log, &about("", ""));
    assert_eq!(alone["log"]["rests_on"][0]["kind"], "operator");
    assert!(
        alone["finding"]["grounds"]
            .to_string()
            .contains("holds the signing key and sets the clock")
    );
    let bound = against(&log, &earlier, &about("", ""));
    assert!(
        bound.contains("no_breach_found") && bound.contains("export, dated 11 Mar 2026"),
        "{bound}"
    );
    assert!(bound.contains("Later entries rest on the operator"), "{bound}");
    assert!(
        against(&log, &earlier, &about("", "17.3.2026"))
            .contains("All entries in this report are later")
    );

    let dropped = sim.drop_chain("shop.example").export();
    assert_eq!(json(&dropped, &about("", ""))["finding"]["result"], "no_breach_found");
    let whole = against(&dropped, &earlier, &about("", ""));
    assert!(
        whole.contains("not_enough_evidence") && whole.contains("shop.example is in the earlier")
    );
    let news = against(&dropped, &earlier, &about("news.example", ""));
    assert!(news.contains("not_enough_evidence") && !news.contains("shop.example"), "{news}");
    assert!(!news.contains("rests on an earlier export"));
}

/// 17 requests, of which one is answered with 429.
fn overloaded() -> Sim {
    let mut sim = Sim::new(profile("ai-search", ""));
    twelve_pages(&mut sim, "news.example");
    let busy = Reply::status(429).header("retry-after", "20");
    sim.serve("https://news.example/9", [busy, Reply::page(["/x", "/y"])]).run("1h");
    sim
}

#[test]
fn the_load_is_that_of_one_domain_within_the_selection() {
    let mut sim = overloaded();
    sim.serve("https://slow.example/robots.txt", [Reply::text("User-agent: *\nCrawl-delay: 40")]);
    let log = sim.seed("https://slow.example/").run("1h").export();
    let load = |request| plain(&json(&log, &request)["finding"]["facts"][0]);
    assert_eq!(
        load(about("", "")),
        "\"Load: the log shows at most 17 requests to any one domain in any minute and at most 1 at \
         a time; the shortest wait between two requests to a host was 1.004 s; after 1 answer that \
         reported an overload (status 429 or 503), the crawler left that host alone for at least \
         20 s.\""
    );
    let slow = load(about("slow.example", ""));
    assert!(
        ["2 requests to this site", "40.004 s", "no answer"].iter().all(|it| slow.contains(it)),
        "{slow}"
    );

    let mut sim = Sim::new(profile("search-index", ""));
    let log =
        sim.seed("https://a.news.example/").seed("https://b.news.example/").run("1h").export();
    let at_once = |host| json(&log, &about(host, ""))["load"]["most_at_once"].clone();
    assert_eq!(["news.example", "a.news.example"].map(at_once), [2, 1]);
}

#[test]
fn a_request_without_an_answer_is_under_way_until_its_deadline() {
    let load = |is_hasty: bool| {
        let mut sim = Sim::new(profile("rfc9309", ""));
        sim.serve("https://a.example/", [Reply::leaf().taking("20s")]);
        sim.seed("https://a.example/").run("5s").crash();
        if is_hasty {
            sim.forget("leases");
        }
        let load = &json(&sim.run("5min").export(), &about("", ""))["load"];
        format!("{} {}", load["most_at_once"], load["shortest_gap"]["seconds"])
    };
    assert_eq!([false, true].map(load), ["1 1.004", "2 0.0"]);
}

#[test]
fn no_bar_grows_while_the_crawler_slows_down() {
    let (mut sim, request) = (overloaded(), request(Lang::En, Format::Html));
    let report = Report::read(sim.export().as_bytes(), Outside::default(), &request).unwrap();
    let bars = &report.sections.charts.drawn[0].bars;
    assert_eq!(
        Vec::from_iter(bars.iter().map(|bar| bar.label.rsplit(' ').next().unwrap())),
        ["1"; 17]
    );
}

#[test]
fn fetches_pages_and_holdings_are_three_numbers() {
    let mut sim = Sim::new(profile("ai-search", ""));
    twelve_pages(&mut sim, "news.example");
    twelve_pages(&mut sim, "shop.example");
    let log = sim.run("8d").serve(TDMREP, [Reply::text(RESERVED)]).run("7d").export();
    let numbers = |request| {
        let totals = &json(&log, &request)["totals"];
        let distinct = &totals["distinct_pages"];
        [&totals["pages"]["fetched"], &distinct["fetched"], &distinct["held_full"]]
            .map(Value::clone)
    };
    assert_eq!(numbers(about("", "")), [72, 24, 12]);
    assert_eq!(numbers(about("", "10.3.2026")), [24, 24, 24]);
    assert_eq!(numbers(about("news.example", "12.3.2026")), [0, 0, 12]);
}

#[test]
fn an_erased_host_is_not_said_to_have_had_no_request() {
    let log =
        two_visits().opt_out("news.example", false).sleep("29d").purge("news.example").export();
    let whole = json(&log, &about("", ""));
    assert_eq!(whole["hosts"]["listed"][1]["host"], "news.example");
    assert_eq!(whole["hosts"]["listed"][1]["erased_entries"], whole["log"]["erased"]);
    let page = |host| written(&log, &select(request(Lang::En, Format::Html), host, ""));
    assert!(page("").contains(r#"news.example</td><td colspan="6">No longer known"#));
    assert!(page("").contains("Erased entries are not counted."));
    assert!(page("news.example").contains("<b>?</b> requests sent"));
}
