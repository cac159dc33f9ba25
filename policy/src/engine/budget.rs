//! How many requests a visit and a domain get.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::site::Site;
use super::task::{Kind, Task};
use crate::base::Timestamp;
use crate::profile::Conduct;
use crate::reason::{Code, Reason, Source};

/// Fewer requests for robots.txt than this are never held back for the sake of pages.
const LEAST_ROBOTS_SHARE: u32 = 20;

/// A visit to a hostname starts with a page or sitemap request and lasts for `budget.revisit`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Visit {
    start: Timestamp,
    pages: u32,
    sitemaps: u32,
    /// The host's known pages when the visit began. Zero on a first visit, which does not grow.
    known_pages: u32,
}

impl Visit {
    pub fn end(&self, conduct: &Conduct) -> Timestamp {
        self.start + conduct.revisit()
    }

    pub fn wait(&self, kind: Kind, conduct: &Conduct, now: Timestamp) -> Option<Reason> {
        let (used, limit, unit) = match kind {
            Kind::Page => {
                let share = u64::from(self.known_pages) * u64::from(conduct.growth_percent()) / 100;
                (self.pages, share.max(conduct.pages_per_visit()?.into()), "pages")
            }
            Kind::Sitemap => (self.sitemaps, conduct.sitemaps_per_visit().into(), "sitemaps"),
            Kind::Robots | Kind::Tdmrep => return None,
        };
        let reason = || {
            Reason::new(Code::VisitBudget)
                .quoting(Source::Profile, format!("{unit} a visit: {limit}"))
        };
        (now < self.end(conduct) && u64::from(used) >= limit)
            .then(|| reason().lasting(self.end(conduct)))
    }

    /// What two states have spent together. Where both have counted, what they had in common counts
    /// twice.
    pub fn joined(
        ours: Option<&Self>,
        theirs: &Option<Self>,
        have_both_counted: bool,
    ) -> Option<Self> {
        let Some((ours, theirs)) = ours.filter(|_| have_both_counted).zip(theirs.as_ref()) else {
            return theirs.clone();
        };
        let later = if ours.start > theirs.start { ours } else { theirs };
        let (pages, sitemaps) = (
            ours.pages.saturating_add(theirs.pages),
            ours.sitemaps.saturating_add(theirs.sitemaps),
        );
        Some(Self { pages, sitemaps, ..*later })
    }

    pub fn rewind(&mut self, now: Timestamp) {
        self.start = self.start.min(now);
    }

    pub fn count(visit: &mut Option<Self>, task: &Task, conduct: &Conduct, now: Timestamp) {
        if task.kind().is_control() {
            return;
        }
        let known_pages = if visit.is_some() { task.known_pages() } else { 0 };
        visit.take_if(|visit| now >= visit.end(conduct));
        let visit = visit.get_or_insert(Self { start: now, pages: 0, sitemaps: 0, known_pages });
        let used = if task.kind() == Kind::Page { &mut visit.pages } else { &mut visit.sitemaps };
        *used = used.saturating_add(1);
    }
}

/// When each recent request to the domain ended, oldest first. A server sees a request at some time
/// between its permission and its end, so counting from the end keeps the promise by the server's
/// clock too.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Window(VecDeque<Timestamp>);

/// The most that any host's conduct in a profile looks back.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Memory {
    requests: usize,
    span: Duration,
}

impl Memory {
    pub fn with(self, conduct: &Conduct) -> Self {
        conduct.domain_requests().map_or(self, |limit| Self {
            requests: self.requests.max(limit as usize),
            span: self.span.max(conduct.domain_window()),
        })
    }
}

impl Window {
    pub fn count(&mut self, end: Timestamp, memory: Memory) {
        self.0.insert(self.0.partition_point(|earlier| *earlier <= end), end);
        let lapsed = self.0.partition_point(|earlier| *earlier + memory.span <= end);
        self.0.drain(..lapsed.max(self.0.len().saturating_sub(memory.requests)));
    }

    pub fn add(&mut self, ends: &[Timestamp]) {
        self.0.extend(ends);
        self.0.make_contiguous().sort();
    }

    /// The requests after `since` that `other` lacks.
    pub fn beyond(&self, other: &Self, since: Timestamp) -> Vec<Timestamp> {
        let mut known = other.0.iter().peekable();
        let is_new = |end: &&Timestamp| {
            while known.next_if(|earlier| earlier < end).is_some() {}
            known.next_if_eq(end).is_none()
        };
        self.0.iter().filter(is_new).filter(|end| **end > since).copied().collect()
    }

    pub fn rewind(&mut self, now: Timestamp) {
        self.0.iter_mut().for_each(|end| *end = now.min(*end));
    }

    fn wait(
        &self,
        in_flight: usize,
        limit: u32,
        what: &str,
        conduct: &Conduct,
        now: Timestamp,
    ) -> Option<Reason> {
        // The request that must leave the window before there is room for one more.
        let index = (self.0.len() + in_flight).checked_sub(limit as usize)?;
        let until = self.0.get(index).copied().unwrap_or(now) + conduct.domain_window();
        let quote = || {
            format!(
                "{limit} {what} in {}",
                crate::base::units::format_duration(conduct.domain_window())
            )
        };
        (now < until).then(|| {
            Reason::new(Code::DomainBudget).quoting(Source::Profile, quote()).lasting(until)
        })
    }
}

impl Site {
    pub(super) fn domain_wait(&self, conduct: &Conduct, now: Timestamp) -> Option<Reason> {
        self.window.wait(self.leases.len(), conduct.domain_requests()?, "requests", conduct, now)
    }

    /// robots.txt gets at most a third of the domain's budget. A site with hundreds of subdomains
    /// would otherwise spend all of it on copies that are out of date by the time there is room for
    /// a page.
    pub(super) fn robots_wait(&self, conduct: &Conduct, now: Timestamp) -> Option<Reason> {
        let total = conduct.domain_requests().filter(|total| *total > LEAST_ROBOTS_SHARE)?;
        let in_flight = self.leases.iter().filter(|lease| lease.is_for_robots).count();
        self.robots_window.wait(
            in_flight,
            (total / 3).max(LEAST_ROBOTS_SHARE),
            "requests for robots.txt",
            conduct,
            now,
        )
    }
}
