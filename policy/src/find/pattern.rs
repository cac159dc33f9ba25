//! Where a folded text occurs in another.

use std::ops::Range;

use aho_corasick::AhoCorasick;

use super::fold::{Folded, fold};

#[derive(Debug, Clone)]
pub(super) struct Pattern {
    letters: AhoCorasick,
    /// How many words start after its first.
    gaps: u32,
    /// How often it has an `e` that folding drops.
    dropped: u32,
}

/// Where one byte of a folded text came from. The counts run from the start of the text, so that
/// any match is weighed in constant time.
#[derive(Clone, Default)]
struct Origin {
    written: Range<usize>,
    starts_word: bool,
    is_digit: bool,
    is_umlaut: bool,
    words: u32,
    umlauts_before: u32,
}

impl Pattern {
    /// `None` if the text has no letter or digit.
    pub fn new(text: &str) -> Option<Self> {
        // Written as one word, "Anna Engel" loses an `e` to folding.
        let spellings = [letters(text), letters(&String::from_iter(text.split_whitespace()))];
        if !spellings[0].contains(char::is_alphanumeric) {
            return None;
        }
        let origins = origins(text);
        let mut dropped = 0;
        fold(text, |folded, _| dropped += u32::from(folded == Folded::E));
        let gaps = origins.last()?.words - origins.first()?.words;
        Some(Self { letters: AhoCorasick::new(spellings).ok()?, gaps, dropped })
    }

    /// The places in `text`, in order and apart.
    pub fn find(&self, text: &str) -> Vec<Range<usize>> {
        let letters = letters(text);
        // Few texts match, and only those need the way back.
        if !self.letters.is_match(&letters) {
            return Vec::new();
        }
        let (origins, mut found) = (origins(text), Vec::<Range<usize>>::new());
        for candidate in self.letters.find_overlapping_iter(&letters) {
            let (first, last) = (&origins[candidate.start()], &origins[candidate.end() - 1]);
            let is_apart = found.last().is_none_or(|before| before.end <= first.written.start);
            if is_apart && self.accepts(first, last, origins.get(candidate.end())) {
                found.push(first.written.start..last.written.end);
            }
        }
        found
    }

    /// Folding alone would find "Anna" in "an nation" and "Joe" in "job". So a match with more
    /// gaps than the query, or without one of its `e`, must consist of whole words.
    fn accepts(&self, first: &Origin, last: &Origin, next: Option<&Origin>) -> bool {
        let goes_on = next.filter(|next| !next.starts_word);
        let umlauts = last.umlauts_before + u32::from(last.is_umlaut) - first.umlauts_before;
        let is_loose = last.words - first.words > self.gaps || umlauts < self.dropped;
        // House number 1 is not house number 12.
        let cuts_number = last.is_digit && goes_on.is_some_and(|next| next.is_digit);
        !cuts_number && (!is_loose || first.starts_word && goes_on.is_none())
    }
}

fn letters(text: &str) -> String {
    let mut letters = String::with_capacity(text.len());
    fold(text, |folded, _| {
        if let Folded::Letter(c, _) = folded {
            letters.push(c);
        }
    });
    letters
}

/// One for each byte of [`letters`].
fn origins(text: &str) -> Vec<Origin> {
    let mut origins = Vec::<Origin>::new();
    fold(text, |folded, written| match (folded, origins.last_mut()) {
        (Folded::Letter(c, starts_word), last) => {
            let last = last.cloned().unwrap_or_default();
            let origin = Origin {
                written,
                starts_word,
                is_digit: c.is_ascii_digit(),
                is_umlaut: false,
                words: last.words + u32::from(starts_word),
                umlauts_before: last.umlauts_before + u32::from(last.is_umlaut),
            };
            origins.extend(std::iter::repeat_n(origin, c.len_utf8()));
        }
        (_, Some(last)) if last.written.end >= written.start || folded == Folded::E => {
            last.written.end = written.end;
            last.is_umlaut |= folded != Folded::Accent;
        }
        _ => {}
    });
    origins
}
