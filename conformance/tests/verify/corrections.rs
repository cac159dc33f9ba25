//! What a logged correction excuses, and what it does not.

use knigge_conformance::verify::Promise;
use knigge_policy::log::Correction;

use crate::simulator::{Reply, Sim, duration, profile};
use crate::{assert_passes, audit, broken};

const HOME: &str = "https://a.example/";
const PAUSE: Correction = Correction::Pause { until: None };
const ALL: Correction = Correction::Recrawl { url: None };

fn recrawl(url: &str) -> Correction {
    Correction::Recrawl { url: Some(url.parse().unwrap()) }
}

fn visited(preset: &str, reply: Reply) -> Sim {
    let mut sim = Sim::new(profile(preset, ""));
    sim.serve(HOME, [reply]).seed(HOME).run("1h");
    sim
}

fn fetches(sim: &Sim) -> usize {
    sim.requests.iter().filter(|(_, url)| url == HOME).count()
}

#[test]
fn a_recrawl_excuses_one_early_fetch() {
    for order in [recrawl(HOME), ALL] {
        let mut sim = visited("search-index", Reply::leaf());
        sim.correct("a.example", order).run("1h");
        assert_eq!(fetches(&sim), 2);
        assert_passes(&audit(&sim.export()));
        assert_eq!(broken(&audit(&sim.seed(HOME).run("1h").export())), [Promise::Revisit]);
    }
}

#[test]
fn a_recrawl_of_something_else_or_after_the_fact_excuses_nothing() {
    for (hostname, order) in [("a.example", recrawl("https://a.example/b")), ("b.a.example", ALL)] {
        let mut sim = visited("search-index", Reply::leaf());
        sim.correct(hostname, order).seed(HOME).run("1h").correct("a.example", ALL);
        assert_eq!(broken(&audit(&sim.export())), [Promise::Revisit]);
    }
}

#[test]
fn a_recrawl_that_is_filed_under_another_host_or_a_later_date_excuses_nothing() {
    for (from, to, replays) in
        [(r#""host":"a."#, r#""host":"b.a."#, false), ("2026-03-03", "2026-03-04", true)]
    {
        let mut sim = visited("search-index", Reply::leaf());
        sim.rewrite(move |it| if it.contains("corrected") { it.replace(from, to) } else { it });
        let audit = audit(&sim.correct("a.example", recrawl(HOME)).run("1h").export());
        assert_eq!((broken(&audit), audit.replay.passed()), (vec![Promise::Revisit], replays));
    }
}

#[test]
fn no_correction_excuses_another_promise() {
    let rest = || Reply::status(429).header("retry-after", "86400");
    for (preset, reply, forgotten, promise) in [
        ("search-index", rest(), "pause", Promise::RetryAfter),
        ("single-visit", Reply::leaf(), "visit", Promise::VisitPages),
        ("single-visit", Reply::status(404), "visit", Promise::ClientError),
    ] {
        let mut sim = visited(preset, reply);
        for correction in [PAUSE, Correction::Resume, ALL, recrawl(HOME)] {
            sim.correct("a.example", correction);
        }
        assert_passes(&audit(&sim.run("1h").export()));
        assert_eq!(fetches(&sim), 1);
        let audit = audit(&sim.forget(forgotten).seed(HOME).run("1min").export());
        assert!(broken(&audit).contains(&promise) && !audit.replay.passed(), "{promise:?}");
    }
}

#[test]
fn a_resume_after_the_fact_excuses_no_request_during_the_pause() {
    let mut sim = Sim::new(profile("search-index", ""));
    sim.correct("a.example", PAUSE).forget("pauses").seed(HOME).run("1h");
    let audit = audit(&sim.correct("a.example", Correction::Resume).export());
    assert_eq!((broken(&audit), audit.replay.passed()), (vec![Promise::Pause], false));
}

#[test]
fn a_pause_keeps_its_length_when_the_clock_is_set_back() {
    let mut sim = Sim::new(profile("search-index", ""));
    let until = Some(sim.sleep("1y").now + duration("2d"));
    sim.correct("a.example", Correction::Pause { until }).set_back("1y").vouch_for_clock();
    assert!(sim.seed(HOME).run("47h").requests.is_empty());
    assert_eq!(fetches(sim.run("2h")), 1);
    assert_passes(&audit(&sim.export()));
}
