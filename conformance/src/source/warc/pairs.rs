//! Finds each response's request. Writers differ in which comes first, and which names the other.

use std::collections::{BTreeMap, HashMap};

use crate::source::observed::Observed;

/// How many records may wait for their other half. Writers put the two side by side.
const MAX_WAITING: usize = 1000;

/// A request's or a response's record.
pub(super) struct Half {
    pub is_request: bool,
    pub id: String,
    pub concurrent: Vec<String>,
    pub request: Observed,
}

impl Half {
    /// What its other half is found by, the surest first. The address serves where no record names
    /// the other.
    fn names(&self, of_request: bool) -> impl Iterator<Item = (bool, String)> {
        let ids = self.concurrent.iter().chain([&self.id]).filter(|id| !id.is_empty());
        let address = self.request.url.to_string();
        ids.cloned().chain([address]).map(move |name| (of_request, name))
    }
}

#[derive(Default)]
pub(super) struct Pairs {
    /// By the number of the record.
    waiting: BTreeMap<u64, Half>,
    names: HashMap<(bool, String), u64>,
}

impl Pairs {
    /// Returns a request that is complete, or that has waited too long.
    pub fn add(&mut self, half: Half) -> Option<Observed> {
        let is_other_half = |number: &&u64| {
            self.waiting.get(number).is_some_and(|other| other.request.url == half.request.url)
        };
        let numbers = half.names(!half.is_request).filter_map(|name| self.names.get(&name));
        let number = { numbers }.find(is_other_half).copied();
        if let Some(other) = number.and_then(|it| self.remove(it)) {
            let (request, response) = if half.is_request { (half, other) } else { (other, half) };
            let (request, response) = (request.request, response.request);
            let time = response.time.begun_by(request.time);
            return Some(Observed {
                sender: request.sender,
                is_get: request.is_get,
                time,
                ..response
            });
        }
        self.names.extend(half.names(half.is_request).map(|name| (name, half.request.entry)));
        self.waiting.insert(half.request.entry, half);
        (self.waiting.len() > MAX_WAITING).then(|| self.pop()).flatten()
    }

    /// The record that has waited longest, as a request of its own.
    pub fn pop(&mut self) -> Option<Observed> {
        let oldest = *self.waiting.keys().next()?;
        self.remove(oldest).map(|half| half.request)
    }

    fn remove(&mut self, number: u64) -> Option<Half> {
        let half = self.waiting.remove(&number)?;
        for name in half.names(half.is_request) {
            if self.names.get(&name) == Some(&number) {
                self.names.remove(&name);
            }
        }
        Some(half)
    }
}
