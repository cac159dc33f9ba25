//! One word for each rule that tells, without a look at its text, that it cannot match a URL.

use super::escape::is_literal;

/// Which bytes occur in a text. Several bytes may share a bit.
#[derive(Clone, Copy)]
pub(super) struct ByteSet(u64);

/// The bit of `*`.
const STAR: u64 = 1 << 63;
/// The bit of every other byte that may have to be respelt.
const SPECIAL: u64 = 1 << 62;

static BITS: [u64; 256] = {
    let mut bits = [SPECIAL; 256];
    let mut byte = 0_u8;
    while byte < 128 {
        if is_literal(byte) {
            // Punctuation and digits get bits 0 to 30 and small letters the next 26. Capitals share theirs.
            bits[byte as usize] = 1 << if byte < 64 { byte - 33 } else { 30 + byte % 32 };
        }
        byte += 1;
    }
    bits[b'*' as usize] = STAR;
    bits
};

impl ByteSet {
    pub fn of(text: &[u8]) -> Self {
        Self(text.iter().fold(0, |set, &byte| set | BITS[usize::from(byte)]))
    }

    /// Whether each byte stands for itself.
    pub fn is_literal(self) -> bool {
        self.0 & (STAR | SPECIAL) == 0
    }

    /// Whether the text, as a pattern, is spelt as it is compared.
    pub fn is_literal_or_star(self) -> bool {
        self.0 & SPECIAL == 0
    }

    pub fn has_star(self) -> bool {
        self.0 & STAR != 0
    }
}

/// For each of the seven bytes after the leading slash, one of eight bits.
fn head_bits(text: &[u8]) -> u64 {
    text.iter().skip(1).take(7).fold((0, 0), |(bits, shift), &byte| (bits | 1 << (shift + byte % 8), shift + 8)).0
}

/// The bits that a URL must have: with [`STAR`], in the set of its bytes, and otherwise in its head.
#[derive(Debug, Clone, Copy)]
pub(super) struct Filter(u64);

impl Filter {
    pub fn new(pattern: &[u8], set: ByteSet) -> Self {
        Self(if set.has_star() { set.0 & !SPECIAL } else { head_bits(pattern) })
    }

    /// For a pattern that may hold escapes or end in `$`.
    pub fn of_respelt(pattern: &[u8]) -> Self {
        // What follows an escape is left out, since a query may spell the escape otherwise.
        let sure = &pattern[..memchr::memchr2(b'%', b'$', pattern).unwrap_or(pattern.len())];
        Self::new(sure, ByteSet::of(sure))
    }
}

/// The bits that a URL lacks, in its head and in the set of its bytes.
pub(super) struct Probe([u64; 2]);

impl Probe {
    pub fn new(target: &[u8], set: ByteSet) -> Self {
        Self([!head_bits(target), !(set.0 | STAR)])
    }

    pub fn may_match(&self, filter: Filter) -> bool {
        filter.0 & self.0[(filter.0 >> 63) as usize] == 0
    }
}
