//! A crawler's key directory: a JSON Web Key Set (RFC 7517).

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use aws_lc_rs::signature::{self as aws, RsaPublicKeyComponents, UnparsedPublicKey};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::Value;
use sha2::{Digest, Sha256};

/// The public keys by their thumbprints (RFC 7638), which is how a request names one.
#[derive(Debug)]
pub(crate) struct Directory(BTreeMap<String, Key>);

#[derive(Debug)]
pub(super) struct Key {
    material: Material,
    /// `nbf` and `exp`, in Unix seconds.
    pub period: (i64, i64),
}

#[derive(Debug)]
enum Material {
    /// The algorithm's name in RFC 9421 6.2.2, and the point.
    Curve(&'static str, UnparsedPublicKey<Vec<u8>>),
    Rsa(RsaPublicKeyComponents<Vec<u8>>),
}

impl Directory {
    /// Keys of other kinds are passed over, as RFC 7517 5 asks.
    pub fn parse(file: &[u8]) -> anyhow::Result<Self> {
        let set: Value =
            serde_json::from_str(&encoding_rs::UTF_8.decode(file).0).context("it is not JSON")?;
        let listed = set["keys"].as_array().context("it has no list of `keys`")?;
        let mut keys = BTreeMap::new();
        for (jwk, (id, key)) in listed.iter().filter_map(|jwk| Some((jwk, read(jwk)?))) {
            ensure!(jwk["d"].is_null(), "it gives away the private half of key {id}");
            ensure!(
                jwk["kid"].is_null() || jwk["kid"] == id,
                "key {id} has a `kid` other than that thumbprint"
            );
            keys.insert(id, key);
        }
        ensure!(!keys.is_empty(), "it has no valid Ed25519, P-256, P-384 or RSA key");
        Ok(Self(keys))
    }

    pub(super) fn get(&self, id: &str) -> Option<&Key> {
        self.0.get(id)
    }
}

fn read(jwk: &Value) -> Option<(String, Key)> {
    let bytes = |name: &str| BASE64_URL_SAFE_NO_PAD.decode(jwk[name].as_str()?).ok();
    let point = || Some([vec![4], bytes("x")?, bytes("y")?].concat());
    let curve = |name, algorithm: &'static dyn aws::VerificationAlgorithm, point| {
        Material::Curve(name, UnparsedPublicKey::new(algorithm, point))
    };
    let (members, material): (&[&str], _) = match (jwk["kty"].as_str()?, jwk["crv"].as_str()) {
        ("OKP", Some("Ed25519")) => (
            &["crv", "kty", "x"],
            curve("ed25519", &aws::ED25519, bytes("x").filter(|x| x.len() == 32)?),
        ),
        ("EC", Some("P-256")) => (
            &["crv", "kty", "x", "y"],
            curve("ecdsa-p256-sha256", &aws::ECDSA_P256_SHA256_FIXED, point()?),
        ),
        ("EC", Some("P-384")) => (
            &["crv", "kty", "x", "y"],
            curve("ecdsa-p384-sha384", &aws::ECDSA_P384_SHA384_FIXED, point()?),
        ),
        ("RSA", _) => (
            &["e", "kty", "n"],
            Material::Rsa(RsaPublicKeyComponents { n: bytes("n")?, e: bytes("e")? }),
        ),
        _ => return None,
    };
    let members = BTreeMap::from_iter(members.iter().map(|name| (name, &jwk[name])));
    let id = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(serde_json::to_vec(&members).ok()?));
    let time = |name: &str, unset| jwk.get(name).map_or(Some(unset), Value::as_i64);
    let period = (time("nbf", i64::MIN)?, time("exp", i64::MAX)?);
    Some((id, Key { material, period }))
}

impl Key {
    /// `algorithm` is the one that the signature names, if any.
    pub fn has_signed(&self, algorithm: Option<&str>, base: &[u8], signature: &[u8]) -> bool {
        let fits = |name: &str| algorithm.is_none_or(|named| named == name);
        match &self.material {
            Material::Curve(name, key) => fits(name) && key.verify(base, signature).is_ok(),
            Material::Rsa(key) => [
                ("rsa-pss-sha512", &aws::RSA_PSS_2048_8192_SHA512),
                ("rsa-v1_5-sha256", &aws::RSA_PKCS1_2048_8192_SHA256),
            ]
            .iter()
            .any(|(name, padding)| fits(name) && key.verify(padding, base, signature).is_ok()),
        }
    }
}
