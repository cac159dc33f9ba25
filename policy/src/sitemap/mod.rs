//! Sitemaps (sitemaps.org): XML, index, text, RSS and Atom, each plain or gzipped.
//!
//! ```
//! use knigge_policy::Code;
//! use knigge_policy::sitemap::Sitemap;
//!
//! let sitemap = Sitemap::parse(b"<urlset><url><loc>https://example.com/?a=1&amp;b=2</loc></url></urlset>");
//! assert_eq!(sitemap.pages()[0].as_str(), "https://example.com/?a=1&b=2");
//! assert_eq!(sitemap.reason().code(), Code::SitemapRead);
//! ```

use std::borrow::Cow;
use std::io::Read;

use flate2::read::MultiGzDecoder;
use quick_xml::escape::{resolve_xml_entity, unescape};
use quick_xml::events::{BytesStart, Event};
use url::Url;

use crate::markup::charset::xml_encoding;
use crate::reason::{Code, Reason};

const MAX_URLS: usize = 50_000;
const MAX_BYTES: usize = 50 << 20;
/// The protocol allows no more.
const MAX_URL_LENGTH: usize = 2048;
const MAX_DEPTH: usize = 32;
/// Bounds the time spent on a file of entries that are no addresses.
const MAX_ENTRIES: usize = 4 * MAX_URLS;

/// The elements from the root to an address.
const PAGE_PATHS: [&[&str]; 3] =
    [&["urlset", "url", "loc"], &["rss", "channel", "item", "link"], &["feed", "entry", "link"]];
const INDEX_PATH: &[&str] = &["sitemapindex", "sitemap", "loc"];

/// The addresses that one sitemap lists, in its order. They may lie on any host: scope is the
/// caller's to check.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sitemap {
    urls: Vec<Url>,
    is_index: bool,
    entries: usize,
    outcome: Code,
}

impl Sitemap {
    /// Reads up to 50,000 addresses and 50 MiB, after inflating. What came before a limit or any
    /// damage is kept.
    pub fn parse(body: &[u8]) -> Self {
        let mut sitemap =
            Self { urls: Vec::new(), is_index: false, entries: 0, outcome: Code::SitemapRead };
        let (mut bytes, mut is_damaged) = (Cow::Borrowed(body), false);
        if body.starts_with(&[0x1f, 0x8b]) {
            let mut inflated = Vec::new();
            is_damaged = MultiGzDecoder::new(body)
                .take(MAX_BYTES as u64 + 1)
                .read_to_end(&mut inflated)
                .is_err();
            bytes = inflated.into();
        }
        let is_cut = bytes.len() > MAX_BYTES;
        let bytes = &bytes[..bytes.len().min(MAX_BYTES)];
        let text = xml_encoding(bytes).unwrap_or(encoding_rs::UTF_8).decode(bytes).0;
        let read = match text.trim_start() {
            "" => Err(Code::SitemapInvalid),
            xml if xml.starts_with('<') => sitemap.read_xml(xml),
            // The last line of a cut file may be the start of another address.
            lines if is_cut || is_damaged => {
                sitemap.read_lines(&lines[..lines.rfind(['\n', '\r']).unwrap_or(0)])
            }
            lines => sitemap.read_lines(lines),
        };
        sitemap.outcome = match read {
            _ if is_cut => Code::SitemapCut,
            Err(code) => code,
            Ok(()) if is_damaged || (sitemap.urls.is_empty() && sitemap.entries > 0) => {
                Code::SitemapInvalid
            }
            Ok(()) => Code::SitemapRead,
        };
        sitemap
    }

    /// The pages that it lists.
    pub fn pages(&self) -> &[Url] {
        if self.is_index { &[] } else { &self.urls }
    }

    /// The sitemaps that it lists, if it is an index.
    pub fn sitemaps(&self) -> &[Url] {
        if self.is_index { &self.urls } else { &[] }
    }

    /// [`Code::SitemapRead`], [`Code::SitemapCut`] or [`Code::SitemapInvalid`].
    pub fn reason(&self) -> Reason {
        Reason::new(self.outcome)
    }

    fn add(&mut self, address: &str) -> Result<(), Code> {
        let address = address.trim();
        if address.is_empty() {
            return Ok(());
        }
        self.entries += 1;
        // With a byte that could not be decoded, it would be another address than the one meant.
        let is_usable =
            address.len() <= MAX_URL_LENGTH && !address.contains(char::REPLACEMENT_CHARACTER);
        let url = is_usable.then(|| Url::parse(address).ok()).flatten();
        let url = url.filter(|url| {
            matches!(url.scheme(), "http" | "https") && url.as_str().len() <= MAX_URL_LENGTH
        });
        if self.entries > MAX_ENTRIES || (url.is_some() && self.urls.len() == MAX_URLS) {
            return Err(Code::SitemapCut);
        }
        if let Some(mut url) = url {
            url.set_fragment(None);
            self.urls.push(url);
        }
        Ok(())
    }

    fn read_lines(&mut self, text: &str) -> Result<(), Code> {
        text.split(['\n', '\r']).try_for_each(|line| {
            // A spreadsheet adds quotes, and further columns after a tab.
            let cell = line.trim().split('\t').next().unwrap_or_default();
            self.add(cell.strip_prefix('"').and_then(|cell| cell.split('"').next()).unwrap_or(cell))
        })
    }

    /// No entity is ever expanded but XML's own five and character references.
    fn read_xml(&mut self, xml: &str) -> Result<(), Code> {
        let mut reader = quick_xml::Reader::from_str(xml);
        reader.config_mut().allow_dangling_amp = true;
        reader.config_mut().expand_empty_elements = true;
        let (mut path, mut prefix, mut address) = (&[][..], String::new(), String::new());
        // Of the `depth` open elements, the first `on_path` are those of `path`.
        let (mut depth, mut on_path, mut has_children) = (0, 0, false);
        loop {
            let in_address = depth > 0 && depth == path.len() && on_path == depth;
            match reader.read_event().map_err(|_| Code::SitemapInvalid)? {
                Event::Start(_) if depth == MAX_DEPTH => return Err(Code::SitemapInvalid),
                Event::Start(element) => {
                    let (own_prefix, name) =
                        element.name().0.rsplit_once(':').unwrap_or(("", element.name().0));
                    if depth == 0 {
                        let mut paths = PAGE_PATHS.into_iter().chain([INDEX_PATH]);
                        path = paths
                            .find(|path| path[0].eq_ignore_ascii_case(name))
                            .ok_or(Code::SitemapInvalid)?;
                        (self.is_index, prefix) = (path == INDEX_PATH, own_prefix.into());
                    }
                    // Another prefix is another vocabulary, as in `image:loc`.
                    let is_next =
                        path.get(depth).is_some_and(|next| next.eq_ignore_ascii_case(name));
                    if on_path == depth && is_next && own_prefix == prefix {
                        on_path += 1;
                        address = if path[0] == "feed" {
                            atom_link(&element).unwrap_or_default()
                        } else {
                            String::new()
                        };
                    }
                    has_children |= depth > 0;
                    depth += 1;
                }
                Event::End(_) => {
                    if in_address {
                        self.add(&address)?;
                    }
                    depth -= 1;
                    on_path = on_path.min(depth);
                    if depth == 0 {
                        // A feed may have no items, but a list whose entries hold no address is of
                        // another shape.
                        let is_misshapen =
                            has_children && self.entries == 0 && path.last() == Some(&"loc");
                        return if is_misshapen { Err(Code::SitemapInvalid) } else { Ok(()) };
                    }
                }
                Event::Text(text) if in_address => address.push_str(&text),
                Event::CData(text) if in_address => address.push_str(&text),
                Event::GeneralRef(name) if in_address => {
                    match (name.resolve_char_ref(), resolve_xml_entity(&name)) {
                        (Ok(Some(character)), _) => address.push(character),
                        (_, Some(text)) => address.push_str(text),
                        _ => address.extend(["&", &name, ";"]),
                    }
                }
                Event::Eof => return Err(Code::SitemapInvalid),
                _ => {}
            }
        }
    }
}

/// The address of an Atom link to the entry itself (RFC 4287 4.2.7.2).
fn atom_link(element: &BytesStart<'_>) -> Option<String> {
    let attribute =
        |name| element.try_get_attribute(name).ok().flatten().map(|attribute| attribute.value);
    let href =
        attribute("href").filter(|_| attribute("rel").is_none_or(|rel| rel == "alternate"))?;
    Some(unescape(&href).ok()?.into_owned())
}
