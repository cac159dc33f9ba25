//! The engine's steps for a person's rights and for cases.

use url::Url;

use super::Engine;
use crate::base::{Error, Timestamp, host};
use crate::erasure::{Act, Address, Bar, Case, Order, Step, answer_by};
use crate::log::{Event, Record};
use crate::site::Site;

impl Engine {
    /// The order to erase or restrict a page, or with `is_prefix` all whose address starts so.
    /// Nothing is [barred](Self::enter) yet.
    ///
    /// # Errors
    /// If the URL is that of a control file.
    #[doc(hidden)]
    pub fn receive_order(
        &self,
        bar: Bar,
        url: &Url,
        is_prefix: bool,
        case: &Case,
        now: Timestamp,
    ) -> Result<Order, Error> {
        let (conduct, received) =
            (self.profile().conduct(host::hostname(url)), case.received().unwrap_or(now));
        let mut order = Order::new((bar, is_prefix), url, (case.id(), received), conduct, now)?;
        // An address out of a browser may carry parameters that the queue has dropped.
        let queued = Address::page(self.seed(url.clone(), Default::default()).url());
        order.copies.extend((!is_prefix && queued != order.address).then_some(queued));
        Ok(order)
    }

    /// Bars an order's pages, or ends that if it is lifted, and records how far it has come. An
    /// answer in flight is refused when it is settled.
    ///
    /// For an erasure, the caller deletes the pages and their tasks, and queues no task that the
    /// site [bars](Site::bar_of) so.
    #[must_use = "the record belongs in the site's chain"]
    #[doc(hidden)]
    pub fn enter(&self, site: &mut Site, order: &Order, now: Timestamp) -> Record {
        for address in order.addresses() {
            match order.stands() {
                true => site.bars.add(address, order.key()),
                false => site.bars.remove(address, order.key()),
            }
        }
        self.setup.record(site, &order.hostname, Event::Order(Box::new(order.clone())), now)
    }

    /// Records that these entries, which are about pages that an erasure [covers](crate::erasure::Coverage),
    /// lose their payload. Commit the two records together with that: the second is the state from
    /// which a replay goes on.
    #[doc(hidden)]
    pub fn erase_entries(&self, site: &mut Site, entries: &[u64], now: Timestamp) -> [Record; 2] {
        let event = Event::EntriesErased { entries: super::runs(entries) };
        [self.setup.record(site, "", event, now), self.setup.snapshot(site, now)]
    }

    /// What is done for a case at `now`, with its deadline.
    #[doc(hidden)]
    pub fn step(&self, case: &Case, hostname: &str, act: Act, now: Timestamp) -> Step {
        let (conduct, received) =
            (self.profile().conduct(hostname), case.received().unwrap_or(now));
        let due = match act {
            Act::OptOut { .. } => received + conduct.erase_within(),
            _ => answer_by(received, conduct),
        };
        Step { case: case.id().map(Into::into), received, due, hostname: hostname.into(), act }
    }

    /// The record of a step. It belongs in the chain [`CASES_CHAIN`](crate::log::CASES_CHAIN).
    #[doc(hidden)]
    pub fn record_step(&self, step: Step, now: Timestamp) -> Record {
        self.setup.general_record(Event::Case(Box::new(step)), now)
    }
}
