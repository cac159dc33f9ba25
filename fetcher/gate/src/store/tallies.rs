//! The table `tallies`: counts of the whole state, which each transaction keeps up to date so that
//! no reader has to count. Each is the sum of several rows, lest all workers wait for one.

use std::collections::BTreeMap;

use knigge_policy::Code;

use super::tasks::Phase;
use super::{Column, Db, Value, Write, params, row};
use crate::error::Result;

/// How many rows a count may have.
pub(crate) const SHARDS: u8 = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Count {
    Entries,
    Pages,
    /// Those with queued URLs.
    WaitingHosts,
    Urls(Phase, Option<Code>),
}

impl Count {
    /// Queued URLs are one count, whatever their last answer.
    pub fn urls(phase: Phase, reason: Option<Code>) -> Self {
        Self::Urls(phase, reason.filter(|_| phase != Phase::Queued))
    }

    /// The columns `name` and `reason`.
    fn columns(self) -> (&'static str, &'static str) {
        match self {
            Self::Entries => ("entries", ""),
            Self::Pages => ("pages", ""),
            Self::WaitingHosts => ("hosts", ""),
            Self::Urls(phase, reason) => (phase.as_str(), reason.map_or("", Code::as_str)),
        }
    }
}

/// Counts, or changes of them.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Tally(BTreeMap<Count, i64>);

impl Tally {
    pub fn add(&mut self, count: Count, amount: i64) {
        *self.0.entry(count).or_default() += amount;
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(count, amount)| self.add(count, amount));
    }

    pub fn get(&self, count: Count) -> u64 {
        self.0.get(&count).map_or(0, |amount| amount.max(&0).unsigned_abs())
    }

    /// The counts of URLs that are not 0.
    pub fn urls(&self) -> impl Iterator<Item = (Phase, Option<Code>, u64)> {
        self.0.keys().filter_map(|count| match (*count, self.get(*count)) {
            (Count::Urls(phase, reason), urls @ 1..) => Some((phase, reason, urls)),
            _ => None,
        })
    }
}

/// It must be a transaction's last write. Then no two that share a shard can deadlock, since both
/// take its rows in one order.
pub(crate) fn add(db: &mut Db, shard: u8, changes: &Tally) -> Result<()> {
    let sql = "INSERT INTO tallies (shard, name, reason, amount) VALUES ($1, $2, $3, $4)
        ON CONFLICT (shard, name, reason) DO UPDATE SET amount = tallies.amount + excluded.amount";
    changes.0.iter().filter(|(_, amount)| **amount != 0).try_for_each(|(count, amount)| {
        let (name, reason) = count.columns();
        db.defer(Write::Alone, sql, params![u64::from(shard), name, reason, amount])
    })
}

pub(crate) fn read(db: &mut Db) -> Result<Tally> {
    row! {
        struct Part { name: String, reason: String, amount: i64 }
    }
    let mut tally = Tally::default();
    for Part { name, reason, amount } in db.rows("FROM tallies", &[])? {
        let plain = [Count::Entries, Count::Pages, Count::WaitingHosts];
        let count = match plain.into_iter().find(|count| count.columns().0 == name) {
            Some(count) => count,
            None => {
                let reason = if reason.is_empty() { Value::Null } else { Value::Text(&reason) };
                Count::Urls(Column::read(Value::Text(&name))?, Column::read(reason)?)
            }
        };
        tally.add(count, amount);
    }
    Ok(tally)
}
