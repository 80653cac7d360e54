//! The compiler's maps and sets, and its hash function.

use indexmap::{IndexMap, IndexSet};
use std::hash::{BuildHasherDefault, Hasher};

/// Iterates in the order of insertion, so expansion is deterministic.
pub type FastMap<K, V> = IndexMap<K, V, BuildHasherDefault<FastHasher>>;
pub type FastSet<K> = IndexSet<K, BuildHasherDefault<FastHasher>>;

#[inline(always)]
pub fn mix(state: u64, word: u64) -> u64 {
    let product: u128 = (state ^ 0x2545_F491_4F6C_DD1D) as u128 * 0x9E37_79B9_7F4A_7C15;
    let folded: u64 = product as u64 ^ (product >> 64) as u64;
    let product: u128 = (folded ^ word) as u128 * 0xD6E8_FEB8_6659_FD93;
    product as u64 ^ (product >> 64) as u64
}

#[derive(Default)]
pub struct FastHasher(u64);

impl Hasher for FastHasher {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            self.0 = mix(self.0, u64::from(byte));
        }
    }

    fn write_u32(&mut self, word: u32) {
        self.0 = mix(self.0, u64::from(word));
    }

    fn write_u64(&mut self, word: u64) {
        self.0 = mix(self.0, word);
    }

    fn write_usize(&mut self, word: usize) {
        self.0 = mix(self.0, word as u64);
    }
}
