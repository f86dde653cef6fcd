//! GROUP BY and DISTINCT: adds the aggregation, and rewrites the later clauses to read its columns.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{AsArray, Int64Array};
use arrow::datatypes::{DataType, Int64Type};
use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{Aggregate, Expr, GroupingSet, LogicalPlan, cast, lit};
use skep_functions::Scalar;
use skep_hiveql::ast::{self, GroupingSets, Span};
use skep_types::HiveType;

use super::call::AggregateCall;
use super::conditional::coalesce;
use super::correlation::Correlation;
use super::scope::Scope;
use super::select::Clauses;
use super::{Binder, Named, Typed, all_columns, project};
use crate::Result;
use crate::bridge::HiveAggregate;
use crate::error::refuse;
use crate::nodes::{InOrder, Reason};

/// GROUPING__ID has one bit for each key, and a few go to telling repeated sets apart.
const MAX_KEYS_OF_SETS: usize = 56;
const MAX_GROUPING_SETS: usize = 1 << 16;

pub(super) struct DeferredAggregate {
    call: AggregateCall,
    column: Typed,
    pub span: Span,
}

/// `grouping(keys)`, or GROUPING__ID, which asks about all keys.
pub(super) struct DeferredGrouping {
    keys: Option<Vec<Typed>>,
    column: Typed,
    pub span: Span,
}

#[derive(Default)]
pub(super) struct Keys {
    values: Vec<Typed>,
    /// Indexes into `values`, if there are grouping sets.
    sets: Option<Vec<Vec<usize>>>,
    is_distinct: bool,
}

impl Keys {
    pub fn distinct(values: Vec<Typed>) -> Self {
        Self { values, sets: None, is_distinct: true }
    }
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

    pub(super) fn defer_grouping(&mut self, keys: Option<Vec<Typed>>, span: Span) -> Typed {
        let column = self.new_column("grouping", HiveType::BigInt);
        self.deferred.groupings.push(DeferredGrouping { keys, column: column.clone(), span });
        column
    }

    pub(super) fn keys(&mut self, group_by: &ast::GroupBy, output: &[Named], scope: &Scope) -> Result<Keys> {
        let positions = self.environment.options.group_by_position.then_some(output);
        let mut bind = |key| self.plain("GROUP BY", |binder| binder.position_or_expr(key, positions, scope));
        let values = group_by.keys.iter().map(&mut bind).collect::<Result<Vec<_>>>()?;
        let count = values.len();
        let too_many = match &group_by.sets {
            GroupingSets::Plain => false,
            GroupingSets::Rollup => count > MAX_KEYS_OF_SETS,
            GroupingSets::Cube => count > MAX_GROUPING_SETS.ilog2() as usize,
            GroupingSets::Listed(sets) => count > MAX_KEYS_OF_SETS || sets.len() > MAX_GROUPING_SETS,
        };
        if too_many {
            refuse!(
                "more than {MAX_GROUPING_SETS} grouping sets, or more than {MAX_KEYS_OF_SETS} keys in them\n\
                 help: list the sets that you need with GROUPING SETS"
            );
        }
        let mut index = |member: &'_ ast::Expr| {
            let value = self.plain("GROUP BY", |binder| binder.position_or_expr(member, positions, scope))?;
            match values.iter().position(|key| *key == value) {
                Some(index) => Ok(index),
                None => refuse!(at member.span, "this member of a grouping set is not among the keys of GROUP BY"),
            }
        };
        let sets = match &group_by.sets {
            GroupingSets::Plain => None,
            GroupingSets::Rollup => Some((0..=count).rev().map(|length| (0..length).collect()).collect()),
            GroupingSets::Cube => {
                let set = |absent: usize| (0..count).filter(|key| absent >> (count - 1 - key) & 1 == 0).collect();
                Some((0..1 << count).map(set).collect())
            }
            GroupingSets::Listed(sets) => {
                // A set that is listed twice gives its groups once.
                let sets = sets.iter().map(|set| set.iter().map(&mut index).collect::<Result<BTreeSet<_>>>());
                Some(sets.collect::<Result<BTreeSet<_>>>()?.into_iter().map(Vec::from_iter).collect())
            }
        };
        Ok(Keys { values, sets, is_distinct: false })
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
                let name = column.name.rsplit_once('#').map_or(column.name.as_str(), |(name, _)| name);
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

fn internal_grouping_id() -> Expr {
    Expr::Column(Aggregate::INTERNAL_GROUPING_ID.into())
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

fn answer_for_no_rows(call: &AggregateCall) -> Result<Typed> {
    let mut accumulator = call.function.function.accumulator();
    let no_rows: Vec<_> =
        call.function.parameters.iter().map(|ty| arrow::array::new_empty_array(&ty.arrow())).collect();
    accumulator.update(&no_rows, &[], 1)?;
    let answer = ScalarValue::try_from_array(&accumulator.values(0..1)?, 0)?;
    Ok(Typed::new(lit(answer), call.function.returns.clone()))
}

/// Both Hive and DataFusion set a bit for each key that a row's set leaves out, the first key highest. But DataFusion
/// lists the keys in the order in which the sets first name them, so the bits are picked out of its number.
fn grouping_bits(
    grouping: &DeferredGrouping,
    keys: &Keys,
    columns: &[Option<Expr>],
    plan: &LogicalPlan,
) -> Result<Expr> {
    if keys.sets.is_none() {
        refuse!("grouping and GROUPING__ID need ROLLUP, CUBE or GROUPING SETS");
    }
    let grouped = all_columns(plan);
    let id_place = grouped.iter().position(|column| *column == internal_grouping_id());
    let mut shifts = Vec::new();
    for asked in grouping.keys.as_ref().unwrap_or(&keys.values) {
        let Some(key) = keys.values.iter().position(|key| key == asked) else {
            refuse!("the arguments of grouping must be keys of GROUP BY");
        };
        let place = grouped.iter().position(|column| Some(column) == columns[key].as_ref());
        shifts.push(id_place.zip(place).map(|(id_place, place)| id_place - 1 - place));
    }
    let name = format!("grouping_bits{shifts:?}");
    let pick = move |id: i64| shifts.iter().fold(0, |bits, shift| bits << 1 | shift.map_or(1, |shift| id >> shift & 1));
    let function = Scalar::new(vec![HiveType::BigInt], HiveType::BigInt, move |arguments, rows| {
        let bits: Int64Array = arguments[0].to_rows(rows)?.as_primitive::<Int64Type>().unary(&pick);
        Ok(Arc::new(bits))
    });
    let id = if id_place.is_some() { cast(internal_grouping_id(), DataType::Int64) } else { lit(0_i64) };
    Ok(Typed::call(name, &function, vec![Typed::new(id, HiveType::BigInt)])?.expr)
}
