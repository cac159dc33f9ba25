//! A run of 429 and 503 answers across a domain's hostnames, which shows that they share a server.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::json::is_default;
use crate::base::{Timestamp, short_digest};
use crate::profile::Conduct;
use crate::reason::{Code, Reason, status_reason};
use crate::response::Observation;
use crate::task::Task;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct OverloadRun {
    #[serde(skip_serializing_if = "is_default")]
    answers: u32,
    /// Stands for the hostname that has given them all. One alone rests exactly as long as it asks.
    #[serde(skip_serializing_if = "is_default")]
    sole_host: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    rest: Option<Reason>,
}

impl OverloadRun {
    /// Takes in an answer, and returns the domain's rest that it starts.
    pub fn on_response(
        &mut self,
        task: &Task,
        seen: &Observation,
        conduct: &Conduct,
        now: Timestamp,
    ) -> Option<Reason> {
        self.rest = self.wait(now);
        let (limit, status) = (conduct.domain_run()?, seen.status()?);
        if !matches!(status, 429 | 503) {
            // A limit on requests often spares the control files.
            if !task.kind().is_control() {
                self.end_run();
            }
            return None;
        }
        // Requests that were under way when a rest began only prolong it.
        if self.rest.is_none() {
            let host = Some(short_digest(task.hostname()));
            self.sole_host = host.filter(|_| self.answers == 0 || self.sole_host == host);
            self.answers = self.answers.saturating_add(1);
            if self.answers < limit || self.sole_host.is_some() {
                return None;
            }
        }
        let rest = status_reason(Code::DomainRest, status).lasting(now + conduct.domain_rest());
        self.answers = 0;
        self.rest(&rest);
        Some(rest)
    }

    pub fn end_run(&mut self) {
        (self.answers, self.sole_host) = (0, None);
    }

    pub fn wait(&self, now: Timestamp) -> Option<Reason> {
        self.rest.as_ref().filter(|rest| rest.until() > Some(now)).cloned()
    }

    /// Starts a rest, unless a longer one is running.
    pub fn rest(&mut self, rest: &Reason) {
        self.rest = self.rest.take().into_iter().chain([rest.clone()]).max_by_key(Reason::until);
    }

    pub fn rewind(&mut self, ahead: Duration) {
        self.rest = self.rest.take().map(|rest| rest.earlier_by(ahead));
    }
}
