//! Putting back the timestamps of a later export.

use knigge_policy::log::{Anchor, Reader};

use crate::error::Result;
use crate::store::{Db, checkpoints, stamps};

/// Keeps those whose checkpoint the state has. Any other stamps a history that it does not continue.
pub(super) fn restore(db: &mut Db, reader: &Reader, anchors: &[Anchor]) -> Result<()> {
    let (theirs, mut common) = (reader.checkpoints(), 0);
    checkpoints::each(db, theirs.last().map_or(0, |last| last.number()), |ours| {
        let found = theirs.binary_search_by_key(&ours.number(), |it| it.number());
        if found.is_ok_and(|index| theirs[index] == ours) {
            common = ours.number();
        }
        Ok(())
    })?;
    for stamp in reader.stamps().iter().filter(|stamp| stamp.checkpoint().number() <= common) {
        stamps::add(db, stamp)?;
    }
    let mut anchors = anchors.iter().filter(|anchor| anchor.checkpoint() <= common);
    anchors.try_for_each(|anchor| stamps::add_anchor(db, anchor.checkpoint(), anchor.chain()))
}
