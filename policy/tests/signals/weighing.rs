//! All signals together, under each preset.

use knigge_policy::signals::terms;
use knigge_policy::usage::{Presence, Signal, Usage};
use knigge_policy::{Code, Head, Kind, Store};

use crate::{codes, head, inspect, letters, read, read_at};

const PRESETS: [&str; 4] = ["search-index", "single-visit", "ai-search", "rfc9309"];

fn uses(usage: &Usage) -> String {
    letters(|purpose| usage.permission(purpose))
}

#[test]
fn a_refused_purpose_bars_the_fetch_whatever_allow_says() {
    for (line, allowed) in [
        ("Content-Signal: search=no", [false, false, false, true]),
        ("Content-Usage: search=n", [false, false, false, true]),
        ("Content-Signal: ai-input=no", [true, true, false, true]),
        ("Content-Signal: ai-train=no", [true; 4]),
        ("Content-Signal: /other search=no", [true; 4]),
        ("Allow: /\nUser-agent: __usage_ai-training\nDisallow: /a", [true; 4]),
    ] {
        let file = format!("User-agent: *\n{line}\nAllow: /");
        let verdicts = PRESETS
            .map(|preset| inspect(preset, &[(Kind::Robots, &file)], "/a", None).is_allowed());
        assert_eq!(verdicts, allowed.map(Some), "{line}");
    }
}

#[test]
fn under_single_visit_the_group_for_all_binds_beside_the_own() {
    let file = "User-agent: *\nContent-Signal: search=no\nAllow: /\nUser-agent: ExampleBot\nContent-Signal: search=yes";
    let verdicts =
        PRESETS.map(|preset| inspect(preset, &[(Kind::Robots, file)], "/", None).is_allowed());
    assert_eq!(verdicts, [true, false, true, true].map(Some));
}

#[test]
fn each_preset_stores_what_it_promises() {
    use Store::{Full, Metadata, None};
    for (header, expected) in [
        (("tdm-reservation", "1"), [Metadata, Metadata, None, Full]),
        (("x-robots-tag", "noindex"), [None; 4]),
        (("robots-tag", "*;noindex"), [None; 4]),
        (("x-robots-tag", "unavailable_after: 2026-03-03T11:59:00Z"), [None; 4]),
        (("x-robots-tag", "unavailable_after: 2026-03-03T12:01:00Z"), [Full; 4]),
        (("content-signal", "search=no"), [None, None, None, Full]),
        (("content-usage", "ai-use=n"), [Full, Full, None, Full]),
        (("x-robots-tag", "noai"), [Full, Full, None, Full]),
    ] {
        assert_eq!(
            PRESETS.map(|preset| read_at(preset, "/", &[header], "<p>").usage().store()),
            expected,
            "{header:?}"
        );
    }
}

#[test]
fn page_rules_refuse_the_uses_that_their_vendors_name() {
    for (content, expected) in [
        ("noai", "-nn"),
        ("noarchive", "-nn"),
        ("nocache", "-nn"),
        ("ai-training:disallow", "--n"),
        ("ai-grounding:disallowextended", "-n-"),
        ("ai-training:allow, noimageai", "---"),
    ] {
        assert_eq!(
            uses(read("search-index", format!("<meta name=robots content='{content}'>")).usage()),
            expected
        );
    }
}

#[test]
fn a_refusal_beats_a_grant_from_any_other_signal_and_the_grant_stays_as_evidence() {
    let file = "User-agent: *\nContent-Signal: ai-train=no";
    let response =
        (&head(&[("content-signal", "ai-train=yes"), ("content-usage", "search=y")]), &b"<p>"[..]);
    let inspection = inspect("search-index", &[(Kind::Robots, file)], "/", Some(response));
    assert_eq!(uses(inspection.usage()), "y-n");
    assert_eq!(
        codes(inspection.usage().reasons()),
        [
            (Code::ContentSignalNo, true),
            (Code::ContentUsageYes, true),
            (Code::ContentSignalYes, false)
        ]
    );

    let page = read_at(
        "search-index",
        "/",
        &[("tdm-reservation", "1")],
        "<meta name=tdm-reservation content=0>",
    );
    assert_eq!(
        codes(page.usage().reasons()),
        [(Code::TdmConflict, true), (Code::TdmNotReserved, false)]
    );
}

#[test]
fn restrictions_add_up_and_each_header_line_stands_alone() {
    let headers =
        [("X-Robots-Tag", "otherbot: noindex"), ("X-Robots-Tag", "noai, max-snippet: 25")];
    let page = read_at(
        "rfc9309",
        "/",
        &headers,
        "<meta name=ExampleBot content='nofollow, max-snippet:-1'>",
    );
    let usage = page.usage();
    assert_eq!(
        (usage.index(), usage.follow(), usage.max_snippet(), uses(usage)),
        (true, false, Some(25), "-nn".into())
    );
}

#[test]
fn a_tag_with_http_equiv_counts_as_a_courtesy() {
    let html = r#"<meta http-equiv="X-Robots-Tag" content="noindex">"#;
    assert!(read("rfc9309", html).usage().index());
    let page = read("search-index", html);
    assert_eq!(codes(page.usage().reasons()), [(Code::MisspeltRefusal, true)]);
    assert_eq!(
        (page.usage().index(), page.usage().reasons()[0].quote()),
        (false, Some(&*html.to_lowercase()))
    );
}

#[test]
fn each_signal_is_present_absent_or_not_checked() {
    let presence = |usage: &Usage| {
        [
            Signal::ContentSignalLine,
            Signal::ContentUsageLine,
            Signal::XRobotsTag,
            Signal::RobotsMeta,
        ]
        .map(|wanted| usage.signals().find(|signal| signal.0 == wanted).unwrap().1)
    };
    use Presence::{Absent, NotChecked, Present};
    let before = inspect(
        "search-index",
        &[(Kind::Robots, "User-agent: *\nContent-Signal: search=yes")],
        "/",
        None,
    );
    assert_eq!(presence(before.usage()), [Present, Absent, NotChecked, NotChecked]);
    let alone = read("search-index", "<meta name=robots content=all>");
    assert_eq!(presence(alone.usage()), [NotChecked, NotChecked, Absent, Present]);
}

#[test]
fn licences_and_prices_are_recorded_and_not_evaluated() {
    let lines = terms::in_robots(
        b"License: https://example.org/a.xml\nUser-agent: Other\nlicense: https://example.org/b",
    );
    assert_eq!(lines.iter().map(|reason| reason.line()).collect::<Vec<_>>(), [Some(1), Some(3)]);

    let rsl = r#"<https://example.org/a,b>; rel="license"; type="application/rsl+xml""#;
    let link = format!("</style.css>; rel=preload, {rsl}, </cc>; rel=license");
    let reasons =
        terms::in_head(&Head::new(402, [("Link", &*link), ("Crawler-Price", "USD 0.05")]));
    let quotes: Vec<_> = reasons.iter().filter_map(|reason| reason.quote()).collect();
    assert_eq!(quotes, [&format!("link: {rsl}"), "crawler-price: USD 0.05"]);

    let page = read(
        "ai-search",
        "<link rel=license type=application/rsl+xml href=/l.xml><link rel=license href=/cc>",
    );
    assert_eq!(codes(page.usage().reasons()), [(Code::TermsNotEvaluated, true)]);
    assert_eq!((page.usage().store(), uses(page.usage())), (Store::Full, "---".into()));
}
