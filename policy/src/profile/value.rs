//! The kinds of value that a setting can have, and how each is read from TOML and written back.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use toml::de::DeValue;

use crate::base::{Token, units};

/// The error is the rest of a sentence that starts with the key.
pub(super) trait Value: Sized {
    fn read(value: &DeValue<'_>) -> Result<Self, String>;
    fn write(&self) -> toml::Value;
}

/// The methods by which a section's fields are listed, read and written by key.
macro_rules! keyed {
    ($($key:literal $field:ident $doc:literal;)*) => {
        /// Each setting's key and meaning.
        pub(super) const KEYS: &[(&str, &str)] = &[$(($key, $doc)),*];

        /// Returns `Ok(false)` for an unknown key.
        pub(super) fn set(&mut self, key: &str, value: &toml::de::DeValue<'_>) -> Result<bool, String> {
            match key {
                $($key => self.$field = super::value::Value::read(value)?,)*
                _ => return Ok(false),
            }
            Ok(true)
        }

        /// The values, in the order of [`Self::KEYS`].
        pub(super) fn values(&self) -> Vec<toml::Value> {
            vec![$(super::value::Value::write(&self.$field)),*]
        }
    };
}
pub(super) use keyed;

impl Value for bool {
    fn read(value: &DeValue<'_>) -> Result<Self, String> {
        value.as_bool().ok_or_else(|| "must be true or false, without quotes".into())
    }

    fn write(&self) -> toml::Value {
        (*self).into()
    }
}

impl Value for u32 {
    fn read(value: &DeValue<'_>) -> Result<Self, String> {
        let number = value
            .as_integer()
            .and_then(|number| Self::from_str_radix(number.as_str(), number.radix()).ok());
        number.ok_or_else(|| {
            format!("must be a whole number from 0 to {}, without quotes", Self::MAX)
        })
    }

    fn write(&self) -> toml::Value {
        (*self).into()
    }
}

/// A count of at least 1, or no limit.
impl Value for Option<u32> {
    fn read(value: &DeValue<'_>) -> Result<Self, String> {
        match u32::read(value) {
            Ok(count @ 1..) => Ok(Some(count)),
            _ if value.as_str().is_some_and(|text| text.eq_ignore_ascii_case("unlimited")) => {
                Ok(None)
            }
            _ => {
                Err("must be a whole number of at least 1, without quotes, or \"unlimited\"".into())
            }
        }
    }

    fn write(&self) -> toml::Value {
        self.map_or_else(|| "unlimited".into(), Into::into)
    }
}

impl Value for String {
    fn read(value: &DeValue<'_>) -> Result<Self, String> {
        value
            .as_str()
            .map(|text| text.trim().to_owned())
            .ok_or_else(|| "must be text in quotes".into())
    }

    fn write(&self) -> toml::Value {
        self.as_str().into()
    }
}

/// Another bot's token.
impl Value for Token {
    fn read(value: &DeValue<'_>) -> Result<Self, String> {
        let text = String::read(value)?;
        Self::of_other(&text).ok_or_else(|| {
            format!("cannot list {text:?}: a token has only letters, digits, '_' and '-'")
        })
    }

    fn write(&self) -> toml::Value {
        self.as_str().into()
    }
}

impl Value for Duration {
    fn read(value: &DeValue<'_>) -> Result<Self, String> {
        let text =
            value.as_str().ok_or("must be a duration in quotes, with its unit, such as \"2s\"")?;
        units::parse_duration(text).map_err(|error| format!("is wrong: {error}"))
    }

    fn write(&self) -> toml::Value {
        units::format_duration(*self).into()
    }
}

/// A time after which something happens, if it ever does.
impl Value for Option<Duration> {
    fn read(value: &DeValue<'_>) -> Result<Self, String> {
        match value.as_str() {
            Some(text) if text.trim().eq_ignore_ascii_case("never") => Ok(None),
            _ => Duration::read(value).map(Some).map_err(|error| format!("{error}, or \"never\"")),
        }
    }

    fn write(&self) -> toml::Value {
        self.map_or_else(|| "never".into(), |duration| duration.write())
    }
}

/// How long something is kept. The longer is the greater.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Retention {
    /// For this long.
    For(Duration),
    /// For good.
    #[default]
    Unlimited,
}

impl Retention {
    /// Its length, if it has one.
    pub fn duration(self) -> Option<Duration> {
        if let Self::For(duration) = self { Some(duration) } else { None }
    }
}

impl Value for Retention {
    fn read(value: &DeValue<'_>) -> Result<Self, String> {
        match value.as_str() {
            Some(text) if text.trim().eq_ignore_ascii_case("unlimited") => Ok(Self::Unlimited),
            _ => {
                Duration::read(value).map(Self::For).map_err(|it| format!("{it}, or \"unlimited\""))
            }
        }
    }

    fn write(&self) -> toml::Value {
        self.duration().map_or_else(|| "unlimited".into(), |duration| duration.write())
    }
}

/// A size in bytes.
impl Value for u64 {
    fn read(value: &DeValue<'_>) -> Result<Self, String> {
        let text =
            value.as_str().ok_or("must be a size in quotes, with its unit, such as \"2 MiB\"")?;
        units::parse_size(text).map_err(|error| format!("is wrong: {error}"))
    }

    fn write(&self) -> toml::Value {
        units::format_size(*self).into()
    }
}

impl<T: Value> Value for Vec<T> {
    fn read(value: &DeValue<'_>) -> Result<Self, String> {
        let items = value.as_array().ok_or("must be a list in square brackets")?;
        items.iter().map(|item| T::read(item.get_ref())).collect()
    }

    fn write(&self) -> toml::Value {
        toml::Value::Array(self.iter().map(T::write).collect())
    }
}

macro_rules! choices {
    ($($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* })*) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $text)] $variant,)*
        }

        impl $name {
            /// Its spelling in profiles, logs and JSON.
            pub fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }
        }

        impl Value for $name {
            fn read(value: &DeValue<'_>) -> Result<Self, String> {
                let text = String::read(value)?;
                [$(Self::$variant),*]
                    .into_iter()
                    .find(|choice| choice.as_str().eq_ignore_ascii_case(&text))
                    .ok_or_else(|| format!("cannot be {text:?}: choose from {}", [$($text),*].join(", ")))
            }

            fn write(&self) -> toml::Value {
                self.as_str().into()
            }
        }
    )*};
}

choices! {
    /// How literally a site's statements are read.
    #[non_exhaustive]
    Reading {
        /// Each specification to the letter.
        Standard = "standard",
        /// Also refuses what the owner plainly meant to refuse. It never permits what the standard
        /// reading refuses.
        #[default]
        Cautious = "cautious",
    }

    /// Which groups of robots.txt bind the crawler.
    #[non_exhaustive]
    Groups {
        /// Its own, or else `*` (RFC 9309 2.2.1).
        #[default]
        OwnElseAny = "own-else-any",
        /// Its own and `*`: both must allow.
        OwnAndAny = "own-and-any",
    }

    /// A use of content that a site can grant or refuse.
    #[non_exhaustive]
    Purpose {
        /// An index, and results made of links and short excerpts.
        #[default]
        Search = "search",
        /// Input to a model at the time it answers.
        AiInput = "ai-input",
        /// Training or fine-tuning a model.
        AiTrain = "ai-train",
    }

    /// How much of a page may be kept. The order is from least to most.
    Store {
        /// Nothing of its content.
        #[default]
        None = "none",
        /// Title and description only.
        Metadata = "metadata",
        /// Every field that the profile lists.
        Full = "full",
    }

    /// What follows when robots.txt answers 401 or 403.
    #[non_exhaustive]
    Forbidden {
        /// Every page is refused.
        #[default]
        Deny = "deny",
        /// There are no rules, as RFC 9309 2.3.1.3 permits.
        Allow = "allow",
    }

    /// What gets one request at a time.
    #[non_exhaustive]
    Unit {
        /// Each hostname.
        #[default]
        Hostname = "hostname",
        /// Each registrable domain, with all its subdomains.
        Site = "site",
    }

    /// When a page that answered 4xx is requested again.
    #[non_exhaustive]
    ClientError {
        /// At the next visit.
        #[default]
        NextVisit = "next-visit",
        /// Never, after a 429 too.
        Never = "never",
    }

    /// Something that a profile may store of a page.
    #[non_exhaustive]
    Field {
        /// The `title` element, or else `og:title`.
        #[default]
        Title = "title",
        /// The meta description, or else `og:description`.
        Description = "description",
        /// The visible text.
        Text = "text",
        /// The start of the main content, within the page's snippet rules.
        Snippet = "snippet",
        /// The address of each link.
        Links = "links",
        /// Links within the page's site.
        InternalLinks = "internal_links",
        /// Links to other sites.
        ExternalLinks = "external_links",
        /// Each image's address and description, never the image.
        Images = "images",
        /// JSON-LD.
        StructuredData = "structured_data",
        /// The page's markup.
        Html = "html",
        /// How long the response took.
        ResponseTime = "response_time",
        /// Where a redirect points.
        RedirectTarget = "redirect_target",
        /// The meta keywords.
        Keywords = "keywords",
        /// The robots meta tags.
        RobotsMeta = "robots_meta",
        /// The first heading.
        Heading = "heading",
        /// The canonical URL.
        Canonical = "canonical",
        /// The declared language.
        Language = "language",
        /// The geo tags.
        Geo = "geo",
        /// The link to the imprint, if there is one.
        ImprintLink = "imprint_link",
        /// The link to the privacy notice, if there is one.
        PrivacyLink = "privacy_link",
        /// Each cookie's name, domain and flags, never its value.
        Cookies = "cookies",
        /// The main content, without menus, teasers and comments.
        MainText = "main_text",
        /// The day on which the page says that it was published.
        Published = "published",
    }
}
