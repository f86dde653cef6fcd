//! The compressed bytes, with enough of them at hand that no step has to stop for more.

use std::io::{self, ErrorKind, Read};

/// More than a block's header can take.
const AHEAD: usize = 1024;
const MOST_READ: usize = 128 << 10;

/// A place in some bytes, whose lowest bits come first.
#[derive(Default)]
pub(super) struct Bits {
    /// At the end of the file, zeros follow.
    pub bytes: Vec<u8>,
    /// How many bytes are the file's.
    length: usize,
    /// How many bits are used up.
    pub at: usize,
}

impl Bits {
    /// The next 57 bits or more.
    pub fn peek(&self) -> u64 {
        let word = self.bytes.get(self.at / 8..).and_then(<[u8]>::first_chunk);
        u64::from_le_bytes(word.copied().unwrap_or_default()) >> (self.at % 8)
    }

    /// Up to 32 bits.
    #[expect(clippy::cast_possible_truncation, reason = "at most 32 bits are left")]
    pub fn take(&mut self, count: u32) -> u32 {
        let value = self.peek() & ((1 << count) - 1);
        self.at += count as usize;
        value as u32
    }

    pub fn skip_to_byte(&mut self) {
        self.at = self.at.next_multiple_of(8);
    }

    pub fn is_used_up(&self) -> bool {
        self.at == 8 * self.length
    }
}

pub(super) struct Source<R> {
    file: R,
    has_ended: bool,
    pub bits: Bits,
}

impl<R: Read> Source<R> {
    pub fn new(file: R) -> Self {
        Self { file, has_ended: false, bits: Bits::default() }
    }

    /// Reads little at first, as many callers want only the start.
    pub fn top_up(&mut self) -> io::Result<()> {
        let Bits { bytes, length, at } = &mut self.bits;
        if self.has_ended || *at / 8 + AHEAD <= *length {
            return Ok(());
        }
        let wanted = (4 * *length).clamp(4 * AHEAD, MOST_READ);
        bytes.drain(..*at / 8);
        bytes.reserve(wanted);
        let read = self.file.by_ref().take(wanted as u64).read_to_end(bytes);
        (*at, *length) = (*at % 8, bytes.len());
        self.has_ended = read? < wanted;
        bytes.resize(*length + if self.has_ended { AHEAD } else { 0 }, 0);
        Ok(())
    }

    /// Fails if more has been taken than the file has.
    pub fn check_end(&self) -> io::Result<()> {
        if self.bits.at > 8 * self.bits.length { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }

    pub fn byte(&mut self) -> io::Result<u32> {
        self.check_end().and_then(|()| self.top_up()).map(|()| self.bits.take(8))
    }

    pub fn pass(&mut self, bytes: u32) -> io::Result<()> {
        (0..bytes).try_for_each(|_| self.byte().map(drop))
    }

    /// Takes as many bytes as are at hand, up to `most`.
    pub fn bytes(&mut self, most: usize) -> &[u8] {
        let rest = &self.bits.bytes[self.bits.at / 8..];
        let taken = &rest[..most.min(rest.len())];
        self.bits.at += 8 * taken.len();
        taken
    }
}
