//! The JSON in which state, tasks, pages and the log are saved, each under a format version.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, printable_json};

pub(crate) fn write(value: &impl Serialize) -> String {
    printable_json(serde_json::to_string(value).expect("our types have string keys only, so they always serialise"))
}

pub(crate) fn read<T: DeserializeOwned>(what: &str, json: &str) -> Result<T, Error> {
    serde_json::from_str(json)
        .map_err(|error| Error::new(format!("the {what} is damaged, or from a later Knigge: {error}")))
}

pub(crate) fn check_format(what: &str, found: u32, known: u32) -> Result<(), Error> {
    if found == known {
        return Ok(());
    }
    Err(Error::new(format!("the {what} has format {found}, and this Knigge reads format {known}; use a later Knigge")))
}
