//! Ending an opt-out in each site that it has reached.

use std::collections::BTreeSet;

use knigge_policy::erasure::{Erasure, Revocation};
use knigge_policy::log::Event;
use knigge_policy::{OptOut, Revision, Timestamp, host};

use super::pages::Notice;
use super::{LockedSite, Transaction, ledger_of};
use crate::error::Result;
use crate::store::tasks::{Phase, Row, new_id};
use crate::store::{Db, erasures, hosts, log, removals, sites};

/// A revoked opt-out's line for its whole host stays on the feed until a page of it is stored
/// again, which the line would have an index drop.
pub(super) fn withdraw_host_notices(db: &mut Db, hostname: &str) -> Result<()> {
    let mut ended = erasures::above(db, hostname)?;
    ended.retain(|it| !it.stands() && it.has_deleted_entries() && it.opt_out().covers(hostname));
    for opt_out in ended.iter().map(Erasure::opt_out) {
        let (own, ever) = (host::site(opt_out.hostname()), (Timestamp::MIN, Timestamp::MAX));
        let is_its = |notice: &removals::Row| {
            notice.host == opt_out.hostname()
                && Notice::is_of_host(&notice.line, opt_out.subdomains())
        };
        for notice in removals::choose(db, own, ever, is_its)? {
            removals::delete(db, own, &notice)?;
        }
    }
    Ok(())
}

impl Transaction<'_> {
    /// Ends a hostname's opt-outs, or with `subdomains` only its wider one. Nothing else may run.
    pub fn revoke(&mut self, hostname: &str, subdomains: bool) -> Result<Vec<Revocation>> {
        self.tick()?;
        let (mut revocations, mut covered) = (Vec::new(), Vec::new());
        for opt_out in ledger_of(self.db, hostname)?.revocable(hostname, subdomains)? {
            let ledger = ledger_of(self.db, hostname)?;
            let current = Vec::from_iter(ledger.current(hostname, opt_out.subdomains()).cloned());
            let revocation = ledger.confine(&self.receive_revocation(&opt_out, &current)?);
            for erasure in current {
                covered.extend(self.on_site(erasure.site(), |tx, site| {
                    tx.end_erasure(site, &mut erasure.clone(), &revocation)
                })?);
            }
            self.lift(&revocation)?;
            revocations.push(revocation);
        }
        // The operator has taken back the opt-outs of this host, and not those of others under it.
        covered.retain(|it| it.hostname() != hostname || subdomains && !it.subdomains());
        covered
            .iter()
            .try_for_each(|it| self.take_opt_out(it.hostname(), it.subdomains(), Some(it), None))?;
        Ok(revocations)
    }

    fn receive_revocation(&mut self, opt_out: &OptOut, current: &[Erasure]) -> Result<Revocation> {
        let (mut states, mut lost_waits) = (Vec::new(), false);
        for erasure in current {
            self.on_site_if_changed(erasure.site(), |tx, site| {
                states.push(site.state.clone());
                log::each_record(tx.db, site.name(), |_, record| {
                    lost_waits |= matches!(record.event(), Event::LogErased { .. })
                        && record.revision() == Revision::FIRST
                        && record.hostname() == opt_out.hostname();
                })
            })?;
        }
        Ok(self.engine.receive_revocation(opt_out, &states, lost_waits, self.now))
    }

    /// Deletes what is left of the hosts' content, and saves the erasure as revoked. Returns the
    /// opt-outs that it had covered. This writes to no chain.
    pub fn end_erasure(
        &mut self,
        site: &mut LockedSite,
        erasure: &mut Erasure,
        revocation: &Revocation,
    ) -> Result<Vec<OptOut>> {
        self.start_erasure(site, erasure)?;
        while !erasure.has_deleted_content() {
            self.delete_content(site, erasure)?;
        }
        let covered = erasure.revoke(revocation);
        erasures::save(self.db, erasure).map(|()| covered)
    }

    /// Lifts the block in each site that has it. One that met the opt-out only later has no row to
    /// show that, so all sites above and below the hostname are looked at.
    pub fn lift(&mut self, revocation: &Revocation) -> Result<()> {
        let hostname = revocation.hostname();
        let is_related =
            |name: &String| host::is_within(name, hostname) || host::is_within(hostname, name);
        for name in BTreeSet::from_iter(sites::names(self.db)?.into_iter().filter(is_related)) {
            self.on_site_if_changed(&name, |tx, site| {
                if site.state.block_of(hostname) != Some(revocation.subdomains()) {
                    return Ok(());
                }
                let record = tx.engine.revoke(&mut site.state, revocation, tx.now);
                tx.log(site, &record)?;
                tx.recall_refusals(site, revocation)
            })?;
        }
        Ok(())
    }

    /// Puts back, from the log, the addresses that were promised never to be requested again.
    pub fn recall_refusals(
        &mut self,
        site: &mut LockedSite,
        revocation: &Revocation,
    ) -> Result<()> {
        let (engine, mut refused) = (self.engine, Vec::new());
        log::each_record(self.db, site.name(), |_, record| {
            let task = revocation.covers(record.hostname()).then(|| engine.recall_refusal(record));
            let reason = record.reasons().first().map(|reason| reason.code());
            refused.extend(task.flatten().map(|task| (task, reason)));
        })?;
        for (task, reason) in refused {
            if site.state.is_blocked(task.hostname()) {
                continue;
            }
            let (id, due) = (new_id(&task), Timestamp::MAX);
            let row = Row { id, due, phase: Phase::Refused, reason, task };
            let add = |tx: &mut Self, site: &mut LockedSite| {
                hosts::add(tx.db, row.task.hostname(), site.name())?;
                tx.add(site, &row)?;
                tx.reschedule(site, &row)
            };
            // The suffix list may have given the host to another site since.
            match row.task.site() == site.name() {
                true => add(self, site)?,
                false => self.on_site(row.task.site(), add)?,
            }
        }
        Ok(())
    }
}
