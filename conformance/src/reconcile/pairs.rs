//! Gives each of our requests the line that fits it best.

use std::collections::{HashMap, HashSet};

use anyhow::ensure;

use super::TOLERANCE;
use super::ours::Index;
use crate::source::Requests;

/// How far a line from a stranger's address may be from our request, if others come from our own.
const CLOSE: i64 = 1_000_000;
const MAX_PAIRS: usize = 5_000_000;

#[derive(Default)]
pub(super) struct Partners {
    /// Our request for each line that has one, by the line's place in the stream.
    by_line: HashMap<u64, usize>,
    /// The addresses that are not ours from which such lines come.
    strangers: HashSet<u64>,
    has_own_address: bool,
}

pub(super) fn find(index: &Index, lines: &mut Requests, offset: i64) -> anyhow::Result<Partners> {
    let (mut pairs, mut place) = (Vec::new(), 0);
    lines.each(|line| {
        for (number, sent) in index.near(&line, offset, TOLERANCE) {
            let distance = sent.distance(&line, offset);
            let is_other_status = sent.status != line.answer.status();
            let is_stranger = line.from.is_ours == Some(false);
            let rank = (
                is_stranger,
                distance > CLOSE,
                sent.is_from_other(&line),
                is_other_status,
                !sent.is_to_host,
                distance,
            );
            pairs.push((rank, place, number, line.from.is_ours == Some(true), line.client));
        }
        place += 1;
        ensure!(pairs.len() <= MAX_PAIRS, "too many lines resemble our requests: cut the log");
        Ok(())
    })?;
    pairs.sort_unstable();
    let (mut partners, mut is_taken) = (Partners::default(), vec![false; index.sent.len()]);
    for ((is_stranger, is_far, ..), place, number, is_own, client) in pairs {
        let is_chance = is_stranger && is_far && partners.has_own_address;
        if !is_chance && !is_taken[number] && !partners.by_line.contains_key(&place) {
            is_taken[number] = true;
            partners.by_line.insert(place, number);
            partners.strangers.extend(is_stranger.then_some(client));
            partners.has_own_address |= is_own;
        }
    }
    Ok(partners)
}

impl Partners {
    /// False if even our own requests come from none of our addresses.
    pub fn addresses_tell(&self) -> bool {
        self.has_own_address || self.strangers.is_empty()
    }

    pub fn has_client(&self, client: u64) -> bool {
        self.strangers.contains(&client)
    }

    /// Our request for the line at this place in the stream.
    pub fn of(&self, place: u64) -> Option<usize> {
        self.by_line.get(&place).copied()
    }
}
