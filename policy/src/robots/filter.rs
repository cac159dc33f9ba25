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
            // Punctuation and digits get bits 0 to 30 and small letters the next 26. Capitals share
            // theirs.
            bits[byte as usize] = 1 << if byte < 64 { byte - 33 } else { 30 + byte % 32 };
        }
        byte += 1;
    }
    bits[b'*' as usize] = STAR;
    bits
};

impl ByteSet {
    #[inline(always)]
    pub fn of(text: &[u8]) -> Self {
        let add =
            |set, bytes: &[u8]| bytes.iter().fold(set, |set, &byte| set | BITS[usize::from(byte)]);
        // The last eight bytes stand in for the remainder, whose length the processor could not
        // predict.
        Self(match text.last_chunk::<8>() {
            Some(last) => {
                text.as_chunks::<8>().0.iter().fold(add(0, last), |set, chunk| add(set, chunk))
            }
            None => add(0, text),
        })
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

/// How many bytes at the start of a text make its head.
const HEAD: usize = 16;

/// The codes of the bytes in the head. A text has all the bits of each of its prefixes.
#[inline(always)]
fn head_bits(text: &[u8]) -> u64 {
    (Word::at(text, 0).codes() + Word::at(text, 8).codes() * 16) & !STAR
}

/// The bits that a URL must have: with [`STAR`], in the set of its bytes, and otherwise in its
/// head.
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
        let before_star = pattern.iter().take(HEAD).take_while(|&&byte| byte != b'*').count();
        Self(if before_star > 3 { head_bits(&pattern[..before_star]) } else { set.0 })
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
    #[inline(always)]
    pub fn new(target: &[u8], set: ByteSet) -> Self {
        Self([!head_bits(target), !(set.0 | STAR)])
    }

    #[inline(always)]
    pub fn passes(&self, filter: Filter) -> bool {
        filter.0 & self.0[(filter.0 / STAR) as usize] == 0
    }
}
