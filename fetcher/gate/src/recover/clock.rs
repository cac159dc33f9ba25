//! Taking the operator's word for the time.
//!
//! That undoes no breach, since the log cannot show which clock was wrong. Pages that expired under
//! the wrong one stay deleted, and come back at their revisit.

use std::collections::BTreeSet;
use std::time::Duration;

use knigge_policy::Timestamp;
use knigge_policy::clock::Marks;
use knigge_policy::log::{PROFILE_CHAIN, is_site};

use super::ClockSet;
use crate::commit::{LockedSite, Notice, Transaction};
use crate::error::Result;
use crate::store::meta::{self, Key};
use crate::store::tasks::Choice;
use crate::store::{erasures, log, removals, sites};

/// Does nothing if the state agrees with the clock.
pub(super) fn set(tx: &mut Transaction<'_>) -> Result<Option<ClockSet>> {
    tx.tick()?;
    let (marks, now) = (tx.vitals.marks, tx.now);
    if now >= marks.last_step() && marks.doubt(now).is_none() {
        return Ok(None);
    }
    for name in set_rows(tx, marks, now)?.into_iter().chain([PROFILE_CHAIN.into()]) {
        tx.on_site(&name, |tx, site| {
            let record = tx.engine.set_clock(&mut site.state, marks, tx.now);
            tx.log(site, &record)
        })?;
    }
    tx.set_marks(Marks::new(tx.now, marks.last_checkpoint().min(tx.now)))?;
    Ok(Some(ClockSet { now, last_step: marks.last_step() }))
}

/// Dates erasures, tasks and notices by the operator's word that it was `time`. Returns the sites
/// in whose chains that bears on a time or a deadline.
pub(super) fn set_rows(
    tx: &mut Transaction<'_>,
    marks: Marks,
    time: Timestamp,
) -> Result<BTreeSet<String>> {
    let (goes_back, mut concerned) = (time < marks.last_step(), BTreeSet::new());
    for before in erasures::all(tx.db)? {
        let mut erasure = before.clone();
        if erasure.set_clock(marks, time) || goes_back && !erasure.is_finished() {
            concerned.insert(erasure.site().into());
        }
        if erasure != before {
            erasures::save(tx.db, &erasure)?;
        }
    }
    if !goes_back {
        return Ok(concerned);
    }
    for name in sites::names(tx.db)?.into_iter().filter(|name| is_site(name)) {
        let future = (tx.now + Duration::from_micros(1), Timestamp::MAX);
        if log::has_entry(tx.db, &name, future.0, future.1)? {
            concerned.insert(name.clone());
        }
        tx.on_site(&name, |tx, site| rewind_rows(tx, site, marks, future))?;
    }
    meta::set(tx.db, Key::Reconsider, "yes").map(|()| concerned)
}

fn rewind_rows(
    tx: &mut Transaction<'_>,
    site: &mut LockedSite,
    marks: Marks,
    future: (Timestamp, Timestamp),
) -> Result<()> {
    site.schedule.reopen();
    tx.each_task(site, Choice::All, |tx, site, mut row| {
        let before = (row.due, row.task.due());
        tx.engine.rewind(&mut row.task, marks, tx.now);
        if row.due < Timestamp::MAX {
            row.due = row.due.min(row.task.due().max(tx.now));
        }
        if (row.due, row.task.due()) == before { Ok(()) } else { tx.reschedule(site, &row) }
    })?;
    for notice in removals::choose(tx.db, site.name(), future, |_| true)? {
        removals::delete(tx.db, site.name(), &notice)?;
        let line = Notice::rewound(&notice.line, tx.now)?;
        removals::add(tx.db, site.name(), &removals::Row { at: tx.now, line, ..notice })?;
    }
    Ok(())
}
