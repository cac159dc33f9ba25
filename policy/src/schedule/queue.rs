//! The tasks of one lane: what they have turned out to be, and which of them goes next.
//!
//! A lane has four parts, so that its start page, the pages that it is known to have and its new
//! ones do not wait behind addresses that a trap makes up.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::Timestamp;
use crate::base::json::is_default;
use crate::profile::Conduct;
use crate::reason::Code;
use crate::request::Kind;
use crate::task::{Task, address_mark};

/// The parts, by their index.
const REST: usize = 0;
const START: usize = 1;
const DISTINCT: usize = 2;
/// Copies, and new addresses of a known shape.
const VARIANTS: usize = 3;

/// A list of seeds may name every page of a host, and they cannot all go first.
const MAX_STARTS: u32 = 4;

/// How long after a spent visit has ended the next one waits for its start page.
const PATIENCE: Duration = Duration::from_secs(86_400);

/// Of this many turns, every second is a distinct page's. Where a lane repeats itself, only the
/// last is a variant's.
const TURNS: u8 = 8;

/// A wait that the engine has named.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct NotBefore {
    pub until: Timestamp,
    pub reason: Option<Code>,
}

/// What a queued task has turned out to be. Keep its [number](Self::number) beside the task.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Standing(u8);

impl Standing {
    /// It has been neither answered nor refused.
    const WAITING: Self = Self(0);
    const START: Self = Self(1);
    const DISTINCT: Self = Self(2);
    const COPY: Self = Self(3);
    const REFUSED: Self = Self(4);
    /// An error, a redirect or a sitemap.
    const OTHER: Self = Self(5);
    /// It is waiting too, and another task has its shape.
    const VARIANT: Self = Self(6);

    /// The standing that [`number`](Self::number) stands for. A new task has 0.
    pub fn from_number(number: u8) -> Self {
        Self(number.min(Self::VARIANT.0))
    }

    /// Stands for it in a store.
    pub fn number(self) -> u8 {
        self.0
    }

    /// Whether later pages with the task's [fingerprint](Task::fingerprint) are copies of it.
    pub fn is_original(self) -> bool {
        matches!(self.part(), START | DISTINCT)
    }

    fn part(self) -> usize {
        match self {
            Self::START => START,
            Self::DISTINCT => DISTINCT,
            Self::COPY | Self::VARIANT => VARIANTS,
            _ => REST,
        }
    }
}

/// What the caller's store knows of a task that is [placed](super::Schedule::place).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Finding {
    /// The engine has refused it.
    Refused,
    /// An [original](Standing::is_original) has its fingerprint.
    Copy,
    /// Neither.
    Plain,
}

/// The tasks that share a [`Task::lane`]. They leave each part in the order of their due times.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct OriginQueue {
    /// Stands for the lane in the table of tasks, where it is the number of its first part.
    pub number: u64,
    pub host: String,
    pub is_control: bool,
    /// How many tasks it holds, control files apart.
    #[serde(rename = "pages")]
    tasks: u32,
    /// How many of them have each standing. The rest are waiting.
    #[serde(default, skip_serializing_if = "is_default")]
    counts: [u32; 6],
    #[serde(rename = "hold")]
    pub not_before: NotBefore,
    /// The due time of the first task of the rest.
    first: Timestamp,
    /// The same for each other part that has one.
    #[serde(default, skip_serializing_if = "is_default")]
    other_firsts: [Option<Timestamp>; 3],
    /// The marks of its start pages.
    #[serde(default, skip_serializing_if = "is_default")]
    starts: Vec<u32>,
    /// Counts its answers, up to [`TURNS`]. It stays 0 where no part is preferred.
    #[serde(default, skip_serializing_if = "is_default")]
    turn: u8,
    /// Whether each part's first task must be looked up again.
    #[serde(skip)]
    is_stale: [bool; 4],
}

impl OriginQueue {
    pub fn new(number: u64, task: &Task) -> Self {
        Self {
            number,
            host: task.hostname().into(),
            is_control: task.kind().is_control(),
            tasks: 0,
            counts: [0; 6],
            not_before: NotBefore::default(),
            first: Timestamp::MAX,
            other_firsts: [None; 3],
            starts: Vec::new(),
            turn: 0,
            is_stale: [false; 4],
        }
    }

    fn number_of(&self, part: usize) -> u64 {
        self.number | (part as u64) << 40
    }

    /// The parts that may hold a task.
    fn parts(&self) -> impl Iterator<Item = usize> + use<> {
        let has_others = self.counts != [0; 6] || self.other_firsts != [None; 3];
        REST..=if has_others { VARIANTS } else { REST }
    }

    pub fn numbers(&self) -> impl Iterator<Item = u64> {
        self.parts().map(|part| self.number_of(part))
    }

    fn first_of(&self, part: usize) -> Timestamp {
        let known = |index: usize| self.other_firsts[index].unwrap_or(Timestamp::MAX);
        part.checked_sub(1).map_or(self.first, known)
    }

    /// The due time of its first task.
    pub fn first(&self) -> Timestamp {
        self.other_firsts.into_iter().flatten().fold(self.first, Timestamp::min)
    }

    /// A start page falls due a moment after its visit has ended, and later each time. Others would
    /// spend the next visit before it.
    pub fn due(&self) -> Timestamp {
        let (NotBefore { until, reason }, start) = (self.not_before, self.first_of(START));
        let awaits_start = reason == Some(Code::VisitBudget) && start <= until + PATIENCE;
        if awaits_start { start } else { self.first() }.max(until)
    }

    /// Whether the next task goes before those of the site's other lanes, and its part's number.
    pub fn next(&self, now: Timestamp) -> (bool, u64) {
        let is_due = |part| self.first_of(part) <= now;
        let oldest = |last| (REST..=last).min_by_key(|part| self.first_of(*part)).unwrap_or(REST);
        // What has no time is the rest of a request that has had its turn, or a recrawl.
        let is_urgent = self.first() == Timestamp::MIN;
        let part = match self.turn {
            _ if is_urgent => oldest(VARIANTS),
            _ if is_due(START) => START,
            turn if turn % 2 == 1 && is_due(DISTINCT) => DISTINCT,
            1..TURNS if self.repeats_itself() && is_due(oldest(DISTINCT)) => oldest(DISTINCT),
            _ => oldest(VARIANTS),
        };
        (is_urgent || part == START, self.number_of(part))
    }

    pub fn touch(&mut self) {
        self.parts().for_each(|part| self.is_stale[part] = true);
    }

    pub fn refresh<E>(
        &mut self,
        first: &mut impl FnMut(u64) -> Result<Option<Timestamp>, E>,
    ) -> Result<(), E> {
        for part in REST..=VARIANTS {
            if self.is_stale[part] {
                let due = first(self.number_of(part))?;
                match part.checked_sub(1) {
                    Some(index) => self.other_firsts[index] = due,
                    None => self.first = due.unwrap_or(Timestamp::MAX),
                }
                self.is_stale[part] = false;
            }
        }
        Ok(())
    }

    pub fn entrance(&self, is_variant: bool) -> (Standing, u64) {
        let standing = if is_variant { Standing::VARIANT } else { Standing::WAITING };
        (standing, self.number_of(standing.part()))
    }

    pub fn count_new(&mut self, standing: Standing) {
        self.tasks = self.tasks.saturating_add((!self.is_control).into());
        self.add(standing, 1);
        self.is_stale[standing.part()] = true;
    }

    /// See [`Schedule::place`](super::Schedule::place).
    pub fn place(
        &mut self,
        task: &Task,
        before: Standing,
        finding: Finding,
        conduct: &Conduct,
    ) -> Option<(Standing, u64)> {
        let history = &task.history;
        let has_page = history.fingerprint.is_some() || history.terms.is_some();
        let was_waiting = matches!(before, Standing::WAITING | Standing::VARIANT);
        let after = match finding {
            _ if self.takes_as_start(task, has_page && finding == Finding::Plain, conduct) => {
                Standing::START
            }
            Finding::Refused => Standing::REFUSED,
            Finding::Copy => Standing::COPY,
            Finding::Plain if has_page => Standing::DISTINCT,
            Finding::Plain if was_waiting && (history.is_new() || history.failures > 0) => before,
            Finding::Plain if history.is_new() || self.is_control => Standing::WAITING,
            Finding::Plain => Standing::OTHER,
        };
        (self.is_stale[before.part()], self.is_stale[after.part()]) = (true, true);
        if finding != Finding::Refused {
            self.turn = if most_starts(conduct) > 0 { self.turn % TURNS + 1 } else { 0 };
        }
        self.add(before, -1);
        // A trap behind a Disallow would else be asked about in full at each visit.
        let is_surplus = |most: u32| self.count(Standing::REFUSED) >= most / 10;
        let is_link = history.is_new() && task.depth > 0 && task.hops() == 0;
        if after == Standing::REFUSED && is_link && conduct.max_queued().is_some_and(is_surplus) {
            self.tasks = self.tasks.saturating_sub(1);
            return None;
        }
        self.add(after, 1);
        Some((after, self.number_of(after.part())))
    }

    /// A start page is the root, or one of the first seeds. It stays one whatever it answers later.
    fn takes_as_start(&mut self, task: &Task, has_page: bool, conduct: &Conduct) -> bool {
        let is_root = task.url().path() == "/" && task.url().query().is_none();
        if task.kind() != Kind::Page || !is_root && task.depth > 0 {
            return false;
        }
        let mark = address_mark(task.url());
        if has_page && !self.starts.contains(&mark) {
            self.starts.insert(if is_root { 0 } else { self.starts.len() }, mark);
        }
        self.starts.truncate(most_starts(conduct));
        self.starts.contains(&mark)
    }

    fn count(&self, standing: Standing) -> u32 {
        let rest = || self.counts.iter().fold(self.tasks, |rest, it| rest.saturating_sub(*it));
        usize::from(standing.0).checked_sub(1).map_or_else(rest, |index| self.counts[index])
    }

    fn add(&mut self, standing: Standing, change: i32) {
        if let Some(index) = usize::from(standing.0).checked_sub(1) {
            self.counts[index] = self.counts[index].saturating_add_signed(change);
        }
    }

    pub fn waiting(&self) -> u32 {
        self.waiting_like(false).saturating_add(self.waiting_like(true))
    }

    pub fn waiting_like(&self, is_variant: bool) -> u32 {
        self.count(if is_variant { Standing::VARIANT } else { Standing::WAITING })
    }

    fn originals(&self) -> u32 {
        self.count(Standing::START).saturating_add(self.count(Standing::DISTINCT))
    }

    /// Whether so many of its pages are copies that the waiting addresses promise little.
    pub fn repeats_itself(&self) -> bool {
        self.count(Standing::COPY) > self.originals() / 10
    }

    pub fn distinct_pages(&self) -> u32 {
        self.originals().saturating_add(if self.repeats_itself() { 0 } else { self.waiting() })
    }
}

/// Where a visit has only a page or two, none is preferred: the others would never have a turn.
fn most_starts(conduct: &Conduct) -> usize {
    match conduct.pages_per_visit() {
        Some(..=2) => 0,
        pages => pages.map_or(MAX_STARTS, |pages| (pages / 10).clamp(1, MAX_STARTS)) as usize,
    }
}
