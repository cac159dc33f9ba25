//! The native module of the Python package. It converts values, and decides nothing.
//!
//! `package/knigge/_native.pyi` has the types and the documentation that Python's users see.

#![cfg(feature = "python")]

mod call;
mod fetches;
mod gate;
mod offline;
mod outcome;
mod owned;
mod permit;
mod robots;
mod values;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;
    use std::path::PathBuf;
    use std::process::ExitCode;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::fetches::Fetches;
    #[pymodule_export]
    use crate::gate::{Gate, No, Wait};
    #[pymodule_export]
    use crate::offline::{Judgement, Offline, load_offline};
    #[pymodule_export]
    use crate::outcome::{Outcome, View};
    #[pymodule_export]
    use crate::permit::Permit;
    #[pymodule_export]
    use crate::robots::{Match, Robots};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn run_knigge(py: Python<'_>, args: Vec<OsString>) -> u8 {
        number(py.detach(|| knigge::run(args)))
    }

    #[pyfunction]
    fn run_audit(py: Python<'_>, args: Vec<OsString>, library: PathBuf) -> u8 {
        number(py.detach(|| knigge_conformance::run(args, Some(library))))
    }

    /// An `ExitCode` does not tell it.
    fn number(status: ExitCode) -> u8 {
        (0..u8::MAX).find(|number| ExitCode::from(*number) == status).unwrap_or(u8::MAX)
    }
}
