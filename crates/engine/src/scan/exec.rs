//! A scan as a step of a physical plan.

use std::fmt;
use std::sync::Arc;

use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties, StatisticsArgs};

use super::{Listed, Reader, Source};
use crate::execute::Wording;
use crate::nodes::plain_properties;

/// Less than this is read before a second thread has started.
pub(super) const SHARED_BYTES: u64 = 256 << 10;

struct ScanExec {
    reader: Arc<Reader>,
    properties: Arc<PlanProperties>,
    metrics: ExecutionPlanMetricsSet,
}

impl Listed {
    pub fn streams(&self, threads: usize) -> usize {
        if self.in_order || self.bytes < SHARED_BYTES { 1 } else { threads }
    }
}

impl Reader {
    /// The reader of `plan`, if that is a scan.
    pub fn of(plan: &dyn ExecutionPlan) -> Option<&Arc<Self>> {
        Some(&plan.downcast_ref::<ScanExec>()?.reader)
    }

    pub fn to_physical(self: &Arc<Self>, threads: usize) -> Arc<dyn ExecutionPlan> {
        let properties = plain_properties(Arc::clone(&self.schema), self.listed.streams(threads));
        Arc::new(ScanExec { reader: Arc::clone(self), properties, metrics: ExecutionPlanMetricsSet::new() })
    }
}

/// The line of `plan` in EXPLAIN, if it is a scan.
pub(crate) fn describe(plan: &dyn ExecutionPlan, wording: &mut Wording) -> Option<String> {
    let Reader { listed, schema, .. } = Reader::of(plan)?.as_ref();
    let names = schema.fields().iter().map(|field| field.name());
    if let Source::Table { table, .. } = listed.source.as_ref()
        && wording.has_several_tables
    {
        names.clone().for_each(|name| wording.define(name, format!("{}.{}", table.name.table, Wording::plain(name))));
    }
    let columns = Vec::from_iter(names.map(|name| Wording::plain(name))).join(", ");
    Some(if columns.is_empty() { format!("{listed:?}") } else { format!("{listed:?}: {columns}") })
}

impl fmt::Debug for ScanExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reader.listed.fmt(f)
    }
}

impl DisplayAs for ScanExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

impl ExecutionPlan for ScanExec {
    fn name(&self) -> &'static str {
        "Scan"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let metrics = BaselineMetrics::new(&self.metrics, partition);
        let mut batches = Arc::clone(&self.reader).worker();
        let measured = std::iter::from_fn(move || {
            let _timer = metrics.elapsed_compute().timer();
            let batch = batches.next()?.inspect(|batch| metrics.record_output(batch.num_rows()));
            Some(batch.map_err(Into::into))
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), futures::stream::iter(measured))))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn statistics_from_inputs(&self, _: &[Arc<Statistics>], _: &StatisticsArgs) -> Result<Arc<Statistics>> {
        let rows = usize::try_from(self.reader.listed.estimated_rows()).unwrap_or(usize::MAX);
        Ok(Arc::new(Statistics::new_unknown(&self.reader.schema).with_num_rows(Precision::Inexact(rows))))
    }
}
