//! Finding out in one trip what the steps on many sites are about to ask.

use std::collections::BTreeMap;

use super::Id;
use super::known::{FRONT, Front, Known, Stored};
use crate::error::Result;
use crate::store::{Batch, Db, Sent, params, row};

pub(super) const ALIKE: &str =
    "FROM (SELECT * FROM tasks WHERE site = $1 AND content = $2 UNION ALL
    SELECT * FROM tasks WHERE site = $1 AND address IN ($3, $4) AND content + 0 <> $2
    LIMIT 16) alike";

/// A question about one site's rows.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Want {
    /// Whether an id has a row.
    Id(Id),
    Row(Id),
    /// Whether a row has a [shape](knigge_policy::Task::shape).
    Shape(u64),
    /// The stored pages with this likeness.
    Alike([u64; 3]),
    /// The original with this fingerprint.
    Original(u64),
    /// The first due time of a lane, and so many of its first rows.
    Front(u64, usize),
}

row! {
    struct Named { id: Id }
}

impl Want {
    /// Whether it needs no look at the store.
    pub(super) fn is_met(self, known: &Known) -> bool {
        match self {
            Self::Id(id) => known.ids.contains_key(&id),
            Self::Row(id) => known.rows.contains_key(&id) || known.ids.get(&id) == Some(&false),
            Self::Shape(shape) => known.shapes.contains_key(&shape.cast_signed()),
            Self::Alike(keys) => known.alike.contains_key(&keys.map(u64::cast_signed)),
            Self::Original(print) => known.originals.contains_key(&print.cast_signed()),
            Self::Front(lane, count) => known.reaches(lane, count),
        }
    }

    /// Those of one kind share a statement.
    fn kind(self) -> u8 {
        match self {
            Self::Id(_) => 0,
            Self::Shape(_) => 1,
            Self::Original(_) => 2,
            Self::Row(_) => 3,
            Self::Alike(_) => 4,
            Self::Front(..) => 5,
        }
    }

    fn needs_rows(self) -> bool {
        self.kind() >= 3
    }

    fn batch(self) -> Batch {
        let from = match self {
            Self::Id(_) | Self::Row(_) => "FROM tasks WHERE site = $1 AND id = $2",
            Self::Shape(_) => "FROM tasks WHERE site = $1 AND shape = $2 LIMIT 1",
            Self::Original(_) => "FROM tasks WHERE site = $1 AND fingerprint = $2 LIMIT 2",
            Self::Alike(_) => ALIKE,
            Self::Front(..) => {
                &format!("FROM tasks WHERE site = $1 AND lane = $2 ORDER BY due LIMIT {FRONT}")
            }
        };
        if self.needs_rows() { Batch::select::<Stored>(from) } else { Batch::select::<Named>(from) }
    }

    fn add_to(self, batch: &mut Batch, site: &str) {
        match self {
            Self::Id(id) | Self::Row(id) => batch.add(params![site, id]),
            Self::Shape(key) | Self::Original(key) => batch.add(params![site, key.cast_signed()]),
            Self::Alike(keys) => {
                let [content, address, other] = keys.map(u64::cast_signed);
                batch.add(params![site, content, address, other]);
            }
            Self::Front(lane, _) => batch.add(params![site, lane]),
        }
    }
}

/// Questions, each with the caller's number for its site.
#[derive(Default)]
pub(crate) struct Lookup(BTreeMap<u8, (Batch, Vec<(usize, Want)>)>);

impl Lookup {
    pub(super) fn add(&mut self, number: usize, site: &str, want: Want) {
        let (batch, wants) =
            self.0.entry(want.kind()).or_insert_with(|| (want.batch(), Vec::new()));
        want.add_to(batch, site);
        wants.push((number, want));
    }

    /// The sites must be locked before it runs.
    pub fn send(self, db: &mut Db) -> SentLookup {
        SentLookup(self.0.into_values().map(|(batch, wants)| (db.send(batch), wants)).collect())
    }
}

#[must_use]
pub(crate) struct SentLookup(Vec<(Sent, Vec<(usize, Want)>)>);

/// The answer to a [`Want`]. It must be [learnt](super::Tasks::learn) before the site's rows change.
pub(crate) struct Fact {
    want: Want,
    ids: Vec<Id>,
    rows: Vec<Stored>,
}

impl SentLookup {
    /// Shows `take` each answer with the number of its site.
    pub fn receive(self, db: &mut Db, mut take: impl FnMut(usize, Fact)) -> Result<()> {
        for (sent, wants) in self.0 {
            if wants[0].1.needs_rows() {
                for (rows, (number, want)) in db.receive(sent)?.into_iter().zip(wants) {
                    take(number, Fact { want, ids: Vec::new(), rows });
                }
            } else {
                for (found, (number, want)) in db.receive::<Named>(sent)?.into_iter().zip(wants) {
                    let ids = found.into_iter().map(|row| row.id).collect();
                    take(number, Fact { want, ids, rows: Vec::new() });
                }
            }
        }
        Ok(())
    }
}

impl Fact {
    pub(super) fn tell(self, known: &mut Known) {
        let Self { want, ids, rows } = self;
        match want {
            Want::Id(id) | Want::Row(id) => {
                known.ids.insert(id, !ids.is_empty());
                rows.into_iter().for_each(|row| known.hold(row));
            }
            Want::Shape(shape) => drop(known.shapes.insert(shape.cast_signed(), !ids.is_empty())),
            Want::Alike(keys) => drop(known.alike.insert(keys.map(u64::cast_signed), rows)),
            Want::Original(print) => drop(known.originals.insert(print.cast_signed(), ids)),
            Want::Front(lane, _) => {
                let firsts = rows.iter().map(|row| (row.due, row.id)).collect();
                known.fronts.insert(lane, Front { rows: firsts, is_whole: rows.len() < FRONT });
                rows.into_iter().for_each(|row| known.hold(row));
            }
        }
    }
}
