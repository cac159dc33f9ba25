//! What another profile would do to the stored pages.

use std::collections::BTreeMap;

use knigge_policy::{Code, Outcome, Store, Timestamp};
use serde::Serialize;

use super::{Options, State};
use crate::error::Result;
use crate::store::tasks::Choice;
use crate::store::{Mode, sites};

/// What a change of profile costs, from [`Gate::preview`](crate::Gate::preview).
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Preview {
    /// Pages that are deleted and go on the removals feed, by the reason.
    pub deleted: BTreeMap<Code, u64>,
    /// Pages that keep only their title and description, and go on the feed for the rest.
    pub reduced: u64,
    /// Pages that stay, but lose a field or have their contact details masked.
    pub trimmed: u64,
}

impl Preview {
    /// `None` if `options` ask for the profile that the state has.
    pub(crate) fn of(state: &mut State, options: &Options) -> Result<Option<Self>> {
        // Any transaction takes up what another process has changed.
        state.read(|_| Ok(()))?;
        let engine = options.engine(Some(state.profile()))?;
        if engine.profile() == state.profile() {
            return Ok(None);
        }
        let (mut preview, now) = (Self::default(), state.check_clock()?);
        let names = state.db.transaction(Mode::Read, sites::names)?;
        // One long read would hold up the erasure of an opt-out.
        for names in names.chunks(100) {
            state.read(|tx| {
                names.iter().try_for_each(|name| {
                    let mut site = tx.load(&[name])?.remove(0);
                    tx.each_task(&mut site, Choice::Stored(None, Timestamp::MAX), |_, site, row| {
                        let outcome = engine.review(&mut site.state, &row.task, now);
                        outcome.iter().for_each(|outcome| preview.count(outcome));
                        Ok(())
                    })
                })
            })?;
        }
        Ok(Some(preview))
    }

    fn count(&mut self, outcome: &Outcome) {
        let is_trimmed = outcome.reasons().iter().any(|it| it.code() == Code::ProfileTrimmed);
        match outcome.removal() {
            Some(removal) if removal.keep() == Store::None => {
                *self.deleted.entry(removal.reason()).or_default() += 1
            }
            Some(_) => self.reduced += 1,
            None => self.trimmed += u64::from(is_trimmed),
        }
    }
}
