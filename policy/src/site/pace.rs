//! When a hostname may be asked again: gaps, pauses and back-off.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::forbidden::ForbiddenRun;
use crate::base::Timestamp;
use crate::base::json::is_default;
use crate::base::units::format_duration;
use crate::profile::Conduct;
use crate::reason::{Code, Reason, Source, status_reason};
use crate::request::{Kind, back_off};
use crate::response::{Observation, retry_after};

/// One broken page does not rest a host. This many failures in a row do.
const FAILURES_TO_REST: u32 = 3;

/// A host whose pages all fail is asked daily, like one whose robots.txt is unreachable.
const LONGEST_SILENCE: Duration = Duration::from_secs(86_400);

/// A Crawl-delay, with the line that asks for it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct CrawlDelay {
    pub length: Duration,
    pub reason: Reason,
}

/// How a hostname has answered so far, as far as that slows down the next request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Pace {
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
    /// When a page or a sitemap last answered.
    #[serde(skip_serializing_if = "is_default")]
    answered: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pause: Option<Reason>,
    #[serde(skip_serializing_if = "is_default")]
    pub forbidden: ForbiddenRun,
}

impl Pace {
    pub fn last_end(&self) -> Option<Timestamp> {
        self.last_end
    }

    pub fn end(&mut self, at: Timestamp, took: Duration) {
        self.last_end = self.last_end.max(Some(at));
        self.last_took = took;
    }

    /// Whether a failure lies with its address, since another has answered within a visit's time.
    pub fn answers_pages(&self, conduct: &Conduct, now: Timestamp) -> bool {
        self.answered.is_some_and(|at| now < at + conduct.revisit())
    }

    /// The rest after this many failures beyond those that start one.
    fn failure_rest(&self, repeats: u32, conduct: &Conduct, now: Timestamp) -> Duration {
        let silence =
            if self.answers_pages(conduct, now) { Duration::ZERO } else { LONGEST_SILENCE };
        let most = conduct.failure_max().max(silence).max(conduct.after_failure());
        back_off(conduct.after_failure(), repeats, conduct).min(most)
    }

    /// Keeps the slower of each value.
    pub fn merge(&mut self, other: &Self) {
        *self = Self {
            last_end: self.last_end.max(other.last_end),
            last_took: self.last_took.max(other.last_took),
            grown_gap: self.grown_gap.max(other.grown_gap),
            overloads: self.overloads.max(other.overloads),
            failures: self.failures.max(other.failures),
            answered: self.answered.max(other.answered),
            pause: [self.pause.take(), other.pause.clone()]
                .into_iter()
                .flatten()
                .max_by_key(Reason::until),
            forbidden: self.forbidden.longer(other.forbidden),
        };
    }

    /// Starts a rest, unless a longer pause is running.
    pub fn rest(&mut self, rest: &Reason) {
        self.pause = self.pause.take().into_iter().chain([rest.clone()]).max_by_key(Reason::until);
    }

    pub fn rewind(&mut self, now: Timestamp) {
        let ahead = self.last_end.map(|end| end.since(now)).unwrap_or_default();
        self.last_end = self.last_end.min(Some(now));
        self.answered = self.answered.min(Some(now));
        self.pause = self.pause.take().map(|pause| pause.earlier_by(ahead));
        self.forbidden.rewind(ahead);
    }

    /// Takes in an answer, and returns the pause that it starts.
    pub fn on_response(
        &mut self,
        seen: &Observation,
        kind: Kind,
        is_late: bool,
        crawl_delay: Option<&CrawlDelay>,
        conduct: &Conduct,
        now: Timestamp,
    ) -> Option<Reason> {
        let usual_gap = crawl_delay.map_or(conduct.gap(), |delay| delay.length.max(conduct.gap()));
        let mut pause = retry_after::demand(seen, now).filter(|_| seen.status() >= Some(400));
        // Retry-After takes precedence, but a longer back-off of our own stays.
        let reset = retry_after::reset(seen, now).filter(|_| pause.is_none());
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
                    let until = now + self.failure_rest(repeats, conduct, now);
                    pause = Some(Reason::new(Code::Backoff).lasting(until));
                }
            }
            // Neither shows that the server has recovered.
            _ if is_late || seen.has(Code::Challenge) || seen.has(Code::PrivateAddress) => {}
            _ => {
                (self.overloads, self.failures, self.answered) = (0, 0, Some(now));
                let shrunk = self.grown_gap - self.grown_gap / 10;
                self.grown_gap = if shrunk > usual_gap { shrunk } else { Duration::ZERO };
            }
        }
        let rest =
            seen.challenge().map(|marker| marker.clone().lasting(now + conduct.after_challenge()));
        let pause = [reset, pause, rest].into_iter().flatten().max_by_key(Reason::until);
        self.pause =
            [self.pause.take(), pause.clone()].into_iter().flatten().max_by_key(Reason::until);
        pause
    }

    /// What holds back the next request now, apart from the profile's [least gap](least_gap).
    pub fn waits(
        &self,
        crawl_delay: Option<&CrawlDelay>,
        conduct: &Conduct,
        now: Timestamp,
    ) -> impl Iterator<Item = Reason> {
        let asked = crawl_delay.and_then(|delay| {
            Some(delay.reason.clone().lasting(gap_end(self.last_end, delay.length, now)?))
        });
        let slow = self.last_took.saturating_mul(conduct.slow_factor()).min(conduct.slow_max());
        let [slow, grown] =
            [(Code::SlowServer, slow), (Code::GrownGap, self.grown_gap)].map(|(code, gap)| {
                own_gap(code, self.last_end.filter(|_| gap > conduct.gap()), gap, now)
            });
        let pause = self.pause.as_ref().filter(|pause| pause.until() > Some(now)).cloned();
        [asked, slow, grown, pause].into_iter().flatten()
    }
}

/// The wait for the profile's gap after a request that ended at `last_end`.
pub(crate) fn least_gap(
    last_end: Option<Timestamp>,
    conduct: &Conduct,
    now: Timestamp,
) -> Option<Reason> {
    own_gap(Code::Gap, last_end, conduct.gap(), now)
}

fn own_gap(code: Code, from: Option<Timestamp>, gap: Duration, now: Timestamp) -> Option<Reason> {
    let until = gap_end(from, gap, now)?;
    Some(Reason::new(code).quoting(Source::Profile, format_duration(gap)).lasting(until))
}

fn gap_end(from: Option<Timestamp>, gap: Duration, now: Timestamp) -> Option<Timestamp> {
    from.map(|end| end + gap).filter(|until| *until > now)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Profile;

    fn at(seconds: u64) -> Timestamp {
        Timestamp::from_micros(0) + Duration::from_secs(seconds)
    }

    fn conduct() -> Conduct {
        Profile::preset("search-index").unwrap().general().clone()
    }

    /// The end of the pause that this answer starts at time 0.
    fn pause(pace: &mut Pace, status: u16, headers: &[(&str, &str)]) -> Option<Timestamp> {
        let seen = serde_json::json!({ "status": status, "headers": headers });
        let seen = serde_json::from_value(seen).unwrap();
        pace.end(at(0), Duration::ZERO);
        pace.on_response(&seen, Kind::Page, false, None, &conduct(), at(0))?.until()
    }

    fn waits(pace: &Pace, delay: Option<&CrawlDelay>) -> Vec<(Code, Timestamp)> {
        pace.waits(delay, &conduct(), at(0)).map(|it| (it.code(), it.until().unwrap())).collect()
    }

    #[test]
    fn the_least_gap_is_two_seconds_exactly() {
        let until = |now| least_gap(Some(at(0)), &conduct(), at(now))?.until();
        assert_eq!((until(1), until(2)), (Some(at(2)), None));
    }

    #[test]
    fn a_429_rests_an_hour_doubling_unless_the_server_names_a_time() {
        let mut pace = Pace::default();
        assert_eq!(pause(&mut pace, 429, &[]), Some(at(3600)));
        assert_eq!(pause(&mut pace, 429, &[]), Some(at(7200)));
        assert_eq!(pause(&mut pace, 429, &[("retry-after", "90")]), Some(at(90)));
        assert_eq!(pause(&mut Pace::default(), 503, &[]), Some(at(600)));
    }

    #[test]
    fn each_overload_doubles_the_gap_up_to_five_minutes() {
        let mut pace = Pace::default();
        for seconds in [4, 8, 16, 32, 64, 128, 256, 300, 300] {
            pause(&mut pace, 503, &[]);
            assert_eq!(waits(&pace, None)[0], (Code::GrownGap, at(seconds)));
        }
    }

    #[test]
    fn a_slow_server_gets_at_most_30_seconds_and_a_crawl_delay_has_no_cap() {
        let mut pace = Pace::default();
        pace.end(at(0), Duration::from_secs(1));
        assert_eq!(waits(&pace, None), [(Code::SlowServer, at(10))]);
        pace.end(at(0), Duration::from_secs(4));
        let delay = CrawlDelay {
            length: Duration::from_secs(99_999),
            reason: Reason::new(Code::CrawlDelay),
        };
        assert_eq!(
            waits(&pace, Some(&delay)),
            [(Code::CrawlDelay, at(99_999)), (Code::SlowServer, at(30))]
        );
    }
}
