//! Asking about one URL, or for a control file that is due.

use std::sync::Arc;
use std::time::Duration;

use knigge_policy::{Reason, Response, Scope, Site, Task, Timestamp, Url, host};

use crate::commit::{Grant, Reply, State, Transaction, is_hop};
use crate::error::Result;
use crate::permit::Permit;
use crate::shared::Shared;
use crate::store::{Db, Mode, inbox, sites};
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
    /// Do not request the URL. The deciding reason is first. If the site refuses it, a later
    /// question may find that lifted.
    No(Vec<Reason>),
}

/// When to ask again, and why.
#[derive(Debug, Clone)]
pub struct Wait {
    until: Timestamp,
    duration: Duration,
    reasons: Vec<Reason>,
    holds_origin: bool,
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

    /// Whether you need not ask about other pages of the same scheme, host and port until then,
    /// apart from the target of a redirect. Otherwise the wait is this URL's own.
    pub fn holds_origin(&self) -> bool {
        self.holds_origin
    }
}

/// Does what is owed before any permit, and returns the time.
fn catch_up(shared: &Shared, state: &mut State) -> Result<Timestamp> {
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
    Ok(now)
}

pub(crate) fn ask(shared: &Arc<Shared>, url: &Url) -> Result<Verdict> {
    let state = &mut *shared.state();
    let now = catch_up(shared, state)?;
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
            Reply::Delay(reasons, holds_origin) => {
                let until = state.engine.ask_again(&task, &reasons, now);
                // Every page of the origin needs the control file that a hop leads to.
                let (duration, holds_origin) = (until.since(now), holds_origin || is_hop(&task));
                return Ok(Verdict::Wait(Wait { until, duration, reasons, holds_origin }));
            }
            Reply::Allow(grant) => {
                let Some(permit) = hand_out(shared, state, grant, Some(asked))? else { continue };
                return Ok(Verdict::Go(permit));
            }
        }
    }
}

pub(crate) fn recheck(shared: &Arc<Shared>) -> Result<Option<Permit>> {
    let state = &mut *shared.state();
    let now = catch_up(shared, state)?;
    // No question about a page may be coming that would take these further.
    let mail = state.db.transaction(Mode::Read, |db| {
        let sites = inbox::sites(db, u32::MAX.into())?;
        sites.iter().map(|site| inbox::read(db, site)).collect::<Result<Vec<_>>>()
    })?;
    for hop in mail.iter().flatten().filter(|task| is_hop(task)) {
        if let (Some((Reply::Allow(grant), _)), _) = decide(state, |tx| tx.ask_about_hop(hop))? {
            return hand_out(shared, state, grant, None);
        }
    }
    while let Some(site) = state.db.transaction(Mode::Read, |db| sites::to_recheck(db, now))? {
        if let (Some(Reply::Allow(grant)), _) = decide(state, |tx| tx.ask_about_files(&site))? {
            return hand_out(shared, state, grant, None);
        }
    }
    Ok(None)
}

/// The permit, unless its URL names a private address. That is settled here.
fn hand_out(
    shared: &Arc<Shared>,
    state: &mut State,
    grant: Box<Grant>,
    asked: Option<Url>,
) -> Result<Option<Permit>> {
    if !state.engine.bars(&grant.ticket) {
        return Ok(Some(Permit::new(grant, asked, shared)));
    }
    shared.park(grant.finish(&Response::private_address()));
    shared.commit_answers(state).map(|()| None)
}

/// Commits a decision under the profile in force, and returns its time too.
fn decide<T>(
    state: &mut State,
    work: impl FnOnce(&mut Transaction<'_>) -> Result<T>,
) -> Result<(T, Timestamp)> {
    state.write(Mode::Write, |tx| work(tx).map(|value| (value, tx.now)))
}
