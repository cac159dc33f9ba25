//! The rest that a domain is owed when several of its hostnames are overloaded.

use std::time::Duration;

use knigge_policy::Timestamp;
use knigge_policy::log::Observation;

use super::{Measure, Promise, Step};

#[derive(Default)]
pub(super) struct Overload {
    run: Option<Run>,
    /// Its start and length.
    rest: Option<(Timestamp, Duration)>,
}

/// Answers of 429 or 503 with no other between them.
struct Run {
    answers: u32,
    last: Timestamp,
    first_host: String,
    is_spread: bool,
}

impl Overload {
    pub fn on_response(&mut self, step: &Step<'_>, seen: &Observation) {
        let &Step { at, conduct, .. } = step;
        let is_overload = matches!(seen.status(), Some(429 | 503));
        let Some(limit) = conduct.domain_run().filter(|_| is_overload) else {
            return self.forget_run();
        };
        // The crawler may have counted from earlier on, and have rested by now.
        self.run.take_if(|run| at.since(run.last) >= conduct.domain_rest());
        let run = self.run.get_or_insert_with(|| Run {
            answers: 0,
            last: at,
            first_host: step.hostname.into(),
            is_spread: false,
        });
        (run.answers, run.last) = (run.answers + 1, at);
        run.is_spread |= run.first_host != step.hostname;
        if run.answers >= limit && run.is_spread {
            (self.run, self.rest) = (None, Some((at, conduct.domain_rest())));
        }
    }

    pub fn forget_run(&mut self) {
        self.run = None;
    }

    pub fn measure(&mut self, step: &Step<'_>) -> Option<Measure> {
        let (start, length) = self.rest?;
        // A rest that is broken stays, so that each request within it counts.
        self.rest.take_if(|_| step.at.since(start) >= length);
        Some(Measure::new(Promise::DomainRest, length, step.at.since(start)))
    }

    pub fn rewind(&mut self, ahead: Duration) {
        let earlier = |at: Timestamp| at.as_micros() - ahead.as_micros() as i64;
        self.run = None;
        self.rest.iter_mut().for_each(|rest| rest.0 = Timestamp::from_micros(earlier(rest.0)));
    }
}
