//! The geometry of the charts. All share one time axis, cut into equal steps of the reader's
//! calendar.

use std::collections::BTreeSet;

use jiff::{Span, ToSpan};
use knigge_policy::{Timestamp, printable};

use super::activity::{Activity, Mark, Series};
use super::timeline::Timeline;
use crate::report::calendar::Calendar;
use crate::wording::say;

/// The plot within an SVG of 760 by 112, which `figure.html` draws.
const LEFT: f64 = 46.0;
const WIDTH: f64 = 708.0;
const BOTTOM: f64 = 92.0;
const HEIGHT: f64 = 68.0;

const MAX_BARS: i64 = 72;
const MAX_TICKS: usize = 8;

#[derive(Debug, Default)]
pub struct Chart {
    pub title: String,
    pub caption: String,
    pub bars: Vec<Bar>,
    /// The left edge and the width of each.
    pub pauses: Vec<(f64, f64)>,
    pub marks: Vec<(Mark, f64)>,
    /// The height and the label of the line at the top.
    pub line: (f64, String),
    pub ticks: Vec<(f64, String)>,
}

#[derive(Debug)]
pub struct Bar {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
    pub label: String,
}

struct Axis<'a> {
    calendar: &'a Calendar,
    /// One more than there are bars.
    edges: Vec<Timestamp>,
    seconds: i64,
}

pub(super) fn draw(
    activity: &Activity,
    period: (Timestamp, Timestamp),
    calendar: &Calendar,
) -> Vec<Chart> {
    let Some(axis) = Axis::new(period, calendar) else { return Vec::new() };
    let total = (activity.sites > 1).then(|| axis.total(activity));
    total.into_iter().chain(activity.series.iter().map(|series| axis.site(series))).collect()
}

impl<'a> Axis<'a> {
    fn new((first, last): (Timestamp, Timestamp), calendar: &'a Calendar) -> Option<Self> {
        let length = last.since(first).as_secs() as i64;
        let steps = [1, 2, 5, 15, 30, 60, 120, 300, 900, 1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600];
        let seconds = steps.into_iter().find(|step| length / step < MAX_BARS);
        let seconds = seconds.unwrap_or((length / 86_400 / MAX_BARS + 1) * 86_400);
        // Stepping on the wall clock keeps the edges on full hours and days when summer time
        // begins.
        let zoned = calendar.zoned(first);
        let midnight = zoned.date().at(0, 0, 0, 0);
        let skipped = zoned.datetime().duration_since(midnight).as_secs() / seconds;
        let edge = |index: i64| -> Option<Timestamp> {
            let offset: Span = ((skipped + index) * seconds).seconds();
            let time = match seconds {
                ..=3600 => zoned.start_of_day().ok()?.timestamp().checked_add(offset).ok()?,
                _ => zoned.time_zone().to_timestamp(midnight.checked_add(offset).ok()?).ok()?,
            };
            Some(Timestamp::from_micros(time.as_microsecond()))
        };
        let mut edges = vec![edge(0)?.min(first)];
        while edges.len() < 13 || edges.last() <= Some(&last) {
            edges.push(edge(edges.len() as i64).filter(|next| Some(next) > edges.last())?);
        }
        Some(Self { calendar, edges, seconds })
    }

    fn bars(&self) -> usize {
        self.edges.len() - 1
    }

    fn index(&self, time: Timestamp) -> Option<usize> {
        self.edges
            .partition_point(|edge| *edge <= time)
            .checked_sub(1)
            .filter(|index| *index < self.bars())
    }

    fn x(&self, index: usize) -> f64 {
        LEFT + WIDTH * index as f64 / self.bars() as f64
    }

    fn total(&self, activity: &Activity) -> Chart {
        let title = say!(self.calendar.lang, "All sites together", "Alle Websites zusammen");
        Chart { title, ..self.plot(&activity.requests) }
    }

    fn site(&self, series: &Series) -> Chart {
        let mut is_paused = vec![false; self.bars()];
        for &(from, until) in &series.pauses {
            let from = self.edges.partition_point(|edge| *edge <= from).saturating_sub(1);
            let until = self.edges.partition_point(|edge| *edge < until).min(self.bars());
            is_paused.iter_mut().take(until).skip(from).for_each(|step| *step = true);
        }
        let steps: Vec<usize> = (0..self.bars()).filter(|index| is_paused[*index]).collect();
        let band = |run: &[usize]| (round(self.x(run[0])), round(self.x(run.len()) - LEFT));

        let breaches = series.breaches.iter().map(|(at, _)| (Mark::Breach, at));
        let marks = series.marks.iter().copied().chain(breaches);
        let marks: BTreeSet<_> =
            marks.filter_map(|(mark, at)| Some((self.index(at)?, mark))).collect();
        let marks = Vec::from_iter(marks);
        let side_by_side = |marks: &[(usize, Mark)]| -> Vec<(Mark, f64)> {
            let left = self.x(marks[0].0).midpoint(self.x(marks[0].0 + 1))
                - 5.5 * (marks.len() - 1) as f64;
            marks
                .iter()
                .enumerate()
                .map(|(place, mark)| (mark.1, round(left + 11.0 * place as f64)))
                .collect()
        };
        Chart {
            title: printable(&series.site).into(),
            pauses: steps.chunk_by(|a, b| a + 1 == *b).map(band).collect(),
            marks: marks.chunk_by(|a, b| a.0 == b.0).flat_map(side_by_side).collect(),
            ..self.plot(&series.points)
        }
    }

    /// Each request counts in one bar. A rolling total would go on rising while the crawler slows
    /// down.
    fn plot(&self, requests: &Timeline) -> Chart {
        let (calendar, lang) = (self.calendar, self.calendar.lang);
        let mut counts = vec![0; self.bars()];
        (requests.iter())
            .filter_map(|(time, count)| Some((self.index(time)?, count)))
            .for_each(|(index, count)| counts[index] += count);
        let peak = counts.iter().copied().max().unwrap_or(0).max(1);
        let height = |count: u64| HEIGHT * count as f64 / peak as f64;
        let length = lang.duration_dative(std::time::Duration::from_secs(self.seconds as u64));
        let step = self.x(1) - LEFT;
        let bar = |(index, &count): (usize, &u64)| {
            let height = round(height(count).max(1.5));
            Bar {
                x: round(self.x(index) + step * 0.12),
                y: round(BOTTOM - height),
                width: round(step * 0.76),
                height,
                label: format!("{}: {}", calendar.time(self.edges[index]), lang.number(count)),
            }
        };
        Chart {
            bars: counts.iter().enumerate().filter(|(_, count)| **count > 0).map(bar).collect(),
            caption: say!(
                lang,
                "Each bar counts the requests of {length}",
                "Jeder Balken zählt die Anfragen in {length}"
            ),
            line: (round(BOTTOM - HEIGHT), lang.number(peak)),
            ticks: self.ticks(),
            ..Chart::default()
        }
    }

    fn ticks(&self) -> Vec<(f64, String)> {
        let lang = self.calendar.lang;
        let fits_days = |seconds: i64| 86_400 % seconds == 0 || seconds % 86_400 == 0;
        let strides: &[usize] =
            if self.seconds < 86_400 { &[2, 4, 6, 8, 10, 12, 16] } else { &[2, 7, 14] };
        let is_apt = |stride: &usize| {
            self.bars() / stride < MAX_TICKS && fits_days(self.seconds * *stride as i64)
        };
        let stride = strides.iter().copied().find(is_apt).unwrap_or(12);
        let format = match self.seconds * stride as i64 {
            ..60 => "%H:%M:%S",
            _ if self.seconds <= 900 => "%H:%M",
            seconds if seconds % 86_400 != 0 => lang.pick("%-d %b %H:%M", "%d.%m. %H:%M"),
            _ if self.seconds <= 3 * 86_400 => lang.pick("%-d %b", "%d.%m."),
            _ => lang.pick("%-d %b %Y", "%d.%m.%Y"),
        };
        let into_day =
            self.calendar.zoned(self.edges[0]).time().duration_since(jiff::civil::Time::midnight());
        let first = (stride - (into_day.as_secs() / self.seconds) as usize % stride) % stride;
        let tick = |index| {
            (
                round(self.x(index)),
                self.calendar.zoned(self.edges[index]).strftime(format).to_string(),
            )
        };
        (first..self.bars())
            .step_by(stride)
            .map(tick)
            .filter(|tick| tick.0 < LEFT + WIDTH - 30.0)
            .collect()
    }
}

fn round(length: f64) -> f64 {
    (length * 10.0).round() / 10.0
}
