//! The few figures by which a crawl that runs unattended is watched.

use std::time::Duration;

use knigge_policy::Site;
use knigge_policy::erasure::Ledger;

use crate::commit::State;
use crate::error::Result;
use crate::store::tallies::{self, Count};
use crate::store::tasks::Phase;
use crate::store::{Mode, erasures, from_json, holds, orders, sites};

/// How many sites one read takes in. A long one would hold up the erasure of an opt-out.
const BATCH: u64 = 1000;

/// What a state has yet to do, whichever process does it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Backlog {
    /// URLs that wait for their first request or a retry.
    pub queued: u64,
    /// Hosts that rest, as after a 429, a challenge or failures.
    pub resting_hosts: u64,
    /// For how long the oldest task has been due with no wait left to hold it back.
    pub oldest_due: Duration,
    /// Opt-outs and erasures of pages whose deadline has passed with something left.
    pub overdue_erasures: u64,
}

pub(crate) fn backlog(state: &mut State) -> Result<Backlog> {
    let (now, mut backlog) = state.db.transaction(Mode::Read, |db| {
        let (now, queued) = (db.now()?, tallies::read(db)?.get(Count::urls(Phase::Queued, None)));
        let ledger = Ledger::new(erasures::unfinished(db)?, holds::all(db)?);
        let (receipts, orders) = (ledger.receipts(), orders::unfinished(db)?);
        let overdue_erasures = receipts.iter().filter(|it| it.is_overdue(now)).count() as u64
            + orders.iter().filter(|it| it.saved.is_overdue(ledger.holds(), now)).count() as u64;
        let oldest_due = now.since(sites::first_dated_due(db)?);
        Ok((now, Backlog { queued, resting_hosts: 0, oldest_due, overdue_erasures }))
    })?;
    let mut last = String::new();
    loop {
        let batch = state.db.transaction(Mode::Read, |db| sites::with_stops(db, &last, BATCH))?;
        if batch.is_empty() {
            return Ok(backlog);
        }
        for row in batch {
            // A rest does not depend on the control files, so they are not loaded.
            let site: Site = from_json(&row.state)?;
            backlog.resting_hosts += state.engine.resting_hosts(&site, now) as u64;
            last = row.site;
        }
    }
}
