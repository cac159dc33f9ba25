//! The one table of signals: where each stands, under which names, and what reads it.
//!
//! Nothing else lists them. A row decides what is taken from a response, what the log keeps of it
//! and how it is weighed, so a signal cannot be collected and then ignored.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::lines::Lines;
use super::preferences::{Dialect, Preferences};
use super::robots_tag::{self, RobotsTag};
use super::training_group::{self, TrainingGroup};
use super::{content_signal, content_usage, tdmrep, terms};
use crate::base::Token;
use crate::profile::Reading;
use crate::reason::{Reason, Source};
use crate::robots::{Key, Record};

macro_rules! signals {
    ($($(#[$doc:meta])+ $variant:ident $name:literal => $place:expr;)*) => {
        /// A kind of statement about usage, in one place where it can stand.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Signal {
            $($(#[$doc])+ #[serde(rename = $name)] $variant,)*
        }

        impl Signal {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name used in logs and JSON.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub(crate) fn place(self) -> Place {
                match self { $(Self::$variant => const { $place },)* }
            }
        }
    };
}

// The log lists signals in this order, and robots.txt is weighed in it.
signals! {
    /// `Content-Signal` in robots.txt.
    ContentSignalLine "content_signal_line" =>
        Place::RobotsTxt(LineReader::Preferences(&content_signal::DIALECT));
    /// `Content-Usage` in robots.txt.
    ContentUsageLine "content_usage_line" =>
        Place::RobotsTxt(LineReader::Preferences(&content_usage::DIALECT));
    /// The `__usage_ai-training` group of robots.txt.
    TrainingGroup "training_group" => Place::RobotsTxt(LineReader::TrainingGroup);
    /// `License` in robots.txt.
    LicenseLine "license_line" => Place::RobotsTxt(LineReader::Licences);
    /// `/.well-known/tdmrep.json`.
    TdmrepFile "tdmrep_file" => Place::TdmrepJson;
    /// The `Content-Signal` header.
    ContentSignalHeader "content_signal_header" => Place::Headers(&[
        (content_signal::DIALECT.header, Reader::Preferences(content_signal::header)),
    ]);
    /// The `Content-Usage` header.
    ContentUsageHeader "content_usage_header" => Place::Headers(&[
        (content_usage::DIALECT.header, Reader::Preferences(content_usage::header)),
    ]);
    /// The `tdm-reservation` and `tdm-policy` headers.
    TdmHeader "tdm_header" => Place::Headers(&[
        (tdmrep::RESERVATION, Reader::TdmReservation),
        (tdmrep::POLICY, Reader::TdmPolicy),
    ]);
    /// The `X-Robots-Tag` and `Robots-Tag` headers.
    XRobotsTag "x_robots_tag" => Place::Headers(&[
        ("x-robots-tag", Reader::Rules(RobotsTag::header)),
        ("robots-tag", Reader::Rules(RobotsTag::structured_header)),
    ]);
    /// A `Link` header that names an RSL licence.
    LicenseHeader "license_header" => Place::Headers(&[(terms::LINK, Reader::Licence)]);
    /// The `crawler-price` header.
    Price "price" => Place::Headers(&[("crawler-price", Reader::Terms)]);
    /// A robots meta tag, for all crawlers or for this one.
    RobotsMeta "robots_meta" => Place::CrawlerMeta;
    /// The `tdm-reservation` and `tdm-policy` meta tags.
    TdmMeta "tdm_meta" => Place::Meta(&[
        (Name::Like(tdmrep::means_reservation), Reader::TdmReservation),
        (Name::Is(tdmrep::POLICY), Reader::TdmPolicy),
    ]);
    /// A `link` element that names an RSL licence.
    LicenseLink "license_link" => Place::LicenceElement;
}

/// Where a signal stands. Names are in lower case.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    RobotsTxt(LineReader),
    TdmrepJson,
    Headers(&'static [(&'static str, Reader)]),
    Meta(&'static [(Name, Reader)]),
    /// A meta tag that is named for a crawler, or for all of them.
    CrawlerMeta,
    LicenceElement,
}

/// The name of a meta tag.
#[derive(Clone, Copy)]
pub(crate) enum Name {
    Is(&'static str),
    /// For one that owners spell in many ways.
    Like(fn(&str) -> bool),
}

/// What makes sense of a header or tag.
#[derive(Clone, Copy)]
pub(crate) enum Reader {
    /// It grants or refuses purposes, and a refusal acts like a Disallow.
    Preferences(fn(&str, Reading) -> Preferences),
    /// It holds rules such as `noindex`.
    Rules(fn(&str, &Token, Reading) -> RobotsTag),
    /// The same, for the crawler that its name addresses.
    NamedRules,
    TdmReservation,
    TdmPolicy,
    /// As `Terms`, but of a header only the members that name a licence count.
    Licence,
    /// It is recorded, and not evaluated.
    Terms,
}

/// What makes sense of lines in robots.txt.
#[derive(Clone, Copy)]
pub(crate) enum LineReader {
    Preferences(&'static Dialect),
    TrainingGroup,
    Licences,
}

/// What a [`LineReader`] has found.
#[derive(Debug)]
pub(crate) enum InRobots {
    Preferences(Lines),
    TrainingGroup(Box<TrainingGroup>),
    Terms(Vec<Reason>),
}

impl Signal {
    /// Where it stands.
    pub fn source(self) -> Source {
        match self.place() {
            Place::RobotsTxt(_) => Source::RobotsTxt,
            Place::TdmrepJson => Source::TdmrepJson,
            Place::Headers(_) => Source::Header,
            Place::Meta(_) | Place::CrawlerMeta | Place::LicenceElement => Source::Html,
        }
    }

    /// The signal that a statement of this name belongs to, and its reader.
    pub(crate) fn of(source: Source, name: &str) -> Option<(Self, Reader)> {
        let named = Self::ALL.iter().find_map(|&signal| {
            let reader = match (source, signal.place()) {
                (Source::Header, Place::Headers(names)) => names.iter().find(|it| it.0 == name)?.1,
                (Source::Html, Place::Meta(names)) => names.iter().find(|it| it.0.fits(name))?.1,
                (Source::Html, Place::LicenceElement) if name == terms::LINK => Reader::Licence,
                _ => return None,
            };
            Some((signal, reader))
        });
        // A stored tag may bear a token that the crawler had earlier.
        named.or((source == Source::Html).then_some((Self::RobotsMeta, Reader::NamedRules)))
    }
}

impl Name {
    fn fits(self, name: &str) -> bool {
        match self {
            Self::Is(known) => known == name,
            Self::Like(fits) => fits(name),
        }
    }
}

impl Reader {
    /// Whether its statements only point to terms, and so can refuse nothing.
    fn names_terms(self) -> bool {
        match self {
            Self::TdmPolicy | Self::Licence | Self::Terms => true,
            Self::Preferences(_) | Self::Rules(_) | Self::NamedRules | Self::TdmReservation => {
                false
            }
        }
    }
}

impl LineReader {
    /// Whether a file with this record is worth reading for the signal.
    pub fn wants(self, record: &Record<'_>) -> bool {
        match self {
            Self::Preferences(dialect) => record.key == dialect.key,
            Self::TrainingGroup => training_group::opens_group(record),
            Self::Licences => record.key == Key::License,
        }
    }

    /// `None` if the file holds nothing of it for this crawler.
    pub fn read(self, file: &[u8], token: &Token, reading: Reading) -> Option<InRobots> {
        match self {
            Self::Preferences(dialect) => Some(Lines::parse(file, token, reading, dialect))
                .filter(|lines| !lines.is_empty())
                .map(InRobots::Preferences),
            Self::TrainingGroup => {
                TrainingGroup::parse(file, reading).map(Box::new).map(InRobots::TrainingGroup)
            }
            Self::Licences => {
                Some(terms::in_robots(file)).filter(|it| !it.is_empty()).map(InRobots::Terms)
            }
        }
    }
}

/// Whether a meta tag of this name is a signal to the crawler, under any reading.
pub(crate) fn is_meta(name: &str, token: &Token) -> bool {
    Signal::ALL.iter().any(|signal| match signal.place() {
        Place::Meta(names) => names.iter().any(|it| it.0.fits(name)),
        Place::CrawlerMeta => robots_tag::addresses(name, token, Reading::Cautious),
        Place::RobotsTxt(_) | Place::TdmrepJson | Place::Headers(_) | Place::LicenceElement => {
            false
        }
    })
}

/// Whether statements of this name only point to terms.
pub(super) fn names_terms(name: &str) -> bool {
    // A hostile page has this asked millions of times.
    static NAMES: LazyLock<Vec<Name>> = LazyLock::new(|| {
        let names = Signal::ALL.iter().flat_map(|signal| match signal.place() {
            Place::Headers(names) => names.iter().map(|it| (Name::Is(it.0), it.1)).collect(),
            Place::Meta(names) => names.to_vec(),
            Place::LicenceElement => vec![(Name::Is(terms::LINK), Reader::Licence)],
            Place::RobotsTxt(_) | Place::TdmrepJson | Place::CrawlerMeta => Vec::new(),
        });
        names.filter(|it| it.1.names_terms()).map(|it| it.0).collect()
    });
    NAMES.iter().any(|known| known.fits(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_is_in_lower_case_and_belongs_to_one_signal() {
        for &signal in Signal::ALL {
            let names = match signal.place() {
                Place::Headers(names) => names.iter().map(|it| Name::Is(it.0)).collect(),
                Place::Meta(names) => names.iter().map(|it| it.0).collect(),
                _ => Vec::new(),
            };
            for name in names {
                let Name::Is(name) = name else { continue };
                let found = Signal::of(signal.source(), &name.to_ascii_lowercase());
                assert_eq!(found.map(|it| it.0), Some(signal), "{name}");
            }
        }
    }
}
