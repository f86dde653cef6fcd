//! From DataFusion's description of a grouping, a window or a sort to ours. What the binder never writes is left alone.

use std::sync::Arc;

use arrow::compute::SortOptions;
use datafusion::common::{NullHandling, ScalarValue};
use datafusion::logical_expr::expr::{NullTreatment, WindowFunction};
use datafusion::logical_expr::{
    self as df, AggregateUDF, Expr, GroupingSet, SortExpr, WindowFrame, WindowFrameBound, WindowFrameUnits,
    WindowFunctionDefinition, lit,
};
use skep_aggregate::{Aggregate, Frame, FrameUnits, GroupBy, SortKey, Window, WindowCall};

use super::node::{Action, Operation};
use super::unnest::Unnest;
use crate::bridge::HiveAggregate;
use crate::logical::all_columns;
use crate::nodes::InOrder;

/// The expressions that an operation reads, each once.
#[derive(Default)]
pub(super) struct Inputs(pub Vec<Expr>);

impl Inputs {
    pub fn position(&mut self, expr: &Expr) -> usize {
        let expr = expr.clone().unalias();
        self.0.iter().position(|known| *known == expr && !expr.is_volatile()).unwrap_or_else(|| {
            self.0.push(expr);
            self.0.len() - 1
        })
    }

    pub fn positions<'a>(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Vec<usize> {
        exprs.into_iter().map(|expr| self.position(expr)).collect()
    }

    fn sort_keys(&mut self, keys: &[SortExpr]) -> Vec<SortKey> {
        let options = |key: &SortExpr| SortOptions { descending: !key.asc, nulls_first: key.nulls_first };
        keys.iter().map(|key| SortKey { column: self.position(&key.expr), options: options(key) }).collect()
    }

    fn aggregate(&mut self, function: &AggregateUDF, arguments: &[Expr]) -> Option<Aggregate> {
        let ours = HiveAggregate::of(function)?;
        Some(Aggregate { function: Arc::clone(ours.function()), arguments: self.positions(&arguments[..ours.arity()]) })
    }
}

pub(super) fn grouping(node: &df::Aggregate) -> Option<Operation> {
    let mut inputs = Inputs::default();
    let (keys, sets) = match node.group_expr.as_slice() {
        [Expr::GroupingSet(all @ GroupingSet::GroupingSets(sets))] => {
            let keys = all.distinct_expr();
            let set = |set: &Vec<Expr>| set.iter().map(|member| keys.iter().position(|key| *key == member)).collect();
            (inputs.positions(keys.iter().copied()), Some(sets.iter().map(set).collect::<Option<_>>()?))
        }
        keys if keys.iter().any(|key| matches!(key, Expr::GroupingSet(_))) => return None,
        keys => (inputs.positions(keys), None),
    };
    let aggregates = node.aggr_expr.iter().map(|call| {
        let Expr::AggregateFunction(call) = call.clone().unalias_nested().data else { return None };
        let is_plain = !call.params.distinct && call.params.filter.is_none() && call.params.order_by.is_empty();
        inputs.aggregate(&call.func, &call.params.args).filter(|_| is_plain)
    });
    let group_by = GroupBy { keys, sets, aggregates: aggregates.collect::<Option<_>>()? };
    Some(Operation::new(&node.input, inputs.0, Action::Group(group_by), &node.schema))
}

pub(super) fn window(node: &df::Window) -> Option<Operation> {
    let functions = node.window_expr.iter().map(|call| match call.clone().unalias_nested().data {
        Expr::WindowFunction(call) => Some(*call),
        _ => None,
    });
    let functions = functions.collect::<Option<Vec<_>>>()?;
    let layout = &functions.first()?.params;
    let fits = |call: &WindowFunction| {
        let own = &call.params;
        own.partition_by == layout.partition_by
            && own.order_by == layout.order_by
            && own.filter.is_none()
            && !own.distinct
    };
    let mut inputs = Inputs(all_columns(&node.input));
    let partition_by = inputs.positions(&layout.partition_by);
    let order_by = inputs.sort_keys(&layout.order_by);
    let calls = functions.iter().map(|function| call(function, &mut inputs).filter(|_| fits(function)));
    let window = Window { partition_by, order_by, calls: calls.collect::<Option<_>>()?, top: None };
    if inputs.0.is_empty() {
        // Rows without columns could not be spilled.
        inputs.position(&lit(true));
    }
    Some(Operation::new(&node.input, inputs.0, Action::Window(window), &node.schema))
}

pub(super) fn sort(node: &InOrder) -> Operation {
    let mut inputs = Inputs(all_columns(&node.input));
    let keys = inputs.sort_keys(&node.keys);
    Operation::new(&Arc::new(node.input.clone()), inputs.0, Action::Sort(keys), node.input.schema())
}

pub(super) fn unnest(node: &df::Unnest) -> Option<Operation> {
    let ([(column, list)], []) = (&node.list_type_columns[..], &node.struct_type_columns[..]) else { return None };
    let keeps_empty = match node.options.null_handling {
        NullHandling::Drop if list.depth == 1 => false,
        NullHandling::PreserveAndExpandEmpty if list.depth == 1 => true,
        _ => return None,
    };
    let exprs = all_columns(&node.input);
    Some(Operation::new(&node.input, exprs, Action::Unnest(Unnest { column: *column, keeps_empty }), &node.schema))
}

fn call(function: &WindowFunction, inputs: &mut Inputs) -> Option<WindowCall> {
    let (arguments, frame) = (function.params.args.as_slice(), || frame(&function.params.window_frame));
    if let WindowFunctionDefinition::AggregateUDF(aggregate) = &function.fun {
        return Some(WindowCall::Aggregate(inputs.aggregate(aggregate, arguments)?, frame()?));
    }
    let skip_nulls = function.params.null_treatment == Some(NullTreatment::IgnoreNulls);
    Some(match (function.fun.name(), arguments) {
        ("row_number", []) => WindowCall::RowNumber,
        ("rank", []) => WindowCall::Rank,
        ("dense_rank", []) => WindowCall::DenseRank,
        ("percent_rank", []) => WindowCall::PercentRank,
        ("cume_dist", []) => WindowCall::CumeDist,
        ("ntile", [buckets]) => WindowCall::Ntile(whole_number(buckets.as_literal()?)?.try_into().ok()?),
        (name @ ("lag" | "lead"), [value, distance, default @ ..]) if !skip_nulls => {
            let distance = whole_number(distance.as_literal()?)?;
            let offset = if name == "lag" { -distance } else { distance }.try_into().ok()?;
            let default = default.first().filter(|default| !default.as_literal().is_some_and(ScalarValue::is_null));
            WindowCall::Shift {
                column: inputs.position(value),
                offset,
                default: default.map(|default| inputs.position(default)),
            }
        }
        ("first_value", [value]) => {
            WindowCall::FirstValue { column: inputs.position(value), skip_nulls, frame: frame()? }
        }
        ("last_value", [value]) => {
            WindowCall::LastValue { column: inputs.position(value), skip_nulls, frame: frame()? }
        }
        _ => return None,
    })
}

fn frame(frame: &WindowFrame) -> Option<Frame> {
    let units = match frame.units {
        WindowFrameUnits::Rows => FrameUnits::Rows,
        WindowFrameUnits::Range => FrameUnits::Range,
        WindowFrameUnits::Groups => return None,
    };
    let offset = |bound: &WindowFrameBound| match bound {
        _ if bound.is_unbounded() => Some(None),
        WindowFrameBound::Preceding(distance) => whole_number(distance).map(|distance| Some(-distance)),
        WindowFrameBound::CurrentRow => Some(Some(0)),
        WindowFrameBound::Following(distance) => whole_number(distance).map(Some),
    };
    Some(Frame { units, start: offset(&frame.start_bound)?, end: offset(&frame.end_bound)? })
}

/// A decimal counts in its last digit. DataFusion has given a RANGE's distance the type of the order key.
pub(super) fn whole_number(value: &ScalarValue) -> Option<i128> {
    match *value {
        ScalarValue::Int32(value) => value.map(Into::into),
        ScalarValue::Int64(value) => value.map(Into::into),
        ScalarValue::UInt64(value) => value.map(Into::into),
        ScalarValue::Decimal128(value, ..) => value,
        #[expect(clippy::cast_possible_truncation, reason = "it has no fraction")]
        ScalarValue::Float64(value) => value.filter(|value| value.fract() == 0.0).map(|value| value as i128),
        _ => None,
    }
}
