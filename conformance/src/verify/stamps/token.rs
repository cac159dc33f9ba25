//! The signature of a timestamp token: CMS (RFC 5652) as RFC 3161 and RFC 5816 narrow it.

use anyhow::{Context, Result, bail, ensure};
use aws_lc_rs::digest::{self, SHA1_FOR_LEGACY_USE_ONLY, SHA256, SHA384, SHA512};
use der::asn1::{AnyRef, ObjectIdentifier as Oid, OctetStringRef};
use der::{Decode, Encode, Tag, TagNumber, Tagged};
use rustls_pki_types::{CertificateDer, SignatureVerificationAlgorithm};
use webpki::EndEntityCert;
use webpki::aws_lc_rs as schemes;

const CONTENT_TYPE: Oid = Oid::new_unwrap("1.2.840.113549.1.9.3");
const MESSAGE_DIGEST: Oid = Oid::new_unwrap("1.2.840.113549.1.9.4");
const SIGNING_CERTIFICATE: Oid = Oid::new_unwrap("1.2.840.113549.1.9.16.2.12");
const SIGNING_CERTIFICATE_V2: Oid = Oid::new_unwrap("1.2.840.113549.1.9.16.2.47");
const TST_INFO: Oid = Oid::new_unwrap("1.2.840.113549.1.9.16.1.4");

const FIRST_FIELD: Tag = Tag::ContextSpecific { constructed: true, number: TagNumber::N0 };

struct Hash {
    oid: Oid,
    algorithm: &'static digest::Algorithm,
    /// Authorities label a signature by its key alone, or with its hash too, and nothing signs that
    /// label. So the key and the hash choose among these.
    schemes: [&'static dyn SignatureVerificationAlgorithm; 5],
}

static HASHES: [Hash; 3] = [
    Hash {
        oid: Oid::new_unwrap("2.16.840.1.101.3.4.2.1"),
        algorithm: &SHA256,
        schemes: [
            schemes::RSA_PKCS1_2048_8192_SHA256,
            schemes::RSA_PSS_2048_8192_SHA256_LEGACY_KEY,
            schemes::ECDSA_P256_SHA256,
            schemes::ECDSA_P384_SHA256,
            schemes::ECDSA_P521_SHA256,
        ],
    },
    Hash {
        oid: Oid::new_unwrap("2.16.840.1.101.3.4.2.2"),
        algorithm: &SHA384,
        schemes: [
            schemes::RSA_PKCS1_2048_8192_SHA384,
            schemes::RSA_PSS_2048_8192_SHA384_LEGACY_KEY,
            schemes::ECDSA_P256_SHA384,
            schemes::ECDSA_P384_SHA384,
            schemes::ECDSA_P521_SHA384,
        ],
    },
    Hash {
        oid: Oid::new_unwrap("2.16.840.1.101.3.4.2.3"),
        algorithm: &SHA512,
        schemes: [
            schemes::RSA_PKCS1_2048_8192_SHA512,
            schemes::RSA_PSS_2048_8192_SHA512_LEGACY_KEY,
            schemes::ECDSA_P256_SHA512,
            schemes::ECDSA_P384_SHA512,
            schemes::ECDSA_P521_SHA512,
        ],
    },
];

/// The parts of a token that its signature concerns. They keep their bytes, since a certificate or
/// a set that was encoded anew might no longer be the one that is signed.
pub(super) struct Token<'a> {
    pub certificates: Vec<CertificateDer<'static>>,
    digest_algorithm: AnyRef<'a>,
    attributes: AnyRef<'a>,
    signature: &'a [u8],
}

impl<'a> Token<'a> {
    pub fn read(token: &'a [u8]) -> Result<Self> {
        let [_, content] = <[AnyRef<'_>; 2]>::from_der(token)?;
        let signed = Vec::<AnyRef<'_>>::from_der(content.value())?;
        let [_version, _digests, _content, certificates, .., signers] = signed[..] else {
            bail!("it holds no certificate");
        };
        let [signer] = items(signers, Tag::Set)?[..] else { bail!("it has not just one signer") };
        let [_version, _id, digest_algorithm, attributes, _algorithm, signature, ..] =
            items(signer, Tag::Sequence)?[..]
        else {
            bail!("it has no signed attributes");
        };
        // The set may also hold attribute certificates, which have other tags.
        let certificates = (items(certificates, FIRST_FIELD)?.iter())
            .filter(|item| item.tag() == Tag::Sequence)
            .map(|item| item.to_der().map(Into::into))
            .collect::<der::Result<_>>()?;
        Ok(Self { certificates, digest_algorithm, attributes, signature: octets(signature)? })
    }

    /// The certificate whose hash the signed attributes give as the signer's.
    pub fn signer(&self) -> Result<&CertificateDer<'static>> {
        let (named, usual) = match self.attribute(SIGNING_CERTIFICATE_V2)? {
            Some(named) => (Some(named), &SHA256),
            None => (self.attribute(SIGNING_CERTIFICATE)?, &SHA1_FOR_LEGACY_USE_ONLY),
        };
        let id = first(first(named.context("it does not name its signer's certificate")?)?)?;
        let (algorithm, expected) = match items(id, Tag::Sequence)?[..] {
            [algorithm, expected, ..] if algorithm.tag() == Tag::Sequence => {
                (hash(algorithm)?.algorithm, octets(expected)?)
            }
            _ => (usual, octets(first(id)?)?),
        };
        (self.certificates.iter())
            .find(|certificate| digest::digest(algorithm, certificate).as_ref() == expected)
            .context("it lacks the certificate that it names as its signer's")
    }

    /// Checks that `signer` has signed this `TSTInfo`.
    pub fn check(&self, signer: &EndEntityCert<'_>, info: &[u8]) -> Result<()> {
        let hash = hash(self.digest_algorithm)?;
        let kind = self.attribute(CONTENT_TYPE)?.map(AnyRef::decode_as).transpose()?;
        ensure!(kind == Some(TST_INFO), "what it signs is no timestamp");
        let signed = self.attribute(MESSAGE_DIGEST)?.map(octets).transpose()?;
        ensure!(
            signed == Some(digest::digest(hash.algorithm, info).as_ref()),
            "its content is not what was signed"
        );
        // RFC 5652 5.4: they are signed under the tag of a set.
        let message = AnyRef::new(Tag::Set, self.attributes.value())?.to_der()?;
        let fits = |scheme: &&dyn SignatureVerificationAlgorithm| {
            signer.verify_signature(*scheme, &message, self.signature).is_ok()
        };
        ensure!(
            hash.schemes.iter().any(fits),
            "its signature is wrong, or neither RSA from 2,048 bits nor ECDSA on a NIST curve"
        );
        Ok(())
    }

    fn attribute(&self, oid: Oid) -> Result<Option<AnyRef<'a>>> {
        let mut values = Vec::new();
        for attribute in items(self.attributes, FIRST_FIELD)? {
            let [kind, set] = attribute.decode_as::<[AnyRef<'_>; 2]>()?;
            if kind.value() == oid.as_bytes() {
                values.extend(items(set, Tag::Set)?);
            }
        }
        ensure!(values.len() <= 1, "its attribute {oid} has several values");
        Ok(values.pop())
    }
}

/// What a constructed value holds, in the order in which it stands.
fn items(outer: AnyRef<'_>, tag: Tag) -> der::Result<Vec<AnyRef<'_>>> {
    outer.tag().assert_eq(tag)?;
    AnyRef::new(Tag::Sequence, outer.value())?.decode_as()
}

fn first(sequence: AnyRef<'_>) -> der::Result<AnyRef<'_>> {
    items(sequence, Tag::Sequence)?.first().copied().ok_or_else(|| Tag::Sequence.length_error())
}

fn octets(string: AnyRef<'_>) -> der::Result<&[u8]> {
    string.decode_as::<OctetStringRef<'_>>().map(|string| string.as_bytes())
}

fn hash(identifier: AnyRef<'_>) -> Result<&'static Hash> {
    let oid: Oid = first(identifier)?.decode_as()?;
    let known = HASHES.iter().find(|hash| hash.oid == oid);
    known.with_context(|| format!("its hash, {oid}, is not SHA-256, SHA-384 or SHA-512"))
}
