//! What a crawl does while its own network is down: it says so, and lets out only probes.

use knigge_policy::Outage;

use crate::commit::{Grant, Transaction};
use crate::error::Result;
use crate::store::sites;

/// Permits one request, if a probe is due. Its site then goes to the back of the queue, so that a
/// dead one with many hosts does not get every probe.
pub(super) fn serve(tx: &mut Transaction<'_>) -> Result<(usize, Vec<Grant>)> {
    let (now, mut grants) = (tx.db.now()?, Vec::new());
    let is_due = tx.watch.next_probe(now).is_some_and(|wait| wait.is_zero());
    let names = sites::lock_due(tx.db, now, is_due.into(), true)?;
    for name in &names {
        tx.on_site(name, |tx, site| {
            tx.serve(site, &mut grants, 1, 0)?;
            site.schedule.yield_turn(tx.now);
            Ok(())
        })?;
    }
    if !grants.is_empty() {
        tx.watch.on_probe(now);
    }
    Ok((names.len(), grants))
}

/// Logs the start and the end of an outage.
pub(super) fn announce(before: Option<&Outage>, now: Option<&Outage>) {
    match (before, now) {
        (None, Some(Outage { cause, is_presumed, .. })) => {
            let what = match is_presumed {
                true => {
                    "several sites are out of reach and none answers, so our own network or \
                         proxy seems to be down"
                }
                false => "our own network or proxy is down",
            };
            tracing::warn!("{what} ({cause}); no site is charged until it is back");
        }
        (Some(_), None) => tracing::warn!("the network is back"),
        _ => {}
    }
}
