//! A changed profile: what becomes of stored pages, and of a crawl that is running.

use std::sync::{Arc, Barrier};

use knigge::policy::Code;
use knigge::{Filter, State};
use serde_json::json;

use crate::bot::*;
use crate::program::Program;
use crate::support::{Reply, Request, Server};

const PAGE: &str = "<title>Tea</title><p>Ask kim@a.example or call +49 40 555 01 23.
    <img src=/tea.png alt=Leaves><a href=/1>One</a>";

fn ask_for(bot: &mut Bot, changes: &str) {
    bot.options.profile = Some(profile("search-index", changes));
    bot.options.change_profile = true;
}

#[test]
fn profile_change_takes_a_field_out_and_the_pages_stay() {
    let mut bot = Bot::new("search-index", site("", |_| Reply::html(PAGE).distinct()));
    bot.crawl(&[HOME]);
    let (mut expected, state) = (bot.pages(), bot.try_open().unwrap());
    assert_eq!(state.gate().preview(&bot.options).unwrap(), None);
    expected.iter_mut().for_each(|it| drop(it.as_object_mut().unwrap().remove("images").unwrap()));
    let mut filter = Filter::default();
    filter.since = Some(bot.now() + MINUTE);

    ask_for(
        &mut bot,
        "store.fields = ['title', 'description', 'text', 'snippet', 'links',
        'structured_data']",
    );
    let preview = state.gate().preview(&bot.options).unwrap().unwrap();
    assert_eq!((preview.deleted.len(), preview.reduced, preview.trimmed), (0, 0, 2));
    assert!(bot.resume_after(HOUR).is_empty());
    for (page, earlier) in bot.pages().iter().zip(&mut expected) {
        assert_ne!(
            std::mem::replace(&mut earlier["digest"], page["digest"].clone()),
            page["digest"]
        );
    }
    assert_eq!((bot.pages(), bot.removals()), (expected, vec![]));
    assert!(bot.has_recorded(HOME, Code::ProfileTrimmed));
    let for_the_index = bot.try_open().unwrap().export_pages(&filter, Vec::new()).unwrap();
    assert_eq!(for_the_index, 2);
}

#[test]
fn profile_change_masks_stored_pages_as_a_fetch_would() {
    let web = |request: &Request| match request.path.as_str() {
        "/" => Reply::html(PAGE),
        _ => Reply::html("<title>Impressum</title><p>Tee GmbH, info@a.example, +49 40 555 01 24"),
    };
    let mut bot = Bot::with("search-index", "store.mask_contacts = false", site("", web));
    bot.crawl(&[HOME]);
    let masked = Bot::new("search-index", site("", web));
    masked.crawl(&[HOME]);
    let texts = |bot: &Bot| Vec::from_iter(bot.pages().iter().map(|page| page["text"].clone()));
    assert_ne!(texts(&bot), texts(&masked));

    ask_for(&mut bot, "");
    assert_eq!((texts(&bot), bot.removals()), (texts(&masked), vec![]));
    let home = bot.pages()[0].to_string();
    assert!(!home.contains("kim@") && !home.contains("555"), "{home}");
}

#[test]
fn profile_change_reaches_a_running_crawl_and_the_answer_under_way() {
    for (changes, stored) in [("scope.exclude = ['/$']", 3), ("store.fields = ['title']", 4)] {
        let barrier = Arc::new(Barrier::new(2));
        let held = barrier.clone();
        let pages = move |request: &Request| {
            (request.path == "/").then(|| [held.wait(), held.wait()]);
            Reply::html(format!("{PAGE}<a href=/2>Two</a><a href=/3>Three</a>")).distinct()
        };
        let mut bot = Bot::new("search-index", site("", pages));
        let mut running = bot.try_open().unwrap();
        ask_for(&mut bot, &format!("{changes}\npace.gap = '9s'"));
        bot.options.contact = Some("https://example.org/new".into());
        std::thread::scope(|scope| {
            let (seeds, options) = ([HOME.parse().unwrap()], &bot.crawl);
            scope.spawn(move || {
                running.crawl(seeds, options, |_| std::ops::ControlFlow::Continue(())).unwrap()
            });
            barrier.wait();
            let changed = State::open(&bot.state, &bot.options);
            barrier.wait();
            changed.unwrap();
        });
        let requests = bot.page_requests();
        assert_eq!(gaps(&requests), [9 * SECOND; 3]);
        let is_new = |it: &Request| it.header("user-agent").unwrap().contains("/new");
        assert_eq!(Vec::from_iter(requests.iter().map(is_new)), [false, true, true, true]);
        let pages = bot.pages();
        assert_eq!(pages.len(), stored);
        assert!(pages.iter().all(|page| page["text"].is_null() == (stored == 4)));
        bot.records();
    }
}

/// A state with two pages, and `less.toml`, which leaves one out.
fn crawled() -> Program {
    let (program, server) =
        (Program::new(), Server::start(site("", |_| Reply::html(PAGE).distinct())));
    program.run(&format!("crawl --profile fast.toml --allow-private {}", server.url("/"))).exits(0);
    program
        .write("less.toml", profile_text("rfc9309", "scope.exclude = ['/1']\nstore.fields = []"));
    program
}

#[test]
fn profile_change_counts_what_it_deletes() {
    const SAID: &str = "deletes and delists 1 stored page (1 excluded); it takes fields or contact \
                        details out of 1 stored page";
    let program = crawled();
    let ran = program.run("crawl --profile less.toml --change-profile").exits(0);
    assert!(ran.stderr.contains(SAID), "{ran:?}");
    assert_eq!(program.stored_urls().len(), 1);

    let program = crawled();
    let pages = json!({"deleted": {"excluded": 1}, "reduced": 0, "trimmed": 1});
    for (result, pages) in [("changed", pages), ("unchanged", json!(null))] {
        let ran = program.run("reload --profile less.toml --json").exits(0);
        assert_eq!(ran.json(), [json!({"format": 1, "result": result, "pages": pages})]);
        assert_eq!(program.run("status --json").json()[0]["pages"], 1);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn profile_change_asks_on_a_terminal() {
    for (words, typed, status, left) in [
        ("crawl --change-profile", "\n", 2, 2),
        ("reload", "no\n", 2, 2),
        ("reload", "Y\n", 0, 1),
        ("crawl --change-profile --yes", "", 0, 1),
    ] {
        let program = crawled();
        program.write("typed", typed);
        let line = format!("'{}' {words} --profile less.toml", crate::program::BINARY);
        let mut script = std::process::Command::new("script");
        script.args(["-qec", &line, "/dev/null"]).current_dir(program.folder());
        script.stdin(std::fs::File::open(program.folder().join("typed")).unwrap());
        let ran = crate::program::Ran::from(script.output().unwrap()).exits(status);
        assert_eq!(ran.stdout.contains("[y/N]"), !typed.is_empty(), "{ran:?}");
        assert_eq!(program.stored_urls().len(), left, "{words}");
    }
}
