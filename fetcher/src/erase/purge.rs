//! Carrying out the duties that the policy's [`Ledger`] says are due.

use std::collections::BTreeSet;
use std::time::Duration;

use knigge_policy::Timestamp;
use knigge_policy::erasure::{Duty, Erasure, Ledger};
use serde::Serialize;

use crate::State;
use crate::error::{Error, Result};
use crate::step::{OnDoubt, ledger_of};
use crate::store::{Db, Mode, Obstacle, erasures, holds, tasks};

/// How long a reader is awaited where an erasure depends on it, and where only space does.
const PATIENCE: Duration = Duration::from_secs(5);
const MOMENT: Duration = Duration::from_millis(100);

/// A store of up to this many bytes is rewritten at once, since that takes a moment.
const SMALL: u64 = 4 << 20;

/// What a [purge](State::purge) did.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Purged {
    /// Stored pages that had expired.
    pub pages: u64,
    /// Opt-outs whose log entries were erased.
    pub opt_outs: u64,
    /// Opt-outs whose deleted rows should have left the state's files by now, and have not.
    pub pending: u64,
    /// What kept deleted rows in the files, whether they are due or not, and what to do about it.
    pub obstacle: Option<String>,
}

impl State {
    /// Erases the log entries of opt-outs that near their deadline, deletes pages that have
    /// expired, and rewrites the store if it has room and any opt-out has left bytes in it. A crawl
    /// does this at its start, every hour and at its end, but rewrites only when a deadline nears.
    ///
    /// # Errors
    /// If the store cannot be written, the clock is in doubt, or pages have expired and the master
    /// key is missing.
    pub fn purge(&mut self) -> Result<Purged> {
        self.check_clock()?;
        self.catch_up_if_possible()?;
        self.purge_and_rewrite(Timestamp::MAX)
    }

    /// Rewrites the store if that is due by the later of now and `horizon`.
    pub(crate) fn purge_and_rewrite(&mut self, horizon: Timestamp) -> Result<Purged> {
        let now = self.check_clock()?;
        self.erase_content(None, OnDoubt::Stop)?;
        let mut purged = Purged { opt_outs: self.delete_entries(now)?, ..Purged::default() };

        let mut expired = self.db.transaction(Mode::Read, |db| tasks::expiring(db, now))?;
        purged.pages = expired.len() as u64;
        // An erasure needs no master key, so it comes first.
        let ledger = self.db.transaction(Mode::Read, unfinished)?;
        if !due(&ledger, Duty::Rewrite, now.max(horizon)).is_empty() {
            match self.db.rewrite()? {
                Some(obstacle) => purged.obstacle = Some(explain(obstacle)),
                None => self.note_done(
                    Duty::Rewrite,
                    &due(&ledger, Duty::Rewrite, Timestamp::MAX),
                    OnDoubt::Stop,
                )?,
            }
        }
        let receipts = self.db.transaction(Mode::Read, unfinished)?.receipts();
        purged.pending = receipts.iter().filter(|receipt| receipt.is_due(now)).count() as u64;
        if purged.pending > 0 {
            purged.obstacle.get_or_insert_with(|| explain(Obstacle::Reader));
        }

        if !expired.is_empty() {
            self.unlock()?;
            expired.sort_unstable();
            expired.dedup();
            self.on_sites(expired, |step, site| step.review_pages(site, None, now))?;
        }
        // A purge with nothing to do is a step too, so a daily one keeps the clock from seeming to
        // leap.
        self.step(Mode::Write, |_| Ok(()))?;
        self.db.flush(MOMENT)?;
        Ok(purged)
    }

    /// Deletes and flushes the content of the opt-outs that cover these hostnames, or of all.
    pub(crate) fn erase_content(
        &mut self,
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
            &due(&self.db.transaction(Mode::Read, read)?, Duty::DeleteContent, Timestamp::MAX)[..]
        {
            for erasure in owing {
                // Else the write-ahead log would grow to the size of the host.
                self.db.flush(MOMENT)?;
                self.step_on_doubt(Mode::Write, on_doubt, |step| {
                    step.on_site(erasure.site(), |step, site| {
                        let mut erasure = reread(step.db, erasure)?;
                        step.delete_content(site, &mut erasure)
                    })
                })?;
            }
        }
        let deleted = due(&self.db.transaction(Mode::Read, read)?, Duty::Flush, Timestamp::MAX);
        if deleted.is_empty() {
            return Ok(());
        }
        if self.db.transaction(Mode::Read, Db::size)? <= SMALL {
            match self.db.rewrite()? {
                None => return self.note_done(Duty::Rewrite, &deleted, on_doubt),
                // A flush would wait for the same reader.
                Some(Obstacle::Reader) => return Ok(()),
                Some(Obstacle::NoRoom(_) | Obstacle::NotOwner) => {}
            }
        }
        match self.db.flush(PATIENCE)? {
            None => self.note_done(Duty::Flush, &deleted, on_doubt),
            Some(_) => Ok(()),
        }
    }

    /// Returns for how many opt-outs.
    fn delete_entries(&mut self, now: Timestamp) -> Result<u64> {
        let mut opt_outs = BTreeSet::new();
        for erasure in due(&self.db.transaction(Mode::Read, unfinished)?, Duty::DeleteEntries, now)
        {
            let opt_out = erasure.opt_out();
            self.step(Mode::Write, |step| {
                step.on_site(erasure.site(), |step, site| {
                    // Under the lock, since a hold or another purge may have come first.
                    let (ledger, erasure) =
                        (ledger_of(step.db, opt_out.hostname())?, reread(step.db, &erasure)?);
                    if ledger.due(&erasure, Duty::DeleteEntries).is_none() {
                        return Ok(());
                    }
                    opt_outs.insert((opt_out.hostname().to_owned(), opt_out.subdomains()));
                    step.delete_entries(site, erasure)
                })
            })?;
        }
        Ok(opt_outs.len() as u64)
    }

    /// Records a duty that was carried out for all of these at once, outside any transaction.
    fn note_done(&mut self, duty: Duty, served: &[Erasure], on_doubt: OnDoubt) -> Result<()> {
        served.iter().try_for_each(|before| {
            self.step_on_doubt(Mode::Write, on_doubt, |step| {
                step.on_site(before.site(), |step, site| {
                    let mut erasure = reread(step.db, before)?;
                    if erasure.done(duty, before, step.now) {
                        step.log(
                            site,
                            &step.engine.content_progress(&site.state, &erasure, step.now),
                        )?;
                    }
                    erasures::save(step.db, &erasure)
                })
            })
        })
    }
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
