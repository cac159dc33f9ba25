//! What the charts show: when requests were sent, and what happened on the way.

use std::cmp::Reverse;

use knigge_policy::Timestamp;

use super::timeline::Timeline;
use crate::report::facts::Pause;
use crate::wording::labelled;

/// How many sites get a chart of their own.
pub const MAX_CHARTS: usize = 6;

labelled! {
    Mark {
        File "file" "robots.txt or tdmrep.json changed" "robots.txt oder tdmrep.json geändert";
        Reservation "reservation" "Reservation first seen" "Vorbehalt erstmals gesehen";
        OptOut "opt-out" "Opt-out" "Widerspruch (Opt-out)";
        Breach "breach" "Breach" "Verstoß";
    }
}

#[derive(Debug, Default)]
pub(super) struct Series {
    pub site: String,
    requests: u64,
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
}

impl Activity {
    pub fn request(&mut self, at: Timestamp) {
        self.requests.note(at, 1, u64::saturating_add);
        self.open.requests += 1;
        self.open.points.note(at, 1, u64::saturating_add);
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
