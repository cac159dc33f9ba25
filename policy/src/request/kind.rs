//! What a request is for.

use serde::{Deserialize, Serialize};

/// What a request is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    /// An HTML page, or a file of `fetch.media_types`.
    Page,
    /// A sitemap or a sitemap index.
    Sitemap,
    /// robots.txt, or a redirect on the way to it.
    Robots,
    /// `/.well-known/tdmrep.json`, or a redirect on the way to it.
    Tdmrep,
}

impl Kind {
    /// Whether this is a file that governs other requests.
    pub fn is_control(self) -> bool {
        matches!(self, Self::Robots | Self::Tdmrep)
    }

    /// Its spelling in the log.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}
