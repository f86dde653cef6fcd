//! Checks both directions against the `snap` crate.

use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use skep_codec::snappy::{Corrupt, Decompressor, HISTORY, Input, compress, compress_values, decompress};

/// Noise, runs and repeats at every distance, some of them long enough to be skipped or to pass 64 KB.
fn input() -> impl Strategy<Value = Vec<u8>> {
    let size = || prop_oneof![40 => 0..20_usize, 20 => 0..200_usize, 1 => 0..80_000_usize];
    prop::collection::vec((size(), size(), size(), any::<u64>()), 0..30).prop_map(|parts| {
        let mut bytes = Vec::new();
        for (noise, distance, repeat, mut state) in parts {
            bytes.extend((0..=noise).map(|_| {
                state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                state.to_be_bytes()[0]
            }));
            let from = bytes.len().saturating_sub(distance + 1);
            (from..from + repeat).for_each(|at| bytes.push(bytes[at]));
        }
        bytes
    })
}

/// Decompresses after other bytes, which a copy must not reach.
fn unpack(packed: &[u8], limit: usize) -> Result<Vec<u8>, Corrupt> {
    let mut out = vec![7; 100];
    decompress(packed, limit, &mut out).map(|()| out.split_off(100))
}

/// Hands out a block in pieces of the given size, unless more is asked for.
struct Sparing<'a>(&'a [u8], usize);

impl Input for Sparing<'_> {
    type Error = Corrupt;

    fn size(&self) -> usize {
        self.0.len()
    }

    fn bytes(&mut self, start: usize, least: usize) -> Result<&[u8], Corrupt> {
        Ok(&self.0[start..self.0.len().min(start + least.max(self.1))])
    }
}

/// A block of thousands of elements, mostly of the short kinds that the fast loops take, with runs of numbers.
fn dense_block(rng: &mut Rng) -> Vec<u8> {
    let (longest, rare_odds) = ([4, 12, 32, 64][rng.usize(..4)], [20, 500, 100_000][rng.usize(..3)]);
    let (mut body, mut size) = ([&[59 << 2], &[7; 60][..]].concat(), 60);
    let literal = |rng: &mut Rng, body: &mut Vec<u8>, len: u8| {
        body.extend(if len <= 60 { vec![(len - 1) << 2] } else { vec![60 << 2, len - 1] });
        body.extend((0..len).map(|_| rng.u8(..)));
    };
    let copy = |rng: &mut Rng, body: &mut Vec<u8>, len: u8, offset: usize| {
        let [low, high, ..] = offset.to_le_bytes();
        match (4..12).contains(&len) && offset < 2048 && rng.u8(..10) > 0 {
            true => body.extend([high << 5 | (len - 4) << 2 | 1, low]),
            false if rng.u32(..rare_odds) == 0 => body.extend([(len - 1) << 2 | 3, low, high, 0, 0]),
            false => body.extend([(len - 1) << 2 | 2, low, high]),
        }
    };
    for _ in 0..[300, 3000, 12_000][rng.usize(..3)] {
        let (len, is_rare) = (rng.u8(1..=longest), rng.u32(..rare_odds) == 0);
        if rng.u32(..2000) == 0 || size == 60 {
            for low_bytes in [1, 2, 1, 4, 5, 3].map(|low_bytes| vec![low_bytes; rng.usize(..60)]).concat() {
                literal(rng, &mut body, low_bytes);
                let offset = if rng.u8(..10) > 0 { 8 } else { rng.usize(1..60) };
                copy(rng, &mut body, 8 - low_bytes, offset);
                size += 8;
            }
        }
        let len = if rng.bool() {
            let len = if is_rare { rng.u8(61..) } else { len.min(60) };
            literal(rng, &mut body, len);
            len
        } else {
            let reach = size.min([100, 3000, 65_535][rng.usize(..3)]);
            let offset = rng.usize(if is_rare { 1 } else { usize::from(len).min(reach) }..=reach);
            copy(rng, &mut body, len, offset);
            len
        };
        size += usize::from(len);
    }
    let digit = |place: usize| u8::try_from(size >> (7 * place) & 0x7f).unwrap_or_default();
    [vec![digit(0) | 0x80, digit(1) | 0x80, digit(2)], body].concat()
}

/// Decompresses piece by piece, keeping no more history than is asked for.
fn unpack_in_pieces(packed: &[u8], piece: usize) -> Result<Vec<u8>, Corrupt> {
    let (mut decompressor, mut all) = (Decompressor::new(Sparing(packed, piece))?, Vec::new());
    while decompressor.remaining() > 0 {
        let mut window = all.split_off(all.len().saturating_sub(HISTORY));
        decompressor.read(piece, &mut window)?;
        all.append(&mut window);
    }
    Ok(all)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn each_side_reads_the_other(input in input()) {
        let mut ours = Vec::new();
        compress(&input, &mut ours);
        prop_assert!(snap::raw::Decoder::new().decompress_vec(&ours).unwrap() == input);
        prop_assert!(unpack(&ours, input.len()).unwrap() == input);
        prop_assert!(unpack_in_pieces(&ours, 1 + input.len() / 9).unwrap() == input);
        let theirs = snap::raw::Encoder::new().compress_vec(&input).unwrap();
        prop_assert!(unpack(&theirs, input.len()).unwrap() == input);
        prop_assert!(input.is_empty() || unpack(&theirs, input.len() - 1).is_err());
    }

    #[test]
    fn any_anchors_give_a_correct_result(step in 1..300_u64, width in 1..40_usize, strays in prop::collection::vec(0..40_000_usize, 0..4)) {
        let value = |row: u64| (1_700_000_000_000 + row / 3 * step).to_le_bytes().into_iter().chain([7; 32]).take(width);
        let input: Vec<u8> = (0..).flat_map(value).take(30_000).collect();
        let mut anchors: Vec<_> = (0..30_000).step_by(width).collect();
        strays.into_iter().for_each(|stray| anchors.insert(stray * 7 % anchors.len(), stray));
        let mut packed = Vec::new();
        compress_values(&input, anchors.into_iter(), &mut packed);
        prop_assert!(snap::raw::Decoder::new().decompress_vec(&packed).unwrap() == input);
    }

    #[test]
    fn damage_has_the_same_outcome(input in input(), changes in prop::collection::vec(any::<(usize, u8)>(), 20)) {
        let packed = snap::raw::Encoder::new().compress_vec(&input[..input.len().min(3000)]).unwrap();
        for (at, byte) in changes {
            let (at, mut damaged) = (at % packed.len(), packed.clone());
            damaged[at] = byte;
            for damaged in [&damaged, &packed[..=at]] {
                prop_assert_eq!(unpack(damaged, usize::MAX).ok(), snap::raw::Decoder::new().decompress_vec(damaged).ok());
            }
        }
    }
}

#[test]
fn dense_elements_give_the_same_bytes_and_the_same_errors() {
    for seed in 0..100 {
        let rng = &mut Rng::with_seed(seed);
        let mut packed = dense_block(rng);
        for damage in 0..6 {
            let expected = snap::raw::Decoder::new().decompress_vec(&packed).ok();
            assert!(damage > 0 || expected.is_some());
            assert!(unpack(&packed, usize::MAX).ok() == expected, "seed {seed}, damage {damage}");
            assert!(unpack_in_pieces(&packed, rng.usize(1..20_000)).ok() == expected, "seed {seed}, damage {damage}");
            let at = rng.usize(3..packed.len());
            packed[at] = [0, 0xff, rng.u8(..)][rng.usize(..3)];
        }
    }
}

#[test]
fn numbers_that_repeat_come_back() {
    let rng = &mut Rng::with_seed(1);
    for most_repeats in [1, 2, 3, 9, 30] {
        let times = (0..3000).flat_map(|time| vec![1_600_000_000_000_u64 + 3 * time; rng.usize(1..=most_repeats)]);
        let bytes = Vec::from_iter(times.flat_map(u64::to_le_bytes));
        let packed = snap::raw::Encoder::new().compress_vec(&bytes).unwrap();
        assert_eq!(unpack(&packed, bytes.len()).unwrap(), bytes, "up to {most_repeats} repeats");
        assert_eq!(unpack_in_pieces(&packed, 1000).unwrap(), bytes, "up to {most_repeats} repeats, in pieces");
    }
}

#[test]
fn text_after_noise_still_shrinks() {
    let mut input: Vec<u8> =
        (0..100_000_u64).map(|n| (n * n * n).wrapping_mul(0x9e37_79b9_7f4a_7c15).to_be_bytes()[0]).collect();
    input.extend(b"GET /index.html HTTP/1.1\n".repeat(20_000));
    let mut packed = Vec::new();
    compress(&input, &mut packed);
    assert!(packed.len() < 200_000, "{} bytes", packed.len());
}

#[test]
fn a_copy_may_reach_beyond_the_history() {
    // 70,004 bytes: a literal of 70,000, and a copy of its first four.
    let literal: Vec<u8> = (0..=250).cycle().take(70_000).collect();
    let packed =
        [&[0xf4, 0xa2, 0x04, 62 << 2, 0x6f, 0x11, 0x01], &literal[..], &[3 << 2 | 3, 0x70, 0x11, 0x01, 0]].concat();
    assert!(unpack_in_pieces(&packed, 100).unwrap() == [&literal, &literal[..4]].concat());
}
