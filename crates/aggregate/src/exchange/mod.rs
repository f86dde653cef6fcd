//! Splits rows by hash into parts that can be finished apart, in memory or by way of disk.
//!
//! Each sink has a [`Scatter`]. [`gather`] then cuts all that they hold into [`Part`]s. Rows of one hash from one sink
//! keep their order.

mod spill;
mod splitter;
mod store;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::array::UInt32Array;
use arrow::error::Result;

use self::spill::{Segment, SpillFile};
pub(crate) use self::splitter::Splitter;
pub(crate) use self::store::{Store, Stored};
use crate::Resources;
use crate::chunk::{BATCH_ROWS, Chunk, Footprint, RUN_ROWS};
use crate::resources::Reservation;
use crate::sort::counting_sort;
use crate::values::narrow;

/// Spilled rows are written, and so read back, at most about this many at a time.
const SEGMENT_ROWS: usize = 1 << 16;

/// Rows sorted by bucket.
struct Run {
    /// Input that came in order, such as a log's, stays nearly so if the runs of all sinks are read by this number.
    arrival: u64,
    chunk: Chunk,
    /// Where each bucket starts, and where the last ends.
    starts: Vec<u32>,
    reservation: Reservation,
}

impl Run {
    fn rows(&self, buckets: &Range<usize>) -> Range<usize> {
        self.starts[buckets.start] as usize..self.starts[buckets.end] as usize
    }
}

pub(crate) struct Scatter {
    resources: Arc<Resources>,
    bucket_bits: u32,
    runs: Vec<Run>,
    file: Option<Arc<SpillFile>>,
    /// By bucket. Empty until something is spilled.
    spilled: Vec<Vec<Segment>>,
}

impl Scatter {
    pub fn new(resources: &Arc<Resources>, bucket_bits: u32) -> Self {
        Self { resources: Arc::clone(resources), bucket_bits, runs: Vec::new(), file: None, spilled: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty() && self.file.is_none()
    }

    /// The bytes of all rows, in memory and on disk.
    pub fn size(&self) -> usize {
        self.held_bytes() + self.spilled.iter().flatten().map(|segment| segment.bytes).sum::<usize>()
    }

    fn held_bytes(&self) -> usize {
        self.runs.iter().map(|run| run.reservation.bytes()).sum()
    }

    fn buckets(&self) -> usize {
        1 << self.bucket_bits
    }

    fn bucket_of(&self, hash: u64) -> u32 {
        (hash >> 32) as u32 >> (32 - self.bucket_bits)
    }

    pub fn push(&mut self, chunk: Chunk, hashes: &[u64]) -> Result<()> {
        self.push_to(&[chunk], &Vec::from_iter(hashes.iter().map(|&hash| self.bucket_of(hash))))
    }

    /// `buckets` has an entry for each row of one or more `chunks`.
    pub fn push_to(&mut self, chunks: &[Chunk], buckets: &[u32]) -> Result<()> {
        let (chunk, starts) = Chunk::dealt(chunks, buckets, self.buckets())?;
        self.hold(chunk, starts)
    }

    /// For rows that `take` puts in any order that is asked for. Many rows become several runs, each of some of the
    /// buckets. So their memory is freed as the parts are finished in order, and serves for the output.
    pub fn push_with(&mut self, hashes: &[u64], take: impl Fn(&UInt32Array) -> Result<Chunk>) -> Result<()> {
        let buckets = Vec::from_iter(hashes.iter().map(|&hash| self.bucket_of(hash)));
        let (order, starts) = counting_sort(&buckets, self.buckets());
        let (order, step) =
            (UInt32Array::from(order), self.buckets() / if hashes.len() < 2 * BATCH_ROWS { 1 } else { 8 });
        for bucket in (0..self.buckets()).step_by(step) {
            let (first, end) = (starts[bucket], starts[bucket + step]);
            let own = starts.iter().map(|&start| start.clamp(first, end) - first).collect();
            self.hold(take(&order.slice(first as usize, (end - first) as usize))?, own)?;
        }
        Ok(())
    }

    /// For a scatter of one bucket.
    pub fn push_whole(&mut self, chunk: Chunk) -> Result<()> {
        let starts = vec![0, narrow(chunk.rows)];
        self.hold(chunk, starts)
    }

    fn hold(&mut self, chunk: Chunk, starts: Vec<u32>) -> Result<()> {
        static ARRIVALS: AtomicU64 = AtomicU64::new(0);
        let reservation = self.resources.reserve(Footprint::of(&chunk.columns));
        self.runs.push(Run { arrival: ARRIVALS.fetch_add(1, Ordering::Relaxed), chunk, starts, reservation });

        if self.resources.is_short() && self.held_bytes() >= self.resources.share() / 2 { self.spill() } else { Ok(()) }
    }

    fn spill(&mut self) -> Result<()> {
        let file = match &self.file {
            Some(file) => Arc::clone(file),
            None => Arc::clone(self.file.insert(SpillFile::create(&self.resources)?)),
        };
        self.spilled.resize_with(self.buckets(), Vec::new);
        let mut scratch = Vec::new();
        for (bucket, segments) in self.spilled.iter_mut().enumerate() {
            let held = self.runs.iter().map(|run| (run, run.rows(&(bucket..bucket + 1))));
            let pieces: Vec<_> =
                held.filter(|(_, rows)| !rows.is_empty()).map(|(run, rows)| run.chunk.slice(rows)).collect();
            let mut rows = 0;
            let go_together = |first: &Chunk, next: &Chunk| {
                rows += first.rows;
                let alike = first.columns.iter().zip(&next.columns).all(|(a, b)| a.data_type() == b.data_type());
                let together = alike && rows < SEGMENT_ROWS;
                rows *= usize::from(together);
                together
            };
            for pieces in pieces.chunk_by(go_together) {
                segments.push(file.write(&Chunk::concat(pieces)?, &mut scratch)?);
            }
        }
        self.runs.clear();
        Ok(())
    }
}

/// All the rows of some hashes.
#[derive(Default)]
pub(crate) struct Part {
    pub rows: usize,
    /// About how much memory the rows take.
    pub bytes: usize,
    segments: Vec<Segment>,
    held: Vec<(Arc<Run>, Range<usize>)>,
}

impl Part {
    /// About the memory that the rows take as one chunk of so many `columns`, with no dictionaries.
    pub fn working_bytes(&self, columns: usize) -> usize {
        self.bytes.max(self.rows * columns * size_of::<u128>())
    }

    pub fn into_chunks(self) -> impl Iterator<Item = Result<Chunk>> {
        let spilled = self.segments.into_iter().map(|segment| segment.read());
        spilled.chain(self.held.into_iter().map(|(run, rows)| Ok(run.chunk.slice(rows))))
    }

    /// Like [`Self::into_chunks`], but keeps the rows.
    pub fn chunks(&self) -> impl Iterator<Item = Result<Chunk>> {
        let held = self.held.iter().map(|(run, rows)| Ok(run.chunk.slice(rows.clone())));
        self.segments.iter().map(Segment::read).chain(held)
    }

    /// The rows without dictionaries, and with small chunks joined.
    pub fn into_runs(self, resources: &Resources) -> impl Iterator<Item = Result<Chunk>> + use<> {
        let enough = (resources.share() / 4 / self.bytes.div_ceil(self.rows.max(1)).max(1)).clamp(1, RUN_ROWS / 2);
        let mut chunks = self.into_chunks();
        let mut next = move || {
            let (mut pieces, mut rows) = (Vec::new(), 0);
            while rows < enough
                && let Some(piece) = chunks.next().transpose()?
            {
                rows += piece.rows;
                pieces.push(piece);
            }
            (rows > 0).then(|| Chunk::concat(&pieces)?.expanded()).transpose()
        };
        std::iter::from_fn(move || next().transpose())
    }
}

/// Each part is a bucket, or several neighbours where they are small. The scatters have the same number of buckets.
pub(crate) fn gather(scatters: Vec<Scatter>) -> Vec<Part> {
    let mut parts = gather_about(scatters, 0);
    // The queue starts from the end, and the largest had best not be left until last.
    parts.sort_by_key(|part| part.rows);
    parts
}

/// Like [`gather`], but in order, and with parts of nearly `rows` if that leaves each thread several.
pub(crate) fn gather_about(scatters: Vec<Scatter>, rows: usize) -> Vec<Part> {
    let Some(first) = scatters.first() else { return Vec::new() };
    let held: usize = scatters.iter().flat_map(|scatter| &scatter.runs).map(|run| run.chunk.rows).sum();
    let enough = rows.saturating_sub(held / first.buckets()).min(held / 8 / first.resources.threads());
    let (share, enough) = (first.resources.share(), enough.max(BATCH_ROWS / 2));
    cut(scatters, |part| part.rows >= enough || part.bytes >= share / 4)
}

/// One part for each bucket, in their order, so that the parts of two inputs pair up.
pub(crate) fn gather_each(scatters: Vec<Scatter>) -> Vec<Part> {
    cut(scatters, |_| true)
}

fn cut(mut scatters: Vec<Scatter>, is_enough: impl Fn(&Part) -> bool) -> Vec<Part> {
    let buckets = scatters.first().map_or(0, Scatter::buckets);
    let mut runs: Vec<_> = scatters.iter_mut().flat_map(|scatter| scatter.runs.drain(..)).map(Arc::new).collect();
    runs.sort_by_key(|run| run.arrival);
    let (mut parts, mut part, mut first) = (Vec::new(), Part::default(), 0);
    for bucket in 0..buckets {
        for segment in
            scatters.iter_mut().filter_map(|scatter| scatter.spilled.get_mut(bucket)).flat_map(std::mem::take)
        {
            part.rows += segment.rows;
            part.bytes += segment.bytes;
            part.segments.push(segment);
        }
        for run in &runs {
            let rows = run.rows(&(bucket..bucket + 1)).len();
            part.rows += rows;
            part.bytes += rows * run.reservation.bytes().div_ceil(run.chunk.rows.max(1));
        }
        if is_enough(&part) || (bucket + 1 == buckets && part.rows > 0) {
            let held = runs.iter().map(|run| (Arc::clone(run), run.rows(&(first..bucket + 1))));
            part.held = held.filter(|(_, rows)| !rows.is_empty()).collect();
            parts.push(std::mem::take(&mut part));
            first = bucket + 1;
        }
    }
    parts
}
