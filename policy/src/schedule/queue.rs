//! The tasks of one lane: what they have turned out to be, and which of them goes next.
//!
//! A lane has three parts, so that neither its start page nor the pages that it is known to have
//! wait behind addresses that a trap makes up.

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

/// A list of seeds may name every page of a host, and they cannot all go first.
const MAX_STARTS: u32 = 4;

/// How long after a spent visit has ended the next one waits for its start page.
const PATIENCE: Duration = Duration::from_secs(86_400);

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

    /// The standing that [`number`](Self::number) stands for. A new task has 0.
    pub fn from_number(number: u8) -> Self {
        Self(number.min(Self::OTHER.0))
    }

    /// Stands for it in a store.
    pub fn number(self) -> u8 {
        self.0
    }

    /// Whether later pages with the task's [fingerprint](Task::fingerprint) are copies of it.
    pub fn is_original(self) -> bool {
        self.part() != REST
    }

    fn part(self) -> usize {
        match self {
            Self::START => START,
            Self::DISTINCT => DISTINCT,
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
    settled: [u32; 5],
    #[serde(rename = "hold")]
    pub not_before: NotBefore,
    /// The due time of the first task of the rest.
    first: Timestamp,
    /// The same for the start pages and the other distinct pages, if there are any.
    #[serde(default, skip_serializing_if = "is_default")]
    first_known: [Option<Timestamp>; 2],
    /// The marks of its start pages.
    #[serde(default, skip_serializing_if = "is_default")]
    starts: Vec<u32>,
    /// Whether a distinct page goes next even if one of the rest has waited longer.
    #[serde(default, skip_serializing_if = "is_default")]
    revisits_next: bool,
    /// Whether each part's first task must be looked up again.
    #[serde(skip)]
    is_stale: [bool; 3],
}

impl OriginQueue {
    pub fn new(number: u64, task: &Task) -> Self {
        Self {
            number,
            host: task.hostname().into(),
            is_control: task.kind().is_control(),
            tasks: 0,
            settled: [0; 5],
            not_before: NotBefore::default(),
            first: Timestamp::MAX,
            first_known: [None; 2],
            starts: Vec::new(),
            revisits_next: false,
            is_stale: [false; 3],
        }
    }

    fn number_of(&self, part: usize) -> u64 {
        self.number | (part as u64) << 40
    }

    /// The parts that may hold a task.
    fn parts(&self) -> impl Iterator<Item = usize> + use<> {
        let has_originals = !self.starts.is_empty() || self.count(Standing::DISTINCT) > 0;
        REST..=if has_originals || self.first_known != [None; 2] { DISTINCT } else { REST }
    }

    pub fn numbers(&self) -> impl Iterator<Item = u64> {
        self.parts().map(|part| self.number_of(part))
    }

    fn first_of(&self, part: usize) -> Timestamp {
        let known = |index: usize| self.first_known[index].unwrap_or(Timestamp::MAX);
        part.checked_sub(1).map_or(self.first, known)
    }

    /// The due time of its first task.
    pub fn first(&self) -> Timestamp {
        self.first_known.into_iter().flatten().fold(self.first, Timestamp::min)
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
        // A redirect is the rest of a request that has had its turn.
        let part = match self.first {
            Timestamp::MIN => REST,
            _ if is_due(START) => START,
            _ if is_due(DISTINCT) && self.revisits_next => DISTINCT,
            rest if self.first_of(DISTINCT) < rest => DISTINCT,
            _ => REST,
        };
        (part == START || self.first == Timestamp::MIN, self.number_of(part))
    }

    pub fn touch(&mut self) {
        self.parts().for_each(|part| self.is_stale[part] = true);
    }

    pub fn refresh<E>(
        &mut self,
        first: &mut impl FnMut(u64) -> Result<Option<Timestamp>, E>,
    ) -> Result<(), E> {
        for part in REST..=DISTINCT {
            if self.is_stale[part] {
                let due = first(self.number_of(part))?;
                match part.checked_sub(1) {
                    Some(index) => self.first_known[index] = due,
                    None => self.first = due.unwrap_or(Timestamp::MAX),
                }
                self.is_stale[part] = false;
            }
        }
        Ok(())
    }

    pub fn count_new(&mut self) {
        self.tasks = self.tasks.saturating_add((!self.is_control).into());
        self.is_stale[REST] = true;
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
        let is_new = history.is_new() || before == Standing::WAITING && history.failures > 0;
        let after = match finding {
            _ if self.takes_as_start(task, has_page && finding == Finding::Plain, conduct) => {
                Standing::START
            }
            Finding::Refused => Standing::REFUSED,
            Finding::Copy => Standing::COPY,
            Finding::Plain if has_page => Standing::DISTINCT,
            Finding::Plain if is_new || self.is_control => Standing::WAITING,
            Finding::Plain => Standing::OTHER,
        };
        (self.is_stale[before.part()], self.is_stale[after.part()]) = (true, true);
        if finding != Finding::Refused && before != Standing::START {
            self.revisits_next = before != Standing::DISTINCT && most_starts(conduct) > 0;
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
        usize::from(standing.0).checked_sub(1).map_or_else(|| self.waiting(), |it| self.settled[it])
    }

    fn add(&mut self, standing: Standing, change: i32) {
        if let Some(index) = usize::from(standing.0).checked_sub(1) {
            self.settled[index] = self.settled[index].saturating_add_signed(change);
        }
    }

    pub fn waiting(&self) -> u32 {
        self.settled.iter().fold(self.tasks, |rest, count| rest.saturating_sub(*count))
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
