//! A request together with its response.

use std::time::Duration;

use super::Task;
use crate::reason::Reason;
use crate::response::{Body, Observation};

/// A response that is being settled.
pub(crate) struct Exchange<'a> {
    pub task: &'a Task,
    /// The number of its permission.
    pub ticket: u64,
    pub seen: &'a Observation,
    pub body: &'a Body,
    pub took: Duration,
    /// The pause that this response starts.
    pub pause: Option<&'a Reason>,
    /// Stored pages of the site that may stand for this one.
    pub alike: &'a [Task],
    /// In a replay, whether one did.
    pub was_copy: bool,
}
