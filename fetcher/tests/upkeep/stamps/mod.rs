//! Outside timestamps. Every token is made by the `openssl` program, which these tests need.

mod forgeries;
mod keeping;
mod reports;
mod requests;
mod tokens;
mod tsa;

use knigge_conformance::verify::{self, Authority, Integrity};

use tsa::Tsa;

/// Check 1, with `--tsa-ca`.
fn integrity(log: impl AsRef<[u8]>, tsa: &Tsa) -> Integrity {
    let authority = Some(Authority::parse(&tsa.read("ca.pem")).unwrap());
    let options = verify::Options { authority, ..Default::default() };
    verify::audit(log.as_ref(), options, |_| {}).unwrap().integrity
}

/// The numbers of verified tokens and of entries without one, in a log that must pass.
#[track_caller]
fn passes(log: impl AsRef<[u8]>, tsa: &Tsa) -> (u64, u64) {
    let integrity = integrity(log, tsa);
    assert!(integrity.passed(), "{integrity:#?}");
    (integrity.stamps.verified, integrity.stamps.unstamped)
}

#[track_caller]
fn fails(log: impl AsRef<[u8]>, tsa: &Tsa, words: &str) {
    let integrity = integrity(log, tsa);
    let mut faults = integrity.faults.listed.iter().chain(&integrity.stamps.faults.listed);
    let is_named = faults.any(|fault| fault.message.contains(words));
    assert!(!integrity.passed() && is_named, "{words}: {integrity:#?}");
}
