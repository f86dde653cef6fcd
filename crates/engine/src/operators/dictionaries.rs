//! Asks a scan for dictionaries where a column is only copied on its way to a grouping or a window, or is all that
//! some expression reads. Such an expression is computed once for each entry.
//!
//! Such batches do not have the schema that the plan declares, so only our own steps may lie on the way.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, DictionaryArray, RecordBatch, StringViewArray, UInt32Array,
};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{concat, take};
use arrow::datatypes::{DataType, SchemaRef, UInt32Type};
use datafusion::common::DFSchema;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, Extension, LogicalPlan};
use datafusion::physical_expr::PhysicalExpr;

use super::node::{Action, Operation};
use crate::execute::physical_expr;
use crate::scan::Scan;

pub(super) fn asked_for(operation: Operation) -> Operation {
    let all_exprs = vec![true; operation.step.0.exprs.len()];
    match ask(&operation.input, tolerated(&operation, &all_exprs)) {
        Some(input) => operation.over(input),
        None => operation,
    }
}

/// Which columns of its input an operation can take as dictionaries, if `exprs` says which of its values may be ones.
fn tolerated(operation: &Operation, exprs: &[bool]) -> Vec<bool> {
    let input = operation.input.schema();
    let mut columns: Vec<_> = input.fields().iter().map(|field| field.data_type() == &DataType::Utf8View).collect();
    for (expr, &may_be_one) in operation.step.0.exprs.iter().zip(exprs) {
        if !(if expr.try_as_col().is_some() { may_be_one } else { sole_column(expr, input).is_some() }) {
            let read = expr.column_refs().into_iter().filter_map(|column| input.maybe_index_of_column(column));
            read.for_each(|column| columns[column] = false);
        }
    }
    columns
}

/// The position of the one column, of strings, from which `expr` computes its value.
fn sole_column(expr: &Expr, input: &DFSchema) -> Option<usize> {
    let columns = Vec::from_iter(expr.column_refs());
    let [column] = columns[..] else { return None };
    let index = input.maybe_index_of_column(column).filter(|_| !expr.is_volatile() && expr.try_as_col().is_none())?;
    (input.field(index).data_type() == &DataType::Utf8View).then_some(index)
}

/// An expression of one column of strings, which may come as a dictionary.
#[derive(Debug)]
pub(super) struct OfEntries {
    column: usize,
    /// Over that column alone.
    expr: Arc<dyn PhysicalExpr>,
    schema: SchemaRef,
}

impl OfEntries {
    pub fn new(expr: &Expr, input: &DFSchema) -> Result<Option<Self>> {
        let Some(column) = sole_column(expr, input) else { return Ok(None) };
        let (table, field) = input.qualified_field(column);
        let field = Arc::new(field.as_ref().clone().with_nullable(true));
        let alone = DFSchema::new_with_metadata(vec![(table.cloned(), field)], HashMap::new())?;
        Ok(Some(Self { column, expr: physical_expr(expr, &alone)?, schema: Arc::clone(alone.inner()) }))
    }

    /// `None` if the column is no dictionary in this batch.
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<Option<ArrayRef>> {
        let Some(column) = batch.column(self.column).as_dictionary_opt::<UInt32Type>() else { return Ok(None) };
        // An entry that no row has must not make the query fail, so the rows decide about an error.
        let by_entry = (column.values().len() <= column.len() / 2).then(|| self.by_entry(column).ok()).flatten();
        by_entry.map_or_else(|| self.of(take(column.values(), column.keys(), None)?), Ok).map(Some)
    }

    fn by_entry(&self, column: &DictionaryArray<UInt32Type>) -> Result<ArrayRef> {
        let (mut entries, mut keys) = (Arc::clone(column.values()), column.keys().clone());
        if keys.null_count() > 0 {
            let null = u32::try_from(entries.len()).unwrap_or(u32::MAX);
            entries = concat(&[&entries, &StringViewArray::new_null(1)])?;
            keys = UInt32Array::from_iter_values(keys.iter().map(|key| key.unwrap_or(null)));
        }
        let answers = self.of(entries)?;
        let Some(truths) = answers.as_boolean_opt().filter(|truths| truths.null_count() == 0) else {
            return Ok(take(&answers, &keys, None)?);
        };
        let (truths, keys) = (Vec::from_iter(truths.values()), keys.values());
        Ok(Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(keys.len(), |row| truths[keys[row] as usize]), None)))
    }

    fn of(&self, strings: ArrayRef) -> Result<ArrayRef> {
        let batch = RecordBatch::try_new(Arc::clone(&self.schema), vec![strings])?;
        self.expr.evaluate(&batch)?.into_array(batch.num_rows())
    }
}

/// `plan` with some of `columns` as dictionaries, if any can be.
#[recursive::recursive]
fn ask(plan: &LogicalPlan, columns: Vec<bool>) -> Option<LogicalPlan> {
    if !columns.contains(&true) {
        return None;
    }
    if let LogicalPlan::Extension(extension) = plan
        && let Some(scan) = extension.node.as_any().downcast_ref::<Scan>()
    {
        return Some(LogicalPlan::Extension(Extension {
            node: Arc::new(Scan { dictionaries: columns, ..scan.clone() }),
        }));
    }
    let operation = Operation::of(plan)?;
    let below = match operation.step.0.action {
        Action::Project | Action::Unnest(_) => tolerated(&operation, &columns),
        Action::Filter => {
            tolerated(&operation, &[false]).into_iter().zip(columns).map(|(own, above)| own && above).collect()
        }
        Action::Group(_) | Action::Window(_) | Action::Sort(_) => return None,
    };
    let input = ask(&operation.input, below)?;
    Some(operation.over(input).into_plan())
}
