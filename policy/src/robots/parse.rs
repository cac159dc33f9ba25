//! Choosing the groups that bind a crawler (RFC 9309 2.2.1). Only their rules are looked at
//! closely.

use std::time::Duration;

use url::Url;

use super::Robots;
use super::agent::{is_any_agent, lists_agent, names_agent};
use super::doubt::{Doubts, doubt_of, rereadings};
use super::key::{Key, starts_with};
use super::record::{Field, managed_marker, without_comment};
use super::rule::{Kind, View};
use super::source::Source;
use super::table::Builder;
use crate::base::host;
use crate::profile::Reading;

/// No longer name exists (RFC 1035 2.3.4). Without this bound, IDNA could expand a file past what a
/// rule can address.
const LONGEST_HOSTNAME: usize = 253;

/// Which groups bind the crawler.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    Own,
    OwnElseAny,
    OwnAndAny,
}

/// A Crawl-delay line. It binds the agents named above it in its group, and ends no run of them.
#[derive(Debug, Clone, Copy)]
pub(super) struct Delay {
    pub duration: Duration,
    pub line: u32,
}

/// Reads a number of seconds. One too large for a `Duration` gives the largest.
pub(super) fn seconds(value: &[u8]) -> Option<Duration> {
    // Rust would read a sign, `inf` and `nan` too.
    let number = value.strip_prefix(b"+").unwrap_or(value);
    let number = matches!(number, [b'0'..=b'9' | b'.', ..]).then_some(number)?;
    let seconds = str::from_utf8(number).ok()?.parse().ok()?;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

/// Of two equal delays, the first.
fn longer(a: Option<Delay>, b: Option<Delay>) -> Option<Delay> {
    if b.map(|b| b.duration) > a.map(|a| a.duration) { b } else { a }
}

/// How the `User-agent` lines of a group address the crawler.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Address {
    own: bool,
    any: bool,
    listed: bool,
}

/// A rule of a group that may bind the crawler.
struct Candidate<'a> {
    /// A comment may follow it.
    value: &'a [u8],
    line: u32,
    group: Address,
    allows: bool,
    is_managed: bool,
}

/// What one pass over the lines finds.
#[derive(Default)]
struct Findings<'a> {
    candidates: Vec<Candidate<'a>>,
    has_own_group: bool,
    own_delay: Option<Delay>,
    any_delay: Option<Delay>,
    listed_delay: Option<Delay>,
    sitemaps: Vec<&'a [u8]>,
    /// The doubtful lines that could change who is bound by what.
    doubts: Doubts,
}

pub(super) fn parse(body: &[u8], token: &str, reading: Reading, scope: Scope) -> Robots {
    let source = Source::new(body);
    let is_cautious = reading == Reading::Cautious;
    let found = scan(&source, token, is_cautious, 0);
    let mut robots = build(&found, is_cautious, scope, source.is_cut);
    if found.doubts != 0 {
        let reread = |(meant, code)| {
            let found =
                Findings { sitemaps: Vec::new(), ..scan(&source, token, is_cautious, meant) };
            (code, build(&found, is_cautious, scope, source.is_cut))
        };
        robots.rereadings = rereadings(found.doubts, reading).map(reread).collect();
        robots.delay = robots.rereadings.iter().map(|it| it.1.delay).fold(robots.delay, longer);
        robots.refuses_more |= !robots.rereadings.is_empty();
    }
    robots
}

fn build(found: &Findings<'_>, is_cautious: bool, scope: Scope, is_cut: bool) -> Robots {
    let falls_back = !found.has_own_group && scope != Scope::Own;
    let obeys_both = found.has_own_group && scope == Scope::OwnAndAny;

    let bytes = found.candidates.iter().map(|candidate| candidate.value.len()).sum();
    let mut table = Builder::with_capacity(found.candidates.len(), bytes);
    // The cautious views are consulted only where they can differ from the plain ones.
    let (mut further_views, mut without_managed_allow, mut with_shortest_disallow) = (0, 0, 0);
    for rules in found.candidates.chunk_by(|a, b| a.group == b.group) {
        let group = rules[0].group;
        let (is_chosen, is_second) =
            (group.own || group.any && falls_back, group.any && obeys_both);
        if !(is_chosen || is_second || group.listed) {
            continue;
        }
        let plain = View::Standard.when(is_chosen) | View::AnyGroup.when(is_second);
        let cautious = View::Cautious.when(is_chosen) | View::CautiousAnyGroup.when(is_second);
        let listed = View::Listed.when(group.own || group.listed);
        further_views |=
            View::AnyGroup.when(is_second) | View::Listed.when(group.listed && !group.own);
        for &Candidate { value, line, allows, is_managed, .. } in rules {
            match value {
                _ if is_managed && allows && without_comment(value) == b"/" => {
                    table.push(value, line, Kind::Allow, plain);
                    without_managed_allow |= cautious;
                }
                [b'/' | b'*', ..] => {
                    let kind = if allows { Kind::Allow } else { Kind::Disallow };
                    let length = table.push(value, line, kind, plain | cautious | listed);
                    with_shortest_disallow |= if length == 1 && !allows { cautious } else { 0 };
                }
                [] | [b'#', ..] => {}
                _ if is_cautious && !allows => {
                    push_repaired(&mut table, without_comment(value), line, cautious | listed);
                    further_views |= cautious;
                }
                _ => {}
            }
        }
    }

    let any_delay = found.any_delay.filter(|_| scope != Scope::Own);
    let delay =
        if obeys_both { longer(found.own_delay, any_delay) } else { found.own_delay.or(any_delay) };
    let sitemaps = String::from_utf8(found.sitemaps.join(&b'\n'));
    let sitemaps =
        sitemaps.unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into());
    let further_views = further_views | without_managed_allow & with_shortest_disallow;
    Robots {
        table: table.finish(),
        sitemaps: sitemaps.into(),
        delay: longer(delay, found.listed_delay),
        further_views,
        rereadings: Box::default(),
        refuses_more: further_views != 0,
        is_cut,
    }
}

/// Lists of agents and Cloudflare's markers are noticed only in the cautious reading. Of the
/// doubtful lines, only those that are `meant` count.
fn scan<'a>(source: &'a Source<'_>, token: &str, is_cautious: bool, meant: Doubts) -> Findings<'a> {
    let mut found = Findings { candidates: Vec::with_capacity(32), ..Findings::default() };
    let (mut group, mut group_has_rule, mut is_managed) = (Address::default(), false, false);
    // The usage lines since the last agent. Mostly a rule follows, and leaves no doubt.
    let mut after_agent = 0;
    for (line, text) in source.lines() {
        // Once here, or else both readers below would walk the deep indents of an HTML page.
        let text = text.trim_ascii_start();
        // A misplaced signal matters only where it may end a run of our agents.
        let follows_agent = !group_has_rule && group != Address::default();
        let Some(field) = (if follows_agent { Field::of(text) } else { Field::of_rules(text) })
        else {
            is_managed = is_cautious && managed_marker(text).unwrap_or(is_managed);
            continue;
        };
        let doubt = doubt_of(field.key, field.fit);
        if doubt != 0 {
            if matches!(field.key, Key::UserAgent | Key::Disallow | Key::CrawlDelay) {
                found.doubts |= doubt;
            } else {
                after_agent |= doubt;
                group_has_rule |= doubt & meant != 0;
            }
            if doubt & meant == 0 && field.key != Key::UserAgent {
                continue;
            }
        }
        match field.key {
            Key::UserAgent => {
                let between = std::mem::take(&mut after_agent);
                let shares_group = !group_has_rule && group != Address::default();
                found.doubts |= if shares_group { between } else { 0 };
                if doubt & !meant != 0 {
                    continue;
                }
                if std::mem::take(&mut group_has_rule) {
                    group = Address::default();
                }
                let value = field.value();
                group.own |= names_agent(value, token);
                group.any |= is_any_agent(value);
                group.listed |= is_cautious && lists_agent(value, token);
                found.has_own_group |= group.own;
            }
            Key::Allow | Key::Disallow => {
                group_has_rule = true;
                if group != Address::default() {
                    let allows = field.key == Key::Allow;
                    found.candidates.push(Candidate {
                        value: field.rest.trim_ascii(),
                        line,
                        group,
                        allows,
                        is_managed,
                    });
                }
            }
            Key::CrawlDelay => {
                let delay = seconds(field.value()).map(|duration| Delay { duration, line });
                found.own_delay = longer(found.own_delay, delay.filter(|_| group.own));
                found.any_delay = longer(found.any_delay, delay.filter(|_| group.any));
                found.listed_delay = longer(found.listed_delay, delay.filter(|_| group.listed));
            }
            Key::Sitemap => {
                found.sitemaps.extend(Some(field.value()).filter(|value| !value.is_empty()))
            }
            _ => {}
        }
    }
    found
}

/// Adds a Disallow that starts with neither `/` nor `*` as its owner meant it. An Allow is never
/// repaired, since that would permit more.
#[cold]
fn push_repaired(table: &mut Builder, value: &[u8], line: u32, views: u8) {
    let rooted = |path: &[u8]| [b"/", path.strip_prefix(b"/").unwrap_or(path)].concat();
    let Some(scheme) =
        ["http://", "https://"].into_iter().find(|scheme| starts_with(value, scheme))
    else {
        table.push(&rooted(value), line, Kind::Unrooted, views);
        return;
    };
    // Only the origin is read as a URL, since the rest is a pattern.
    let authority = value[scheme.len()..].iter().take_while(|byte| !b"/?*$".contains(byte)).count();
    let (origin, path) = value.split_at(scheme.len() + authority);
    let origin = Url::parse(&String::from_utf8_lossy(origin)).ok();
    if let Some(origin) = origin.filter(|origin| host::hostname(origin).len() <= LONGEST_HOSTNAME) {
        table.push_for_origin(&rooted(path), &origin, line, views);
    }
}
