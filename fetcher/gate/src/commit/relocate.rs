//! Putting a task where the present rules look for it: under the site that the suffix list gives,
//! and the id of its URL as it is spelt now.

use knigge_policy::schedule::Standing;
use knigge_policy::{Code, Task, Timestamp, host};

use super::{LockedSite, Transaction, sites_under};
use crate::error::Result;
use crate::store::tasks::{self, Choice, Phase};
use crate::store::{host_keys, hosts, pages, removals};

/// How many tasks are in memory at once.
const BATCH: u64 = 256;

/// A task's rows between two places. The page is decrypted, since its key and its id are both about
/// to change.
struct Parcel {
    task: tasks::Row,
    page: Option<pages::Row>,
    notices: Vec<removals::Row>,
}

impl Transaction<'_> {
    /// Gives the rows of each host that belongs to another site by now to that one. This writes to
    /// no chain.
    pub fn move_rows(&mut self, from: &mut LockedSite) -> Result<()> {
        from.schedule.strangers(from.name()).iter().try_for_each(|hostname| {
            let mut to = self.lock(host::site(hostname))?;
            self.move_host(from, &mut to, hostname)?;
            self.save(to)
        })
    }

    /// Gives the sites that those rows went to all that is owed to their hosts.
    pub fn carry_over(&mut self, from: &mut LockedSite) -> Result<()> {
        for successor in from.state.successors() {
            // A host that has opted out has no rows, and is blocked wherever it turns up.
            if !sites_under(self.db, &successor, true)?.contains(&successor) {
                continue;
            }
            self.on_site(&successor, |tx, to| {
                let records =
                    tx.engine.carry_over(&from.state, &mut to.state, Timestamp::MIN, tx.now);
                records.iter().try_for_each(|record| tx.log(to, record))
            })?;
            for record in self.engine.hand_off(&mut from.state, &successor, self.now) {
                self.log(from, &record)?;
            }
        }
        Ok(())
    }

    /// Gives each task whose URL is spelt otherwise by now the id under which a link to it would be
    /// queued. This writes to no chain either.
    pub fn respell(&mut self, site: &mut LockedSite) -> Result<()> {
        self.each_task(site, Choice::All, |tx, site, row| {
            if row.id == tasks::new_id(&row.task) {
                return Ok(());
            }
            let parcel = tx.pack(site, row)?;
            tx.unpack(site, parcel).map(drop)
        })?;
        // Rows that have moved, or that the first rules wrote, all count as waiting so far.
        self.each_task(site, Choice::All, |tx, site, row| match row.phase {
            Phase::Answered => tx.reschedule(site, &row),
            Phase::Queued | Phase::Refused => Ok(()),
        })
    }

    fn move_host(
        &mut self,
        from: &mut LockedSite,
        to: &mut LockedSite,
        hostname: &str,
    ) -> Result<()> {
        hosts::add(self.db, hostname, to.name())?;
        for lane in from.schedule.lanes_of(hostname) {
            while let rows @ [_, ..] =
                &mut tasks::first_of_lane(self.db, from.name(), lane, BATCH)?[..]
            {
                for row in rows {
                    let parcel = self.pack(from, row.clone())?;
                    if self.unpack(to, parcel)? {
                        to.schedule.count_new(&row.task, Standing::default());
                    }
                }
            }
        }
        from.schedule.forget(hostname);
        from.ciphers.remove(hostname);
        pages::delete_host(self.db, from.name(), hostname)?;
        host_keys::delete(self.db, from.name(), hostname)
    }

    fn pack(&mut self, site: &mut LockedSite, task: tasks::Row) -> Result<Parcel> {
        let mut page = pages::get(self.db, site.name(), task.id)?;
        if let Some(page) = &mut page {
            page.sealed = self.cipher(site, &page.host)?.decrypt(&page.id, &page.sealed)?;
            pages::delete(self.db, site.name(), task.id)?;
        }
        site.tasks.delete(self.db, task.id)?;
        site.schedule.touch(&task.task);
        Ok(Parcel { notices: removals::take(self.db, site.name(), &task.id)?, task, page })
    }

    /// Returns whether the URL is new there. An earlier release may have queued it again, and then
    /// the later answer counts.
    fn unpack(
        &mut self,
        site: &mut LockedSite,
        Parcel { mut task, page, mut notices }: Parcel,
    ) -> Result<bool> {
        task.id = tasks::new_id(&task.task);
        let (id, twin) = (task.id, site.tasks.get(self.db, task.id)?);
        if let Some(twin) = &twin {
            let is_respelt = twin.task.url() != task.task.url();
            // Where one spelling redirects to the other, the page is at that one.
            let rank = |row: &tasks::Row| {
                let leads_on = is_respelt && row.reason == Some(Code::Redirect);
                // A key holds the normal spelling, which is the one that an index should keep.
                let is_normal = is_respelt && row.task.key().ends_with(row.task.url().as_str());
                let is_preferred = is_normal && row.task.expires().is_some();
                let due = row.task.due();
                (due > Timestamp::MIN && !leads_on, !leads_on, is_preferred, due)
            };
            let stays = rank(twin) > rank(&task);
            if is_respelt {
                let (dropped, notices) = match stays {
                    true => (&task.task, std::mem::take(&mut notices)),
                    false => (&twin.task, removals::take(self.db, site.name(), &id)?),
                };
                self.delist_spelling(site, dropped, notices)?;
            }
            if stays {
                return Ok(false);
            }
        }
        site.tasks.delete(self.db, id)?;
        pages::delete(self.db, site.name(), id)?;
        let lane = site.schedule.touch(&task.task);
        site.tasks.add(self.db, (Standing::default(), lane), &task)?;
        if let Some(page) = page {
            let sealed = self.cipher(site, &page.host)?.encrypt(&id, &page.sealed)?;
            pages::put(self.db, site.name(), &pages::Row { id, sealed, ..page })?;
        }
        for notice in notices {
            removals::add(self.db, site.name(), &removals::Row { id: id.into(), ..notice })?;
        }
        Ok(twin.is_none())
    }

    /// An index knows a dropped spelling as a URL of its own. So its notices get another id, under
    /// which no new copy of the other spelling withdraws them.
    fn delist_spelling(
        &mut self,
        site: &LockedSite,
        task: &Task,
        notices: Vec<removals::Row>,
    ) -> Result<()> {
        let id = tasks::new_id(&task.as_spelt());
        for notice in notices {
            removals::add(self.db, site.name(), &removals::Row { id: id.into(), ..notice })?;
        }
        let removal = self.engine.drop_duplicate(task, self.now);
        removal.map_or(Ok(()), |removal| self.notify(site, id, task, &removal))
    }
}
