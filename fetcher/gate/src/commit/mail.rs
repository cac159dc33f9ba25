//! The inbox, for a caller with a queue of its own.
//!
//! Such a caller knows nothing of a control file's redirects, and never asks about the host that
//! they lead to. So each hop waits in the inbox of the site that it governs, where the next
//! question about that site finds it. All other mail is delivered at once.

use knigge_policy::{Kind, Task, Url, host};

use super::request::Reply;
use super::{LockedSite, Transaction};
use crate::error::Result;
use crate::store::inbox;
use crate::store::tasks::new_id;

impl Transaction<'_> {
    /// Takes in what steps on other sites have found for this one. Returns the hops, which stay.
    pub fn read_mail(&mut self, site: &mut LockedSite) -> Result<Vec<Task>> {
        self.is_asked = true;
        let mut mail = inbox::read(self.db, site.name())?;
        if !mail.iter().all(is_hop) {
            site.is_changed = true;
            inbox::take(self.db, site.name())?
                .iter()
                .try_for_each(|task| self.deliver(site, task))?;
            mail = inbox::read(self.db, site.name())?;
        }
        Ok(mail.into_iter().filter(is_hop).collect())
    }

    fn deliver(&mut self, site: &mut LockedSite, task: &Task) -> Result<()> {
        if is_hop(task) || !task.kind().is_control() {
            return self.admit(site, task, Kind::Page).map(drop);
        }
        if self.is_blocked(site, task)? {
            return Ok(());
        }
        // A control file is taken in by asking about it, which only a wrong clock can delay.
        match self.ask(site, new_id(task), task)? {
            Reply::Delay(..) => self.mail_control(task),
            Reply::Allow(_) | Reply::Deny(_) => Ok(()),
        }
    }

    /// Leaves a hop, or the file at the end of the hops, for the site that it governs.
    pub(super) fn mail_control(&mut self, task: &Task) -> Result<()> {
        inbox::add(self.db, &mailbox(task), task, self.now)
    }

    /// Drops the hops to the same file as a request that has ended. Until then they stay, so that a
    /// crash loses none. One of an earlier attempt may lead to a file that no longer counts.
    pub(super) fn discard_hops(&mut self, task: &Task) -> Result<()> {
        let origin = governed(task).origin();
        self.discard_mail(&mailbox(task), |other| {
            is_hop(other) && other.kind() == task.kind() && governed(other).origin() == origin
        })
    }

    pub(super) fn discard_mail(
        &mut self,
        site: &str,
        is_gone: impl Fn(&Task) -> bool,
    ) -> Result<()> {
        if !inbox::read(self.db, site)?.iter().any(&is_gone) {
            return Ok(());
        }
        let mail = inbox::take(self.db, site)?;
        let mut rest = mail.iter().filter(|task| !is_gone(task));
        rest.try_for_each(|task| inbox::add(self.db, site, task, self.now))
    }
}

pub(crate) fn is_hop(task: &Task) -> bool {
    task.owner().is_some()
}

/// An address on the origin that a task is for.
pub(super) fn governed(task: &Task) -> Url {
    task.owner().and_then(|owner| owner.parse().ok()).unwrap_or_else(|| task.url().clone())
}

/// The site in whose inbox a task waits.
pub(super) fn mailbox(task: &Task) -> String {
    host::site(host::hostname(&governed(task))).into()
}
