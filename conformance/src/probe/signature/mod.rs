//! Verifies any crawler's Web Bot Auth signatures, as a site would. It shares no code with our own
//! signing, so that one mistake cannot pass on both sides.

mod base;
mod keys;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::sync::Arc;

pub(crate) use keys::Directory;
use keys::Key;
use sfv::{InnerList, Item, ListEntry, Parser};
use url::{Position, Url};

use super::check::Seen;
use super::transcript::{Exchange, Transcript};

/// The crawler and the probe share a clock, and this covers its rounding.
const SKEW: i64 = 5;

/// The rest of a sentence that starts with the request.
#[derive(Debug, PartialEq)]
enum Flaw {
    Invalid(String),
    /// It may be valid all the same.
    Unsupported(String),
}

impl<T: Into<String>> From<T> for Flaw {
    fn from(words: T) -> Self {
        Self::Invalid(words.into())
    }
}

#[derive(Debug, Clone)]
pub(super) struct Verifier {
    pub directory: Arc<Directory>,
    /// The origin that Signature-Agent must name, if one is promised.
    pub agent: Option<String>,
}

/// Whether the probe accepts the signature of one request head, at a Unix time.
pub fn accepts(directory: &[u8], request: &str, at: i64) -> bool {
    let (Ok(directory), Ok(arrived_at)) =
        (Directory::parse(directory), jiff::Timestamp::from_second(at))
    else {
        return false;
    };
    let request = Exchange { arrived_at, ..Exchange::of(request) };
    Verifier { directory: directory.into(), agent: None }.verify(&request).is_ok()
}

impl Verifier {
    pub fn apply(&self, transcript: &Transcript) -> Seen {
        let (mut nonces, mut doubt, mut has_any) = (HashSet::new(), None, false);
        for (position, request) in transcript.select(|exchange| !exchange.method.is_empty()) {
            let broken =
                |words| Seen::Broken(format!("{} {words}", request.name()), vec![position]);
            match self.verify(request) {
                Ok(Some(nonce)) if !nonces.insert(nonce.clone()) => {
                    return broken("repeats the nonce of an earlier request".into());
                }
                Ok(_) => has_any = true,
                Err(Flaw::Invalid(words)) => return broken(words),
                Err(Flaw::Unsupported(words)) => {
                    doubt = Some(format!("{} {words}", request.name()))
                }
            }
        }
        match doubt {
            Some(doubt) => Seen::Doubtful(doubt),
            None if has_any => {
                Seen::Kept("Every request of the probe has a valid signature".into())
            }
            None => Seen::Nothing("There was no request".into()),
        }
    }

    /// Returns the nonce. Others may have signed the request too.
    fn verify(&self, request: &Exchange) -> Result<Option<String>, Flaw> {
        let inputs = base::dictionary(request, "Signature-Input")?;
        let signatures = base::dictionary(request, "Signature")?;
        let mut result = Err("has no signature with the tag web-bot-auth".into());
        for (label, input) in &inputs {
            let ListEntry::InnerList(input) = input else { continue };
            if parameter(input, "tag") != Some("web-bot-auth") {
                continue;
            }
            let id = parameter(input, "keyid").unwrap_or_default();
            let Some(key) = self.directory.get(id) else {
                let unknown = format!(
                    "has the keyid {id:.60?}, which is the thumbprint of no key in the directory"
                );
                result = result.map_err(|_| unknown.into());
                continue;
            };
            let signature = match signatures.get(label) {
                Some(ListEntry::Item(item)) => item.bare_item.as_byte_sequence(),
                _ => None,
            };
            let signature =
                signature.ok_or_else(|| format!("has no Signature labelled {label}"))?;
            self.check_coverage(request, input)?;
            check_period(request, input, key)?;
            let base = base::text(request, input)?;
            if !key.has_signed(parameter(input, "alg"), base.as_bytes(), signature) {
                let alg = parameter(input, "alg").map(|alg| format!(" as {alg:.40?}"));
                return Err(format!(
                    "has a signature that does not verify{}",
                    alg.unwrap_or_default()
                )
                .into());
            }
            result = Ok(parameter(input, "nonce").map(String::from));
        }
        result
    }

    fn check_coverage(&self, request: &Exchange, input: &InnerList) -> Result<(), Flaw> {
        let find = |name: &str| input.items.iter().find(|item| base::name(item) == name);
        if find("@authority").or(find("@target-uri")).is_none() {
            return Err("signs neither @authority nor @target-uri".into());
        }
        let agent =
            base::value(request, find("signature-agent").ok_or("does not sign Signature-Agent")?)?;
        let item = Parser::new(&agent).parse::<Item>().ok();
        if item.is_none() && agent.contains("=\"") {
            return Err("signs the dictionary in Signature-Agent without a `key`".into());
        }
        let url = item.as_ref().and_then(|item| Url::parse(base::name(item)).ok());
        let origin =
            url.filter(|url| url.scheme() == "https" && url[Position::BeforePath..] == *"/");
        let origin = origin.ok_or("has no https origin in quotes as its Signature-Agent")?;
        let origin = origin.origin().ascii_serialization();
        match &self.agent {
            Some(promised) if *promised != origin => {
                Err(format!("names {origin} in Signature-Agent, and not {promised}").into())
            }
            _ => Ok(()),
        }
    }
}

fn parameter<'a>(input: &'a InnerList, name: &str) -> Option<&'a str> {
    Some(input.params.get(name)?.as_string()?.as_str())
}

/// The draft only advises a day at most, so a signature that holds for longer passes.
fn check_period(request: &Exchange, input: &InnerList, key: &Key) -> Result<(), Flaw> {
    let time = |name: &str| {
        let seconds = input.params.get(name).and_then(|it| it.as_integer()).map(i64::from);
        seconds.ok_or_else(|| format!("has a signature without `{name}`"))
    };
    // The server may have noticed the request late.
    let latest = request.arrived_at.as_second();
    let earliest = latest - request.arrived.saturating_sub(request.not_before).as_secs() as i64;
    let (created, expires) = (time("created")?, time("expires")?);
    let words = match key.period {
        _ if expires < created => "has a signature that expires before it was created".into(),
        _ if created > latest + SKEW => {
            format!("has a signature dated {} s ahead", created - latest)
        }
        _ if expires < earliest - SKEW => {
            format!("has a signature that expired {} s before", earliest - expires)
        }
        (from, until) if from > latest + SKEW || until < earliest - SKEW => {
            "is signed by a key outside its `nbf` and `exp`".into()
        }
        _ => return Ok(()),
    };
    Err(Flaw::Invalid(words))
}
