//! Decodes Parquet's hybrid of run lengths and bit-packing.

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::{BooleanBuffer, NullBuffer};
use bytes::Bytes;
use skep_codec::varint;
use skep_dictionary::padded;
use skep_types::read::Cause;

use super::Result;
use super::plain::cut_short;

#[derive(Clone, Copy)]
enum Run {
    Repeated(u32),
    /// Starts at this byte.
    Packed(usize),
}

/// Reads the header of the run at `at` and moves past the run. Returns it with its number of values.
#[inline(always)]
fn next_run(bytes: &[u8], at: &mut usize, width: usize) -> Result<(Run, usize)> {
    let (header, body) = varint::read_size(bytes.get(*at..).unwrap_or_default()).ok_or_else(cut_short)?;
    *at = bytes.len() - body.len();
    if header & 1 == 0 {
        let value = body.get(..width.div_ceil(8)).ok_or_else(cut_short)?;
        *at += value.len();
        return Ok((
            Run::Repeated(value.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte))),
            header / 2,
        ));
    }
    // Some writers leave out the padding of the last group.
    let (start, size) = (*at, (header / 2 * width).min(body.len()));
    *at += size;
    Ok((Run::Packed(start), (size * 8).checked_div(width).unwrap_or(header / 2 * 8)))
}

/// Whether the first run has `count` times the `value`.
pub fn is_constant(bytes: &[u8], width: usize, value: u32, count: usize) -> bool {
    matches!(next_run(bytes, &mut 0, width), Ok((Run::Repeated(own), length)) if own == value && length >= count)
}

/// Reads the definition levels of a column that is not nested. `None` if no row is NULL.
pub fn nulls(bytes: &[u8], rows: usize) -> Result<Option<NullBuffer>> {
    if is_constant(bytes, 1, 1, rows) {
        return Ok(None);
    }
    Ok(Some(NullBuffer::new(level_bits(bytes, rows)?)).filter(|nulls| nulls.null_count() > 0))
}

/// Reads `total` levels that are zero or one.
pub fn level_bits(bytes: &[u8], total: usize) -> Result<BooleanBuffer> {
    let (mut bits, mut at) = (BooleanBufferBuilder::new(0), 0);
    while bits.len() < total {
        let (run, count) = next_run(bytes, &mut at, 1)?;
        let count = count.min(total - bits.len());
        match run {
            Run::Repeated(level @ (0 | 1)) => bits.append_n(count, level == 1),
            Run::Repeated(_) => return Err(Cause::damaged("a level is too high")),
            Run::Packed(start) => bits.append_packed_range(0..count, &bytes[start..]),
        }
    }
    Ok(bits.finish())
}

/// The dictionary ids of a page.
pub struct Ids {
    bytes: Bytes,
    width: usize,
    /// Where the next run starts.
    next: usize,
    run: Run,
    /// How many values the run has, and how many of them were read.
    count: usize,
    done: usize,
}

impl Ids {
    /// `bytes` starts with the width in bits, unless the page has only NULLs.
    pub fn new(bytes: Bytes) -> Result<Self> {
        let width = usize::from(bytes.first().copied().unwrap_or(0));
        if width > 32 {
            return Err(Cause::damaged("dictionary ids have more than 32 bits"));
        }
        Ok(Self { next: 1, ..Self::of_width(bytes, width) })
    }

    /// For levels, whose width the schema gives.
    pub fn of_width(bytes: Bytes, width: usize) -> Self {
        Self { bytes, width, next: 0, run: Run::Repeated(0), count: 0, done: 0 }
    }

    /// Appends the next `wanted` ids.
    pub fn read(&mut self, wanted: usize, out: &mut Vec<u32>) -> Result<()> {
        let (mut start, end) = (out.len(), out.len() + wanted);
        // With room for the rest of a group at either end.
        out.resize(end + 14, 0);
        while start < end {
            if self.done == self.count {
                ((self.run, self.count), self.done) = (next_run(&self.bytes, &mut self.next, self.width)?, 0);
            }
            let count = (end - start).min(self.count - self.done);
            match self.run {
                Run::Repeated(id) => out[start..start + count].fill(id),
                Run::Packed(at) => {
                    let (groups, before) = (self.done / 8, self.done % 8);
                    let ids = &mut out[start..start + (before + count).next_multiple_of(8)];
                    unpack(&self.bytes[at + groups * self.width..], self.width, ids.as_chunks_mut().0);
                    if before > 0 {
                        ids.copy_within(before.., 0);
                    }
                }
            }
            (self.done, start) = (self.done + count, start + count);
        }
        out.truncate(end);
        Ok(())
    }
}

/// A group is read through a window of this many bytes, which is enough to load a word at any of its values.
const WINDOW: usize = 40;

fn unpack(bytes: &[u8], width: usize, groups: &mut [[u32; 8]]) {
    #[cfg(target_arch = "x86_64")]
    if width <= WIDEST_IN_LANE && skep_simd::has_avx512() {
        // SAFETY: the processor has the instructions.
        return unsafe { unpack_widely(bytes, width, groups.as_flattened_mut()) };
    }
    #[cfg(target_arch = "x86_64")]
    if width <= WIDEST_IN_LANE && skep_simd::has_avx2() {
        // SAFETY: the processor has the instructions.
        return unsafe { unpack_with_avx2(bytes, width, groups) };
    }
    unpack_portably(bytes, width, groups);
}

/// Four bytes hold an id of this many bits wherever it starts in the first of them.
#[cfg(target_arch = "x86_64")]
const WIDEST_IN_LANE: usize = 25;

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw,avx512vbmi")]
#[expect(clippy::cast_possible_truncation, reason = "widths and counts are small")]
fn unpack_widely(mut bytes: &[u8], width: usize, ids: &mut [u32]) {
    use std::arch::x86_64::*;
    let all = _mm512_set1_epi32;
    let bits =
        _mm512_mullo_epi32(_mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15), all(width as i32));
    let places = _mm512_add_epi32(_mm512_mullo_epi32(_mm512_srli_epi32::<3>(bits), all(0x0101_0101)), all(0x0302_0100));
    let (shifts, mask) = (_mm512_and_si512(bits, all(7)), all((1 << width) - 1));
    let unpacked = |packed| _mm512_and_si512(_mm512_srlv_epi32(_mm512_permutexvar_epi8(places, packed), shifts), mask);
    for ids in ids.chunks_mut(16) {
        // SAFETY: the first way has 64 bytes on either side, and the masks of the second leave out what is missing.
        unsafe {
            if bytes.len() >= 64 && ids.len() == 16 {
                _mm512_storeu_si512(ids.as_mut_ptr().cast(), unpacked(_mm512_loadu_si512(bytes.as_ptr().cast())));
            } else {
                let packed =
                    _mm512_maskz_loadu_epi8(!u64::MAX.unbounded_shl(bytes.len().min(64) as u32), bytes.as_ptr().cast());
                _mm512_mask_storeu_epi32(ids.as_mut_ptr().cast(), u16::MAX >> (16 - ids.len()), unpacked(packed));
            }
        }
        bytes = bytes.get(2 * width..).unwrap_or_default();
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[expect(clippy::cast_possible_truncation, reason = "widths are small")]
fn unpack_with_avx2(mut bytes: &[u8], width: usize, groups: &mut [[u32; 8]]) {
    use std::arch::x86_64::*;
    let all = _mm256_set1_epi32;
    // Bytes move only within each half of a vector, so the second half is loaded from where the fifth id starts.
    let (middle, rest) = (width / 2, (width % 2 * 4) as i32);
    let bits = _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3), all(width as i32));
    let bits = _mm256_add_epi32(bits, _mm256_setr_epi32(0, 0, 0, 0, rest, rest, rest, rest));
    let places = _mm256_add_epi32(_mm256_mullo_epi32(_mm256_srli_epi32::<3>(bits), all(0x0101_0101)), all(0x0302_0100));
    let (shifts, mask) = (_mm256_and_si256(bits, all(7)), all((1 << width) - 1));
    for group in groups {
        let (low, high) = (padded::<16>(bytes), padded::<16>(bytes.get(middle..).unwrap_or_default()));
        // SAFETY: any 32 bytes are a vector, or eight ids.
        unsafe {
            let packed = _mm256_shuffle_epi8(std::mem::transmute::<[[u8; 16]; 2], __m256i>([low, high]), places);
            *group =
                std::mem::transmute::<__m256i, [u32; 8]>(_mm256_and_si256(_mm256_srlv_epi32(packed, shifts), mask));
        }
        bytes = bytes.get(width..).unwrap_or_default();
    }
}

fn unpack_portably(bytes: &[u8], width: usize, groups: &mut [[u32; 8]]) {
    macro_rules! by_width {
        ($($width:literal)*) => {
            match width {
                $($width => unpack_groups::<$width>(bytes, groups),)*
                _ => {}
            }
        };
    }
    by_width!(1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32);
}

fn unpack_groups<const WIDTH: usize>(mut bytes: &[u8], groups: &mut [[u32; 8]]) {
    for group in groups {
        if let Some(window) = bytes.first_chunk() {
            *group = unpack_group::<WIDTH>(window);
            bytes = &bytes[WIDTH..];
        } else {
            *group = unpack_group::<WIDTH>(&padded(bytes));
            bytes = bytes.get(WIDTH..).unwrap_or_default();
        }
    }
}

#[inline(always)]
#[expect(clippy::cast_possible_truncation, reason = "an id has at most 32 bits")]
fn unpack_group<const WIDTH: usize>(window: &[u8; WINDOW]) -> [u32; 8] {
    std::array::from_fn(|index| {
        let (byte, shift) = (index * WIDTH / 8, index * WIDTH % 8);
        let word = u64::from_le_bytes(window[byte..byte + 8].try_into().expect("eight bytes"));
        (word >> shift & ((1 << WIDTH) - 1)) as u32
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_way_unpacks_alike() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (width, groups) in (0..=32).flat_map(|width| [0, 1, 2, 5, 40].map(|groups| (width, groups))) {
            let bytes: Vec<_> = (0..(groups * width + rng.usize(..9)).saturating_sub(4)).map(|_| rng.u8(..)).collect();
            let (mut chosen, mut portable) = (vec![[0; 8]; groups], vec![[0; 8]; groups]);
            super::unpack(&bytes, width, &mut chosen);
            super::unpack_portably(&bytes, width, &mut portable);
            assert_eq!(chosen, portable, "{groups} groups of width {width}");
            #[cfg(target_arch = "x86_64")]
            if width <= super::WIDEST_IN_LANE && skep_simd::has_avx2() {
                chosen.fill([0; 8]);
                // SAFETY: the processor has the instructions.
                unsafe { super::unpack_with_avx2(&bytes, width, &mut chosen) };
                assert_eq!(chosen, portable, "{groups} groups of width {width}");
            }
        }
    }
}
