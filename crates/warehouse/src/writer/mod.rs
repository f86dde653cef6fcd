//! The partitioned writer: batches in, one staged file for each partition out.

mod encoding;
mod output;
mod receipt;
mod router;
mod sink;
mod spill;
mod text;
mod worker;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use encoding::Encoding;
use output::{Closed, Output, unique_prefix};
use parking_lot::Mutex;
pub use receipt::Receipt;
use serde::{Deserialize, Serialize};
use spill::Spill;
pub use worker::Worker;

use crate::commit::{NewFile, Stage};
use crate::error::{Error, Result};
use crate::format::Classes;
use crate::model::{Partition, PartitionValues, Properties, Table};

/// The most partitions that one statement may write to one table. Each bucket of a partition counts.
pub const MAX_PARTITIONS: usize = 150_000;

/// How many unfinished files may wait for more rows, each with its footer in memory.
const MAX_WAITING_FILES: usize = 2_000;

/// How a [`PartitionedWriter`] works.
#[derive(Clone, Debug)]
pub struct WriteOptions {
    /// How many workers will share the memory.
    pub threads: usize,
    /// How many threads may run at once. Those that no worker needs help to compress.
    pub cores: usize,
    /// The bytes that all workers together may hold.
    pub memory: usize,
    /// A new file is started where the next row group would take one past this many bytes.
    pub file_size: u64,
    /// The input is sorted and comes through one worker; each partition's files keep its order.
    pub keep_order: bool,
    /// The session's settings, for those that choose an encoding, such as `parquet.compression`. The table's
    /// properties come first.
    pub settings: Properties,
    /// The registered classes that the target may name.
    pub classes: Classes,
}

impl Default for WriteOptions {
    fn default() -> Self {
        let (settings, classes) = Default::default();
        Self { threads: 1, cores: 1, memory: 256 << 20, file_size: 256 << 20, keep_order: false, settings, classes }
    }
}

/// What a writer is to write.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Assignment {
    pub table: Table,
    pub static_values: PartitionValues,
    pub is_export: bool,
    /// Rows for these partitions are written as those are stored, and all others as the table is.
    pub kept: Vec<Partition>,
    /// If the table is in a bucket, the partitions that have a location of their own.
    pub placed: Vec<PartitionValues>,
}

/// An index into a writer's outputs.
type OutputId = u32;

/// Sorts the rows of one target into its partitions' files.
pub struct PartitionedWriter {
    table: Table,
    static_values: PartitionValues,
    options: WriteOptions,
    is_export: bool,
    placed: HashSet<PartitionValues>,
    stage: Arc<Stage>,
    encoding: Arc<Encoding>,
    /// For the partitions that are stored otherwise than the table.
    other_encodings: HashMap<PartitionValues, Arc<Encoding>>,
    outputs: Mutex<Outputs>,
    spill: Spill,
    rows: AtomicU64,
    unfinished: AtomicUsize,
    waiting_files: AtomicUsize,
    /// In a delegated writer that has given no receipt yet, its transaction and the target's place there.
    principal: Mutex<Option<(String, usize)>>,
    /// The guests whose files have been adopted.
    adopted: Mutex<HashSet<u64>>,
}

#[derive(Default)]
struct Outputs {
    /// By partition name and bucket.
    ids: HashMap<(String, Option<u32>), OutputId>,
    all: Vec<Arc<Output>>,
}

/// What a writer has staged.
#[derive(Debug)]
pub(crate) struct Finished {
    pub rows: u64,
    pub bytes: u64,
    pub partitions: BTreeMap<PartitionValues, Vec<NewFile>>,
}

impl std::fmt::Debug for PartitionedWriter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("PartitionedWriter").field("location", &self.table.location).finish_non_exhaustive()
    }
}

impl PartitionedWriter {
    pub(crate) fn new(assignment: Assignment, options: WriteOptions, stage: Arc<Stage>) -> Result<Self> {
        let Assignment { table, static_values, is_export, kept, placed } = assignment;
        let encoding = Arc::new(Encoding::new(&table, &table.storage, &options, is_export)?);
        let mut other_encodings = HashMap::new();
        for alike in kept.chunk_by(|a, b| a.storage == b.storage) {
            let encoding = Encoding::new(&table, &alike[0].storage, &options, false).map(Arc::new);
            // One that cannot be written matters only if it gets rows, which the commit then refuses.
            other_encodings
                .extend(alike.iter().filter_map(|old| Some((old.values.clone(), encoding.as_ref().ok()?.clone()))));
        }
        let (outputs, spill, rows, unfinished, waiting_files, principal, adopted) = Default::default();
        Ok(Self {
            table,
            static_values,
            options,
            is_export,
            placed: placed.into_iter().collect(),
            stage,
            encoding,
            other_encodings,
            outputs,
            spill,
            rows,
            unfinished,
            waiting_files,
            principal,
            adopted,
        })
    }

    /// One thread's way in.
    pub fn worker(self: &Arc<Self>) -> Worker {
        Worker::new(self.clone())
    }

    /// The rows that the workers have taken so far.
    pub fn rows(&self) -> u64 {
        self.rows.load(Ordering::Relaxed)
    }

    pub(crate) fn table(&self) -> &Table {
        &self.table
    }

    pub(crate) fn stage(&self) -> &Arc<Stage> {
        &self.stage
    }

    /// Whether the rows of this partition are written otherwise than the table is stored.
    pub(crate) fn follows_partition(&self, values: &PartitionValues) -> bool {
        self.other_encodings.contains_key(values)
    }

    fn workers(&self) -> usize {
        if self.options.keep_order { 1 } else { self.options.threads.max(1) }
    }

    /// How many threads one worker may use now, its own among them.
    fn free_threads(&self) -> usize {
        // Once all have finished, as many again encode what was spilled.
        let busy = Some(self.unfinished.load(Ordering::Relaxed)).filter(|&busy| busy > 0).unwrap_or(self.workers());
        (self.options.cores / busy).max(1)
    }

    /// The memory for one worker's encoders. The rest is for finishing a chunk and for rows that wait to be spilled.
    fn share(&self) -> usize {
        (self.options.memory / self.workers() / 2).max(1 << 20)
    }

    fn register(&self, values: PartitionValues, bucket: Option<u32>) -> Result<OutputId> {
        let key = (self.table.checked_partition_name(&values)?, bucket);
        let mut outputs = self.outputs.lock();
        if let Some(&id) = outputs.ids.get(&key) {
            return Ok(id);
        }
        let id = OutputId::try_from(outputs.all.len()).ok().filter(|_| outputs.all.len() < MAX_PARTITIONS);
        let id = id.ok_or_else(|| Error::Limit {
            what: format!("the number of partitions in one statement, at {},", key.0),
            limit: MAX_PARTITIONS,
            help: "partition by a coarser value, such as the day; the partition columns come last in the SELECT",
        })?;
        let encoding = self.other_encodings.get(&values).unwrap_or(&self.encoding).clone();
        let goes_straight =
            self.stage.bucket().is_some() && !self.is_export && bucket.is_none() && !self.placed.contains(&values);
        let folder = goes_straight.then(|| self.stage.site.root.join(&key.0));
        outputs.all.push(Arc::new(Output::new(values, bucket, encoding, folder)));
        outputs.ids.insert(key, id);
        Ok(id)
    }

    fn output(&self, id: OutputId) -> Arc<Output> {
        self.outputs.lock().all[id as usize].clone()
    }

    /// Leaves the file of an output that has lost its lane open for more rows, unless too many are.
    fn set_aside(&self, output: &Output) -> Result<()> {
        let buffered = self.stage.bucket().map_or(0, |bucket| bucket.buffered.load(Ordering::Relaxed));
        let crowded = self.waiting_files.fetch_add(1, Ordering::Relaxed) >= MAX_WAITING_FILES
            || buffered > self.options.memory / 4;
        if crowded && output.bucket.is_none() { output.close() } else { Ok(()) }
    }

    /// Encodes the rows that still wait.
    fn drain(&self) -> Result<()> {
        if self.unfinished.load(Ordering::SeqCst) != 0 {
            return Err(Error::Invalid("nothing was written, because a worker failed or did not finish".into()));
        }
        self.spill.drain(self)?;
        self.outputs.lock().all.iter().try_for_each(|output| output.append_kept(&self.stage, self.options.file_size))
    }

    /// Completes and names all files.
    pub(crate) fn finish(&self) -> Result<Finished> {
        self.drain()?;
        self.register_empty_outputs()?;
        let mut finished = Finished { rows: self.rows(), bytes: 0, partitions: BTreeMap::new() };
        let prefix = unique_prefix(&self.stage.transaction);
        for output in std::mem::take(&mut *self.outputs.lock()).all {
            let files = finished.partitions.entry(output.values.clone()).or_default();
            for (number, Closed { staged, size, name }) in
                (0..).zip(output.finish(&self.stage, self.is_export || output.bucket.is_some())?)
            {
                let stem = match output.bucket.or(self.is_export.then_some(number)) {
                    Some(task) => format!("{task:06}_0"),
                    None => format!("{prefix}-{number:05}"),
                };
                let name = name.unwrap_or_else(|| format!("{stem}{}", output.encoding.extension()));
                files.push(NewFile { staged, name: name.into() });
                finished.bytes += size;
            }
        }
        Ok(finished)
    }

    /// A wholly static partition exists even without rows, and Hive finds a bucket by its file's place among all.
    fn register_empty_outputs(&self) -> Result<()> {
        let written: Vec<_> = self.outputs.lock().all.iter().map(|output| output.values.clone()).collect();
        if written.is_empty() && self.static_values.len() == self.table.partition_columns.len() {
            return self.register(self.static_values.clone(), None).map(drop);
        }
        let Some(bucketing) = &self.table.storage.bucketing else { return Ok(()) };
        for values in written.into_iter().collect::<std::collections::BTreeSet<_>>() {
            (0..bucketing.buckets).try_for_each(|bucket| self.register(values.clone(), Some(bucket)).map(drop))?;
        }
        Ok(())
    }
}
