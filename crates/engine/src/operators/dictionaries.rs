//! Asks a scan for dictionaries where a column is only copied on its way to a grouping or a window, or is all that
//! some expression reads. On the same way down, each filter learns which columns it need not pass on.
//!
//! Such batches do not have the schema that the plan declares, so only our own steps may lie on the way.

use arrow::datatypes::DataType;
use datafusion::logical_expr::LogicalPlan;

use super::JoinStep;
use super::entries::sole_column;
use super::node::{Action, Operation};
use crate::logical::{extension, node_of};
use crate::scan::Scan;

/// What the later steps need of a column.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    Nothing,
    /// A dictionary will do.
    Entries,
    Values,
}

pub(super) fn asked_for(operation: Operation) -> Operation {
    match ask(&operation.input, &needs(&operation, &vec![Need::Entries; operation.step.0.exprs.len()])) {
        Some(input) => operation.over(input),
        None => operation,
    }
}

/// What an operation needs of each column of its input, given what is needed of each of its expressions.
fn needs(operation: &Operation, exprs: &[Need]) -> Vec<Need> {
    let input = operation.input.schema();
    let mut columns = vec![Need::Nothing; input.fields().len()];
    for (expr, &need) in operation.step.0.exprs.iter().zip(exprs) {
        let need = match expr.try_as_col() {
            Some(_) => need.max(Need::Entries),
            None if sole_column(expr, input).is_some() => Need::Entries,
            None => Need::Values,
        };
        let read = expr.column_refs().into_iter().filter_map(|column| input.maybe_index_of_column(column));
        read.for_each(|column| columns[column] = columns[column].max(need));
    }
    columns
}

/// `plan`, made to give no more of its `columns` than is needed, if that changes anything.
#[recursive::recursive]
fn ask(plan: &LogicalPlan, columns: &[Need]) -> Option<LogicalPlan> {
    if let Some(scan) = Scan::of(plan) {
        let is_text = plan.schema().fields().iter().map(|field| field.data_type() == &DataType::Utf8View);
        let dictionaries = Vec::from_iter(is_text.zip(columns).map(|(is_text, &need)| is_text && need < Need::Values));
        return dictionaries.contains(&true).then(|| extension(Scan { dictionaries, ..scan.clone() }));
    }
    if let Some(join) = node_of::<JoinStep>(plan) {
        let taken = (0..columns.len()).filter(|&column| columns[column] == Need::Entries).collect();
        let need = |is_free| if is_free { Need::Entries } else { Need::Values };
        let below = |side: &LogicalPlan, free: Vec<bool>| ask(side, &Vec::from_iter(free.into_iter().map(need)));
        return Some(extension(join.with_dictionaries(taken, below)));
    }
    let mut operation = Operation::of(plan)?;
    let below = match operation.step.0.action {
        Action::Project | Action::Unnest(_) => needs(&operation, columns),
        Action::Filter => {
            operation.step.0.unread = (0..columns.len()).filter(|&column| columns[column] == Need::Nothing).collect();
            needs(&operation, &[Need::Values]).into_iter().zip(columns).map(|(own, &above)| own.max(above)).collect()
        }
        Action::Group(_) | Action::Window(_) | Action::Sort(_) => return None,
    };
    match ask(&operation.input, &below) {
        Some(input) => Some(operation.over(input).into_plan()),
        None => (!operation.step.0.unread.is_empty()).then(|| operation.into_plan()),
    }
}
