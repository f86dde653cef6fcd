//! Shares the stripes and row groups of ORC and Parquet files among threads.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::RecordBatch;
use jiff::tz::TimeZone;
use parking_lot::Mutex;
use skep_parquet::ParquetFile;
use skep_types::file::OpenFile;
use skep_types::read::{Cause, ColumnarFile, Filter, ReadError, Request};

use crate::{Monitor, Result};

/// A thread opens a file above this size while the others wait, since they will want its parts.
const SHARED_BYTES: u64 = 4 << 20;

pub(super) type Opener = Box<dyn Fn() -> Result<Arc<dyn ColumnarFile>, ReadError> + Send + Sync>;

pub(super) struct Entry {
    pub size: u64,
    /// The bytes that fall to this scan, if other scans read the rest.
    pub part: Option<Range<u64>>,
    pub open: Opener,
}

impl Entry {
    /// The stripes or row groups to read. Scans that share the file take them all to be of one size, and count those
    /// that they skip too, so that they agree.
    fn parts(&self, file: &dyn ColumnarFile, request: &Request) -> Vec<usize> {
        let mut parts = file.parts(request);
        if let Some(own) = &self.part {
            let all = file.parts(&Request { filters: Vec::new(), ..request.clone() });
            let length = self.size / all.last().map_or(1, |&last| last as u64 + 1);
            parts.retain(|&part| own.contains(&(part as u64 * length + length / 2)));
        }
        parts
    }
}

pub(super) struct Queue {
    files: Vec<Entry>,
    monitor: Arc<Monitor>,
    state: Mutex<State>,
}

struct State {
    request: Arc<Request>,
    unopened: VecDeque<usize>,
    parts: VecDeque<Part>,
}

struct Part {
    file_index: usize,
    file: Arc<dyn ColumnarFile>,
    index: usize,
    request: Arc<Request>,
    /// Its share of the file's size, for the progress.
    bytes: u64,
}

impl Queue {
    pub fn new(files: Vec<Entry>, request: Request, monitor: Arc<Monitor>) -> Self {
        let state = State { request: Arc::new(request), unopened: (0..files.len()).collect(), parts: VecDeque::new() };
        Self { files, monitor, state: Mutex::new(state) }
    }

    pub fn add_filters(&self, filters: impl Iterator<Item = Filter>) {
        Arc::make_mut(&mut self.state.lock().request).filters.extend(filters);
    }

    pub fn keep_files(&self, is_wanted: impl Fn(usize) -> bool) {
        self.state.lock().unopened.retain(|&file| {
            self.monitor.has_read(if is_wanted(file) { 0 } else { self.files[file].size });
            is_wanted(file)
        });
    }

    /// One thread's batches, each with the index of its file.
    pub fn worker(self: Arc<Self>) -> impl Iterator<Item = Result<(usize, RecordBatch)>> + Send {
        let mut current: Option<(usize, skep_types::read::Batches)> = None;
        let mut next = move || -> Result<Option<(usize, RecordBatch)>> {
            loop {
                if let Some((file_index, batches)) = &mut current
                    && let Some(batch) = batches.next()
                {
                    return Ok(Some((*file_index, batch?)));
                }
                current = None;
                let Some(part) = self.next_part()? else { return Ok(None) };
                self.monitor.has_read(part.bytes);
                current = Some((part.file_index, part.file.read(part.index, &part.request)?));
            }
        };
        std::iter::from_fn(move || next().transpose())
    }

    fn next_part(&self) -> Result<Option<Part>> {
        let mut state = self.state.lock();
        loop {
            if let Some(part) = state.parts.pop_front() {
                return Ok(Some(part));
            }
            self.monitor.check()?;
            let Some(file_index) = state.unopened.pop_front() else { return Ok(None) };
            let entry @ Entry { size, open, .. } = &self.files[file_index];
            let request = Arc::clone(&state.request);
            let held = (*size > SHARED_BYTES).then_some(state);
            let file = open()?;
            let parts = entry.parts(file.as_ref(), &request);
            if parts.is_empty() {
                self.monitor.has_read(*size);
            }
            let bytes = size / parts.len().max(1) as u64;
            state = held.unwrap_or_else(|| self.state.lock());
            state.parts.extend(parts.into_iter().map(|index| Part {
                file_index,
                file: Arc::clone(&file),
                index,
                request: Arc::clone(&request),
                bytes,
            }));
        }
    }
}

/// Opens a file as ORC or as Parquet; without `is_orc`, as what its first bytes say.
pub(super) fn opener(
    name: PathBuf,
    is_orc: Option<bool>,
    zone: TimeZone,
    open: impl Fn() -> io::Result<OpenFile> + Send + Sync + 'static,
) -> Opener {
    Box::new(move || {
        let file = open().map_err(|error| Cause::Io(error).in_file(&name))?;
        let starts_as_orc = || {
            let mut magic = [0; 3];
            file.read_exact_at(&mut magic, 0).is_ok() && magic == skep_orc::MAGIC.as_bytes()
        };
        Ok(if is_orc.unwrap_or_else(starts_as_orc) {
            Arc::new(skep_orc::open(file, &name)?)
        } else {
            Arc::new(ParquetFile::from_file(file, &name)?.with_time_zone(zone.clone()))
        })
    })
}
