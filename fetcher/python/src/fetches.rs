//! `Gate.fetch` in threads that never take the GIL.
//!
//! A Python thread for each request takes it from the event loop several times a page, which costs
//! Scrapy about a tenth of its rate. Here one thread collects whatever has ended.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use knigge::{Error, ErrorKind};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::call::{blocking, exception};
use crate::gate::{Answer, Gate};
use crate::outcome::Outcome;

type Ended = Vec<(u64, Result<Answer<Outcome>, Error>)>;

#[pyclass(frozen, module = "knigge._native")]
pub struct Fetches(Arc<(Mutex<Ended>, Condvar)>);

#[pymethods]
impl Fetches {
    #[new]
    fn new() -> Self {
        Self(Arc::default())
    }

    fn start(&self, number: u64, gate: &Gate, url: &str, proxy: Option<&str>) -> PyResult<()> {
        let (fetch, shared) = (gate.prepare(url, proxy)?, self.0.clone());
        let work = move || {
            let result = catch_unwind(AssertUnwindSafe(fetch));
            let result = result.unwrap_or_else(|_| Err(Error::new(ErrorKind::Io, "a panic")));
            shared.0.lock().unwrap_or_else(PoisonError::into_inner).push((number, result));
            shared.1.notify_one();
        };
        let started = std::thread::Builder::new().name("knigge".into()).spawn(work);
        started.map(drop).map_err(|error| exception(Error::io("cannot start a thread", error)))
    }

    /// Blocks until there is something to take.
    fn wait(&self, py: Python<'_>) -> PyResult<()> {
        blocking(py, || {
            let ended = self.0.0.lock().unwrap_or_else(PoisonError::into_inner);
            drop(self.0.1.wait_while(ended, |ended| ended.is_empty()));
            Ok(())
        })
    }

    /// Each number with its result or its exception.
    fn take(&self, py: Python<'_>) -> PyResult<Vec<(u64, Py<PyAny>)>> {
        let ended = std::mem::take(&mut *self.0.0.lock().unwrap_or_else(PoisonError::into_inner));
        let convert = |(number, result): (u64, Result<Answer<Outcome>, Error>)| match result {
            Ok(answer) => Ok((number, answer.into_py_any(py)?)),
            Err(error) => Ok((number, exception(error).into_value(py).into_any())),
        };
        ended.into_iter().map(convert).collect()
    }
}
