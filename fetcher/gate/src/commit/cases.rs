//! The chain of cases, which is all that the state keeps of them.

use std::collections::BTreeSet;

use knigge_policy::erasure::{Act, Case, Cases, Step};
use knigge_policy::log::{CASES_CHAIN, Event};

use super::Transaction;
use crate::error::Result;
use crate::store::{Db, log};

pub(crate) fn cases(db: &mut Db) -> Result<Cases> {
    let mut steps = Vec::new();
    log::each_record(db, CASES_CHAIN, |_, record| {
        if let Event::Case(step) = record.event() {
            steps.push((**step).clone());
        }
    })?;
    Ok(Cases::from_iter(steps))
}

impl Transaction<'_> {
    /// Comes before the lock on any site, as the order of the names demands.
    pub fn lock_cases(&mut self) -> Result<()> {
        self.lock_all(&BTreeSet::from([CASES_CHAIN.into()]))
    }

    /// Records what was done, if that was for a case.
    pub fn note_case(&mut self, case: &Case, hostname: &str, act: Act) -> Result<()> {
        match case.id() {
            Some(_) => self.log_step(self.engine.step(case, hostname, act, self.now)),
            None => Ok(()),
        }
    }

    pub fn log_step(&mut self, step: Step) -> Result<()> {
        self.on_site(CASES_CHAIN, |tx, chain| tx.log(chain, &tx.engine.record_step(step, tx.now)))
    }
}
