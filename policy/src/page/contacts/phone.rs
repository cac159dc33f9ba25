//! Finds phone numbers, and tells them from dates, times, prices and versions.

use std::ops::Range;

/// Words after which digits are a phone number, whatever their shape.
const LABELS: [&str; 20] = [
    "tel",
    "telefon",
    "telephone",
    "telefonnummer",
    "rufnummer",
    "phone",
    "fon",
    "fax",
    "telefax",
    "mobil",
    "mobile",
    "handy",
    "cell",
    "call",
    "callto",
    "hotline",
    "whatsapp",
    "sms",
    "wa.me",
    "faxnumber",
];

/// E.164 allows 15 digits. A run can hold two numbers side by side.
const MAX_DIGITS: usize = 32;

/// The place of each number, in order. In an `address` digits are mostly identifiers, so they need a label or a plus.
pub(super) fn find(text: &str, address: bool) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let (mut spans, mut next): (Vec<Range<usize>>, _) = (Vec::new(), 0);
    while let Some(first) = bytes[next..].iter().position(u8::is_ascii_digit).map(|offset| next + offset) {
        let run = Run::read(text, first);
        next = first + run.groups[0];
        if run.digits < 5 {
            continue;
        }
        let done = spans.last().map_or(0, |span| span.end);
        let mut before = &text[done..first];
        let escaped_plus = before.ends_with('%') && text[first..].starts_with('2');
        before = before.strip_suffix('(').unwrap_or(before);
        let plus = ["+", "+ ", "%2B", "%2b"].iter().find_map(|plus| before.strip_suffix(plus));
        before = plus.map_or(before, |before| before.strip_suffix('(').unwrap_or(before));
        let stands_alone = !before.ends_with(|c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_' | '#'));
        let is_phone = match plus {
            _ if escaped_plus => false,
            _ if run.digits >= 6 && !run.is_date() && has_label(before) => true,
            Some(_) => run.digits >= 8 && bytes[first] != b'0' && (stands_alone || !address) && !run.is_decimal(),
            None => !address && stands_alone && !before.ends_with('/') && run.is_national(&bytes[first..]),
        };
        if is_phone {
            spans.push(done + before.len()..run.end);
            next = run.end;
        }
    }
    spans
}

fn has_label(before: &str) -> bool {
    let near = &before.as_bytes()[before.len().saturating_sub(24)..];
    let end = near.iter().rposition(u8::is_ascii_alphanumeric).map_or(0, |last| last + 1);
    let is_label = |label: &&str| {
        let Some((rest, word)) = end.checked_sub(label.len()).map(|start| near[..end].split_at(start)) else {
            return false;
        };
        word.eq_ignore_ascii_case(label.as_bytes()) && !rest.last().is_some_and(u8::is_ascii_alphabetic)
    };
    near.len() - end <= 6 && LABELS.iter().any(is_label)
}

/// Groups of digits with short separators between them.
struct Run {
    end: usize,
    digits: usize,
    /// The lengths of the first groups, and 0 where there are no more.
    groups: [usize; 5],
    /// The first character after each of them.
    separators: [char; 5],
}

impl Run {
    fn read(text: &str, start: usize) -> Self {
        let mut run = Self { end: start, digits: 0, groups: [0; 5], separators: ['\0'; 5] };
        let mut rest = &text[start..];
        for group in 0.. {
            let length = rest.bytes().take_while(u8::is_ascii_digit).count();
            if length == 0 || run.digits >= MAX_DIGITS {
                break;
            }
            rest = &rest[length..];
            (run.end, run.digits) = (text.len() - rest.len(), run.digits + length);
            if group < run.groups.len() {
                (run.groups[group], run.separators[group]) = (length, rest.chars().next().unwrap_or_default());
            }
            let is_separator = |c: &char| {
                matches!(c, ' ' | '-' | '/' | '(' | ')' | '\u{a0}' | '\u{2009}' | '\u{202f}' | '\u{2010}'..='\u{2013}')
            };
            let gap = rest.chars().take(3).take_while(is_separator).map(char::len_utf8).sum();
            rest = rest.strip_prefix('.').unwrap_or(&rest[gap..]);
        }
        run
    }

    fn is_date(&self) -> bool {
        let [first, second, third, ..] = self.separators;
        let shape = match self.groups {
            [1 | 2, 1 | 2, 4, ..] | [4, 2, 2, 0, _] => true,
            [2, 2, 2, fourth, _] => fourth == 0 || third != first,
            _ => false,
        };
        shape && first == second && matches!(first, '.' | '/' | '-')
    }

    fn is_decimal(&self) -> bool {
        self.separators[0] == '.' && self.groups[2] == 0 && self.digits < 11
    }

    /// With a trunk prefix, as in most of Europe, or grouped as in North America.
    fn is_national(&self, digits: &[u8]) -> bool {
        let american = match self.groups {
            [3, 3, 4, ..] => true,
            [1, 3, 3, 4, _] => digits[0] == b'1',
            _ => false,
        };
        let has_prefix = matches!(digits, [b'0', b'1'..=b'9', ..] | [b'0', b'0', b'1'..=b'9', ..]);
        // `09.00 - 18.00` and `01/2020 - 03/2021` are spans of time, where `01.23.45.67.89` is a number in France.
        let is_time = self.groups[0] == 2
            && match self.separators[0] {
                '.' => self.groups != [2; 5],
                '/' => self.groups[1..4] == [4, 2, 4],
                _ => false,
            };
        american || (has_prefix && self.digits >= 7 && self.digits <= MAX_DIGITS && !self.is_date() && !is_time)
    }
}
