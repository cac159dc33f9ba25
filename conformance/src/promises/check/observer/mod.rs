//! Puts requests that someone else recorded to the checker. Such a record leaves room for doubt,
//! and all of it goes to the crawler: a breach is one that no reading of the record explains.

mod origins;
mod weigh;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::time::Duration;

use knigge_policy::log::{Digest, Observation};
use knigge_policy::profile::Unit;
use knigge_policy::{Kind, Profile, Store, Timestamp, Url};

use super::redirects::MAX_HOPS;
use super::{Checker, Measure, Promise, Step, host, pages};
use crate::promises::{Amount, Needs};
use crate::source::{Copies, Files, Observed, Sender};
use origins::Origins;
pub use origins::{Given, Held};
pub use weigh::Judged;
use weigh::Scales;

/// What every crawler is held to: RFC 9309, Crawl-delay and Retry-After.
const COMMON: [Promise; 5] = [
    Promise::RobotsFirst,
    Promise::RobotsRules,
    Promise::RobotsAge,
    Promise::CrawlDelay,
    Promise::RetryAfter,
];
const GAPS: [Promise; 4] =
    [Promise::Gap, Promise::CrawlDelay, Promise::SlowServer, Promise::GrownGap];

/// How long before a stamp that may be its end a request can have begun.
const LONGEST: Duration = Duration::from_secs(60);
/// Answers that may be on their way at once, and pages of a site whose last fetch is remembered.
const MAX_PENDING: usize = 10_000;
const MAX_PAGES: usize = 900_000;
/// Hosts of one site, each of which takes some kilobytes.
const MAX_HOSTS: usize = 20_000;

/// What a crawler is held to.
pub struct Standard {
    /// How it reads robots.txt, and under which name.
    pub profile: Profile,
    /// Whether the rest of that profile binds it too.
    pub is_promised: bool,
    pub robots: Option<Given>,
}

impl Standard {
    pub fn promises(&self) -> &'static [Promise] {
        if self.is_promised { Promise::ALL } else { &COMMON }
    }

    fn step<'a>(&'a self, url: &'a Url, kind: Kind, at: Timestamp, files: &'a Files) -> Step<'a> {
        let (profile, hostname) = (&self.profile, knigge_policy::host::hostname(url));
        let (conduct, digest) = (profile.conduct(hostname), Digest::from_bytes([0; 32]));
        let (earliest, owner, record) = (at, None, None);
        Step { url, hostname, kind, owner, at, earliest, profile, digest, conduct, files, record }
    }
}

/// The last request to a host.
#[derive(Default)]
struct Last {
    earliest_end: Timestamp,
    /// From when the gap runs if the record is taken at its word.
    stated: Timestamp,
    redirect: Option<Redirect>,
}

struct Redirect {
    /// `None` if the record has no headers.
    target: Option<Url>,
    /// How many there have been in a row.
    count: u32,
    /// Whether the first was of a control file.
    is_of_file: bool,
}

impl Last {
    /// Notes a request's answer, and returns the redirect that it may have followed.
    fn follow(&mut self, request: &Observed) -> Option<Redirect> {
        let leads_here = |it: &Redirect| it.target.as_ref().is_none_or(|to| *to == request.url);
        let followed = self.redirect.take().filter(leads_here);
        let count = followed.as_ref().map_or(1, |it| it.count + 1);
        self.redirect = (request.answer.is_redirect() && count <= MAX_HOPS).then(|| Redirect {
            target: request.answer.redirect_target(&request.url),
            count,
            is_of_file: request.kind().is_control()
                || followed.as_ref().is_some_and(|it| it.is_of_file),
        });
        followed
    }
}

/// Checks the requests to one site, from records of one format.
pub struct Observer<'a> {
    standard: &'a Standard,
    checker: Checker,
    origins: Origins,
    last: HashMap<String, Last>,
    /// [`Last::stated`] of the whole site.
    stated: Timestamp,
    /// The tickets of the requests that may be under way, by their earliest end.
    ends: BinaryHeap<Reverse<(Timestamp, u64)>>,
    /// Answers that ask for a pause, by when the crawler has surely had them.
    pending: BTreeMap<(Timestamp, u64), (Url, Kind, Timestamp, Observation)>,
    judged: Judged,
}

impl<'a> Observer<'a> {
    pub fn new(standard: &'a Standard, site: &str) -> Self {
        let (checker, last, stated, ends, pending, judged) = Default::default();
        Self { standard, checker, origins: Origins::new(site), last, stated, ends, pending, judged }
    }

    /// The copy of a control file by which this address was last judged.
    pub fn held(&self, url: &Url, kind: Kind) -> Option<&Held> {
        self.origins.held(url, kind)
    }

    pub fn judged(&self) -> &Judged {
        &self.judged
    }

    /// Takes the next request in the order of their stamps.
    pub fn step(&mut self, request: &Observed, copies: &mut Copies) -> anyhow::Result<()> {
        let (standard, time) = (self.standard, request.time);
        anyhow::ensure!(
            self.checker.hosts.len() <= MAX_HOSTS,
            "the site of {} has more than {MAX_HOSTS} hosts, which a profile judges together: \
             choose one with --host",
            request.hostname()
        );
        if request.sender != Sender::Other {
            let last = self.last.entry(request.hostname().into()).or_default();
            // The crawler is taken to have waited for its last answer. Without that, requests that
            // end together could have begun at any time.
            let longest_ago =
                Timestamp::from_micros(time.at().as_micros() - LONGEST.as_micros() as i64);
            let earliest = time.earliest_start().unwrap_or(longest_ago.max(last.earliest_end));
            let followed = last.follow(request);
            self.catch_up(earliest, time.latest_start());
            let controls = &mut host(&mut self.checker.hosts, request.hostname()).controls;
            let text = self.origins.before(request, earliest, standard, controls, copies)?;
            let unsure = self.measure(request, earliest, followed.is_some());
            let Checker { hosts, measures, pages, .. } = &mut self.checker;
            let scales = Scales {
                request,
                text,
                origins: &self.origins,
                unsure: &unsure,
                may_be_hop: followed.is_some_and(|it| it.is_of_file),
                has_forgotten_pages: pages.len() == MAX_PAGES,
            };
            let controls = &mut host(hosts, request.hostname()).controls;
            scales.weigh(standard.promises(), measures, controls, &mut self.judged);
        }
        let controls = &mut host(&mut self.checker.hosts, request.hostname()).controls;
        self.origins.after(request, standard, controls, copies)
    }

    /// Ends the requests that may have ended, and takes the answers that have surely arrived.
    fn catch_up(&mut self, earliest: Timestamp, latest: Timestamp) {
        while let Some(&Reverse((_, ticket))) = self.ends.peek().filter(|it| it.0.0 <= latest) {
            self.ends.pop();
            self.checker.close(ticket);
        }
        while let Some(due) = self.pending.first_entry().filter(|it| it.key().0 <= earliest) {
            let (url, kind, at, seen) = due.remove();
            let end = self.standard.step(&url, kind, at, self.origins.files());
            pace(&mut self.checker, &end, &seen);
        }
    }

    /// Returns the waits that only an unknown duration can have made long enough.
    fn measure(&mut self, request: &Observed, earliest: Timestamp, follows: bool) -> Vec<Promise> {
        let (checker, time) = (&mut self.checker, request.time);
        let kind = request.purpose();
        let start =
            self.standard.step(&request.url, kind, time.latest_start(), self.origins.files());
        let (start, end) = (Step { earliest, ..start }, Step { at: time.earliest_end(), ..start });
        let ticket = checker.last_ticket + 1;
        checker.measures.clear();
        checker.start(&start, ticket, end.at);
        self.ends.push(Reverse((end.at, ticket)));
        if self.ends.len() > MAX_PENDING {
            self.ends.pop().and_then(|Reverse((_, ticket))| checker.close(ticket));
        }

        // Crawl-delay has no standard. Many crawlers count it for each origin, from one page's
        // start to the next, and follow a redirect at once. A profile counts from the end of any
        // request to the host.
        let is_promised = self.standard.is_promised;
        let is_paced = is_promised || !(kind.is_control() || follows);
        if let Some(place) =
            checker.measures.iter().position(|it| it.promise == Promise::CrawlDelay)
            && !is_promised
        {
            let controls = &mut host(&mut checker.hosts, start.hostname).controls;
            match controls.own_crawl_delay(start.url).filter(|_| is_paced) {
                Some(delay) => checker.measures[place].limit = delay.into(),
                None => drop(checker.measures.remove(place)),
            }
        }
        let is_bound = |it: &&Measure| self.standard.promises().contains(&it.promise);
        let begun = checker.measures.iter().filter(is_bound).filter_map(|it| kept_by(it, start.at));
        let begun = begun.fold(earliest, Timestamp::max);
        let last = self.last.entry(start.hostname.into()).or_default();
        let is_by_site = start.conduct.one_request_per() == Unit::Site;
        let mut unsure = Vec::new();
        for measure in &mut checker.measures {
            let is_sites = is_by_site && measure.promise == Promise::Gap;
            let is_sure =
                as_stated(measure, request, if is_sites { self.stated } else { last.stated });
            unsure.extend((!is_sure).then_some(measure.promise));
        }
        last.earliest_end = last.earliest_end.max(end.at);
        if is_paced {
            last.stated = if is_promised { time.stated_end() } else { time.at() };
            self.stated = last.stated;
            let from = if is_promised { begun.max(end.at) } else { begun };
            checker.end(start.hostname, from, Some(start.at));
        }

        if !Needs::Headers.is_missing_in(request) {
            self.answer(request, ticket);
        }
        unsure
    }

    fn answer(&mut self, request: &Observed, ticket: u64) {
        let (checker, time, seen) = (&mut self.checker, request.time, &request.answer);
        let kind = request.purpose();
        let end = self.standard.step(&request.url, kind, time.earliest_end(), self.origins.files());
        if self.standard.is_promised && checker.pages.len() < MAX_PAGES {
            checker.pages.on_response(&end, ticket, seen);
        }
        if let Some(capture) =
            request.capture.as_ref().filter(|it| it.body > 0 && !kind.is_control())
        {
            let limit = Amount::Bytes(end.conduct.max_body());
            let size = Measure::new(Promise::BodySize, limit, Amount::Bytes(capture.body));
            checker.measures.push(size);
            checker.measures.extend(pages::measure_type(&end, seen, Store::None));
        }
        if self.pending.is_empty() && seen.status() < Some(400) && seen.problem().is_none() {
            pace(checker, &end, seen);
        } else if self.pending.len() < MAX_PENDING {
            let answer = (request.url.clone(), kind, end.at, seen.clone());
            self.pending.insert((time.answered(), ticket), answer);
        }
    }
}

fn pace(checker: &mut Checker, end: &Step<'_>, seen: &Observation) {
    checker.overload.on_response(end, seen);
    let host = host(&mut checker.hosts, end.hostname);
    host.pace.on_response(end, seen, host.controls.crawl_delay());
    host.pace.count_forbidden(end, seen);
}

/// The earliest start at which a gap was kept. The next gap runs from no earlier, so the room in
/// the stamps is granted once to a run of requests, and not to each.
fn kept_by(measure: &Measure, latest: Timestamp) -> Option<Timestamp> {
    let (Amount::Time(limit), Amount::Time(gap)) = (measure.limit, measure.observed) else {
        return None;
    };
    // Two clocks differ in speed, though by far less than this.
    let room = gap.checked_sub(limit)? + limit / 1000;
    let begun = Timestamp::from_micros(latest.as_micros() - room.as_micros() as i64);
    GAPS.contains(&measure.promise).then_some(begun)
}

/// A wait is judged by the most that the record allows, but shown as the record states it, so that
/// a reader can find it there. One that rounding has saved is shown as its limit. Returns false if
/// that takes more than rounding.
fn as_stated(measure: &mut Measure, request: &Observed, last: Timestamp) -> bool {
    let (time, is_kept) = (request.time, measure.is_kept());
    let (true, Amount::Time(most)) = (measure.promise.is_minimum(), measure.observed) else {
        return true;
    };
    let stated = match GAPS.contains(&measure.promise) {
        true => time.at().since(last).min(most),
        false => most.saturating_sub(time.latest_start().since(time.at())),
    };
    measure.observed =
        if is_kept { Amount::Time(stated).max(measure.limit) } else { stated.into() };
    !is_kept
        || time.earliest_start().is_some()
        || Amount::Time(stated + time.grain()) >= measure.limit
}
