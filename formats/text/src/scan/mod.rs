//! Reads many inputs on as many threads as the caller brings.
//!
//! Each input is cut into blocks of whole records. A worker takes the next block, parses it while it is in the
//! cache, and hands its line counts to the ledger, which alone knows line numbers.

mod cutter;
mod decoder;
mod framer;
mod ledger;
mod part;
mod queue;
mod utf16;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use skep_types::Column;

pub use decoder::Decoder;
pub use framer::MAX_LINE_BYTES;

use crate::parse::{Parser, Plan};
use crate::{Input, Policy, Report, Result, TextFormat};
use framer::Framer;
use ledger::Ledger;
use queue::Queue;

/// What to make of the lines.
#[derive(Clone)]
pub struct ReadOptions {
    /// How they are written.
    pub format: TextFormat,
    /// All the columns that a line holds.
    pub columns: Vec<Column>,
    /// The indexes of the columns to give, in that order; `None` for all. The others are never converted.
    pub projection: Option<Vec<usize>>,
    /// What to do with lines that do not fit.
    pub policy: Policy,
    /// About how much text makes one batch. The default stays in a core's cache from reading to encoding.
    pub block_bytes: usize,
    /// Who is shown the text before it is parsed.
    pub watcher: Option<Arc<dyn Watcher>>,
}

/// Sees the text of a [`TextScan`] while it is in the cache, on the thread that parses it.
pub trait Watcher: Send + Sync {
    /// The whole lines of an input's block with this number, without headers and footers. Blocks come in any order.
    fn see(&self, input: usize, block: u64, text: &[u8]);
}

impl ReadOptions {
    /// All the columns, read as forgivingly as Hive reads them.
    pub fn new(format: TextFormat, columns: Vec<Column>) -> Self {
        Self { format, columns, projection: None, policy: Policy::Forgiving, block_bytes: 512 << 10, watcher: None }
    }
}

/// One pass over a list of inputs. It owns no threads, and a clone is a handle on the same pass.
#[derive(Clone)]
pub struct TextScan(Arc<Shared>);

struct Shared {
    plan: Arc<Plan>,
    queue: Queue,
    ledger: Ledger,
    progress: Arc<AtomicU64>,
    watcher: Option<Arc<dyn Watcher>>,
}

impl TextScan {
    /// Checks the options. Nothing is opened yet.
    pub fn new(inputs: Vec<Input>, options: ReadOptions) -> Result<Self> {
        let plan = Arc::new(Plan::new(&options)?);
        let ledger = Ledger::new(inputs.iter().map(|input| (input.name.clone(), input.skip_lines)), options.policy);
        let progress = Arc::new(AtomicU64::new(0));
        let queue = Queue::new(inputs, Framer::new(&plan, options.block_bytes), Arc::clone(&progress));
        Ok(Self(Arc::new(Shared { plan, queue, ledger, progress, watcher: options.watcher })))
    }

    /// The schema of every batch.
    pub fn schema(&self) -> SchemaRef {
        Arc::clone(&self.0.plan.schema)
    }

    /// One thread's share of the work. Together the workers give every row once, and a lone one gives them in order.
    pub fn worker(&self) -> Worker {
        let parser = Parser::new(Arc::clone(&self.0.plan));
        Worker { shared: Arc::clone(&self.0), parser, number: self.0.queue.join(), rejects_many: false }
    }

    /// The bytes taken from the inputs so far, before decompression.
    pub fn progress(&self) -> u64 {
        self.0.progress.load(Ordering::Relaxed)
    }

    /// Takes the account of scans that have read the same inputs elsewhere as its own.
    pub fn adopt(&self, report: Report) {
        self.0.ledger.adopt(report);
    }

    /// What has become of the lines so far.
    pub fn report(&self) -> Report {
        self.0.ledger.report()
    }
}

/// Gives batches, none of them empty, each with the index of its input. One worker's error ends them all.
pub struct Worker {
    shared: Arc<Shared>,
    parser: Parser,
    number: usize,
    /// Rejected lines wait in memory for all earlier blocks, so a worker that finds many helps with those.
    rejects_many: bool,
}

impl Worker {
    fn next_batch(&mut self) -> Result<Option<(usize, RecordBatch)>> {
        while let Some((place, block)) =
            self.shared.queue.next_block(self.number, self.rejects_many, self.parser.spare_buffer())?
        {
            if let Some(watcher) = &self.shared.watcher {
                watcher.see(place.input, place.block, &block.buffer[..block.length]);
            }
            let (batch, outcome) = self.parser.parse(block)?;
            self.rejects_many = outcome.rejects.len() > 100;
            self.shared.ledger.settle(place, outcome)?;
            if let Some(batch) = batch {
                return Ok(Some((place.input, batch)));
            }
        }
        Ok(None)
    }
}

impl Iterator for Worker {
    type Item = Result<(usize, RecordBatch)>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().inspect_err(|_| self.shared.queue.close()).transpose()
    }
}
