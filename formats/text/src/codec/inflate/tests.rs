//! The reader against zlib.

use std::io::{self, ErrorKind, Read, Write};

use flate2::{Compression, GzBuilder};
use proptest::prelude::*;

use super::{Reader, Wrapper};

fn packed(text: &[u8], wrapper: Wrapper, level: u32) -> Vec<u8> {
    if wrapper == Wrapper::Zlib {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), Compression::new(level));
        return encoder.write_all(text).and_then(|()| encoder.finish()).unwrap();
    }
    let header = GzBuilder::new().filename("access.log").extra(vec![0; text.len() % 3000]).comment("é");
    let mut encoder = header.write(Vec::new(), Compression::new(level));
    encoder.write_all(text).and_then(|()| encoder.finish()).unwrap()
}

fn unpacked(packed: &[u8], wrapper: Wrapper, step: usize) -> io::Result<Vec<u8>> {
    let (mut reader, mut text, mut piece) = (Reader::new(packed, wrapper), Vec::new(), vec![0; step]);
    while let count @ 1.. = reader.read(&mut piece)? {
        text.extend(&piece[..count]);
    }
    Ok(text)
}

/// Copies of all lengths and distances, between bytes of which some are very rare.
fn text(seed: u64, length: usize) -> Vec<u8> {
    let mut state = seed;
    let mut skewed = |bits: u64| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        usize::try_from((state >> 24 & 0xffff) % (2 << ((state >> 48) % bits))).unwrap()
    };
    let mut text = Vec::new();
    while text.len() < length {
        (0..=skewed(4)).for_each(|_| text.push((skewed(8) & skewed(12)).to_le_bytes()[0]));
        let distance = 1 + skewed(16) % text.len();
        (0..skewed(9)).for_each(|_| text.push(text[text.len() - distance]));
    }
    text
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn streams_read_back(seed: u64, sizes in [0..20_u32, 0..12], level in 0..10_u32, is_gzip: bool, step in 1..300_000_usize) {
        let wrapper = if is_gzip { Wrapper::Gzip } else { Wrapper::Zlib };
        let texts = sizes.map(|bits| text(seed, (1 << bits) - 1));
        let both = texts.each_ref().map(|text| packed(text, wrapper, level)).concat();
        prop_assert!(unpacked(&both, wrapper, step >> (seed % 16) | 1).unwrap() == texts.concat());
    }
}

#[test]
fn damage_and_cuts_are_told() {
    for (wrapper, level, length) in [(Wrapper::Gzip, 0, 9), (Wrapper::Gzip, 1, 99), (Wrapper::Zlib, 6, 4000)] {
        let text = text(7, length);
        let whole = packed(&text, wrapper, level);
        for length in 1..whole.len() {
            assert_eq!(
                unpacked(&whole[..length], wrapper, 99).unwrap_err().kind(),
                ErrorKind::UnexpectedEof,
                "{length}"
            );
        }
        for bit in 0..8 * whole.len().min(150) {
            let mut changed = whole.clone();
            changed[bit / 8] ^= 1 << (bit % 8);
            assert!(unpacked(&changed, wrapper, 99).ok().is_none_or(|found| found == text), "bit {bit}");
        }
        assert!(unpacked(&[&whole[..], b"more text"].concat(), wrapper, 99).is_err());
    }
}
