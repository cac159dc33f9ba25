//! Keeps a state's connection in the process that opened it. SQLite's locks do not survive a fork,
//! and two processes on one socket would garble PostgreSQL's answers.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::PyResult;

use crate::call::invalid;

/// How many values are alive, and in which process they were made.
static ALIVE: AtomicUsize = AtomicUsize::new(0);
static OWNER: AtomicU32 = AtomicU32::new(0);

fn is_inherited() -> bool {
    ALIVE.load(Ordering::SeqCst) > 0 && OWNER.load(Ordering::SeqCst) != std::process::id()
}

/// Fails in a process that was forked beside an open gate.
pub fn check_process() -> PyResult<()> {
    let message = "this process was forked while a gate was open: open gates after the fork, or \
                   start workers with multiprocessing's `spawn`";
    if is_inherited() { Err(invalid(message)) } else { Ok(()) }
}

/// A gate or a permit, until it is taken.
pub struct Owned<T> {
    value: Mutex<Option<T>>,
    /// The message once it is taken.
    gone: &'static str,
}

impl<T> Owned<T> {
    pub fn new(value: T, gone: &'static str) -> Self {
        OWNER.store(std::process::id(), Ordering::SeqCst);
        ALIVE.fetch_add(1, Ordering::SeqCst);
        Self { value: Mutex::new(Some(value)), gone }
    }

    /// `look` runs under a lock and with the GIL, so it must be quick.
    pub fn with<R>(&self, look: impl FnOnce(&T) -> R) -> PyResult<R> {
        check_process()?;
        let seen = self.lock().as_ref().map(look);
        seen.ok_or_else(|| invalid(self.gone))
    }

    pub fn take(&self) -> PyResult<T> {
        check_process()?;
        self.take_if_ours().ok_or_else(|| invalid(self.gone))
    }

    pub fn take_if_ours(&self) -> Option<T> {
        let value = (!is_inherited()).then(|| self.lock().take())??;
        ALIVE.fetch_sub(1, Ordering::SeqCst);
        Some(value)
    }

    fn lock(&self) -> MutexGuard<'_, Option<T>> {
        self.value.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        drop(self.take_if_ours());
        // What is left is the parent's, and to drop it would write to its state.
        std::mem::forget(self.value.get_mut().map(Option::take));
    }
}
