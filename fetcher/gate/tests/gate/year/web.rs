//! A web with every kind of site that makes a long crawl go wrong.

use std::collections::HashMap;
use std::time::Duration;

use fastrand::Rng;
use knigge_gate::{Response, Url};

use crate::crawler::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Healthy,
    /// More pages than a first visit takes.
    Large,
    /// Links to 25 addresses that answer 500.
    BrokenUrls,
    /// A fresh id in each link.
    SessionTrap,
    /// Links to a calendar without end.
    Calendar,
    /// Refuses each connection.
    Dead,
    /// Never answers.
    Hanging,
    /// Fails on one day in three.
    Flapping,
    /// Answers 429 to the sixth request in a minute to its domain.
    Limiter,
}
use Kind::*;

/// The hosts of one site of each kind, and how many of 50 sites are of it.
const MIX: [(&[(Kind, usize)], usize); 11] = [
    (&[(Healthy, 1)], 32),
    (&[(Large, 1)], 1),
    (&[(BrokenUrls, 1)], 2),
    (&[(SessionTrap, 1)], 2),
    (&[(Calendar, 1)], 2),
    (&[(Dead, 1)], 2),
    (&[(Hanging, 1)], 1),
    (&[(Flapping, 1)], 3),
    (&[(Limiter, 1)], 3),
    (&[(Healthy, 4), (SessionTrap, 1), (Hanging, 12)], 1),
    (&[(Limiter, 16)], 1),
];

pub struct Host {
    pub kind: Kind,
    pub domain: String,
    /// Beside the start page.
    pub pages: usize,
    seed: u64,
}

impl Host {
    /// Whether its own pages always answer.
    pub fn is_healthy(&self) -> bool {
        self.kind <= Calendar
    }
}

pub struct Web {
    pub hosts: HashMap<String, Host>,
    rng: Rng,
    /// The minute of each domain's last request, and how many it has had in it.
    load: HashMap<String, (u64, u32)>,
}

impl Web {
    /// Each kind of site comes once before any comes twice.
    pub fn new(sites: usize, mut rng: Rng) -> Self {
        let fifty = (0..50).flat_map(|round| MIX.iter().filter(move |it| round < it.1));
        let mut hosts = HashMap::new();
        for (number, (site, _)) in fifty.cycle().take(sites).enumerate() {
            let domain = format!("site{number}.example");
            let kinds = site.iter().flat_map(|&(kind, count)| std::iter::repeat_n(kind, count));
            for (index, kind) in kinds.enumerate() {
                let pages = match kind {
                    Large => 240,
                    SessionTrap => 24,
                    _ => rng.usize(3..12),
                };
                let host = Host { kind, domain: domain.clone(), pages, seed: rng.u64(..) };
                hosts.insert(format!("h{index}.{domain}"), host);
            }
        }
        Self { hosts, rng, load: HashMap::new() }
    }

    /// The answer to a request that starts at `time`, and how long it takes.
    pub fn get(&mut self, url: &Url, time: Duration) -> (Response, Duration) {
        let (host, quick) = (&self.hosts[url.host_str().unwrap()], SECOND / 5);
        let (minute, day) = (time.as_secs() / 60, time.as_secs() / 86_400);
        let load = self.load.entry(host.domain.clone()).or_default();
        *load = (minute, if load.0 == minute { load.1 + 1 } else { 1 });
        let response = match (host.kind, url.path()) {
            (Dead, _) => Response::failed("connection refused"),
            (Hanging, _) => return (Response::failed("timed out"), 30 * SECOND),
            (Flapping, _) if Rng::with_seed(host.seed ^ day).u8(..3) == 0 => {
                status(url, [500, 502, 503][self.rng.usize(..3)], &[])
            }
            (Limiter, _) if load.1 > 5 && host.seed % 2 == 0 => status(url, 429, &[]),
            (Limiter, _) if load.1 > 5 => status(url, 429, &[("Retry-After", "120")]),
            (_, "/robots.txt") => text(url, "User-agent: *\nDisallow: /cart"),
            (_, "/.well-known/tdmrep.json") => status(url, 404, &[]),
            (_, path) if path.starts_with("/broken") => status(url, 500, &[]),
            _ => page_of(host, url, &mut self.rng),
        };
        (response, quick)
    }
}

fn page_of(host: &Host, url: &Url, rng: &mut Rng) -> Response {
    let name = words(url.path());
    let (mut title, mut links) = (format!("The page of {name}"), vec!["/cart".to_owned()]);
    if url.path() == "/" || host.kind == SessionTrap {
        links.extend((0..host.pages).map(|number| format!("/page/{number}")));
    }
    match (host.kind, url.path()) {
        (BrokenUrls, "/") => {
            links.splice(..0, (0..25).map(|number| format!("/broken/{number}")));
        }
        (SessionTrap, _) => {
            let id = format!("?{}={:x}", words(&host.domain), rng.u64(..));
            links.push("/".into());
            links.iter_mut().for_each(|link| link.push_str(&id));
        }
        (Calendar, "/") => links.insert(0, "/calendar?day=100000".into()),
        (Calendar, "/calendar") => {
            let day: i64 = url.query().unwrap()["day=".len()..].parse().unwrap();
            title = format!("No events on day {day}");
            let steps = (-7..=7).chain([-365, -30, 30, 365]);
            links.extend(steps.map(|step| format!("/calendar?day={}", day + step)));
        }
        _ => {}
    }
    let links: String = links.iter().map(|link| format!("<a href='{link}'>more</a>")).collect();
    Response::as_sent(url, 200, [HTML], format!("<title>{title}</title><p>Some text. {links}"))
}

/// Real pages differ in their words.
fn words(text: &str) -> String {
    let letter = |c: char| c.to_digit(10).map_or(c, |digit| char::from(b'a' + digit as u8));
    text.chars().filter(char::is_ascii_alphanumeric).map(letter).collect()
}
