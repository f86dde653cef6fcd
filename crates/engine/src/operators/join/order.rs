//! Moves a join with a filtered table ahead of the joins before it, which then get fewer rows.
//!
//! Nothing is known of how many partners a row has. So each join keeps the keys that were written for it, and goes
//! ahead only of joins that seem to drop no rows, and only as far as it stays the smaller side.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, Join, JoinType, LogicalPlan, Projection};

use super::estimate::{is_filtered, rows};

/// `plan` with the same rows, in any order.
pub(super) fn filters_first(plan: LogicalPlan) -> Result<LogicalPlan> {
    let reordered = plan.transform_up(|step| {
        Ok(match &step {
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

/// `join` beneath the join on its left, and as much further down as it can go. The result may have more columns.
#[recursive::recursive]
fn moved_ahead(join: &Join) -> Result<Option<LogicalPlan>> {
    use JoinType::{Inner, Left, LeftAnti, LeftSemi};
    let drops_rows =
        matches!(join.join_type, LeftSemi | LeftAnti) || join.join_type == Inner && is_filtered(&join.right);
    // An expression might fail for a row that the earlier join would have dropped.
    let keys: Option<Vec<_>> = join.on.iter().map(|(left, _)| left.try_as_col()).collect();
    let (Some(keys), Some(earlier)) = (keys, join_beneath(&join.left)) else { return Ok(None) };
    let earlier = &with_larger_left(earlier)?;
    let keeps_rows = earlier.join_type == Left || earlier.join_type == Inner && !is_filtered(&earlier.right);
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
