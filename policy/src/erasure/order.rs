//! A person's request about single pages: what it covers, its deadlines, and how far it has come.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

use super::case::answer_by;
use super::opt_out::purge_from;
use super::{Duty, Hold};
use crate::base::json::is_default;
use crate::base::{Digest, Error, Hex, Timestamp, host, json};
use crate::profile::{Conduct, Store};
use crate::request::is_control_address;
use crate::site::{Address, Addresses, Bar};
use crate::storage::Removal;
use crate::task::Task;

/// The version of a saved [`Order`].
const FORMAT: u32 = 1;

/// However late a request is entered, an index gets this long to read its addresses from the feed.
const LEAST_ON_FEED: Duration = Duration::from_secs(86_400);

/// The erasure or restriction of one address or prefix, with its copies. It names no URL, so it can
/// stay in the log for good, which has it anew each time that it gets further.
///
/// ```text
///  erase:     pages deleted --Flush--> content erased --Rewrite--> bytes erased
///               +--DeleteEntries--> log erased      at once, unless a hold covers its host
///               +--> off the removals feed          two days before the deadline
///  restrict:  withheld --> lifted
/// ```
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Order {
    format: u32,
    id: Hex<8>,
    /// What was asked for.
    pub bar: Bar,
    /// The host that was named.
    pub hostname: String,
    /// The address that was named.
    pub address: Address,
    /// The other addresses of the same pages.
    #[serde(default, skip_serializing_if = "is_default")]
    pub copies: Vec<Address>,
    /// When the request came in.
    pub received: Timestamp,
    /// When it took effect.
    pub entered: Timestamp,
    /// When it must be carried out and answered.
    pub due: Timestamp,
    /// The notice to a search index for each of its pages.
    pub removal: Removal,
    /// How many stored pages it has deleted or withheld.
    pub pages: u64,
    /// When they were deleted and flushed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub content_erased: Option<Timestamp>,
    /// When a rewrite had left no byte of them in any file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub bytes_erased: Option<Timestamp>,
    /// When their log entries were erased.
    #[serde(default, skip_serializing_if = "is_default")]
    pub log_erased: Option<Timestamp>,
    /// When their addresses left the removals feed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub feed_erased: Option<Timestamp>,
    /// Whether rows were deleted since the last rewrite.
    #[serde(default, skip_serializing_if = "is_default")]
    awaits_rewrite: bool,
    /// When a restriction ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lifted: Option<Timestamp>,
}

impl Order {
    /// `case` tells it from another's order for the same page at the same instant.
    pub(crate) fn new(
        (bar, is_prefix): (Bar, bool),
        url: &Url,
        (case, received): (Option<&str>, Timestamp),
        conduct: &Conduct,
        now: Timestamp,
    ) -> Result<Self, Error> {
        if !is_prefix && is_control_address(url) {
            return Err(Error::new(format!(
                "{url} holds the site's rules, which every other request needs; an opt-out erases \
                 it with its host"
            )));
        }
        let address = if is_prefix { Address::prefix(url) } else { Address::page(url) };
        let name = json::write(&(bar, address, now, case));
        Ok(Self {
            format: FORMAT,
            id: Digest::of(name.as_bytes()).start(),
            bar,
            hostname: host::hostname(url).into(),
            address,
            copies: Vec::new(),
            received,
            entered: now,
            due: answer_by(received, conduct),
            removal: Removal::new(Store::None, bar.code(), conduct, received),
            pages: 0,
            content_erased: None,
            bytes_erased: None,
            log_erased: None,
            feed_erased: None,
            awaits_rewrite: bar == Bar::Erase,
            lifted: None,
        })
    }

    /// Its name, by which a [case](super::Step) and a store know it.
    pub fn id(&self) -> String {
        self.id.to_string()
    }

    /// Whether it still bars its pages.
    pub fn stands(&self) -> bool {
        self.lifted.is_none()
    }

    /// Whether nothing is left to do or to lift.
    pub fn is_finished(&self) -> bool {
        let is_erased = self.log_erased.is_some() && self.feed_erased.is_some();
        !self.stands() || is_erased && !self.awaits_rewrite
    }

    /// Whether a hold keeps its log entries: one on its host, with or without `www.`.
    #[doc(hidden)]
    pub fn is_held_by(&self, hostname: &str) -> bool {
        host::without_www(hostname) == host::without_www(&self.hostname)
    }

    /// From when a duty is owed. `None` if it is done, or a hold forbids it. Its pages are deleted
    /// in the step that enters it.
    #[doc(hidden)]
    pub fn owes(&self, duty: Duty, holds: &[Hold]) -> Option<Timestamp> {
        let is_held = || holds.iter().any(|hold| self.is_held_by(&hold.hostname));
        let (is_owed, from) = match duty {
            Duty::DeleteContent => return None,
            Duty::Flush => (self.content_erased.is_none(), Timestamp::MIN),
            Duty::DeleteEntries => (self.log_erased.is_none() && !is_held(), Timestamp::MIN),
            Duty::Rewrite => (self.awaits_rewrite, purge_from(self.received, self.due)),
        };
        (is_owed && self.bar == Bar::Erase).then_some(from)
    }

    /// Whether the deadline has passed with something left that no hold keeps.
    #[doc(hidden)]
    pub fn is_overdue(&self, holds: &[Hold], now: Timestamp) -> bool {
        let is_left = Duty::ALL.iter().any(|duty| self.owes(*duty, holds).is_some());
        now > self.due && (is_left || self.must_leave_feed(now))
    }

    /// When its addresses leave the removals feed, unless they have. Until then an index can learn
    /// of them.
    pub fn on_feed_until(&self) -> Option<Timestamp> {
        let until = purge_from(self.received, self.due).max(self.entered + LEAST_ON_FEED);
        (self.bar == Bar::Erase && self.feed_erased.is_none()).then_some(until)
    }

    /// Whether that time has come.
    #[doc(hidden)]
    pub fn must_leave_feed(&self, now: Timestamp) -> bool {
        self.on_feed_until().is_some_and(|until| until <= now)
    }

    /// Notes that a duty was carried out. `before` is the order as it stood when the work began,
    /// since a rewrite misses what another process deletes meanwhile.
    #[doc(hidden)]
    pub fn done(&mut self, duty: Duty, before: &Self, now: Timestamp) {
        match duty {
            Duty::DeleteContent => {}
            Duty::DeleteEntries => (self.log_erased, self.awaits_rewrite) = (Some(now), true),
            Duty::Flush => self.content_erased = self.content_erased.or(Some(now)),
            Duty::Rewrite => {
                self.awaits_rewrite &= self != before;
                self.content_erased = self.content_erased.or(Some(now));
                self.bytes_erased = self.bytes_erased.or(Some(now));
            }
        }
    }

    /// Notes that its addresses have left the removals feed.
    #[doc(hidden)]
    pub fn leave_feed(&mut self, now: Timestamp) {
        (self.feed_erased, self.awaits_rewrite) = (Some(now), true);
    }

    /// The same with all its work yet to do, for a state that a restore has set back to before it.
    #[must_use]
    #[doc(hidden)]
    pub fn afresh(&self) -> Self {
        let (content_erased, bytes_erased, log_erased, feed_erased) = Default::default();
        let awaits_rewrite = self.bar == Bar::Erase;
        Self {
            content_erased,
            bytes_erased,
            log_erased,
            feed_erased,
            awaits_rewrite,
            pages: 0,
            ..self.clone()
        }
    }

    /// As versioned JSON.
    #[doc(hidden)]
    pub fn save(&self) -> String {
        json::write(self)
    }

    /// Reads what [`save`](Self::save) wrote.
    ///
    /// # Errors
    /// If the text is damaged or comes from a later release.
    #[doc(hidden)]
    pub fn load(json: &str) -> Result<Self, Error> {
        let order: Self = json::read("order", json, FORMAT)?;
        json::check_format("order", order.format, FORMAT).map(|()| order)
    }

    pub(crate) fn key(&self) -> (Bar, Hex<8>) {
        (self.bar, self.id)
    }

    pub(crate) fn addresses(&self) -> impl Iterator<Item = Address> {
        self.copies.iter().copied().chain([self.address])
    }
}

/// What some orders cover, to be asked about many URLs.
#[derive(Debug, Clone, Default)]
pub struct Coverage {
    addresses: Addresses<usize>,
    count: usize,
}

impl Coverage {
    /// Takes in the next order. The first has the number 0.
    pub fn add(&mut self, order: &Order) {
        order.addresses().for_each(|address| self.addresses.add(address, self.count));
        self.count += 1;
    }

    /// The numbers of the orders that cover a URL, ascending.
    pub fn of(&self, url: &Url) -> Vec<usize> {
        let mut numbers = self.addresses.of(url);
        numbers.sort_unstable();
        numbers.dedup();
        numbers
    }

    /// The same for a task. No order covers a control file.
    pub fn of_task(&self, task: &Task) -> Vec<usize> {
        if task.kind().is_control() { Vec::new() } else { self.of(task.url()) }
    }
}

impl<'a> FromIterator<&'a Order> for Coverage {
    fn from_iter<I: IntoIterator<Item = &'a Order>>(orders: I) -> Self {
        let mut coverage = Self::default();
        orders.into_iter().for_each(|order| coverage.add(order));
        coverage
    }
}
