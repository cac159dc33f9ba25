//! The timestamp authority that an auditor trusts, and whether a token is its own.
//!
//! The check is offline. It reads no revocation list, and checks neither the token's policy and
//! accuracy nor the dates of the CA certificate itself. For a second opinion on one token, run
//! `openssl ts -verify -digest DIGEST -in token.der -token_in -CAfile authority.pem`, with
//! `-attime` once the certificate has expired.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use der::Decode;
use der::asn1::ObjectIdentifier;
use knigge_policy::Timestamp;
use knigge_policy::log::Stamp;
use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, TrustAnchor, UnixTime};
use webpki::{EndEntityCert, ExtendedKeyUsageValidator, KeyPurposeIdIter};
use x509_cert::ext::pkix::{ExtendedKeyUsage, KeyUsage};
use x509_cert::{Certificate, TbsCertificate};

use super::token::Token;

static TIME_STAMPING: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.6.1.5.5.7.3.8");

/// The CA certificates under which a timestamp authority (RFC 3161) signs.
#[derive(Debug, Clone)]
pub struct Authority {
    roots: Vec<TrustAnchor<'static>>,
}

/// Whose a token is. Each has the subject of the signer's certificate.
pub(super) enum Signer {
    Trusted(String),
    /// With the reason why no chain leads from it to the authority.
    Other(String, webpki::Error),
}

impl Authority {
    /// Reads a file of certificates in PEM form, or of one in DER.
    ///
    /// # Errors
    /// If it holds none, or a damaged one.
    pub fn parse(file: &[u8]) -> Result<Self> {
        let certificates = match Certificate::from_der(file) {
            Ok(_) => vec![CertificateDer::from(file)],
            Err(_) => {
                // Pasted from a page or a mail, it may be indented.
                let text = encoding_rs::UTF_8.decode(file).0;
                let lines = Vec::from_iter(text.split(['\n', '\r']).map(str::trim));
                CertificateDer::pem_slice_iter(lines.join("\n").as_bytes())
                    .collect::<Result<_, _>>()
                    .map_err(|_| anyhow!("a PEM section in it is damaged or cut off"))?
            }
        };
        ensure!(!certificates.is_empty(), "it holds no certificate in PEM or DER form");
        let root =
            |(number, certificate): (u32, _)| match webpki::anchor_from_trusted_cert(certificate) {
                Ok(root) => Ok(root.to_owned()),
                Err(_) => Err(anyhow!("certificate {number} in it is damaged")),
            };
        Ok(Self { roots: (1..).zip(&certificates).map(root).collect::<Result<_>>()? })
    }

    /// Whether the token holds, under this authority.
    pub fn has_signed(&self, stamp: &Stamp) -> bool {
        matches!(self.check(stamp), Ok(Signer::Trusted(_)))
    }

    /// # Errors
    /// If the token is malformed, or bears a certificate of this authority and does not hold.
    pub(super) fn check(&self, stamp: &Stamp) -> Result<Signer> {
        let token = Token::read(stamp.token())?;
        let der = token.signer()?;
        let certificate = Certificate::from_der(der).context("its certificate is malformed")?;
        let fields = certificate.tbs_certificate;
        let (name, validity) = (fields.subject.to_string(), fields.validity);
        let (from, until) =
            (validity.not_before.to_unix_duration(), validity.not_after.to_unix_duration());
        let time = Duration::from_secs(stamp.time().since(Timestamp::MIN).as_secs());

        // Whose it is comes first: what is wrong with another authority's token is no finding.
        let signer = match EndEntityCert::try_from(der) {
            Ok(signer) => signer,
            Err(error) => return Ok(Signer::Other(name, error)),
        };
        if let Err(error) = self.chain(&signer, &token, time.max(from).min(until), AnyUsage) {
            return Ok(Signer::Other(name, error));
        }
        ensure!((from..=until).contains(&time), "its certificate was not valid at its time");
        check_usage(&fields)?;
        let usage = webpki::KeyUsage::required_if_present(TIME_STAMPING.as_bytes());
        if self.chain(&signer, &token, time, usage).is_err() {
            bail!("the issuer of its certificate may not vouch for timestamps");
        }
        token.check(&signer, stamp.info()).map(|()| Signer::Trusted(name))
    }

    fn chain(
        &self,
        signer: &EndEntityCert<'_>,
        token: &Token<'_>,
        time: Duration,
        usage: impl ExtendedKeyUsageValidator,
    ) -> Result<(), webpki::Error> {
        let (schemes, time) = (webpki::ALL_VERIFICATION_ALGS, UnixTime::since_unix_epoch(time));
        signer
            .verify_for_usage(schemes, &self.roots, &token.certificates, time, usage, None, None)
            .map(drop)
    }
}

/// RFC 3161 2.3. Without it, any web server under the same CA could issue timestamps.
fn check_usage(fields: &TbsCertificate) -> Result<()> {
    let purposes = fields.get::<ExtendedKeyUsage>()?;
    let signs = |(_, usage): (_, KeyUsage)| usage.digital_signature() || usage.non_repudiation();
    ensure!(
        purposes.is_some_and(|(is_critical, it)| is_critical && it.0 == [TIME_STAMPING])
            && fields.get()?.is_none_or(signs),
        "its certificate is not for signing timestamps alone, by a critical extension"
    );
    Ok(())
}

struct AnyUsage;

impl ExtendedKeyUsageValidator for AnyUsage {
    fn validate(&self, mut purposes: KeyPurposeIdIter<'_, '_>) -> Result<(), webpki::Error> {
        // webpki takes unread ones for trailing data.
        purposes.try_for_each(|purpose| purpose.map(drop))
    }
}
