//! The step of a physical plan that takes all its input as one stream.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{LexOrdering, OrderingRequirements, PhysicalExpr};
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, Distribution, ExecutionPlan, InputDistributionRequirements, PlanProperties,
};

use super::{Script, plain_properties};

#[derive(Clone, Debug)]
pub(super) enum Work {
    /// Only states the order that it requires; DataFusion adds the sort beneath it.
    Order(Option<LexOrdering>),
    /// Pipes the rows through a script, whose own rows have this schema.
    Script(Arc<Script>, SchemaRef),
}

#[derive(Debug)]
pub(super) struct OneStream {
    work: Work,
    input: Arc<dyn ExecutionPlan>,
    properties: Arc<PlanProperties>,
}

impl OneStream {
    pub fn plan(work: Work, input: Arc<dyn ExecutionPlan>) -> Arc<dyn ExecutionPlan> {
        let schema = if let Work::Script(_, schema) = &work { Arc::clone(schema) } else { input.schema() };
        Arc::new(Self { work, input, properties: plain_properties(schema, 1) })
    }
}

impl DisplayAs for OneStream {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.work {
            Work::Order(_) => f.write_str(self.name()),
            Work::Script(script, _) => write!(f, "{}: {}", self.name(), script.command),
        }
    }
}

impl ExecutionPlan for OneStream {
    /// EXPLAIN knows the steps by these names.
    fn name(&self) -> &'static str {
        if matches!(self.work, Work::Order(_)) { "InOrder" } else { "Transform" }
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.input]
    }

    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        InputDistributionRequirements::new(vec![Distribution::SinglePartition])
    }

    fn required_input_ordering(&self) -> Vec<Option<OrderingRequirements>> {
        vec![if let Work::Order(keys) = &self.work { keys.clone().map(OrderingRequirements::from) } else { None }]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Self::plan(self.work.clone(), children.remove(0)))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let rows = self.input.execute(partition, context)?;
        match &self.work {
            Work::Order(_) => Ok(rows),
            Work::Script(script, schema) => Ok(script.run(rows, Arc::clone(schema))?),
        }
    }
}
