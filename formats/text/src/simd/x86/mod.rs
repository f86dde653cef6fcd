//! The lanes of AVX2 and AVX-512.

mod halves;
mod quarters;

use std::arch::x86_64::*;
use std::mem::MaybeUninit;

use super::{ByteSet, Chunk, Kernel, Lanes};

/// By a byte's high four bits, its bit in [`ByteSet::rows`].
const ROW_BITS: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx2(());

impl Avx2 {
    pub(super) fn detect() -> Option<Self> {
        skep_simd::has_avx2().then_some(Self(()))
    }

    pub(super) fn run(self, kernel: impl Kernel) {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
        fn run(lanes: Avx2, kernel: impl Kernel) {
            kernel.run(lanes);
        }
        // SAFETY: `self` comes only from `detect`.
        unsafe { run(self, kernel) }
    }

    #[inline(always)]
    fn halves(self, chunk: &Chunk) -> [__m256i; 2] {
        // SAFETY: `self` proves AVX2, and the loads cover exactly `chunk`.
        unsafe { [_mm256_loadu_si256(chunk.as_ptr().cast()), _mm256_loadu_si256(chunk[32..].as_ptr().cast())] }
    }

    /// The top bit of each byte.
    #[inline(always)]
    fn top_bits(self, [low, high]: [__m256i; 2]) -> u64 {
        // SAFETY: `self` proves AVX2.
        let (low, high) = unsafe { (_mm256_movemask_epi8(low), _mm256_movemask_epi8(high)) };
        u64::from(low.cast_unsigned()) | u64::from(high.cast_unsigned()) << 32
    }

    /// All ones for each byte that is not among the ASCII members of `set`.
    #[inline(always)]
    fn outsiders(self, bytes: __m256i, set: &ByteSet) -> __m256i {
        // SAFETY: `self` proves AVX2, and each load covers an array of 16 bytes.
        unsafe {
            let rows = _mm256_broadcastsi128_si256(_mm_loadu_si128(set.rows.as_ptr().cast()));
            let bits = _mm256_broadcastsi128_si256(_mm_loadu_si128(ROW_BITS.as_ptr().cast()));
            let high = _mm256_and_si256(_mm256_srli_epi16::<4>(bytes), _mm256_set1_epi8(15));
            let common = _mm256_and_si256(_mm256_shuffle_epi8(rows, bytes), _mm256_shuffle_epi8(bits, high));
            _mm256_cmpeq_epi8(common, _mm256_setzero_si256())
        }
    }
}

impl Lanes for Avx2 {
    #[inline(always)]
    fn equal(self, chunk: &Chunk, byte: u8) -> u64 {
        let [low, high] = self.halves(chunk);
        // SAFETY: `self` proves AVX2.
        self.top_bits(unsafe {
            let wanted = _mm256_set1_epi8(byte.cast_signed());
            [_mm256_cmpeq_epi8(low, wanted), _mm256_cmpeq_epi8(high, wanted)]
        })
    }

    #[inline(always)]
    fn members(self, chunk: &Chunk, set: &ByteSet) -> u64 {
        let [low, high] = self.halves(chunk);
        let ascii = !self.top_bits([self.outsiders(low, set), self.outsiders(high, set)]);
        if set.beyond_ascii { ascii | self.top_bits([low, high]) } else { ascii }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Avx512(());

impl Avx512 {
    pub(super) fn detect() -> Option<Self> {
        skep_simd::has_avx512().then_some(Self(()))
    }

    pub(super) fn run(self, kernel: impl Kernel) {
        #[target_feature(enable = "avx512bw,avx512vbmi2,bmi1,bmi2,lzcnt,popcnt")]
        fn run(lanes: Avx512, kernel: impl Kernel) {
            kernel.run(lanes);
        }
        // SAFETY: `self` comes only from `detect`.
        unsafe { run(self, kernel) }
    }

    #[inline(always)]
    fn load(self, chunk: &Chunk) -> __m512i {
        // SAFETY: `self` proves AVX-512, and the load covers exactly `chunk`.
        unsafe { _mm512_loadu_si512(chunk.as_ptr().cast()) }
    }

    /// The entry of `table` for the low four bits of each byte, or zero where its top bit is set.
    #[inline(always)]
    fn look_up(self, table: &[u8; 16], bytes: __m512i) -> __m512i {
        // SAFETY: `self` proves AVX-512, and the load covers exactly `table`.
        unsafe { _mm512_shuffle_epi8(_mm512_broadcast_i32x4(_mm_loadu_si128(table.as_ptr().cast())), bytes) }
    }
}

impl Lanes for Avx512 {
    #[inline(always)]
    fn equal(self, chunk: &Chunk, byte: u8) -> u64 {
        // SAFETY: `self` proves AVX-512.
        unsafe { _mm512_cmpeq_epi8_mask(self.load(chunk), _mm512_set1_epi8(byte.cast_signed())) }
    }

    #[inline(always)]
    fn members(self, chunk: &Chunk, set: &ByteSet) -> u64 {
        let bytes = self.load(chunk);
        // SAFETY: `self` proves AVX-512.
        unsafe {
            let high = _mm512_and_si512(_mm512_srli_epi16::<4>(bytes), _mm512_set1_epi8(15));
            let ascii = _mm512_test_epi8_mask(self.look_up(&set.rows, bytes), self.look_up(&ROW_BITS, high));
            if set.beyond_ascii { ascii | _mm512_movepi8_mask(bytes) } else { ascii }
        }
    }

    #[inline(always)]
    fn offsets(self, bits: u64, base: u32, out: &mut [MaybeUninit<u32>; 64]) {
        const INDEXES: Chunk = {
            let (mut indexes, mut at) = ([0; 64], 0);
            while at < 64 {
                indexes[at as usize] = at;
                at += 1;
            }
            indexes
        };
        // SAFETY: `self` proves AVX-512, and each store covers one group of 16 offsets.
        unsafe {
            let mut packed = _mm512_mask_compress_epi8(self.load(&INDEXES), bits, self.load(&INDEXES));
            let base = _mm512_set1_epi32(base.cast_signed());
            for (group, written) in out.as_chunks_mut::<16>().0.iter_mut().zip([16, 32, 48, 64]) {
                let offsets = _mm512_add_epi32(_mm512_cvtepu8_epi32(_mm512_castsi512_si128(packed)), base);
                _mm512_storeu_si512(group.as_mut_ptr().cast(), offsets);
                if bits.count_ones() <= written {
                    break;
                }
                packed = _mm512_alignr_epi32::<4>(packed, packed);
            }
        }
    }
}
