//! Having checkpoints stamped, once or beside a crawl.

use std::time::Duration;

use crossbeam_channel::{Receiver, RecvTimeoutError, bounded, select};
use knigge_gate::{Error, Gate, Stamped};
use knigge_policy::Url;

use crate::Result;
use crate::http::Authority;

/// How long an authority has to answer.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(30);

/// The same at the end of a crawl, which a service manager may be waiting for.
const LAST_TIMEOUT: Duration = Duration::from_secs(5);

/// The longest pause after a failure. Each attempt adds a checkpoint to the log.
const RETRY: Duration = Duration::from_secs(600);

/// How often the state's clock is read, which need not run as this machine's does.
const POLL: Duration = Duration::from_secs(1);

/// Where and how often a crawl has its log stamped (RFC 3161). It also does so at its end.
///
/// The authority is reached by the crawl's [`Network`](crate::Network), but may have a private
/// address. One that fails delays no request: the crawl warns, and tries again later.
#[derive(Clone)]
#[non_exhaustive]
pub struct Stamping {
    /// The authority.
    pub url: Url,
    /// How old the state's last stamp may get, by default six hours.
    pub interval: Duration,
}

impl Stamping {
    /// At the default interval.
    pub fn new(url: Url) -> Self {
        Self { url, interval: Duration::from_secs(6 * 3600) }
    }
}

impl std::fmt::Debug for Stamping {
    /// Leaves out the URL, which may hold a password.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Stamping").field("interval", &self.interval).finish_non_exhaustive()
    }
}

pub(crate) fn stamp(gate: &Gate, authority: &Authority, timeout: Duration) -> Result<Stamped> {
    let request = gate.stamp()?;
    let reply = authority.post(&request.body(), timeout);
    reply.and_then(|reply| request.finish(&reply)).map_err(|error| authority.blame(&error))
}

/// Stamps whenever that is due, until the sender of `stop` is dropped.
pub(super) fn on_schedule(
    gate: &Gate,
    authority: &Authority,
    interval: Duration,
    stop: &Receiver<()>,
) {
    loop {
        // The crawl itself reports a store that is out of reach.
        let mut pause = gate.until_stamp(interval).unwrap_or(POLL).min(POLL);
        if pause.is_zero()
            && let Err(error) = stamp_unless_stopped(gate, authority, stop)
        {
            tracing::warn!("{error}; the crawl goes on, and tries again later");
            pause = RETRY.min(interval);
        }
        if stop.recv_timeout(pause) == Err(RecvTimeoutError::Disconnected) {
            return;
        }
    }
}

pub(super) fn at_end(gate: &Gate, authority: &Authority) {
    match stamp(gate, authority, LAST_TIMEOUT) {
        Ok(stamped) => announce(stamped),
        Err(error) => tracing::warn!("{error}; `knigge stamp` makes up for it"),
    }
}

fn stamp_unless_stopped(gate: &Gate, authority: &Authority, stop: &Receiver<()>) -> Result<()> {
    let request = gate.stamp()?;
    let (body, to, (sender, replies)) = (request.body(), authority.clone(), bounded(1));
    // A request cannot be broken off. So it has a thread that holds nothing of the state, and that
    // the end of the crawl leaves behind.
    std::thread::Builder::new()
        .spawn(move || sender.send(to.post(&body, TIMEOUT)).is_ok())
        .map_err(|error| Error::io("cannot start a thread for a timestamp", error))?;
    let reply = select! {
        recv(replies) -> reply => reply.ok(),
        recv(stop) -> _ => None,
    };
    let stamped = reply.map(|reply| request.finish(&reply?)).transpose();
    stamped.map_err(|error| authority.blame(&error))?.into_iter().for_each(announce);
    Ok(())
}

fn announce(stamped: Stamped) {
    tracing::info!(checkpoint = stamped.checkpoint, time = %stamped.time, "log stamped");
}
