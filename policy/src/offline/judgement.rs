//! The answers for one stored page.

use std::fmt;

use crate::base::Timestamp;
use crate::profile::Purpose;
use crate::reason::{Code, Reason};
use crate::signals::preferences::PURPOSES;
use crate::usage::{Presence, Signal, Usage};

/// What the evidence says of one page, for each purpose.
#[derive(Debug, Clone)]
#[must_use]
pub struct Judgement {
    /// In the order of [`PURPOSES`], and as if the page never expired.
    answers: [May; PURPOSES.len()],
    /// `None` if the URL is refused before any signal is read.
    usage: Option<Usage>,
    /// The response's Date, which shows only that it is no earlier now.
    date: Option<Timestamp>,
    now: Option<Timestamp>,
}

impl Judgement {
    pub(super) fn new(
        answers: [May; PURPOSES.len()],
        usage: Option<Usage>,
        date: Option<Timestamp>,
    ) -> Self {
        Self { answers, usage, date, now: None }
    }

    /// Says when the page is to be used. Only a page with an `unavailable_after` needs that.
    pub fn at(self, time: Timestamp) -> Self {
        Self { now: Some(time), ..self }
    }

    /// Whether the whole page may be used for this purpose.
    pub fn may(&self, purpose: Purpose) -> May {
        let (mut refusals, mut missing) = match self.answers[purpose as usize].clone() {
            May::Yes => Default::default(),
            May::No(refusals) => (refusals, Vec::new()),
            May::Unknown(missing) => (Vec::new(), missing),
        };
        match self.expiry() {
            Some((time, reason)) if self.now.max(self.date) >= Some(time) => refusals.push(reason),
            Some((_, reason)) if self.now.is_none() => missing.push(Missing::Time(reason)),
            _ => {}
        }
        May::new(refusals, missing)
    }

    /// Whether any of the evidence reserves text and data mining.
    pub fn tdm_reserved(&self) -> bool {
        self.usage.as_ref().is_some_and(Usage::tdm_reserved)
    }

    /// Every signal, with what looking for it showed.
    pub fn signals(&self) -> impl Iterator<Item = (Signal, Presence)> {
        self.usage.iter().flat_map(Usage::signals)
    }

    fn expiry(&self) -> Option<(Timestamp, Reason)> {
        let usage = self.usage.as_ref()?;
        let time = usage.unavailable_after()?;
        let stated = usage.reasons().iter().find(|reason| reason.code() == Code::UnavailableAfter);
        Some((time, stated.cloned().unwrap_or_else(|| Reason::new(Code::UnavailableAfter))))
    }
}

/// Whether a page may be used. It displays as English, and is safe to print.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub enum May {
    /// All the evidence is there, and none of it refuses. That is no licence: terms in prose are
    /// not read.
    Yes,
    /// These statements refuse it, whatever else is missing.
    No(Vec<Reason>),
    /// Nothing at hand refuses it, but one of these might.
    Unknown(Vec<Missing>),
}

impl May {
    pub(super) fn new(refusals: Vec<Reason>, missing: Vec<Missing>) -> Self {
        match (refusals.is_empty(), missing.is_empty()) {
            (false, _) => Self::No(refusals),
            (true, false) => Self::Unknown(missing),
            (true, true) => Self::Yes,
        }
    }

    /// Whether it is [`Yes`](Self::Yes).
    pub fn is_yes(&self) -> bool {
        matches!(self, Self::Yes)
    }
}

impl fmt::Display for May {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Yes => f.write_str("Yes."),
            Self::No(reasons) => {
                f.write_str("No.")?;
                reasons.iter().try_for_each(|reason| write!(f, " {reason}"))
            }
            Self::Unknown(missing) => {
                f.write_str("Unknown.")?;
                missing.iter().try_for_each(|missing| write!(f, " {missing}"))
            }
        }
    }
}

/// Evidence that a yes needs, with the reason why what was given does not serve.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Missing {
    /// The origin's robots.txt, or an answer that shows there is none: a 4xx that is no rate limit.
    /// After a 401 or 403, `robots.forbidden` decides. A redirect, a 5xx, a challenge, a damaged
    /// body, a web page with a 2xx and another origin's file do not serve.
    Robots(Reason),
    /// The same for tdmrep.json.
    Tdmrep(Reason),
    /// A whole and readable success from the page's own URL. HTML does not serve if it is empty,
    /// binary, short of its Content-Length, over `fetch.max_body` or sent as another type.
    Response(Reason),
    /// The [time of use](Judgement::at), since the page has an `unavailable_after`.
    Time(Reason),
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, reason) = match self {
            Self::Robots(reason) => ("robots.txt", reason),
            Self::Tdmrep(reason) => ("tdmrep.json", reason),
            Self::Response(reason) => ("the page", reason),
            Self::Time(reason) => ("the time of use", reason),
        };
        write!(f, "Missing {what}: {reason}")
    }
}
