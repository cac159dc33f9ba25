//! Running the engine again on the inputs in a log, to see that it gives the logged decisions.

mod compare;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use crate::base::revision::RULES;
use crate::base::{Digest, Revision, host};
use crate::engine::{Answer, Engine, Outcome};
use crate::log::{Event, Item, Record, Ruling, Snapshot};
use crate::reason::Code;
use crate::response::Body;
use crate::site::Site;

/// What the replay of one item came to.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Replayed {
    /// The item is no decision of the engine.
    NoDecision,
    /// The engine gives the same record.
    Same,
    /// It does not, or the log lacks an input. The text says how.
    Differs(String),
    /// The state is unknown here, since earlier entries were erased. The next snapshot restores it.
    Unknown,
    /// [Older rules](Record::revision) decided it, or what led to it, otherwise than these do. The
    /// text says how.
    OlderRules(String),
    /// A later release wrote it, or an entry before it.
    Later,
}

/// Replays the items of a [`Reader`](crate::log::Reader). It keeps one site in memory at a time.
#[derive(Debug, Default)]
pub struct Replay {
    engines: BTreeMap<Digest, Engine>,
    files: BTreeMap<Digest, Arc<[u8]>>,
    site: Option<Site>,
    /// The lapsed leases that the log has shown since its last decision.
    lost: Vec<Event>,
    /// The revision under which the state began: that of the chain's first record, or of the last
    /// snapshot taken in.
    began_under: Option<u32>,
    /// The highest revision in the chain so far.
    highest: u32,
}

impl Replay {
    /// Takes the next item of the log.
    pub fn step(&mut self, item: &Item) -> Replayed {
        match item {
            Item::Site(name) => {
                *self = Self {
                    engines: std::mem::take(&mut self.engines),
                    site: Some(Site::new(name)),
                    ..Self::default()
                }
            }
            Item::Profile(digest, profile) => {
                self.engines.extend(
                    Engine::for_inspection((**profile).clone())
                        .ok()
                        .map(|engine| (*digest, engine)),
                );
            }
            Item::File(digest, bytes) => drop(self.files.insert(*digest, bytes.clone())),
            Item::Entry(entry) => match entry.record() {
                Some(record) => return self.judge(record),
                None => self.forget(),
            },
            Item::Expired(_) => self.forget(),
            Item::Later(_) => {
                self.forget();
                return Replayed::Later;
            }
            Item::Anchor(_) | Item::Other => {}
        }
        Replayed::NoDecision
    }

    /// The state that the entries of the open chain have led to, if it is known.
    pub fn site(&self) -> Option<Site> {
        let mut site = self.site.clone()?;
        site.rules = self.began_under.unwrap_or(RULES);
        Some(site)
    }

    fn forget(&mut self) {
        self.site = None;
        self.lost.clear();
    }

    fn judge(&mut self, record: &Record) -> Replayed {
        let revision = record.revision();
        self.began_under.get_or_insert(revision.number);
        self.highest = self.highest.max(revision.number);
        // No honest crawler goes back to older rules, so to claim them after newer ones excuses
        // nothing.
        let has_other_rules = revision != Revision::current() && revision.number == self.highest;
        let is_older = has_other_rules && revision.number < RULES;
        let moved_to = has_other_rules.then(|| self.admit_moved_host(record)).flatten();
        match (self.replay(record, is_older), moved_to) {
            (Ok(Replayed::Same), Some(site)) => Replayed::OlderRules(format!(
                "the suffix list now gives {} to the site {site}",
                record.hostname()
            )),
            (Ok(replayed), _) => replayed,
            (Err(how), _) if is_older => Replayed::OlderRules(how),
            (Err(how), _) => Replayed::Differs(how),
        }
    }

    /// Keeps a host in the chain that another suffix list gave it to. Returns the site that ours
    /// gives it to, if another.
    fn admit_moved_host<'r>(&mut self, record: &'r Record) -> Option<&'r str> {
        let (site, task) = (self.site.as_mut()?, record.task()?);
        let has_moved = task.site() != site.name() && host::is_within(task.hostname(), site.name());
        has_moved.then(|| {
            site.admit(task.hostname());
            task.site()
        })
    }

    /// A snapshot stands in for erased entries, and for what older rules did. It cannot override
    /// any other state.
    fn take_snapshot(&mut self, snapshot: &Snapshot, revision: u32) -> Result<(), String> {
        if self.site.is_none() || self.began_under < Some(revision) {
            self.forget();
            let site = Site::deserialize(&snapshot.0)
                .map_err(|error| format!("the snapshot is invalid: {error}"))?;
            let mut site = site
                .with_files(|digest| self.files.get(&digest).cloned())
                .map_err(|it| it.to_string())?;
            // Else its next step would take a snapshot of its own.
            site.rules = RULES;
            (self.site, self.began_under) = (Some(site), Some(revision));
        }
        Ok(())
    }

    fn replay(&mut self, record: &Record, follows_log: bool) -> Result<Replayed, String> {
        if let Event::Snapshot(snapshot) = record.event() {
            return self
                .take_snapshot(snapshot, record.revision().number)
                .map(|()| Replayed::NoDecision);
        }
        let needed = |digest: Digest| {
            self.files
                .get(&digest)
                .cloned()
                .ok_or_else(|| format!("the control file {digest} is not in the log"))
        };
        let Some(site) = &mut self.site else {
            let is_decision = record.task().is_some()
                || matches!(record.event(), Event::OptOut(_) | Event::Revoked(_));
            return Ok(if is_decision { Replayed::Unknown } else { Replayed::NoDecision });
        };
        let engine = self
            .engines
            .get(&record.profile())
            .ok_or("the profile in force is not in the log, or has no token")?;
        let now = record.at();
        // The log has no content to compare. Its word is taken, since that can only keep less.
        let was_copy = record.reasons().iter().any(|reason| reason.code() == Code::Copy);
        let replayed: Vec<Record> = match record.event() {
            Event::Decision { task, verdict, .. } => {
                let mut task = task.clone();
                if let Some((digest, bytes)) = task.delivered_file() {
                    *bytes = Some(needed(digest)?);
                }
                let engine = engine.as_in(record);
                let tickets = site.tickets;
                let records = engine.decide(site, &task, now).into_parts().1.into_records();
                // The requests that were sent are the log's. Without them, no later entry could
                // come out the same.
                match verdict {
                    _ if !follows_log => {}
                    Ruling::Allow { ticket, .. } if site.tickets == tickets => {
                        site.tickets = ticket.saturating_sub(1);
                        site.on_request(&task, engine.profile().conduct(task.hostname()), now);
                    }
                    Ruling::Allow { .. } => {}
                    _ => {
                        site.leases.retain(|lease| lease.ticket <= tickets);
                        site.tickets = tickets;
                    }
                }
                records
            }
            Event::Response { task, ticket, observed, .. } => {
                let body =
                    observed.file().map(needed).transpose()?.map_or(Body::None, Body::Control);
                let (task, seen) = (task.clone(), observed.clone());
                let answer = Answer { task, ticket: *ticket, seen, body, was_copy };
                engine.settle(site, &answer, now).into_records()
            }
            Event::Review { task, .. } => {
                let step = if was_copy { Engine::drop_copy } else { Engine::review };
                step(engine, site, task, now).map(Outcome::into_records).unwrap_or_default()
            }
            Event::OptOut(logged) if logged.received() > now => {
                return Err("it is dated after its entry".into());
            }
            Event::OptOut(logged) => vec![engine.block(site, logged, now).1],
            Event::Corrected(correction) => {
                let taken = engine.correct(site, record.hostname(), correction.clone(), now);
                return taken.map(|_| Replayed::NoDecision).map_err(|error| error.to_string());
            }
            Event::Order(order) => {
                let _ = engine.enter(site, order, now);
                return Ok(Replayed::NoDecision);
            }
            Event::Revoked(logged) => vec![engine.revoke(site, logged, now)],
            // The rest are facts that the engine was told.
            event => {
                match event {
                    Event::Lost { .. } => self.lost.push(event.clone()),
                    Event::ClockSet(_) => site.rewind(now),
                    Event::Moved { .. } => site.forget(|hostname| hostname == record.hostname()),
                    Event::CarriedOver(carry) => {
                        let bytes = carry.file().map(needed).transpose()?;
                        (**carry).clone().with_bytes(bytes).apply(site, record.hostname());
                    }
                    _ => {}
                }
                return Ok(Replayed::NoDecision);
            }
        };

        let lost = std::mem::take(&mut self.lost);
        let Some((last, before)) = replayed.split_last() else {
            return Err("the engine sees nothing to do".into());
        };
        if !before.iter().map(Record::event).eq(&lost) {
            return Err("the log and the engine differ on which permissions have lapsed".into());
        }
        compare::difference(record, last).map_or(Ok(Replayed::Same), Err)
    }
}
