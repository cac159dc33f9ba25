//! The brief report.

use super::claims::loosened_day;
use super::*;

fn brief(lang: Lang, format: Format) -> Request {
    Request { brief: true, ..request(lang, format) }
}

/// Long names, a dozen weaker settings, breaches, reservations, opt-outs and a corrected clock.
fn all_at_once() -> Sim {
    let long = "w".repeat(60);
    let name = format!("operator.name = '{}'\nidentity.token = '{long}{long}'", "Wm ".repeat(200));
    let host = |number| format!("{long}.{long}.{long}.{long}{number}.example");
    let mut sim = Sim::new(profile("search-index", &name));
    for round in 0..4 {
        for number in 0..8 {
            let url = format!("https://{}/{}", host(round * 8 + number), long.repeat(9));
            let reserved = Reply::leaf().header("tdm-reservation", "1");
            let replies = [Reply::status(429), Reply::challenge(), reserved.clone(), reserved];
            sim.serve(&url, [replies[number % 4].clone()]).seed(&url);
        }
        sim.run("2d").opt_out(&host(round * 8), false).hold(&host(round * 8), round == 0);
        let loose = format!("{name}\npace.gap = '{}s'\nusage.purposes = []", 3 + round % 2);
        sim.change_profile(profile(["rfc9309", "single-visit"][round % 2], &loose));
        sim.act_on(profile("rfc9309", &format!("{name}\npace.gap = '0s'\nfetch.timeout = '1h'")));
    }
    sim.purge(&host(8)).revoke(&host(16)).export();
    sim.set_back("1d").vouch_for_clock();
    sim
}

#[test]
fn a_small_case_loses_nothing_of_its_first_page() {
    let log = loosened_day().export();
    let [full, short] = [request, brief].map(|form| json(&log, &form(Lang::En, Format::Json)));
    for field in ["finding", "attention", "settings", "totals", "load"] {
        assert_eq!(short[field], full[field], "{field}");
    }
    assert!(short["events"].is_null() && short["hosts"].is_null());
    assert_eq!(short["left_out"]["events"], full["events"]["count"]);
}

#[test]
fn a_large_case_keeps_its_finding_and_counts_what_it_leaves_out() {
    let log = all_at_once().export();
    for lang in [Lang::En, Lang::De] {
        let [full, short] = [request, brief].map(|form| json(&log, &form(lang, Format::Json)));
        assert_eq!(short["finding"]["grounds"], full["finding"]["grounds"]);
        for (name, list) in [
            ("weaker_settings", "/settings/weaker/listed"),
            ("facts", "/finding/facts"),
            ("attention", "/attention"),
        ] {
            let [all, shown] =
                [&full, &short].map(|it| it.pointer(list).unwrap().as_array().unwrap().len());
            assert!(shown > 0 && short["left_out"][name] == all - shown, "{name}");
        }
        assert!(short["left_out"]["weaker_settings"].as_u64() > Some(10));
        let notice = short["left_out"]["text"].as_str().unwrap().replace('\u{a0}', " ");
        for format in [Format::Html, Format::Csv, Format::Text] {
            assert!(written(&log, &brief(lang, format)).contains(&notice), "{format:?}");
        }
        let page = written(&log, &brief(lang, Format::Html));
        let text =
            page.split_once("<body").unwrap().1.split('<').filter_map(|it| it.split_once('>'));
        // Two pages of running text would have 11,000.
        assert!(text.map(|it| it.1.chars().count()).sum::<usize>() < 7000);
        assert!(!page.contains("<a href"));
    }
}
