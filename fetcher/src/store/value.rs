//! Values on their way into and out of SQL.

use knigge_policy::Timestamp;
use knigge_policy::log::Digest;

use crate::error::{Error, Result};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Value<'a> {
    Null,
    Int(i64),
    Text(&'a str),
    Blob(&'a [u8]),
}

/// The parameters `$1`, `$2` and so on of a statement.
macro_rules! params {
    ($($value:expr),* $(,)?) => { &[$($crate::store::Param::value(&$value)),*] };
}
pub(crate) use params;

pub(crate) trait Param {
    fn value(&self) -> Value<'_>;
}

pub(crate) trait Column<'a>: Sized {
    fn read(value: Value<'a>) -> Option<Self>;
}

/// Declares how a type is written, and how it is read back.
macro_rules! conversions {
    ($($type:ty: $variant:ident, |$this:ident| $write:expr, |$stored:ident| $read:expr;)*) => {$(
        impl Param for $type {
            fn value(&self) -> Value<'_> {
                let $this = self;
                Value::$variant($write)
            }
        }

        impl<'a> Column<'a> for $type {
            fn read(value: Value<'a>) -> Option<Self> {
                if let Value::$variant($stored) = value { $read } else { None }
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

impl<'a> Column<'a> for &'a str {
    fn read(value: Value<'a>) -> Option<Self> {
        if let Value::Text(text) = value { Some(text) } else { None }
    }
}

impl<'a, T: Column<'a>> Column<'a> for Option<T> {
    fn read(value: Value<'a>) -> Option<Self> {
        if let Value::Null = value { Some(None) } else { T::read(value).map(Some) }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Row<'a>(pub &'a [Value<'a>]);

impl<'a> Row<'a> {
    pub fn get<T: Column<'a>>(self, index: usize) -> Result<T> {
        self.0.get(index).copied().and_then(T::read).ok_or_else(|| Error::damaged("a column has the wrong type"))
    }

    /// A column that holds JSON.
    pub fn json<T: serde::Deserialize<'a>>(self, index: usize) -> Result<T> {
        serde_json::from_str(self.get(index)?).map_err(Error::damaged)
    }
}

pub(crate) fn json(value: &impl serde::Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::new(format!("cannot write JSON: {error}")))
}
