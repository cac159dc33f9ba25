//! How far the publisher's clock is from ours. Each line and request for one address allow a range
//! of offsets, and the one that the most requests allow is taken.

use serde::Serialize;

use super::TOLERANCE;
use super::ours::Index;
use crate::source::Observed;

/// A log that names the wrong time zone is off by less.
const MAX_OFFSET: i64 = 25 * 3_600_000_000;
/// A server may write its line a little after we have recorded the answer.
const LAG: i64 = 50_000;
/// The ranges of one request, so that a flood for one address takes no more, and those of all.
const MAX_OF_ONE: u8 = 32;
const MAX_RANGES: usize = 500_000;

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Offset {
    #[serde(skip)]
    pub micros: i64,
    /// By how much the publisher's clock is ahead of ours. 0 if the logs allow that.
    pub seconds: f64,
    /// By how much that may be wrong.
    pub uncertainty: f64,
    /// How many requests it rests on.
    pub requests: u64,
}

pub(super) struct Votes<'a> {
    index: &'a Index,
    cast: Vec<u8>,
    /// Each end of a range: its offset, whether the range ends there, and its request.
    edges: Vec<(i64, bool, usize)>,
    lines: u64,
    /// The first and the last of them.
    period: (i64, i64),
    /// Whether a line from one of our addresses has a range. Others then count for nothing.
    has_own: bool,
}

impl<'a> Votes<'a> {
    pub fn new(index: &'a Index) -> Self {
        let (cast, period) = (vec![0; index.sent.len()], (i64::MAX, i64::MIN));
        Self { index, cast, edges: Vec::new(), lines: 0, period, has_own: false }
    }

    pub fn add(&mut self, line: &Observed) {
        let (at, is_own) = (line.time.at().as_micros(), line.from.is_ours == Some(true));
        if self.has_own && !is_own {
            return;
        }
        if is_own && !self.has_own && self.index.near(line, 0, MAX_OFFSET).next().is_some() {
            *self = Self { has_own: true, ..Self::new(self.index) };
        }
        self.lines += 1;
        self.period = (self.period.0.min(at), self.period.1.max(at));
        for (number, sent) in self.index.near(line, 0, MAX_OFFSET) {
            let is_alike = sent.status.is_some() && line.answer.status().is_some();
            if is_alike && self.cast[number] < MAX_OF_ONE && self.edges.len() < 2 * MAX_RANGES {
                self.cast[number] += 1;
                let (least, most) = sent.offsets(line);
                self.edges.extend([(least - LAG, false, number), (most + LAG, true, number)]);
            }
        }
    }

    pub fn count(mut self) -> Option<Offset> {
        self.edges.sort_unstable();
        self.cast.fill(0);
        let (mut requests, mut best) = (0, None);
        for (&(from, is_end, number), &(to, ..)) in self.edges.iter().zip(self.edges.iter().skip(1))
        {
            let open = &mut self.cast[number];
            let was_open = *open > 0;
            *open = if is_end { *open - 1 } else { *open + 1 };
            requests = requests + u64::from(*open > 0) - u64::from(was_open);
            // Of equals, the one nearest to no offset wins.
            let candidate = (requests, -0.clamp(from, to).abs(), from, to);
            best = best.max(Some(candidate));
        }
        let (requests, nearest, from, to) = best?;
        // Any one line fits any one request at some offset, and every crawl starts alike.
        let (first, last) = (self.period.0 - to - TOLERANCE, self.period.1 - from + TOLERANCE);
        let ours = self.index.sent.iter().filter(|sent| (first..=last).contains(&sent.start));
        let could_fit = self.lines.min(ours.count() as u64);
        let is_sure = -nearest <= TOLERANCE
            || requests >= 3.min(self.lines).max(2) && 2 * requests > could_fit;
        let micros = if nearest == 0 { 0 } else { from.midpoint(to) };
        let tenths = |micros: i64| micros as f64 / 1e5;
        is_sure.then(|| Offset {
            micros,
            seconds: tenths(micros).round() / 10.0 + 0.0,
            uncertainty: tenths((to - micros).max(micros - from)).ceil() / 10.0,
            requests,
        })
    }
}
