//! Carrying out the operator's corrections in one site.

use knigge_policy::log::Correction;
use knigge_policy::{Reason, Scope, Task, Timestamp, Url, host};

use super::{LockedSite, Transaction};
use crate::error::Result;
use crate::store::Db;
use crate::store::tasks::{self, Choice, Phase, Row, new_id};

/// The row that a person means by an address: in whichever spelling, as a page or as a sitemap.
pub(crate) fn find_row(db: &mut Db, site: &str, seed: &Task) -> Result<Option<Row>> {
    let mut rows = Vec::new();
    for task in [seed, &seed.twin()] {
        // The spelling in the queue may have redirected to the one that is asked about.
        for id in [new_id(task), new_id(&task.as_spelt())] {
            rows.extend(tasks::get(db, site, id)?);
        }
    }
    let rank = |row: &Row| {
        (row.task.expires().is_none(), row.task.url() != seed.url(), row.phase == Phase::Refused)
    };
    Ok(rows.into_iter().min_by_key(rank))
}

impl Transaction<'_> {
    /// Logs a pause or its end, and shuts the host's lanes for as long as the engine says.
    pub fn set_pause(
        &mut self,
        site: &mut LockedSite,
        hostname: &str,
        correction: Correction,
    ) -> Result<()> {
        // An export for this host, and an opt-out above it, must find the chain.
        self.has_opted_out(site, hostname)?;
        let wait = self.log_correction(site, hostname, correction)?;
        site.schedule.on_response(hostname, wait.as_ref());
        Ok(())
    }

    /// Puts one address at the front of its queue, as a seed if it is unknown. Returns its task, or
    /// `None` if it was erased or its host has opted out, since it may not enter the log again.
    pub fn recrawl(&mut self, site: &mut LockedSite, url: &Url) -> Result<Option<Task>> {
        let mut seed = Task::seed(url.clone(), Scope::Host);
        let is_erased =
            site.is_erased(&seed) || site.is_erased(&self.engine.seed(url.clone(), Scope::Host));
        if self.is_blocked(site, &seed)? || is_erased {
            return Ok(None);
        }
        let mut row = find_row(self.db, site.name(), &seed)?;
        if row.is_none() {
            seed = self.engine.seed(url.clone(), Scope::Host);
            row = find_row(self.db, site.name(), &seed)?;
        }
        if row.is_none() {
            self.seed(site, &seed)?;
            row = find_row(self.db, site.name(), &seed)?;
        }
        let task = row.as_ref().map_or(&seed, |row| &row.task).clone();
        let url = Some(task.url().clone());
        self.log_correction(site, seed.hostname(), Correction::Recrawl { url })?;
        if let Some(row) = row {
            self.bring_forward(site, row, Timestamp::MIN)?;
        }
        Ok(Some(task))
    }

    /// Brings forward each page and sitemap of a host that waits for a later time. Returns how
    /// many, or `None` if the host has opted out.
    pub fn recrawl_host(&mut self, site: &mut LockedSite, hostname: &str) -> Result<Option<u64>> {
        if self.has_opted_out(site, hostname)? {
            return Ok(None);
        }
        self.log_correction(site, hostname, Correction::Recrawl { url: None })?;
        let mut count = 0;
        self.each_task(site, Choice::All, |tx, site, row| {
            let is_first_request = row.phase == Phase::Queued && row.task.due() == Timestamp::MIN;
            if row.task.hostname() == hostname && !is_first_request && row.due < Timestamp::MAX {
                let place = row.due.min(tx.now);
                count += u64::from(tx.bring_forward(site, row, place)?);
            }
            Ok(())
        })?;
        Ok(Some(count))
    }

    /// Returns whether the task may be requested again at all.
    fn bring_forward(
        &mut self,
        site: &mut LockedSite,
        mut row: Row,
        place: Timestamp,
    ) -> Result<bool> {
        if !row.task.recrawl(self.now) {
            return Ok(false);
        }
        row.due = if row.task.due() > self.now { row.task.due() } else { place };
        row.reason = row.reason.filter(|_| row.phase != Phase::Refused);
        row.phase = Phase::Queued;
        self.reschedule(site, &row).map(|()| true)
    }

    fn log_correction(
        &mut self,
        site: &mut LockedSite,
        hostname: &str,
        correction: Correction,
    ) -> Result<Option<Reason>> {
        let (record, wait) =
            self.engine.correct(&mut site.state, hostname, correction, self.now)?;
        self.log(site, &record).map(|()| wait)
    }

    fn has_opted_out(&mut self, site: &mut LockedSite, hostname: &str) -> Result<bool> {
        let home = Task::seed(host::parse_url(hostname)?, Scope::Host);
        self.is_blocked(site, &home)
    }
}
