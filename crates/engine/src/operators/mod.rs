//! Puts the operators of `skep-aggregate` in the place of DataFusion's grouping, windows, sorts, unnesting and joins.
//!
//! The rules run once on the optimized plan: first [`join`], and then these, from the bottom up.
//!
//! - [`translate`]: an `Aggregate`, a `Window` or an `InOrder` becomes an [`Operation`], which takes all of its
//!   input's streams as they are and splits the rows itself.
//! - [`stack`]: above a window that has already brought its rows together, it works batch by batch instead.
//! - [`top`]: a filter on a rank tells the window below how few rows it need keep.
//! - [`dictionaries`]: strings that reach an operation untouched are read from the files as dictionaries.

mod describe;
mod dictionaries;
mod entries;
mod exec;
mod feed;
mod join;
mod node;
mod run;
mod stack;
mod streams;
mod top;
mod translate;
mod unnest;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::LogicalPlan;

pub(crate) use self::describe::{describe, is_ours};
pub(crate) use self::join::{JoinStep, estimated_rows};
pub(crate) use self::node::Operation;

/// `is_parallel` is false for a plan that runs on one thread, whose rows come in the order that Hive's would.
pub(crate) fn install(plan: LogicalPlan, is_parallel: bool) -> Result<LogicalPlan> {
    let rewritten = join::install(plan, is_parallel)?.transform_up(|step| {
        let operation = match &step {
            LogicalPlan::Aggregate(aggregate) => translate::grouping(aggregate),
            LogicalPlan::Window(window) => translate::window(window),
            LogicalPlan::Extension(extension) => extension.node.as_any().downcast_ref().map(translate::sort),
            LogicalPlan::Unnest(unnest) => {
                return Ok(Transformed::yes(translate::unnest(unnest).map_or(step, Operation::into_plan)));
            }
            LogicalPlan::Filter(filter) => {
                // DataFusion's filter copies strings to fill its batches, and joins the terms that `sharing` set apart.
                let step = top::limited(filter).unwrap_or(step);
                return Ok(Transformed::yes(Operation::of(&step).map_or(step, Operation::into_plan)));
            }
            _ => None,
        };
        let Some(operation) = operation else { return Ok(Transformed::no(step)) };
        let placed = stack::stacked(&operation, is_parallel).unwrap_or_else(|| dictionaries::asked_for(operation));
        Ok(Transformed::yes(placed.into_plan()))
    });
    Ok(rewritten?.data)
}
