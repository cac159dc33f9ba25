//! Reading a response within its limits, into the facts for the log and the parsed body.

use std::sync::Arc;

use url::{Position, Url};

use super::coding;
use super::observation::{Observation, resolve};
use super::received::{Message, Received, Response};
use crate::base::{Digest, Head, Token};
use crate::page::{Content, Document, Secrets};
use crate::profile::Conduct;
use crate::reason::{Code, Reason, Source, status_reason};
use crate::request::{Kind, redact_userinfo};
use crate::robots;
use crate::signals::challenge;
use crate::signals::statement::Statement;
use crate::signals::tdmrep::TdmRep;
use crate::sitemap::Sitemap;

/// Headers that decide something or show how the body was framed. No cookie is among them.
const LOGGED_HEADERS: [&str; 9] = [
    "content-type",
    "content-length",
    "content-encoding",
    "transfer-encoding",
    "location",
    "retry-after",
    "date",
    "etag",
    "last-modified",
];

/// Enough of an error page to recognise a challenge.
const ERROR_PAGE_BYTES: u64 = 64 << 10;

const MAX_CONTROL_BYTES: u64 = robots::MAX_BYTES as u64;
const MAX_SITEMAP_BYTES: u64 = 50 << 20;

/// What a response held, parsed.
#[derive(Debug)]
pub(crate) enum Body {
    None,
    Page(Box<Document>),
    /// What the profile stores of a redirect.
    Redirect(Box<Content>),
    /// One of `fetch.media_types`. Its bytes stay with the caller.
    File,
    Sitemap(Sitemap),
    Control(Arc<[u8]>),
}

pub(crate) struct ResponseParser<'a> {
    pub url: &'a Url,
    pub kind: Kind,
    pub token: &'a Token,
    pub conduct: &'a Conduct,
}

impl ResponseParser<'_> {
    pub fn body_limit(&self, head: &Head) -> u64 {
        let may_be_html = head.media_type().is_none_or(|media_type| is_html(&media_type));
        match head.status() {
            200..300 if self.refusal(head).is_none() => self.max_wire_bytes() + 1,
            400.. if may_be_html => ERROR_PAGE_BYTES.min(self.conduct.max_body()),
            _ => 0,
        }
    }

    pub fn no_answer(&self, head: Option<&Head>, cause: &str) -> Observation {
        self.broken(head, Reason::new(Code::NoAnswer).quoting(Source::Network, cause.to_owned()))
    }

    fn broken(&self, head: Option<&Head>, problem: Reason) -> Observation {
        match head {
            // The status of an error is the answer, whatever became of its body.
            Some(head) if head.status() / 100 != 2 => self.parse(head, &[]).0,
            Some(head) => Observation {
                problem: challenge::detect(head, &[]).or(Some(problem)),
                ..self.facts(head)
            },
            None => Observation { problem: Some(problem), ..Observation::default() },
        }
    }

    pub fn receive(&self, response: &Response) -> (Observation, Body) {
        let seen = match &response.0 {
            Received::Nothing { cause } => self.no_answer(None, cause),
            Received::PrivateAddress => self.broken(None, Reason::new(Code::PrivateAddress)),
            Received::Message(message) if !message.is_from(self.url) => self.followed(message),
            Received::Message(Message { head, cut: Some(cause), .. }) => {
                self.no_answer(Some(head), cause)
            }
            Received::Message(message) => return self.parse_message(message),
        };
        (seen, Body::None)
    }

    /// The answer is another URL's, for which nothing was decided. Only an overload counts, since
    /// it may be this host's.
    fn followed(&self, Message { url, head, .. }: &Message) -> Observation {
        let mut problem = Reason::new(Code::RedirectFollowed);
        if let Some(url) = url {
            problem = problem.quoting(Source::Network, self.location_for_log(head, url.as_str()));
        }
        let facts = matches!(head.status(), 429 | 503).then(|| self.facts(head));
        Observation { problem: Some(problem), ..facts.unwrap_or_default() }
    }

    fn parse_message(&self, message: &Message) -> (Observation, Body) {
        let Message { head, body, .. } = message;
        if message.is_coded() || head.first("content-encoding").is_none() {
            return self.parse(head, body);
        }
        let (mut seen, parsed) = self.parse(&head.without("content-encoding"), body);
        // The log is to show what came over the wire, which is what the limit promises.
        seen.headers = self.facts(head).headers;
        let sent = head.first("content-length").and_then(|length| length.parse().ok());
        seen.bytes = seen.bytes.min(sent.unwrap_or(u64::MAX));
        (seen, parsed)
    }

    pub fn parse(&self, head: &Head, wire: &[u8]) -> (Observation, Body) {
        let mut seen = Observation { bytes: wire.len() as u64, ..self.facts(head) };
        let body = self.read(head, wire, &mut seen).unwrap_or_else(|problem| {
            seen.problem = Some(problem);
            Body::None
        });
        (seen, body)
    }

    fn read(&self, head: &Head, wire: &[u8], seen: &mut Observation) -> Result<Body, Reason> {
        let is_success = head.status() / 100 == 2;
        let is_cut = wire.len() as u64 > self.max_wire_bytes();
        let max_decoded = if self.kind == Kind::Sitemap && is_success {
            MAX_SITEMAP_BYTES
        } else {
            self.max_wire_bytes()
        };
        let decoded = coding::decode(head, wire, max_decoded + 1, is_cut || !is_success);
        if let Some(marker) = challenge::detect(head, decoded.as_deref().unwrap_or_default()) {
            return Err(marker);
        }
        if !is_success {
            let location =
                head.first("location").filter(|_| seen.is_redirect() && self.kind == Kind::Page);
            let target = location.and_then(|location| resolve(self.url, location));
            let content =
                target.and_then(|target| Content::of_redirect(&target, head, self.conduct));
            return Ok(content.map_or(Body::None, |content| Body::Redirect(Box::new(content))));
        }
        self.refusal(head).map_or(Ok(()), Err)?;
        let body = decoded?;
        let is_long = body.len() as u64 > max_decoded;
        let is_markup = looks_like_markup(&body);
        let file = match self.kind {
            // The start of a long robots.txt counts (RFC 9309 2.5), but only if the parser can tell
            // that it was cut.
            Kind::Robots if is_cut && !is_long => return Err(self.too_large()),
            Kind::Robots if is_markup || is_page_with_preamble(head, &body) => {
                robots::without_prose(&body)
            }
            Kind::Robots => body[..body.len().min(robots::MAX_BYTES + 1)].to_vec(),
            Kind::Tdmrep if is_markup => return Ok(Body::None),
            Kind::Sitemap if !is_cut => {
                let sitemap = Sitemap::parse(&body);
                seen.sitemap = Some(sitemap.reason());
                return Ok(Body::Sitemap(sitemap));
            }
            _ if is_cut || is_long => return Err(self.too_large()),
            Kind::Tdmrep if TdmRep::parse(&body, self.conduct.reading()).is_none() => {
                return Ok(Body::None);
            }
            Kind::Tdmrep => body.into_owned(),
            _ if head.media_type().is_none() && !is_markup => {
                return Err(Reason::new(Code::ExcludedType));
            }
            Kind::Page if head.media_type().is_some_and(|media_type| !is_html(&media_type)) => {
                // Its meta tags would go unread.
                if is_markup && opens_html(&body) {
                    return Err(Reason::new(Code::ExcludedType));
                }
                seen.file_type = head.media_type();
                return Ok(Body::File);
            }
            Kind::Page | Kind::Sitemap => {
                let document = Document::scan(&body, head, self.url, self.token, self.conduct);
                seen.statements = document.statements().to_vec();
                seen.html_read = true;
                return Ok(Body::Page(Box::new(document)));
            }
        };
        seen.file = Some(Digest::of(&file));
        Ok(Body::Control(file.into()))
    }

    fn facts(&self, head: &Head) -> Observation {
        let logged = head.lines().filter(|(name, _)| LOGGED_HEADERS.contains(name));
        let line = |(name, value): (&str, &str)| {
            let value = match name {
                "location" => self.location_for_log(head, value),
                "etag" => self.without_cookies(head, value),
                _ => value.to_owned(),
            };
            (name.to_owned(), value)
        };
        let statements =
            if self.kind == Kind::Page { Statement::from_head(head) } else { Vec::new() };
        Observation {
            status: Some(head.status()),
            headers: logged.map(line).collect(),
            statements,
            ..Observation::default()
        }
    }

    /// The header as it came, unless it holds credentials or a cookie's value.
    fn location_for_log(&self, head: &Head, value: &str) -> String {
        let Ok(mut target) = self.url.join(value) else { return self.without_cookies(head, value) };
        let has_userinfo = !target.username().is_empty() || target.password().is_some();
        redact_userinfo(&mut target);
        // A cookie that holds a hostname is no secret.
        let (origin, rest) = (&target[..Position::BeforePath], &target[Position::BeforePath..]);
        let cleaned = self.without_cookies(head, rest);
        if has_userinfo || cleaned != rest { [origin, &cleaned].concat() } else { value.to_owned() }
    }

    fn without_cookies(&self, head: &Head, text: &str) -> String {
        let mut text = text.to_owned();
        Secrets::new(head, Some(self.url), self.conduct).remove_from(&mut text);
        text
    }

    /// Why the head of a success is reason enough to hang up.
    fn refusal(&self, head: &Head) -> Option<Reason> {
        if head.status() == 206 {
            return Some(status_reason(Code::Undecodable, 206));
        }
        let is_loaded = |it: &str| is_html(it) || self.conduct.lists_media_type(it);
        if let Some(media_type) =
            head.media_type().filter(|media_type| self.kind == Kind::Page && !is_loaded(media_type))
        {
            return Some(
                Reason::new(Code::ExcludedType)
                    .quoting(Source::Header, format!("Content-Type: {media_type}")),
            );
        }
        let length = head.first("content-length").and_then(|length| length.parse::<u128>().ok())?;
        (!self.kind.is_control() && length > self.max_wire_bytes().into()).then(|| self.too_large())
    }

    fn max_wire_bytes(&self) -> u64 {
        if self.kind.is_control() { MAX_CONTROL_BYTES } else { self.conduct.max_body() }
    }

    fn too_large(&self) -> Reason {
        Reason::new(Code::TooLarge)
            .quoting(Source::Profile, crate::base::units::format_size(self.max_wire_bytes()))
    }
}

pub(crate) fn is_html(media_type: &str) -> bool {
    matches!(media_type, "text/html" | "application/xhtml+xml")
}

/// Such as a page below a PHP warning. Many a true robots.txt is served as HTML too, but has no end
/// tag.
pub(crate) fn is_page_with_preamble(head: &Head, body: &[u8]) -> bool {
    head.media_type().is_some_and(|media_type| is_html(&media_type))
        && memchr::memmem::find(body, b"</").is_some()
}

pub(crate) fn looks_like_markup(body: &[u8]) -> bool {
    encoding_rs::UTF_8.decode(&body[..body.len().min(1024)]).0.trim_start().starts_with('<')
}

fn opens_html(body: &[u8]) -> bool {
    let start = encoding_rs::UTF_8.decode(&body[..body.len().min(1024)]).0.to_ascii_lowercase();
    ["<!doctype html", "<html", "<head>", "<meta "].iter().any(|tag| start.contains(tag))
}
