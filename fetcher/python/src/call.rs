//! Calls into the library: without the GIL, with its errors as exceptions and its warnings in
//! Python's logging.

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use knigge::policy::printable;
use knigge::{Error, ErrorKind};
use pyo3::prelude::*;

/// Warnings wait here, since they are written under locks that a holder of the GIL may want.
static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

struct Warning;

impl Write for Warning {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let text = printable(String::from_utf8_lossy(line).trim()).to_string();
        WARNINGS.lock().unwrap_or_else(PoisonError::into_inner).push(text);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn collect_warnings() {
    let logger = tracing_subscriber::fmt().with_max_level(tracing::Level::WARN);
    let logger = logger.without_time().with_level(false).with_target(false);
    // It fails if an earlier gate has done it.
    let _ = logger.with_writer(|| Warning).try_init();
}

pub fn blocking<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<T> {
    let result = py.detach(work);
    let warnings = std::mem::take(&mut *WARNINGS.lock().unwrap_or_else(PoisonError::into_inner));
    for text in warnings {
        let logger = py.import("logging")?.call_method1("getLogger", ("knigge",))?;
        logger.call_method1("warning", ("%s", text))?;
    }
    result.map_err(exception)
}

pub fn exception(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let cause = std::error::Error::source(&error).map(|it| format!(": {it}")).unwrap_or_default();
    let arguments = (error.kind().as_str(), format!("{error}{cause}"), error.is_transient());
    Python::attach(|py| {
        let made = py.import("knigge._errors").and_then(|it| it.call_method1("of_kind", arguments));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

pub fn invalid(message: impl Into<String>) -> PyErr {
    exception(Error::new(ErrorKind::Invalid, message))
}
