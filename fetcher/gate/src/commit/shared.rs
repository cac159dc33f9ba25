//! The one connection that a gate's threads and permits take turns on.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Answered, State};
use crate::error::Result;

pub(crate) struct Shared {
    state: Mutex<State>,
    /// Answers that have yet to be committed. They have a lock of their own, so that a worker never
    /// waits for the store.
    answers: Mutex<Vec<Answered>>,
}

impl Shared {
    pub fn new(state: State) -> Self {
        Self { state: Mutex::new(state), answers: Mutex::default() }
    }

    /// No code of the caller's may run under this lock: it could drop a permit, which takes it too.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(|poisoned| {
            // A panic has left its transaction open, and nothing of that may commit.
            let mut state = poisoned.into_inner();
            state.db.rollback();
            self.state.clear_poison();
            state
        })
    }

    pub fn park(&self, answer: Answered) {
        self.answers().push(answer);
    }

    pub fn has_answers(&self) -> bool {
        !self.answers().is_empty()
    }

    /// Hands the parked answers to `commit`, in the order of their sites. If that fails they are
    /// kept for the next attempt, since settling one twice is safe and losing a 429 is not.
    pub fn with_answers<T>(&self, commit: impl FnOnce(&[Answered]) -> Result<T>) -> Result<T> {
        let mut taken = std::mem::take(&mut *self.answers());
        taken.sort_by_cached_key(|it| it.answer.task().site().to_owned());
        commit(&taken).inspect_err(|_| self.answers().append(&mut taken))
    }

    fn answers(&self) -> MutexGuard<'_, Vec<Answered>> {
        self.answers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
