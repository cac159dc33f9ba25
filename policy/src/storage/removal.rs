//! Notices to a search index.

use serde::{Deserialize, Serialize};

use crate::base::Timestamp;
use crate::profile::{Conduct, Store};
use crate::reason::Code;

/// A notice to a search index that less of a page may be kept than before.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Removal {
    keep: Store,
    reason: Code,
    by: Timestamp,
}

impl Removal {
    pub(crate) fn new(keep: Store, reason: Code, conduct: &Conduct, now: Timestamp) -> Self {
        Self { keep, reason, by: now + conduct.delist_within() }
    }

    pub(crate) fn due(&self, by: Timestamp) -> Self {
        Self { by, ..*self }
    }

    /// What may still be kept.
    pub fn keep(&self) -> Store {
        self.keep
    }

    /// Why.
    pub fn reason(&self) -> Code {
        self.reason
    }

    /// When the index must have acted.
    pub fn by(&self) -> Timestamp {
        self.by
    }
}
