//! Searches for a few bytes in a short text, where a loop that ends at an unforeseen place costs more than the search.

/// A way to search.
pub(super) trait Search: Copy {
    /// The place of the first of `wanted` in `text`, or else its length.
    fn find<const N: usize>(self, text: &str, wanted: [u8; N]) -> usize;
}

/// For any processor.
#[derive(Clone, Copy)]
pub(super) struct Portable;

impl Search for Portable {
    #[inline(always)]
    fn find<const N: usize>(self, text: &str, wanted: [u8; N]) -> usize {
        let found = match wanted[..] {
            [only] => memchr::memchr(only, text.as_bytes()),
            [first, second] => memchr::memchr2(first, second, text.as_bytes()),
            _ => text.bytes().position(|byte| wanted.contains(&byte)),
        };
        found.unwrap_or(text.len())
    }
}

/// Takes 64 bytes at a time with AVX-512. Having one shows that the processor can.
#[cfg(target_arch = "x86_64")]
#[derive(Clone, Copy)]
pub(super) struct Wide(());

#[cfg(target_arch = "x86_64")]
impl Wide {
    pub fn new() -> Option<Self> {
        skep_simd::has_avx512().then_some(Self(()))
    }
}

#[cfg(target_arch = "x86_64")]
impl Search for Wide {
    #[inline(always)]
    #[expect(clippy::cast_possible_truncation, reason = "a block has at most 64 bytes")]
    fn find<const N: usize>(self, text: &str, wanted: [u8; N]) -> usize {
        use std::arch::x86_64::*;
        let mut start = 0;
        loop {
            let left = text.len() - start;
            // SAFETY: the processor has the instructions, and the mask leaves out what is beyond the text.
            let found = unsafe {
                let present = _bzhi_u64(u64::MAX, left.min(64) as u32);
                let block = _mm512_maskz_loadu_epi8(present, text.as_ptr().add(start).cast());
                let mut found = !present;
                for byte in wanted {
                    found |= _mm512_cmpeq_epi8_mask(block, _mm512_set1_epi8(byte.cast_signed()));
                }
                found
            };
            if found != 0 {
                return start + found.trailing_zeros() as usize;
            }
            start += 64;
        }
    }
}
