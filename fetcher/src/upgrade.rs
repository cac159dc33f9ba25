//! Bringing a state in line with this release's rules, and with a changed profile.
//!
//! Each part can be repeated, and stays noted as owed until it has ended, so a kill at any point
//! loses nothing.

use std::collections::BTreeSet;

use knigge_policy::erasure::{Erasure, Ledger};
use knigge_policy::log::PROFILE_CHAIN;
use knigge_policy::{Revision, Timestamp, host};

use crate::State;
use crate::error::Result;
use crate::step::{OnDoubt, believed_time, sites_under};
use crate::store::meta::{self, Key};
use crate::store::{Db, Mode, erasures, holds, hosts, sites};

impl State {
    /// Logs that these rules take over, unless they have. It needs no master key, and does not read
    /// every site.
    pub(crate) fn take_over(&mut self, on_doubt: OnDoubt) -> Result<()> {
        if self.db.transaction(Mode::Read, meta::vitals)?.revision == Revision::current() {
            return Ok(());
        }
        self.step_on_doubt(Mode::Exclusive, on_doubt, |step| {
            let earlier = step.vitals.revision;
            if earlier == Revision::current() {
                return Ok(());
            }
            step.on_site(PROFILE_CHAIN, |step, chain| {
                step.log(chain, &step.engine.upgraded(earlier, step.now))
            })?;
            meta::set_revision(step.db, Revision::current())?;
            meta::set(step.db, Key::Relocate, "yes")?;
            meta::set(step.db, Key::Reconsider, "yes")?;
            // Under the first rules an opt-out and a hold ended at their site's border.
            let ledger = Ledger::new(erasures::all(step.db)?, holds::all(step.db)?);
            let is_held = |it: &&Erasure| {
                !it.has_deleted_entries() && ledger.holds_under(it.opt_out()).next().is_some()
            };
            for erasure in
                ledger.erasures().iter().filter(is_held).filter(|_| earlier == Revision::FIRST)
            {
                step.on_site(erasure.site(), |step, site| {
                    step.repeat_holds(site, &ledger, erasure.opt_out())
                })?;
            }
            for receipt in ledger.receipts() {
                let opt_out = &receipt.opt_out;
                let names = sites_under(step.db, opt_out.hostname(), opt_out.subdomains())?;
                step.impose(opt_out, &names)?;
            }
            Ok(())
        })?;
        self.erase_content(None, on_doubt)
    }

    /// Does all that is owed before a page is requested or handed out. If anything is, it needs the
    /// master key.
    pub(crate) fn catch_up(&mut self) -> Result<()> {
        self.take_over(OnDoubt::Stop)?;
        let owed = |db: &mut Db, key: Key| meta::get(db, key).map(|value| value.is_some());
        let (relocates, reconsiders) = self.db.transaction(Mode::Read, |db| {
            Ok((owed(db, Key::Relocate)?, owed(db, Key::Reconsider)?))
        })?;
        if !relocates && !reconsiders {
            return Ok(());
        }
        self.unlock()?;
        if relocates {
            for name in self.db.transaction(Mode::Read, former_sites)? {
                self.step(Mode::Exclusive, |step| {
                    step.on_site(&name, |step, site| {
                        step.move_rows(site).and_then(|()| step.carry_over(site))
                    })
                })?;
            }
        }
        let names = self.db.transaction(Mode::Read, sites::names)?;
        self.on_sites(names, |step, site| {
            if relocates {
                step.respell(site)?;
            }
            step.reconsider(site, None)?;
            step.review_pages(site, None, Timestamp::MAX)
        })?;
        let digest = self.profile_digest.clone();
        self.step(Mode::Global, |step| {
            meta::unset(step.db, Key::Relocate)?;
            // A profile that has changed again meanwhile needs another pass.
            if step.vitals.profile_digest == digest {
                meta::unset(step.db, Key::Reconsider).map(drop)
            } else {
                Ok(())
            }
        })
    }

    /// For a command that only reads, and so must work under a clock in doubt and without a master
    /// key.
    pub(crate) fn catch_up_if_possible(&mut self) -> Result<()> {
        match self.check_clock() {
            Err(doubt) => tracing::warn!("{doubt}"),
            Ok(_) if self.has_key() => self.catch_up()?,
            Ok(_) => self.take_over(OnDoubt::Stop)?,
        }
        Ok(())
    }

    /// The time, unless the clock is in doubt.
    pub(crate) fn check_clock(&mut self) -> Result<Timestamp> {
        self.db.transaction(Mode::Read, believed_time)
    }
}

/// The sites that know a host which the suffix list gives to another.
fn former_sites(db: &mut Db) -> Result<BTreeSet<String>> {
    let mut found = BTreeSet::new();
    hosts::each(db, |known| {
        found.extend((host::site(&known.hostname) != known.site).then_some(known.site))
    })?;
    Ok(found)
}
