//! Visible text, with white space collapsed as a browser does it.

use std::ops::Range;

/// Text under construction: words apart by one space, blocks by one line break.
#[derive(Debug, Default)]
pub(super) struct Text(Vec<u8>);

impl Text {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub(super) fn push(&mut self, piece: &[u8]) {
        let start = self.0.len();
        let mut after_space = self.0.last().is_none_or(|&last| last <= b' ');
        self.0.extend_from_slice(piece);
        // Without a branch for each byte, since spaces fall where no predictor expects them.
        let (added, mut kept) = (&mut self.0[start..], 0);
        for &byte in piece {
            let is_space = byte <= b' ';
            added[kept] = byte.max(b' ');
            kept += usize::from(!(is_space & after_space));
            after_space = is_space;
        }
        self.0.truncate(start + kept);
    }

    pub(super) fn break_line(&mut self) {
        match self.0.last_mut() {
            Some(last @ (b' ' | b'\n')) => *last = b'\n',
            Some(_) => self.0.push(b'\n'),
            None => {}
        }
    }

    /// A part of the text so far, on one line.
    pub(super) fn part(&self, range: Range<usize>) -> String {
        one_line(&String::from_utf8_lossy(&self.0[range]))
    }

    pub(super) fn finish(mut self) -> String {
        self.0.truncate(self.0.trim_ascii_end().len());
        String::from_utf8(self.0)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }
}

pub(super) fn one_line(text: &str) -> String {
    let mut line = Text::default();
    line.push(text.as_bytes());
    line.finish()
}

/// Cuts text to at most `limit` characters, at the end of a word where there is one.
pub(super) fn shorten(text: &mut String, limit: usize) {
    if let Some((end, next)) = text.char_indices().nth(limit) {
        let word_end = if next == ' ' {
            None
        } else {
            text[..end].rfind(' ').filter(|&space| space >= end / 2)
        };
        text.truncate(word_end.unwrap_or(end));
    }
}
