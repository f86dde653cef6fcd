//! The conditions that tie a subquery to the outer query's row, and how they get above the subquery's grouping.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Aggregate, BinaryExpr, Expr, JoinType, LogicalPlan, Operator, binary_expr};
use skep_types::HiveType;

use super::join::join;
use super::scope::Scope;
use super::{Binder, Typed};
use crate::Result;
use crate::error::refuse;
use crate::logical::{covers, filter, project, replace};

/// How a subquery depends on the outer query's row.
pub(super) struct Correlation {
    /// Conditions over the subquery's plan and the outer row.
    pub conditions: Vec<Expr>,
    /// Whether it aggregates without GROUP BY, and so has a row even for an outer row that matches nothing. Its
    /// columns are then to be computed after an outer join, and so is `having`.
    pub always_one_row: bool,
    pub having: Option<Typed>,
    /// At least the outer rows that ask.
    outer_rows: Option<LogicalPlan>,
}

impl Correlation {
    pub fn new(conditions: Vec<Expr>, outer: Option<&Scope>) -> Result<Option<Self>> {
        if conditions.is_empty() {
            return Ok(None);
        }
        let rows = outer.and_then(|outer| outer.rows);
        let outer_rows = rows.map(|(plan, conditions)| filter(plan.clone(), conditions.to_vec())).transpose()?;
        Ok(Some(Self { conditions, always_one_row: false, having: None, outer_rows }))
    }

    /// What `plan` must also be grouped by for the conditions to move above the grouping.
    pub fn inner_keys(&self, plan: &LogicalPlan) -> Vec<Typed> {
        let keys = self.conditions.iter().flat_map(|condition| match inner_side(condition, plan) {
            Some(side) => vec![side.clone()],
            None => columns(condition, plan, true).collect(),
        });
        // Only the plan reads these keys, so their Hive types do not matter.
        keys.map(|expr| Typed { expr, ty: HiveType::Void }).collect()
    }
}

impl Binder<'_> {
    /// A group must serve one outer value, which a condition such as `inner.day < outer.day` does not give. So `plan`
    /// is joined with the distinct outer values that the conditions read, and is then tied by their equality.
    pub(super) fn tie_by_equality(&mut self, plan: LogicalPlan, correlation: &mut Correlation) -> Result<LogicalPlan> {
        let fits = |condition| inner_side(condition, &plan).is_some() || columns(condition, &plan, true).count() == 0;
        if correlation.conditions.iter().all(fits) {
            return Ok(plan);
        }
        let mut copies: Vec<(Expr, Expr)> = Vec::new();
        let mut defined = Vec::new();
        for column in correlation.conditions.iter().flat_map(|condition| columns(condition, &plan, false)) {
            if copies.iter().all(|(known, _)| *known != column) {
                let copy = self.new_column("outer", HiveType::Void);
                defined.push(copy.defined_as(column.clone()));
                copies.push((column, copy.expr));
            }
        }
        let usable = |rows: &LogicalPlan| is_repeatable(rows) && defined.iter().all(|column| covers(rows, column));
        let Some(outer_rows) = correlation.outer_rows.clone().filter(usable) else {
            refuse!(
                "here a subquery with an aggregate, or used as a value, can be tied to the outer query only by `=`\n\
                 help: write it as a join with GROUP BY"
            );
        };
        let keys = copies.iter().map(|(_, copy)| copy.clone()).collect();
        let values = Aggregate::try_new(Arc::new(project(outer_rows, defined)?), keys, Vec::new())?;
        let same = copies.iter().map(|(own, copy)| binary_expr(copy.clone(), Operator::IsNotDistinctFrom, own.clone()));
        let conditions = std::mem::replace(&mut correlation.conditions, same.collect());
        let conditions = conditions.into_iter().map(|condition| Ok(replace(condition, &copies)?));
        join(plan, JoinType::Inner, LogicalPlan::Aggregate(values), conditions.collect::<Result<_>>()?)
    }
}

/// The columns of `expr` that are `plan`'s, or those that are not, in a fixed order.
fn columns(expr: &Expr, plan: &LogicalPlan, own: bool) -> impl Iterator<Item = Expr> + use<> {
    let chosen = expr.column_refs().into_iter().filter(|column| plan.schema().has_column(column) == own);
    chosen.cloned().collect::<BTreeSet<_>>().into_iter().map(Expr::Column)
}

/// If `condition` equates a value of `plan` with an outer one, the former.
fn inner_side<'e>(condition: &'e Expr, plan: &LogicalPlan) -> Option<&'e Expr> {
    let Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq | Operator::IsNotDistinctFrom, right }) = condition else {
        return None;
    };
    let apart = |(inner, outer): &(&Expr, &Expr)| covers(plan, inner) && columns(outer, plan, true).count() == 0;
    [(left.as_ref(), right.as_ref()), (right.as_ref(), left.as_ref())].into_iter().find(apart).map(|(inner, _)| inner)
}

/// Whether a second run of `plan` draws no new random values.
fn is_repeatable(plan: &LogicalPlan) -> bool {
    let draws = |step: &LogicalPlan| {
        let stop_if =
            |expr: &Expr| if expr.is_volatile() { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue };
        Ok(step.apply_expressions(|expr| Ok(stop_if(expr)))? == TreeNodeRecursion::Stop)
    };
    plan.exists(draws).is_ok_and(|draws| !draws)
}
