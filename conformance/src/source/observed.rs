//! A request as someone other than the engine recorded it.

use std::time::Duration;

use knigge_policy::log::Observation;
use knigge_policy::{Kind, Scope, Task, Timestamp, Url, host};
use serde::{Deserialize, Serialize};

use super::client::Client;
use crate::wording::labelled;

/// A request may have waited this long for its connection, so it left the crawler before its stamp.
const WAY: Duration = Duration::from_millis(250);
/// A server may write its line this long after the crawler had the whole answer.
const LAG: Duration = Duration::from_millis(5);

labelled! {
    /// The format of a source.
    #[derive(Deserialize)]
    Form {
        Warc "warc" "WARC archive" "WARC-Archiv";
        Combined "combined" "Access log (combined format)" "Zugriffsprotokoll (Combined-Format)";
        Caddy "caddy" "Access log (Caddy)" "Zugriffsprotokoll (Caddy)";
        Cloudflare "cloudflare" "Access log (Cloudflare)" "Zugriffsprotokoll (Cloudflare)";
        CloudFront "cloudfront" "Access log (CloudFront)" "Zugriffsprotokoll (CloudFront)";
        Iis "iis" "Access log (IIS)" "Zugriffsprotokoll (IIS)";
    }
}

/// Whom a source names as the sender.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sender {
    Agent,
    /// The archive has no User-Agent for it.
    Unnamed,
    /// Such a request is kept only for the control file that it brought.
    Other,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Observed {
    pub form: Form,
    /// Its file's place in the inventory.
    pub file: u32,
    /// The number of its line or record in that file.
    pub entry: u64,
    pub sender: Sender,
    pub url: Url,
    /// Also true if the source does not say.
    pub is_get: bool,
    /// Whether the source names the host, as opposed to the user.
    pub names_host: bool,
    pub from: Client,
    /// The same for each request from one address, which it does not give away.
    pub client: u64,
    /// Whether it may be a step on the way to a control file.
    pub is_hop: bool,
    pub time: Time,
    pub answer: Observation,
    pub capture: Option<Capture>,
    /// The same wherever this request is recorded in this format.
    pub fingerprint: u64,
}

/// What only an archive knows of a request.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Capture {
    /// The `WARC-Record-ID` of its response.
    pub id: String,
    pub is_revisit: bool,
    /// Whether only the start of the body was searched for signals.
    pub is_cut: bool,
    /// The bytes of its body, or 0 if the crawler hung up.
    pub body: u64,
    /// Whether so many came over the wire.
    pub is_as_sent: bool,
}

impl Observed {
    pub fn hostname(&self) -> &str {
        host::hostname(&self.url)
    }

    pub fn kind(&self) -> Kind {
        kind_of(&self.url)
    }

    /// What it was made for, where that is not what its address shows.
    pub fn purpose(&self) -> Kind {
        Some(self.kind()).filter(|kind| kind.is_control() || !self.is_hop).unwrap_or(Kind::Robots)
    }
}

pub(super) fn kind_of(url: &Url) -> Kind {
    match url.path() {
        "/robots.txt" if url.query().is_none() => Kind::Robots,
        "/.well-known/tdmrep.json" if url.query().is_none() => Kind::Tdmrep,
        path if path.contains(".xml") => Task::seed(url.clone(), Scope::Host).kind(),
        _ => Kind::Page,
    }
}

/// When a request was made, as far as its source can tell. Each bound is the one that favours the
/// crawler where it is used.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Time {
    /// The stamp, less the duration where the source has one.
    at: i64,
    /// How much later that may have been, for what the stamp leaves out.
    grain: i64,
    /// Whether that is known to be the start, and not perhaps the end.
    is_start: bool,
    /// The least and the most that the answer took.
    took: (i64, i64),
}

impl Time {
    pub const SECOND: Duration = Duration::from_secs(1);

    /// A time on the full second may have been cut to it, however many digits it is written with.
    pub(super) fn grain_of(at: Timestamp) -> Duration {
        if at.as_micros() % 1_000_000 == 0 { Self::SECOND } else { Duration::from_millis(1) }
    }

    pub(super) fn start(at: Timestamp, grain: Duration) -> Self {
        Self { at: at.as_micros(), grain: micros(grain), is_start: true, took: (0, 0) }
    }

    pub(super) fn end(at: Timestamp, grain: Duration, took: Duration) -> Self {
        let took = micros(took);
        Self { at: at.as_micros() - took, took: (took, took), ..Self::start(at, grain) }
    }

    pub(super) fn start_or_end(at: Timestamp) -> Self {
        Self { is_start: false, ..Self::start(at, Self::SECOND) }
    }

    pub(super) fn answered_within(self, most: Duration) -> Self {
        Self { took: (0, micros(most)), ..self }
    }

    /// A response's time, if its request is dated earlier.
    pub(super) fn begun_by(self, request: Self) -> Self {
        let took = (0, self.answered().as_micros() - request.at);
        if request.at < self.at { Self { took, ..request } } else { self }
    }

    /// The time to show.
    pub fn at(self) -> Timestamp {
        Timestamp::from_micros(self.at)
    }

    pub fn grain(self) -> Duration {
        Duration::from_micros(self.grain.unsigned_abs())
    }

    /// `None` if the stamp may be that of the end.
    pub fn earliest_start(self) -> Option<Timestamp> {
        self.is_start.then(|| Timestamp::from_micros(self.at - micros(WAY)))
    }

    pub fn latest_start(self) -> Timestamp {
        Timestamp::from_micros(self.at + self.grain - 1)
    }

    pub fn earliest_end(self) -> Timestamp {
        let lag = if self.grain() < Self::SECOND { micros(LAG) } else { 0 };
        Timestamp::from_micros(self.at + self.took.0 - lag)
    }

    /// When the source says that it ended, or else began.
    pub fn stated_end(self) -> Timestamp {
        Timestamp::from_micros(self.at + self.took.0)
    }

    /// From when on the crawler has surely had the answer.
    pub fn answered(self) -> Timestamp {
        Timestamp::from_micros(self.at + self.took.1.max(self.grain + self.took.0))
    }
}

/// A hostile duration must not overflow a sum.
fn micros(duration: Duration) -> i64 {
    duration.as_micros().min(1 << 50) as i64
}
