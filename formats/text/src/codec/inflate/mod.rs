//! Reads gzip and zlib streams.
//!
//! One thread must inflate a file, so this sets the pace of its load. zlib's ports are much slower, and libdeflate
//! cannot give a text piece by piece.

mod codes;
mod source;
#[cfg(test)]
mod tests;
mod window;

use std::io::{self, ErrorKind, Read};

use codes::Codes;
use source::Source;
use window::Window;

/// What is around the blocks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wrapper {
    Gzip,
    Zlib,
}

/// Reads streams that follow one another.
pub(super) struct Reader<R> {
    source: Source<R>,
    window: Window,
    codes: Box<Codes>,
    wrapper: Wrapper,
    state: State,
    is_last_block: bool,
    /// Of the stream's text so far.
    crc: crc32fast::Hasher,
    adler: libdeflater::Adler32,
    length: u64,
}

#[derive(Clone, Copy)]
enum State {
    BeforeStream,
    BeforeBlock,
    /// With the bytes that are left.
    Stored(usize),
    Coded,
}

impl<R: Read> Reader<R> {
    pub fn new(file: R, wrapper: Wrapper) -> Self {
        let (window, codes, crc, length) = Default::default();
        let (source, adler) = (Source::new(file), libdeflater::Adler32::new());
        Self { source, window, codes, wrapper, state: State::BeforeStream, is_last_block: false, crc, adler, length }
    }

    /// Takes a header, a trailer, or enough of a block for about `wanted` bytes.
    fn advance(&mut self, wanted: usize) -> io::Result<State> {
        match self.state {
            State::BeforeStream => self.start_stream().map(|()| State::BeforeBlock),
            State::BeforeBlock if self.is_last_block => self.end_stream().map(|()| State::BeforeStream),
            State::BeforeBlock => self.start_block(),
            State::Stored(0) => Ok(State::BeforeBlock),
            State::Stored(left) => Ok(State::Stored(left - self.window.store(self.source.bytes(left)))),
            State::Coded => {
                let has_ended = self.window.decode(&mut self.source.bits, &self.codes, wanted)?;
                Ok(if has_ended { State::BeforeBlock } else { State::Coded })
            }
        }
    }

    fn start_stream(&mut self) -> io::Result<()> {
        (self.crc, self.adler) = (crc32fast::Hasher::new(), libdeflater::Adler32::new());
        (self.length, self.is_last_block) = (0, false);
        self.window.forget();
        let start = self.source.bits.take(16);
        match self.wrapper {
            Wrapper::Gzip if start == 0x8b1f && self.source.bits.take(8) == 8 => self.pass_gzip_header(),
            // The method is deflate, without a dictionary.
            Wrapper::Zlib if start & 0x208f == 8 && ((start & 0xff) << 8 | start >> 8).is_multiple_of(31) => Ok(()),
            _ => Err(damaged("a stream has no valid header")),
        }
    }

    fn pass_gzip_header(&mut self) -> io::Result<()> {
        let (source, [checked, extra, name, comment]) = (&mut self.source, [2, 4, 8, 16]);
        let flags = source.bits.take(8);
        if flags >= 32 {
            return Err(damaged("a stream has no valid header"));
        }
        source.pass(6)?;
        if flags & extra != 0 {
            let length = source.bits.take(16);
            source.pass(length)?;
        }
        for _ in [name, comment].iter().filter(|&text| flags & text != 0) {
            while source.byte()? != 0 {}
        }
        source.pass(flags & checked)
    }

    fn end_stream(&mut self) -> io::Result<()> {
        let bits = &mut self.source.bits;
        bits.skip_to_byte();
        let sum = bits.take(32);
        let is_right = match self.wrapper {
            Wrapper::Gzip => (sum, bits.take(32).into()) == (self.crc.clone().finalize(), self.length % (1 << 32)),
            Wrapper::Zlib => sum.swap_bytes() == self.adler.sum(),
        };
        if is_right { Ok(()) } else { Err(damaged("the checksum is wrong")) }
    }

    fn start_block(&mut self) -> io::Result<State> {
        let bits = &mut self.source.bits;
        self.is_last_block = bits.take(1) == 1;
        match bits.take(2) {
            0 => {
                bits.skip_to_byte();
                let (length, inverse) = (bits.take(16), bits.take(16));
                let is_right = length ^ inverse == 0xffff;
                if is_right { Ok(State::Stored(length as usize)) } else { Err(damaged("a block's length is wrong")) }
            }
            1 => self.codes.fix().map(|()| State::Coded),
            2 => self.codes.read(bits).map(|()| State::Coded),
            _ => Err(damaged("a block is of no known kind")),
        }
    }
}

impl<R: Read> Read for Reader<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.window.fresh().is_empty() {
            self.source.top_up()?;
            if matches!(self.state, State::BeforeStream) && self.source.bits.is_used_up() {
                break;
            }
            let state = self.advance(out.len());
            self.state = self.source.check_end().and(state)?;
            let text = self.window.fresh();
            self.length += text.len() as u64;
            if self.wrapper == Wrapper::Gzip { self.crc.update(text) } else { self.adler.update(text) }
        }
        Ok(self.window.give(out))
    }
}

fn damaged(what: &'static str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, what)
}
