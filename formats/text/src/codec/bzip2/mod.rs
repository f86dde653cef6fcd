//! Reads bzip2, several times as fast as its own library.
//!
//! A block goes through four steps: [`symbols`] undoes Huffman's codes and move-to-front, [`unsort`] the
//! Burrows-Wheeler transform, and then runs are expanded and the checksum is compared.

mod bits;
mod symbols;
#[cfg(test)]
mod tests;
mod unsort;

use std::io::{self, BufRead, Cursor, ErrorKind, Read};

use bits::Bits;
use symbols::Sorted;
use unsort::Unsorter;

const BLOCK_MARK: u64 = 0x3141_5926_5359;
const END_MARK: u64 = 0x1772_4538_5090;
/// Each step of a stream's level allows a block this many more bytes.
pub(super) const LEVEL_BYTES: usize = 100_000;
/// No block is longer: 20 bits for each of 900,000 symbols, and the tables.
const MAX_PACKED_BYTES: usize = 2_400_000;

/// Reads streams that follow one another.
pub(super) struct Reader<R> {
    file: R,
    ended: bool,
    packed: Vec<u8>,
    /// How many bits of `packed` are used up.
    used: usize,
    stream: Option<Stream>,
    sorted: Sorted,
    unsorter: Unsorter,
    text: Cursor<Vec<u8>>,
}

struct Stream {
    block_bytes: usize,
    checksum: u32,
}

impl<R: Read> Reader<R> {
    pub fn new(file: R) -> Self {
        let (ended, packed, used, stream, sorted, unsorter, text) = Default::default();
        Self { file, ended, packed, used, stream, sorted, unsorter, text }
    }

    /// Reads on until a whole block is at hand.
    fn top_up(&mut self) -> io::Result<()> {
        if !self.ended && self.packed.len() - self.used / 8 < MAX_PACKED_BYTES {
            self.packed.drain(..self.used / 8);
            self.used %= 8;
            let wanted = MAX_PACKED_BYTES + MAX_PACKED_BYTES / 4 - self.packed.len();
            self.ended = self.file.by_ref().take(wanted as u64).read_to_end(&mut self.packed)? < wanted;
        }
        Ok(())
    }

    /// Takes a stream's start, its end, or a block.
    fn advance(&mut self, bits: &mut Bits<'_>) -> io::Result<()> {
        let Some(stream) = &mut self.stream else {
            let [b'B', b'Z', b'h', level @ b'1'..=b'9'] = bits.take(32).to_be_bytes() else {
                return Err(damaged("a stream does not start with BZh"));
            };
            self.stream = Some(Stream { block_bytes: usize::from(level - b'0') * LEVEL_BYTES, checksum: 0 });
            return Ok(());
        };
        let mut start = *bits;
        let (mark, checksum) = (u64::from(bits.take(16)) << 32 | u64::from(bits.take(32)), bits.take(32));
        if mark == END_MARK && checksum == stream.checksum {
            self.stream = None;
            bits.skip_to_byte();
            return Ok(());
        } else if mark != BLOCK_MARK {
            return Err(damaged("a block is missing"));
        }
        stream.checksum = stream.checksum.rotate_left(1) ^ checksum;
        let is_randomized = bits.take(1) == 1;
        self.sorted.read(bits, stream.block_bytes)?;
        let mut text = std::mem::take(&mut self.text).into_inner();
        text.clear();
        if is_randomized {
            bzip2::bufread::BzDecoder::new(&alone(&mut start, bits.at(), checksum)[..]).read_to_end(&mut text)?;
        } else {
            expand_runs(self.unsorter.unsort(&mut self.sorted), &mut text);
        }
        if checksum_of(&text) != checksum {
            return Err(damaged("a block's checksum is wrong"));
        }
        self.text = Cursor::new(text);
        Ok(())
    }
}

impl<R: Read> Read for Reader<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.text.fill_buf()?.is_empty() {
            self.top_up()?;
            if self.stream.is_none() && self.used == 8 * self.packed.len() {
                break;
            }
            let packed = std::mem::take(&mut self.packed);
            let mut bits = Bits::new(&packed, self.used);
            let (outcome, end) = (self.advance(&mut bits), bits.at());
            self.packed = packed;
            if end > 8 * self.packed.len() {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            outcome?;
            self.used = end;
        }
        self.text.read(out)
    }
}

fn damaged(what: &'static str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, what)
}

/// A stream of just the block from `bits` up to the bit `end`, for the library. Only Hadoop still randomizes a block,
/// and only one that is very repetitive.
fn alone(bits: &mut Bits<'_>, end: usize, checksum: u32) -> Vec<u8> {
    let trailer = (u128::from(END_MARK) << 32 | u128::from(checksum)) << 48;
    let block = (bits.at()..end).map(|_| bits.take(1) == 1);
    let all: Vec<_> = block.chain((0..80).map(|at| trailer << at >> 127 == 1)).collect();
    let byte = |bits: &[bool]| bits.iter().zip(0..).map(|(&bit, at)| u8::from(bit) << (7 - at)).sum::<u8>();
    b"BZh9".iter().copied().chain(all.chunks(8).map(byte)).collect()
}

/// After four equal bytes comes the number of further ones.
fn expand_runs(mut bytes: &[u8], text: &mut Vec<u8>) {
    text.reserve(bytes.len());
    while let Some(start) = first_run(bytes) {
        let (plain, rest) = bytes.split_at(start + 4);
        text.extend_from_slice(plain);
        let (&more, rest) = rest.split_first().unwrap_or((&0, rest));
        text.resize(text.len() + usize::from(more), plain[start]);
        bytes = rest;
    }
    text.extend_from_slice(bytes);
}

fn first_run(bytes: &[u8]) -> Option<usize> {
    const STEP: usize = 32;
    let is_run = |at: usize, b: &[u8]| (b[at] == b[at + 1]) & (b[at] == b[at + 2]) & (b[at] == b[at + 3]);
    let mut start = 0;
    while let Some(window) = bytes[start..].first_chunk::<{ STEP + 3 }>()
        && !(0..STEP).fold(false, |any, at| any | is_run(at, window))
    {
        start += STEP;
    }
    (start..bytes.len().saturating_sub(3)).find(|&at| is_run(at, bytes))
}

/// It is the usual CRC-32 with the bits of each byte, and of the result, in the other order.
fn checksum_of(text: &[u8]) -> u32 {
    let (mut hasher, mut mirrored) = (crc32fast::Hasher::new(), [0; 4096]);
    for piece in text.chunks(mirrored.len()) {
        skep_simd::widely(|| mirrored.iter_mut().zip(piece).for_each(|(to, from)| *to = from.reverse_bits()));
        hasher.update(&mirrored[..piece.len()]);
    }
    hasher.finalize().reverse_bits()
}
