//! The opt-outs, revocations and holds among the entries that a restored state lacks.

use std::collections::{BTreeMap, BTreeSet};

use knigge_policy::erasure::{Erasure, Hold};
use knigge_policy::log::{Event, Record};
use knigge_policy::{Timestamp, host};

use super::revocations::{Revoked, is_revoked_since};
use crate::commit::{LockedSite, Transaction, ledger_of, sites_under};
use crate::error::Result;
use crate::store::holds;

/// The latest word on one host's hold.
struct Change {
    hold: Hold,
    held: bool,
    note: Option<String>,
    /// The chains that have it back.
    logged_in: BTreeSet<String>,
}

/// An opt-out that the export does not revoke.
struct Standing {
    earliest: Erasure,
    recorded_in: BTreeSet<String>,
    last_recorded: Timestamp,
}

#[derive(Default)]
pub(super) struct Missed {
    /// By hostname and breadth.
    opt_outs: BTreeMap<(String, bool), Standing>,
    /// The records of the open chain that a revocation may yet overtake.
    open: Vec<Record>,
    /// The opt-outs among them that a revoked one had covered. They are entered anew after it.
    covered: BTreeSet<(String, bool)>,
    revoked: Revoked,
    holds: BTreeMap<String, Change>,
}

/// The hostname and breadth of the opt-out that a record enters.
fn key(record: &Record) -> Option<(String, bool)> {
    let Event::OptOut(opt_out) = record.event() else { return None };
    Some((opt_out.hostname().into(), opt_out.subdomains()))
}

impl Missed {
    /// `is_restored` says whether the record is back in its chain.
    pub fn add(
        &mut self,
        tx: &mut Transaction<'_>,
        locked: &mut LockedSite,
        record: &Record,
        is_restored: bool,
    ) -> Result<()> {
        let site = locked.name();
        match record.event() {
            Event::OptOut(_) | Event::ClockSet(_) | Event::LogErased { .. } => {
                if let Some(renewed) = key(record).and_then(|key| self.covered.take(&key)) {
                    self.open.retain(|earlier| key(earlier).as_ref() != Some(&renewed));
                }
                self.open.push(record.clone());
            }
            Event::Revoked(revocation) => {
                self.revoked.apply(tx, locked, revocation, &self.open, is_restored)?;
                self.open.retain(|earlier| match earlier.event() {
                    Event::OptOut(it) if revocation.lifts(it) => false,
                    Event::OptOut(it) => {
                        let is_covered = revocation.covers(it.hostname())
                            && it.received() >= revocation.received();
                        self.covered.extend(key(earlier).filter(|_| is_covered));
                        true
                    }
                    _ => earlier.hostname() != revocation.hostname(),
                });
            }
            Event::Hold { held, note, since, .. } => {
                let hold = Hold::new(record.hostname(), site, since.unwrap_or(record.at()));
                let new = Change { hold, held: *held, note: None, logged_in: BTreeSet::new() };
                let change = match self.holds.remove(record.hostname()) {
                    Some(known) if known.held == new.held || known.hold.since > new.hold.since => {
                        known
                    }
                    _ => new,
                };
                let change = self.holds.entry(record.hostname().into()).or_insert(change);
                if change.held == *held {
                    change.note = change.note.take().or_else(|| note.clone());
                    change.logged_in.extend(is_restored.then(|| site.into()));
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn close_chain(&mut self, site: &str) {
        self.covered.clear();
        for record in self.open.drain(..) {
            match (record.event(), key(&record)) {
                (Event::OptOut(opt_out), Some(key)) => {
                    let standing = self.opt_outs.entry(key).or_insert_with(|| Standing {
                        earliest: Erasure::new(site, opt_out.clone()),
                        recorded_in: BTreeSet::new(),
                        last_recorded: Timestamp::MIN,
                    });
                    standing.earliest.repeat(opt_out);
                    standing.recorded_in.insert(site.into());
                    standing.last_recorded = standing.last_recorded.max(record.at());
                }
                (Event::ClockSet(marks), _) => {
                    for it in self.opt_outs.values_mut().filter(|it| it.recorded_in.contains(site))
                    {
                        it.earliest.set_clock(*marks, record.at());
                    }
                }
                _ => {}
            }
        }
    }

    /// Returns how many opt-outs and revocations there were, and how many holds were set or ended.
    pub fn reapply(mut self, tx: &mut Transaction<'_>) -> Result<(u64, u64, u64)> {
        self.revoked.record(tx)?;
        let (mut opt_outs, mut changed_holds) = (0, 0);
        for change in self.holds.values() {
            changed_holds += u64::from(reapply_hold(tx, change)?);
        }
        for ((hostname, subdomains), standing) in &mut self.opt_outs {
            let Standing { earliest: erasure, recorded_in, last_recorded } = standing;
            if is_revoked_since(&ledger_of(tx.db, hostname)?, erasure.opt_out(), *last_recorded) {
                continue;
            }
            // Only under `--clock` can the export be of a time that has not come.
            if erasure.opt_out().received() > tx.now {
                erasure.set_clock(tx.vitals.marks, tx.now);
            }
            let mut names = sites_under(tx.db, hostname, *subdomains)?;
            names.extend(recorded_in.iter().cloned());
            tx.impose(erasure.opt_out(), &names)?;
            opt_outs += 1;
        }
        Ok((opt_outs, self.revoked.settle(tx)?, changed_holds))
    }
}

fn reapply_hold(
    tx: &mut Transaction<'_>,
    Change { hold, held, note, logged_in }: &Change,
) -> Result<bool> {
    let (hostname, ledger) = (&hold.hostname, ledger_of(tx.db, &hold.hostname)?);
    // What the operator has done since the restore stands.
    let ours = ledger.holds().iter().find(|ours| ours.hostname == *hostname);
    if ours.map_or(!held, |ours| *held || ours.since > hold.since) {
        return Ok(false);
    }
    let names = match ledger.sites_of_hold(hostname, &hold.site, *held) {
        Ok(names) => names,
        Err(error) => {
            tracing::warn!("a hold cannot be set again: {error}");
            return Ok(false);
        }
    };
    for name in names.difference(logged_in) {
        let note = note.as_deref().filter(|_| host::is_within(hostname, name));
        tx.on_site(name, |tx, site| {
            let record = match held {
                true => tx.engine.repeat_hold(&site.state, hold, note, tx.now),
                false => tx.engine.hold(&site.state, hostname, false, note, tx.now),
            };
            tx.log(site, &record)
        })?;
    }
    if *held { holds::add(tx.db, hold) } else { holds::delete(tx.db, hostname) }.map(|()| true)
}
