//! Brings the rows of each partition together: by hash into parts, within a part by group, within a group by sorting.

use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Schema, SchemaRef};
use arrow::error::Result;

use super::top_n::Contenders;
use super::{Runs, Window, pieces};
use crate::chunk::{BATCH_ROWS, Chunk, column_types, compact, warm};
use crate::exchange::{Part, Splitter, gather};
use crate::keys::group_once;
use crate::output::{Chunks, Queue, no_rows};
use crate::sort::{Arrangement, KeyRange, SortKey, split};
use crate::{Operator, Output, Resources};

/// A partition of more rows is worth sharing among threads.
const SHARED_ROWS: usize = 1 << 20;

/// Evaluates a [`Window`] over rows that come in any order.
///
/// Each batch of the output holds whole partitions, one after the other, each in the window's order. So each must fit
/// in memory, unless they [may be cut](Self::cutting_partitions).
pub struct Partitioning {
    schema: SchemaRef,
    plan: Arc<Plan>,
}

#[derive(Clone)]
struct Plan {
    window: Window,
    key_types: Vec<DataType>,
    /// How many columns the input has.
    columns: usize,
    may_cut: bool,
    resources: Arc<Resources>,
}

/// One thread's input to a [`Partitioning`].
pub struct PartitioningSink {
    contenders: Option<Contenders>,
    splitter: Splitter,
}

impl Partitioning {
    /// Fails if `window` names a column that `input` lacks, or asks for the top rows of other functions than ranks.
    pub fn new(input: &Schema, window: Window, resources: &Arc<Resources>) -> Result<Self> {
        let (schema, key_types) = (window.schema(input)?, column_types(input, &window.partition_by)?);
        let (columns, resources) = (input.fields().len(), Arc::clone(resources));
        Ok(Self { schema, plan: Arc::new(Plan { window, key_types, columns, may_cut: false, resources }) })
    }

    /// Lets a partition that is very large, or does not fit in memory, come as several batches. One reader gets them in order.
    #[must_use]
    pub fn cutting_partitions(mut self) -> Self {
        Arc::make_mut(&mut self.plan).may_cut = true;
        self
    }
}

impl Operator for Partitioning {
    type Sink = PartitioningSink;

    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn sink(&self) -> PartitioningSink {
        let Plan { window, key_types, resources, .. } = &*self.plan;
        let contenders = Contenders::new(window, key_types, resources.share());
        PartitioningSink { contenders, splitter: Splitter::new(&window.partition_by, 0, resources) }
    }

    fn push(&self, sink: &mut PartitioningSink, batch: &RecordBatch) -> Result<()> {
        let passed = match &mut sink.contenders {
            Some(contenders) => contenders.push(Chunk::of(batch))?,
            None => Some(Chunk::of(batch)),
        };
        passed.map_or(Ok(()), |chunk| sink.splitter.push(chunk))
    }

    fn finish(self, sinks: Vec<PartitioningSink>) -> Output {
        Output::new(self.schema, move |queue| {
            queue.map_then(sinks, PartitioningSink::close, move |splitters, queue| {
                self.plan.finish(splitters, usize::MAX, queue)
            });
            no_rows()
        })
    }
}

impl PartitioningSink {
    fn close(mut self) -> Result<Splitter> {
        if let Some(chunk) = self.contenders.map(Contenders::finish).transpose()?.flatten() {
            self.splitter.push(chunk)?;
        }
        if self.splitter.staged.rows > BATCH_ROWS {
            self.splitter.flush()?;
        }
        Ok(self.splitter)
    }
}

impl Plan {
    /// Queues the parts of `splitters`, which were made from `parent_rows` that did not fit.
    fn finish(self: &Arc<Self>, mut splitters: Vec<Splitter>, parent_rows: usize, queue: &Queue) -> Result<Chunks> {
        if splitters.iter().all(|splitter| splitter.scatter.is_empty()) {
            return self.evaluate(splitters.into_iter().flat_map(|splitter| splitter.staged.chunks).collect());
        }
        splitters.iter_mut().try_for_each(Splitter::flush)?;
        let level = splitters[0].level + 1;
        let scatters = splitters.into_iter().map(|splitter| splitter.scatter);
        if self.key_types.is_empty() {
            // Apart, the sinks' rows can be cut into ranges at the same time.
            return self.one_partition(scatters.flat_map(|scatter| gather(vec![scatter])).collect(), queue);
        }
        for part in gather(scatters.collect()) {
            let plan = Arc::clone(self);
            // A part that splitting has hardly made smaller is mostly one partition.
            let can_split = part.rows < parent_rows / 2;
            if can_split && self.is_large(&part) {
                queue.add(move |queue| plan.split(part, level, queue));
            } else {
                self.queue(KeyRange { part, is_tied: false }, queue);
            }
        }
        no_rows()
    }

    fn is_large(&self, part: &Part) -> bool {
        part.working_bytes(self.columns) > self.resources.share()
    }

    /// Hashes cannot part a large partition from the small ones beside it, but ranges of the keys can.
    fn queue(self: &Arc<Self>, KeyRange { part, is_tied }: KeyRange, queue: &Queue) {
        let plan = Arc::clone(self);
        queue.add(move |queue| {
            if is_tied {
                return plan.one_partition(vec![part], queue);
            }
            if !(plan.may_cut && plan.is_large(&part)) {
                return plan.evaluate(part.into_chunks().collect::<Result<_>>()?);
            }
            let keys: Vec<_> = plan.window.partition_by.iter().copied().map(SortKey::ascending).collect();
            split(part, &keys, &plan.resources)?.into_iter().for_each(|range| plan.queue(range, queue));
            no_rows()
        });
    }

    fn one_partition(self: &Arc<Self>, parts: Vec<Part>, queue: &Queue) -> Result<Chunks> {
        let is_slow =
            parts.iter().map(|part| part.rows).sum::<usize>() > SHARED_ROWS && self.window.short_reach().is_some();
        let is_large =
            parts.iter().map(|part| part.working_bytes(self.columns)).sum::<usize>() > self.resources.share();
        if !(self.may_cut && (is_slow || is_large)) {
            return self.evaluate(parts.into_iter().flat_map(Part::into_chunks).collect::<Result<_>>()?);
        }
        pieces::evaluate(&self.window, parts, &self.resources, queue)?;
        no_rows()
    }

    fn split(self: &Arc<Self>, part: Part, level: u32, queue: &Queue) -> Result<Chunks> {
        let (mut splitter, rows) = (Splitter::new(&self.window.partition_by, level, &self.resources), part.rows);
        part.into_chunks().try_for_each(|chunk| splitter.push(chunk?))?;
        self.finish(vec![splitter], rows, queue)
    }

    /// `pieces` have all the rows of their partitions.
    fn evaluate(self: &Arc<Self>, pieces: Vec<Chunk>) -> Result<Chunks> {
        if pieces.is_empty() {
            return no_rows();
        }
        let chunk = Chunk::concat(&pieces)?.expanded()?;
        drop(pieces);
        let mut arrangement = self.group(&chunk)?;
        let partition_breaks = arrangement.breaks.clone();
        arrangement.sort_ties(&chunk, &self.window.order_by)?;

        let (plan, mut start) = (Arc::clone(self), 0);
        Ok(Box::new(std::iter::from_fn(move || {
            let least = chunk.rows.min(start + BATCH_ROWS);
            let rest = &partition_breaks[least..];
            let batch = start..least + rest.iter().position(|&starts| starts).unwrap_or(rest.len());
            start = batch.end;
            (!batch.is_empty()).then(|| {
                let breaks = &partition_breaks[batch.clone()];
                let sorted = plan.take(&chunk, &arrangement.rows[batch.clone()], breaks)?;
                plan.window.evaluate(sorted, breaks, &arrangement.breaks[batch])
            })
        })))
    }

    /// The batch gets its own copy of its strings, so that later steps read them in sequence and hold nothing else.
    ///
    /// A string that is a partition key comes from the partition's first row. Whoever compares or interns it later
    /// then finds equal views, and need not read the bytes.
    fn take(&self, chunk: &Chunk, rows: &[u32], breaks: &[bool]) -> Result<Chunk> {
        let firsts =
            UInt32Array::from_iter_values(Runs::new(breaks).starts().iter().map(|&start| rows[start as usize]));
        let own = UInt32Array::from(rows.to_vec());
        let columns = chunk.columns.iter().enumerate().map(|(index, column)| {
            let is_text_key = column.data_type() == &DataType::Utf8View && self.window.partition_by.contains(&index);
            let taken = take(column, if is_text_key { &firsts } else { &own }, None)?;
            // One partition of very many rows is not worth holding twice.
            if rows.len() <= 8 * BATCH_ROWS && !taken.data_type().is_nested() { compact(&taken) } else { Ok(taken) }
        });
        Ok(Chunk { rows: rows.len(), columns: columns.collect::<Result<_>>()? })
    }

    fn group(&self, chunk: &Chunk) -> Result<Arrangement> {
        if self.key_types.is_empty() {
            return Ok(Arrangement::as_given(chunk.rows));
        }
        let keys = chunk.select(&self.window.partition_by);
        keys.iter().for_each(warm);
        let (groups, count) = group_once(&keys, chunk.rows)?;
        Ok(Arrangement::by_group(&groups, count))
    }
}
