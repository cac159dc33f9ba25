//! Python's values as the library's, and back.

use std::net::IpAddr;

use knigge::policy::{Connection, Reason, Url};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyMapping, PyString};
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer, value};

use crate::call::invalid;

pub fn url(text: &str) -> PyResult<Url> {
    let start = &text[..text.floor_char_boundary(200)];
    text.parse().map_err(|error| invalid(format!("{start:?} is no absolute URL: {error}")))
}

pub fn address(argument: &str, text: &str) -> PyResult<IpAddr> {
    text.trim().parse().map_err(|_| invalid(format!("{argument}: {text:.60?} is no IP address")))
}

/// A socket's local and peer address.
pub fn connection(ends: Option<[String; 2]>, proxied: bool) -> PyResult<Option<Connection>> {
    let Some([local, peer]) = ends else { return Ok(None) };
    Ok(Some(Connection::new(
        address("connection", &local)?,
        address("connection", &peer)?,
        proxied,
    )))
}

/// One of an enum's names in JSON.
pub fn choice<T: DeserializeOwned>(argument: &str, name: &str) -> PyResult<T> {
    let chosen: Result<T, value::Error> = T::deserialize(name.to_lowercase().into_deserializer());
    chosen.map_err(|error| invalid(format!("{argument}: {error}")))
}

/// Bytes as they are, or text as UTF-8.
pub enum Data {
    Bytes(PyBackedBytes),
    Text(String),
}

impl<'py> FromPyObject<'_, 'py> for Data {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if let Ok(text) = value.cast::<PyString>() {
            return Ok(Self::Text(text.to_string_lossy().into()));
        }
        let refuse = |_| PyTypeError::new_err("expected bytes or str");
        value.extract().map(Self::Bytes).map_err(refuse)
    }
}

impl AsRef<[u8]> for Data {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Bytes(bytes) => bytes,
            Self::Text(text) => text.as_bytes(),
        }
    }
}

impl Data {
    /// Text gets a byte order mark, which outranks the character set that its page declares.
    pub fn body(&self) -> Vec<u8> {
        match self {
            Self::Text(text) if !text.is_empty() && !text.starts_with('\u{feff}') => {
                ["\u{feff}", text].concat().into()
            }
            _ => self.as_ref().into(),
        }
    }
}

/// Each header line as a pair.
#[derive(Default)]
pub struct Headers(pub Vec<(String, Data)>);

impl<'py> FromPyObject<'_, 'py> for Headers {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let expected = "give headers as (name, value) pairs";
        if value.cast::<PyMapping>().is_ok() {
            let why = "a mapping keeps one line for each name, and the lost one may be the refusal";
            return Err(PyTypeError::new_err(format!("{expected}: {why}")));
        }
        let line = |pair: PyResult<Bound<'py, PyAny>>| {
            let pair = pair?.extract::<Vec<Data>>().ok().and_then(|it| it.try_into().ok());
            let [name, value]: [Data; 2] = pair.ok_or_else(|| PyTypeError::new_err(expected))?;
            Ok((String::from_utf8_lossy(name.as_ref()).into(), value))
        };
        value.try_iter()?.map(line).collect::<PyResult<_>>().map(Self)
    }
}

/// Dicts and lists in the shape of the JSON outputs.
pub fn plain<'py>(py: Python<'py>, value: &impl Serialize) -> PyResult<Bound<'py, PyAny>> {
    static LOADS: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let json = serde_json::to_string(value).map_err(|error| invalid(error.to_string()))?;
    LOADS.import(py, "json", "loads")?.call1((json,))
}

pub fn reasons<'py>(py: Python<'py>, reasons: &[Reason]) -> PyResult<Bound<'py, PyAny>> {
    plain(py, &Vec::from_iter(reasons.iter().map(Reason::with_text)))
}

pub fn strings(urls: &[Url]) -> Vec<&str> {
    urls.iter().map(Url::as_str).collect()
}

pub fn first_code(reasons: &[Reason]) -> &'static str {
    reasons.first().map_or("", |reason| reason.code().as_str())
}
