//! The gaps and pauses that a hostname's own answers call for.

use std::collections::BTreeMap;
use std::time::Duration;

use knigge_policy::log::Observation;
use knigge_policy::profile::Conduct;
use knigge_policy::{Code, Timestamp};

use super::retry_after::{self, Demand};
use super::{Measure, Promise, Step, carried, has_problem};

/// `backoff.failure`: the third failure in a row rests the host.
const FAILURES_TO_REST: u32 = 3;

#[derive(Default)]
pub(super) struct Pace {
    last_end: Option<Timestamp>,
    last_took: Duration,
    grown_gap: Duration,
    overloads: u32,
    failures: u32,
    /// Answers of 401 or 403 in a row, and when the last came.
    forbidden: (u32, Timestamp),
    /// The start and length of the pause of each kind that ends last.
    pauses: BTreeMap<Promise, (Timestamp, Duration)>,
}

impl Pace {
    pub fn last_end(&self) -> Option<Timestamp> {
        self.last_end
    }

    pub fn end(&mut self, at: Timestamp, took: Duration) {
        (self.last_end, self.last_took) = (self.last_end.max(Some(at)), took);
    }

    /// Each pause moves back with the host's last request, so that it keeps its length.
    pub fn rewind(&mut self, now: Timestamp) {
        let ahead = self.last_end.map_or(0, |end| end.as_micros() - now.as_micros()).max(0);
        self.last_end = self.last_end.min(Some(now));
        self.forbidden.1 = self.forbidden.1.min(now);
        self.pauses
            .values_mut()
            .for_each(|(start, _)| *start = Timestamp::from_micros(start.as_micros() - ahead));
    }

    /// An erased answer may have ended each run, and shrunk the gap.
    pub fn forget_runs(&mut self) {
        (self.grown_gap, self.overloads, self.failures, self.forbidden.0) = Default::default();
    }

    pub fn carry(&mut self, carried: &carried::Pace) {
        self.last_end = self.last_end.max(carried.last_end);
        // The answers that this chain lacks may have ended the run.
        self.forbidden.0 = 0;
        let Some((pause, start)) = carried.pause.as_ref().zip(carried.last_end) else { return };
        let promise = match pause.code() {
            Code::RetryAfter => Promise::RetryAfter,
            Code::RateLimit => Promise::RateLimit,
            Code::Challenge => Promise::ChallengeRest,
            Code::ForbiddenRun => Promise::ForbiddenRest,
            _ => Promise::Backoff,
        };
        if let Some(until) = pause.until().filter(|until| *until > start) {
            self.pause(promise, start, until.since(start));
        }
    }

    pub fn measure(
        &mut self,
        step: &Step<'_>,
        crawl_delay: Option<Duration>,
        out: &mut Vec<Measure>,
    ) {
        if let Some(gap) = self.last_end.map(|end| step.at.since(end)) {
            let conduct = step.conduct;
            out.extend(crawl_delay.map(|delay| Measure::new(Promise::CrawlDelay, delay, gap)));
            let slow = self.last_took.saturating_mul(conduct.slow_factor()).min(conduct.slow_max());
            let longer = [(Promise::SlowServer, slow), (Promise::GrownGap, self.grown_gap)];
            let longer = longer.into_iter().filter(|due| due.1 > conduct.gap());
            out.extend(longer.map(|(promise, due)| Measure::new(promise, due, gap)));
        }
        // A pause that is broken stays, so that each request within it counts.
        self.pauses.retain(|promise, (start, length)| {
            out.push(Measure::new(*promise, *length, step.at.since(*start)));
            step.at.since(*start) < *length
        });
    }

    /// A Retry-After binds on a 4xx or 5xx, and takes the place of the back-off. That of a redirect
    /// is left to the replay. The gap doubles with each 429 or 503, and loses a tenth with each
    /// page's answer that is no failure.
    pub fn on_response(
        &mut self,
        step: &Step<'_>,
        seen: &Observation,
        crawl_delay: Option<Duration>,
    ) {
        let &Step { at, conduct, .. } = step;
        let usual_gap = conduct.gap().max(crawl_delay.unwrap_or_default());
        let now = retry_after::clock(step, seen);
        let is_error = seen.status() >= Some(400);
        let demand = if is_error { retry_after::demand(seen, now) } else { Demand::Nothing };
        if let Demand::Pause(length) = demand {
            self.pause(Promise::RetryAfter, at, length);
        }
        if let Some(length) = retry_after::reset(seen, now).filter(|_| demand == Demand::Nothing) {
            self.pause(Promise::RateLimit, at, length);
        }
        if has_problem(seen, Code::Challenge) {
            self.pause(Promise::ChallengeRest, at, conduct.after_challenge());
        }
        match seen.status() {
            Some(status @ (429 | 503)) => {
                self.grown_gap =
                    self.grown_gap.max(usual_gap).saturating_mul(2).min(conduct.grown_gap_max());
                if demand == Demand::Nothing {
                    let first = if status == 429 {
                        conduct.after_too_many_requests()
                    } else {
                        conduct.after_unavailable()
                    };
                    self.pause(Promise::Backoff, at, doubled(first, self.overloads, conduct));
                    self.overloads = self.overloads.saturating_add(1);
                }
            }
            _ if step.kind.is_control() => {}
            status if status >= Some(500) || has_problem(seen, Code::NoAnswer) => {
                self.failures = self.failures.saturating_add(1);
                if let (Demand::Nothing, Some(repeats)) =
                    (demand, self.failures.checked_sub(FAILURES_TO_REST))
                {
                    let (first, most) = (conduct.after_failure(), conduct.failure_max());
                    let rest = doubled(first, repeats, conduct).min(most.max(first));
                    self.pause(Promise::Backoff, at, rest);
                }
            }
            _ => {
                (self.overloads, self.failures) = (0, 0);
                self.grown_gap = Some(self.grown_gap / 10 * 9)
                    .filter(|gap| *gap > usual_gap)
                    .unwrap_or_default();
            }
        }
    }

    /// Takes an answer that came in time.
    pub fn count_forbidden(&mut self, step: &Step<'_>, seen: &Observation) {
        let &Step { at, conduct, .. } = step;
        let Some(limit) = conduct.forbidden_run() else { return };
        let rest = conduct.after_forbidden_run();
        let is_trouble = has_problem(seen, Code::Challenge) || has_problem(seen, Code::NoAnswer);
        match seen.status() {
            _ if step.kind.is_control() || seen.is_redirect() || is_trouble => {}
            Some(401 | 403) => {
                // A run that began in another chain may have had its rest by now.
                let (earlier, last) = self.forbidden;
                let run = if at.since(last) < rest { earlier + 1 } else { 1 };
                self.forbidden = (if run < limit { run } else { 0 }, at);
                if run >= limit {
                    self.pause(Promise::ForbiddenRest, at, rest);
                }
            }
            Some(200..=428 | 430..500) => self.forbidden.0 = 0,
            _ => {}
        }
    }

    fn pause(&mut self, promise: Promise, start: Timestamp, length: Duration) {
        let pause = self.pauses.entry(promise).or_insert((start, length));
        if start + length > pause.0 + pause.1 {
            *pause = (start, length);
        }
    }
}

fn doubled(first: Duration, repeats: u32, conduct: &Conduct) -> Duration {
    let doublings = if conduct.doubling() { repeats.min(31) } else { 0 };
    first.saturating_mul(1 << doublings).clamp(first, conduct.backoff_max().max(first))
}
