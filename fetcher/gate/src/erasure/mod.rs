//! Opt-outs and holds as an operator gives them. The policy's ledger says what follows.

mod purge;

use knigge_policy::erasure::Hold;
use knigge_policy::erasure::Receipt;
use knigge_policy::host;
pub use purge::Purged;
pub(crate) use purge::{erase_content, purge_and_rewrite, purge_due};

use crate::commit::State;
use crate::commit::{OnDoubt, Transaction, ledger_of, standing_opt_out};
use crate::error::{Error, Result};
use crate::store::{Mode, holds, hosts};

pub(crate) fn opt_out(
    state: &mut State,
    hosts: &[&str],
    subdomains: bool,
) -> Result<Vec<Result<Receipt>>> {
    // A step that meets a new host under it must either see the opt-out, or be seen by it.
    let mode = if subdomains { Mode::Exclusive } else { Mode::Global };
    let block = |text: &str| -> Result<String> {
        let hostname = host::parse_hostname(text)?;
        state.write_on_doubt(mode, OnDoubt::UseLastStep, |tx| {
            tx.receive_opt_out(&hostname, subdomains)
        })?;
        Ok(hostname)
    };
    let blocked: Vec<Result<String>> = hosts.iter().copied().map(block).collect();
    let hostnames: Vec<&str> = blocked.iter().flatten().map(String::as_str).collect();
    erase_content(state, Some(&hostnames), OnDoubt::UseLastStep).map_err(|error| {
        Error::new(
            error.kind(),
            format!("the hosts are blocked, but `knigge purge` must finish their erasure: {error}"),
        )
    })?;
    state.db.transaction(Mode::Read, |db| {
        let mut receipt = |hostname: String| {
            let receipt = ledger_of(db, &hostname)?.receipt(&hostname, subdomains);
            receipt.ok_or_else(|| Error::damaged("an opt-out is missing"))
        };
        Ok(blocked.into_iter().map(|hostname| hostname.and_then(&mut receipt)).collect())
    })
}

pub(crate) fn revoke(state: &mut State, hostname: &str, subdomains: bool) -> Result<Vec<Receipt>> {
    // In many small steps, if an erasure was cut short.
    erase_content(state, Some(&[hostname]), OnDoubt::Stop)?;
    // No step may block a new site by the opt-out while it ends.
    let revocations = state.write(Mode::Exclusive, |tx| tx.revoke(hostname, subdomains))?;
    // Of the opt-outs that it had covered.
    erase_content(state, None, OnDoubt::Stop)?;
    let mut receipts = state.db.transaction(Mode::Read, |db| ledger_of(db, hostname))?.receipts();
    receipts.retain(|Receipt { opt_out, revoked, .. }| {
        revocations.iter().any(|it| {
            (it.hostname(), it.subdomains(), Some(it.revoked()))
                == (opt_out.hostname(), opt_out.subdomains(), *revoked)
        })
    });
    Ok(receipts)
}

pub(crate) fn is_opted_out(state: &mut State, hostname: &str) -> Result<bool> {
    Ok(state.db.transaction(Mode::Read, |db| standing_opt_out(db, hostname))?.is_some())
}

pub(crate) fn related_hosts(state: &mut State, host: &str) -> Result<Vec<String>> {
    let hostname = host::parse_hostname(host)?;
    let parent = hostname.strip_prefix("www.").unwrap_or(&hostname);
    state.db.transaction(Mode::Read, |db| {
        let mut related = Vec::new();
        for known in hosts::find(db, parent, true)? {
            related
                .extend(standing_opt_out(db, &known.hostname)?.is_none().then_some(known.hostname));
        }
        related.sort_unstable();
        related.dedup();
        Ok(related)
    })
}

pub(crate) fn hold(
    state: &mut State,
    hostname: &str,
    held: bool,
    note: Option<&str>,
) -> Result<Option<Receipt>> {
    state.write(Mode::Global, |tx| {
        let own = host::site(hostname);
        let names = |tx: &mut Transaction<'_>| {
            Ok::<_, Error>(ledger_of(tx.db, hostname)?.sites_of_hold(hostname, own, held)?)
        };
        let locked = names(tx)?;
        tx.lock_all(&locked)?;
        // Again under the locks, since a purge may have come first.
        for name in names(tx)? {
            // The operator's reference is no business of another owner, who may get that site's
            // chain.
            let note = note.filter(|_| host::is_within(hostname, &name));
            tx.on_site(&name, |tx, site| {
                tx.log(site, &tx.engine.hold(&site.state, hostname, held, note, tx.now))
            })?;
        }
        match held {
            true => holds::add(tx.db, &Hold::new(hostname, own, tx.now))?,
            false => holds::delete(tx.db, hostname)?,
        }
        Ok(ledger_of(tx.db, hostname)?.receipt(hostname, false))
    })
}
