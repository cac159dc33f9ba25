//! Keeps of a request's measures what its record bears out.

use knigge_policy::{Code, Kind};

use super::super::control::Controls;
use super::origins::{Origins, Text};
use crate::promises::{Measure, Needs, Promise};
use crate::source::{Form, Observed};

/// What one request came to.
#[derive(Default)]
pub struct Judged {
    pub measures: Vec<Measure>,
    /// The promises of which its record cannot tell, and why.
    pub undecided: Vec<(Promise, Needs)>,
    /// The line and the pattern of robots.txt that it broke.
    pub rule: Option<(u32, String)>,
    /// Whether a failure of robots.txt had closed the site.
    pub is_closed: bool,
}

pub(super) struct Scales<'a> {
    pub request: &'a Observed,
    /// `None` unless the request is for a page.
    pub text: Option<Text>,
    pub origins: &'a Origins,
    /// The waits that only an unknown duration can have made long enough.
    pub unsure: &'a [Promise],
    /// Whether it may have followed a control file's redirect, which no rule bars.
    pub may_be_hop: bool,
    pub has_forgotten_pages: bool,
}

impl Scales<'_> {
    pub fn weigh(
        &self,
        promises: &[Promise],
        measures: &[Measure],
        controls: &mut Controls,
        judged: &mut Judged,
    ) {
        let measure_of = |promise| measures.iter().find(|it| it.promise == promise);
        let is_refused = measure_of(Promise::RobotsRules).is_some_and(|it| !it.is_kept());
        let found = is_refused.then(|| controls.rule(&self.request.url)).flatten();
        // Our matcher refuses what it cannot finish, which says nothing of the file.
        let is_excused =
            self.may_be_hop || found.is_some_and(|it| it.code() == Code::RobotsTooComplex);
        let rule = found.filter(|_| !is_excused);
        judged.rule = rule.and_then(|it| Some((it.line()?, it.pattern()?.into())));
        judged.is_closed = self.text == Some(Text::Closed);
        judged.measures.clear();
        judged.undecided.clear();
        for &promise in promises {
            let measure = measure_of(promise);
            match self.lacks(promise, measure.map(Measure::is_kept), is_excused) {
                Some(needs) => judged.undecided.push((promise, needs)),
                None => judged.measures.extend(measure),
            }
        }
    }

    /// What the record lacks to tell of a promise. `is_kept` is `None` if nothing was measured.
    fn lacks(&self, promise: Promise, is_kept: Option<bool>, is_excused: bool) -> Option<Needs> {
        use Promise::*;
        let (request, is_broken) = (self.request, is_kept == Some(false));
        if self.unsure.contains(&promise) {
            return Some(Needs::Durations);
        }
        let needs = Needs::of(promise)?;
        let is_open = match (promise, self.text) {
            _ if needs.is_missing_in(request) => true,
            (RobotsRules | OtherGroups, _) if is_broken && is_excused => true,
            (RobotsRules, Some(Text::Later)) => is_kept.is_none(),
            (RobotsRules | CrawlDelay, Some(text)) => !text.is_known(),
            (OtherGroups, Some(text)) => !text.is_known() && is_kept.is_some(),
            (RobotsFirst, Some(Text::Closed)) => false,
            (RobotsFirst | RobotsAge, Some(_)) => {
                is_broken || !self.origins.has_asked(&request.url)
            }
            (RobotsUses, _) => {
                is_broken || is_kept.is_some() && !self.origins.has_asked(&request.url)
            }
            (TdmrepFirst, _) => is_broken,
            (DomainBudget | DomainAtOnce, _) if is_kept == Some(true) => {
                return (request.form != Form::Warc).then_some(Needs::Domain);
            }
            (SkipReserved, _) => {
                let copy = self.origins.held(&request.url, Kind::Tdmrep);
                is_kept.is_some() && copy.is_none_or(|copy| copy.at > Some(request.time.at()))
            }
            (BodySize, _) => is_broken && request.capture.as_ref().is_some_and(|it| !it.is_as_sent),
            (Revisit, _) => self.has_forgotten_pages && is_kept.is_none(),
            _ => false,
        };
        is_open.then_some(needs)
    }
}
