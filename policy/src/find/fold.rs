//! Reduces text to the letters and digits that its spellings have in common.

use std::ops::Range;

use icu_normalizer::DecomposingNormalizerBorrowed;
use icu_properties::CodePointMapData;
use icu_properties::props::GeneralCategory;

/// From here on, scripts put no space between words, so one that is there means nothing.
const UNSPACED: char = '\u{2e80}';

/// What a written character, or a part of one, comes to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Folded {
    /// A letter, a digit or `@`, and whether a new word starts with it.
    Letter(char, bool),
    /// The letter before is an umlaut, by its dots or its stroke.
    Dots,
    /// The letter before may be an umlaut, since this `e` follows it.
    E,
    /// Any other accent on the letter before.
    Accent,
}

/// Passes on each folded piece of a text, with the bytes that it stands for.
pub(super) fn fold(text: &str, mut emit: impl FnMut(Folded, Range<usize>)) {
    let (mut word, nfkd) = (Word::default(), DecomposingNormalizerBorrowed::new_nfkd());
    for (at, written) in text.char_indices() {
        let mut emit = |folded| emit(folded, at..at + written.len_utf8());
        if written.is_ascii() {
            word.push(written.to_ascii_lowercase(), &mut emit);
            continue;
        }
        for c in nfkd.normalize_iter([written].into_iter()).flat_map(char::to_lowercase) {
            match (CodePointMapData::<GeneralCategory>::new().get(c), without_stroke(c)) {
                (GeneralCategory::Format, _) => {}
                (GeneralCategory::NonspacingMark, _) => {
                    emit(if c == '\u{308}' { Folded::Dots } else { Folded::Accent })
                }
                (_, Some(letters)) => letters.chars().for_each(|c| word.push(c, &mut emit)),
                (_, None) => word.push(c, &mut emit),
            }
            if c == 'ø' {
                emit(Folded::Dots);
            }
        }
    }
}

/// The letters that Unicode does not decompose.
fn without_stroke(c: char) -> Option<&'static str> {
    Some(match c {
        'ß' => "ss",
        'æ' => "ae",
        'œ' => "oe",
        'þ' => "th",
        'ø' => "o",
        'ł' => "l",
        'đ' | 'ð' => "d",
        'ħ' => "h",
        'ŧ' => "t",
        'ı' => "i",
        'ς' => "σ",
        // An apostrophe that counts as a letter.
        'ʼ' => "'",
        _ => return None,
    })
}

/// The last two letters of the word so far.
#[derive(Default)]
struct Word([Option<char>; 2]);

impl Word {
    fn push(&mut self, c: char, emit: &mut impl FnMut(Folded)) {
        let [before, last] = self.0;
        self.0 = if c.is_alphanumeric() { [last, Some(c)] } else { [None; 2] };
        match (before, last, c) {
            // Bauer is not Baur.
            (Some('a' | 'e' | 'q'), Some('u'), 'e') => emit(Folded::Letter(c, false)),
            (_, Some('a' | 'o' | 'u'), 'e') => emit(Folded::E),
            (.., '@') => emit(Folded::Letter(c, true)),
            _ if c.is_alphanumeric() => emit(Folded::Letter(c, last.is_none() && c < UNSPACED)),
            _ => {}
        }
    }
}
