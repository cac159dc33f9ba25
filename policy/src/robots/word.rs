//! Searching ASCII text eight bytes at a time. Patterns and paths are too short to repay a library
//! call for each.

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// Up to eight bytes of a text. Where the text has ended they are zero, which no pattern or target
/// holds.
#[derive(Clone, Copy)]
pub(super) struct Word(u64);

impl Word {
    #[inline(always)]
    pub fn at(text: &[u8], start: usize) -> Self {
        Self(match text.len().checked_sub(8) {
            Some(last) => {
                // Near the end, the last whole word is read and shifted.
                let whole = start.min(last);
                let word =
                    u64::from_le_bytes(text[whole..whole + 8].try_into().unwrap_or_default());
                word.unbounded_shr(8 * (start - whole) as u32)
            }
            None => {
                text.iter().skip(start).rev().fold(0, |word, &byte| word * 256 + u64::from(byte))
            }
        })
    }

    /// In the low half of each byte, two bits of a hash of it and their inverse, so that one code
    /// holds all bits of another only if they are equal. Where the text has ended there are no
    /// bits.
    #[inline(always)]
    pub fn codes(self) -> u64 {
        let hash = (self.0 ^ (self.0 >> 2) ^ (self.0 >> 4)) & (ONES * 3);
        (hash * 4 + (hash ^ (ONES * 3))) & (self.non_zero() / 128 * 15)
    }

    /// The top bit of each byte that is not zero. Adding 127 to an ASCII byte never carries.
    fn non_zero(self) -> u64 {
        (self.0 + ONES * 127) & (ONES * 128)
    }

    /// Where it holds `byte`.
    pub fn places_of(self, byte: u8) -> Places {
        Places(Self(self.0 ^ (ONES * u64::from(byte))).non_zero() ^ (ONES * 128))
    }
}

/// Some of the eight places in a word, each as the top bit of its byte. Iterates in rising order.
pub(super) struct Places(u64);

impl Places {
    pub fn also_in(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Iterator for Places {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let place = std::num::NonZero::new(self.0)?.trailing_zeros() / 8;
        self.0 &= self.0 - 1;
        Some(place as usize)
    }
}

/// How many bytes at the start of two texts are equal.
#[inline(always)]
pub(super) fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let length = a.len().min(b.len());
    let (a, b, mut start) = (&a[..length], &b[..length], 0);
    while start < length {
        let difference = Word::at(a, start).0 ^ Word::at(b, start).0;
        if difference != 0 {
            return start + difference.trailing_zeros() as usize / 8;
        }
        start += 8;
    }
    length
}
