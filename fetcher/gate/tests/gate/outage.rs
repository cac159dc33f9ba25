//! An outage of the crawler's own network or proxy, for which no site is charged.

use std::time::Duration;

use knigge_gate::policy::{Code, Scope, Timestamp};
use knigge_gate::{Clock, Frontier, Response, Url};

use crate::crawler::*;

const MINUTE: Duration = Duration::from_secs(60);

struct Run {
    crawler: Crawler,
    frontier: Frontier,
    attempts: Vec<(Timestamp, Url)>,
}

impl Run {
    fn new(preset: &str, changes: &str, hosts: impl IntoIterator<Item = String>) -> Self {
        let crawler = Crawler::new(Place::folder(), preset, changes);
        let mut frontier = crawler.gate.frontier().unwrap();
        let seeds = hosts.into_iter().map(|host| url(&format!("https://{host}/")));
        frontier.seed(seeds, Scope::Host).unwrap();
        Self { crawler, frontier, attempts: Vec::new() }
    }

    /// Crawls with four workers and 10 ms a round. Returns the attempts of that time.
    fn crawl(&mut self, time: Duration, web: impl Fn(&Url) -> Response) -> &[(Timestamp, Url)] {
        let (clock, before) = (&self.crawler.clock, self.attempts.len());
        let end = clock.now() + time;
        while clock.now() < end {
            let round = self.frontier.advance(4).unwrap();
            let has_permits = !round.permits.is_empty();
            for permit in round.permits {
                self.attempts.push((clock.now(), permit.url().clone()));
                let response = web(permit.url());
                permit.finish_later(response);
            }
            let took = if has_permits { Duration::from_millis(10) } else { round.wait };
            clock.sleep(took.min(end.since(clock.now())));
        }
        drop(self.frontier.advance(0).unwrap());
        &self.attempts[before..]
    }

    fn is_out(&self) -> bool {
        self.frontier.counters().outage.is_some()
    }

    /// The hosts that are charged with a failure, in a log that must verify.
    fn charged(&self) -> Vec<String> {
        let mut records = verified(&self.crawler.gate);
        records.retain(|record| codes(record.reasons()).contains(&Code::NoAnswer));
        let mut hosts = Vec::from_iter(records.iter().map(|record| record.hostname().to_owned()));
        hosts.dedup();
        hosts
    }
}

fn sites(name: &str, count: usize) -> impl Iterator<Item = String> {
    (0..count).map(move |number| format!("{name}{number}.example"))
}

fn down(_: &Url) -> Response {
    Response::outage("the proxy cannot be reached")
}

fn dark(_: &Url) -> Response {
    Response::unreached("timed out")
}

fn cut_off(_: &Url) -> Response {
    Response::outage_in_flight("the proxy has gone away")
}

/// Hosts whose name holds `dead` cannot be reached.
fn partly_dead(url: &Url) -> Response {
    if url.as_str().contains("dead") { dark(url) } else { open_site(url) }
}

#[test]
fn own_outage_of_five_seconds_costs_no_site_its_single_visit() {
    // It begins among the requests for robots.txt, and among those for the pages.
    for (failure, lead) in [down, dark].into_iter().flat_map(|it| [(it, 30), (it, 1050)]) {
        let mut run = Run::new("single-visit", "", sites("s", 60));
        run.crawl(Duration::from_millis(lead), open_site);
        assert!(run.crawler.stored().len() < 30);
        assert!(run.crawl(5 * SECOND, failure).len() < 30 && run.is_out());
        run.crawl(15 * SECOND, open_site);
        assert_eq!((run.crawler.stored().len(), run.is_out()), (60, false));
        assert_eq!(run.charged(), [""; 0]);
    }
}

#[test]
fn own_outage_of_hours_is_probed_on_each_site_in_turn_and_ends_within_a_minute() {
    for failure in [down, dark] {
        let large = (0..20).map(|number| format!("h{number}.large.example"));
        let mut run = Run::new("search-index", "", sites("s", 9).chain(large));
        run.crawl(7 * DAY, open_site);
        run.crawl(5 * MINUTE, failure);
        let probes = run.crawl(HOUR, failure);
        assert!((119..=121).contains(&probes.len()), "{}", probes.len());
        let to_large = probes.iter().filter(|it| it.1.as_str().contains("large")).count();
        assert!((11..=13).contains(&to_large), "{to_large}");
        let pages = run.crawl(MINUTE, open_site).iter().filter(|it| it.1.path() == "/").count();
        assert_eq!((pages, run.charged().len()), (29, 0));
    }
}

#[test]
fn dead_hosts_alone_back_off() {
    let mut run = Run::new("single-visit", "", sites("dead", 10));
    // All but the first three have the benefit of the doubt three times.
    assert_eq!(run.crawl(HOUR, dark).len(), 10 + 7 * 3);
    let status = run.crawler.gate.status(None).unwrap();
    for host in &status.waiting {
        assert_eq!(host.reason, Some(Code::RobotsUnreachable));
        assert_eq!(host.cause.as_deref(), Some("timed out"));
    }
    assert_eq!((status.waiting.len(), run.is_out()), (10, false));
}

#[test]
fn a_first_crawl_that_starts_without_a_route_charges_three_sites() {
    let mut run = Run::new("single-visit", "", sites("s", 60));
    run.crawl(HOUR, dark);
    assert!(run.is_out());
    run.crawl(2 * MINUTE, open_site);
    assert_eq!((run.crawler.stored().len(), run.charged().len()), (57, 3));
}

#[test]
fn a_host_that_dies_is_excused_once_while_others_answer() {
    let mut run = Run::new("single-visit", "", sites("dead", 1).chain(sites("s", 1)));
    run.crawl(SECOND, open_site);
    run.crawl(SECOND / 2, partly_dead);
    run.frontier.seed([url(HOME)], Scope::Host).unwrap();
    run.crawl(HOUR, partly_dead);
    assert_eq!((run.frontier.counters().excused, run.is_out()), (1, false));
    assert_eq!(run.charged(), ["dead0.example"]);
}

#[test]
fn a_lone_host_is_excused_three_times_even_if_its_robots_txt_keeps_answering() {
    for failure in [dark, cut_off] {
        let mut run = Run::new("single-visit", "", sites("s", 1));
        let pages = run.crawl(HOUR, site("", failure)).iter().filter(|it| it.1.path() == "/");
        assert_eq!((pages.count(), run.charged().len()), (4, 1));
    }
}

#[test]
fn hosts_that_die_together_are_charged_once_another_site_answers() {
    let mut run = Run::new("single-visit", "", sites("dead", 4));
    run.crawl(SECOND, open_site);
    run.crawl(10 * MINUTE, partly_dead);
    assert!(run.is_out());
    run.frontier.seed([url(HOME)], Scope::Host).unwrap();
    run.crawl(5 * MINUTE, partly_dead);
    assert_eq!((run.is_out(), run.charged().len()), (false, 4));
    assert_eq!(run.crawler.stored(), [HOME]);
}

#[test]
fn only_a_request_that_may_have_left_spends_the_domains_budget() {
    for (failure, stored) in [cut_off, down].into_iter().zip([0, 1]) {
        let mut run = Run::new("rfc9309", "budget.domain_requests = 3", sites("s", 1));
        run.crawl(5 * MINUTE, failure);
        run.crawl(HOUR, open_site);
        assert_eq!((run.crawler.stored().len(), run.charged().len()), (stored, 0));
    }
}

#[test]
fn a_redirect_outlasts_an_outage() {
    let web = |url: &Url| match url.path() {
        "/robots.txt" => status(url, 301, &[("Location", "/rules")]),
        "/rules" => text(url, ""),
        "/" => status(url, 301, &[("Location", "/home")]),
        _ => page(url, &[]),
    };
    for target in ["/rules", "/home"] {
        let mut run = Run::new("single-visit", "", sites("s", 1));
        run.crawl(MINUTE, |url| if url.path() == target { down(url) } else { web(url) });
        assert!(run.frontier.counters().excused > 1);
        run.crawl(MINUTE, web);
        assert!(run.crawler.stored().contains(&"https://s0.example/home".into()), "{target}");
        assert_eq!(run.charged(), [""; 0]);
    }
}

#[test]
fn a_profile_without_the_key_charges_the_site() {
    let mut run = Run::new("single-visit", "backoff.own_outage = 'never'", sites("s", 5));
    assert_eq!(run.crawl(HOUR, down).len(), 5);
    assert_eq!((run.is_out(), run.charged().len()), (false, 5));
}

in_both_stores!(a_caller_with_its_own_queue_waits_briefly_and_loses_nothing);

fn a_caller_with_its_own_queue_waits_briefly_and_loses_nothing(place: Place) {
    let mut crawler = Crawler::new(place, "search-index", "budget.pages_per_visit = 1");
    for seconds in [2, 4, 8, 16, 30, 30] {
        let outcome = crawler.fetch(HOME, &site("", down)).unwrap();
        assert!(!outcome.is_done());
        assert_eq!(codes(outcome.reasons()), [Code::OwnOutage, Code::Retry]);
        crawler.restart();
        assert_eq!(crawler.wait(HOME).duration(), seconds * SECOND);
    }
    assert!(crawler.fetch(HOME, &open_site).unwrap().page().is_some());
    verified(&crawler.gate);
}

#[test]
fn an_outage_shortens_no_crawl_delay() {
    let crawler = Crawler::new(Place::folder(), "rfc9309", "");
    drop(crawler.fetch(HOME, &site("User-agent: *\nCrawl-delay: 50", down)).unwrap());
    assert_eq!(crawler.wait(HOME).duration(), 50 * SECOND);
}

#[test]
fn a_crawl_that_is_started_again_and_again_during_an_outage_charges_no_site() {
    let mut run = Run::new("search-index", "", sites("a", 4));
    run.crawl(7 * DAY - MINUTE, open_site);
    for _ in 0..6 {
        run.crawl(10 * MINUTE, dark);
        assert!(run.is_out());
        run.crawler.restart();
        run.frontier = run.crawler.gate.frontier().unwrap();
    }
    assert_eq!(run.charged(), [""; 0]);
}
