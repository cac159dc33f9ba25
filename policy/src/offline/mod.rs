//! Judging stored responses by stored control files, with the engine's own checks.

mod fetched;
mod file;
mod judgement;
mod stored;

use std::borrow::Borrow;
use std::sync::Arc;

use url::Url;

use self::file::ControlFile;
use crate::base::{Error, Timestamp, Token, date, host};
use crate::profile::{Conduct, Profile, Purpose};
use crate::reason::Reason;
use crate::request::Kind;
use crate::response::{Observation, Response, ResponseParser};
use crate::signals::preferences::PURPOSES;
use crate::site::{Access, Origin, RobotsCheck};
use crate::task::{Exclusions, Task, url_filter};
use crate::usage::{self, Evidence, FileState, Form};

pub use fetched::Fetched;
pub use judgement::{Judgement, May, Missing};

/// Says whether stored pages of one origin may be used for a purpose. It has no clock and no
/// network, parses each control file once, and never says yes on missing evidence.
///
/// The profile's purposes play no part, but its scope, its reading and its keys for robots.txt do.
/// A TDM reservation refuses AI input and training, and search unless `usage.reserved` is `full`.
///
/// It cannot know of opt-outs that were sent to you, of statements inside a PDF or an image, or
/// whether the control files are as old as the page. Nor can it tell that an archive cut a body
/// without a Content-Length: say so with `Response::cut`.
///
/// ```
/// use knigge_policy::{Fetched, May, Offline, Profile, Response, Use};
///
/// let offline = Offline::new(Profile::preset("ai-train")?.with_token("ExampleBot")?)?
///     .robots(Fetched::new(200, "User-agent: *\nContent-Signal: ai-train=no"));
/// let url = "https://example.com/paper.pdf".parse()?;
/// let response = Response::decoded(&url, 200, [("Content-Type", "application/pdf")], "");
///
/// let judgement = offline.judge(&url, response);
/// assert!(matches!(judgement.may(Use::AiTrain), May::No(_)));
/// assert!(matches!(judgement.may(Use::AiInput), May::Unknown(_)), "tdmrep.json is missing");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Offline {
    profile: Profile,
    exclusions: Arc<Exclusions>,
    token: Token,
    robots: ControlFile,
    tdmrep: ControlFile,
}

impl Offline {
    /// A judge without control files yet. Of the identity it needs only the token.
    ///
    /// # Errors
    /// If the profile lacks the product token.
    pub fn new(profile: Profile) -> Result<Self, Error> {
        let missing = || Error::new("rules address a bot by name, and `identity.token` is missing");
        let token = profile.identity().token().ok_or_else(missing)?.parse()?;
        let [robots, tdmrep] = [Kind::Robots, Kind::Tdmrep].map(|it| ControlFile::new(it, None));
        let exclusions = Arc::new(Exclusions::new(&profile)?);
        Ok(Self { profile, exclusions, token, robots, tdmrep })
    }

    /// Gives it the answer to the request for robots.txt, in place of any earlier one.
    #[must_use]
    pub fn robots(self, file: impl Into<Fetched>) -> Self {
        Self { robots: ControlFile::new(Kind::Robots, Some(file.into())), ..self }
    }

    /// The same for `/.well-known/tdmrep.json`. AI input and training always need it, and search
    /// does under `usage.tdmrep_file`.
    #[must_use]
    pub fn tdmrep(self, file: impl Into<Fetched>) -> Self {
        Self { tdmrep: ControlFile::new(Kind::Tdmrep, Some(file.into())), ..self }
    }

    /// Weighs the response to a request for `url`, for every purpose, whichever the profile
    /// declares. HTML needs its body; any other type is judged by its headers.
    pub fn judge(&self, url: &Url, response: impl Borrow<Response>) -> Judgement {
        self.refusal(url).unwrap_or_else(|| {
            let (seen, flaw) = self.read(url, Kind::Page, |it| stored::page(it, response.borrow()));
            self.weigh(url, &seen, flaw)
        })
    }

    /// The facts of a response to a request for `url`, and the text of a control file. The facts
    /// hold none of a page's text and can be serialised, so a page need not wait in memory for
    /// control files that come later in an archive.
    pub fn observe(
        &self,
        url: &Url,
        kind: Kind,
        response: &Response,
    ) -> (Observation, Option<Arc<[u8]>>) {
        let (seen, flaw, file) = self.read(url, kind, |parser| match kind.is_control() {
            true => stored::control(parser, response),
            false => {
                let (seen, flaw) = stored::page(parser, response);
                let is_read = seen.form() != Form::Unread;
                (seen, flaw.filter(|_| is_read), None)
            }
        });
        (seen.with_problem(flaw), file)
    }

    /// As [`judge`](Self::judge), from what [`observe`](Self::observe) found of a page.
    pub fn judge_observed(&self, url: &Url, seen: &Observation) -> Judgement {
        let is_flawed = seen.problem().is_some() || seen.form() == Form::Unread;
        let flaw = is_flawed.then(|| seen.describe(Kind::Page));
        self.refusal(url).unwrap_or_else(|| self.weigh(url, seen, flaw))
    }

    fn read<T>(&self, url: &Url, kind: Kind, read: impl FnOnce(&ResponseParser<'_>) -> T) -> T {
        let conduct = &self.profile.conduct(host::hostname(url)).for_stored_pages();
        let kind = if kind.is_control() { kind } else { Kind::Page };
        read(&ResponseParser {
            skims: true,
            ..ResponseParser::plain(url, kind, &self.token, conduct)
        })
    }

    /// The answer for a URL that is refused whatever its response says.
    fn refusal(&self, url: &Url) -> Option<Judgement> {
        let reason = url_filter::invalidity(url).or_else(|| self.exclusions.of_page(url))?;
        Some(Judgement::new(PURPOSES.map(|_| May::No(vec![reason.clone()])), None, None))
    }

    fn weigh(&self, url: &Url, seen: &Observation, flaw: Option<Reason>) -> Judgement {
        let (task, token) = (Task::new(url.clone(), Kind::Page), &self.token);
        let conduct = &self.profile.conduct(task.hostname()).for_stored_pages();
        let url = task.url();
        // No time has come yet, so `unavailable_after` is left to the judgement.
        let (exclusions, now) = (&*self.exclusions, Timestamp::MIN);
        let check = RobotsCheck { token, conduct, exclusions, allows_private: false, now };
        let (robots, robots_flaw) = self.robots.read_for(url, check);
        let (tdmrep, tdmrep_flaw) = self.tdmrep.read_for(url, check);
        let accesses = [
            robots.map(|origin| check.by_last_copy(origin, url)),
            tdmrep.and_then(|origin| check.by_reservations(origin, url)),
        ];
        let barred = accesses.into_iter().flatten().find_map(|access| match access {
            Access::Refused(reasons, _) => Some(reasons),
            _ => None,
        });
        let evidence = Evidence {
            url,
            token,
            conduct,
            robots: robots.map_or(FileState::NotChecked, Origin::usage_lines),
            tdmrep: tdmrep.map_or(FileState::NotChecked, Origin::reservations),
            statements: speaks_for_page(seen).then(|| seen.statements()),
            form: seen.form(),
            now: check.now,
        };

        let answers = PURPOSES.map(|purpose| {
            let refusals = barred.clone().unwrap_or_else(|| usage::refusals(&evidence, purpose));
            let tdmrep_flaw = tdmrep_flaw.clone().filter(|_| needs_tdmrep(purpose, conduct));
            let missing = [
                robots_flaw.clone().map(Missing::Robots),
                tdmrep_flaw.map(Missing::Tdmrep),
                flaw.clone().map(Missing::Response),
            ];
            May::new(refusals, missing.into_iter().flatten().collect())
        });
        let date = seen.header("date").and_then(date::read);
        Judgement::new(answers, Some(usage::judge(&evidence)), date)
    }
}

/// A challenge or a failing server sends its own headers, and not the page's.
fn speaks_for_page(seen: &Observation) -> bool {
    seen.challenge().is_none() && seen.status().is_some_and(|status| (200..500).contains(&status))
}

/// A reservation refuses every use for AI, so a profile cannot waive the search for one.
fn needs_tdmrep(purpose: Purpose, conduct: &Conduct) -> bool {
    purpose != Purpose::Search || conduct.tdmrep_file()
}
