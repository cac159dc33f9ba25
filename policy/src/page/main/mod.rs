//! Telling a page's main content from its menus, teasers and comments, in linear time.
//!
//! The element with the most prose close beneath it holds the content. Its lines are kept, without
//! those of clutter and of mere links, and with the lead that stands under the headline.
//!
//! It is made for articles, and knows only English and German words in a class.

mod blocks;
mod line;
mod outline;
mod role;

use std::ops::Range;

use self::blocks::Blocks;
use self::line::{Line, PROSE};
pub(super) use self::outline::Outline;
use self::outline::Piece;
use self::role::Role;
use super::fingerprint::{mix, quick_digest};
use super::text::Text;

/// The fewest bytes of an article.
const ARTICLE: usize = 1000;
/// A byline stands no more than this many bytes of text from the content.
const BYLINE: usize = 150;
/// No more short lines than this lie between a headline and its text.
const HEADER_LINES: usize = 15;

/// The main content of a page.
pub(super) struct Main<'a> {
    text: &'a [u8],
    outline: &'a Outline,
    lines: Vec<Line>,
    /// Where in the text the headline starts.
    headline: Option<usize>,
    is_dropped: Vec<bool>,
}

impl<'a> Main<'a> {
    /// `text` is the visible text that the outline's pieces lie in.
    pub fn find(text: &'a [u8], outline: &'a Outline, title: &[u8]) -> Self {
        let mut lines = Line::all(text, outline);
        let role = |line: &Line| outline.nodes[line.node].role;
        let headline = headline(text, outline, &lines, title);
        let Blocks { is_inside, is_dropped } =
            Blocks::choose(&outline.nodes, &lines, headline.map(|line| line.node));
        let headline = headline.map(|line| line.span.start);
        let is_headline = |line: &Line| Some(line.span.start) == headline;

        lines.retain(|line| !is_dropped[line.node] || is_headline(line));
        let first = lines.iter().position(|line| is_inside[line.node]).unwrap_or(0);
        let top = lines[..first].iter().position(is_headline).unwrap_or(first);
        let short = lines[top..first].iter().filter(|line| !line.is_prose()).count();
        lines.drain(..if short <= HEADER_LINES { top } else { first });
        let body = lines.iter().find(|line| is_inside[line.node]).map_or(0, |line| line.span.start);
        // Where there is no prose, a list of links is the content.
        let has_prose = lines.iter().any(|line| is_inside[line.node] && line.is_prose());
        lines.retain(|line| match is_inside[line.node] {
            _ if is_headline(line) => line.span.start <= body || is_inside[line.node],
            true => !(has_prose && line.is_link()),
            false => line.span.start < body && line.is_prose(),
        });
        // Such a heading has lost its section.
        while has_prose && lines.pop_if(|line| role(line) == Role::Heading).is_some() {}
        Self { text, outline, lines, headline, is_dropped }
    }

    /// With a line for each block.
    pub fn text(&self) -> String {
        self.join(&self.lines, |_| true, usize::MAX)
    }

    /// Changes with its words. `None` if it is so short that the page is rather a list of links.
    pub fn gist(&self) -> Option<u64> {
        let lines = self.lines.iter().map(|line| self.text[line.span.clone()].trim_ascii());
        let is_article = lines.clone().map(<[u8]>::len).sum::<usize>() >= ARTICLE;
        is_article.then(|| lines.fold(0, |sum, line| mix(sum, quick_digest(line))))
    }

    /// At least `most` bytes, if there are so many, from the first prose on and without what
    /// `data-nosnippet` marks. If that is all of it, the rest of the page serves, without clutter.
    pub fn lead(&self, most: usize) -> String {
        let may_quote = |piece: &Piece| !piece.is_nosnippet;
        let is_start = |line: &Line| {
            line.is_prose()
                && self.outline.nodes[line.node].role != Role::Headline
                && self.outline.pieces[line.pieces.clone()].iter().any(may_quote)
        };
        let is_headline = |line: &Line| Some(line.span.start) == self.headline;
        let lead = |lines: &[Line]| {
            let first = lines.iter().position(is_start);
            let first = first.or_else(|| lines.iter().position(is_headline));
            let first = first.or_else(|| lines.iter().position(|line| !line.is_link()));
            self.join(&lines[first.unwrap_or(0)..], may_quote, most)
        };
        Some(lead(&self.lines)).filter(|lead| !lead.is_empty()).unwrap_or_else(|| {
            let mut lines = Line::all(self.text, self.outline);
            lines.retain(|line| !self.is_dropped[line.node] && !line.is_link());
            lead(&lines)
        })
    }

    /// Where it lies in the visible text, with a margin for a byline, and the short lines of that
    /// around its start.
    pub fn surroundings(&self) -> (Range<usize>, String) {
        let (Some(first), Some(last)) = (self.lines.first(), self.lines.last()) else {
            return (0..0, String::new());
        };
        let (start, end) = (first.span.start, last.span.end + BYLINE);
        let prose = self.lines.iter().find(|line| line.is_prose()).unwrap_or(first).span.start;
        let from = start.saturating_sub(BYLINE);
        let near =
            [start..end.min(prose + 4 * BYLINE), from..start, last.span.start..end].map(|range| {
                self.text[range.start..range.end.min(self.text.len())].split(|byte| *byte == b'\n')
            });
        let short = near.into_iter().flatten().filter(|line| line.len() < 2 * PROSE);
        (from..end, Vec::from_iter(short.map(String::from_utf8_lossy)).join("\n"))
    }

    fn join(&self, lines: &[Line], is_wanted: impl Fn(&Piece) -> bool, most: usize) -> String {
        let mut text = Text::default();
        for line in lines {
            for index in line.pieces.clone() {
                let is_kept = is_wanted(&self.outline.pieces[index]);
                text.push(if is_kept { self.outline.bytes(self.text, index) } else { b" " });
            }
            text.break_line();
            if text.len() >= most {
                break;
            }
        }
        text.finish()
    }
}

/// The longest heading that the title repeats, or else the first `h1` that is no link.
fn headline<'l>(
    text: &[u8],
    outline: &Outline,
    lines: &'l [Line],
    title: &[u8],
) -> Option<&'l Line> {
    let role = |line: &Line| outline.nodes[line.node].role;
    let title = &title[..title.len().min(4 * PROSE)];
    let is_in_title = |line: &&Line| {
        let words = text[line.span.clone()].trim_ascii();
        matches!(role(line), Role::Headline | Role::Heading)
            && words.len() * 4 > title.len()
            && memchr::memmem::find(title, words).is_some()
    };
    let rank = |line: &&Line| (line.span.len(), role(line) == Role::Headline);
    let named = lines.iter().rev().filter(is_in_title).max_by_key(rank);
    named.or_else(|| lines.iter().find(|line| role(line) == Role::Headline && !line.is_link()))
}
