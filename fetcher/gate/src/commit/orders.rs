//! Carrying out in one site the erasure or restriction of single pages.

use std::collections::{BTreeSet, HashMap};

use knigge_policy::erasure::{Address, Bar, Coverage, Duty, Order};
use knigge_policy::{Code, Store, Task, Timestamp};

use super::pages::Notice;
use super::{LockedSite, Transaction};
use crate::error::Result;
use crate::store::tasks::{Choice, Id, Row};
use crate::store::{holds, log, orders, pages, removals};

impl Transaction<'_> {
    /// Adds to new orders the copies of their pages, and deletes or withholds all of those. They
    /// must be [recorded](Self::record_orders) in the same transaction.
    pub fn take_pages(&mut self, site: &mut LockedSite, orders: &mut [Order]) -> Result<()> {
        for (number, id) in self.rows_under(site, orders)? {
            let order = &mut orders[number];
            let Some(Row { task, .. }) = site.tasks.get(self.db, id)? else { continue };
            if task.expires().is_some() {
                order.pages += 1;
                // The notice of a restriction would else stand in for that of the erasure.
                if order.bar == Bar::Erase {
                    removals::withdraw(self.db, site.name(), &id, [Store::None; 2])?;
                }
                self.notify(site, id, &task, &order.removal)?;
            }
            if order.bar == Bar::Erase {
                let standing = site.tasks.standing(self.db, id)?.unwrap_or_default();
                // An opt-out may be half way through the host's queue.
                if !site.state.is_blocked(task.hostname()) {
                    site.schedule.remove(&task, standing);
                }
                pages::delete(self.db, site.name(), id)?;
                site.tasks.delete(self.db, id)?;
            }
        }
        let erased = Coverage::from_iter(orders.iter().filter(|order| order.bar == Bar::Erase));
        self.discard_mail(site.name(), |task| !erased.of_task(task).is_empty())
    }

    /// The rows that each order covers, by its number. A copy may have copies, so the site's tasks
    /// are read until no more turn up.
    fn rows_under(
        &mut self,
        site: &mut LockedSite,
        orders: &mut [Order],
    ) -> Result<BTreeSet<(usize, Id)>> {
        let (named, mut found) = (Coverage::from_iter(&*orders), BTreeSet::new());
        let mut by_key = HashMap::<u64, Vec<(usize, Task)>>::new();
        loop {
            let known = found.len();
            self.each_task(site, Choice::All, |_, _, Row { id, task, reason, .. }| {
                let (mut numbers, has_redirected) =
                    (named.of_task(&task), reason == Some(Code::Redirect));
                let is_page = !task.kind().is_control() && !by_key.is_empty();
                let alike = task.alias_keys().filter(|_| is_page).filter_map(|it| by_key.get(&it));
                for (number, other) in alike.flatten() {
                    let is_new = !numbers.contains(number) && !found.contains(&(*number, id));
                    if is_new && task.is_alias_of(other, has_redirected) {
                        orders[*number].copies.push(Address::page(task.url()));
                        numbers.push(*number);
                    }
                }
                for number in numbers.into_iter().filter(|number| found.insert((*number, id))) {
                    for key in task.alias_keys() {
                        by_key.entry(key).or_default().push((number, task.clone()));
                    }
                }
                Ok(())
            })?;
            if found.len() == known {
                return Ok(found);
            }
        }
    }

    /// Erases the log entries and the notices of these orders that are due, and logs and saves each
    /// order as it then stands.
    pub fn record_orders(&mut self, site: &mut LockedSite, orders: &mut [Order]) -> Result<()> {
        let (holds, now) = (holds::all(self.db)?, self.now);
        let (mut in_log, mut on_feed) = (None::<Coverage>, None::<Coverage>);
        for order in orders.iter_mut() {
            if order.owes(Duty::DeleteEntries, &holds).is_some() {
                in_log.get_or_insert_default().add(order);
                order.done(Duty::DeleteEntries, &order.clone(), now);
            }
            if order.must_leave_feed(now) {
                on_feed.get_or_insert_default().add(order);
                order.leave_feed(now);
            }
            let record = self.engine.enter(&mut site.state, order, now);
            self.log(site, &record)?;
            orders::save(self.db, site.name(), order)?;
        }
        if let Some(coverage) = on_feed {
            let is_covered = |notice: &removals::Row| {
                Notice::page_of(&notice.line).is_some_and(|url| !coverage.of(&url).is_empty())
            };
            let ever = (Timestamp::MIN, Timestamp::MAX);
            for notice in removals::choose(self.db, site.name(), ever, is_covered)? {
                removals::delete(self.db, site.name(), &notice)?;
            }
        }
        in_log.map_or(Ok(()), |coverage| self.erase_entries(site, &coverage))
    }

    fn erase_entries(&mut self, site: &mut LockedSite, coverage: &Coverage) -> Result<()> {
        let mut entries = Vec::new();
        log::each_record(self.db, site.name(), |seq, record| {
            entries.extend(record.page().filter(|url| !coverage.of(url).is_empty()).map(|_| seq));
        })?;
        if entries.is_empty() {
            return Ok(());
        }
        for record in self.engine.erase_entries(&mut site.state, &entries, self.now) {
            self.erase_named(site.name(), &record)?;
            self.log(site, &record)?;
        }
        Ok(())
    }

    /// Records restrictions that have been lifted, and releases each of their pages that no other
    /// one covers.
    pub fn lift_orders(&mut self, site: &mut LockedSite, orders: &mut [Order]) -> Result<()> {
        if orders.is_empty() {
            return Ok(());
        }
        self.record_orders(site, orders)?;
        let coverage = Coverage::from_iter(&*orders);
        self.each_task(site, Choice::Stored(None, Timestamp::MAX), |tx, site, row| {
            if coverage.of_task(&row.task).is_empty() || site.state.bar_of(&row.task).is_some() {
                return Ok(());
            }
            // An index that has dropped the page gets it with the next export of what has changed.
            removals::withdraw(tx.db, site.name(), &row.id, [Store::None; 2])?;
            pages::touch(tx.db, site.name(), row.id, tx.now)
        })?;
        self.reconsider(site, Some(Code::PageRestricted))
    }
}
