//! A crawler with a queue of its own, on injected time.

use std::collections::{HashSet, VecDeque};
use std::ffi::OsString;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use knigge_conformance::verify::{Audit, audit};
use knigge_gate::policy::log::Record;
use knigge_gate::policy::{Code, Scope, Timestamp};
use knigge_gate::{
    Clock, Filter, Frontier, Gate, Options, Outcome, Permit, Profile, Response, Url, Verdict, Wait,
};
use serde_json::Value;
use tempfile::TempDir;

use crate::clock::TestClock;

pub const HOME: &str = "https://a.example/";

pub const SECOND: Duration = Duration::from_secs(1);
pub const HOUR: Duration = Duration::from_secs(3600);
pub const DAY: Duration = Duration::from_secs(86_400);
pub const WEEK: Duration = Duration::from_secs(7 * 86_400);

pub const HTML: (&str, &str) = ("Content-Type", "text/html");

/// Where a state is kept, with what must live as long as it does.
pub struct Place {
    pub state: OsString,
    pub folder: TempDir,
    _database: Option<Box<dyn std::any::Any>>,
}

impl Place {
    pub fn folder() -> Self {
        let folder = TempDir::new().unwrap();
        Self { state: folder.path().join("state").into(), folder, _database: None }
    }

    #[cfg(feature = "postgres")]
    pub fn database() -> Self {
        let database = crate::database::Database::new();
        let state = database.url.as_str().into();
        Self { state, _database: Some(Box::new(database)), ..Self::folder() }
    }
}

pub fn profile_text(preset: &str, changes: &str) -> String {
    let identity = "identity = { token = 'ExampleBot', url = 'https://example.org/bot' }";
    format!("extends = {preset:?}\n{identity}\n{changes}")
}

pub fn profile(preset: &str, changes: &str) -> Profile {
    Profile::parse(profile_text(preset, changes).as_bytes()).unwrap()
}

pub fn url(text: &str) -> Url {
    text.parse().unwrap()
}

pub fn status(url: &Url, status: u16, headers: &[(&str, &str)]) -> Response {
    Response::as_sent(url, status, headers, "")
}

pub fn text(url: &Url, body: &str) -> Response {
    Response::as_sent(url, 200, [("Content-Type", "text/plain")], body)
}

/// A page that links to each target, and is no copy of another.
pub fn page(url: &Url, targets: &[&str]) -> Response {
    let links: String = targets.iter().map(|it| format!("<a href='{it}'>link</a>")).collect();
    let head = format!("<title>Page</title><meta name=description content='{url}'>");
    Response::as_sent(url, 200, [HTML], format!("{head}<p>Text {links}"))
}

/// A site with this robots.txt and no tdmrep.json.
pub fn site(robots: &str, pages: impl Fn(&Url) -> Response) -> impl Fn(&Url) -> Response {
    move |url| match url.path() {
        "/robots.txt" => text(url, robots),
        "/.well-known/tdmrep.json" => status(url, 404, &[]),
        _ => pages(url),
    }
}

pub fn open_site(url: &Url) -> Response {
    site("", |url| page(url, &[]))(url)
}

pub fn codes(reasons: &[knigge_gate::policy::Reason]) -> Vec<Code> {
    reasons.iter().map(|reason| reason.code()).collect()
}

pub fn audit_of(gate: &Gate) -> (Audit, Vec<Record>) {
    let (mut log, mut records) = (Vec::new(), Vec::new());
    gate.export_log(&Filter::default(), &mut log).unwrap();
    let audit = audit(&log[..], Default::default(), |seen| records.extend(seen.record.cloned()));
    let audit = audit.unwrap();
    assert!(audit.integrity.passed(), "{:#?}", audit.integrity);
    assert!(audit.replay.passed(), "{:#?}", audit.replay);
    (audit, records)
}

/// The records of the log, which must show no breach.
pub fn verified(gate: &Gate) -> Vec<Record> {
    let (audit, records) = audit_of(gate);
    assert!(audit.conduct.passed(), "{:#?}", audit.conduct.broken().collect::<Vec<_>>());
    records
}

pub struct Crawler {
    pub gate: Gate,
    pub clock: Arc<TestClock>,
    pub options: Options,
    requests: Mutex<Vec<(Timestamp, String)>>,
    pub place: Place,
}

impl Crawler {
    pub fn new(place: Place, preset: &str, changes: &str) -> Self {
        Self::at(TestClock::new().now(), place, preset, changes)
    }

    pub fn at(now: Timestamp, place: Place, preset: &str, changes: &str) -> Self {
        let (clock, mut options) = (TestClock::at(now), Options::default());
        options.profile = Some(profile(preset, changes));
        options.key_file = Some(place.folder.path().join("master.key"));
        options.dangerous_clock = Some(clock.clone());
        let gate = Gate::open_with(&place.state, &options).unwrap();
        Self { gate, clock, options, requests: Mutex::default(), place }
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub fn sleep(&self, length: Duration) {
        self.clock.sleep(length);
    }

    /// Opens the state again, as another process does.
    pub fn another_gate(&self) -> Gate {
        Gate::open_with(&self.place.state, &self.options).unwrap()
    }

    pub fn sqlite(&self) -> rusqlite::Connection {
        let file = std::path::Path::new(&self.place.state).join("state.sqlite");
        rusqlite::Connection::open(file).unwrap()
    }

    pub fn change_profile(&mut self, preset: &str, changes: &str) {
        (self.options.profile, self.options.change_profile) =
            (Some(profile(preset, changes)), true);
        self.restart();
    }

    pub fn restart(&mut self) {
        self.gate = self.another_gate();
    }

    /// Sits out waits of less than a minute. Anything else but a permit is the error.
    pub fn next_permit(&self, address: &str) -> Result<Permit, Verdict> {
        loop {
            match self.gate.ask(&url(address)).unwrap() {
                Verdict::Go(permit) => {
                    self.requests
                        .lock()
                        .unwrap()
                        .push((self.clock.now(), permit.url().to_string()));
                    return Ok(permit);
                }
                Verdict::Wait(wait) if wait.duration() < 60 * SECOND => {
                    assert!(!wait.duration().is_zero());
                    self.clock.sleep(wait.duration());
                }
                other => return Err(other),
            }
        }
    }

    /// Answers for the control files, and returns the permit for the URL itself.
    pub fn page_permit(
        &self,
        address: &str,
        web: &impl Fn(&Url) -> Response,
    ) -> Result<Permit, Verdict> {
        loop {
            let permit = self.next_permit(address)?;
            if permit.url().as_str() == address {
                return Ok(permit);
            }
            let response = web(permit.url());
            assert!(!permit.finish(response).unwrap().is_done());
        }
    }

    pub fn fetch(
        &self,
        address: &str,
        web: &impl Fn(&Url) -> Response,
    ) -> Result<Outcome, Verdict> {
        let permit = self.page_permit(address, web)?;
        let response = web(permit.url());
        Ok(permit.finish(response).unwrap())
    }

    pub fn crawl(&self, seed: &str, web: &impl Fn(&Url) -> Response) {
        let (mut queue, mut seen) = (VecDeque::from([url(seed)]), HashSet::from([url(seed)]));
        while let Some(next) = queue.pop_front() {
            let Ok(permit) = self.next_permit(next.as_str()) else { continue };
            let response = web(permit.url());
            let outcome = permit.finish(response).unwrap();
            if !outcome.is_done() {
                queue.push_front(next);
            }
            queue.extend(outcome.found().iter().filter(|url| seen.insert((*url).clone())).cloned());
        }
    }

    #[track_caller]
    pub fn wait(&self, address: &str) -> Wait {
        match self.gate.ask(&url(address)).unwrap() {
            Verdict::Wait(wait) => wait,
            other => panic!("{other:?}"),
        }
    }

    #[track_caller]
    pub fn refusal(&self, address: &str, web: &impl Fn(&Url) -> Response) -> Code {
        match self.fetch(address, web) {
            Err(Verdict::No(reasons)) => reasons[0].code(),
            other => panic!("{other:?}"),
        }
    }

    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().iter().map(|request| request.1.clone()).collect()
    }

    pub fn gaps(&self) -> Vec<Duration> {
        self.requests.lock().unwrap().windows(2).map(|pair| pair[1].0.since(pair[0].0)).collect()
    }

    pub fn pages(&self) -> Vec<Value> {
        let mut lines = Vec::new();
        self.gate.export_pages(&Filter::default(), &mut lines).unwrap();
        serde_json::Deserializer::from_slice(&lines).into_iter().map(Result::unwrap).collect()
    }

    pub fn stored(&self) -> Vec<String> {
        self.pages().iter().map(|page| page["url"].as_str().unwrap().into()).collect()
    }

    /// One field of each line of the removals feed.
    pub fn removals(&self, name: &str) -> Vec<String> {
        let mut lines = Vec::new();
        self.gate.export_removals(&Filter::default(), &mut lines).unwrap();
        field(&lines, &format!("/{name}"))
    }
}

pub fn field(lines: &[u8], pointer: &str) -> Vec<String> {
    let values = serde_json::Deserializer::from_slice(lines).into_iter::<Value>();
    values.filter_map(|line| Some(line.unwrap().pointer(pointer)?.as_str()?.into())).collect()
}

pub fn start(crawler: &Crawler, seeds: impl IntoIterator<Item = String>) -> Frontier {
    let mut frontier = crawler.gate.frontier().unwrap();
    frontier.seed(seeds.into_iter().map(|seed| url(&seed)), Scope::Domain).unwrap();
    frontier
}

/// Crawls for a time, and returns the requests whose path has no dot.
pub fn run(
    crawler: &Crawler,
    frontier: &mut Frontier,
    length: Duration,
    web: &impl Fn(&Url) -> Response,
) -> Vec<(Timestamp, Url)> {
    let (end, mut requests) = (crawler.clock.now() + length, Vec::new());
    while crawler.clock.now() < end {
        let round = frontier.advance(64).unwrap();
        let takes = if round.permits.is_empty() { round.wait } else { SECOND / 10 };
        for permit in round.permits {
            let (url, response) = (permit.url().clone(), web(permit.url()));
            requests.extend((!url.path().contains('.')).then(|| (crawler.clock.now(), url)));
            permit.finish_later(response);
        }
        crawler.clock.sleep(takes.min(end.since(crawler.clock.now())));
    }
    requests
}
