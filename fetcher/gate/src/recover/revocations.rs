//! The revocations among the entries that a restored state lacks.
//!
//! Each ends just the opt-out whose date it names, so one that came in later stands, whether the
//! export or the restored state has it.

use std::collections::BTreeSet;

use knigge_policy::erasure::{Duty, Erasure, Ledger, Revocation};
use knigge_policy::log::{Event, Record};
use knigge_policy::{OptOut, Timestamp};

use crate::commit::{LockedSite, Transaction, ledger_of, sites_under};
use crate::error::Result;
use crate::store::erasures;

#[derive(Default)]
pub(super) struct Revoked {
    /// By hostname and date.
    applied: BTreeSet<(String, Timestamp)>,
    rows: Vec<Erasure>,
    /// Those that a chain with lost entries has yet to record.
    unlogged: Vec<(String, Revocation)>,
    /// The opt-outs that were repeated since the restore, and so after their revocation.
    repeated: Vec<OptOut>,
}

impl Revoked {
    /// Applies a revocation where it stands in the export, so that the entries after it find their
    /// host free. `earlier` are the missing entries of the chain that bear on opt-outs.
    pub fn apply(
        &mut self,
        tx: &mut Transaction<'_>,
        site: &mut LockedSite,
        revocation: &Revocation,
        earlier: &[Record],
        is_restored: bool,
    ) -> Result<()> {
        let (hostname, subdomains) = (revocation.hostname(), revocation.subdomains());
        let ledger = ledger_of(tx.db, hostname)?;
        // A chain that has lost entries lacks them in each later export too.
        let is_same = |it: &Revocation| {
            (it.hostname(), it.subdomains(), it.received())
                == (hostname, subdomains, revocation.received())
        };
        let mut own = ledger.erasures().iter().filter(|it| it.site() == site.name());
        if own.any(|it| it.revocation().is_some_and(is_same)) {
            return Ok(());
        }
        let mut erasure =
            ledger.current(hostname, subdomains).find(|it| it.site() == site.name()).cloned();
        for record in earlier {
            match (record.event(), &mut erasure) {
                (Event::OptOut(it), None)
                    if (it.hostname(), it.subdomains()) == (hostname, subdomains) =>
                {
                    erasure = Some(ledger.begin(site.name(), it.clone()));
                }
                (Event::ClockSet(marks), Some(erasure)) => {
                    erasure.set_clock(*marks, record.at());
                }
                _ => {}
            }
        }
        match erasure {
            Some(erasure) if erasure.opt_out().received() != revocation.received() => return Ok(()),
            Some(mut erasure) => {
                let is_purged = |record: &Record| {
                    matches!(record.event(), Event::LogErased { .. })
                        && record.hostname() == hostname
                };
                if is_restored && earlier.iter().any(is_purged) {
                    let _ = erasure.done(Duty::DeleteEntries, &erasure.clone(), tx.now);
                }
                let covered = tx.end_erasure(site, &mut erasure, revocation)?;
                let is_later = |it: &OptOut| {
                    it.received() > revocation.revoked() || it.doubted_clock().is_some()
                };
                self.repeated.extend(covered.into_iter().filter(is_later));
                self.rows.push(erasure);
            }
            None if site.state.block_of(hostname).is_none() => return Ok(()),
            None => {}
        }
        let revocation = ledger.confine(revocation);
        // A restored chain has the record, and any other gets it once its loss is recorded.
        let _ = tx.engine.revoke(&mut site.state, &revocation, tx.now);
        tx.recall_refusals(site, &revocation)?;
        self.applied.insert((hostname.into(), revocation.revoked()));
        self.unlogged.extend((!is_restored).then(|| (site.name().into(), revocation)));
        Ok(())
    }

    /// Comes before the export's opt-outs are imposed again.
    pub fn record(&self, tx: &mut Transaction<'_>) -> Result<()> {
        // The export's corrections of the clock have reached all rows, but these had theirs.
        self.rows.iter().try_for_each(|erasure| erasures::save(tx.db, erasure))?;
        self.unlogged.iter().try_for_each(|(name, revocation)| {
            let revocation = ledger_of(tx.db, revocation.hostname())?.confine(revocation);
            tx.on_site(name, |tx, site| {
                let record = tx.engine.revoke(&mut site.state, &revocation, tx.now);
                tx.log(site, &record)
            })
        })
    }

    /// Comes after that, and brings each site's blocks in line with the opt-outs that stand.
    /// Returns how many revocations were applied.
    pub fn settle(self, tx: &mut Transaction<'_>) -> Result<u64> {
        self.repeated
            .iter()
            .try_for_each(|it| tx.receive_opt_out(it.hostname(), it.subdomains(), None))?;
        let ledger = Ledger::new(erasures::all(tx.db)?, Vec::new());
        // The export's state may have brought back a block that was lifted since the restore.
        for revocation in ledger.erasures().iter().filter_map(Erasure::revocation) {
            if ledger.standing(revocation.hostname(), revocation.subdomains()).is_none() {
                tx.lift(&ledger.confine(revocation))?;
            }
        }
        let hostnames = BTreeSet::from_iter(self.applied.iter().map(|(hostname, _)| hostname));
        let is_at_risk = |it: &&Erasure| {
            it.stands() && hostnames.iter().any(|name| *name == it.opt_out().hostname())
        };
        for erasure in ledger.erasures().iter().filter(is_at_risk) {
            let (opt_out, hostname) = (erasure.opt_out(), erasure.opt_out().hostname());
            let names = sites_under(tx.db, hostname, opt_out.subdomains())?;
            tx.impose(opt_out, &names)?;
            tx.on_site(erasure.site(), |tx, site| {
                if site.state.block_of(hostname) >= Some(opt_out.subdomains()) {
                    return Ok(());
                }
                let (_, record) = tx.engine.block(&mut site.state, opt_out, tx.now);
                tx.log(site, &record)
            })?;
        }
        Ok(self.applied.len() as u64)
    }
}

/// Whether the operator has revoked this very opt-out after the export last recorded it.
pub(super) fn is_revoked_since(ledger: &Ledger, opt_out: &OptOut, recorded: Timestamp) -> bool {
    ledger.erasures().iter().filter_map(Erasure::revocation).any(|it| {
        it.lifts(opt_out) && it.received() == opt_out.received() && it.revoked() > recorded
    })
}
