//! Which element each piece of a page's text stands in, noted during the one pass.

use super::role::{KnownNames, Role};
use crate::markup::tokens::{Attribute, Tag};
use crate::page::elements;
use crate::page::fingerprint::digest;

/// An end tag is looked for among this many open elements, so that its cost is constant.
const REACH: usize = 32;

/// A block, or an element with a role. A parent comes before its children, and the first is the
/// page.
#[derive(Debug, Clone, Copy)]
pub(super) struct Node {
    pub parent: usize,
    pub role: Role,
}

/// The text from `start` to the next piece.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Piece {
    pub start: usize,
    pub node: usize,
    pub is_link: bool,
    pub is_nosnippet: bool,
}

#[derive(Debug, Clone, Copy)]
struct Open {
    name: u64,
    node: usize,
}

/// The elements of a page, and its text by element.
#[derive(Debug)]
pub(in crate::page) struct Outline {
    pub(super) nodes: Vec<Node>,
    pub(super) pieces: Vec<Piece>,
    open: Vec<Open>,
    names: KnownNames,
    /// The first piece of the open link. One that is never closed would make the whole page a link.
    link: Option<usize>,
    /// Whether a tag has come since the last piece began.
    is_split: bool,
}

impl Outline {
    pub fn new() -> Self {
        let nodes = vec![Node { parent: 0, role: Role::Plain }];
        Self {
            nodes,
            pieces: Vec::new(),
            open: Vec::new(),
            names: KnownNames::new(),
            link: None,
            is_split: true,
        }
    }

    pub(super) fn bytes<'t>(&self, text: &'t [u8], piece: usize) -> &'t [u8] {
        let end = self.pieces.get(piece + 1).map_or(text.len(), |next| next.start);
        &text[self.pieces[piece].start..end]
    }

    /// The innermost element around two that stand in one line.
    pub(super) fn around(&self, mut one: usize, mut other: usize) -> usize {
        for _ in 0..REACH {
            (one, other) = (one.min(other), one.max(other));
            if one == other {
                break;
            }
            other = self.nodes[other].parent;
        }
        one.min(other)
    }

    fn current(&self) -> usize {
        self.open.last().map_or(0, |open| open.node)
    }

    /// Takes in a start tag at this place in the text. It `opens` an element unless that is empty or
    /// no part of the page.
    pub fn start(&mut self, tag: &Tag, opens: bool, place: usize) {
        let name = tag.name();
        self.is_split = true;
        if !opens || elements::is_void(name) || matches!(name, b"html" | b"head" | b"body") {
            return;
        }
        let is_block = elements::is_block(name);
        // The end tags that HTML implies, as far as pages leave them out (13.1.2.4).
        if is_block && name != b"button" {
            self.open.pop_if(|open| open.name == digest(b"p"));
        }
        if name == b"a" || elements::may_stay_open(name) {
            self.open.pop_if(|open| open.name == digest(name));
        }
        if name == b"a" {
            self.link = tag.has(Attribute::Href).then(|| self.next_piece(place));
        }
        let (mut node, role) = (self.current(), Role::of(tag, &mut self.names));
        if is_block || role != Role::Plain {
            self.nodes.push(Node { parent: node, role });
            node = self.nodes.len() - 1;
        }
        self.open.push(Open { name: digest(name), node });
    }

    pub fn end(&mut self, name: &[u8]) {
        self.is_split = true;
        if let Some(first) = self.link.take_if(|_| name == b"a") {
            self.pieces.iter_mut().skip(first).for_each(|piece| piece.is_link = true);
        }
        let (wanted, is_block) = (digest(name), elements::is_block(name));
        let inner = self.open.iter().rev().take(REACH).position(|open| open.name == wanted);
        let Some(place) = inner.map(|inner| self.open.len() - 1 - inner) else { return };
        // A stray `</b>` or `</form>` ends no block.
        if is_block && name != b"form" || self.open[place].node == self.current() {
            self.open.truncate(place);
        } else {
            self.open.remove(place);
        }
    }

    /// Takes in that the text goes on at `start`.
    pub fn text(&mut self, start: usize, is_nosnippet: bool) {
        if std::mem::take(&mut self.is_split) {
            self.next_piece(start);
            self.pieces.push(Piece { start, node: self.current(), is_link: false, is_nosnippet });
        }
    }

    /// The index of a piece that starts there. White space between two tags has left none.
    fn next_piece(&mut self, start: usize) -> usize {
        self.pieces.pop_if(|last| last.start == start);
        self.pieces.len()
    }
}
