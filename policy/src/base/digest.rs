//! SHA-256 digests, and bytes written as hex.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest as _, Sha256};

use super::Error;

/// Bytes that print and serialise as lower-case hex.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Hex<const N: usize>(pub [u8; N]);

impl<const N: usize> fmt::Display for Hex<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut digits = [0; 128];
        hex::encode_to_slice(self.0, &mut digits[..2 * N]).map_err(|_| fmt::Error)?;
        f.write_str(str::from_utf8(&digits[..2 * N]).map_err(|_| fmt::Error)?)
    }
}

impl<const N: usize> fmt::Debug for Hex<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The value of each hex digit, and 16 for any other byte.
static DIGITS: [u8; 256] = {
    let (mut values, mut value) = ([16; 256], 0);
    while value < 16 {
        let digit = b"0123456789abcdef"[value as usize];
        (values[digit as usize], values[digit.to_ascii_uppercase() as usize]) = (value, value);
        value += 1;
    }
    values
};

impl<const N: usize> FromStr for Hex<N> {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = || Error::new(format!("expected {} hex digits", 2 * N));
        let (pairs, []) = text.as_bytes().as_chunks::<2>() else { return Err(invalid()) };
        let pairs = <&[[u8; 2]; N]>::try_from(pairs).map_err(|_| invalid())?;
        // `hex` branches on each digit, which took a twentieth of the time to verify a log.
        let mut seen = 0;
        let bytes = pairs.map(|pair| {
            let [high, low] = pair.map(|digit| DIGITS[usize::from(digit)]);
            seen |= high | low;
            high << 4 | low
        });
        if seen < 16 { Ok(Self(bytes)) } else { Err(invalid()) }
    }
}

impl<const N: usize> Serialize for Hex<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de, const N: usize> Deserialize<'de> for Hex<N> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        super::json::parsed(deserializer)
    }
}

/// A SHA-256 digest. It prints and parses as 64 hex digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Digest(Hex<32>);

impl Digest {
    /// The digest of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self::of_parts(&[bytes])
    }

    /// A digest that was computed earlier.
    pub fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(Hex(bytes))
    }

    /// Its bytes.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0.0
    }

    /// Its first bytes.
    pub(crate) fn start<const N: usize>(&self) -> Hex<N> {
        Hex(std::array::from_fn(|index| self.as_bytes()[index]))
    }

    pub(crate) fn of_parts(parts: &[&[u8]]) -> Self {
        Self::from_bytes(
            parts
                .iter()
                .fold(Sha256::new(), |hasher, part| hasher.chain_update(part))
                .finalize()
                .into(),
        )
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl FromStr for Digest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.parse().map(Self)
    }
}

pub(crate) fn short_digest(text: &str) -> u32 {
    let [a, b, c, d, ..] = *Digest::of(text.as_bytes()).as_bytes();
    u32::from_be_bytes([a, b, c, d])
}
