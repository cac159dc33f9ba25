//! What a decoded body is, whatever its head says: text or binary data, a web page or not.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::base::Head;
use crate::markup::charset::in_head;
use crate::robots::{Key, for_each_record};

/// WHATWG MIME Sniffing 5.2.
const WINDOW: usize = 1445;

pub(crate) fn is_html(media_type: &str) -> bool {
    matches!(media_type, "text/html" | "application/xhtml+xml")
}

/// Such as a page below a PHP warning. Many a true robots.txt is served as HTML too, but has no end
/// tag.
pub(crate) fn is_page_with_preamble(head: &Head, body: &[u8]) -> bool {
    head.media_type().is_some_and(|media_type| is_html(&media_type))
        && memchr::memmem::find(body, b"</").is_some()
}

pub(crate) fn looks_like_markup(body: &[u8]) -> bool {
    start(body).trim_start().starts_with('<')
}

pub(super) fn opens_html(body: &[u8]) -> bool {
    has_any(body, &["<!doctype html", "<html", "<head>", "<meta "])
}

/// WHATWG MIME Sniffing 7.1, applied after a byte order mark too.
pub(crate) fn is_binary(body: &[u8]) -> bool {
    start(body).bytes().any(is_binary_byte) || is_garbled(body)
}

/// UTF-16 in the wrong byte order, or a mark before other text, reads as ideographs alone.
fn is_garbled(body: &[u8]) -> bool {
    is_utf16(body) && body.len() > 2 && !start(body).contains(|it: char| it.is_ascii())
}

fn is_utf16(body: &[u8]) -> bool {
    Encoding::for_bom(body).is_some_and(|it| it.0 != UTF_8)
}

/// Whether the tags of a page can be read. Many a page has a stray control character.
pub(super) fn is_legible_page(body: &[u8]) -> bool {
    !is_binary(body)
        || opens_html(body)
        || has_any(body, &["<title", "<body", "<div", "<p>", "<a "])
}

/// Whether a robots.txt has control characters, and neither a group nor a sitemap. Binary data
/// would pass for a file without rules.
pub(super) fn is_binary_robots(body: &[u8]) -> bool {
    let text = UTF_8.decode(body).0;
    text.bytes().any(is_binary_byte) && !has_records(text.as_bytes())
}

pub(super) fn has_records(robots: &[u8]) -> bool {
    keys(robots).iter().any(|key| matches!(key, Key::UserAgent | Key::Sitemap))
}

/// Whether a robots.txt has records that the parser would miss, as in UTF-16 without its mark.
pub(super) fn hides_records(body: &[u8]) -> bool {
    let text = UTF_8.decode(body).0;
    let cleaned = || Vec::from_iter(text.bytes().filter(|byte| !is_binary_byte(*byte)));
    is_garbled(body)
        || text.bytes().any(is_binary_byte) && keys(text.as_bytes()) != keys(&cleaned())
}

fn keys(robots: &[u8]) -> Vec<Key> {
    let mut keys = Vec::new();
    for_each_record(robots, |record| keys.push(record.key));
    keys.retain(|key| matches!(key, Key::UserAgent | Key::Disallow | Key::Sitemap));
    keys
}

/// The body as the parsers take it, which know UTF-16 by its byte order mark.
pub(super) fn marked<'a>(head: &Head, body: &'a [u8]) -> Cow<'a, [u8]> {
    match missing_mark(head, body) {
        [] => body.into(),
        mark => [mark, body].concat().into(),
    }
}

/// The byte order mark that [`marked`] puts first.
pub(super) fn missing_mark(head: &Head, body: &[u8]) -> &'static [u8] {
    // Text that is not binary as it stands has its mark, or bears a wrong label.
    match in_head(head) {
        Some(it) if it == UTF_16LE && is_binary(body) => b"\xFF\xFE",
        Some(it) if it == UTF_16BE && is_binary(body) => b"\xFE\xFF",
        _ => b"",
    }
}

/// Whether the head declares UTF-16 for text that is none, so that a page's tags would go unread.
pub(super) fn is_mislabelled(head: &Head, body: &[u8]) -> bool {
    in_head(head).is_some_and(|it| it == UTF_16LE || it == UTF_16BE)
        && Encoding::for_bom(body).is_none()
        && !is_binary(body)
        && !body.is_empty()
}

/// Without the zeros or the end-of-file mark that would spoil the last line.
pub(super) fn unpadded(body: &[u8]) -> &[u8] {
    let padding = body.iter().rev().take_while(|byte| is_binary_byte(**byte)).count();
    if is_utf16(body) { body } else { &body[..body.len() - padding] }
}

fn is_binary_byte(byte: u8) -> bool {
    matches!(byte, 0..=8 | 0x0b | 0x0e..=0x1a | 0x1c..=0x1f)
}

fn start(body: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(&body[..body.len().min(WINDOW)]).0
}

fn has_any(body: &[u8], tags: &[&str]) -> bool {
    let start = start(body).to_ascii_lowercase();
    tags.iter().any(|tag| start.contains(tag))
}
