//! What a response or a review comes to.

use url::Url;

use super::effects::Effects;
use super::ticket::Answer;
use crate::log::Record;
use crate::reason::Reason;
use crate::response::Body;
use crate::storage::{Change, Removal};
use crate::task::Task;
use crate::usage::Usage;

/// What a response or a review comes to: what to store, follow and erase.
#[derive(Debug)]
#[must_use]
pub struct Outcome {
    pub(super) task: Option<Task>,
    pub(super) change: Change,
    pub(super) removal: Option<Removal>,
    pub(super) wait: Option<Reason>,
    pub(super) effects: Effects,
    pub(super) follows: bool,
}

impl Outcome {
    /// What happened and why, with the deciding reason first.
    pub fn reasons(&self) -> &[Reason] {
        self.effects.records.last().map_or(&[], Record::reasons)
    }

    /// What the page's signals allow, if a page was fetched or confirmed.
    pub fn usage(&self) -> Option<&Usage> {
        self.effects.records.last().and_then(Record::usage)
    }

    /// The task with its new history and [`due`](Task::due) time, to replace the old one. `None`
    /// after a control file, which is done with, and after an answer that no longer counts.
    pub fn task(&self) -> Option<&Task> {
        self.task.as_ref()
    }

    /// What to do with the stored page.
    pub fn change(&self) -> &Change {
        &self.change
    }

    /// What a search index must be told, if less may be kept than before.
    pub fn removal(&self) -> Option<&Removal> {
        self.removal.as_ref()
    }

    /// The longest wait that now holds back the hostname. A queue that heeds it is spared a
    /// [`Delay`](crate::Verdict).
    pub fn wait(&self) -> Option<&Reason> {
        self.wait.as_ref()
    }

    /// Every link of the settled answer that may be followed, whatever the task's scope.
    pub fn links<'a>(&self, answer: &'a Answer) -> &'a [Url] {
        match &answer.body {
            Body::Page(document) if self.follows => document.links(),
            _ => &[],
        }
    }

    /// The records to commit, and any new work.
    pub fn effects(&self) -> &Effects {
        &self.effects
    }

    pub(crate) fn into_records(self) -> Vec<Record> {
        self.effects.records
    }
}
