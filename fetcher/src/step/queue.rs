//! The table of tasks: what is queued, and what became of the rest.

use knigge_policy::log::Digest;
use knigge_policy::{Code, Task, Timestamp};

use super::{OpenSite, Step};
use crate::error::Result;
use crate::store::{Row, params};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Never requested yet, or to be retried.
    Queued,
    Answered,
    Refused,
}

impl Phase {
    fn as_str(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Answered => "answered",
            Self::Refused => "refused",
        }
    }
}

/// Names a task's row, and those of its page and removals. A URL can be too long for an index.
pub(super) fn id(task: &Task) -> [u8; 16] {
    let digest = Digest::of(task.key().as_bytes());
    std::array::from_fn(|index| digest.as_bytes()[index])
}

pub(super) fn read_task(row: Row<'_>) -> Result<Task> {
    Ok(Task::load(row.get(0)?)?)
}

impl Step<'_> {
    /// Queues a task of this site, unless it is known. Returns whether it is new.
    pub(super) fn enqueue(&mut self, site: &mut OpenSite, task: &Task) -> Result<bool> {
        // A redirect goes to the front, since it is the rest of a request that has had its turn.
        let due = if task.hops() > 0 { task.due() } else { site.schedule.next_place(self.now) };
        let lane = site.schedule.touch(task);
        let sql = "INSERT INTO tasks VALUES ($1, $2, $3, $4, $5, 'queued', NULL, NULL, $6) ON CONFLICT DO NOTHING";
        let is_new = self.db.execute(sql, params![site.name(), id(task), task.hostname(), lane, due, task.save()])? > 0;
        if is_new {
            site.schedule.count_new(task);
            self.tally.queued += u64::from(!task.kind().is_control());
        }
        Ok(is_new)
    }

    /// Queues a seed. One that was refused is asked about again; one that was fetched keeps its revisit time.
    pub fn seed(&mut self, site: &mut OpenSite, seed: &Task) -> Result<()> {
        if site.state.is_blocked(seed.hostname()) {
            return self.ask(site, seed).map(drop);
        }
        if self.enqueue(site, seed)? {
            return Ok(());
        }
        let sql = "SELECT task, phase FROM tasks WHERE site = $1 AND id = $2";
        let read = |row: Row<'_>| Ok((read_task(row)?, row.get::<&str>(1)? == Phase::Refused.as_str()));
        for (mut task, was_refused) in self.db.query(sql, params![site.name(), id(seed)], read)? {
            task.reseed(seed);
            if was_refused {
                self.reschedule(site, &task, self.now, Phase::Queued, None)?;
                self.tally.queued += 1;
            } else {
                self.rewrite(site, &task)?;
            }
        }
        Ok(())
    }

    /// Takes in a task that a step has found. One for another site travels through the inbox.
    pub(super) fn accept(&mut self, site: &mut OpenSite, task: &Task) -> Result<()> {
        if task.site() != site.name() {
            let place = site.schedule.next_place(self.now);
            let sql = "INSERT INTO inbox VALUES ($1, $2, $3, $4)";
            self.db.execute(sql, params![task.site(), task.hostname(), place, task.save()])?;
        } else if !site.state.is_blocked(task.hostname()) {
            self.enqueue(site, task)?;
        } else if task.hops() > 0 {
            // The log shows why this redirect was not followed. Mere links to the host would flood it.
            self.ask(site, task)?;
        }
        Ok(())
    }

    /// Moves the waiting tasks of some sites from the inbox to their queues.
    pub fn empty_inbox(&mut self) -> Result<()> {
        let mut names: Vec<String> = self.db.column("SELECT DISTINCT site FROM inbox LIMIT 256", &[])?;
        names.sort_unstable();
        names.iter().try_for_each(|name| {
            self.on_site(name, |step, site| {
                let sql = "DELETE FROM inbox WHERE site = $1 RETURNING task, place";
                let mut tasks = step.db.query(sql, params![name], |row| Ok((read_task(row)?, row.get::<i64>(1)?)))?;
                tasks.sort_by_key(|(_, place)| *place);
                tasks.iter().try_for_each(|(task, _)| step.accept(site, task))
            })
        })
    }

    /// The first task of the lane whose turn it is.
    pub(super) fn next_task(&mut self, site: &mut OpenSite) -> Result<Option<Task>> {
        self.refresh(site)?;
        let Some(lane) = site.schedule.open_lane(self.now) else { return Ok(None) };
        let sql = "SELECT task FROM tasks WHERE site = $1 AND lane = $2 ORDER BY due LIMIT 1";
        let task = self.db.query(sql, params![site.name(), lane], read_task)?.pop();
        let mut task = task.ok_or_else(|| crate::Error::damaged(format!("tasks of {} are missing", site.name())))?;
        task.set_known_pages(site.schedule.known_pages(task.hostname()));
        Ok(Some(task))
    }

    pub(super) fn refresh(&mut self, site: &mut OpenSite) -> Result<()> {
        let sql = "SELECT MIN(due) FROM tasks WHERE site = $1 AND lane = $2";
        site.schedule.refresh(|lane| self.db.value(sql, params![site.state.name(), lane]))
    }

    /// Saves a task's new history.
    pub(super) fn rewrite(&mut self, site: &OpenSite, task: &Task) -> Result<()> {
        let sql = "UPDATE tasks SET expires = $3, task = $4 WHERE site = $1 AND id = $2";
        self.db.execute(sql, params![site.name(), id(task), task.expires(), task.save()]).map(drop)
    }

    /// Saves a task's new history, with what became of it and when it comes up again.
    pub(super) fn reschedule(
        &mut self,
        site: &mut OpenSite,
        task: &Task,
        due: Timestamp,
        phase: Phase,
        reason: Option<Code>,
    ) -> Result<()> {
        site.schedule.touch(task);
        let sql =
            "UPDATE tasks SET due = $3, phase = $4, reason = $5, expires = $6, task = $7 WHERE site = $1 AND id = $2";
        let (phase, reason) = (phase.as_str(), reason.map(Code::as_str));
        self.db.execute(sql, params![site.name(), id(task), due, phase, reason, task.expires(), task.save()]).map(drop)
    }

    pub(super) fn postpone(&mut self, site: &mut OpenSite, task: &Task, due: Timestamp) -> Result<()> {
        site.schedule.touch(task);
        let sql = "UPDATE tasks SET due = $3 WHERE site = $1 AND id = $2";
        self.db.execute(sql, params![site.name(), id(task), due]).map(drop)
    }

    /// A control file needs no history. Most never had a row, since they are asked about as soon as they are needed.
    pub(super) fn drop_control(&mut self, site: &mut OpenSite, task: &Task) -> Result<()> {
        if self.db.execute("DELETE FROM tasks WHERE site = $1 AND id = $2", params![site.name(), id(task)])? > 0 {
            site.schedule.touch(task);
        }
        Ok(())
    }

    /// Has the engine asked again about the site's waits, and its refusals for one reason or for any.
    pub fn reconsider(&mut self, site: &mut OpenSite, reason: Option<Code>) -> Result<()> {
        site.schedule.reopen();
        let sql = "UPDATE tasks SET due = $2, phase = 'queued', reason = NULL
            WHERE site = $1 AND (reason = $3 OR $3 IS NULL AND phase = 'refused')";
        self.db.execute(sql, params![site.name(), self.now, reason.map(Code::as_str)]).map(drop)
    }
}
