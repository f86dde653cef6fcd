//! Decodes run-length encoded streams: bytes, bits, and both versions of integers.

use arrow::buffer::{BooleanBuffer, Buffer};
use skep_codec::varint;
use skep_types::read::Cause;

use super::stream::{InStream, Positions, ends_early};
use crate::bitpack::{MAX_RUN, WIDTHS, closest_width, packed_len, unpack, unzigzag};

/// No run is longer than a header, 512 values and 31 patches of eight bytes.
const MAX_RUN_BYTES: usize = 32 + (MAX_RUN + 31) * 8;

/// Room for any run's values, and for the places that unpacking spoils.
const ROOM: usize = MAX_RUN + 16;

/// One of the encodings.
pub trait Run {
    type Value: Copy + Default;

    /// Decodes one run into `out`, which has [`ROOM`], and returns the number of its values.
    fn decode(&self, input: &mut Input, out: &mut [Self::Value]) -> Option<usize>;
}

/// Serves any number of values at a time from a stream of runs.
pub struct Runs<R: Run> {
    run: R,
    stream: InStream,
    /// Those in `start..end` are decoded and not yet served.
    values: Vec<R::Value>,
    start: usize,
    end: usize,
}

impl<R: Run> Runs<R> {
    pub fn new(run: R, stream: InStream) -> Self {
        Self { run, stream, values: Vec::new(), start: 0, end: 0 }
    }

    pub fn take(&mut self, count: usize) -> Result<&[R::Value], Cause> {
        if self.end - self.start < count {
            self.values.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
            while self.end < count {
                self.decode_runs(count)?;
            }
        }
        self.start += count;
        Ok(&self.values[self.start - count..self.start])
    }

    /// Decodes until there are `count` values, or the next run may lie partly in the next block.
    fn decode_runs(&mut self, count: usize) -> Result<(), Cause> {
        let (bytes, available) = self.stream.peek(MAX_RUN_BYTES)?;
        let mut input = Input { bytes, at: 0, end: available };
        loop {
            // Growing run by run keeps a false count from costing memory.
            if self.values.len() < self.end + ROOM {
                self.values.resize(self.end + ROOM, R::Value::default());
            }
            let decoded = self.run.decode(&mut input, &mut self.values[self.end..][..ROOM]);
            self.end += decoded.ok_or_else(|| Cause::damaged("a run of values is invalid or missing"))?;
            if self.end >= count || available - input.at < MAX_RUN_BYTES {
                break;
            }
        }
        let used = input.at;
        self.stream.consume(used);
        Ok(())
    }

    pub fn seek(&mut self, positions: &mut Positions) -> Result<(), Cause> {
        self.stream.seek(positions)?;
        self.start = self.end;
        self.take(positions.take()?).map(drop)
    }
}

/// Bytes that are valid up to `end`, and readable for some way past it.
pub struct Input<'a> {
    bytes: &'a [u8],
    at: usize,
    end: usize,
}

impl<'a> Input<'a> {
    /// Passes over `count` bytes, and returns all from their start on.
    #[inline]
    fn advance(&mut self, count: usize) -> Option<&'a [u8]> {
        let start = self.at;
        self.at += count;
        (self.at <= self.end).then(|| &self.bytes[start..])
    }

    #[inline]
    fn byte(&mut self) -> Option<u8> {
        self.advance(1).map(|bytes| bytes[0])
    }

    /// An integer of one to eight bytes.
    #[inline]
    fn big_endian(&mut self, count: usize) -> Option<u64> {
        Some(u64::from_be_bytes(*self.advance(count)?.first_chunk()?) >> (64 - 8 * count))
    }

    #[inline]
    fn varint(&mut self) -> Option<u64> {
        let (value, len) = varint::read(&self.bytes[self.at..])?;
        self.advance(len)?;
        value.try_into().ok()
    }

    #[inline]
    fn unpack(&mut self, width: u32, count: usize, out: &mut [i64]) -> Option<()> {
        self.advance(packed_len(count, width)).map(|bytes| unpack(bytes, width, count, out))
    }
}

pub struct Bytes;

impl Run for Bytes {
    type Value = u8;

    #[inline]
    fn decode(&self, input: &mut Input, out: &mut [u8]) -> Option<usize> {
        let header = usize::from(input.byte()?);
        let count = if header < 128 { header + 3 } else { 256 - header };
        if header < 128 {
            out[..count].fill(input.byte()?);
        } else {
            out[..count].copy_from_slice(&input.advance(count)?[..count]);
        }
        Some(count)
    }
}

pub struct Integers {
    pub signed: bool,
    pub version_2: bool,
}

impl Run for Integers {
    type Value = i64;

    #[inline]
    fn decode(&self, input: &mut Input, out: &mut [i64]) -> Option<usize> {
        let header = input.byte()?;
        if !self.version_2 {
            return self.version_1(header.into(), input, out);
        }
        if header >> 6 == 0 {
            // A fixed number of stores needs no loop.
            out[..10].fill(self.value(input.big_endian(usize::from(header >> 3) + 1)?));
            return Some(usize::from(header & 7) + 3);
        }
        let code = usize::from(header >> 1 & 31);
        let count = (usize::from(header & 1) << 8 | usize::from(input.byte()?)) + 1;
        match header >> 6 {
            1 => self.direct(WIDTHS[code], count, input, out),
            2 => patched_base(WIDTHS[code], count, input, out),
            _ => self.delta(code, count, input, out),
        }?;
        Some(count)
    }
}

impl Integers {
    #[inline]
    fn value(&self, stored: u64) -> i64 {
        if self.signed { unzigzag(stored) } else { stored.cast_signed() }
    }

    fn version_1(&self, header: usize, input: &mut Input, out: &mut [i64]) -> Option<usize> {
        if header < 128 {
            let step = input.byte()?.cast_signed().into();
            fill_steps(self.value(input.varint()?), step, &mut out[..header + 3]);
            return Some(header + 3);
        }
        for value in &mut out[..256 - header] {
            *value = self.value(input.varint()?);
        }
        Some(256 - header)
    }

    #[inline]
    fn direct(&self, width: u32, count: usize, input: &mut Input, out: &mut [i64]) -> Option<()> {
        input.unpack(width, count, out)?;
        if self.signed {
            out[..count].iter_mut().for_each(|value| *value = unzigzag(value.cast_unsigned()));
        }
        Some(())
    }

    fn delta(&self, code: usize, count: usize, input: &mut Input, out: &mut [i64]) -> Option<()> {
        let (first, step) = (self.value(input.varint()?), unzigzag(input.varint()?));
        if code == 0 {
            fill_steps(first, step, &mut out[..count]);
            return Some(());
        }
        fill_steps(first, step, &mut out[..2]);
        input.unpack(WIDTHS[code], count.checked_sub(2)?, &mut out[2..])?;
        let (mut last, flip) = (out[1], step >> 63);
        for value in &mut out[2..count] {
            last = last.wrapping_add((*value ^ flip).wrapping_sub(flip));
            *value = last;
        }
        Some(())
    }
}

fn fill_steps(mut next: i64, step: i64, out: &mut [i64]) {
    for value in out {
        *value = next;
        next = next.wrapping_add(step);
    }
}

fn patched_base(width: u32, count: usize, input: &mut Input, out: &mut [i64]) -> Option<()> {
    let (third, fourth) = (input.byte()?, input.byte()?);
    let (base_bytes, patch_width) = (usize::from(third >> 5) + 1, WIDTHS[usize::from(third & 31)]);
    let (gap_width, patch_count) = (u32::from(fourth >> 5) + 1, usize::from(fourth & 31));
    if gap_width + patch_width > 64 {
        return None;
    }
    let (base, sign) = (input.big_endian(base_bytes)?, 1 << (8 * base_bytes - 1));
    let base = if base & sign == 0 { base.cast_signed() } else { -(base ^ sign).cast_signed() };
    input.unpack(width, count, out)?;

    let (values, mut patches, mut at) = (&mut out[..count], [0; 32], 0usize);
    input.unpack(closest_width(gap_width + patch_width), patch_count, &mut patches)?;
    for patch in &patches[..patch_count] {
        // An entry that only bridges a long gap has no bits to add.
        at = at.checked_add((patch.cast_unsigned() >> patch_width).try_into().ok()?)?;
        *values.get_mut(at)? |= (patch & ((1 << patch_width) - 1)).checked_shl(width)?;
    }
    values.iter_mut().for_each(|value| *value = value.wrapping_add(base));
    Some(())
}

/// Booleans, eight to a byte and the first in the highest bit.
pub struct Bits {
    bytes: Runs<Bytes>,
    /// The last byte that was taken, in Arrow's order of bits, and how many of them are yet to be served.
    last: u8,
    left: usize,
}

impl Bits {
    pub fn new(stream: InStream) -> Self {
        Self { bytes: Runs::new(Bytes, stream), last: 0, left: 0 }
    }

    pub fn take(&mut self, count: usize) -> Result<BooleanBuffer, Cause> {
        let more = self.bytes.take(count.saturating_sub(self.left).div_ceil(8))?;
        let mut bytes = Vec::with_capacity(more.len() + 1);
        bytes.extend((self.left > 0).then_some(self.last));
        bytes.extend(more.iter().map(|byte| byte.reverse_bits()));
        let offset = (8 - self.left) % 8;
        self.last = bytes.last().copied().unwrap_or(0);
        self.left = bytes.len() * 8 - offset - count;
        Ok(BooleanBuffer::new(Buffer::from_vec(bytes), offset, count))
    }

    pub fn seek(&mut self, positions: &mut Positions) -> Result<(), Cause> {
        self.bytes.seek(positions)?;
        self.left = 0;
        self.take(positions.take()?).map(drop)
    }
}

/// Reads `count` signed varints of up to 128 bits.
pub fn read_decimals(stream: &mut InStream, count: usize) -> Result<Vec<i128>, Cause> {
    const MAX_BYTES: usize = 19;
    let mut values = Vec::with_capacity(count.min(1 << 16));
    while values.len() < count {
        let (bytes, available) = stream.peek(MAX_BYTES)?;
        let mut at = 0;
        while values.len() < count && (at == 0 || at + MAX_BYTES <= available) {
            let (value, len) = varint::read(&bytes[at..available]).ok_or_else(ends_early)?;
            values.push((value >> 1).cast_signed() ^ -(value & 1).cast_signed());
            at += len;
        }
        stream.consume(at);
    }
    Ok(values)
}
