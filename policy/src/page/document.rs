//! A scanned page: its statements, its links and the profile's fields.

use url::Url;

use super::collect::{self, Found};
use super::contacts::Kept;
use super::content::{Content, Image};
use super::likeness::{Likeness, Words};
use super::links::{self, Links, Resolver};
use super::main::Main;
use super::secrets::Secrets;
use super::text::{Text, one_line, shorten};
use super::{cookies, drop_tracking, language, markup};
use crate::base::{Head, Token, host, reference};
use crate::markup::charset;
use crate::profile::{Conduct, Field, Reading};
use crate::reason::Source;
use crate::signals::robots_tag;
use crate::signals::statement::Statement;
use crate::usage::Usage;

/// The most characters in a snippet where the page sets no lower limit.
const SNIPPET: usize = 300;
/// The bytes of text that a snippet is cut from, after masking.
const LEAD: usize = 4096;
/// The most characters in a title, description, heading or list of keywords.
const MAX_LINE: usize = 2048;

/// The result of the one pass over a page. Nothing has been judged yet.
#[derive(Debug)]
pub(crate) struct Document {
    statements: Vec<Statement>,
    title: Option<String>,
    links: Vec<Url>,
    forwards_to: Option<Url>,
    /// The contact details that it may keep, if the profile masks any.
    kept: Option<Kept>,
    content: Content,
    pub fingerprint: u64,
    /// Changes with the main text of an article, and with any word of another page.
    pub gist: u64,
    /// Only under `store.one_copy`.
    pub likeness: Option<Likeness>,
    /// The page of the same site that it names as its original.
    pub canonical: Option<Url>,
    pub feeds: Vec<Url>,
    /// The tag of its declared language.
    pub language: Option<String>,
}

/// The fields that come from the main content.
#[derive(Default)]
struct FromMain {
    snippet: Option<String>,
    main_text: Option<String>,
    published: Option<String>,
    gist: Option<u64>,
}

impl Document {
    pub(crate) fn scan(
        body: &[u8],
        head: &Head,
        url: &Url,
        token: &Token,
        conduct: &Conduct,
    ) -> Self {
        let wants = |field| conduct.fields().contains(&field);
        let (html, encoding) = charset::decode_page(body, head, url);
        let mut found = collect::collect(&html, head, token, conduct);
        let secrets = Secrets::new(head, Some(url), conduct);
        secrets.remove_from_terms(&mut found.statements);
        let base = found.base.as_deref();
        let mut resolver = Resolver::new(url, base, encoding, &secrets, body.len());
        let forward = found.refreshes.resolve(head, url, &mut resolver);
        // A cookie's value that is still in an address would go back to the server, and into the
        // queue and the log.
        let to_follow = |address: Url| {
            let mut address = secrets.without_parameters(address)?;
            address.set_fragment(None);
            drop_tracking(&mut address, conduct);
            Some(address)
        };
        let canonical = original(&found, head, url, &mut resolver).and_then(to_follow);
        let feeds = found.feeds.iter().filter_map(|href| resolver.resolve(href));
        let feeds = feeds.filter_map(to_follow).collect();
        let mut content = addresses(&mut found, &mut resolver, conduct);
        let links = found.anchors.resolve(&mut resolver);
        list_links(&mut content, &links, url, conduct);
        let refresh = forward.iter().map(|forward| forward.target.clone());
        let loaded = refresh.chain(found.frames.resolve(url, &mut resolver));
        let links = links::followed(loaded.collect(), links, to_follow);
        let FromMain { snippet, main_text, published, gist } = from_main(&found, url, conduct);

        let Found {
            statements,
            title,
            text,
            heading,
            description,
            keywords,
            language,
            geo,
            json_ld,
            notice,
            og_title,
            og_description,
            ..
        } = found;
        let title = title.map(Text::finish).filter(|title| !title.is_empty());
        let text = text.finish();
        let notice = notice.map(Text::finish);
        let forwards_to = forward.zip(notice).and_then(|(forward, notice)| {
            let replaces = forward.replaces(
                title.as_deref().unwrap_or_default(),
                &notice,
                description.is_some(),
            );
            let plain = to_follow(forward.target.clone()).filter(|it| links.contains(it))?;
            // A page that leads to itself with a session's id insists on that.
            replaces.then(|| if plain == *url { forward.target } else { plain })
        });
        let graph = [og_title.clone(), og_description.clone()];
        let (title, description) = (title.or(og_title), description.or(og_description));
        let words = Words {
            title: title.as_deref().unwrap_or_default(),
            description: description.as_deref().unwrap_or_default(),
            graph: graph.each_ref().map(|it| it.as_deref().unwrap_or_default()),
            text: &text,
            media: found.media,
        };
        let likeness = conduct.one_copy().then(|| Likeness::new(url, canonical.as_ref(), &words));
        let language = language.or_else(|| head.first("content-language").map(one_line));
        let main_heading = heading.as_deref().filter(|_| found.heading_is_main);
        let kept = conduct
            .mask_contacts()
            .then(|| Kept::on_page(url, title.as_deref(), main_heading, &text));
        let field =
            |field, value: Option<String>| value.filter(|value| wants(field) && !value.is_empty());
        content = Content {
            title,
            description: field(Field::Description, description),
            text: Some(text).filter(|it| (wants(Field::Text) || kept.is_some()) && !it.is_empty()),
            snippet: field(Field::Snippet, snippet),
            main_text: field(Field::MainText, main_text),
            published,
            heading: field(Field::Heading, heading),
            keywords: field(Field::Keywords, keywords),
            language: field(Field::Language, language.clone()),
            robots_meta: wants(Field::RobotsMeta)
                .then(|| robots_meta(&statements, token))
                .flatten(),
            geo: Some(geo).filter(|geo| wants(Field::Geo) && !geo.is_empty()),
            structured_data: wants(Field::StructuredData).then(|| structured_data(&json_ld)),
            cookies: wants(Field::Cookies).then(|| cookies::read(head, host::hostname(url))),
            redirect_target: field(Field::RedirectTarget, forwards_to.clone().map(Into::into)),
            html: wants(Field::Html).then(|| html.into_owned()),
            ..content
        };

        mask_and_cut(&mut content, &secrets, kept.as_ref());
        content.text.take_if(|_| !wants(Field::Text));

        let title = if wants(Field::Title) { content.title.clone() } else { content.title.take() };
        Self {
            statements,
            title,
            links,
            forwards_to,
            kept,
            content,
            fingerprint: found.fingerprint.finish(url),
            gist: gist.unwrap_or(found.fingerprint.all_words()),
            likeness,
            canonical,
            feeds,
            language: language.as_deref().and_then(language::tag),
        }
    }

    /// The deciding headers, then the deciding tags.
    pub(crate) fn statements(&self) -> &[Statement] {
        &self.statements
    }

    /// Masked like the stored one, whether or not the profile stores it.
    pub(crate) fn title(&self) -> Option<&str> {
        self.title.as_deref()
    }

    /// The distinct addresses that may be followed, whatever the page as a whole says: the target
    /// of a refresh, the frames, and the links whose `rel` allows it.
    pub(crate) fn links(&self) -> &[Url] {
        &self.links
    }

    /// Where the page sends its reader, if it stands in for a redirect: its refresh comes within
    /// seconds and may be followed, and the page holds nothing of worth.
    pub(crate) fn forwards_to(&self) -> Option<&Url> {
        self.forwards_to.as_ref()
    }

    /// All that the profile stores of it, before any refusal.
    pub(crate) fn unrestricted(&self) -> &Content {
        &self.content
    }

    pub(crate) fn content(&self, usage: &Usage) -> Content {
        let mut content = self.content.at_most(usage.store());
        content.restrict(usage);
        content
    }

    /// The masked markup of the response that this was scanned from, unless that holds a text or
    /// images that are not kept, or the owner refuses a copy.
    pub(crate) fn markup(
        &self,
        response: (&Head, &[u8]),
        url: &Url,
        usage: &Usage,
        (token, conduct): (&Token, &Conduct),
    ) -> Option<markup::Markup> {
        let is_text = |field: &Field| matches!(field, Field::Text | Field::MainText | Field::Html);
        (conduct.fields().iter().any(is_text) && usage.keeps_copy() && usage.keeps_images())
            .then(|| markup::masked(response, url, self.kept.as_ref(), (token, conduct)))?
    }

    /// Title, links and content, without a copy.
    pub(super) fn into_parts(
        self,
        usage: &Usage,
    ) -> (Vec<Statement>, Option<String>, Vec<Url>, Content) {
        let Self { statements, title, links, mut content, .. } = self;
        content.restrict(usage);
        (statements, title, links, content)
    }
}

fn mask_and_cut(content: &mut Content, secrets: &Secrets, kept: Option<&Kept>) {
    // A soft hyphen is a hint for layout, and would split the word for a search.
    let Content { title, description, heading, snippet, main_text, .. } = content;
    let shown = [title, description, heading, snippet, main_text].into_iter().flatten();
    shown.filter(|it| it.contains('\u{ad}')).for_each(|it| it.retain(|c| c != '\u{ad}'));
    if !secrets.is_empty() {
        content.edit(|text, _| secrets.remove_from(text));
    }
    if let Some(kept) = kept {
        content.mask(kept);
    }
    // Cutting comes after masking, which would not know half an address.
    content.snippet.iter_mut().for_each(|snippet| shorten(snippet, SNIPPET));
    let Content { title, description, heading, keywords, language, .. } = content;
    [title, description, heading, keywords, language]
        .into_iter()
        .flatten()
        .for_each(|line| shorten(line, MAX_LINE));
}

fn from_main(found: &Found, url: &Url, conduct: &Conduct) -> FromMain {
    let Some(outline) = &found.outline else { return FromMain::default() };
    let title = found.title.as_ref().map(Text::as_bytes).unwrap_or_default();
    let main = Main::find(found.text.as_bytes(), outline, title);
    let lead = main.lead(LEAD);
    let published = conduct.fields().contains(&Field::Published).then(|| {
        let (span, byline) = main.surroundings();
        found.dates.day(&found.json_ld, url, span, &byline)
    });
    FromMain {
        snippet: Some(one_line(&lead[..lead.floor_char_boundary(LEAD)])),
        main_text: conduct.fields().contains(&Field::MainText).then(|| main.text()),
        gist: main.gist(),
        published: published.flatten(),
    }
}

/// The canonical address (RFC 6596) of the `Link` header or else the page's head, if it lies within
/// the site.
fn original(found: &Found, head: &Head, url: &Url, resolver: &mut Resolver) -> Option<Url> {
    let in_header = head.all("link").flat_map(reference::links).find_map(|member| {
        let (target, parameters) = member.strip_prefix('<')?.split_once('>')?;
        let mut parameters = parameters.split(';').filter_map(|it| it.split_once('='));
        let rel = parameters.find(|it| it.0.trim().eq_ignore_ascii_case("rel"))?.1;
        let is_canonical = rel.split([' ', '"']).any(|it| it.eq_ignore_ascii_case("canonical"));
        resolver.resolve_against(url, target).filter(|_| is_canonical)
    });
    let href = found.canonical.as_deref().filter(|_| found.canonical_is_in_head);
    let site = |url: &Url| host::site(host::hostname(url)).to_owned();
    in_header.or_else(|| resolver.resolve(href?)).filter(|named| site(named) == site(url))
}

/// The fields that hold an address, apart from the lists of links.
fn addresses(found: &mut Found, resolver: &mut Resolver, conduct: &Conduct) -> Content {
    let wants = |field| conduct.fields().contains(&field);
    let mut resolve = |field, href: Option<&str>| {
        href.filter(|href| wants(field) && !href.trim().is_empty())
            .and_then(|h| resolver.resolve(h))
            .map(String::from)
    };
    let canonical = resolve(Field::Canonical, found.canonical.as_deref());
    let imprint_link = resolve(Field::ImprintLink, found.anchors.imprint());
    let privacy_link = resolve(Field::PrivacyLink, found.anchors.privacy());
    let mut seen = std::collections::BTreeSet::new();
    let images = found.images.iter().filter(|image| seen.insert(*image));
    let images = images.filter_map(|(src, alt)| {
        Some(Image { url: resolve(Field::Images, Some(src))?, alt: alt.clone() })
    });
    let images = wants(Field::Images).then(|| images.collect());
    Content { canonical, imprint_link, privacy_link, images, ..Content::default() }
}

/// The stored lists hold every link, followed or not.
fn list_links(content: &mut Content, links: &Links, page: &Url, conduct: &Conduct) {
    let own = host::hostname(page);
    let site = host::site(own);
    let is_internal = |url: &Url| {
        let hostname = host::hostname(url);
        hostname == own || (host::is_within(hostname, site) && host::site(hostname) == site)
    };
    let list = |field, belongs: &dyn Fn(&Url) -> bool| {
        let urls = links.iter().map(|link| &link.0).filter(|url| belongs(url));
        conduct.fields().contains(&field).then(|| urls.map(|url| url.as_str().to_owned()).collect())
    };
    content.links = list(Field::Links, &|_| true);
    content.internal_links = list(Field::InternalLinks, &is_internal);
    content.external_links = list(Field::ExternalLinks, &|url| !is_internal(url));
}

fn robots_meta(statements: &[Statement], token: &Token) -> Option<String> {
    let tags = statements.iter().filter(|statement| statement.source() == Source::Html);
    let tags = tags.filter(|tag| robots_tag::addresses(tag.name(), token, Reading::Standard));
    Some(tags.map(Statement::value).collect::<Vec<_>>().join(", "))
        .filter(|rules| !rules.is_empty())
}

fn structured_data(scripts: &[Vec<u8>]) -> Vec<String> {
    let scripts =
        scripts.iter().map(|script| script.trim_ascii()).filter(|script| !script.is_empty());
    scripts.map(|script| String::from_utf8_lossy(script).into_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::profile::Profile;

    #[test]
    fn meta_refresh_stands_for_a_redirect_if_it_is_soon_and_all_there_is() {
        let profile = Profile::preset("single-visit").unwrap();
        let (url, token) = ("https://example.com/".parse().unwrap(), "Bot".parse().unwrap());
        let head = Head::new(200, [("set-cookie", "id=9f8e7d6c5b4a")]);
        let article = "Green tea. ".repeat(40);
        for (content, text, path, is_only_refresh) in [
            ("0; url=/de/", "", Some("/de/"), true),
            ("10; url=/de/;id=9f8e7d6c5b4a", "This page has moved.", Some("/de/"), true),
            ("11; url=/de/", "", Some("/de/"), false),
            ("99999999999999999999; url=/de/", "", Some("/de/"), false),
            ("0; url=/no-script", &article, Some("/no-script"), false),
            ("0; url=/9f8e7d6c5b4a/", "", None, false),
            ("0; url=/?id=9f8e7d6c5b4a", "", None, false),
            ("0", "", None, false),
        ] {
            let html = format!("{text}<meta http-equiv=refresh content='{content}'>");
            let page = Document::scan(html.as_bytes(), &head, &url, &token, profile.general());
            assert_eq!(page.links().first().map(Url::path), path, "{content}");
            assert_eq!(page.forwards_to().is_some(), is_only_refresh, "{content}");
        }
    }
}
