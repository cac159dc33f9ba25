//! A table that says how much it leaves out.

use serde::Serialize;

/// The first rows of a table, and how many it has in all.
#[derive(Debug, Serialize)]
pub struct Table<T> {
    pub count: u64,
    pub listed: Vec<T>,
    /// The finding weighs every row, however few are shown.
    #[serde(skip)]
    unlisted: Vec<T>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self::first_of(0, Vec::new())
    }
}

impl<T> Table<T> {
    pub fn new(rows: Vec<T>, max_rows: usize) -> Self {
        let mut table = Self::first_of(0, rows);
        table.cut(max_rows);
        table
    }

    /// For rows of which the rest was only counted.
    pub fn first_of(count: u64, listed: Vec<T>) -> Self {
        Self { count, listed, unlisted: Vec::new() }
    }

    /// Counts a row, and lists it while there is room.
    pub fn add(&mut self, max_rows: usize, row: impl FnOnce() -> T) {
        self.count += 1;
        self.listed.extend((self.listed.len() < max_rows).then(row));
    }

    /// Ends a table whose rows were pushed to `listed`.
    pub fn cut(&mut self, max_rows: usize) {
        self.count = self.listed.len() as u64;
        self.unlisted = self.listed.split_off(max_rows.min(self.listed.len()));
    }

    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.listed.iter().chain(&self.unlisted)
    }
}
