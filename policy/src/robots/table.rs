//! The rules that bind one crawler, laid out for finding the longest match.

use url::Url;

use super::escape::{self, Target};
use super::filter::{ByteSet, Filter};
use super::pattern::{self, Budget, TooComplex};
use super::rule::{Kind, Rule, View};
use crate::host;

/// Up to this many rules, a pass over their filters costs less than sorting them would.
const MOST_UNSORTED: usize = 512;

#[derive(Debug, Clone)]
pub(super) struct Table {
    /// All patterns. That of a [`Kind::FullUrl`] is followed by its scheme, hostname and port, each ended by a space.
    text: Box<str>,
    /// First those that have a filter. Any others are plain prefixes, sorted by pattern.
    rules: Box<[Rule]>,
    filters: Box<[Filter]>,
}

impl Table {
    pub fn pattern(&self, rule: Rule) -> &str {
        &self.text[rule.span()]
    }

    fn bytes(&self, rule: Rule) -> &[u8] {
        &self.text.as_bytes()[rule.span()]
    }

    /// The rule that decides in this view.
    pub fn longest_match(
        &self,
        target: &Target<'_>,
        view: View,
        budget: &mut Budget,
    ) -> Result<Option<Rule>, TooComplex> {
        let (filtered, sorted) = self.rules.split_at(self.filters.len());
        let mut best = self.longest_prefix(sorted, target.bytes, view);
        for (&filter, &rule) in self.filters.iter().zip(filtered) {
            if target.probe.may_match(filter)
                && view.is_in(rule.views)
                && pattern::matches(self.bytes(rule), target.bytes, budget)?
                && best.is_none_or(|best| rule.outranks(best))
                && (rule.kind != Kind::FullUrl || self.names_origin(rule, target.url))
            {
                best = Some(rule);
            }
        }
        Ok(best)
    }

    /// The last rule that sorts no later than `path` is its longest prefix, or else shares that prefix with it.
    fn longest_prefix(&self, mut sorted: &[Rule], mut path: &[u8], view: View) -> Option<Rule> {
        loop {
            let (&rule, before) = sorted[..sorted.partition_point(|&rule| self.bytes(rule) <= path)].split_last()?;
            let common = pattern::common_prefix(self.bytes(rule), path);
            if common == rule.span().len() && view.is_in(rule.views) {
                return Some(rule);
            }
            (sorted, path) = (before, &path[..common]);
        }
    }

    #[cold]
    fn names_origin(&self, rule: Rule, url: &Url) -> bool {
        let mut parts = self.text[rule.span().end..].split(' ');
        parts.next() == Some(url.scheme())
            && parts.next() == Some(host::hostname(url))
            && parts.next().and_then(|port| port.parse().ok()) == url.port()
    }
}

/// A table in the making.
pub(super) struct Builder {
    text: Vec<u8>,
    rules: Vec<Rule>,
    filters: Vec<Filter>,
}

impl Builder {
    pub fn with_capacity(rules: usize, bytes: usize) -> Self {
        Self { text: Vec::with_capacity(bytes), rules: Vec::with_capacity(rules), filters: Vec::with_capacity(rules) }
    }

    /// Adds a rule whose pattern, as written, starts with `/` or `*`.
    pub fn push(&mut self, raw: &[u8], line: u32, kind: Kind, views: u8) {
        let start = self.text.len();
        let set = ByteSet::of(raw);
        let filter = if set.is_literal_or_star() {
            self.text.extend_from_slice(raw);
            Filter::new(raw, set)
        } else {
            escape::push_pattern(raw, &mut self.text);
            Filter::of_respelt(&self.text[start..])
        };
        self.filters.push(filter);
        self.rules.push(Rule { start: start as u32, end: self.text.len() as u32, line, kind, views });
    }

    /// Names the origin of the [`Kind::FullUrl`] that was just added.
    pub fn push_origin(&mut self, origin: &Url) {
        let port = origin.port().map(|port| port.to_string()).unwrap_or_default();
        self.text.extend(format!("{} {} {port} ", origin.scheme(), host::hostname(origin)).bytes());
    }

    pub fn finish(mut self) -> Table {
        if self.rules.len() > MOST_UNSORTED {
            self.sort_plain_rules();
        }
        let text = String::from_utf8(self.text).expect("patterns and origins are ASCII");
        Table { text: text.into(), rules: self.rules.into(), filters: self.filters.into() }
    }

    fn sort_plain_rules(&mut self) {
        let pattern = |rule: &Rule| &self.text[rule.span()];
        let (mut plain, mut rules, mut filters) = (Vec::with_capacity(self.rules.len()), Vec::new(), Vec::new());
        for (&rule, &filter) in self.rules.iter().zip(&self.filters) {
            if rule.kind == Kind::FullUrl || memchr::memchr2(b'*', b'$', pattern(&rule)).is_some() {
                rules.push(rule);
                filters.push(filter);
            } else {
                plain.push(rule);
            }
        }
        // Among equal patterns the search meets the last first, so that must be the one that outranks the others.
        plain.sort_by(|a, b| pattern(a).cmp(pattern(b)).then_with(|| a.outranks(*b).cmp(&b.outranks(*a))));
        // A repeat that counts in no further view can never decide (RFC 9309 2.2.2), and would only be stepped over.
        plain.reverse();
        let mut seen = (&[][..], 0);
        plain.retain(|rule| {
            let before = if seen.0 == pattern(rule) { seen.1 } else { 0 };
            seen = (pattern(rule), before | rule.views);
            seen.1 != before
        });
        rules.extend(plain.iter().rev());
        (self.rules, self.filters) = (rules, filters);
    }
}
