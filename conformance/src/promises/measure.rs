//! One measurement of one promise.

use serde::Serialize;

use super::{Amount, Promise};

/// One value that the checker observed, beside the limit that applied to it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Measure {
    /// What was measured.
    pub promise: Promise,
    /// The limit for this host on this occasion.
    pub limit: Amount,
    /// The value.
    pub observed: Amount,
}

impl Measure {
    pub(super) fn new(
        promise: Promise,
        limit: impl Into<Amount>,
        observed: impl Into<Amount>,
    ) -> Self {
        Self { promise, limit: limit.into(), observed: observed.into() }
    }

    pub(super) fn rule(promise: Promise, is_kept: bool) -> Self {
        Self::new(promise, 0, u32::from(!is_kept))
    }

    /// Whether the value respects the limit.
    pub fn is_kept(&self) -> bool {
        if self.promise.is_minimum() {
            self.observed >= self.limit
        } else {
            self.observed <= self.limit
        }
    }

    /// Limits differ between hosts and occasions, so the worse of two values is the one with less
    /// room for its limit.
    pub(super) fn is_worse_than(&self, other: &Self) -> bool {
        let strain = |measure: &Self| {
            let [limit, observed] =
                [measure.limit, measure.observed].map(|amount| amount.number() + 1e-9);
            (
                !measure.is_kept(),
                if measure.promise.is_minimum() { limit / observed } else { observed / limit },
            )
        };
        strain(self) > strain(other)
    }
}
