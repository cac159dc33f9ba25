//! Carrying out the duties that the policy's [`Ledger`] says are due.

use std::collections::BTreeSet;
use std::time::Duration;

use knigge_policy::Timestamp;
use knigge_policy::erasure::{Duty, Erasure, Ledger};
use serde::Serialize;

use super::{orders, retention};
use crate::commit::State;
use crate::commit::{OnDoubt, ledger_of};
use crate::error::{Error, Result};
use crate::store::{Db, Mode, Obstacle, erasures, holds, tasks};

/// How long a reader is awaited where an erasure depends on it, and where only space does.
const PATIENCE: Duration = Duration::from_secs(5);
const MOMENT: Duration = Duration::from_millis(100);

/// A store of up to this many bytes is rewritten at once, since that takes a moment.
const SMALL: u64 = 4 << 20;

/// What a [purge](crate::Gate::purge) did.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Purged {
    /// Stored pages that had expired.
    pub pages: u64,
    /// Opt-outs whose log entries were erased.
    pub opt_outs: u64,
    /// Log entries that were older than `erasure.log`.
    pub entries: u64,
    /// Opt-outs and erasures of pages whose deleted rows should have left the state's files by now, and have not.
    pub pending: u64,
    /// What kept deleted rows in the files, whether they are due or not, and what to do about it.
    pub obstacle: Option<String>,
}

/// For a caller with no result to show an obstacle in. Rewrites only if a deadline nears.
pub(crate) fn purge_due(state: &mut State) -> Result<()> {
    let purged = purge_and_rewrite(state, Timestamp::MIN)?;
    purged.obstacle.inspect(|obstacle| tracing::warn!("{obstacle}"));
    Ok(())
}

/// Rewrites the store if that is due by the later of now and `horizon`.
pub(crate) fn purge_and_rewrite(state: &mut State, horizon: Timestamp) -> Result<Purged> {
    let now = state.check_clock()?;
    erase_content(state, None, OnDoubt::Stop)?;
    let mut purged = Purged { opt_outs: delete_entries(state, now)?, ..Purged::default() };
    orders::advance(state, now)?;
    purged.entries = retention::expire(state, now)?;

    let mut expired = state.db.transaction(Mode::Read, |db| tasks::expiring(db, now))?;
    purged.pages = expired.len() as u64;
    // An erasure needs no master key, so it comes first.
    let ledger = state.db.transaction(Mode::Read, unfinished)?;
    let owing = |state: &mut State, by| {
        Ok::<_, Error>((due(&ledger, Duty::Rewrite, by), orders::owing(state, Duty::Rewrite, by)?))
    };
    let (opt_outs, orders) = owing(state, now.max(horizon))?;
    if !opt_outs.is_empty() || !orders.is_empty() {
        let (opt_outs, orders) = owing(state, Timestamp::MAX)?;
        match state.db.rewrite()? {
            Some(obstacle) => purged.obstacle = Some(explain(obstacle)),
            None => {
                note_done(state, Duty::Rewrite, &opt_outs, OnDoubt::Stop)?;
                orders::note_done(state, Duty::Rewrite, &orders)?;
            }
        }
    }
    let receipts = state.db.transaction(Mode::Read, unfinished)?.receipts();
    purged.pending = receipts.iter().filter(|receipt| receipt.is_due(now)).count() as u64;
    let unflushed = orders::owing(state, Duty::Flush, now)?.len();
    purged.pending += unflushed.max(orders::owing(state, Duty::Rewrite, now)?.len()) as u64;
    if purged.pending > 0 {
        purged.obstacle.get_or_insert_with(|| explain(Obstacle::Reader));
    }

    if !expired.is_empty() {
        state.unlock()?;
        expired.sort_unstable();
        expired.dedup();
        state.on_sites(expired, |tx, site| tx.review_pages(site, None, now))?;
    }
    // A purge with nothing to do is a step too, so a daily one keeps the clock from seeming to
    // leap.
    state.write(Mode::Write, |_| Ok(()))?;
    state.db.flush(MOMENT)?;
    Ok(purged)
}

/// Deletes and flushes the content of the opt-outs that cover these hostnames, or of all.
pub(crate) fn erase_content(
    state: &mut State,
    hostnames: Option<&[&str]>,
    on_doubt: OnDoubt,
) -> Result<()> {
    let read = |db: &mut Db| {
        let Some(hostnames) = hostnames else { return unfinished(db) };
        let mut found = Vec::new();
        hostnames.iter().try_for_each(|hostname| {
            erasures::above(db, hostname).map(|above| found.extend(above))
        })?;
        Ok(Ledger::new(found, Vec::new()))
    };
    while let owing @ [_, ..] =
        &due(&state.db.transaction(Mode::Read, read)?, Duty::DeleteContent, Timestamp::MAX)[..]
    {
        for erasure in owing {
            // Else the write-ahead log would grow to the size of the host.
            state.db.flush(MOMENT)?;
            state.write_on_doubt(Mode::Write, on_doubt, |tx| {
                tx.on_site(erasure.site(), |tx, site| {
                    let mut erasure = reread(tx.db, erasure)?;
                    tx.delete_content(site, &mut erasure)
                })
            })?;
        }
    }
    let deleted = due(&state.db.transaction(Mode::Read, read)?, Duty::Flush, Timestamp::MAX);
    if deleted.is_empty() {
        return Ok(());
    }
    scrub(state)?.map_or(Ok(()), |duty| note_done(state, duty, &deleted, on_doubt))
}

/// Does what is cheap about rows that were just deleted. Returns the duty that this has met.
pub(super) fn scrub(state: &mut State) -> Result<Option<Duty>> {
    if state.db.transaction(Mode::Read, Db::size)? <= SMALL {
        match state.db.rewrite()? {
            None => return Ok(Some(Duty::Rewrite)),
            // A flush would wait for the same reader.
            Some(Obstacle::Reader) => return Ok(None),
            Some(Obstacle::NoRoom(_) | Obstacle::NotOwner) => {}
        }
    }
    Ok(state.db.flush(PATIENCE)?.is_none().then_some(Duty::Flush))
}

/// Returns for how many opt-outs.
fn delete_entries(state: &mut State, now: Timestamp) -> Result<u64> {
    let mut opt_outs = BTreeSet::new();
    for erasure in due(&state.db.transaction(Mode::Read, unfinished)?, Duty::DeleteEntries, now) {
        let opt_out = erasure.opt_out();
        state.write(Mode::Write, |tx| {
            tx.on_site(erasure.site(), |tx, site| {
                // Under the lock, since a hold or another purge may have come first.
                let (ledger, erasure) =
                    (ledger_of(tx.db, opt_out.hostname())?, reread(tx.db, &erasure)?);
                if ledger.due(&erasure, Duty::DeleteEntries).is_none() {
                    return Ok(());
                }
                opt_outs.insert((opt_out.hostname().to_owned(), opt_out.subdomains()));
                tx.delete_entries(site, erasure)
            })
        })?;
    }
    Ok(opt_outs.len() as u64)
}

/// Records a duty that was carried out for all of these at once, outside any transaction.
fn note_done(state: &mut State, duty: Duty, served: &[Erasure], on_doubt: OnDoubt) -> Result<()> {
    served.iter().try_for_each(|before| {
        state.write_on_doubt(Mode::Write, on_doubt, |tx| {
            tx.on_site(before.site(), |tx, site| {
                let mut erasure = reread(tx.db, before)?;
                if erasure.done(duty, before, tx.now) {
                    tx.log(site, &tx.engine.content_progress(&site.state, &erasure, tx.now))?;
                }
                erasures::save(tx.db, &erasure)
            })
        })
    })
}

fn unfinished(db: &mut Db) -> Result<Ledger> {
    Ok(Ledger::new(erasures::unfinished(db)?, holds::all(db)?))
}

fn due(ledger: &Ledger, duty: Duty, by: Timestamp) -> Vec<Erasure> {
    let is_due = |erasure: &&Erasure| ledger.due(erasure, duty).is_some_and(|due| due <= by);
    ledger.erasures().iter().filter(is_due).cloned().collect()
}

fn reread(db: &mut Db, erasure: &Erasure) -> Result<Erasure> {
    erasures::get(db, erasure)?.ok_or_else(|| Error::damaged("an opt-out is missing"))
}

fn explain(obstacle: Obstacle) -> String {
    let remedy = match obstacle {
        Obstacle::Reader => {
            "another process is reading the state; run `knigge purge` when it has ended".into()
        }
        Obstacle::NotOwner => {
            "only the owner of the tables can rewrite them; run `knigge purge` as that user".into()
        }
        Obstacle::NoRoom(bytes) => format!(
            "there is no room to rewrite the state; free {} MiB of disk space and run `knigge \
             purge`",
            bytes.div_ceil(1 << 20)
        ),
    };
    format!("deleted rows are still in the state's files: {remedy}")
}
