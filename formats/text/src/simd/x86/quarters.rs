//! The AVX-512 kernels of [`values`](crate::simd::values). Each quarter of a register works on one span.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::Avx512;

use crate::simd::values::{INLINE, Number, Views};
use crate::span::{ESCAPED, NULL, Span};

impl Avx512 {
    /// Adds the views of all the groups, and says how many that is.
    pub(in crate::simd) fn views(self, padded: &[u8], groups: &[[Span; 64]], null: u64, out: &mut Views) -> usize {
        // SAFETY: `self` proves the features.
        unsafe { views(padded, groups, null, out) };
        64 * groups.len()
    }

    pub(in crate::simd) fn numbers(self, padded: &[u8], fours: &[[Span; 4]], out: &mut [Number; 64]) -> usize {
        // SAFETY: `self` proves the features.
        unsafe { numbers(padded, fours, out.as_chunks_mut().0) };
        (4 * fours.len()).min(64)
    }
}

/// The same 16 bytes in each quarter.
const fn quarters(bytes: [u8; 16]) -> __m512i {
    // SAFETY: both are 64 bytes of plain data.
    unsafe { transmute([bytes; 4]) }
}

const INDEXES: __m512i = quarters([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);

/// In each quarter: the first 16 bytes at its span; the span's length, three times, and start; its length, four times.
#[inline]
#[target_feature(enable = "avx512bw")]
fn load(padded: &[u8], four: &[Span; 4]) -> (__m512i, __m512i, __m512i) {
    let head = |span: Span| -> [u8; 16] { padded[span.start as usize..span.start as usize + 16].as_chunks().0[0] };
    // SAFETY: each pair of types is plain data of one size.
    let (heads, spans) = unsafe {
        let heads = [head(four[0]), head(four[1]), head(four[2]), head(four[3])];
        (transmute::<[[u8; 16]; 4], [__m128i; 4]>(heads), transmute::<[Span; 4], __m256i>(*four))
    };
    let (low, high) = (_mm256_set_m128i(heads[1], heads[0]), _mm256_set_m128i(heads[3], heads[2]));
    let spread = _mm512_setr_epi32(1, 1, 1, 0, 3, 3, 3, 2, 5, 5, 5, 4, 7, 7, 7, 6);
    let spans = _mm512_permutexvar_epi32(spread, _mm512_castsi256_si512(spans));
    (_mm512_inserti64x4::<1>(_mm512_castsi256_si512(low), high), spans, _mm512_shuffle_epi32::<0>(spans))
}

/// The first byte of each quarter, throughout it.
#[inline]
#[target_feature(enable = "avx512bw")]
fn spread_first(bytes: __m512i) -> __m512i {
    _mm512_shuffle_epi8(bytes, _mm512_setzero_si512())
}

#[target_feature(enable = "avx512bw,bmi2")]
fn views(padded: &[u8], groups: &[[Span; 64]], null: u64, out: &mut Views) {
    /// For each byte of a view, which of the string's it is.
    const PLACES: __m512i = quarters([99, 99, 99, 99, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]);
    let unflagged = _mm512_set1_epi32((!(NULL | ESCAPED)).cast_signed());
    let (inline, null) = (_mm512_set1_epi32(INLINE.cast_signed()), _mm512_set1_epi64(null.cast_signed()));
    let (mut flags, mut any_long) = (_mm512_setzero_si512(), 0);
    let room = out.views.spare_capacity_mut()[..64 * groups.len()].as_chunks_mut::<64>().0;
    for (group, room) in groups.iter().zip(room) {
        let mut valid = [0; 16];
        for ((four, room), valid) in group.as_chunks().0.iter().zip(room.as_chunks_mut::<4>().0).zip(&mut valid) {
            let (heads, spans, flagged) = load(padded, four);
            let lengths = _mm512_and_si512(flagged, unflagged);
            let long = _mm512_cmpgt_epi32_mask(lengths, inline);
            let kept = _mm512_cmplt_epu8_mask(PLACES, spread_first(_mm512_mask_set1_epi32(lengths, long, 4)));
            let bytes = _mm512_maskz_shuffle_epi8(kept, heads, PLACES);
            let views = _mm512_mask_and_epi32(bytes, long & 0x8888 | 0x1111, spans, unflagged);
            // SAFETY: the store covers exactly `room`.
            unsafe { _mm512_storeu_si512(room.as_mut_ptr().cast(), views) };
            *valid =
                _mm512_mask_cmpneq_epi64_mask(_mm512_cmpge_epi64_mask(flagged, _mm512_setzero_si512()), views, null);
            (flags, any_long) = (_mm512_or_si512(flags, flagged), any_long | long);
        }
        // Each view has given two bits, of which the first counts.
        let halves = valid.as_chunks().0.iter().map(|&half| _pext_u64(u64::from_le_bytes(half), 0x5555_5555_5555_5555));
        out.valid.push(halves.rev().fold(0, |bits, half| bits << 32 | half));
    }
    // SAFETY: the loop has written these views after those that there were.
    unsafe { out.views.set_len(out.views.len() + 64 * groups.len()) };
    out.any_escaped |= _mm512_test_epi32_mask(flags, _mm512_set1_epi32(ESCAPED.cast_signed())) != 0;
    out.any_long |= any_long != 0;
}

/// The sum of the bytes of each quarter, in both its halves.
#[inline]
#[target_feature(enable = "avx512bw")]
fn sums(bytes: __m512i) -> __m512i {
    let halves = _mm512_sad_epu8(bytes, _mm512_setzero_si512());
    _mm512_add_epi64(halves, _mm512_shuffle_epi32::<0b0100_1110>(halves))
}

#[target_feature(enable = "avx512bw")]
fn numbers(padded: &[u8], fours: &[[Span; 4]], out: &mut [[Number; 4]]) {
    const FROM_END: __m512i = quarters([16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1]);
    let (byte, zero) = (|byte: u8| _mm512_set1_epi8(byte.cast_signed()), _mm512_setzero_si512());
    for (four, out) in fours.iter().zip(out) {
        let (heads, _, lengths) = load(padded, four);
        let minus = _mm512_cmpeq_epi8_mask(spread_first(heads), byte(b'-'));
        // To the right of the quarter, after zeros, one of which stands for the minus.
        let places = _mm512_sub_epi8(spread_first(lengths), FROM_END);
        let digits = _mm512_maskz_sub_epi8(!(minus & 0x0001_0001_0001_0001), heads, byte(b'0'));
        let digits = _mm512_shuffle_epi8(digits, places);

        // The digits before the point move up over it. With several points, at least one stays.
        let points = _mm512_cmpeq_epi8_mask(digits, byte(b'.'.wrapping_sub(b'0')));
        let point = sums(_mm512_maskz_mov_epi8(points, FROM_END));
        let before =
            _mm512_cmple_epu8_mask(_mm512_sub_epi8(spread_first(point), byte(1)), _mm512_sub_epi8(FROM_END, byte(1)));
        let digits = _mm512_shuffle_epi8(digits, _mm512_mask_sub_epi8(INDEXES, before, INDEXES, byte(1)));

        let pairs = _mm512_maddubs_epi16(digits, _mm512_set1_epi16(1 << 8 | 10));
        let fours = _mm512_madd_epi16(pairs, _mm512_set1_epi32(1 << 16 | 100));
        let eights = _mm512_madd_epi16(_mm512_packus_epi32(fours, fours), _mm512_set1_epi32(1 << 16 | 10_000));
        let size =
            _mm512_add_epi64(_mm512_mul_epu32(eights, _mm512_set1_epi64(100_000_000)), _mm512_srli_epi64::<32>(eights));
        let negative = _mm512_test_epi64_mask(_mm512_movm_epi8(minus), byte(1));
        let value = _mm512_mask_sub_epi64(size, negative, zero, size);

        let shortest = _mm512_add_epi64(_mm512_min_epu64(point, _mm512_set1_epi64(1)), _mm512_set1_epi64(1));
        let lengths = _mm512_srli_epi64::<32>(lengths);
        let unfit = _mm512_cmpneq_epi64_mask(sums(_mm512_subs_epu8(digits, byte(9))), zero)
            | _mm512_cmplt_epu64_mask(lengths, shortest)
            | _mm512_cmpgt_epu64_mask(lengths, _mm512_set1_epi64(16))
            | _mm512_mask_cmpeq_epi64_mask(negative, size, zero);
        let numbers = _mm512_unpacklo_epi64(value, _mm512_mask_set1_epi64(point, unfit, 255));
        // SAFETY: both are 64 bytes of plain data.
        *out = unsafe { transmute::<__m512i, [Number; 4]>(numbers) };
    }
}
