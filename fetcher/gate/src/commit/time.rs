//! The time by which a step acts, and what becomes of it under a clock in doubt.

use std::time::{Duration, Instant};

use knigge_policy::Timestamp;
use knigge_policy::clock::{Doubt, Marks};

use super::Transaction;
use crate::error::{Error, ErrorKind, Result};
use crate::store::{Db, meta};

/// How exactly the state knows its last step. To note each would have all workers write one row.
const NOTED_EVERY: Duration = Duration::from_secs(60);

/// A clock that is behind by less is waited for, as after a small correction by NTP.
const AWAITED: Duration = Duration::from_secs(60);

/// For how long the sites of a round share one reading. It is taken off their leases.
const FRESH: Duration = Duration::from_millis(100);

/// What a step does if the clock is in [doubt](Marks::doubt).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnDoubt {
    Stop,
    /// Acts as of the last step. For what must not wait, such as an opt-out.
    UseLastStep,
    /// The operator vouches for the clock.
    Believe,
}

/// The time, unless the clock is in doubt.
pub(crate) fn believed_time(db: &mut Db) -> Result<Timestamp> {
    let (marks, now) = (meta::vitals(db)?.marks, db.now()?);
    check_clock(marks, now).map(|()| now)
}

fn check_clock(marks: Marks, now: Timestamp) -> Result<()> {
    const CORRECTS: &str = "corrects the state's times";
    let Some(doubt) = marks.doubt(now) else { return Ok(()) };
    let (days, signed) = (now.since(marks.last_step()).as_secs() / 86_400, marks.last_checkpoint());
    let (fact, effect) = match doubt {
        Doubt::Ahead => (
            format!("{days} days after the state's last step ({:.0})", marks.last_step()),
            "confirms it",
        ),
        Doubt::Behind if now < signed => {
            (format!("before the state's last checkpoint ({signed:.0})"), CORRECTS)
        }
        Doubt::Behind => {
            (format!("before the state's last step ({:.0})", marks.last_step()), CORRECTS)
        }
    };
    let message = format!(
        "the clock reads {now:.0}, {fact}, so nothing is changed; set the clock right, or if it \
         is right, `knigge recover --clock` {effect}"
    );
    Err(
        if doubt == Doubt::Behind
            && now < signed
            && signed.since(now) < AWAITED
            && marks.doubt(signed).is_none()
        {
            Error::transient(message).of_kind(ErrorKind::Clock)
        } else {
            Error::new(ErrorKind::Clock, message)
        },
    )
}

impl Transaction<'_> {
    /// Reads the clock.
    pub fn tick(&mut self) -> Result<()> {
        let (asked_at, reading) = (Instant::now(), self.db.now()?);
        self.set_time(asked_at, reading)
    }

    /// Reads it unless it has just been read. A time that lies a little behind shortens no wait, since
    /// the answers that it settles were in before.
    pub(super) fn tick_if_stale(&mut self) -> Result<()> {
        if self.read_at.elapsed() > FRESH { self.tick() } else { Ok(()) }
    }

    pub(super) fn set_time(&mut self, asked_at: Instant, reading: Timestamp) -> Result<()> {
        (self.read_at, self.reading) = (asked_at, reading);
        self.now = match (check_clock(self.vitals.marks, self.reading), self.on_doubt) {
            (Ok(()), _) | (_, OnDoubt::Believe) => self.reading,
            (Err(_), OnDoubt::UseLastStep) => self.vitals.marks.last_step(),
            (Err(error), OnDoubt::Stop) => return Err(error),
        };
        Ok(())
    }

    pub fn set_marks(&mut self, marks: Marks) -> Result<()> {
        self.vitals.marks = marks;
        meta::set_marks(self.db, marks)
    }

    /// Ends each step, so that none commits without a look at the clock.
    pub fn note_time(&mut self) -> Result<()> {
        if self.reading == Timestamp::MIN {
            self.tick()?;
        }
        if self.now.since(self.vitals.marks.last_step()) < NOTED_EVERY {
            return Ok(());
        }
        meta::note_step(self.db, self.now)
    }
}
