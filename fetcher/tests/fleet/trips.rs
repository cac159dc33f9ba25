//! How often a crawl waits for the database.

use std::time::Duration;

use knigge::gate::{Frontier, Gate, Options};
use knigge::policy::{Profile, Response, Scope};

use crate::database::Database;
use crate::relay::Relay;

const PROFILE: &str = "extends = 'search-index'\npace.gap = '0s'\npace.slow_factor = 0
identity = { token = 'ExampleBot', url = 'https://example.org/bot' }";

/// Answers each permit of a round with a page that has two new links and a known one.
fn round(frontier: &mut Frontier, wanted: usize) -> usize {
    let permits = frontier.advance(wanted).unwrap().permits;
    let count = permits.len();
    for permit in permits {
        let url = permit.url().clone();
        let path = url.path();
        let words = path.replace(['a', 'b'], "a b ").repeat(3) + path;
        let body = format!("<p>{words}<a href=/></a><a href={path}a></a><a href={path}b></a>");
        let status = if path.contains('.') { 404 } else { 200 };
        let headers = [("content-type", "text/html")];
        permit.finish_later(Response::decoded(&url, status, headers, body.into_bytes()));
    }
    count
}

#[test]
#[ignore = "needs .ci/postgres"]
fn a_round_takes_a_few_trips_however_many_sites_it_has_and_whoever_wrote_them_last() {
    let database = Database::new();
    let (folder, mut url) = (tempfile::tempdir().unwrap(), database.url.clone());
    let server = url.socket_addrs(|| None).unwrap()[0];
    // The delay lets all that is sent together leave before any of it is answered.
    let relay = Relay::start(server, Duration::from_millis(20)).unwrap();
    let mut options = Options::default();
    options.profile = Some(Profile::parse(PROFILE.as_bytes()).unwrap());
    options.key_file = Some(folder.path().join("key"));
    let mut near = Gate::open_with(url.as_str(), &options).unwrap().frontier().unwrap();
    let seeds = (0..40).map(|site| format!("https://site{site}.example/").parse().unwrap());
    near.seed(seeds, Scope::Host).unwrap();
    for _ in 0..8 {
        round(&mut near, 40);
    }
    round(&mut near, 0);

    url.set_port(Some(relay.address.port())).unwrap();
    let mut far = Gate::open_with(url.as_str(), &options).unwrap().frontier().unwrap();
    let trips_of = |frontier: &mut Frontier, rounds: usize| {
        relay.take_trips();
        assert_eq!((0..rounds).map(|_| round(frontier, 40)).sum::<usize>(), 40 * rounds);
        relay.take_trips() as usize
    };
    // Its upkeep, and the first use of each statement.
    round(&mut far, 0);
    trips_of(&mut far, 8);
    let warm = trips_of(&mut far, 6);
    assert!(warm <= 6 * 3, "{warm}");

    round(&mut far, 0);
    trips_of(&mut near, 2);
    round(&mut near, 0);
    let cold = trips_of(&mut far, 2);
    assert!(cold <= 12, "{cold}");
}
