//! What the charts show: when requests were sent, how close each site came to its limit, and what
//! happened on the way.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use knigge_policy::Timestamp;
use knigge_policy::log::Record;
use knigge_policy::profile::Unit;

use crate::promises::{Amount, Promise};
use crate::report::facts::Pause;
use crate::verify::Seen;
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
    /// Each request, and the count within the gauge's time that it brought about.
    pub points: Vec<(Timestamp, u64)>,
    pub pauses: Vec<(Timestamp, Timestamp)>,
    pub marks: Vec<(Mark, Timestamp)>,
}

#[derive(Default)]
pub(super) struct Activity {
    pub requests: Vec<Timestamp>,
    pub sites: u64,
    /// The sites with breaches, and then the busiest.
    pub series: Vec<Series>,
    open: Series,
    last_minute: HashMap<String, VecDeque<Timestamp>>,
}

impl Activity {
    pub fn request(&mut self, seen: &Seen<'_>, record: &Record) {
        let at = record.at();
        self.requests.push(at);
        let Some(conduct) = seen.profile.map(|profile| profile.conduct(record.hostname())) else {
            return;
        };
        let budget = seen.measures.iter().find(|measure| measure.promise == Promise::DomainBudget);
        let (gauge, count) = match budget.map(|measure| (measure.limit, measure.observed)) {
            Some((Amount::Count(limit), Amount::Count(count))) => {
                (Gauge::Domain(limit, conduct.domain_window()), count)
            }
            _ => {
                let unit = if conduct.one_request_per() == Unit::Site {
                    seen.site
                } else {
                    record.hostname()
                };
                let recent = self.last_minute.entry(unit.into()).or_default();
                recent.push_back(at);
                recent.drain(..recent.partition_point(|earlier| at.since(*earlier) >= MINUTE));
                let gap = conduct.gap().as_micros();
                (
                    Gauge::Minute((gap > 0).then(|| MINUTE.as_micros().div_ceil(gap) as u64)),
                    recent.len() as u64,
                )
            }
        };
        self.open.gauge = Some(gauge);
        self.open.points.push((at, count));
    }

    pub fn pause(&mut self, pause: &Pause) {
        self.open.pauses.push((pause.from, pause.until));
    }

    pub fn mark(&mut self, mark: Mark, at: Timestamp) {
        self.open.marks.push((mark, at));
    }

    pub fn close(&mut self, site: String) {
        self.last_minute.clear();
        let series = Series { site, ..std::mem::take(&mut self.open) };
        if series.points.is_empty() {
            return;
        }
        self.sites += 1;
        self.series.push(series);
        // The marks are searched once, since a busy site stays in this list for every later chain.
        self.series.last_mut().into_iter().for_each(|series| series.marks.sort_unstable());
        let has_breach =
            |series: &Series| series.marks.last().is_some_and(|mark| mark.0 == Mark::Breach);
        self.series.sort_by_key(|series| Reverse((has_breach(series), series.points.len())));
        self.series.truncate(MAX_CHARTS);
    }
}
