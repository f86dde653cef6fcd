//! Turns bytes into bits and back, which no plain loop is compiled well for.

use std::ops::RangeInclusive;

/// Gives each of `marks` a bit for each byte of its block that lies in `range`, which is not empty. The first byte has
/// the lowest bit.
#[inline]
pub fn mark(blocks: &[[u8; 64]], range: RangeInclusive<u8>, marks: &mut [u64]) {
    let (low, width) = (*range.start(), range.end().wrapping_sub(*range.start()));
    #[cfg(target_arch = "x86_64")]
    if crate::has_avx512() {
        // SAFETY: the processor has the instructions.
        return unsafe { x86::with_avx512(blocks, low, width, marks) };
    } else if crate::has_avx2() {
        // SAFETY: the processor has the instructions.
        return unsafe { x86::with_avx2(blocks, low, width, marks) };
    }
    portably(blocks, low, width, marks);
}

fn portably(blocks: &[[u8; 64]], low: u8, width: u8, marks: &mut [u64]) {
    for (marks, block) in marks.iter_mut().zip(blocks) {
        *marks = bits_of(block, |byte| byte.wrapping_sub(low) <= width);
    }
}

/// A bit for each of up to 64 bytes that passes the test.
#[inline(always)]
pub fn bits_of<const N: usize>(chunk: &[u8; N], test: impl Fn(u8) -> bool) -> u64 {
    let flags: [u8; N] = std::array::from_fn(|at| u8::from(test(chunk[at])));
    // The product has the low bit of each of eight bytes in its top byte.
    let gather = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().enumerate().fold(0, |bits, (index, eight)| bits | gather(eight) << (8 * index))
}

/// A zero or a one for each bit, the lowest first.
#[inline(always)]
pub fn bytes_of(bits: u8) -> [u8; 8] {
    const ONES: u64 = 0x0101_0101_0101_0101;
    let own_bit = (u64::from(bits) * ONES) & 0x8040_2010_0804_0201;
    ((own_bit + 0x7f * ONES) >> 7 & ONES).to_le_bytes()
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    #[target_feature(enable = "avx512bw")]
    pub fn with_avx512(blocks: &[[u8; 64]], low: u8, width: u8, marks: &mut [u64]) {
        let (low, width) = (_mm512_set1_epi8(low.cast_signed()), _mm512_set1_epi8(width.cast_signed()));
        for (marks, block) in marks.iter_mut().zip(blocks) {
            // SAFETY: any 64 bytes are a vector.
            let block = unsafe { transmute::<[u8; 64], __m512i>(*block) };
            *marks = _mm512_cmple_epu8_mask(_mm512_sub_epi8(block, low), width);
        }
    }

    #[target_feature(enable = "avx2")]
    pub fn with_avx2(blocks: &[[u8; 64]], low: u8, width: u8, marks: &mut [u64]) {
        let (low, width) = (_mm256_set1_epi8(low.cast_signed()), _mm256_set1_epi8(width.cast_signed()));
        let mark = |half| {
            let above = _mm256_sub_epi8(half, low);
            u64::from(_mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_min_epu8(above, width), above)).cast_unsigned())
        };
        for (marks, block) in marks.iter_mut().zip(blocks) {
            // SAFETY: any 64 bytes are two vectors.
            let [first, second] = unsafe { transmute::<[u8; 64], [__m256i; 2]>(*block) };
            *marks = mark(first) | mark(second) << 32;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_level_marks_the_bytes_in_the_range() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (block, low) = (std::array::from_fn(|_| random.u8(..)), random.u8(..));
            let range = low..=random.u8(low..);
            let expected = [(0..64).filter(|&at| range.contains(&block[at])).map(|at| 1 << at).sum::<u64>()];
            let check = |mark: &dyn Fn(&mut [u64])| {
                let mut marks = [0];
                mark(&mut marks);
                assert_eq!(marks, expected);
            };
            check(&|marks| mark(&[block], range.clone(), marks));
            check(&|marks| portably(&[block], low, range.end() - low, marks));
            #[cfg(target_arch = "x86_64")]
            if crate::has_avx2() {
                // SAFETY: the processor has the instructions.
                check(&|marks| unsafe { x86::with_avx2(&[block], low, range.end() - low, marks) });
            }
        }
    }
}
