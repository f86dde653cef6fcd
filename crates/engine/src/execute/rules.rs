//! Leaves out those of DataFusion's rules that a plan has no work for. Together they take longer than a small query.

use std::sync::Arc;

use datafusion::common::tree_node::TreeNode;
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::OptimizerRule;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_optimizer::ensure_coop::EnsureCooperative;
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::projection::ProjectionExec;

use crate::operators::is_ours;
use crate::pushdown::optimizer_rules;
use crate::scan::Reader;

pub(super) fn logical(plan: &LogicalPlan) -> Result<Vec<Arc<dyn OptimizerRule + Send + Sync>>> {
    let has = |is_kind: fn(&LogicalPlan) -> bool| plan.exists(|step| Ok(is_kind(step)));
    let joins = has(|step| matches!(step, LogicalPlan::Join(_)))?;
    let unions = has(|step| matches!(step, LogicalPlan::Union(_)))?;
    let limits = has(|step| matches!(step, LogicalPlan::Limit(_) | LogicalPlan::Sort(_)))?;
    let filters = joins || has(|step| matches!(step, LogicalPlan::Filter(_)))?;
    let mut rules = optimizer_rules();
    rules.retain(|rule| match rule.name() {
        // The binder makes joins of subqueries itself, and calls none of DataFusion's functions.
        "rewrite_set_comparison"
        | "decorrelate_predicate_subquery"
        | "decorrelate_lateral_join"
        | "scalar_subquery_to_join"
        | "single_distinct_aggregation_to_group_by"
        | "extract_leaf_expressions"
        | "push_down_leaf_projections" => false,
        "eliminate_join"
        | "eliminate_cross_join"
        | "eliminate_outer_join"
        | "extract_equijoin_predicate"
        | "filter_null_join_keys" => joins,
        "optimize_unions" | "unions_to_filter" => unions,
        "eliminate_limit" | "push_down_limit" => limits,
        "eliminate_filter" | "push_filters" => filters,
        "propagate_empty_relation" => filters || limits || unions,
        _ => true,
    });
    Ok(rules)
}

/// Whether no rule can make work for an earlier one, which takes a filter or a limit that moves, or two inputs.
pub(super) fn need_one_pass(plan: &LogicalPlan) -> Result<bool> {
    let moves = |step: &LogicalPlan| matches!(step, LogicalPlan::Filter(_) | LogicalPlan::Limit(_));
    plan.exists(|step| Ok(moves(step) || step.inputs().len() > 1)).map(|found| !found)
}

/// All the rules for physical plans, as one. Our own steps ask for no order and no partitioning, so a plan of only
/// those and projections need only be made to give way.
#[derive(Debug)]
pub(super) struct Physical;

impl PhysicalOptimizerRule for Physical {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, config: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        let is_plain =
            |step: &dyn ExecutionPlan| is_ours(step) || Reader::of(step).is_some() || step.is::<ProjectionExec>();
        if plan.exists(|step| Ok(!is_plain(step.as_ref())))? {
            PhysicalOptimizer::new().rules.iter().try_fold(plan, |plan, rule| rule.optimize(plan, config))
        } else {
            EnsureCooperative::new().optimize(plan, config)
        }
    }

    fn name(&self) -> &'static str {
        "physical"
    }

    fn schema_check(&self) -> bool {
        false
    }
}
