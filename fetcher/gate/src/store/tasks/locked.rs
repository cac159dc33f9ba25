//! The rows of a locked site. Every change of a task goes through here, so that what is
//! [known](super::known) and what is [counted](crate::store::tallies) stay true.

use std::collections::BTreeMap;

use knigge_policy::schedule::Standing;
use knigge_policy::{Code, Task, Timestamp};

use super::known::{Known, Stored};
use super::lookup::{Fact, Lookup, Want};
use super::{Id, Phase, Row};
use crate::error::Result;
use crate::store::tallies::{Count, Tally};
use crate::store::{Columns, Db, Write, missing_row, params, row};

/// How many URLs wait for their first request or a retry, by host and lane.
pub(crate) type Queued = BTreeMap<String, BTreeMap<u64, u64>>;

row! {
    /// The rows that agree in all that is counted.
    struct Counted { host: String, lane: u64, phase: Phase, reason: Option<Code>, urls: i64 }
}

#[derive(Debug, Default)]
pub(crate) struct Tasks {
    site: String,
    known: Known,
    pub queued: Queued,
    /// By how much the counts of the whole state have changed since the site was saved. `None` if no
    /// row has.
    changes: Option<Tally>,
}

impl Tasks {
    pub fn new(site: &str, queued: Queued) -> Self {
        Self { site: site.into(), queued, ..Self::default() }
    }

    /// If so, the site must be saved, or another process would go on trusting what it knows.
    pub fn is_changed(&self) -> bool {
        self.changes.is_some()
    }

    /// Ends a step.
    pub fn close(&mut self, now: Timestamp) -> Tally {
        self.known.trim(now);
        self.changes.take().unwrap_or_default()
    }

    pub fn weight(&self) -> usize {
        self.known.weight()
    }

    /// Adds those of the questions whose answers are not known, under the caller's number.
    pub fn ask(&self, lookup: &mut Lookup, number: usize, wants: impl IntoIterator<Item = Want>) {
        let open = wants.into_iter().filter(|want| !want.is_met(&self.known));
        open.for_each(|want| lookup.add(number, &self.site, want));
    }

    pub fn learn(&mut self, fact: Fact) {
        fact.tell(&mut self.known);
    }

    /// Asks in one trip about all of these that are not known.
    pub fn look_up(&mut self, db: &mut Db, wants: impl AsRef<[Want]>) -> Result<()> {
        self.known.make_room(wants.as_ref().len());
        let mut lookup = Lookup::default();
        self.ask(&mut lookup, 0, wants.as_ref().iter().copied());
        lookup.send(db).receive(db, |_, fact| self.learn(fact))
    }

    /// The lane of a row that is known.
    pub fn lane_of(&self, id: Id) -> Option<u64> {
        self.known.rows.get(&id).map(|row| row.lane)
    }

    /// Whether the id is known to have a row.
    pub fn is_known(&self, id: Id) -> bool {
        self.known.ids.get(&id) == Some(&true)
    }

    pub fn has(&mut self, db: &mut Db, id: Id) -> Result<bool> {
        self.look_up(db, [Want::Id(id)]).map(|()| self.known.ids[&id])
    }

    fn stored(&mut self, db: &mut Db, id: Id) -> Result<Option<&Stored>> {
        self.look_up(db, [Want::Row(id)]).map(|()| self.known.rows.get(&id))
    }

    pub fn get(&mut self, db: &mut Db, id: Id) -> Result<Option<Row>> {
        self.stored(db, id)?.map(Stored::row).transpose()
    }

    pub fn standing(&mut self, db: &mut Db, id: Id) -> Result<Option<Standing>> {
        Ok(self.stored(db, id)?.map(Stored::standing))
    }

    /// Whether a row has the task's shape.
    pub fn is_variant(&mut self, db: &mut Db, task: &Task) -> Result<bool> {
        let Some(shape) = task.shape() else { return Ok(false) };
        self.look_up(db, [Want::Shape(shape)]).map(|()| self.known.shapes[&shape.cast_signed()])
    }

    /// The stored pages that are alike.
    pub fn alike(&mut self, db: &mut Db, likeness: Option<[u64; 3]>) -> Result<Vec<Row>> {
        let Some(keys) = likeness else { return Ok(Vec::new()) };
        self.look_up(db, [Want::Alike(keys)])?;
        self.known.alike[&keys.map(u64::cast_signed)].iter().map(Stored::row).collect()
    }

    /// Whether another row holds the original of the task's page.
    pub fn repeats_another(&mut self, db: &mut Db, row: &Row) -> Result<bool> {
        let Some(print) = row.task.fingerprint() else { return Ok(false) };
        self.look_up(db, [Want::Original(print)])?;
        Ok(self.known.originals[&print.cast_signed()].iter().any(|id| *id != row.id))
    }

    /// The row of a lane that falls due first, with that time.
    pub fn first(&mut self, db: &mut Db, lane: u64) -> Result<Option<(Timestamp, Id)>> {
        self.look_up(db, [Want::Front(lane, 0)])?;
        Ok(self.known.fronts[&lane].rows.first().copied())
    }

    /// Adds a row, unless its id is taken. Returns whether it was free.
    pub fn add(&mut self, db: &mut Db, place: (Standing, u64), row: &Row) -> Result<bool> {
        if self.has(db, row.id)? {
            return Ok(false);
        }
        let sql = "INSERT INTO tasks
            (site, id, host, lane, due, phase, reason, expires, task, standing, shape, address, content, is_copy)
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)";
        let (new, shape) = (placed(row, place), row.task.shape().map(u64::cast_signed));
        let Stored { id, host, lane, due, phase, reason, expires, standing, task } = &new;
        let [address, content, is_copy] = likeness_of(&row.task);
        let values = params![
            self.site, id, host, lane, due, phase, reason, expires, task, standing, shape, address,
            content, is_copy
        ];
        db.defer(Write::To("tasks", id), sql, values)?;
        self.known.shapes.extend(shape.map(|shape| (shape, true)));
        if content.is_some() {
            self.known.forget_searches();
        }
        self.enter(new);
        Ok(true)
    }

    pub fn save(&mut self, db: &mut Db, row: &Row, place: (Standing, u64)) -> Result<()> {
        let sql = "UPDATE tasks SET due = $3, phase = $4, reason = $5, expires = $6, task = $7,
            standing = $8, lane = $9, fingerprint = $10, address = $11, content = $12, is_copy = $13
            WHERE site = $1 AND id = $2";
        let print = row.task.fingerprint().filter(|_| place.0.is_original()).map(u64::cast_signed);
        let new = Stored { host: self.take(db, row.id)?.host, ..placed(row, place) };
        let Stored { id, lane, due, phase, reason, expires, standing, task, .. } = &new;
        let [address, content, is_copy] = likeness_of(&row.task);
        let values = params![
            self.site, id, due, phase, reason, expires, task, standing, lane, print, address,
            content, is_copy
        ];
        db.defer(Write::Update("tasks", id), sql, values)?;
        self.enter(new);
        Ok(())
    }

    /// Saves a task's new history, and leaves its place in the queue.
    pub fn save_history(&mut self, db: &mut Db, id: Id, task: &Task) -> Result<()> {
        let sql =
            "UPDATE tasks SET expires = $3, task = $4, address = $5, content = $6, is_copy = $7
            WHERE site = $1 AND id = $2";
        let new = Stored { expires: task.expires(), task: task.save(), ..self.take(db, id)? };
        let [address, content, is_copy] = likeness_of(task);
        let values = params![self.site, id, new.expires, new.task, address, content, is_copy];
        db.defer(Write::Update("tasks", &id), sql, values).map(|()| self.enter(new))
    }

    pub fn postpone(&mut self, db: &mut Db, id: Id, due: Timestamp) -> Result<()> {
        let (sql, new) =
            ("UPDATE tasks SET due = $3 WHERE site = $1 AND id = $2", self.take(db, id)?);
        db.defer(Write::Update("tasks", &id), sql, params![self.site, id, due])?;
        self.enter(Stored { due, ..new });
        Ok(())
    }

    /// Queues again those that ended for this reason, or without one all that were refused.
    pub fn requeue(&mut self, db: &mut Db, reason: Option<Code>, due: Timestamp) -> Result<()> {
        let chosen = "WHERE site = $1 AND (reason = $2 OR $2 IS NULL AND phase = 'refused')";
        let sql = format!(
            "SELECT host, lane, phase, reason, COUNT(*) FROM tasks {chosen}
                GROUP BY host, lane, phase, reason"
        );
        for before in db.returning::<Counted>(&sql, params![self.site, reason])? {
            self.count(Counted { urls: -before.urls, ..before.clone() });
            self.count(Counted { phase: Phase::Queued, reason: None, ..before });
        }
        self.known = Known::default();
        let sql = format!("UPDATE tasks SET due = $3, phase = 'queued', reason = NULL {chosen}");
        db.execute(&sql, params![self.site, reason, due]).map(drop)
    }

    /// Returns whether there was such a row.
    pub fn delete(&mut self, db: &mut Db, id: Id) -> Result<bool> {
        let Some(row) = self.stored(db, id)?.cloned() else { return Ok(false) };
        self.leave(&row);
        self.known.shapes.clear();
        let sql = "DELETE FROM tasks WHERE site = $1 AND id = $2";
        db.defer(Write::Update("tasks", &id), sql, params![self.site, id]).map(|()| true)
    }

    /// Deletes up to `count` rows of a lane. Returns their ids, each with its task if a page is stored
    /// for that.
    pub fn delete_from_lane(
        &mut self,
        db: &mut Db,
        lane: u64,
        count: u64,
    ) -> Result<Vec<(Id, Option<Task>)>> {
        let sql = format!(
            "DELETE FROM tasks WHERE site = $1
                AND id IN (SELECT id FROM tasks WHERE site = $1 AND lane = $2 ORDER BY due LIMIT $3)
                RETURNING {}",
            Stored::NAMES
        );
        let deleted = db.returning::<Stored>(&sql, params![self.site, lane, count])?;
        deleted.iter().for_each(|row| self.leave(row));
        self.known = Known::default();
        let with_page =
            |row: Stored| Ok((row.id, row.expires.map(|_| Task::load(&row.task)).transpose()?));
        deleted.into_iter().map(with_page).collect()
    }

    /// A row that is about to be written anew.
    fn take(&mut self, db: &mut Db, id: Id) -> Result<Stored> {
        let row = self.stored(db, id)?.ok_or_else(missing_row)?.clone();
        self.leave(&row);
        Ok(row)
    }

    fn enter(&mut self, row: Stored) {
        self.count_row(&row, 1);
        self.known.enter(row);
    }

    fn leave(&mut self, row: &Stored) {
        self.count_row(row, -1);
        self.known.leave(row);
    }

    fn count_row(&mut self, row: &Stored, urls: i64) {
        let Stored { lane, phase, reason, .. } = *row;
        self.count(Counted { host: row.host.clone(), lane, phase, reason, urls });
        self.changes.get_or_insert_default().add(Count::Pages, row.expires.map_or(0, |_| urls));
    }

    fn count(&mut self, Counted { host, lane, phase, reason, urls }: Counted) {
        let (changes, hosts) = (self.changes.get_or_insert_default(), self.queued.len());
        changes.add(Count::urls(phase, reason), urls);
        if phase != Phase::Queued {
            return;
        }
        let mut lanes = self.queued.remove(&host).unwrap_or_default();
        match lanes.remove(&lane).unwrap_or(0).saturating_add_signed(urls) {
            0 => {}
            left => drop(lanes.insert(lane, left)),
        }
        if !lanes.is_empty() {
            self.queued.insert(host, lanes);
        }
        changes.add(Count::WaitingHosts, self.queued.len() as i64 - hosts as i64);
    }
}

fn placed(row: &Row, (standing, lane): (Standing, u64)) -> Stored {
    let &Row { id, due, phase, reason, ref task } = row;
    Stored {
        id,
        host: task.hostname().into(),
        lane,
        due: standing.rank(task, due),
        phase,
        reason,
        expires: task.expires(),
        standing: standing.number().into(),
        task: task.save(),
    }
}

/// The columns `address`, `content` and `is_copy`.
fn likeness_of(task: &Task) -> [Option<i64>; 3] {
    let keys = task.likeness().filter(|_| task.expires().is_some());
    let [content, address] = [0, 1].map(|index| keys.map(|keys| keys[index].cast_signed()));
    [address, content, task.is_copy().then_some(1)]
}
