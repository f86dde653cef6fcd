//! Reads a range of the file a block at a time, so that memory does not grow with the stripe.

use std::ops::Range;
use std::sync::Arc;

use orc_rust::proto::CompressionKind;
use skep_types::file::OpenFile;
use skep_types::read::Cause;

use super::shared::SharedBlocks;
use crate::bitpack::SLACK;
use crate::compression::{HEADER_BYTES, decompress};

/// The least that is asked of the operating system at once.
const READ_BYTES: usize = 64 << 10;

/// An open file, and how its streams are compressed.
pub struct Source {
    pub file: OpenFile,
    pub compression: CompressionKind,
    pub block_bytes: usize,
    pub shared: SharedBlocks,
}

/// What is left of one entry of a row index. Each stream of the column takes its numbers in turn.
pub struct Positions<'a>(pub &'a [u64]);

impl Positions<'_> {
    pub fn take(&mut self) -> Result<usize, Cause> {
        let position = self.0.split_off_first().and_then(|&position| position.try_into().ok());
        position.ok_or_else(|| Cause::damaged("a row index is incomplete"))
    }
}

#[cold]
pub fn ends_early() -> Cause {
    Cause::damaged("a stream ends before its last value")
}

/// Bytes of which those in `start..end` are yet to be used. More follow them, so that decoders may read whole words.
#[derive(Default)]
struct Window {
    bytes: Vec<u8>,
    start: usize,
    end: usize,
}

impl Window {
    fn len(&self) -> usize {
        self.end - self.start
    }

    /// Drops what has been used, and lets `write` add to the rest.
    fn append<T>(&mut self, write: impl FnOnce(&mut Vec<u8>) -> T) -> T {
        self.bytes.truncate(self.end);
        self.bytes.drain(..self.start);
        let result = write(&mut self.bytes);
        (self.start, self.end) = (0, self.bytes.len());
        if self.bytes.capacity() < self.end + SLACK {
            self.bytes.reserve_exact(SLACK + self.end / 32);
        }
        self.bytes.extend_from_slice(&[0; SLACK]);
        result
    }

    /// Appends up to `count` bytes from the front of `unread`.
    fn load(&mut self, file: &OpenFile, unread: &mut Range<u64>, count: usize) -> Result<(), Cause> {
        let count = count.min((unread.end - unread.start).try_into().unwrap_or(usize::MAX));
        self.append(|bytes| {
            let start = bytes.len();
            bytes.reserve_exact(count + SLACK);
            bytes.resize(start + count, 0);
            file.read_exact_at(&mut bytes[start..], unread.start)
        })?;
        unread.start += count as u64;
        Ok(())
    }
}

pub struct InStream {
    source: Arc<Source>,
    range: Range<u64>,
    unread: Range<u64>,
    packed: Window,
    plain: Window,
}

impl InStream {
    /// `range` lies within the file.
    pub fn new(source: &Arc<Source>, range: Range<u64>) -> Self {
        let (packed, plain) = Default::default();
        Self { source: source.clone(), unread: range.clone(), range, packed, plain }
    }

    /// Makes `wanted` bytes available, or all that are left. Returns them with [`SLACK`] after them, and their number.
    #[inline]
    pub fn peek(&mut self, wanted: usize) -> Result<(&[u8], usize), Cause> {
        while self.plain.len() < wanted && !(self.unread.is_empty() && self.packed.len() == 0) {
            self.next_block(false)?;
        }
        Ok((&self.plain.bytes[self.plain.start..], self.plain.len()))
    }

    /// Passes over bytes that [`peek`](Self::peek) made available.
    #[inline]
    pub fn consume(&mut self, count: usize) {
        self.plain.start += count;
    }

    /// Hands `count` items of `N` bytes to `take`, in pieces. Nothing is allocated for items that are not there.
    pub fn read<const N: usize>(&mut self, mut count: usize, mut take: impl FnMut(&[[u8; N]])) -> Result<(), Cause> {
        while count > 0 {
            let (bytes, available) = self.peek(N)?;
            let items = count.min(available / N);
            if items == 0 {
                return Err(ends_early());
            }
            take(bytes[..items * N].as_chunks().0);
            self.consume(items * N);
            count -= items;
        }
        Ok(())
    }

    /// All of the stream, which holds a footer or an index.
    pub fn read_message(mut self) -> Result<Vec<u8>, Cause> {
        const LIMIT: usize = 1 << 30;
        let mut message = Vec::new();
        while let (bytes, count @ 1..) = self.peek(1)? {
            message.extend_from_slice(&bytes[..count]);
            self.consume(count);
            if message.len() > LIMIT {
                return Err(Cause::Unsupported("a footer or index of more than 1 GiB".into()));
            }
        }
        Ok(message)
    }

    pub fn seek(&mut self, positions: &mut Positions) -> Result<(), Cause> {
        let start = self.range.start.saturating_add(positions.take()? as u64);
        if start > self.range.end {
            return Err(ends_early());
        }
        self.unread.start = start;
        (self.packed.start, self.plain.start) = (self.packed.end, self.plain.end);
        if self.source.compression == CompressionKind::None {
            return Ok(());
        }
        let skipped = positions.take()?;
        if skipped > 0 {
            self.next_block(true)?;
        }
        self.read::<1>(skipped, |_| {})
    }

    /// A block that `is_entered` in its middle is shared with whoever reads the rows before.
    fn next_block(&mut self, is_entered: bool) -> Result<(), Cause> {
        if self.source.compression == CompressionKind::None {
            return self.plain.load(&self.source.file, &mut self.unread, READ_BYTES);
        }
        let offset = self.unread.start - self.packed.len() as u64;
        let header = self.take_packed(HEADER_BYTES)?;
        let header = self.packed.bytes[header].iter().rev().fold(0, |header, &byte| header << 8 | usize::from(byte));
        let body = self.take_packed(header / 2)?;
        let body = &self.packed.bytes[body];
        if header % 2 == 1 {
            self.plain.append(|plain| plain.extend_from_slice(body));
            return Ok(());
        }
        let Source { compression, block_bytes, shared, .. } = &*self.source;
        self.plain.append(|plain| {
            if let Some(block) = shared.get(offset) {
                plain.extend_from_slice(&block);
                return Ok(());
            }
            let start = plain.len();
            decompress(*compression, body, *block_bytes, plain)
                .ok_or_else(|| Cause::damaged("a compressed block is invalid"))?;
            if is_entered && *compression == CompressionKind::Zlib {
                shared.keep(offset, &plain[start..]);
            }
            Ok(())
        })
    }

    /// Where the next `count` bytes of the file are in `packed`.
    fn take_packed(&mut self, count: usize) -> Result<Range<usize>, Cause> {
        if self.packed.len() < count {
            let missing = count - self.packed.len() + HEADER_BYTES;
            let wanted = if count < READ_BYTES { READ_BYTES } else { missing };
            self.packed.load(&self.source.file, &mut self.unread, wanted)?;
        }
        if self.packed.len() < count {
            return Err(ends_early());
        }
        self.packed.start += count;
        Ok(self.packed.start - count..self.packed.start)
    }
}
