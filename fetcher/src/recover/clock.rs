//! Taking the operator's word for the time.

use std::collections::BTreeSet;
use std::time::Duration;

use knigge_policy::Timestamp;
use knigge_policy::clock::Marks;
use knigge_policy::log::PROFILE_CHAIN;

use super::ClockSet;
use crate::error::Result;
use crate::step::{Notice, OpenSite, Step};
use crate::store::meta::{self, Key};
use crate::store::tasks::{self, Choice};
use crate::store::{erasures, log, removals, sites};

/// Does nothing if the state agrees with the clock.
pub(super) fn set(step: &mut Step<'_>) -> Result<Option<ClockSet>> {
    step.tick()?;
    let (marks, now) = (step.vitals.marks, step.now);
    if now >= marks.last_step() && marks.doubt(now).is_none() {
        return Ok(None);
    }
    for name in set_rows(step, marks, now)?.into_iter().chain([PROFILE_CHAIN.into()]) {
        step.on_site(&name, |step, site| {
            let record = step.engine.set_clock(&mut site.state, marks, step.now);
            step.log(site, &record)
        })?;
    }
    step.set_marks(Marks::new(step.now, marks.last_checkpoint().min(step.now)))?;
    Ok(Some(ClockSet { now, last_step: marks.last_step() }))
}

/// Dates erasures, tasks and notices by the operator's word that it was `time`. Returns the sites
/// in whose chains that bears on a time or a deadline.
pub(super) fn set_rows(
    step: &mut Step<'_>,
    marks: Marks,
    time: Timestamp,
) -> Result<BTreeSet<String>> {
    let (goes_back, mut concerned) = (time < marks.last_step(), BTreeSet::new());
    for before in erasures::all(step.db)? {
        let mut erasure = before.clone();
        if erasure.set_clock(marks, time) || goes_back && !erasure.is_finished() {
            concerned.insert(erasure.site().into());
        }
        if erasure != before {
            erasures::save(step.db, &erasure)?;
        }
    }
    if !goes_back {
        return Ok(concerned);
    }
    for name in sites::names(step.db)?.into_iter().filter(|name| name != PROFILE_CHAIN) {
        let future = (step.now + Duration::from_micros(1), Timestamp::MAX);
        if log::has_entry(step.db, &name, future.0, future.1)? {
            concerned.insert(name.clone());
        }
        step.on_site(&name, |step, site| rewind_rows(step, site, marks, future))?;
    }
    meta::set(step.db, Key::Reconsider, "yes").map(|()| concerned)
}

fn rewind_rows(
    step: &mut Step<'_>,
    site: &mut OpenSite,
    marks: Marks,
    future: (Timestamp, Timestamp),
) -> Result<()> {
    site.schedule.reopen();
    step.each_task(site, Choice::All, |step, site, mut row| {
        let before = (row.due, row.task.due());
        step.engine.rewind(&mut row.task, marks, step.now);
        if row.due < Timestamp::MAX {
            row.due = row.due.min(row.task.due().max(step.now));
        }
        if (row.due, row.task.due()) == before {
            Ok(())
        } else {
            tasks::save(step.db, site.name(), &row)
        }
    })?;
    for notice in removals::choose(step.db, site.name(), future, |_| true)? {
        removals::delete(step.db, site.name(), &notice)?;
        let line = Notice::rewound(&notice.line, step.now)?;
        removals::add(step.db, site.name(), &removals::Row { at: step.now, line, ..notice })?;
    }
    Ok(())
}
