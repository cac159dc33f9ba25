//! The status and header lines of a response.

use std::fmt::Write;

/// The status and header lines of a response, in the order they came. Repeated lines stay apart.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Head {
    status: u16,
    headers: Vec<(String, String)>,
}

impl Head {
    /// Takes names in any letter case, and values as they came off the wire.
    pub fn new<N: AsRef<str>, V: AsRef<[u8]>>(
        status: u16,
        headers: impl IntoIterator<Item = (N, V)>,
    ) -> Self {
        let line = |(name, value): (N, V)| {
            let name = name.as_ref().trim().to_ascii_lowercase();
            let value = value.as_ref().trim_ascii();
            let value = if name == "location" {
                escape_non_ascii(value)
            } else {
                String::from_utf8_lossy(value).into()
            };
            (name, value)
        };
        Self { status, headers: headers.into_iter().map(line).collect() }
    }

    /// The HTTP status code.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// Every line, with its name in lower case.
    pub(crate) fn lines(&self) -> impl Iterator<Item = (&str, &str)> {
        self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// The value of each line with this lower-case name.
    pub(crate) fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.lines().filter(move |line| line.0 == name).map(|line| line.1)
    }

    /// The value of the first line with this lower-case name.
    pub(crate) fn first(&self, name: &str) -> Option<&str> {
        self.lines().find(|line| line.0 == name).map(|line| line.1)
    }

    /// The same without the lines of this lower-case name.
    pub(crate) fn without(&self, name: &str) -> Self {
        let headers = self.headers.iter().filter(|line| line.0 != name).cloned().collect();
        Self { status: self.status, headers }
    }

    /// The media type in lower case, without parameters.
    pub(crate) fn media_type(&self) -> Option<String> {
        let media_type = self.first("content-type")?.split([';', ',']).next()?.trim();
        (!media_type.is_empty()).then(|| media_type.to_ascii_lowercase())
    }
}

/// A redirect target must reach the server as the same bytes, whatever their encoding.
fn escape_non_ascii(bytes: &[u8]) -> String {
    bytes.iter().fold(String::with_capacity(bytes.len()), |mut text, &byte| {
        if byte.is_ascii() {
            text.push(char::from(byte));
        } else {
            let _ = write!(text, "%{byte:02X}");
        }
        text
    })
}
