//! A queue whose sender wakes only one thread, which wakes the next.
//!
//! A woken thread tends to take the processor from its waker. The thread that commits must not lose it
//! once for each permit, or all answers are in before it has handed out the last.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

struct Shared<T> {
    /// `None` once the sender is gone.
    jobs: Mutex<Option<VecDeque<T>>>,
    has_job: Condvar,
}

impl<T> Shared<T> {
    fn jobs(&self) -> MutexGuard<'_, Option<VecDeque<T>>> {
        self.jobs.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) struct Relay<T>(Arc<Shared<T>>);

impl<T> Relay<T> {
    pub fn new() -> Self {
        Self(Arc::new(Shared { jobs: Mutex::new(Some(VecDeque::new())), has_job: Condvar::new() }))
    }

    pub fn send(&self, jobs: Vec<T>) {
        if !jobs.is_empty() {
            self.0.jobs().get_or_insert_default().extend(jobs);
            self.0.has_job.notify_one();
        }
    }

    /// The jobs of one thread. They end when this is dropped.
    pub fn jobs(&self) -> impl Iterator<Item = T> + use<T> {
        let shared = self.0.clone();
        std::iter::from_fn(move || {
            let is_idle =
                |jobs: &mut Option<VecDeque<T>>| jobs.as_ref().is_some_and(VecDeque::is_empty);
            let mut guard = shared.has_job.wait_while(shared.jobs(), is_idle).ok()?;
            let (job, has_more) =
                guard.as_mut().map(|jobs| (jobs.pop_front(), !jobs.is_empty()))?;
            drop(guard);
            if has_more {
                shared.has_job.notify_one();
            }
            job
        })
    }
}

impl<T> Drop for Relay<T> {
    fn drop(&mut self) {
        let left = self.0.jobs().take();
        self.0.has_job.notify_all();
        drop(left);
    }
}
