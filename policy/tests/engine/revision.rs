//! The golden log: what each revision of the rules makes of one odd web. It says nothing of what is
//! right. It notices that something has changed, so that no two releases decide differently under
//! one number.
//!
//! `revisions/N.txt` has a line for each host under each preset. `KNIGGE_RECORD=1` adds the lines
//! that it lacks, and never changes one.

#![allow(clippy::disallowed_methods, reason = "the golden log is a file")]

use std::collections::BTreeMap;

use knigge_policy::log::{Digest, Event, Record};
use knigge_policy::{Revision, Source, Url};

use crate::crawl::*;
use crate::reply::*;

#[rustfmt::skip]
const ROBOTS_FILES: &[(&str, &str)] = &[
    ("plain", "User-agent: *\nDisallow: /next\nAllow: /next/open\nCrawl-delay: 7"),
    ("groups", "User-agent: *\nDisallow: /\n\nUser-agent: examplebot/2.1\nDisallow: /*xt$"),
    ("agent-list", "User-agent: Other, ExampleBot\nDisallow: next"),
    ("misspelt", "\u{feff}useragent *\ndissallow: /n%65xt"),
    ("longer-key", "User-agent: *\nDisallow: /\nAllowAITraining: /"),
    ("disallow-training", "User-agent: *\nDisallowAITraining: /\nAllow: /"),
    ("signal", "User-agent: *\nContent-Signal: search=yes, ai-input=no, ai-train=no"),
    ("no-search", "Content-Signal: search=no\nUser-agent: *\nAllow: /"),
    ("use-level", "User-agent: *\nContent-Signal: use=immediate"),
    ("usage", "User-agent: *\nContent-Usage: train-ai=n\nUser-agent: Other\nAllow: /\nUser-agent: *\nDisallow: /"),
    ("sitemap", "Sitemap: /map.xml\nSitemap: https://elsewhere.example/map.xml"),
];

#[rustfmt::skip]
const HEADERS: &[(&str, &str, &str)] = &[
    ("noindex", "X-Robots-Tag", "noindex"), ("snippet", "X-Robots-Tag", "examplebot: max-snippet:10, nofollow"),
    ("noai", "X-Robots-Tag", "noai"), ("noml", "X-Robots-Tag", "noml"), ("reserved", "TDM-Reservation", "1"),
    ("dated", "X-Robots-Tag", "unavailable_after: 21 September 2020 10:00:00 GMT"),
    ("header-usage", "Content-Usage", "train-ai=n"), ("plural", "Content-Signals", "ai-input=no, ai-train=no"),
    ("no-coding", "Content-Encoding", "none"), ("validated", "ETag", "\"1\""),
];

#[rustfmt::skip]
const HEADS: &[(&str, &str)] = &[
    ("meta", "<meta name=robots content='noarchive, nosnippet'>"), ("meta-tdm", "<meta name=tdm-reservation content=1>"),
    ("meta-signal", "<meta name=content-signal content='ai-input=no'>"),
    ("refresh", "<meta http-equiv=refresh content='0; url=/home/'>"), ("frames", "<frameset><frame src=menu.html>"),
    ("links", "<a href=/~a></a><a href=/%7Ea></a><a href='/a^b'></a><a href='/n;jsessionid=5F0C'></a><a href=/a.pdf></a>"),
    ("tracking", "<a href='/?utm_source=x'></a><a href=///tracking.example/b></a><a rel=ugc href=/c></a><a href=/d/d/d/d></a>"),
];

fn web(crawl: &mut Crawl) -> Vec<String> {
    let (robots, tdmrep) = ("/robots.txt", "/.well-known/tdmrep.json");
    let sitemap = "<urlset><url><loc>https://sitemap.example/listed</loc></url></urlset>";
    let mut replies = vec![
        ("sitemap", "/map.xml", vec![typed("application/xml", sitemap)]),
        ("validated", "/next", vec![article("").with("ETag", "\"1\""), status(304)]),
        ("robots-403", robots, vec![status(403)]),
        ("robots-503", robots, vec![status(503), no_answer(), text("")]),
        ("robots-moved", robots, vec![redirect("https://plain.example/robots.txt")]),
        ("robots-gzip", robots, vec![typed("text/plain", gzip(b"User-agent: *\nDisallow: /"))]),
        ("robots-captcha", robots, vec![status(202).with("SG-Captcha", "challenge")]),
        (
            "tdmrep",
            tdmrep,
            vec![text(r#"[{"location": "/next"}, {"location": "/", "tdm-reservation": 1}]"#)],
        ),
        ("tdmrep-moved", tdmrep, vec![redirect("/login")]),
        (
            "overloaded",
            "/",
            vec![status(429), status(503), status(429).with("Retry-After", "90"), article("")],
        ),
        ("rate-limit", "/", vec![status(429).with("RateLimit-Reset", "7200"), article("")]),
        ("failing", "/", vec![status(500)]),
        ("challenge", "/", vec![challenge()]),
        ("slow", "/", vec![article("").taking(span("4s"))]),
        ("moved", "/", vec![redirect("/de/").with("Retry-After", "60")]),
        ("deleted", "/", vec![article(""), status(404)]),
        ("gone", "/", vec![article(""), status(410)]),
        ("many", "/", vec![links((0..60).map(|number| format!("/{number}")))]),
        ("forbidden", "/", vec![links((0..25).map(|number| format!("/closed/{number}")))]),
    ];
    replies.extend(ROBOTS_FILES.iter().map(|(name, file)| (*name, robots, vec![text(file)])));
    replies.extend(
        HEADERS
            .iter()
            .map(|(name, header, value)| (*name, "/", vec![article("").with(header, value)])),
    );
    replies.extend(HEADS.iter().map(|(name, head)| (*name, "/", vec![article(head)])));
    crawl.serve_other_pages(|url| {
        if url.path().starts_with("/closed") { status(403) } else { article("") }
    });
    let mut hostnames = Vec::new();
    for (name, path, replies) in replies {
        crawl
            .serve_in_turn(&format!("https://{name}.example{path}"), replies)
            .seed(&format!("https://{name}.example/"));
        hostnames.push(format!("{name}.example"));
    }
    hostnames
}

/// What a replay compares, which leaves out our own wording.
fn facts(record: &Record) -> String {
    let result = match record.event() {
        Event::Decision { verdict, .. } => serde_json::json!(verdict),
        Event::Response { kept, removal, .. } | Event::Review { kept, removal, .. } => {
            serde_json::json!([kept, removal])
        }
        _ => serde_json::Value::Null,
    };
    let reasons = record.reasons().iter().map(|reason| {
        let is_ours =
            |quote: &&str| reason.source() == Some(Source::Profile) || quote.starts_with("status ");
        serde_json::json!([
            reason.code(),
            reason.line(),
            reason.until(),
            reason.quote().filter(|it| !is_ours(it))
        ])
    });
    let url = record.task().map(|task| task.url().as_str());
    serde_json::json!([record.at(), url, result, Vec::from_iter(reasons)]).to_string()
}

fn short(text: impl AsRef<[u8]>) -> String {
    Digest::of(text.as_ref()).to_string()[..12].into()
}

fn lines() -> BTreeMap<String, String> {
    let mut lines = BTreeMap::new();
    for preset in PRESETS {
        let mut crawl = Crawl::new(preset);
        let hostnames = web(&mut crawl);
        crawl.run(if preset == "rfc9309" { "4d" } else { "32d" });
        for hostname in hostnames {
            let is_its = |url: &str| url.starts_with(&format!("https://{hostname}/"));
            let requests = crawl.requests.iter().filter(|request| is_its(&request.url)).count();
            let stored = crawl.pages.values().filter(|page| is_its(page.url().as_str()));
            let terms = Vec::from_iter(
                stored.map(|it| (it.store(), it.index(), it.refused(), it.max_snippet())),
            );
            let all = short(
                crawl.log[&hostname].iter().map(facts).collect::<String>()
                    + &serde_json::json!(terms).to_string(),
            );
            lines.insert(
                format!("{preset} {hostname}"),
                format!("{requests} requests, {} stored, {all}", terms.len()),
            );
        }
    }
    lines.insert("suffix list".into(), short(include_bytes!("../../data/public_suffix_list.dat")));
    let spell = |text: String| {
        Url::parse(&text).map(|url| task(url.as_str()).url().to_string()).unwrap_or_default()
    };
    let characters = || (' '..='~').chain("äßς。İ\u{ad}😀".chars());
    for (part, form) in [
        ("host", "https://a{}b.example/"),
        ("path", "https://a.example/a{}b"),
        ("query", "https://a.example/?a{}b"),
    ] {
        let spellings =
            characters().map(|character| spell(form.replace("{}", &character.to_string())));
        lines.insert(format!("spelling of a {part}"), short(spellings.collect::<String>()));
    }
    lines
}

#[test]
fn nothing_is_decided_otherwise_under_the_same_revision() {
    let path = format!(
        "{}/tests/engine/revisions/{}.txt",
        env!("CARGO_MANIFEST_DIR"),
        Revision::current()
    );
    let recorded = std::fs::read_to_string(&path).unwrap_or_default();
    let recorded: BTreeMap<&str, &str> =
        recorded.lines().filter_map(|line| line.split_once(": ")).collect();
    let ours = lines();
    let has_changed =
        |(name, line): &(&&str, &&str)| ours.get(**name).map(String::as_str) != Some(line);
    let changed = Vec::from_iter(recorded.iter().filter(has_changed).map(|(name, _)| name));
    assert!(
        changed.is_empty(),
        "raise RULES in src/base/revision.rs and run this with KNIGGE_RECORD=1, for {changed:#?}"
    );
    if std::env::var_os("KNIGGE_RECORD").is_some() {
        return std::fs::write(
            path,
            String::from_iter(ours.iter().map(|(name, line)| format!("{name}: {line}\n"))),
        )
        .unwrap();
    }
    assert_eq!(recorded.len(), ours.len(), "{path} lacks lines: run this with KNIGGE_RECORD=1");
}
