//! Version 2 of the run-length encoding of integers.
//!
//! Values are taken 512 at a time. Repeats that are long enough to pay for the cut become runs of their own, and what
//! lies between them is written in the shortest of three ways: direct, as deltas, or from a base with patches.

#![expect(clippy::cast_possible_truncation, reason = "headers are assembled from small fields")]

use orc_rust::proto::stream::Kind;
use skep_codec::varint;
use skep_dictionary::Bounds;

use super::stream::{Codec, FinishedStream, OutStream};
use crate::bitpack::{MAX_RUN, bits_of, closest_width, pack, packed_len, width_code, zigzag};

const DIRECT: u8 = 0x40;
const PATCHED_BASE: u8 = 0x80;
const DELTA: u8 = 0xc0;

const MIN_REPEAT: usize = 3;
const MAX_SHORT_REPEAT: usize = 10;

/// A patch list has 31 places, of which long gaps may take two.
const MAX_OUTLIERS: usize = 29;

pub struct IntegerEncoder {
    stream: OutStream,
    pending: Vec<i64>,
    runs: Runs,
}

impl IntegerEncoder {
    pub fn new(codec: Codec, signed: bool) -> Self {
        let runs = Runs { signed, aligned: codec.codes_entropy(), scratch: Vec::new() };
        Self { stream: OutStream::new(codec), pending: Vec::new(), runs }
    }

    #[inline]
    pub fn write<T>(&mut self, mut items: &[T], mut value: impl FnMut(&T) -> i64) {
        while !items.is_empty() {
            let (piece, rest) = items.split_at(items.len().min(MAX_RUN - self.pending.len()));
            self.pending.extend(piece.iter().map(&mut value));
            if self.pending.len() == MAX_RUN {
                self.flush();
            }
            items = rest;
        }
    }

    fn flush(&mut self) {
        self.stream.append(|out| self.runs.encode(&self.pending, out));
        self.pending.clear();
    }

    pub fn end_group(&mut self) {
        self.flush();
        self.stream.end_group();
    }

    pub fn memory_size(&self) -> usize {
        self.stream.memory_size() + (self.pending.capacity() + self.runs.scratch.capacity()) * size_of::<i64>()
    }

    pub fn finish(self, kind: Kind) -> FinishedStream {
        self.stream.finish_runs(kind)
    }
}

struct Runs {
    signed: bool,
    /// Whether widths are rounded up so that values do not straddle bytes.
    aligned: bool,
    scratch: Vec<u64>,
}

impl Runs {
    /// Encodes at most [`MAX_RUN`] values.
    fn encode(&mut self, mut values: &[i64], out: &mut Vec<u8>) {
        let Some(&first) = values.first() else { return };
        let varying = bits_of(values.iter().fold(0, |bits, &value| bits | value ^ first).cast_unsigned()) as usize;
        // Cutting costs two headers and the repeated value.
        let worthwhile = if varying == 0 { values.len() } else { (48 + varying).div_ceil(varying) }.max(MIN_REPEAT);
        while let Some((start, end)) = find_repeat(values, worthwhile) {
            self.literals(&values[..start], out);
            self.repeat(values[start], end - start, out);
            values = &values[end..];
        }
        self.literals(values, out);
    }

    fn stored(&self, value: i64) -> u64 {
        if self.signed { zigzag(value) } else { value.cast_unsigned() }
    }

    fn width(&self, bits: u32) -> u32 {
        match bits {
            ..=8 if self.aligned => bits.next_power_of_two(),
            _ if self.aligned => bits.next_multiple_of(8),
            _ => closest_width(bits),
        }
    }

    fn repeat(&self, value: i64, count: usize, out: &mut Vec<u8>) {
        if count > MAX_SHORT_REPEAT {
            return self.delta_header(0, count, value, 0, out);
        }
        let stored = self.stored(value);
        let bytes = bits_of(stored).div_ceil(8).max(1) as usize;
        out.push(((bytes - 1) << 3 | (count - MIN_REPEAT)) as u8);
        out.extend_from_slice(&stored.to_be_bytes()[8 - bytes..]);
    }

    fn literals(&mut self, values: &[i64], out: &mut Vec<u8>) {
        let Some(Bounds { min, max }) = Bounds::of(values) else { return };
        let width = self.width(bits_of(self.stored(min) | self.stored(max)));
        // Readers take neither a base nor patches of a full 64 bits.
        let is_moderate = min.unsigned_abs().max(max.unsigned_abs()) < 1 << 55;
        let has_differences = values.len() >= MIN_REPEAT && max.checked_sub(min).is_some() && (self.signed || min >= 0);
        let direct = packed_len(values.len(), width);
        if has_differences
            && (self.deltas(values, direct, out) || is_moderate && self.patched(values, min, max, direct, out))
        {
            return;
        }
        header(DIRECT, width_code(width), values.len(), out);
        self.scratch.clear();
        if self.signed {
            self.scratch.extend(values.iter().map(|&value| zigzag(value)));
        } else {
            self.scratch.extend(values.iter().map(|&value| value.cast_unsigned()));
        }
        pack(&self.scratch, width, out);
    }

    fn delta_header(&self, code: u8, count: usize, first: i64, step: i64, out: &mut Vec<u8>) {
        header(DELTA, code, count, out);
        varint::push(out, self.stored(first));
        varint::push(out, zigzag(step));
    }

    /// Writes values that only rise or only fall, if that takes fewer bytes than `limit`.
    fn deltas(&mut self, values: &[i64], limit: usize, out: &mut Vec<u8>) -> bool {
        // The first step gives the direction, so it cannot be zero.
        let step = values[1] - values[0];
        let flip = step >> 63;
        let distance = |(&from, &to): (&i64, &i64)| (((to - from) ^ flip) - flip).cast_unsigned();
        let distances = || values[1..].iter().zip(&values[2..]).map(distance);
        if step == 0 || distances().take(8).any(|distance| distance >> 63 != 0) {
            return false;
        }
        self.scratch.clear();
        self.scratch.extend(distances());
        let (any, all) =
            self.scratch.iter().fold((0, u64::MAX), |(any, all), distance| (any | distance, all & distance));
        if any == all && any == step.unsigned_abs() {
            self.delta_header(0, values.len(), values[0], step, out);
            return true;
        }
        // The code for one bit means a fixed step.
        let width = self.width(bits_of(any).max(2));
        let header_bytes = bits_of(self.stored(values[0])).div_ceil(7) as usize + 1;
        if any >> 63 != 0 || packed_len(self.scratch.len(), width) + header_bytes >= limit {
            return false;
        }
        self.delta_header(width_code(width), values.len(), values[0], step, out);
        pack(&self.scratch, width, out);
        true
    }

    /// Writes offsets from the least value, with the high bits of a few large ones apart, if that takes fewer
    /// bytes than `limit`.
    fn patched(&mut self, values: &[i64], min: i64, max: i64, limit: usize, out: &mut Vec<u8>) -> bool {
        let full = bits_of((max - min).cast_unsigned());
        let base_bytes = (bits_of(min.unsigned_abs()) / 8 + 1) as usize;
        let (width, bytes) = self.best_width(values, min, full);
        // Offsets from a base that moves hide from the codec the values that recur, so a small gain is none.
        if 2 + base_bytes + bytes + limit / 16 >= limit {
            return false;
        }
        self.scratch.clear();
        self.scratch.extend(values.iter().map(|&value| (value - min).cast_unsigned()));
        let patch_width = closest_width(full.saturating_sub(width));
        let patches = if width < full { take_patches(&mut self.scratch, width, patch_width) } else { vec![0] };
        let gap_width = bits_of(patches.iter().fold(0, |any, patch| any | patch >> patch_width)).max(1);

        header(PATCHED_BASE, width_code(width), values.len(), out);
        out.push(((base_bytes - 1) << 5) as u8 | width_code(patch_width));
        out.push(((gap_width - 1) << 5) as u8 | patches.len() as u8);
        let base = min.unsigned_abs() | u64::from(min < 0) << (base_bytes * 8 - 1);
        out.extend_from_slice(&base.to_be_bytes()[8 - base_bytes..]);
        pack(&self.scratch, width, out);
        pack(&patches, closest_width(gap_width + patch_width), out);
        true
    }

    /// The width at which offsets of up to `full` bits take the fewest bytes, patches included, and those bytes.
    /// Even without outliers there is one patch, of zero, since readers insist on one.
    fn best_width(&self, values: &[i64], min: i64, full: u32) -> (u32, usize) {
        let offsets = || values.iter().map(|&value| (value - min).cast_unsigned());
        let unpatched = (self.width(full), packed_len(values.len(), self.width(full)) + 1);
        // Most data is too evenly spread for patches, which a few values show.
        if full < 4 || offsets().take(64).filter(|offset| offset >> (full - 3) != 0).count() > 12 {
            return unpatched;
        }
        let mut counts = [0; 65];
        offsets().for_each(|offset| counts[bits_of(offset) as usize] += 1);
        let (mut best, mut outliers) = (unpatched, 0);
        for width in (1..full).rev() {
            outliers += counts[width as usize + 1];
            if outliers > MAX_OUTLIERS {
                break;
            }
            let bytes = packed_len(values.len(), width) + packed_len(outliers, closest_width(full - width + 8));
            if self.width(width) == width && bytes < best.1 {
                best = (width, bytes);
            }
        }
        best
    }
}

fn header(encoding: u8, width_code: u8, count: usize, out: &mut Vec<u8>) {
    out.extend([encoding | width_code << 1 | ((count - 1) >> 8) as u8, (count - 1) as u8]);
}

/// Cuts `offsets` to `width` bits, and returns what was cut, each below its distance from the previous patch.
fn take_patches(offsets: &mut [u64], width: u32, patch_width: u32) -> Vec<u64> {
    let (mut patches, mut previous) = (Vec::with_capacity(MAX_OUTLIERS + 2), 0);
    for (index, offset) in offsets.iter_mut().enumerate().filter(|(_, offset)| **offset >> width != 0) {
        let mut gap = (index - previous) as u64;
        while gap > 255 {
            patches.push(255 << patch_width);
            gap -= 255;
        }
        patches.push(gap << patch_width | *offset >> width);
        *offset &= (1 << width) - 1;
        previous = index;
    }
    patches
}

/// The first stretch of at least `least` equal values.
fn find_repeat(values: &[i64], least: usize) -> Option<(usize, usize)> {
    // Any such stretch holds three probes that lie `step` apart, and those seldom agree by chance.
    let step = (least / 3).max(1);
    let mut at = 0;
    while let Some(&value) = values.get(at + 2 * step) {
        if (values[at] == value) & (values[at + step] == value) {
            let start = values[..at].iter().rposition(|&other| other != value).map_or(0, |before| before + 1);
            let end = values[at..].iter().position(|&other| other != value).map_or(values.len(), |len| at + len);
            if end - start >= least {
                return Some((start, end));
            }
        }
        at += step;
    }
    None
}
