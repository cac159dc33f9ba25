//! Searching a stored page for a name, a postal address or an email address.
//!
//! ```
//! use knigge_policy::find::Query;
//!
//! let page = r#"{"url": "https://example.com/team", "fetched": "2026-03-03T12:00:00Z",
//!                "text": "Our team\nSales: Erika Müller\nPress: Max Mustermann"}"#;
//! let hit = Query::new("ERIKA MUELLER")?.find(page)?.unwrap();
//! assert_eq!(hit.passages[0].text, "Sales: Erika Müller");
//! # Ok::<(), knigge_policy::Error>(())
//! ```

mod decode;
mod fold;
mod passage;
mod pattern;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Map, Value};
use url::Url;

pub use passage::{Passage, Place};
use pattern::Pattern;

use crate::base::{Error, Timestamp};
use crate::profile::Field;

/// The most characters in a query.
const MAX_LENGTH: usize = 1000;

/// A text to look for, whatever its case, accents, punctuation, white space and escapes.
///
/// It is also found inside a longer word, since an answer that misses a page is worse than one
/// that must be read before it is sent. A number at its end must end there.
#[derive(Debug, Clone)]
pub struct Query {
    text: String,
    pattern: Pattern,
}

/// A page that holds the text of a [`Query`].
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Hit {
    /// Its address.
    pub url: Url,
    /// When its content was fetched.
    pub fetched: Timestamp,
    /// Whether it is withheld from exports.
    #[serde(default)]
    pub restricted: bool,
    /// Where the text stands. Words that several fields repeat are given once.
    #[serde(skip)]
    pub passages: Vec<Passage>,
}

impl Query {
    /// # Errors
    /// If the text has no letter or digit, or over 1,000 characters.
    pub fn new(text: &str) -> Result<Self, Error> {
        if text.chars().count() > MAX_LENGTH {
            return Err(Error::new(format!("the text to find has over {MAX_LENGTH} characters")));
        }
        let pattern = Pattern::new(text)
            .ok_or_else(|| Error::new("the text to find is empty: it needs a letter or a digit"))?;
        Ok(Self { text: passage::one_line(text.trim()), pattern })
    }

    /// The text, on one line.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Searches a page as [`Page::export`](crate::Page::export) writes it: its addresses and all
    /// its content, but no field's name and none of our bookkeeping. The time is linear in its
    /// length.
    ///
    /// # Errors
    /// If the line is damaged.
    pub fn find(&self, line: &str) -> Result<Option<Hit>, Error> {
        let damaged = |error| Error::damaged(format!("a page is damaged: {error}"));
        let page: Map<String, Value> = serde_json::from_str(line).map_err(damaged)?;
        let mut fields =
            Vec::from_iter(page.iter().filter_map(|(key, value)| Some((Place::of(key)?, value))));
        fields.sort_by_key(|(place, _)| *place);
        let mut passages = Vec::new();
        for (place, value) in fields {
            each_string(value, &mut |stored| passages.extend(self.search(place, stored)));
        }
        if passages.is_empty() {
            return Ok(None);
        }
        let mut shown = BTreeSet::new();
        passages.retain(|passage| shown.insert(passage.text.clone()));
        // The snippet runs lines together, and would show the neighbours that a line keeps apart.
        let is_snippet = |passage: &Passage| passage.place == Place::Content(Field::Snippet);
        let is_text =
            |it: &Passage| matches!(it.place, Place::Content(Field::Text | Field::MainText));
        if passages.iter().any(is_text) {
            passages.retain(|passage| !is_snippet(passage));
        }
        Ok(Some(Hit { passages, ..Hit::deserialize(page).map_err(damaged)? }))
    }

    fn search(&self, place: Place, stored: &str) -> Vec<Passage> {
        let text = match place {
            Place::Content(Field::Html) => decode::html(stored).into(),
            Place::Content(Field::StructuredData) => decode::json_values(stored).into(),
            _ => std::borrow::Cow::from(stored),
        };
        let search = |text: &str| Passage::cut(place, text, &self.pattern.find(text));
        let decoded = decode::unescape(&text);
        match search(&decoded) {
            // What looked like an escape may have been none, or the query may hold it too.
            none if none.is_empty() && decoded != text => search(&text),
            found => found,
        }
    }
}

fn each_string(value: &Value, visit: &mut impl FnMut(&str)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter().for_each(|item| each_string(item, visit)),
        Value::Object(map) => map.values().for_each(|item| each_string(item, visit)),
        _ => {}
    }
}
