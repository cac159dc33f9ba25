//! The runtime that the database client needs, usable from within the caller's own.

use std::panic::resume_unwind;

use tokio::runtime::{Builder, Handle};

use crate::error::{Error, Result};

/// Taken when it is dropped.
pub(super) struct Runtime(Option<tokio::runtime::Runtime>);

impl Runtime {
    pub fn start() -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build();
        Ok(Self(Some(runtime.map_err(|it| Error::io("cannot start the database client", it))?)))
    }

    pub fn block_on<T: Send>(&self, call: impl Future<Output = T> + Send) -> T {
        let runtime = self.0.as_ref().expect("it has not been dropped");
        if Handle::try_current().is_err() {
            return runtime.block_on(call);
        }
        // Tokio panics if a thread that runs tasks blocks on another runtime.
        let ended = std::thread::scope(|scope| scope.spawn(|| runtime.block_on(call)).join());
        ended.unwrap_or_else(|panic| resume_unwind(panic))
    }
}

impl Drop for Runtime {
    /// To wait for its threads would panic in a task, and hang on a name lookup.
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(tokio::runtime::Runtime::shutdown_background);
    }
}
