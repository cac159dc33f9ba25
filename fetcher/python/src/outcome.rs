//! `knigge.Outcome` and `knigge.View`.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use knigge::gate;
use knigge::policy::{HeaderLines, Page, Reason, Store};
use knigge::{Client, Error};
use pyo3::prelude::*;

use crate::values;

/// How long an answer waits for a store that is out of reach.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// What a finished request comes to. All of it has been committed.
#[pyclass(frozen, module = "knigge")]
pub struct Outcome {
    outcome: gate::Outcome,
    view: OnceLock<Option<Arc<gate::View>>>,
}

impl Outcome {
    pub fn new(outcome: gate::Outcome) -> Self {
        Self { outcome, view: OnceLock::new() }
    }

    /// The caller has no response of its own, so its view is made while the GIL is free anyway.
    pub fn sent(permit: gate::Permit, client: &Client, patience: Duration) -> Result<Self, Error> {
        let response = client.send(&permit);
        let outcome = Self::new(permit.finish_within(response, patience)?);
        outcome.make_view();
        Ok(outcome)
    }

    fn make_view(&self) -> &Option<Arc<gate::View>> {
        self.view.get_or_init(|| self.outcome.view().map(Arc::new))
    }
}

#[pymethods]
impl Outcome {
    #[getter]
    fn done(&self) -> bool {
        self.outcome.is_done()
    }

    #[getter]
    fn control_file(&self) -> bool {
        self.outcome.is_control_file()
    }

    #[getter]
    fn rest(&self) -> f64 {
        self.outcome.rest().as_secs_f64()
    }

    #[getter]
    fn reasons<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        values::reasons(py, self.outcome.reasons())
    }

    #[getter]
    fn page<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        values::plain(py, &self.outcome.page())
    }

    #[getter]
    fn removal<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        values::plain(py, &self.outcome.removal())
    }

    #[getter]
    fn found(&self) -> Vec<&str> {
        values::strings(self.outcome.found())
    }

    #[getter]
    fn links(&self) -> Vec<&str> {
        values::strings(self.outcome.links())
    }

    #[getter]
    fn view(&self, py: Python<'_>) -> Option<View> {
        self.view.get().unwrap_or_else(|| py.detach(|| self.make_view())).clone().map(View)
    }

    /// The terms without the content, small enough to travel with a request.
    #[getter]
    fn decision<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let page = self.outcome.page();
        let mut decision = serde_json::json!({
            "store": page.map_or(Store::None, Page::store),
            "whole": self.view(py).is_some_and(|view| view.whole()),
            "reasons": Vec::from_iter(self.outcome.reasons().iter().map(Reason::with_text)),
        });
        if let Some(page) = page {
            decision["terms"] = serde_json::json!({
                "decision": page.decision(),
                "index": page.index(),
                "refused": page.refused(),
                "tdm_reserved": page.tdm_reserved(),
                "max_snippet": page.max_snippet(),
                "use_level": page.use_level(),
                "expires": page.expires(),
            });
        }
        values::plain(py, &decision)
    }

    fn __repr__(&self) -> String {
        format!("<Outcome {}>", values::first_code(self.outcome.reasons()))
    }
}

/// A response without what may not be kept.
#[pyclass(frozen, module = "knigge")]
pub struct View(Arc<gate::View>);

#[pymethods]
impl View {
    #[getter]
    fn status(&self) -> u16 {
        self.0.head().status()
    }

    #[getter]
    fn headers(&self) -> Vec<(&[u8], &[u8])> {
        self.0.head().lines().map(|(name, value)| (name.as_bytes(), value)).collect()
    }

    #[getter]
    fn body(&self) -> &[u8] {
        self.0.body()
    }

    #[getter]
    fn whole(&self) -> bool {
        self.0.is_whole()
    }

    /// What to ask about in place of a URL that was read from the body, or None if it is refused.
    fn follow(&self, url: &str) -> PyResult<Option<String>> {
        Ok(self.0.follow(&values::url(url)?).map(String::from))
    }
}
