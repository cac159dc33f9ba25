//! What callers rely on in every later release.
//!
//! The files in `format-1` are as the first release wrote them, just after it stored a site's home
//! page. They are never written anew.

use std::time::Duration;

use knigge_policy::signals::{
    Preferences, content_signal, content_usage, robots_tag, tdmrep, training_group,
};
use knigge_policy::{
    Answer, Code, Decision, Engine, Error, Inspection, OptOut, Outcome, Page, Profile, Purpose,
    Scope, Site, Store, Task, Verdict, log, page, robots, sitemap,
};

fn engine() -> Engine {
    Engine::new(Profile::parse(include_bytes!("format-1/profile.toml")).unwrap()).unwrap()
}

fn site() -> Site {
    Site::load(include_str!("format-1/site.json"), |_| {
        Some(include_bytes!("format-1/robots.txt").into())
    })
    .unwrap()
}

#[test]
fn a_profile_of_format_1_keeps_its_meaning() {
    let engine = engine();
    assert_eq!(engine.profile().identity().token(), Some("ExampleBot"));
    assert_eq!(engine.profile().general().gap(), Duration::from_secs(3));
}

#[test]
fn a_site_of_format_1_keeps_its_rules_and_its_pace() {
    let now = "2026-03-03T12:00:11Z".parse().unwrap();
    let decide = |url: &str| {
        engine().decide(&mut site(), &Task::seed(url.parse().unwrap(), Scope::Host), now)
    };
    let refused = decide("https://example.com/drafts/1");
    assert!(matches!(refused.verdict(), Verdict::Deny));
    assert_eq!(refused.reasons()[0].line(), Some(4));

    let delayed = decide("https://example.com/tea");
    assert_eq!(delayed.reasons()[0].code(), Code::CrawlDelay);
    assert_eq!(delayed.reasons()[0].until(), "2026-03-03T12:00:15Z".parse().ok());
}

#[test]
fn a_site_of_the_first_rules_leaves_one_snapshot_at_its_first_step() {
    let (now, mut site) = ("2026-03-03T12:00:11Z".parse().unwrap(), site());
    let task = Task::seed("https://example.com/tea".parse().unwrap(), Scope::Host);
    let mut snapshots = || {
        let decision = engine().decide(&mut site, &task, now);
        Vec::from_iter(
            decision
                .effects()
                .records()
                .iter()
                .map(|it| matches!(it.event(), log::Event::Snapshot(_))),
        )
    };
    assert_eq!([snapshots(), snapshots()], [vec![true, false], vec![false]]);
}

#[test]
fn a_task_and_a_page_of_format_1_keep_their_history_and_terms() {
    let task = Task::load(include_str!("format-1/task.json")).unwrap();
    assert_eq!(task.due(), "2026-03-10T12:00:10Z".parse().unwrap());
    assert!(task.save().contains(r#""etag":"\"v1\"""#));

    let page = Page::load(include_str!("format-1/page.json")).unwrap();
    assert_eq!((page.url(), Some(page.expires())), (task.url(), task.expires()));
    assert_eq!((page.store(), page.refused()), (Store::Full, &[Purpose::AiTrain][..]));
    assert_eq!(
        (page.index(), page.max_snippet(), page.tdm_reserved(), page.tdm_policy()),
        (true, None, false, None)
    );
    assert_eq!(page.content().title(), Some("Home"));
    let later = Page::load(&page.save().replace(r#""title""#, r#""new":1,"title""#)).unwrap_err();
    assert!(later.to_string().contains("a later release"), "{later}");
}

/// A private field could take `Send` or `Sync` away unnoticed. The other public types are parts of
/// these.
const _: () = {
    const fn crosses_threads<T: Send + Sync>() {}
    crosses_threads::<(Engine, Site, Decision, Answer, Outcome, Inspection, OptOut, Error)>();
    crosses_threads::<(
        robots::Match<'_>,
        robots::Diagnostic,
        page::HtmlPage,
        sitemap::Sitemap,
        Preferences,
    )>();
    crosses_threads::<(
        content_signal::ContentSignal,
        content_usage::ContentUsage,
        robots_tag::RobotsTag,
    )>();
    crosses_threads::<(tdmrep::Reservation, training_group::TrainingGroup)>();
    crosses_threads::<(log::Link, log::Export<'_>, log::Reader, log::Item, log::Replay)>();
};
