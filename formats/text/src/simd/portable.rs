//! The lanes for any CPU, shaped so that the compiler can vectorise the comparisons.

use skep_simd::bits_of;

use super::{ByteSet, Chunk, Lanes};

#[derive(Clone, Copy)]
pub(super) struct Portable;

impl Lanes for Portable {
    #[inline(always)]
    fn equal(self, chunk: &Chunk, byte: u8) -> u64 {
        bits_of(chunk, |found| found == byte)
    }

    #[inline(always)]
    fn members(self, chunk: &Chunk, set: &ByteSet) -> u64 {
        bits_of(chunk, |byte| set.contains(byte))
    }
}
