//! A crawl that is left running, on injected time. What it must show is read from the servers' side.

mod web;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{BufWriter, Seek, Write};
use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;
use knigge_conformance::verify::audit;
use knigge_gate::policy::{Code, Scope};
use knigge_gate::{Clock, Filter, Permit, Response};

use self::web::{Kind, Web};
use crate::crawler::*;

const WEEK: Duration = Duration::from_secs(7 * 86_400);
const WORKERS: usize = 64;

/// What one host has seen.
#[derive(Default)]
struct Seen {
    /// When each visit began, how many pages it took, and whether the start page was among them.
    visits: Vec<(Duration, u32, bool)>,
}

struct Run {
    crawler: Crawler,
    web: Web,
    outages: Vec<Range<Duration>>,
    seen: HashMap<String, Seen>,
    /// For each week, the requests that reached a server and the queue at its end.
    requests: Vec<u64>,
    queued: Vec<u64>,
}

/// Outages of five seconds, three hours and two days take turns. Each begins while a visit does.
fn outages(length: Duration, rng: &mut Rng) -> Vec<Range<Duration>> {
    let lengths = [5 * SECOND, 3 * HOUR, 2 * DAY].into_iter().cycle();
    let mut start = Duration::ZERO;
    let outages = lengths.enumerate().map(|(index, lasts)| {
        let outage = start + SECOND * rng.u32(3..10);
        start += WEEK * (1 + index as u32) + lasts;
        outage..outage + lasts
    });
    outages.take_while(|outage| outage.end < length).collect()
}

impl Run {
    fn new(sites: usize, days: u32, seed: u64, settings: &str) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut run = Self {
            crawler: Crawler::new(Place::folder(), "search-index", settings),
            outages: outages(DAY * days, &mut rng),
            web: Web::new(sites, rng),
            seen: HashMap::new(),
            requests: vec![0],
            queued: Vec::new(),
        };
        run.crawl(DAY * days);
        run
    }

    fn crawl(&mut self, length: Duration) {
        let (clock, mut frontier) =
            (self.crawler.clock.clone(), self.crawler.gate.frontier().unwrap());
        let seeds = Vec::from_iter(self.web.hosts.keys().map(|it| url(&format!("https://{it}/"))));
        frontier.seed(std::collections::BTreeSet::from_iter(seeds), Scope::Host).unwrap();
        let (start, mut number) = (clock.now(), 0);
        let mut under_way = BTreeMap::<(Duration, u64), (Permit, Response)>::new();
        loop {
            let now = clock.now().since(start);
            if now >= WEEK * self.requests.len() as u32 {
                self.queued.push(self.crawler.gate.status(None).unwrap().queued);
                self.requests.push(0);
            }
            while let Some(ended) = under_way.first_entry().filter(|it| it.key().0 <= now) {
                let (permit, response) = ended.remove();
                permit.finish_later(response);
            }
            if now >= length && under_way.is_empty() {
                return drop(frontier.close().unwrap());
            }
            let free = if now < length { WORKERS - under_way.len() } else { 0 };
            let round = frontier.advance(free).unwrap();
            for permit in round.permits {
                let domain = |it: &Permit| &self.web.hosts[it.url().host_str().unwrap()].domain;
                let beside = under_way.values().filter(|it| domain(&it.0) == domain(&permit));
                assert!(beside.count() < 8, "{permit:?}");
                let (response, takes) = self.send(&permit, now);
                number += 1;
                under_way.insert((now + takes, number), (permit, response));
            }
            let next = under_way.keys().next().map_or(HOUR, |first| first.0 - now);
            // Whole steps, so that many sites share a commit.
            let steps = round.wait.min(next).as_micros().div_ceil(200_000);
            clock.sleep(SECOND / 5 * steps as u32);
        }
    }

    fn send(&mut self, permit: &Permit, now: Duration) -> (Response, Duration) {
        // Of every other outage the client cannot tell whose it is.
        match self.outages.iter().position(|outage| outage.contains(&now)) {
            Some(index) if index % 2 == 0 => {
                return (Response::outage("the proxy is down"), SECOND / 5);
            }
            Some(_) => return (Response::unreached("no route to host"), 3 * SECOND),
            None => *self.requests.last_mut().unwrap() += 1,
        }
        let url = permit.url();
        if !url.path().contains('.') {
            let visits = &mut self.seen.entry(url.host_str().unwrap().into()).or_default().visits;
            if visits.last().is_none_or(|visit| now >= visit.0 + WEEK) {
                visits.push((now, 0, false));
            }
            let visit = visits.last_mut().unwrap();
            visit.1 += 1;
            visit.2 |= url.path() == "/" && url.query().is_none();
        }
        self.web.get(url, now)
    }

    fn check_visits(&self, length: Duration) {
        for (name, host) in self.web.hosts.iter().filter(|it| it.1.is_healthy()) {
            let visits = &self.seen[name].visits;
            assert!(visits.iter().all(|visit| visit.2), "{name} lost its start page: {visits:?}");
            // No outage costs a site more than its own length.
            let starts = Vec::from_iter(visits.iter().map(|visit| visit.0).chain([length]));
            for pair in starts.windows(2) {
                let out = self.outages.iter().filter(|it| it.start < pair[1] && pair[0] < it.end);
                let out: Duration = out.map(|outage| outage.end - outage.start).sum();
                assert!(pair[1] - pair[0] <= WEEK + out + HOUR, "{name} waited: {pair:?}");
            }
            let most = if host.kind == Kind::Large { 241 / 4 } else { 50 };
            assert!(visits.iter().all(|visit| visit.1 <= most), "{name}: {visits:?}");
        }
    }

    fn check_pages(&self) {
        let path_of = |page: &String| page.split('?').next().unwrap().to_owned();
        let stored = HashSet::<String>::from_iter(self.crawler.stored().iter().map(path_of));
        // Those that fail at times, too, have their pages in the end.
        for (name, host) in &self.web.hosts {
            let is_silent = matches!(host.kind, Kind::Dead | Kind::Hanging);
            for path in (0..host.pages).map(|it| format!("page/{it}")).chain([String::new()]) {
                assert_eq!(
                    stored.contains(&format!("https://{name}/{path}")),
                    !is_silent,
                    "{name}/{path}"
                );
            }
        }
    }

    /// The last quarter has no more than a tenth above the second.
    fn check_level(&self) {
        for weeks in [&self.requests[..self.queued.len()], &self.queued] {
            let quarter = weeks.len() / 4;
            let sum = |from: usize| weeks[from..from + quarter].iter().sum::<u64>();
            assert!(
                sum(weeks.len() - quarter) * 10 <= sum(weeks.len() / 2 - quarter) * 11,
                "{weeks:?}"
            );
        }
    }

    /// Returns the number of its entries.
    fn check_log(&self) -> u64 {
        let mut file = tempfile::tempfile().unwrap();
        let mut out = BufWriter::new(&mut file);
        let entries = self.crawler.gate.export_log(&Filter::default(), &mut out).unwrap();
        out.flush().unwrap();
        drop(out);
        file.rewind().unwrap();
        // A trap's copy may expire, but not the address under which its page was first seen.
        let (mut originals, mut expired) = (HashMap::new(), Vec::new());
        let audit = audit(file, Default::default(), |seen| {
            let Some((record, task)) = seen.record.and_then(|it| Some((it, it.task()?))) else {
                return;
            };
            let page = (task.hostname().to_owned(), task.url().path().to_owned());
            match record.reasons().first().map(|reason| reason.code()) {
                Some(Code::Fetched) => drop(originals.entry(page).or_insert(task.url().clone())),
                Some(Code::Expired) if originals[&page] == *task.url() => expired.push(page),
                _ => {}
            }
        });
        let audit = audit.unwrap();
        assert!(
            audit.passed(),
            "{:#?}",
            (&audit.integrity, &audit.replay, Vec::from_iter(audit.conduct.broken()))
        );
        expired.retain(|(name, _)| self.web.hosts[name].is_healthy());
        assert!(expired.is_empty(), "{expired:?}");
        entries
    }
}

fn simulate(sites: usize, days: u32, seed: u64, settings: &str) {
    let run = Run::new(sites, days, seed, settings);
    let requests: u64 = run.requests.iter().sum();
    println!("{} hosts, {} outages, {requests} requests", run.web.hosts.len(), run.outages.len());
    println!("requests a week: {:?}\nqueued: {:?}", run.requests, run.queued);
    run.check_visits(DAY * days);
    run.check_pages();
    run.check_level();
    println!("{} entries verify", run.check_log());
}

#[test]
fn one_site_of_each_kind_for_twelve_weeks() {
    let sooner = "discovery.max_queued = 1000\nerasure.unreachable = '60d'";
    simulate(11, 84, 1, &format!("{sooner}\nbackoff.own_outage = '10min'"));
}

#[test]
#[ignore = "it takes minutes in a release build"]
fn five_hundred_sites_for_400_days() {
    simulate(500, 400, 1, "");
}
