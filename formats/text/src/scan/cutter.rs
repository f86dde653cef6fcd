//! Takes the blocks of one input, in order.
//!
//! Only one thread at a time can do so. For a plain file it therefore just peeks for the end of a line, and leaves the
//! reading to be done in parallel.

use std::io::{self, Read, Seek};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use skep_types::file::OpenFile;

use super::framer::{Frame, Framer};
use super::part;
use super::utf16::{self, Utf16Reader};
use crate::codec::{self, Codec};
use crate::parse::{Block, PADDING};
use crate::{Charset, Input, Source, lines};

const PEEK_BYTES: usize = 4096;

pub(super) struct Cutter {
    bytes: Bytes,
    framer: Framer,
    checksummed: bool,
    progress: Arc<AtomicU64>,
}

enum Bytes {
    Plain { file: Arc<OpenFile>, at: u64, end: u64 },
    Stream { reader: Box<dyn Read + Send>, carried: Vec<u8>, ended: bool, from_utf16: bool },
}

/// A block that is one thread's alone, but perhaps still on disk.
pub(super) struct Claim {
    frame: Frame,
    buffer: Vec<u8>,
    unread: Option<(Arc<OpenFile>, u64)>,
    checksummed: bool,
}

impl Claim {
    pub fn is_last(&self) -> bool {
        self.frame.last
    }

    /// Whether it holds no memory yet.
    pub fn is_on_disk(&self) -> bool {
        self.unread.is_some()
    }

    pub fn memory(&self) -> usize {
        self.buffer.len()
    }

    /// Uses `spare` if the block is still on disk.
    pub fn read(mut self, spare: Vec<u8>) -> io::Result<Block> {
        if let Some((file, at)) = self.unread {
            self.buffer = spare;
            file.read_exact_at(room(&mut self.buffer, self.frame.used), at).map_err(|error| match error.kind() {
                io::ErrorKind::UnexpectedEof => io::Error::new(error.kind(), "it shrank while it was being read"),
                _ => error,
            })?;
        }
        if self.checksummed {
            self.frame.counts.checksum = crc32fast::hash(&self.buffer[..self.frame.used]);
        }
        Ok(self.frame.into_block(self.buffer))
    }
}

impl Cutter {
    pub fn open(input: Input, mut framer: Framer, progress: Arc<AtomicU64>) -> io::Result<Self> {
        framer.whole_lines_only = input.whole_lines_only;
        if input.skip_bytes > 0 {
            framer.resume(input.skip_lines);
        }
        let packed: Box<dyn Read + Send> = match (input.open)()? {
            Source::File(mut file) if file.is_regular()? => {
                file.modified().into_iter().for_each(|time| framer.written_at(time));
                let mut head = [0; codec::HEAD_BYTES];
                let head = fill(&mut head, |out, done| file.read_at(out, done as u64)).map(|length| &head[..length])?;
                let charset = Charset::from_mark(head).unwrap_or(framer.charset);
                if Codec::detect(&input.name, head)?.is_none() && charset.utf16().is_none() {
                    framer.charset = charset;
                    file.rewind()?;
                    framer.recall((&file).take(input.skip_bytes))?;
                    progress.fetch_add(input.skip_bytes, Ordering::Relaxed);
                    let lines = match input.part {
                        Some((range, size)) => part::lines(&file, range, size, input.skip_bytes, &mut framer)?,
                        None => input.skip_bytes..u64::MAX,
                    };
                    let (at, end) = (lines.start, lines.end.min(input.length).max(lines.start));
                    return Ok(Self {
                        bytes: Bytes::Plain { file: Arc::new(file), at, end },
                        framer,
                        checksummed: input.checksummed,
                        progress,
                    });
                }
                file.rewind()?;
                Box::new(file)
            }
            Source::File(pipe) => Box::new(pipe),
            Source::Stream(reader) => reader,
        };
        if input.part.is_some() {
            return Err(io::Error::other("it cannot be read in parts"));
        }
        let packed = Metered { reader: Box::new(packed.take(input.length)), progress: Arc::clone(&progress) };
        let mut reader = codec::decompress(&input.name, packed)?;
        let head = codec::read_head(&mut reader)?;
        framer.charset = Charset::from_mark(&head).unwrap_or(framer.charset);
        let mut reader: Box<dyn Read + Send> = Box::new(io::Cursor::new(head).chain(reader));
        let mut earlier = reader.by_ref().take(input.skip_bytes);
        framer.recall(&mut earlier)?;
        io::copy(&mut earlier, &mut io::sink())?;
        let utf16 = framer.charset.utf16();
        if let Some(encoding) = utf16 {
            (reader, framer.charset) =
                (Box::new(Utf16Reader::new(reader, encoding, input.whole_lines_only)), Charset::default());
        }
        let bytes = Bytes::Stream { reader, carried: Vec::new(), ended: false, from_utf16: utf16.is_some() };
        Ok(Self { bytes, framer, checksummed: input.checksummed, progress })
    }

    pub fn is_stream(&self) -> bool {
        matches!(self.bytes, Bytes::Stream { .. })
    }

    /// The next block, which takes `spare` if it has to be read now.
    pub fn claim(&mut self, spare: &mut Vec<u8>) -> io::Result<Claim> {
        let (framer, mut buffer) = (&mut self.framer, Vec::new());
        match &mut self.bytes {
            Bytes::Plain { file, at, end } => {
                let start = *at;
                let (frame, unread) = match peek_for_cut(file, start..*end, framer)? {
                    Some(length) => (framer.plain_frame(length), Some((Arc::clone(file), start))),
                    None => {
                        buffer = std::mem::take(spare);
                        (frame_within(file, start..*end, framer, &mut buffer)?, None)
                    }
                };
                *at += frame.used as u64;
                self.progress.fetch_add(frame.used as u64 + frame.counts.unread, Ordering::Relaxed);
                Ok(Claim { frame, buffer, unread, checksummed: self.checksummed })
            }
            Bytes::Stream { reader, carried, ended, from_utf16 } => {
                buffer = std::mem::take(spare);
                room(&mut buffer, carried.len()).copy_from_slice(carried);
                // A terminal would wait for more after the end of its input.
                let read = |out: &mut [u8], _| {
                    if *ended { Ok(0) } else { reader.read(out).inspect(|&count| *ended = count == 0) }
                };
                let (mut frame, filled) = read_frame(framer, &mut buffer, carried.len(), read)?;
                carried.clear();
                carried.extend_from_slice(&buffer[frame.used..filled]);
                if *from_utf16 {
                    frame.counts.bytes = utf16::original_length(&buffer[..frame.used]);
                    frame.counts.unread = if frame.last { utf16::original_length(carried) } else { 0 };
                }
                Ok(Claim { frame, buffer, unread: None, checksummed: self.checksummed })
            }
        }
    }
}

/// Reads the block that `range` starts with.
pub(super) fn frame_within(
    file: &OpenFile,
    range: Range<u64>,
    framer: &mut Framer,
    buffer: &mut Vec<u8>,
) -> io::Result<Frame> {
    let read = |out: &mut [u8], done: usize| {
        let at = range.start + done as u64;
        let length = usize::try_from(range.end - at).map_or(out.len(), |left| left.min(out.len()));
        file.read_at(&mut out[..length], at)
    };
    Ok(read_frame(framer, buffer, 0, read)?.0)
}

/// The length of the block that `range` starts with, if a look at its last bytes can tell.
fn peek_for_cut(file: &OpenFile, Range { start, end }: Range<u64>, framer: &Framer) -> io::Result<Option<usize>> {
    // A remote file is fetched ahead of one reader that goes through it in order.
    if file.is_remote() || !framer.cuts_anywhere() || end - start < framer.block_bytes as u64 {
        return Ok(None);
    }
    let mut window = [0; PEEK_BYTES];
    let window = &mut window[..PEEK_BYTES.min(framer.block_bytes)];
    let before = framer.block_bytes - window.len();
    let length = file.read_at(window, start + before as u64)?;
    Ok(Some(lines::complete(&window[..length])).filter(|&complete| complete > 0).map(|complete| before + complete))
}

/// Reads on after the `filled` bytes of `buffer` until they hold a block. Returns it, and how much is filled.
fn read_frame(
    framer: &mut Framer,
    buffer: &mut Vec<u8>,
    mut filled: usize,
    mut read: impl FnMut(&mut [u8], usize) -> io::Result<usize>,
) -> io::Result<(Frame, usize)> {
    let mut wanted = framer.block_bytes.max(filled);
    loop {
        filled += fill(&mut room(buffer, wanted)[filled..], |out, done| read(out, filled + done))?;
        if let Some(frame) = framer.frame(&buffer[..filled], filled < wanted) {
            return Ok((frame, filled));
        }
        wanted = framer.grown(filled);
    }
}

/// Fills `out` unless the input ends first. `read` is told how much is done.
fn fill(out: &mut [u8], mut read: impl FnMut(&mut [u8], usize) -> io::Result<usize>) -> io::Result<usize> {
    let mut done = 0;
    while done < out.len() {
        match read(&mut out[done..], done) {
            Ok(0) => break,
            Ok(count) => done += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(done)
}

/// The first `length` bytes of `buffer`, which never shrinks, so that reusing it needs no zeroing.
fn room(buffer: &mut Vec<u8>, length: usize) -> &mut [u8] {
    if buffer.len() < length + PADDING {
        buffer.reserve_exact(length + PADDING - buffer.len());
        buffer.resize(length + PADDING, 0);
    }
    &mut buffer[..length]
}

struct Metered {
    reader: Box<dyn Read + Send>,
    progress: Arc<AtomicU64>,
}

impl Read for Metered {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(out)?;
        self.progress.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}
