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

mod xml;

use std::borrow::Cow;

use url::Url;

use crate::base::compression::{Compression, End};
use crate::base::{Timestamp, reference};
use crate::markup::charset::xml_encoding;
use crate::reason::{Code, Reason};

const MAX_URLS: usize = 50_000;
pub(crate) const MAX_BYTES: usize = 50 << 20;
/// The protocol allows no more.
const MAX_URL_LENGTH: usize = 2048;
/// Bounds the time spent on a file of entries that are no addresses.
const MAX_ENTRIES: usize = 4 * MAX_URLS;

/// The addresses that one sitemap lists, in its order. They may lie on any host: scope is the
/// caller's to check.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sitemap {
    urls: Vec<Url>,
    /// When each is said to have appeared or last changed.
    dates: Vec<Option<Timestamp>>,
    is_index: bool,
    is_feed: bool,
    entries: usize,
    outcome: Code,
}

impl Sitemap {
    /// Reads up to 50,000 addresses and 50 MiB, after inflating. What came before a limit or any
    /// damage is kept. A relative address needs an `xml:base`.
    pub fn parse(body: &[u8]) -> Self {
        Self::read(body, End::Whole, None)
    }

    /// The same for a body that came from `address`, and that stops at `end`.
    pub(crate) fn read(body: &[u8], end: End, address: Option<&Url>) -> Self {
        let (urls, dates, is_index, is_feed, entries) = Default::default();
        let mut sitemap =
            Self { urls, dates, is_index, is_feed, entries, outcome: Code::SitemapRead };
        let (bytes, own_end) = match Compression::by_signature(body) {
            Some(compression) => {
                let (bytes, end) = compression.undo(body, MAX_BYTES);
                (Cow::Owned(bytes), end)
            }
            None => (body.into(), if body.len() > MAX_BYTES { End::Cut } else { End::Whole }),
        };
        let end = if end == End::Whole { own_end } else { end };
        let bytes = &bytes[..bytes.len().min(MAX_BYTES)];
        let text = xml_encoding(bytes).unwrap_or(encoding_rs::UTF_8).decode(bytes).0;
        let read = match text.trim_start() {
            "" => Err(Code::SitemapInvalid),
            xml if xml.starts_with('<') => xml::read(&mut sitemap, xml, address),
            lines if end == End::Whole => sitemap.read_lines(lines),
            // The last line of a cut file may be the start of another address.
            lines => sitemap.read_lines(&lines[..lines.rfind(['\n', '\r']).unwrap_or(0)]),
        };
        sitemap.outcome = match read {
            _ if end == End::Cut => Code::SitemapCut,
            Err(code) => code,
            Ok(()) if end == End::Broken || (sitemap.urls.is_empty() && sitemap.entries > 0) => {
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

    /// Each address, with the time at which it is said to have appeared or last changed.
    pub fn entries(&self) -> impl Iterator<Item = (&Url, Option<Timestamp>)> {
        self.urls.iter().zip(self.dates.iter().copied())
    }

    pub(crate) fn is_index(&self) -> bool {
        self.is_index
    }

    pub(crate) fn is_feed(&self) -> bool {
        self.is_feed
    }

    pub(crate) fn filter_map(&mut self, mut change: impl FnMut(Url) -> Option<Url>) {
        let entries =
            std::mem::take(&mut self.urls).into_iter().zip(std::mem::take(&mut self.dates));
        (self.urls, self.dates) =
            entries.filter_map(|(url, date)| Some((change(url)?, date))).unzip();
    }

    fn add(&mut self, address: &str, base: Option<&Url>) -> Result<(), Code> {
        let address = address.trim();
        if address.is_empty() {
            return Ok(());
        }
        self.entries += 1;
        // With a byte that could not be decoded, it would be another address than the one meant.
        let is_usable =
            address.len() <= MAX_URL_LENGTH && !address.contains(char::REPLACEMENT_CHARACTER);
        let url = is_usable.then(|| resolve(base, address)).flatten();
        let url = url.filter(|url| {
            matches!(url.scheme(), "http" | "https") && url.as_str().len() <= MAX_URL_LENGTH
        });
        if self.entries > MAX_ENTRIES || (url.is_some() && self.urls.len() == MAX_URLS) {
            return Err(Code::SitemapCut);
        }
        if let Some(mut url) = url {
            url.set_fragment(None);
            self.urls.push(url);
            self.dates.push(None);
        }
        Ok(())
    }

    fn read_lines(&mut self, text: &str) -> Result<(), Code> {
        text.split(['\n', '\r']).try_for_each(|line| {
            // A spreadsheet adds quotes, and further columns after a tab.
            let cell = line.trim().split('\t').next().unwrap_or_default();
            let unquoted = cell.strip_prefix('"').and_then(|cell| cell.split('"').next());
            self.add(unquoted.unwrap_or(cell), None)
        })
    }
}

fn resolve(base: Option<&Url>, address: &str) -> Option<Url> {
    base.map_or_else(|| Url::parse(address).ok(), |base| reference::resolve(base, address))
}
