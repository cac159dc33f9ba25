//! What is promised of a single page: when it is requested again, how much is read, and how much is
//! kept.

use std::collections::HashMap;
use std::hash::BuildHasher;

use knigge_policy::log::{Observation, Record};
use knigge_policy::profile::ClientError;
use knigge_policy::usage::UseLevel;
use knigge_policy::{Code, Kind, Store, Timestamp};

use super::corrections::Corrections;
use super::{Measure, Promise, Step, has_problem};
use crate::promises::Amount;

#[derive(Clone, Copy)]
enum Last {
    /// When, the seconds of `budget.revisit` then, and the number of the permission.
    Fetched(Timestamp, u32, u64),
    RefusedForGood,
}

/// The last answer for each page of a site. A site may have millions, so a page is known by a
/// 64-bit hash of its URL.
#[derive(Default)]
pub(super) struct Pages(HashMap<u64, Last>);

impl Pages {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn rewind(&mut self, now: Timestamp) {
        for last in self.0.values_mut() {
            if let Last::Fetched(at, ..) = last {
                *at = now.min(*at);
            }
        }
    }

    pub fn measure(&self, step: &Step<'_>, corrections: &Corrections) -> Option<Measure> {
        match self.0.get(&self.key(step)?) {
            Some(&Last::Fetched(.., ticket)) if corrections.is_ordered_since(step, ticket) => None,
            Some(&Last::Fetched(at, seconds, _)) => {
                let limit =
                    step.conduct.revisit().min(std::time::Duration::from_secs(seconds.into()));
                Some(Measure::new(Promise::Revisit, limit, step.at.since(at)))
            }
            last => (step.conduct.client_error() == ClientError::Never)
                .then(|| Measure::rule(Promise::ClientError, last.is_none())),
        }
    }

    pub fn on_response(&mut self, step: &Step<'_>, ticket: u64, seen: &Observation) {
        let Some(key) = self.key(step) else { return };
        let revisit = u32::try_from(step.conduct.revisit().as_secs()).unwrap_or(u32::MAX);
        match seen.status().filter(|_| seen.problem().is_none()) {
            Some(200..300 | 304) => self.0.insert(key, Last::Fetched(step.at, revisit, ticket)),
            Some(400..500) if step.conduct.client_error() == ClientError::Never => {
                self.0.insert(key, Last::RefusedForGood)
            }
            _ => self.0.remove(&key),
        };
    }

    fn key(&self, step: &Step<'_>) -> Option<u64> {
        (step.kind == Kind::Page).then(|| self.0.hasher().hash_one(step.url.as_str()))
    }
}

pub(super) fn measure_response(
    step: &Step<'_>,
    seen: &Observation,
    kept: Store,
    out: &mut Vec<Measure>,
) {
    if step.kind.is_control() {
        return;
    }
    // One byte past the limit is what shows that a body is too large.
    let is_cut = step.has_reason(Code::SitemapCut);
    let bytes = seen.bytes().saturating_sub((is_cut || has_problem(seen, Code::TooLarge)).into());
    out.push(Measure::new(
        Promise::BodySize,
        Amount::Bytes(step.conduct.max_body()),
        Amount::Bytes(bytes),
    ));
    out.extend(measure_type(step, seen, kept));
    let Some(usage) = step.record.and_then(Record::usage) else { return };
    if usage.tdm_reserved() && step.conduct.reserved() != Store::Full {
        out.push(Measure::rule(Promise::Reservation, kept <= step.conduct.reserved()));
    }
    if usage.use_level() == Some(UseLevel::Immediate) {
        out.push(Measure::rule(Promise::UseLevel, kept == Store::None));
    }
    if usage.reasons().iter().any(|reason| reason.code() == Code::Noindex && !reason.is_overruled())
    {
        out.push(Measure::rule(Promise::Noindex, kept == Store::None));
    }
}

/// A page's success that is not HTML, and that the crawler did not turn down, must be of a listed
/// type, or have been read as a feed of which nothing is kept.
pub(super) fn measure_type(step: &Step<'_>, seen: &Observation, kept: Store) -> Option<Measure> {
    let is_loaded = matches!(seen.status(), Some(200..300)) && seen.problem().is_none();
    let line = seen.all("content-type").next().filter(|_| is_loaded)?;
    let media_type = line.split([';', ',']).next()?.trim().to_ascii_lowercase();
    let is_html = matches!(&*media_type, "" | "text/html" | "application/xhtml+xml");
    let family = format!("{}/*", media_type.split('/').next()?);
    let covers = |range: &String| ["*/*", &family, &media_type].contains(&&*range.to_lowercase());
    let read_as_list = [Code::SitemapRead, Code::SitemapCut, Code::SitemapInvalid];
    let is_list = match step.record {
        Some(_) => read_as_list.into_iter().any(|code| step.has_reason(code)),
        // Only the crawler knows what it took a file for.
        None => ["xml", "gzip", "text/plain"].iter().any(|it| media_type.ends_with(it)),
    };
    let is_feed = step.conduct.sitemaps() && kept == Store::None && is_list;
    (step.kind == Kind::Page && !is_html && !is_feed)
        .then(|| Measure::rule(Promise::MediaTypes, step.conduct.media_types().iter().any(covers)))
}
