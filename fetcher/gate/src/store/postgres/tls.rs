//! TLS to the database, with the meanings that libpq gives to `sslmode`.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{
    WebPkiSupportedAlgorithms, aws_lc_rs, verify_tls12_signature, verify_tls13_signature,
};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::{Address, invalid};
use crate::error::{Error, Result};

pub(super) struct Tls {
    /// The second is tried if the server refuses the first.
    pub attempts: &'static [SslMode],
    pub connector: MakeRustlsConnect,
}

impl Tls {
    pub fn new(address: &Address) -> Result<Self> {
        let is_public = address.get("sslrootcert") == Some("system");
        let mode =
            address.get("sslmode").unwrap_or(if is_public { "verify-full" } else { "prefer" });
        let attempts: &[SslMode] = match mode {
            "disable" => &[SslMode::Disable],
            "allow" => &[SslMode::Disable, SslMode::Require],
            "prefer" => &[SslMode::Prefer, SslMode::Disable],
            "require" | "verify-ca" | "verify-full" => &[SslMode::Require],
            _ => {
                return Err(invalid(
                    "sslmode is none of disable, allow, prefer, require, verify-ca, verify-full",
                ));
            }
        };
        let provider = Arc::new(aws_lc_rs::default_provider());
        let mut verifier = Verifier {
            roots: RootCertStore::empty(),
            listed: Vec::new(),
            checks_name: mode == "verify-full",
            algorithms: provider.signature_verification_algorithms,
        };
        let file = |name, usual| address.file(name, usual).filter(|_| mode != "disable");
        if is_public && !verifier.checks_name {
            return Err(invalid(
                "anyone can get a public certificate, so sslrootcert=system needs verify-full",
            ));
        } else if is_public {
            verifier.roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
        } else if let Some(path) = file("sslrootcert", ".postgresql/root.crt") {
            verifier.listed = read_pem(&path, "certificate")?;
            let added =
                verifier.listed.iter().try_for_each(|root| verifier.roots.add(root.clone()));
            added.map_err(|error| {
                Error::invalid(format!("cannot trust {}: {error}", path.display()))
            })?;
        } else if mode.starts_with("verify") {
            return Err(invalid(format!(
                "sslmode={mode} needs sslrootcert, which is a PEM file or `system`"
            )));
        }

        let unusable =
            |error| Error::invalid(format!("cannot set up TLS to the database: {error}"));
        let builder =
            ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder
            .map_err(unusable)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let config = match file("sslcert", ".postgresql/postgresql.crt") {
            None => builder.with_no_client_auth(),
            Some(path) => {
                let key = file("sslkey", ".postgresql/postgresql.key")
                    .ok_or_else(|| invalid("sslcert needs sslkey"))?;
                let key: PrivateKeyDer<'_> =
                    read_pem(&key, "unencrypted private key")?.swap_remove(0);
                builder
                    .with_client_auth_cert(read_pem(&path, "certificate")?, key)
                    .map_err(unusable)?
            }
        };
        Ok(Self { attempts, connector: MakeRustlsConnect::new(config) })
    }
}

/// At least one item.
fn read_pem<T: PemObject>(path: &Path, what: &str) -> Result<Vec<T>> {
    let bytes = std::fs::read(path)
        .map_err(|error| Error::io(format!("cannot read {}", path.display()), error))?;
    let items: Option<Vec<T>> = T::pem_slice_iter(encoding_rs::UTF_8.decode(&bytes).0.as_bytes())
        .map(std::result::Result::ok)
        .collect();
    let missing = || Error::invalid(format!("{} holds no {what} in PEM form", path.display()));
    items.filter(|items| !items.is_empty()).ok_or_else(missing)
}

#[derive(Debug)]
struct Verifier {
    /// Without any, the connection is encrypted and the server is not identified.
    roots: RootCertStore,
    listed: Vec<CertificateDer<'static>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

type Verified<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Verified<ServerCertVerified> {
        if !self.roots.is_empty() {
            let parsed = ParsedCertificate::try_from(certificate)?;
            match verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &self.roots,
                chain,
                now,
                self.algorithms.all,
            ) {
                // OpenSSL marks a self-signed certificate as an authority's, which rustls refuses
                // from a server.
                Err(rustls::Error::InvalidCertificate(CertificateError::Other(_)))
                    if self.listed.iter().any(|root| root == certificate) => {}
                result => result?,
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
