//! The rules that bind one crawler, laid out for finding the longest match.

use std::cmp::Reverse;
use std::ops::Range;

use url::Url;

use super::escape::{self, Target};
use super::filter::{ByteSet, Filter};
use super::pattern::{self, Budget, TooComplex};
use super::record::without_comment;
use super::rule::{Kind, Rule, View};
use super::word::common_prefix;
use crate::base::host;

/// Up to this many rules, a pass over their filters costs less than sorting them would.
const MOST_UNSORTED: usize = 512;

#[derive(Debug, Clone)]
pub(super) struct Table {
    /// The pattern of each rule. That of a [`Kind::FullUrl`] is followed by scheme, hostname and
    /// port, each after a space.
    text: Box<str>,
    /// First those that have a filter. Any others are plain prefixes, sorted by pattern.
    rules: Box<[Rule]>,
    filters: Box<[Filter]>,
}

/// A rule with its pattern.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub rule: Rule,
    pub pattern: &'a str,
}

impl Entry<'_> {
    /// The most octets win, then Allow (RFC 9309 2.2.2). Of equal rules the first is quoted.
    fn rank(&self) -> (usize, bool, Reverse<u32>) {
        (self.pattern.len(), self.rule.allows(), Reverse(self.rule.line()))
    }
}

impl Table {
    fn span(&self, index: usize) -> Range<usize> {
        index.checked_sub(1).map_or(0, |before| self.rules[before].end())..self.rules[index].end()
    }

    fn entry(&self, index: usize) -> Entry<'_> {
        Entry { rule: self.rules[index], pattern: &self.text[self.span(index)] }
    }

    /// The rule that decides in this view.
    #[inline(always)]
    pub fn longest_match(
        &self,
        target: &Target<'_>,
        view: View,
        budget: &mut Budget,
    ) -> Result<Option<Entry<'_>>, TooComplex> {
        let mut best = self.longest_prefix(target.bytes, view);
        let mut filters = self.filters.iter();
        while filters.any(|&filter| target.probe.passes(filter)) {
            let mut entry = self.entry(self.filters.len() - filters.len() - 1);
            if entry.rule.kind == Kind::FullUrl {
                let Some(pattern) = pattern_for_origin(entry.pattern, target.url) else { continue };
                entry.pattern = pattern;
            }
            if view.is_in(entry.rule.views)
                && pattern::matches(entry.pattern.as_bytes(), target, budget)?
                && best.is_none_or(|best| entry.rank() > best.rank())
            {
                best = Some(entry);
            }
        }
        Ok(best)
    }

    /// The last rule that sorts no later than `path` is its longest prefix, or else shares that
    /// prefix with it.
    #[inline]
    fn longest_prefix(&self, mut path: &[u8], view: View) -> Option<Entry<'_>> {
        let mut sorted = self.filters.len()..self.rules.len();
        while !sorted.is_empty() {
            sorted.end = self.first_after(path, sorted.clone());
            let entry = self.entry(sorted.next_back()?);
            let common = common_prefix(entry.pattern.as_bytes(), path);
            if common == entry.pattern.len() && view.is_in(entry.rule.views) {
                return Some(entry);
            }
            path = &path[..common];
        }
        None
    }

    fn first_after(&self, path: &[u8], Range { mut start, mut end }: Range<usize>) -> usize {
        while start < end {
            let middle = start.midpoint(end);
            if &self.text.as_bytes()[self.span(middle)] <= path {
                start = middle + 1
            } else {
                end = middle
            }
        }
        end
    }

    /// The same rules, with the plain prefixes sorted and at the end.
    fn sorted(&self) -> Self {
        let mut table = Builder::with_capacity(self.rules.len(), self.text.len());
        let mut plain = Vec::with_capacity(self.rules.len());
        let mut previous = None;
        for (index, &filter) in self.filters.iter().enumerate() {
            let entry = self.entry(index);
            // A rule that repeats the one before it can never decide, and would draw on the budget.
            let meaning = Some((entry.pattern, entry.rule.kind, entry.rule.views));
            if std::mem::replace(&mut previous, meaning) == meaning {
                continue;
            }
            if memchr::memchr3(b'*', b'$', b' ', entry.pattern.as_bytes()).is_some() {
                table.filters.push(filter);
                table.push_entry(entry);
            } else {
                plain.push(entry);
            }
        }
        // Among equal patterns the search meets the last first, so that must be the one that
        // outranks the others.
        plain.sort_by(|a, b| a.pattern.cmp(b.pattern).then_with(|| a.rank().cmp(&b.rank())));
        for equals in plain.chunk_by(|a, b| a.pattern == b.pattern) {
            // Only the best in each view can decide (RFC 9309 2.2.2). The search would have to step
            // over the others.
            let best_in =
                |view: View| equals.iter().rposition(|entry| view.is_in(entry.rule.views));
            let best = View::ALL.map(best_in);
            for (index, &entry) in equals.iter().enumerate() {
                if best.contains(&Some(index)) {
                    table.push_entry(entry);
                }
            }
        }
        table.into_table()
    }
}

/// The pattern of a [`Kind::FullUrl`], if it names the origin of `url`.
#[cold]
fn pattern_for_origin<'a>(text: &'a str, url: &Url) -> Option<&'a str> {
    let mut parts = text.split(' ');
    let pattern = parts.next()?;
    let is_same = parts.next()? == url.scheme()
        && parts.next()? == host::hostname(url)
        && parts.next()?.parse().ok() == url.port();
    is_same.then_some(pattern)
}

/// A table in the making.
pub(super) struct Builder {
    text: Vec<u8>,
    rules: Vec<Rule>,
    filters: Vec<Filter>,
}

impl Builder {
    pub fn with_capacity(rules: usize, bytes: usize) -> Self {
        Self {
            text: Vec::with_capacity(bytes),
            rules: Vec::with_capacity(rules),
            filters: Vec::with_capacity(rules),
        }
    }

    /// Adds a rule whose pattern starts with `/` or `*`, and gives its length. A comment may follow
    /// the pattern.
    #[inline(always)]
    pub fn push(&mut self, raw: &[u8], line: u32, kind: Kind, views: u8) -> usize {
        let start = self.text.len();
        let set = ByteSet::of(raw);
        let filter = if set.is_literal_or_star() {
            self.text.extend_from_slice(raw);
            Filter::new(raw, set)
        } else {
            escape::push_pattern(without_comment(raw), &mut self.text);
            Filter::of_respelt(&self.text[start..])
        };
        self.filters.push(filter);
        self.rules.push(Rule::new(self.text.len(), line, kind, views));
        self.text.len() - start
    }

    /// Adds a Disallow that counts only for the origin of `url`.
    pub fn push_for_origin(&mut self, raw: &[u8], url: &Url, line: u32, views: u8) {
        let start = self.text.len();
        escape::push_pattern(raw, &mut self.text);
        self.filters.push(Filter::of_respelt(&self.text[start..]));
        let port = url.port().map(|port| port.to_string()).unwrap_or_default();
        self.text.extend(format!(" {} {} {port}", url.scheme(), host::hostname(url)).bytes());
        self.rules.push(Rule::new(self.text.len(), line, Kind::FullUrl, views));
    }

    fn push_entry(&mut self, Entry { rule, pattern }: Entry<'_>) {
        self.text.extend_from_slice(pattern.as_bytes());
        self.rules.push(Rule::new(self.text.len(), rule.line(), rule.kind, rule.views));
    }

    pub fn finish(self) -> Table {
        let table = self.into_table();
        if table.rules.len() > MOST_UNSORTED { table.sorted() } else { table }
    }

    fn into_table(self) -> Table {
        let text = String::from_utf8(self.text).expect("patterns and origins are ASCII");
        Table { text: text.into(), rules: self.rules.into(), filters: self.filters.into() }
    }
}
