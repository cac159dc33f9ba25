//! A crawler on injected time, with the web that it crawls. Every call opens the state anew, as a
//! restart does.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use knigge::policy::log::Record;
use knigge::policy::{Code, Profile, Timestamp};
use knigge::{Clock, CrawlOptions, Filter, Options, State, Status, Summary};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::{Reply, Request, Server, TestClock, authority_pem};

pub const HOME: &str = "http://a.example/";

pub const SECOND: Duration = Duration::from_secs(1);
pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);
pub const DAY: Duration = Duration::from_secs(86_400);

pub struct Bot {
    pub web: Server,
    pub options: Options,
    pub crawl: CrawlOptions,
    pub clock: Arc<TestClock>,
    /// A folder or a database.
    pub state: std::ffi::OsString,
    folder: TempDir,
}

/// The text of a profile that extends a preset.
pub fn profile_text(preset: &str, changes: &str) -> String {
    format!(
        "extends = {preset:?}\nidentity = {{ token = 'ExampleBot', url = 'https://example.org/bot' }}\n{changes}"
    )
}

pub fn profile(preset: &str, changes: &str) -> Profile {
    Profile::parse(profile_text(preset, changes).as_bytes()).unwrap()
}

/// A site with this robots.txt and no tdmrep.json.
pub fn site(
    robots: &str,
    pages: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) -> impl Fn(&Request) -> Reply + Send + Sync + 'static {
    let robots = robots.to_owned();
    move |request| match request.path.as_str() {
        "/robots.txt" => Reply::text(&robots),
        "/.well-known/tdmrep.json" => Reply::status(404),
        _ => pages(request),
    }
}

/// The URLs `prefix1` to `prefixN`.
pub fn numbered(prefix: &str, count: usize) -> Vec<String> {
    (1..=count).map(|number| format!("{prefix}{number}")).collect()
}

pub fn is_page(request: &Request) -> bool {
    !matches!(request.path.as_str(), "/robots.txt" | "/.well-known/tdmrep.json")
}

/// The time from each request to the next.
pub fn gaps(requests: &[Request]) -> Vec<Duration> {
    requests.windows(2).map(|pair| pair[1].at.since(pair[0].at)).collect()
}

pub fn json_lines(bytes: &[u8]) -> Vec<Value> {
    str::from_utf8(bytes).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The records of an exported log, which must pass the audit.
pub fn audited(log: &[u8]) -> Vec<Record> {
    let mut records = Vec::new();
    let audit = knigge_conformance::verify::audit(log, Default::default(), |seen| {
        records.extend(seen.record.cloned())
    })
    .unwrap();
    assert!(audit.integrity.passed(), "{:#?}", audit.integrity);
    assert!(audit.replay.passed(), "{:#?}", audit.replay);
    assert!(audit.conduct.passed(), "{:#?}", audit.conduct.broken().collect::<Vec<_>>());
    records
}

/// Whether a record about this URL gives this reason.
pub fn is_recorded(records: &[Record], url: &str, code: Code) -> bool {
    let about = records
        .iter()
        .filter(|record| record.task().is_some_and(|task| task.url().as_str() == url));
    about.flat_map(Record::reasons).any(|reason| reason.code() == code)
}

impl Bot {
    pub fn new(preset: &str, web: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        Self::with(preset, "", web)
    }

    pub fn with(
        preset: &str,
        changes: &str,
        web: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let (clock, folder) = (TestClock::new(), TempDir::new().unwrap());
        let web = Server::on_clock(Some(clock.clone()), web);
        let (mut options, mut crawl) = (Options::default(), CrawlOptions::default());
        options.profile = Some(profile(preset, changes));
        options.dangerous_clock = Some(clock.clone());
        std::fs::write(folder.path().join("ca.pem"), authority_pem()).unwrap();
        crawl.max_wait = Some(30 * SECOND);
        crawl.network.dangerous_allow_private = true;
        (crawl.network.proxy, crawl.network.ca_file) =
            (Some(web.url("")), Some(folder.path().join("ca.pem")));
        Self { web, options, crawl, clock, state: folder.path().join("state").into(), folder }
    }

    pub fn state_folder(&self) -> std::path::PathBuf {
        self.folder.path().join("state")
    }

    pub fn try_open(&self) -> Result<State, knigge::Error> {
        State::open(&self.state, &self.options)
    }

    pub fn crawl(&self, seeds: &[impl AsRef<str>]) -> Summary {
        self.crawl_until(seeds, || false)
    }

    /// Crawls until nothing is due or `is_done`, and audits the log.
    pub fn crawl_until(&self, seeds: &[impl AsRef<str>], is_done: impl Fn() -> bool) -> Summary {
        let started = Instant::now();
        let progress = |_: &Summary| {
            assert!(started.elapsed() < 10 * MINUTE, "the crawl does not end");
            if is_done() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let seeds = seeds.iter().map(|seed| seed.as_ref().parse().unwrap());
        let summary = self.try_open().unwrap().crawl(seeds, &self.crawl, progress).unwrap();
        self.records();
        summary
    }

    /// Lets time pass, and then resumes. Returns the requests of that run.
    pub fn resume_after(&self, pause: Duration) -> Vec<Request> {
        let before = self.web.requests().len();
        self.clock.sleep(pause);
        self.crawl(&[""; 0]);
        self.web.requests().split_off(before)
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub fn page_requests(&self) -> Vec<Request> {
        self.web.requests().into_iter().filter(is_page).collect()
    }

    pub fn page_paths(&self) -> Vec<String> {
        self.page_requests().into_iter().map(|request| request.path).collect()
    }

    pub fn status(&self) -> Status {
        self.try_open().unwrap().status(None).unwrap()
    }

    pub fn records(&self) -> Vec<Record> {
        audited(&self.log())
    }

    pub fn log(&self) -> Vec<u8> {
        self.export(|state, filter, out| state.export_log(filter, out))
    }

    pub fn has_recorded(&self, url: &str, code: Code) -> bool {
        is_recorded(&self.records(), url, code)
    }

    pub fn pages(&self) -> Vec<Value> {
        json_lines(&self.export(|state, filter, out| state.export_pages(filter, out)))
    }

    pub fn stored_urls(&self) -> Vec<String> {
        let mut urls: Vec<String> =
            self.pages().iter().map(|page| page["url"].as_str().unwrap().into()).collect();
        urls.sort();
        urls
    }

    pub fn removals(&self) -> Vec<Value> {
        json_lines(&self.export(|state, filter, out| state.export_removals(filter, out)))
    }

    fn export(
        &self,
        write: impl Fn(&mut State, &Filter, &mut Vec<u8>) -> Result<u64, knigge::Error>,
    ) -> Vec<u8> {
        let mut bytes = Vec::new();
        write(&mut self.try_open().unwrap(), &Filter::default(), &mut bytes).unwrap();
        bytes
    }
}
