//! The queue: taking tasks in, and handing them out in turn.

use knigge_policy::clock::Marks;
use knigge_policy::log::Record;
use knigge_policy::schedule::Finding;
use knigge_policy::{Code, Kind, Reason, Task, Timestamp};

use super::{LockedSite, Transaction};
use crate::error::{Error, Result};
use crate::store::tasks::{self, Choice, Id, Phase, Row, new_id};
use crate::store::{hosts, inbox};

/// How many tasks are in memory at once.
const BATCH: u64 = 1000;

impl Transaction<'_> {
    /// Queues a task of this site, unless it is known. Returns whether it is new.
    pub(super) fn enqueue(&mut self, site: &mut LockedSite, task: Task) -> Result<bool> {
        // A redirect goes to the front, since it is the rest of a request that has had its turn.
        let due = if task.hops() > 0 { task.due() } else { site.schedule.next_place(self.now) };
        self.add(site, &Row { id: new_id(&task), due, phase: Phase::Queued, reason: None, task })
    }

    pub(super) fn add(&mut self, site: &mut LockedSite, row: &Row) -> Result<bool> {
        if site.is_erased(&row.task) || site.tasks.has(self.db, row.id)? {
            return Ok(false);
        }
        let is_variant = site.tasks.is_variant(self.db, &row.task)?;
        let conduct = self.engine.profile().conduct(row.task.hostname());
        let place = site.schedule.entrance(&row.task, is_variant, conduct);
        site.schedule.count_new(&row.task, place.0);
        self.events.queued += u64::from(!row.task.kind().is_control());
        site.tasks.add(self.db, place, row)
    }

    /// Queues a seed. One that was refused is asked about again; one that was fetched keeps its
    /// revisit time.
    pub fn seed(&mut self, site: &mut LockedSite, seed: &Task) -> Result<()> {
        if self.is_blocked(site, seed)? || site.is_erased(seed) {
            return self.ask(site, new_id(seed), seed).map(drop);
        }
        if self.enqueue(site, seed.clone())? {
            return Ok(());
        }
        let Some(mut row) = site.tasks.get(self.db, new_id(seed))? else { return Ok(()) };
        row.task.reseed(seed);
        if row.phase == Phase::Refused {
            (row.due, row.phase, row.reason) = (self.now, Phase::Queued, None);
            self.events.queued += 1;
        }
        self.reschedule(site, &row)
    }

    /// Takes in a task that the answer to a request of this kind has led to, unless its queue is
    /// full. Returns whether it is in the queue, or on its way there.
    pub(super) fn admit(&mut self, site: &mut LockedSite, task: &Task, by: Kind) -> Result<bool> {
        let conduct = self.engine.profile().conduct(task.hostname());
        let is_free = task.hops() > 0 || task.kind().is_control();
        let refusal =
            |is_variant| site.schedule.refusal(task, by != Kind::Page, is_variant, conduct);
        // The store is asked only about a crowded queue.
        if !is_free
            && refusal(false).or_else(|| refusal(true)).is_some()
            && task.site() == site.name()
            && !site.state.is_blocked(task.hostname())
            && let Some(reason) = refusal(site.tasks.is_variant(self.db, task)?)
            && !site.tasks.has(self.db, new_id(task))?
        {
            self.events.queued += 1;
            self.count(task, false, Phase::Refused, &[reason]);
            return Ok(false);
        }
        self.accept(site, task).map(|()| true)
    }

    /// Takes in a task that a step has found. One for another site travels through the inbox.
    fn accept(&mut self, site: &mut LockedSite, task: &Task) -> Result<()> {
        if self.is_asked && task.kind().is_control() {
            self.mail_control(task)?;
        } else if task.site() != site.name() {
            self.has_mailed_wait |= task.due() > self.now;
            self.events.has_mail = true;
            inbox::add(self.db, task.site(), task, site.schedule.next_place(self.now))?;
        } else if !self.is_blocked(site, task)? {
            let is_new = self.enqueue(site, task.clone())?;
            // The far more frequent links bring nothing to a known task, and cost no look at it.
            if task.hops() > 0 || !is_new && (task.kind() == Kind::Sitemap || task.is_dated()) {
                self.merge(site, task)?;
            }
        } else if task.hops() > 0 {
            // The log shows why this redirect was not followed. Mere links to the host would flood
            // it.
            self.ask(site, new_id(task), task)?;
        }
        Ok(())
    }

    /// Gives the row of a task that was found, perhaps not for the first time, what it brings.
    fn merge(&mut self, site: &mut LockedSite, found: &Task) -> Result<()> {
        let Some(mut row) = site.tasks.get(self.db, new_id(found))? else { return Ok(()) };
        let (has_changed, has_news) = (row.task.merge(found), row.task.take_news(found));
        if found.hops() > 0 && site.state.continues_visit(found) {
            site.schedule.reopen_lane(found);
            row.due = Timestamp::MIN;
        } else if has_changed {
            self.place_merged(&mut row);
        } else if !has_news {
            return Ok(());
        }
        self.reschedule(site, &row)
    }

    /// Brings a row in line with the due time that a merge has given its task.
    pub(super) fn place_merged(&mut self, row: &mut Row) {
        if row.task.due() > self.now {
            row.due = row.due.max(row.task.due());
        } else if row.phase == Phase::Answered {
            (row.due, row.phase) = (row.due.min(self.now), Phase::Queued);
            self.events.queued += 1;
        }
    }

    /// Brings a task in line with a record about it that a restore has lost.
    pub fn recall(&mut self, site: &mut LockedSite, record: &Record) -> Result<()> {
        let Some(logged) = record.task().filter(|task| !site.state.is_blocked(task.hostname()))
        else {
            return Ok(());
        };
        let (id, reason) = (new_id(logged), record.reasons().first().map(Reason::code));
        let known = site.tasks.get(self.db, id)?;
        let Some(mut task) = self.engine.recall(known.as_ref().map(|row| row.task.clone()), record)
        else {
            return Ok(());
        };
        // The record may be of a time that a later correction of the clock has taken back.
        self.engine.rewind(
            &mut task,
            Marks::new(record.at().max(self.now), Timestamp::MIN),
            self.now,
        );
        let row = match known.clone() {
            Some(row) if task.due() <= row.due => Row { task, ..row },
            _ if task.due() > self.now => {
                Row { id, due: task.due(), phase: Phase::Answered, reason, task }
            }
            _ => Row { id, due: self.now, phase: Phase::Queued, reason: None, task },
        };
        if !site.schedule.knows_host_of(&row.task) {
            hosts::add(self.db, row.task.hostname(), site.name())?;
        }
        if known.is_some() { self.reschedule(site, &row) } else { self.add(site, &row).map(drop) }
    }

    /// The first task of the lane whose turn it is.
    pub(super) fn next_task(&mut self, site: &mut LockedSite) -> Result<Option<Row>> {
        self.refresh(site)?;
        let Some(lane) = site.schedule.open_lane(self.now) else { return Ok(None) };
        let first = site.tasks.first(self.db, lane)?;
        let first = first.map_or(Ok(None), |(_, id)| site.tasks.get(self.db, id))?;
        let mut row =
            first.ok_or_else(|| Error::damaged(format!("tasks of {} are missing", site.name())))?;
        self.prepare(site, &mut row.task)?;
        Ok(Some(row))
    }

    pub(super) fn refresh(&mut self, site: &mut LockedSite) -> Result<()> {
        site.schedule.refresh(|lane| Ok(site.tasks.first(self.db, lane)?.map(|(due, _)| due)))
    }

    /// Saves a task's new history, with what became of it and when it comes up again.
    pub fn reschedule(&mut self, site: &mut LockedSite, row: &Row) -> Result<()> {
        let Some(before) = site.tasks.standing(self.db, row.id)? else { return Ok(()) };
        let finding = match row.phase {
            Phase::Refused => Finding::Refused,
            _ if site.tasks.repeats_another(self.db, row)? => Finding::Copy,
            _ => Finding::Plain,
        };
        let conduct = self.engine.profile().conduct(row.task.hostname());
        match site.schedule.place(&row.task, before, finding, conduct) {
            Some(place) => site.tasks.save(self.db, row, place),
            None => site.tasks.delete(self.db, row.id).map(drop),
        }
    }

    /// A control file needs no history. Most never had a row, since they are asked about as soon as
    /// they are needed.
    pub(super) fn drop_control(
        &mut self,
        site: &mut LockedSite,
        id: Id,
        task: &Task,
    ) -> Result<()> {
        if site.tasks.delete(self.db, id)? && !site.state.is_blocked(task.hostname()) {
            site.schedule.touch(task);
        }
        Ok(())
    }

    /// Has the engine asked again about the site's waits, and its refusals for one reason or for
    /// any.
    pub fn reconsider(&mut self, site: &mut LockedSite, reason: Option<Code>) -> Result<()> {
        site.schedule.reopen();
        site.tasks.requeue(self.db, reason, self.now)
    }

    /// Visits some of a site's tasks, which `visit` may change.
    pub fn each_task(
        &mut self,
        site: &mut LockedSite,
        choice: Choice<'_>,
        mut visit: impl FnMut(&mut Self, &mut LockedSite, Row) -> Result<()>,
    ) -> Result<()> {
        let mut last = None;
        loop {
            let batch = tasks::after(self.db, site.name(), choice, last, BATCH)?;
            let Some(id) = batch.last().map(|row| row.id) else { return Ok(()) };
            last = Some(id);
            batch.into_iter().try_for_each(|row| visit(self, site, row))?;
        }
    }
}
