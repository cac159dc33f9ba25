//! The erasures and restrictions of single pages, and the steps of cases, among the entries that a
//! restored state lacks.

use std::collections::BTreeMap;

use knigge_policy::erasure::{Order, Step};
use knigge_policy::log::{Event, Record};

use crate::commit::{LockedSite, Transaction};
use crate::error::Result;
use crate::store::orders;

#[derive(Default)]
pub(super) struct Orders {
    /// The last word on each, by site and name.
    orders: BTreeMap<String, BTreeMap<String, Order>>,
    /// Those that could not be put back into their chain.
    steps: Vec<Step>,
}

impl Orders {
    pub fn add(&mut self, site: &str, record: &Record, is_restored: bool) {
        match record.event() {
            Event::Order(order) => {
                self.orders.entry(site.into()).or_default().insert(order.id(), (**order).clone());
            }
            Event::Case(step) if !is_restored => self.steps.push((**step).clone()),
            _ => {}
        }
    }

    /// Returns how many orders there were.
    pub fn reapply(self, tx: &mut Transaction<'_>) -> Result<u64> {
        self.steps.into_iter().try_for_each(|step| tx.log_step(step))?;
        for (name, orders) in &self.orders {
            tx.on_site(name, |tx, site| reapply_in(tx, site, orders))?;
        }
        Ok(self.orders.values().map(|orders| orders.len() as u64).sum())
    }
}

fn reapply_in(
    tx: &mut Transaction<'_>,
    site: &mut LockedSite,
    missed: &BTreeMap<String, Order>,
) -> Result<()> {
    let (mut new, mut lifted) = (Vec::new(), Vec::new());
    for (id, theirs) in missed {
        // A restriction that the operator has lifted since the restore stays so.
        match theirs.lifted.or(orders::get(tx.db, site.name(), id)?.and_then(|ours| ours.lifted)) {
            Some(at) => lifted.push_mut(theirs.clone()).lifted = Some(at),
            None => new.push(theirs.afresh()),
        }
    }
    tx.lift_orders(site, &mut lifted)?;
    tx.take_pages(site, &mut new)?;
    for order in &mut new {
        let theirs = &missed[&order.id()];
        // Only a page that the backup has brought back is erased later than the export says.
        if order.pages == 0 {
            (order.content_erased, order.bytes_erased) =
                (theirs.content_erased, theirs.bytes_erased);
        }
        order.pages = order.pages.max(theirs.pages);
    }
    tx.record_orders(site, &mut new)
}
