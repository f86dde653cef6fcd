//! Computes once what several steps of a plan need.
//!
//! DataFusion shares expressions within one step only, and copies an expression into each filter that it pushes down.
//! This pass looks at a whole chain of projections and filters. Column names are unique in a statement, so equal
//! expressions anywhere in a chain have equal values.

mod extractions;
mod shortcuts;

use std::sync::Arc;

use datafusion::common::Column;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Expr, Filter, LogicalPlan, Projection};
use datafusion::optimizer::optimize_projections::OptimizeProjections;
use datafusion::optimizer::{Optimizer, OptimizerConfig};

pub(crate) use self::shortcuts::ITEM_OF;
use crate::logical::{all_columns, filter, project, replace};

/// A step of a chain.
enum Step {
    Project(Vec<Expr>),
    Filter(Expr),
}

impl Step {
    fn exprs(&mut self) -> &mut [Expr] {
        match self {
            Self::Project(exprs) => exprs,
            Self::Filter(condition) => std::slice::from_mut(condition),
        }
    }
}

pub(crate) fn share_work(plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<LogicalPlan> {
    let mut shared = 0;
    let plan = rewrite(plan, &mut shared)?;
    if shared == 0 {
        return Ok(plan);
    }
    // What was only read by the shared expressions need not travel further up.
    Optimizer::with_rules(vec![Arc::new(OptimizeProjections::new())]).optimize(plan, config, |_, _| {})
}

#[recursive::recursive]
fn rewrite(plan: LogicalPlan, shared: &mut usize) -> Result<LogicalPlan> {
    let (mut steps, mut base) = (Vec::new(), &plan);
    loop {
        base = match base {
            LogicalPlan::Projection(Projection { expr, input, .. }) => {
                steps.push(Step::Project(expr.clone()));
                input
            }
            LogicalPlan::Filter(Filter { predicate, input, .. }) => {
                steps.extend(filter_steps(predicate).into_iter().rev());
                input
            }
            _ => break,
        };
    }
    let mut rebuilt = base.clone().map_children(|child| rewrite(child, shared).map(Transformed::yes))?.data;
    steps.reverse();
    for expr in steps.iter_mut().flat_map(Step::exprs) {
        *expr = without_qualifiers_in_calls(std::mem::take(expr))?;
    }
    extractions::merge(steps.iter_mut().flat_map(Step::exprs).collect())?;

    // Each step adds the shared expressions that it is the first to need beneath itself.
    let mut carried: Vec<Expr> = Vec::new();
    for index in 0..steps.len() {
        while let Some(call) = first_shared(&mut steps[index..])? {
            *shared += 1;
            let name = format!("shared#{shared}");
            let column = Expr::Column(Column::new_unqualified(&name));
            for expr in steps[index..].iter_mut().flat_map(Step::exprs) {
                *expr = replace(std::mem::take(expr), &[(call.clone(), column.clone())])?;
            }
            let kept = all_columns(&rebuilt);
            rebuilt = project(rebuilt, kept.into_iter().chain([shortcuts::in_value(call.alias(name))?]))?;
            carried.push(column);
        }
        rebuilt = match &steps[index] {
            Step::Project(exprs) => {
                let exprs = exprs.iter().chain(&carried).cloned().map(shortcuts::in_value);
                project(rebuilt, exprs.collect::<Result<Vec<_>>>()?)?
            }
            Step::Filter(condition) => filter(rebuilt, vec![shortcuts::in_condition(condition.clone())?])?,
        };
    }
    if carried.is_empty() {
        return Ok(rebuilt);
    }
    Ok(project(rebuilt, all_columns(&plan))?)
}

/// A term that calls a function gets a step of its own, after the terms before it. It then runs on fewer rows, and
/// cannot fail on a row that an earlier term guards against, as in `n < 1000 AND n * n > 5`.
fn filter_steps(condition: &Expr) -> Vec<Step> {
    let calls = |term: &Expr| term.exists(|part| Ok(matches!(part, Expr::ScalarFunction(_)))).unwrap_or(true);
    let terms = split_conjunction(condition);
    let runs = terms.chunk_by(|_, next| !calls(next));
    runs.map(|terms| Step::Filter(crate::bind::all_of(terms.iter().copied().cloned().collect()))).collect()
}

/// A scan's column has a qualifier in some steps and none in others.
fn without_qualifiers_in_calls(expr: Expr) -> Result<Expr> {
    let bare = |expr| match expr {
        Expr::Column(column) => Ok(Transformed::yes(Expr::Column(Column::new_unqualified(column.name)))),
        other => Ok(Transformed::no(other)),
    };
    let in_call = |expr: Expr| match expr {
        Expr::ScalarFunction(_) => Ok(Transformed::new(expr.transform_up(bare)?.data, true, TreeNodeRecursion::Jump)),
        other => Ok(Transformed::no(other)),
    };
    Ok(expr.transform_down(in_call)?.data)
}

/// A call that may be computed for all rows that reach the first of `steps`, and is needed more than once.
fn first_shared(steps: &mut [Step]) -> Result<Option<Expr>> {
    let mut candidates = Vec::new();
    let is_filter = matches!(steps[0], Step::Filter(_));
    steps[0].exprs().iter().try_for_each(|expr| computable_first(expr, is_filter, &mut candidates))?;
    for call in candidates {
        let mut uses = 0;
        for expr in steps.iter_mut().flat_map(Step::exprs) {
            expr.apply(|part| {
                uses += usize::from(*part == call);
                Ok(TreeNodeRecursion::Continue)
            })?;
        }
        if uses > 1 {
            return Ok(Some(call));
        }
    }
    Ok(None)
}

/// Lists merged extractions, which cannot fail, and with `all_calls` those that `expr` computes for every row anyway.
fn computable_first(expr: &Expr, all_calls: bool, found: &mut Vec<Expr>) -> Result<()> {
    let mut all_calls = all_calls;
    match expr {
        Expr::ScalarFunction(_) if expr.is_volatile() => {}
        Expr::ScalarFunction(call) if extractions::is_merged(call) => found.push(expr.clone()),
        Expr::ScalarFunction(call) if all_calls && !call.name().starts_with("field_") => found.push(expr.clone()),
        Expr::BinaryExpr(terms) if terms.op.is_logic_operator() => {
            computable_first(&terms.left, all_calls, found)?;
            return computable_first(&terms.right, false, found);
        }
        _ => all_calls &= !expr.short_circuits(),
    }
    expr.apply_children(|child| computable_first(child, all_calls, found).map(|()| TreeNodeRecursion::Continue))?;
    Ok(())
}
