//! Telling an outage of our own from a site's, by how other sites fare.
//!
//! This is the only step that looks across sites. Its ruling stands in the response's record, so a
//! replay needs nothing of it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use crate::base::Timestamp;
use crate::profile::Conduct;
use crate::response::{Excuse, Observation};
use crate::site::{Attempt, Standing};

/// The outage is taken for ours once this many sites that used to answer are out of reach.
const ANSWERING_SITES: usize = 3;

/// The same with new sites among them, of which any list holds some dead ones in a row.
const ANY_SITES: usize = 20;

/// So many new sites are taken for dead if nothing at all has answered yet.
const FEW_SITES: usize = 3;

/// How often a host gets the benefit of the doubt while nothing shows whose fault it is.
const DOUBTS: u32 = 3;

const LEAST_PROBE_GAP: Duration = Duration::from_secs(1);

/// An outage of the crawler's own network or proxy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Outage {
    /// When it was noticed.
    pub since: Timestamp,
    /// When a request last failed of it.
    pub latest: Timestamp,
    /// The client's words for that failure. Escape them before you show them.
    pub cause: String,
    /// Whether the only evidence is that several sites are out of reach and none answers.
    pub is_presumed: bool,
}

/// What one process has seen of its own network. Keep it in memory, one for each route, and pass
/// it to [`Engine::settle_watched`](crate::Engine::settle_watched).
///
/// An [unreached](crate::Response::unreached) host is excused if it answered last time, or is new
/// and nothing has answered since its request began. It is charged once it fails again although a
/// request in between was answered, and at the fourth failure at the latest. While several such
/// sites fail and none answers, the outage is ours and every host is excused.
#[derive(Debug, Clone, Default)]
pub struct OutageWatch {
    /// When the latest request began that was answered.
    witness: Option<Timestamp>,
    /// The sites that are out of reach since the last answer, and whether each used to answer.
    unreached: BTreeMap<String, bool>,
    outage: Option<Outage>,
    last_probe: Timestamp,
    longest_probe_gap: Duration,
}

impl OutageWatch {
    /// The outage that lasts, if one does.
    pub fn outage(&self) -> Option<&Outage> {
        self.outage.as_ref()
    }

    /// While an outage lasts, how long until the next single request should try the network.
    pub fn next_probe(&self, now: Timestamp) -> Option<Duration> {
        // So the crawl idles for at most a quarter longer than the outage lasted.
        let gap = self.last_probe.since(self.outage.as_ref()?.since) / 4;
        let gap = gap.min(self.longest_probe_gap).max(LEAST_PROBE_GAP);
        Some(if now < self.last_probe {
            Duration::ZERO
        } else {
            (self.last_probe + gap).since(now)
        })
    }

    /// Takes in that such a request was permitted.
    pub fn on_probe(&mut self, now: Timestamp) {
        self.last_probe = now;
    }

    /// Takes in the end of a request, and says whether it is excused.
    pub(super) fn rule(
        &mut self,
        site: &str,
        attempt: Attempt,
        seen: &Observation,
        conduct: &Conduct,
        now: Timestamp,
    ) -> Option<Excuse> {
        // The clock may have been set back.
        self.witness = self.witness.min(Some(now));
        self.outage.iter_mut().for_each(|outage| outage.since = outage.since.min(now));
        // What was under way when the outage began says nothing of its end.
        let is_straggler = self.outage.as_ref().is_some_and(|it| attempt.start <= it.since);
        if seen.status().is_some() {
            self.witness = self.witness.max(Some(attempt.start));
            self.unreached.clear();
            self.outage.take_if(|outage| outage.is_presumed || !is_straggler);
            return None;
        }
        let (cause, longest) = (seen.network_error()?, conduct.own_outage()?);
        let (is_excused, is_outage) = match seen.plea() {
            None if is_straggler => return (attempt.doubts < DOUBTS).then_some(Excuse::InFlight),
            None => {
                // A refusal or an unknown name has come over the network too.
                self.outage = None;
                return None;
            }
            Some(Excuse::Unreached) if self.outage.is_none() => self.weigh_doubt(site, attempt),
            // It may be this very page that brings the proxy down.
            Some(Excuse::InFlight) => (attempt.doubts < DOUBTS, true),
            Some(_) => (true, true),
        };
        if is_outage {
            let earlier = self.outage.take();
            if earlier.is_none() {
                self.last_probe = now;
            }
            let is_presumed = seen.plea() == Some(Excuse::Unreached)
                && earlier.as_ref().is_none_or(|earlier| earlier.is_presumed);
            let since = earlier.map_or(now, |earlier| earlier.since);
            self.outage = Some(Outage { since, latest: now, cause: cause.into(), is_presumed });
            self.longest_probe_gap = longest;
        }
        let is_borne_out = is_outage && seen.plea() == Some(Excuse::Unreached);
        if is_borne_out { Some(Excuse::InOutage) } else { seen.plea().filter(|_| is_excused) }
    }

    /// Whether an unreached host is excused, and whether it makes the outage ours.
    fn weigh_doubt(&mut self, site: &str, attempt: Attempt) -> (bool, bool) {
        let Attempt { start, standing, doubts, last_end } = attempt;
        let was_up_meanwhile = self.witness > Some(start);
        let is_suspect = match standing {
            Standing::Answering => true,
            Standing::New => !was_up_meanwhile,
            Standing::Silent => false,
        };
        if !is_suspect || doubts > 0 && self.witness > last_end {
            return (false, false);
        }
        if !was_up_meanwhile && self.unreached.len() < ANY_SITES {
            *self.unreached.entry(site.into()).or_default() |= standing == Standing::Answering;
        }
        // Without any answer so far, a few dead hosts are as likely as a dead network.
        if standing == Standing::New && self.witness.is_none() && self.unreached.len() <= FEW_SITES
        {
            return (false, false);
        }
        let answering = self.unreached.values().filter(|used_to| **used_to).count();
        let is_outage = answering >= ANSWERING_SITES || self.unreached.len() >= ANY_SITES;
        (is_outage || doubts < DOUBTS, is_outage)
    }
}
