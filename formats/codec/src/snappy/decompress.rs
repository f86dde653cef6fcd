//! Decompresses a block whole or piece by piece, and chooses the loop that suits its elements.

use super::LONGEST_COPY;
use super::narrow::{any_element, common_elements, numbers};
use crate::varint;

/// The input is not Snappy, or holds more than was allowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a Snappy block is corrupt")]
pub struct Corrupt;

/// A compressed block, which need not be in memory at once.
pub trait Input {
    /// Why the block cannot be had, or is of no use.
    type Error: From<Corrupt>;

    /// The size of the whole block.
    fn size(&self) -> usize;

    /// At least `least` bytes from `start` on, or all that there are.
    fn bytes(&mut self, start: usize, least: usize) -> Result<&[u8], Self::Error>;
}

impl Input for &[u8] {
    type Error = Corrupt;

    fn size(&self) -> usize {
        self.len()
    }

    fn bytes(&mut self, start: usize, _: usize) -> Result<&[u8], Corrupt> {
        Ok(&self[start..])
    }
}

/// Appends what `input` holds, which may be at most `limit` bytes.
pub fn decompress(input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<(), Corrupt> {
    let mut decompressor = Decompressor::new(input)?;
    if decompressor.remaining() > limit {
        return Err(Corrupt);
    }
    if decompressor.append(limit, out.len(), out)? { Ok(()) } else { Err(Corrupt) }
}

/// The most history that [`Decompressor::read`] asks for. The format allows copies from further back, but the usual
/// compressors make none.
pub const HISTORY: usize = 64 << 10;

/// After this much output, the loop is chosen anew.
const STRETCH: usize = 32 << 10;

/// Decompresses a large block piece by piece, so that each piece can be used while it is in cache.
#[derive(Debug)]
pub struct Decompressor<I> {
    input: I,
    read: usize,
    size: usize,
    remaining: usize,
    /// The whole output, once a copy has reached beyond the history.
    whole: Option<Vec<u8>>,
}

impl<I: Input> Decompressor<I> {
    /// Reads the block's length.
    pub fn new(mut input: I) -> Result<Self, I::Error> {
        let bytes = input.bytes(0, varint::LONGEST_SIZE)?;
        let (size, rest) = varint::read_size(bytes).ok_or(Corrupt)?;
        let read = bytes.len() - rest.len();
        if size > (input.size() - read) / 2 * LONGEST_COPY {
            return Err(Corrupt.into());
        }
        Ok(Self { input, read, size, remaining: size, whole: None })
    }

    /// The bytes that are still to come.
    pub fn remaining(&self) -> usize {
        self.remaining
    }

    /// Appends at least `wanted` bytes, or all that remain. `out` must end with the last [`HISTORY`] bytes so far.
    pub fn read(&mut self, wanted: usize, out: &mut Vec<u8>) -> Result<(), I::Error> {
        let (len, remaining) = (out.len(), self.remaining);
        let done = self.size - remaining;
        if self.whole.is_none() && !self.append(wanted, len.saturating_sub(done), out)? {
            let (mut whole, size) = (Vec::new(), self.input.size());
            decompress(self.input.bytes(0, size)?, self.size, &mut whole)?;
            out.truncate(len);
            (self.whole, self.remaining) = (Some(whole), remaining);
        }
        if let Some(whole) = &self.whole {
            out.extend_from_slice(&whole.get(done..).ok_or(Corrupt)?[..wanted.min(remaining)]);
            self.remaining -= wanted.min(remaining);
        }
        Ok(())
    }

    /// Copies may reach back to `start`. Returns whether the elements were sound.
    fn append(&mut self, wanted: usize, start: usize, out: &mut Vec<u8>) -> Result<bool, I::Error> {
        let (enough, end) = (out.len() + wanted.min(self.remaining), out.len() + self.remaining);
        out.reserve_exact(end.min(enough + LONGEST_COPY) - out.len());
        let (size, mut least) = (self.input.size(), 1);
        while out.len() < enough {
            let input = self.input.bytes(self.read, least)?;
            let left = elements(input, out, Bounds { start, enough, end }).len();
            self.read += input.len() - left;
            if out.len() < enough && self.read + left == size {
                return Ok(false);
            }
            // The element at which it stopped may only be cut short.
            least = 2 * left + 1;
        }
        self.remaining = end - out.len();
        Ok((self.remaining == 0) == (self.read == size))
    }
}

/// Places in the output.
#[derive(Clone, Copy)]
struct Bounds {
    /// No copy reaches before this.
    start: usize,
    /// No element starts from here on. It is within the capacity.
    enough: usize,
    /// No element ends after this.
    end: usize,
}

/// Decodes until there is enough, or an element is wrong or cut short. Returns the input that is left.
fn elements<'a>(mut input: &'a [u8], out: &mut Vec<u8>, Bounds { start, enough, end }: Bounds) -> &'a [u8] {
    // Numbers are taken to have ended after so many elements without a run of them.
    const PATIENCE: usize = 8;
    const RUN_BYTES: usize = 64;
    // Where many elements at once did not pay, this much is decoded one by one, and twice as much each further time.
    const PAUSE: usize = 512;
    let (mut strays, mut stretch_end, mut pause_end, mut pause) = (0, 0, 0, PAUSE);
    while out.len() < enough {
        let before = out.len();
        if before >= stretch_end {
            input = numbers(input, out, start, enough);
            strays = if out.len() >= before + RUN_BYTES { 0 } else { strays + 1 };
            if strays == PATIENCE {
                (strays, stretch_end) = (0, before + STRETCH);
            }
        } else if before < pause_end {
            input = common_elements(input, out, start, enough.min(pause_end + LONGEST_COPY));
        } else {
            let has_paid;
            (input, has_paid) = many_elements(input, out, start, stretch_end, enough);
            (pause_end, pause) = if has_paid { (0, PAUSE) } else { (out.len() + pause, STRETCH.min(2 * pause)) };
        }
        if out.len() < enough {
            let Some(rest) = any_element(input, out, start, end) else { break };
            input = rest;
        }
    }
    input
}

/// Decodes with vector instructions, where there are any, until about `stop`. Says whether that got far enough to pay.
fn many_elements<'a>(input: &'a [u8], out: &mut Vec<u8>, start: usize, stop: usize, end: usize) -> (&'a [u8], bool) {
    #[cfg(target_arch = "x86_64")]
    if skep_simd::has_avx2() {
        let rest = super::rounds::elements(input, out, start, stop, end);
        return (rest, input.len() - rest.len() >= super::rounds::ROUND_BYTES / 4);
    }
    let _ = (out, start, stop, end);
    (input, false)
}
