//! The tasks of one lane: what they have turned out to be, and when the first of them is due.
//!
//! A lane has several parts, so that its start page, its news and the pages that it is known to
//! have do not wait behind a backlog, or behind addresses that a trap makes up.
//!
//! A trap that invents new words looks like a large site. And where a session's id is in the path,
//! or only a parameter tells pages apart, new pages wait among the trap's addresses and may not get
//! in.

use serde::{Deserialize, Serialize};

use super::recheck::Recheck;
use super::standing::{NEW, PARTS, REST, START, Standing};
use super::turns::{Turns, most_starts};
use crate::base::Timestamp;
use crate::base::json::is_default;
use crate::profile::Conduct;
use crate::reason::Code;
use crate::request::Kind;
use crate::task::{Task, address_mark};

/// A wait that the engine has named.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct NotBefore {
    pub until: Timestamp,
    pub reason: Option<Code>,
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
    pub tasks: u32,
    /// How many of them have each standing. The rest are waiting.
    #[serde(default, skip_serializing_if = "is_default")]
    counts: [u32; Standing::COUNTED],
    #[serde(rename = "hold")]
    pub not_before: NotBefore,
    /// When its host's next visit opens, once the pages of this one are spent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub next_visit: Timestamp,
    /// The due time of the first task of the rest.
    first: Timestamp,
    /// The same for each other part that has one.
    #[serde(default, skip_serializing_if = "is_default")]
    other_firsts: [Option<Timestamp>; PARTS - 1],
    /// Since when new pages have been waiting. Their own due times only [rank](Standing::rank) them.
    #[serde(default, skip_serializing_if = "is_default")]
    news_since: Timestamp,
    /// The marks of its start pages.
    #[serde(default, skip_serializing_if = "is_default")]
    starts: Vec<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    turns: Turns,
    #[serde(default, skip_serializing_if = "is_default")]
    pub recheck: Option<Recheck>,
    /// Whether each part's first task must be looked up again.
    #[serde(skip)]
    is_stale: [bool; PARTS],
}

impl OriginQueue {
    pub fn new(number: u64, task: &Task) -> Self {
        let (tasks, counts, not_before, next_visit, other_firsts, starts, turns, recheck, is_stale) =
            Default::default();
        Self {
            number,
            host: task.hostname().into(),
            is_control: task.kind().is_control(),
            tasks,
            counts,
            not_before,
            next_visit,
            first: Timestamp::MAX,
            news_since: Timestamp::MIN,
            other_firsts,
            starts,
            turns,
            recheck,
            is_stale,
        }
    }

    fn number_of(&self, part: usize) -> u64 {
        self.number | (part as u64) << 40
    }

    fn may_hold(&self, part: usize) -> bool {
        part == REST || self.is_stale[part] || self.other_firsts[part - 1].is_some()
    }

    pub fn numbers(&self) -> impl Iterator<Item = u64> {
        (REST..PARTS).filter(|part| self.may_hold(*part)).map(|part| self.number_of(part))
    }

    pub fn stale_numbers(&self) -> impl Iterator<Item = u64> {
        (REST..PARTS).filter(|part| self.is_stale[*part]).map(|part| self.number_of(part))
    }

    fn first_of(&self, part: usize) -> Timestamp {
        let known = |index: usize| self.other_firsts[index].unwrap_or(Timestamp::MAX);
        let first = part.checked_sub(1).map_or(self.first, known);
        if part == NEW && first > Timestamp::MIN { first.max(self.news_since) } else { first }
    }

    /// The due time of its first task.
    pub fn first(&self) -> Timestamp {
        (REST..PARTS).map(|part| self.first_of(part)).fold(Timestamp::MAX, Timestamp::min)
    }

    /// The due time of its first start page, or of the sitemap that stands in that place.
    pub fn first_start(&self) -> Timestamp {
        self.first_of(START)
    }

    pub fn due(&self) -> Timestamp {
        self.first().max(self.not_before.until).max(self.next_visit)
    }

    /// What has no time is the rest of a request that has had its turn, or a recrawl.
    pub fn is_urgent(&self) -> bool {
        self.first() == Timestamp::MIN
    }

    /// The number of the part that goes next.
    pub fn next(&self, now: Timestamp) -> u64 {
        let firsts: [Timestamp; PARTS] = std::array::from_fn(|part| self.first_of(part));
        let urgent = firsts.iter().position(|first| *first == Timestamp::MIN);
        self.number_of(
            urgent.unwrap_or_else(|| self.turns.next(firsts, self.repeats_itself(), now)),
        )
    }

    pub fn touch(&mut self) {
        self.is_stale = std::array::from_fn(|part| self.may_hold(part));
    }

    pub fn remove(&mut self, standing: Standing) {
        self.is_stale[standing.part()] = true;
        self.add(standing, -1);
        self.tasks = self.tasks.saturating_sub(1);
    }

    /// `now` is when its site last took a task in.
    pub fn refresh<E>(
        &mut self,
        now: Timestamp,
        first: &mut impl FnMut(u64) -> Result<Option<Timestamp>, E>,
    ) -> Result<(), E> {
        for part in REST..PARTS {
            if self.is_stale[part] {
                let due = first(self.number_of(part))?;
                if part == NEW && self.other_firsts[NEW - 1].is_none() || now < self.news_since {
                    self.news_since = now;
                }
                match part.checked_sub(1) {
                    Some(index) => self.other_firsts[index] = due,
                    None => self.first = due.unwrap_or(Timestamp::MAX),
                }
                self.is_stale[part] = false;
            }
        }
        Ok(())
    }

    pub fn entrance(&self, task: &Task, is_variant: bool, conduct: &Conduct) -> (Standing, u64) {
        let most = most_starts(conduct);
        let is_first = task.is_root() || task.depth == 0 && (self.tasks as usize) < most;
        let standing = match () {
            () if is_first && most > 0 && task.kind() == Kind::Page => Standing::FIRST,
            () if self.takes_as_news(task, conduct) => Standing::NEW,
            () if is_variant => Standing::VARIANT,
            () => Standing::WAITING,
        };
        (standing, self.number_of(standing.part()))
    }

    pub fn count_new(&mut self, task: &Task, standing: Standing) {
        self.tasks = self.tasks.saturating_add((!self.is_control).into());
        self.add(standing, 1);
        self.is_stale[standing.part()] = true;
        self.admit_sitemap(task);
    }

    /// One that is new, or that the operator or another crawl asks for, awaits no visit.
    fn admit_sitemap(&mut self, task: &Task) {
        if task.kind() == Kind::Sitemap {
            self.next_visit = Timestamp::MIN;
        }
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
        let is_read = has_page || history.is_list;
        let is_unanswered = before.is_waiting() && (history.is_new() || history.failures > 0);
        let after = match finding {
            _ if self.takes_as_start(task, is_read && finding == Finding::Plain, conduct) => {
                Standing::START
            }
            Finding::Refused => Standing::REFUSED,
            _ if finding == Finding::Copy || task.is_copy() => Standing::COPY,
            _ if before != Standing::FIRST && self.takes_as_news(task, conduct) => {
                if is_unanswered || history.is_new() { Standing::NEW } else { Standing::CHANGED }
            }
            _ if has_page => Standing::of_page(task),
            _ if is_unanswered => before,
            _ if history.is_new() || self.is_control => Standing::WAITING,
            _ => Standing::OTHER,
        };
        (self.is_stale[before.part()], self.is_stale[after.part()]) = (true, true);
        if finding != Finding::Refused {
            self.turns.count(before, after, conduct);
        }
        if history.terms.is_some() && conduct.recheck() {
            self.recheck.get_or_insert_default();
        }
        self.admit_sitemap(task);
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

    /// A trap's start page has new links at every visit. So where nearly all pages are copies, only a
    /// date counts.
    fn takes_as_news(&self, task: &Task, conduct: &Conduct) -> bool {
        task.history.freshness.news.is_some()
            && most_starts(conduct) > 0
            && (task.is_dated()
                || self.count(Standing::COPY) / 3 <= self.count_all(&Standing::ORIGINALS))
    }

    /// A start page is the root, or one of the first seeds. It stays one whatever it answers later.
    /// Among sitemaps the first that are read have that place, so an index precedes its entries.
    fn takes_as_start(&mut self, task: &Task, is_read: bool, conduct: &Conduct) -> bool {
        let is_root = task.is_root();
        if self.is_control || task.kind() == Kind::Page && !is_root && task.depth > 0 {
            return false;
        }
        let mark = address_mark(task.url());
        if is_read && !self.starts.contains(&mark) {
            self.starts.insert(if is_root { 0 } else { self.starts.len() }, mark);
        }
        self.starts.truncate(most_starts(conduct));
        self.starts.contains(&mark)
    }

    fn count(&self, standing: Standing) -> u32 {
        let rest = || self.counts.iter().fold(self.tasks, |rest, it| rest.saturating_sub(*it));
        usize::from(standing.0).checked_sub(1).map_or_else(rest, |index| self.counts[index])
    }

    fn count_all(&self, standings: &[Standing]) -> u32 {
        standings.iter().fold(0, |sum, standing| self.count(*standing).saturating_add(sum))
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
        self.count_all(if is_variant { &[Standing::VARIANT] } else { &Standing::PLAIN })
    }

    /// Whether so many of its pages are copies that the waiting addresses promise little.
    pub fn repeats_itself(&self) -> bool {
        self.count(Standing::COPY) > self.count_all(&Standing::ORIGINALS) / 10
    }

    pub fn distinct_pages(&self) -> u32 {
        let waiting = if self.repeats_itself() { 0 } else { self.waiting() };
        self.count_all(&Standing::ORIGINALS).saturating_add(waiting)
    }
}
