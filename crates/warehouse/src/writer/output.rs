//! The files of one partition, or of one of its buckets, to which all threads add their chunks.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::encoding::{Chunk, Encoding, FileWriter};
use super::sink::Sink;
use crate::commit::{Stage, Staged};
use crate::error::Result;
use crate::model::PartitionValues;

pub(super) struct Output {
    pub values: PartitionValues,
    pub bucket: Option<u32>,
    pub encoding: Arc<Encoding>,
    /// The folder in a bucket to which the files go straight, under unique names.
    folder: Option<PathBuf>,
    files: Mutex<Files>,
    /// The chunks that come after all others, by the place of their worker.
    later: Mutex<BTreeMap<usize, Vec<Chunk>>>,
}

/// A complete file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Closed {
    pub staged: Staged,
    pub size: u64,
    /// The name under which it was uploaded, if it cannot get another.
    pub name: Option<String>,
}

/// How the name of a file starts that is no bucket and no export. The time comes first, so that files are read in the
/// order in which they were written.
pub(super) fn unique_prefix(transaction: &str) -> String {
    format!("part-{:016}-{transaction}", SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_micros())
}

#[derive(Default)]
struct Files {
    open: Option<Box<OpenFile>>,
    closed: Vec<Closed>,
}

struct OpenFile {
    staged: Staged,
    name: Option<String>,
    sink: Sink,
    writer: FileWriter,
}

impl Output {
    pub fn new(values: PartitionValues, bucket: Option<u32>, encoding: Arc<Encoding>, folder: Option<PathBuf>) -> Self {
        Self { values, bucket, encoding, folder, files: Mutex::default(), later: Mutex::default() }
    }

    /// Adds a chunk to the open file, or to a new one if that would pass `file_size`. A bucket is always one file.
    pub fn append(&self, stage: &Arc<Stage>, chunk: Chunk, file_size: u64) -> Result<()> {
        let mut files = self.files.lock();
        let size = files.open.as_ref().map_or(Ok(0), |open| open.sink.rest())?;
        if size + chunk.size() > file_size && self.bucket.is_none() {
            files.close()?;
        }
        let open = match &mut files.open {
            Some(open) => open,
            none => none.insert(self.start(stage)?),
        };
        open.writer.append(chunk)?;
        open.sink.rest().map(drop)
    }

    /// Keeps a chunk for [`append_kept`](Self::append_kept).
    pub fn keep(&self, place: usize, chunk: Chunk) {
        self.later.lock().entry(place).or_default().push(chunk);
    }

    pub fn append_kept(&self, stage: &Arc<Stage>, file_size: u64) -> Result<()> {
        let later = std::mem::take(&mut *self.later.lock());
        later.into_values().flatten().try_for_each(|chunk| self.append(stage, chunk, file_size))
    }

    fn start(&self, stage: &Arc<Stage>) -> Result<Box<OpenFile>> {
        let staged = stage.allocate();
        let name = |_| format!("{}-{}{}", unique_prefix(&stage.transaction), staged.name(), self.encoding.extension());
        let name = self.folder.as_ref().map(name);
        let key = self.folder.as_ref().zip(name.as_ref()).map(|(folder, name)| folder.join(name));
        let sink = Sink::new(stage, staged, key.as_deref())?;
        Ok(Box::new(OpenFile { staged, name, writer: self.encoding.start_file(sink.clone())?, sink }))
    }

    /// Adds complete files that another process has staged.
    pub fn adopt(&self, files: Vec<Closed>) {
        self.files.lock().closed.extend(files);
    }

    /// Closes the open file. A later chunk starts another.
    pub fn close(&self) -> Result<()> {
        self.files.lock().close()
    }

    /// Closes the open file and gives all files. With `required`, there is at least an empty one.
    pub fn finish(&self, stage: &Arc<Stage>, required: bool) -> Result<Vec<Closed>> {
        let mut files = self.files.lock();
        if required && files.open.is_none() && files.closed.is_empty() {
            files.open = Some(self.start(stage)?);
        }
        files.close().map(|()| std::mem::take(&mut files.closed))
    }
}

impl Files {
    fn close(&mut self) -> Result<()> {
        if let Some(open) = self.open.take() {
            open.writer.finish()?;
            self.closed.push(Closed { staged: open.staged, size: open.sink.close()?, name: open.name });
        }
        Ok(())
    }
}
