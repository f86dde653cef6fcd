//! Finds and places the elements of a round with AVX2, which moves bytes only within blocks of 16.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Finder, HALF, Lists, Placed, ROUND_BYTES, Round, store};
use crate::snappy::LONGEST_SHORT_LITERAL;

const BLOCK_BYTES: usize = 16;

/// The 16-bit lanes of a vector, which holds two blocks.
const LANES: usize = 16;

/// Places in a block count from here, so that those beyond it have the high bit, for which a shuffle gives zero.
const FIRST_PLACE: u8 = 0x70;

pub struct Avx2;

/// The same 16-bit lanes in each half.
const fn twice(lanes: [u16; 8]) -> __m256i {
    // SAFETY: any 32 bytes are a vector.
    unsafe { transmute::<[[u16; 8]; 2], __m256i>([lanes; 2]) }
}

/// For each byte of two blocks, were it a tag: the place of the next tag. What follows a long literal or a copy of the
/// fourth kind is wrong, and is never used.
#[target_feature(enable = "avx2")]
fn successors(blocks: __m256i) -> __m256i {
    const NEXT_BYTES: __m256i = twice([0x7271, 0x7473, 0x7675, 0x7877, 0x7a79, 0x7c7b, 0x7e7d, 0x807f]);
    let kinds = _mm256_and_si256(blocks, _mm256_set1_epi8(3));
    let literals = _mm256_cmpeq_epi8(kinds, _mm256_setzero_si256());
    let codes = _mm256_and_si256(_mm256_srli_epi16::<2>(blocks), _mm256_set1_epi8(63));
    let literal_lens = _mm256_sub_epi8(_mm256_and_si256(codes, literals), literals);
    _mm256_add_epi8(_mm256_add_epi8(kinds, NEXT_BYTES), literal_lens)
}

/// The sum of each 16-bit lane and those before it.
#[target_feature(enable = "avx2")]
fn running_sums(lanes: __m256i) -> __m256i {
    const FOURTH_TO_LATER: __m256i = twice([!0, !0, !0, !0, 0x0706, 0x0706, 0x0706, 0x0706]);
    let sums = _mm256_add_epi16(lanes, _mm256_slli_epi64::<16>(lanes));
    let sums = _mm256_add_epi16(sums, _mm256_slli_epi64::<32>(sums));
    let sums = _mm256_add_epi16(sums, _mm256_shuffle_epi8(sums, FOURTH_TO_LATER));
    let lasts = last_of_halves(sums);
    _mm256_add_epi16(sums, _mm256_permute2x128_si256::<0x08>(lasts, lasts))
}

#[target_feature(enable = "avx2")]
fn last_of_halves(lanes: __m256i) -> __m256i {
    _mm256_shuffle_epi8(lanes, _mm256_set1_epi16(0x0f0e))
}

#[target_feature(enable = "avx2")]
fn halves(lanes: __m256i) -> [__m128i; 2] {
    [_mm256_castsi256_si128(lanes), _mm256_extracti128_si256::<1>(lanes)]
}

#[target_feature(enable = "avx2")]
fn is_any(lanes: __m256i) -> bool {
    _mm256_testz_si256(lanes, lanes) == 0
}

impl Finder for Avx2 {
    #[target_feature(enable = "avx2,popcnt")]
    unsafe fn find_tags(lists: &mut Lists, round: &Round) -> (usize, usize) {
        /// For each bit, the 16-bit lanes of a block whose number has it.
        const WITH_BIT: [__m256i; 3] = [
            twice([0, !0, 0, !0, 0, !0, 0, !0]),
            twice([0, 0, !0, !0, 0, 0, !0, !0]),
            twice([0, 0, 0, 0, !0, !0, !0, !0]),
        ];
        let all = |lane: usize| _mm256_set1_epi16(lane as i16);
        // SAFETY: the slice has 32 bytes.
        let load = |at: usize| unsafe { _mm256_loadu_si256(round[at..at + 2 * BLOCK_BYTES].as_ptr().cast()) };
        // A jump from beyond the block stays where it is.
        let double = |jumps| _mm256_max_epu8(_mm256_shuffle_epi8(jumps, jumps), jumps);
        let (mut entry, mut count) = (_mm_set1_epi8(FIRST_PLACE.cast_signed()), 0);
        let mut starts = _mm256_set_m128i(_mm_set1_epi16(BLOCK_BYTES as i16), _mm_setzero_si128());
        for at in (0..ROUND_BYTES).step_by(2 * BLOCK_BYTES) {
            // Where 1, 2 and 4 elements lead from each byte. Eight lead out of the block.
            let ones = successors(load(at));
            let twos = double(ones);
            let fours = double(twos);
            let mut entries = [entry; 2];
            for (own, across) in entries.iter_mut().zip(halves(double(fours))) {
                *own = entry;
                entry = _mm_max_epu8(_mm_shuffle_epi8(across, entry), entry);
                entry = _mm_sub_epi8(entry, _mm_set1_epi8(BLOCK_BYTES as i8));
            }
            // Lane `n` starts at its block's first tag, and takes the jumps that add up to `n`.
            let mut places = _mm256_set_m128i(entries[1], entries[0]);
            for (lanes, jumps) in WITH_BIT.into_iter().zip([ones, twos, fours]) {
                places = _mm256_max_epu8(_mm256_and_si256(_mm256_shuffle_epi8(jumps, places), lanes), places);
            }
            let tags = _mm256_and_si256(_mm256_shuffle_epi8(load(at), places), all(0xff));
            let (low, high) = (_mm256_shuffle_epi8(load(at + 1), places), _mm256_shuffle_epi8(load(at + 2), places));
            let next = _mm256_blendv_epi8(low, high, all(0xff00));
            let literals = _mm256_cmpeq_epi16(_mm256_and_si256(tags, all(3)), all(0));
            let own = _mm256_or_si256(_mm256_and_si256(places, all(BLOCK_BYTES - 1)), starts);
            let operands = _mm256_blendv_epi8(next, own, literals);
            let inside = !_mm256_movemask_epi8(places).cast_unsigned();
            for ((tags, operands), bytes) in
                halves(tags).into_iter().zip(halves(operands)).zip([inside & 0xffff, inside >> 16])
            {
                store(&mut lists.tags, count, tags);
                store(&mut lists.operands, count, operands);
                count += bytes.count_ones() as usize / 2;
            }
            starts = _mm256_add_epi16(starts, all(2 * BLOCK_BYTES));
        }
        store(&mut lists.tags, count, all(0));
        store(&mut lists.operands, count, all(0));
        (count, ROUND_BYTES + usize::from(_mm_cvtsi128_si32(entry).cast_unsigned() as u8 - FIRST_PLACE))
    }

    #[target_feature(enable = "avx2,popcnt")]
    unsafe fn place(
        lists: &mut Lists,
        listed: usize,
        round: *const u8,
        target: *mut u8,
        history: usize,
    ) -> Option<Placed> {
        /// Sources are first counted from `target`, and those in the round from so far beyond it.
        const ROUND_AT: usize = 1 << 16;
        let all = |lane: usize| _mm256_set1_epi16(lane as i16);
        let address = |address: usize| _mm256_set1_epi64x(address as i64);
        let has = |lanes, bits: usize| _mm256_cmpeq_epi16(_mm256_and_si256(lanes, all(bits)), all(bits));
        let numbers = _mm256_setr_epi16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
        let in_output = target.expose_provenance();
        let to_round = address((round.expose_provenance() + 1).wrapping_sub(in_output).wrapping_sub(ROUND_AT));
        let history = all(history.min(u16::MAX.into()));
        let (mut count, mut at, mut total, mut longest) = (listed, 0, all(0), all(0));
        let (mut faults, mut overlaps) = (all(0), all(0));
        while at < count {
            // SAFETY: both lists are filled up to a vector beyond `listed`.
            let [tags, operands] =
                [&lists.tags, &lists.operands].map(|list| unsafe { list.as_ptr().add(at).cast::<__m256i>().read() });
            let literals = _mm256_cmpeq_epi16(_mm256_and_si256(tags, all(3)), all(0));
            let long_literals =
                _mm256_and_si256(literals, _mm256_cmpgt_epi16(tags, all((LONGEST_SHORT_LITERAL << 2) - 1)));
            if let bytes @ 1.. = _mm256_movemask_epi8(long_literals).cast_unsigned() {
                count = at + bytes.trailing_zeros() as usize / 2;
            }
            let live = _mm256_cmpgt_epi16(all(count - at), numbers);
            let (copies, near) = (_mm256_andnot_si256(literals, live), has(tags, 1));

            let code = _mm256_srli_epi16::<2>(tags);
            let near_lens = _mm256_add_epi16(_mm256_and_si256(code, all(7)), all(4));
            let lens = _mm256_and_si256(live, _mm256_blendv_epi8(_mm256_add_epi16(code, all(1)), near_lens, near));
            let near_offsets = _mm256_blendv_epi8(_mm256_slli_epi16::<3>(tags), operands, all(0xff));
            let offsets = _mm256_blendv_epi8(operands, near_offsets, near);
            let ends = running_sums(lens);
            let targets = _mm256_add_epi16(_mm256_sub_epi16(ends, lens), total);
            total = _mm256_add_epi16(total, _mm256_permute4x64_epi64::<0xff>(last_of_halves(ends)));
            longest = _mm256_max_epu16(longest, lens);

            // A difference that stops at zero shows which side is greater.
            let too_far = _mm256_subs_epu16(offsets, _mm256_adds_epu16(targets, history));
            let wrong = _mm256_or_si256(_mm256_cmpeq_epi16(offsets, all(0)), has(tags, 3));
            faults = _mm256_or_si256(faults, _mm256_and_si256(copies, _mm256_or_si256(too_far, wrong)));
            overlaps = _mm256_or_si256(overlaps, _mm256_and_si256(copies, _mm256_subs_epu16(lens, offsets)));

            // The low and the high 16 bits of each source.
            let places = _mm256_blendv_epi8(_mm256_sub_epi16(targets, offsets), operands, literals);
            let from_output = _mm256_cmpeq_epi16(_mm256_subs_epu16(offsets, targets), all(0));
            let pages = _mm256_blendv_epi8(_mm256_xor_si256(from_output, all(!0)), all(ROUND_AT >> 16), literals);
            let [first, third] = halves(_mm256_unpacklo_epi16(places, pages));
            let [second, fourth] = halves(_mm256_unpackhi_epi16(places, pages));
            for (index, sources) in [first, second, third, fourth].into_iter().enumerate() {
                let sources = _mm256_cvtepi32_epi64(sources);
                let further = _mm256_and_si256(_mm256_cmpgt_epi64(sources, address(ROUND_AT - 1)), to_round);
                store(
                    &mut lists.sources,
                    at + 4 * index,
                    _mm256_add_epi64(_mm256_add_epi64(sources, address(in_output)), further),
                );
            }
            store(&mut lists.targets, at, targets);
            at += LANES;
        }
        let bytes = _mm256_extract_epi16::<0>(total).cast_unsigned() as u16;
        lists.targets[count].write(bytes);
        let has_long = is_any(_mm256_cmpgt_epi16(longest, all(HALF)));
        (!is_any(faults)).then_some(Placed { count, bytes: bytes.into(), has_long, has_overlap: is_any(overlaps) })
    }
}
