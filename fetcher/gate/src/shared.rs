//! The one connection that a gate's threads and permits take turns on.

use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::commit::{Answered, Demand, State};
use crate::error::{Error, ErrorKind, Result};
use crate::evidence;

pub(crate) struct Shared {
    state: Mutex<State>,
    /// Answers that have yet to be committed. They have a lock of their own, so that a worker never
    /// waits for the store.
    answers: Mutex<Vec<Answered>>,
    /// How many are out.
    pub permits: AtomicU64,
}

impl Shared {
    pub fn new(state: State) -> Self {
        Self { state: Mutex::new(state), answers: Mutex::default(), permits: 0.into() }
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

    /// Keeps answers whose commit has failed for the next attempt, since settling one twice is safe
    /// and losing a 429 is not. One that meets a damaged row would stop all others for good.
    pub fn keep(&self, answers: Vec<Answered>, error: &Error) {
        if error.kind() != ErrorKind::Damaged {
            self.answers().extend(answers);
        }
    }

    /// Hands the parked answers to `commit`, in the order of their sites.
    pub fn with_answers<T>(&self, commit: impl FnOnce(&[Answered]) -> Result<T>) -> Result<T> {
        let mut taken = std::mem::take(&mut *self.answers());
        taken.sort_by(|a, b| a.site.cmp(&b.site));
        commit(&taken).inspect_err(|error| self.keep(taken, error))
    }

    pub fn commit_answers(&self, state: &mut State) -> Result<()> {
        self.with_answers(|answers| match answers {
            [] => Ok(()),
            answers => state.round(answers, Demand::default()).map(drop),
        })
    }

    fn answers(&self) -> MutexGuard<'_, Vec<Answered>> {
        self.answers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Shared {
    /// Loses no answer, and leaves nothing unsigned that was asked through this gate. A frontier
    /// signs when it closes.
    fn drop(&mut self) {
        let state = &mut *self.state();
        let mut result = self.commit_answers(state);
        if state.last_upkeep.is_some() {
            result = result.and_then(|()| evidence::sign(state));
        }
        if let Err(error) = result {
            tracing::warn!("the end of the log is not committed and signed: {error}");
        }
    }
}
