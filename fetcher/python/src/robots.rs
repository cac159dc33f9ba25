//! `knigge.Robots`.

use knigge::policy::{Reading, Token, Url, robots};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::call::{exception, invalid};
use crate::values::{self, Data};

/// What one robots.txt says to one crawler.
#[pyclass(frozen, module = "knigge")]
pub struct Robots {
    robots: robots::Robots,
    /// What it was made from, for pickling.
    source: (Data, String, Reading),
}

#[pymethods]
impl Robots {
    #[new]
    #[pyo3(signature = (data, agent, reading = "cautious"))]
    fn new(py: Python<'_>, data: Data, agent: String, reading: &str) -> PyResult<Self> {
        let token = agent.parse::<Token>().map_err(exception)?;
        let reading = values::choice("reading", reading)?;
        let robots = py.detach(|| robots::Robots::parse(data.as_ref(), &token, reading));
        Ok(Self { robots, source: (data, agent, reading) })
    }

    /// Whether the crawler may fetch this URL, or this path with its query.
    // A check is over sooner than the GIL could change hands.
    fn allows(&self, url: &str) -> PyResult<bool> {
        Ok(self.robots.check(&target(url)?).is_allowed())
    }

    /// The same, with the rule that decides.
    fn check(&self, url: &str) -> PyResult<Match> {
        let found = self.robots.check(&target(url)?);
        let (code, pattern) = (found.code().as_str(), found.pattern().map(String::from));
        Ok(Match { allowed: found.is_allowed(), code, line: found.line(), pattern })
    }

    #[getter]
    fn crawl_delay(&self) -> Option<f64> {
        self.robots.crawl_delay().map(|delay| delay.as_secs_f64())
    }

    #[getter]
    fn sitemaps(&self) -> Vec<&str> {
        self.robots.sitemaps().collect()
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        let (data, agent, reading) = &self.source;
        (data.as_ref(), agent, reading.as_str()).into_pyobject(py)
    }
}

/// A URL, or a path under any origin. `example.com:80/a` would parse, with a path that no rule
/// matches.
fn target(text: &str) -> PyResult<Url> {
    match text.starts_with('/') {
        true => values::url(&format!("http://example.com{text}")),
        false => Some(values::url(text)?)
            .filter(Url::has_host)
            .ok_or_else(|| invalid("a URL needs a scheme and a host, and a path its first slash")),
    }
}

/// The answer for one URL, with the rule that gave it.
#[pyclass(frozen, get_all, module = "knigge")]
pub struct Match {
    allowed: bool,
    code: &'static str,
    line: Option<u32>,
    pattern: Option<String>,
}

#[pymethods]
impl Match {
    fn __bool__(&self) -> bool {
        self.allowed
    }

    fn __repr__(&self) -> String {
        let line = self.line.map(|line| format!(" in line {line}")).unwrap_or_default();
        format!("<Match {}{line}>", self.code)
    }
}
