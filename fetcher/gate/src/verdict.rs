//! Asking about one URL.

use std::sync::Arc;
use std::time::Duration;

use knigge_policy::{Reason, Response, Scope, Site, Task, Timestamp, Url, host};

use crate::commit::{Reply, State, Transaction};
use crate::error::Result;
use crate::permit::Permit;
use crate::shared::Shared;
use crate::store::{Db, Mode, inbox};
use crate::upkeep;

/// The answer of [`Gate::ask`](crate::Gate::ask). The enum is exhaustive, since a wildcard arm
/// would ignore a new duty.
#[derive(Debug)]
#[must_use]
pub enum Verdict {
    /// Send this request: for the URL itself, or for a control file that comes first.
    Go(Permit),
    /// Ask again later. That may be days, as for a page whose revisit is not due.
    Wait(Wait),
    /// Do not request the URL. The deciding reason is first.
    No(Vec<Reason>),
}

/// When to ask again, and why.
#[derive(Debug, Clone)]
pub struct Wait {
    until: Timestamp,
    duration: Duration,
    reasons: Vec<Reason>,
}

impl Wait {
    /// When to ask again, by the state's clock. In PostgreSQL that is the server's.
    pub fn until(&self) -> Timestamp {
        self.until
    }

    /// How long that was from the moment of asking.
    pub fn duration(&self) -> Duration {
        self.duration
    }

    /// Why, with the longest wait first.
    pub fn reasons(&self) -> &[Reason] {
        &self.reasons
    }
}

pub(crate) fn ask(shared: &Arc<Shared>, url: &Url) -> Result<Verdict> {
    let state = &mut *shared.state();
    shared.commit_answers(state)?;
    let now = state.db.transaction(Mode::Read, Db::now)?;
    if upkeep::is_due(state.last_upkeep, now) {
        upkeep::prepare(state)?;
        // A crash may have come between a commit and the delivery of its mail.
        let sites = state.db.transaction(Mode::Read, |db| inbox::sites(db, u32::MAX.into()))?;
        state.deliver_mail(sites)?;
        upkeep::run(state)?;
        state.last_upkeep = Some(now);
    }
    if host::hostname(url).is_empty() {
        // There is no site in whose chain the refusal could stand.
        let task = Task::seed(url.clone(), Scope::Host);
        return Ok(Verdict::No(
            state.engine.decide(&mut Site::new(""), &task, now).reasons().into(),
        ));
    }
    // Each further turn has used up a redirect or settled a request.
    'turn: loop {
        let ((mut reply, mut next), mut now) = decide(state, |tx| tx.ask_about(url))?;
        let mut task = Task::seed(url.clone(), Scope::Host);
        let asked = task.url().clone();
        while let Some(hop) = next {
            let (of_hop, later) = decide(state, |tx| tx.ask_about_hop(&hop))?;
            let Some(of_hop) = of_hop else { continue 'turn };
            ((reply, next), now, task) = (of_hop, later, hop);
        }
        match reply {
            Reply::Deny(reasons) => return Ok(Verdict::No(reasons)),
            Reply::Delay(reasons) => {
                let until = state.engine.ask_again(&task, &reasons, now);
                return Ok(Verdict::Wait(Wait { until, duration: until.since(now), reasons }));
            }
            Reply::Allow(grant) if state.engine.bars(&grant.ticket) => {
                shared.park(grant.finish(&Response::private_address()));
                shared.commit_answers(state)?;
            }
            Reply::Allow(grant) => return Ok(Verdict::Go(Permit::new(grant, Some(asked), shared))),
        }
    }
}

/// Commits a decision under the profile in force, and returns its time too.
fn decide<T>(
    state: &mut State,
    work: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
) -> Result<(T, Timestamp)> {
    state.write(Mode::Write, |tx| work(tx).map(|value| (value, tx.now)))
}
