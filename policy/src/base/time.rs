//! Points in time, which the caller supplies.

use std::fmt;
use std::ops::Add;
use std::str::FromStr;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use jiff::tz::Offset;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Error;

/// A point in UTC, to the microsecond, between 1970 and the year 9999. Arithmetic saturates at both
/// ends.
///
/// It prints, parses and serialises as RFC 3339.
///
/// ```
/// use std::time::{Duration, SystemTime};
/// use knigge_policy::Timestamp;
///
/// let noon: Timestamp = "2026-03-03T12:00:00Z".parse()?;
/// assert_eq!((noon + Duration::from_millis(2500)).to_string(), "2026-03-03T12:00:02.5Z");
/// assert_eq!(Timestamp::from(SystemTime::from(noon)), noon);
/// # Ok::<(), knigge_policy::Error>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Timestamp(i64);

impl Timestamp {
    /// The start of 1970, earlier than any other.
    pub const MIN: Self = Self(0);
    /// The start of 9999, which stands for "never".
    pub const MAX: Self = Self(253_370_764_800_000_000);

    /// From microseconds since 1970.
    pub fn from_micros(micros: i64) -> Self {
        Self(micros.clamp(Self::MIN.0, Self::MAX.0))
    }

    /// Microseconds since 1970.
    pub fn as_micros(self) -> i64 {
        self.0
    }

    /// The time from `earlier` to this point, or zero if `earlier` is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(u64::try_from(self.0 - earlier.0).unwrap_or(0))
    }

    pub(crate) fn earlier_by(self, duration: Duration) -> Self {
        Self::from_micros(
            self.0.saturating_sub(i64::try_from(duration.as_micros()).unwrap_or(i64::MAX)),
        )
    }

    /// The same day and time of the next month, or its last day if it has no such.
    pub(crate) fn a_month_later(self) -> Self {
        let time = jiff::Timestamp::from_microsecond(self.0).unwrap_or_default();
        let later = Offset::UTC.to_datetime(time).checked_add(jiff::Span::new().months(1));
        later.and_then(|later| Offset::UTC.to_timestamp(later)).map_or(Self::MAX, Self::from_jiff)
    }

    pub(crate) fn from_jiff(time: jiff::Timestamp) -> Self {
        Self::from_micros(time.as_microsecond())
    }
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    /// Rounds up, so that a wait is never shortened.
    fn add(self, duration: Duration) -> Self {
        // In two parts, since dividing 128 bits is slow.
        let micros = u128::from(duration.as_secs()) * 1_000_000
            + u128::from(duration.subsec_nanos().div_ceil(1000));
        Self::from_micros(self.0.saturating_add(i64::try_from(micros).unwrap_or(i64::MAX)))
    }
}

impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        Self::MIN + time.duration_since(UNIX_EPOCH).unwrap_or_default()
    }
}

impl From<Timestamp> for SystemTime {
    fn from(time: Timestamp) -> Self {
        UNIX_EPOCH + time.since(Timestamp::MIN)
    }
}

impl fmt::Display for Timestamp {
    /// A precision, as in `{:.0}`, sets the digits after the second.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&jiff::Timestamp::from_microsecond(self.0).map_err(|_| fmt::Error)?, f)
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Timestamp {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid =
            |_| Error::new(format!("{text:?} is not a time such as 2026-03-03T12:00:00Z"));
        text.parse().map(Self::from_jiff).map_err(invalid)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        super::json::parsed(deserializer)
    }
}
