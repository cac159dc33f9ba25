//! Counting the requests of a visit and of a domain's window.

use std::collections::VecDeque;
use std::time::Duration;

use knigge_policy::profile::Conduct;
use knigge_policy::{Kind, Profile, Task, Timestamp};

use super::{Measure, Promise, Step};

/// Ten times the largest budget, so counting further would show nothing new.
const MAX_WINDOW: usize = 1_000_000;

/// A visit starts with a page or sitemap request, and lasts for `budget.revisit`.
#[derive(Clone, Copy, Default, serde::Deserialize)]
pub(super) struct Visit {
    start: Option<Timestamp>,
    pages: u32,
    sitemaps: u32,
    /// What the crawler said that it knew of the host when the visit began. A first visit does not
    /// grow.
    known_pages: u32,
    /// How much earlier than `start` an erased request may have begun it.
    #[serde(skip)]
    earliest: Option<Timestamp>,
    /// The same for the visit after it.
    #[serde(skip)]
    next: Option<Timestamp>,
    /// Whether the log may lack an earlier one.
    #[serde(skip)]
    follows_gap: bool,
}

impl Visit {
    /// Takes the times between which entries are missing, oldest first.
    pub fn doubt(&mut self, gaps: &[(Timestamp, Timestamp)], step: &Step<'_>) {
        let length = step.conduct.revisit();
        let end = self.earliest.or(self.start).map_or(Timestamp::MIN, |start| start + length);
        let bears = gaps.partition_point(|(_, to)| *to < end || step.at.since(*to) >= length);
        self.next = self.next.or(gaps.get(bears).map(|(from, _)| end.max(*from)));
        self.follows_gap = true;
    }

    pub fn is_in_doubt(&self) -> bool {
        self.earliest.or(self.next).is_some()
    }

    pub fn rewind(&mut self, now: Timestamp) {
        self.start = self.start.min(Some(now));
    }

    /// `is_hop` if the request follows a redirect that belongs to another page's visit.
    pub fn measure(&mut self, step: &Step<'_>, is_hop: bool) -> Option<Measure> {
        let &Step { at, conduct, .. } = step;
        if step.kind.is_control() {
            return None;
        }
        let known_pages = step.task().map_or(0, Task::known_pages);
        if self.start.is_none_or(|start| at.since(start) >= conduct.revisit()) {
            let known_pages =
                if self.start.is_some() || self.follows_gap { known_pages } else { 0 };
            *self = Self { start: Some(at), known_pages, earliest: self.next, ..Self::default() };
        } else if let Some(earliest) = self.earliest {
            if at.since(earliest) >= conduct.revisit() {
                // It belongs to this visit or to the next, and the log cannot tell.
                self.next.get_or_insert(at);
                return None;
            }
            self.known_pages = self.known_pages.max(known_pages);
        }
        if step.kind == Kind::Sitemap {
            self.sitemaps = self.sitemaps.saturating_add(1);
            return Some(Measure::new(
                Promise::VisitSitemaps,
                Promise::VisitSitemaps.stated(conduct)?,
                self.sitemaps,
            ));
        }
        if is_hop && self.pages > 0 {
            return None;
        }
        self.pages = self.pages.saturating_add(1);
        let share =
            (u64::from(self.known_pages) * u64::from(conduct.growth_percent()) / 100) as u32;
        Some(Measure::new(Promise::VisitPages, conduct.pages_per_visit()?.max(share), self.pages))
    }
}

/// When each recent request to the domain was permitted.
#[derive(Default)]
pub(super) struct Window(VecDeque<Timestamp>);

/// How far back any host's budget looks. `None` if no host has one.
pub(super) fn longest_window(profile: &Profile) -> Option<Duration> {
    let conducts = profile.hosts().map(|(_, conduct)| conduct).chain([profile.general()]);
    conducts
        .filter(|conduct| conduct.domain_requests().is_some())
        .map(|conduct| conduct.domain_window())
        .max()
}

impl Window {
    pub fn rewind(&mut self, now: Timestamp) {
        self.0.iter_mut().for_each(|start| *start = now.min(*start));
    }

    /// Counts requests that stand in another chain. If this one made any beside them, measures the
    /// fullest window.
    pub fn carry(&mut self, ends: &[Timestamp], conduct: &Conduct) -> Option<Measure> {
        let is_beside = self.0.back() > Some(ends.iter().min()?);
        self.0.extend(ends);
        let times = self.0.make_contiguous();
        times.sort();
        let first_within = |end: &Timestamp| {
            times.partition_point(|time| end.since(*time) >= conduct.domain_window())
        };
        let fullest =
            times.iter().enumerate().map(|(index, end)| index + 1 - first_within(end)).max()?;
        Some(Measure::new(
            Promise::DomainBudget,
            conduct.domain_requests().filter(|_| is_beside)?,
            fullest as u32,
        ))
    }

    /// Takes back a request that was permitted at `start` and never left.
    pub fn refund(&mut self, start: Timestamp) {
        // One that has left the window was older than all that remain.
        if self.0.front().is_some_and(|oldest| *oldest <= start) {
            self.0.remove(self.0.partition_point(|earlier| *earlier < start));
        }
    }

    pub fn measure(&mut self, step: &Step<'_>, longest: Option<Duration>) -> Option<Measure> {
        // A clock that steps back makes no room.
        let now = step.at.max(self.0.back().copied().unwrap_or_default());
        let older_than =
            |starts: &VecDeque<_>, span| starts.partition_point(|start| now.since(*start) >= span);
        let is_over = usize::from(self.0.len() == MAX_WINDOW);
        self.0.drain(..older_than(&self.0, longest.unwrap_or_default()).max(is_over));
        let within = self.0.len() - older_than(&self.0, step.conduct.domain_window()) + 1;
        self.0.push_back(step.earliest.max(self.0.back().copied().unwrap_or_default()));
        Some(Measure::new(Promise::DomainBudget, step.conduct.domain_requests()?, within as u32))
    }
}
