//! Asks a scan for dictionaries where a column is only copied on its way to a grouping or a window.
//!
//! Such batches do not have the schema that the plan declares, so only our own steps may lie on the way.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::logical_expr::{Extension, LogicalPlan};

use super::node::{Action, Operation};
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
        if !may_be_one || expr.try_as_col().is_none() {
            let read = expr.column_refs().into_iter().filter_map(|column| input.maybe_index_of_column(column));
            read.for_each(|column| columns[column] = false);
        }
    }
    columns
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
