//! Which pages the log shows as stored, each by its latest version.

use std::collections::HashMap;

use knigge_policy::erasure::{Bar, Coverage, Order};
use knigge_policy::log::{Event, Record};
use knigge_policy::usage::{Permission, Usage};
use knigge_policy::{Code, Kind, OptOut, Purpose, Reason, Store, Task, Timestamp, Url, host};

use super::tally::Tally;
use crate::source::{Filter, widen};
use crate::verify::Seen;
use crate::wording::is_reservation;

/// What the log shows as stored.
#[derive(Default)]
pub struct Stock {
    pub counted: Tally,
    /// Pages that are stored in full, and left out since they refuse training.
    pub refusing: u64,
    /// Pages of which only title and description are kept.
    pub reduced: u64,
}

/// Only one chain's pages are in memory at a time.
pub struct Pages<'a> {
    filter: &'a Filter,
    site: Option<String>,
    chain: HashMap<String, Page>,
    /// A new suffix list moves a host to another chain, which may come earlier or later in the
    /// log. So the pages whose story does not both start and end in their chain wait for the end.
    unfinished: HashMap<String, Page>,
    /// By hostname, the opt-outs with their times in the log.
    opt_outs: HashMap<String, Vec<(OptOut, Timestamp)>>,
    /// The chain's erasures and restrictions of single pages, each as it last stood.
    orders: HashMap<String, Order>,
    /// Whether the crawler trains is known only at the end, so both sums are kept.
    trainable: Tally,
    stock: Stock,
}

struct Page {
    url: Url,
    kept: Store,
    version: Option<Version>,
    refuses_training: bool,
    /// When it was first and last fetched or confirmed within the period.
    collected: Option<(Timestamp, Timestamp)>,
    /// The time of its last entry.
    at: Timestamp,
    is_unfinished: bool,
}

/// The response that brought what is stored.
struct Version {
    bytes: u64,
    /// `None` for a redirect, of which no content is stored.
    media_type: Option<String>,
    language: Option<String>,
}

impl<'a> Pages<'a> {
    pub fn new(filter: &'a Filter) -> Self {
        let (site, chain, unfinished, opt_outs, orders, trainable, stock) = Default::default();
        Self { filter, site, chain, unfinished, opt_outs, orders, trainable, stock }
    }

    pub fn take(&mut self, seen: &Seen<'_>) {
        if self.site.as_deref() != Some(seen.site) {
            self.close_chain();
            self.site = Some(seen.site.into());
        }
        let Some(record) = seen.record else { return };
        match record.event() {
            // Also after the period: once its entries are blank, the page could not count either.
            Event::OptOut(opt_out) => {
                let known = self.opt_outs.entry(opt_out.hostname().into()).or_default();
                known.push((opt_out.clone(), record.at()));
            }
            Event::Order(order) => drop(self.orders.insert(order.id(), (**order).clone())),
            _ if self.filter.until.is_some_and(|until| record.at() > until) => {}
            Event::Moved { .. } => {
                let moved = self.chain.values_mut().filter(|it| it.hostname() == record.hostname());
                moved.for_each(|page| page.is_unfinished = true);
            }
            // It changes nothing, and says what was stored when it was asked for.
            Event::Response { reasons, .. } if has(reasons, |it| it == Code::LateAnswer) => {}
            Event::Response { task, kept, .. } | Event::Review { task, kept, .. } => {
                self.update(record, task, *kept)
            }
            _ => {}
        }
    }

    fn update(&mut self, record: &Record, task: &Task, kept: Store) {
        let was_stored = task.expires().is_some();
        if task.kind() != Kind::Page || (kept == Store::None && !was_stored) {
            return;
        }
        let page = self.chain.entry(task.key()).or_insert_with(|| Page {
            url: task.url().clone(),
            kept,
            version: None,
            refuses_training: false,
            collected: None,
            at: record.at(),
            is_unfinished: was_stored,
        });
        (page.kept, page.at) = (kept, record.at());
        let refuses = |usage: &Usage| usage.permission(Purpose::AiTrain) == Permission::Refused;
        match record.event() {
            Event::Response { observed, usage: Some(usage), .. } => {
                if observed.status() != Some(304) {
                    let media_type = observed.media_type().filter(|_| !observed.is_redirect());
                    let language = observed.language().and_then(|tag| tag.split('-').next());
                    page.version = Some(Version {
                        bytes: observed.bytes(),
                        media_type: media_type.map(Into::into),
                        language: language.map(str::to_ascii_lowercase),
                    });
                    // Only a new fetch lifts a refusal.
                    page.refuses_training = false;
                }
                page.refuses_training |= refuses(usage);
                if self.filter.overlaps(record.at(), record.at()) {
                    widen(&mut page.collected, record.at());
                }
            }
            // These entries do not say which use is refused, and doubt leaves the page out.
            _ => page.refuses_training |= has(record.reasons(), is_reservation),
        }
    }

    fn close_chain(&mut self) {
        // A hold keeps the entries of an erased page, and a restricted one is in no export.
        let end = self.filter.until.unwrap_or(Timestamp::MAX);
        let applies = |it: &&Order| {
            it.bar == Bar::Erase || it.entered <= end && it.lifted.is_none_or(|lifted| lifted > end)
        };
        let barred = Coverage::from_iter(std::mem::take(&mut self.orders).values().filter(applies));
        for (key, mut page) in std::mem::take(&mut self.chain) {
            if !barred.of(&page.url).is_empty() {
                page.kept = Store::None;
            }
            if !page.is_unfinished {
                self.count(page);
            } else if let Some(other) = self.unfinished.remove(&key) {
                self.unfinished.insert(key, page.join(other));
            } else {
                self.unfinished.insert(key, page);
            }
        }
    }

    fn is_erased(&self, page: &Page) -> bool {
        let names = [page.hostname()].into_iter().chain(host::parents(page.hostname()));
        let mut opt_outs = names.filter_map(|name| self.opt_outs.get(name)).flatten();
        // After a revocation, a page can be stored anew.
        opt_outs.any(|(opt_out, at)| opt_out.covers(page.hostname()) && *at >= page.at)
    }

    fn count(&mut self, page: Page) {
        let is_redirect = page.version.as_ref().is_some_and(|it| it.media_type.is_none());
        if page.collected.is_none() || is_redirect || self.is_erased(&page) {
            return;
        }
        match page.kept {
            Store::None => {}
            Store::Metadata => self.stock.reduced += 1,
            Store::Full => {
                page.add_to(&mut self.stock.counted);
                if !page.refuses_training {
                    page.add_to(&mut self.trainable);
                }
            }
        }
    }

    pub fn finish(mut self, trains: bool) -> Stock {
        self.close_chain();
        std::mem::take(&mut self.unfinished).into_values().for_each(|page| self.count(page));
        if trains {
            self.stock.refusing = self.stock.counted.total.pages - self.trainable.total.pages;
            self.stock.counted = self.trainable;
        }
        self.stock
    }
}

impl Page {
    fn hostname(&self) -> &str {
        host::hostname(&self.url)
    }

    /// The same page, as two chains tell of it.
    fn join(self, other: Self) -> Self {
        let (earlier, mut later) = if self.at <= other.at { (self, other) } else { (other, self) };
        if later.version.is_none() {
            later.version = earlier.version;
            later.refuses_training |= earlier.refuses_training;
        }
        earlier.collected.into_iter().flat_map(<[_; 2]>::from).for_each(|at| {
            widen(&mut later.collected, at);
        });
        later
    }

    fn add_to(&self, tally: &mut Tally) {
        let bytes = self.version.as_ref().map_or(0, |version| version.bytes);
        tally.total.add(bytes);
        tally.domains.entry(host::site(self.hostname()).into()).or_default().add(bytes);
        for at in self.collected.into_iter().flat_map(<[_; 2]>::from) {
            widen(&mut tally.period, at);
        }
        let Some(Version { media_type, language, .. }) = &self.version else {
            tally.unmeasured += 1;
            return;
        };
        for (sums, name) in [(&mut tally.media_types, media_type), (&mut tally.languages, language)]
        {
            name.iter().for_each(|name| sums.entry(name.clone()).or_default().add(bytes));
        }
    }
}

fn has(reasons: &[Reason], wanted: impl Fn(Code) -> bool) -> bool {
    reasons.iter().any(|reason| !reason.is_overruled() && wanted(reason.code()))
}
