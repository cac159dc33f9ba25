//! Adding up pages, and ranking the sums.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::source::Period;

#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Amount {
    pub pages: u64,
    /// Of the bodies as they were received: with markup, and compressed if they came so. The log
    /// has no length of the stored text.
    pub bytes: u64,
}

impl Amount {
    pub fn add(&mut self, bytes: u64) {
        (self.pages, self.bytes) = (self.pages + 1, self.bytes.saturating_add(bytes));
    }
}

/// What one domain, language or media type comes to.
#[derive(Debug, Serialize)]
pub struct Share {
    pub name: String,
    #[serde(flatten)]
    pub amount: Amount,
}

pub type Sums = BTreeMap<String, Amount>;

#[derive(Default)]
pub struct Tally {
    pub total: Amount,
    /// By registrable domain, each with its subdomains.
    pub domains: Sums,
    /// Only of pages that declare one.
    pub languages: Sums,
    pub media_types: Sums,
    pub period: Period,
    /// Pages that the log shows as stored, without the response that brought them.
    pub unmeasured: u64,
}

/// The largest first, and equal ones by name.
pub fn ranked(sums: &Sums) -> Vec<Share> {
    let share = |(name, amount): (&String, &Amount)| Share { name: name.clone(), amount: *amount };
    let mut shares = Vec::from_iter(sums.iter().map(share));
    shares.sort_by_key(|share| std::cmp::Reverse(share.amount.bytes));
    shares
}

/// How many of so many domains the template asks for.
pub fn top(domains: usize, is_sme: bool) -> usize {
    if is_sme { domains.div_ceil(20).min(1000) } else { domains.div_ceil(10) }
}
