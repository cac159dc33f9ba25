//! Whether a clock can be believed.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Timestamp;

/// Longer than any pause that a running service makes, and shorter than the year after which pages
/// expire.
const MAX_LEAP: Duration = Duration::from_secs(180 * 86_400);

/// How far it may stand before the last step. Until it catches up, each site waits by itself.
const MAX_LAG: Duration = Duration::from_secs(3600);

/// The latest times that a store has recorded, which its clock must agree with.
///
/// ```
/// use knigge_policy::clock::{Doubt, Marks};
///
/// let marks = Marks::new("2026-03-03T12:00:00Z".parse()?, "2026-03-03T11:00:00Z".parse()?);
/// assert_eq!(marks.doubt("2026-03-04T12:00:00Z".parse()?), None);
/// assert_eq!(marks.doubt("2027-03-04T12:00:00Z".parse()?), Some(Doubt::Ahead));
/// assert_eq!(marks.doubt("2026-03-03T10:00:00Z".parse()?), Some(Doubt::Behind));
/// # Ok::<(), knigge_policy::Error>(())
/// ```
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marks {
    last_step: Timestamp,
    last_checkpoint: Timestamp,
}

/// Why nothing may be changed by a clock until an operator has looked at it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    /// It has leapt more than 180 days past the last step. Pages would expire, and waits end,
    /// before their time.
    Ahead,
    /// It stands before the last checkpoint, or over an hour before the last step. What is written
    /// now would be dated before a log that lacks it.
    Behind,
}

impl Marks {
    /// [`Timestamp::MIN`] stands for "never".
    pub fn new(last_step: Timestamp, last_checkpoint: Timestamp) -> Self {
        Self { last_step: last_step.max(last_checkpoint), last_checkpoint }
    }

    /// When the store was last written. While the clock is in doubt, this is the one time that is
    /// known to have come.
    pub fn last_step(self) -> Timestamp {
        self.last_step
    }

    /// When its log was last signed.
    pub fn last_checkpoint(self) -> Timestamp {
        self.last_checkpoint
    }

    /// What is wrong with a clock that reads `now`, if anything is.
    pub fn doubt(self, now: Timestamp) -> Option<Doubt> {
        if now < self.last_checkpoint || self.last_step.since(now) > MAX_LAG {
            return Some(Doubt::Behind);
        }
        (self.last_step > Timestamp::MIN && now.since(self.last_step) > MAX_LEAP)
            .then_some(Doubt::Ahead)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn its_limits_are_exact_and_a_new_store_believes_any_clock() {
        let (signed, micro) = (Timestamp::from_micros(1000), Duration::from_micros(1));
        let marks = Marks::new(signed + micro, signed);
        assert_eq!(
            (marks.doubt(signed), marks.doubt(Timestamp::from_micros(999))),
            (None, Some(Doubt::Behind))
        );
        let limit = marks.last_step() + Duration::from_secs(180 * 86_400);
        assert_eq!((marks.doubt(limit), marks.doubt(limit + micro)), (None, Some(Doubt::Ahead)));
        let unsigned = |lag| {
            Marks::new(signed + Duration::from_secs(3600) + lag, Timestamp::MIN).doubt(signed)
        };
        assert_eq!((unsigned(Duration::ZERO), unsigned(micro)), (None, Some(Doubt::Behind)));
        assert_eq!(Marks::default().doubt(Timestamp::MAX), None);
    }
}
