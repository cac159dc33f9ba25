//! The table `tasks`: what is queued, and what became of the rest.

use knigge_policy::log::Digest;
use knigge_policy::schedule::Standing;
use knigge_policy::{Code, Task, Timestamp};

use super::{Column, Db, Param, Value, params, row};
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

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Never requested yet, or to be retried.
    Queued,
    Answered,
    Refused,
}

impl Phase {
    fn as_str(self) -> &'static str {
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
    /// `task` is there if a page is stored for it.
    pub(crate) struct Deleted { id: Id, task: Option<Task> }
}

row! {
    /// The tasks of one host that have one phase and reason.
    pub(crate) struct Group {
        site: String,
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

/// Adds a row, unless its id is taken. Returns whether it was free.
pub(crate) fn add(db: &mut Db, site: &str, place: (Standing, u64), row: &Row) -> Result<bool> {
    let sql = "INSERT INTO tasks
        (site, id, host, lane, due, phase, reason, expires, task, standing, shape, address, content, is_copy)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14) ON CONFLICT DO NOTHING";
    let (Row { id, due, phase, reason, task }, (standing, lane)) = (row, place);
    let (host, expires, shape) = (task.hostname(), task.expires(), shape_of(task));
    let (due, [address, content, is_copy]) = (standing.rank(task, *due), likeness_of(task));
    let (task, standing) = (task.save(), u64::from(standing.number()));
    let values = params![
        site, id, host, lane, due, phase, reason, expires, task, standing, shape, address, content,
        is_copy
    ];
    Ok(db.execute(sql, values)? > 0)
}

fn shape_of(task: &Task) -> Option<i64> {
    task.shape().map(u64::cast_signed)
}

/// The columns `address`, `content` and `is_copy`.
fn likeness_of(task: &Task) -> [Option<i64>; 3] {
    let keys = task.likeness().filter(|_| task.expires().is_some());
    let [content, address] = [0, 1].map(|index| keys.map(|keys| keys[index].cast_signed()));
    [address, content, task.is_copy().then_some(1)]
}

/// The stored pages that are alike. There are many only where a site's canonical links are wrong.
pub(crate) fn alike(db: &mut Db, site: &str, likeness: Option<[u64; 3]>) -> Result<Vec<Row>> {
    let Some([content, address, other]) = likeness.map(|it| it.map(u64::cast_signed)) else {
        return Ok(Vec::new());
    };
    let from = "FROM (SELECT * FROM tasks WHERE site = $1 AND content = $2 UNION ALL
        SELECT * FROM tasks WHERE site = $1 AND address IN ($3, $4) AND content + 0 <> $2
        LIMIT 16) alike";
    db.rows(from, params![site, content, address, other])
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
    let Some(shape) = shape_of(task) else { return Ok(false) };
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

pub(crate) fn first_due(db: &mut Db, site: &str, lane: u64) -> Result<Option<Timestamp>> {
    db.value("SELECT MIN(due) FROM tasks WHERE site = $1 AND lane = $2", params![site, lane])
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

pub(crate) fn standing(db: &mut Db, site: &str, id: Id) -> Result<Option<Standing>> {
    let sql = "SELECT standing FROM tasks WHERE site = $1 AND id = $2";
    Ok(db.value::<u64>(sql, params![site, id])?.map(|number| Standing::from_number(number as u8)))
}

/// Whether another row holds the original of the task's page.
pub(crate) fn repeats_another(db: &mut Db, site: &str, row: &Row) -> Result<bool> {
    let Some(fingerprint) = row.task.fingerprint().map(u64::cast_signed) else { return Ok(false) };
    let sql = "SELECT lane FROM tasks WHERE site = $1 AND fingerprint = $2 AND id <> $3 LIMIT 1";
    Ok(db.value::<u64>(sql, params![site, fingerprint, row.id])?.is_some())
}

pub(crate) fn save(db: &mut Db, site: &str, row: &Row, place: (Standing, u64)) -> Result<()> {
    let sql = "UPDATE tasks SET due = $3, phase = $4, reason = $5, expires = $6, task = $7,
        standing = $8, lane = $9, fingerprint = $10, address = $11, content = $12, is_copy = $13
        WHERE site = $1 AND id = $2";
    let (Row { id, due, phase, reason, task }, (standing, lane)) = (row, place);
    let fingerprint = task.fingerprint().filter(|_| standing.is_original()).map(u64::cast_signed);
    let (due, [address, content, is_copy]) = (standing.rank(task, *due), likeness_of(task));
    let (expires, task, standing) = (task.expires(), task.save(), u64::from(standing.number()));
    db.update(
        sql,
        params![
            site,
            id,
            due,
            phase,
            reason,
            expires,
            task,
            standing,
            lane,
            fingerprint,
            address,
            content,
            is_copy
        ],
    )
}

/// Saves a task's new history, and leaves its place in the queue.
pub(crate) fn save_history(db: &mut Db, site: &str, id: Id, task: &Task) -> Result<()> {
    let sql = "UPDATE tasks SET expires = $3, task = $4, address = $5, content = $6, is_copy = $7
        WHERE site = $1 AND id = $2";
    let [address, content, is_copy] = likeness_of(task);
    db.update(sql, params![site, id, task.expires(), task.save(), address, content, is_copy])
}

pub(crate) fn postpone(db: &mut Db, site: &str, id: Id, due: Timestamp) -> Result<()> {
    db.update("UPDATE tasks SET due = $3 WHERE site = $1 AND id = $2", params![site, id, due])
}

/// Queues again those that ended for this reason, or without one all that were refused.
pub(crate) fn requeue(db: &mut Db, site: &str, reason: Option<Code>, due: Timestamp) -> Result<()> {
    let sql = "UPDATE tasks SET due = $2, phase = $4, reason = NULL
        WHERE site = $1 AND (reason = $3 OR $3 IS NULL AND phase = $5)";
    db.execute(sql, params![site, due, reason, Phase::Queued, Phase::Refused]).map(drop)
}

/// Returns whether there was such a row.
pub(crate) fn delete(db: &mut Db, site: &str, id: Id) -> Result<bool> {
    Ok(db.execute("DELETE FROM tasks WHERE site = $1 AND id = $2", params![site, id])? > 0)
}

/// Deletes up to `count` rows of a lane.
pub(crate) fn delete_from_lane(
    db: &mut Db,
    site: &str,
    lane: u64,
    count: u64,
) -> Result<Vec<Deleted>> {
    let sql = "DELETE FROM tasks WHERE site = $1
        AND id IN (SELECT id FROM tasks WHERE site = $1 AND lane = $2 ORDER BY due LIMIT $3)
        RETURNING id, CASE WHEN expires IS NOT NULL THEN task END AS task";
    db.returning(sql, params![site, lane, count])
}

pub(crate) fn count_queued(db: &mut Db) -> Result<u64> {
    Ok(db
        .value("SELECT COUNT(*) FROM tasks WHERE phase = $1", params![Phase::Queued])?
        .unwrap_or(0))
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

/// Of one site or of all, by site and host.
pub(crate) fn each_group(
    db: &mut Db,
    site: Option<&str>,
    now: Timestamp,
    visit: impl FnMut(Group) -> Result<()>,
) -> Result<()> {
    // Grouping by the site first follows the primary key, so a large queue is not sorted as a
    // whole.
    let from = format!(
        "FROM (SELECT site, host, phase, reason, COUNT(*) AS urls, COUNT(expires) AS pages,
            COUNT(CASE WHEN expires <= $2 THEN 1 END) AS expired, MIN(due) AS first_due
        FROM tasks WHERE {} GROUP BY site, host, phase, reason) counted ORDER BY site, host",
        super::site_or_all(site)
    );
    db.each(&from, params![site, now], visit)
}
