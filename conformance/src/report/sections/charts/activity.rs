//! What the charts show: when requests were sent, how close each site came to its limit, and what
//! happened on the way.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use knigge_policy::Timestamp;
use knigge_policy::profile::Unit;

use super::timeline::Timeline;
use crate::promises::{Amount, Promise};
use crate::report::facts::{Pause, Sent};
use crate::wording::labelled;

/// How many sites get a chart of their own.
pub const MAX_CHARTS: usize = 6;
const MINUTE: Duration = Duration::from_secs(60);

labelled! {
    Mark {
        File "file" "robots.txt or tdmrep.json changed" "robots.txt oder tdmrep.json geändert";
        Reservation "reservation" "Reservation first seen" "Vorbehalt erstmals gesehen";
        OptOut "opt-out" "Opt-out" "Widerspruch (Opt-out)";
        Breach "breach" "Breach" "Verstoß";
    }
}

/// What a site's requests are compared with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Gauge {
    /// The profile's budget for the domain: so many requests in this time.
    Domain(u64, Duration),
    /// Without such a budget, the requests in a minute, and how many the least gap leaves room for.
    Minute(Option<u64>),
}

#[derive(Debug, Default)]
pub(super) struct Series {
    pub site: String,
    pub gauge: Option<Gauge>,
    requests: u64,
    /// The highest count within the gauge's time that a request brought about.
    pub points: Timeline,
    pub breaches: Timeline,
    pub pauses: Vec<(Timestamp, Timestamp)>,
    pub marks: Vec<(Mark, Timestamp)>,
}

#[derive(Default)]
pub(super) struct Activity {
    pub requests: Timeline,
    pub sites: u64,
    /// The sites with breaches, and then the busiest.
    pub series: Vec<Series>,
    open: Series,
    last_minute: HashMap<String, VecDeque<Timestamp>>,
}

impl Activity {
    pub fn request(&mut self, sent: &Sent<'_>) {
        let &Sent { site, hostname, at, conduct, measures } = sent;
        self.requests.note(at, 1, u64::saturating_add);
        let budget = measures.iter().find(|measure| measure.promise == Promise::DomainBudget);
        let (gauge, count) = match (conduct, budget.map(|it| (it.limit, it.observed))) {
            (Some(conduct), Some((Amount::Count(limit), Amount::Count(count)))) => {
                (Gauge::Domain(limit, conduct.domain_window()), count)
            }
            _ => {
                let is_by_site = conduct.is_some_and(|it| it.one_request_per() == Unit::Site);
                let unit = if is_by_site { site } else { hostname };
                let recent = self.last_minute.entry(unit.into()).or_default();
                recent.push_back(at);
                recent.drain(..recent.partition_point(|earlier| at.since(*earlier) >= MINUTE));
                let gap = conduct.map(|it| it.gap().as_micros()).filter(|gap| *gap > 0);
                let limit = gap.map(|gap| MINUTE.as_micros().div_ceil(gap) as u64);
                (Gauge::Minute(limit), recent.len() as u64)
            }
        };
        self.open.gauge = Some(gauge);
        self.open.requests += 1;
        self.open.points.note(at, count, u64::max);
    }

    pub fn pause(&mut self, pause: &Pause) {
        self.open.pauses.push((pause.from, pause.until));
    }

    pub fn mark(&mut self, mark: Mark, at: Timestamp) {
        match mark {
            Mark::Breach => self.open.breaches.note(at, 1, u64::max),
            _ => self.open.marks.push((mark, at)),
        }
    }

    pub fn close(&mut self, site: String) {
        self.last_minute.clear();
        let series = Series { site, ..std::mem::take(&mut self.open) };
        if series.requests == 0 {
            return;
        }
        self.sites += 1;
        self.series.push(series);
        self.series.sort_by_key(|series| Reverse((!series.breaches.is_empty(), series.requests)));
        self.series.truncate(MAX_CHARTS);
    }
}
