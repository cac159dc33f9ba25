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
pub(crate) fn read<T: DeserializeOwned>(what: &str, json: &str, latest: u32) -> Result<T, Error> {
    let (mut text, mut unknown) = (serde_json::Deserializer::from_str(json), None);
    let value = serde_ignored::deserialize(&mut text, |field| unknown = Some(field.to_string()));
    let value = value.and_then(|value| text.end().map(|()| value));
    let value = value.map_err(|error| {
        let message = format!("the {what} is damaged, or {LATER}: {error}");
        if seems_later(json, &error, latest) {
            Error::later(message)
        } else {
            Error::damaged(message)
        }
    })?;
    unknown.map_or(Ok(value), |field| Err(unknown_field(what, &field)))
}

/// Whether text that could not be read is whole, and has a later format or a name that is new.
fn seems_later(json: &str, error: &serde_json::Error, latest: u32) -> bool {
    serde_json::from_str::<serde_json::Value>(json).is_ok_and(|value| {
        value["format"].as_u64() > Some(latest.into())
            || error.to_string().starts_with("unknown variant")
    })
}

pub(crate) fn unknown_field(what: &str, field: &str) -> Error {
    Error::later(format!("the {what} was {LATER}: it has the field {field:?}"))
}

pub(crate) fn check_format(what: &str, found: u32, latest: u32) -> Result<(), Error> {
    match found {
        0 => Err(Error::damaged(format!("the {what} is damaged: there is no format 0"))),
        _ if found <= latest => Ok(()),
        _ => Err(Error::later(format!(
            "the {what} was {LATER}: it has format {found}, and this one reads up to {latest}"
        ))),
    }
}

/// Reads a string as a `T`, without a copy of it.
pub(crate) fn parsed<'de, T, D>(deserializer: D) -> Result<T, D::Error>
where
    T: std::str::FromStr<Err = Error>,
    D: serde::Deserializer<'de>,
{
    struct Parser<T>(std::marker::PhantomData<T>);

    impl<T: std::str::FromStr<Err = Error>> serde::de::Visitor<'_> for Parser<T> {
        type Value = T;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a string")
        }

        fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
            text.parse().map_err(E::custom)
        }
    }

    deserializer.deserialize_str(Parser(std::marker::PhantomData))
}
