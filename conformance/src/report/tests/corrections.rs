//! The operator's corrections in a report.

use knigge_policy::log::Correction;

use super::*;

fn corrected() -> String {
    let mut sim = Sim::new(profile("search-index", ""));
    let url = Some("https://a.example/?a&b".parse().unwrap());
    let until = Some("2026-03-10T12:00:00Z".parse().unwrap());
    sim.seed("https://a.example/").run("1h").correct("a.example", Correction::Pause { until });
    sim.run("1h").correct("a.example", Correction::Resume);
    sim.run("1h").correct("a.example", Correction::Recrawl { url });
    sim.run("1h").correct("b.example", Correction::Pause { until: None }).run("9d").export()
}

#[test]
fn each_correction_is_listed_and_a_pause_lasts_until_it_is_resumed() {
    let log = corrected();
    let report = json(&log, &about("", ""));
    assert_eq!(report["finding"]["result"], "no_breach_found");
    assert_eq!(
        rows(&report["corrections"], &["action", "host", "url", "until"]),
        [
            "pause a.example  2026-03-10T12:00:00Z",
            "resume a.example  ",
            "recrawl a.example https://a.example/?a&b ",
            "pause b.example  ",
        ]
    );
    assert_eq!(
        rows(&report["pauses"], &["from", "until"])[0],
        "2026-03-03T13:00:00Z 2026-03-03T14:00:00Z"
    );
    for (host, pauses) in [("a.example", 0), ("b.example", 1)] {
        assert_eq!(json(&log, &about(host, "5.3.2026"))["pauses"]["count"], pauses, "{host}");
    }
}

#[test]
fn corrections_read_in_both_languages_and_an_open_pause_has_no_date() {
    let log = corrected();
    for (lang, words) in [
        (Lang::En, ["Paused by the", "Pause ended by", "New fetch ordered", "further notice"]),
        (Lang::De, ["Betreiber ausgesetzt", "Betreiber beendet", "Erneuter Abruf", "auf Weiteres"]),
    ] {
        let [html, csv] = [Format::Html, Format::Csv].map(|it| written(&log, &request(lang, it)));
        assert!(words.iter().all(|it| html.contains(it)) && !html.contains("?a&b"), "{html}");
        assert!(words[..3].iter().all(|it| csv.contains(it)), "{csv}");
        assert!(!html.contains(" 9999") && !csv.contains("9999-"));
    }
}
