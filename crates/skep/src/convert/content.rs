//! Reads an input's bytes to recognize it, not to parse it.

use std::io::{self, Read};

use super::sources::Point;

const CHUNK_BYTES: usize = 256 << 10;
/// How much after the header lines makes a probe.
pub(super) const PROBE_BYTES: usize = 2048;
const MAX_PROBE_BYTES: usize = 1 << 20;

pub(super) struct Content {
    reader: Box<dyn Read + Send>,
    /// Read but not yet passed.
    ahead: Vec<u8>,
    ended: bool,
    pub point: Point,
    /// The last byte that was passed.
    last: Option<u8>,
}

pub(super) fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

impl Content {
    pub fn new(reader: Box<dyn Read + Send>, start: Point) -> Self {
        Self { reader, ahead: Vec::new(), ended: false, point: start, last: None }
    }

    /// The next `length` bytes, or all that are left.
    pub fn peek(&mut self, length: usize) -> io::Result<&[u8]> {
        if let Some(lacking) = length.checked_sub(self.ahead.len()).filter(|&lacking| lacking > 0 && !self.ended) {
            self.ahead.reserve(lacking);
            self.ended = self.reader.by_ref().take(lacking as u64).read_to_end(&mut self.ahead)? < lacking;
        }
        Ok(&self.ahead[..length.min(self.ahead.len())])
    }

    /// The next bytes, enough to get past `header_lines`, which many files share, and into the data.
    pub fn probe(&mut self, header_lines: u64) -> io::Result<Vec<u8>> {
        let Some(last) = header_lines.checked_sub(1) else { return Ok(self.peek(PROBE_BYTES)?.to_vec()) };
        let mut length = PROBE_BYTES;
        let header = loop {
            let bytes = self.peek(length)?;
            let mut ends = bytes.iter().enumerate().filter(|&(_, &byte)| byte == b'\n');
            match ends.nth(usize::try_from(last).unwrap_or(usize::MAX)) {
                Some((end, _)) => break end + 1,
                None if bytes.len() < length || length >= MAX_PROBE_BYTES => break 0,
                None => length *= 2,
            }
        };
        Ok(self.peek(header + PROBE_BYTES)?.to_vec())
    }

    /// Moves on to `offset`, or to the end if that comes first.
    pub fn pass_to(&mut self, offset: u64) -> io::Result<()> {
        while self.point.bytes < offset {
            let wanted = usize::try_from(offset - self.point.bytes).map_or(CHUNK_BYTES, |left| left.min(CHUNK_BYTES));
            match self.peek(wanted)?.len() {
                0 => break,
                length => self.pass(length),
            }
        }
        Ok(())
    }

    /// Moves on by so many line ends, or to the end if that comes first.
    pub fn pass_lines(&mut self, mut lines: u64) -> io::Result<()> {
        while lines > 0 && !self.is_at_end()? {
            let text = self.peek(CHUNK_BYTES)?;
            // A CR at the end of the chunk may be half of a CRLF.
            let text = text.strip_suffix(b"\r").filter(|rest| !rest.is_empty()).unwrap_or(text);
            let ends = memchr::memchr2_iter(b'\n', b'\r', text).filter(|&at| !text[at..].starts_with(b"\r\n"));
            let (count, last) = (1..=lines).zip(ends).last().unwrap_or((0, text.len() - 1));
            lines -= count;
            self.pass(last + 1);
        }
        Ok(())
    }

    fn pass(&mut self, length: usize) {
        let mut crc = crc32fast::Hasher::new_with_initial(self.point.crc);
        crc.update(&self.ahead[..length]);
        self.point = Point { bytes: self.point.bytes + length as u64, crc: crc.finalize() };
        self.last = self.ahead[..length].last().copied().or(self.last);
        self.ahead.drain(..length);
    }

    pub fn is_at_end(&mut self) -> io::Result<bool> {
        Ok(self.peek(1)?.is_empty())
    }

    /// Whether the bytes that were passed stop within a line.
    pub fn is_in_line(&self) -> bool {
        self.last.is_some_and(|byte| !is_line_end(byte))
    }

    /// The line end that comes next, if one does and it belongs to the last line that was passed.
    pub fn pending_line_end(&mut self) -> io::Result<&'static [u8]> {
        let (in_line, last) = (self.is_in_line(), self.last);
        Ok(match self.peek(2)? {
            b"\r\n" if in_line => b"\r\n",
            [b'\r', ..] if in_line => b"\r",
            [b'\n', ..] if in_line || last == Some(b'\r') => b"\n",
            _ => b"",
        })
    }

    /// Moves both on for as long as they agree. Returns the lines passed, or `None` if they differ before one ends.
    pub fn pass_together(&mut self, other: &mut Self) -> io::Result<Option<u64>> {
        let mut lines = 0;
        loop {
            let (ours, theirs) = (self.peek(CHUNK_BYTES)?, other.peek(CHUNK_BYTES)?);
            let length = ours.len().min(theirs.len());
            if ours[..length] != theirs[..length] {
                return Ok(None);
            } else if length == 0 {
                return Ok(Some(lines + u64::from(self.is_in_line())));
            }
            lines += ours[..length].iter().filter(|&&byte| byte == b'\n').count() as u64;
            self.pass(length);
            other.pass(length);
        }
    }

    /// All that was not passed.
    pub fn into_reader(self) -> Box<dyn Read + Send> {
        let ahead = io::Cursor::new(self.ahead);
        if self.ended { Box::new(ahead) } else { Box::new(ahead.chain(self.reader)) }
    }
}
