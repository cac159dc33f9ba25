//! Who the bot is, and who answers for it.

use toml::de::DeValue;
use url::Url;

use super::value::{Value, keyed};
use crate::base::Token;

const DEFAULT_VERSION: &str = "1.0";
const DEFAULT_TEMPLATE: &str = "{token}/{version} (+{url})";
const DEFAULT_KEY: &str = "1";
const MAX_KEYS: usize = 8;
const NO_WEB_PAGE: &str = "must be an http or https URL";
const DIRECTORY_PATH: &str = "/.well-known/http-message-signatures-directory";

/// A text. A list of texts is read as one with commas.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
struct Detail(String);

impl Value for Detail {
    fn read(value: &DeValue<'_>) -> Result<Self, String> {
        match value.is_array() {
            true => Vec::<String>::read(value)
                .map(|parts| Self(parts.join(", ")))
                .map_err(|_| "must have each item in quotes, as in [\"2\", \"1\"]".into()),
            false => String::read(value).map(Self),
        }
    }

    fn write(&self) -> toml::Value {
        self.0.write()
    }
}

/// A section of optional texts. An empty text counts as missing.
macro_rules! details {
    ($(#[$meta:meta])* $name:ident { $($key:literal $visibility:vis $field:ident $doc:literal;)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq, Eq)]
        pub struct $name {
            $($field: Detail,)*
        }

        impl $name {
            $(#[doc = $doc]
            $visibility fn $field(&self) -> Option<&str> {
                Some(self.$field.0.as_str()).filter(|text| !text.is_empty())
            })*

            keyed!($($key $field $doc;)*);
        }
    };
}

details! {
    /// How a site recognises the bot.
    Identity {
        "identity.token" pub token "The name that robots.txt addresses: letters, `_` and `-`. Required.";
        "identity.version" pub version "The bot's version. 1.0 if left out.";
        "identity.url" pub url "The page that explains the bot. Required.";
        "identity.from" pub from "An email address for the From header.";
        "identity.user_agent" pub(super) template "The User-Agent, in which `{token}`, `{version}` and `{url}` are filled in. It must contain the token. `{token}/{version} (+{url})` if left out.";
        "identity.addresses" pub addresses "The IP addresses and ranges that the bot's requests come from, and the names that their reverse DNS lies under.";
        "identity.addresses_url" pub addresses_url "Where the output of `knigge identity addresses` is published.";
        "identity.signature_agent" pub(super) agent "The https origin that serves the bot's key directory. With it, every request is signed (Web Bot Auth).";
        "identity.signature_form" pub(super) form "How Signature-Agent is written: as the `string` that Cloudflare documents, or as the draft's `dictionary`. `string` if left out.";
        "identity.signature_keys" pub(super) keys "The names of the keys in the directory, such as `2, 1`. The first signs, and a new name is a new key. `1` if left out.";
    }
}

details! {
    /// The operator's details, for the bot's public page.
    Operator {
        "operator.name" pub name "The operator's legal name.";
        "operator.address" pub address "Its postal address.";
        "operator.email" pub email "Its email address.";
        "operator.phone" pub phone "Its phone number.";
        "operator.representative" pub representative "Who represents it.";
        "operator.register" pub register "Its register and number.";
        "operator.vat_id" pub vat_id "Its VAT identification number.";
        "operator.optout" pub optout "The email address or URL to which owners send an opt-out.";
        "operator.privacy_contact" pub privacy_contact "Its data protection officer or contact.";
        "operator.legal_basis" pub legal_basis "The legal basis on which it processes personal data, and its interest.";
        "operator.recipients" pub recipients "Who receives the data, and any transfer to a third country.";
        "operator.supervisory_authority" pub supervisory_authority "The authority to which people can complain.";
    }
}

impl Identity {
    /// The User-Agent of every request. `None` while the token or the URL is missing.
    pub fn user_agent(&self) -> Option<String> {
        Some(self.fill(self.template().unwrap_or(DEFAULT_TEMPLATE), self.token()?, self.url()?))
    }

    /// The origin that signed requests name. `None` if requests are not signed.
    pub fn signature_agent(&self) -> Option<String> {
        Some(Url::parse(self.agent()?).ok()?.origin().ascii_serialization())
    }

    /// Where sites look for the [key directory](crate::signature::Directory).
    pub fn directory_url(&self) -> Option<Url> {
        Url::parse(self.agent()?).ok()?.join(DIRECTORY_PATH).ok()
    }

    /// The names of the keys in the directory, in lower case. The first signs. There is none if
    /// requests are not signed.
    pub fn signature_keys(&self) -> Vec<String> {
        self.agent().map(|_| self.key_names()).unwrap_or_default()
    }

    fn key_names(&self) -> Vec<String> {
        let names = self.keys().unwrap_or(DEFAULT_KEY).split([',', ';', ' ']);
        names.filter(|name| !name.is_empty()).map(str::to_ascii_lowercase).collect()
    }

    pub(crate) fn signs(&self) -> bool {
        self.agent().is_some()
    }

    pub(crate) fn sends_dictionary(&self) -> bool {
        self.form.0.eq_ignore_ascii_case("dictionary")
    }

    /// Without what no public page shows.
    pub(super) fn public(&self) -> Self {
        Self { form: Detail::default(), keys: Detail::default(), ..self.clone() }
    }

    /// This identity in the other's version, or the other if this one is not complete.
    pub(super) fn filled_from(&self, other: &Self) -> Self {
        let known = if self.user_agent().is_some() { self } else { other };
        Self { version: other.version.clone(), ..known.clone() }
    }

    pub(crate) fn fill(&self, template: &str, token: &str, url: &str) -> String {
        let version = self.version().unwrap_or(DEFAULT_VERSION);
        template.replace("{token}", token).replace("{version}", version).replace("{url}", url)
    }

    /// Why the value now under `key` is impossible, if it is.
    pub(super) fn objection(&self, key: &str) -> Option<String> {
        let is_header_text =
            |text: &str| text.len() <= 512 && text.bytes().all(|b| (b' '..=b'~').contains(&b));
        let is_web_page =
            |text: &str| Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
        let (text, is_valid, demand) = match key {
            "identity.token" => match self.token()?.parse::<Token>() {
                Ok(_) => (self.token()?, true, ""),
                Err(error) => return Some(format!("is wrong: {error}")),
            },
            "identity.version" => (
                self.version()?,
                !self.version.0.contains(' '),
                "must be one word, such as \"1.0\"",
            ),
            "identity.url" => (self.url()?, is_web_page(&self.url.0), NO_WEB_PAGE),
            "identity.from" => {
                (self.from()?, self.from.0.contains('@'), "must be an email address")
            }
            "identity.addresses_url" => {
                return (!is_web_page(self.addresses_url()?)).then(|| NO_WEB_PAGE.into());
            }
            "identity.signature_agent" => (
                self.agent()?,
                is_https_origin(&self.agent.0),
                "must be an https origin without a path, such as \"https://bot.example\"",
            ),
            "identity.signature_form" => {
                let is_known =
                    self.form()?.eq_ignore_ascii_case("string") || self.sends_dictionary();
                return (!is_known).then(|| "must be \"string\" or \"dictionary\"".into());
            }
            "identity.signature_keys" => return objection_to_keys(&self.key_names()),
            "identity.user_agent" => {
                let filled = self.fill(self.template()?, self.token().unwrap_or("Token"), "");
                let is_valid =
                    filled.contains(self.token().unwrap_or("")) && !filled.contains(['{', '}']);
                (
                    self.template()?,
                    is_valid,
                    "must contain {token}, and may also use only {version} and {url}",
                )
            }
            _ => return None,
        };
        if !is_header_text(text) {
            return Some(
                "goes into a header, so it must be at most 512 printable ASCII characters".into(),
            );
        }
        (!is_valid).then(|| demand.into())
    }
}

/// It goes into a header's string, so no character of it may need an escape.
fn is_https_origin(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| {
        let origin = url.origin().ascii_serialization();
        let is_plain = origin.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._:/[]".contains(&b));
        url.scheme() == "https" && url.as_str().strip_suffix('/') == Some(&origin) && is_plain
    })
}

fn objection_to_keys(names: &[String]) -> Option<String> {
    let is_name =
        |name: &String| name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
    let distinct = std::collections::BTreeSet::from_iter(names).len();
    let is_valid = (1..=MAX_KEYS).contains(&distinct) && distinct == names.len();
    (!is_valid || !names.iter().all(is_name)).then(|| {
        format!("must list 1 to {MAX_KEYS} different names of letters and digits, such as \"2, 1\"")
    })
}
