//! Keeps the values of a response's cookies out of requests, stored fields and the log.
//!
//! Every cookie of the head counts, also beyond those that are stored. A value that the page's own
//! address holds is no secret.

use std::ops::Range;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use url::{Position, Url};

use super::plain::Plain;
use super::{cookies, parameters};
use crate::base::Head;
use crate::profile::{Conduct, Field};
use crate::signals::statement::Statement;
use crate::signals::table::Reader;

/// A shorter value, such as `1` or `de-DE`, cannot be told from ordinary text.
const MIN_SECRET: usize = 6;
/// A shorter value, such as `123456`, is part of many a longer number or name by chance.
const MIN_UNIQUE: usize = 12;
/// The most values that may end at one byte. More would let a head multiply the cost of its page.
/// The last of so many is no shorter than [`MIN_UNIQUE`], so it gives away any that ends with it.
const MAX_NESTED: usize = 8;
pub(super) const MASK: &str = "[…]";

/// The values of a response's cookies, for removing them where the page repeats them.
pub(crate) struct Secrets {
    /// Finds each as it was set and without its escapes, in one pass however many there are.
    values: Option<AhoCorasick>,
}

impl Secrets {
    /// A profile that stores no cookies keeps plain words, or `country=Germany` would strike that
    /// word from its index.
    pub(crate) fn new(head: &Head, url: Option<&Url>, conduct: &Conduct) -> Self {
        let keeps_words = !conduct.fields().contains(&Field::Cookies);
        let is_word = |value: &str| {
            keeps_words
                && value.chars().count() < 16
                && !value.contains(|c: char| c.is_ascii_digit())
        };
        let address = url.map_or("", Url::as_str);
        let plain_address = Plain::new(address).text;
        let is_new = |value: &str| {
            value.len() >= MIN_SECRET && !address.contains(value) && !plain_address.contains(value)
        };
        let is_secret = |value: &str| is_new(value) && !is_word(value);
        let set = head.all("set-cookie").map(|line| cookies::split(line).1);
        let mut values: Vec<_> = set
            .filter(|value| is_secret(value))
            .flat_map(|value| [value.into(), Plain::new(value).text])
            .filter(|value| is_secret(value))
            .collect();
        // In this order, a value follows those that it ends with.
        values.sort_by(|a, b| a.bytes().rev().cmp(b.bytes().rev()));
        values.dedup();
        let mut endings: Vec<&str> = Vec::new();
        let sought = values.iter().map(|value| &**value).filter(|value| {
            while endings.pop_if(|ending| !value.ends_with(*ending)).is_some() {}
            endings.push(value);
            endings.len() <= MAX_NESTED
        });
        let values = (!values.is_empty()).then(|| {
            // A DFA could take a thousand times the size of the head.
            let kind = Some(AhoCorasickKind::NoncontiguousNFA);
            AhoCorasick::builder().kind(kind).build(sought).expect("a head is far below 2 GiB")
        });
        Self { values }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.values.is_none()
    }

    /// The address that may be requested in place of `url`: without each path or query parameter
    /// that holds a cookie's value. `None` if a value stands anywhere else after the host.
    pub(crate) fn without_parameters(&self, mut url: Url) -> Option<Url> {
        self.drop_parameters(&mut url);
        // A cookie that holds a hostname is no secret.
        (!self.occur_in(&url[Position::BeforePath..])).then_some(url)
    }

    /// Servers put a session's id there for a client that takes no cookies.
    pub(super) fn drop_parameters(&self, url: &mut Url) {
        if !self.occur_in(&url[Position::BeforePath..]) {
            return;
        }
        parameters::retain(url, |parameter| !self.occur_in(parameter));
        if url.fragment().is_some_and(|fragment| self.occur_in(fragment)) {
            url.set_fragment(None);
        }
    }

    fn occur_in(&self, text: &str) -> bool {
        let holds = |text: &str| !self.places(text).is_empty();
        !self.is_empty() && (holds(text) || holds(&Plain::new(text).text))
    }

    /// Where values stand, with those that overlap as one.
    fn places(&self, text: &str) -> Vec<Range<usize>> {
        let mut places: Vec<Range<usize>> = Vec::new();
        let found = self.values.iter().flat_map(|values| values.find_overlapping_iter(text));
        for mut place in found.map(|it| it.range()).filter(|it| stands_alone(text.as_bytes(), it)) {
            while let Some(last) = places.pop_if(|last| last.end > place.start) {
                place.start = place.start.min(last.start);
            }
            places.push(place);
        }
        places
    }

    /// Strikes each value, however it is escaped.
    pub(crate) fn remove_from(&self, text: &mut String) {
        if self.is_empty() {
            return;
        }
        let strike = |form: Plain| {
            form.replace(self.places(&form.text).into_iter().map(|place| (place, MASK)).collect())
        };
        if let Some(struck) = strike(Plain::verbatim(text)) {
            *text = struck;
        }
        let plain = Some(Plain::new(text)).filter(|plain| plain.text.len() != text.len());
        if let Some(struck) = plain.and_then(strike) {
            *text = struck;
        }
    }

    /// The log holds the address of a licence or policy. A rule is left as it is, since a cookie's
    /// value could strike the word that refuses.
    pub(crate) fn remove_from_terms(&self, statements: &mut Vec<Statement>) {
        if self.is_empty() {
            return;
        }
        for statement in std::mem::take(statements) {
            let mut value = statement.value().to_owned();
            let reader = statement.signal().map(|known| known.reader);
            if matches!(reader, Some(Reader::TdmPolicy | Reader::Licence | Reader::Terms)) {
                self.remove_from(&mut value);
            }
            Statement::add(statements, statement.source(), statement.name(), &value);
        }
    }
}

/// Whether this is the cookie's value, and not a part of another run of letters and digits.
fn stands_alone(text: &[u8], place: &Range<usize>) -> bool {
    let runs_on = |at: usize| {
        let is_after_escape = matches!(text[..at], [.., b'%', _, _] | [.., b'\\', _]);
        let around = at.checked_sub(1).and_then(|before| text.get(before..=at));
        !is_after_escape && around.is_some_and(|it| it.iter().all(u8::is_ascii_alphanumeric))
    };
    place.len() >= MIN_UNIQUE || !(runs_on(place.start) || runs_on(place.end))
}
