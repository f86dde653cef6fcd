//! UNION, INTERSECT and EXCEPT.

use std::sync::Arc;

use datafusion::functions_window::row_number::row_number_udwf;
use datafusion::logical_expr::expr::WindowFunction;
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, Operator, Union, Window, binary_expr};
use skep_functions::coercion::union_type;
use skep_hiveql::ast::{self, SetOperator};
use skep_types::HiveType;

use super::grouping_sets::Keys;
use super::join::join;
use super::select::{Clauses, Deferred};
use super::{Binder, Named, Relation, Typed};
use crate::Result;
use crate::error::refuse;
use crate::logical::{all_columns, project};

impl Binder<'_> {
    pub(super) fn set_operation(&mut self, op: SetOperator, all: bool, inputs: &[ast::Query]) -> Result<Relation> {
        let mut inputs = inputs.iter().map(|input| self.query(input)).collect::<Result<Vec<_>>>()?;
        let width = inputs[0].columns.len();
        if let Some(other) = inputs.iter().find(|input| input.columns.len() != width) {
            refuse!("the two sides have different numbers of columns: {width} and {}", other.columns.len());
        }
        for index in 0..width {
            let values = unify(inputs.iter().map(|input| input.columns[index].value.clone()).collect(), index)?;
            for (input, value) in inputs.iter_mut().zip(values) {
                input.columns[index] = Named::new(&input.columns[index].name, value);
            }
        }
        let combined = match op {
            SetOperator::Union => self.union_all(inputs)?,
            SetOperator::Intersect => self.filter_by_others(inputs, JoinType::LeftSemi, all)?,
            SetOperator::Except => self.filter_by_others(inputs, JoinType::LeftAnti, all)?,
        };
        if all {
            return Ok(combined);
        }
        let keys = Keys::distinct(combined.columns.iter().map(|column| column.value.clone()).collect());
        let mut clauses =
            Clauses { columns: combined.columns, having: None, order: Vec::new(), deferred: Deferred::default() };
        Ok(Relation { plan: self.group(combined.plan, keys, &mut clauses, None)?, columns: clauses.columns })
    }

    fn union_all(&mut self, inputs: Vec<Relation>) -> Result<Relation> {
        let renamed = |column: &Named| Named::new(&column.name, self.new_column(&column.name, column.value.ty.clone()));
        let columns: Vec<_> = inputs[0].columns.iter().map(renamed).collect();
        let plans = inputs.into_iter().map(|input| {
            let exprs = columns.iter().zip(input.columns).map(|(column, own)| column.value.defined_as(own.value.expr));
            project(input.plan, exprs).map(Arc::new)
        });
        let plan = LogicalPlan::Union(Union::try_new_with_loose_types(plans.collect::<Result<_>>()?)?);
        Ok(Relation { plan, columns })
    }

    /// Keeps the rows of the first input that are in each of the others, or in none of them.
    fn filter_by_others(&mut self, inputs: Vec<Relation>, kind: JoinType, count_copies: bool) -> Result<Relation> {
        let mut result: Option<Relation> = None;
        for input in inputs {
            let mut right = self.output(input.plan, input.columns, Vec::new())?;
            let Some(mut left) = result.take() else {
                result = Some(right);
                continue;
            };
            if count_copies {
                left.plan = self.number_copies(left.plan)?;
                right.plan = self.number_copies(right.plan)?;
            }
            let pairs = all_columns(&left.plan).into_iter().zip(all_columns(&right.plan));
            let same = pairs.map(|(left, right)| binary_expr(left, Operator::IsNotDistinctFrom, right)).collect();
            result = Some(self.output(join(left.plan, kind, right.plan, same)?, left.columns, Vec::new())?);
        }
        result.ok_or_else(|| crate::Error::query("a set operation needs inputs"))
    }

    /// Numbers the copies of each row, which makes them all distinct.
    fn number_copies(&mut self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let mut call = WindowFunction::new(row_number_udwf(), Vec::new());
        call.params.partition_by = all_columns(&plan);
        let copy = self.new_column("copy", HiveType::BigInt).defined_as(Expr::from(call));
        Ok(LogicalPlan::Window(Window::try_new(vec![copy], Arc::new(plan))?))
    }
}

/// Casts the values that meet in the column at `index` to one type.
pub(super) fn unify(values: Vec<Typed>, index: usize) -> Result<Vec<Typed>> {
    let mut ty = HiveType::Void;
    for value in &values {
        let Some(common) = union_type(&ty, &value.ty) else {
            refuse!("column {} is {ty} here and {} there\nhelp: cast one of them", index + 1, value.ty);
        };
        ty = common;
    }
    values.into_iter().map(|value| value.cast(&ty)).collect()
}
