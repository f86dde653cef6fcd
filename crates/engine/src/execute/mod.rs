//! Runs a plan.

mod explain;
mod planner;
mod rules;
mod sort_memory;
mod straight;
mod threads;
mod together;

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::SchemaRef;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::TreeNode;
use datafusion::execution::{SendableRecordBatchStream, SessionState, TaskContext};
use datafusion::logical_expr::execution_props::ExecutionProps;
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::physical_expr::{PhysicalExpr, create_physical_expr};
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, execute_stream};
use futures::StreamExt;
use skep_text::Loss;
use skep_warehouse::{PartitionedWriter, Snapshot, WriteOptions};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

pub(crate) use self::explain::{Wording, counted, size};
pub(crate) use self::straight::Straight;
pub(crate) use self::threads::STACK_BYTES;
use self::threads::{Threads, broke_off};
pub(crate) use self::together::write_together;
use crate::batches::batch_of;
use crate::logical::node_of;
use crate::nodes::Transform;
use crate::order::{self, Want};
use crate::scan::{Listed, Reader, list_files};
use crate::sharing::share_work;
use crate::{Environment, Monitor, Options, Result, operators};

/// A query that reads less runs on one thread, which is quicker and gives its rows in the same order each time.
const PARALLEL_BYTES: u64 = 64 << 10;

/// A physical plan that is ready to run once.
pub(crate) struct Execution {
    threads: Threads,
    plan: Arc<dyn ExecutionPlan>,
    context: Arc<TaskContext>,
    readers: Vec<Arc<Reader>>,
    snapshots: Vec<Arc<Snapshot>>,
    monitor: Arc<Monitor>,
    is_parallel: bool,
    is_ordered: bool,
    holds_rows: bool,
}

/// A plan after all the steps that look at no file.
pub(crate) struct Optimized {
    pub plan: LogicalPlan,
    session: SessionState,
    is_ordered: bool,
}

impl Optimized {
    pub fn new(plan: LogicalPlan, want: Want, options: &Options) -> Result<Self> {
        let plan = order::keep_wanted(plan, want)?;
        let is_ordered = order::is_declared(&plan);
        let session = planner::session(&plan, options)?;
        Ok(Self { plan: share_work(session.optimize(&plan)?, &session)?, session, is_ordered })
    }

    pub fn with_plan(self, plan: LogicalPlan) -> Self {
        Self { plan, ..self }
    }
}

impl Execution {
    pub fn prepare(optimized: Optimized, environment: &Environment) -> Result<Self> {
        let (plan, scans) = list_files(optimized.plan, environment)?;
        Self::new(Optimized { plan, ..optimized }, &scans, environment, false)
    }

    /// For a plan whose files are listed. If it `is_one_of_many` tasks, its one thread need keep no accidental order.
    pub fn new(
        Optimized { plan, mut session, is_ordered }: Optimized,
        scans: &[Arc<Listed>],
        environment: &Environment,
        is_one_of_many: bool,
    ) -> Result<Self> {
        let blocks = |step: &LogicalPlan| {
            Ok(matches!(step, LogicalPlan::Aggregate(_) | LogicalPlan::Join(_) | LogicalPlan::Window(_)))
        };
        let holds_rows = is_ordered || plan.exists(blocks)?;

        let is_parallel = scans.iter().map(|scan| scan.decoded_bytes()).sum::<u64>() >= PARALLEL_BYTES;
        let count = if is_parallel { environment.options.threads } else { 1 };
        session.config_mut().options_mut().execution.target_partitions = count;
        let may_reorder = count > 1 || (is_parallel && is_one_of_many);
        let is_script = |step: &LogicalPlan| Ok(node_of::<Transform>(step).is_some());
        let may_last = is_parallel || scans.iter().any(|scan| scan.may_wait()) || plan.exists(is_script)?;
        let plan = if environment.options.stock_operators { plan } else { operators::install(plan, may_reorder)? };
        session.config_mut().set_extension(Arc::clone(&environment.monitor));
        let context = session.task_ctx();
        let threads = if may_last { Threads::start(count)? } else { Threads::of_caller()? };
        let (monitor, environment) = (Arc::clone(&environment.monitor), environment.clone());
        let (plan, readers) =
            threads.run(&monitor, async move { Ok(planner::physical(&plan, &session, environment).await?) })?;
        let snapshots = scans.iter().filter_map(|scan| scan.snapshot.clone()).collect();
        Ok(Self { threads, plan, context, readers, snapshots, monitor, is_parallel, is_ordered, holds_rows })
    }

    /// The tables that it reads.
    pub fn snapshots(&self) -> impl Iterator<Item = &Snapshot> {
        self.snapshots.iter().map(Arc::as_ref)
    }

    /// How many streams of rows it gives at once.
    pub fn streams(&self) -> usize {
        if self.is_parallel { self.plan.output_partitioning().partition_count() } else { 1 }
    }

    pub fn readers(&self) -> &[Arc<Reader>] {
        &self.readers
    }

    /// `options` for a writer of its rows, which gets twice the `memory` that was set aside if no operator needs any.
    pub fn shape(&self, options: WriteOptions, memory: usize) -> WriteOptions {
        let memory = if self.holds_rows { memory } else { memory * 2 };
        WriteOptions { threads: self.streams(), memory, keep_order: self.is_ordered, ..options }
    }

    /// The plan's streams as `count` streams: either all apart, or as one.
    fn start(&self, count: usize) -> impl FnOnce() -> Result<Vec<Batches>> + Send + use<> {
        let (plan, context, is_parallel) = (Arc::clone(&self.plan), Arc::clone(&self.context), self.is_parallel);
        move || {
            if is_parallel && count == 1 {
                return Ok(vec![execute_stream(plan, context)?.boxed()]);
            }
            let partitions = 0..plan.output_partitioning().partition_count();
            let streams = partitions.map(|partition| Ok(plan.execute(partition, Arc::clone(&context))?));
            let streams = streams.collect::<Result<Vec<SendableRecordBatchStream>>>()?;
            Ok(if count == 1 {
                vec![futures::stream::iter(streams).flatten().boxed()]
            } else {
                streams.into_iter().map(StreamExt::boxed).collect()
            })
        }
    }

    /// Gives the plan's first columns as `schema`.
    pub fn rows(self, schema: SchemaRef) -> Rows {
        Rows { execution: self, schema, state: State::Ready }
    }

    pub fn all_columns(self) -> Rows {
        let schema = self.plan.schema();
        self.rows(schema)
    }

    /// Gives each stream to a worker of `writer`, on the thread that computes it.
    pub fn write(self, writer: &Arc<PartitionedWriter>) -> Result<Vec<Loss>> {
        self.threads.run(&self.monitor, self.writing(Arc::clone(writer)))?;
        Ok(self.losses())
    }

    fn writing(&self, writer: Arc<PartitionedWriter>) -> impl Future<Output = Result<()>> + Send + use<> {
        let start = self.start(self.streams());
        async move {
            let mut tasks = JoinSet::new();
            for mut stream in start()? {
                let mut worker = writer.worker();
                tasks.spawn(async move {
                    while let Some(batch) = stream.next().await {
                        worker.write(&batch?)?;
                    }
                    Result::Ok(worker.finish()?)
                });
            }
            while let Some(outcome) = tasks.join_next().await {
                let outcome: Result<()> = outcome.map_err(|_| broke_off())?;
                outcome?;
            }
            Ok(())
        }
    }

    pub fn explain(self, analyze: bool) -> Result<String> {
        if !analyze {
            return explain::explain(self.plan.as_ref(), false);
        }
        let plan = Arc::clone(&self.plan);
        self.all_columns().try_for_each(|batch| batch.map(drop))?;
        explain::explain(plan.as_ref(), true)
    }

    fn losses(&self) -> Vec<Loss> {
        distinct_losses(self.readers.iter().flat_map(|reader| reader.report().losses))
    }
}

/// A table that is scanned twice loses the same twice, and is reported once.
pub(crate) fn distinct_losses(all: impl Iterator<Item = Loss>) -> Vec<Loss> {
    let mut losses = Vec::new();
    for loss in all {
        if !losses.contains(&loss) {
            losses.push(loss);
        }
    }
    losses
}

type Batches = futures::stream::BoxStream<'static, datafusion::error::Result<RecordBatch>>;

/// The batches of a query that runs in this process. Dropping it stops the query.
pub(crate) struct Rows {
    state: State,
    execution: Execution,
    schema: SchemaRef,
}

enum State {
    Ready,
    Running(mpsc::Receiver<Result<RecordBatch>>),
    Ended,
}

impl Rows {
    /// What was lost in reading text, once the last batch has been taken.
    pub fn losses(&self) -> Vec<Loss> {
        self.execution.losses()
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let start = self.execution.start(1);
        let state = std::mem::replace(&mut self.state, State::Ended);
        let (batch, receiver) = self.execution.threads.run(&self.execution.monitor, async move {
            let mut receiver = match state {
                State::Ended => return Ok((None, None)),
                State::Running(receiver) => receiver,
                State::Ready => run_ahead(start()?.remove(0)),
            };
            Ok((receiver.recv().await.transpose()?, Some(receiver)))
        })?;
        let (Some(batch), Some(receiver)) = (batch, receiver) else { return Ok(None) };
        self.state = State::Running(receiver);
        let columns = batch.columns().iter().take(self.schema.fields().len()).cloned().collect();
        Ok(Some(batch_of(&self.schema, columns, batch.num_rows())?))
    }
}

/// Computes the next batches while the caller works on the last. A panic must not look like the end of the rows.
fn run_ahead(mut stream: Batches) -> mpsc::Receiver<Result<RecordBatch>> {
    let (sender, receiver) = mpsc::channel(2);
    let on_panic = sender.clone();
    let task = tokio::spawn(async move {
        while let Some(batch) = stream.next().await {
            if sender.send(batch.map_err(Into::into)).await.is_err() {
                break;
            }
        }
    });
    tokio::spawn(async move {
        if task.await.is_err() {
            let _ = on_panic.send(Err(broke_off())).await;
        }
    });
    receiver
}

impl Iterator for Rows {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().transpose()
    }
}

pub(crate) fn physical_expr(expr: &Expr, schema: &DFSchema) -> datafusion::error::Result<Arc<dyn PhysicalExpr>> {
    create_physical_expr(expr, schema, &ExecutionProps::new(), &PhysicalPlanningContext::default())
}

/// The values of `expr` for the rows of `batch`.
pub(crate) fn evaluate(expr: &Expr, schema: &DFSchema, batch: &RecordBatch) -> Result<ArrayRef> {
    Ok(physical_expr(expr, schema)?.evaluate(batch)?.into_array(batch.num_rows())?)
}
