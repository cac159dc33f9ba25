//! What RFC 9309 asks of a crawler that fetches the file, shown on the engine with the `rfc9309`
//! preset.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use knigge_policy::{Engine, Head, Kind, Profile, Scope, Site, Task, Timestamp, Verdict};

use crate::{AGENT, url};

const FILE: &str = "https://example.com/robots.txt";
const RULES: &str = "User-agent: *\nDisallow: /closed";
const HOUR: Duration = Duration::from_secs(3600);

/// Answers for control files by URL: a status with a body or a redirect's target. Any other URL
/// gives no answer.
struct Crawl {
    files: BTreeMap<String, (u16, String)>,
    sites: BTreeMap<String, Site>,
    now: Timestamp,
    /// The URL and User-Agent of each request for a control file.
    requests: Vec<(String, String)>,
}

impl Crawl {
    fn new() -> Self {
        let now = Timestamp::from_micros(1_800_000_000_000_000);
        Self { files: BTreeMap::new(), sites: BTreeMap::new(), now, requests: Vec::new() }
    }

    fn serving(status: u16, text: &str) -> Self {
        let mut crawl = Self::new();
        crawl.files.insert(FILE.into(), (status, text.into()));
        crawl
    }

    /// Whether the page is requested within the next hour.
    fn fetches(&mut self, path: &str) -> bool {
        let profile = Profile::preset("rfc9309").unwrap().with_token(AGENT).unwrap();
        let engine = Engine::new(profile.with_url("https://example.org/bot").unwrap()).unwrap();
        let (mut queue, end) =
            (VecDeque::from([Task::seed(url(path), Scope::default())]), self.now + HOUR);
        while let Some(task) = queue.pop_front().filter(|_| self.now < end) {
            self.now = self.now + Duration::from_secs(2);
            let site =
                self.sites.entry(task.site().into()).or_insert_with(|| Site::new(task.site()));
            match engine.decide(site, &task, self.now).into_verdict() {
                Verdict::Deny => {}
                Verdict::Delay(_) => queue.push_back(task),
                Verdict::FetchFirst(file) => queue.extend([file, task]),
                Verdict::Allow(ticket) => {
                    let agent = ticket
                        .headers()
                        .find(|(name, _)| *name == "User-Agent")
                        .unwrap()
                        .1
                        .to_owned();
                    let is_page = task.kind() == Kind::Page;
                    self.requests.extend((!is_page).then(|| (ticket.url().to_string(), agent)));
                    let answer = match self.files.get(ticket.url().as_str()) {
                        Some((301, target)) => {
                            ticket.answered(&Head::new(301, [("Location", target)]), b"")
                        }
                        Some((status, body)) => ticket.answered(
                            &Head::new(*status, [("Content-Type", "text/plain")]),
                            body.as_bytes(),
                        ),
                        None if is_page => {
                            ticket.answered(&Head::new(200, [("Content-Type", "text/html")]), b"")
                        }
                        None => ticket.failed(None, "connection refused"),
                    };
                    queue.extend(
                        engine.settle(site, &answer, self.now).effects().found().iter().cloned(),
                    );
                    if is_page {
                        return true;
                    }
                }
            }
        }
        false
    }
}

/// The file is reached after this many redirects, each to another site.
fn redirected(hops: usize) -> Crawl {
    let address = |hop: usize| format!("https://hop-{hop}.example/rules.txt");
    let mut crawl = Crawl::serving(301, &address(1));
    crawl.files.extend((1..hops).map(|hop| (address(hop), (301, address(hop + 1)))));
    crawl.files.insert(address(hops), (200, RULES.into()));
    crawl
}

#[test]
fn s2_2_1_and_s2_3_the_file_is_asked_for_at_the_top_with_the_token_and_a_link_to_the_bots_purpose()
{
    let mut crawl = Crawl::serving(200, RULES);
    assert!(crawl.fetches("/a/b?c"));
    let [(address, agent)] = &crawl.requests[..] else { panic!("{:?}", crawl.requests) };
    assert_eq!(address, FILE);
    assert!(agent.contains(AGENT) && agent.contains("https://example.org/bot"), "{agent}");
}

#[test]
fn s2_3_1_1_a_downloaded_file_is_obeyed() {
    let mut crawl = Crawl::serving(200, RULES);
    assert_eq!([crawl.fetches("/closed"), crawl.fetches("/open")], [false, true]);
}

#[test]
fn s2_3_1_2_five_redirects_are_followed_and_the_file_binds_the_first_origin() {
    let mut crawl = redirected(5);
    assert_eq!([crawl.fetches("/closed"), crawl.fetches("/open")], [false, true]);
    assert!(!redirected(6).fetches("/open"));
}

#[test]
fn s2_3_1_3_an_unavailable_file_restricts_nothing() {
    for status in [400, 401, 403, 404, 410] {
        assert!(Crawl::serving(status, RULES).fetches("/closed"), "{status}");
    }
}

#[test]
fn s2_3_1_4_an_unreachable_file_forbids_everything_however_long_it_lasts() {
    for mut crawl in [Crawl::serving(500, ""), Crawl::serving(503, ""), Crawl::new()] {
        assert!(!crawl.fetches("/open"));
        crawl.now = crawl.now + HOUR * 24 * 31;
        assert!(!crawl.fetches("/open"));
        assert!(crawl.requests.len() >= 2);
    }
}

#[test]
fn s2_4_a_copy_is_used_for_24_hours_and_no_longer() {
    let mut crawl = Crawl::serving(200, "");
    assert!(crawl.fetches("/closed/1"));
    crawl.files.insert(FILE.into(), (200, RULES.into()));
    crawl.now = crawl.now + HOUR * 23;
    assert!(crawl.fetches("/closed/2"));
    crawl.now = crawl.now + HOUR;
    assert!(!crawl.fetches("/closed/3"));
    assert_eq!(crawl.requests.len(), 2);
}
