//! Time, which tests replace.

use std::fmt::Debug;
use std::time::Duration;

use knigge_policy::Timestamp;

/// A source of time in place of the real one. See
/// [`Options::dangerous_clock`](crate::Options::dangerous_clock).
pub trait Clock: Debug + Send + Sync {
    /// The present.
    fn now(&self) -> Timestamp;

    /// Called when no request is under way and nothing is due for `duration`. It may return early.
    fn sleep(&self, duration: Duration);
}
