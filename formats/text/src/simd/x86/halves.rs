//! The AVX2 kernels of [`values`](crate::simd::values). Each half of a register works on one span.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::Avx2;
use crate::simd::values::{INLINE, Number, Views};
use crate::span::{ESCAPED, NULL, Span};

impl Avx2 {
    /// Adds the views of all the groups, and says how many that is.
    pub(in crate::simd) fn views(self, padded: &[u8], groups: &[[Span; 64]], null: u64, out: &mut Views) -> usize {
        // SAFETY: `self` proves the features.
        unsafe { views(padded, groups, null, out) };
        64 * groups.len()
    }

    pub(in crate::simd) fn numbers(self, padded: &[u8], pairs: &[[Span; 2]], out: &mut [Number; 64]) -> usize {
        // SAFETY: `self` proves the features.
        unsafe { numbers(padded, pairs, out.as_chunks_mut().0) };
        (2 * pairs.len()).min(64)
    }
}

/// The same 16 bytes in each half.
const fn halves(bytes: [u8; 16]) -> __m256i {
    // SAFETY: both are 32 bytes of plain data.
    unsafe { transmute([bytes; 2]) }
}

/// In each half: the first 16 bytes at its span; the span's length, three times, and start; its length, four times.
#[inline]
#[target_feature(enable = "avx2")]
fn load(padded: &[u8], pair: &[Span; 2]) -> (__m256i, __m256i, __m256i) {
    let head = |span: Span| -> [u8; 16] { padded[span.start as usize..span.start as usize + 16].as_chunks().0[0] };
    // SAFETY: each pair of types is plain data of one size.
    let (heads, spans) =
        unsafe { (transmute::<[[u8; 16]; 2], [__m128i; 2]>(pair.map(head)), transmute::<[Span; 2], __m128i>(*pair)) };
    let spans = _mm256_castps_si256(_mm256_permutevar_ps(
        _mm256_castsi256_ps(_mm256_broadcastsi128_si256(spans)),
        _mm256_setr_epi32(1, 1, 1, 0, 3, 3, 3, 2),
    ));
    (_mm256_set_m128i(heads[1], heads[0]), spans, _mm256_shuffle_epi32::<0>(spans))
}

/// The first byte of each half, throughout it.
#[inline]
#[target_feature(enable = "avx2")]
fn spread_first(bytes: __m256i) -> __m256i {
    _mm256_shuffle_epi8(bytes, _mm256_setzero_si256())
}

#[target_feature(enable = "avx2,bmi2")]
fn views(padded: &[u8], groups: &[[Span; 64]], null: u64, out: &mut Views) {
    /// For each byte of a view, which of the string's it is.
    const PLACES: __m256i = halves([99, 99, 99, 99, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11]);
    let (all, null) = (|value: u32| _mm256_set1_epi32(value.cast_signed()), _mm256_set1_epi64x(null.cast_signed()));
    let (length_field, offset_field) =
        (halves(0xffff_ffff_u128.to_le_bytes()), halves((0xffff_ffff_u128 << 96).to_le_bytes()));
    let (mut flags, mut any_long) = (all(0), all(0));
    let room = out.views.spare_capacity_mut()[..64 * groups.len()].as_chunks_mut::<64>().0;
    for (group, room) in groups.iter().zip(room) {
        let mut valid = 0;
        for (group, room) in group.as_chunks::<32>().0.iter().zip(room.as_chunks_mut::<32>().0) {
            let mut nulls = 0;
            for (pair, room) in group.as_chunks().0.iter().zip(room.as_chunks_mut::<2>().0) {
                let (heads, spans, flagged) = load(padded, pair);
                let lengths = _mm256_andnot_si256(all(NULL | ESCAPED), flagged);
                let long = _mm256_cmpgt_epi32(lengths, all(INLINE));
                let kept = _mm256_cmpgt_epi8(spread_first(_mm256_blendv_epi8(lengths, all(4), long)), PLACES);
                let bytes = _mm256_and_si256(_mm256_slli_si256::<4>(heads), kept);
                let (length, offset) = (_mm256_and_si256(lengths, length_field), _mm256_and_si256(long, offset_field));
                let views = _mm256_or_si256(_mm256_or_si256(bytes, length), _mm256_and_si256(spans, offset));
                // SAFETY: the store covers exactly `room`.
                unsafe { _mm256_storeu_si256(room.as_mut_ptr().cast(), views) };
                let is_null = _mm256_castsi256_pd(_mm256_or_si256(_mm256_cmpeq_epi64(views, null), flagged));
                nulls = nulls >> 4 | u64::from(_mm256_movemask_pd(is_null).cast_unsigned()) << 60;
                (flags, any_long) = (_mm256_or_si256(flags, flagged), _mm256_or_si256(any_long, long));
            }
            // Each view has given two bits, of which the first counts.
            valid = valid >> 32 | _pext_u64(!nulls, 0x5555_5555_5555_5555) << 32;
        }
        out.valid.push(valid);
    }
    // SAFETY: the loop has written these views after those that there were.
    unsafe { out.views.set_len(out.views.len() + 64 * groups.len()) };
    out.any_escaped |= _mm256_testz_si256(flags, all(ESCAPED)) == 0;
    out.any_long |= _mm256_testz_si256(any_long, any_long) == 0;
}

/// The sum of the bytes of each half, in both its words.
#[inline]
#[target_feature(enable = "avx2")]
fn sums(bytes: __m256i) -> __m256i {
    let words = _mm256_sad_epu8(bytes, _mm256_setzero_si256());
    _mm256_add_epi64(words, _mm256_shuffle_epi32::<0b0100_1110>(words))
}

#[target_feature(enable = "avx2")]
fn numbers(padded: &[u8], pairs: &[[Span; 2]], out: &mut [[Number; 2]]) {
    const INDEXES: __m256i = halves([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]);
    const FROM_END: __m256i = halves([16, 15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1]);
    let (byte, word) = (|byte: u8| _mm256_set1_epi8(byte.cast_signed()), |word| _mm256_set1_epi64x(word));
    for (pair, out) in pairs.iter().zip(out) {
        let (heads, _, lengths) = load(padded, pair);
        let minus = _mm256_cmpeq_epi8(spread_first(heads), byte(b'-'));
        // To the right of the half, after zeros, one of which stands for the minus.
        let sign = _mm256_and_si256(minus, halves(0xff_u128.to_le_bytes()));
        let digits = _mm256_andnot_si256(sign, _mm256_sub_epi8(heads, byte(b'0')));
        let digits = _mm256_shuffle_epi8(digits, _mm256_sub_epi8(spread_first(lengths), FROM_END));

        // The digits before the point move up over it. With several points, at least one stays.
        let point = sums(_mm256_and_si256(_mm256_cmpeq_epi8(digits, byte(b'.'.wrapping_sub(b'0'))), FROM_END));
        let decimals = _mm256_sub_epi8(spread_first(point), byte(1));
        let before = _mm256_cmpeq_epi8(_mm256_min_epu8(decimals, _mm256_sub_epi8(FROM_END, byte(1))), decimals);
        let digits = _mm256_shuffle_epi8(digits, _mm256_add_epi8(INDEXES, before));

        let twos = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
        let fours = _mm256_madd_epi16(twos, _mm256_set1_epi32(1 << 16 | 100));
        let eights = _mm256_madd_epi16(_mm256_packus_epi32(fours, fours), _mm256_set1_epi32(1 << 16 | 10_000));
        let size = _mm256_add_epi64(_mm256_mul_epu32(eights, word(100_000_000)), _mm256_srli_epi64::<32>(eights));
        let value = _mm256_sub_epi64(_mm256_xor_si256(size, minus), minus);

        let shortest = _mm256_add_epi64(_mm256_cmpeq_epi64(point, word(0)), word(2));
        let lengths = _mm256_srli_epi64::<32>(lengths);
        let unfit = [
            _mm256_cmpgt_epi64(sums(_mm256_subs_epu8(digits, byte(9))), word(0)),
            _mm256_cmpgt_epi64(shortest, lengths),
            _mm256_cmpgt_epi64(lengths, word(16)),
            _mm256_and_si256(minus, _mm256_cmpeq_epi64(size, word(0))),
        ];
        let point = unfit.into_iter().fold(point, |point, unfit| _mm256_or_si256(point, unfit));
        // SAFETY: both are 32 bytes of plain data.
        *out = unsafe { transmute::<__m256i, [Number; 2]>(_mm256_unpacklo_epi64(value, point)) };
    }
}
