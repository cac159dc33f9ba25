//! Who the bot is, and who answers for it.

use url::Url;

use super::value::keyed;
use crate::base::Token;

const DEFAULT_VERSION: &str = "1.0";
const DEFAULT_TEMPLATE: &str = "{token}/{version} (+{url})";

/// A section of optional texts. An empty text counts as missing.
macro_rules! details {
    ($(#[$meta:meta])* $name:ident { $($key:literal $visibility:vis $field:ident $doc:literal;)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq, Eq)]
        pub struct $name {
            $($field: String,)*
        }

        impl $name {
            $(#[doc = $doc]
            $visibility fn $field(&self) -> Option<&str> {
                Some(self.$field.as_str()).filter(|text| !text.is_empty())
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
        "identity.addresses" pub addresses "The IP ranges or reverse DNS names that the bot's requests come from.";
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
            "identity.version" => {
                (self.version()?, !self.version.contains(' '), "must be one word, such as \"1.0\"")
            }
            "identity.url" => (self.url()?, is_web_page(&self.url), "must be an http or https URL"),
            "identity.from" => (self.from()?, self.from.contains('@'), "must be an email address"),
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
