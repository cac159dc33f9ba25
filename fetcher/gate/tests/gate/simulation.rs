//! Callers that interleave at random on an unruly web. Whatever they do, the log must verify.

use std::collections::HashSet;

use fastrand::Rng;
use knigge_gate::{Clock, Permit, Profile, Response, Url, Verdict};

use crate::crawler::*;

const HOSTS: [&str; 4] = ["a.example", "www.a.example", "b.example", "c.example"];

fn origin(rng: &mut Rng) -> String {
    format!("{}://{}", ["https", "https", "http"][rng.usize(..3)], HOSTS[rng.usize(..4)])
}

fn address(rng: &mut Rng) -> String {
    format!("{}/{}", origin(rng), ["", "1", "2", "closed", "list"][rng.usize(..5)])
}

fn answer(rng: &mut Rng, url: &Url) -> Response {
    let moved = |target: String| status(url, 302, &[("Location", &target)]);
    let more = ["", "Crawl-delay: 7\nSitemap: /list", "Disallow: /1"][rng.usize(..3)];
    match (rng.u8(..40), url.path().contains('.')) {
        (0, _) => status(url, 429, &[("Retry-After", "90")]),
        (1, _) => status(url, 503, &[]),
        (2, _) => Response::failed("reset"),
        (3, _) => status(url, 404, &[]),
        (4..16, true) => moved(origin(rng) + url.path()),
        (4..10, false) => moved(address(rng)),
        (_, true) => text(url, &format!("User-agent: *\nDisallow: /closed\n{more}")),
        (_, false) => page(url, &[&address(rng), "/1", "/2"]),
    }
}

/// Returns how many requests were permitted.
fn simulate(preset: &str, seed: u64) -> usize {
    let (crawler, rng) = (Crawler::new(Place::folder(), preset, ""), &mut Rng::with_seed(seed));
    let gates = [crawler.gate.clone(), crawler.another_gate()];
    let mut frontier = crawler.another_gate().frontier().unwrap();
    let (mut under_way, mut gone, mut count) = (Vec::<Permit>::new(), HashSet::new(), 0);
    let mut wanted = [(); 5].map(|()| address(rng));
    for _ in 0..400 {
        let before = under_way.len();
        match (rng.u8(..100), &mut wanted[rng.usize(..5)]) {
            (0..45, wanted) => match gates[rng.usize(..2)].ask(&url(wanted)).unwrap() {
                Verdict::Go(permit) => under_way.push(permit),
                Verdict::Wait(wait) if wait.duration() < 60 * SECOND => {
                    assert!(!wait.duration().is_zero(), "{wait:?}");
                }
                _ => *wanted = address(rng),
            },
            (45..75, _) if before > 0 => {
                let permit = under_way.swap_remove(rng.usize(..before));
                match (rng.u8(..30), answer(rng, permit.url())) {
                    (0, _) => drop(permit),
                    (1, _) => std::mem::forget(permit),
                    (2, response) => permit.finish_later(response),
                    (_, response) => drop(permit.finish(response).unwrap()),
                }
            }
            (75..80, _) if seed % 2 == 1 => under_way.extend(frontier.advance(2).unwrap().permits),
            (98, _) => crawler.clock.sleep([HOUR / 4, DAY][rng.usize(..2)]),
            (99, _) if rng.u8(..4) == 0 => {
                let host = HOSTS[rng.usize(..4)];
                drop(gates[0].opt_out(host, false).unwrap());
                gone.insert(host);
            }
            _ => crawler.clock.sleep(SECOND * rng.u32(..2500) / 1000),
        }
        for permit in under_way.iter().skip(before) {
            assert!(!gone.contains(permit.url().host_str().unwrap()), "{permit:?}");
            count += 1;
        }
    }
    drop(under_way);
    verified(&crawler.gate);
    count
}

#[test]
fn every_preset_keeps_its_promises() {
    for preset in Profile::presets() {
        let requests: usize = (0..4).map(|seed| simulate(preset, seed)).sum();
        assert!(requests > 50, "{preset}: {requests}");
    }
}
