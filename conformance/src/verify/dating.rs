//! Entries that are dated before a checkpoint which lacks them: the trace of a clock that was set
//! back.

use knigge_policy::Timestamp;
use knigge_policy::log::Checkpoint;

use super::integrity::Fault;
use super::outcome::Audit;
use super::upkeep::{Change, Upkeep};
use crate::source::{Place, is_before};

/// `added` has the earliest entry of each chain that the earlier export lacks, beside the time of
/// that export.
pub(super) fn judge(audit: &mut Audit, checkpoints: &[Checkpoint], added: &[(Place, Timestamp)]) {
    // A correction of the clock is in the log for all to see, and accounts for the times after it.
    let is_back_dated = |entry: Timestamp, signed: Timestamp| {
        let accounts = |upkeep: &Upkeep| {
            let Change::ClockSet(marks) = upkeep.change else { return false };
            upkeep.at <= entry && marks.last_checkpoint() >= signed
        };
        is_before(entry, signed) && !audit.upkeep.iter().any(accounts)
    };
    let mut messages: Vec<String> = (added
        .iter()
        .filter(|(place, signed)| is_back_dated(place.at, *signed)))
    .map(|(Place { site, seq, at, .. }, signed)| {
        format!(
            "entry {seq} of {site} is dated {at:.0}, but the earlier export of {signed:.0} lacks it"
        )
    })
    .collect();

    // Without that export it shows too, if the chains have grown since a checkpoint and no entry is
    // as late.
    let whole = audit
        .period
        .zip(checkpoints.last())
        .filter(|_| audit.integrity.complete && audit.later == 0);
    if let Some(((_, latest), last)) =
        whole.filter(|_| messages.is_empty() && audit.integrity.is_intact())
    {
        let has_grown =
            |earlier: &&Checkpoint| earlier.sites() <= last.sites() && !earlier.has_heads_of(last);
        let lacking = checkpoints
            .iter()
            .filter(has_grown)
            .find(|earlier| is_back_dated(latest, earlier.at()));
        messages.extend(lacking.map(|earlier| {
            let (number, signed) = (earlier.number(), earlier.at());
            format!(
                "checkpoint {number} of {signed:.0} lacks entries that are dated {latest:.0} or \
                 earlier"
            )
        }));
    }
    for message in messages {
        audit.integrity.back_dated.add(|| Fault::new(&message));
    }
}
