//! Recognises a page's refused links as another parser finds and spells them.

use std::collections::BTreeSet;

use encoding_rs::Encoding;
use url::Url;

use super::contacts::{EMAIL, PHONE};
use super::links::Resolver;
use super::plain::Plain;
use super::secrets::{MASK, Secrets};
use super::{drop_tracking, parameters};
use crate::base::host;
use crate::markup::tokens::{self, Attribute, Sink, Tag};
use crate::profile::Conduct;

/// The addresses of one page whose `rel` rules out following them.
#[derive(Debug, Clone, Default)]
pub(crate) struct RefusedLinks(BTreeSet<String>);

impl RefusedLinks {
    /// Takes any element, in a template too, since it is unknown which the caller will follow.
    /// `None` if they are too many to resolve.
    pub(super) fn scan(
        (html, encoding): (&str, &'static Encoding),
        page: &Url,
        secrets: &Secrets,
        conduct: &Conduct,
    ) -> Option<Self> {
        let mut marked = Marked { conduct, base: None, hrefs: BTreeSet::new() };
        tokens::run(html.as_bytes(), &mut marked);
        let mut keys = BTreeSet::new();
        // Some parsers miss a `base` element that comes late.
        for base in BTreeSet::from([None, marked.base.as_deref()]) {
            let mut resolver = Resolver::new(page, base, encoding, secrets, html.len());
            let urls = marked.hrefs.iter().filter_map(|href| resolver.resolve(href));
            keys.extend(urls.map(|url| key(&without_secrets(url))));
            if resolver.is_spent() {
                return None;
            }
        }
        Some(Self(keys))
    }

    /// The address to request for one that was read from the page's masked markup.
    pub(crate) fn screen(&self, url: Url, conduct: &Conduct) -> Option<Url> {
        let mut url = without_secrets(url);
        let written = key(&url);
        drop_tracking(&mut url, conduct);
        let plain = key(&url);
        // With a mask in it, it is not the address that the page named.
        let is_masked = [MASK, EMAIL, PHONE].iter().any(|mask| plain.contains(mask));
        (!is_masked && !self.0.contains(&written) && !self.0.contains(&plain)).then_some(url)
    }
}

fn without_secrets(mut url: Url) -> Url {
    parameters::retain(&mut url, |parameter| !Plain::new(parameter).text.contains(MASK));
    url
}

/// Link extractors escape other characters than a browser does, sort the query, and drop a
/// semicolon with nothing after it.
fn key(url: &Url) -> String {
    let mut pairs = Vec::from_iter(url.query_pairs().map(|(name, value)| name + "=" + value));
    pairs.sort_unstable();
    let path = Plain::new(url.path().trim_end_matches(';')).text;
    format!("{}{path}?{}", host::origin(url), pairs.join("&"))
}

struct Marked<'a> {
    conduct: &'a Conduct,
    base: Option<String>,
    hrefs: BTreeSet<String>,
}

impl Sink for Marked<'_> {
    fn start(&mut self, tag: &Tag) -> bool {
        match tag.get(Attribute::Href).map(str::trim) {
            Some(href) if tag.name() == b"base" => {
                self.base.get_or_insert_with(|| href.into());
            }
            Some(href) if self.conduct.skip_rel().iter().any(|rel| tag.has_rel(rel)) => {
                self.hrefs.insert(href.into());
            }
            _ => {}
        }
        true
    }

    fn end(&mut self, _: &[u8]) {}
    fn text(&mut self, _: &[u8]) {}
}
