//! Values on their way into and out of SQL.

use knigge_policy::erasure::{Erasure, Order};
use knigge_policy::log::Digest;
use knigge_policy::{Code, Task, Timestamp};

use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy)]
pub(super) enum Value<'a> {
    Null,
    Int(i64),
    Text(&'a str),
    Blob(&'a [u8]),
}

impl<'a> Value<'a> {
    /// Roughly, in bytes.
    #[cfg(feature = "postgres")]
    pub fn size(&self) -> usize {
        match self {
            Self::Null | Self::Int(_) => 8,
            Self::Text(text) => text.len(),
            Self::Blob(bytes) => bytes.len(),
        }
    }

    pub fn text(self) -> Result<&'a str> {
        if let Self::Text(text) = self { Ok(text) } else { Err(wrong_type()) }
    }
}

fn wrong_type() -> Error {
    Error::damaged("a column has the wrong type")
}

/// The parameters `$1`, `$2` and so on of a statement.
macro_rules! params {
    ($($value:expr),* $(,)?) => { &[$($crate::store::Param::value(&$value)),*] };
}
pub(super) use params;

pub(super) trait Param {
    fn value(&self) -> Value<'_>;
}

pub(super) trait Column: Sized {
    fn read(value: Value<'_>) -> Result<Self>;
}

/// A struct whose fields are the columns of the same names.
pub(super) trait Columns: Sized {
    const NAMES: &str;

    fn read(values: &[Value<'_>]) -> Result<Self>;
}

/// Declares such a struct. A query takes its list of columns from it, so the two cannot fall out of
/// step.
macro_rules! row {
    ($(#[$meta:meta])* $visibility:vis struct $name:ident { $($field:ident: $type:ty),* $(,)? }) => {
        $(#[$meta])*
        #[derive(Debug, Clone)]
        $visibility struct $name { $(pub $field: $type),* }

        impl $crate::store::Columns for $name {
            const NAMES: &str = stringify!($($field),*);

            fn read(values: &[$crate::store::Value<'_>]) -> $crate::error::Result<Self> {
                let [$($field),*] = *values else { return Err($crate::Error::damaged("a row has other columns")) };
                Ok(Self { $($field: $crate::store::Column::read($field)?),* })
            }
        }
    };
}
pub(super) use row;

/// Declares how a type is written, and how it is read back.
macro_rules! conversions {
    ($($type:ty: $variant:ident, |$this:ident| $write:expr, |$stored:ident| $read:expr;)*) => {$(
        impl Param for $type {
            fn value(&self) -> Value<'_> {
                let $this = self;
                Value::$variant($write)
            }
        }

        impl Column for $type {
            fn read(value: Value<'_>) -> Result<Self> {
                if let Value::$variant($stored) = value { $read } else { None }.ok_or_else(wrong_type)
            }
        }
    )*};
}

conversions! {
    i64: Int, |number| *number, |number| Some(number);
    u64: Int, |number| i64::try_from(*number).unwrap_or(i64::MAX), |number| number.try_into().ok();
    bool: Int, |flag| i64::from(*flag), |number| Some(number != 0);
    Timestamp: Int, |time| time.as_micros(), |micros| Some(Timestamp::from_micros(micros));
    String: Text, |text| text, |text| Some(text.into());
    Code: Text, |code| code.as_str(), |name| Code::ALL.iter().copied().find(|code| code.as_str() == name);
    Vec<u8>: Blob, |bytes| bytes, |bytes| Some(bytes.into());
    [u8; 16]: Blob, |bytes| bytes, |bytes| bytes.try_into().ok();
    Digest: Blob, |digest| digest.as_bytes(), |bytes| bytes.try_into().ok().map(Digest::from_bytes);
}

impl Param for str {
    fn value(&self) -> Value<'_> {
        Value::Text(self)
    }
}

impl Param for [u8] {
    fn value(&self) -> Value<'_> {
        Value::Blob(self)
    }
}

impl<T: Param + ?Sized> Param for &T {
    fn value(&self) -> Value<'_> {
        T::value(self)
    }
}

impl<T: Param> Param for Option<T> {
    fn value(&self) -> Value<'_> {
        self.as_ref().map_or(Value::Null, T::value)
    }
}

impl<T: Column> Column for Option<T> {
    fn read(value: Value<'_>) -> Result<Self> {
        if let Value::Null = value { Ok(None) } else { T::read(value).map(Some) }
    }
}

impl Column for Task {
    fn read(value: Value<'_>) -> Result<Self> {
        Ok(Self::load(value.text()?)?)
    }
}

impl Column for Erasure {
    fn read(value: Value<'_>) -> Result<Self> {
        Ok(Self::load(value.text()?)?)
    }
}

impl Column for Order {
    fn read(value: Value<'_>) -> Result<Self> {
        Ok(Self::load(value.text()?)?)
    }
}

/// A column that holds JSON.
#[derive(Debug, Clone)]
pub(crate) struct Json<T>(pub T);

impl<T: serde::de::DeserializeOwned> Column for Json<T> {
    fn read(value: Value<'_>) -> Result<Self> {
        from_json(value.text()?).map(Self)
    }
}

/// A field that this release does not know is an error, since saving the value again would drop it.
pub(crate) fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> Result<T> {
    let (mut text, mut unknown) = (serde_json::Deserializer::from_str(text), None);
    let value = serde_ignored::deserialize(&mut text, |field| unknown = Some(field.to_string()))
        .map_err(Error::damaged)?;
    unknown.map_or(Ok(value), |field| Err(Error::later(format_args!("it has the field {field:?}"))))
}

pub(crate) fn json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value)
        .map_err(|error| Error::store(format!("cannot write JSON: {error}")))
}
