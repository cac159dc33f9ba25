//! A page's links: gathered as written, then resolved once the base is known.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};
use url::Url;

use super::secrets::Secrets;
use super::topic::Topic;
use crate::base::{host, reference};

const MAX_LINKS: usize = 50_000;
const MAX_FRAMES: usize = 100;
const MAX_URL_LENGTH: usize = 8192;
/// The bytes that resolving may read for a page, and for each of its bytes. An address costs its
/// own length and that of the base, so a long base cannot make a small page a large record.
const BUDGET: (usize, usize) = (1 << 20, 8);

/// Turns a page's addresses into absolute ones, without a session's id.
pub(super) struct Resolver<'a> {
    base: Url,
    encoding: &'static Encoding,
    secrets: &'a Secrets,
    budget: usize,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(
        page: &Url,
        base: Option<&str>,
        encoding: &'static Encoding,
        secrets: &'a Secrets,
        page_bytes: usize,
    ) -> Self {
        let budget = BUDGET.0 + BUDGET.1 * page_bytes;
        let base = base.filter(|base| base.len() <= MAX_URL_LENGTH);
        let base = base
            .and_then(|base| reference::resolve(page, base))
            .filter(|base| !base.cannot_be_a_base());
        Self {
            base: base.unwrap_or_else(|| page.clone()),
            encoding: encoding.output_encoding(),
            secrets,
            budget,
        }
    }

    /// `None` unless it is an http or https address within the limits.
    pub(super) fn resolve(&mut self, href: &str) -> Option<Url> {
        self.budget = self.budget.saturating_sub(self.base.as_str().len() + href.len());
        if self.is_spent() { None } else { self.resolve_against(&self.base, href) }
    }

    /// The same against another base, and outside the budget.
    pub(super) fn resolve_against(&self, base: &Url, href: &str) -> Option<Url> {
        if href.len() > MAX_URL_LENGTH {
            return None;
        }
        // A query is sent in the page's own encoding (URL standard, "query state").
        let encoding = self.encoding;
        let encode: &dyn Fn(&str) -> Cow<'_, [u8]> = &|query| encoding.encode(query).0;
        let mut url = reference::resolve_encoded(base, href, (encoding != UTF_8).then_some(encode))
            .filter(|url| matches!(url.scheme(), "http" | "https"))?;
        self.secrets.drop_parameters(&mut url);
        (url.as_str().len() <= MAX_URL_LENGTH).then_some(url)
    }

    pub(super) fn is_spent(&self) -> bool {
        self.budget == 0
    }
}

/// The best link so far to a page on one topic: its `href`, and whether its text names the topic or
/// only its address.
type Candidate = Option<(String, bool)>;

/// The `href` of each `a` and `area`.
#[derive(Debug, Default)]
pub(super) struct Anchors {
    hrefs: String,
    /// Each one's place in `hrefs`, without its fragment, and whether its `rel` rules out following
    /// it.
    list: Vec<(Range<usize>, bool)>,
    labelled: String,
    imprint: Candidate,
    privacy: Candidate,
}

/// A page's distinct links in order, each with whether it may be followed.
pub(super) type Links = Vec<(Url, bool)>;

impl Anchors {
    pub(super) fn add(&mut self, href: &str, is_skipped: bool) {
        let href = href.trim_matches(|c| c <= ' ');
        // An empty address or a bare fragment leads nowhere new.
        let end = href
            .find('#')
            .map_or(href.len(), |hash| hash + usize::from(href[..hash].ends_with(' ')));
        if end > 0 {
            self.list.push((self.hrefs.len()..self.hrefs.len() + end, is_skipped));
            self.hrefs.push_str(&href[..end]);
        }
    }

    /// Notes whether a link's address names the imprint or the privacy notice.
    pub(super) fn label_address(&mut self, href: &str) {
        href.clone_into(&mut self.labelled);
        self.propose(Topic::of_path(href.split(['?', '#']).next().unwrap_or_default()), false);
    }

    /// The same for the text of the link that was last passed to [`Self::label_address`].
    pub(super) fn label_text(&mut self, text: &str) {
        self.propose(Topic::of_label(text), true);
    }

    fn propose(&mut self, topic: Option<Topic>, by_text: bool) {
        let candidates = match topic {
            Some(Topic::Imprint) => [Some(&mut self.imprint), None],
            Some(Topic::Privacy) => [None, Some(&mut self.privacy)],
            Some(Topic::ImprintAndPrivacy) => [Some(&mut self.imprint), Some(&mut self.privacy)],
            _ => return,
        };
        let href = self.labelled.trim();
        let leads_somewhere = !matches!(href, "" | "#")
            && !href.starts_with("javascript:")
            && !href.starts_with("mailto:");
        for candidate in candidates.into_iter().flatten() {
            if leads_somewhere && candidate.as_ref().is_none_or(|best| by_text && !best.1) {
                *candidate = Some((href.into(), by_text));
            }
        }
    }

    pub(super) fn imprint(&self) -> Option<&str> {
        self.imprint.as_ref().map(|best| best.0.as_str())
    }

    pub(super) fn privacy(&self) -> Option<&str> {
        self.privacy.as_ref().map(|best| best.0.as_str())
    }

    pub(super) fn resolve(&self, resolver: &mut Resolver) -> Links {
        let mut seen = BTreeSet::new();
        let mut resolved = Vec::new();
        // Those not to be followed go first, so that no limit can hide one of them behind a plain
        // twin.
        for wanted in [true, false] {
            for (place, (span, is_skipped)) in
                self.list.iter().enumerate().filter(|entry| entry.1.1 == wanted)
            {
                let href = &self.hrefs[span.clone()];
                if resolved.len() == MAX_LINKS || resolver.is_spent() {
                    break;
                }
                if seen.insert((href.len(), href))
                    && let Some(mut url) = resolver.resolve(href)
                {
                    url.set_fragment(None);
                    resolved.push((place, url, !is_skipped));
                }
            }
        }
        keep_firsts(&mut resolved, |link| &link.1);
        resolved.sort_by_key(|link| link.0);
        resolved.into_iter().map(|(_, url, follow)| (url, follow)).collect()
    }
}

/// The `src` of each `frame` and `iframe`, and whether it is the latter.
#[derive(Debug, Default)]
pub(super) struct Frames(Vec<(String, bool)>);

impl Frames {
    pub(super) fn add(&mut self, src: &str, is_inline: bool) {
        let src = src.trim_matches(|c| c <= ' ');
        if !src.is_empty() && !src.starts_with('#') && self.0.len() < MAX_FRAMES {
            self.0.push((src.into(), is_inline));
        }
    }

    /// An `iframe` from another host is left out. It is a player, a map or an advertisement, whose
    /// owner did not offer it as a page. A `frame` always counts, since a frameset has no other
    /// content.
    pub(super) fn resolve(&self, page: &Url, resolver: &mut Resolver) -> Vec<Url> {
        let frame = |(src, is_inline): &(String, bool)| {
            let mut url = resolver.resolve(src)?;
            url.set_fragment(None);
            (!is_inline || host::hostname(&url) == host::hostname(page)).then_some(url)
        };
        self.0.iter().filter_map(frame).collect()
    }
}

/// The links that may be followed, after the addresses that the page loads by itself, as `clean`
/// makes them and each once. A link that is not to be followed rules out its address for all.
pub(super) fn followed(
    loaded: Vec<Url>,
    links: Links,
    clean: impl Fn(Url) -> Option<Url>,
) -> Vec<Url> {
    let (plain, skipped): (Links, Links) = links.into_iter().partition(|link| link.1);
    let skipped = BTreeSet::from_iter(skipped.into_iter().map(|link| link.0));
    let all = loaded.into_iter().chain(plain.into_iter().map(|link| link.0));
    let cleaned = all.filter(|url| !skipped.contains(url)).filter_map(clean);
    let mut urls = Vec::from_iter(cleaned.filter(|url| !skipped.contains(url)));
    keep_firsts(&mut urls, |url| url);
    urls
}

/// Drops each item whose address an earlier one has.
fn keep_firsts<T>(items: &mut Vec<T>, url: impl Fn(&T) -> &Url) {
    let mut seen = BTreeSet::new();
    // Most addresses differ in length, which is quicker to compare.
    let keys = items.iter().map(|item| (url(item).as_str().len(), url(item).as_str()));
    let mut is_first = Vec::from_iter(keys.map(|key| seen.insert(key))).into_iter();
    items.retain(|_| is_first.next() == Some(true));
}
