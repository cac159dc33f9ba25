//! The one pass over a page, which gathers its signals and the raw material of its fields.

use std::collections::BTreeMap;

use super::elements::{self, Foreign, Regions};
use super::fingerprint::{self, Fingerprint};
use super::links::{Anchors, Frames};
use super::main::Outline;
use super::published::Dates;
use super::refresh::Refreshes;
use super::text::{Text, one_line};
use crate::base::{Head, Token};
use crate::markup::tokens::{self, Attribute, Sink, Tag};
use crate::profile::{Conduct, Field};
use crate::reason::Source;
use crate::signals::statement::{HTTP_EQUIV, Statement};
use crate::signals::{table, terms};

const MAX_IMAGES: usize = 1000;
const MAX_SCRIPTS: usize = 100;
const MAX_FEEDS: usize = 8;
/// The most bytes of text, without spaces, in a mere notice such as "This page has moved".
const NOTICE: usize = 300;

/// Where the text of the open raw-text element goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Raw {
    Title,
    JsonLd,
    Visible,
    Nowhere,
}

/// What the pass found.
#[derive(Debug, Default)]
pub(super) struct Found {
    pub(super) statements: Vec<Statement>,
    pub(super) title: Option<Text>,
    pub(super) text: Text,
    /// Only if a field needs the main content.
    pub(super) outline: Option<Outline>,
    pub(super) dates: Dates,
    pub(super) og_title: Option<String>,
    pub(super) og_description: Option<String>,
    pub(super) heading: Option<String>,
    /// Whether that is an `h1`, and so names the page instead of a part of it.
    pub(super) heading_is_main: bool,
    pub(super) description: Option<String>,
    pub(super) keywords: Option<String>,
    pub(super) language: Option<String>,
    pub(super) geo: BTreeMap<String, String>,
    pub(super) canonical: Option<String>,
    /// Whether that came before any text, where no visitor can have written it.
    pub(super) canonical_is_in_head: bool,
    pub(super) feeds: Vec<String>,
    /// Stands for the addresses of its images and frames.
    pub(super) media: u64,
    pub(super) base: Option<String>,
    pub(super) anchors: Anchors,
    pub(super) frames: Frames,
    pub(super) refreshes: Refreshes,
    /// All of the visible text, unless it is longer than a [`NOTICE`].
    pub(super) notice: Option<Text>,
    /// Each image's `src` and `alt`.
    pub(super) images: Vec<(String, String)>,
    pub(super) json_ld: Vec<Vec<u8>>,
    pub(super) fingerprint: Fingerprint,
}

pub(super) fn collect(html: &str, head: &Head, token: &Token, conduct: &Conduct) -> Found {
    let mut collector = Collector::new(head, token, conduct);
    tokens::run(html.as_bytes(), &mut collector);
    collector.end_heading();
    collector.end_anchor();
    collector.found
}

/// The statements alone, of a page that has at most `count` tags with one.
pub(super) fn statements(
    html: &str,
    head: &Head,
    (token, conduct): (&Token, &Conduct),
    count: Option<usize>,
) -> Vec<Statement> {
    let mut collector = Collector { awaited: count, ..Collector::new(head, token, conduct) };
    tokens::run(html.as_bytes(), &mut collector);
    collector.found.statements
}

/// The name under which a `meta` element states a signal to this crawler. Tags for other crawlers
/// are not kept, so a token that joins `robots.also_heed` finds its tags only in a page's next full
/// response.
pub(super) fn signal_name(tag: &Tag, token: &Token, conduct: &Conduct) -> Option<String> {
    let name = tag.get(Attribute::Name).unwrap_or_default().trim().to_ascii_lowercase();
    let header = tag
        .get(Attribute::HttpEquiv)
        .map(|h| format!("{HTTP_EQUIV}{}", h.trim().to_ascii_lowercase()));
    let tokens = || std::iter::once(token).chain(conduct.also_heed());
    let is_signal = |name: &String| tokens().any(|token| table::is_meta(name, token));
    std::iter::once(name).chain(header).find(is_signal)
}

/// Whether a `link` element points to terms.
pub(super) fn is_licence(tag: &Tag) -> bool {
    tag.has_rel("license") && has_type(tag, terms::RSL_TYPE)
}

struct Collector<'a> {
    token: &'a Token,
    conduct: &'a Conduct,
    wants_text: bool,
    wants_dates: bool,
    wants_labels: bool,
    found: Found,
    raw: Option<Raw>,
    foreign: Foreign,
    templates: usize,
    noscript: Regions,
    /// The bytes of text without spaces, counted while it may be a notice.
    visible: usize,
    hidden: Regions,
    nosnippet: Regions,
    /// Where in the text the first heading starts, while it is open.
    heading_start: Option<usize>,
    /// The same for the open link.
    anchor_start: Option<usize>,
    /// How many more tags with a statement can come, if the pass may end after them.
    awaited: Option<usize>,
}

impl<'a> Collector<'a> {
    fn new(head: &Head, token: &'a Token, conduct: &'a Conduct) -> Self {
        let wants = |fields: &[Field]| fields.iter().any(|field| conduct.fields().contains(field));
        let wants_main = wants(&[Field::Snippet, Field::MainText, Field::Published]);
        Self {
            token,
            conduct,
            wants_text: wants(&[Field::Text])
                || wants_main
                || conduct.mask_contacts()
                || conduct.one_copy(),
            wants_dates: wants(&[Field::Published]),
            wants_labels: wants(&[Field::ImprintLink, Field::PrivacyLink]),
            found: Found {
                statements: Statement::from_head(head),
                notice: Some(Text::default()),
                outline: wants_main.then(Outline::new),
                ..Found::default()
            },
            raw: None,
            foreign: Foreign::default(),
            templates: 0,
            noscript: Regions::default(),
            visible: 0,
            hidden: Regions::default(),
            nosnippet: Regions::default(),
            heading_start: None,
            anchor_start: None,
            awaited: None,
        }
    }

    fn wants(&self, field: Field) -> bool {
        self.conduct.fields().contains(&field)
    }

    fn meta(&mut self, tag: &Tag) {
        let Some(content) = tag.get(Attribute::Content) else { return };
        let found = &mut self.found;
        if let Some(language) = tag.pragma("content-language") {
            keep_first(&mut found.language, language);
        }
        if let Some(refresh) = tag.pragma("refresh").filter(|_| self.templates == 0) {
            found.refreshes.add(refresh, found.base.is_some(), self.noscript.is_open());
        }
        if let Some(name) = signal_name(tag, self.token, self.conduct) {
            self.awaited = self.awaited.map(|count| count.saturating_sub(1));
            return Statement::add(&mut found.statements, Source::Html, &name, content);
        }
        let name = tag.get(Attribute::Name).unwrap_or_default().trim().to_ascii_lowercase();
        // Open Graph says `property`, and many pages `name`.
        let property = tag.get(Attribute::Property).unwrap_or(&name).trim();
        let is = |wanted: &str| self.templates == 0 && property.eq_ignore_ascii_case(wanted);
        if is("og:title") {
            keep_first(&mut found.og_title, content);
        } else if is("og:description") {
            keep_first(&mut found.og_description, content);
        }
        match name.as_str() {
            _ if self.templates > 0 => {}
            "description" => keep_first(&mut found.description, content),
            "keywords" => keep_first(&mut found.keywords, content),
            "geo.position" | "geo.placename" | "geo.region" | "geo.country" | "icbm" => {
                found.geo.entry(name).or_insert_with(|| one_line(content));
            }
            _ => {}
        }
    }

    fn link(&mut self, tag: &Tag) {
        let Some(href) = tag.get(Attribute::Href) else { return };
        if tag.has_rel("canonical") && self.found.canonical.is_none() {
            self.found.canonical = Some(href.into());
            self.found.canonical_is_in_head = self.visible == 0;
        }
        let is_feed = has_type(tag, "application/rss+xml") || has_type(tag, "application/atom+xml");
        if is_feed && tag.has_rel("alternate") && self.found.feeds.len() < MAX_FEEDS {
            self.found.feeds.push(href.into());
        }
        if is_licence(tag) {
            self.awaited = self.awaited.map(|count| count.saturating_sub(1));
            Statement::add(&mut self.found.statements, Source::Html, terms::LINK, href);
        }
    }

    fn anchor(&mut self, tag: &Tag) {
        self.end_anchor();
        if let Some(href) = tag.get(Attribute::Href) {
            let is_skipped = tag.has(Attribute::Rel)
                && self.conduct.skip_rel().iter().any(|rel| tag.has_rel(rel));
            self.found.anchors.add(href, is_skipped);
            if self.wants_labels {
                self.found.anchors.label_address(href);
                self.anchor_start = (tag.name() == b"a").then_some(self.found.text.len());
            }
        }
    }

    fn frame(&mut self, tag: &Tag, is_inline: bool) {
        self.found.frames.add(tag.get(Attribute::Src).unwrap_or_default(), is_inline);
    }

    fn end_anchor(&mut self) {
        let Found { text, anchors, .. } = &mut self.found;
        if let Some(start) = self.anchor_start.take().filter(|start| text.len() - start < 64) {
            anchors.label_text(&text.part(start..text.len()));
        }
    }

    fn end_heading(&mut self) {
        if let Some(start) = self.heading_start.take() {
            let heading = self.found.text.part(start..self.found.text.len());
            self.found.heading = Some(heading).filter(|heading| !heading.is_empty());
        }
    }

    fn image(&mut self, tag: &Tag) {
        // A script swaps a lazy image's placeholder for its `data-src`.
        let mut sources =
            [Attribute::DataSrc, Attribute::Src].into_iter().filter_map(|source| tag.get(source));
        let source = sources.find(|source| !source.is_empty() && !source.starts_with("data:"));
        if let Some(source) = source.filter(|_| self.found.images.len() < MAX_IMAGES) {
            self.found
                .images
                .push((source.into(), one_line(tag.get(Attribute::Alt).unwrap_or_default())));
        }
    }

    fn open_raw(&mut self, tag: &Tag) -> Raw {
        match tag.name() {
            _ if self.templates > 0 => Raw::Nowhere,
            b"title" if self.found.title.is_none() => {
                self.found.title = Some(Text::default());
                Raw::Title
            }
            b"script"
                if has_type(tag, "application/ld+json")
                    && (self.wants(Field::StructuredData) || self.wants_dates) =>
            {
                if self.found.json_ld.len() == MAX_SCRIPTS {
                    return Raw::Nowhere;
                }
                self.found.json_ld.push(Vec::new());
                Raw::JsonLd
            }
            b"xmp" | b"plaintext" => Raw::Visible,
            _ => Raw::Nowhere,
        }
    }
}

impl Sink for Collector<'_> {
    fn start(&mut self, tag: &Tag) -> bool {
        let name = tag.name();
        let is_html = self.foreign.start(tag);
        if is_html || !tag.is_self_closing() {
            self.nosnippet.start(name, tag.has(Attribute::DataNosnippet));
            let is_hidden = tag
                .get(Attribute::Hidden)
                .is_some_and(|how| !how.eq_ignore_ascii_case("until-found"));
            self.hidden
                .start(name, is_hidden && !elements::may_stay_open(name) && !tag.is_self_closing());
        }
        // HTML takes `<div/>` for a start tag, but such a page was written as XML.
        let is_element = self.templates == 0 && (is_html || name == b"a");
        if let Some(outline) = &mut self.found.outline {
            outline.start(tag, is_element && !tag.is_self_closing(), self.found.text.len());
        }
        if !is_html && name != b"a" {
            return false;
        }
        if self.wants_dates && self.templates == 0 {
            self.found.dates.note(tag, self.found.text.len());
        }
        if matches!(name, b"img" | b"frame" | b"iframe" | b"video" | b"audio" | b"source") {
            let source = tag.get(Attribute::DataSrc).or(tag.get(Attribute::Src));
            let source = fingerprint::quick_digest(source.unwrap_or_default().as_bytes());
            self.found.media = fingerprint::mix(self.found.media, source);
        }
        if tag.raw_state().is_some() {
            self.raw = Some(self.open_raw(tag));
        }
        match name {
            // A restriction counts wherever it stands.
            b"meta" => self.meta(tag),
            b"template" if !tag.is_self_closing() => self.templates += 1,
            _ if self.templates > 0 => {}
            b"noscript" if !tag.is_self_closing() => self.noscript.start(name, true),
            b"a" | b"area" => self.anchor(tag),
            b"frame" => self.frame(tag, false),
            b"iframe" if !self.hidden.is_open() && !tag.has(Attribute::Hidden) => {
                self.frame(tag, true)
            }
            b"link" => self.link(tag),
            b"img" if self.wants(Field::Images) => self.image(tag),
            b"base" if self.found.base.is_none() => {
                self.found.base = tag.get(Attribute::Href).map(Into::into)
            }
            b"html" => {
                keep_first(&mut self.found.language, tag.get(Attribute::Lang).unwrap_or_default())
            }
            _ if elements::is_block(name) => {
                self.found.text.break_line();
                if self.found.heading.is_none() && elements::is_heading(name) {
                    self.end_heading();
                    if self.found.heading.is_none() {
                        (self.heading_start, self.found.heading_is_main) =
                            (Some(self.found.text.len()), name == b"h1");
                    }
                }
            }
            _ => {}
        }
        is_html
    }

    fn end(&mut self, name: &[u8]) {
        self.nosnippet.end(name);
        self.hidden.end(name);
        if let Some(outline) = self.found.outline.as_mut().filter(|_| self.templates == 0) {
            outline.end(name);
        }
        if self.raw.take().is_none() && self.foreign.is_open() {
            self.foreign.end(name);
        }
        match name {
            b"template" => self.templates = self.templates.saturating_sub(1),
            _ if self.templates > 0 => {}
            b"noscript" => self.noscript.end(name),
            b"a" => self.end_anchor(),
            _ if elements::is_block(name) => {
                if elements::is_heading(name) {
                    self.end_heading();
                }
                self.found.text.break_line();
            }
            _ => {}
        }
    }

    fn text(&mut self, text: &[u8]) {
        let found = &mut self.found;
        match self.raw {
            Some(Raw::Title) => {
                found.title.iter_mut().for_each(|title| title.push(text));
                found.fingerprint.push(text);
            }
            Some(Raw::JsonLd) => {
                found.json_ld.last_mut().into_iter().for_each(|json| json.extend_from_slice(text))
            }
            Some(Raw::Nowhere) => {}
            _ if self.templates > 0 || self.hidden.is_open() || self.foreign.hides_text() => {}
            Some(Raw::Visible) | None => {
                found.fingerprint.push(text);
                if let Some(notice) = &mut found.notice {
                    self.visible += text.iter().filter(|&&byte| byte > b' ').count();
                    match self.visible {
                        ..=NOTICE => notice.push(text),
                        _ => found.notice = None,
                    }
                }
                if let Some(outline) = &mut found.outline {
                    outline.text(found.text.len(), self.nosnippet.is_open());
                }
                if self.wants_text || self.heading_start.is_some() || self.anchor_start.is_some() {
                    found.text.push(text);
                }
            }
        }
    }

    fn is_foreign(&self) -> bool {
        self.foreign.is_current()
    }

    fn is_done(&self) -> bool {
        self.awaited == Some(0)
    }
}

fn keep_first(field: &mut Option<String>, value: &str) {
    if field.is_none() {
        *field = Some(one_line(value)).filter(|value| !value.is_empty());
    }
}

fn has_type(tag: &Tag, wanted: &str) -> bool {
    let media_type = tag.get(Attribute::Type).and_then(|value| value.split(';').next());
    media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case(wanted))
}
