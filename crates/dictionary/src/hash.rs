//! Multiply-and-fold hashes, seeded per process so that no input can be prepared to collide.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use crate::views::word;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Hasher([u64; 4]);

impl Default for Hasher {
    fn default() -> Self {
        static SEEDS: LazyLock<[u64; 4]> = LazyLock::new(|| [0; 4].map(|zero| RandomState::new().hash_one(zero)));
        Self(*SEEDS)
    }
}

/// Multiplying by this odd number carries every bit into the high ones.
pub const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

/// Mixes two words: the halves of their product, one upon the other.
#[inline(always)]
#[expect(clippy::cast_possible_truncation, reason = "both halves of the product are used")]
pub fn fold(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

/// One fold leaves regular keys in clusters under some seeds; a second multiplication spreads them.
#[inline(always)]
fn finish(hash: u64) -> u32 {
    (hash.wrapping_mul(SPREAD) >> 32) as u32
}

impl Hasher {
    #[inline(always)]
    #[expect(clippy::cast_possible_truncation, reason = "both halves of the value are used")]
    pub fn integer(&self, value: u128) -> u32 {
        finish(fold(value as u64 ^ self.0[0], (value >> 64) as u64 ^ self.0[1]))
    }

    /// Hashes eight bytes or more.
    #[inline(always)]
    pub fn long(&self, bytes: &[u8]) -> u32 {
        finish(hash_long(self.0, bytes))
    }
}

/// Mixes eight bytes or more with four random words. The result wants one more multiplication.
#[inline(always)]
pub fn hash_long([a, b, c, d]: [u64; 4], bytes: &[u8]) -> u64 {
    let len = bytes.len();
    let pair = |at: usize, left: u64, right: u64| fold(word(bytes, at) ^ left, word(bytes, at + 8) ^ right);
    let start = b.wrapping_add(len as u64);
    match len {
        ..16 => fold(word(bytes, 0) ^ a, word(bytes, len - 8) ^ b).wrapping_add(start),
        16..=32 => (pair(0, a, b) ^ pair(len - 16, c, d)).wrapping_add(start),
        _ => {
            let (mut left, mut right, mut at) = (pair(0, a, b).wrapping_add(start), pair(16, c, d), 32);
            while at + 32 < len {
                (left, right, at) = (pair(at, a, left), pair(at + 16, c, right), at + 32);
            }
            pair(len - 32, a, left) ^ pair(len - 16, c, right)
        }
    }
}
