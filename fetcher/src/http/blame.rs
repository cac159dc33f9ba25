//! Whose fault it is that a request brought no answer, judged by how far it got.

use std::io::{self, ErrorKind};
use std::net::TcpStream;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use ureq::config::Config;
use ureq::unversioned::resolver::Resolver;
use ureq::unversioned::transport::NextTimeout;
use ureq::{Error, Proxy};

use super::guard::Guard;

/// How long a look at the proxy may take. It may begin at the deadline, and a second after that
/// the permit has lapsed.
const LOOK: Duration = Duration::from_millis(400);

/// How the systems' resolvers say that a name has no address. Rust passes on only their words.
const NO_SUCH_NAME: [&str; 4] =
    ["not known", "No address", "does not resolve", "no usable address"];

/// What a request was doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    /// Looking up the site's name.
    Lookup,
    /// Looking up the proxy and connecting to it.
    Proxy,
    /// Waiting for its answer to `CONNECT`.
    Tunnel,
    /// Connecting to the site without a proxy.
    Dialling {
        has_ipv6: bool,
    },
    Connected,
}

/// Each stage that a request has entered, and when.
#[derive(Debug, Clone)]
pub(super) struct Progress(Arc<Mutex<Vec<(Stage, Instant)>>>);

impl Progress {
    pub fn new() -> Self {
        Self(Arc::new(Mutex::new(vec![(Stage::Lookup, Instant::now())])))
    }

    pub fn enter(&self, stage: Stage) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push((stage, Instant::now()));
    }

    pub fn stage(&self) -> Stage {
        let stages = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        stages.last().map_or(Stage::Lookup, |last| last.0)
    }

    fn time_in(&self, stage: Stage) -> Option<Duration> {
        let stages = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let index = stages.iter().position(|it| it.0 == stage)?;
        let next = stages[index..].iter().find(|it| it.0 != stage);
        Some(next.map_or_else(Instant::now, |next| next.1) - stages[index].1)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Blame {
    Site,
    Either,
    Us,
}

impl Blame {
    pub fn of(error: &Error, progress: &Progress) -> Self {
        match (progress.stage(), error) {
            (Stage::Connected, _) => Self::Site,
            (_, Error::Io(cause)) if is_local(cause) => Self::Us,
            // The site's name server may have used up the time.
            (Stage::Proxy, Error::Timeout(_))
                if progress.time_in(Stage::Lookup) > progress.time_in(Stage::Proxy) =>
            {
                Self::Either
            }
            (Stage::Proxy, _) => Self::Us,
            (Stage::Tunnel, _) => match tunnel_status(error) {
                Some(407) => Self::Us,
                // The proxy works, and will not serve this address.
                Some(..500) => Self::Site,
                _ => Self::Either,
            },
            (_, Error::Timeout(_)) => Self::Either,
            (Stage::Lookup, Error::Io(cause)) if !is_unknown_name(cause) => Self::Either,
            (Stage::Dialling { has_ipv6 }, Error::Io(cause)) => match cause.kind() {
                ErrorKind::ConnectionRefused | ErrorKind::ConnectionReset => Self::Site,
                // It has no address of the family that we are bound to.
                ErrorKind::Unsupported => Self::Site,
                // No local port is free. A machine without IPv6 says the same of such an address.
                ErrorKind::AddrNotAvailable if !has_ipv6 => Self::Us,
                _ => Self::Either,
            },
            _ => Self::Site,
        }
    }
}

/// The status with which the proxy answered `CONNECT`. ureq passes it on only in words.
pub(super) fn tunnel_status(error: &Error) -> Option<u16> {
    let Error::ConnectProxyFailed(words) = error else { return None };
    words.strip_prefix("proxy server responded ")?.get(..3)?.parse().ok()
}

/// Whether the proxy has stopped accepting connections. None of this look reaches a site.
pub(super) fn is_gone(proxy: &Proxy, config: &Config, progress: &Progress) -> bool {
    let started = Instant::now();
    // Silence shows nothing of a proxy that is far away.
    let is_near = progress.time_in(Stage::Proxy).is_some_and(|took| took < LOOK / 4);
    let timeout = NextTimeout { after: LOOK.into(), ..NextTimeout::default() };
    let addresses = match (Guard { allows_private: true }).resolve(proxy.uri(), config, timeout) {
        Ok(addresses) => addresses,
        Err(error) => return is_near || !matches!(error, Error::Timeout(_)),
    };
    let share = LOOK.saturating_sub(started.elapsed()) / addresses.len().max(1) as u32;
    !share.is_zero()
        && addresses.iter().all(|address| {
            TcpStream::connect_timeout(address, share)
                .is_err_and(|error| is_near || error.kind() != ErrorKind::TimedOut)
        })
}

fn is_local(error: &io::Error) -> bool {
    // ENFILE and EMFILE, or WSAEMFILE, have no kind of their own.
    let no_descriptor: &[i32] = if cfg!(windows) { &[10024] } else { &[23, 24] };
    matches!(error.kind(), ErrorKind::NetworkDown | ErrorKind::AddrInUse | ErrorKind::OutOfMemory)
        || error.raw_os_error().is_some_and(|code| no_descriptor.contains(&code))
}

fn is_unknown_name(error: &io::Error) -> bool {
    // WSAHOST_NOT_FOUND and WSANO_DATA.
    matches!(error.raw_os_error(), Some(11001 | 11004))
        || error.kind() == ErrorKind::InvalidInput
        || NO_SUCH_NAME.iter().any(|words| error.to_string().contains(words))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn own_outage_is_told_from_a_sites_by_how_far_the_request_got() {
        let kind = |kind: ErrorKind| Error::Io(kind.into());
        let lookup = |words: &str| {
            Error::Io(io::Error::other(format!("failed to lookup address information: {words}")))
        };
        let timeout = || Error::Timeout(ureq::Timeout::Global);
        let [v4, v6] = [false, true].map(|has_ipv6| Stage::Dialling { has_ipv6 });
        for (stage, error, blame) in [
            (Stage::Lookup, lookup("Name or service not known"), Blame::Site),
            (Stage::Lookup, lookup("No address associated with hostname"), Blame::Site),
            (Stage::Lookup, lookup("Temporary failure in name resolution"), Blame::Either),
            (Stage::Lookup, timeout(), Blame::Either),
            (Stage::Proxy, lookup("Name or service not known"), Blame::Us),
            (Stage::Tunnel, timeout(), Blame::Either),
            (v4, kind(ErrorKind::ConnectionRefused), Blame::Site),
            (v4, kind(ErrorKind::NetworkUnreachable), Blame::Either),
            (v4, timeout(), Blame::Either),
            (v4, kind(ErrorKind::NetworkDown), Blame::Us),
            (v4, kind(ErrorKind::AddrNotAvailable), Blame::Us),
            (v6, kind(ErrorKind::AddrNotAvailable), Blame::Either),
            (Stage::Connected, timeout(), Blame::Site),
        ] {
            let progress = Progress::new();
            progress.enter(stage);
            assert_eq!(Blame::of(&error, &progress), blame, "{stage:?}: {error}");
        }
    }
}
