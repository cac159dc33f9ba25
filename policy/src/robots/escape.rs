//! The one spelling in which rules and URLs are compared (RFC 9309 2.2.2).
//!
//! An unreserved character is never escaped, and one that a URI cannot hold always is. A reserved
//! character differs from its escape, with two exceptions. A literal `*` or `$` is always escaped
//! (2.2.3). Inside a query, `:` and `/` equal their escapes (Figure 4), and so does `'`, which
//! [`Url`] escapes there.
//!
//! Unicode is not normalised, and bytes that are no UTF-8 are compared as their escapes.

use url::{Position, Url};

use super::filter::{ByteSet, Probe};

/// The longest path and query that is respelt on the stack.
const LONG: usize = 8 << 10;
/// Most are shorter than this, and need not pay for clearing a large buffer.
const SHORT: usize = 160;

const fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_' | b'~')
}

/// Whether the byte stands for itself wherever it occurs.
pub(super) const fn is_literal(byte: u8) -> bool {
    is_unreserved(byte)
        || matches!(
            byte,
            b':' | b'/'
                | b'?'
                | b'['
                | b']'
                | b'@'
                | b'!'
                | b'&'
                | b'\''
                | b'('
                | b')'
                | b'+'
                | b','
        )
        || matches!(byte, b';' | b'=')
}

pub(super) fn equals_its_escape_in_query(byte: u8) -> bool {
    matches!(byte, b':' | b'/' | b'\'')
}

/// The byte that an escape at the start of `text` stands for.
pub(super) fn leading_escape(text: &[u8]) -> Option<u8> {
    let [b'%', high, low, ..] = *text else { return None };
    Some((char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?) as u8)
}

/// Gives at most three bytes for each one. A `%` that starts no escape stays as it is.
fn respell(mut text: &[u8], has_wildcards: bool, mut push: impl FnMut(u8)) {
    let mut in_query = false;
    while let Some(&first) = text.first() {
        let (byte, width, is_bare) = if ByteSet::of(&[first]).is_literal() {
            (first, 1, true)
        } else if let Some(byte) = leading_escape(text) {
            (byte, 3, is_unreserved(byte) || in_query && equals_its_escape_in_query(byte))
        } else {
            (first, 1, first == b'%' || first == b'*' && has_wildcards)
        };
        if is_bare {
            push(byte);
        } else {
            let digit = |value: u8| b"0123456789ABCDEF"[usize::from(value)];
            [b'%', digit(byte / 16), digit(byte % 16)].into_iter().for_each(&mut push);
        }
        in_query |= first == b'?';
        text = &text[width..];
    }
}

/// Appends a rule's pattern, in ASCII. Any `*` in the result is a wildcard, and any `$` is its last
/// byte.
pub(super) fn push_pattern(raw: &[u8], out: &mut Vec<u8>) {
    let before_anchor = raw.strip_suffix(b"$");
    respell(before_anchor.unwrap_or(raw), true, |byte| out.push(byte));
    out.extend(before_anchor.map(|_| b'$'));
}

/// A URL, ready to be compared.
pub(super) struct Target<'a> {
    pub url: &'a Url,
    /// Its path and query.
    pub bytes: &'a [u8],
    /// Never false for a URL with a query.
    pub may_have_query: bool,
    pub probe: Probe,
}

impl<'a> Target<'a> {
    #[inline]
    fn new(url: &'a Url, bytes: &'a [u8], set: ByteSet) -> Self {
        Self { url, bytes, may_have_query: set.may_hold(b'?'), probe: Probe::new(bytes, set) }
    }
}

#[inline]
pub(super) fn with_target<T>(url: &Url, then: impl FnOnce(&Target<'_>) -> T) -> T {
    let raw = url[Position::BeforePath..Position::AfterQuery].as_bytes();
    let set = ByteSet::of(raw);
    if set.is_literal() && raw.starts_with(b"/") {
        then(&Target::new(url, raw, set))
    } else if raw.len() <= SHORT {
        with_respelt(url, raw, &mut [0; room_for(SHORT)], then)
    } else {
        with_long_respelt(url, raw, then)
    }
}

const fn room_for(length: usize) -> usize {
    3 * length + 1
}

/// Not inlined, so that other checks do not pay for its stack frame.
#[inline(never)]
fn with_long_respelt<T>(url: &Url, raw: &[u8], then: impl FnOnce(&Target<'_>) -> T) -> T {
    if raw.len() <= LONG {
        with_respelt(url, raw, &mut [0; room_for(LONG)], then)
    } else {
        with_respelt(url, raw, &mut vec![0; room_for(raw.len())], then)
    }
}

fn with_respelt<T>(
    url: &Url,
    raw: &[u8],
    buffer: &mut [u8],
    then: impl FnOnce(&Target<'_>) -> T,
) -> T {
    // `Url` leaves the path empty under a scheme that it does not know.
    buffer[0] = b'/';
    let mut length = 1;
    respell(raw.strip_prefix(b"/").unwrap_or(raw), false, |byte| {
        buffer[length] = byte;
        length += 1;
    });
    let bytes = &buffer[..length];
    then(&Target::new(url, bytes, ByteSet::of(bytes)))
}
