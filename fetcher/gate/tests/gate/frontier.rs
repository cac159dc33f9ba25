//! The gate's own queue. The fetcher's tests cover a whole crawl on it.

use knigge_gate::policy::{Code, Scope};
use knigge_gate::{Clock, Frontier, Permit};

use crate::crawler::*;

/// The permits of the rounds up to the first wait.
fn permits(frontier: &mut Frontier) -> Vec<Permit> {
    let rounds = std::iter::repeat_with(|| frontier.advance(1).unwrap());
    rounds.take_while(|round| round.wait.is_zero()).flat_map(|round| round.permits).collect()
}

#[test]
fn a_429_that_is_left_for_later_outlasts_the_frontier_and_the_gate() {
    for is_closed in [true, false] {
        let mut crawler = Crawler::new(Place::folder(), "search-index", "");
        let mut frontier = crawler.gate.frontier().unwrap();
        frontier.seed([url(HOME)], Scope::Host).unwrap();
        let permit = permits(&mut frontier).remove(0);
        assert_eq!(frontier.counters().in_flight, 1);
        let response = status(permit.url(), 429, &[("Retry-After", "86400")]);
        permit.finish_later(response);
        if is_closed {
            assert_eq!(frontier.close().unwrap().requests, 1);
        } else {
            drop(frontier);
        }
        crawler.restart();
        crawler.clock.sleep(HOUR);
        assert_eq!(crawler.wait(HOME).duration(), DAY - HOUR);
    }
}

#[test]
fn a_url_that_names_a_private_address_gets_no_permit() {
    let crawler = Crawler::new(Place::folder(), "search-index", "");
    let mut frontier = crawler.gate.frontier().unwrap();
    frontier.seed([url("http://127.0.0.1/")], Scope::Host).unwrap();
    assert!(permits(&mut frontier).is_empty());
    crawler.clock.sleep(2 * SECOND);
    assert!(permits(&mut frontier).is_empty());
    assert_eq!(frontier.counters().refused[&Code::PrivateAddress], 1);
}

#[test]
fn seeding_gives_a_url_that_is_asked_about_a_new_depth_and_scope() {
    let crawler = Crawler::new(Place::folder(), "search-index", "discovery.max_depth = 1");
    let web = site("", |url| page(url, &[&format!("{}x", url.path()), "//www.a.example/"]));
    crawler.crawl(HOME, &web);
    let deep = "https://a.example/xx";
    assert_eq!(crawler.refusal(deep, &web), Code::TooDeep);
    crawler.gate.frontier().unwrap().seed([url(deep)], Scope::Domain).unwrap();
    assert!(crawler.fetch(deep, &web).unwrap().found().contains(&url("https://www.a.example/")));
}
