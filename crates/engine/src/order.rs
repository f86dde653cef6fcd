//! Keeps the order of rows where something can observe it, and only there.
//!
//! Scripts lean on orders that Hive gives by accident: a subquery's sort survives into `collect_list`, groups come by
//! ascending key, and a file's rows come in the file's order. The binder marks each such order with [`InOrder`], and
//! this pass, from the top down, removes the marks that nothing needs.

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, WindowFrameUnits};

use crate::logical::node_of;
use crate::nodes::{InOrder, Reason, Transform};
use crate::scan::TableRows;

/// Which orders the consumer of some rows can observe. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Want {
    Nothing,
    /// That of ORDER BY and SORT BY.
    Declared,
    /// That of grouping, and of small files.
    Accidental,
    /// That of large files too, unless they are filtered: printing every row takes longer than one thread's reading.
    Printed,
}

#[recursive::recursive]
pub(crate) fn keep_wanted(plan: LogicalPlan, want: Want) -> Result<LogicalPlan> {
    let below = match &plan {
        LogicalPlan::TableScan(scan) => return Ok(LogicalPlan::TableScan(TableRows::wanted(scan.clone(), want))),
        LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::Unnest(_) | LogicalPlan::Repartition(_) => {
            want
        }
        LogicalPlan::Union(_) if want >= Want::Accidental => want,
        LogicalPlan::Limit(_) => want.max(Want::Accidental),
        LogicalPlan::Aggregate(aggregate) if aggregate.aggr_expr.iter().any(collects) => Want::Accidental,
        LogicalPlan::Window(window) if window.window_expr.iter().any(takes_rows_as_they_come) => Want::Accidental,
        _ => match node_of::<InOrder>(&plan) {
            Some(order) if want < if order.reason == Reason::Declared { Want::Declared } else { Want::Accidental } => {
                return keep_wanted(order.input.clone(), Want::Nothing);
            }
            None if node_of::<Transform>(&plan).is_some() => Want::Accidental,
            _ => Want::Nothing,
        },
    };
    Ok(plan.map_children(|child| keep_wanted(child, below).map(Transformed::yes))?.data)
}

/// Whether the rows of `plan` come in an order that the query asked for.
pub(crate) fn is_declared(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::Unnest(_) | LogicalPlan::Limit(_) => {
            plan.inputs().into_iter().all(is_declared)
        }
        LogicalPlan::Sort(_) => true,
        _ => node_of::<InOrder>(plan).is_some(),
    }
}

fn collects(call: &Expr) -> bool {
    matches!(call.clone().unalias(), Expr::AggregateFunction(call) if call.func.name().starts_with("collect_"))
}

fn takes_rows_as_they_come(call: &Expr) -> bool {
    let Expr::WindowFunction(call) = call.clone().unalias() else { return false };
    let frame = &call.params.window_frame;
    let whole = frame.start_bound.is_unbounded() && frame.end_bound.is_unbounded();
    let name = call.fun.name();
    let by_place = matches!(name, "row_number" | "ntile" | "lag" | "lead" | "first_value" | "last_value");
    call.params.order_by.is_empty()
        && (by_place || name.starts_with("collect_") || (frame.units == WindowFrameUnits::Rows && !whole))
}
