//! Finds the encoding that a document declares. Libraries do the rest: `encoding_rs` reads byte
//! order marks and decodes, and `chardetng` names an encoding that nothing declares.

use std::borrow::Cow;
use std::sync::LazyLock;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use regex::bytes::Regex;
use url::Url;

use super::tokens::{self, Attribute, Sink, Tag};
use crate::base::{Head, host};

/// The most bytes that the detector reads. It is many times slower than the pass over a page.
const SAMPLE: usize = 64 << 10;

/// A page's text and its encoding, by the precedence of HTML 13.2.3.2.
pub(crate) fn decode_page<'a>(
    body: &'a [u8],
    head: &Head,
    url: &Url,
) -> (Cow<'a, str>, &'static Encoding) {
    let declared = in_head(head).or_else(|| in_meta(body)).or_else(|| xml_encoding(body));
    let (html, encoding, _) = declared.unwrap_or_else(|| undeclared(body, url)).decode(body);
    (html, encoding)
}

/// The encoding that a `Content-Type` header names.
pub(crate) fn in_head(head: &Head) -> Option<&'static Encoding> {
    head.all("content-type").find_map(in_content_type)
}

/// The encoding that a `Content-Type` names.
pub(crate) fn in_content_type(content_type: &str) -> Option<&'static Encoding> {
    assigned(content_type, "charset")
}

/// The encoding that an XML declaration at the start names. One that can be read as ASCII is not
/// UTF-16.
pub(crate) fn xml_encoding(body: &[u8]) -> Option<&'static Encoding> {
    let declaration = body.trim_ascii_start().strip_prefix(b"<?xml")?;
    let end = declaration.iter().take(200).position(|&byte| byte == b'?')?;
    assigned(str::from_utf8(&declaration[..end]).ok()?, "encoding").map(Encoding::output_encoding)
}

/// The first `meta` element's that names one. As in a browser, it counts however late it comes
/// (HTML 13.2.3.4).
fn in_meta(body: &[u8]) -> Option<&'static Encoding> {
    static HINT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("(?i-u)<meta[^<]*charset").expect("the pattern is valid"));
    let mut declaration = Declaration(None);
    // Where there is no such element, the search for it would be a second pass over the page.
    if HINT.is_match(body) {
        tokens::run(body, &mut declaration);
    }
    // A page that can declare UTF-16 in ASCII is not UTF-16.
    declaration.0.map(Encoding::output_encoding)
}

struct Declaration(Option<&'static Encoding>);

impl Sink for Declaration {
    fn start(&mut self, tag: &Tag) -> bool {
        if tag.name() == b"meta" && self.0.is_none() {
            let label = tag.get(Attribute::Charset).unwrap_or_default();
            self.0 = Encoding::for_label_no_replacement(label.as_bytes())
                .or_else(|| tag.pragma("content-type").and_then(in_content_type));
        }
        true
    }

    fn end(&mut self, _: &[u8]) {}
    fn text(&mut self, _: &[u8]) {}

    fn is_done(&self) -> bool {
        self.0.is_some()
    }
}

/// Valid UTF-8 stays UTF-8. One byte that is not makes the whole page something else.
fn undeclared(body: &[u8], url: &Url) -> &'static Encoding {
    // The detector answers UTF-8 until a byte rules that out, so it is spared all before that
    // byte's word. No encoding that it knows has these separators inside a character.
    let before = &body[..Encoding::utf8_valid_up_to(body)];
    let rest = &body[memchr::memrchr3(b' ', b'\n', b'>', before).unwrap_or(0)..];
    // ISO-2022-JP can hide tags behind its escapes, so browsers do not detect it either.
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&rest[..rest.len().min(SAMPLE)], rest.len() <= SAMPLE);
    // It panics at a label that is not in lower case ASCII.
    let is_plain =
        |label: &&str| label.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    let top_level = host::hostname(url).rsplit('.').next().filter(is_plain);
    detector.guess(top_level.map(str::as_bytes), Utf8Detection::Allow)
}

fn assigned(text: &str, key: &str) -> Option<&'static Encoding> {
    let text = text.to_ascii_lowercase();
    let value = text.split_once(key)?.1.trim_start().strip_prefix('=')?;
    let label =
        value.trim_start_matches([' ', '"', '\'']).split([';', ',', ' ', '"', '\'']).next()?;
    Encoding::for_label_no_replacement(label.as_bytes())
}
