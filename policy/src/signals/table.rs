//! The table of signals.

use serde::{Deserialize, Serialize};

use crate::reason::Source;

macro_rules! signals {
    ($($variant:ident $name:literal $source:ident $doc:literal;)*) => {
        /// A kind of statement about usage, in one place where it can stand.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Signal {
            $(#[doc = $doc] #[serde(rename = $name)] $variant,)*
        }

        impl Signal {
            /// The name used in logs and JSON.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// Where it stands.
            pub fn source(self) -> Source {
                match self { $(Self::$variant => Source::$source,)* }
            }

pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];
        }
    };
}

signals! {
    ContentSignalLine "content_signal_line" RobotsTxt "`Content-Signal` in robots.txt.";
    ContentUsageLine "content_usage_line" RobotsTxt "`Content-Usage` in robots.txt.";
    TrainingGroup "training_group" RobotsTxt "The `__usage_ai-training` group of robots.txt.";
    LicenseLine "license_line" RobotsTxt "`License` in robots.txt.";
    TdmrepFile "tdmrep_file" TdmrepJson "`/.well-known/tdmrep.json`.";
    ContentSignalHeader "content_signal_header" Header "The `Content-Signal` header.";
    ContentUsageHeader "content_usage_header" Header "The `Content-Usage` header.";
    TdmHeader "tdm_header" Header "The `tdm-reservation` and `tdm-policy` headers.";
    XRobotsTag "x_robots_tag" Header "The `X-Robots-Tag` and `Robots-Tag` headers.";
    LicenseHeader "license_header" Header "A `Link` header that names an RSL licence.";
    Price "price" Header "The `crawler-price` header.";
    RobotsMeta "robots_meta" Html "A robots meta tag, for all crawlers or for this one.";
    TdmMeta "tdm_meta" Html "The `tdm-reservation` and `tdm-policy` meta tags.";
    LicenseLink "license_link" Html "A `link` element that names an RSL licence.";
}
