//! Opt-outs and holds as an operator gives them. The policy's ledger says what follows.

mod orders;
mod purge;
mod retention;

use knigge_policy::erasure::{Act, Case, Hold, Receipt, Step};
use knigge_policy::host;
pub(crate) use orders::{enter, lift, restricted};
pub use purge::Purged;
pub(crate) use purge::{erase_content, purge_and_rewrite, purge_due};

use crate::commit::State;
use crate::commit::{OnDoubt, Transaction, cases, ledger_of, standing_opt_out};
use crate::error::{Error, Result};
use crate::store::{Mode, holds, hosts};

/// A case as its next step has it.
pub(crate) fn resume(state: &mut State, case: &Case) -> Result<Case> {
    if *case == Case::default() {
        return Ok(case.clone());
    }
    state.db.transaction(Mode::Read, |db| Ok(cases(db)?.resume(case, db.now()?)?))
}

/// The same for a step that gives a search index a deadline. A request to erase often follows one for
/// access weeks later, and must not be logged as late by a date that nobody gave for it.
fn resume_to_delist(state: &mut State, case: &Case) -> Result<Case> {
    let resumed = resume(state, case)?;
    let Some(received) = resumed.received().filter(|_| case.received().is_none()) else {
        return Ok(resumed);
    };
    let now = state.db.transaction(Mode::Read, |db| db.now())?;
    if received + state.engine.profile().general().delist_within() < now {
        return Err(Error::invalid(format!(
            "this case was received at {received:.0}, by which the deadline for delisting has \
             passed; say when this request came in (--received)"
        )));
    }
    Ok(resumed)
}

/// Records that the stored pages were searched for a case, and returns that step.
pub(crate) fn note_access(
    state: &mut State,
    hostname: &str,
    pages: u64,
    case: &Case,
) -> Result<Step> {
    state.write(Mode::Global, |tx| {
        tx.lock_cases()?;
        tx.note_case(case, hostname, Act::Access { pages })?;
        Ok(tx.engine.step(case, hostname, Act::Access { pages }, tx.now))
    })
}

/// As in `case A and for case B`. `None` if there is none.
fn name_cases<'a>(cases: impl Iterator<Item = Option<&'a str>>) -> Option<String> {
    let names =
        Vec::from_iter(cases.map(|id| id.map_or("no case".into(), |id| format!("case {id}"))));
    (!names.is_empty()).then(|| names.join(" and for "))
}

pub(crate) fn opt_out(
    state: &mut State,
    hosts: &[&str],
    subdomains: bool,
    case: &Case,
) -> Result<Vec<Result<Receipt>>> {
    let case = &resume_to_delist(state, case)?;
    // A step that meets a new host under it must either see the opt-out, or be seen by it.
    let mode = if subdomains { Mode::Exclusive } else { Mode::Global };
    let block = |text: &str| -> Result<String> {
        let hostname = host::parse_hostname(text)?;
        state.write_on_doubt(mode, OnDoubt::UseLastStep, |tx| {
            tx.lock_cases()?;
            tx.receive_opt_out(&hostname, subdomains, case.received())?;
            tx.note_case(case, &hostname, Act::OptOut { subdomains })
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

pub(crate) fn revoke(
    state: &mut State,
    hostname: &str,
    subdomains: bool,
    case: &Case,
) -> Result<Vec<Receipt>> {
    let case = &resume(state, case)?;
    // In many small steps, if an erasure was cut short.
    erase_content(state, Some(&[hostname]), OnDoubt::Stop)?;
    // No step may block a new site by the opt-out while it ends.
    let revocations = state.write(Mode::Exclusive, |tx| {
        let revocations = tx.revoke(hostname, subdomains)?;
        tx.note_case(case, hostname, Act::Revoke).map(|()| revocations)
    })?;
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
    case: &Case,
) -> Result<Option<Receipt>> {
    let case = &resume(state, case)?;
    state.write(Mode::Global, |tx| {
        if !share_hold(tx, hostname, held, case)? {
            return Ok(ledger_of(tx.db, hostname)?.receipt(hostname, false));
        }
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

/// Records whose hold this is. Returns false if it is released, and another case's stays.
fn share_hold(tx: &mut Transaction<'_>, hostname: &str, held: bool, case: &Case) -> Result<bool> {
    tx.lock_cases()?;
    let is_held = holds::all(tx.db)?.iter().any(|hold| hold.hostname == hostname);
    let cases = cases(tx.db)?;
    let holders = cases.holders(hostname, is_held);
    if let Some(others) = name_cases(holders.iter().copied())
        && !held
        && !holders.contains(&case.id())
    {
        return Err(Error::invalid(format!(
            "the hold on {hostname} is for {others}: release it with the same --case"
        )));
    }
    // A hold without a case needs a step only once it is not the only one.
    let is_noted = cases.holds().contains_key(&(hostname, None));
    if case.id().is_some() && holders.contains(&None) && !is_noted {
        tx.log_step(tx.engine.step(&Case::default(), hostname, Act::Hold, tx.now))?;
    }
    if case.id().is_some() || is_noted || holders.iter().any(Option::is_some) {
        let act = if held { Act::Hold } else { Act::Release };
        tx.log_step(tx.engine.step(case, hostname, act, tx.now))?;
    }
    Ok(held || holders.len() < 2)
}
