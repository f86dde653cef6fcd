//! Checks UTF-8.
//!
//! simdutf8 branches on whether each 64 bytes are ASCII. In lines with a few other characters that is mispredicted, and
//! takes most of the time. With AVX-512 it is quicker to check all bytes alike.

/// Whether `bytes` are valid UTF-8.
#[inline]
pub fn is_utf8(bytes: &[u8]) -> bool {
    #[cfg(target_arch = "x86_64")]
    if crate::has_avx512() {
        // SAFETY: the processor has the instructions.
        return unsafe { wide::is_valid(bytes) };
    }
    simdutf8::basic::from_utf8(bytes).is_ok()
}

/// The method of Keiser and Lemire: three tables, on three of the four half bytes of a pair, each say which faults the
/// pair may have.
#[cfg(target_arch = "x86_64")]
#[expect(clippy::cast_possible_truncation, reason = "places in a vector are small")]
mod wide {
    use std::arch::x86_64::*;
    use std::mem::transmute;

    /// For each fault, the sets of values of the first byte's high half, its low half, and the second byte's high half.
    const FAULTS: [[u16; 3]; 8] = {
        const ANY: u16 = 0xffff;
        const FOLLOWER: u16 = 0x0f00;
        [
            [0xf000, ANY, !FOLLOWER],     // A leader without a follower.
            [0x00ff, ANY, FOLLOWER],      // A follower after ASCII.
            [1 << 0xc, 0b11, FOLLOWER],   // C0 and C1, which spell ASCII.
            [1 << 0xe, 1, 0x0300],        // E0 with what fits in two bytes.
            [1 << 0xe, 1 << 0xd, 0x0c00], // A surrogate.
            [1 << 0xf, 0xffe1, 0x0100],   // F0 with what fits in three bytes, or F5 and above.
            [1 << 0xf, 0xfff0, 0x0e00],   // Beyond U+10FFFF.
            [FOLLOWER, ANY, FOLLOWER],    // Two followers, which is right exactly after a leader of three or four.
        ]
    };

    /// Repeats after 16 bytes, so that the higher bits of an index do not matter.
    const fn table(half: usize) -> __m512i {
        let (mut bytes, mut at) = ([0; 64], 0);
        while at < 64 * 8 {
            bytes[at / 8] |= ((FAULTS[at % 8][half] >> (at / 8 % 16) & 1) as u8) << (at % 8);
            at += 1;
        }
        // SAFETY: any 64 bytes are a vector.
        unsafe { transmute::<[u8; 64], __m512i>(bytes) }
    }

    /// Among the bytes of two blocks, those that lie `distance` before the second's.
    const fn earlier(distance: usize) -> __m512i {
        let (mut bytes, mut at) = ([0; 64], 0);
        while at < 64 {
            bytes[at] = (64 + at - distance) as u8;
            at += 1;
        }
        // SAFETY: any 64 bytes are a vector.
        unsafe { transmute::<[u8; 64], __m512i>(bytes) }
    }

    #[target_feature(enable = "avx512bw,avx512vbmi")]
    pub fn is_valid(bytes: &[u8]) -> bool {
        let all = |byte: u8| _mm512_set1_epi8(byte.cast_signed());
        let (mut before, mut faults) = (all(0), all(0));
        let mut check = |block| {
            let back = |places| _mm512_permutex2var_epi8(before, places, block);
            let first = back(const { earlier(1) });
            let high = _mm512_permutexvar_epi8(_mm512_srli_epi16::<4>(first), const { table(0) });
            let low = _mm512_permutexvar_epi8(first, const { table(1) });
            let second = _mm512_permutexvar_epi8(_mm512_srli_epi16::<4>(block), const { table(2) });
            // These differences have their high bit only for E0 and above, and for F0 and above.
            let third = _mm512_subs_epu8(back(const { earlier(2) }), all(0xe0 - 0x80));
            let fourth = _mm512_subs_epu8(back(const { earlier(3) }), all(0xf0 - 0x80));
            let excused = _mm512_and_si512(_mm512_or_si512(third, fourth), all(0x80));
            let found = _mm512_and_si512(_mm512_and_si512(high, low), second);
            (before, faults) = (block, _mm512_or_si512(faults, _mm512_xor_si512(found, excused)));
        };
        let (blocks, rest) = bytes.as_chunks::<64>();
        // SAFETY: a block has 64 bytes, and the mask leaves out what is beyond the rest.
        unsafe {
            let load = |block: &[u8; 64]| _mm512_loadu_si512(block.as_ptr().cast());
            let (groups, last_blocks) = blocks.as_chunks::<16>();
            for group in groups {
                let any = group.iter().fold(all(0), |any, block| _mm512_or_si512(any, load(block)));
                // In ASCII, only the first block can be at fault, by cutting a character short.
                let suspects = if _mm512_movepi8_mask(any) == 0 { &group[..1] } else { group };
                suspects.iter().for_each(|block| check(load(block)));
            }
            last_blocks.iter().for_each(|block| check(load(block)));
            // It ends with a zero, which shows a character that is cut short.
            check(_mm512_maskz_loadu_epi8((1 << rest.len()) - 1, rest.as_ptr().cast()));
        }
        _mm512_test_epi8_mask(faults, faults) == 0
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_agrees_with_the_standard_library() {
        let edges = [
            0, 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc1, 0xc2, 0xdf, 0xe0, 0xe1, 0xed, 0xef, 0xf0, 0xf1,
            0xf4, 0xf5, 0xff,
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        for (first, second) in (0x7f..=0xff).flat_map(|first| edges.map(|second| (first, second))) {
            for tail in [&[][..], &[0x80], &[0xbf, 0x80], &[0x80; 3], &[0x80, 0x41], &[0xc2, 0x80], &[0x80, 0xe1]] {
                // Across the end of a block, and of a group of blocks that more ASCII may follow.
                let (before, after) =
                    (vec![b'a'; [58, 1018][rng.usize(..2)] + rng.usize(..8)], [0, 1, 1100][rng.usize(..3)]);
                let bytes = [&before, &[first, second][..], tail, &vec![b'z'; after]].concat();
                assert_eq!(super::is_utf8(&bytes), str::from_utf8(&bytes).is_ok(), "{bytes:x?}");
            }
        }
    }
}
