//! The opt-outs and holds among the entries that a restored state lacks.

use std::collections::{BTreeMap, BTreeSet};

use knigge_policy::erasure::{Erasure, Hold};
use knigge_policy::host;
use knigge_policy::log::{Event, Record};

use crate::commit::{Transaction, ledger_of, sites_under};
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

#[derive(Default)]
pub(super) struct Missed {
    /// By hostname and breadth: its earliest dates, and the chains that recorded it.
    opt_outs: BTreeMap<(String, bool), (Erasure, BTreeSet<String>)>,
    holds: BTreeMap<String, Change>,
}

impl Missed {
    /// `is_restored` says whether the record is back in its chain.
    pub fn add(&mut self, site: &str, record: &Record, is_restored: bool) {
        match record.event() {
            Event::OptOut(opt_out) => {
                let new = || (Erasure::new(site, opt_out.clone()), BTreeSet::new());
                let key = (opt_out.hostname().into(), opt_out.subdomains());
                let (earliest, sites) = self.opt_outs.entry(key).or_insert_with(new);
                earliest.repeat(opt_out);
                sites.insert(site.into());
            }
            Event::ClockSet(marks) => {
                for (erasure, _) in
                    self.opt_outs.values_mut().filter(|(_, sites)| sites.contains(site))
                {
                    erasure.set_clock(*marks, record.at());
                }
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
    }

    /// Returns how many opt-outs there were, and how many holds were set or ended.
    pub fn reapply(mut self, tx: &mut Transaction<'_>) -> Result<(u64, u64)> {
        let mut changed_holds = 0;
        for change in self.holds.values() {
            changed_holds += u64::from(reapply_hold(tx, change)?);
        }
        for ((hostname, subdomains), (erasure, recorded_in)) in &mut self.opt_outs {
            // Only under `--clock` can the export be of a time that has not come.
            if erasure.opt_out().received() > tx.now {
                erasure.set_clock(tx.vitals.marks, tx.now);
            }
            let mut names = sites_under(tx.db, hostname, *subdomains)?;
            names.extend(recorded_in.iter().cloned());
            tx.impose(erasure.opt_out(), &names)?;
        }
        Ok((self.opt_outs.len() as u64, changed_holds))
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
