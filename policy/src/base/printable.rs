//! Keeping a site's text from steering a terminal.

use std::borrow::Cow;
use std::fmt::Write;

fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Makes text from a site safe for a terminal, by escaping control characters and those that
/// reorder text.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    text.chars()
        .map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() })
        .collect()
}

/// Makes JSON safe for a terminal, as [`printable`] does for text. It means the same afterwards.
/// JSON itself escapes only the characters below the space.
///
/// ```
/// assert_eq!(knigge_policy::printable_json("[\"ü\u{9b}\u{202e}\"]\n".into()), "[\"ü\\u009b\\u202e\"]\n");
/// ```
pub fn printable_json(json: String) -> String {
    let is_raw = |c: char| c > ' ' && is_unsafe(c);
    // In UTF-8, each of them starts with one of these bytes.
    let mut starts = memchr::memchr3_iter(0x7f, 0xc2, 0xe2, json.as_bytes());
    if !starts.any(|at| json[at..].starts_with(is_raw)) {
        return json;
    }
    json.chars().fold(String::with_capacity(json.len()), |mut safe, c| {
        let _ =
            if is_raw(c) { write!(safe, "\\u{:04x}", u32::from(c)) } else { safe.write_char(c) };
        safe
    })
}
