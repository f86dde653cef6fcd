//! Finds and places the elements of a round with AVX-512, by blocks of 64 bytes.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Finder, HALF, Lists, Placed, ROUND_BYTES, Round, store};
use crate::snappy::LONGEST_SHORT_LITERAL;

const BLOCK_BYTES: usize = 64;

/// The 16-bit lanes of a vector. An element has at least two bytes, so a block has no more elements than this.
const LANES: usize = 32;

/// The blocks that are worked on side by side, as each step for one waits for the step before.
const ABREAST: usize = 4;

pub struct Avx512;

/// A vector of bytes that count up from `first`.
const fn counting(first: u8) -> __m512i {
    let (mut bytes, mut at) = ([first; 64], 0);
    while at < 64 {
        bytes[at] += at as u8;
        at += 1;
    }
    // SAFETY: any 64 bytes are a vector.
    unsafe { transmute::<[u8; 64], __m512i>(bytes) }
}

/// For each 16-bit lane, the last lane before its group of `size`.
const fn before_group(size: usize) -> __m512i {
    let (mut lanes, mut at) = ([0; LANES], size);
    while at < LANES {
        lanes[at] = (at / size * size - 1) as u16;
        at += 1;
    }
    // SAFETY: any 64 bytes are a vector.
    unsafe { transmute::<[u16; LANES], __m512i>(lanes) }
}

/// For each byte of a block, were it a tag: the place of the next tag. Places from 64 on are in the next block. What
/// follows a long literal or a copy of the fourth kind is wrong, and is never used.
#[target_feature(enable = "avx512bw")]
fn successors(block: __m512i) -> __m512i {
    let after_copy = _mm512_add_epi8(_mm512_and_si512(block, _mm512_set1_epi8(3)), const { counting(1) });
    let code = _mm512_and_si512(_mm512_srli_epi16::<2>(block), _mm512_set1_epi8(63));
    _mm512_mask_add_epi8(after_copy, _mm512_testn_epi8_mask(block, _mm512_set1_epi8(3)), code, const { counting(2) })
}

/// The sum of each 16-bit lane and those before it.
#[target_feature(enable = "avx512bw")]
fn running_sums(lanes: __m512i) -> __m512i {
    let sums = _mm512_add_epi16(lanes, _mm512_slli_epi64::<16>(lanes));
    let sums = _mm512_add_epi16(sums, _mm512_slli_epi64::<32>(sums));
    let carry = |sums, to, from| _mm512_mask_add_epi16(sums, to, sums, _mm512_permutexvar_epi16(from, sums));
    let sums = carry(sums, 0xf0f0_f0f0, const { before_group(4) });
    let sums = carry(sums, 0xff00_ff00, const { before_group(8) });
    carry(sums, 0xffff_0000, const { before_group(16) })
}

#[target_feature(enable = "avx512bw")]
fn first_lane(lanes: __m512i) -> usize {
    usize::from(_mm512_cvtsi512_si32(lanes).cast_unsigned() as u16)
}

impl Finder for Avx512 {
    #[target_feature(enable = "avx512bw,avx512vbmi,popcnt")]
    unsafe fn find_tags(lists: &mut Lists, round: &Round) -> (usize, usize) {
        /// For each bit, the bytes of the 16-bit lanes whose number has it.
        const WITH_BIT: [u64; 5] =
            [0xcccc_cccc_cccc_cccc, 0xf0f0_f0f0_f0f0_f0f0, 0xff00_ff00_ff00_ff00, 0xffff_0000_ffff_0000, !0 << 32];
        const HIGH_BYTES: u64 = 0xaaaa_aaaa_aaaa_aaaa;
        // SAFETY: the slice has 64 bytes.
        let load = |at: usize| unsafe { _mm512_loadu_si512(round[at..at + BLOCK_BYTES].as_ptr().cast()) };
        // A jump from beyond the block stays where it is.
        let (beyond, zero) = (const { counting(64) }, _mm512_setzero_si512());
        let (mut entry, mut count) = (zero, 0);
        for first in (0..ROUND_BYTES).step_by(ABREAST * BLOCK_BYTES) {
            // Where 1, 2, 4… 32 elements lead from each byte.
            let mut jumps = [[zero; ABREAST]; 6];
            for (block, jump) in jumps[0].iter_mut().enumerate() {
                *jump = successors(load(first + block * BLOCK_BYTES));
            }
            for bit in 0..5 {
                let shorter = jumps[bit];
                for (jump, half) in jumps[bit + 1].iter_mut().zip(shorter) {
                    *jump = _mm512_permutex2var_epi8(half, half, beyond);
                }
            }
            // Lane `n` starts at the block's first tag, and takes the jumps that add up to `n`.
            let mut places = [zero; ABREAST];
            for (place, across) in places.iter_mut().zip(jumps[5]) {
                *place = _mm512_and_si512(entry, _mm512_set1_epi8(63));
                entry = _mm512_permutexvar_epi8(entry, across);
            }
            for (lanes, jumps) in WITH_BIT.into_iter().zip(jumps) {
                for (place, jump) in places.iter_mut().zip(jumps) {
                    *place = _mm512_mask2_permutex2var_epi8(jump, *place, lanes, beyond);
                }
            }
            for (block, places) in places.into_iter().enumerate() {
                let at = first + block * BLOCK_BYTES;
                let tags = _mm512_maskz_permutexvar_epi8(!HIGH_BYTES, places, load(at));
                let next = _mm512_permutexvar_epi8(places, load(at + 1));
                let next = _mm512_mask_permutexvar_epi8(next, HIGH_BYTES, places, load(at + 2));
                let literals = _mm512_testn_epi16_mask(tags, _mm512_set1_epi16(3));
                let (own, block) = (_mm512_srli_epi16::<8>(places), _mm512_set1_epi16(at as i16));
                store(&mut lists.tags, count, tags);
                store(&mut lists.operands, count, _mm512_mask_add_epi16(next, literals, own, block));
                count += _mm512_testn_epi16_mask(places, _mm512_set1_epi16(64)).count_ones() as usize;
            }
        }
        store(&mut lists.tags, count, zero);
        store(&mut lists.operands, count, zero);
        (count, ROUND_BYTES + first_lane(entry) % BLOCK_BYTES)
    }

    #[target_feature(enable = "avx512bw,avx512vbmi,popcnt")]
    unsafe fn place(
        lists: &mut Lists,
        listed: usize,
        round: *const u8,
        target: *mut u8,
        history: usize,
    ) -> Option<Placed> {
        let all = |lane: usize| _mm512_set1_epi16(lane as i16);
        let address = |address: usize| _mm512_set1_epi64(address as i64);
        let (in_round, in_output) = (address(round.expose_provenance() + 1), target.expose_provenance());
        let (in_output, in_history) = (address(in_output), address(in_output.wrapping_sub(1 << 16)));
        let history = all(history.min(u16::MAX.into()));
        let (mut count, mut at, mut total, mut longest) = (listed, 0, all(0), all(0));
        let (mut faults, mut overlaps) = (0, 0);
        while at < count {
            // SAFETY: both lists are filled up to a vector beyond `listed`.
            let [tags, operands] =
                [&lists.tags, &lists.operands].map(|list| unsafe { list.as_ptr().add(at).cast::<__m512i>().read() });
            let literals = _mm512_testn_epi16_mask(tags, all(3));
            let long_literals = _mm512_mask_cmpge_epu16_mask(literals, tags, all(LONGEST_SHORT_LITERAL << 2));
            if long_literals != 0 {
                count = at + long_literals.trailing_zeros() as usize;
            }
            let live = u32::MAX.unbounded_shr(LANES.saturating_sub(count - at) as u32);
            let (copies, near) = (live & !literals, _mm512_test_epi16_mask(tags, all(1)));

            let code = _mm512_srli_epi16::<2>(tags);
            let lens = _mm512_add_epi16(code, all(1));
            let lens = _mm512_mask_add_epi16(lens, near, _mm512_and_si512(code, all(7)), all(4));
            let lens = _mm512_maskz_mov_epi16(live, lens);
            let near_offsets = _mm512_ternarylogic_epi32::<0xca>(all(0xff), operands, _mm512_slli_epi16::<3>(tags));
            let offsets = _mm512_mask_mov_epi16(operands, near, near_offsets);
            let ends = running_sums(lens);
            let targets = _mm512_add_epi16(_mm512_sub_epi16(ends, lens), total);
            total = _mm512_add_epi16(total, _mm512_permutexvar_epi16(all(LANES - 1), ends));
            longest = _mm512_max_epu16(longest, lens);

            // An offset of zero wraps around, and so is out of reach too.
            let reach = _mm512_adds_epu16(targets, history);
            faults |= _mm512_mask_cmpge_epu16_mask(copies, _mm512_sub_epi16(offsets, all(1)), reach);
            faults |= _mm512_mask_test_epi16_mask(copies & near, tags, all(2));
            overlaps |= _mm512_mask_cmplt_epu16_mask(copies, offsets, lens);

            let from_history = _mm512_cmplt_epu16_mask(targets, offsets);
            let places = _mm512_mask_sub_epi16(operands, copies, targets, offsets);
            // SAFETY: a vector is four quarters.
            for (index, places) in unsafe { transmute::<__m512i, [__m128i; 4]>(places) }.into_iter().enumerate() {
                let bases = _mm512_mask_mov_epi64(in_output, (from_history >> (8 * index)) as u8, in_history);
                let bases = _mm512_mask_mov_epi64(bases, (literals >> (8 * index)) as u8, in_round);
                store(&mut lists.sources, at + 8 * index, _mm512_add_epi64(bases, _mm512_cvtepu16_epi64(places)));
            }
            store(&mut lists.targets, at, targets);
            at += LANES;
        }
        let bytes = first_lane(total);
        lists.targets[count].write(bytes as u16);
        let has_long = _mm512_cmpgt_epu16_mask(longest, all(HALF)) != 0;
        (faults == 0).then_some(Placed { count, bytes, has_long, has_overlap: overlaps != 0 })
    }
}
