//! The key that signs requests.

use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use ed25519_dalek::{Signer, SigningKey};
use sha2::{Digest, Sha256, Sha512};

/// An Ed25519 key for requests. Use it for nothing else. It is cheap to clone.
#[derive(Clone)]
pub struct Key {
    secret: Arc<SigningKey>,
    pub(super) id: Arc<str>,
}

impl Key {
    /// From 32 secret random bytes.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        let secret = SigningKey::from_bytes(seed);
        let members = format!(r#"{{"crv":"Ed25519","kty":"OKP","x":"{}"}}"#, public(&secret));
        Self {
            id: BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(members)).into(),
            secret: secret.into(),
        }
    }

    /// Its `keyid`, the thumbprint of its public half (RFC 7638).
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The `x` of its JSON Web Key (RFC 8037 2).
    pub(super) fn public(&self) -> String {
        public(&self.secret)
    }

    pub(super) fn sign(&self, base: &str) -> [u8; 64] {
        self.secret.sign(base.as_bytes()).to_bytes()
    }

    /// 64 bytes that differ for each `occasion`. Without the key they look random, so this crate
    /// needs no source of chance.
    pub(super) fn nonce(&self, occasion: &str) -> String {
        let hash = Sha512::new().chain_update("knigge-nonce-1\0");
        BASE64_STANDARD
            .encode(hash.chain_update(self.secret.as_bytes()).chain_update(occasion).finalize())
    }
}

fn public(secret: &SigningKey) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(secret.verifying_key())
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Key({})", self.id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_key_of_rfc_8037_has_the_thumbprint_of_its_appendix_a3() {
        let seed = BASE64_URL_SAFE_NO_PAD.decode("nWGxne_9WmC6hEr0kuwsxERJxWl7MmkZcDusAxyuf2A");
        let key = Key::from_seed(&seed.unwrap().try_into().unwrap());
        assert_eq!(key.public(), "11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo");
        assert_eq!(key.id(), "kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k");
    }
}
