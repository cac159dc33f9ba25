//! Bringing the root over all heads up to date, at the cost of those that have changed.
//!
//! Every sixth level of the Merkle tree is kept, in blocks of 64 hashes. The root of a block is a hash
//! of the next level. Nothing that is kept is trusted: it must give the root that was signed last.

use knigge_policy::log::{Digest, Heads};

use crate::store::tree::Blocks;

const WIDTH: u64 = 64;

/// Enough for 68 billion chains. A lone hash moves up as it is, so spare levels change no root.
const LEVELS: u64 = 6;

/// A hash at its place in a level.
pub(super) struct Change {
    pub place: u64,
    /// `None` for one that is added.
    pub before: Option<Digest>,
    pub after: Digest,
}

/// The blocks that these changes of leaves need, all empty.
pub(super) fn blocks_of(changes: &[Change]) -> Blocks {
    let above =
        |place: u64| (0..LEVELS).map(move |level| (level, place / WIDTH.pow(level as u32 + 1)));
    let keys = changes.iter().flat_map(|change| above(change.place)).chain([(LEVELS - 1, 0)]);
    keys.map(|key| (key, Vec::new())).collect()
}

/// Makes the changes, and returns the root before and after. `None` if a block does not hold what
/// they replace.
pub(super) fn apply(blocks: &mut Blocks, mut changes: Vec<Change>) -> Option<[Digest; 2]> {
    let top = |blocks: &Blocks| Heads::root_of(&blocks[&(LEVELS - 1, 0)]);
    let before = top(blocks);
    changes.sort_unstable_by_key(|change| change.place);
    for level in 0..LEVELS {
        let in_block = |changes: &[Change]| {
            let place = changes[0].place / WIDTH;
            let block = blocks.get_mut(&(level, place))?;
            let before = (!block.is_empty()).then(|| Heads::root_of(block));
            for change in changes {
                let index = (change.place % WIDTH) as usize;
                match change.before {
                    None if index == block.len() => block.push(change.after),
                    before => {
                        *block.get_mut(index).filter(|it| Some(**it) == before)? = change.after
                    }
                }
            }
            Some(Change { place, before, after: Heads::root_of(block) })
        };
        let groups = changes.chunk_by(|a, b| a.place / WIDTH == b.place / WIDTH);
        changes = groups.map(in_block).collect::<Option<_>>()?;
    }
    Some([before, top(blocks)])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(kept: &mut Blocks, changes: Vec<Change>) -> Option<[Digest; 2]> {
        let mut blocks = blocks_of(&changes);
        blocks
            .iter_mut()
            .for_each(|(key, block)| *block = kept.get(key).cloned().unwrap_or_default());
        apply(&mut blocks, changes).inspect(|_| kept.extend(blocks))
    }

    #[test]
    fn the_root_is_that_of_the_whole_tree_however_it_grows() {
        let (mut random, mut leaves, mut kept) =
            (fastrand::Rng::with_seed(21), Vec::new(), Blocks::new());
        for length in [0, 1, 2, 63, 64, 64, 65, 128, 4095, 4096, 4097, 4097, 9000] {
            let (before, mut changes) = (Heads::root_of(&leaves), Vec::new());
            for place in 0..length {
                let (before, after) =
                    (leaves.get(place).copied(), Digest::of(&random.u64(..).to_le_bytes()));
                if before.is_none() || random.u8(..) < 3 {
                    leaves.resize(leaves.len().max(place + 1), after);
                    leaves[place] = after;
                    changes.push(Change { place: place as u64, before, after });
                }
            }
            assert_eq!(step(&mut kept, changes), Some([before, Heads::root_of(&leaves)]));
        }
    }

    #[test]
    fn a_changed_neighbour_or_a_wrong_earlier_leaf_shows() {
        let leaf = |number: u64| Digest::of(&number.to_le_bytes());
        let mut kept = Blocks::new();
        let all = (0..100).map(|place| Change { place, before: None, after: leaf(place) });
        let [_, root] = step(&mut kept, all.collect()).unwrap();
        let change = |place, before| vec![Change { place, before, after: leaf(500) }];
        assert_eq!(step(&mut kept.clone(), change(70, Some(leaf(70)))).unwrap()[0], root);
        for wrong in [change(70, Some(leaf(71))), change(70, None), change(101, None)] {
            assert_eq!(step(&mut kept.clone(), wrong), None);
        }
        kept.get_mut(&(0, 1)).unwrap()[0] = leaf(600);
        assert_eq!(step(&mut kept, change(70, Some(leaf(70)))), None);
    }
}
