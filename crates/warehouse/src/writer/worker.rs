//! One thread's share of a write.
//!
//! A worker encodes directly for a few outputs at a time, each in its own *lane*. That covers sorted input, however
//! many partitions it has, and any input with few partitions. The rows of other outputs are spilled, and encoded
//! output by output at the end. Rows of one output keep the order in which the worker got them.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use arrow::array::{RecordBatch, UInt32Array, UInt64Array};
use arrow::compute::take_record_batch;

use super::encoding::Encoder;
use super::output::Output;
use super::router::{Router, Run};
use super::spill::Overflow;
use super::{OutputId, PartitionedWriter};
use crate::error::{Error, Result};

const MAX_LANES: usize = 32;
/// The memory without which a lane's row groups would be too small.
const LANE_BYTES: usize = 4 << 20;
/// After this many batches without a row, a lane's output is taken to be finished.
const IDLE_BATCHES: u64 = 4;
/// A lane with this many rows makes a row group that is worth having.
const WORTHWHILE_ROWS: usize = 16 << 10;
/// Runs shorter than this on average are gathered rather than encoded one by one.
const LONG_RUN: usize = 256;

/// The unfinished chunk of one output.
pub(super) struct Lane {
    id: OutputId,
    output: Arc<Output>,
    encoder: Option<Encoder>,
    rows: usize,
    memory: usize,
    last_used: u64,
    /// That of its worker.
    place: usize,
}

impl Lane {
    pub fn new(writer: &PartitionedWriter, id: OutputId) -> Self {
        Self { id, output: writer.output(id), encoder: None, rows: 0, memory: 0, last_used: 0, place: 0 }
    }

    pub fn write(&mut self, writer: &PartitionedWriter, batch: &RecordBatch) -> Result<()> {
        let encoder = match &mut self.encoder {
            Some(encoder) => encoder,
            none => none.insert(self.output.encoding.encoder()?),
        };
        encoder.write(batch)?;
        self.rows += batch.num_rows();
        self.memory = encoder.memory_size();
        let file_size = usize::try_from(writer.options.file_size).unwrap_or(usize::MAX);
        if encoder.is_full(file_size, writer.free_threads()) || self.memory > writer.share() {
            self.flush(writer)
        } else {
            Ok(())
        }
    }

    pub fn flush(&mut self, writer: &PartitionedWriter) -> Result<()> {
        let Some(encoder) = self.encoder.take() else { return Ok(()) };
        (self.rows, self.memory) = (0, 0);
        let chunk = encoder.finish(writer.free_threads())?;
        match self.place {
            0 => self.output.append(&writer.stage, chunk, writer.options.file_size)?,
            later => self.output.keep(later, chunk),
        }
        Ok(())
    }
}

/// One thread's share of a [`PartitionedWriter`].
pub struct Worker {
    writer: Arc<PartitionedWriter>,
    router: Router,
    lanes: Vec<Lane>,
    /// The outputs that never get a lane again, which would put later rows before spilled ones.
    spilled: foldhash::HashSet<OutputId>,
    overflow: Overflow,
    batches: u64,
    failed: bool,
    place: usize,
}

impl std::fmt::Debug for Worker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Worker").field("batches", &self.batches).finish_non_exhaustive()
    }
}

impl Worker {
    pub(super) fn new(writer: Arc<PartitionedWriter>) -> Self {
        writer.unfinished.fetch_add(1, Ordering::SeqCst);
        let (router, lanes, spilled, overflow) = Default::default();
        Self { writer, router, lanes, spilled, overflow, batches: 0, failed: false, place: 0 }
    }

    /// In a target without partitions or buckets, puts its rows after those of the workers with a lower `place`. Unless
    /// that is 0, they wait in memory, encoded, until the commit.
    #[must_use]
    pub fn in_place(self, place: usize) -> Self {
        Self { place, ..self }
    }

    /// Takes the data columns and then the dynamic partition columns, by position, in `HiveType::arrow()` layouts.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.route(batch).inspect_err(|_| self.failed = true)
    }

    /// Hands over what is still buffered. If a worker is dropped without this, the commit is refused.
    pub fn finish(mut self) -> Result<()> {
        self.lanes.iter_mut().try_for_each(|lane| lane.flush(&self.writer))?;
        self.overflow.flush(&self.writer)?;
        if !self.failed {
            self.writer.unfinished.fetch_sub(1, Ordering::SeqCst);
        }
        Ok(())
    }

    fn route(&mut self, batch: &RecordBatch) -> Result<()> {
        let writer = self.writer.clone();
        let columns = writer.table.columns.len();
        let expected = columns + writer.table.partition_columns.len() - writer.static_values.len();
        if batch.num_columns() != expected {
            let (table, found) = (&writer.table.name, batch.num_columns());
            return Err(Error::Invalid(format!("`{table}` takes {expected} columns here, but was given {found}")));
        } else if batch.num_rows() == 0 {
            return Ok(());
        }
        self.batches += 1;
        let mut runs = self.router.route(&writer, batch)?;
        runs.sort_by_key(|run| run.output);
        let data = batch.project(&(0..columns).collect::<Vec<_>>())?;
        let mut left_over = Vec::new();
        for runs in runs.chunk_by(|a, b| a.output == b.output) {
            match self.lane(runs[0].output)? {
                Some(lane) => write_runs(&writer, lane, &data, runs)?,
                None => left_over.extend(runs),
            }
        }
        if !left_over.is_empty() {
            let outputs = left_over.iter().flat_map(|run| run.rows.clone().map(|_| run.output));
            self.overflow.push(
                &writer,
                &gather(&data, left_over.iter().copied())?,
                UInt32Array::from_iter_values(outputs),
            )?;
        }
        writer.rows.fetch_add(batch.num_rows() as u64, Ordering::Relaxed);
        self.relieve()
    }

    fn lane(&mut self, id: OutputId) -> Result<Option<&mut Lane>> {
        if self.spilled.contains(&id) {
            return Ok(None);
        }
        let index = match self.lanes.iter().position(|lane| lane.id == id) {
            Some(index) => index,
            None if self.make_room()? => {
                self.lanes.push(Lane { place: self.place, ..Lane::new(&self.writer, id) });
                self.lanes.len() - 1
            }
            None => {
                self.spilled.insert(id);
                return Ok(None);
            }
        };
        self.lanes[index].last_used = self.batches;
        Ok(Some(&mut self.lanes[index]))
    }

    /// Whether there is room for another lane, if need be in place of an idle one.
    fn make_room(&mut self) -> Result<bool> {
        if self.lanes.len() < (self.writer.share() / LANE_BYTES).clamp(2, MAX_LANES) {
            return Ok(true);
        }
        let Some(index) = self.lanes.iter().position(|lane| lane.last_used + IDLE_BATCHES <= self.batches) else {
            return Ok(false);
        };
        let mut lane = self.lanes.swap_remove(index);
        if (1..WORTHWHILE_ROWS).contains(&lane.rows) {
            // If it does come back, it must not make one small row group after another.
            self.spilled.insert(lane.id);
        }
        lane.flush(&self.writer)?;
        self.writer.set_aside(&lane.output).map(|()| true)
    }

    /// Writes out what has gone idle, so that the disk works while we do, and then what exceeds the memory.
    fn relieve(&mut self) -> Result<()> {
        for lane in &mut self.lanes {
            if lane.rows >= WORTHWHILE_ROWS && lane.last_used + IDLE_BATCHES <= self.batches {
                lane.flush(&self.writer)?;
            }
        }
        while self.lanes.iter().map(|lane| lane.memory).sum::<usize>() > self.writer.share() {
            let largest = self.lanes.iter_mut().max_by_key(|lane| lane.memory);
            largest.map_or(Ok(()), |lane| lane.flush(&self.writer))?;
        }
        Ok(())
    }
}

fn write_runs(writer: &PartitionedWriter, lane: &mut Lane, data: &RecordBatch, runs: &[Run]) -> Result<()> {
    let rows: usize = runs.iter().map(|run| run.rows.len()).sum();
    if runs.len() == 1 || rows >= runs.len() * LONG_RUN {
        runs.iter().try_for_each(|run| lane.write(writer, &data.slice(run.rows.start, run.rows.len())))
    } else {
        lane.write(writer, &gather(data, runs.iter())?)
    }
}

fn gather<'a>(data: &RecordBatch, runs: impl Iterator<Item = &'a Run>) -> Result<RecordBatch> {
    let rows = UInt64Array::from_iter_values(runs.flat_map(|run| run.rows.clone()).map(|row| row as u64));
    Ok(take_record_batch(data, &rows)?)
}
