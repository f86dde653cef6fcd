//! Drops the rows that a join will drop before the joins ahead of it, which then get fewer.
//!
//! Nothing is known of how many partners a row has, so no join that could multiply rows is moved. Semi and anti joins
//! are, and an inner join with a filtered table sends a semi join ahead. They pass only joins that seem to drop no
//! rows, and go only as far as they stay the smaller side.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, Filter, Join, JoinType, LogicalPlan, Projection};

use super::estimate::{is_filtered, rows};
use crate::scan::Scan;

/// `plan` with the same rows, in any order.
pub(super) fn filters_first(plan: LogicalPlan) -> Result<LogicalPlan> {
    let reordered = plan.transform_up(|step| {
        Ok(match &step {
            LogicalPlan::Join(join) if let Some(reduced) = with_semi_join_ahead(join)? => Transformed::yes(reduced),
            LogicalPlan::Join(join) if let Some(moved) = moved_ahead(join)? => {
                Transformed::yes(only(moved, step.schema().columns())?)
            }
            // A join gives only the columns that the step right above it reads.
            LogicalPlan::Projection(Projection { expr, input, schema, .. })
                if let LogicalPlan::Projection(below) = input.as_ref()
                    && join_beneath(input).is_some() =>
            {
                let merged =
                    Projection::try_new_with_schema(expr.clone(), Arc::clone(&below.input), Arc::clone(schema));
                Transformed::yes(LogicalPlan::Projection(merged?))
            }
            _ => Transformed::no(step),
        })
    });
    Ok(reordered?.data)
}

fn with_semi_join_ahead(join: &Join) -> Result<Option<LogicalPlan>> {
    let can_match_twice = can_run_twice(&join.right) && !join.on.iter().any(|(_, right)| right.is_volatile());
    if join.join_type != JoinType::Inner || !is_filtered(&join.right) || !can_match_twice {
        return Ok(None);
    }
    let semi = Join { join_type: JoinType::LeftSemi, ..join.clone() };
    let Some(moved) = moved_ahead(&between(&semi, Arc::clone(&join.left), Arc::clone(&join.right))?)? else {
        return Ok(None);
    };
    let left = Arc::new(only(moved, join.left.schema().columns())?);
    Ok(Some(LogicalPlan::Join(between(join, left, Arc::clone(&join.right))?)))
}

/// Whether `plan` only picks from a table, and would give the same rows again.
fn can_run_twice(mut plan: &LogicalPlan) -> bool {
    while let LogicalPlan::Projection(Projection { input, .. }) | LogicalPlan::Filter(Filter { input, .. }) = plan
        && !plan.expressions().iter().any(Expr::is_volatile)
    {
        plan = input;
    }
    Scan::of(plan).is_some_and(|scan| scan.listed.0.can_be_read_twice())
}

/// `join` beneath the join on its left, and as much further down as it can go. The result may have more columns.
#[recursive::recursive]
fn moved_ahead(join: &Join) -> Result<Option<LogicalPlan>> {
    use JoinType::{Inner, Left, LeftAnti, LeftSemi};
    let drops_rows = matches!(join.join_type, LeftSemi | LeftAnti);
    // An expression might fail for a row that the earlier join would have dropped.
    let keys: Option<Vec<_>> = join.on.iter().map(|(left, _)| left.try_as_col()).collect();
    let (Some(keys), Some(earlier)) = (keys, join_beneath(&join.left)) else { return Ok(None) };
    let earlier = &with_larger_left(earlier)?;
    // One with a filtered table has likely sent a semi join ahead, if there is any join beneath it, and drops no more.
    let is_reduced = || join_beneath(&earlier.left).is_some();
    let keeps_rows =
        earlier.join_type == Left || earlier.join_type == Inner && (!is_filtered(&earlier.right) || is_reduced());
    let is_free =
        !keys.is_empty() && join.filter.is_none() && keys.iter().all(|key| earlier.left.schema().has_column(key));
    if !(drops_rows && keeps_rows && is_free && rows(&join.right) < rows(&earlier.left)) {
        return Ok(None);
    }
    let first = between(join, Arc::clone(&earlier.left), Arc::clone(&join.right))?;
    let mut needed: HashSet<_> = join.schema.columns().into_iter().collect();
    let terms = earlier.on.iter().map(|(left, _)| left).chain(&earlier.filter);
    needed.extend(terms.flat_map(Expr::column_refs).cloned());
    let columns = first.schema.columns().into_iter().filter(|column| needed.contains(column)).collect();
    let first = only(moved_ahead(&first)?.unwrap_or(LogicalPlan::Join(first)), columns)?;
    Ok(Some(LogicalPlan::Join(between(earlier, Arc::new(first), Arc::clone(&earlier.right))?)))
}

/// The join that `plan` is, or whose columns it picks.
fn join_beneath(mut plan: &LogicalPlan) -> Option<&Join> {
    while let LogicalPlan::Projection(projection) = plan
        && projection.expr.iter().all(|expr| expr.try_as_col().is_some())
    {
        plan = &projection.input;
    }
    if let LogicalPlan::Join(join) = plan { Some(join) } else { None }
}

fn with_larger_left(join: &Join) -> Result<Join> {
    if join.join_type != JoinType::Inner || rows(&join.left) >= rows(&join.right) {
        return Ok(join.clone());
    }
    let on = join.on.iter().map(|(left, right)| (right.clone(), left.clone())).collect();
    between(&Join { on, ..join.clone() }, Arc::clone(&join.right), Arc::clone(&join.left))
}

/// `join` of other inputs.
fn between(join: &Join, left: Arc<LogicalPlan>, right: Arc<LogicalPlan>) -> Result<Join> {
    let Join { on, filter, join_type, join_constraint, null_equality, null_aware, .. } = join.clone();
    Join::try_new(left, right, on, filter, join_type, join_constraint, null_equality, null_aware)
}

fn only(plan: LogicalPlan, columns: Vec<Column>) -> Result<LogicalPlan> {
    let columns = columns.into_iter().map(Expr::Column).collect();
    Ok(LogicalPlan::Projection(Projection::try_new(columns, Arc::new(plan))?))
}
