//! Small steps that the binder and the passes over a logical plan all take.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema};
use datafusion::logical_expr::expr::Alias;
use datafusion::logical_expr::{Expr, Extension, Filter, LogicalPlan, Projection, UserDefinedLogicalNode};

use crate::Result;
use crate::bind::all_of;

/// One of our own nodes as a step of a plan.
pub(crate) fn extension(node: impl UserDefinedLogicalNode + 'static) -> LogicalPlan {
    LogicalPlan::Extension(Extension { node: Arc::new(node) })
}

/// The node that `step` is, if it is a `T`.
pub(crate) fn node_of<T: UserDefinedLogicalNode + 'static>(step: &LogicalPlan) -> Option<&T> {
    if let LogicalPlan::Extension(step) = step { step.node.as_any().downcast_ref() } else { None }
}

pub(crate) fn all_columns(plan: &LogicalPlan) -> Vec<Expr> {
    plan.schema().columns().into_iter().map(Expr::Column).collect()
}

pub(crate) fn project(plan: LogicalPlan, exprs: impl IntoIterator<Item = Expr>) -> Result<LogicalPlan> {
    let (exprs, plan) = (Vec::from_iter(exprs), Arc::new(plan));
    Ok(LogicalPlan::Projection(match picked_schema(plan.schema(), &exprs) {
        Some(schema) => Projection::try_new_with_schema(exprs, plan, Arc::new(schema))?,
        None => Projection::try_new(exprs, plan)?,
    }))
}

/// The schema of `exprs`, if they only pick and rename columns. DataFusion would search all columns for each, many times.
fn picked_schema(input: &DFSchema, exprs: &[Expr]) -> Option<DFSchema> {
    if !input.functional_dependencies().is_empty() {
        return None;
    }
    let fields: HashMap<_, _> = input.iter().map(|(table, field)| ((table, field.name()), field)).collect();
    let field = |column: &Column| fields.get(&(column.relation.as_ref(), &column.name)).copied();
    let picked = exprs.iter().map(|expr| match expr {
        Expr::Column(column) => Some((column.relation.clone(), Arc::clone(field(column)?))),
        Expr::Alias(Alias { expr, relation, name, metadata: None }) => {
            Some((relation.clone(), Arc::new(field(expr.try_as_col()?)?.as_ref().clone().with_name(name))))
        }
        _ => None,
    });
    DFSchema::new_with_metadata(picked.collect::<Option<_>>()?, input.metadata().clone()).ok()
}

pub(crate) fn filter(plan: LogicalPlan, conditions: Vec<Expr>) -> Result<LogicalPlan> {
    if conditions.is_empty() {
        return Ok(plan);
    }
    Ok(LogicalPlan::Filter(Filter::try_new(all_of(conditions), Arc::new(plan))?))
}

/// Whether `plan` has every column that `expr` reads.
pub(crate) fn covers(plan: &LogicalPlan, expr: &Expr) -> bool {
    expr.column_refs().into_iter().all(|column| plan.schema().has_column(column))
}

/// Puts the second of each pair in the place of the first. Constants stay, though they may be keys too.
pub(crate) fn replace(expr: Expr, replacements: &[(Expr, Expr)]) -> datafusion::error::Result<Expr> {
    let replaced = expr.transform_down(|expr| {
        Ok(match replacements.iter().find(|(from, _)| *from == expr && expr.as_literal().is_none()) {
            Some((_, to)) => Transformed::new(to.clone(), true, TreeNodeRecursion::Jump),
            None => Transformed::no(expr),
        })
    });
    Ok(replaced?.data)
}
