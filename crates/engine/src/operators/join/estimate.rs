//! Guesses how many rows a plan gives, to order joins and to choose the side that is held in memory.

use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Expr, FetchType, JoinType, LogicalPlan};

use crate::scan::Scan;

/// Whether `plan` seems to lack keys that its tables have, so that a join with it drops rows.
#[recursive::recursive]
pub(super) fn is_filtered(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Filter(filter) => {
            split_conjunction(&filter.predicate).iter().any(|term| !matches!(term, Expr::IsNotNull(_)))
                || is_filtered(&filter.input)
        }
        LogicalPlan::Limit(_) => true,
        LogicalPlan::Join(join) if join.join_type == JoinType::Left => is_filtered(&join.left),
        LogicalPlan::Join(join) if matches!(join.join_type, JoinType::LeftSemi | JoinType::LeftAnti) => true,
        _ => plan.inputs().into_iter().any(is_filtered),
    }
}

#[recursive::recursive]
pub(crate) fn rows(plan: &LogicalPlan) -> u64 {
    let inputs = plan.inputs().into_iter().map(rows);
    match plan {
        _ if let Some(scan) = Scan::of(plan) => scan.listed.0.estimated_rows(),
        LogicalPlan::Aggregate(aggregate) if aggregate.group_expr.is_empty() => 1,
        LogicalPlan::Aggregate(_) => inputs.sum::<u64>() / 8,
        LogicalPlan::Filter(_) => inputs.sum::<u64>() / 3,
        LogicalPlan::Unnest(_) => inputs.sum::<u64>().saturating_mul(4),
        LogicalPlan::Limit(limit) if let Ok(FetchType::Literal(Some(count))) = limit.get_fetch_type() => {
            inputs.sum::<u64>().min(count as u64)
        }
        LogicalPlan::Join(join) => match join.join_type {
            JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark => rows(&join.left),
            _ if join.on.is_empty() => inputs.fold(1, u64::saturating_mul),
            _ => inputs.max().unwrap_or(0),
        },
        _ => inputs.fold(0, u64::saturating_add),
    }
}
