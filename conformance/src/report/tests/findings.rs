use super::*;

fn finding(log: &str, request: &Request) -> String {
    json(log, request)["finding"]["result"].as_str().unwrap().into()
}

#[test]
fn only_an_intact_log_with_something_in_it_clears_the_crawler() {
    let log = two_visits().export();
    assert_eq!(finding(&log, &about("", "")), "no_breach_found");
    let changed = log.replacen("/private", "/privatx", 1);
    let cut = &log[..log.trim_end().rfind('\n').unwrap()];
    for (log, request) in [
        (&*changed, about("", "")),
        // Damage anywhere counts, since one signature covers the whole export.
        (&changed, about("shop.example", "")),
        (cut, about("", "")),
        (&log, about("news.example", "2026-03-05")),
        (&log, about("other.example", "")),
        (
            &log,
            Request {
                key: Some(Sim::new(profile("rfc9309", "")).sign_with(9).key()),
                ..about("", "")
            },
        ),
    ] {
        assert_eq!(finding(log, &request), "not_enough_evidence", "{:?}", request.filter);
        for lang in [Lang::En, Lang::De] {
            let html = Request {
                filter: request.filter.clone(),
                key: request.key,
                ..super::request(lang, Format::Html)
            };
            assert!(
                !written(log, &html)
                    .to_lowercase()
                    .contains(lang.pick("no breach", "kein verstoß"))
            );
        }
    }
}

#[test]
fn an_empty_selection_points_to_what_is_near() {
    let log = two_visits().export();
    let grounds =
        |request| json(&log, &request)["finding"]["grounds"].to_string().replace('\u{a0}', " ");
    let between = grounds(about("news.example", "2026-03-05"));
    assert!(
        between.contains("before the period was on 3 Mar 2026")
            && between.contains("on 10 Mar 2026"),
        "{between}"
    );
    assert!(grounds(about("www.news.example", "")).contains("entries for news.example"));
}

#[test]
fn erased_entries_leave_a_gap_only_where_they_may_have_been() {
    let mut sim = two_visits();
    let log = sim.opt_out("news.example", false).sleep("29d").purge("news.example").export();
    let whole = json(&log, &about("", ""));
    assert_eq!(whole["finding"]["result"], "no_breach_found");
    assert!(whole["finding"]["grounds"][1].as_str().unwrap().contains("erased after an opt-out"));
    assert_eq!(finding(&log, &about("news.example", "2026-03-03")), "not_enough_evidence");
    assert_eq!(finding(&log, &about("shop.example", "")), "no_breach_found");
    let news = json(&log, &about("news.example", ""));
    assert_eq!(news["finding"]["result"], "not_enough_evidence");
    assert!(news["finding"]["grounds"][0].as_str().unwrap().contains("erased after an opt-out"));
    assert_eq!(news["opt_outs"]["listed"][0]["log"]["state"], "done");
}

#[test]
fn a_missed_deadline_is_a_breach_unless_a_hold_excuses_it() {
    let overdue =
        json(&two_visits().opt_out("news.example", false).sleep("31d").export(), &about("", ""));
    assert_eq!(overdue["finding"]["result"], "breach");
    assert_eq!(rows(&overdue["breaches"], &["promise", "host"]), ["log_erasure news.example"]);
    assert_eq!(overdue["opt_outs"]["listed"][0]["log"]["state"], "overdue");

    let log = two_visits()
        .opt_out("news.example", false)
        .hold("news.example", true)
        .sleep("31d")
        .export();
    let held = json(&log, &about("", ""));
    assert_eq!(held["finding"]["result"], "no_breach_found");
    assert_eq!(held["opt_outs"]["listed"][0]["log"]["state"], "held");
}

#[test]
fn a_breach_belongs_to_its_site_and_its_day() {
    let mut sim = two_visits();
    sim.act_on(profile("search-index", "pace.gap = '500ms'"))
        .seed("https://rushed.example/")
        .run("1min");
    let log = sim.export();
    let rushed = json(&log, &about("rushed.example", "2026-03-11"));
    assert_eq!(rushed["finding"]["result"], "breach");
    assert_eq!(
        rows(&rushed["events"], &["kind", "breaches"]),
        ["robots ", "tdmrep gap", "page gap"]
    );
    assert_eq!(finding(&log, &about("news.example", "")), "no_breach_found");
}

/// The checker does not judge Content-Signal, so only the replay can show this.
#[test]
fn a_decision_that_does_not_replay_is_never_cleared() {
    let mut sim = Sim::new(profile("search-index", ""));
    sim.serve(
        "https://news.example/robots.txt",
        [Reply::text("User-agent: *\nContent-Signal: search=no\n")],
    );
    sim.act_on(profile("search-index", "usage.purposes = []"))
        .seed("https://news.example/")
        .run("1min");
    assert_ne!(finding(&sim.export(), &about("", "")), "no_breach_found");
}

#[test]
fn a_request_without_an_answer_has_an_unknown_outcome() {
    let mut sim = Sim::new(profile("rfc9309", ""));
    sim.serve("https://news.example/", [Reply::leaf().taking("20s")])
        .seed("https://news.example/")
        .run("5s");
    let report = json(&sim.export(), &about("", ""));
    assert_eq!(
        rows(&report["events"], &["kind", "fetched"]),
        ["robots no_content", "page unknown"]
    );
    assert_eq!(report["totals"]["unknown_outcomes"], 1);
}

#[test]
fn own_outage_is_counted_as_the_crawlers_claim() {
    let mut sim = Sim::new(profile("single-visit", ""));
    let down = || Reply::none(knigge_policy::Response::outage("no proxy"));
    sim.serve("https://news.example/", [down(), down(), Reply::leaf()]);
    let report = json(&sim.seed("https://news.example/").run("1min").export(), &about("", ""));
    assert_eq!(report["totals"]["own_outages"], 2);
    assert!(report["attention"].to_string().contains("2 requests without an answer"));
}

#[test]
fn sibling_erased_leaves_the_report_on_another_host_standing() {
    let mut sim = Sim::new(profile("search-index", ""));
    sim.seed("https://www.a.example/").seed("https://shop.a.example/").run("1h");
    let log = sim.opt_out("shop.a.example", false).sleep("29d").purge("shop.a.example").export();
    let sibling = json(&log, &about("www.a.example", ""));
    assert_eq!(
        (&sibling["finding"]["result"], &sibling["log"]["erased"]),
        (&"no_breach_found".into(), &0.into())
    );
    assert!(
        sibling["finding"]["grounds"][1]
            .as_str()
            .unwrap()
            .contains("other hosts of the same domain")
    );
    for erased in ["shop.a.example", "a.example"] {
        assert_eq!(finding(&log, &about(erased, "")), "not_enough_evidence", "{erased}");
    }
}

#[test]
fn older_rules_qualify_a_finding_and_a_later_release_or_a_back_dated_entry_prevent_one() {
    let grounds = |log: &str| {
        let finding = &json(log, &about("", ""))["finding"];
        format!("{} {}", finding["result"], finding["grounds"])
    };
    let mut sim = Sim::new(profile("search-index", ""));
    sim.rewrite(|json| first_rules(&json).replace("robots_needed", "tdmrep_needed"));
    let older = grounds(&sim.seed("https://a.example/").run("1h").export());
    assert!(older.contains("no_breach_found") && older.contains("older rules"), "{older}");

    sim.rewrite(|json| json.replace("robots_needed", "new_code"));
    let later = grounds(&sim.seed("https://b.example/").run("1h").export());
    assert!(later.contains("not_enough_evidence") && later.contains("a later release"), "{later}");
    assert!(!later.contains("damaged"), "{later}");

    let mut sim = two_visits();
    sim.sleep("30d").export();
    let back_dated = grounds(&sim.set_back("25d").hold("news.example", true).export());
    assert!(
        back_dated.contains("not_enough_evidence") && back_dated.contains("set back"),
        "{back_dated}"
    );
}

#[test]
fn a_corrected_clock_stands_on_the_first_page_of_each_report_that_it_bears_on() {
    let mut sim = two_visits();
    sim.sleep("30d").export();
    let log = sim.set_back("25d").vouch_for_clock().export();
    for (lang, words) in
        [(Lang::En, "operator corrected the crawler"), (Lang::De, "Uhr des Crawlers korrigiert")]
    {
        assert_eq!(written(&log, &request(lang, Format::Html)).matches(words).count(), 2);
        assert!(written(&log, &request(lang, Format::Csv)).contains(words));
    }
    let attention = |day| json(&log, &about("news.example", day))["attention"].to_string();
    assert!(
        attention("2026-03-20").contains("corrected")
            && !attention("2026-03-03").contains("corrected")
    );
}

#[test]
fn each_revocation_is_shown_in_both_languages_and_leaves_no_erasure_open() {
    let mut sim = two_visits();
    for _ in 0..2 {
        sim.opt_out("news.example", false).sleep("1d").revoke("news.example").sleep("40d");
    }
    let log = sim.export();
    let whole = json(&log, &about("", ""));
    assert_eq!(whole["finding"]["result"], "no_breach_found");
    assert_eq!(rows(&whole["revocations"], &["host"]), ["news.example"; 2]);
    assert_eq!(whole["opt_outs"]["listed"][1]["log"]["state"], "revoked");
    assert!(json(&log, &about("shop.example", ""))["revocations"].is_null());
    for (lang, heading, note) in [
        (Lang::En, "Revoked opt-outs", "has revoked an opt-out as a mistake: news.example"),
        (Lang::De, "Zurückgenommene Widersprüche", "Versehen zurückgenommen: news.example"),
    ] {
        let page = written(&log, &request(lang, Format::Html));
        assert!(page.contains(heading) && page.contains(note), "{page}");
    }
    let sheet = written(&log, &request(Lang::En, Format::Csv));
    assert_eq!(sheet.lines().filter(|line| line.starts_with("opt_out,revoked,")).count(), 2);
}
