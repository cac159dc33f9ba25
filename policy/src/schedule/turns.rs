//! Which part of a lane goes next.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::standing::{
    CHANGED, NEW, OFTEN, PARTS, REST, SOMETIMES, START, STEADY, Standing, VARIANTS,
};
use crate::base::Timestamp;
use crate::profile::Conduct;

/// A list of seeds may name every page of a host, and they cannot all go first.
const MAX_STARTS: u32 = 4;

/// Of this many turns, every second is a distinct page's. Where a lane repeats itself, only the
/// last is a variant's.
const TURNS: u8 = 8;

/// By how many visits a page that changes is ahead of one that does not. That one's turn still
/// comes, once it is so much more overdue.
const HEAD_STARTS: [(usize, u32); 3] = [(OFTEN, 8), (SOMETIMES, 4), (STEADY, 0)];

/// Whose turn it is in one lane.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Turns {
    /// Counts its answers, up to [`TURNS`]. It stays 0 where no part is preferred.
    turn: u8,
    /// The answers in a row to what was said to be new or changed.
    news: u32,
    /// The turns that the others get before more of that.
    owed: u32,
    /// `budget.revisit`.
    seconds: u64,
}

impl Turns {
    /// Takes in that a task's standing has changed, as after its answer.
    pub fn count(&mut self, before: Standing, after: Standing, conduct: &Conduct) {
        self.turn = if most_starts(conduct) > 0 { self.turn % TURNS + 1 } else { 0 };
        self.seconds = conduct.revisit().as_secs();
        if !before.is_news() {
            (self.news, self.owed) = (0, self.owed.saturating_sub(1));
        } else if !after.is_news() {
            self.news = self.news.saturating_add(1);
        }
        // A sitemap that calls every page changed must not take every visit.
        let pages = conduct.pages_per_visit().unwrap_or(u32::MAX);
        if self.news >= pages.saturating_sub(pages / 10 + 1).max(1) {
            (self.news, self.owed) = (0, (pages / 10).max(1));
        }
    }

    /// `firsts` holds the due time of each part's first task.
    pub fn next(self, firsts: [Timestamp; PARTS], repeats_itself: bool, now: Timestamp) -> usize {
        let is_due = |part: &usize| firsts[*part] <= now;
        let oldest =
            |parts: &[usize]| parts.iter().copied().filter(is_due).min_by_key(|part| firsts[*part]);
        let ahead = |&(part, visits): &(usize, u32)| {
            firsts[part].earlier_by(Duration::from_secs(self.seconds).saturating_mul(visits))
        };
        let known = HEAD_STARTS.into_iter().filter(|it| is_due(&it.0)).min_by_key(ahead);
        let known = known.map(|(part, _)| part);
        // Whichever distinct page has waited longest, the turn is that of the likeliest to change.
        let in_order = |parts: &[usize]| match oldest(parts)? {
            STEADY | OFTEN | SOMETIMES => known,
            part => Some(part),
        };
        let news = if self.turn.is_multiple_of(2) { [NEW, CHANGED] } else { [CHANGED, NEW] };
        let news = news.into_iter().find(is_due);
        let plain = || in_order(&[REST, STEADY, OFTEN, SOMETIMES]);
        oldest(&[START])
            .or(news.filter(|_| self.owed == 0))
            .or(known.filter(|_| self.turn % 2 == 1))
            .or_else(|| plain().filter(|_| repeats_itself && (1..TURNS).contains(&self.turn)))
            .or_else(|| in_order(&[REST, STEADY, OFTEN, SOMETIMES, VARIANTS]))
            .or(news)
            .unwrap_or(REST)
    }
}

/// Where a visit has only a page or two, none is preferred: the others would never have a turn.
pub(super) fn most_starts(conduct: &Conduct) -> usize {
    match conduct.pages_per_visit() {
        Some(..=2) => 0,
        pages => pages.map_or(MAX_STARTS, |pages| (pages / 10).clamp(1, MAX_STARTS)) as usize,
    }
}
