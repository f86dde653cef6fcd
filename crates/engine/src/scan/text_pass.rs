//! Text from outside the catalog.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use skep_store::{FoundFile, Stores};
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
    pub(super) stores: Stores,
    /// Whether only this process can read it.
    pub(super) is_private: bool,
    /// The size of the text, if it is known.
    pub(super) size: Option<u64>,
    pub(crate) options: ReadOptions,
}

impl TextPass {
    /// Reads `files` and then `streams`. Only a pass without streams can run on a cluster.
    pub fn new(stores: &Stores, files: Vec<TextFile>, streams: Vec<Input>, options: ReadOptions) -> Result<Self> {
        let size = streams.is_empty().then(|| files.iter().map(|file| file.found.size).sum());
        let inputs = files.iter().map(|file| file.input(stores, None)).chain(streams).collect();
        Ok(Self {
            scan: TextScan::new(inputs, options.clone())?,
            files,
            stores: stores.clone(),
            is_private: size.is_none(),
            size,
            options,
        })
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
    /// Reading fails if rotation has given its path to another file.
    pub found: FoundFile,
    /// Whether to leave unread what has been added since.
    pub ends_at_size: bool,
    /// As for [`Input::resume`].
    pub read_before: (u64, u64),
    /// As for [`Input::whole_lines_only`].
    pub whole_lines_only: bool,
}

impl TextFile {
    /// The bytes that are left to read. Of a compressed file, that is no more than a guess.
    pub(super) fn extent(&self) -> Range<u64> {
        self.read_before.0.min(self.found.size)..self.found.size
    }

    pub(super) fn input(&self, stores: &Stores, part: Option<Range<u64>>) -> Input {
        let (found, stores, (bytes, lines)) = (self.found.clone(), stores.clone(), self.read_before);
        let input =
            Input::new(part_name(&self.name, part.as_ref(), bytes), move || found.open(&stores).map(Source::File))
                .resume(bytes, lines)
                .up_to(if self.ends_at_size { self.found.size } else { u64::MAX })
                .whole_lines_only(self.whole_lines_only)
                .checksummed();
        part.into_iter().fold(input, |input, part| input.part(part, self.found.size))
    }
}
