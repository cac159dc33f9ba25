//! The words around a match. There are few, since the rest of a page is about other people.

use std::ops::Range;

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use crate::profile::Field;

/// The most characters on either side of a match.
const CONTEXT: usize = 60;

/// The part of a stored page that holds a [`Passage`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Place {
    /// Its address.
    Url,
    /// Another address of the same page.
    Copy,
    /// A field of its content.
    Content(Field),
    /// The address of its terms for mining.
    TdmPolicy,
}

impl Place {
    /// `None` for a key that holds our own bookkeeping.
    pub(super) fn of(key: &str) -> Option<Self> {
        match key {
            "url" => Some(Self::Url),
            "copies" => Some(Self::Copy),
            "tdm_policy" => Some(Self::TdmPolicy),
            _ => Field::deserialize(StrDeserializer::<Error>::new(key)).ok().map(Self::Content),
        }
    }
}

/// A match, with up to 60 characters of its own line on either side.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Passage {
    /// Where it stands.
    pub place: Place,
    /// The words, on one line and without escapes. `…` stands where the line goes on.
    pub text: String,
    matches: Vec<Range<usize>>,
}

impl Passage {
    /// Its text in pieces, of which `true` marks those that match.
    pub fn pieces(&self) -> impl Iterator<Item = (bool, &str)> {
        let edges = self.matches.iter().flat_map(|found| [found.start, found.end]);
        let (starts, ends) = ([0].into_iter().chain(edges.clone()), edges.chain([self.text.len()]));
        let pieces = starts.zip(ends).map(|(start, end)| &self.text[start..end]);
        [false, true].into_iter().cycle().zip(pieces)
    }

    /// Matches that stand close together on a line share a passage.
    pub(super) fn cut(place: Place, text: &str, matches: &[Range<usize>]) -> Vec<Self> {
        let is_close = |one: &Range<usize>, next: &Range<usize>| {
            let between = &text[one.end..next.start];
            between.chars().nth(2 * CONTEXT).is_none() && !between.contains('\n')
        };
        let passage = |group: &[Range<usize>]| {
            let mut at = group[0].start;
            let lead = String::from_iter(context(text[..at].chars().rev()).chars().rev());
            let mut passage = Self { place, text: one_line(&lead), matches: Vec::new() };
            for found in group {
                passage.text += &one_line(&text[at..found.start]);
                let start = passage.text.len();
                passage.text += &one_line(&text[found.clone()]);
                passage.matches.push(start..passage.text.len());
                at = found.end;
            }
            passage.text += &one_line(&context(text[at..].chars()));
            passage
        };
        matches.chunk_by(is_close).map(passage).collect()
    }
}

/// What leads away from a match, up to the end of the line or else of the last whole word.
fn context(chars: impl Iterator<Item = char>) -> String {
    let line = String::from_iter(chars.take_while(|&c| c != '\n').take(CONTEXT + 1));
    match line.char_indices().nth(CONTEXT) {
        None => line.trim_end().into(),
        Some((end, _)) => format!("{}…", &line[..line[..end].rfind(' ').map_or(end, |at| at + 1)]),
    }
}

/// Turns each run of white space into one space.
pub(super) fn one_line(text: &str) -> String {
    let mut chars = Vec::from_iter(text.chars().map(|c| if c.is_whitespace() { ' ' } else { c }));
    chars.dedup_by(|next, before| *next == ' ' && *before == ' ');
    String::from_iter(chars)
}
