//! What an operator asks of a crawl, and corrects in it.

mod why;

use std::time::Duration;

use knigge_policy::erasure::{Act, Case};
use knigge_policy::log::{Correction, Digest};
use knigge_policy::{Reason, Timestamp, Url, host};
pub use why::Why;
pub(crate) use why::why;

use crate::commit::{LockedSite, OnDoubt, State, Transaction, sites_under, standing_opt_out};
use crate::error::{Error, Result};
use crate::store::Mode;
use crate::{erasure, upgrade};

/// A host after a correction.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Corrected {
    /// Its name.
    pub host: String,
    /// The instant.
    pub now: Timestamp,
    /// Whether there was anything to correct. If not, nothing is logged.
    pub is_logged: bool,
    /// How many URLs a recrawl has brought forward.
    pub urls: u64,
    /// What holds back its pages, with the longest wait first.
    pub waits: Vec<Reason>,
}

impl Corrected {
    fn new(tx: &Transaction<'_>, site: &LockedSite, hostname: &str, urls: u64) -> Self {
        let waits = tx.engine.waits(&site.state, hostname, tx.now);
        Self { host: hostname.into(), now: tx.now, is_logged: true, urls, waits }
    }
}

pub(crate) fn pause(state: &mut State, host: &str, length: Option<Duration>) -> Result<Corrected> {
    let hostname = &host::parse_hostname(host)?;
    if length.is_some_and(|length| length.is_zero()) {
        return Err(Error::invalid("a pause must last longer than 0s"));
    }
    upgrade::take_over(state, OnDoubt::Stop)?;
    on_site_of(state, hostname, |tx, site| {
        let until = length.map(|length| tx.now + length).filter(|end| *end < Timestamp::MAX);
        tx.set_pause(site, hostname, Correction::Pause { until })?;
        Ok(Corrected::new(tx, site, hostname, 0))
    })
}

pub(crate) fn resume(state: &mut State, host: &str) -> Result<Corrected> {
    let hostname = &host::parse_hostname(host)?;
    let (now, site) = state.db.transaction(Mode::Read, |db| {
        let now = db.now()?;
        Ok((now, why::copy_of_site(db, &state.engine, host::site(hostname), hostname, now)?.0))
    })?;
    if !site.paused(now).any(|paused| paused.host == *hostname) {
        let waits = state.engine.waits(&site, hostname, now);
        return Ok(Corrected { host: hostname.clone(), now, is_logged: false, urls: 0, waits });
    }
    upgrade::take_over(state, OnDoubt::Stop)?;
    on_site_of(state, hostname, |tx, site| {
        tx.set_pause(site, hostname, Correction::Resume)?;
        Ok(Corrected::new(tx, site, hostname, 0))
    })
}

pub(crate) fn recrawl(state: &mut State, url: &Url, case: &Case) -> Result<Why> {
    let hostname = host::hostname(url);
    // Else there might be no site in whose chain the correction could stand.
    host::parse_url(url.as_str())?;
    refuse_opted_out(state, hostname)?;
    let erased =
        || Error::invalid(format!("{url} was erased on request, and is never requested again"));
    for_case(state, hostname, case, |tx, site| {
        let task = tx.recrawl(site, url)?.ok_or_else(erased)?;
        Ok(((), Some(Digest::of(task.key().as_bytes()))))
    })?;
    why(state, url)
}

pub(crate) fn recrawl_host(state: &mut State, host: &str, case: &Case) -> Result<Corrected> {
    let hostname = &host::parse_hostname(host)?;
    refuse_opted_out(state, hostname)?;
    let unknown = || {
        Error::invalid(format!(
            "this state has no URL of {hostname}; to queue one, give it whole, as in \
             https://{hostname}/"
        ))
    };
    if state.db.transaction(Mode::Read, |db| sites_under(db, hostname, false))?.is_empty() {
        return Err(unknown());
    }
    for_case(state, hostname, case, |tx, site| {
        if !site.schedule.knows(hostname) {
            return Err(unknown());
        }
        let urls = tx.recrawl_host(site, hostname)?.ok_or_else(|| gone(hostname))?;
        Ok((Corrected::new(tx, site, hostname, urls), None))
    })
}

/// `recrawl` also returns the digest of the key of the one task that it has brought forward.
fn for_case<T>(
    state: &mut State,
    hostname: &str,
    case: &Case,
    recrawl: impl FnOnce(&mut Transaction<'_>, &mut LockedSite) -> Result<(T, Option<Digest>)>,
) -> Result<T> {
    let case = erasure::resume(state, case)?;
    state.write(Mode::Global, |tx| {
        tx.lock_cases()?;
        let (value, task) = tx.on_site(host::site(hostname), recrawl)?;
        tx.note_case(&case, hostname, Act::Recrawl { task }).map(|()| value)
    })
}

fn refuse_opted_out(state: &mut State, hostname: &str) -> Result<()> {
    match state.db.transaction(Mode::Read, |db| standing_opt_out(db, hostname))? {
        Some(_) => Err(gone(hostname)),
        None => Ok(()),
    }
}

fn gone(hostname: &str) -> Error {
    Error::invalid(format!("{hostname} has opted out, so nothing of it is requested again"))
}

fn on_site_of<T>(
    state: &mut State,
    hostname: &str,
    work: impl FnOnce(&mut Transaction<'_>, &mut LockedSite) -> Result<T>,
) -> Result<T> {
    state.write(Mode::Write, |tx| tx.on_site(host::site(hostname), work))
}
