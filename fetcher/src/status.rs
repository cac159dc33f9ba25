//! What a state holds, what it waits for, and what is due.

use std::collections::BTreeMap;

use knigge_policy::{Code, Timestamp, host};
use serde::Serialize;

use crate::State;
use crate::erase::{Receipt, receipts};
use crate::error::{Error, Result};
use crate::step::Schedule;
use crate::store::{Db, Mode, params};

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
    /// Entries in the log. For one host, those of its whole site.
    pub log_entries: u64,
    /// Opt-outs, oldest first.
    pub opt_outs: Vec<Receipt>,
    /// Hostnames under a hold.
    pub holds: Vec<String>,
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
}

impl State {
    /// The status of everything, or of one host and those under it. No master key is needed.
    ///
    /// # Errors
    /// If `host` is no hostname, or the store cannot be read.
    pub fn status(&mut self, host: Option<&str>) -> Result<Status> {
        let hostname = host.map(host::parse_hostname).transpose()?;
        let site = hostname.as_deref().map(host::site);
        let is_shown = |name: &str| hostname.as_deref().is_none_or(|parent| host::is_within(name, parent));
        self.db.transaction(Mode::Read, |db| {
            let mut status = Status { now: db.now()?, ..Status::default() };
            count_tasks(db, site, is_shown, &mut status)?;
            explain_waits(db, &mut status)?;
            let sql = "SELECT due, entries FROM sites WHERE site = COALESCE($1, site)";
            db.each(sql, params![site], |row| {
                let due = Some(row.get(0)?).filter(|due| *due < Timestamp::MAX);
                status.next_due = status.next_due.into_iter().chain(due).min().map(|due| due.max(status.now));
                row.get::<u64>(1).map(|entries| status.log_entries += entries)
            })?;
            status.opt_outs = receipts(db, site)?;
            status.opt_outs.retain(|receipt| {
                is_shown(receipt.opt_out.hostname())
                    || hostname.as_ref().is_some_and(|name| receipt.opt_out.covers(name))
            });
            status.holds = db.column("SELECT host FROM holds ORDER BY host", &[])?;
            status.holds.retain(|name| is_shown(name));
            Ok(status)
        })
    }
}

fn count_tasks(db: &mut Db, site: Option<&str>, is_shown: impl Fn(&str) -> bool, status: &mut Status) -> Result<()> {
    // Grouping by the site first follows the primary key, so a large queue is not sorted as a whole.
    let sql =
        "SELECT host, phase, reason, COUNT(*), COUNT(expires), COUNT(CASE WHEN expires <= $2 THEN 1 END), MIN(due)
        FROM tasks WHERE site = COALESCE($1, site) GROUP BY site, host, phase, reason ORDER BY site, host";
    db.each(sql, params![site, status.now], |row| {
        let (hostname, urls): (&str, u64) = (row.get(0)?, row.get(3)?);
        if !is_shown(hostname) {
            return Ok(());
        }
        status.pages += row.get::<u64>(4)?;
        status.expired_pages += row.get::<u64>(5)?;
        let code = || {
            let name: &str = row.get(2)?;
            Code::ALL.iter().copied().find(|code| code.as_str() == name).ok_or_else(|| Error::damaged(name))
        };
        match row.get(1)? {
            "answered" => *status.answers.entry(code()?).or_default() += urls,
            "refused" => *status.refused.entry(code()?).or_default() += urls,
            _ => {
                status.queued += urls;
                let until: Timestamp = row.get(6)?;
                match status.waiting.last_mut().filter(|last| last.host == hostname) {
                    Some(last) => (last.urls, last.until) = (last.urls + urls, last.until.min(until)),
                    None => status.waiting.push(Waiting { host: hostname.into(), urls, until, reason: None }),
                }
            }
        }
        Ok(())
    })
}

fn explain_waits(db: &mut Db, status: &mut Status) -> Result<()> {
    for hosts in status.waiting.chunk_by_mut(|a, b| host::site(&a.host) == host::site(&b.host)) {
        let sql = "SELECT schedule FROM sites WHERE site = $1";
        let schedules = db.query(sql, params![host::site(&hosts[0].host)], |row| row.json(0))?;
        let schedule: Schedule = schedules.into_iter().next().unwrap_or_default();
        for waiting in hosts {
            let hold = schedule.hold_on(&waiting.host);
            let reason = hold.reason.filter(|_| hold.until >= waiting.until).unwrap_or(Code::Retry);
            waiting.until = waiting.until.max(hold.until).max(status.now);
            waiting.reason = (waiting.until > status.now).then_some(reason);
        }
    }
    status.waiting_hosts = status.waiting.len() as u64;
    status.waiting.sort_by_key(|waiting| waiting.until);
    status.waiting.truncate(LISTED);
    Ok(())
}
