//! The signature of one request.

use std::sync::{Arc, OnceLock};

use url::Url;

use super::Key;
use super::base::{Base, authority, seconds};
use crate::base::Timestamp;
use crate::profile::Identity;

const LABEL: &str = "sig1";

/// Cloudflare suggests a minute. Less would not survive a site's clock that is a little ahead.
const LEAST_SECONDS: i64 = 60;

/// What an engine has in the way of a key.
#[derive(Debug, Clone)]
pub(crate) enum Signer {
    Absent,
    Key(Key),
    /// The id alone, for a decision whose ticket nobody sends.
    Named(Arc<str>),
}

impl Signer {
    pub fn key_id(&self) -> Option<Arc<str>> {
        match self {
            Self::Absent => None,
            Self::Key(key) => Some(key.id.clone()),
            Self::Named(id) => Some(id.clone()),
        }
    }
}

/// It is made when it is first asked for, which is outside the caller's commit.
#[derive(Debug)]
pub(crate) struct Signature {
    key: Key,
    created: Timestamp,
    values: OnceLock<[String; 3]>,
}

impl Signature {
    pub fn new(signer: &Signer, created: Timestamp) -> Option<Self> {
        let Signer::Key(key) = signer else { return None };
        Some(Self { key: key.clone(), created, values: OnceLock::new() })
    }

    /// For the ticket with this number and deadline.
    pub fn headers(
        &self,
        identity: &Identity,
        url: &Url,
        (number, deadline): (u64, Timestamp),
    ) -> impl Iterator<Item = (&'static str, &str)> {
        let values = self.values.get_or_init(|| {
            let created = seconds(self.created);
            let parts = Parts {
                origin: &identity.signature_agent().unwrap_or_default(),
                member: identity.sends_dictionary().then_some(LABEL),
                created,
                expires: (created + LEAST_SECONDS).max(seconds(deadline) + 1),
                nonce: &self.key.nonce(&format!("{number} {} {url}", self.created)),
            };
            let [input, signature] = parts.base(url, &self.key).sign(LABEL, &self.key);
            [parts.agent(), input, signature]
        });
        let names = ["Signature-Agent", "Signature-Input", "Signature"];
        names.into_iter().zip(values.iter().map(String::as_str))
    }
}

pub(super) struct Parts<'a> {
    pub origin: &'a str,
    /// The draft has Signature-Agent as a dictionary with this member, and Cloudflare as a string.
    pub member: Option<&'a str>,
    pub created: i64,
    pub expires: i64,
    pub nonce: &'a str,
}

impl Parts<'_> {
    /// The value of Signature-Agent.
    pub fn agent(&self) -> String {
        let name = self.member.map(|member| format!("{member}=")).unwrap_or_default();
        format!("{name}\"{}\"", self.origin)
    }

    pub fn base(&self, url: &Url, key: &Key) -> Base {
        let Self { origin, member, created, expires, nonce } = self;
        let member = member.map(|member| format!(";key=\"{member}\"")).unwrap_or_default();
        let (agent, origin) = (format!("\"signature-agent\"{member}"), format!("\"{origin}\""));
        let parameters = format!(
            "created={created};keyid=\"{}\";alg=\"ed25519\";expires={expires};nonce=\"{nonce}\";\
             tag=\"web-bot-auth\"",
            key.id()
        );
        Base::new([("\"@authority\"", authority(url)), (&agent, &origin)], &parameters)
    }
}
