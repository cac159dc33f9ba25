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
use crate::store::tasks::{self, Group, Phase};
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
        let (mut status, mut waiting) =
            (Status { now: db.now()?, ..Status::default() }, Vec::new());
        let chosen = hostname.as_deref().map(|hostname| sites_of(db, hostname)).transpose()?;
        for site in chosen
            .as_ref()
            .map_or(vec![None], |sites| sites.iter().map(|site| Some(&**site)).collect())
        {
            tasks::each_group(db, site, status.now, |group| match is_shown(&group.host) {
                true => count(group, &mut status, &mut waiting),
                false => Ok(()),
            })?;
            for saved in sites::ever_paused(db, site)? {
                let site: Site = from_json(&saved)?;
                status.paused.extend(site.paused(status.now).filter(|it| is_shown(&it.host)));
            }
            sites::each_extent(db, site, |extent| {
                let due = Some(extent.due).filter(|due| *due < Timestamp::MAX);
                status.next_due =
                    status.next_due.into_iter().chain(due).min().map(|due| due.max(status.now));
                let rechecks = status.next_recheck.into_iter().chain(extent.recheck);
                status.next_recheck = rechecks.min().map(|due| due.max(status.now));
                status.log_entries += extent.entries;
                Ok(())
            })?;
        }
        explain_waits(db, waiting, &mut status)?;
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

/// `waiting` has each host with its site.
fn count(group: Group, status: &mut Status, waiting: &mut Vec<(String, Waiting)>) -> Result<()> {
    let Group { site, host, phase, reason, urls, pages, expired, first_due: until } = group;
    status.pages += pages;
    status.expired_pages += expired;
    let code = || reason.ok_or_else(|| Error::damaged("a task lacks its reason"));
    match phase {
        Phase::Answered => *status.answers.entry(code()?).or_default() += urls,
        Phase::Refused => *status.refused.entry(code()?).or_default() += urls,
        Phase::Queued => {
            status.queued += urls;
            match waiting.last_mut().map(|(_, last)| last).filter(|last| last.host == host) {
                Some(last) => (last.urls, last.until) = (last.urls + urls, last.until.min(until)),
                None => {
                    waiting.push((site, Waiting { host, urls, until, reason: None, cause: None }))
                }
            }
        }
    }
    Ok(())
}

fn explain_waits(
    db: &mut Db,
    mut hosts: Vec<(String, Waiting)>,
    status: &mut Status,
) -> Result<()> {
    for hosts in hosts.chunk_by_mut(|a, b| a.0 == b.0) {
        let saved = sites::schedule(db, &hosts[0].0)?;
        let schedule: Schedule = saved.as_deref().map(from_json).transpose()?.unwrap_or_default();
        for (_, waiting) in hosts {
            let (until, reason) = schedule.wait_of(&waiting.host);
            // A lane that is new or reopened learns of a pause only when a crawl asks about it.
            let pause = status.paused.iter().find(|paused| paused.host == waiting.host);
            let pause =
                pause.map(|it| it.until.unwrap_or(Timestamp::MAX)).filter(|it| *it >= until);
            let (until, reason) = pause.map_or((until, reason), |end| (end, Some(Code::Paused)));
            let reason = reason.filter(|_| until >= waiting.until).unwrap_or(Code::Retry);
            waiting.until = waiting.until.max(until).max(status.now);
            waiting.reason = (waiting.until > status.now).then_some(reason);
        }
    }
    status.waiting_hosts = hosts.len() as u64;
    hosts.sort_by_key(|(_, waiting)| waiting.until);
    hosts.truncate(LISTED);
    add_causes(db, &mut hosts)?;
    status.waiting = hosts.into_iter().map(|(_, waiting)| waiting).collect();
    Ok(())
}

fn add_causes(db: &mut Db, hosts: &mut [(String, Waiting)]) -> Result<()> {
    for name in BTreeSet::from_iter(hosts.iter().map(|(site, _)| site.clone())) {
        let site: Site = from_json(&sites::load(db, &name)?.state)?;
        for (_, waiting) in hosts.iter_mut().filter(|(site, _)| *site == name) {
            waiting.cause = site.network_error(&waiting.host).map(String::from);
        }
    }
    Ok(())
}
