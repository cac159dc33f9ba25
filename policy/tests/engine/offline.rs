//! The offline judge: no yes on missing evidence, and the engine's answer on complete evidence.

use knigge_policy::{
    Code, Fetched, May, Missing, Offline, Profile, Response, Store, Timestamp, Use,
};

use crate::crawl::*;
use crate::reply::*;

const USES: [Use; 3] = [Use::Search, Use::AiInput, Use::AiTrain];
const RESERVED: &str = r#"[{"location": "/", "tdm-reservation": 1}]"#;
const CLOSED: &str = "User-agent: *\nDisallow: /";

fn bare(preset: &str) -> Offline {
    Offline::new(Profile::preset(preset).unwrap().with_token("ExampleBot").unwrap()).unwrap()
}

/// For a site without control files.
fn open() -> Offline {
    bare("ai-train").robots(status(404).stored(ROBOTS)).tdmrep(status(404).stored(TDMREP))
}

/// The answer, and the code of each of its reasons.
fn brief(may: May) -> String {
    let name = |missing: &Missing| match missing {
        Missing::Robots(reason) => format!("robots {}", reason.code().as_str()),
        Missing::Tdmrep(reason) => format!("tdmrep {}", reason.code().as_str()),
        Missing::Response(reason) => format!("response {}", reason.code().as_str()),
        _ => "time".into(),
    };
    match may {
        May::Yes => "yes".into(),
        May::No(all) => all.iter().fold("no".into(), |text, it| text + " " + it.code().as_str()),
        May::Unknown(all) => Vec::from_iter(all.iter().map(name)).join(", "),
    }
}

fn train(offline: &Offline, response: Response) -> String {
    brief(offline.judge(&url(HOME), response).may(Use::AiTrain))
}

fn page() -> Response {
    article("").stored(HOME)
}

#[test]
fn facts_that_were_put_aside_are_judged_as_the_response_is() {
    let (offline, home) = (open(), url(HOME));
    let page = |headers: &[(&str, &str)], body: &str| Response::decoded(HOME, 200, headers, body);
    for (response, expected) in [
        (page(&[], "<p>Text"), "yes"),
        (page(&[], "<p>Text<meta name=tdm-reservation content=1>"), "no"),
        (page(&[("Content-Length", "900")], "<p>Text"), "unknown"),
        (page(&[("Content-Type", "text/html")], ""), "unknown"),
    ] {
        let (seen, _) = offline.observe(&home, knigge_policy::Kind::Page, &response);
        let saved = serde_json::to_string(&seen).unwrap();
        assert!(!saved.contains("Text"));
        let judgement = offline.judge_observed(&home, &serde_json::from_str(&saved).unwrap());
        let answer = judgement.may(Use::AiTrain);
        assert!(answer.to_string().to_lowercase().starts_with(expected), "{answer}");
        assert_eq!(answer, offline.judge(&home, &response).may(Use::AiTrain));
        assert_eq!(judgement.tdm_reserved(), expected == "no");
    }
}

#[test]
fn a_file_that_was_not_given_is_missing_where_it_is_needed() {
    let both = "robots robots_not_checked, tdmrep tdmrep_not_checked";
    assert_eq!(train(&bare("ai-train"), page()), both);
    for (preset, search) in [("rfc9309", "yes"), ("search-index", "tdmrep tdmrep_not_checked")] {
        let judgement = bare(preset).robots(Fetched::new(200, "")).judge(&url(HOME), page());
        let expected = [search, "tdmrep tdmrep_not_checked", "tdmrep tdmrep_not_checked"];
        assert_eq!(USES.map(|it| brief(judgement.may(it))), expected);
    }
    assert!(Offline::new(Profile::preset("ai-train").unwrap()).is_err());
}

#[test]
fn a_control_file_that_was_not_read_is_missing() {
    for (reply, code) in [
        (status(429), "client_error"),
        (status(503).body("User-agent: *\nAllow: /"), "server_error"),
        (redirect("/elsewhere"), "redirect"),
        (status(304), "not_modified"),
        (challenge(), "challenge"),
        (no_answer(), "no_answer"),
        (html("<h1>Down for maintenance</h1>"), "page_in_place_of_file"),
        (text("Warning: no database\n<html></HTML>").gzipped(), "page_in_place_of_file"),
        (typed("text/plain", &gzip(CLOSED.as_bytes())[2..]), "undecodable"),
        (text("").with("Content-Length", "26"), "body_missing"),
    ] {
        assert_eq!(train(&open().robots(reply.stored(ROBOTS)), page()), format!("robots {code}"));
        assert_eq!(train(&open().tdmrep(reply.stored(TDMREP)), page()), format!("tdmrep {code}"));
    }
    assert_eq!(train(&open().robots(Fetched::new(503, "")), page()), "robots server_error");
    assert_eq!(
        train(&open().robots(text("").stored(ROBOTS).cut("reset")), page()),
        "robots no_answer"
    );
    assert_eq!(train(&open().robots(Fetched::new(404, "<h1>Not found</h1>")), page()), "yes");
}

#[test]
fn a_file_governs_one_origin() {
    let elsewhere = "robots file_of_other_address";
    for address in
        ["http://example.com/robots.txt", "//www.example.com/robots.txt", "/login", TDMREP]
    {
        let file = text(CLOSED).stored(address);
        assert_eq!(train(&open().robots(file.clone()), page()), elsewhere);
        let redirected = Fetched::from(file).requested_from(&url(HOME));
        assert_eq!(train(&open().robots(redirected), page()), "no robots_disallow");
    }
    let file = Fetched::new(404, "").requested_from(&url("https://example.com:8443/"));
    assert_eq!(train(&open().robots(file), page()), elsewhere);

    let unstated = bare("rfc9309").robots(Fetched::new(404, ""));
    let answers = [HOME, "http://example.com/", "https://example.com./a#b"]
        .map(|it| brief(unstated.judge(&url(it), article("").stored(it)).may(Use::Search)));
    assert_eq!(answers, ["yes", elsewhere, "yes"]);
}

#[test]
fn a_response_that_was_not_read_is_missing() {
    for (response, code) in [
        (page().cut("reset"), "no_answer"),
        (Response::failed("refused"), "no_answer"),
        (article("").stored("/other"), "redirect_followed"),
        (redirect("/other").stored(HOME), "redirect"),
        (status(304).stored(HOME), "not_modified"),
        (status(404).stored(HOME), "client_error"),
        (status(206).with("Content-Type", "image/png").stored(HOME), "undecodable"),
        (status(503).with("X-Robots-Tag", "noindex").stored(HOME), "server_error"),
        (challenge().stored(HOME), "challenge"),
        (article("").with("Content-Encoding", "br").stored(HOME), "undecodable"),
        (typed("text/html", &gzip(b"<html>")[..9]).stored(HOME), "undecodable"),
        (html("").stored(HOME), "body_missing"),
        (html("\r\n").gzipped().stored(HOME), "body_missing"),
        (article("").with("Content-Length", "90000").stored(HOME), "body_missing"),
        (article("").with("Content-Length", "9000000").stored(HOME), "too_large"),
        (status(200).stored(HOME), "excluded_type"),
        (typed("text/html charset=utf-8", "<p>").stored(HOME), "excluded_type"),
        (text("<!DOCTYPE html><meta name=robots content=noai>").stored(HOME), "excluded_type"),
    ] {
        assert_eq!(train(&open(), response), format!("response {code}"));
    }
}

#[test]
fn a_saved_response_shows_a_redirect_that_was_followed() {
    let last =
        "HTTP/2 200\ncontent-type: text/html\ncontent-encoding: br\ncontent-length: 9\n\n<p>";
    let saved = |first| Response::saved(HOME, format!("{first}{last}").as_bytes()).unwrap();
    assert_eq!(train(&open(), saved("")), "yes");
    assert_eq!(train(&open(), saved("HTTP/2 301\nlocation: /b\n\n")), "response redirect_followed");
}

#[test]
fn a_refusal_in_evidence_needs_nothing_else() {
    let (bare, failed) = (|| bare("rfc9309"), || Response::failed("refused"));
    assert_eq!(train(&bare().robots(Fetched::new(200, CLOSED)), failed()), "no robots_disallow");
    assert_eq!(train(&bare().tdmrep(Fetched::new(200, RESERVED)), failed()), "no tdm_reserved");
    let cut = html("").with("X-Robots-Tag", "noai").stored(HOME).cut("reset");
    assert_eq!(train(&bare(), cut), "no noai");
    let wrapped = Fetched::new(200, format!("<pre>\n{CLOSED}\n</pre>"));
    assert_eq!(train(&bare().robots(wrapped), page()), "no robots_disallow");
    assert_eq!(train(&open().robots(Fetched::new(403, "")), page()), "no robots_forbidden");
}

#[test]
fn each_purpose_gets_only_its_own_reasons() {
    let offline = open().robots(Fetched::new(200, "User-agent: *\nContent-Signal: ai-train=no"));
    let judgement = offline.judge(&url(HOME), page());
    assert_eq!(USES.map(|it| brief(judgement.may(it))), ["yes", "yes", "no content_signal_no"]);
    let judgement =
        offline.judge(&url(HOME), article("<meta name=robots content=none>").stored(HOME));
    assert_eq!(brief(judgement.may(Use::Search)), "no noindex");
}

#[test]
fn a_file_of_any_size_is_judged_by_its_headers() {
    for media_type in ["application/pdf", "image/png", "text/plain"] {
        for (name, value, expected) in [
            ("Content-Length", "90000000", "yes"),
            ("X-Robots-Tag", "noai", "no noai"),
            ("tdm-reservation", "1", "no tdm_reserved"),
            ("Content-Usage", "train-ai=n", "no content_usage_no"),
        ] {
            let response = typed(media_type, "").with(name, value).stored(HOME);
            assert_eq!(train(&open(), response), expected, "{media_type}");
        }
    }
    let image = typed("image/png", "").with("X-Robots-Tag", "noimageai");
    assert_eq!(train(&open(), image.stored(HOME)), "no noimageai");
}

#[test]
fn an_expiry_needs_a_time() {
    let reply = article("<meta name=robots content='unavailable_after: 2026-06-01'>");
    for (date, now, expected) in [
        ("Tue, 03 Mar 2026 12:00:00 GMT", None, "time"),
        ("Tue, 03 Mar 2026 12:00:00 GMT", Some("2026-05-31T23:59:59Z"), "yes"),
        ("Tue, 03 Mar 2026 12:00:00 GMT", Some("2026-06-01T00:00:00Z"), "no unavailable_after"),
        ("Tue, 02 Jun 2026 12:00:00 GMT", None, "no unavailable_after"),
    ] {
        let mut judgement = open().judge(&url(HOME), reply.clone().with("Date", date).stored(HOME));
        if let Some(now) = now {
            judgement = judgement.at(now.parse::<Timestamp>().unwrap());
        }
        assert_eq!(brief(judgement.may(Use::AiTrain)), expected);
    }
}

#[test]
fn it_says_yes_exactly_where_a_crawl_for_that_purpose_keeps_the_whole_page() {
    let robots = [
        status(404),
        status(403),
        status(500),
        text(CLOSED),
        text("User-agent: ExampleBot\nAllow: /\nUser-agent: *\nDisallow: /"),
        text("User-agent: OtherBot\nDisallow: /"),
        text("User-agent: OtherBot\nContent-Usage: train-ai=n"),
        text("User-agent: *\nContent-Signal: search=no, ai-train=yes"),
        text("User-agent: __usage_ai-training\nDisallow: /"),
    ];
    let tdmrep = [status(404), status(429), text("[]"), text(RESERVED)];
    let pages = [
        article(""),
        article("").gzipped().with("tdm-reservation", "0"),
        article("<meta name=tdm-reservation content=1>"),
        article("<meta name=otherbot content=noai>"),
        article("<meta name=robots content='no index'>"),
        article("<meta name=robots content='unavailable_after: 2020-01-01'>"),
        article("").with("Content-Signal", "AI-Input = no"),
        typed("application/pdf", "%PDF"),
        typed("application/pdf", "%PDF").with("X-Robots-Tag", "noarchive"),
        typed("image/png", "PNG").with("X-Robots-Tag", "noimageai"),
        status(404),
    ];
    let mut counts = [0, 0];
    for (preset, purpose) in Profile::presets().flat_map(|name| USES.map(|it| (name, it))) {
        let common = "usage.tdmrep_file = true\nrobots.uses = 'unlimited'\n\
                      robots.also_heed = ['OtherBot']";
        let own = format!("usage.purposes = ['{}']\nfetch.media_types = ['*/*']", purpose.as_str());
        let crawler = engine(preset, &format!("{common}\n{own}"));
        let offline = Offline::new(engine(preset, common).profile().clone()).unwrap();
        let mut crawl = Crawl::new(preset);
        crawl.engine = crawler;
        let mut answers = Vec::new();
        for (robots, tdmrep) in robots.iter().flat_map(|it| tdmrep.iter().map(move |tdm| (it, tdm)))
        {
            for page in &pages {
                let at = |path: &str| format!("https://site{}.example{path}", answers.len());
                let [home, first, second] =
                    ["/", "/robots.txt", "/.well-known/tdmrep.json"].map(at);
                crawl.serve(&first, robots.clone()).serve(&second, tdmrep.clone());
                crawl.serve(&home, page.clone()).seed(&home);
                let judge =
                    offline.clone().robots(robots.stored(&first)).tdmrep(tdmrep.stored(&second));
                let may = judge.judge(&url(&home), page.stored(&home)).at(start()).may(purpose);
                answers.push((home, may, (robots, tdmrep, page)));
            }
        }
        crawl.run("30s");
        for (home, may, case) in answers {
            let is_whole = |page: &knigge_policy::Page| {
                page.store() == Store::Full && !page.refused().contains(&purpose)
            };
            let is_kept = crawl.pages.get(&home).is_some_and(is_whole);
            assert_eq!(may.is_yes(), is_kept, "{preset} {purpose:?} {may} {case:?}");
            assert!(!matches!(&may, May::No(all) if all[0].code() == Code::PurposeRefused));
            counts[usize::from(is_kept)] += 1;
        }
    }
    assert!(counts.iter().all(|count| *count > 100), "{counts:?}");
}

#[test]
fn it_can_be_shared_between_threads() {
    fn shared(_: impl Send + Sync) {}
    shared((open(), open().judge(&url(HOME), page())));
}

#[test]
#[allow(clippy::disallowed_methods, clippy::disallowed_types, reason = "it runs the example")]
fn the_example_keeps_one_page_and_drops_another() {
    let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("training_filter");
    std::fs::create_dir_all(folder.join(".well-known")).unwrap();
    for (path, content) in [
        ("bot.toml", "extends = 'ai-train'\nidentity.token = 'ExampleBot'"),
        ("robots.txt", "HTTP/2 200\r\ncontent-type: text/plain\r\n\r\nUser-agent: *\nAllow: /"),
        (".well-known/tdmrep.json", "HTTP/2 404\r\n\r\n"),
        ("a.html", "HTTP/2 200\r\ncontent-type: text/html\r\n\r\n<p>Tides"),
        ("b.pdf", "HTTP/2 200\r\ncontent-type: application/pdf\r\ntdm-reservation: 1\r\n\r\n%PDF"),
    ] {
        std::fs::write(folder.join(path), content).unwrap();
    }
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    let output = std::process::Command::new(env!("CARGO"))
        .args(["run", "-q", "--offline", "--manifest-path", manifest, "--example"])
        .args(["training_filter", "--", "bot.toml", "https://example.com", "a.html", "b.pdf"])
        .current_dir(folder)
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(String::from_utf8_lossy(&output.stdout), "a.html\n", "{stderr}");
    assert!(stderr.contains("b.pdf: No. Text and data mining is reserved"), "{stderr}");
    assert!(include_str!("../../examples/training_filter.rs").lines().count() <= 15);
}
