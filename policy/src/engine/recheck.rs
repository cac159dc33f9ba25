//! Reading control files again between visits, for the sake of the pages that are stored.

use url::Url;

use super::decide::peek;
use super::setup::Setup;
use crate::base::{Timestamp, host};
use crate::request::{Kind, control_address};
use crate::schedule::{Recheck, Schedule};
use crate::site::{Plan, Reach, RobotsCheck, Site};
use crate::task::Task;

pub(super) fn next<'a, E>(
    setup: &Setup,
    site: &mut Site,
    schedule: &mut Schedule,
    now: Timestamp,
    mut has_pages: impl FnMut(u64) -> Result<bool, E>,
    check_of: impl Fn(&str) -> RobotsCheck<'a>,
) -> Result<Option<Task>, E> {
    while let Some((origin, queues)) = schedule.due_recheck(now) {
        let check = check_of(host::hostname(&origin));
        // The first queue is the longest, and the least likely to have a page.
        let mut answers = queues.iter().rev().map(|queue| has_pages(*queue));
        let is_owed = check.conduct.recheck()
            && answers.find(|it| !matches!(it, Ok(false))).transpose()?.is_some();
        let (task, later) = is_owed.then(|| plan(setup, site, schedule, &origin, check)).unzip();
        schedule.set_recheck(queues[0], later);
        if let Some(task) = task.flatten() {
            return Ok(Some(task));
        }
    }
    Ok(None)
}

/// The control file of an origin that may be requested now, if any, and when to look again.
fn plan(
    setup: &Setup,
    site: &mut Site,
    schedule: &mut Schedule,
    origin: &Url,
    check: RobotsCheck<'_>,
) -> (Option<Task>, Recheck) {
    let RobotsCheck { conduct, now, .. } = check;
    let [robots, tdmrep] =
        [Kind::Robots, Kind::Tdmrep].map(|it| check.expiry(site.origin(origin), it));
    let (kind, expires) = match conduct.tdmrep_file() && robots > tdmrep.max(now) {
        true => (Kind::Tdmrep, tdmrep),
        false => (Kind::Robots, robots),
    };
    let again = |due| Recheck { expires, due };
    if now < expires {
        return (None, again(expires));
    }
    let task = Task::new(control_address(origin, kind), kind);
    if let Some((wait, reasons)) = peek(setup, site, &task, check) {
        if wait.reach() == Reach::Site {
            schedule.on_delay(&task, wait, reasons.first().map(|it| it.code()), conduct, now);
        }
        // An outage of tdmrep.json must not hold up robots.txt.
        return (None, again(if robots > now { robots.min(wait.until()) } else { wait.until() }));
    }
    if let Some(until) = site.recheck_wait(conduct, now).filter(|_| kind == Kind::Robots) {
        return (None, again(until));
    }
    match Plan::of(site, &task, check).0 {
        Plan::Refuse { .. } => (None, again(now + conduct.robots_max_age())),
        _ => (Some(task), again(now + conduct.timeout())),
    }
}
