//! How many requests a visit and a domain get.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::Timestamp;
use crate::profile::Conduct;
use crate::reason::{Code, Reason, Source};
use crate::request::Kind;

/// Fewer requests for robots.txt than this are never held back for the sake of pages.
const LEAST_ROBOTS_SHARE: u32 = 20;

/// A visit to a hostname starts with a page or sitemap request and lasts for `budget.revisit`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Visit {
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

    /// Counts a request. `known_pages` is how many pages of the hostname the queue knows.
    pub fn count(
        visit: &mut Option<Self>,
        kind: Kind,
        known_pages: u32,
        conduct: &Conduct,
        now: Timestamp,
    ) {
        if kind.is_control() {
            return;
        }
        let known_pages = if visit.is_some() { known_pages } else { 0 };
        visit.take_if(|visit| now >= visit.end(conduct));
        let visit = visit.get_or_insert(Self { start: now, pages: 0, sitemaps: 0, known_pages });
        let used = if kind == Kind::Page { &mut visit.pages } else { &mut visit.sitemaps };
        *used = used.saturating_add(1);
    }

    /// Takes in a redirect hop that belongs to another page's visit. On a hostname that has had no
    /// page yet, it is the first.
    pub fn count_hop(
        visit: &mut Option<Self>,
        known_pages: u32,
        conduct: &Conduct,
        now: Timestamp,
    ) {
        if visit.as_ref().is_none_or(|visit| now >= visit.end(conduct) || visit.pages == 0) {
            Self::count(visit, Kind::Page, known_pages, conduct, now);
        }
    }
}

/// When each recent request to the domain ended, oldest first. A server sees a request at some time
/// between its permission and its end, so counting from the end keeps the promise by the server's
/// clock too.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Window(VecDeque<Timestamp>);

/// The most that any host's conduct in a profile looks back.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct WindowLimits {
    requests: usize,
    span: Duration,
}

impl WindowLimits {
    pub fn with(self, conduct: &Conduct) -> Self {
        conduct.domain_requests().map_or(self, |limit| Self {
            requests: self.requests.max(limit as usize),
            span: self.span.max(conduct.domain_window()),
        })
    }
}

impl Window {
    pub fn count(&mut self, end: Timestamp) {
        self.0.insert(self.0.partition_point(|earlier| *earlier <= end), end);
    }

    pub fn trim(&mut self, limits: WindowLimits, now: Timestamp) {
        let lapsed = self.0.partition_point(|earlier| *earlier + limits.span <= now);
        self.0.drain(..lapsed.max(self.0.len().saturating_sub(limits.requests)));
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

    /// The wait for room in the domain's budget, beside `in_flight` requests that have not ended.
    pub fn domain_wait(
        &self,
        in_flight: usize,
        conduct: &Conduct,
        now: Timestamp,
    ) -> Option<Reason> {
        self.wait(in_flight, conduct.domain_requests()?, "requests", conduct, now)
    }

    /// robots.txt gets at most a third of the domain's budget. A site with hundreds of subdomains
    /// would otherwise spend all of it on copies that are out of date by the time there is room for
    /// a page.
    pub fn robots_wait(
        &self,
        in_flight: usize,
        conduct: &Conduct,
        now: Timestamp,
    ) -> Option<Reason> {
        let total = conduct.domain_requests().filter(|total| *total > LEAST_ROBOTS_SHARE)?;
        let share = (total / 3).max(LEAST_ROBOTS_SHARE);
        self.wait(in_flight, share, "requests for robots.txt", conduct, now)
    }

    /// Reading robots.txt between visits stops at a quarter of the domain's budget. With tdmrep.json
    /// that is half, and leaves room for pages and for hosts that have had none yet.
    ///
    /// A domain with more origins than that quarter has them read in turn, so a new refusal can
    /// take longer than `robots.max_age` to reach a stored page.
    pub fn recheck_wait(
        &self,
        in_flight: usize,
        conduct: &Conduct,
        now: Timestamp,
    ) -> Option<Reason> {
        let share = conduct.domain_requests()?.div_ceil(4);
        self.wait(in_flight, share, "requests for robots.txt", conduct, now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Profile;

    const DAY: u64 = 86_400;

    fn at(seconds: u64) -> Timestamp {
        Timestamp::from_micros(0) + Duration::from_secs(seconds)
    }

    fn conduct() -> Conduct {
        Profile::preset("search-index").unwrap().general().clone()
    }

    /// One request has ended in each second from 0 on.
    fn window(requests: u64) -> Window {
        let (mut window, limits) = (Window::default(), WindowLimits::default().with(&conduct()));
        (0..requests).for_each(|second| window.count(at(second)));
        window.trim(limits, at(requests));
        window
    }

    #[test]
    fn a_domain_gets_300_requests_in_any_24_hours_with_those_under_way() {
        let until = |ended, in_flight, now| {
            window(ended).domain_wait(in_flight, &conduct(), at(now))?.until()
        };
        assert_eq!(until(299, 0, 300), None);
        assert_eq!((until(300, 0, 300), until(299, 1, 300)), (Some(at(DAY)), Some(at(DAY))));
        assert_eq!((until(300, 0, DAY), until(300, 1, DAY)), (None, Some(at(DAY + 1))));
    }

    #[test]
    fn a_first_visit_has_50_pages_and_a_later_one_a_quarter_of_those_known() {
        let (mut visit, conduct) = (None, conduct());
        for (start, pages) in [(0, 50), (7 * DAY, 250)] {
            for page in 1..=pages {
                Visit::count(&mut visit, Kind::Page, 1000, &conduct, at(start));
                let wait = visit.as_ref().unwrap().wait(Kind::Page, &conduct, at(start));
                assert_eq!(
                    wait.and_then(|it| it.until()),
                    (page == pages).then(|| at(start + 7 * DAY))
                );
            }
        }
    }

    #[test]
    fn a_control_file_starts_no_visit() {
        let mut visit = None;
        Visit::count(&mut visit, Kind::Robots, 0, &conduct(), at(0));
        assert_eq!(visit, None);
    }
}
