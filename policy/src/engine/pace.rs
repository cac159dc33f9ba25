//! When a hostname may be asked again: gaps, pauses and back-off.

use std::cmp::Reverse;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::control::{CrawlDelay, status_reason};
use super::hosts::Host;
use super::observation::Observation;
use super::site::{Lease, Site};
use super::task::Kind;
use super::{Reach, retry_after};
use crate::base::Timestamp;
use crate::base::json::is_default;
use crate::base::units::format_duration;
use crate::profile::{Conduct, Unit};
use crate::reason::{Code, Reason, Source};

/// A client that times out at the deadline needs a moment to say so. Only after it is the outcome
/// unknown.
pub(super) const GRACE: Duration = Duration::from_secs(1);

/// One broken page does not rest a host. This many failures in a row do.
const FAILURES_TO_REST: u32 = 3;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Pace {
    #[serde(skip_serializing_if = "is_default")]
    last_end: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    last_took: Duration,
    /// Zero unless a 429 or 503 has grown the gap.
    #[serde(skip_serializing_if = "is_default")]
    grown_gap: Duration,
    /// 429 and 503 answers without a usable Retry-After since the last success.
    #[serde(skip_serializing_if = "is_default")]
    overloads: u32,
    /// Other failed page requests in a row.
    #[serde(skip_serializing_if = "is_default")]
    failures: u32,
    #[serde(skip_serializing_if = "is_default")]
    pause: Option<Reason>,
}

/// `first`, doubled for each repeat if the profile says so. The cap never shortens `first` itself.
pub(super) fn back_off(first: Duration, repeats: u32, conduct: &Conduct) -> Duration {
    let factor = if conduct.doubling() { 2u32.saturating_pow(repeats) } else { 1 };
    first.saturating_mul(factor).min(conduct.backoff_max()).max(first)
}

impl Pace {
    pub fn last_end(&self) -> Option<Timestamp> {
        self.last_end
    }

    pub fn end(&mut self, at: Timestamp, took: Duration) {
        self.last_end = self.last_end.max(Some(at));
        self.last_took = took;
    }

    /// Keeps the slower of each value.
    pub fn merge(&mut self, other: &Self) {
        *self = Self {
            last_end: self.last_end.max(other.last_end),
            last_took: self.last_took.max(other.last_took),
            grown_gap: self.grown_gap.max(other.grown_gap),
            overloads: self.overloads.max(other.overloads),
            failures: self.failures.max(other.failures),
            pause: [self.pause.take(), other.pause.clone()]
                .into_iter()
                .flatten()
                .max_by_key(Reason::until),
        };
    }

    pub fn rewind(&mut self, now: Timestamp) {
        let ahead = self.last_end.map(|end| end.since(now)).unwrap_or_default();
        self.last_end = self.last_end.min(Some(now));
        self.pause = self.pause.take().map(|pause| pause.earlier_by(ahead));
    }

    /// Takes in an answer, and returns the pause that it starts. `usual_gap` is the gap before any
    /// growth.
    fn hear(
        &mut self,
        seen: &Observation,
        kind: Kind,
        is_late: bool,
        usual_gap: Duration,
        conduct: &Conduct,
        now: Timestamp,
    ) -> Option<Reason> {
        let mut pause = retry_after::demand(seen, now).filter(|_| seen.status() >= Some(400));
        match seen.status() {
            Some(status @ (429 | 503)) => {
                self.grown_gap =
                    self.grown_gap.max(usual_gap).saturating_mul(2).min(conduct.grown_gap_max());
                if pause.is_none() {
                    let first = if status == 429 {
                        conduct.after_too_many_requests()
                    } else {
                        conduct.after_unavailable()
                    };
                    let until = now + back_off(first, self.overloads, conduct);
                    pause = Some(status_reason(Code::Backoff, status).lasting(until));
                    self.overloads = self.overloads.saturating_add(1);
                }
            }
            // A control file has a back-off of its own, and its success says nothing of the pages
            // behind it.
            _ if kind.is_control() => {}
            _ if seen.is_failure() => {
                self.failures = self.failures.saturating_add(1);
                if let (None, Some(repeats)) = (&pause, self.failures.checked_sub(FAILURES_TO_REST))
                {
                    pause = Some(
                        Reason::new(Code::Backoff)
                            .lasting(now + back_off(conduct.after_failure(), repeats, conduct)),
                    );
                }
            }
            // Neither shows that the server has recovered.
            _ if is_late || seen.has(Code::Challenge) || seen.has(Code::PrivateAddress) => {}
            _ => {
                (self.overloads, self.failures) = (0, 0);
                let shrunk = self.grown_gap - self.grown_gap / 10;
                self.grown_gap = if shrunk > usual_gap { shrunk } else { Duration::ZERO };
            }
        }
        let rest =
            seen.challenge().map(|marker| marker.clone().lasting(now + conduct.after_challenge()));
        let pause = [pause, rest].into_iter().flatten().max_by_key(Reason::until);
        self.pause =
            [self.pause.take(), pause.clone()].into_iter().flatten().max_by_key(Reason::until);
        pause
    }
}

impl Host {
    /// Pace is kept for a hostname, so the longest Crawl-delay of its origins binds them all.
    fn crawl_delay(&self) -> Option<&CrawlDelay> {
        self.origins
            .iter()
            .filter_map(|origin| origin.crawl_delay.as_ref())
            .max_by_key(|delay| delay.length)
    }
}

impl Site {
    /// Ends a lease at `at`: the gap runs from there, and the domain's budget counts from there.
    pub(super) fn end_lease(
        &mut self,
        lease: &Lease,
        at: Timestamp,
        memory: super::budget::Memory,
    ) {
        self.window.count(at, memory);
        if lease.is_for_robots {
            self.robots_window.count(at, memory);
        }
        self.end_request(&lease.hostname, at, at.since(lease.start));
    }

    /// A late answer ends no lease, but the server was busy with it until now.
    pub(super) fn end_request(&mut self, hostname: &str, at: Timestamp, took: Duration) {
        self.last_end = self.last_end.max(Some(at));
        self.hosts.get_or_insert(hostname).pace.end(at, took);
    }

    pub(super) fn hear(
        &mut self,
        hostname: &str,
        seen: &Observation,
        kind: Kind,
        is_late: bool,
        conduct: &Conduct,
        now: Timestamp,
    ) -> Option<Reason> {
        let host = self.hosts.get_or_insert(hostname);
        let usual_gap =
            host.crawl_delay().map_or(conduct.gap(), |delay| delay.length.max(conduct.gap()));
        host.pace.hear(seen, kind, is_late, usual_gap, conduct, now)
    }

    /// Every wait that holds back a request to this hostname now, longest first.
    pub(super) fn waits(
        &self,
        hostname: &str,
        conduct: &Conduct,
        now: Timestamp,
    ) -> Vec<(Reach, Reason)> {
        let is_per_site = conduct.one_request_per() == Unit::Site;
        let unit = if is_per_site { Reach::Site } else { Reach::Lane };
        let mut waits: Vec<(Reach, Reason)> = Vec::new();
        for lease in self.leases.iter().filter(|lease| is_per_site || lease.hostname == hostname) {
            waits.push((unit, Reason::new(Code::InFlight).lasting(lease.deadline + GRACE)));
        }
        waits.extend(self.domain_wait(conduct, now).map(|reason| (Reach::Site, reason)));

        let host = self.hosts.get(hostname);
        let last_end = host.and_then(|host| host.pace.last_end);
        let mut keep_gap =
            |reach: Reach, from: Option<Timestamp>, gap: Duration, reason: &dyn Fn() -> Reason| {
                let until = from.map(|end| end + gap).filter(|until| *until > now);
                waits.extend(until.map(|until| (reach, reason().lasting(until))));
            };
        let ours = |code: Code, gap: Duration| {
            move || Reason::new(code).quoting(Source::Profile, format_duration(gap))
        };
        keep_gap(
            unit,
            if is_per_site { self.last_end } else { last_end },
            conduct.gap(),
            &ours(Code::Gap, conduct.gap()),
        );
        if let Some(host) = host {
            if let Some(delay) = host.crawl_delay() {
                keep_gap(Reach::Lane, last_end, delay.length, &|| delay.reason.clone());
            }
            let slow =
                host.pace.last_took.saturating_mul(conduct.slow_factor()).min(conduct.slow_max());
            for (code, gap) in [(Code::SlowServer, slow), (Code::GrownGap, host.pace.grown_gap)] {
                if gap > conduct.gap() {
                    keep_gap(Reach::Lane, last_end, gap, &ours(code, gap));
                }
            }
            waits.extend(
                host.pace
                    .pause
                    .iter()
                    .filter(|pause| pause.until() > Some(now))
                    .map(|pause| (Reach::Lane, pause.clone())),
            );
        }
        waits.sort_by_key(|(_, reason)| Reverse(reason.until()));
        waits
    }
}
