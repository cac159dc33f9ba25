//! What a state holds, what it waits for, and what is due.

use std::collections::{BTreeMap, BTreeSet};

use knigge_policy::erasure::{Ledger, Order, Receipt};
use knigge_policy::schedule::Schedule;
use knigge_policy::{Code, Paused, Site, Timestamp, host};
use serde::Serialize;

use super::cases::{OpenCase, open_cases};
use super::sites_of;
use crate::commit::State;
use crate::error::{Error, Result};
use crate::store::tallies::{self, Count};
use crate::store::tasks::{self, Phase};
use crate::store::{Db, Mode, erasures, from_json, holds, orders, sites};

/// How many waiting hosts are listed.
const LISTED: usize = 100;

/// A state at one instant.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The instant.
    pub now: Timestamp,
    /// Stored pages.
    pub pages: u64,
    /// Stored pages that have expired and wait for a purge.
    pub expired_pages: u64,
    /// URLs that wait for their first request or a retry.
    pub queued: u64,
    /// The other requested URLs, by what their last answer came to.
    pub answers: BTreeMap<Code, u64>,
    /// URLs that are refused at present, by the deciding reason.
    pub refused: BTreeMap<Code, u64>,
    /// How many hosts have queued URLs.
    pub waiting_hosts: u64,
    /// The first hundred of them to come up.
    pub waiting: Vec<Waiting>,
    /// When the next URL comes up, revisits included.
    pub next_due: Option<Timestamp>,
    /// When control files are next read again for the sake of stored pages.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_recheck: Option<Timestamp>,
    /// Entries in the log. For one host, those of the whole sites that hold it.
    pub log_entries: u64,
    /// Opt-outs, oldest first.
    pub opt_outs: Vec<Receipt>,
    /// Hosts that the operator has paused.
    pub paused: Vec<Paused>,
    /// Opt-outs that were revoked, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub revoked: Vec<Receipt>,
    /// Hostnames under a hold.
    pub holds: Vec<String>,
    /// Erasures of single pages that are under way, and restrictions that stand, by deadline.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub orders: Vec<Order>,
    /// The open cases, by deadline.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<OpenCase>,
}

/// A host with queued URLs.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Waiting {
    /// Its name.
    pub host: String,
    /// How many URLs.
    pub urls: u64,
    /// When the engine is next asked about one.
    pub until: Timestamp,
    /// What holds it back, if anything does.
    pub reason: Option<Code>,
    /// Why it gave no answer, in the client's words, such as `connection refused`.
    pub cause: Option<String>,
}

pub(crate) fn status(state: &mut State, host: Option<&str>) -> Result<Status> {
    let hostname = host.map(host::parse_hostname).transpose()?;
    let is_shown =
        |name: &str| hostname.as_deref().is_none_or(|parent| host::is_within(name, parent));
    let _ = state.check_clock().inspect_err(|doubt| tracing::warn!("{doubt}"));
    state.db.transaction(Mode::Read, |db| {
        let mut status = Status { now: db.now()?, ..Status::default() };
        let waiting = match &hostname {
            Some(hostname) => of_host(db, hostname, &mut status)?,
            None => of_all(db, &mut status)?,
        };
        list(db, waiting, &mut status)?;
        let ledger = Ledger::new(erasures::all(db)?, holds::all(db)?);
        status.opt_outs = ledger.receipts();
        status.opt_outs.retain(|receipt| {
            is_shown(receipt.opt_out.hostname())
                || hostname.as_ref().is_some_and(|name| receipt.opt_out.covers(name))
        });
        status.revoked = status.opt_outs.extract_if(.., |it| it.revoked.is_some()).collect();
        status.holds = ledger
            .holds()
            .iter()
            .map(|hold| hold.hostname.clone())
            .filter(|it| is_shown(it))
            .collect();
        status.orders = orders::unfinished(db)?.into_iter().map(|row| row.saved).collect();
        status.orders.retain(|order| is_shown(&order.hostname));
        status.orders.sort_by_key(|order| order.due);
        status.cases = open_cases(db, (&ledger, &status.orders), is_shown, status.now)?;
        Ok(status)
    })
}

/// Hosts with queued URLs, each after its site.
type Hosts = Vec<(String, Waiting)>;

/// Reads the tallies, and no more sites than it takes to find the first hosts to come up.
fn of_all(db: &mut Db, status: &mut Status) -> Result<Hosts> {
    let (tally, outlook) = (tallies::read(db)?, sites::outlook(db)?);
    tally.urls().try_for_each(|(phase, reason, urls)| status.count(phase, reason, urls))?;
    (status.pages, status.expired_pages) =
        (tally.get(Count::Pages), tasks::count_expired(db, status.now)?);
    (status.log_entries, status.waiting_hosts) =
        (tally.get(Count::Entries), tally.get(Count::WaitingHosts));
    status.note_due(outlook.due.unwrap_or(Timestamp::MAX), outlook.recheck);
    status.paused = paused(db, None, status.now)?;
    let (mut hosts, mut last) = (Hosts::new(), (Timestamp::MIN, String::new()));
    // No host comes up before its site.
    while hosts.iter().filter(|it| it.1.until <= last.0.max(status.now)).count() < LISTED {
        let batch = sites::waiting(db, (last.0, &last.1), LISTED as u64)?;
        let Some(end) = batch.last() else { break };
        last = (end.due, end.site.clone());
        let lanes = batch.iter().flat_map(|site| {
            site.queued.0.values().flat_map(|lanes| lanes.keys().map(|lane| (&*site.site, *lane)))
        });
        let mut firsts = tasks::first_queued(db, lanes)?.into_iter();
        for site in batch {
            let schedule = from_json(&site.schedule)?;
            for (host, lanes) in site.queued.0 {
                let until = firsts.by_ref().take(lanes.len()).fold(Timestamp::MAX, Timestamp::min);
                hosts.push((
                    site.site.clone(),
                    status.wait(&schedule, host, lanes.values().sum(), until),
                ));
            }
        }
        keep_first(&mut hosts);
    }
    Ok(hosts)
}

/// Counts the rows of a host and of those under it.
fn of_host(db: &mut Db, hostname: &str, status: &mut Status) -> Result<Hosts> {
    let (sites, mut hosts) = (sites_of(db, hostname)?, Hosts::new());
    for site in &sites {
        let mut paused = paused(db, Some(site), status.now)?;
        status.paused.extend(paused.extract_if(.., |it| host::is_within(&it.host, hostname)));
    }
    for site in sites {
        let Some(extent) = sites::extent(db, &site)? else { continue };
        status.note_due(extent.due, extent.recheck);
        status.log_entries += extent.entries;
        let mut groups = tasks::groups(db, &site, status.now)?;
        groups.retain(|group| host::is_within(&group.host, hostname));
        for group in &groups {
            status.count(group.phase, group.reason, group.urls)?;
            status.pages += group.pages;
            status.expired_pages += group.expired;
        }
        groups.retain(|group| group.phase == Phase::Queued);
        let schedule = from_json(&extent.schedule)?;
        for groups in groups.chunk_by(|a, b| a.host == b.host) {
            let urls = groups.iter().map(|group| group.urls).sum();
            let until = groups.iter().fold(Timestamp::MAX, |first, it| first.min(it.first_due));
            hosts.push((site.clone(), status.wait(&schedule, groups[0].host.clone(), urls, until)));
        }
    }
    status.waiting_hosts = hosts.len() as u64;
    Ok(hosts)
}

fn paused(db: &mut Db, site: Option<&str>, now: Timestamp) -> Result<Vec<Paused>> {
    let mut paused = Vec::new();
    for saved in sites::with_pauses(db, site)? {
        paused.extend(from_json::<Site>(&saved)?.paused(now));
    }
    Ok(paused)
}

impl Status {
    fn count(&mut self, phase: Phase, reason: Option<Code>, urls: u64) -> Result<()> {
        let code = || reason.ok_or_else(|| Error::damaged("a task lacks its reason"));
        *match phase {
            Phase::Answered => self.answers.entry(code()?).or_default(),
            Phase::Refused => self.refused.entry(code()?).or_default(),
            Phase::Queued => &mut self.queued,
        } += urls;
        Ok(())
    }

    fn note_due(&mut self, due: Timestamp, recheck: Option<Timestamp>) {
        let first = |known: Option<Timestamp>, new| known.into_iter().chain(new).min();
        let due = Some(due).filter(|due| *due < Timestamp::MAX);
        self.next_due = first(self.next_due, due).map(|due| due.max(self.now));
        self.next_recheck = first(self.next_recheck, recheck).map(|due| due.max(self.now));
    }

    /// `first` is when the first of the host's queued URLs is due.
    fn wait(&self, schedule: &Schedule, host: String, urls: u64, first: Timestamp) -> Waiting {
        let (until, reason) = schedule.wait_of(&host);
        // A lane that is new or reopened learns of a pause only when a crawl asks about it.
        let pause = self.paused.iter().find(|paused| paused.host == host);
        let pause = pause.map(|it| it.until.unwrap_or(Timestamp::MAX)).filter(|it| *it >= until);
        let (until, reason) = pause.map_or((until, reason), |end| (end, Some(Code::Paused)));
        let reason = reason.filter(|_| until >= first).unwrap_or(Code::Retry);
        let until = first.max(until).max(self.now);
        Waiting { host, urls, until, reason: (until > self.now).then_some(reason), cause: None }
    }
}

fn keep_first(hosts: &mut Hosts) {
    hosts.sort_by(|(a, x), (b, y)| (x.until, a, &x.host).cmp(&(y.until, b, &y.host)));
    hosts.truncate(LISTED);
}

fn list(db: &mut Db, mut hosts: Hosts, status: &mut Status) -> Result<()> {
    keep_first(&mut hosts);
    let names = Vec::from_iter(BTreeSet::from_iter(hosts.iter().map(|(site, _)| site.as_str())));
    let saved = sites::load_all(db, &names)?;
    let states = saved.iter().map(|row| from_json::<Site>(&row.state));
    let states = BTreeMap::from_iter(names.into_iter().zip(states.collect::<Result<Vec<_>>>()?));
    let explained = |(site, waiting): &(String, Waiting)| {
        let cause = states[site.as_str()].network_error(&waiting.host).map(String::from);
        Waiting { cause, ..waiting.clone() }
    };
    status.waiting = hosts.iter().map(explained).collect();
    Ok(())
}
