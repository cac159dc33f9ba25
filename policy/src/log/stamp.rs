//! Outside timestamps (RFC 3161): asking an authority for one, and reading what it says.

use std::time::Duration;

use der::asn1::{AnyRef, BitStringRef, ObjectIdentifier, OctetStringRef};
use der::{Decode, Tag, TagNumber, Tagged};

use super::Checkpoint;
use crate::base::{Error, Timestamp, printable};

const SIGNED_DATA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.7.2");
const TST_INFO: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.113549.1.9.16.1.4");
const SHA_256: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.16.840.1.101.3.4.2.1");

const FIRST_FIELD: Tag = Tag::ContextSpecific { constructed: true, number: TagNumber::N0 };

/// How far a checkpoint's own time may be from its token's.
const MAX_OFFSET: Duration = Duration::from_secs(600);

/// How much of an authority's own words an error quotes, in characters.
const MAX_QUOTE: usize = 200;

/// The bits of `PKIFailureInfo`.
const FAILURES: [(usize, &str); 8] = [
    (0, "it does not take SHA-256"),
    (2, "it does not permit the request"),
    (5, "it cannot read the request"),
    (14, "its time source is not available"),
    (15, "it does not support the policy"),
    (16, "it does not support an extension"),
    (17, "it lacks further information"),
    (25, "its system has failed"),
];

/// A request that an authority stamp a checkpoint. It tells the authority only the digest.
#[derive(Debug, Clone)]
pub struct StampQuery {
    checkpoint: Checkpoint,
    nonce: u64,
}

impl StampQuery {
    /// The most bytes that a reply may have. One with a few certificates has under 10 KiB.
    pub const MAX_REPLY: usize = 64 << 10;

    /// `random` must be fresh random bytes.
    pub fn new(checkpoint: &Checkpoint, random: [u8; 8]) -> Self {
        // With the top bit set, the nonce always has the same length.
        Self { checkpoint: checkpoint.clone(), nonce: u64::from_be_bytes(random) | 1 << 63 }
    }

    /// The `TimeStampReq`, to be posted as `application/timestamp-query`.
    pub fn to_der(&self) -> Vec<u8> {
        let digest = self.checkpoint.digest();
        let parts: [&[u8]; 8] = [
            b"\x30\x44\x02\x01\x01", // version 1
            b"\x30\x31\x30\x0d\x06\x09",
            SHA_256.as_bytes(),
            b"\x05\x00\x04\x20",
            digest.as_bytes(),
            b"\x02\x09\x00",
            &self.nonce.to_be_bytes(),
            b"\x01\x01\xff", // certReq
        ];
        parts.concat()
    }

    /// Takes the token out of the authority's `TimeStampResp`.
    ///
    /// # Errors
    /// If the reply is too long, malformed or a refusal, answers another request, or lacks the
    /// certificate that an auditor needs.
    pub fn accept(&self, reply: &[u8]) -> Result<Stamp, Error> {
        if reply.len() > Self::MAX_REPLY {
            return Err(Error::new("the reply is longer than 64 KiB"));
        }
        let token = read_reply(reply)
            .map_err(|error| Error::new(format!("the reply is not one of RFC 3161: {error}")))?
            .map_err(|why| Error::new(format!("the authority refuses: {why}")))?;
        let stamp = Stamp::new(&self.checkpoint, token)?;
        if stamp.content.nonce != Some(self.nonce) {
            return Err(Error::new("the token lacks the nonce of this request"));
        }
        if !stamp.content.has_certificates {
            return Err(Error::new("the token lacks the authority's certificate"));
        }
        Ok(stamp)
    }
}

/// A checkpoint with a token that names it. Whose signature the token bears is for an auditor to
/// check, as `knigge-audit verify --tsa-ca` does.
#[derive(Debug, Clone)]
pub struct Stamp {
    checkpoint: Checkpoint,
    token: Vec<u8>,
    content: Content,
}

impl Stamp {
    /// From a `TimeStampToken` in DER.
    ///
    /// # Errors
    /// If that is malformed, or stamps something else.
    pub fn new(checkpoint: &Checkpoint, token: Vec<u8>) -> Result<Self, Error> {
        let content = Content::read(&token)
            .map_err(|error| Error::new(format!("the token is malformed: {error}")))?;
        if content.sha_256.as_deref() != Some(checkpoint.digest().as_bytes()) {
            return Err(Error::new("the token stamps another digest than the checkpoint's"));
        }
        Ok(Self { checkpoint: checkpoint.clone(), token, content })
    }

    /// What was stamped.
    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// The token, as the authority sent it.
    pub fn token(&self) -> &[u8] {
        &self.token
    }

    /// The token's `TSTInfo`, from which its time is read and which its signature must cover.
    pub fn info(&self) -> &[u8] {
        &self.content.info
    }

    /// The time that the token states.
    pub fn time(&self) -> Timestamp {
        self.content.time
    }

    /// Whether that is within ten minutes of the checkpoint's own.
    pub fn is_timely(&self) -> bool {
        let (ours, theirs) = (self.checkpoint.at(), self.time());
        ours.since(theirs).max(theirs.since(ours)) <= MAX_OFFSET
    }
}

/// What a token says.
#[derive(Debug, Clone)]
struct Content {
    info: Vec<u8>,
    /// The imprint, if it is of that kind.
    sha_256: Option<Vec<u8>>,
    time: Timestamp,
    nonce: Option<u64>,
    has_certificates: bool,
}

impl Content {
    fn read(token: &[u8]) -> der::Result<Self> {
        let signed: Vec<AnyRef<'_>> = typed(AnyRef::from_der(token)?, SIGNED_DATA)?.decode_as()?;
        let [_version, _digests, content, next, ..] = signed[..] else { return Err(too_short()) };
        let info = typed(content, TST_INFO)?.decode_as::<OctetStringRef<'_>>()?.as_bytes();
        let fields = Vec::<AnyRef<'_>>::from_der(info)?;
        let [version, _policy, imprint, _serial, time, ref optional @ ..] = fields[..] else {
            return Err(too_short());
        };
        if version.decode_as::<u8>()? != 1 {
            return Err(Tag::Integer.value_error());
        }
        let [algorithm, digest] = imprint.decode_as::<[AnyRef<'_>; 2]>()?;
        let algorithm = *algorithm.decode_as::<Vec<AnyRef<'_>>>()?.first().ok_or_else(too_short)?;
        let is_sha_256 = algorithm.decode_as::<ObjectIdentifier>()? == SHA_256;
        let digest = digest.decode_as::<OctetStringRef<'_>>()?.as_bytes();
        time.tag().assert_eq(Tag::GeneralizedTime)?;
        let nonce = optional.iter().find(|field| field.tag() == Tag::Integer);
        Ok(Self {
            info: info.into(),
            sha_256: is_sha_256.then(|| digest.into()),
            time: read_time(time.value()).ok_or_else(|| Tag::GeneralizedTime.value_error())?,
            nonce: nonce.and_then(|nonce| nonce.decode_as().ok()),
            has_certificates: next.tag() == FIRST_FIELD && !next.value().is_empty(),
        })
    }
}

fn too_short() -> der::Error {
    Tag::Sequence.length_error()
}

/// The content of a `ContentInfo` or an `EncapsulatedContentInfo`, which must be of this type.
fn typed(outer: AnyRef<'_>, expected: ObjectIdentifier) -> der::Result<AnyRef<'_>> {
    let [kind, content] = outer.decode_as::<[AnyRef<'_>; 2]>()?;
    let oid = kind.decode_as()?;
    if oid != expected {
        return Err(der::ErrorKind::OidUnknown { oid }.into());
    }
    content.tag().assert_eq(FIRST_FIELD)?;
    AnyRef::from_der(content.value())
}

/// `der` reads only the times of certificates, which have no fraction of a second.
fn read_time(text: &[u8]) -> Option<Timestamp> {
    let (whole, fraction) = str::from_utf8(text).ok()?.strip_suffix('Z')?.split_at_checked(14)?;
    let digits = if fraction.is_empty() { "0" } else { fraction.strip_prefix('.')? };
    if !whole.bytes().chain(digits.bytes()).all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    format!("{}T{}.{digits:.6}Z", &whole[..8], &whole[8..]).parse().ok()
}

/// The token, or why the authority gives none.
fn read_reply(reply: &[u8]) -> der::Result<Result<Vec<u8>, String>> {
    let fields = Vec::<AnyRef<'_>>::from_der(reply)?;
    let status: Vec<AnyRef<'_>> = fields.first().ok_or_else(too_short)?.decode_as()?;
    let (code, details) = status.split_first().ok_or_else(too_short)?;
    let code: u32 = code.decode_as()?;
    // Granted, as asked or with modifications.
    if code <= 1 {
        return der::Encode::to_der(fields.get(1).ok_or_else(too_short)?).map(Ok);
    }
    let mut causes = vec![format!("status {code}")];
    for detail in details {
        if let Ok(failures) = detail.decode_as::<BitStringRef<'_>>() {
            let known = FAILURES.iter().filter(|(bit, _)| failures.bits().nth(*bit) == Some(true));
            causes.extend(known.map(|(_, meaning)| (*meaning).into()));
        } else if let Some(text) = detail.decode_as::<Vec<AnyRef<'_>>>()?.first() {
            let text = String::from_utf8_lossy(text.value());
            causes.push(format!("\"{:.MAX_QUOTE$}\"", printable(&text)));
        }
    }
    Ok(Err(causes.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_in_utc_with_seconds_and_any_fraction() {
        let read = |text: &str| read_time(text.as_bytes()).map(|time| time.to_string());
        for (text, time) in [
            // The examples of RFC 3161 2.4.2.
            ("19920521000000Z", "1992-05-21T00:00:00Z"),
            ("19920722132100.3Z", "1992-07-22T13:21:00.3Z"),
            ("19990609001326.34352Z", "1999-06-09T00:13:26.34352Z"),
            ("19990609001326.123456789012Z", "1999-06-09T00:13:26.123456Z"),
        ] {
            assert_eq!(read(text).as_deref(), Some(time));
        }
        for text in [
            "",
            "199205210000Z",
            "19920521000000",
            "19920521000000+0100",
            "19920521000000.Z",
            "19920521000000,5Z",
            "19921321000000Z",
            "1992052é00000Z",
        ] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
