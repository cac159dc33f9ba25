//! `knigge.Gate`, and its verdicts.

use std::path::PathBuf;
use std::time::Duration;

use knigge::gate::{self, Verdict};
use knigge::policy::Reason;
use knigge::{Client, Error, Network, Options};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::call::{self, blocking};
use crate::outcome::{Outcome, PATIENCE};
use crate::owned::{Owned, check_process};
use crate::permit::Permit;
use crate::values;

/// A crawl's pace, budgets, log and pages, in a folder or in PostgreSQL.
#[pyclass(frozen, module = "knigge")]
pub struct Gate(Owned<(gate::Gate, Client)>);

#[pymethods]
impl Gate {
    #[new]
    #[pyo3(signature = (
        state, profile = None, *, agent = None, contact = None, key_file = None,
        discard_pages = false, allow_private = false, proxy = None,
        direct = false, ca_file = None, bind = None,
    ))]
    #[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn new(
        py: Python<'_>,
        state: PathBuf,
        profile: Option<PathBuf>,
        agent: Option<String>,
        contact: Option<String>,
        key_file: Option<PathBuf>,
        discard_pages: bool,
        allow_private: bool,
        proxy: Option<String>,
        direct: bool,
        ca_file: Option<PathBuf>,
        bind: Option<&str>,
    ) -> PyResult<Self> {
        check_process()?;
        call::collect_warnings();
        let (mut options, mut network) = (Options::default(), Network::default());
        (options.token, options.contact, options.key_file) = (agent, contact, key_file);
        (options.discard_pages, options.needs_clock) = (discard_pages, true);
        (network.dangerous_allow_private, network.ca_file) = (allow_private, ca_file);
        (network.proxy, network.direct) = (proxy, direct);
        let sources = bind.into_iter().flat_map(|text| text.split(','));
        network.bind =
            sources.map(|text| values::address("bind", text)).collect::<PyResult<_>>()?;
        let opened = blocking(py, || {
            options.profile = profile.map(knigge::read_profile).transpose()?;
            let gate = gate::Gate::open_with(state, &options)?;
            Client::new(&gate, &network).map(|client| (gate, client))
        })?;
        Ok(Self(Owned::new(opened, "the gate is closed")))
    }

    /// Says whether a URL may be requested now: a Permit, a Wait or a No.
    fn ask(&self, py: Python<'_>, url: &str) -> PyResult<Answer<Permit>> {
        let ((gate, client), url) = (self.parts()?, values::url(url)?);
        let verdict = blocking(py, move || gate.ask(&url))?;
        Answer::of(verdict, |permit| Ok(Permit::new(permit, client))).map_err(call::exception)
    }

    /// Asks, and sends the one request that is permitted: an Outcome, a Wait or a No.
    #[pyo3(signature = (url, *, proxy = None))]
    fn fetch(&self, py: Python<'_>, url: &str, proxy: Option<&str>) -> PyResult<Answer<Outcome>> {
        blocking(py, self.prepare(url, proxy, PATIENCE)?)
    }

    /// The permit for a control file that is due to be read again, if there is one.
    fn recheck(&self, py: Python<'_>) -> PyResult<Option<Permit>> {
        let (gate, client) = self.parts()?;
        Ok(blocking(py, move || gate.recheck())?.map(|permit| Permit::new(permit, client)))
    }

    /// The URLs that were asked about or found and are not done with, or whose revisit is due.
    fn pending(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        let (gate, _) = self.parts()?;
        Ok(blocking(py, move || gate.pending())?.into_iter().map(String::from).collect())
    }

    /// Blocks a host for good, erases its pages, and returns the receipt.
    #[pyo3(signature = (host, *, subdomains = false))]
    fn opt_out<'py>(
        &self,
        py: Python<'py>,
        host: &str,
        subdomains: bool,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (gate, _) = self.parts()?;
        values::plain(py, &blocking(py, move || gate.opt_out(host, subdomains))?)
    }

    /// Signs the end of the log, once the last permit is finished.
    fn close(&self, py: Python<'_>) -> PyResult<()> {
        let parts = self.0.take_if_ours();
        blocking(py, move || {
            drop(parts);
            Ok(())
        })
    }

    fn __enter__(this: Py<Self>) -> Py<Self> {
        this
    }

    #[pyo3(signature = (*_error))]
    fn __exit__(&self, py: Python<'_>, _error: &Bound<'_, PyTuple>) -> PyResult<()> {
        self.close(py)
    }
}

impl Gate {
    /// All of a fetch as one piece of work, so that no wait for the GIL can hold up its permit.
    pub fn prepare(
        &self,
        url: &str,
        proxy: Option<&str>,
        patience: Duration,
    ) -> PyResult<impl FnOnce() -> Result<Answer<Outcome>, Error> + use<>> {
        let ((gate, client), url) = (self.parts()?, values::url(url)?);
        let other = proxy.map(|proxy| client.via(proxy)).transpose().map_err(call::exception)?;
        let client = other.unwrap_or(client);
        Ok(move || Answer::of(gate.ask(&url)?, |permit| Outcome::sent(permit, &client, patience)))
    }

    fn parts(&self) -> PyResult<(gate::Gate, Client)> {
        self.0.with(Clone::clone)
    }
}

/// A verdict, with what became of its permit.
#[derive(IntoPyObject)]
pub enum Answer<T> {
    Go(T),
    Wait(Wait),
    No(No),
}

impl<T> Answer<T> {
    fn of(
        verdict: Verdict,
        go: impl FnOnce(gate::Permit) -> Result<T, Error>,
    ) -> Result<Self, Error> {
        match verdict {
            Verdict::Go(permit) => go(permit).map(Self::Go),
            Verdict::Wait(wait) => Ok(Self::Wait(Wait(wait))),
            Verdict::No(reasons) => Ok(Self::No(No(reasons))),
        }
    }
}

/// Ask again later.
#[pyclass(frozen, module = "knigge")]
pub struct Wait(gate::Wait);

#[pymethods]
impl Wait {
    #[getter]
    fn seconds(&self) -> f64 {
        self.0.duration().as_secs_f64()
    }

    #[getter]
    fn holds_origin(&self) -> bool {
        self.0.holds_origin()
    }

    #[getter]
    fn reasons<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        values::reasons(py, self.0.reasons())
    }

    /// So that `if gate.ask(url)` is no leave to fetch.
    fn __bool__(&self) -> bool {
        false
    }

    fn __repr__(&self) -> String {
        format!("<Wait {:.3} s: {}>", self.seconds(), values::first_code(self.0.reasons()))
    }
}

/// Do not request the URL.
#[pyclass(frozen, module = "knigge")]
pub struct No(Vec<Reason>);

#[pymethods]
impl No {
    #[getter]
    fn reasons<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        values::reasons(py, &self.0)
    }

    fn __bool__(&self) -> bool {
        false
    }

    fn __repr__(&self) -> String {
        format!("<No: {}>", values::first_code(&self.0))
    }
}
