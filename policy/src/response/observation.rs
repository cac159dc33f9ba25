//! The facts of a response that the log keeps, apart from the content that it never sees.

use serde::{Deserialize, Serialize};
use url::Url;

use super::Excuse;
use crate::base::json::is_default;
use crate::base::{Digest, reference};
use crate::profile::Conduct;
use crate::reason::{Code, Reason, Source, status_reason};
use crate::request::{Connection, Kind, redact_userinfo};
use crate::signals::statement::Statement;
use crate::usage::Form;

/// The facts of a response that decisions rest on. They hold no text of the page.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Observation {
    #[serde(skip_serializing_if = "is_default")]
    pub(super) status: Option<u16>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) headers: Vec<(String, String)>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) statements: Vec<Statement>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) html_read: bool,
    /// The media type of a body that `fetch.media_types` lets in, once it has arrived whole.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) file_type: Option<String>,
    /// Where a page leads that holds little but a refresh to its own site.
    #[serde(skip_serializing_if = "is_default")]
    pub(super) refresh: Option<String>,
    /// The tag of the language that a page declares.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) language: Option<String>,
    pub(super) bytes: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) problem: Option<Reason>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) excuse: Option<Excuse>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) sitemap: Option<Box<Reason>>,
    #[serde(skip_serializing_if = "is_default")]
    pub(super) file: Option<Digest>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) connection: Option<Box<Connection>>,
}

impl Observation {
    /// The HTTP status, if a head arrived.
    pub fn status(&self) -> Option<u16> {
        self.status
    }

    /// The values of a header, by its lower-case name. The log keeps only those that decide
    /// something or frame the body.
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.headers.iter().filter(move |line| line.0 == name).map(|line| line.1.as_str())
    }

    /// The headers and tags that are usage signals.
    pub fn statements(&self) -> &[Statement] {
        &self.statements
    }

    /// How many bytes of the body were read.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The media type of a body that was read as a page or loaded as a file. Any page counts as
    /// `text/html`.
    pub fn media_type(&self) -> Option<&str> {
        self.file_type.as_deref().or(self.html_read.then_some("text/html"))
    }

    /// The tag of the language that a page declares.
    pub fn language(&self) -> Option<&str> {
        self.language.as_deref()
    }

    /// Why the body was not used: a challenge, no answer, its type, its size or its coding.
    pub fn problem(&self) -> Option<&Reason> {
        self.problem.as_ref()
    }

    /// The digest of the control file that the body held.
    pub fn file(&self) -> Option<Digest> {
        self.file
    }

    /// The addresses of the request's socket, if it had one and the client named them.
    pub fn connection(&self) -> Option<Connection> {
        self.connection.as_deref().copied()
    }

    /// Why the request is not charged to its site, if it is not.
    pub fn excuse(&self) -> Option<Excuse> {
        self.excuse.filter(|_| self.status.is_none() && self.has(Code::OwnOutage))
    }

    /// What the client said of a request that brought no status. It excuses nothing yet.
    pub(crate) fn plea(&self) -> Option<Excuse> {
        self.excuse.filter(|_| self.network_error().is_some())
    }

    /// The client's words, if no status arrived.
    pub(crate) fn network_error(&self) -> Option<&str> {
        let is_failure = self.has(Code::NoAnswer) || self.has(Code::OwnOutage);
        let problem = self.problem().filter(|_| is_failure && self.status.is_none())?;
        Some(problem.quote().unwrap_or_default())
    }

    /// The excuse that needs no further evidence: the client's certainty, or a ruling on record.
    pub(crate) fn standing_excuse(&self) -> Option<Excuse> {
        self.excuse().or(self.plea().filter(|plea| *plea != Excuse::Unreached))
    }

    /// The same as the log shows it: with this excuse if the profile knows any, else as a failure.
    pub(crate) fn ruled(&self, excuse: Option<Excuse>, conduct: &Conduct) -> Self {
        let excuse = excuse.filter(|_| conduct.own_outage().is_some());
        let mut seen = Self { excuse, ..self.clone() };
        if excuse.is_some() || self.has(Code::OwnOutage) {
            let code = if excuse.is_some() { Code::OwnOutage } else { Code::NoAnswer };
            seen.problem = self.problem().map(|problem| problem.recoded(code));
        }
        seen
    }

    pub(crate) fn with_problem(self, problem: Option<Reason>) -> Self {
        Self { problem: self.problem.or(problem), ..self }
    }

    pub(crate) fn form(&self) -> Form {
        Form::of(self.html_read, self.file_type.as_deref())
    }

    /// Why a body that is no HTML was loaded.
    pub(crate) fn listed_type(&self) -> Option<Reason> {
        let quote = format!("Content-Type: {}", self.file_type.as_ref()?);
        Some(Reason::new(Code::ListedType).quoting(Source::Header, quote))
    }

    pub(crate) fn header<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.all(name).next()
    }

    pub(crate) fn has(&self, problem: Code) -> bool {
        self.problem().is_some_and(|reason| reason.code() == problem)
    }

    pub(crate) fn challenge(&self) -> Option<&Reason> {
        self.problem().filter(|_| self.has(Code::Challenge))
    }

    /// Whether the server or the network failed, so that asking again may help.
    pub(crate) fn is_failure(&self) -> bool {
        self.has(Code::NoAnswer) || self.status.is_some_and(|status| !(200..500).contains(&status))
    }

    /// Whether the answer sends the client on to another address: by its status, or as a page that
    /// holds little but a refresh to its own site.
    pub fn is_redirect(&self) -> bool {
        self.refresh.is_some() || self.status.is_some_and(|it| it / 100 == 3 && it != 304)
    }

    /// Where a redirect leads, given the address that was requested.
    pub fn redirect_target(&self, url: &Url) -> Option<Url> {
        resolve(url, self.location()?)
    }

    /// A reason that quotes where a redirect leads.
    pub(crate) fn redirect_reason(&self, code: Code) -> Reason {
        let (source, name) = match self.refresh {
            Some(_) => (Source::Html, "Refresh"),
            None => (Source::Header, "Location"),
        };
        Reason::new(code)
            .quoting(source, format!("{name}: {}", self.location().unwrap_or_default()))
    }

    fn location(&self) -> Option<&str> {
        self.refresh.as_deref().or_else(|| self.header("location"))
    }

    /// A [`Head`] escapes every byte of a Location that is not ASCII, so any that is left marks a
    /// removed value.
    pub(crate) fn redirects_with_cookie(&self) -> bool {
        self.location().is_some_and(|location| !location.is_ascii())
    }

    /// What bears on the host's pace, without what tells of the page.
    pub(crate) fn of_pace(&self) -> Self {
        let is_of_pace = |name: &str| {
            ["date", "retry-after"].contains(&name) || name.replace('-', "").contains("ratelimit")
        };
        let is_trouble = [Code::Challenge, Code::NoAnswer, Code::OwnOutage].map(|it| self.has(it));
        Self {
            headers: self.headers.iter().filter(|line| is_of_pace(&line.0)).cloned().collect(),
            problem: self.problem.clone().filter(|_| is_trouble.contains(&true)),
            excuse: self.excuse,
            connection: self.connection.clone(),
            ..self.bare()
        }
    }

    /// The status alone.
    pub(crate) fn bare(&self) -> Self {
        Self { status: self.status, ..Self::default() }
    }

    /// What a response was, in one reason.
    pub(crate) fn describe(&self, kind: Kind) -> Reason {
        let (None, Some(status)) = (self.problem(), self.status()) else {
            return self.problem().cloned().unwrap_or_else(|| Reason::new(Code::NoAnswer));
        };
        match status {
            200..300 if kind == Kind::Sitemap || self.sitemap.is_some() => self
                .sitemap
                .as_deref()
                .cloned()
                .unwrap_or_else(|| Reason::new(Code::SitemapInvalid)),
            200..300 if self.is_redirect() => self.redirect_reason(Code::Redirect),
            200..300 => Reason::new(Code::Fetched),
            304 => Reason::new(Code::NotModified),
            300..400 if self.location().is_some() => self.redirect_reason(Code::Redirect),
            300..400 => status_reason(Code::BadRedirect, status),
            400..500 => status_reason(Code::ClientError, status),
            _ => status_reason(Code::ServerError, status),
        }
    }
}

pub(super) fn resolve(url: &Url, location: &str) -> Option<Url> {
    let mut target = reference::resolve(url, location)
        .filter(|target| matches!(target.scheme(), "http" | "https"))?;
    redact_userinfo(&mut target);
    Some(target)
}
