//! What an operator is given of its input: a column for each of some expressions.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema, SchemaRef};
use datafusion::common::DFSchema;
use datafusion::error::Result;
use datafusion::logical_expr::Expr;
use datafusion::physical_expr::PhysicalExpr;

use super::entries::OfEntries;
use crate::batches::batch_like;
use crate::execute::physical_expr;

#[derive(Debug)]
pub(super) struct Feed {
    pub exprs: Vec<Arc<dyn PhysicalExpr>>,
    /// For each of `exprs`, the way to compute it from a dictionary, if there is one.
    of_entries: Vec<Option<OfEntries>>,
    /// The types of `exprs`.
    pub schema: SchemaRef,
}

impl Feed {
    pub fn new(exprs: &[Expr], input: &DFSchema) -> Result<Self> {
        Self::of(exprs, input, false)
    }

    /// For a filter, which may be given false in the place of NULL.
    pub fn conditions(exprs: &[Expr], input: &DFSchema) -> Result<Self> {
        Self::of(exprs, input, true)
    }

    fn of(exprs: &[Expr], input: &DFSchema, are_conditions: bool) -> Result<Self> {
        let of_entries = exprs.iter().map(|expr| OfEntries::new(expr, input, are_conditions)).collect::<Result<_>>()?;
        let exprs = exprs.iter().map(|expr| physical_expr(expr, input)).collect::<Result<Vec<_>>>()?;
        let fields = exprs.iter().map(|expr| Ok(Field::new("", expr.data_type(input.inner())?, true)));
        Ok(Self { schema: Arc::new(Schema::new(fields.collect::<Result<Vec<_>>>()?)), exprs, of_entries })
    }

    pub fn evaluate(&self, input: &RecordBatch) -> Result<RecordBatch> {
        let columns = self.exprs.iter().zip(&self.of_entries).map(|(expr, of_entries)| {
            let computed = of_entries.as_ref().map(|expr| expr.evaluate(input)).transpose()?.flatten();
            computed.map_or_else(|| expr.evaluate(input)?.into_array(input.num_rows()), Ok)
        });
        batch_like(&self.schema, columns.collect::<Result<_>>()?, input.num_rows())
    }
}
