//! The master key, and encryption at rest under a key for each host.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use knigge_policy::log::SigningKey;
use knigge_policy::signature::Key;
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::error::{Error, ErrorKind, Result};

/// The first byte of everything encrypted. A nonce of 24 bytes and the ciphertext follow.
const FORMAT: u8 = 1;

pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| {
        Error::new(ErrorKind::Io, format!("the system gives no random numbers: {error}"))
    })?;
    Ok(bytes)
}

fn derive(purpose: &str, secret: &[u8; 32]) -> Zeroizing<[u8; 32]> {
    Zeroizing::new(Sha256::new().chain_update(purpose).chain_update(secret).finalize().into())
}

pub(crate) struct Cipher(XChaCha20Poly1305);

impl Cipher {
    fn new(key: &[u8; 32]) -> Self {
        Self(XChaCha20Poly1305::new(key.into()))
    }

    /// `row` is bound to the result, so that it cannot be passed off as another row's.
    pub fn encrypt(&self, row: &[u8], plain: &[u8]) -> Result<Vec<u8>> {
        let nonce: [u8; 24] = random()?;
        let encrypted = self.0.encrypt((&nonce).into(), Payload { msg: plain, aad: row });
        Ok([
            &[FORMAT][..],
            &nonce,
            &encrypted.map_err(|_| Error::new(ErrorKind::Io, "encryption failed"))?,
        ]
        .concat())
    }

    pub fn decrypt(&self, row: &[u8], encrypted: &[u8]) -> Result<Vec<u8>> {
        let parts = encrypted.strip_prefix(&[FORMAT]).and_then(<[u8]>::split_first_chunk::<24>);
        parts
            .and_then(|(nonce, msg)| self.0.decrypt(nonce.into(), Payload { msg, aad: row }).ok())
            .ok_or_else(|| Error::damaged("an encrypted row does not match its key"))
    }
}

/// What the master key opens: the hosts' keys, and the signing of the log and of requests.
pub(crate) struct Keyring {
    wrapper: Cipher,
    pub signing_key: SigningKey,
    /// The source of the keys that sign requests.
    requests: Zeroizing<[u8; 32]>,
}

impl Keyring {
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Zeroizing::new(Vec::with_capacity(1024));
        File::open(path).and_then(|file| file.take(1024).read_to_end(&mut bytes)).map_err(
            |error| {
                Error::io(
                    format!("cannot read the master key {} (see --key-file)", path.display()),
                    error,
                )
                .of_kind(ErrorKind::MasterKey)
            },
        )?;
        let mut master = Zeroizing::new([0; 32]);
        hex::decode_to_slice(encoding_rs::UTF_8.decode(&bytes).0.trim(), &mut *master).map_err(
            |_| {
                Error::new(
                    ErrorKind::MasterKey,
                    format!("{} is no master key: it must hold 64 hex digits", path.display()),
                )
            },
        )?;
        Ok(Self {
            wrapper: Cipher::new(&derive("knigge-wrap-1\0", &master)),
            signing_key: SigningKey::from_seed(&derive("knigge-sign-1\0", &master)),
            requests: derive("knigge-request-1\0", &master),
        })
    }

    /// The key of a name in `identity.signature_keys`. It is stored nowhere, so every process with
    /// the master key has it, and no restore loses it.
    pub fn request_key(&self, name: &str) -> Key {
        Key::from_seed(&derive(&format!("{name}\0"), &self.requests))
    }

    /// Writes a new master key, readable by its owner alone, unless the file exists.
    pub fn create(path: &Path) -> Result<()> {
        if path.exists() {
            return Ok(());
        }
        let digits = Zeroizing::new(hex::encode(random::<32>()?));
        let folder =
            path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            writeln!(file, "{}", *digits)?;
            file.as_file().sync_all()?;
            file.persist_noclobber(path).map_err(|error| error.error)?;
            // The state is about to depend on this name surviving a power cut.
            if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
        };
        match write() {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                Err(Error::io(format!("cannot create the master key {}", path.display()), error))
            }
            _ => Ok(()),
        }
    }

    /// A fresh key for a host, encrypted under the master key.
    pub fn new_host_key(&self, hostname: &str) -> Result<Vec<u8>> {
        self.wrapper.encrypt(hostname.as_bytes(), &*Zeroizing::new(random::<32>()?))
    }

    pub fn host_cipher(&self, hostname: &str, wrapped: &[u8]) -> Result<Cipher> {
        let key = Zeroizing::new(self.wrapper.decrypt(hostname.as_bytes(), wrapped)?);
        key.as_slice()
            .try_into()
            .map(Cipher::new)
            .map_err(|_| Error::damaged("a host's key has the wrong length"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encrypted_bytes_decrypt_only_unchanged_in_their_own_row_under_their_own_key() {
        let cipher = Cipher::new(&[1; 32]);
        let encrypted = cipher.encrypt(b"row", b"text").unwrap();
        assert_eq!(cipher.decrypt(b"row", &encrypted).unwrap(), b"text");
        assert!(cipher.decrypt(b"other", &encrypted).is_err());
        assert!(Cipher::new(&[2; 32]).decrypt(b"row", &encrypted).is_err());
        for at in 0..encrypted.len() {
            let mut changed = encrypted.clone();
            changed[at] ^= 1;
            assert!(cipher.decrypt(b"row", &changed).is_err());
            assert!(cipher.decrypt(b"row", &encrypted[..at]).is_err());
        }
    }

    #[test]
    fn a_key_file_reads_the_same_however_an_editor_saved_it() {
        let folder = tempfile::tempdir().unwrap();
        let read = |bytes: &[u8]| {
            std::fs::write(folder.path().join("key"), bytes).unwrap();
            Keyring::read(&folder.path().join("key"))
                .map(|keyring| keyring.signing_key.public_key())
        };
        let digits = "ab".repeat(32);
        let clean = read(digits.as_bytes()).unwrap();
        let utf16: Vec<u8> =
            format!("\u{feff}{digits}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(read(&utf16).unwrap(), clean);
        assert_eq!(
            read(format!("\u{feff}{}\r\n\r\n", digits.to_uppercase()).as_bytes()).unwrap(),
            clean
        );
        assert!(read(&digits.as_bytes()[1..]).unwrap_err().to_string().contains("64 hex digits"));
    }
}
