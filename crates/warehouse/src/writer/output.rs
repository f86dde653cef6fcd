//! The files of one partition, or of one of its buckets, to which all threads add their chunks.

use std::sync::{Arc, Mutex};

use super::encoding::{Chunk, Encoding, FileWriter};
use super::sink::Sink;
use crate::commit::{Stage, Staged};
use crate::error::Result;
use crate::locked;
use crate::model::PartitionValues;

pub(super) struct Output {
    pub values: PartitionValues,
    pub bucket: Option<u32>,
    pub encoding: Arc<Encoding>,
    files: Mutex<Files>,
}

#[derive(Default)]
struct Files {
    open: Option<Box<OpenFile>>,
    /// With their sizes.
    closed: Vec<(Staged, u64)>,
}

struct OpenFile {
    staged: Staged,
    sink: Sink,
    writer: FileWriter,
}

impl Output {
    pub fn new(values: PartitionValues, bucket: Option<u32>, encoding: Arc<Encoding>) -> Self {
        Self { values, bucket, encoding, files: Mutex::default() }
    }

    /// Adds a chunk to the open file, or to a new one if that would pass `file_size`. A bucket is always one file.
    pub fn append(&self, stage: &Arc<Stage>, chunk: Chunk, file_size: u64) -> Result<()> {
        let mut files = locked(&self.files);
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

    fn start(&self, stage: &Arc<Stage>) -> Result<Box<OpenFile>> {
        let staged = stage.allocate();
        let sink = Sink::new(stage, staged);
        Ok(Box::new(OpenFile { staged, writer: self.encoding.start_file(sink.clone())?, sink }))
    }

    /// Adds complete files that another process has staged.
    pub fn adopt(&self, files: Vec<(Staged, u64)>) {
        locked(&self.files).closed.extend(files);
    }

    /// Closes the open file. A later chunk starts another.
    pub fn close(&self) -> Result<()> {
        locked(&self.files).close()
    }

    /// Closes the open file and gives all files with their sizes. With `required`, there is at least an empty one.
    pub fn finish(&self, stage: &Arc<Stage>, required: bool) -> Result<Vec<(Staged, u64)>> {
        let mut files = locked(&self.files);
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
            self.closed.push((open.staged, open.sink.rest()?));
        }
        Ok(())
    }
}
