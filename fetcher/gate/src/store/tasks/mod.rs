//! The table `tasks`: what is queued, and what became of the rest. These functions read it
//! without a lock. A step uses [`Tasks`].

mod known;
mod locked;
mod lookup;

use knigge_policy::log::Digest;
use knigge_policy::{Code, Task, Timestamp};

pub(crate) use self::locked::{Queued, Tasks};
pub(crate) use self::lookup::{Lookup, SentLookup, Want};
use super::{Batch, Column, Db, Param, Value, params, row};
use crate::error::{Error, Result};

/// Names a task's row, and those of its page and removals. A URL can be too long for an index.
pub(crate) type Id = [u8; 16];

/// The id for a new row. A stored task keeps its own, since another release may spell its URL
/// otherwise.
pub(crate) fn new_id(task: &Task) -> Id {
    id_of(Digest::of(task.key().as_bytes()))
}

/// From the digest of a task's key.
pub(crate) fn id_of(key: Digest) -> Id {
    std::array::from_fn(|index| key.as_bytes()[index])
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    /// Never requested yet, or to be retried.
    Queued,
    Answered,
    Refused,
}

impl Phase {
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Answered => "answered",
            Self::Refused => "refused",
        }
    }
}

impl Param for Phase {
    fn value(&self) -> Value<'_> {
        Value::Text(self.as_str())
    }
}

impl Column for Phase {
    fn read(value: Value<'_>) -> Result<Self> {
        let name = value.text()?;
        let phase = [Self::Queued, Self::Answered, Self::Refused]
            .into_iter()
            .find(|phase| phase.as_str() == name);
        phase.ok_or_else(|| Error::damaged(format!("a task is in the phase {name:?}")))
    }
}

row! {
    /// `reason` is the code of the last answer or refusal.
    pub(crate) struct Row { id: Id, due: Timestamp, phase: Phase, reason: Option<Code>, task: Task }
}

row! {
    /// The tasks of one host that have one phase and reason.
    pub(crate) struct Group {
        host: String,
        phase: Phase,
        reason: Option<Code>,
        urls: u64,
        pages: u64,
        expired: u64,
        first_due: Timestamp,
    }
}

/// Which of a site's tasks to read.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Choice<'a> {
    All,
    /// Those with a stored page, of one host or of all, that expires by this time.
    Stored(Option<&'a str>, Timestamp),
    /// Those for whose page another is stored.
    Copies,
}

/// The stored pages that are alike. There are many only where a site's canonical links are wrong.
pub(crate) fn alike(db: &mut Db, site: &str, likeness: Option<[u64; 3]>) -> Result<Vec<Row>> {
    let Some([content, address, other]) = likeness.map(|it| it.map(u64::cast_signed)) else {
        return Ok(Vec::new());
    };
    db.rows(lookup::ALIKE, params![site, content, address, other])
}

/// Whether a lane holds a task with a stored page.
pub(crate) fn has_pages(db: &mut Db, site: &str, lane: u64) -> Result<bool> {
    let sql =
        "SELECT lane FROM tasks WHERE site = $1 AND lane = $2 AND COALESCE(expires >= 0, FALSE)
        LIMIT 1";
    Ok(db.value::<u64>(sql, params![site, lane])?.is_some())
}

/// Whether a row has the task's shape.
pub(crate) fn is_variant(db: &mut Db, site: &str, task: &Task) -> Result<bool> {
    let Some(shape) = task.shape().map(u64::cast_signed) else { return Ok(false) };
    let sql = "SELECT lane FROM tasks WHERE site = $1 AND shape = $2 LIMIT 1";
    Ok(db.value::<u64>(sql, params![site, shape])?.is_some())
}

pub(crate) fn get(db: &mut Db, site: &str, id: Id) -> Result<Option<Row>> {
    Ok(db.rows("FROM tasks WHERE site = $1 AND id = $2", params![site, id])?.pop())
}

/// The rows of a lane that fall due first.
pub(crate) fn first_of_lane(db: &mut Db, site: &str, lane: u64, count: u64) -> Result<Vec<Row>> {
    db.rows(
        "FROM tasks WHERE site = $1 AND lane = $2 ORDER BY due LIMIT $3",
        params![site, lane, count],
    )
}

/// The next rows in the order of their ids.
pub(crate) fn after(
    db: &mut Db,
    site: &str,
    choice: Choice<'_>,
    id: Option<Id>,
    count: u64,
) -> Result<Vec<Row>> {
    let after = id.as_ref().map_or(&[][..], |id| id);
    match choice {
        Choice::All => db.rows(
            "FROM tasks WHERE site = $1 AND id > $2 ORDER BY id LIMIT $3",
            params![site, after, count],
        ),
        Choice::Stored(hostname, expiry) => db.rows(
            "FROM tasks WHERE site = $1 AND id > $2 AND host = COALESCE($3, host)
                AND COALESCE(expires <= $4, FALSE) ORDER BY id LIMIT $5",
            params![site, after, hostname, expiry, count],
        ),
        Choice::Copies => db.rows(
            "FROM tasks WHERE site = $1 AND id > $2 AND is_copy IS NOT NULL ORDER BY id LIMIT $3",
            params![site, after, count],
        ),
    }
}

/// Those that are queued or in the inbox, or have come up again by `now`, in the order of their due
/// times.
pub(crate) fn each_pending(
    db: &mut Db,
    now: Timestamp,
    visit: impl FnMut(Task) -> Result<()>,
) -> Result<()> {
    let sql = "SELECT task FROM (SELECT task, due FROM tasks WHERE phase = $1 OR due <= $2
        UNION ALL SELECT task, place FROM inbox) pending ORDER BY due";
    db.each_value(sql, params![Phase::Queued, now], visit)
}

pub(crate) fn sites_with(db: &mut Db, reason: Code) -> Result<Vec<String>> {
    db.column("SELECT DISTINCT site FROM tasks WHERE reason = $1", params![reason])
}

/// The site of each stored page that expires by this time.
pub(crate) fn expiring(db: &mut Db, by: Timestamp) -> Result<Vec<String>> {
    db.column("SELECT site FROM tasks WHERE expires <= $1", params![by])
}

pub(crate) fn count_expired(db: &mut Db, now: Timestamp) -> Result<u64> {
    Ok(db.value("SELECT COUNT(*) FROM tasks WHERE expires <= $1", params![now])?.unwrap_or(0))
}

/// When the first URL that is queued in each of these lanes, by site, is due.
pub(crate) fn first_queued<'a>(
    db: &mut Db,
    lanes: impl Iterator<Item = (&'a str, u64)>,
) -> Result<Vec<Timestamp>> {
    row! {
        struct First { due: Timestamp }
    }
    let from = "FROM tasks WHERE site = $1 AND lane = $2 AND phase = 'queued' ORDER BY due LIMIT 1";
    let mut batch = Batch::select::<First>(from);
    lanes.for_each(|(site, lane)| batch.add(params![site, lane]));
    let sent = db.send(batch);
    Ok(db
        .receive_each(sent)?
        .into_iter()
        .map(|it| it.map_or(Timestamp::MAX, |First { due }| due))
        .collect())
}

/// Those of one site, by host.
pub(crate) fn groups(db: &mut Db, site: &str, now: Timestamp) -> Result<Vec<Group>> {
    let from = "FROM (SELECT host, phase, reason, COUNT(*) AS urls, COUNT(expires) AS pages,
            COUNT(CASE WHEN expires <= $2 THEN 1 END) AS expired, MIN(due) AS first_due
        FROM tasks WHERE site = $1 GROUP BY host, phase, reason) counted ORDER BY host";
    db.rows(from, params![site, now])
}
