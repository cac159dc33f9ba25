//! Counts over time, in memory that does not grow with the number of requests.

use std::collections::BTreeMap;

use knigge_policy::Timestamp;

/// In seconds. So many slots of one width span a time whose bars are a multiple of the next.
const WIDTHS: [i64; 3] = [1, 60, 900];
const MAX_SLOTS: usize = 10_000;

#[derive(Debug, Default)]
pub(super) struct Timeline {
    width: usize,
    /// A time within each slot, and its value.
    slots: BTreeMap<i64, (Timestamp, u64)>,
}

impl Timeline {
    pub fn note(&mut self, at: Timestamp, value: u64, join: fn(u64, u64) -> u64) {
        let slot = at.as_micros() / 1_000_000 / WIDTHS[self.width];
        self.slots.entry(slot).and_modify(|it| it.1 = join(it.1, value)).or_insert((at, value));
        if self.slots.len() > MAX_SLOTS && self.width + 1 < WIDTHS.len() {
            self.width += 1;
            let finer = std::mem::take(&mut self.slots);
            finer.into_values().for_each(|(at, value)| self.note(at, value, join));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Timestamp, u64)> {
        self.slots.values().copied()
    }
}

#[cfg(test)]
#[test]
fn a_long_time_takes_few_slots_and_loses_no_count() {
    let mut timeline = Timeline::default();
    for second in 0..30_000 {
        timeline.note(Timestamp::from_micros(second * 1_000_000), 1, u64::saturating_add);
    }
    assert_eq!(Vec::from_iter(timeline.iter().map(|slot| slot.1)), [60; 500]);
}
