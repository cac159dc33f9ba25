//! The terms on which a page is stored.

use serde::{Deserialize, Serialize};

use super::page::Trim;
use crate::base::Timestamp;
use crate::base::json::is_default;
use crate::profile::{Conduct, Purpose, Store};
use crate::signals::preferences::Permission;
use crate::usage::{Usage, UseLevel};

/// The terms on which a page is stored. They travel with its task.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct StorageTerms {
    pub store: Store,
    pub index: bool,
    #[serde(default)]
    pub refused: Vec<Purpose>,
    #[serde(default)]
    pub tdm_reserved: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tdm_policy: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub max_snippet: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub use_level: Option<UseLevel>,
    /// When the page was last fetched or confirmed.
    pub seen: Timestamp,
    pub expires: Timestamp,
}

impl StorageTerms {
    pub fn new(usage: &Usage, seen: Timestamp, conduct: &Conduct) -> Self {
        let purposes = [Purpose::Search, Purpose::AiInput, Purpose::AiTrain];
        Self {
            store: usage.store(),
            index: usage.index(),
            refused: purposes
                .into_iter()
                .filter(|purpose| usage.permission(*purpose) == Permission::Refused)
                .collect(),
            tdm_reserved: usage.tdm_reserved(),
            tdm_policy: usage.tdm_policy().map(Into::into),
            max_snippet: usage.max_snippet(),
            use_level: usage.use_level(),
            seen,
            expires: (seen + conduct.keep_unreachable())
                .min(usage.unavailable_after().unwrap_or(Timestamp::MAX)),
        }
    }

    /// A copy stays under the refusals that it was fetched under. Only a new fetch lifts them.
    pub fn within(mut self, earlier: &Self) -> Self {
        self.store = self.store.min(earlier.store);
        self.index &= earlier.index;
        self.refused.extend(&earlier.refused);
        self.refused.sort_unstable();
        self.refused.dedup();
        self.tdm_reserved |= earlier.tdm_reserved;
        self.tdm_policy = self.tdm_policy.or_else(|| earlier.tdm_policy.clone());
        self.max_snippet = [self.max_snippet, earlier.max_snippet].into_iter().flatten().min();
        self.use_level = [self.use_level, earlier.use_level].into_iter().flatten().min();
        self
    }
}

/// A bit for each field that a profile stores, above one for unmasked contact details. These bits
/// are saved, so a new field goes at the end of its enum.
pub(crate) fn stored_fields(conduct: &Conduct) -> u32 {
    conduct
        .fields()
        .iter()
        .fold(u32::from(!conduct.mask_contacts()), |bits, &field| bits | 2 << field as u32)
}

/// How to bring a page with these [`stored_fields`] down to the profile's, if it holds more.
pub(crate) fn trim(stored: u32, conduct: &Conduct) -> Option<Trim> {
    let excess = stored & !stored_fields(conduct);
    (excess != 0).then(|| Trim { fields: conduct.fields().into(), masks: excess & 1 != 0 })
}
