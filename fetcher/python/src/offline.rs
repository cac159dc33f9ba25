//! `knigge.Offline`.

use std::path::PathBuf;

use knigge::policy::{self, Fetched, May, Profile, Response, Timestamp};
use pyo3::prelude::*;

use crate::call::{blocking, exception};
use crate::values::{self, Data, Headers};

/// Judges stored responses, without a clock, a state or a network.
#[pyclass(frozen, module = "knigge")]
pub struct Offline {
    offline: policy::Offline,
    profile: Profile,
}

impl Offline {
    fn of(profile: Profile) -> Result<Self, knigge::Error> {
        Ok(Self { offline: policy::Offline::new(profile.clone())?, profile })
    }
}

#[pymethods]
impl Offline {
    #[new]
    #[pyo3(signature = (profile, *, agent = None))]
    fn new(py: Python<'_>, profile: PathBuf, agent: Option<&str>) -> PyResult<Self> {
        blocking(py, || {
            let profile = knigge::read_profile(profile)?;
            Self::of(agent.into_iter().try_fold(profile, Profile::with_token)?)
        })
    }

    /// Weighs the stored response for a URL by the control files of its origin.
    #[pyo3(signature = (url, *, status, headers, body, robots = None, tdmrep = None, at = None))]
    #[allow(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn judge(
        &self,
        py: Python<'_>,
        url: &str,
        status: u16,
        headers: Headers,
        body: Data,
        robots: Option<(u16, Data)>,
        tdmrep: Option<(u16, Data)>,
        at: Option<std::time::SystemTime>,
    ) -> PyResult<Judgement> {
        let url = values::url(url)?;
        let file = |(status, body): (u16, Data)| Fetched::new(status, body.as_ref());
        Ok(Judgement(py.detach(|| {
            let offline = self.offline.clone();
            let offline = robots.map(file).into_iter().fold(offline, policy::Offline::robots);
            let offline = tdmrep.map(file).into_iter().fold(offline, policy::Offline::tdmrep);
            let response = Response::decoded(&url, status, headers.0, body.body());
            let judgement = offline.judge(&url, response);
            at.map(Timestamp::from).into_iter().fold(judgement, policy::Judgement::at)
        })))
    }

    /// With the profile itself, since a worker may lack its file.
    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (String,))> {
        Ok((py.import("knigge._native")?.getattr("load_offline")?, (self.profile.to_string(),)))
    }
}

#[pyfunction]
pub fn load_offline(profile: &str) -> PyResult<Offline> {
    Offline::of(Profile::load(profile).map_err(exception)?).map_err(exception)
}

/// What the evidence says of one page, for each use.
#[pyclass(frozen, module = "knigge")]
pub struct Judgement(policy::Judgement);

#[pymethods]
impl Judgement {
    /// Whether the whole page may be used for this, or None if evidence is missing.
    fn may(&self, purpose: &str) -> PyResult<Option<bool>> {
        Ok(match self.0.may(values::choice("purpose", purpose)?) {
            May::Yes => Some(true),
            May::No(_) => Some(false),
            May::Unknown(_) => None,
        })
    }

    /// The statements that refuse it.
    fn reasons<'py>(&self, py: Python<'py>, purpose: &str) -> PyResult<Bound<'py, PyAny>> {
        match self.0.may(values::choice("purpose", purpose)?) {
            May::No(reasons) => values::reasons(py, &reasons),
            _ => values::reasons(py, &[]),
        }
    }

    /// The answer in English, with its reasons or with what is missing.
    fn explain(&self, purpose: &str) -> PyResult<String> {
        Ok(self.0.may(values::choice("purpose", purpose)?).to_string())
    }
}
