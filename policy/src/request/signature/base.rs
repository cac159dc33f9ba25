//! The text that is signed (RFC 9421 2.5), and the two header members that come of it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use url::{Position, Url};

use super::Key;
use crate::base::Timestamp;

pub(super) struct Base {
    pub text: String,
    /// The components and the parameters, as Signature-Input states them.
    pub input: String,
}

impl Base {
    /// `components` are each identifier with its value.
    pub fn new(components: [(&str, &str); 2], parameters: &str) -> Self {
        let input = format!("({});{parameters}", components.map(|it| it.0).join(" "));
        let lines = components.map(|(name, value)| format!("{name}: {value}\n")).concat();
        Self { text: format!("{lines}\"@signature-params\": {input}"), input }
    }

    /// The members of Signature-Input and of Signature.
    pub fn sign(&self, label: &str, key: &Key) -> [String; 2] {
        let signature = BASE64_STANDARD.encode(key.sign(&self.text));
        [format!("{label}={}", self.input), format!("{label}=:{signature}:")]
    }
}

/// In lower case and without a default port (RFC 9421 2.2.3), as `url` keeps it.
pub(super) fn authority(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

pub(super) fn seconds(time: Timestamp) -> i64 {
    time.as_micros() / 1_000_000
}
