//! Opt-outs and holds together.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Duty, Erasure, OptOut, Revocation};
use crate::base::{Error, Timestamp};

/// A legal hold on a hostname. It keeps the log entries of each opt-out that covers that host.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Hold {
    /// The host.
    pub hostname: String,
    /// The site whose chain recorded it.
    pub site: String,
    /// When it was set.
    pub since: Timestamp,
}

impl Hold {
    /// A hold that the chain of `site` has recorded.
    pub fn new(hostname: &str, site: &str, since: Timestamp) -> Self {
        Self { hostname: hostname.into(), site: site.into(), since }
    }
}

/// An opt-out, and how far its erasure has come in all sites.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Receipt {
    /// The host and the deadlines.
    pub opt_out: OptOut,
    /// How many stored pages it removed.
    pub pages: u64,
    /// When its pages and its key were deleted and flushed. `None` while a reader of the state
    /// delays that.
    pub content_erased: Option<Timestamp>,
    /// When a rewrite had left no byte of them in any file.
    pub bytes_erased: Option<Timestamp>,
    /// When its log entries and URLs were gone, in the same sense.
    pub log_erased: Option<Timestamp>,
    /// Whether a hold keeps its log entries.
    pub is_held: bool,
    /// When it was revoked. Log entries that were left then are kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revoked: Option<Timestamp>,
    #[serde(skip)]
    next_duty: Option<Timestamp>,
}

impl Receipt {
    /// Whether a purge at `now` has something to erase.
    pub fn is_due(&self, now: Timestamp) -> bool {
        self.next_duty.is_some_and(|due| due <= now)
    }

    /// Whether the erasure deadline has passed with something left that no hold keeps.
    pub fn is_overdue(&self, now: Timestamp) -> bool {
        self.is_due(now) && now > self.opt_out.erase_by()
    }
}

/// Erasures and holds, from which follows what is blocked and what is due.
///
/// To answer for one hostname it needs the holds, and the erasures of that name and of the names
/// that it lies under.
///
/// An opt-out has an [`Erasure`] in each site that knows one of its hosts. A store keeps those and
/// the [`Hold`]s, asks which [`Duty`] is due, carries it out, and says that it is
/// [done](Erasure::done).
///
/// ```text
///            at once             at once
///  blocked --DeleteContent--> --Flush--> content erased ----------------------Rewrite--> bytes erased
///     |                                                                 two days before the deadline
///     +------DeleteEntries--> entries deleted --Rewrite--> log erased
///        two days before the deadline,           at once
///        unless a hold covers one of its hosts
/// ```
///
/// ```
/// use knigge_policy::erasure::{Duty, Erasure, Hold, Ledger};
/// use knigge_policy::{Engine, Profile, Site};
///
/// let profile = Profile::preset("search-index")?.with_token("ExampleBot")?.with_url("https://example.org/bot")?;
/// let (engine, now) = (Engine::new(profile)?, "2026-03-03T12:00:00Z".parse()?);
/// let (opt_out, _record) = engine.opt_out(&mut Site::new("example.com"), "example.com", true, now)?;
/// let mut erasure = Erasure::new("example.com", opt_out);
/// erasure.done(Duty::DeleteContent, &erasure.clone(), now);
///
/// let due = |holds| Ledger::new(vec![erasure.clone()], holds).due(&erasure, Duty::DeleteEntries);
/// assert_eq!(due(vec![]), Some("2026-03-31T12:00:00Z".parse()?));
/// assert_eq!(due(vec![Hold::new("shop.example.com", "example.com", now)]), None);
/// # Ok::<(), knigge_policy::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Ledger {
    erasures: Vec<Erasure>,
    holds: Vec<Hold>,
}

impl Ledger {
    /// From what a store has kept, in any order.
    pub fn new(mut erasures: Vec<Erasure>, holds: Vec<Hold>) -> Self {
        erasures.sort_by_key(|erasure| erasure.opt_out().received());
        Self { erasures, holds }
    }

    /// The erasures, oldest first.
    pub fn erasures(&self) -> &[Erasure] {
        &self.erasures
    }

    /// The holds.
    pub fn holds(&self) -> &[Hold] {
        &self.holds
    }

    /// The oldest opt-out that already does what one of this hostname would. If there is one, the
    /// host is blocked, and to opt out again changes nothing.
    pub fn standing(&self, hostname: &str, subdomains: bool) -> Option<&OptOut> {
        self.standing_erasure(hostname, subdomains).map(Erasure::opt_out)
    }

    /// The erasure of that opt-out in one of its sites.
    pub fn standing_erasure(&self, hostname: &str, subdomains: bool) -> Option<&Erasure> {
        self.covering(hostname).find(|known| known.opt_out().subdomains() || !subdomains)
    }

    /// The erasures, one in each site, of the opt-out with just this hostname and breadth that has
    /// not been revoked.
    pub fn current<'a>(
        &'a self,
        hostname: &'a str,
        subdomains: bool,
    ) -> impl Iterator<Item = &'a Erasure> {
        self.covering(hostname).filter(move |it| it.opt_out().key() == (hostname, subdomains))
    }

    /// The erasure for a site in which the opt-out has no [current](Self::current) one.
    pub fn begin(&self, site: &str, opt_out: OptOut) -> Erasure {
        let is_earlier = |it: &&Erasure| it.site() == site && it.opt_out().key() == opt_out.key();
        let number = self.erasures.iter().filter(is_earlier).count() as u64;
        let mut erasure = Erasure::new(site, opt_out);
        erasure.number = number;
        erasure
    }

    /// The opt-outs to end so that a hostname is no longer blocked, the widest first. With
    /// `subdomains`, only the one that includes those.
    ///
    /// # Errors
    /// If there is none, or the opt-out of a name above it would still block the host.
    pub fn revocable(&self, hostname: &str, subdomains: bool) -> Result<Vec<OptOut>, Error> {
        let mut names = self.covering(hostname).map(|erasure| erasure.opt_out().hostname());
        if let Some(parent) = names.find(|name| *name != hostname) {
            return Err(Error::new(format!(
                "{hostname} is covered by the opt-out of {parent} and its subdomains, which can \
                 only be revoked as a whole"
            )));
        }
        let breadths = [true, false].into_iter().filter(|wide| *wide || !subdomains);
        let found: Vec<OptOut> = breadths
            .filter_map(|wide| Some(self.current(hostname, wide).next()?.opt_out().clone()))
            .collect();
        if !found.is_empty() {
            return Ok(found);
        }
        let own = self.erasures.iter().filter(|it| it.opt_out().hostname() == hostname);
        let revoked = own.filter_map(Erasure::revocation).map(Revocation::revoked).max();
        Err(Error::new(match (self.standing(hostname, false), revoked) {
            (Some(_), _) => format!("{hostname} has opted out alone, and not with its subdomains"),
            (None, Some(at)) => format!("the opt-out of {hostname} was revoked at {at:.0} already"),
            (None, None) => format!("{hostname} has not opted out, so there is nothing to revoke"),
        }))
    }

    /// A revocation as it must be applied here: the end of an opt-out with subdomains leaves its
    /// host blocked if that has a [current](Self::current) one of its own.
    pub fn confine(&self, revocation: &Revocation) -> Revocation {
        let mut confined = revocation.clone();
        confined.host_stays_blocked =
            revocation.subdomains() && self.current(revocation.hostname(), false).next().is_some();
        confined
    }

    /// The holds that keep an opt-out's log entries.
    pub fn holds_under<'a>(&'a self, opt_out: &'a OptOut) -> impl Iterator<Item = &'a Hold> {
        self.holds.iter().filter(|hold| opt_out.covers(&hold.hostname))
    }

    /// From when a duty must be carried out. `None` if it is done, waits for another, or a hold
    /// forbids it.
    pub fn due(&self, erasure: &Erasure, duty: Duty) -> Option<Timestamp> {
        erasure
            .owes(duty)
            .filter(|_| duty != Duty::DeleteEntries || !self.is_held(erasure.opt_out()))
    }

    /// The sites whose chains must record that a hold starts or ends: its own, and each in which it
    /// defers an erasure. `site` is the one that the hostname belongs to.
    ///
    /// # Errors
    /// If the entries are erased already, or there is no hold to end.
    pub fn sites_of_hold(
        &self,
        hostname: &str,
        site: &str,
        held: bool,
    ) -> Result<BTreeSet<String>, Error> {
        let known = self.holds.iter().find(|hold| hold.hostname == hostname);
        if held && self.covering(hostname).any(|erasure| erasure.entries_deleted) {
            return Err(Error::new(format!("the log entries of {hostname} are erased already")));
        }
        if !held && known.is_none() {
            return Err(Error::new(format!("there is no hold on {hostname}")));
        }
        let own = known.map_or(site, |hold| &hold.site);
        Ok(self.covering(hostname).map(Erasure::site).chain([own]).map(Into::into).collect())
    }

    /// The receipt of the opt-out that is [standing](Self::standing).
    pub fn receipt(&self, hostname: &str, subdomains: bool) -> Option<Receipt> {
        let standing = self.standing(hostname, subdomains)?;
        self.receipt_of(self.current(standing.hostname(), standing.subdomains()))
    }

    /// A receipt for each opt-out, [revoked](Receipt::revoked) ones too, oldest first.
    pub fn receipts(&self) -> Vec<Receipt> {
        let mut groups: BTreeMap<_, Vec<&Erasure>> = BTreeMap::new();
        for erasure in &self.erasures {
            let ended = erasure.revocation().map(|it| (it.received(), it.revoked()));
            groups.entry((erasure.opt_out().key(), ended)).or_default().push(erasure);
        }
        let mut receipts: Vec<Receipt> =
            groups.into_values().filter_map(|group| self.receipt_of(group)).collect();
        receipts.sort_by_key(|receipt| receipt.opt_out.received());
        receipts
    }

    /// Something is done once it is done in every site.
    fn receipt_of<'a>(&self, erasures: impl IntoIterator<Item = &'a Erasure>) -> Option<Receipt> {
        let erasures: Vec<&Erasure> = erasures.into_iter().collect();
        let opt_out = erasures.first()?.opt_out().clone();
        let revoked = erasures.first()?.revocation().map(Revocation::revoked);
        let last = |time: fn(&Erasure) -> Option<Timestamp>| {
            erasures.iter().try_fold(Timestamp::MIN, |last, erasure| Some(last.max(time(erasure)?)))
        };
        Some(Receipt {
            pages: erasures.iter().map(|erasure| erasure.pages()).sum(),
            content_erased: last(|erasure| erasure.content_erased),
            bytes_erased: last(|erasure| erasure.bytes_erased),
            log_erased: last(|erasure| erasure.log_erased),
            is_held: revoked.is_none() && self.is_held(&opt_out),
            revoked,
            next_duty: erasures
                .iter()
                .flat_map(|erasure| Duty::ALL.map(|duty| self.due(erasure, duty)))
                .flatten()
                .min(),
            opt_out,
        })
    }

    fn is_held(&self, opt_out: &OptOut) -> bool {
        self.holds_under(opt_out).next().is_some()
    }

    fn covering<'a, 'h>(
        &'a self,
        hostname: &'h str,
    ) -> impl Iterator<Item = &'a Erasure> + use<'a, 'h> {
        self.erasures.iter().filter(move |it| it.stands() && it.opt_out().covers(hostname))
    }
}
