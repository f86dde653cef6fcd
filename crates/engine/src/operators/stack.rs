//! Lets a window or a grouping use the work of a window below it.
//!
//! A window's batches hold whole partitions. If only projections, filters and other stacked steps lie between, and the
//! upper step's keys include those partition keys, then no group spans two batches.

use datafusion::logical_expr::LogicalPlan;

use super::node::{Action, Operation};

pub(super) fn stacked(operation: &Operation, is_parallel: bool) -> Option<Operation> {
    let keys = match &operation.step.0.action {
        Action::Group(group_by) if group_by.sets.is_none() => &group_by.keys,
        Action::Window(window) => &window.partition_by,
        _ => return None,
    };
    let columns: Vec<_> = keys.iter().map(|&key| operation.input_column(key)).collect();
    let (input, adjacent) = clustered(&operation.input, &columns)?;
    // One partition of all rows is no help in finding smaller ones, and may be too large to hold.
    let helps = !adjacent.is_empty();
    let keeps_hive_order = adjacent.iter().copied().eq(0..adjacent.len());
    (helps && (is_parallel || keeps_hive_order)).then(|| {
        let mut stacked = operation.clone().over(input);
        stacked.step.0.adjacent = Some(adjacent.into_iter().map(|key| keys[key]).collect());
        stacked
    })
}

/// `plan`, made to keep its batches whole, and which of `columns` its rows lie together by.
#[recursive::recursive]
fn clustered(plan: &LogicalPlan, columns: &[Option<usize>]) -> Option<(LogicalPlan, Vec<usize>)> {
    let mut operation = Operation::of(plan)?;
    operation.step.0.keeps_batches = true;
    let step = &operation.step.0;
    let outputs: Vec<usize> = match &step.action {
        Action::Project | Action::Filter => {
            let below = |column: &Option<usize>| match step.action {
                Action::Project => operation.input_column((*column)?),
                _ => *column,
            };
            let (input, adjacent) = clustered(&operation.input, &columns.iter().map(below).collect::<Vec<_>>())?;
            return Some((operation.over(input).into_plan(), adjacent));
        }
        Action::Window(window) => {
            let keys = step.adjacent.as_ref().unwrap_or(&window.partition_by);
            keys.iter().map(|&key| operation.input_column(key)).collect::<Option<_>>()?
        }
        Action::Group(group_by) => {
            let output = |adjacent| group_by.keys.iter().position(|key| key == adjacent);
            step.adjacent.as_ref()?.iter().map(output).collect::<Option<_>>()?
        }
        Action::Sort(_) | Action::Unnest(_) => return None,
    };
    let adjacent = outputs.into_iter().map(|output| columns.iter().position(|&column| column == Some(output)));
    Some((operation.clone().into_plan(), adjacent.collect::<Option<_>>()?))
}
