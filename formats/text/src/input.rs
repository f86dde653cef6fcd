//! The things to read.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::PathBuf;

use skep_types::file::OpenFile;

/// An opened input. Either kind may be compressed.
pub enum Source {
    /// Read from its start, and if it is a regular file, by many threads at once.
    File(OpenFile),
    /// Read in order.
    Stream(Box<dyn Read + Send>),
}

/// A text to read, which is opened only when its turn comes.
pub struct Input {
    pub(crate) name: String,
    pub(crate) open: Box<dyn FnOnce() -> io::Result<Source> + Send>,
    pub(crate) skip_bytes: u64,
    pub(crate) skip_lines: u64,
    pub(crate) whole_lines_only: bool,
    pub(crate) checksummed: bool,
    pub(crate) length: u64,
    /// The bytes to read, and the size of the whole.
    pub(crate) part: Option<(Range<u64>, u64)>,
}

impl Input {
    /// An input that messages call `name`. The name's ending identifies the codecs that have no signature:
    /// `.deflate`, `.snappy` and `.lz4`.
    pub fn new(name: impl Into<String>, open: impl FnOnce() -> io::Result<Source> + Send + 'static) -> Self {
        Self {
            name: name.into(),
            open: Box::new(open),
            skip_bytes: 0,
            skip_lines: 0,
            whole_lines_only: false,
            checksummed: false,
            length: u64::MAX,
            part: None,
        }
    }

    /// The file at `path`.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self::new(path.display().to_string(), move || File::open(path).map(|file| Source::File(file.into())))
    }

    /// What `reader` gives, such as standard input.
    pub fn stream(name: impl Into<String>, reader: impl Read + Send + 'static) -> Self {
        Self::new(name, move || Ok(Source::Stream(Box::new(reader))))
    }

    /// Starts after the `bytes` (decompressed) and `lines` that earlier scans [counted](crate::Counts).
    #[must_use]
    pub fn resume(self, bytes: u64, lines: u64) -> Self {
        Self { skip_bytes: bytes, skip_lines: lines, ..self }
    }

    /// Whether to leave a last line unread if it has no end, as its writer may still be busy with it.
    #[must_use]
    pub fn whole_lines_only(self, whole_lines_only: bool) -> Self {
        Self { whole_lines_only, ..self }
    }

    /// Asks for [`Counts::checksum`](crate::Counts::checksum), which costs little while a block is in the cache.
    #[must_use]
    pub fn checksummed(self) -> Self {
        Self { checksummed: true, ..self }
    }

    /// Reads the input as if it ended after `length` bytes, before decompression.
    #[must_use]
    pub fn up_to(self, length: u64) -> Self {
        Self { length, ..self }
    }

    /// Reads only the lines that fall to `range` of a file of `size` bytes, which must be
    /// [divisible](Self::is_divisible). Ranges that adjoin give every line once, and each numbers its own from the start.
    #[must_use]
    pub fn part(self, range: Range<u64>, size: u64) -> Self {
        Self { part: Some((range, size)), ..self }
    }

    /// The name for messages.
    pub fn name(&self) -> &str {
        &self.name
    }
}
