//! The cases in which something is left to do, or still in force.

use std::collections::{BTreeMap, BTreeSet};

use knigge_policy::erasure::{Act, Bar, Duty, Ledger, Order, Step};
use knigge_policy::{Timestamp, host};
use serde::Serialize;

use crate::commit::cases;
use crate::error::Result;
use crate::store::Db;
use crate::store::tasks::{self, Choice, Phase, Row};

/// How many tasks are in memory at once.
const BATCH: u64 = 1000;

/// A case that is not done with.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct OpenCase {
    /// The operator's reference.
    pub case: String,
    /// When the first request that is still open came in.
    pub received: Timestamp,
    /// The earliest deadline of those.
    pub due: Timestamp,
    /// Whether work is left whose deadline has passed.
    pub is_overdue: bool,
    /// What is open.
    pub open: BTreeSet<OpenItem>,
}

/// One thing that keeps a case open.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct OpenItem {
    /// What it is.
    pub pending: Pending,
    /// Its host. Empty for a search of all.
    pub host: String,
}

/// The kind of an [`OpenItem`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Pending {
    /// The pages were searched. The crawler cannot know that the answer is sent, so this lasts until
    /// the deadline.
    Answer,
    /// A page has yet to be fetched anew.
    Recrawl,
    /// Pages, log entries or their last bytes have yet to be erased.
    Erasure,
    /// Erased pages are on the removals feed, for an index to read.
    Feed,
    /// A hold keeps log entries that are to be erased.
    Held,
    /// A restriction stands.
    Restriction,
    /// The case's own hold stands.
    Hold,
}

/// By deadline. `orders` are those that are unfinished.
pub(super) fn open_cases(
    db: &mut Db,
    (ledger, orders): (&Ledger, &[Order]),
    is_shown: impl Fn(&str) -> bool,
    now: Timestamp,
) -> Result<Vec<OpenCase>> {
    let cases = cases(db)?;
    let (holds, receipts) = (cases.holds(), ledger.receipts());
    let orders = BTreeMap::from_iter(orders.iter().map(|order| (order.id(), order)));
    let mut receipts_of = BTreeMap::<_, Vec<_>>::new();
    for receipt in receipts.iter().filter(|it| it.revoked.is_none()) {
        receipts_of.entry(receipt.opt_out.hostname()).or_default().push(receipt);
    }
    let mut open = BTreeMap::<&str, OpenCase>::new();
    for step in cases.steps().iter().filter(|step| is_shown(&step.hostname)) {
        let Step { case: Some(case), received, due, hostname, act, .. } = step else { continue };
        let pending = match act {
            // The crawler cannot know that an answer was sent.
            Act::Access { .. } => (now <= *due).then_some(Pending::Answer),
            Act::Recrawl { .. } => awaits_recrawl(db, step)?.then_some(Pending::Recrawl),
            Act::Order { id } => orders.get(id).map(|order| of_order(order, ledger, now)),
            Act::OptOut { .. } => {
                let names = host::parents(hostname).chain([hostname.as_str()]);
                let mut above = names.filter_map(|name| receipts_of.get(name)).flatten();
                let left = above.find(|it| it.opt_out.covers(hostname) && it.log_erased.is_none());
                left.map(|it| if it.is_held { Pending::Held } else { Pending::Erasure })
            }
            Act::Hold => holds.contains_key(&(hostname, Some(case))).then_some(Pending::Hold),
            _ => None,
        };
        let Some(pending) = pending else { continue };
        let case = open.entry(case).or_insert_with(|| OpenCase {
            case: case.clone(),
            received: *received,
            due: *due,
            is_overdue: false,
            open: BTreeSet::new(),
        });
        (case.received, case.due) = (case.received.min(*received), case.due.min(*due));
        case.is_overdue |= now > *due && matches!(pending, Pending::Recrawl | Pending::Erasure);
        case.open.insert(OpenItem { pending, host: hostname.clone() });
    }
    let mut open = Vec::from_iter(open.into_values());
    open.sort_by_key(|case| case.due);
    Ok(open)
}

fn of_order(order: &Order, ledger: &Ledger, now: Timestamp) -> Pending {
    let owes_entries = order.owes(Duty::DeleteEntries, ledger.holds()).is_some();
    match order.bar {
        Bar::Restrict => Pending::Restriction,
        Bar::Erase if order.bytes_erased.is_none() || owes_entries => Pending::Erasure,
        Bar::Erase if order.must_leave_feed(now) => Pending::Erasure,
        Bar::Erase if order.log_erased.is_none() => Pending::Held,
        Bar::Erase if order.on_feed_until().is_some() => Pending::Feed,
        Bar::Erase => Pending::Erasure,
    }
}

fn awaits_recrawl(db: &mut Db, step: &Step) -> Result<bool> {
    let site = host::site(&step.hostname);
    let awaits = |row: &Row| {
        row.phase == Phase::Queued
            && row.task.hostname() == step.hostname
            && row.task.awaits_recrawl()
    };
    if let Act::Recrawl { task: Some(key) } = step.act {
        return Ok(tasks::get(db, site, tasks::id_of(key))?.as_ref().is_some_and(awaits));
    }
    let mut last = None;
    while let rows @ [.., end] = &tasks::after(db, site, Choice::All, last, BATCH)?[..] {
        if rows.iter().any(awaits) {
            return Ok(true);
        }
        last = Some(end.id);
    }
    Ok(false)
}
