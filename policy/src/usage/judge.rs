//! Weighs every signal for one address. The result depends on nothing but the [`Evidence`], so it
//! can be replayed.

use url::Url;

use super::robots_usage::Signals;
use super::{RobotsUsage, Usage};
use crate::base::{Timestamp, Token};
use crate::profile::{Conduct, Groups, Purpose, Reading, Store};
use crate::reason::{Code, Reason, Source};
use crate::signals::preferences::{PURPOSES, Permission};
use crate::signals::robots_tag::{RobotsTag, least};
use crate::signals::statement::{Statement, UNREAD};
use crate::signals::table::Signal;
use crate::signals::tdmrep::{self, Reservation, TdmRep};
use crate::signals::{Preferences, content_signal, content_usage};

const AI: [Purpose; 2] = [Purpose::AiInput, Purpose::AiTrain];

/// What is known of a control file.
#[derive(Debug)]
pub(crate) enum FileState<'a, T> {
    NotChecked,
    Absent,
    Unreachable,
    Present(&'a T),
}

impl<T> Clone for FileState<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for FileState<'_, T> {}

/// Everything that a judgement rests on.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Evidence<'a> {
    pub url: &'a Url,
    pub token: &'a Token,
    pub conduct: &'a Conduct,
    pub robots: FileState<'a, RobotsUsage>,
    pub tdmrep: FileState<'a, TdmRep>,
    /// `None` before the fetch.
    pub statements: Option<&'a [Statement]>,
    /// Whether meta tags were looked for.
    pub html_read: bool,
    pub now: Timestamp,
}

pub(crate) fn judge(evidence: &Evidence<'_>) -> Usage {
    let mut usage = Usage::unrestricted();
    let robots =
        usage.open(evidence.robots, Source::RobotsTxt).and_then(|robots| robots.0.as_deref());
    let tdmrep = usage.open(evidence.tdmrep, Source::TdmrepJson);
    usage.not_checked.insert_if(evidence.statements.is_none(), Source::Header);
    usage.not_checked.insert_if(!evidence.html_read, Source::Html);
    let statements = evidence.statements.unwrap_or_default();
    if robots.is_none() && tdmrep.is_none() && statements.is_empty() {
        return usage;
    }

    usage.present.insert_if(tdmrep.is_some(), Signal::TdmrepFile);
    let mut case =
        Case { evidence, usage, barring: Preferences::default(), other: Preferences::default() };
    if let Some(robots) = robots {
        case.hear_robots(robots);
    }
    statements.iter().for_each(|statement| case.hear(statement));
    let from_file = tdmrep.map(|file| file.check(evidence.url));
    case.decide(
        &from_file.unwrap_or_else(|| Reservation::new(evidence.conduct.reading())).with(statements),
    )
}

impl Usage {
    fn open<'a, T>(&mut self, file: FileState<'a, T>, source: Source) -> Option<&'a T> {
        self.not_checked.insert_if(matches!(file, FileState::NotChecked), source);
        self.unreachable.insert_if(matches!(file, FileState::Unreachable), source);
        if let FileState::Present(file) = file { Some(file) } else { None }
    }
}

/// A judgement under way.
struct Case<'a> {
    evidence: &'a Evidence<'a>,
    usage: Usage,
    /// Content-Signal and Content-Usage, whose refusal of a purpose acts like a Disallow.
    barring: Preferences,
    /// Refusals that only forbid keeping the page for that purpose.
    other: Preferences,
}

impl Case<'_> {
    fn hear_robots(&mut self, robots: &Signals) {
        let Evidence { url, conduct, .. } = *self.evidence;
        let present = &mut self.usage.present;
        for (lines, signal) in [
            (&robots.content_signal, Signal::ContentSignalLine),
            (&robots.content_usage, Signal::ContentUsageLine),
        ] {
            if !lines.is_empty() {
                present.insert_if(true, signal);
                self.barring.merge(lines.check(url, conduct.groups() == Groups::OwnAndAny));
            }
        }
        present.insert_if(robots.training.is_some(), Signal::TrainingGroup);
        self.other
            .merge(robots.training.as_ref().map(|group| group.check(url)).unwrap_or_default());
        present.insert_if(!robots.licenses.is_empty(), Signal::LicenseLine);
        self.usage.reasons.extend_from_slice(&robots.licenses);
    }

    fn hear(&mut self, statement: &Statement) {
        let (token, reading) = (self.evidence.token, self.evidence.conduct.reading());
        let (name, value) = (statement.name(), statement.value());
        let signal = match (statement.source(), name) {
            (_, UNREAD) => return self.refuse_everything(statement),
            (Source::Header, "content-signal") => {
                self.barring.merge(content_signal::header(value, reading));
                Signal::ContentSignalHeader
            }
            (Source::Header, "content-usage") => {
                self.barring.merge(content_usage::header(value, reading));
                Signal::ContentUsageHeader
            }
            (Source::Header, "x-robots-tag") => {
                self.hear_tag(statement, |reading| RobotsTag::header(value, token, reading));
                Signal::XRobotsTag
            }
            (Source::Header, "robots-tag") => {
                self.hear_tag(statement, |reading| {
                    RobotsTag::structured_header(value, token, reading)
                });
                Signal::XRobotsTag
            }
            (Source::Header, "tdm-reservation" | "tdm-policy") => Signal::TdmHeader,
            (Source::Header, "link") => Signal::LicenseHeader,
            (Source::Header, "crawler-price") => Signal::Price,
            (Source::Html, _) if name == "tdm-policy" || tdmrep::means_reservation(name) => {
                Signal::TdmMeta
            }
            (Source::Html, "link") => Signal::LicenseLink,
            (Source::Html, _) => {
                self.hear_tag(statement, |reading| RobotsTag::meta(name, value, token, reading));
                Signal::RobotsMeta
            }
            _ => return,
        };
        self.usage.present.insert_if(true, signal);
        if matches!(signal, Signal::LicenseHeader | Signal::LicenseLink | Signal::Price) {
            self.usage.reasons.push(statement.reason(Code::TermsNotEvaluated));
        }
    }

    fn hear_tag(&mut self, statement: &Statement, read: impl Fn(Reading) -> RobotsTag) {
        let tag = read(self.evidence.conduct.reading());
        if tag == RobotsTag::default() {
            return;
        }
        let strict = read(Reading::Standard);
        let code = |has: fn(&RobotsTag) -> bool, code| {
            has(&tag).then(|| if has(&strict) { code } else { Code::MisspeltRefusal })
        };
        let usage = &mut self.usage;
        let is_past = tag.unavailable_after().is_some_and(|time| time <= self.evidence.now);
        let has_ai_purpose =
            AI.iter().any(|purpose| self.evidence.conduct.purposes().contains(purpose));
        usage.index &= !tag.noindex() && !is_past;
        usage.follow &= !tag.nofollow();
        usage.no_images |= tag.noimageindex() || (tag.noimageai() && has_ai_purpose);
        usage.no_archive |= tag.noarchive();
        usage.max_snippet = least(usage.max_snippet, tag.max_snippet());
        usage.unavailable_after = least(usage.unavailable_after, tag.unavailable_after());

        let restrictions = [
            code(RobotsTag::noindex, Code::Noindex),
            code(|tag| tag.unavailable_after().is_some(), Code::UnavailableAfter),
            code(RobotsTag::nofollow, Code::Nofollow),
            code(|tag| tag.max_snippet() == Some(0), Code::Nosnippet),
            code(|tag| tag.max_snippet() > Some(0), Code::MaxSnippet),
            code(RobotsTag::noimageindex, Code::Noimageindex),
            code(RobotsTag::noimageai, Code::Noimageai),
        ];
        usage.reasons.extend(restrictions.into_iter().flatten().map(|code| statement.reason(code)));
        for (purpose, implied) in
            AI.into_iter().zip([tag.implies_no_input, tag.implies_no_training])
        {
            // Bing defines `noarchive` as a refusal of both uses.
            let refusals =
                [code(RobotsTag::noai, Code::Noai), code(RobotsTag::noarchive, Code::Noarchive)];
            for code in
                refusals.into_iter().flatten().chain(implied.then_some(Code::ImpliedRefusal))
            {
                self.other.add(purpose, true, statement.reason(code));
            }
        }
    }

    fn refuse_everything(&mut self, statement: &Statement) {
        (self.usage.index, self.usage.follow, self.usage.max_snippet) = (false, false, Some(0));
        self.usage.tdm_reserved = true;
        PURPOSES.into_iter().for_each(|purpose| {
            self.other.add(purpose, true, statement.reason(Code::TooManySignals))
        });
    }

    fn decide(self, reservation: &Reservation) -> Usage {
        let Self { evidence: Evidence { conduct, .. }, mut usage, barring: mut all, other } = self;
        let refused = |by: &Preferences| {
            conduct.purposes().iter().copied().find(|&p| by.permission(p).is_refused())
        };
        if refused(&all).is_some() {
            (usage.index, usage.follow) = (false, false);
        }
        all.merge(other);
        let refused_purpose = refused(&all);
        usage.purpose_refused = refused_purpose.is_some();

        // A reservation covers all mining, but `usage.reserved` says what follows from it.
        if let Some(ground) = reservation.ground() {
            usage.tdm_reserved = true;
            usage.tdm_policy = reservation.policy().map(Into::into);
            usage.store = conduct.reserved();
            AI.into_iter().for_each(|purpose| all.add(purpose, true, ground.clone()));
        }
        if usage.purpose_refused || !usage.index {
            usage.store = Store::None;
        }

        let mut reasons = Vec::new();
        if !all.is_empty() {
            for purpose in PURPOSES {
                usage.granted.insert_if(all.permission(purpose) == Permission::Granted, purpose);
                usage.refused.insert_if(all.permission(purpose) == Permission::Refused, purpose);
            }
            reasons = all.reasons();
        }
        let purpose = refused_purpose
            .map(|p| Reason::new(Code::PurposeRefused).quoting(Source::Profile, p.as_str()));
        for reason in usage.reasons.drain(..).chain(reservation.reasons()).chain(purpose) {
            if !reasons.contains(&reason) {
                reasons.push(reason);
            }
        }
        reasons.sort_by_key(rank);
        usage.reasons = reasons;
        usage
    }
}

/// Restrictions come first, then what follows from them, then grants and notes, then the losers.
fn rank(reason: &Reason) -> u8 {
    match reason.code() {
        _ if reason.is_overruled() => 4,
        Code::TermsNotEvaluated => 3,
        Code::ContentSignalYes
        | Code::ContentUsageYes
        | Code::TrainingGroupYes
        | Code::TdmNotReserved => 2,
        Code::PurposeRefused => 1,
        _ => 0,
    }
}
