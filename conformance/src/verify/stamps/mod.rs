//! Outside timestamps: which tokens hold, and whether the entries' dates agree with them. That the
//! chains are those which were stamped is the `Reader`'s to check.
//!
//! The holder of the key can leave tokens out, which shows as a longer wait or as entries without
//! one, or have several histories stamped and show one. Only an earlier export finds that.

mod authority;
mod render;
mod token;

pub use authority::Authority;
use std::sync::Mutex;

use authority::Signer;
use knigge_policy::log::{Expiry, Item, Reader, Stamp};
use knigge_policy::{Timestamp, printable};
use serde::Serialize;

use super::integrity::Fault;
use super::upkeep::{Change, Upkeep};
use crate::output::Findings;
use crate::source::{is_before, shortened};

/// What the log's timestamp tokens show.
#[derive(Debug, Default, Serialize)]
pub struct Stamps {
    /// How many it holds.
    pub tokens: u64,
    /// Whether the auditor named an authority. If not, none is verified.
    pub checked: bool,
    /// How many are that authority's, and hold.
    pub verified: u64,
    /// How many are another's. They count for nothing.
    pub foreign: u64,
    /// The time of the earliest verified token.
    pub first: Option<Timestamp>,
    /// The time of the latest.
    pub last: Option<Timestamp>,
    /// The subject of the certificate that signed the last verified token.
    pub authority: Option<String>,
    /// How many entries no verified token covers.
    pub unstamped: u64,
    /// The longest time from an entry's date to the first verified token that covers it. For that
    /// long, the holder of the key could have changed the entry.
    pub longest_wait_seconds: Option<u64>,
    /// Tokens that do not hold, dates that contradict one, or the lack of any.
    pub faults: Findings<Fault>,
}

impl Stamps {
    /// Whether there is no fault. That is also so if nothing was checked.
    pub fn passed(&self) -> bool {
        self.faults.count == 0
    }

    fn fault(&mut self, message: &str) {
        self.faults.add(|| Fault::new(message));
    }
}

/// A checkpoint with a verified token.
struct Verified {
    number: u64,
    /// By when it existed: the earliest time of its token and the later ones.
    existed: Timestamp,
    /// The latest time at which it or an earlier one was signed.
    signed: Timestamp,
}

/// The entries of the open chain since its last anchor.
#[derive(Default)]
struct Run {
    entries: u64,
    /// The earliest and the latest that is not erased, each with its number.
    span: Option<[(Timestamp, u64); 2]>,
    /// The time of the earliest that is about an address.
    first_task: Option<Timestamp>,
}

#[derive(Default)]
pub(super) struct StampCheck {
    authority: Option<Authority>,
    /// In the order of their numbers.
    verified: Vec<Verified>,
    /// Who signed the last token of another authority, and why that is not the trusted one.
    stranger: Option<String>,
    site: String,
    /// What stands for the start of the open chain, and how much of that is anchored so far.
    expired: Option<(Expiry, u64)>,
    /// The time of the first checkpoint, if earlier ones have expired with their tokens.
    horizon: Timestamp,
    run: Run,
    found: Stamps,
}

impl StampCheck {
    pub fn new(authority: Option<Authority>) -> Self {
        Self { authority, ..Self::default() }
    }

    pub fn take(&mut self, item: &Item, reader: &Mutex<Reader>, upkeep: &[Upkeep]) {
        match item {
            Item::Site(name) => {
                let reader = crate::source::locked(reader);
                self.check_tokens(reader.stamps());
                self.close_run(u64::MAX, upkeep);
                self.site.clone_from(name);
                let first = reader.checkpoints().first().filter(|first| first.number() > 1);
                (self.expired, self.horizon) = (None, first.map_or(Timestamp::MIN, |it| it.at()));
            }
            Item::Expired(expiry) => self.expired = Some((*expiry, 0)),
            // Nothing links it to an anchor any more.
            Item::Entry(entry) if self.expired.is_some_and(|it| entry.seq() <= it.0.through()) => {
                self.found.unstamped += 1;
            }
            Item::Entry(entry) | Item::Later(entry) => {
                self.run.entries += 1;
                let task = entry.record().filter(|it| it.task().is_some()).map(|it| it.at());
                self.run.first_task = self.run.first_task.into_iter().chain(task).min();
                if let Some(dated) = entry.record().map(|record| (record.at(), entry.seq())) {
                    let [earliest, latest] = self.run.span.unwrap_or([dated; 2]);
                    self.run.span = Some([earliest.min(dated), latest.max(dated)]);
                }
            }
            Item::Anchor(anchor) => {
                self.close_run(anchor.checkpoint(), upkeep);
                self.expired.iter_mut().for_each(|it| it.1 = anchor.chain().entries());
            }
            _ => {}
        }
    }

    pub fn finish(mut self, reader: &Reader, upkeep: &[Upkeep]) -> Stamps {
        self.check_tokens(reader.stamps());
        self.close_run(u64::MAX, upkeep);
        self.found.tokens = reader.stamps().len() as u64;
        if self.found.checked && self.found.verified == 0 && self.found.passed() {
            let stranger = self.stranger.unwrap_or_default();
            self.found.fault(&format!("the log has no token under the given authority{stranger}"));
        }
        self.found
    }

    /// Does so once. All tokens stand before the first chain.
    fn check_tokens(&mut self, stamps: &[Stamp]) {
        let Some(authority) = self.authority.take() else { return };
        self.found.checked = true;
        for stamp in stamps {
            let (number, signed) = (stamp.checkpoint().number(), stamp.checkpoint().at());
            match authority.check(stamp) {
                Ok(Signer::Trusted(name)) if stamp.is_timely() => self.trust(stamp, &name),
                Ok(Signer::Trusted(_)) => self.found.fault(&format!(
                    "checkpoint {number} is dated {signed:.0}, but was stamped at {:.0}",
                    stamp.time()
                )),
                Ok(Signer::Other(name, error)) => {
                    self.found.foreign += 1;
                    // webpki prints its errors as for debugging, with lists of bytes.
                    let error = error.to_string();
                    let cause = error.split(['(', ' ']).next().unwrap_or_default();
                    self.stranger = Some(format!(
                        "; the last is signed by {name}, whose certificate does not lead to that \
                         CA ({cause})"
                    ));
                }
                Err(error) => self
                    .found
                    .fault(&format!("the token of checkpoint {number} does not hold: {error:#}")),
            }
        }
        let mut existed = Timestamp::MAX;
        for verified in self.verified.iter_mut().rev() {
            existed = existed.min(verified.existed);
            verified.existed = existed;
        }
        self.found.first = self.verified.first().map(|first| first.existed);
    }

    fn trust(&mut self, stamp: &Stamp, name: &str) {
        let (checkpoint, existed) = (stamp.checkpoint(), stamp.time());
        let before = self.verified.last().map_or(Timestamp::MIN, |last| last.signed);
        let (number, signed) = (checkpoint.number(), checkpoint.at().max(before));
        self.verified.push(Verified { number, existed, signed });
        self.found.verified += 1;
        self.found.last = self.found.last.max(Some(existed));
        self.found.authority = Some(printable(&shortened(name)).into());
    }

    /// Judges entries that no stamped checkpoint before the one with this number has, and that it
    /// and all later ones have.
    fn close_run(&mut self, number: u64, upkeep: &[Upkeep]) {
        let (Run { entries, span, first_task }, site) = (std::mem::take(&mut self.run), &self.site);
        let (lacking, covering) =
            self.verified.split_at(self.verified.partition_point(|it| it.number < number));
        self.found.unstamped += if covering.is_empty() { entries } else { 0 };
        if let Some((expiry, anchored)) = self.expired
            && anchored < expiry.through()
            && let Some(it) = lacking.last().filter(|it| is_before(expiry.before(), it.signed))
        {
            self.found.fault(&format!(
                "entries of {site} were dropped as older than {:.0}, but the stamped checkpoint of \
                 {:.0} lacks them",
                expiry.before(),
                it.signed
            ));
        }
        let Some([(earliest, first), (latest, last)]) = span else { return };
        // An authority has confirmed that checkpoint's time, so no correction excuses this.
        if let Some(it) = lacking.last().filter(|it| is_before(earliest, it.signed)) {
            self.found.fault(&format!(
                "entry {first} of {site} is dated {earliest:.0}, but the stamped checkpoint of \
                 {:.0} lacks it",
                it.signed
            ));
        }
        let Some(&Verified { existed, .. }) = covering.first() else { return };
        // The last snapshot of an idle site and the general chains outlast their first tokens.
        let since = earliest.max(self.horizon).min(first_task.unwrap_or(Timestamp::MAX));
        let wait = existed.since(since).as_secs();
        self.found.longest_wait_seconds = self.found.longest_wait_seconds.max(Some(wait));
        // The log owns up to a clock that ran ahead, and had done so by the time of the token.
        let accounts = |upkeep: &Upkeep| {
            let Change::ClockSet(marks) = upkeep.change else { return false };
            !is_before(existed, upkeep.at) && !is_before(marks.last_step(), latest)
        };
        if is_before(existed, latest) && !upkeep.iter().any(accounts) {
            self.found.fault(&format!(
                "entry {last} of {site} is dated {latest:.0}, but was stamped at {existed:.0}"
            ));
        }
    }
}
