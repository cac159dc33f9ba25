//! One word for each rule that tells, without a look at its text, that it cannot match a URL.

use super::escape::is_literal;
use super::word::Word;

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

    pub fn may_hold(self, byte: u8) -> bool {
        self.0 & BITS[usize::from(byte)] != 0
    }
}

/// For each of the seven bytes after the leading slash, its code. A byte that is not there has no bits.
fn head_bits(text: &[u8]) -> u64 {
    u64::from_le_bytes(Word::at(text, 0).bytes().map(|byte| CODES[usize::from(byte)])) >> 8
}

/// Each has four of its eight bits set, so that one holds all bits of another only if they are equal. Bytes that are 70
/// apart share a code.
static CODES: [u8; 256] = {
    let (mut codes, mut byte, mut code) = ([0; 256], 1, 0_u8);
    while byte < 256 {
        code = code.wrapping_add(1);
        if code.count_ones() == 4 {
            codes[byte] = code;
            byte += 1;
        }
    }
    codes
};

/// The bits that a URL must have: with [`STAR`], in the set of its bytes, and otherwise in its head.
#[derive(Debug, Clone, Copy)]
pub(super) struct Filter(u64);

impl Filter {
    /// For a pattern of literal bytes and stars, and the set of its bytes.
    #[inline(always)]
    pub fn new(pattern: &[u8], set: ByteSet) -> Self {
        if !set.may_hold(b'*') {
            return Self(head_bits(pattern));
        }
        // A few bytes in their places rule out more URLs than many bytes in any place.
        let before_star = pattern.iter().take(8).take_while(|&&byte| byte != b'*').count();
        Self(if before_star > 2 { head_bits(&pattern[..before_star]) } else { set.0 })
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

    /// The index of each of at most 64 filters that the URL passes. All are tested first, so that no test is a branch.
    #[inline]
    pub fn candidates(&self, filters: &[Filter]) -> impl Iterator<Item = usize> {
        let passes = |filter: &Filter| filter.0 & self.0[(filter.0 >> 63) as usize] == 0;
        let mut passed = filters.iter().rev().fold(0_u64, |passed, filter| passed * 2 + u64::from(passes(filter)));
        std::iter::from_fn(move || {
            let index = std::num::NonZero::new(passed)?.trailing_zeros();
            passed &= passed - 1;
            Some(index as usize)
        })
    }
}
