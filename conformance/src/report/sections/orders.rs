//! The erasures and restrictions of single pages.

use std::io;

use knigge_policy::Timestamp;
use knigge_policy::erasure::Bar;
use serde::Serialize;

use crate::promises::Ordered;
use crate::report::duty::{Duty, Progress};
use crate::report::facts::Action;
use crate::report::section::{End, Fact, Request, Section, Sheet, Table, row, template};
use crate::wording::{Label, Lang};

/// The most pressing comes first.
#[derive(Default, Serialize)]
pub struct Orders(pub Table<Order>);

#[derive(Debug, Serialize)]
pub struct Order {
    pub host: String,
    pub action: Action,
    /// Whether it covers all addresses that start alike.
    pub prefix: bool,
    /// How many were stored.
    pub pages: u64,
    pub received: Timestamp,
    pub entered: Timestamp,
    /// Only for an erasure, as is `log`.
    pub content: Option<Duty>,
    pub log: Option<Duty>,
    pub lifted: Option<Timestamp>,
    pub entry: u64,
}

impl Order {
    fn new(it: &Ordered, now: Timestamp) -> Self {
        let (order, is_erasure) = (&it.order, it.order.bar == Bar::Erase);
        let [content, log] = Duty::of_order(it, now).map(|duty| is_erasure.then_some(duty));
        Self {
            host: it.place.hostname.clone(),
            action: if is_erasure { Action::PagesErased } else { Action::PagesRestricted },
            prefix: order.address.is_prefix(),
            pages: order.pages,
            received: order.received,
            entered: order.entered,
            content,
            log,
            lifted: order.lifted,
            entry: it.place.seq,
        }
    }

    fn duties(&self) -> [Option<Duty>; 2] {
        [self.content, self.log]
    }

    pub fn state(&self) -> Progress {
        self.duties().iter().flatten().map(|duty| duty.state).min().unwrap_or(Progress::Done)
    }
}

impl Section for Orders {
    fn gather(&mut self, _: Fact<'_>, _: &Request) {}

    fn finish(&mut self, end: &End<'_>) {
        let orders = end.audit.conduct.orders.iter();
        let mut orders = Vec::from_iter(orders.map(|it| Order::new(it, end.now())));
        orders.sort_by_key(|order| (order.state(), order.received));
        self.0 = Table::new(orders, end.request.max_rows());
    }

    fn rows(&self, sheet: &mut Sheet<'_>) -> io::Result<()> {
        for it in sheet.listed("orders", &self.0)? {
            row! { sheet, "order",
                name = it.action, host = it.host, text = it.prefix.then_some("prefix"),
                count = it.pages, time_utc = it.received, done_utc = it.entered,
                until_utc = it.lifted, entry = it.entry,
            }
            for (name, duty) in [("erase_content", it.content), ("erase_log", it.log)] {
                let Some(duty) = duty else { continue };
                row! { sheet, "order",
                    name = name, host = it.host, time_utc = it.received, result = duty.state,
                    due_utc = duty.due, done_utc = duty.done, entry = it.entry,
                }
            }
        }
        Ok(())
    }

    template!(Template for Orders, "report/sections/orders.html");

    fn link(&self, lang: Lang) -> Option<(&'static str, &'static str)> {
        Some(("orders", lang.pick("Single pages", "Einzelne Seiten")))
    }
}
