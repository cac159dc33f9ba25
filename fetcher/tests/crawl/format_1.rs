//! What the first release stored must open whole in every later one.
//!
//! The state was crawled on 3 March 2026 and left 29 days later. It holds:
//!
//! | Host | State |
//! |---|---|
//! | `a.example` | Three pages stored, one of them reserved; one URL refused; one queued behind the visit's budget |
//! | `paused.example` | A pause of 60 days |
//! | `gone.example` | Opted out and purged |
//! | `held.example` | Opted out, under a hold |

use std::path::{Path, PathBuf};

use knigge::Clock;
use knigge::policy::{Code, Profile};
use knigge_conformance::verify;

use crate::bot::{Bot, DAY, json_lines, site};
use crate::support::{Reply, Request};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/format-1").join(name)
}

fn web(request: &Request) -> Reply {
    match (request.host.as_str(), request.path.as_str()) {
        ("paused.example", _) => Reply::status(429).header("Retry-After", "5184000"),
        _ if request.header("if-none-match") == Some("\"1\"") => Reply::status(304),
        (_, "/") => {
            Reply::links(["/private", "/reserved", "/plain", "/later"]).header("ETag", "\"1\"")
        }
        (_, "/reserved") => Reply::page().header("TDM-Reservation", "1"),
        _ => Reply::page(),
    }
}

fn bot() -> Bot {
    let mut bot = Bot::new("search-index", site("User-agent: *\nDisallow: /private", web));
    bot.options.profile =
        Some(Profile::parse(&std::fs::read(fixture("profile.toml")).unwrap()).unwrap());
    std::fs::create_dir(bot.state_folder()).unwrap();
    std::fs::write(bot.state_folder().join("master.key"), "1".repeat(64)).unwrap();
    bot
}

fn restored() -> Bot {
    let bot = bot();
    std::fs::copy(fixture("state.sqlite"), bot.state_folder().join("state.sqlite")).unwrap();
    bot.clock.sleep(30 * DAY);
    bot
}

#[test]
fn every_exported_field_is_still_there() {
    let bot = restored();
    for (name, lines) in [("pages.jsonl", bot.pages()), ("removals.jsonl", bot.removals())] {
        let first = json_lines(&std::fs::read(fixture(name)).unwrap());
        assert_eq!(lines.len(), first.len(), "{name}");
        for (line, first) in lines.iter().zip(first) {
            first
                .as_object()
                .unwrap()
                .iter()
                .for_each(|(field, value)| assert_eq!(&line[field], value, "{field}"));
        }
    }
    assert_eq!(
        bot.stored_urls(),
        ["http://a.example/", "http://a.example/plain", "http://a.example/reserved"]
    );
}

#[test]
fn its_queue_validators_pauses_opt_outs_and_holds_still_bind() {
    let bot = restored();
    let summary = bot.crawl(&["http://gone.example/", "http://held.example/"]);
    assert_eq!(summary.refused[&Code::OptedOut], 2);
    assert!(
        bot.web.requests().iter().all(|request| request.host == "a.example"),
        "{:?}",
        bot.web.urls()
    );
    assert_eq!(bot.page_paths(), ["/", "/later", "/reserved"], "the start page comes first");
    // It has the validators, but not the date of the response that they stand for.
    assert!(bot.has_recorded("http://a.example/", Code::FullFetch));
    let stages: Vec<_> =
        bot.status().opt_outs.iter().map(|it| (it.log_erased.is_some(), it.is_held)).collect();
    assert_eq!(stages, [(true, false), (false, true)]);
}

#[test]
fn its_log_verifies_and_the_state_continues_it() {
    let (bot, first) = (restored(), std::fs::read(fixture("log.jsonl")).unwrap());
    assert!(verify::audit(&first[..], Default::default(), |_| {}).unwrap().passed());
    bot.crawl(&[""; 0]);
    let log = bot.log();
    let options = verify::Options {
        against: Some(Box::new(std::io::Cursor::new(first))),
        ..Default::default()
    };
    assert!(verify::audit(&log[..], options, |_| {}).unwrap().passed());
}
