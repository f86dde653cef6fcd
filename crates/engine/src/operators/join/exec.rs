//! A join as a step of a physical plan.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties};
use futures::{FutureExt, StreamExt, TryFutureExt, TryStreamExt};
use skep_aggregate::JoinColumn;

use super::JoinStep;
use super::run::{Probing, Runner};
use crate::batches::batch_like;
use crate::nodes::plain_properties;
use crate::operators::describe::with_spills;
use crate::operators::streams::{Once, giving_way, start_all};

pub(crate) struct JoinExec {
    runner: Arc<Runner>,
    /// The side that is held, and the side that streams.
    inputs: [Arc<dyn ExecutionPlan>; 2],
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
    built: Once<Probing>,
}

impl JoinExec {
    pub fn step(&self) -> &JoinStep {
        &self.runner.step
    }

    /// The input that a column of the output comes from, and its expression there.
    pub(super) fn source_of(&self, column: usize) -> Option<(usize, &Arc<dyn PhysicalExpr>)> {
        let JoinColumn::Input { side, column } = self.runner.join.output[column] else { return None };
        Some((side, &self.runner.feeds[side].exprs[column]))
    }

    pub(super) fn plan(runner: Arc<Runner>, inputs: [Arc<dyn ExecutionPlan>; 2]) -> Arc<dyn ExecutionPlan> {
        let properties =
            plain_properties(Arc::clone(&runner.schema), inputs[1].output_partitioning().partition_count());
        Arc::new(Self { runner, inputs, properties, metrics: ExecutionPlanMetricsSet::new(), built: Once::new() })
    }
}

impl fmt::Debug for JoinExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl DisplayAs for JoinExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

impl ExecutionPlan for JoinExec {
    fn name(&self) -> &'static str {
        "Join"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        self.inputs.iter().collect()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Self::plan(Arc::clone(&self.runner), [children.remove(0), children.remove(0)]))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let metrics = BaselineMetrics::new(&self.metrics, partition);
        let (runner, time, schema) = (Arc::clone(&self.runner), metrics.elapsed_compute().clone(), self.schema());
        let streams = self.properties.partitioning.partition_count();
        let start = || {
            let (held, streaming) = (start_all(&self.inputs[0], &context)?, Arc::clone(&self.inputs[1]));
            Ok(Arc::clone(&runner).build(held, streaming, streams, time.clone()).boxed())
        };
        let (built, input) =
            (self.built.wait(streams, start)?, self.inputs[1].execute(partition, Arc::clone(&context))?);
        let probed = async move { runner.probe(built.await?, input, time) };
        let named = probed.boxed().try_flatten_stream().map(move |answer| {
            let (_, columns, rows) = answer?.into_parts();
            metrics.record_output(rows);
            batch_like(&schema, columns, rows)
        });
        // Empty batches only serve to give way, so that a join that finds nothing can be cancelled.
        let all = giving_way(RecordBatchStreamAdapter::new(self.schema(), named), &context);
        let filled = all.try_filter(|batch| std::future::ready(batch.num_rows() > 0));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), filled)))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(with_spills(&self.metrics, &self.runner.resources))
    }
}
