//! Guesses how many rows a plan gives, to choose the side of a join that is held in memory.

use datafusion::logical_expr::{FetchType, JoinType, LogicalPlan};

use crate::scan::Scan;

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
