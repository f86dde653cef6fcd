//! DataFusion's rule that pushes filters down, with other decisions at the steps that look at many rows at once.
//!
//! DataFusion moves a term that reads no column beneath any step. But a `count(*)` has a row even if its input has
//! none, and `rand() < 0.1` beneath a window changes the window's values. It also moves nothing beneath grouping sets,
//! so that a view of a cube would prune no partitions.

use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Aggregate, Expr, GroupingSet, LogicalPlan};
use datafusion::optimizer::push_down_filter::PushDownFilter;
use datafusion::optimizer::{ApplyOrder, Optimizer, OptimizerConfig, OptimizerRule};

use crate::logical;

/// DataFusion's rules, with ours in the place of its own.
pub(crate) fn optimizer_rules() -> Vec<Arc<dyn OptimizerRule + Send + Sync>> {
    let mut rules = Optimizer::new().rules;
    for rule in rules.iter_mut().filter(|rule| rule.name() == PushDownFilter::new().name()) {
        *rule = Arc::new(PushFilters);
    }
    rules
}

#[derive(Debug)]
struct PushFilters;

impl OptimizerRule for PushFilters {
    fn name(&self) -> &'static str {
        "push_filters"
    }

    fn apply_order(&self) -> Option<ApplyOrder> {
        Some(ApplyOrder::TopDown)
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        // DataFusion merges a stack of filters and moves it in one go.
        let (mut terms, mut step) = (Vec::new(), &plan);
        while let LogicalPlan::Filter(filter) = step {
            terms.splice(..0, split_conjunction(&filter.predicate));
            step = &filter.input;
        }
        let is_about_columns = |term: &Expr| !term.is_volatile() && term.any_column_refs();
        match step {
            LogicalPlan::Aggregate(grouping) => {
                let (beneath, above): (Vec<_>, Vec<_>) =
                    terms.into_iter().partition(|term| is_about_columns(term) && reads_only_keys(term, grouping));
                if beneath.is_empty() {
                    return Ok(Transformed::no(plan));
                }
                let mut grouping = grouping.clone();
                grouping.input = Arc::new(filtered(Arc::unwrap_or_clone(grouping.input), beneath)?);
                Ok(Transformed::yes(filtered(LogicalPlan::Aggregate(grouping), above)?))
            }
            LogicalPlan::Window(_) | LogicalPlan::Extension(_) if !terms.iter().all(|term| is_about_columns(term)) => {
                let (free, above): (Vec<_>, Vec<_>) = terms.into_iter().partition(|term| is_about_columns(term));
                let pushed = PushDownFilter::new().rewrite(filtered(step.clone(), free)?, config)?;
                pushed.map_data(|plan| filtered(plan, above))
            }
            _ => PushDownFilter::new().rewrite(plan, config),
        }
    }
}

/// Whether `term` reads only keys that every set has, and so keeps or drops whole groups.
fn reads_only_keys(term: &Expr, grouping: &Aggregate) -> bool {
    let sets = match grouping.group_expr.as_slice() {
        [Expr::GroupingSet(GroupingSet::GroupingSets(sets))] => sets.as_slice(),
        _ => std::slice::from_ref(&grouping.group_expr),
    };
    let in_all_sets = |column| sets.iter().all(|set| set.iter().any(|key| key.try_as_col() == Some(column)));
    term.column_refs().into_iter().all(in_all_sets)
}

fn filtered(plan: LogicalPlan, terms: Vec<&Expr>) -> Result<LogicalPlan> {
    Ok(logical::filter(plan, terms.into_iter().cloned().collect())?)
}
