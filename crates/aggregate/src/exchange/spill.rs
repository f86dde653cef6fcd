//! A temporary file of chunks, each an Arrow IPC stream. The file has no name, so it vanishes however the process ends.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

use arrow::buffer::{Buffer, MutableBuffer};
use arrow::datatypes::{Field, Schema};
use arrow::error::{ArrowError, Result};
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::StreamWriter;
use parking_lot::Mutex;

use crate::Resources;
use crate::chunk::{Chunk, compact};

pub(super) struct SpillFile {
    resources: Arc<Resources>,
    file: Mutex<File>,
}

/// Where one chunk lies.
pub(super) struct Segment {
    file: Arc<SpillFile>,
    offset: u64,
    pub bytes: usize,
    pub rows: usize,
}

fn failure(resources: &Resources, error: io::Error) -> ArrowError {
    let folder = resources.spill_folder().display();
    let message = format!("cannot keep temporary data in {folder}: {error}; make room there, or allow more memory");
    ArrowError::IoError(message, error)
}

impl SpillFile {
    pub fn create(resources: &Arc<Resources>) -> Result<Arc<Self>> {
        let file = tempfile::tempfile_in(resources.spill_folder()).map_err(|error| failure(resources, error))?;
        Ok(Arc::new(Self { resources: Arc::clone(resources), file: Mutex::new(file) }))
    }

    pub fn write(self: &Arc<Self>, chunk: &Chunk, scratch: &mut Vec<u8>) -> Result<Segment> {
        let columns: Vec<_> = chunk.columns.iter().map(compact).collect::<Result<_>>()?;
        let fields: Vec<_> = columns.iter().map(|column| Field::new("", column.data_type().clone(), true)).collect();
        let schema = Arc::new(Schema::new(fields));
        scratch.clear();
        let mut writer = StreamWriter::try_new(&mut *scratch, &schema)?;
        writer.write(&Chunk { rows: chunk.rows, columns }.into_batch(&schema)?)?;
        writer.finish()?;

        let mut file = self.file.lock();
        let offset = file.seek(SeekFrom::End(0)).and_then(|offset| file.write_all(scratch).map(|()| offset));
        let offset = offset.map_err(|error| failure(&self.resources, error))?;
        self.resources.count_spilled(scratch.len() as u64);
        Ok(Segment { file: Arc::clone(self), offset, bytes: scratch.len(), rows: chunk.rows })
    }
}

impl Segment {
    pub fn read(&self) -> Result<Chunk> {
        let mut bytes = MutableBuffer::from_len_zeroed(self.bytes);
        let mut file = self.file.file.lock();
        let read = file.seek(SeekFrom::Start(self.offset)).and_then(|_| file.read_exact(&mut bytes));
        drop(file);
        read.map_err(|error| failure(&self.file.resources, error))?;
        let batch = StreamDecoder::new().decode(&mut Buffer::from(bytes))?;
        let batch = batch.ok_or_else(|| failure(&self.file.resources, io::ErrorKind::UnexpectedEof.into()))?;
        Ok(Chunk::of(&batch))
    }
}
