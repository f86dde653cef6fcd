//! GROUP BY and DISTINCT: adds the aggregation, and rewrites the later clauses to read its columns.

use std::sync::Arc;

use datafusion::common::ScalarValue;
use datafusion::logical_expr::{Aggregate, Expr, GroupingSet, LogicalPlan, lit};
use skep_hiveql::ast::Span;

use super::call::AggregateCall;
use super::conditional::coalesce;
use super::correlation::Correlation;
use super::grouping_sets::{Keys, grouping_bits, internal_grouping_id};
use super::select::Clauses;
use super::{Binder, Typed};
use crate::Result;
use crate::bridge::HiveAggregate;
use crate::error::refuse;
use crate::execute::Wording;
use crate::logical::{all_columns, project, replace};
use crate::nodes::{InOrder, Reason};

pub(super) struct DeferredAggregate {
    call: AggregateCall,
    column: Typed,
    pub span: Span,
}

impl Binder<'_> {
    pub(super) fn defer_aggregate(&mut self, call: AggregateCall, span: Span) -> Result<Typed> {
        let reads = |column: &Typed| {
            call.arguments.iter().any(|argument| argument.expr.column_refs().iter().any(|c| c.name == column.name()))
        };
        if self.deferred.windows.iter().any(|window| reads(&window.column)) {
            refuse!("a window function cannot stand inside {}\nhelp: compute it in a subquery", call.name);
        }
        if self.deferred.subqueries.iter().any(|join| join.columns().iter().any(reads)) {
            refuse!("a subquery cannot stand inside {}\nhelp: join it in FROM", call.name);
        }
        self.deferred.aggregate_uses += 1;
        let same = |known: &&DeferredAggregate| known.call.name == call.name && known.call.arguments == call.arguments;
        if let Some(known) = self.deferred.aggregates.iter().find(same) {
            return Ok(known.column.clone());
        }
        let column = self.new_column(&call.name, call.function.returns.clone());
        self.deferred.aggregates.push(DeferredAggregate { call, column: column.clone(), span });
        Ok(column)
    }

    /// Groups `plan` by `keys`, and by the keys that tie a subquery to the outer query's row.
    pub(super) fn group(
        &mut self,
        mut plan: LogicalPlan,
        mut keys: Keys,
        clauses: &mut Clauses,
        mut correlation: Option<&mut Correlation>,
    ) -> Result<LogicalPlan> {
        if let Some(correlation) = &mut correlation {
            if keys.sets.is_some() {
                refuse!("a subquery that uses the outer query's columns cannot have grouping sets");
            }
            correlation.always_one_row |= keys.values.is_empty();
            if !keys.is_distinct {
                plan = self.tie_by_equality(plan, correlation)?;
            }
            keys.values.extend(correlation.inner_keys(&plan));
        }
        let input = Arc::clone(plan.schema());
        let mut aggregates = std::mem::take(&mut clauses.deferred.aggregates);
        let (plan, mut replacements, key_columns) = self.aggregation(plan, &keys, &mut aggregates)?;

        let mut groupings = Vec::new();
        for grouping in std::mem::take(&mut clauses.deferred.groupings) {
            let value =
                grouping_bits(&grouping, &keys, &key_columns, &plan).map_err(|error| error.at(grouping.span))?;
            groupings.push(grouping.column.defined_as(value));
        }
        let kept = all_columns(&plan).into_iter().filter(|column| *column != internal_grouping_id());
        let plan = if keys.sets.is_some() { project(plan.clone(), kept.chain(groupings))? } else { plan };

        if correlation.as_ref().is_some_and(|correlation| correlation.always_one_row) {
            // An outer row that finds no group gets what the functions answer for no rows, such as a count of 0.
            for aggregate in &aggregates {
                let value = coalesce(vec![aggregate.column.clone(), answer_for_no_rows(&aggregate.call)?])?;
                replacements.push((aggregate.column.expr.clone(), value.expr));
            }
        }
        let correlated = correlation.into_iter().flat_map(|correlation| &mut correlation.conditions);
        for expr in clauses.exprs().chain(correlated) {
            *expr = replace(std::mem::take(expr), &replacements)?;
            let lost = |column: &&datafusion::common::Column| input.has_column(column);
            if let Some(column) = expr.column_refs().into_iter().find(lost) {
                let name = Wording::plain(&column.name);
                if keys.is_distinct {
                    refuse!("with SELECT DISTINCT, ORDER BY can only use what is selected, and `{name}` is not");
                }
                refuse!("`{name}` is not in GROUP BY\nhelp: add it to the keys, or put it in an aggregate such as max");
            }
        }
        Ok(plan)
    }

    /// Returns the grouped plan, what stands for each key above it, and each key's column in it, if it has one.
    #[expect(clippy::type_complexity, reason = "the three parts are named by the one caller")]
    fn aggregation(
        &mut self,
        plan: LogicalPlan,
        keys: &Keys,
        aggregates: &mut [DeferredAggregate],
    ) -> Result<(LogicalPlan, Vec<(Expr, Expr)>, Vec<Option<Expr>>)> {
        // Each key gets a column of its own, since an aggregate may read the same input where a set leaves the key out.
        let mut defined = Vec::new();
        let mut replacements: Vec<(Expr, Expr)> = Vec::new();
        let mut key_columns: Vec<Option<Expr>> = Vec::new();
        let mut sortable = true;
        for (index, key) in keys.values.iter().enumerate() {
            let same = |other: usize| keys.values[other].expr == key.expr;
            let in_some_set = keys.sets.as_ref().is_none_or(|sets| sets.iter().flatten().any(|&other| same(other)));
            if let Some(earlier) = (0..index).find(|&other| same(other)) {
                key_columns.push(key_columns[earlier].clone());
            } else if in_some_set {
                let column = self.new_column("key", key.ty.clone());
                defined.push(column.defined_as(key.expr.clone()));
                replacements.push((key.expr.clone(), column.expr.clone()));
                key_columns.push(Some(column.expr));
                sortable &= !key.ty.is_nested();
            } else {
                replacements.push((key.expr.clone(), Typed::null(&key.ty)?.expr));
                key_columns.push(None);
            }
        }
        let arguments = aggregates.iter_mut().flat_map(|aggregate| &mut aggregate.call.arguments);
        let plan = self.materialize(plan, arguments.filter(|argument| argument.constant().is_none()))?;
        let kept = all_columns(&plan);
        let plan = project(plan, kept.into_iter().chain(defined))?;

        let columns_of = |set: &mut dyn Iterator<Item = usize>| {
            let mut columns: Vec<Expr> = Vec::new();
            for column in set.filter_map(|key| key_columns[key].as_ref()) {
                if !columns.contains(column) {
                    columns.push(column.clone());
                }
            }
            columns
        };
        let all_keys = columns_of(&mut (0..key_columns.len()));
        let group_by = match &keys.sets {
            Some(sets) if !all_keys.is_empty() => {
                let sets = sets.iter().map(|set| columns_of(&mut set.iter().copied())).collect();
                vec![Expr::GroupingSet(GroupingSet::GroupingSets(sets))]
            }
            _ => all_keys.clone(),
        };
        let calls = aggregates.iter().map(|DeferredAggregate { call, column, .. }| {
            let arguments = call.arguments.iter().map(|argument| argument.expr.clone()).collect();
            column.defined_as(HiveAggregate::udf(call.name.clone(), &call.function).call(arguments))
        });
        let mut plan = LogicalPlan::Aggregate(Aggregate::try_new(Arc::new(plan), group_by, calls.collect())?);
        if sortable && !all_keys.is_empty() {
            plan =
                InOrder::plan(plan, all_keys.into_iter().map(|key| key.sort(true, true)).collect(), Reason::Grouping);
        }
        Ok((plan, replacements, key_columns))
    }
}

fn answer_for_no_rows(call: &AggregateCall) -> Result<Typed> {
    let mut accumulator = call.function.function.accumulator();
    let no_rows: Vec<_> =
        call.function.parameters.iter().map(|ty| arrow::array::new_empty_array(&ty.arrow())).collect();
    accumulator.update(&no_rows, &[], 1)?;
    let answer = ScalarValue::try_from_array(&accumulator.values(0..1)?, 0)?;
    Ok(Typed::new(lit(answer), call.function.returns.clone()))
}
