//! Text from outside the catalog.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use skep_text::{Input, ReadOptions, Report, Source, TextScan};

use super::share::part_name;
use crate::Result;

/// A stream may bring any amount.
const STREAM_BYTES: u64 = 1 << 30;

/// One pass over text, with checksums. A clone is a handle on the same pass.
#[derive(Clone)]
pub struct TextPass {
    pub(super) scan: TextScan,
    pub(super) files: Vec<TextFile>,
    /// Whether only this process can read it.
    pub(super) is_private: bool,
    /// The size of the text, if it is known.
    pub(super) size: Option<u64>,
    pub(crate) options: ReadOptions,
}

impl TextPass {
    /// Reads `files` and then `streams`. Only a pass without streams can run on a cluster.
    pub fn new(files: Vec<TextFile>, streams: Vec<Input>, options: ReadOptions) -> Result<Self> {
        let size = streams.is_empty().then(|| files.iter().map(|file| file.size).sum());
        let inputs = files.iter().map(|file| file.input(None)).chain(streams).collect();
        Ok(Self { scan: TextScan::new(inputs, options.clone())?, files, is_private: size.is_none(), size, options })
    }

    /// Keeps it in this process even if there is a cluster, which is worth a warning only if its `size` is unknown.
    #[must_use]
    pub fn private(self, size: Option<u64>) -> Self {
        Self { is_private: true, size, ..self }
    }

    /// What has become of the lines, wherever they were read.
    pub fn report(&self) -> Report {
        self.scan.report()
    }

    pub(super) fn bytes(&self) -> u64 {
        self.size.unwrap_or(STREAM_BYTES)
    }
}

/// A file that any process can read, from where an earlier pass ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TextFile {
    /// For messages, and to tell its codec by.
    pub name: String,
    /// An absolute path.
    pub path: PathBuf,
    /// Reading fails if rotation has given the path to another file.
    pub inode: u64,
    /// Its size when it was found.
    pub size: u64,
    /// Whether to leave unread what has been added since.
    pub ends_at_size: bool,
    /// As for [`Input::resume`].
    pub read_before: (u64, u64),
    /// As for [`Input::whole_lines_only`].
    pub whole_lines_only: bool,
}

impl TextFile {
    /// Opens the file at `path` if it still is the one with `inode`.
    pub fn open(path: &std::path::Path, inode: u64) -> io::Result<File> {
        match File::open(path)? {
            file if file.metadata()?.ino() == inode => Ok(file),
            _ => Err(io::Error::other("it was replaced while it was being read\nhelp: run the command again")),
        }
    }

    /// The bytes that are left to read. Of a compressed file, that is no more than a guess.
    pub(super) fn extent(&self) -> Range<u64> {
        self.read_before.0.min(self.size)..self.size
    }

    pub(super) fn input(&self, part: Option<Range<u64>>) -> Input {
        let (path, inode, (bytes, lines)) = (self.path.clone(), self.inode, self.read_before);
        let input =
            Input::new(part_name(&self.name, part.as_ref(), bytes), move || Self::open(&path, inode).map(Source::File))
                .resume(bytes, lines)
                .up_to(if self.ends_at_size { self.size } else { u64::MAX })
                .whole_lines_only(self.whole_lines_only)
                .checksummed();
        part.into_iter().fold(input, |input, part| input.part(part, self.size))
    }
}
