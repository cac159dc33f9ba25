//! Running the engine again on the inputs in a log, to see that it gives the logged decisions.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Deserialize;

use super::Engine;
use super::observation::Body;
use super::site::Site;
use super::ticket::Answer;
use crate::log::{Digest, Event, Item, Record, Ruling};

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
}

/// Replays the items of a [`Reader`](crate::log::Reader). It keeps one site in memory at a time.
#[derive(Debug, Default)]
pub struct Replay {
    engines: BTreeMap<Digest, Engine>,
    files: BTreeMap<Digest, Arc<[u8]>>,
    site: Option<Site>,
    /// The lapsed leases that the log has shown since its last decision.
    lost: Vec<Event>,
}

impl Replay {
    /// Takes the next item of the log.
    pub fn step(&mut self, item: &Item) -> Replayed {
        match item {
            Item::Site(name) => {
                self.site = Some(Site::new(name));
                self.files.clear();
                self.lost.clear();
            }
            Item::Profile(digest, profile) => {
                self.engines.extend(Engine::for_inspection((**profile).clone()).ok().map(|engine| (*digest, engine)));
            }
            Item::File(digest, bytes) => drop(self.files.insert(*digest, bytes.clone())),
            Item::Entry(entry) => match entry.record() {
                Some(record) => return self.replay(record).unwrap_or_else(Replayed::Differs),
                None => {
                    self.site = None;
                    self.lost.clear();
                }
            },
            Item::Other => {}
        }
        Replayed::NoDecision
    }

    fn replay(&mut self, record: &Record) -> Result<Replayed, String> {
        let file = |digest: Digest| self.files.get(&digest).cloned();
        let needed =
            |digest: Digest| file(digest).ok_or_else(|| format!("the control file {digest} is not in the log"));
        if let Event::Snapshot(snapshot) = record.event() {
            // A snapshot stands in for erased entries. It cannot override a state that is known.
            if self.site.is_none() {
                let site =
                    Site::deserialize(&snapshot.0).map_err(|error| format!("the snapshot is invalid: {error}"))?;
                self.site = Some(site.with_files(file).map_err(|error| error.to_string())?);
            }
            return Ok(Replayed::NoDecision);
        }
        let Some(site) = &mut self.site else {
            let is_decision = record.task().is_some() || matches!(record.event(), Event::OptOut(_));
            return Ok(if is_decision { Replayed::Unknown } else { Replayed::NoDecision });
        };
        let engine =
            self.engines.get(&record.profile()).ok_or("the profile in force is not in the log, or has no token")?;
        let now = record.at();
        let replayed: Vec<Record> = match record.event() {
            Event::Decision { task, allows_private, .. } => {
                let mut task = task.clone();
                if let Some((digest, bytes)) = task.delivered_file() {
                    *bytes = Some(needed(digest)?);
                }
                let engine = Engine { allows_private: *allows_private, ..engine.clone() };
                engine.decide(site, &task, now).into_parts().1.records
            }
            Event::Response { task, ticket, observed, .. } => {
                let body = observed.file().map(needed).transpose()?.map_or(Body::None, Body::Control);
                let answer = Answer { task: task.clone(), ticket: *ticket, seen: observed.clone(), body };
                engine.settle(site, &answer, now).effects.records
            }
            Event::Review { task, .. } => {
                engine.review(site, task, now).map(|outcome| outcome.effects.records).unwrap_or_default()
            }
            Event::OptOut(logged) => {
                let opted_out = engine.opt_out(site, logged.hostname(), logged.subdomains(), now);
                vec![opted_out.map_err(|error| error.to_string())?.1]
            }
            Event::Lost { .. } => {
                self.lost.push(record.event().clone());
                return Ok(Replayed::NoDecision);
            }
            _ => return Ok(Replayed::NoDecision),
        };

        let lost = std::mem::take(&mut self.lost);
        let Some((last, before)) = replayed.split_last() else { return Err("the engine sees nothing to do".into()) };
        if !before.iter().map(Record::event).eq(&lost) {
            return Err("the log and the engine differ on which permissions have lapsed".into());
        }
        if last.hostname() != record.hostname() || last.at() != now || last.event() != record.event() {
            let (logged, replayed) = (summary(record), summary(last));
            return Err(if logged == replayed {
                format!(
                    "the log and the engine both say {logged}, with other details: {}",
                    crate::json::write(last.event())
                )
            } else {
                format!("the log says {logged}; the engine says {replayed}")
            });
        }
        Ok(Replayed::Same)
    }
}

fn summary(record: &Record) -> String {
    let codes: Vec<&str> = record.reasons().iter().map(|reason| reason.code().as_str()).collect();
    let result = match record.event() {
        Event::Decision { verdict: Ruling::Allow { ticket, deadline }, .. } => {
            format!("allow as {ticket} until {deadline}")
        }
        Event::Decision { verdict: Ruling::Delay { until }, .. } => format!("wait until {until}"),
        Event::Decision { verdict: Ruling::Deny, .. } => "deny".into(),
        Event::Decision { verdict: Ruling::FetchFirst, .. } => "fetch a control file first".into(),
        Event::Response { kept, wait, .. } => {
            format!(
                "keep {} and wait until {}",
                kept.as_str(),
                wait.as_ref().and_then(|wait| wait.until()).unwrap_or(record.at())
            )
        }
        Event::Review { kept, .. } => format!("keep {}", kept.as_str()),
        event => crate::json::write(event),
    };
    format!("{result} [{}]", codes.join(", "))
}
