//! Divides a plain file among scans that do not know of each other.
//!
//! Two neighbours move the offset between them to the same line start, so each line is read once.

use std::io;
use std::ops::Range;

use skep_types::file::OpenFile;

use super::cutter::frame_within;
use super::framer::Framer;
use crate::parse::records;
use crate::{Charset, Codec, Error, Input, Layout, LogFormat, Result, Source, TextFormat};

const WINDOW_BYTES: usize = 64 << 10;

impl Input {
    /// Whether it can be read in [parts](Self::part): a file that is not compressed, and in which any LF ends a record.
    pub fn is_divisible(self, format: &TextFormat) -> Result<bool> {
        let records_are_lines = match format.layout {
            Layout::Csv(_) | Layout::Log(LogFormat::W3c) => false,
            Layout::Log(log) => records::starts_record(log).is_none(),
            Layout::Delimited(_) | Layout::Regex(_) | Layout::Json(_) => true,
        };
        if !records_are_lines || format.footer_lines > 0 {
            return Ok(false);
        }
        let Self { name, open, .. } = self;
        let look = || {
            let Source::File(file) = open()? else { return Ok(false) };
            let mut head = vec![0; WINDOW_BYTES];
            let length = file.read_at(&mut head, 0)?;
            head.truncate(length);
            let charset = Charset::from_mark(&head).unwrap_or(format.charset);
            Ok(Codec::detect(&name, &head)?.is_none() && charset.utf16().is_none() && head.contains(&b'\n'))
        };
        look().map_err(|cause| Error::Read { input: name.clone(), cause })
    }
}

/// The lines that fall to `range` of a file of `size` bytes whose reading starts at `first`. Those of the last part go
/// on to wherever the file ends by then. For all parts but the first, `framer` is taken past the headers.
pub(super) fn lines(
    file: &OpenFile,
    range: Range<u64>,
    size: u64,
    first: u64,
    framer: &mut Framer,
) -> io::Result<Range<u64>> {
    let (mut later, mut body, mut buffer) = (framer.clone(), first, Vec::new());
    while !later.is_past_headers() && body < size {
        let frame = frame_within(file, body..size, &mut later, &mut buffer)?;
        body = if frame.last { size } else { body + frame.used as u64 };
    }
    let boundary = |offset: u64| next_line(file, offset.max(body)..size);
    let end = boundary(range.end)?.unwrap_or(u64::MAX);
    if range.start <= first {
        return Ok(first..end);
    }
    *framer = later;
    Ok(boundary(range.start)?.map_or(size..size, |start| start..end))
}

/// The place after the first LF in `range`, unless that is its end.
fn next_line(file: &OpenFile, mut range: Range<u64>) -> io::Result<Option<u64>> {
    let mut window = vec![0; WINDOW_BYTES];
    while !range.is_empty() {
        let length = file.read_at(&mut window, range.start)?;
        match memchr::memchr(b'\n', &window[..length]) {
            Some(found) => return Ok(Some(range.start + found as u64 + 1).filter(|&next| next < range.end)),
            None if length == 0 => break,
            None => range.start += length as u64,
        }
    }
    Ok(None)
}
