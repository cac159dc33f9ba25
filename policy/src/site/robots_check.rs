//! What our copies of a site's control files say about one URL.

use url::Url;

use super::control::{Control, Origin};
use crate::base::{Timestamp, Token};
use crate::profile::{Conduct, Forbidden};
use crate::reason::{Code, Reason, Source};
use crate::request::Kind;
use crate::response::Finding;
use crate::signals::statement::Statement;
use crate::task::Exclusions;
use crate::usage;
use crate::usage::{Evidence, FileState, Form, Usage};

pub(crate) enum Access {
    Allowed(Vec<Reason>),
    /// With the usage, if a usage signal is what refuses.
    Refused(Vec<Reason>, Option<Box<Usage>>),
    /// A file is unreachable. The first reason ends when it is asked for again.
    Postponed(Vec<Reason>),
    Needs(Kind),
}

/// Reads an origin's control files for one crawler, under its conduct towards that host, at one
/// time.
#[derive(Debug, Clone, Copy)]
pub(crate) struct RobotsCheck<'a> {
    pub token: &'a Token,
    pub conduct: &'a Conduct,
    pub exclusions: &'a Exclusions,
    pub allows_private: bool,
    pub now: Timestamp,
}

impl RobotsCheck<'_> {
    /// Whether a page or sitemap may be requested, by copies that are current.
    pub(crate) fn check(&self, origin: Option<&Origin>, url: &Url, kind: Kind) -> Access {
        let conduct = self.conduct;
        let Some(origin) = origin else { return Access::Needs(Kind::Robots) };
        let robots = match self.current(origin, Kind::Robots) {
            Ok(robots) => robots,
            Err(lack) => return lack,
        };
        let access = self.by_last_copy(origin, url);
        if !matches!(access, Access::Allowed(_)) {
            return access;
        }
        // A used-up copy may still refuse, which spares the site a request.
        if robots.is_used_up(conduct) {
            return Access::Needs(Kind::Robots);
        }
        if kind == Kind::Page && conduct.tdmrep_file() {
            match self.current(origin, Kind::Tdmrep) {
                Ok(tdmrep) if tdmrep.fetched.finding == Finding::Private => {
                    return Access::Refused(vec![Reason::new(Code::PrivateAddress)], None);
                }
                Ok(_) => return self.by_reservations(origin, url).unwrap_or(access),
                Err(lack) => return lack,
            }
        }
        access
    }

    /// The refusal of a page that the last tdmrep.json reserves, if the profile skips such pages.
    ///
    /// A reservation in the page's own response refuses no request: only a revisit can show that
    /// it was lifted.
    pub(crate) fn by_reservations(&self, origin: &Origin, url: &Url) -> Option<Access> {
        let skips = self.conduct.skip_reserved() && self.conduct.tdmrep_file();
        let FileState::Present(file) = origin.reservations() else { return None };
        (skips && file.check(url).is_reserved()).then(|| {
            let usage = self.judge(Some(origin), url, None).barred();
            let reasons = [&[Reason::new(Code::ReservedSkipped)], usage.reasons()].concat();
            Access::Refused(reasons, Some(Box::new(usage)))
        })
    }

    /// The answer of the last copy of robots.txt, whatever its age.
    pub(crate) fn by_last_copy(&self, origin: &Origin, url: &Url) -> Access {
        let Some(fetched) = origin.robots.as_ref().map(|control| &control.fetched) else {
            return Access::Needs(Kind::Robots);
        };
        let Some(rules) = &origin.rules else {
            return match &fetched.finding {
                Finding::Absent => Access::Allowed(vec![fetched.reason(Code::RobotsAbsent)]),
                Finding::Forbidden if self.conduct.robots_forbidden() == Forbidden::Allow => {
                    Access::Allowed(vec![fetched.reason(Code::RobotsAbsent)])
                }
                Finding::Forbidden => {
                    Access::Refused(vec![fetched.reason(Code::RobotsForbidden)], None)
                }
                Finding::Private => Access::Refused(vec![Reason::new(Code::PrivateAddress)], None),
                Finding::Unreachable(_) | Finding::File(_) => Access::Needs(Kind::Robots),
            };
        };
        let verdict = rules.robots.check(url);
        let mut reasons = vec![rules.quote(verdict.code(), verdict.line())];
        if rules.robots.is_cut() {
            reasons.push(Reason::new(Code::RobotsCut));
        }
        if !verdict.is_allowed() {
            return Access::Refused(reasons, None);
        }
        if let Some(refusal) = rules.heeded_refusal(url) {
            return Access::Refused(refusal, None);
        }
        // Before the fetch only robots.txt can refuse a purpose, and most files say the same of
        // every path.
        let judge = || self.judge(Some(origin), url, None);
        if !rules.usage.varies_by_path()
            && !rules.refuses_every_path.get_or_init(|| judge().refuses_purpose())
        {
            return Access::Allowed(reasons);
        }
        let usage = judge();
        if !usage.refuses_purpose() {
            return Access::Allowed(reasons);
        }
        let overruled = reasons
            .into_iter()
            .filter(|reason| reason.code() == Code::RobotsAllow)
            .map(Reason::overruled);
        let mut reasons: Vec<Reason> = usage.reasons().iter().cloned().chain(overruled).collect();
        if !reasons.iter().any(|reason| reason.code() == Code::PurposeRefused) {
            reasons
                .push(Reason::new(Code::PurposeRefused).quoting(Source::Profile, "usage.purposes"));
        }
        reasons.sort_by_key(|reason| reason.code() != Code::PurposeRefused);
        Access::Refused(reasons, Some(Box::new(usage)))
    }

    /// Why the scope or the last robots.txt refuses a page, if one does. An outage refuses nothing.
    pub(crate) fn standing_refusal(
        &self,
        origin: Option<&Origin>,
        url: &Url,
    ) -> Option<Vec<Reason>> {
        if let Some(reason) = self.exclusions.of_page(url) {
            return Some(vec![reason]);
        }
        let origin = origin.filter(|origin| origin.rules.is_some() || origin.is_forbidden())?;
        match self.by_last_copy(origin, url) {
            Access::Refused(reasons, _) => Some(reasons),
            _ => None,
        }
    }

    /// `response` holds the deciding headers and tags, and what its body was.
    pub(crate) fn judge(
        &self,
        origin: Option<&Origin>,
        url: &Url,
        response: Option<(&[Statement], Form)>,
    ) -> Usage {
        usage::judge(&Evidence {
            url,
            token: self.token,
            conduct: self.conduct,
            robots: origin.map_or(FileState::NotChecked, Origin::usage_lines),
            tdmrep: origin.map_or(FileState::NotChecked, Origin::reservations),
            statements: response.map(|response| response.0),
            form: response.map_or(Form::Unread, |response| response.1),
            now: self.now,
        })
    }

    /// From when there is no copy of a file to go by.
    pub(crate) fn expiry(&self, origin: Option<&Origin>, kind: Kind) -> Timestamp {
        match origin.and_then(|origin| origin.control(kind)) {
            Some(copy) if copy.is_current(self.conduct, self.allows_private, copy.fetched.at) => {
                copy.fetched.at + self.conduct.robots_max_age()
            }
            copy => copy.map_or(Timestamp::MIN, |copy| copy.fetched.at.min(self.now)),
        }
    }

    /// The copy of a file to go by, or what its lack means.
    pub(crate) fn current<'a>(
        &self,
        origin: &'a Origin,
        kind: Kind,
    ) -> Result<&'a Control, Access> {
        let Self { conduct, now, .. } = *self;
        let control = origin.control(kind).ok_or(Access::Needs(kind))?;
        if let Some(cause) = control.outage(now) {
            let outage = Reason::new(unreachable_code(kind)).lasting(cause.until().unwrap_or(now));
            return Err(Access::Postponed(vec![outage, cause.clone().timeless()]));
        }
        control
            .is_current(conduct, self.allows_private, now)
            .then_some(control)
            .ok_or(Access::Needs(kind))
    }
}

pub(crate) fn unreachable_code(kind: Kind) -> Code {
    if kind == Kind::Robots { Code::RobotsUnreachable } else { Code::TdmrepUnreachable }
}
