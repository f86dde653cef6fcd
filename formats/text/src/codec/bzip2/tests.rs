//! The reader against the library.

use std::io::{self, ErrorKind, Read, Write};

use proptest::prelude::*;

use super::Reader;

fn packed(text: &[u8], level: u32) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::new(level));
    encoder.write_all(text).and_then(|()| encoder.finish()).unwrap()
}

fn all(mut reader: impl Read) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    reader.read_to_end(&mut text).map(|_| text)
}

/// Runs of all lengths, of few bytes or of any.
fn texts() -> impl Strategy<Value = Vec<u8>> {
    let run = (prop_oneof![0..3_u8, any::<u8>()], prop_oneof![9 => 1..7_usize, 1 => 250..270_usize]);
    let runs = prop::collection::vec(run.prop_map(|(byte, length)| vec![byte; length]), 0..200);
    (runs, 1..4_usize).prop_map(|(runs, times)| runs.concat().repeat(times))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn streams_read_back(first in texts(), second in texts()) {
        let both = [packed(&first, 1), packed(&second, 1)].concat();
        prop_assert_eq!(all(Reader::new(&both[..])).unwrap(), [first, second].concat());
    }
}

#[test]
fn many_blocks_with_rare_bytes_read_back() {
    let noise = std::iter::successors(Some(1_u64), |x| Some(x.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1)));
    let text: Vec<_> =
        noise.take(230_000).map(|x| x.to_be_bytes()[0] >> (x << 8).leading_zeros().abs_diff(7).min(7)).collect();
    assert!(all(Reader::new(&packed(&text, 1)[..])).unwrap() == text);
}

#[test]
fn damage_and_cuts_are_told() {
    let text = "één,two\n".repeat(9) + "threeeeee";
    let whole = packed(text.as_bytes(), 1);
    for length in 1..whole.len() {
        assert_eq!(all(Reader::new(&whole[..length])).unwrap_err().kind(), ErrorKind::UnexpectedEof, "{length}");
    }
    // One of these marks the block as randomized, which leaves so short a text as it is.
    for bit in 0..8 * whole.len() {
        let mut changed = whole.clone();
        changed[bit / 8] ^= 0x80 >> (bit % 8);
        let theirs = all(bzip2::bufread::MultiBzDecoder::new(&changed[..])).ok();
        assert_eq!(all(Reader::new(&changed[..])).ok(), theirs, "bit {bit}");
    }
}
