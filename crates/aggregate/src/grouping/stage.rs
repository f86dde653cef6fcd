//! One grouping in two steps: each thread combines what it can in a small table, and what the tables overflow with is
//! split by hash and merged part by part.

use std::sync::Arc;

use arrow::datatypes::DataType;
use arrow::error::Result;

use super::table::{Emit, Exported, Functions, Input, Table};
use crate::Resources;
use crate::chunk::{BATCH_ROWS, Chunk, ranges};
use crate::exchange::{Part, Scatter, gather_about};
use crate::keys::{KeyCodec, MOST_SHARED_GROUPS, Recall, STRIDE_ROWS};
use crate::output::{Chunks, Queue, no_rows};
use crate::resources::Reservation;

const BUCKET_BITS: u32 = 8;

/// A table of this many groups stays in a core's cache. One more stride of rows does not make its slots double.
const CACHED_GROUPS: usize = (1 << 15) - 2 * STRIDE_ROWS;

/// A table grows up to this size if its rows keep returning to old groups.
const MOST_GROUPS: usize = CACHED_GROUPS * 8;

/// A table that is smaller than this after many rows is not one whose states grow with each.
const SETTLED_BYTES: usize = 1 << 20;

/// How many tables go without looking for equal keys, after one that found few.
const BLIND_TABLES: u32 = 8;

/// Such a table needs no cache, and the larger it is the fewer slices a merge must fetch.
const BLIND_GROUPS: usize = CACHED_GROUPS * 4;

/// Splitting so few groups again would not make them smaller.
const FEW_GROUPS: usize = 16;

const DEEPEST_LEVEL: u32 = 4;

/// Takes the groups of one part, and returns the rows for the operator's output, if any.
pub(super) type Consumer = Arc<dyn Fn(Chunks) -> Result<Chunks> + Send + Sync>;

pub(super) struct Stage {
    codec: Arc<KeyCodec>,
    functions: Functions,
    exported: Exported,
    resources: Arc<Resources>,
}

impl Stage {
    pub fn new(key_types: &[DataType], functions: Functions, resources: &Arc<Resources>) -> Result<Arc<Self>> {
        let codec = KeyCodec::shared(key_types)?;
        let exported = Exported::new(&codec, &functions);
        Ok(Arc::new(Self { codec, functions, exported, resources: Arc::clone(resources) }))
    }

    pub fn sink(self: &Arc<Self>) -> StageSink {
        self.sink_at(0)
    }

    fn sink_at(self: &Arc<Self>, level: u32) -> StageSink {
        StageSink {
            stage: Arc::clone(self),
            level,
            table: Table::new(&self.codec, &self.functions),
            recall: None,
            reservation: self.resources.reserve(0),
            rows: 0,
            limit: CACHED_GROUPS,
            most_groups: MOST_GROUPS,
            blind_tables: 0,
            scatter: Scatter::new(&self.resources, BUCKET_BITS),
        }
    }

    /// Merges one part. If it proves too large, its own parts are queued instead.
    fn merge(
        self: &Arc<Self>,
        part: Part,
        level: u32,
        emit: Emit,
        consumer: &Consumer,
        queue: &Queue,
    ) -> Result<Chunks> {
        let (mut sink, share) = (self.sink_at(level), self.resources.share());
        sink.table.reserve(part.rows.min(BLIND_GROUPS).min(share / 256));
        let can_split = level < DEEPEST_LEVEL && part.rows > STRIDE_ROWS / 4;
        for chunk in part.into_chunks() {
            let chunk = chunk?;
            for rows in ranges(chunk.rows, STRIDE_ROWS) {
                sink.table.import(&chunk.slice(rows), &self.exported)?;
                sink.reservation.resize(sink.table.memory_size());
                let is_large = sink.reservation.bytes() > 2 * share && sink.table.len() > FEW_GROUPS;
                if (can_split && is_large) || sink.table.len() + STRIDE_ROWS >= MOST_SHARED_GROUPS {
                    sink.flush()?;
                }
            }
        }
        if sink.scatter.is_empty() {
            return consumer(sink.table.into_chunks(emit)?);
        }
        sink.flush()?;
        self.queue_parts(vec![sink.scatter], level + 1, emit, consumer, queue);
        no_rows()
    }

    fn queue_parts(
        self: &Arc<Self>,
        scatters: Vec<Scatter>,
        level: u32,
        emit: Emit,
        consumer: &Consumer,
        queue: &Queue,
    ) {
        for part in gather_about(scatters, CACHED_GROUPS) {
            let (stage, consumer) = (Arc::clone(self), Arc::clone(consumer));
            queue.add(move |queue| stage.merge(part, level, emit, &consumer, queue));
        }
    }
}

pub(super) struct StageSink {
    stage: Arc<Stage>,
    /// How often the rows have been split before.
    level: u32,
    table: Table,
    /// Only once enough rows have come, and where there is memory for it.
    recall: Option<Recall>,
    reservation: Reservation,
    /// The rows that went into this table.
    rows: usize,
    /// The number of groups at which the table is flushed or allowed to grow.
    limit: usize,
    most_groups: usize,
    blind_tables: u32,
    scatter: Scatter,
}

impl StageSink {
    /// `inputs` has an entry for each function.
    pub fn push(&mut self, keys: &Chunk, inputs: &[Input]) -> Result<()> {
        // Where rows mostly find their groups, there is little to check between strides.
        let is_settled = self.rows >= 8 * self.table.len().max(STRIDE_ROWS) && self.reservation.bytes() < SETTLED_BYTES;
        for rows in ranges(keys.rows, if is_settled { BATCH_ROWS } else { STRIDE_ROWS }) {
            if self.rows >= Recall::LEAST_ROWS && self.stage.resources.share() >= 4 * Recall::BYTES {
                self.recall.get_or_insert_default();
            }
            self.rows += rows.len();
            if rows.len() == keys.rows {
                self.table.add(keys, inputs, self.recall.as_mut())?;
            } else {
                let inputs: Vec<_> = inputs.iter().map(|input| input.slice(rows.clone())).collect();
                self.table.add(&keys.slice(rows), &inputs, self.recall.as_mut())?;
            }
            self.reservation.resize(self.table.memory_size() + self.recall.as_ref().map_or(0, Recall::memory_size));
            if self.reservation.bytes() > self.stage.resources.share() / 2 {
                self.start_afresh()?;
            } else if self.table.len() >= self.limit {
                if self.table.combines() && self.limit < self.most_groups && self.returns_to_old_groups() {
                    self.limit *= 2;
                } else {
                    self.start_afresh()?;
                }
            }
        }
        Ok(())
    }

    /// If rows only repeat recent keys, as with the sessions of a log, a small table combines as much as a large one.
    fn returns_to_old_groups(&self) -> bool {
        let (groups, half) = (self.table.last_groups(), self.table.len() / 2);
        groups.iter().filter(|&&group| (group as usize) < half).count() * 25 > groups.len()
    }

    fn start_afresh(&mut self) -> Result<()> {
        let groups = self.table.len();
        if self.table.combines() && self.limit > CACHED_GROUPS && self.rows < 3 * groups {
            self.most_groups = CACHED_GROUPS;
        }
        let combined_little = self.table.combines() && self.rows < groups + groups / 8;
        self.blind_tables = if combined_little { BLIND_TABLES } else { self.blind_tables.saturating_sub(1) };
        self.limit = if self.blind_tables == 0 { CACHED_GROUPS } else { BLIND_GROUPS };
        self.flush()?;
        self.table.reserve((groups.min(self.limit) + STRIDE_ROWS).min(self.stage.resources.share() / 256));
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let empty = self.table.successor(self.blind_tables == 0);
        let table = std::mem::replace(&mut self.table, empty);
        self.recall.iter_mut().for_each(Recall::forget);
        self.rows = 0;
        self.reservation.resize(0);
        if table.len() == 0 {
            return Ok(());
        }
        table.export(self.level, &mut self.scatter)
    }

    /// About the memory that the groups would take, wherever they are now.
    pub fn size(&self) -> usize {
        self.reservation.bytes() + self.scatter.size()
    }
}

/// Queues the work that gives each group of `sinks`, which are of one stage, to `consumer` once. Then queues `next`.
pub(super) fn drain(
    mut sinks: Vec<StageSink>,
    emit: Emit,
    consumer: Consumer,
    queue: &Queue,
    next: impl FnOnce(&Queue) -> Result<Chunks> + Send + 'static,
) {
    sinks.retain(|sink| sink.table.len() > 0 || !sink.scatter.is_empty());
    let Some(stage) = sinks.first().map(|sink| Arc::clone(&sink.stage)) else { return queue.then(next) };
    if sinks.len() == 1 && sinks[0].scatter.is_empty() {
        let table = sinks.swap_remove(0).table;
        queue.add(move |_| consumer(table.into_chunks(emit)?));
        return queue.then(next);
    }
    let flush = |mut sink: StageSink| sink.flush().map(|()| sink.scatter);
    queue.map_then(sinks, flush, move |scatters, queue| {
        stage.queue_parts(scatters, 1, emit, &consumer, queue);
        queue.then(next);
        no_rows()
    });
}
