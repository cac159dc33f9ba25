//! The file in which sites find our public keys, and the headers that bind it to its address.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Deserialize;
use sfv::{Dictionary, ListEntry, Parser};
use url::Url;

use super::Key;
use super::base::{Base, authority, seconds};
use crate::base::{Digest, Error, Head, Timestamp};
use crate::profile::Identity;

const MEDIA_TYPE: &str = "application/http-message-signatures-directory+json";

/// A bot's key directory. Each key signs the response that carries it, so nobody else can pass the
/// keys off as theirs.
#[derive(Debug, Clone)]
pub struct Directory {
    url: Url,
    keys: Vec<Key>,
}

impl Directory {
    /// How long a site may keep a copy. A new key must be published this long before it signs.
    pub const MAX_AGE: Duration = Duration::from_secs(86_400);

    /// The directory of these keys at the identity's origin.
    ///
    /// # Errors
    /// If the identity has no `signature_agent`.
    pub fn new(identity: &Identity, keys: Vec<Key>) -> Result<Self, Error> {
        let lacking = "no request is signed: set `identity.signature_agent` in the profile to the \
                       https origin that will serve the keys";
        Ok(Self { url: identity.directory_url().ok_or_else(|| Error::new(lacking))?, keys })
    }

    /// Where it must be served, with the status 200.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Its keys.
    pub fn keys(&self) -> &[Key] {
        &self.keys
    }

    /// The JSON Web Key Set. Serve exactly these bytes, without compression.
    pub fn body(&self) -> String {
        let member = |key: &Key| {
            let (id, x) = (key.id(), key.public());
            format!(r#"{{"kty":"OKP","crv":"Ed25519","kid":"{id}","x":"{x}","use":"sig"}}"#)
        };
        format!(r#"{{"keys":[{}]}}"#, Vec::from_iter(self.keys.iter().map(member)).join(","))
    }

    /// The headers to serve it with from `created` until `expires`.
    pub fn headers(&self, created: Timestamp, expires: Timestamp) -> [(&'static str, String); 5] {
        let (digest, period) = (content_digest(self.body().as_bytes()), [created, expires]);
        let sign = |(key, number): (&Key, u32)| {
            self.base(key, &digest, period.map(seconds)).sign(&format!("sig{number}"), key)
        };
        let (inputs, signatures): (Vec<_>, Vec<_>) =
            self.keys.iter().zip(1..).map(sign).map(<(_, _)>::from).unzip();
        [
            ("Content-Type", MEDIA_TYPE.into()),
            ("Cache-Control", format!("max-age={}", Self::MAX_AGE.as_secs())),
            ("Content-Digest", digest),
            ("Signature-Input", inputs.join(", ")),
            ("Signature", signatures.join(", ")),
        ]
    }

    /// Whether a response serves this directory with [such headers](Self::headers). Returns when
    /// their signatures expire.
    ///
    /// # Errors
    /// With the first thing that a site would object to, or that differs from this directory.
    pub fn check(&self, head: &Head, body: &[u8], now: Timestamp) -> Result<Timestamp, Error> {
        if head.status() != 200 {
            let hint = if head.status() / 100 == 3 { ", and sites follow no redirect" } else { "" };
            return Err(Error::new(format!("it answers with status {}{hint}", head.status())));
        }
        let field = |name: &str| Vec::from_iter(head.all(name)).join(", ");
        self.check_keys(body)?;
        if head.media_type().as_deref() != Some(MEDIA_TYPE) {
            return Err(Error::new(format!("its Content-Type is not {MEDIA_TYPE}")));
        }
        let dictionary = |name: &str| -> Result<Dictionary, Error> {
            let parsed = Parser::new(&field(&name.to_ascii_lowercase())).parse::<Dictionary>();
            let members = parsed.ok().filter(|members| !members.is_empty());
            members.ok_or_else(|| Error::new(format!("it has no valid {name} header")))
        };
        let (inputs, signatures) = (dictionary("Signature-Input")?, dictionary("Signature")?);
        let digest = content_digest(body);
        if field("content-digest") != digest {
            return Err(Error::new("its Content-Digest is not that of the bytes that are served"));
        }
        let mut end = Timestamp::MAX;
        for key in &self.keys {
            // Ed25519 has one signature for each text, so the holder of a key verifies by signing.
            let period = inputs.iter().find_map(|(label, input)| {
                let (ListEntry::InnerList(input), Some(ListEntry::Item(signature))) =
                    (input, signatures.get(label))
                else {
                    return None;
                };
                let time = |name: &str| input.params.get(name)?.as_integer().map(i64::from);
                let period = [time("created")?, time("expires")?];
                let base = self.base(key, &digest, period);
                let is_stated = field("signature-input").contains(&base.input);
                let is_signed = signature.bare_item.as_byte_sequence()? == key.sign(&base.text);
                (is_stated && is_signed).then_some(period)
            });
            let unsigned =
                || Error::new(format!("key {} has not signed it for this host", key.id()));
            let at = |seconds: i64| Timestamp::from_micros(seconds.saturating_mul(1_000_000));
            match period.ok_or_else(unsigned)?.map(at) {
                [created, _] if created > now => {
                    return Err(Error::new(format!("its signature holds only from {created:.0}")));
                }
                [_, expires] if expires < now => {
                    return Err(Error::new(format!("its signature expired at {expires:.0}")));
                }
                [_, expires] => end = end.min(expires),
            }
        }
        Ok(end)
    }

    fn check_keys(&self, body: &[u8]) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Set {
            keys: Vec<serde_json::Value>,
        }
        let Set { keys } = serde_json::from_slice(body)
            .map_err(|_| Error::new("it is no JSON object with a list of `keys`"))?;
        match self.keys.iter().find(|key| keys.iter().all(|it| it["x"] != key.public())) {
            Some(key) => Err(Error::new(format!("it lacks key {}", key.id()))),
            None if keys.len() > self.keys.len() => {
                Err(Error::new("it lists a key that the profile does not"))
            }
            None => Ok(()),
        }
    }

    pub(super) fn base(&self, key: &Key, digest: &str, [created, expires]: [i64; 2]) -> Base {
        let parameters = format!(
            "created={created};expires={expires};keyid=\"{}\";\
             tag=\"http-message-signatures-directory\"",
            key.id()
        );
        let components =
            [("\"@authority\";req", authority(&self.url)), ("\"content-digest\"", digest)];
        Base::new(components, &parameters)
    }
}

/// RFC 9530 2.
fn content_digest(body: &[u8]) -> String {
    format!("sha-256=:{}:", BASE64_STANDARD.encode(Digest::of(body).as_bytes()))
}
