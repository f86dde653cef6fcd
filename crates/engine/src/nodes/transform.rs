//! TRANSFORM's place in a plan. All rows go through one run of the script, as through one reducer.

use std::fmt;
use std::sync::Arc;

use datafusion::common::DFSchemaRef;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, UserDefinedLogicalNodeCore};
use datafusion::physical_plan::ExecutionPlan;

use super::Script;
use super::one_stream::{OneStream, Work};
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
        OneStream::plan(Work::Script(Arc::clone(&self.script.0), Arc::clone(self.schema.0.inner())), input)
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
