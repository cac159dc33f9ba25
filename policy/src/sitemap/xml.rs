//! The lists that are XML: sitemaps, their indexes, RSS and Atom.

use std::io::{BufRead, Read, Take};

use quick_xml::Reader;
use quick_xml::escape::{resolve_xml_entity, unescape};
use quick_xml::events::{BytesStart, Event};
use url::Url;

use super::{MAX_PIECE, MAX_URL_LENGTH, Sitemap};
use crate::base::date;
use crate::reason::Code;

const MAX_DEPTH: usize = 32;
/// The most that is kept of a tag's name, an attribute or an element's text. It leaves room for
/// white space around the longest address.
const MAX_TEXT: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Pages,
    Index,
    Rss,
    /// RSS 1.0 and 0.90.
    Rdf,
    Atom,
}

/// Each with the elements from the root to an address.
const FORMATS: [(Format, &[&str]); 5] = [
    (Format::Pages, &["urlset", "url", "loc"]),
    (Format::Index, &["sitemapindex", "sitemap", "loc"]),
    (Format::Rss, &["rss", "channel", "item", "link"]),
    (Format::Rdf, &["rdf", "item", "link"]),
    (Format::Atom, &["feed", "entry", "link"]),
];

/// The elements that date an entry: of sitemaps, Google News, RSS, Dublin Core and Atom.
const DATES: [&str; 6] = ["lastmod", "publication_date", "pubDate", "date", "updated", "published"];
/// No more of them are read for one entry.
const MAX_DATES: usize = 3;

/// An open element on the way to an address.
struct Step {
    prefix: String,
    /// Its `xml:base`. It is resolved only for an address, which bounds the work.
    base: Option<String>,
}

struct Walk<'a> {
    sitemap: &'a mut Sitemap,
    own_address: Option<&'a Url>,
    format: Format,
    path: &'static [&'static str],
    steps: Vec<Step>,
    depth: usize,
    address: String,
    in_guid: bool,
    /// What stands in for an entry's link, until it turns out to have one.
    permalink: Option<String>,
    has_link: bool,
    /// The texts of the open entry's dates, and whether the last is still being read.
    dates: Vec<String>,
    in_date: bool,
    /// How many addresses came before the open entry.
    earlier: usize,
}

/// No entity is ever expanded but XML's own five and character references.
pub(super) fn read(
    sitemap: &mut Sitemap,
    xml: &mut dyn BufRead,
    own_address: Option<&Url>,
) -> Result<(), Code> {
    let (mut reader, mut buffer) = (Reader::from_reader(xml.take(0)), Vec::new());
    reader.config_mut().allow_dangling_amp = true;
    reader.config_mut().expand_empty_elements = true;
    let root = loop {
        match next(&mut reader, &mut buffer)? {
            Event::Start(root) => break root.into_owned(),
            Event::Eof => return Err(Code::SitemapInvalid),
            _ => {}
        }
    };
    let is_root = |it: &(Format, &[&str])| it.1[0].eq_ignore_ascii_case(names(&root).1);
    let (format, path) = FORMATS.into_iter().find(is_root).ok_or(Code::SitemapInvalid)?;
    sitemap.is_index = format == Format::Index;
    sitemap.is_feed = !matches!(format, Format::Pages | Format::Index);
    let (steps, address, permalink, in_guid, has_link, dates, in_date, earlier) =
        Default::default();
    let mut walk = Walk {
        sitemap,
        own_address,
        format,
        path,
        steps,
        depth: 0,
        address,
        in_guid,
        permalink,
        has_link,
        dates,
        in_date,
        earlier,
    };
    walk.open(&root);
    let mut has_children = false;
    while walk.depth > 0 {
        let in_address = walk.depth == path.len() && walk.steps.len() == walk.depth;
        match next(&mut reader, &mut buffer)? {
            Event::Start(_) if walk.depth == MAX_DEPTH => return Err(Code::SitemapInvalid),
            Event::Start(element) => {
                walk.open(&element);
                has_children = true;
            }
            Event::End(_) => walk.close()?,
            Event::Text(text) if in_address => push(&mut walk.address, &text),
            Event::CData(text) if in_address => push(&mut walk.address, &text),
            Event::Text(text) if walk.in_date => walk.push_date(&text),
            Event::CData(text) if walk.in_date => walk.push_date(&text),
            Event::GeneralRef(name) if walk.in_date => {
                // Some writers escape the sign of the time zone.
                walk.push_date(&String::from_iter(name.resolve_char_ref().ok().flatten()));
            }
            Event::GeneralRef(name) if in_address => {
                let text = match (name.resolve_char_ref(), resolve_xml_entity(&name)) {
                    (Ok(Some(character)), _) => character.into(),
                    (_, Some(text)) => text.into(),
                    _ => ["&", &name, ";"].concat(),
                };
                push(&mut walk.address, &text);
            }
            Event::Eof => return Err(Code::SitemapInvalid),
            _ => {}
        }
    }
    // A feed may have no items, but a list whose entries hold no address is of another shape.
    let is_misshapen = has_children && walk.sitemap.entries == 0 && !walk.sitemap.is_feed;
    if is_misshapen { Err(Code::SitemapInvalid) } else { Ok(()) }
}

fn next<'b>(
    reader: &mut Reader<Take<impl BufRead>>,
    buffer: &'b mut Vec<u8>,
) -> Result<Event<'b>, Code> {
    buffer.clear();
    reader.get_mut().set_limit(MAX_PIECE as u64);
    match reader.read_event_into(buffer) {
        _ if reader.get_ref().limit() == 0 => Err(Code::SitemapCut),
        // The reader keeps the name of each open element.
        Ok(Event::Start(tag)) if tag.name().0.len() > MAX_TEXT => Err(Code::SitemapInvalid),
        event => event.map_err(|_| Code::SitemapInvalid),
    }
}

/// Text that grows too long gets the mark of a byte that could not be read, so that its start does
/// not pass for the whole.
fn push(text: &mut String, more: &str) {
    if text.len() + more.len() <= MAX_TEXT {
        text.push_str(more);
    } else if !text.ends_with(char::REPLACEMENT_CHARACTER) {
        text.push(char::REPLACEMENT_CHARACTER);
    }
}

impl Walk<'_> {
    fn push_date(&mut self, text: &str) {
        self.dates.last_mut().into_iter().for_each(|date| push(date, &text.replace('\u{a0}', " ")));
    }

    fn open(&mut self, element: &BytesStart<'_>) {
        let (prefix, name) = names(element);
        let level = self.depth;
        self.depth += 1;
        // Deeper in an entry stand the dates of its videos and its source, but also Google News's.
        let is_entrys_own = level == self.steps.len() || prefix == "news";
        self.in_date = self.steps.len() + 1 == self.path.len()
            && is_entrys_own
            && self.dates.len() < MAX_DATES
            && DATES.iter().any(|date| date.eq_ignore_ascii_case(name));
        self.dates.extend(self.in_date.then(String::new));
        let Some(expected) = self.path.get(level).filter(|_| self.steps.len() == level) else {
            return;
        };
        let is_address = self.depth == self.path.len();
        // RSS 2.0, `guid`: it is the item's address unless it says otherwise.
        let is_guid = is_address && self.format == Format::Rss && name.eq_ignore_ascii_case("guid");
        // Another prefix is another vocabulary, as in `image:loc`. Only RDF's root has its own.
        let is_ours = self.steps.last().is_none_or(|parent| parent.prefix == prefix)
            || (self.format, level) == (Format::Rdf, 1);
        let is_wanted = match is_guid {
            true => attribute(element, "isPermaLink").is_none_or(|it| !is_false(&it)),
            false => expected.eq_ignore_ascii_case(name),
        };
        if !is_ours || !is_wanted {
            return;
        }
        self.steps.push(Step { prefix: prefix.into(), base: attribute(element, "xml:base") });
        if is_address {
            self.in_guid = is_guid;
            let link = (self.format == Format::Atom).then(|| atom_link(element)).flatten();
            self.address = link.unwrap_or_default();
        } else {
            // RSS 1.0 5.5: an item is named by its link.
            self.permalink = attribute(element, "rdf:about").filter(|_| self.format == Format::Rdf);
            (self.has_link, self.earlier) = (false, self.sitemap.urls.len());
        }
    }

    fn close(&mut self) -> Result<(), Code> {
        self.in_date = false;
        if self.steps.len() == self.depth {
            let address = std::mem::take(&mut self.address);
            match self.path.len() - self.depth {
                0 if self.in_guid => self.permalink = Some(address),
                0 => {
                    self.has_link |= !address.trim().is_empty();
                    // The sitemaps protocol demands whole addresses. A path leaves no doubt, but
                    // `example.com/a` would become one.
                    let is_relative = self.sitemap.is_feed || address.trim_start().starts_with('/');
                    let base = (is_relative && !address.is_empty()).then(|| self.base()).flatten();
                    self.sitemap.add(&address, base.as_ref())?;
                }
                // Many a guid is a bare number, whatever it says of itself.
                1 => {
                    let permalink = self.permalink.take().filter(|_| !self.has_link);
                    self.sitemap.add(&permalink.unwrap_or_default(), None)?;
                    if let added @ [_, ..] = &mut self.sitemap.dates[self.earlier..] {
                        added.fill(self.dates.iter().filter_map(|text| date::read(text)).max());
                    }
                    self.dates.clear();
                }
                _ => {}
            }
            self.steps.pop();
        }
        self.depth -= 1;
        Ok(())
    }

    /// RFC 4287 2.
    fn base(&self) -> Option<Url> {
        let mut stated = self.steps.iter().filter_map(|step| step.base.as_deref());
        stated.try_fold(self.own_address.cloned(), |outer, base| {
            let is_short = base.len() <= MAX_URL_LENGTH;
            is_short.then(|| super::resolve(outer.as_ref(), base))
        })?
    }
}

/// The prefix and the local name.
fn names<'a>(element: &'a BytesStart<'_>) -> (&'a str, &'a str) {
    element.name().0.rsplit_once(':').unwrap_or(("", element.name().0))
}

fn attribute(element: &BytesStart<'_>, name: &str) -> Option<String> {
    let mut attributes = element.attributes();
    // Looking for repeated names would be quadratic.
    let found =
        attributes.with_checks(false).flatten().find(|it| it.key.0.eq_ignore_ascii_case(name));
    let (value, mut text) = (found?.value, String::new());
    push(&mut text, unescape(&value).as_deref().unwrap_or(&value));
    Some(text)
}

fn is_false(value: &str) -> bool {
    value.trim().eq_ignore_ascii_case("false")
}

/// The address of an Atom link to the entry itself (RFC 4287 4.2.7.2).
fn atom_link(element: &BytesStart<'_>) -> Option<String> {
    let is_alternate = |rel: String| {
        rel.trim_start_matches("http://www.iana.org/assignments/relation/") == "alternate"
    };
    attribute(element, "href").filter(|_| attribute(element, "rel").is_none_or(is_alternate))
}
