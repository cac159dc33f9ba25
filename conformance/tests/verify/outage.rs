//! Requests that the crawler puts down to an outage of its own.

use knigge_conformance::verify::Promise;
use knigge_policy::Response;

use crate::simulator::{Reply, Sim, profile};
use crate::{assert_passes, audit, broken};

const HOME: &str = "https://a.example/";

/// The page fails four times in this way, and then answers.
fn crawl(mut sim: Sim, failure: Reply) -> String {
    let replies = std::iter::repeat_n(failure, 4).chain([Reply::leaf()]);
    sim.serve(HOME, replies).seed(HOME).run("10min");
    assert_eq!(sim.requests.iter().filter(|request| request.1 == HOME).count(), 5);
    sim.export()
}

#[test]
fn own_outage_spends_no_visit_no_back_off_and_no_domain_budget() {
    let changes = "budget.pages_per_visit = 1\nbudget.domain_requests = 3";
    let sim = Sim::new(profile("search-index", changes));
    assert_passes(&audit(&crawl(sim, Reply::none(Response::outage("no proxy")))));
}

#[test]
fn a_request_that_was_cut_off_counts_against_the_domain() {
    let mut sim = Sim::new(profile("search-index", "budget.domain_requests = 3"));
    sim.act_on(profile("search-index", ""));
    let log = crawl(sim, Reply::none(Response::outage_in_flight("the proxy went away")));
    assert_eq!(broken(&audit(&log)), [Promise::DomainBudget]);
}

#[test]
fn an_excused_request_keeps_the_gap_like_any_other() {
    let mut sim = Sim::new(profile("rfc9309", "pace.gap = '1min'"));
    sim.act_on(profile("rfc9309", ""));
    let audit = audit(&crawl(sim, Reply::none(Response::outage("no proxy"))));
    assert_eq!(audit.conduct.of(Promise::Gap).breaches.count, 5);
}

#[test]
fn neither_a_status_nor_a_profile_without_the_key_passes_for_an_outage() {
    for (stated, observed) in [("", r#""status":500,"#), ("backoff.own_outage = 'never'", "")] {
        let mut sim = Sim::new(profile("single-visit", stated));
        sim.act_on(profile("single-visit", "")).rewrite(move |json| {
            let start = r#""observed":{"#;
            let is_excused = json.contains(r#""excuse""#);
            json.replace(start, &format!("{start}{}", if is_excused { observed } else { "" }))
        });
        let audit = audit(&crawl(sim, Reply::none(Response::outage("no proxy"))));
        assert!(broken(&audit).contains(&Promise::VisitPages) && !audit.replay.passed());
    }
}
