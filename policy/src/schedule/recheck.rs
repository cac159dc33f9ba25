//! When the control files of an origin with stored pages are next looked at.
//!
//! The audit checks each such request, but not that it was made.

use serde::{Deserialize, Serialize};

use crate::base::Timestamp;

/// The default is at once.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Recheck {
    /// When the first of the files expires. The origin that is most overdue goes first.
    pub expires: Timestamp,
    /// The same, or the end of what holds back its request.
    pub due: Timestamp,
}

impl Recheck {
    /// Takes in the wait that follows an answer of its host, and replaces any earlier one.
    pub(super) fn on_response(&mut self, until: Timestamp) {
        self.due = until.max(self.expires);
    }
}
