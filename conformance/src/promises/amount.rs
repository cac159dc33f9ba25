//! The quantities in which promises are made.

use std::fmt;
use std::time::Duration;

use knigge_policy::units::format_duration;
use serde::{Serialize, Serializer};

use crate::wording::Lang;

/// A limit, or a value that is compared with one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Amount {
    /// A length of time.
    #[serde(rename = "seconds", serialize_with = "seconds")]
    Time(Duration),
    /// A number of requests or offences.
    Count(u64),
    /// A size.
    Bytes(u64),
}

fn seconds<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(time.as_secs_f64())
}

impl Amount {
    pub(super) fn text(self, lang: Lang) -> String {
        match self {
            Self::Time(time) => lang.span(time),
            Self::Count(count) => lang.number(count),
            Self::Bytes(bytes) => lang.size(bytes),
        }
    }

    pub(super) fn number(self) -> f64 {
        match self {
            Self::Time(time) => time.as_secs_f64(),
            Self::Count(number) | Self::Bytes(number) => number as f64,
        }
    }
}

impl From<Duration> for Amount {
    fn from(time: Duration) -> Self {
        Self::Time(time)
    }
}

impl From<u32> for Amount {
    fn from(count: u32) -> Self {
        Self::Count(count.into())
    }
}

impl fmt::Display for Amount {
    /// Nothing is rounded, so that a value never looks equal to a limit that it misses.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Time(time) => {
                let seconds = time.as_secs();
                let whole = [
                    seconds / 86_400 * 86_400,
                    seconds % 86_400 / 3600 * 3600,
                    seconds % 3600 / 60 * 60,
                ];
                let mut parts: Vec<String> = whole
                    .iter()
                    .filter(|part| **part > 0)
                    .map(|part| format_duration(Duration::from_secs(*part)))
                    .collect();
                let micros = seconds % 60 * 1_000_000 + u64::from(time.subsec_micros());
                if micros > 0 || parts.is_empty() {
                    parts.push(format!("{}s", micros as f64 / 1e6));
                }
                f.pad(&parts.join(" "))
            }
            Self::Count(count) => f.pad(&count.to_string()),
            Self::Bytes(bytes) => f.pad(&format!("{bytes} B")),
        }
    }
}
