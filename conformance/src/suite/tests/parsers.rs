//! A parser that shares no code with the engine passes, and each fault built into it fails the
//! clauses that it breaks, and no others.

use std::collections::BTreeSet;

use super::super::case::{Case, Level};
use super::super::results::{Description, Trial};
use super::super::{Subject, wrong_answer};
use super::{COMBINED, SUITE, failures, run};

macro_rules! faults {
    ($($fault:ident => $clauses:literal,)*) => {
        #[derive(Debug, Clone, Copy, PartialEq)]
        enum Fault { None, $($fault,)* }
        const FAULTS: &[(Fault, &str)] = &[$((Fault::$fault, $clauses),)*];
    };
}

/// What any case may rely on, since no file can be put to a parser without it: groups of one or
/// more agents, the `*` group, rules as prefixes of path and query, and "allowed" by default.
const BASICS: [&str; 5] = ["2.1-n2", "2.2.1-g", "2.2.2-a", "2.2.2-n1", "2.2.2-n3"];

// Each fault with the clauses that it breaks. The example of 5.1 uses much of the RFC.
faults! {
    EmptyGroupIsNoGroup => "2.1-n1 5.1-n1",
    EachAgentLineStartsAGroup => "2.1-n2",
    OnlyLineFeedEndsALine => "2.2-n1",
    TabIsNoSpace => "2.2-n2",
    NoBreakSpaceIsSpace => "2.2-n2",
    KeysHaveCase => "2.2-n3 5.1-n1",
    EmptyPatternMatches => "2.2-n4",
    EmptyRuleIsNoRule => "2.2-n4",
    EmptyLineEndsAGroup => "2.2-n5",
    AgentsHaveCase => "2.2.1-e",
    AgentsMatchInPart => "2.2.1-e",
    FirstGroupOnly => "2.2.1-f",
    NoFallbackToStar => "2.2.1-g",
    FallbackToAnyGroup => "2.2.1-n1",
    QueryIsDropped => "2.2.2-a",
    PathsHaveNoCase => "2.2.2-b",
    MatchStartsAnywhere => "2.2.2-c",
    FirstMatchWins => "2.2.2-d 2.2.2-f 5.1-n1 5.2-a",
    DisallowWinsATie => "2.2.2-f",
    NonAsciiStaysRaw => "2.2.2-g",
    NothingIsDecoded => "2.2.2-h",
    SlashIsDecoded => "2.2.2-h",
    LooseRulesBindAll => "2.2.2-i",
    UnmatchedIsDenied => "2.2.2-n1",
    RobotsCanBeDenied => "2.2.2-n2",
    WholePathMustMatch => "2.2.2-n3",
    NoComments => "2.2.3-a",
    NoWildcard => "2.2.3-a 5.1-n1",
    NoEndMark => "2.2.3-a 5.1-n1",
    EscapedSpecialsNeverMatch => "2.2.3-b",
    CrawlDelayEndsTheAgents => "2.2.4-c",
    SitemapEndsAGroup => "2.2.4-d",
    StopsAtABadLine => "2.3.1.5-a",
    BadLineVoidsTheFile => "2.3.1.5-a 2.3.1.5-b",
    LimitOf500000Bytes => "2.5-b",
    StopsAtNul => "3-n1",
    PatternNeedsASlash => "2.2.3-a 5.1-n1",
    AnyAllowWins => "2.2.2-d 5.2-a",
}

#[derive(Default)]
struct Group {
    agents: Vec<Vec<u8>>,
    /// Whether it allows, and its pattern.
    rules: Vec<(bool, Vec<u8>)>,
    takes_agents: bool,
}

impl Fault {
    fn groups(self, mut file: &[u8]) -> Vec<Group> {
        match self {
            Self::LimitOf500000Bytes => file = &file[..file.len().min(500_000)],
            Self::StopsAtNul => file = file.split(|byte| *byte == 0).next().unwrap(),
            _ => {}
        }
        let file = file.strip_prefix(b"\xef\xbb\xbf").unwrap_or(file);
        let trim = |text: &[u8]| {
            let is_text =
                |byte: &u8| *byte != b' ' && (*byte != b'\t' || self == Self::TabIsNoSpace);
            let start = text.iter().position(is_text).unwrap_or(text.len());
            text[start..text.iter().rposition(is_text).map_or(start, |last| last + 1)].to_vec()
        };
        let loose = || Group {
            agents: Vec::from_iter((self == Self::LooseRulesBindAll).then(|| b"*".into())),
            ..Group::default()
        };
        let mut groups = vec![loose()];
        let knows_cr = self != Self::OnlyLineFeedEndsALine;
        let lines = file
            .split(|byte| *byte == b'\n')
            .map(|line| line.strip_suffix(b"\r").filter(|_| knows_cr).unwrap_or(line))
            .flat_map(|line| line.split(|byte| *byte == b'\r' && knows_cr));
        for line in lines {
            let is_empty = trim(line).is_empty();
            let line = match self {
                Self::NoBreakSpaceIsSpace => line.strip_suffix("\u{a0}".as_bytes()).unwrap_or(line),
                _ => line,
            };
            let line = line.split(|byte| *byte == b'#' && self != Self::NoComments).next().unwrap();
            let Some(colon) = line.iter().position(|byte| *byte == b':') else {
                match (self, trim(line).is_empty()) {
                    (Self::EmptyLineEndsAGroup, _) if is_empty => groups.push(loose()),
                    (Self::StopsAtABadLine, false) => break,
                    (Self::BadLineVoidsTheFile, false) => return Vec::new(),
                    _ => {}
                }
                continue;
            };
            let (mut key, value) = (trim(&line[..colon]), trim(&line[colon + 1..]));
            let is_usual = matches!(&key[..], b"User-agent" | b"Allow" | b"Disallow");
            if self == Self::KeysHaveCase && !is_usual {
                continue;
            }
            key.make_ascii_lowercase();
            let group = groups.last_mut().unwrap();
            match &key[..] {
                b"user-agent" if group.takes_agents && self != Self::EachAgentLineStartsAGroup => {
                    group.agents.push(value)
                }
                b"user-agent" => groups.push(Group {
                    agents: vec![value],
                    rules: Vec::new(),
                    takes_agents: true,
                }),
                _ if value.is_empty() && self == Self::EmptyRuleIsNoRule => {}
                b"allow" | b"disallow" => {
                    group.takes_agents = false;
                    group.rules.push((key == b"allow", value));
                }
                b"crawl-delay" if self == Self::CrawlDelayEndsTheAgents => {
                    group.takes_agents = false
                }
                b"sitemap" if self == Self::SitemapEndsAGroup => groups.push(loose()),
                _ => {}
            }
        }
        groups
    }

    fn rules(self, mut groups: Vec<Group>, token: &str) -> Vec<(bool, Vec<u8>)> {
        let is_ours = |agent: &Vec<u8>| match self {
            Self::AgentsHaveCase => agent == token.as_bytes(),
            Self::AgentsMatchInPart => {
                token.as_bytes().to_ascii_lowercase().starts_with(&agent.to_ascii_lowercase())
            }
            _ => agent.eq_ignore_ascii_case(token.as_bytes()),
        };
        groups.retain(|group| !group.rules.is_empty() || self != Self::EmptyGroupIsNoGroup);
        let (mut chosen, mut others): (Vec<_>, Vec<_>) =
            groups.into_iter().partition(|it| it.agents.iter().any(is_ours));
        if chosen.is_empty() && self != Self::NoFallbackToStar {
            chosen = others
                .extract_if(.., |group| group.agents.iter().any(|agent| agent == b"*"))
                .collect();
        }
        if chosen.is_empty() && self == Self::FallbackToAnyGroup {
            chosen = others.into_iter().filter(|group| !group.agents.is_empty()).collect();
        }
        chosen.truncate(if self == Self::FirstGroupOnly { 1 } else { usize::MAX });
        chosen.into_iter().flat_map(|group| group.rules).collect()
    }

    /// One spelling for what RFC 9309 2.2.2 takes as equal. In an address, `*` and `$` are ordinary
    /// characters.
    fn spell(self, text: &[u8], is_pattern: bool) -> Vec<u8> {
        let (mut spelt, mut at, mut in_query) = (Vec::new(), 0, false);
        while let Some(&raw) = text.get(at) {
            let escape = text
                .get(at + 1..at + 3)
                .filter(|_| raw == b'%')
                .and_then(|digits| hex::decode(digits).ok());
            let byte = escape.as_ref().map_or(raw, |bytes| bytes[0]);
            at += if escape.is_some() { 3 } else { 1 };
            in_query |= raw == b'?';
            let is_escaped = match byte {
                b':' | b'/' if in_query => true,
                b'/' if self == Self::SlashIsDecoded => false,
                _ if escape.is_some() && self == Self::NothingIsDecoded => true,
                _ if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => false,
                _ if escape.is_some() => true,
                b'*' | b'$' if self == Self::EscapedSpecialsNeverMatch => false,
                b'*' => !is_pattern || self == Self::NoWildcard,
                b'$' => !is_pattern || at < text.len() || self == Self::NoEndMark,
                0x80.. => self != Self::NonAsciiStaysRaw,
                _ => byte <= b' ',
            };
            spelt.extend(if is_escaped { format!("%{byte:02X}").into_bytes() } else { vec![byte] });
        }
        if self == Self::PathsHaveNoCase { spelt.to_ascii_lowercase() } else { spelt }
    }

    fn matches(self, pattern: &[u8], path: &[u8]) -> bool {
        match pattern.first() {
            None => return self == Self::EmptyPatternMatches,
            Some(b'*') if self == Self::PatternNeedsASlash => return false,
            _ => {}
        }
        let anchored = pattern.strip_suffix(b"$");
        let mut parts: Vec<&[u8]> =
            anchored.unwrap_or(pattern).split(|byte| *byte == b'*').collect();
        if self == Self::MatchStartsAnywhere {
            parts.insert(0, b"");
        }
        if anchored.is_none() && self != Self::WholePathMustMatch {
            parts.push(b"");
        }
        let [first, middle @ .., last] = &parts[..] else { return parts[0] == path };
        let find =
            |rest: &[u8], part: &[u8]| (0..=rest.len()).find(|at| rest[*at..].starts_with(part));
        let mut rest = path.strip_prefix(*first);
        for part in middle {
            rest = rest.and_then(|rest| Some(&rest[find(rest, part)? + part.len()..]));
        }
        rest.is_some_and(|rest| rest.ends_with(last))
    }

    fn allows(self, rules: &[(bool, Vec<u8>)], address: &str) -> bool {
        let after_scheme = address.split_once("://").unwrap().1.split('#').next().unwrap();
        let target = &after_scheme[after_scheme.find(['/', '?']).unwrap_or(after_scheme.len())..];
        let target =
            if self == Self::QueryIsDropped { target.split('?').next().unwrap() } else { target };
        let path = self
            .spell(format!("/{}", target.strip_prefix('/').unwrap_or(target)).as_bytes(), false);
        if path == b"/robots.txt" && self != Self::RobotsCanBeDenied {
            return true;
        }
        let mut matching = rules.iter().filter(|(_, pattern)| self.matches(pattern, &path));
        let decisive = match self {
            Self::FirstMatchWins => matching.next(),
            Self::AnyAllowWins => matching.max_by_key(|(allows, _)| *allows),
            _ => matching.max_by_key(|(allows, pattern)| {
                (pattern.len(), *allows != (self == Self::DisallowWinsATie))
            }),
        };
        decisive.map_or(self != Self::UnmatchedIsDenied, |(allows, _)| *allows)
    }
}

impl Subject for Fault {
    fn describe(&self) -> Description {
        Description { kind: "parser", name: format!("{self:?}"), files: Vec::new() }
    }

    fn try_case(&self, case: &Case) -> anyhow::Result<Trial> {
        let Some(robots) = case.robots.as_ref().filter(|_| case.is_for_parsers()) else {
            return Ok(Trial::Untested("it needs a crawler".into()));
        };
        let mut rules = self.rules(self.groups(&robots.bytes()), &case.agent);
        rules.iter_mut().for_each(|(_, pattern)| *pattern = self.spell(pattern, true));
        let wrong = case
            .questions()
            .filter(|(address, expected)| self.allows(&rules, &address.written) != *expected);
        Ok(Trial::Ran(wrong.map(|(address, expected)| wrong_answer(address, expected)).collect()))
    }
}

#[test]
fn a_plain_reading_of_the_rfc_passes_though_it_makes_other_choices() {
    let results = run(&Fault::None, "9309-");
    assert_eq!(failures(&results), [""; 0]);
    assert!(results.passed && results.other_choices().count() > 0);
}

/// The clauses of these cases, as `faults!` writes them.
fn clauses<'a>(ids: impl Iterator<Item = &'a String>) -> BTreeSet<&'a str> {
    ids.filter(|id| *id != COMBINED).map(|id| id.strip_prefix("9309-").unwrap()).collect()
}

#[test]
fn each_broken_parser_fails_the_clauses_that_it_breaks_and_no_others() {
    let mut wrong = Vec::new();
    for (fault, broken) in FAULTS {
        let results = run(fault, "9309-");
        let mut failed = clauses(results.failures().map(|(clause, _)| &clause.requirement.id));
        if BASICS.contains(broken) {
            failed.retain(|clause| clause == broken);
        }
        if failed != broken.split(' ').collect() {
            wrong.push(format!("{fault:?} fails {failed:?}: {:#?}", failures(&results)));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn each_clause_that_a_parser_can_fail_has_a_broken_parser() {
    let cases = SUITE.cases.iter().filter(|case| case.is_for_parsers() && case.level != Level::May);
    assert_eq!(
        clauses(cases.map(|case| &case.clause)),
        FAULTS.iter().flat_map(|(_, broken)| broken.split(' ')).collect()
    );
}
