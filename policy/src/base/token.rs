//! The name by which sites address a crawler.

use std::fmt;
use std::str::FromStr;

use super::Error;

/// A crawler's product token: ASCII letters, `_` and `-` (RFC 9309 2.2.1).
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Token(Box<str>);

impl Token {
    /// The token as it was written.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name of another bot. Some have digits, and sites address them so, whatever the RFC says.
    pub(crate) fn of_other(text: &str) -> Option<Self> {
        let is_valid = |b: u8| b.is_ascii_alphanumeric() || b == b'_' || b == b'-';
        (!text.is_empty() && text.bytes().all(is_valid)).then(|| Self(text.into()))
    }

    /// The name under which a robots tag addresses every crawler.
    pub(crate) fn everyone() -> Self {
        Self("robots".into())
    }
}

impl FromStr for Token {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text.is_empty()
            || !text.bytes().all(|b| b.is_ascii_alphabetic() || b == b'_' || b == b'-')
        {
            return Err(Error::new(format!(
                "{text:?} is not a product token: RFC 9309 2.2.1 allows only letters, '_' and \
                 '-', as in ExampleBot"
            )));
        }
        Ok(Self(text.into()))
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
