//! Whether a signal was found.

use serde::{Deserialize, Serialize};

/// What looking for a signal showed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Presence {
    /// The site uses it, though perhaps not for this address.
    Present,
    /// It was looked for, and is not there.
    Absent,
    /// The file that would hold it could not be read.
    Unreachable,
    /// It was not looked for.
    NotChecked,
}

impl Presence {
    /// The name used in logs and JSON.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}
