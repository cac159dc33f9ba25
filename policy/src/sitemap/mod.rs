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

mod source;
mod xml;

use std::cell::Cell;
use std::io::{BufRead, Read};

use url::Url;

use crate::base::compression::{Compression, End};
use crate::base::{Timestamp, reference};
use crate::reason::{Code, Reason};

const MAX_URLS: usize = 50_000;
const MAX_BYTES: usize = 50 << 20;
/// The most that is held of a file at once: one tag, text or line.
pub(crate) const MAX_PIECE: usize = 4 << 20;
/// All addresses together. That is 335 bytes for each of 50,000, and the queue needs a multiple.
const MAX_URL_BYTES: usize = 16 << 20;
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
    url_bytes: usize,
    outcome: Code,
}

impl Sitemap {
    /// Reads up to 50,000 addresses and 50 MiB, after inflating. What came before a limit or any
    /// damage is kept. A relative address needs an `xml:base`.
    pub fn parse(body: &[u8]) -> Self {
        match Compression::by_signature(body) {
            Some(compression) => Self::read(compression.reader(body), End::Whole, None),
            None => Self::read(body, End::Whole, None),
        }
    }

    /// The same for an inflated body that came from `address`, and that stops at `end`.
    pub(crate) fn read(body: impl Read, end: End, address: Option<&Url>) -> Self {
        let (urls, dates, is_index, is_feed, entries, url_bytes) = Default::default();
        let mut sitemap =
            Self { urls, dates, is_index, is_feed, entries, url_bytes, outcome: Code::SitemapRead };
        let end = Cell::new(end);
        let read = source::with_text(body, &end, |text, is_xml| match is_xml {
            true => xml::read(&mut sitemap, text, address),
            false => sitemap.read_lines(text, &end),
        });
        let end = end.get();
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
        self.url_bytes += url.as_ref().map_or(0, |url| url.as_str().len());
        let is_full = self.urls.len() == MAX_URLS || self.url_bytes > MAX_URL_BYTES;
        if self.entries > MAX_ENTRIES || (url.is_some() && is_full) {
            return Err(Code::SitemapCut);
        }
        if let Some(mut url) = url {
            url.set_fragment(None);
            self.urls.push(url);
            self.dates.push(None);
        }
        Ok(())
    }

    fn read_lines(&mut self, text: &mut dyn BufRead, end: &Cell<End>) -> Result<(), Code> {
        let mut line = Vec::new();
        while let Ok(buffer @ [_, ..]) = text.fill_buf() {
            for piece in buffer.split_inclusive(|byte| b"\r\n".contains(byte)) {
                line.extend(piece);
                if line.len() > MAX_PIECE {
                    return Err(Code::SitemapCut);
                }
                if matches!(piece, [.., b'\r' | b'\n']) {
                    self.add_line(&line)?;
                    line.clear();
                }
            }
            let length = buffer.len();
            text.consume(length);
        }
        // The last line of a cut file may be the start of another address.
        if end.get() == End::Whole { self.add_line(&line) } else { Ok(()) }
    }

    fn add_line(&mut self, line: &[u8]) -> Result<(), Code> {
        // A spreadsheet adds quotes, and further columns after a tab.
        let line = str::from_utf8(line).unwrap_or_default();
        let cell = line.trim().split('\t').next().unwrap_or_default();
        let unquoted = cell.strip_prefix('"').and_then(|cell| cell.split('"').next());
        self.add(unquoted.unwrap_or(cell), None)
    }
}

fn resolve(base: Option<&Url>, address: &str) -> Option<Url> {
    base.map_or_else(|| Url::parse(address).ok(), |base| reference::resolve(base, address))
}
