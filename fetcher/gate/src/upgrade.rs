//! Bringing a state in line with this release's rules, and with a changed profile.
//!
//! Each part can be repeated, and stays noted as owed until it has ended, so a kill at any point
//! loses nothing.

use std::collections::BTreeSet;

use knigge_policy::erasure::{Erasure, Ledger};
use knigge_policy::log::PROFILE_CHAIN;
use knigge_policy::{Revision, Timestamp, host};

use crate::commit::State;
use crate::commit::{OnDoubt, sites_under};
use crate::erasure;
use crate::error::Result;
use crate::store::meta::{self, Key};
use crate::store::{Db, Mode, erasures, holds, hosts, orders, sites};

/// Logs that these rules take over, unless they have. It needs no master key, and does not read
/// every site.
pub(crate) fn take_over(state: &mut State, on_doubt: OnDoubt) -> Result<()> {
    if state.db.transaction(Mode::Read, meta::vitals)?.revision == Revision::current() {
        return Ok(());
    }
    state.write_on_doubt(Mode::Exclusive, on_doubt, |tx| {
        let earlier = tx.vitals.revision;
        if earlier == Revision::current() {
            return Ok(());
        }
        tx.on_site(PROFILE_CHAIN, |tx, chain| tx.log(chain, &tx.engine.upgraded(earlier, tx.now)))?;
        meta::set_revision(tx.db, Revision::current())?;
        meta::set(tx.db, Key::Relocate, "yes")?;
        meta::set(tx.db, Key::Reconsider, "yes")?;
        // Under the first rules an opt-out and a hold ended at their site's border.
        let ledger = Ledger::new(erasures::all(tx.db)?, holds::all(tx.db)?);
        let is_held = |it: &&Erasure| {
            !it.has_deleted_entries() && ledger.holds_under(it.opt_out()).next().is_some()
        };
        for erasure in
            ledger.erasures().iter().filter(is_held).filter(|_| earlier == Revision::FIRST)
        {
            tx.on_site(erasure.site(), |tx, site| {
                tx.repeat_holds(site, &ledger, erasure.opt_out())
            })?;
        }
        for receipt in ledger.receipts().iter().filter(|receipt| receipt.revoked.is_none()) {
            let opt_out = &receipt.opt_out;
            let names = sites_under(tx.db, opt_out.hostname(), opt_out.subdomains())?;
            tx.impose(opt_out, &names)?;
        }
        Ok(())
    })?;
    erasure::erase_content(state, None, on_doubt)
}

/// Does all that is owed before a page is requested or handed out. If anything is, it needs the
/// master key.
pub(crate) fn catch_up(state: &mut State) -> Result<()> {
    take_over(state, OnDoubt::Stop)?;
    let owed = |db: &mut Db, key: Key| meta::get(db, key).map(|value| value.is_some());
    let (relocates, reconsiders) = state
        .db
        .transaction(Mode::Read, |db| Ok((owed(db, Key::Relocate)?, owed(db, Key::Reconsider)?)))?;
    if !relocates && !reconsiders {
        return Ok(());
    }
    state.unlock()?;
    let digest = state.db.transaction(Mode::Read, meta::vitals)?.profile_digest;
    if relocates {
        move_orders(state)?;
        for name in state.db.transaction(Mode::Read, former_sites)? {
            state.write(Mode::Exclusive, |tx| {
                tx.on_site(&name, |tx, site| tx.move_rows(site).and_then(|()| tx.carry_over(site)))
            })?;
        }
    }
    let names = state.db.transaction(Mode::Read, sites::names)?;
    state.on_sites(names, |tx, site| {
        if relocates {
            tx.respell(site)?;
        }
        tx.reconsider(site, None)?;
        tx.review_pages(site, None, Timestamp::MAX)
    })?;
    state.write(Mode::Global, |tx| {
        meta::unset(tx.db, Key::Relocate)?;
        // A profile that has changed again meanwhile needs another pass.
        if tx.vitals.profile_digest == digest {
            meta::unset(tx.db, Key::Reconsider).map(drop)
        } else {
            Ok(())
        }
    })
}

/// For a command that only reads, and so must work under a clock in doubt and without a master
/// key.
pub(crate) fn catch_up_if_possible(state: &mut State) -> Result<()> {
    match state.check_clock() {
        Err(doubt) => tracing::warn!("{doubt}"),
        Ok(_) if state.has_key() => catch_up(state)?,
        Ok(_) => take_over(state, OnDoubt::Stop)?,
    }
    Ok(())
}

/// A page stays barred in the site that the suffix list now gives its host to.
fn move_orders(state: &mut State) -> Result<()> {
    state.write(Mode::Exclusive, |tx| {
        for orders::Row { saved: order, .. } in orders::all(tx.db, None)? {
            let name = host::site(&order.hostname);
            if order.stands() && orders::get(tx.db, name, &order.id())?.is_none() {
                tx.on_site(name, |tx, site| tx.record_orders(site, &mut [order.clone()]))?;
            }
        }
        Ok(())
    })
}

/// The sites that know a host which the suffix list gives to another.
fn former_sites(db: &mut Db) -> Result<BTreeSet<String>> {
    let mut found = BTreeSet::new();
    hosts::each(db, |known| {
        found.extend((host::site(&known.hostname) != known.site).then_some(known.site))
    })?;
    Ok(found)
}
