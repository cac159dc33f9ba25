//! Reading a response within its limits, into the facts for the log and the parsed body.

use std::borrow::Cow;
use std::io::Read;
use std::sync::Arc;

use url::{Position, Url};

use super::coding::{self, Decoded};
use super::observation::{Observation, resolve};
use super::received::{Cut, Message, Received, Response};
use super::sniff::{self, is_html};
use super::{control_file, too_large};
use crate::base::compression::End;
use crate::base::{Digest, Head, Token, host, reference, short_digest};
use crate::page::{Content, Document, Likeness, Secrets, drop_tracking, statements};
use crate::profile::Conduct;
use crate::reason::{Code, Reason, Source, status_reason};
use crate::request::{Kind, redact_userinfo};
use crate::signals::challenge;
use crate::signals::statement::Statement;
use crate::sitemap::{self, Sitemap};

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

const FEED_TYPES: [&str; 6] = [
    "application/rss+xml",
    "application/x-rss+xml",
    "application/atom+xml",
    "application/rdf+xml",
    "application/xml",
    "text/xml",
];

/// Enough of an error page to recognise a challenge.
const ERROR_PAGE_BYTES: u64 = 64 << 10;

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

impl Body {
    /// That of its page, or after a 304 the `earlier` one.
    pub fn likeness(&self, seen: &Observation, earlier: Option<Likeness>) -> Option<Likeness> {
        match self {
            Self::Page(document) => document.likeness,
            _ => earlier.filter(|_| seen.status() == Some(304)),
        }
    }
}

pub(crate) struct ResponseParser<'a> {
    pub url: &'a Url,
    pub kind: Kind,
    /// A seed that answers with a feed is read as one.
    pub is_seed: bool,
    /// The short digest of each URL that redirected here.
    pub via: &'a [u32],
    pub token: &'a Token,
    pub conduct: &'a Conduct,
    /// Whether a page's signals are all that is needed of it.
    pub skims: bool,
}

impl<'a> ResponseParser<'a> {
    /// For an address that is no seed, and that nothing redirected to.
    pub fn plain(url: &'a Url, kind: Kind, token: &'a Token, conduct: &'a Conduct) -> Self {
        Self { url, kind, is_seed: false, via: &[], token, conduct, skims: false }
    }

    pub fn body_limit(&self, head: &Head) -> u64 {
        let is_text = |it: String| is_html(&it) || it.starts_with("text/") || it.ends_with("json");
        let may_be_challenge = head.media_type().is_none_or(is_text);
        match head.status() {
            200..300 if self.refusal(head).is_none() => self.max_wire_bytes() + 1,
            400.. if may_be_challenge && coding::is_zstd(head) => self.max_wire_bytes(),
            400.. if may_be_challenge => ERROR_PAGE_BYTES.min(self.conduct.max_body()),
            _ => 0,
        }
    }

    pub fn no_answer(&self, head: Option<&Head>, cause: &str) -> Observation {
        match head {
            Some(head) => self.cut(head, &Cut::Body(cause.into()), &[]),
            None => without_head(no_answer(cause)),
        }
    }

    /// `wire` is what arrived of the body.
    fn cut(&self, head: &Head, cut: &Cut, wire: &[u8]) -> Observation {
        match cut {
            // The status of an error is the answer, whatever became of its body.
            Cut::Body(_) if head.status() / 100 != 2 => self.parse(head, wire).0,
            // Of anything else only that counts which slows us down.
            Cut::Body(cause) | Cut::Head(cause) => {
                let problem = challenge::detect(head, &[]).unwrap_or_else(|| no_answer(cause));
                Observation { problem: Some(problem), ..self.facts(head) }
            }
        }
    }

    pub fn receive(&self, response: &Response) -> (Observation, Body) {
        let seen = match &response.0 {
            Received::Nothing { cause, plea } => {
                Observation { excuse: *plea, ..self.no_answer(None, cause) }
            }
            Received::PrivateAddress => without_head(Reason::new(Code::PrivateAddress)),
            Received::Message(message) if !message.is_from(self.url) => self.followed(message),
            Received::Message(Message { head, body, cut: Some(cut), .. }) => {
                self.cut(head, cut, body)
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
            let secrets = Secrets::new(head, Some(self.url), self.conduct);
            problem =
                problem.quoting(Source::Network, self.location_for_log(&secrets, url.as_str()));
        }
        let facts = matches!(head.status(), 429 | 503).then(|| self.facts(head));
        Observation { problem: Some(problem), ..facts.unwrap_or_default() }
    }

    fn parse_message(&self, message: &Message) -> (Observation, Body) {
        let Message { head, body, .. } = message;
        if !coding::is_declared(head) || message.is_coded() {
            return self.parse(head, body);
        }
        let (mut seen, parsed) = self.parse(&coding::without_codings(head), body);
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

    /// Every kind of file passes here, so a challenge or a coding counts for all of them alike.
    fn read(&self, head: &Head, wire: &[u8], seen: &mut Observation) -> Result<Body, Reason> {
        let body = self.decode(head, wire);
        // A false label hides no challenge.
        let searched = if body.bytes.is_empty() { wire } else { &body.bytes };
        if let Some(marker) = challenge::detect(head, searched) {
            return Err(marker);
        }
        if head.status() / 100 != 2 {
            let location =
                head.first("location").filter(|_| seen.is_redirect() && self.kind == Kind::Page);
            let target = location.and_then(|location| resolve(self.url, location));
            let content =
                target.and_then(|target| Content::of_redirect(&target, head, self.conduct));
            return Ok(content.map_or(Body::None, |content| Body::Redirect(Box::new(content))));
        }
        self.refusal(head).map_or(Ok(()), Err)?;
        match self.kind {
            Kind::Robots | Kind::Tdmrep => {
                let file = control_file::read(self.kind, head, &body, self.conduct.reading())?;
                seen.file = file.as_deref().map(Digest::of);
                Ok(file.map_or(Body::None, |file| Body::Control(file.into())))
            }
            _ if body.end == End::Broken && body.bytes.is_empty() => Err(body.damage()),
            Kind::Sitemap => Ok(self.read_list(head, &body, seen)),
            Kind::Page if self.is_feed(head) => Ok(self.read_list(head, &body, seen)),
            Kind::Page => match body.end {
                End::Whole => self.read_page(head, &body.bytes, seen),
                End::Cut => Err(too_large(self.max_wire_bytes())),
                End::Broken => Err(body.damage()),
            },
        }
    }

    /// The body as it was read.
    pub fn decoded<'b>(&self, message: &'b Message) -> Cow<'b, [u8]> {
        match message.is_coded() {
            true => self.decode(&message.head, &message.body).bytes,
            false => self.decode(&coding::without_codings(&message.head), &message.body).bytes,
        }
    }

    fn decode<'b>(&self, head: &Head, wire: &'b [u8]) -> Decoded<'b> {
        let (max_wire, is_success) = (self.max_wire_bytes() as usize, head.status() / 100 == 2);
        let end = if wire.len() > max_wire { End::Cut } else { End::Whole };
        match self.kind {
            // It has no content, whatever its head says of a coding (RFC 9110 15.3.5).
            _ if head.status() == 204 => {
                Decoded::text(&coding::without_codings(head), wire, end, 0)
            }
            Kind::Sitemap if is_success => {
                Decoded::text(head, wire, end, max_wire.max(sitemap::MAX_PIECE))
            }
            // An archive is meant to be compressed.
            Kind::Page if is_success && is_file(head) => {
                Decoded::declared(head, wire, end, max_wire)
            }
            _ => Decoded::text(head, wire, end, max_wire),
        }
    }

    fn read_list(&self, head: &Head, body: &Decoded<'_>, seen: &mut Observation) -> Body {
        let (mark, url) = (sniff::missing_mark(head, &body.bytes), Some(self.url));
        let mut sitemap = match &body.cut_layer {
            // A small file may inflate to 50 MiB, which are never held at once.
            Some((compression, packed, end)) if self.kind == Kind::Sitemap => {
                Sitemap::read(mark.chain(compression.reader(packed)), *end, url)
            }
            _ => Sitemap::read(mark.chain(&*body.bytes), body.end, url),
        };
        let secrets = Secrets::new(head, Some(self.url), self.conduct);
        sitemap.filter_map(|url| {
            let mut url = secrets.without_parameters(url)?;
            drop_tracking(&mut url, self.conduct);
            Some(url)
        });
        seen.sitemap = Some(sitemap.reason().into());
        Body::Sitemap(sitemap)
    }

    /// Whether the answer to a page's request is to be read as a feed.
    fn is_feed(&self, head: &Head) -> bool {
        // A server that does not know the ending calls it text or mere bytes.
        let is_named = || [".xml", ".rss", ".atom"].iter().any(|it| self.url.path().ends_with(it));
        let is_feed = |it: String| {
            let is_vague = matches!(&*it, "text/plain" | "application/octet-stream");
            (FEED_TYPES.contains(&&*it) || is_vague && is_named())
                && !self.conduct.lists_media_type(&it)
        };
        self.is_seed && self.conduct.sitemaps() && head.media_type().is_some_and(is_feed)
    }

    fn read_page(&self, head: &Head, body: &[u8], seen: &mut Observation) -> Result<Body, Reason> {
        let is_markup = sniff::looks_like_markup(body);
        // The meta tags of a page that passes for a file would go unread.
        if head.media_type().is_none() && !is_markup
            || is_file(head) && is_markup && sniff::opens_html(body)
        {
            return Err(Reason::new(Code::ExcludedType));
        }
        if is_file(head) {
            seen.file_type = head.media_type();
            return Ok(Body::File);
        }
        if sniff::is_mislabelled(head, body) || !sniff::is_legible_page(&sniff::marked(head, body))
        {
            return Err(Reason::new(Code::Undecodable));
        }
        seen.html_read = true;
        if self.skims {
            seen.statements = statements::of(body, head, self.url, (self.token, self.conduct));
            return Ok(Body::None);
        }
        let document = Document::scan(body, head, self.url, self.token, self.conduct);
        seen.statements = document.statements().to_vec();
        seen.language.clone_from(&document.language);
        // Unlike a status, a tag is a link like any other when it leaves the site.
        let site = |url: &Url| host::site(host::hostname(url)).to_owned();
        let mut target = document.forwards_to().filter(|it| site(it) == site(self.url)).cloned();
        target.iter_mut().for_each(redact_userinfo);
        seen.refresh = target.map(Into::into);
        Ok(Body::Page(Box::new(document)))
    }

    fn facts(&self, head: &Head) -> Observation {
        let logged = head.lines().filter(|(name, _)| {
            LOGGED_HEADERS.contains(name) || super::retry_after::is_rate_limit(name)
        });
        let secrets = Secrets::new(head, Some(self.url), self.conduct);
        let line = |(name, value): (&str, &str)| {
            let value = match name {
                "location" => self.location_for_log(&secrets, value),
                "etag" => without(&secrets, value),
                _ => value.to_owned(),
            };
            (name.to_owned(), value)
        };
        let mut statements =
            if self.kind == Kind::Page { Statement::from_head(head) } else { Vec::new() };
        secrets.remove_from_terms(&mut statements);
        Observation {
            status: Some(head.status()),
            headers: logged.map(line).collect(),
            statements,
            ..Observation::default()
        }
    }

    /// The header as it came, unless it holds credentials, a cookie's value or a parameter that the
    /// profile drops. The redirect is followed without those.
    fn location_for_log(&self, secrets: &Secrets, value: &str) -> String {
        let Some(named) = reference::resolve(self.url, value) else {
            return without(secrets, value);
        };
        // Without a part of its query the address may be another file's, and its 404 would open the
        // site.
        let is_same_file = |it: &Url| {
            let name = |url: &Url| url.path().rsplit('/').next().map(str::to_owned);
            !self.kind.is_control() || it.query() == named.query() || name(it) == name(self.url)
        };
        let cleaned = secrets.without_parameters(named.clone()).filter(is_same_file);
        let mut target = cleaned.unwrap_or_else(|| named.clone());
        let mut plain = target.clone();
        drop_tracking(&mut plain, self.conduct);
        // A server that insists on such a parameter gets it.
        let address = &plain[..Position::AfterQuery];
        let leads_back = address == self.url.as_str() || self.via.contains(&short_digest(address));
        if !self.kind.is_control() && !leads_back {
            target = plain;
        }
        redact_userinfo(&mut target);
        // A cookie that holds a hostname is no secret.
        let (origin, rest) = (&target[..Position::BeforePath], &target[Position::BeforePath..]);
        let cleaned = [origin, &without(secrets, rest)].concat();
        if cleaned == named.as_str() { value.to_owned() } else { cleaned }
    }

    /// Why the head of a success is reason enough to hang up. A 206 is only a part, and the rest
    /// may hold a refusal.
    fn refusal(&self, head: &Head) -> Option<Reason> {
        if head.status() == 206 {
            return Some(status_reason(Code::Undecodable, 206));
        }
        let is_loaded =
            |it: &str| is_html(it) || self.conduct.lists_media_type(it) || self.is_feed(head);
        if let Some(media_type) =
            head.media_type().filter(|media_type| self.kind == Kind::Page && !is_loaded(media_type))
        {
            return Some(
                Reason::new(Code::ExcludedType)
                    .quoting(Source::Header, format!("Content-Type: {media_type}")),
            );
        }
        let length = head.first("content-length").and_then(|length| length.parse::<u128>().ok())?;
        // The start of any other file is of use.
        let limit = self.max_wire_bytes();
        (self.kind == Kind::Page && length > limit.into()).then(|| too_large(limit))
    }

    fn max_wire_bytes(&self) -> u64 {
        if self.kind.is_control() {
            control_file::MAX_BYTES as u64
        } else {
            self.conduct.max_body()
        }
    }
}

fn without(secrets: &Secrets, text: &str) -> String {
    let mut text = text.to_owned();
    secrets.remove_from(&mut text);
    text
}

fn is_file(head: &Head) -> bool {
    head.media_type().is_some_and(|media_type| !is_html(&media_type))
}

fn no_answer(cause: &str) -> Reason {
    Reason::new(Code::NoAnswer).quoting(Source::Network, cause.to_owned())
}

fn without_head(problem: Reason) -> Observation {
    Observation { problem: Some(problem), ..Observation::default() }
}
