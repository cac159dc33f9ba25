//! One stored control file: which origin it governs, and what it says there.

use std::sync::OnceLock;

use url::Url;

use super::fetched::{Fetched, Provenance};
use super::stored;
use crate::base::host;
use crate::reason::{Code, Reason, Source};
use crate::request::{Kind, control_address};
use crate::response::{self, Body, Finding, Received, ResponseParser};
use crate::site::{Origin, RobotsCheck};
use crate::task::Task;

#[derive(Debug, Clone)]
pub(super) struct ControlFile {
    kind: Kind,
    given: Option<Fetched>,
    /// Filled at first use, since the profile may read the files of a listed host otherwise.
    parsed: OnceLock<Parsed>,
}

#[derive(Debug, Clone)]
struct Parsed {
    address: Url,
    origin: Origin,
    flaw: Option<Reason>,
}

impl ControlFile {
    pub fn new(kind: Kind, given: Option<Fetched>) -> Self {
        Self { kind, given, parsed: OnceLock::new() }
    }

    /// What the file says to the origin of `url`, and why that is not all there is to know. A
    /// flawed file may still refuse.
    pub fn read_for(&self, url: &Url, check: RobotsCheck<'_>) -> (Option<&Origin>, Option<Reason>) {
        let Some(given) = &self.given else {
            let is_robots = self.kind == Kind::Robots;
            let code = if is_robots { Code::RobotsNotChecked } else { Code::TdmrepNotChecked };
            return (None, Some(Reason::new(code)));
        };
        let address = control_address(url, self.kind);
        let elsewhere = |source: Option<&Url>| {
            let quote = source.map_or_else(|| "no valid address".into(), host::origin);
            (None, Some(Reason::new(Code::FileOfOtherAddress).quoting(Source::Network, quote)))
        };
        let normal = |url: &Url| Task::new(url.clone(), self.kind).url().clone();
        match (&given.provenance, &given.response.0) {
            (Provenance::Requested(asked), _)
                if host::origin(&normal(asked)) != host::origin(url) =>
            {
                return elsewhere(Some(asked));
            }
            (Provenance::FinalUrl, Received::Message(message))
                if message.url.as_ref().map(normal).as_ref() != Some(&address) =>
            {
                return elsewhere(message.url.as_ref());
            }
            _ => {}
        }
        let parsed = self.parsed.get_or_init(|| self.parse(given, address.clone(), check));
        if parsed.address != address {
            return elsewhere(Some(&parsed.address));
        }
        (Some(&parsed.origin), parsed.flaw.clone())
    }

    fn parse(&self, given: &Fetched, address: Url, check: RobotsCheck<'_>) -> Parsed {
        let (RobotsCheck { token, conduct, now, .. }, kind) = (check, self.kind);
        let response = given.response.clone().of(&address);
        let parser = ResponseParser::plain(&address, kind, token, conduct);
        let (seen, body) = parser.receive(&response);
        let finding = Finding::of(&seen, kind, || seen.describe(kind));
        let mut origin = Origin::new(&address);
        let flaw = match finding {
            Finding::Unreachable(_) | Finding::Private => {
                return Parsed { address, origin, flaw: Some(seen.describe(kind)) };
            }
            _ => stored::control_flaw(&response),
        };
        let bytes = if let Body::Control(bytes) = body { Some(bytes) } else { None };
        let fetched = response::Fetched { at: now, status: seen.status(), finding, bytes };
        origin.accept(kind, fetched, token, conduct);
        Parsed { address, origin, flaw }
    }
}
