//! Erasures and restrictions of single pages, and whether their deadlines were met.

use std::collections::{BTreeSet, HashMap};

use knigge_policy::erasure::{Bar, Coverage, Order};
use knigge_policy::log::{Event, Record};
use knigge_policy::{Profile, Timestamp};

use super::erasure::AFTER_HOLD;
use super::{Measure, Promise, Step};
use crate::promises::Ordered;
use crate::source::Place;

#[derive(Default)]
pub(super) struct Orders {
    /// Each with the time that its notices gave an index.
    all: Vec<(Ordered, Measure)>,
    numbers: HashMap<String, usize>,
    coverage: Coverage,
    /// The number of the order behind each of the coverage's, which grows when a restore adds copies.
    covered: Vec<usize>,
    held: BTreeSet<String>,
}

impl Orders {
    pub fn step(&mut self, place: impl FnOnce() -> Place, record: &Record, profile: &Profile) {
        match record.event() {
            Event::Order(order) => self.take(order, place(), profile),
            Event::Hold { held, .. } => self.hold(record.hostname(), *held, record.at()),
            _ => {}
        }
    }

    fn take(&mut self, order: &Order, place: Place, profile: &Profile) {
        let number = *self.numbers.entry(order.id()).or_insert(self.all.len());
        if self.all.get(number).is_none_or(|(known, _)| known.order.copies != order.copies) {
            self.coverage.add(order);
            self.covered.push(number);
        }
        if let Some((Ordered { order: known, .. }, _)) = self.all.get_mut(number) {
            // After a restore they are erased once more, which does not undo that they were gone.
            let log_erased = known.log_erased.or(order.log_erased);
            let feed_erased = known.feed_erased.or(order.feed_erased);
            *known = order.clone();
            (known.log_erased, known.feed_erased) = (log_erased, feed_erased);
            return;
        }
        let conduct = profile.conduct(&order.hostname);
        let given = order.removal.by().max(order.entered).since(order.received);
        let due = order.received + conduct.erase_within();
        let held = self.held.iter().any(|hostname| order.is_held_by(hostname));
        self.all.push((
            Ordered { place, order: order.clone(), content_due: due, log_due: due, held },
            Measure::new(Promise::Delisting, conduct.delist_within(), given),
        ));
    }

    fn hold(&mut self, hostname: &str, is_held: bool, at: Timestamp) {
        if is_held {
            self.held.insert(hostname.into());
        } else {
            self.held.remove(hostname);
        }
        for (it, _) in self.all.iter_mut().filter(|(it, _)| it.order.log_erased.is_none()) {
            let is_held = self.held.iter().any(|hostname| it.order.is_held_by(hostname));
            if it.held && !is_held {
                it.log_due = it.log_due.max(at + AFTER_HOLD);
            }
            // A hold that starts after the deadline does not excuse having missed it.
            it.held = is_held && (it.held || at <= it.log_due);
        }
    }

    pub fn has_erasure(&self) -> bool {
        self.all.iter().any(|(it, _)| it.order.bar == Bar::Erase)
    }

    /// Takes a permission.
    pub fn measure(&self, step: &Step<'_>) -> Option<Measure> {
        let task = step.task().filter(|task| !self.all.is_empty() && !task.kind().is_control())?;
        let stands = |index: &usize| self.all[self.covered[*index]].0.order.stands();
        Some(Measure::rule(Promise::BarredPage, !self.coverage.of_task(task).iter().any(stands)))
    }

    /// Each order, with what can be measured of it as of `now`.
    pub fn finish(self, now: Timestamp) -> impl Iterator<Item = (Ordered, Vec<Measure>)> {
        self.all.into_iter().map(move |(mut it, delisting)| {
            it.held &= it.order.bar == Bar::Erase && it.order.log_erased.is_none();
            let Ordered { order, content_due, log_due, held, .. } = &it;
            let measure = |promise, due: Timestamp, done: Option<Timestamp>, is_owed: bool| {
                let end = done.or((is_owed && now > due).then_some(now))?;
                Some(Measure::new(promise, due.since(order.received), end.since(order.received)))
            };
            let is_owed = order.bar == Bar::Erase;
            let measures = [
                (order.pages > 0).then_some(delisting),
                measure(Promise::ContentErasure, *content_due, it.content_done(now), is_owed),
                measure(Promise::LogErasure, *log_due, order.log_erased, is_owed && !held),
                measure(Promise::LogErasure, it.feed_due(), order.feed_erased, is_owed),
            ];
            let measures = measures.into_iter().flatten().collect();
            (it, measures)
        })
    }
}
