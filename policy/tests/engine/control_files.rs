//! Fetching, keeping and obeying robots.txt and tdmrep.json.

use knigge_policy::log::{Digest, Event, Record};
use knigge_policy::{Code, Kind, Reach, Task, Verdict};

use crate::crawl::*;
use crate::reply::*;

const BAN_X: &str = "User-agent: *\nDisallow: /x";

/// Why each preset refuses `/x` under this robots.txt. `None` means that it was requested.
fn refusals(robots: &Reply) -> [Option<Code>; 4] {
    PRESETS.map(|preset| {
        let mut crawl = Crawl::new(preset);
        let refusal = crawl.serve(ROBOTS, robots.clone()).seed("/x").run("1h").refusal("/x");
        assert_eq!(crawl.page_requests(), usize::from(refusal.is_none()), "{preset} {robots:?}");
        refusal
    })
}

#[test]
fn a_refusal_gives_its_line_and_is_asked_about_again() {
    let mut crawl = Crawl::new("search-index");
    crawl.serve_in_turn(ROBOTS, [text(BAN_X), text("")]).seed("/x").run("1h");
    let decision = crawl.ask(&task("/x"));
    let reason = &decision.reasons()[0];
    assert_eq!(
        (reason.code(), reason.line(), reason.quote()),
        (Code::RobotsDisallow, Some(2), Some("Disallow: /x"))
    );
    assert_eq!(decision.again(), Some(crawl.now + span("7d")));
    assert_eq!(crawl.run("7d").page_requests(), 1);
}

#[test]
fn the_own_group_replaces_the_general_one_except_for_single_visit() {
    let general = text("User-agent: ExampleBot\nAllow: /\n\nUser-agent: *\nDisallow: /x");
    assert_eq!(refusals(&general), [None, Some(Code::RobotsAnyGroup), None, None]);
    let own = text("User-agent: examplebot\nDisallow: /x\n\nUser-agent: *\nAllow: /");
    assert_eq!(refusals(&own), [Some(Code::RobotsDisallow); 4]);
    assert_eq!(refusals(&text(BAN_X)), [Some(Code::RobotsDisallow); 4]);
    assert_eq!(refusals(&text("User-agent: OtherBot\nDisallow: /")), [None; 4]);
}

#[test]
fn rfc9309_alone_takes_the_standard_reading() {
    let repaired = Some(Code::RobotsRepairedRule);
    assert_eq!(refusals(&text("User-agent: *\nDisallow: x")), [repaired, repaired, repaired, None]);
}

#[test]
fn a_refused_purpose_acts_as_a_disallow_whatever_allow_lines_say() {
    let refused = Some(Code::PurposeRefused);
    for (line, expected) in [
        ("Content-Signal: search=no", [refused, refused, refused, None]),
        ("Content-Usage: search=n", [refused, refused, refused, None]),
        ("Content-Signal: search=yes, ai-input=no", [None, None, refused, None]),
        ("Content-Signal: search=yes, ai-train=no", [None; 4]),
    ] {
        assert_eq!(
            refusals(&text(&format!("User-agent: *\n{line}\nAllow: /"))),
            expected,
            "{line}"
        );
    }
}

#[test]
fn a_refusal_for_one_path_holds_after_others_were_allowed() {
    for (purpose, lines) in [
        ("search", "User-agent: *\nContent-Signal: /x search=no"),
        ("search", "User-agent: *\nContent-Usage: /x search=n"),
        ("ai-train", "User-agent: __usage_ai-training\nDisallow: /x"),
    ] {
        let mut crawl = Crawl::with("search-index", &format!("usage.purposes = ['{purpose}']"));
        crawl.serve(ROBOTS, text(lines)).seed("/a").seed("/x").seed("/b").run("1h");
        assert_eq!(
            (crawl.refusal("/x"), crawl.page_requests()),
            (Some(Code::PurposeRefused), 2),
            "{lines}"
        );
    }
}

#[test]
fn a_forbidden_robots_txt_is_the_preset_s_choice_and_other_4xx_allow() {
    let forbidden = Some(Code::RobotsForbidden);
    for code in [401, 403] {
        assert_eq!(refusals(&status(code)), [None, forbidden, forbidden, None], "{code}");
    }
    for code in [400, 404, 405, 410, 428, 431, 451, 499] {
        assert_eq!(refusals(&status(code).body("User-agent: *\nDisallow: /")), [None; 4], "{code}");
    }
}

#[test]
fn while_robots_txt_is_unreachable_no_page_is_fetched_and_it_is_asked_for_later() {
    let undecodable = text("plain").with("Content-Encoding", "gzip");
    let unknown_coding = text("plain").with("Content-Encoding", "br");
    let aws = status(202).with("x-amzn-waf-action", "challenge");
    let errors = [429, 500, 503, 599, 304, 206, 302]
        .map(|code| status(code).body("User-agent: *\nAllow: /"));
    for reply in
        errors.into_iter().chain([no_answer(), undecodable, unknown_coding, aws, redirect(ROBOTS)])
    {
        for preset in PRESETS {
            let mut crawl = Crawl::new(preset);
            crawl.serve(ROBOTS, reply.clone()).seed("/").run("30s");
            let decision = crawl.ask(&task("/"));
            assert!(matches!(decision.verdict(), Verdict::Delay(_)), "{preset} {reply:?}");
            assert_eq!(decision.reasons()[0].code(), Code::RobotsUnreachable);
            assert_eq!(crawl.requested(), ["/robots.txt"]);
            assert!(
                crawl.serve(ROBOTS, text("")).run("31d").page_requests() > 0,
                "{preset} {reply:?}"
            );
        }
    }
}

#[test]
fn an_outage_of_months_never_turns_into_permission_nor_revives_an_old_copy() {
    let mut crawl = Crawl::new("rfc9309");
    crawl.serve_in_turn(ROBOTS, [text(""), status(500)]).seed("/").run("100d");
    assert_eq!(crawl.page_requests(), 1);
    let gaps = crawl.gaps_for(ROBOTS);
    assert_eq!(gaps[1..5], spans("1min 2min 4min 8min"));
    assert_eq!(gaps.last(), Some(&span("1d")));
}

#[test]
fn a_robots_txt_that_always_asks_for_a_short_pause_is_not_asked_for_ever() {
    let mut crawl = Crawl::new("rfc9309");
    crawl.serve(ROBOTS, status(503).with("Retry-After", "3")).seed("/").run("30min");
    assert_eq!(crawl.gaps(), spans("3s 3s 3s 8min 16min"));
}

#[test]
fn a_copy_is_not_read_again_sooner_nor_used_later_than_24_hours() {
    for preset in CRAWLERS {
        for robots in [text(""), status(404)] {
            let mut crawl = Crawl::new(preset);
            let Verdict::FetchFirst(file) = crawl.ask(&task("/")).into_verdict() else { panic!() };
            crawl.serve(ROBOTS, robots).seed_many("/", 20).run("1h").restart();
            crawl.now = start() + (span("24h") - TICK);
            assert_eq!(crawl.ask(&file).reasons()[0].code(), Code::ControlFileCurrent);
            assert_eq!(crawl.requests_for(ROBOTS).len(), 1);
            let before = crawl.site("example.com").clone();
            assert!(matches!(crawl.ask(&task("/a")).verdict(), Verdict::Allow(_)), "{preset}");
            (*crawl.site("example.com"), crawl.now) = (before, crawl.now + TICK);
            assert_eq!(crawl.ask(&task("/a")).reasons()[0].code(), Code::RobotsNeeded, "{preset}");
        }
    }
}

#[test]
fn single_visit_fetches_robots_txt_anew_before_every_page() {
    let mut crawl = Crawl::with("single-visit", "budget.pages_per_visit = 9");
    crawl
        .serve_in_turn(ROBOTS, [text(""), status(404), text(BAN_X)])
        .seed("/a")
        .seed("/b")
        .seed("/x")
        .run("1h");
    assert_eq!(crawl.requested(), ["/robots.txt", "/a", "/robots.txt", "/b", "/robots.txt"]);
}

#[test]
fn a_file_that_is_unreachable_is_not_requested_early_even_when_asked_for_by_itself() {
    let mut crawl = Crawl::new("rfc9309");
    let Verdict::FetchFirst(file) = crawl.ask(&task("/")).into_verdict() else { panic!() };
    crawl.serve(ROBOTS, status(500)).seed("/").run("30s");
    let decision = crawl.ask(&file);
    let Verdict::Delay(wait) = decision.verdict() else { panic!("{decision:?}") };
    assert_eq!((wait.until(), wait.reach()), (start() + span("1min"), Reach::Task));
}

#[test]
fn a_decision_records_the_copy_that_it_rests_on() {
    let mut crawl = Crawl::new("rfc9309");
    crawl.serve(ROBOTS, text(BAN_X)).seed("/x").run("1h");
    let copy = |record: &Record| match record.event() {
        Event::Decision { robots, .. } => robots.map(|copy| (copy.fetched(), copy.digest())),
        _ => None,
    };
    let expected = (start(), Some(Digest::of(BAN_X.as_bytes())));
    assert_eq!(copy(&crawl.ask(&task("/x")).effects().records()[0]), Some(expected));
}

#[test]
fn nothing_else_is_requested_while_robots_txt_is_under_way() {
    let mut crawl = Crawl::new("rfc9309");
    let Verdict::FetchFirst(file) = crawl.ask(&task("/a")).into_verdict() else { panic!() };
    let _open = crawl.ask(&file);
    assert_eq!(crawl.delay("/b").0, Code::InFlight);
    assert_eq!(crawl.ask(&file).reasons()[0].code(), Code::InFlight);
}

#[test]
fn each_scheme_and_port_has_its_own_rules() {
    let mut crawl = Crawl::new("rfc9309");
    crawl.serve(ROBOTS, text(BAN_X)).seed("/x").seed("https://example.com:443/x2");
    crawl.seed("http://example.com/x").seed("https://example.com:8443/x").run("1h");
    assert_eq!(
        crawl.pages.keys().collect::<Vec<_>>(),
        ["http://example.com/x", "https://example.com:8443/x"]
    );
    assert_eq!(crawl.requests.len(), 5);
}

#[test]
fn rules_are_read_whatever_their_label_coding_or_place_in_a_long_file() {
    let padding = |kib: usize| format!("#{}\n", "-".repeat(1022)).repeat(kib);
    for robots in [
        typed("text/html; charset=no-such", BAN_X),
        text(BAN_X).gzipped(),
        text(&(padding(499) + BAN_X)),
        text(&format!("{BAN_X}\n{}", padding(2100))).with("Content-Length", "2150427"),
    ] {
        let mut crawl = Crawl::new("search-index");
        assert_eq!(
            crawl.serve(ROBOTS, robots).seed("/x").run("1h").refusal("/x"),
            Some(Code::RobotsDisallow)
        );
        assert!(crawl.requests[0].bytes_read <= (2 << 20) + 1);
    }
}

fn redirected_robots(preset: &str, hops: usize) -> Crawl {
    let mut crawl = Crawl::new(preset);
    let target =
        |hop: usize| format!("https://{}/rules{hop}", ["example.com", "cdn.example.net"][hop % 2]);
    crawl.serve(ROBOTS, redirect(&target(1))).serve(&target(hops), text(BAN_X));
    for hop in 1..hops {
        crawl.serve(&target(hop), redirect(&target(hop + 1)));
    }
    crawl.seed("/x").seed("/y").run("1min");
    crawl
}

#[test]
fn five_redirects_across_sites_lead_to_rules_for_the_first_origin() {
    for preset in PRESETS {
        let mut crawl = redirected_robots(preset, 5);
        assert_eq!(
            (crawl.refusal("/x"), crawl.page_requests()),
            (Some(Code::RobotsDisallow), 1),
            "{preset}"
        );
        crawl.restart().seed("https://cdn.example.net/x").run("1h");
        assert!(
            crawl.pages.contains_key("https://cdn.example.net/x"),
            "the rules are not the other site's"
        );
        let other_chain = serde_json::to_string(&crawl.log["example.net"]).unwrap();
        assert!(
            !other_chain.contains("\"https://example.com\""),
            "the other site's chain does not name the owner"
        );
        crawl.assert_replays();
    }
}

#[test]
fn a_sixth_redirect_makes_robots_txt_unreachable() {
    let mut crawl = redirected_robots("search-index", 6);
    assert_eq!((crawl.requests.len(), crawl.page_requests()), (6, 0));
    let codes: Vec<_> =
        crawl.ask(&task("/y")).reasons().iter().map(|reason| reason.code()).collect();
    assert_eq!(codes, [Code::RobotsUnreachable, Code::BadRedirect]);
}

#[test]
fn a_redirect_of_robots_txt_pays_the_other_host_s_pace() {
    let mut crawl = Crawl::new("rfc9309");
    let _ = crawl.fetch("https://example.net/", status(429).with("Retry-After", "120"));
    let rested = crawl.now + span("2min");
    crawl.serve(ROBOTS, redirect("https://example.net/rules")).seed("/").run("1h");
    assert_eq!(crawl.requests_for("https://example.net/rules")[0].start, rested);
    assert_eq!(crawl.requests_for("/")[0].start, rested);
}

#[test]
fn a_redirect_that_we_may_not_follow_is_no_permission() {
    for target in [
        "https://user:secret@example.net/robots.txt",
        "ftp://example.net/robots.txt",
        "https://a{b}.test/",
    ] {
        let mut crawl = Crawl::new("rfc9309");
        crawl.serve(ROBOTS, redirect(target)).seed("/").run("3d");
        assert!(crawl.requested().iter().all(|address| *address == "/robots.txt"), "{target}");
        assert!(crawl.requests.len() < 20 && !crawl.remembers("secret"));
    }
}

#[test]
fn a_file_that_two_origins_share_by_a_redirect_is_read_once() {
    for other in ["http://example.com", "https://www.example.com", "https://example.net"] {
        for seeds in [[other, "https://example.com"], ["https://example.com", other]] {
            let mut crawl = Crawl::new("search-index");
            crawl
                .serve(&format!("{other}/robots.txt"), redirect(ROBOTS))
                .serve(ROBOTS, text(BAN_X));
            for origin in seeds {
                crawl.seed(&format!("{origin}/x")).seed(&format!("{origin}/y")).run("1h").restart();
            }
            assert_eq!(crawl.requests_for(ROBOTS).len(), 1, "{seeds:?}");
            assert_eq!((crawl.refusals.len(), crawl.pages.len()), (2, 2));
            crawl.now = start() + span("24h") + span("10s");
            assert_eq!(
                crawl.ask(&task(&format!("{other}/z"))).reasons()[0].code(),
                Code::RobotsNeeded
            );
            crawl.assert_replays();
        }
    }
}

#[test]
fn a_redirect_to_another_address_of_that_file_is_not_its_own_origin_s_copy() {
    let mut crawl = Crawl::new("rfc9309");
    crawl
        .serve("https://example.net/robots.txt", redirect("https://example.com/robots.txt?site=a"));
    crawl.serve("/robots.txt?site=a", text("")).serve(ROBOTS, text(BAN_X));
    crawl.seed("https://example.net/x").run("1h").seed("/x").run("1h");
    assert_eq!(crawl.pages.keys().collect::<Vec<_>>(), ["https://example.net/x"]);
}

#[test]
fn a_delivery_without_its_file_is_refused_as_damaged() {
    let mut crawl = Crawl::new("rfc9309");
    let Verdict::FetchFirst(mut file) = crawl.ask(&task("/")).into_verdict() else { panic!() };
    for reply in [redirect("https://example.net/rules"), text(BAN_X)] {
        let Verdict::Allow(ticket) = crawl.ask(&file).into_verdict() else { panic!() };
        file = crawl.answer(ticket, reply).effects().found()[0].clone();
    }
    let mut saved: serde_json::Value = serde_json::from_str(&file.save()).unwrap();
    saved.as_object_mut().unwrap().remove("file").unwrap();
    assert!(Task::load(&saved.to_string()).unwrap_err().to_string().contains("damaged"));
}

#[test]
fn tdmrep_json_is_read_before_any_page_where_the_preset_says_so() {
    for (preset, is_read) in PRESETS.into_iter().zip([true, false, true, false]) {
        let mut crawl = Crawl::new(preset);
        let second = crawl.seed("/").run("1h").requests[1].kind;
        assert_eq!(second, if is_read { Kind::Tdmrep } else { Kind::Page }, "{preset}");
    }
}

#[test]
fn pages_wait_while_tdmrep_json_is_unreachable() {
    let mut crawl = Crawl::new("ai-search");
    crawl.serve(TDMREP, status(500)).seed("/").run("30s");
    assert_eq!(crawl.delay("/").0, Code::TdmrepUnreachable);
    assert_eq!(crawl.run("10d").page_requests(), 0);
    assert_eq!(crawl.serve(TDMREP, html("<html>Our home page")).run("2d").pages.len(), 1);
}

#[test]
fn a_private_address_is_refused_until_the_client_allows_it() {
    let mut crawl = Crawl::new("search-index");
    let Verdict::FetchFirst(file) = crawl.ask(&task("/")).into_verdict() else { panic!() };
    let Verdict::Allow(ticket) = crawl.ask(&file).into_verdict() else { panic!() };
    let _ = crawl.settle(&ticket.refused_private());
    assert_eq!(crawl.seed("/a").run("1min").refusal("/a"), Some(Code::PrivateAddress));
    crawl.engine = crawl.engine.clone().dangerous_allow_private();
    assert_eq!(crawl.seed("/b").run("1min").page_requests(), 1);
    crawl.assert_replays();
}
