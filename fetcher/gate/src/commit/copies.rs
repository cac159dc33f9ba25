//! Keeping one of the addresses under which a site gives the same page.

use knigge_policy::Task;

use super::{LockedSite, Transaction};
use crate::error::Result;
use crate::store::tasks::{self, Row};
use crate::store::{Db, pages};

/// The row whose stored page stands for a copy.
pub(crate) fn original_of(db: &mut Db, site: &str, task: &Task) -> Result<Option<Row>> {
    let alike = tasks::alike(db, site, task.likeness().filter(|_| task.is_copy()))?;
    Ok(original_among(&alike, task).cloned())
}

fn original_among<'a>(alike: &'a [Row], task: &Task) -> Option<&'a Row> {
    let original = task.original(alike.iter().map(|row| &row.task))?;
    alike.iter().find(|row| row.task.url() == original.url())
}

impl Transaction<'_> {
    /// Gives a task of the queue what the engine cannot look up.
    pub(super) fn prepare(&mut self, site: &LockedSite, task: &mut Task) -> Result<()> {
        task.set_known_pages(site.schedule.known_pages(task.hostname()));
        if task.is_copy() && original_of(self.db, site.name(), task)?.is_none() {
            task.forget_validators();
        }
        Ok(())
    }

    /// Removes those of the stored pages `alike` for which the answer to `task` now stands.
    pub(super) fn keep_one(
        &mut self,
        site: &mut LockedSite,
        task: &Task,
        alike: Vec<Row>,
    ) -> Result<()> {
        if let Some(original) = original_among(&alike, task) {
            // Its line in an export names the copies.
            return pages::touch(self.db, site.name(), original.id, self.now);
        }
        for row in alike {
            let outcome = self.engine.supersede(&mut site.state, &row.task, task, self.now);
            let Some(outcome) = outcome else { continue };
            let row = Row { task: outcome.task().unwrap_or(&row.task).clone(), ..row };
            self.keep(site, row.id, &row.task, &outcome, None)?;
            self.reschedule(site, &row)?;
            self.log_all(site, outcome.effects().records())?;
        }
        Ok(())
    }
}
