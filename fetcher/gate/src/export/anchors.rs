//! The anchors that an export shows of each of its chains.
//!
//! In a selection each has a proof, which grows by 67 bytes with each doubling of the sites.

use std::collections::{BTreeMap, HashMap};

use knigge_policy::log::{Anchor, Chain, Heads};

use crate::error::Result;
use crate::store::{Db, stamps};

/// How many proofs a selection keeps in memory. Each has under 1 KiB.
const MAX_PROOFS: usize = 100_000;

pub(super) struct Anchors<'a> {
    /// All chains. Those of an earlier checkpoint stood in the same order.
    chains: &'a [Chain],
    /// The numbers of the stamped checkpoints, in order.
    stamped: Vec<u64>,
    /// The chains of a selection that have yet to be proven, the last first. `None` in a complete
    /// export, which needs no proofs.
    unproven: Option<Vec<String>>,
    proven: HashMap<String, Vec<Anchor>>,
}

impl<'a> Anchors<'a> {
    /// `selection` names the chains in the order in which they are asked for.
    pub fn new(
        stamped: Vec<u64>,
        chains: &'a [Chain],
        selection: Option<impl DoubleEndedIterator<Item = &'a Chain>>,
    ) -> Self {
        let unproven = selection.map(|chains| chains.rev().map(|it| it.site().into()).collect());
        Self { chains, stamped, unproven, proven: HashMap::new() }
    }

    /// Oldest first.
    pub fn of(&mut self, db: &mut Db, site: &str) -> Result<Vec<Anchor>> {
        let Some((&first, &last)) = self.stamped.first().zip(self.stamped.last()) else {
            return Ok(Vec::new());
        };
        let Some(unproven) = &mut self.unproven else {
            // The last of a stamp that has expired holds for the first that has not.
            let mut anchors = stamps::anchors_of(db, site, last)?;
            let old = anchors.partition_point(|anchor| anchor.checkpoint() <= first);
            let carried = anchors.drain(..old).next_back().map(|it| it.chain().clone());
            return Ok(carried
                .map(|it| Anchor::new(first, it))
                .into_iter()
                .chain(anchors)
                .collect());
        };
        if self.proven.is_empty() {
            let rest = unproven.len().saturating_sub(MAX_PROOFS.div_ceil(self.stamped.len()));
            self.proven = unproven.drain(rest..).map(|site| (site, Vec::new())).collect();
            self.prove(db)?;
        }
        Ok(self.proven.remove(site).unwrap_or_default())
    }

    /// Builds the tree of each stamped checkpoint anew. A chain's proof changes whenever any other
    /// chain does, so stored proofs would have a row for each site at each stamp.
    fn prove(&mut self, db: &mut Db) -> Result<()> {
        let (mut chains, mut after) = (BTreeMap::<usize, Chain>::new(), 0);
        let places = HashMap::<_, _>::from_iter(self.chains.iter().map(Chain::site).zip(0..));
        for &number in &self.stamped {
            for anchor in stamps::anchors_between(db, after, number)? {
                let place = places.get(anchor.chain().site());
                chains.extend(place.map(|place| (*place, anchor.chain().clone())));
            }
            after = number;
            let heads = Heads::from_iter(chains.values());
            for (index, chain) in chains.values().enumerate() {
                if let Some(anchors) = self.proven.get_mut(chain.site()) {
                    anchors.push(Anchor::new(number, chain.clone()).proven(&heads, index));
                }
            }
        }
        Ok(())
    }
}
