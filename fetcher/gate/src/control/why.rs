//! One address explained from a snapshot of the state. Nothing is locked or written.

use knigge_policy::log::{Event, Record};
use knigge_policy::schedule::Schedule;
use knigge_policy::{
    Code, Engine, Kind, LastAnswer, Outlook, Reason, Revision, Scope, Site, Task, Timestamp, Url,
    host,
};

use crate::commit::{State, find_row, original_of, sites_under, standing_opt_out};
use crate::error::Result;
use crate::store::meta::{self, Key};
use crate::store::tasks::{self, Choice, Phase, Row, new_id};
use crate::store::{Db, Mode, files, from_json, host_keys, inbox, log, pages, sites};

/// The log has no index by URL. It is searched backwards, this many entries at a time, and only
/// so far, since a site's chain may hold millions.
const WINDOW: u64 = 2000;
const SEARCHED: u64 = 200_000;

/// All that a state knows of one address. See [`Gate::why`](crate::Gate::why).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Why {
    /// The address, in the spelling under which it is known.
    pub url: Url,
    /// Whether it is taken for a page or a sitemap.
    pub kind: Kind,
    /// The instant.
    pub now: Timestamp,
    /// Whether it is in the queue. If not, nothing happens to it, and the outlook is that of a
    /// seed.
    pub is_known: bool,
    /// For an unknown one, those in the queue that differ only in scheme, `www.` or a final slash.
    pub similar: Vec<Url>,
    /// For an unknown one, why a link to it is passed over: the queue is full, or it lay too deep.
    pub skipped: Option<Reason>,
    /// What is stored, what the rules say, and what happens next.
    pub outlook: Outlook,
    /// When the stored copy was fetched. `None` if the caller keeps the pages.
    pub fetched: Option<Timestamp>,
    /// The address whose stored page stands for this one, if it is a copy.
    pub original: Option<Url>,
    /// Its last answer, if that is among the last 200,000 entries of its site's log.
    pub answer: Option<LastAnswer>,
    /// If not, what that answer came to, as far as the queue remembers.
    pub earlier_answer: Option<Code>,
    /// Why its stored copy was reduced or removed since, without a request.
    pub review: Vec<Reason>,
}

pub(crate) fn why(state: &mut State, url: &Url) -> Result<Why> {
    let (engine, exact) = (&state.engine, Task::seed(url.clone(), Scope::Host));
    state.db.transaction(Mode::Read, |db| {
        let now = db.now()?;
        // An earlier release or profile may have queued it with the parameters that now go.
        let (mut seed, plain) = (exact.clone(), engine.seed(url.clone(), Scope::Host));
        let (mut name, mut row) = locate_anywhere(db, &seed)?;
        if row.is_none() && plain != seed {
            seed = plain;
            (name, row) = locate_anywhere(db, &seed)?;
        }
        let (site, schedule, entries) = copy_of_site(db, engine, &name, seed.hostname(), now)?;
        // An opt-out deletes the key first. Rows that are left then are unreadable.
        let is_blocked = site.is_blocked(seed.hostname());
        let is_erased = is_blocked && host_keys::get(db, &name, seed.hostname())?.is_none();
        let row = row.filter(|_| !is_erased);
        let mut task = row.as_ref().map_or(&seed, |row| &row.task).clone();
        task.set_known_pages(schedule.known_pages(task.hostname()));
        let due = row.as_ref().map_or(Timestamp::MAX, |row| row.due);
        let outlook = engine.outlook(&site, &task, due, now);
        let mut why = Why {
            url: task.url().clone(),
            kind: task.kind(),
            now,
            is_known: row.is_some(),
            similar: Vec::new(),
            skipped: None,
            outlook,
            fetched: None,
            original: None,
            answer: None,
            earlier_answer: None,
            review: Vec::new(),
        };
        let Some(row) = row else {
            if is_blocked {
                return search_log(db, &name, entries, &task, &mut why).map(|()| why);
            }
            let conduct = engine.profile().conduct(seed.hostname());
            let full =
                schedule.refusal(&seed, false, tasks::is_variant(db, &name, &seed)?, conduct);
            why.skipped = last_refusal(db, &name, entries, &seed)?.or(full);
            for other in lookalikes(seed.url()) {
                let (_, row) = locate(db, &Task::seed(other, Scope::Host))?;
                why.similar.extend(row.map(|row| row.task.url().clone()));
            }
            return Ok(why);
        };
        why.fetched = pages::get(db, &name, row.id)?.map(|page| page.fetched);
        why.original = original_of(db, &name, &row.task)?.map(|row| row.task.url().clone());
        // Every answer gives a task a time, so most of a long queue needs no search.
        if task.due() > Timestamp::MIN || row.phase == Phase::Answered || task.expires().is_some() {
            search_log(db, &name, entries, &task, &mut why)?;
        }
        let is_answer = |_: &Code| why.answer.is_none() && row.phase != Phase::Refused;
        why.earlier_answer = row.reason.filter(is_answer);
        Ok(why)
    })
}

/// A site with its schedule and the length of its chain. It knows of any opt-out of `hostname`, as
/// it would before its next decision.
pub(super) fn copy_of_site(
    db: &mut Db,
    engine: &Engine,
    name: &str,
    hostname: &str,
    now: Timestamp,
) -> Result<(Site, Schedule, u64)> {
    let (mut site, mut schedule, mut entries) = (Site::new(name), Schedule::default(), 0);
    if sites::schedule(db, name)?.is_some() {
        let saved = sites::load(db, name)?;
        (site, _) = files::restore(db, &[&saved.state])?.remove(0);
        (schedule, entries) = (from_json(&saved.schedule)?, saved.entries);
    }
    if let Some(opt_out) = standing_opt_out(db, hostname)? {
        let _ = engine.block(&mut site, &opt_out, now);
    }
    Ok((site, schedule, entries))
}

fn locate_anywhere(db: &mut Db, seed: &Task) -> Result<(String, Option<Row>)> {
    Ok(match locate(db, seed)? {
        (own, None) => locate_unmoved(db, seed)?.unwrap_or((own, None)),
        found => found,
    })
}

/// The site of an address, and its row.
fn locate(db: &mut Db, seed: &Task) -> Result<(String, Option<Row>)> {
    let own = seed.site().to_owned();
    if let Some(row) = find_row(db, &own, seed)? {
        return Ok((own, Some(row)));
    }
    // Another site may have led to it a moment ago.
    let mailed = inbox::read(db, &own)?.into_iter().find(|task| task.key() == seed.key());
    let row = mailed.map(|task| Row {
        id: new_id(&task),
        due: task.due(),
        phase: Phase::Queued,
        reason: None,
        task,
    });
    Ok((own, row))
}

/// Until the first write after an upgrade, a row lies where the earlier release put it: under the
/// site that its suffix list gave, and the id of its spelling.
fn locate_unmoved(db: &mut Db, seed: &Task) -> Result<Option<(String, Option<Row>)>> {
    if meta::vitals(db)?.revision == Revision::current() && meta::get(db, Key::Relocate)?.is_none()
    {
        return Ok(None);
    }
    let keys = [seed.key(), seed.twin().key()];
    for name in sites_under(db, seed.hostname(), false)? {
        let mut last = None;
        while let rows @ [.., end] = &tasks::after(db, &name, Choice::All, last, WINDOW)?[..] {
            if let Some(row) = rows.iter().find(|row| keys.contains(&row.task.key())) {
                return Ok(Some((name, Some(row.clone()))));
            }
            last = Some(end.id);
        }
    }
    Ok(None)
}

/// Other addresses that a person takes for the same page.
fn lookalikes(url: &Url) -> impl Iterator<Item = Url> {
    let (hostname, path) = (host::hostname(url), url.path());
    let twin = hostname.strip_prefix("www.").map_or_else(|| format!("www.{hostname}"), Into::into);
    let slashed = path.strip_suffix('/').map_or_else(|| format!("{path}/"), Into::into);
    let mut all = Vec::new();
    for (scheme, hostname) in ["https", "http"].iter().flat_map(|it| [(it, hostname), (it, &twin)])
    {
        for path in [path, &slashed] {
            let mut other = url.clone();
            other.set_path(path);
            let is_valid =
                other.set_scheme(scheme).is_ok() && other.set_host(Some(hostname)).is_ok();
            if is_valid && other != *url && !all.contains(&other) {
                all.push(other);
            }
        }
    }
    all.into_iter()
}

/// Shows `visit` the records about a task, the latest first, until it returns something.
fn find_record<T>(
    db: &mut Db,
    (site, entries): (&str, u64),
    task: &Task,
    mut visit: impl FnMut(Record) -> Option<T>,
) -> Result<Option<T>> {
    let ends = (entries.saturating_sub(SEARCHED) + 1..=entries).rev().step_by(WINDOW as usize);
    for last in ends {
        let payloads = log::about(db, site, task, (last.saturating_sub(WINDOW - 1), last))?;
        // A record that this release cannot read tells it nothing.
        let records = payloads.iter().filter_map(|text| serde_json::from_str::<Record>(text).ok());
        let is_ours = |it: &Task| (it.url(), it.kind()) == (task.url(), task.kind());
        let found =
            records.filter(|record| record.task().is_some_and(is_ours)).find_map(&mut visit);
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}

/// Finds the task's last answer, and the last review after it.
fn search_log(db: &mut Db, site: &str, entries: u64, task: &Task, why: &mut Why) -> Result<()> {
    why.answer = find_record(db, (site, entries), task, |record| {
        if matches!(record.event(), Event::Review { .. }) && why.review.is_empty() {
            why.review = record.reasons().into();
        }
        record.answer()
    })?;
    Ok(())
}

/// The queue forgets some refused links. Any other refusal is found anew, but not a link's depth.
fn last_refusal(db: &mut Db, site: &str, entries: u64, task: &Task) -> Result<Option<Reason>> {
    let last = find_record(db, (site, entries), task, |record| record.reasons().first().cloned())?;
    Ok(last.filter(|reason| reason.code() == Code::TooDeep))
}
