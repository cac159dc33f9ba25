//! What one entry of the log says.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use url::Url;

use super::Expiry;
use crate::base::clock::Marks;
use crate::base::{Digest, Hex, Revision, Timestamp};
use crate::erasure::{OptOut, Order, Revocation, Step};
use crate::profile::Store;
use crate::reason::Reason;
use crate::response::{Fetched, Observation};
use crate::site::{Carry, Correction, LastAnswer, Site};
use crate::storage::Removal;
use crate::task::Task;
use crate::usage::Usage;

/// Who wrote a record.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Context {
    user_agent: String,
    engine: String,
    #[serde(default = "crate::base::revision::first")]
    rules: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    suffixes: Option<Hex<4>>,
    pub profile: Digest,
}

impl Context {
    pub fn new(user_agent: &str, profile: Digest) -> Self {
        let Revision { number: rules, suffixes } = Revision::current();
        Self {
            user_agent: user_agent.into(),
            engine: env!("CARGO_PKG_VERSION").into(),
            rules,
            suffixes,
            profile,
        }
    }
}

/// One thing that the engine decided or was told, with its inputs. It holds no page text and no
/// cookie.
///
/// # As JSON
///
/// A record has `at`, `host`, `event` and `by`. `by` has `user_agent`, `engine`, `rules` (the
/// revision, 1 if it is missing), `suffixes` (four bytes of the suffix list's digest) and `profile`
/// (a digest). What is empty, zero or false may be left out. Ignore fields that you do not know.
///
/// An `Event`, a `Ruling`, a `Correction` or an `Act` is its variant's name in snake case, with the
/// fields under it: `"deny"`, or `{"delay": {"until": "…"}}`. Those fields, and those of `Order`,
/// `Step` and `Recovery`, have the names that these pages show. The other values are:
///
/// - `task`: `url`; `kind` (`page`, `sitemap`, `robots`, `tdmrep`); `depth`; `known_pages`; `via`
///   (a 32-bit mark for each redirect that led here, which can confirm a guess); `owner` (the
///   origin whose control file redirected here, or `elsewhere`); `respelt_from` (the mark of
///   another spelling that redirected here); `is_side_feed` (a page other than a start page named
///   it); `history`; `delivery`.
/// - `history`: `etag`, `last_modified`, `statements`, `file_type` and `language` of the page, and
///   when it was last `fetched` in full; `not_before`; `failures` in a row; the visits on which it
///   was `broken` or `gone`; `ended_by` (a status); when it was last `recrawled`; `was_private`;
///   `is_closed` (by a 401 or 403); `is_copy`; `reach` (bits for what the stored copy may hold);
///   and the terms on which that is `held`: `store`, `index`, `refused`, `tdm_reserved`,
///   `tdm_policy`, `max_snippet`, `use_level`, `seen`, `expires`.
/// - `delivery`, a control file that a redirect fetched for the origin that it governs: `at`,
///   `status` (none if robots.txt barred a redirect of tdmrep.json), and `finding`:
///   `{"file": digest}`, `"absent"`, `"forbidden"`, `"private"` or `{"unreachable": reason}`.
/// - `robots`, `tdmrep`: `fetched`, `status`, `digest`.
/// - `observed`: `status`; `headers` (pairs, only those that decide something or frame the body;
///   `Location` lacks dropped parameters); `statements` (usage headers and tags: `source`, `name`,
///   `value`); `html_read`; `language`; `file_type` (of a loaded file that is not HTML); `refresh`
///   (the target of a page that stands for a redirect); `bytes`; `problem` and `sitemap` (reasons);
///   `excuse` (`unsent`, `unreached`, `in_outage`, `in_flight`); `file` (a control file's digest);
///   `connection` (the `local` and `peer` address, and `proxied` if the peer is a proxy).
/// - A reason: `code`, `source`, `line`, `quote`, `until`, `overruled`.
/// - `usage`: `store`, `index`, `follow`, the purposes `granted` and `refused`, `purpose_refused`,
///   `tdm_reserved`, `tdm_policy`, `max_snippet`, `no_images`, `no_archive`, `unavailable_after`,
///   `use_level`, the signals `present`, the sources `unreachable` and `not_checked`, `reasons`.
/// - `kept`, `store`, `keep`: `full`, `metadata` or `none`.
/// - `removal`: `keep`, `reason` (a code), `by` (the deadline).
#[derive(Debug, Clone, Serialize, Deserialize)]
#[must_use = "a record belongs in its site's chain"]
pub struct Record {
    at: Timestamp,
    host: String,
    event: Event,
    by: Arc<Context>,
    #[serde(skip)]
    file: Option<(Digest, Arc<[u8]>)>,
}

/// What a record is about.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// A permission, a refusal or a wait.
    #[non_exhaustive]
    Decision {
        /// What was asked about, with its history.
        task: Task,
        /// Whether the client connects to private addresses.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        allows_private: bool,
        /// The answer.
        verdict: Ruling,
        /// The key that signs the request, if one is permitted and signed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        key_id: Option<Arc<str>>,
        /// Why, with the deciding reason first.
        reasons: Vec<Reason>,
        /// Our copy of the origin's robots.txt.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        robots: Option<FileCopy>,
        /// Our copy of the origin's tdmrep.json.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tdmrep: Option<FileCopy>,
        /// The usage signals, if they are what refuses.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        usage: Option<Box<Usage>>,
    },
    /// The end of a request.
    #[non_exhaustive]
    Response {
        /// What was requested, with its history until then.
        task: Task,
        /// The number of its permission.
        ticket: u64,
        /// What came back.
        observed: Observation,
        /// What that means, with the deciding reason first.
        reasons: Vec<Reason>,
        /// What the signals allow, if a page was fetched or confirmed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        usage: Option<Box<Usage>>,
        /// How much of the page is stored afterwards, from this response or an earlier one.
        kept: Store,
        /// The notice to a search index, if that is less than before.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        removal: Option<Removal>,
        /// The longest wait that holds back the hostname afterwards.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        wait: Option<Reason>,
    },
    /// A permission lapsed without an answer. The request may or may not have been sent.
    #[non_exhaustive]
    Lost {
        /// The number of the permission.
        ticket: u64,
        /// Its deadline, from which the gap runs.
        deadline: Timestamp,
        /// That the outcome is unknown.
        reasons: Vec<Reason>,
    },
    /// A stored page was reduced, removed or put under new refusals, without a request.
    #[non_exhaustive]
    Review {
        /// The page, with the terms on which it was stored.
        task: Task,
        /// Why.
        reasons: Vec<Reason>,
        /// How much of it is stored afterwards.
        kept: Store,
        /// The notice to a search index, if that is less than before.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        removal: Option<Removal>,
    },
    /// A host was blocked for good, and its stored pages went on the removals feed.
    /// It stands in each chain that it reaches, with `hostname`, `subdomains`, `received`,
    /// `entered` (if later), `removal`, `erase_by` and `doubted_clock` (what such a clock read).
    OptOut(OptOut),
    /// The operator took an opt-out back, as a mistake. It stands in each chain that had the block,
    /// with the opt-out's `hostname`, `subdomains` and `received`, when it was `revoked`,
    /// `host_stays_blocked` (by an opt-out without subdomains) and `not_before` (a rest for waits
    /// that the site does not know).
    Revoked(Revocation),
    /// A host's log entries are kept past the erasure deadline, or no longer are.
    #[non_exhaustive]
    Hold {
        /// Whether the hold starts or ends.
        held: bool,
        /// The operator's reference.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        note: Option<String>,
        /// When the hold was set, if that was earlier and in another chain or a lost one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        since: Option<Timestamp>,
    },
    /// The operator paused or resumed the host, or had pages of it brought forward.
    Corrected(Correction),
    /// The stored pages under an opt-out are erased.
    #[non_exhaustive]
    ContentErased {
        /// How many there were.
        pages: u64,
        /// Whether bytes of them may still lie in a file's unused space. A second record then says
        /// when they are gone.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        awaits_rewrite: bool,
    },
    /// The entries under an opt-out have lost their payload.
    #[non_exhaustive]
    LogErased {
        /// The first and last number of each run of them.
        entries: Vec<(u64, u64)>,
    },
    /// Pages were erased or restricted on request, or that has got further. Beside its public
    /// fields it has `format`, `id` and `awaits_rewrite`. `bar` is `erase` or `restrict`. An
    /// address has a `digest`, and for a prefix its length as `prefix`.
    Order(Box<Order>),
    /// The entries about pages that an [`Order`] erases have lost their payload.
    #[non_exhaustive]
    EntriesErased {
        /// The first and last number of each run of them.
        entries: Vec<(u64, u64)>,
    },
    /// The chain's oldest entries were dropped, under `erasure.log`. It has the `through`, `hash`,
    /// `before` and `kept` of the export's line `expired`.
    LogExpired(Box<Expiry>),
    /// So were the oldest checkpoints.
    #[non_exhaustive]
    CheckpointsExpired {
        /// The number of the first that is left.
        first: u64,
    },
    /// The operator did something for a case.
    Case(Box<Step>),
    /// The site's state after an erasure, an upgrade or a day under `erasure.log`, from which a
    /// replay goes on. Its content is for the replay alone, and `host` is empty.
    Snapshot(Snapshot),
    /// The operator replaced the profile.
    #[non_exhaustive]
    ProfileChanged {
        /// The digest of the whole earlier profile.
        from: Digest,
        /// The digest of the whole new one.
        to: Digest,
    },
    /// The [rules](Record::revision) of this record replaced earlier ones.
    #[non_exhaustive]
    Upgraded {
        /// The earlier ones: their `number` and `suffixes`.
        from: Revision,
    },
    /// The suffix list has given the host to another site, in whose chain its entries go on.
    #[non_exhaustive]
    Moved {
        /// That site.
        to: String,
    },
    /// The site took over rests, spent budgets or a control file, from another site or from entries
    /// that were lost. It has the domain's `requests` and `robots_requests` (when they ended),
    /// `domain_rest`, `blocked` and the `rests` of blocked hosts; or a host's `pace` and `visit`;
    /// or one control `file`.
    CarriedOver(Box<Carry>),
    /// The operator said that the record's time is right, although the state had recorded this
    /// `last_step` and `last_checkpoint`. It also stands in each chain that it bears on.
    ClockSet(Marks),
    /// The state had been restored from a backup, and was brought up to date from a later export.
    /// It also stands in each chain that has lost entries.
    Recovered(Recovery),
}

/// What a recovery found: in a site's chain for that chain, and else for all.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Recovery {
    /// The digest of the export's last checkpoint.
    pub checkpoint: Digest,
    /// When that was signed. Nothing is known of what the lost state did afterwards.
    pub signed: Timestamp,
    /// Entries of the export that were put back into their chains.
    pub restored: u64,
    /// Entries that only the export has, since their chains had gone on from the backup.
    pub lost: u64,
    /// The time of the last entry before the first lost one.
    pub lost_since: Option<Timestamp>,
}

impl Recovery {
    /// From the export that this checkpoint signs, with nothing counted yet.
    #[doc(hidden)]
    pub fn new(last: &super::Checkpoint) -> Self {
        Self {
            checkpoint: last.digest(),
            signed: last.at(),
            restored: 0,
            lost: 0,
            lost_since: None,
        }
    }
}

/// A [`Verdict`](crate::Verdict) as the log shows it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ruling {
    /// One request may be sent.
    #[non_exhaustive]
    Allow {
        /// The permission's number, counted from 1 for each site.
        ticket: u64,
        /// When it lapses.
        deadline: Timestamp,
    },
    /// Not yet.
    #[non_exhaustive]
    Delay {
        /// When to ask again.
        until: Timestamp,
    },
    /// No request is sent. For a control file this is no refusal by the site: the copy is current,
    /// or was just delivered.
    Deny,
    /// A control file comes first.
    FetchFirst,
}

/// Our copy of a control file at the time of a decision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileCopy {
    fetched: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    digest: Option<Digest>,
}

impl FileCopy {
    /// When the request for it ended.
    pub fn fetched(&self) -> Timestamp {
        self.fetched
    }

    /// The status that it answered with, if any.
    pub fn status(&self) -> Option<u16> {
        self.status
    }

    /// The digest of its bytes, if there was a file.
    pub fn digest(&self) -> Option<Digest> {
        self.digest
    }

    pub(crate) fn of(fetched: &Fetched) -> Self {
        Self { fetched: fetched.at, status: fetched.status, digest: fetched.digest() }
    }
}

/// A site's saved state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Snapshot(pub(crate) serde_json::Value);

impl Snapshot {
    /// What it says of the site and of each host, as if it were [carried over](Event::CarriedOver).
    #[doc(hidden)]
    pub fn carried(&self) -> Vec<(String, Carry)> {
        let Some(mut site) = self.site() else { return Vec::new() };
        // The entries that follow say when those requests ended.
        site.leases.retain(|_| false);
        let parts = Carry::owed(&site, &Site::new(site.name()), Timestamp::MIN);
        parts.into_iter().map(|(hostname, carry)| (hostname.into(), carry)).collect()
    }

    /// Without the bytes of its control files.
    pub(crate) fn site(&self) -> Option<Site> {
        Site::deserialize(&self.0).ok()
    }
}

impl Record {
    pub(crate) fn new(at: Timestamp, hostname: &str, by: Arc<Context>, event: Event) -> Self {
        Self { at, host: hostname.into(), event, by, file: None }
    }

    pub(crate) fn with_file(self, file: Option<(Digest, Arc<[u8]>)>) -> Self {
        Self { file, ..self }
    }

    /// When it happened.
    pub fn at(&self) -> Timestamp {
        self.at
    }

    /// The hostname that it concerns. Empty if that is a whole site, or all of them.
    pub fn hostname(&self) -> &str {
        &self.host
    }

    /// What happened.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// The User-Agent in force.
    pub fn user_agent(&self) -> &str {
        &self.by.user_agent
    }

    /// The version of the engine.
    pub fn engine(&self) -> &str {
        &self.by.engine
    }

    /// The rules that decided it.
    pub fn revision(&self) -> Revision {
        Revision { number: self.by.rules, suffixes: self.by.suffixes }
    }

    /// The digest of the [profile](crate::Engine::logged_profiles) in force.
    pub fn profile(&self) -> Digest {
        self.by.profile
    }

    /// The task that it concerns, if any.
    pub fn task(&self) -> Option<&Task> {
        match &self.event {
            Event::Decision { task, .. }
            | Event::Response { task, .. }
            | Event::Review { task, .. } => Some(task),
            _ => None,
        }
    }

    /// Its reasons, with the deciding one first.
    pub fn reasons(&self) -> &[Reason] {
        match &self.event {
            Event::Decision { reasons, .. }
            | Event::Response { reasons, .. }
            | Event::Lost { reasons, .. }
            | Event::Review { reasons, .. } => reasons,
            _ => &[],
        }
    }

    /// The answer that it records, if it is the end of a request.
    pub fn answer(&self) -> Option<LastAnswer> {
        let Event::Response { task, observed, reasons, .. } = &self.event else { return None };
        Some(LastAnswer::new(task.url().clone(), self.at, observed.status(), reasons.clone()))
    }

    /// The id of the [key](crate::signature::Key) that signs the request which it permits.
    pub fn key_id(&self) -> Option<&str> {
        let Event::Decision { key_id, .. } = &self.event else { return None };
        key_id.as_deref()
    }

    /// The usage signals that it holds, if any.
    pub fn usage(&self) -> Option<&Usage> {
        match &self.event {
            Event::Decision { usage, .. } | Event::Response { usage, .. } => usage.as_deref(),
            _ => None,
        }
    }

    /// A control file that comes with a new record. Keep it once for the site, by its digest, while
    /// any entry needs it.
    pub fn file(&self) -> Option<(Digest, &[u8])> {
        self.file.as_ref().map(|(digest, bytes)| (*digest, &**bytes))
    }

    /// The digest of the control file that came with it when it was new.
    #[doc(hidden)]
    pub fn file_digest(&self) -> Option<Digest> {
        match &self.event {
            Event::Decision { task, .. } => task.delivered_digest(),
            Event::Response { observed, .. } => observed.file(),
            Event::CarriedOver(carry) => carry.file(),
            _ => None,
        }
    }

    /// The runs of earlier entries of its chain that it says have lost their payload.
    #[doc(hidden)]
    pub fn erased_entries(&self) -> &[(u64, u64)] {
        match &self.event {
            Event::LogErased { entries } | Event::EntriesErased { entries } => entries,
            _ => &[],
        }
    }

    /// The page or sitemap that it is about. An erasure of that erases this record.
    pub fn page(&self) -> Option<&Url> {
        match &self.event {
            Event::Corrected(correction) => correction.url(),
            _ => self.task().filter(|task| !task.kind().is_control()).map(Task::url),
        }
    }

    /// Whether it goes once it is older than `erasure.log`. What proves an erasure, or binds the
    /// crawler until it is taken back, stays.
    pub fn expires(&self) -> bool {
        self.erased_with().is_some()
            || matches!(
                self.event,
                Event::LogExpired(_)
                    | Event::CarriedOver(_)
                    | Event::Corrected(Correction::Recrawl { .. })
            )
    }

    /// The digests of the control files that must stand in its chain.
    pub(crate) fn files_named(&self) -> impl Iterator<Item = Digest> {
        let copies = match self.event() {
            Event::Decision { robots, tdmrep, .. } => {
                [robots, tdmrep].map(|copy| copy.and_then(|copy| copy.digest()))
            }
            _ => [None; 2],
        };
        copies.into_iter().flatten().chain(self.file_digest())
    }

    /// The hostname whose opt-out erases this record. It is empty if any opt-out on the site does,
    /// and `None` for the records that prove an erasure, which stay.
    pub fn erased_with(&self) -> Option<&str> {
        match self.event {
            Event::Decision { .. }
            | Event::Response { .. }
            | Event::Lost { .. }
            | Event::Review { .. }
            | Event::Moved { .. }
            | Event::Snapshot(_) => Some(&self.host),
            Event::Corrected(Correction::Recrawl { url: Some(_) }) => Some(&self.host),
            Event::CarriedOver(_) if !self.host.is_empty() => Some(&self.host),
            _ => None,
        }
    }
}
