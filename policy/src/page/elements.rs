//! As much of HTML's tree construction as one pass needs, in constant time for each tag.

use crate::markup::tokens::Tag;

/// Whether the element sets its text apart from the text around it.
pub(super) fn is_block(name: &[u8]) -> bool {
    matches!(
        name,
        b"p" | b"div"
            | b"br"
            | b"hr"
            | b"li"
            | b"ul"
            | b"ol"
            | b"dl"
            | b"dt"
            | b"dd"
            | b"td"
            | b"th"
            | b"tr"
            | b"pre"
    ) || matches!(
        name,
        b"table" | b"caption" | b"section" | b"article" | b"aside" | b"nav" | b"main" | b"header"
    ) || matches!(
        name,
        b"footer" | b"address" | b"blockquote" | b"figure" | b"figcaption" | b"form" | b"fieldset"
    ) || matches!(
        name,
        b"legend"
            | b"details"
            | b"summary"
            | b"dialog"
            | b"option"
            | b"button"
            | b"center"
            | b"xmp"
    ) || is_heading(name)
}

pub(super) fn is_heading(name: &[u8]) -> bool {
    matches!(name, [b'h', b'1'..=b'6'])
}

/// Whether the element has no content (HTML 13.1.2).
pub(super) fn is_void(name: &[u8]) -> bool {
    matches!(
        name,
        b"area"
            | b"base"
            | b"br"
            | b"col"
            | b"embed"
            | b"hr"
            | b"img"
            | b"input"
            | b"link"
            | b"meta"
    ) || matches!(name, b"source" | b"track" | b"wbr" | b"param")
}

/// Whether the element's end tag may be left out (HTML 13.1.2.4).
pub(super) fn may_stay_open(name: &[u8]) -> bool {
    matches!(
        name,
        b"p" | b"li"
            | b"dt"
            | b"dd"
            | b"option"
            | b"optgroup"
            | b"rt"
            | b"rp"
            | b"td"
            | b"th"
            | b"tr"
    ) || matches!(
        name,
        b"thead" | b"tbody" | b"tfoot" | b"caption" | b"colgroup" | b"html" | b"head" | b"body"
    )
}

/// Whether the start tag ends any SVG or MathML around it (HTML 13.2.6.5).
fn breaks_out(name: &[u8]) -> bool {
    matches!(
        name,
        b"b" | b"big"
            | b"blockquote"
            | b"body"
            | b"br"
            | b"center"
            | b"code"
            | b"dd"
            | b"div"
            | b"dl"
    ) || matches!(
        name,
        b"dt" | b"em" | b"embed" | b"head" | b"hr" | b"i" | b"img" | b"li" | b"listing" | b"menu"
    ) || matches!(
        name,
        b"meta" | b"nobr" | b"ol" | b"p" | b"pre" | b"ruby" | b"s" | b"small" | b"span" | b"strong"
    ) || matches!(name, b"strike" | b"sub" | b"sup" | b"table" | b"tt" | b"u" | b"ul" | b"var")
        || is_heading(name)
}

/// The content of marked elements, each found by counting the tags of its own name.
#[derive(Debug, Default)]
pub(super) struct Regions(Vec<(Vec<u8>, usize)>);

impl Regions {
    /// Marked elements of more names than this, one inside the other, end with the outer ones.
    const MAX: usize = 8;

    pub(super) fn is_open(&self) -> bool {
        !self.0.is_empty()
    }

    pub(super) fn start(&mut self, name: &[u8], is_marked: bool) {
        if let Some(region) = self.0.iter_mut().find(|region| region.0 == name) {
            region.1 += 1;
        } else if is_marked && self.0.len() < Self::MAX && !is_void(name) {
            self.0.push((name.into(), 1));
        }
    }

    pub(super) fn end(&mut self, name: &[u8]) {
        if let Some(index) = self.0.iter().position(|region| region.0 == name) {
            self.0[index].1 -= 1;
            if self.0[index].1 == 0 {
                self.0.remove(index);
            }
        }
    }
}

#[derive(Debug, Clone, Copy)]
struct Open {
    name: &'static [u8],
    holds_html: bool,
    hides_text: bool,
}

/// The open elements of SVG and MathML that change how their content is read.
#[derive(Debug, Default)]
pub(super) struct Foreign(Vec<Open>);

impl Foreign {
    const MAX_DEPTH: usize = 16;
    const HOLD_HTML: [&[u8]; 8] =
        [b"title", b"desc", b"foreignobject", b"mi", b"mo", b"mn", b"ms", b"mtext"];
    const HIDE_TEXT: [&[u8]; 6] =
        [b"title", b"desc", b"style", b"script", b"metadata", b"annotation"];
    const ROOTS: [&[u8]; 2] = [b"svg", b"math"];

    pub(super) fn is_open(&self) -> bool {
        !self.0.is_empty()
    }

    /// Whether a start tag here makes an element of SVG or MathML.
    pub(super) fn is_current(&self) -> bool {
        self.0.last().is_some_and(|open| !open.holds_html)
    }

    pub(super) fn hides_text(&self) -> bool {
        self.0.last().is_some_and(|open| open.hides_text)
    }

    /// Returns whether the tag makes an HTML element.
    pub(super) fn start(&mut self, tag: &Tag) -> bool {
        let name = tag.name();
        if self.is_current() && breaks_out(name) {
            self.leave();
        }
        if !self.is_current() && !matches!(name, b"svg" | b"math") {
            return true;
        }
        let known = Self::ROOTS
            .into_iter()
            .chain(Self::HOLD_HTML)
            .chain(Self::HIDE_TEXT)
            .find(|known| *known == name);
        if let Some(name) =
            known.filter(|_| !tag.is_self_closing() && self.0.len() < Self::MAX_DEPTH)
        {
            let hides_text = self.hides_text() || Self::HIDE_TEXT.contains(&name);
            self.0.push(Open { name, holds_html: Self::HOLD_HTML.contains(&name), hides_text });
        }
        false
    }

    pub(super) fn end(&mut self, name: &[u8]) {
        if let Some(index) = self.0.iter().rposition(|open| open.name == name) {
            self.0.truncate(index);
        } else if self.is_current() && is_block(name) {
            // The end of an HTML element around an unclosed `svg` ends that too.
            self.leave();
        }
    }

    fn leave(&mut self) {
        while self.is_current() {
            self.0.pop();
        }
    }
}
