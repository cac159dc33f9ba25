//! The W3C extended format, in which a `#Fields:` line names the columns. CloudFront separates them
//! with tabs, and IIS with spaces.

use std::borrow::Cow;
use std::time::Duration;

use percent_encoding::percent_decode;

use super::{Line, Parsed};
use crate::source::inventory::Flaw;
use crate::source::observed::{Form, Time};

/// What CloudFront escapes in every field, beside all that is not printable ASCII.
const ESCAPED: &[u8] = b"<>\"#%{}|\\^~[]`'";

/// The names of the columns, in lower case. IIS states them anew whenever they change.
#[derive(Default)]
pub(super) struct Fields {
    names: Vec<String>,
    is_cloudfront: bool,
}

impl Fields {
    /// Takes a directive, and returns the format that it shows.
    pub fn take(&mut self, directive: &[u8]) -> Option<Form> {
        let directive = String::from_utf8_lossy(directive).to_ascii_lowercase();
        let names = directive.trim_start().strip_prefix("fields:")?;
        self.names = names.split_ascii_whitespace().take(1000).map(Into::into).collect();
        let is_cloudfronts = |name: &String| name.starts_with("x-edge-") || name == "x-host-header";
        self.is_cloudfront = self.names.iter().any(is_cloudfronts);
        self.names.iter().any(|name| name == "cs(user-agent)").then(|| self.form())
    }

    pub fn are_known(&self) -> bool {
        !self.names.is_empty()
    }

    fn form(&self) -> Form {
        if self.is_cloudfront { Form::CloudFront } else { Form::Iis }
    }

    pub fn parse<'a>(&self, line: &'a [u8]) -> Parsed<'a> {
        let values = line.split(|byte| matches!(byte, b' ' | b'\t')).filter(|it| !it.is_empty());
        let values: Vec<&[u8]> = values.collect();
        if values.len() != self.names.len() {
            return Err(Flaw::Fields);
        }
        let field = |name: &str| Some(values[self.names.iter().position(|it| it == name)?]);
        let given = |name| field(name).filter(|value| *value != b"-");
        let text = |name| str::from_utf8(given(name)?).ok();
        let stamp = text("date").zip(text("time")).map(|(date, time)| format!("{date}T{time}Z"));
        let at = stamp.and_then(|stamp| stamp.parse().ok()).ok_or(Flaw::NoTime)?;
        let in_a_second = if self.is_cloudfront { 1.0 } else { 1000.0 };
        let took = text("time-taken").and_then(|took| took.parse::<f64>().ok());
        let took = took.and_then(|took| Duration::try_from_secs_f64(took / in_a_second).ok());
        let time = took.map_or(Time::start_or_end(at), |took| Time::end(at, Time::SECOND, took));
        let mut target = field("cs-uri-stem").ok_or(Flaw::NoAddress)?.to_vec();
        target.extend(given("cs-uri-query").into_iter().flat_map(|query| [b"?", query]).flatten());
        let user_agent = field("cs(user-agent)").ok_or(Flaw::NoAgent)?;
        let (user_agent, target) = match self.is_cloudfront {
            // Older logs escape the agent twice.
            true => (percent_decode(&unescaped(user_agent)).collect(), unescaped(&target)),
            false => (spaced(user_agent), target),
        };
        let by_port = text("s-port").map(|port| port == "443");
        // In CloudFront's logs, `cs(Host)` is the distribution and not the site.
        let host = text("x-host-header").or(text("cs-host"));
        Ok(Some(Line {
            form: self.form(),
            time,
            address: text("c-ip").unwrap_or_default().into(),
            user_agent: user_agent.into(),
            is_https: text("cs-protocol").map(|protocol| protocol == "https").or(by_port),
            host: host.or(text("cs(host)").filter(|_| !self.is_cloudfront)).map(Cow::Borrowed),
            is_get: text("cs-method").is_none_or(|method| method == "GET"),
            target: target.into(),
            status: text("sc-status").and_then(|status| status.parse().ok()),
            headers: Vec::new(),
        }))
    }
}

/// IIS writes `+` for a space, so one that stood before an address comes out as a space too.
fn spaced(user_agent: &[u8]) -> Vec<u8> {
    user_agent.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect()
}

/// Undoes CloudFront's own escapes, and leaves any that can only be the client's.
fn unescaped(mut text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::new();
    while let [first, ..] = *text {
        let coded = text.get(..3).and_then(|escape| percent_decode(escape).next());
        let is_own =
            |byte: &u8| first == b'%' && (!byte.is_ascii_graphic() || ESCAPED.contains(byte));
        let is_escape = text.get(1..3).is_some_and(|it| it.iter().all(u8::is_ascii_hexdigit));
        let coded = coded.filter(|byte| is_escape && is_own(byte));
        plain.push(coded.unwrap_or(first));
        text = &text[if coded.is_some() { 3 } else { 1 }..];
    }
    plain
}
