//! Content-Signal and Content-Usage lines in robots.txt: whom each addresses, and which decides for
//! an address.

use url::Url;

use super::preferences::{Dialect, PURPOSES, Preferences, Stance, Stances};
use crate::base::Token;
use crate::profile::{Purpose, Reading};
use crate::reason::{Code, Reason, Source};
use crate::robots::{self, Key, Pattern, Record};

/// The most lines of one signal that are matched against each address.
const MAX_LINES: usize = 1000;

/// Whom a group addresses, as a set of bits.
type Audience = u8;
const OWN: Audience = 1;
const ANY: Audience = 2;
/// A comma-separated list that names us.
const LISTED: Audience = 4;
/// The lines above the first group.
const ABOVE: Audience = 8;

/// One way to cut the file into groups.
struct Grouping {
    audiences: Vec<Audience>,
    in_agents: bool,
}

impl Grouping {
    fn new() -> Self {
        Self { audiences: vec![ABOVE], in_agents: false }
    }

    fn agent(&mut self, audience: Audience) {
        match self.audiences.last_mut() {
            Some(last) if self.in_agents => *last |= audience,
            _ => self.audiences.push(audience),
        }
        self.in_agents = true;
    }
}

#[derive(Debug)]
struct Line {
    path: Option<Pattern>,
    stances: Stances,
    /// As RFC 9309 groups the file, and if this signal's lines end a run of `User-agent` lines.
    audiences: [Audience; 2],
    number: u32,
    text: Box<str>,
}

impl Line {
    fn length(&self) -> usize {
        self.path.as_ref().map_or(0, Pattern::len)
    }

    fn reason(&self, code: Code) -> Reason {
        Reason::new(code).quoting(Source::RobotsTxt, self.text.to_string()).on_line(self.number)
    }

    /// Lets its refusals hold for every path, since a limit keeps its own from being matched.
    fn refuse_unread(&self, out: &mut Preferences) {
        for purpose in PURPOSES {
            if self.stances.of(purpose).is_refusal() && !out.permission(purpose).is_refused() {
                out.add(purpose, true, self.reason(Code::TooManySignals));
            }
        }
    }
}

/// The lines of one signal that may concern one crawler.
#[derive(Debug)]
pub(crate) struct Lines {
    dialect: &'static Dialect,
    reading: Reading,
    has_own_group: bool,
    lines: Vec<Line>,
    /// The first refusal of each purpose past [`MAX_LINES`], which holds for every path.
    unread: Preferences,
}

impl Lines {
    fn none(dialect: &'static Dialect, reading: Reading) -> Self {
        Self {
            dialect,
            reading,
            has_own_group: false,
            lines: Vec::new(),
            unread: Preferences::default(),
        }
    }

    pub(crate) fn parse(
        body: &[u8],
        token: &Token,
        reading: Reading,
        dialect: &'static Dialect,
    ) -> Self {
        Self::parse_for(OWN | ANY | LISTED | ABOVE, body, token, reading, dialect)
    }

    /// Only the lines in groups that name `token`.
    pub(crate) fn parse_named(
        body: &[u8],
        token: &Token,
        reading: Reading,
        dialect: &'static Dialect,
    ) -> Self {
        Self::parse_for(OWN | LISTED, body, token, reading, dialect)
    }

    fn parse_for(
        wanted: Audience,
        body: &[u8],
        token: &Token,
        reading: Reading,
        dialect: &'static Dialect,
    ) -> Self {
        let mut all = Self::none(dialect, reading);
        let mut groupings = [Grouping::new(), Grouping::new()];
        let mut found = Vec::new();
        robots::for_each_record(body, |record: Record<'_>| match record.key {
            Key::UserAgent => {
                let audience = audience(record.value, token);
                all.has_own_group |= audience == OWN;
                groupings.iter_mut().for_each(|grouping| grouping.agent(audience));
            }
            Key::Allow | Key::Disallow => {
                groupings.iter_mut().for_each(|grouping| grouping.in_agents = false)
            }
            key if key == dialect.key => {
                groupings[1].in_agents = false;
                let groups = groupings.each_ref().map(|grouping| grouping.audiences.len() - 1);
                let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
                found.push((groups, record.line, text(record.value), text(record.text)));
            }
            _ => {}
        });
        for (groups, number, value, text) in found {
            let audiences = [0, 1].map(|way| groupings[way].audiences[groups[way]] & wanted);
            if audiences != [0, 0] {
                let (path, list) = split_path(&value);
                let path = path.map(|path| Pattern::new(path.as_bytes()));
                all.keep(Line {
                    path,
                    stances: (dialect.read)(list, reading),
                    audiences,
                    number,
                    text: text.into(),
                });
            }
        }
        all
    }

    fn keep(&mut self, line: Line) {
        if self.lines.len() < MAX_LINES {
            return self.lines.push(line);
        }
        line.refuse_unread(&mut self.unread);
    }

    pub(crate) fn names_a_path(&self) -> bool {
        self.lines.iter().any(|line| line.path.is_some())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// With `any_binds`, a refusal in the `*` group holds even against a grant in the crawler's
    /// own.
    pub(crate) fn check(&self, url: &Url, any_binds: bool) -> Preferences {
        let (mut matching, mut preferences) = (Vec::new(), self.unread.clone());
        Pattern::with_matcher(url, |matches| {
            for line in &self.lines {
                match line.path.as_ref().map_or(Some(true), &mut *matches) {
                    Some(true) => matching.push(line),
                    Some(false) => {}
                    None => line.refuse_unread(&mut preferences),
                }
            }
        });
        let by_the_letter = usize::from(self.dialect.is_rule);
        let regrouped = self.reading == Reading::Cautious
            && matching.iter().any(|l| l.audiences[0] != l.audiences[1]);
        for purpose in PURPOSES {
            let view = |way| View { all: self, matching: &matching, way, purpose };
            view(by_the_letter).weigh(any_binds, &mut preferences);
            if regrouped && !preferences.permission(purpose).is_refused() {
                let mut other = Preferences::default();
                if let Some(line) = view(1 - by_the_letter).weigh(any_binds, &mut other) {
                    preferences.add(purpose, true, line.reason(Code::ImpliedRefusal));
                }
            }
        }
        preferences
    }
}

/// The lines that match one address, under one grouping, for one purpose.
struct View<'a> {
    all: &'a Lines,
    matching: &'a [&'a Line],
    way: usize,
    purpose: Purpose,
}

impl<'a> View<'a> {
    fn addressed_to(&self, audience: Audience) -> impl Iterator<Item = &'a Line> {
        self.matching.iter().copied().filter(move |line| line.audiences[self.way] & audience != 0)
    }

    /// The longest refusal and the longest grant, the stronger first. On equal paths that is the
    /// refusal.
    fn ranked(&self, audience: Audience) -> [Option<&'a Line>; 2] {
        let rank = |line: &&Line| {
            (line.length(), line.stances.of(self.purpose), std::cmp::Reverse(line.number))
        };
        let longest = |wanted: fn(Stance) -> bool| {
            self.addressed_to(audience)
                .filter(|line| wanted(line.stances.of(self.purpose)))
                .max_by_key(rank)
        };
        let (refusal, grant) =
            (longest(Stance::is_refusal), longest(|stance| stance == Stance::Grants));
        if refusal.as_ref().map(rank) >= grant.as_ref().map(rank) {
            [refusal, grant]
        } else {
            [grant, refusal]
        }
    }

    /// Adds the statements to `out`, and returns a line whose refusal stands.
    fn weigh(&self, any_binds: bool, out: &mut Preferences) -> Option<&'a Line> {
        let Lines { dialect, has_own_group, .. } = *self.all;
        let cautious = self.all.reading == Reading::Cautious;
        let stance = |line: &Line| line.stances.of(self.purpose);
        let mut refusal = None;
        let mut add = |line: &'a Line, code: Code, stands: bool| {
            let (reason, refuses) = (line.reason(code), stance(line).is_refusal());
            out.add(self.purpose, refuses, if stands { reason } else { reason.overruled() });
            refusal = refusal.or((stands && refuses).then_some(line));
        };

        let group = if has_own_group { OWN } else { ANY };
        let [winner, loser] = self.ranked(group);
        if let Some(line) = winner {
            let outranked = dialect.is_rule
                && self.addressed_to(group).any(|other| other.length() > line.length());
            if outranked && cautious && stance(line).is_refusal() {
                add(line, Code::ImpliedRefusal, true);
            } else {
                add(line, dialect.code(stance(line)), !outranked);
            }
        }
        if let Some(line) = loser {
            add(line, dialect.code(stance(line)), false);
        }

        let own_is_silent = !has_own_group || winner.is_none();
        let refusal_to =
            |audience| self.ranked(audience)[0].filter(|line| stance(line).is_refusal());
        if has_own_group
            && (cautious || any_binds)
            && let Some(line) = refusal_to(ANY).filter(|line| line.audiences[self.way] & OWN == 0)
        {
            let code =
                if own_is_silent { Code::InheritedRefusal } else { dialect.code(stance(line)) };
            add(line, code, own_is_silent || any_binds);
        }
        if cautious && let Some(line) = refusal_to(ABOVE) {
            add(line, Code::InheritedRefusal, own_is_silent);
        }
        if cautious && let Some(line) = refusal_to(LISTED) {
            add(line, Code::MisspeltRefusal, true);
        }
        refusal
    }
}

fn audience(agent: &[u8], token: &Token) -> Audience {
    if robots::names_agent(agent, token.as_str()) {
        return OWN;
    }
    let listed = if robots::lists_agent(agent, token.as_str()) { LISTED } else { 0 };
    listed | if robots::is_any_agent(agent) { ANY } else { 0 }
}

/// A path, if there is one, starts with `/` and ends at a space or tab (draft-ietf-aipref-attach
/// 3).
fn split_path(value: &str) -> (Option<&str>, &str) {
    if !value.starts_with('/') {
        return (None, value);
    }
    let (path, list) = value.split_once([' ', '\t']).unwrap_or((value, ""));
    (Some(path), list.trim_start())
}
