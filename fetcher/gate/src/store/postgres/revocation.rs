//! Certificate revocation lists, found where libpq finds them.
//!
//! Stricter than libpq: a named list that is missing is an error, all lists of an issuer count, and
//! one that is not yet valid refuses the server. Each must be of version 2, which
//! `openssl ca -gencrl` writes when `crlnumber` is configured. As in libpq, `sslmode=prefer` and
//! `allow` go on without TLS when a certificate is refused.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rustls::RootCertStore;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, ServerName, UnixTime};
use x509_cert::Certificate;
use x509_cert::crl::{CertificateList, TbsCertList};
use x509_cert::der::Decode;

use super::address::{Address, invalid};
use super::pem::{read_any, read_pem};
use crate::error::{Error, Result};

/// Checks that no certificate of the server's chain is revoked.
#[derive(Debug)]
pub(super) struct Revocation {
    verifiers: Vec<Arc<WebPkiServerVerifier>>,
    /// The trusted certificates that another has issued, and so can revoke.
    intermediates: Vec<CertificateDer<'static>>,
    /// When the newest list takes effect, since 1970. rustls checks only when one expires.
    valid_from: Duration,
}

/// A list, as rustls takes it and parsed for what rustls does not check.
struct List {
    der: CertificateRevocationListDer<'static>,
    content: TbsCertList,
    path: PathBuf,
}

impl List {
    fn new(der: CertificateRevocationListDer<'static>, path: &Path) -> Result<Self> {
        let parsed = CertificateList::from_der(&der).map_err(|error| unusable(path, error))?;
        Ok(Self { der, content: parsed.tbs_cert_list, path: path.into() })
    }

    /// rustls never looks up a root. One that cannot be parsed counts as revoked.
    fn revokes(&self, root: &CertificateDer<'_>) -> bool {
        let Ok(Certificate { tbs_certificate: root, .. }) = Certificate::from_der(root) else {
            return true;
        };
        let mut revoked = self.content.revoked_certificates.iter().flatten();
        self.content.issuer == root.issuer
            && revoked.any(|it| it.serial_number == root.serial_number)
    }
}

impl Revocation {
    /// `None` without any list. `trusted` is the content of `sslrootcert`.
    pub fn new(
        address: &Address,
        trusted: &[CertificateDer<'static>],
        provider: &Arc<CryptoProvider>,
    ) -> Result<Option<Self>> {
        let is_named = address.get("sslcrl").or(address.get("sslcrldir")).is_some();
        let paths = match trusted {
            [] if is_named => {
                return Err(invalid("sslcrl and sslcrldir need a file as sslrootcert"));
            }
            // The usual list goes with the usual roots.
            [] => return Ok(None),
            _ if is_named => named_files(address)?,
            _ => match address.file("sslcrl", ".postgresql/root.crl") {
                Some(path) => vec![path],
                None => return Ok(None),
            },
        };
        let lists = read_lists(address, &paths)?;
        let (intermediates, mut anchors): (Vec<_>, Vec<_>) =
            trusted.iter().cloned().partition(|it| {
                webpki::EndEntityCert::try_from(it).is_ok_and(|it| it.issuer() != it.subject())
            });
        let had_anchor = !anchors.is_empty();
        anchors.retain(|root| !lists.iter().any(|list| list.revokes(root)));
        if had_anchor && anchors.is_empty() {
            return Err(invalid("the root in sslrootcert is revoked"));
        }
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(anchors);
        if roots.is_empty() {
            return Err(invalid("a revocation list needs the self-signed root in sslrootcert"));
        }
        let builder = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone())
            .enforce_revocation_expiration();
        let mut verifiers = Vec::new();
        // Of two lists from one issuer, rustls would read only the first.
        for list in &lists {
            let alone = builder.clone().with_crls([list.der.clone()]);
            let alone = alone.allow_unknown_revocation_status().build();
            verifiers.push(alone.map_err(|error| unusable(&list.path, error))?);
        }
        let starts = lists.iter().map(|list| list.content.this_update.to_unix_duration());
        let valid_from = starts.max().unwrap_or_default();
        // As in libpq, every issuer of the chain must have a list.
        let all = lists.into_iter().map(|list| list.der);
        verifiers.push(builder.with_crls(all).build().map_err(invalid)?);
        Ok(Some(Self { verifiers, intermediates, valid_from }))
    }

    pub fn check(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        now: UnixTime,
    ) -> std::result::Result<(), rustls::Error> {
        use rustls::CertificateError::{NotValidForName, NotValidForNameContext};
        if now.as_secs() < self.valid_from.as_secs() {
            return Err(rustls::Error::General("a revocation list is not yet valid".into()));
        }
        let chain = [chain, &self.intermediates].concat();
        self.verifiers.iter().try_for_each(|verifier| {
            match verifier.verify_server_cert(certificate, &chain, name, &[], now) {
                // The name is checked last, and whether it matters is for `sslmode` to say.
                Err(rustls::Error::InvalidCertificate(
                    NotValidForName | NotValidForNameContext { .. },
                )) => Ok(()),
                result => result.map(drop),
            }
        })
    }
}

/// Once there is a list, OpenSSL also heeds those that stand among the roots.
fn read_lists(address: &Address, paths: &[PathBuf]) -> Result<Vec<List>> {
    const WHAT: &str = "revocation list";
    let roots = address.file("sslrootcert", ".postgresql/root.crt");
    let files = paths.iter().map(|path| (path, read_pem(path, WHAT)));
    let mut lists = Vec::new();
    for (path, items) in files.chain(roots.iter().map(|path| (path, read_any(path, WHAT)))) {
        for der in items? {
            lists.push(List::new(der, path)?);
        }
    }
    Ok(lists)
}

fn unusable(path: &Path, error: impl std::fmt::Display) -> Error {
    Error::invalid(format!(
        "cannot use the revocation list {}, which must be of version 2: {error}",
        path.display()
    ))
}

fn named_files(address: &Address) -> Result<Vec<PathBuf>> {
    let in_folder = address.get("sslcrldir").map(|folder| hashed_files(folder.as_ref()));
    let mut paths = in_folder.transpose()?.unwrap_or_default();
    paths.extend(address.get("sslcrl").map(PathBuf::from));
    if paths.is_empty() {
        return Err(invalid("sslcrldir holds no revocation list: run `openssl rehash` on it"));
    }
    Ok(paths)
}

/// OpenSSL names a list by its issuer's hash, as in `1a2b3c4d.r0`.
fn hashed_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths: std::io::Result<Vec<PathBuf>> =
        folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths =
        paths.map_err(|error| Error::io(format!("cannot read {}", folder.display()), error))?;
    paths.retain(|path| {
        let number = path.extension().and_then(|ending| ending.to_str()?.strip_prefix('r'));
        number.is_some_and(|number| number.parse::<u32>().is_ok())
    });
    Ok(paths)
}
