//! The lines of a page's text, and how much each looks like prose.

use std::ops::Range;

use super::outline::{Outline, Piece};

/// A line with this many bytes outside links is prose. Bytes weigh scripts more evenly than
/// characters do.
pub(super) const PROSE: usize = 80;

/// The text of one block, or of a part of it up to a `br`.
pub(super) struct Line {
    pub pieces: Range<usize>,
    /// Where it lies in the text.
    pub span: Range<usize>,
    /// The innermost element around all of it.
    pub node: usize,
    /// Its bytes outside links, and in them.
    pub plain: usize,
    pub linked: usize,
}

impl Line {
    pub fn all(text: &[u8], outline: &Outline) -> Vec<Self> {
        let (mut lines, mut is_open) = (Vec::<Self>::new(), false);
        for (index, &Piece { node, is_link, start, .. }) in outline.pieces.iter().enumerate() {
            let bytes = outline.bytes(text, index);
            let length = bytes.trim_ascii().len();
            if !is_open && length > 0 {
                let (pieces, span) = (index..index, start..start);
                lines.push(Self { pieces, span, node, plain: 0, linked: 0 });
                is_open = true;
            }
            if let Some(line) = lines.last_mut().filter(|_| is_open) {
                (line.pieces.end, line.span.end) = (index + 1, start + bytes.len());
                line.node = if length > 0 { outline.around(line.node, node) } else { line.node };
                *(if is_link { &mut line.linked } else { &mut line.plain }) += length;
            }
            is_open &= !bytes.ends_with(b"\n");
        }
        lines
    }

    pub fn is_prose(&self) -> bool {
        self.plain >= PROSE && self.plain > self.linked
    }

    pub fn is_link(&self) -> bool {
        self.linked > self.plain && self.plain < PROSE / 2
    }

    /// Its bytes outside links. Those of a short line count for less.
    pub fn weight(&self) -> f32 {
        let plain = if self.is_link() { 0.0 } else { self.plain as f32 };
        plain * (plain / PROSE as f32).min(1.0)
    }
}
