//! The addresses that are requested.

use url::Url;

use super::kind::Kind;

/// The address of a control file on the origin of `url`.
pub(crate) fn control_address(url: &Url, kind: Kind) -> Url {
    let mut address = url.clone();
    address.set_query(None);
    address.set_path(if kind == Kind::Robots { "/robots.txt" } else { "/.well-known/tdmrep.json" });
    address
}

pub(crate) fn is_control_address(url: &Url) -> bool {
    [Kind::Robots, Kind::Tdmrep].into_iter().any(|kind| *url == control_address(url, kind))
}

/// Keeps the fact that a URL had credentials, which refuses it, and drops the credentials.
pub(crate) fn redact_userinfo(url: &mut Url) {
    if !url.username().is_empty() || url.password().is_some() {
        let _ = url.set_password(None);
        let _ = url.set_username("redacted");
    }
}
