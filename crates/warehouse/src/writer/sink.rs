//! A staged file. A local one holds a descriptor only while it is being written, as partitions may outnumber
//! descriptors. One for a bucket is uploaded as it grows.

use std::fs::File;
use std::io::{self, BufWriter, IntoInnerError, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use skep_store::Uploader;

use crate::commit::{Stage, Staged};
use crate::error::{Context, Result};

/// Write-back starts whenever this much is waiting. Less is left to the commit's sync.
const WRITE_BACK_BYTES: u64 = 1 << 20;
/// The same in the middle of a chunk, so that the device need not wait for the end of a large one.
const MOST_WAITING_BYTES: u64 = 4 << 20;

/// Clones share one file, so that it can be closed while a format's writer owns it.
#[derive(Clone)]
pub(super) struct Sink(Arc<Mutex<State>>);

struct State {
    stage: Arc<Stage>,
    staged: Staged,
    file: Option<BufWriter<File>>,
    upload: Option<Uploader>,
    size: u64,
    /// The size at which write-back was last started.
    written_back: u64,
}

impl Sink {
    /// In a bucket, the file is uploaded to `key`, or without one into the stage.
    pub fn new(stage: &Arc<Stage>, staged: Staged, key: Option<&Path>) -> Result<Self> {
        let object = |_| stage.site.disk.object(key.unwrap_or(&stage.path_of(staged)));
        let upload = stage.bucket().map(object).transpose()?.map(|object| object.uploader());
        let state = State { stage: stage.clone(), staged, file: None, upload, size: 0, written_back: 0 };
        Ok(Self(Arc::new(Mutex::new(state))))
    }

    pub fn append(&self, bytes: &[u8]) -> Result<()> {
        if self.waiting() >= MOST_WAITING_BYTES {
            self.rest()?;
        }
        let State { stage, staged, file, upload, size, .. } = &mut *self.0.lock();
        *size += bytes.len() as u64;
        if let Some((upload, bucket)) = upload.as_mut().zip(stage.bucket()) {
            bucket.buffered.fetch_sub(upload.buffered(), Relaxed);
            let written = upload.write_all(bytes);
            bucket.buffered.fetch_add(upload.buffered(), Relaxed);
            return written.context("write to", &stage.site.root);
        }
        let file = match file {
            Some(file) => file,
            None => file.insert(BufWriter::with_capacity(64 << 10, stage.open(*staged)?)),
        };
        file.write_all(bytes).context("write to", &stage.site.root)
    }

    fn waiting(&self) -> u64 {
        let state = self.0.lock();
        state.size - state.written_back
    }

    /// Gives the descriptor up until the next write, and returns the file's size.
    pub fn rest(&self) -> Result<u64> {
        let State { stage, file, size, written_back, .. } = &mut *self.0.lock();
        if let Some(file) = file.take() {
            let file = file.into_inner().map_err(IntoInnerError::into_error).context("write to", &stage.site.root)?;
            if *size - *written_back >= WRITE_BACK_BYTES {
                stage.sync_early(file);
                *written_back = *size;
            }
        }
        Ok(*size)
    }

    /// Ends the file, and returns its size.
    pub fn close(&self) -> Result<u64> {
        let size = self.rest()?;
        let State { stage, staged, upload, .. } = &mut *self.0.lock();
        if let Some((upload, bucket)) = upload.take().zip(stage.bucket()) {
            bucket.buffered.fetch_sub(upload.buffered(), Relaxed);
            bucket.add_closing(*staged, upload.close().context("write to", &stage.site.root)?);
        }
        Ok(size)
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.rest().map(drop).map_err(io::Error::other)
    }
}
