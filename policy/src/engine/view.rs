//! A response as far as the code behind the engine may see it.

use std::fmt::Write;
use std::sync::Arc;

use url::Url;

use super::outcome::Outcome;
use super::setup::Setup;
use super::ticket::Answer;
use crate::base::Head;
use crate::page::{Markup, RefusedLinks, Secrets, rebuilt};
use crate::profile::Store;
use crate::response::{Body, Response, ResponseParser};
use crate::sitemap::Sitemap;
use crate::storage::Change;

/// They describe the body as it was sent, or lead on past the engine.
const DROPPED: [&str; 6] = [
    "content-encoding",
    "content-length",
    "transfer-encoding",
    "location",
    "refresh",
    "set-cookie",
];

/// A response without what may not be kept, for code that parses pages itself.
///
/// | The answer | The body |
/// |---|---|
/// | A page whose text is kept | Its markup, with contact details and cookies' values masked |
/// | A page of which less is kept, or nothing | A page made from the kept fields and the links that may be followed |
/// | A file of `fetch.media_types` that may be kept | Its bytes, decoded |
/// | A sitemap or feed | A sitemap of its addresses and dates |
/// | A redirect, an error or a 304 | Empty. A page that only forwards becomes a 302 |
///
/// A page is also rebuilt under `noarchive` or `noimageindex`, if a tag cuts through a contact
/// detail, or if it has too many refused links. Masking hits numbers in scripts, drawings and
/// addresses too, if they look like a phone's.
#[derive(Debug, Clone)]
pub struct View {
    head: Head,
    body: Vec<u8>,
    is_whole: bool,
    links: Links,
    setup: Arc<Setup>,
    hostname: String,
}

#[derive(Debug, Clone)]
enum Links {
    /// It is no page, so an address that the caller comes up with is none of its links.
    Unrelated,
    AllBut(RefusedLinks),
    None,
}

impl View {
    /// `None` for a control file, a failure, a challenge, and a success that was not read.
    pub(super) fn new(
        setup: &Arc<Setup>,
        answer: &Answer,
        outcome: &Outcome,
        response: &Response,
    ) -> Option<Self> {
        let Answer { task, seen, body: parsed, .. } = answer;
        let message = response.message()?;
        let head = &message.head;
        if task.kind().is_control() || outcome.task.is_none() || seen.problem().is_some() {
            return None;
        }
        let (url, token) = (task.url(), &setup.token);
        let conduct = setup.profile.conduct(task.hostname());
        let parser = ResponseParser::plain(url, task.kind(), token, conduct);
        let page = match &outcome.change {
            Change::Put(page) => Some(page),
            _ => None,
        };
        let (mut status, mut is_whole, mut links) = (head.status(), false, Links::Unrelated);
        let (body, own_line) = match parsed {
            _ if seen.is_redirect() => {
                status = if status / 100 == 3 { status } else { 302 };
                let hop = outcome.effects.found.iter().find(|it| it.hops() > 0);
                (Vec::new(), hop.map(|hop| ("location", hop.url().to_string())))
            }
            Body::Page(document) => {
                let is_full = page.is_some_and(|page| page.store() == Store::Full);
                let usage = outcome.usage().filter(|_| is_full);
                let markup = usage.and_then(|usage| {
                    document.markup((head, &parser.decoded(message)), url, usage, (token, conduct))
                });
                is_whole = markup.is_some();
                let content = page.map(|page| page.content());
                let Markup { bytes, charset, refused } = markup.unwrap_or_else(|| {
                    rebuilt(content.unwrap_or(&Default::default()), outcome.links(answer))
                });
                links = if outcome.follows { Links::AllBut(refused) } else { Links::None };
                (bytes, Some(("content-type", format!("text/html; charset={charset}"))))
            }
            Body::File if page.is_some() => {
                is_whole = true;
                (parser.decoded(message).into(), None)
            }
            Body::Sitemap(list) => {
                (xml(list).into(), Some(("content-type", "application/xml".into())))
            }
            _ if status / 100 == 2 => return None,
            _ => (Vec::new(), None),
        };
        let secrets = Secrets::new(head, Some(url), conduct);
        let is_replaced = |name: &str| own_line.as_ref().is_some_and(|own| own.0 == name);
        let lines = head.lines().filter(|line| !DROPPED.contains(&line.0) && !is_replaced(line.0));
        let lines = Vec::from_iter(lines.map(|(name, value)| {
            let mut value = value.to_owned();
            secrets.remove_from(&mut value);
            (name, value)
        }));
        let head = Head::new(status, lines.into_iter().chain(own_line));
        let (setup, hostname) = (setup.clone(), task.hostname().into());
        Some(Self { head, body, is_whole, links, setup, hostname })
    }

    /// The status, and the headers without cookies. A `Location` is there only if it may be
    /// followed.
    pub fn head(&self) -> &Head {
        &self.head
    }

    /// The body, without any Content-Encoding.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// Whether the body is the server's own, apart from masks.
    pub fn is_whole(&self) -> bool {
        self.is_whole
    }

    /// What to ask about in place of an address that was read from the body: the same without
    /// tracking parameters. `None` if the page or the profile refuses that link, or all links.
    pub fn follow(&self, url: &Url) -> Option<Url> {
        match &self.links {
            _ if !matches!(url.scheme(), "http" | "https") => None,
            Links::Unrelated => Some(url.clone()),
            Links::AllBut(refused) => {
                refused.screen(url.clone(), self.setup.profile.conduct(&self.hostname))
            }
            Links::None => None,
        }
    }
}

/// A feed's articles are left out, since nothing has judged them.
fn xml(list: &Sitemap) -> String {
    let (root, entry) =
        if list.is_index() { ("sitemapindex", "sitemap") } else { ("urlset", "url") };
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
         <{root} xmlns=\"http://www.sitemaps.org/schemas/sitemap/0.9\">\n"
    );
    for (url, date) in list.entries() {
        let date = date.map(|date| format!("<lastmod>{date:.0}</lastmod>")).unwrap_or_default();
        let url = quick_xml::escape::escape(url.as_str());
        let _ = writeln!(xml, "<{entry}><loc>{url}</loc>{date}</{entry}>");
    }
    xml + "</" + root + ">\n"
}
