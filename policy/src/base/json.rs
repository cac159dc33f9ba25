//! The JSON in which state, tasks, pages and the log are saved, each under a format version.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Error, printable_json};

pub(crate) const LATER: &str = "written by a later release of Knigge";

/// For `skip_serializing_if`.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(crate) fn write(value: &impl Serialize) -> String {
    printable_json(
        serde_json::to_string(value)
            .expect("our types have string keys only, so they always serialise"),
    )
}

/// A field that this release does not know is an error, since saving the value again would drop it.
pub(crate) fn read<T: DeserializeOwned>(what: &str, json: &str) -> Result<T, Error> {
    let (mut text, mut unknown) = (serde_json::Deserializer::from_str(json), None);
    let value = serde_ignored::deserialize(&mut text, |field| unknown = Some(field.to_string()));
    let value = value.and_then(|value| text.end().map(|()| value));
    let value =
        value.map_err(|error| Error::new(format!("the {what} is damaged, or {LATER}: {error}")))?;
    unknown.map_or(Ok(value), |field| Err(unknown_field(what, &field)))
}

pub(crate) fn unknown_field(what: &str, field: &str) -> Error {
    Error::new(format!("the {what} was {LATER}: it has the field {field:?}"))
}

pub(crate) fn check_format(what: &str, found: u32, latest: u32) -> Result<(), Error> {
    match found {
        0 => Err(Error::new(format!("the {what} is damaged: there is no format 0"))),
        _ if found <= latest => Ok(()),
        _ => Err(Error::new(format!(
            "the {what} was {LATER}: it has format {found}, and this one reads up to {latest}"
        ))),
    }
}
