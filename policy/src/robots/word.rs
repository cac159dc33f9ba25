//! Searching ASCII text eight bytes at a time. Patterns and paths are too short to repay a library call for each.

const ONES: u64 = u64::from_le_bytes([1; 8]);

/// Up to eight bytes of a text. Where the text has ended they are zero, which no pattern or target holds.
#[derive(Clone, Copy)]
pub(super) struct Word(u64);

impl Word {
    /// The bytes from `start`, which lies inside the text or is zero.
    #[inline(always)]
    pub fn at(text: &[u8], start: usize) -> Self {
        let rest = &text[start..];
        Self(match (rest.first_chunk(), text.last_chunk()) {
            (Some(&whole), _) => u64::from_le_bytes(whole),
            (None, Some(&last)) => u64::from_le_bytes(last) >> (8 * (8 - rest.len())),
            (None, None) => rest.iter().rev().fold(0, |word, &byte| word * 256 + u64::from(byte)),
        })
    }

    pub fn bytes(self) -> [u8; 8] {
        self.0.to_le_bytes()
    }

    /// Where it holds `byte`.
    pub fn places_of(self, byte: u8) -> Places {
        // Adding 127 to an ASCII byte sets its top bit unless it is zero, and never carries.
        Places(!((self.0 ^ (ONES * u64::from(byte))) + ONES * 127) & (ONES * 128))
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
#[inline]
pub(super) fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let length = a.len().min(b.len());
    let mut start = 0;
    while start < length {
        let difference = Word::at(a, start).0 ^ Word::at(b, start).0;
        if difference != 0 {
            return start + difference.trailing_zeros() as usize / 8;
        }
        start += 8;
    }
    length
}
