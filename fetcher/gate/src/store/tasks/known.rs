//! What a process knows of one site's rows without asking the store.
//!
//! It holds while the site is locked, and afterwards for as long as the site keeps its version.

use std::collections::HashMap;

use knigge_policy::schedule::Standing;
use knigge_policy::{Code, Task, Timestamp};

use super::{Id, Phase, Row};
use crate::error::Result;
use crate::store::row;

/// How many of a lane's first rows are kept.
pub(super) const FRONT: usize = 6;

/// How many ids and shapes outlast a transaction. The links that every page of a site has are soon
/// known again.
const REMEMBERED: usize = 4000;

row! {
    /// A row whose task is not parsed.
    pub(super) struct Stored {
        id: Id,
        host: String,
        lane: u64,
        due: Timestamp,
        phase: Phase,
        reason: Option<Code>,
        expires: Option<Timestamp>,
        standing: u64,
        task: String,
    }
}

impl Stored {
    pub fn row(&self) -> Result<Row> {
        let Self { id, due, phase, reason, .. } = *self;
        Ok(Row { id, due, phase, reason, task: Task::load(&self.task)? })
    }

    pub fn standing(&self) -> Standing {
        Standing::from_number(self.standing as u8)
    }
}

/// The first rows of a lane, in order. No other row is due before the last of them.
#[derive(Debug)]
pub(super) struct Front {
    pub rows: Vec<(Timestamp, Id)>,
    /// Whether the lane has no others.
    pub is_whole: bool,
}

#[derive(Debug, Default)]
pub(super) struct Known {
    /// Whether an id has a row.
    pub ids: HashMap<Id, bool>,
    pub rows: HashMap<Id, Stored>,
    pub fronts: HashMap<u64, Front>,
    /// Whether a row has a shape.
    pub shapes: HashMap<i64, bool>,
    /// These two last only until a row changes.
    pub alike: HashMap<[i64; 3], Vec<Stored>>,
    pub originals: HashMap<i64, Vec<Id>>,
}

impl Known {
    pub fn hold(&mut self, row: Stored) {
        self.ids.insert(row.id, true);
        self.rows.insert(row.id, row);
    }

    /// Whether a lane's first due time is known, and so many of its first rows or all that it has.
    pub fn reaches(&self, lane: u64, count: usize) -> bool {
        self.fronts.get(&lane).is_some_and(|Front { rows, is_whole }| {
            (*is_whole || rows.len() >= count.max(1))
                && rows.iter().take(count).all(|(_, id)| self.rows.contains_key(id))
        })
    }

    /// Takes in a row that has been written, and that is in no front.
    pub fn enter(&mut self, row: Stored) {
        if let Some(Front { rows, is_whole }) = self.fronts.get_mut(&row.lane) {
            let place = rows.partition_point(|(due, _)| *due <= row.due);
            if place < rows.len() || *is_whole {
                rows.insert(place, (row.due, row.id));
                *is_whole &= rows.len() <= FRONT;
                rows.truncate(FRONT);
            }
        }
        self.hold(row);
    }

    /// Takes in that a row is deleted, or about to be written anew.
    pub fn leave(&mut self, row: &Stored) {
        if let Some(front) = self.fronts.get_mut(&row.lane) {
            front.rows.retain(|(_, id)| *id != row.id);
        }
        self.rows.remove(&row.id);
        self.ids.insert(row.id, false);
        self.forget_searches();
    }

    pub fn forget_searches(&mut self) {
        self.alike.clear();
        self.originals.clear();
    }

    /// Drops what the next step is unlikely to need.
    pub fn trim(&mut self, now: Timestamp) {
        self.trim_rows(now);
        if self.ids.len() + self.shapes.len() > REMEMBERED {
            (self.ids, self.shapes) = Default::default();
        }
        self.forget_searches();
    }

    fn trim_rows(&mut self, now: Timestamp) {
        let fronts = &self.fronts;
        let is_first = |row: &Stored| {
            fronts.get(&row.lane).is_some_and(|it| it.rows.contains(&(row.due, row.id)))
        };
        self.rows.retain(|_, row| row.due <= now && is_first(row));
        self.rows.shrink_to(FRONT);
    }

    /// Bounds the memory of a step that goes through a large site. After this it takes in `more`
    /// rows and ids, which are at most a few thousand, without dropping any.
    pub fn make_room(&mut self, more: usize) {
        if self.rows.len() + more > FRONT * self.fronts.len() + REMEMBERED {
            self.trim_rows(Timestamp::MAX);
        }
        if self.ids.len() + more > 10 * REMEMBERED {
            self.ids.clear();
        }
    }

    /// Roughly, in bytes.
    pub fn weight(&self) -> usize {
        let tasks = self.rows.values().map(|row| row.task.len()).sum::<usize>();
        tasks
            + 160 * (self.rows.capacity() + self.fronts.len())
            + 20 * (self.ids.capacity() + self.shapes.capacity())
    }
}
