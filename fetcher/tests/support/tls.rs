//! A certificate authority that exists for one run of the tests.

use std::sync::{Arc, LazyLock};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;

static AUTHORITY: LazyLock<CertifiedIssuer<'static, KeyPair>> = LazyLock::new(|| {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "Test authority");
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
});

static TICKETER: LazyLock<Arc<dyn rustls::server::ProducesTickets>> =
    LazyLock::new(|| rustls::crypto::aws_lc_rs::Ticketer::new().unwrap());

/// The content for `--ca-file`.
pub fn authority_pem() -> String {
    AUTHORITY.pem()
}

/// A valid certificate with its key, for another program's server.
pub fn server_pem(hostname: &str) -> String {
    let (params, key) =
        (CertificateParams::new([hostname.into()]).unwrap(), KeyPair::generate().unwrap());
    params.signed_by(&key, &AUTHORITY).unwrap().pem() + &key.serialize_pem()
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Certificate {
    Valid,
    Expired,
    OtherName,
    SelfSigned,
}

impl Certificate {
    pub(super) fn config(self, hostname: &str) -> Arc<ServerConfig> {
        let name = if self == Self::OtherName { "other.example" } else { hostname };
        let (mut params, key) =
            (CertificateParams::new([name.to_owned()]).unwrap(), KeyPair::generate().unwrap());
        if self == Self::Expired {
            params.not_after = rcgen::date_time_ymd(2020, 1, 1);
        }
        let signed = if self == Self::SelfSigned {
            params.self_signed(&key)
        } else {
            params.signed_by(&key, &AUTHORITY)
        };
        let (chain, key) =
            (vec![signed.unwrap().der().clone()], PrivatePkcs8KeyDer::from(key.serialize_der()));
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap();
        let mut config = builder.with_no_client_auth().with_single_cert(chain, key.into()).unwrap();
        config.ticketer = TICKETER.clone();
        Arc::new(config)
    }
}
