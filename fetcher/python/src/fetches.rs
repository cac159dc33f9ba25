//! `Gate.fetch` in threads that never take the GIL.
//!
//! A Python thread for each request takes it from the event loop several times a page, which costs
//! Scrapy about a tenth of its rate. Here one thread collects whatever has ended.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use knigge::{Error, ErrorKind};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::call::{blocking, exception};
use crate::gate::{Answer, Gate};
use crate::outcome::Outcome;

type Ended = Vec<(u64, Result<Answer<Outcome>, Error>)>;

/// How soon the warnings of fetches that go on reach the log.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

#[pyclass(frozen, module = "knigge._native")]
pub struct Fetches {
    ended: Arc<(Mutex<Ended>, Condvar)>,
    patience: Duration,
}

#[pymethods]
impl Fetches {
    #[new]
    fn new(patience: f64) -> Self {
        let patience = Duration::try_from_secs_f64(patience.max(0.0)).unwrap_or(Duration::MAX);
        Self { ended: Arc::default(), patience }
    }

    fn start(&self, number: u64, gate: &Gate, url: &str, proxy: Option<&str>) -> PyResult<()> {
        let (fetch, ended) = (gate.prepare(url, proxy, self.patience)?, self.ended.clone());
        let work = move || {
            let result = catch_unwind(AssertUnwindSafe(fetch));
            let result = result.unwrap_or_else(|_| Err(Error::new(ErrorKind::Io, "a panic")));
            lock(&ended.0).push((number, result));
            ended.1.notify_one();
        };
        let started = std::thread::Builder::new().name("knigge".into()).spawn(work);
        started.map(drop).map_err(|error| exception(Error::io("cannot start a thread", error)))
    }

    /// Blocks until there is something to take, or for a second.
    fn wait(&self, py: Python<'_>) -> PyResult<()> {
        blocking(py, || {
            let (ended, bell) = &*self.ended;
            drop(bell.wait_timeout_while(lock(ended), LONGEST_WAIT, |ended| ended.is_empty()));
            Ok(())
        })
    }

    /// Each number with its result or its exception.
    fn take(&self, py: Python<'_>) -> PyResult<Vec<(u64, Py<PyAny>)>> {
        let ended = std::mem::take(&mut *lock(&self.ended.0));
        let convert = |(number, result): (u64, Result<Answer<Outcome>, Error>)| match result {
            Ok(answer) => Ok((number, answer.into_py_any(py)?)),
            Err(error) => Ok((number, exception(error).into_value(py).into_any())),
        };
        ended.into_iter().map(convert).collect()
    }
}

fn lock(ended: &Mutex<Ended>) -> MutexGuard<'_, Ended> {
    ended.lock().unwrap_or_else(PoisonError::into_inner)
}
