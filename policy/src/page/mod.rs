//! One linear pass over an HTML page, which yields its signals, its links and the fields that a
//! profile stores.
//!
//! ```
//! use knigge_policy::page::HtmlPage;
//! use knigge_policy::{Head, Profile, Store, Timestamp};
//!
//! let (profile, token) = (Profile::preset("search-index")?, "ExampleBot".parse()?);
//! let head = Head::new(200, [("Content-Type", "text/html"), ("tdm-reservation", "1")]);
//! let body = br#"<title>Tea</title><p>Green. <a href="more">More</a> <a href="/ad" rel="sponsored">Ad</a>"#;
//! let url = "https://example.com/tea/".parse()?;
//! let now: Timestamp = "2026-03-03T12:00:00Z".parse()?;
//!
//! let page = HtmlPage::read(body, &head, &url, &token, profile.general(), now);
//! assert_eq!(page.usage().store(), Store::Metadata);
//! assert_eq!((page.content().title(), page.content().text()), (Some("Tea"), None));
//! assert_eq!(page.links(), ["https://example.com/tea/more".parse()?]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod collect;
mod contacts;
mod content;
mod cookies;
mod document;
mod elements;
mod fingerprint;
pub(crate) mod language;
mod likeness;
mod links;
mod main;
mod markup;
mod parameters;
mod plain;
mod published;
mod refresh;
mod refused;
mod remask;
mod search;
mod secrets;
pub(crate) mod statements;
mod text;
mod topic;

use url::Url;

pub use content::Content;
pub(crate) use document::Document;
pub(crate) use fingerprint::shape;
pub(crate) use likeness::Likeness;
pub(crate) use markup::{Markup, rebuilt};
pub(crate) use parameters::drop_tracking;
pub(crate) use refused::RefusedLinks;
pub(crate) use secrets::Secrets;

use crate::base::{Head, Timestamp, Token};
use crate::profile::Conduct;
use crate::signals::statement::Statement;
use crate::usage::{self, Evidence, FileState, Form, Usage};

/// One HTML response, judged by its own headers and tags. The engine also weighs robots.txt and
/// tdmrep.json.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HtmlPage {
    statements: Vec<Statement>,
    usage: Usage,
    title: Option<String>,
    links: Vec<Url>,
    content: Content,
}

impl HtmlPage {
    /// Reads a body whose content coding has been undone. [Rule out a
    /// challenge](crate::signals::challenge) first.
    pub fn read(
        body: &[u8],
        head: &Head,
        url: &Url,
        token: &Token,
        conduct: &Conduct,
        now: Timestamp,
    ) -> Self {
        let document = Document::scan(body, head, url, token, conduct);
        let (robots, tdmrep, statements) =
            (FileState::NotChecked, FileState::NotChecked, Some(document.statements()));
        let usage = usage::judge(&Evidence {
            url,
            token,
            conduct,
            robots,
            tdmrep,
            statements,
            form: Form::Html,
            now,
        });
        let is_wanted = language::is_stored(document.language.as_deref(), conduct);
        let (statements, title, mut links, content) = document.into_parts(&usage);
        let content = if is_wanted { content } else { Content::default() };
        if !usage.follow() {
            links.clear();
        }
        Self { statements, usage, title, links, content }
    }

    /// What the page may be used for, and why.
    pub fn usage(&self) -> &Usage {
        &self.usage
    }

    /// The headers and tags that [`usage`](Self::usage) rests on.
    pub fn statements(&self) -> &[Statement] {
        &self.statements
    }

    /// The page's title, even if it may not be stored.
    pub fn title(&self) -> Option<&str> {
        self.title.as_deref()
    }

    /// The links that the page lets us follow: absolute, http or https, without a fragment or
    /// tracking parameters, each once. The target of a refresh comes first, then the frames, then
    /// the others in order.
    pub fn links(&self) -> &[Url] {
        &self.links
    }

    /// What may be stored. Nothing, in a language that the profile does not store.
    pub fn content(&self) -> &Content {
        &self.content
    }
}
