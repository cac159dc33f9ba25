//! What is stored of a page, and how that changes.

use serde::{Deserialize, Serialize};
use url::Url;

use super::task::Task;
use crate::base::json::is_default;
use crate::base::{Error, Timestamp};
use crate::page::Content;
use crate::profile::{Conduct, Purpose, Store};
use crate::reason::Code;
use crate::signals::preferences::Permission;
use crate::usage::Usage;

/// The version of a saved [`Page`].
const FORMAT: u32 = 1;

/// The terms on which a page is stored. They travel with its task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Held {
    pub store: Store,
    pub index: bool,
    #[serde(default)]
    pub refused: Vec<Purpose>,
    #[serde(default)]
    pub tdm_reserved: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tdm_policy: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_snippet: Option<u32>,
    /// When the page was last fetched or confirmed.
    pub seen: Timestamp,
    pub expires: Timestamp,
}

impl Held {
    pub fn new(usage: &Usage, seen: Timestamp, conduct: &Conduct) -> Self {
        let purposes = [Purpose::Search, Purpose::AiInput, Purpose::AiTrain];
        Self {
            store: usage.store(),
            index: usage.index(),
            refused: purposes
                .into_iter()
                .filter(|purpose| usage.permission(*purpose) == Permission::Refused)
                .collect(),
            tdm_reserved: usage.tdm_reserved(),
            tdm_policy: usage.tdm_policy().map(Into::into),
            max_snippet: usage.max_snippet(),
            seen,
            expires: (seen + conduct.keep_unreachable())
                .min(usage.unavailable_after().unwrap_or(Timestamp::MAX)),
        }
    }

    /// A copy stays under the refusals that it was fetched under. Only a new fetch lifts them.
    pub fn within(mut self, earlier: &Self) -> Self {
        self.store = self.store.min(earlier.store);
        self.index &= earlier.index;
        self.refused.extend(&earlier.refused);
        self.refused.sort_unstable();
        self.refused.dedup();
        self.tdm_reserved |= earlier.tdm_reserved;
        self.tdm_policy = self.tdm_policy.or_else(|| earlier.tdm_policy.clone());
        self.max_snippet = [self.max_snippet, earlier.max_snippet].into_iter().flatten().min();
        self
    }
}

impl Task {
    pub(super) fn held(&self) -> Store {
        self.history.held.as_ref().map_or(Store::None, |held| held.store)
    }
}

/// A page, filtered down to what may be stored. It serialises as one flat JSON object.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Page {
    format: u32,
    url: Url,
    fetched: Timestamp,
    status: u16,
    decision: String,
    #[serde(flatten)]
    terms: Held,
    #[serde(flatten)]
    content: Content,
    /// The fields that are left over, which only a later release can have written.
    #[serde(flatten)]
    unknown: serde_json::Map<String, serde_json::Value>,
}

impl Page {
    pub(super) fn new(
        url: Url,
        status: u16,
        decision: String,
        terms: Held,
        content: Content,
    ) -> Self {
        Self {
            format: FORMAT,
            url,
            fetched: terms.seen,
            status,
            decision,
            terms,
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

    /// Whether text and data mining is reserved.
    pub fn tdm_reserved(&self) -> bool {
        self.terms.tdm_reserved
    }

    /// The address of the terms on which mining may be licensed.
    pub fn tdm_policy(&self) -> Option<&str> {
        self.terms.tdm_policy.as_deref()
    }

    /// When it must be [reviewed](super::Engine::review) away, unless a later response confirms it.
    pub fn expires(&self) -> Timestamp {
        self.terms.expires
    }

    /// The fields that the profile lists and the page's signals allow.
    pub fn content(&self) -> &Content {
        &self.content
    }

    /// Applies a [`Change::Amend`].
    pub fn amend(&mut self, amendment: &Amendment) {
        self.terms = amendment.terms.clone();
        self.content.restrict(&amendment.usage);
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
        let page: Self = crate::base::json::read("page", json)?;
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
    pub(super) terms: Held,
    pub(super) usage: Usage,
}

/// What to do with the stored copy of a page. The enum is exhaustive, since each variant is a duty.
#[derive(Debug, Clone, Default)]
pub enum Change {
    /// Leave it as it is, stored or not.
    #[default]
    Keep,
    /// Store this in its place.
    Put(Box<Page>),
    /// Confirm or reduce it.
    Amend(Box<Amendment>),
    /// Erase it.
    Remove,
}

/// A notice to a search index that less of a page may be kept than before.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Removal {
    keep: Store,
    reason: Code,
    by: Timestamp,
}

impl Removal {
    pub(crate) fn new(keep: Store, reason: Code, conduct: &Conduct, now: Timestamp) -> Self {
        Self { keep, reason, by: now + conduct.delist_within() }
    }

    pub(crate) fn due(&self, by: Timestamp) -> Self {
        Self { by, ..*self }
    }

    /// What may still be kept.
    pub fn keep(&self) -> Store {
        self.keep
    }

    /// Why.
    pub fn reason(&self) -> Code {
        self.reason
    }

    /// When the index must have acted.
    pub fn by(&self) -> Timestamp {
        self.by
    }
}
