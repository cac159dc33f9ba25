//! The one table of signals: where each stands, under which names, and what reads it.
//!
//! Nothing else lists them. A row decides what is taken from a response, what the log keeps of it
//! and how it is weighed, so a signal cannot be collected and then ignored. The rows of one family
//! share one list of fields, so a name cannot be known in one channel and forgotten in another.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::audience::Groups;
use super::lines::Lines;
use super::misplaced::{self, Misplaced};
use super::preferences::{Dialect, Stances};
use super::robots_tag::{self, RobotsTag};
use super::statement::HTTP_EQUIV;
use super::training_group::{self, TrainingGroup};
use super::{ai_training, content_signal, content_usage, tdmrep, terms};
use crate::base::Token;
use crate::profile::Reading;
use crate::reason::Source::{Header, Html};
use crate::reason::{Reason, Source};
use crate::robots::{Key, Record, spells};

macro_rules! signals {
    ($($(#[$doc:meta])+ $variant:ident = $number:literal $name:literal => $place:expr;)*) => {
        /// A kind of statement about usage, in one place where it can stand.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Signal {
            $($(#[$doc])+ #[serde(rename = $name)] $variant = $number,)*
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

// The log lists signals in this order, and robots.txt is weighed in it. A released number stays,
// since programs may cast to it.
signals! {
    /// `Content-Signal` in robots.txt.
    ContentSignalLine = 0 "content_signal_line" =>
        Place::RobotsTxt(LineReader::Preferences(&content_signal::DIALECT));
    /// `Content-Usage` in robots.txt.
    ContentUsageLine = 1 "content_usage_line" =>
        Place::RobotsTxt(LineReader::Preferences(&content_usage::DIALECT));
    /// The `__usage_ai-training` group of robots.txt.
    TrainingGroup = 2 "training_group" => Place::RobotsTxt(LineReader::TrainingGroup);
    /// `DisallowAITraining` and `AllowAITraining` in robots.txt.
    AiTrainingLine = 14 "ai_training_line" =>
        Place::RobotsTxt(LineReader::Preferences(&ai_training::DIALECT));
    /// `TDM-Reservation` and `TDM-Policy` in robots.txt.
    TdmLine = 15 "tdm_line" => Place::RobotsTxt(LineReader::Misplaced(TDMREP));
    /// `X-Robots-Tag`, or a rule such as `Noindex`, in robots.txt.
    RobotsTagLine = 16 "robots_tag_line" => Place::RobotsTxt(LineReader::Misplaced(ROBOTS_RULES));
    /// `License` in robots.txt.
    LicenseLine = 3 "license_line" => Place::RobotsTxt(LineReader::Licences);
    /// `/.well-known/tdmrep.json`.
    TdmrepFile = 4 "tdmrep_file" => Place::TdmrepJson;
    /// The `Content-Signal` header.
    ContentSignalHeader = 5 "content_signal_header" => Place::Headers(CONTENT_SIGNAL);
    /// The `Content-Usage` header.
    ContentUsageHeader = 6 "content_usage_header" => Place::Headers(CONTENT_USAGE);
    /// The `tdm-reservation` and `tdm-policy` headers.
    TdmHeader = 7 "tdm_header" => Place::Headers(TDMREP);
    /// The `X-Robots-Tag` and `Robots-Tag` headers, or one that is named for a rule.
    XRobotsTag = 8 "x_robots_tag" => Place::Headers(ROBOTS_RULES);
    /// A `Link` header that names an RSL licence.
    LicenseHeader = 9 "license_header" => Place::Headers(LICENCE);
    /// The `crawler-price` header.
    Price = 10 "price" => Place::Headers(PRICE);
    /// A robots meta tag, for all crawlers or for this one, or one that is named for a rule.
    RobotsMeta = 11 "robots_meta" => Place::Meta(ROBOTS_RULES);
    /// The `tdm-reservation` and `tdm-policy` meta tags.
    TdmMeta = 12 "tdm_meta" => Place::Meta(TDMREP);
    /// A `content-signal` meta tag.
    ContentSignalMeta = 17 "content_signal_meta" => Place::Meta(CONTENT_SIGNAL);
    /// A `content-usage` meta tag.
    ContentUsageMeta = 18 "content_usage_meta" => Place::Meta(CONTENT_USAGE);
    /// A `link` element that names an RSL licence.
    LicenseLink = 13 "license_link" => Place::LicenceElement;
}

const CONTENT_SIGNAL: &[Field] = &[field(
    content_signal::NAME,
    Reader::Preferences(&content_signal::DIALECT, content_signal::read),
    &[Header],
)];
const CONTENT_USAGE: &[Field] = &[field(
    content_usage::NAME,
    Reader::Preferences(&content_usage::DIALECT, content_usage::read),
    &[Header],
)];
const TDMREP: &[Field] = &[
    field(tdmrep::RESERVATION, Reader::TdmReservation, &[Header, Html]),
    field(tdmrep::POLICY, Reader::TdmPolicy, &[Header, Html]),
];
const ROBOTS_RULES: &[Field] = &[
    field("x-robots-tag", Reader::Rules(RobotsTag::header), &[Header]),
    field("robots-tag", Reader::Rules(RobotsTag::structured_header), &[Header]),
    field("robots", Reader::Rules(RobotsTag::header), &[]),
    field(ai_training::DISALLOW, Reader::Rule, &[Header]),
    field("noindex", Reader::Rule, &[]),
    field("nofollow", Reader::Rule, &[]),
    field("nosnippet", Reader::Rule, &[]),
    field("noimageindex", Reader::Rule, &[]),
    field("noarchive", Reader::Rule, &[]),
    field("noai", Reader::Rule, &[]),
    field("noimageai", Reader::Rule, &[]),
    field("noml", Reader::Rule, &[]),
];
const LICENCE: &[Field] = &[field(terms::LINK, Reader::Licence, &[Header])];
const PRICE: &[Field] = &[field("crawler-price", Reader::Terms, &[Header])];

/// Where a signal stands.
#[derive(Clone, Copy)]
pub(crate) enum Place {
    RobotsTxt(LineReader),
    TdmrepJson,
    Headers(&'static [Field]),
    /// By `name` or by `http-equiv`.
    Meta(&'static [Field]),
    LicenceElement,
}

/// A name and a value, as a header, a meta tag or a line of robots.txt holds them.
pub(crate) struct Field {
    /// In lower case. Any other way to [spell](spells) it is heeded as a courtesy.
    pub name: &'static str,
    pub reader: Reader,
    /// Where a specification puts it. Anywhere else it is heeded as a courtesy.
    specified: &'static [Source],
}

const fn field(name: &'static str, reader: Reader, specified: &'static [Source]) -> Field {
    Field { name, reader, specified }
}

/// What the table knows of one statement.
#[derive(Clone, Copy)]
pub(crate) struct Known {
    pub signal: Signal,
    pub reader: Reader,
    /// The name of its field, as that is rightly written.
    pub name: &'static str,
    /// If not, it counts only in the cautious reading, and only for what it refuses.
    pub is_specified: bool,
}

/// What makes sense of a header or tag.
#[derive(Clone, Copy)]
pub(crate) enum Reader {
    /// It grants or refuses purposes, and a refusal acts like a Disallow.
    Preferences(&'static Dialect, fn(&str, Reading) -> Stances),
    /// It holds rules such as `noindex`.
    Rules(fn(&str, &Token, Reading) -> RobotsTag),
    /// The same, for the crawler that its name addresses.
    NamedRules,
    /// Its name is one such rule, and its value a yes, a no or a path.
    Rule,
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
    Misplaced(&'static [Field]),
    Licences,
}

/// What a [`LineReader`] has found.
#[derive(Debug)]
pub(crate) enum InRobots {
    Preferences(Lines),
    TrainingGroup(Box<TrainingGroup>),
    Misplaced(Misplaced),
    Terms(Vec<Reason>),
}

impl Signal {
    /// Where it stands.
    pub fn source(self) -> Source {
        match self.place() {
            Place::RobotsTxt(_) => Source::RobotsTxt,
            Place::TdmrepJson => Source::TdmrepJson,
            Place::Headers(_) => Source::Header,
            Place::Meta(_) | Place::LicenceElement => Source::Html,
        }
    }

    /// What a statement of this lower-case name belongs to.
    pub(crate) fn of(source: Source, name: &str) -> Option<Known> {
        let of_page = |signal, reader| Known { signal, reader, name: "", is_specified: true };
        match source {
            Html if name == terms::LINK => Some(of_page(Self::LicenseLink, Reader::Licence)),
            // A stored tag may bear a token that the crawler had earlier.
            Html => (Self::by_field(source, name).filter(|_| !robots_tag::addresses_all(name)))
                .or(Some(of_page(Self::RobotsMeta, Reader::NamedRules))),
            _ => Self::by_field(source, name),
        }
    }

    fn by_field(source: Source, name: &str) -> Option<Known> {
        let bare = name.strip_prefix(HTTP_EQUIV).unwrap_or(name);
        Self::ALL.iter().filter(|signal| signal.source() == source).find_map(|&signal| {
            let field = Field::among(signal.fields(), bare.as_bytes())?;
            let is_specified = field.name == name && field.specified.contains(&source);
            Some(Known { signal, reader: field.reader, name: field.name, is_specified })
        })
    }

    fn fields(self) -> &'static [Field] {
        match self.place() {
            Place::Headers(fields)
            | Place::Meta(fields)
            | Place::RobotsTxt(LineReader::Misplaced(fields)) => fields,
            Place::RobotsTxt(_) | Place::TdmrepJson | Place::LicenceElement => &[],
        }
    }
}

impl Field {
    /// The field of this name, or else the first that it is a way to spell.
    pub(super) fn among(fields: &'static [Self], name: &[u8]) -> Option<&'static Self> {
        let exact = fields.iter().find(|field| field.name.as_bytes().eq_ignore_ascii_case(name));
        exact.or_else(|| fields.iter().find(|field| field.may_be_spelt(name)))
    }

    /// A licence or a price refuses nothing, so there is no courtesy in guessing at its name.
    fn may_be_spelt(&self, name: &[u8]) -> bool {
        !matches!(self.reader, Reader::Licence | Reader::Terms) && spells(name, self.name)
    }
}

impl Reader {
    /// Whether its statements only point to terms, and so can refuse nothing.
    fn names_terms(self) -> bool {
        match self {
            Self::TdmPolicy | Self::Licence | Self::Terms => true,
            Self::Preferences(..)
            | Self::Rules(_)
            | Self::NamedRules
            | Self::Rule
            | Self::TdmReservation => false,
        }
    }
}

impl LineReader {
    /// Whether a file with this record is worth reading for the signal.
    pub fn wants(self, record: &Record<'_>) -> bool {
        match self {
            Self::Preferences(dialect) => dialect.keys.contains(&record.key),
            Self::TrainingGroup => training_group::opens_group(record),
            Self::Misplaced(fields) => misplaced::is_among(fields, record),
            Self::Licences => record.key == Key::License,
        }
    }

    /// `None` if the file holds nothing of it for this crawler.
    pub fn read(
        self,
        file: &[u8],
        token: &Token,
        groups: Groups,
        reading: Reading,
    ) -> Option<InRobots> {
        match self {
            Self::Preferences(dialect) => Some(Lines::parse(file, token, groups, reading, dialect))
                .filter(|lines| !lines.is_empty())
                .map(InRobots::Preferences),
            Self::Misplaced(fields) => {
                Misplaced::parse(file, token, groups, reading, fields).map(InRobots::Misplaced)
            }
            // These address no crawler by name.
            Self::TrainingGroup | Self::Licences if groups == Groups::Named => None,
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
    robots_tag::addresses(name, token, Reading::Cautious) || Signal::by_field(Html, name).is_some()
}

/// Whether statements of this name only point to terms.
pub(super) fn names_terms(name: &str) -> bool {
    // A hostile page has this asked millions of times.
    static FIELDS: LazyLock<Vec<&Field>> = LazyLock::new(|| {
        let headers = Signal::ALL.iter().filter(|signal| signal.source() == Header);
        headers.flat_map(|it| it.fields()).filter(|field| field.reader.names_terms()).collect()
    });
    let name = name.strip_prefix(HTTP_EQUIV).unwrap_or(name);
    FIELDS.iter().any(|field| field.name == name || field.may_be_spelt(name.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::robots::{for_each_record, without_prose};

    /// Every name that the table has in any channel, unless it is a licence or a price.
    fn names() -> Vec<String> {
        let mut names = Vec::new();
        for signal in Signal::ALL {
            let fields = signal.fields().iter().filter(|it| it.may_be_spelt(it.name.as_bytes()));
            names.extend(fields.map(|field| field.name.to_owned()));
            if let Place::RobotsTxt(LineReader::Preferences(dialect)) = signal.place() {
                names.push(dialect.keys[0].spelling().to_ascii_lowercase());
            }
        }
        names
    }

    /// The line must also survive in a robots.txt that is served inside a web page.
    fn is_read_in_robots(name: &str) -> bool {
        let mut is_read = false;
        for_each_record(&without_prose(format!("{name}: /").as_bytes()), |record| {
            let wants =
                |it: &Signal| matches!(it.place(), Place::RobotsTxt(it) if it.wants(&record));
            is_read |= Signal::ALL.iter().any(wants);
        });
        is_read
    }

    #[test]
    fn no_signal_lacks_a_channel() {
        let token = "ExampleBot".parse().unwrap();
        assert!(names().len() > 30);
        for name in names().into_iter().flat_map(|it| [format!("x-{it}"), format!("{it}s"), it]) {
            if name.starts_with("x-x-") || name.ends_with("ss") {
                continue;
            }
            assert!(is_read_in_robots(&name), "{name} in robots.txt");
            assert!(Signal::of(Header, &name).is_some(), "{name} as a header");
            assert!(is_meta(&name, &token), "{name} as a meta name");
            assert!(is_meta(&format!("{HTTP_EQUIV}{name}"), &token), "{name} as http-equiv");
        }
    }

    #[test]
    fn each_name_is_in_lower_case_and_belongs_to_one_signal() {
        for &signal in Signal::ALL {
            for field in signal.fields() {
                let found = Signal::of(signal.source(), &field.name.to_ascii_lowercase());
                assert_eq!(found.map(|it| it.signal), Some(signal), "{}", field.name);
                assert_eq!(field.name, field.name.to_ascii_lowercase());
            }
        }
    }
}
