//! What is stored of a page, and how that changes.

use serde::{Deserialize, Serialize};
use url::Url;

use super::terms::StorageTerms;
use crate::base::{Digest, Error, Timestamp};
use crate::page::Content;
use crate::profile::{Field, Purpose, Store};
use crate::usage::{Usage, UseLevel};

/// The version of a saved [`Page`].
const FORMAT: u32 = 1;

/// A page, filtered down to what may be stored. It serialises as one flat JSON object.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Page {
    format: u32,
    url: Url,
    fetched: Timestamp,
    status: u16,
    decision: String,
    #[serde(flatten)]
    terms: StorageTerms,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    digest: Option<Digest>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    copies: Vec<Url>,
    #[serde(flatten)]
    content: Content,
    /// The fields that are left over, which only a later release can have written.
    #[serde(flatten)]
    unknown: serde_json::Map<String, serde_json::Value>,
}

impl Page {
    pub(crate) fn new(
        url: Url,
        status: u16,
        decision: String,
        terms: StorageTerms,
        content: Content,
    ) -> Self {
        Self {
            format: FORMAT,
            url,
            fetched: terms.seen,
            status,
            decision,
            terms,
            digest: content.digest(),
            copies: Vec::new(),
            content,
            unknown: Default::default(),
        }
    }

    /// Its address.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// When its content was fetched.
    pub fn fetched(&self) -> Timestamp {
        self.fetched
    }

    /// The HTTP status that it came with.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// The permission under which it was fetched: the site, `#`, and the ticket's number in the
    /// log.
    pub fn decision(&self) -> &str {
        &self.decision
    }

    /// How much of it is kept.
    pub fn store(&self) -> Store {
        self.terms.store
    }

    /// The uses that its owner refuses.
    pub fn refused(&self) -> &[Purpose] {
        &self.terms.refused
    }

    /// Whether it may appear in search results.
    pub fn index(&self) -> bool {
        self.terms.index
    }

    /// The most characters that a result may quote of it, if the site sets a limit.
    pub fn max_snippet(&self) -> Option<u32> {
        self.terms.max_snippet
    }

    /// The ceiling that its owner puts on every use, if there is one.
    pub fn use_level(&self) -> Option<UseLevel> {
        self.terms.use_level
    }

    /// Whether text and data mining is reserved.
    pub fn tdm_reserved(&self) -> bool {
        self.terms.tdm_reserved
    }

    /// The address of the terms on which mining may be licensed.
    pub fn tdm_policy(&self) -> Option<&str> {
        self.terms.tdm_policy.as_deref()
    }

    /// When it must be [reviewed](crate::Engine::review) away, unless a later response confirms it.
    pub fn expires(&self) -> Timestamp {
        self.terms.expires
    }

    /// The fields that the profile lists and the page's signals allow.
    pub fn content(&self) -> &Content {
        &self.content
    }

    /// Changes when, and only when, a field of its [content](Self::content) does, apart from the
    /// response time and the cookies. `None` if it has no content.
    pub fn digest(&self) -> Option<Digest> {
        // The first release wrote none.
        self.digest.or_else(|| self.content.digest())
    }

    /// The other addresses of this page, if it was read from an export.
    pub fn copies(&self) -> &[Url] {
        &self.copies
    }

    /// A [saved](Self::save) page as an export has it: with a digest, and with the addresses of its
    /// copies. The rest stays byte for byte, since an index knows the page
    /// by the spelling of its URL.
    ///
    /// # Errors
    /// If the text is damaged.
    pub fn export(saved: &str, copies: &[Url]) -> Result<String, Error> {
        let mut line = saved.strip_suffix('}').unwrap_or(saved).to_owned();
        // Within a string, the quotes would be escaped.
        if !saved.contains(",\"digest\":")
            && let Some(digest) = Self::load(saved)?.content.digest()
        {
            line += &format!(",\"digest\":\"{digest}\"");
        }
        if !copies.is_empty() {
            line += &format!(",\"copies\":{}", crate::base::json::write(&copies));
        }
        Ok(line + "}")
    }

    /// Applies a [`Change::Amend`].
    pub fn amend(&mut self, amendment: &Amendment) {
        self.terms = amendment.terms.clone();
        if let Some(trim) = &amendment.trim {
            // Masking comes first, since a field that goes may show whose an address is.
            if trim.masks {
                self.content.mask_contacts(&self.url);
            }
            self.content.retain(&trim.fields);
        }
        self.content.restrict(&amendment.usage);
        self.digest = self.content.digest();
    }

    /// The page as versioned JSON.
    pub fn save(&self) -> String {
        crate::base::json::write(self)
    }

    /// Reads what [`save`](Self::save) wrote.
    ///
    /// # Errors
    /// If the text is damaged or comes from a later version.
    pub fn load(json: &str) -> Result<Self, Error> {
        let page: Self = crate::base::json::read("page", json, FORMAT)?;
        crate::base::json::check_format("page", page.format, FORMAT)?;
        match page.unknown.keys().next() {
            Some(field) => Err(crate::base::json::unknown_field("page", field)),
            None => Ok(page),
        }
    }
}

/// New terms for a stored page. Hand it to [`Page::amend`].
#[derive(Debug, Clone)]
pub struct Amendment {
    pub(crate) terms: StorageTerms,
    pub(crate) usage: Usage,
    pub(crate) trim: Option<Trim>,
}

/// What is left of a page under a profile that keeps less than the one that stored it.
#[derive(Debug, Clone)]
pub(crate) struct Trim {
    pub fields: Vec<Field>,
    /// Whether its contact details have yet to be masked.
    pub masks: bool,
}

/// What to do with the stored copy of a page. The enum is exhaustive, since each variant is a duty.
#[derive(Debug, Clone, Default)]
pub enum Change {
    /// Leave it as it is, stored or not.
    #[default]
    Keep,
    /// Store this in its place. For a file of `fetch.media_types` it has no content, and says that
    /// the caller may keep the bytes until they are removed.
    Put(Box<Page>),
    /// Confirm or reduce it.
    Amend(Box<Amendment>),
    /// Erase it.
    Remove,
}
