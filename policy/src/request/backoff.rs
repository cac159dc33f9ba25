//! How long to wait before a request that follows failures.

use std::time::Duration;

use crate::profile::Conduct;

/// `first`, doubled for each repeat if the profile says so. The cap never shortens `first` itself.
pub(crate) fn back_off(first: Duration, repeats: u32, conduct: &Conduct) -> Duration {
    let factor = if conduct.doubling() { 2u32.saturating_pow(repeats) } else { 1 };
    first.saturating_mul(factor).min(conduct.backoff_max()).max(first)
}
