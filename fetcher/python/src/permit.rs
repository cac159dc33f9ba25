//! `knigge.Permit`.

use knigge::Client;
use knigge::gate::{self, Connection, Response};
use pyo3::prelude::*;

use crate::call::{blocking, exception};
use crate::outcome::{Outcome, PATIENCE};
use crate::owned::Owned;
use crate::values::{self, Data, Headers};

/// Leave to send one GET request. The log has it on record already.
#[pyclass(frozen, module = "knigge")]
pub struct Permit {
    permit: Owned<gate::Permit>,
    client: Client,
    #[pyo3(get)]
    url: String,
    #[pyo3(get)]
    headers: Vec<(&'static str, String)>,
}

impl Permit {
    pub fn new(permit: gate::Permit, client: Client) -> Self {
        let headers = permit.headers().map(|(name, value)| (name, value.into())).collect();
        let url = permit.url().to_string();
        Self { permit: Owned::new(permit, "the permit is finished"), client, url, headers }
    }

    fn settle(
        &self,
        py: Python<'_>,
        response: Response,
        over: Option<Connection>,
    ) -> PyResult<Outcome> {
        let (permit, response) = (self.permit.take()?, response.over(over));
        blocking(py, || permit.finish_within(response, PATIENCE).map(Outcome::new))
    }
}

#[pymethods]
impl Permit {
    #[getter]
    fn timeout(&self) -> PyResult<f64> {
        self.permit.with(|permit| permit.timeout().as_secs_f64())
    }

    /// How many bytes of the body to read before hanging up, given the head.
    fn body_limit(&self, status: u16, headers: Headers) -> PyResult<usize> {
        self.permit.with(|permit| permit.body_limit(status, headers.0))
    }

    /// Sends the request with Knigge's client, and finishes the permit.
    #[pyo3(signature = (*, proxy = None))]
    fn send(&self, py: Python<'_>, proxy: Option<&str>) -> PyResult<Outcome> {
        let other = proxy.map(|proxy| self.client.via(proxy)).transpose().map_err(exception)?;
        let permit = self.permit.take()?;
        blocking(py, || Outcome::sent(permit, other.as_ref().unwrap_or(&self.client), PATIENCE))
    }

    /// Commits the answer that your own client got.
    #[pyo3(signature = (
        url, status, headers, body, *, decoded, cut = None, connection = None, proxied = false,
    ))]
    #[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn finish(
        &self,
        py: Python<'_>,
        url: &str,
        status: u16,
        headers: Headers,
        body: Data,
        decoded: bool,
        cut: Option<&str>,
        connection: Option<[String; 2]>,
        proxied: bool,
    ) -> PyResult<Outcome> {
        let url = values::url(url)?;
        let response = match decoded {
            true => Response::decoded(url, status, headers.0, body.body()),
            false => Response::as_sent(url, status, headers.0, body.body()),
        };
        let response = cut.into_iter().fold(response, Response::cut);
        self.settle(py, response, values::connection(connection, proxied)?)
    }

    /// Commits that no head arrived.
    #[pyo3(signature = (cause, *, kind = "failed", connection = None, proxied = false))]
    fn fail(
        &self,
        py: Python<'_>,
        cause: &str,
        kind: &str,
        connection: Option<[String; 2]>,
        proxied: bool,
    ) -> PyResult<Outcome> {
        let response = Response::of_fault(kind, cause).map_err(exception)?;
        self.settle(py, response, values::connection(connection, proxied)?)
    }

    fn __repr__(&self) -> String {
        format!("<Permit {}>", self.url)
    }
}

impl Drop for Permit {
    /// The collector may run in an event loop, so the commit is left to the gate's next call.
    fn drop(&mut self) {
        if let Some(permit) = self.permit.take_if_ours() {
            permit.finish_later(Response::failed("the crawler gave the request up"));
        }
    }
}
