//! Sets of an enum's variants that need no allocation, and serialise as a list of names.

use std::fmt;
use std::marker::PhantomData;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// An enum with at most 32 variants.
pub(super) trait Member: Copy + PartialEq + 'static {
    const ALL: &[Self];

    fn bit(self) -> u32 {
        const { assert!(Self::ALL.len() <= u32::BITS as usize) };
        Self::ALL.iter().position(|member| *member == self).map_or(0, |index| 1 << index)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Set<T>(u32, PhantomData<T>);

impl<T: Member> Set<T> {
    pub(super) fn insert_if(&mut self, condition: bool, member: T) {
        if condition {
            self.0 |= member.bit();
        }
    }

    pub(super) fn contains(&self, member: T) -> bool {
        self.0 & member.bit() != 0
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0 == 0
    }

    fn iter(&self) -> impl Iterator<Item = T> {
        T::ALL.iter().copied().filter(|member| self.contains(*member))
    }
}

impl<T> Default for Set<T> {
    fn default() -> Self {
        Self(0, PhantomData)
    }
}

impl<T: Member + fmt::Debug> fmt::Debug for Set<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

impl<T: Member + Serialize> Serialize for Set<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de, T: Member + Deserialize<'de>> Deserialize<'de> for Set<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let members = Vec::<T>::deserialize(deserializer)?;
        Ok(Self(members.into_iter().fold(0, |bits, member| bits | member.bit()), PhantomData))
    }
}
