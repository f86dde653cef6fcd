//! TRANSFORM's place in a plan. All rows go through one run of the script, as through one reducer.

use std::fmt;
use std::sync::Arc;

use datafusion::common::DFSchemaRef;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, LogicalPlan, UserDefinedLogicalNodeCore};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, Distribution, ExecutionPlan, InputDistributionRequirements, PlanProperties,
};

use super::{Script, plain_properties};
use crate::bridge::Uncompared;

/// Pipes all the columns of its input through a script.
#[derive(Debug, PartialEq, Eq, PartialOrd, Hash)]
pub(crate) struct Transform {
    pub input: LogicalPlan,
    pub script: Uncompared<Arc<Script>>,
    pub schema: Uncompared<DFSchemaRef>,
}

impl Transform {
    pub fn to_physical(&self, input: Arc<dyn ExecutionPlan>) -> Arc<dyn ExecutionPlan> {
        let properties = plain_properties(Arc::clone(self.schema.0.inner()), 1);
        Arc::new(TransformExec { input, script: Arc::clone(&self.script.0), properties })
    }
}

impl UserDefinedLogicalNodeCore for Transform {
    fn name(&self) -> &'static str {
        "Transform"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        &self.schema.0
    }

    fn expressions(&self) -> Vec<Expr> {
        Vec::new()
    }

    fn necessary_children_exprs(&self, _: &[usize]) -> Option<Vec<Vec<usize>>> {
        Some(vec![(0..self.input.schema().fields().len()).collect()])
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Transform: {}", self.script.0.command)
    }

    fn with_exprs_and_inputs(&self, _: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> Result<Self> {
        Ok(Self { input: inputs.remove(0), script: self.script.clone(), schema: self.schema.clone() })
    }
}

#[derive(Clone, Debug)]
struct TransformExec {
    input: Arc<dyn ExecutionPlan>,
    script: Arc<Script>,
    properties: Arc<PlanProperties>,
}

impl DisplayAs for TransformExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Transform: {}", self.script.command)
    }
}

impl ExecutionPlan for TransformExec {
    fn name(&self) -> &'static str {
        "Transform"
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

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Arc::new(Self { input: children.remove(0), ..self.as_ref().clone() }))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        Ok(self.script.run(self.input.execute(partition, context)?, self.schema())?)
    }
}
