//! A sort that DataFusion does not optimize away, as it does any other in a subquery.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use datafusion::common::DFSchemaRef;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, SortExpr, UserDefinedLogicalNodeCore};
use datafusion::physical_expr::{LexOrdering, PhysicalSortExpr};
use datafusion::physical_plan::ExecutionPlan;

use super::one_stream::{OneStream, Work};
use crate::logical::extension;

/// Where an order comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Hash)]
pub(crate) enum Reason {
    /// ORDER BY or SORT BY.
    Declared,
    /// Hive's grouping sorts by the keys.
    Grouping,
}

/// Gives its input as one sorted stream.
#[derive(Debug, PartialEq, Eq, PartialOrd, Hash)]
pub(crate) struct InOrder {
    pub input: LogicalPlan,
    pub keys: Vec<SortExpr>,
    pub reason: Reason,
}

impl InOrder {
    pub fn plan(input: LogicalPlan, keys: Vec<SortExpr>, reason: Reason) -> LogicalPlan {
        extension(Self { input, keys, reason })
    }

    pub fn to_physical(&self, input: Arc<dyn ExecutionPlan>) -> Result<Arc<dyn ExecutionPlan>> {
        let keys = self.keys.iter().map(|key| {
            let options = arrow::compute::SortOptions { descending: !key.asc, nulls_first: key.nulls_first };
            Ok(PhysicalSortExpr::new(crate::execute::physical_expr(&key.expr, self.input.schema())?, options))
        });
        let ordering = LexOrdering::new(keys.collect::<Result<Vec<_>>>()?);
        Ok(OneStream::plan(Work::Order(ordering), input))
    }
}

impl UserDefinedLogicalNodeCore for InOrder {
    fn name(&self) -> &'static str {
        "InOrder"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        self.input.schema()
    }

    fn expressions(&self) -> Vec<Expr> {
        self.keys.iter().map(|key| key.expr.clone()).collect()
    }

    fn prevent_predicate_push_down_columns(&self) -> HashSet<String> {
        HashSet::new()
    }

    fn necessary_children_exprs(&self, output_columns: &[usize]) -> Option<Vec<Vec<usize>>> {
        Some(vec![output_columns.to_vec()])
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("InOrder")
    }

    fn with_exprs_and_inputs(&self, exprs: Vec<Expr>, mut inputs: Vec<LogicalPlan>) -> Result<Self> {
        let keys = self.keys.iter().zip(exprs).map(|(key, expr)| key.with_expr(expr)).collect();
        Ok(Self { input: inputs.remove(0), keys, reason: self.reason })
    }
}
