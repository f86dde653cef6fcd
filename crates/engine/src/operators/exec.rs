//! An operation as a step of a physical plan.
//!
//! A step that blocks starts a task for each stream of its input when any of its own is first read. Its own streams
//! then draw on one queue, so it needs no repartitioning, and they may be read together or one after another.

use std::fmt;
use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet, MetricsSet, Time};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    ChildStats, DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties, StatisticsArgs,
};

use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt};
use skep_aggregate::{Output, Resources};

use super::describe::with_spills;
use super::node::{Action, Operation};
use super::run::Runner;
use super::streams::{Once, giving_way, start_all, timed};
use crate::nodes::plain_properties;

pub(super) struct OperationExec {
    pub runner: Arc<Runner>,
    input: Arc<dyn ExecutionPlan>,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
    consumed: Once<Output>,
}

impl Operation {
    pub fn to_physical(
        &self,
        input: Arc<dyn ExecutionPlan>,
        resources: &Arc<Resources>,
        threads: usize,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(OperationExec::plan(Arc::new(Runner::new(self, resources, threads)?), input))
    }
}

impl OperationExec {
    fn plan(runner: Arc<Runner>, input: Arc<dyn ExecutionPlan>) -> Arc<dyn ExecutionPlan> {
        let streams = match &runner.step.action {
            _ if !runner.blocks() => input.output_partitioning().partition_count(),
            Action::Sort(_) => 1,
            _ => runner.threads,
        };
        let properties = plain_properties(Arc::clone(runner.step.schema.inner()), streams);
        Arc::new(Self { runner, input, properties, metrics: ExecutionPlanMetricsSet::new(), consumed: Once::new() })
    }

    fn answers(
        &self,
        stream: usize,
        context: Arc<TaskContext>,
        time: Time,
    ) -> Result<BoxStream<'static, Result<RecordBatch>>> {
        if !self.runner.blocks() {
            let runner = Arc::clone(&self.runner);
            let mut input = self.input.execute(stream, context)?.boxed();
            if let Action::Unnest(unnest) = runner.step.action {
                input = input.map_ok(move |batch| stream::iter(unnest.portions(batch))).try_flatten().boxed();
            }
            let applied = input.map(move |batch| {
                let _timer = time.timer();
                runner.apply(&batch?)
            });
            return Ok(applied.boxed());
        }
        let start = || Ok(Arc::clone(&self.runner).consume(start_all(&self.input, &context)?, time.clone()).boxed());
        let consumed = self.consumed.wait(self.properties.partitioning.partition_count(), start)?;
        Ok(consumed.map_ok(|output| timed(output.lock().clone(), time)).try_flatten_stream().boxed())
    }
}

impl fmt::Debug for OperationExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.runner.step)
    }
}

impl DisplayAs for OperationExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

impl ExecutionPlan for OperationExec {
    fn name(&self) -> &'static str {
        "Operation"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Self::plan(Arc::clone(&self.runner), children.remove(0)))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let (runner, metrics) = (Arc::clone(&self.runner), BaselineMetrics::new(&self.metrics, partition));
        let delivered =
            self.answers(partition, Arc::clone(&context), metrics.elapsed_compute().clone())?.map(move |answer| {
                let answer = answer?;
                metrics.record_output(answer.num_rows());
                Result::<_>::Ok(stream::iter(runner.deliver(answer)?).map(Ok))
            });
        let batches = RecordBatchStreamAdapter::new(self.schema(), delivered.try_flatten());
        let gives_many = self.runner.blocks() || matches!(self.runner.step.action, Action::Unnest(_));
        Ok(if gives_many { giving_way(batches, &context) } else { Box::pin(batches) })
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(with_spills(&self.metrics, &self.runner.resources))
    }

    fn child_stats_requests(&self, _: Option<usize>) -> Vec<ChildStats> {
        vec![ChildStats::At(None)]
    }

    /// Enough for a join to tell its small side from its large one.
    fn statistics_from_inputs(&self, inputs: &[Arc<Statistics>], _: &StatisticsArgs) -> Result<Arc<Statistics>> {
        let rows = match &self.runner.step.action {
            Action::Group(group_by) if group_by.keys.is_empty() => Precision::Inexact(1),
            _ => inputs[0].num_rows.to_inexact(),
        };
        Ok(Arc::new(Statistics::new_unknown(&self.schema()).with_num_rows(rows)))
    }
}
