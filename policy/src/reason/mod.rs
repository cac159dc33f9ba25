//! Why the engine decided as it did.

mod code;

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

pub use code::{Basis, Code};

use crate::base::{Timestamp, printable};

/// The most bytes of a site's text that one reason quotes.
const MAX_QUOTE: usize = 1024;

/// Where the text behind a reason stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Source {
    /// The origin's robots.txt.
    RobotsTxt,
    /// The origin's `/.well-known/tdmrep.json`.
    TdmrepJson,
    /// The status or a header of the response.
    Header,
    /// An element of the page.
    Html,
    /// The operator's profile.
    Profile,
    /// The HTTP client, which gave no complete answer.
    Network,
}

/// One ground for a decision: a stable code, and the exact text relied on. It displays as an
/// English sentence.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reason {
    code: Code,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    source: Option<Source>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    quote: Option<Cow<'static, str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    until: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    overruled: bool,
}

impl Reason {
    pub(crate) fn new(code: Code) -> Self {
        Self { code, source: None, line: None, quote: None, until: None, overruled: false }
    }

    pub(crate) fn quoting(self, source: Source, quote: impl Into<Cow<'static, str>>) -> Self {
        let mut quote = quote.into();
        if quote.len() > MAX_QUOTE {
            quote = format!("{}…", &quote[..quote.floor_char_boundary(MAX_QUOTE)]).into();
        }
        Self { source: Some(source), quote: Some(quote), ..self }
    }

    /// The same words as the ground for another code.
    pub(crate) fn recoded(&self, code: Code) -> Self {
        Self { code, ..self.clone() }
    }

    pub(crate) fn on_line(self, line: u32) -> Self {
        Self { line: Some(line), ..self }
    }

    pub(crate) fn lasting(self, until: Timestamp) -> Self {
        Self { until: Some(until), ..self }
    }

    pub(crate) fn earlier_by(self, duration: std::time::Duration) -> Self {
        Self { until: self.until.map(|until| until.earlier_by(duration)), ..self }
    }

    pub(crate) fn timeless(self) -> Self {
        Self { until: None, ..self }
    }

    pub(crate) fn overruled(self) -> Self {
        Self { overruled: true, ..self }
    }

    /// What kind of reason this is.
    pub fn code(&self) -> Code {
        self.code
    }

    /// Where [`quote`](Self::quote) stands.
    pub fn source(&self) -> Option<Source> {
        self.source
    }

    /// The line of the source, counted from 1.
    pub fn line(&self) -> Option<u32> {
        self.line
    }

    /// The text relied on, cut at 1,024 bytes. It comes from the site, so escape it before you show
    /// it.
    pub fn quote(&self) -> Option<&str> {
        self.quote.as_deref()
    }

    /// When the wait that this reason imposes ends.
    pub fn until(&self) -> Option<Timestamp> {
        self.until
    }

    /// Whether this statement lost a conflict with another, and is kept only as evidence.
    pub fn is_overruled(&self) -> bool {
        self.overruled
    }

    /// Its fields with its sentence as `text`, to serialise for a program in another language.
    #[doc(hidden)]
    pub fn with_text(&self) -> impl Serialize + '_ {
        #[derive(Serialize)]
        struct Explained<'a> {
            #[serde(flatten)]
            reason: &'a Reason,
            text: String,
        }
        Explained { reason: self, text: self.to_string() }
    }
}

impl fmt::Display for Reason {
    /// Control characters in the quote are escaped, so the sentence is safe to print.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.code.sentence())?;
        match (self.code, self.until) {
            (Code::Paused, Some(Timestamp::MAX)) => f.write_str(", until it is resumed")?,
            (_, Some(until)) => write!(f, ", until {until:.3}")?,
            (_, None) => {}
        }
        if let (Some(source), Some(quote)) = (self.source, self.quote()) {
            let source = match source {
                Source::RobotsTxt => "robots.txt",
                Source::TdmrepJson => "tdmrep.json",
                Source::Header => "response",
                Source::Html => "page",
                Source::Profile => "profile",
                Source::Network => "network",
            };
            let line = self.line.map(|line| format!(" line {line}")).unwrap_or_default();
            write!(f, " ({source}{line}: {})", printable(quote))?;
        }
        f.write_str(if self.overruled { "; another statement overrules this." } else { "." })
    }
}

/// How our own quote of a status starts.
pub(crate) const STATUS: &str = "status ";

pub(crate) fn status_reason(code: Code, status: u16) -> Reason {
    Reason::new(code).quoting(Source::Header, format!("{STATUS}{status}"))
}
