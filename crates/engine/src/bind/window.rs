//! Calls with OVER.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::functions_window::{cume_dist, lead_lag, nth_value, ntile, rank, row_number};
use datafusion::logical_expr::expr::{NullTreatment, WindowFunction};
use datafusion::logical_expr::{
    Expr, LogicalPlan, Window, WindowFrame, WindowFunctionDefinition, WindowUDF, cast, lit,
};
use skep_functions::Kind;
use skep_hiveql::ast::{self, FrameBound, FrameUnits, Span};
use skep_types::HiveType;

use super::conditional::choose;
use super::frame::frame;
use super::query::SortKey;
use super::scope::Scope;
use super::{Binder, Typed};
use crate::Result;
use crate::bridge::HiveAggregate;
use crate::error::refuse;
use crate::logical::covers;

/// The partitions and the order that several calls may share.
#[derive(Clone, PartialEq)]
struct Layout {
    partition_by: Vec<Typed>,
    order_by: Vec<SortKey>,
}

#[derive(Clone, PartialEq)]
struct WindowCall {
    function: WindowFunctionDefinition,
    arguments: Vec<Typed>,
    skip_nulls: bool,
    layout: Layout,
    frame: WindowFrame,
}

pub(super) struct DeferredWindow {
    call: WindowCall,
    pub column: Typed,
    pub span: Span,
}

impl DeferredWindow {
    /// What it reads.
    pub fn values(&mut self) -> impl Iterator<Item = &mut Typed> {
        let Layout { partition_by, order_by } = &mut self.call.layout;
        self.call.arguments.iter_mut().chain(partition_by).chain(order_by.iter_mut().map(|key| &mut key.value))
    }
}

/// The functions that exist only over a window.
fn window_function(name: &str) -> Option<Arc<WindowUDF>> {
    Some(match name {
        "row_number" => row_number::row_number_udwf(),
        "rank" => rank::rank_udwf(),
        "dense_rank" => rank::dense_rank_udwf(),
        "percent_rank" => rank::percent_rank_udwf(),
        "cume_dist" => cume_dist::cume_dist_udwf(),
        "ntile" => ntile::ntile_udwf(),
        "lag" => lead_lag::lag_udwf(),
        "lead" => lead_lag::lead_udwf(),
        "first_value" => nth_value::first_value_udwf(),
        "last_value" => nth_value::last_value_udwf(),
        _ => return None,
    })
}

pub(super) fn is_window_function(name: &str) -> bool {
    window_function(name).is_some()
}

impl Binder<'_> {
    pub(super) fn defer_window(
        &mut self,
        call: &ast::Call,
        over: &ast::Window,
        span: Span,
        scope: &Scope,
    ) -> Result<Typed> {
        let scope = scope.input();
        let (layout, frame) = self.window(&with_bases(over, scope.windows)?, scope)?;
        let template = |function, arguments| WindowCall { function, arguments, skip_nulls: false, layout, frame };
        let name = call.name.as_str();
        let Some(udf) = window_function(name) else {
            let function = self.find_function(name)?;
            if function.kind() != Kind::Aggregate {
                refuse!("{name} is neither an aggregate nor a window function, so it takes no OVER clause");
            }
            let bound = self.aggregate_call(&function, call, &Scope { over: Some(over), ..*scope })?;
            let udf = HiveAggregate::udf(bound.name, &bound.function);
            return self.window_column(template(udf.into(), bound.arguments), bound.function.returns, span);
        };
        let mut bound = template(udf.into(), self.exprs(&call.args, scope)?);
        match (name, bound.arguments.as_slice()) {
            ("lag" | "lead", [_] | [_, _] | [_, _, _]) => self.shifted(bound, span),
            ("first_value" | "last_value", [value, rest @ ..]) if rest.len() <= 1 => {
                let ty = value.ty.clone();
                bound.skip_nulls = match rest.first().map(Typed::constant) {
                    None => false,
                    Some(Some(ScalarValue::Boolean(Some(skip)))) => *skip,
                    Some(_) => refuse!("the second argument of {name} must be true or false"),
                };
                bound.arguments.truncate(1);
                self.window_column(bound, ty, span)
            }
            ("percent_rank" | "cume_dist", []) => self.window_column(bound.without_frame(), HiveType::Double, span),
            ("ntile", [tiles]) => match tiles.integer() {
                Some(tiles @ 1..) => {
                    bound.arguments = vec![Typed::new(lit(tiles), HiveType::BigInt)];
                    self.position(bound, span)
                }
                _ => refuse!("ntile needs a constant number of tiles, at least 1"),
            },
            ("row_number" | "rank" | "dense_rank", []) => self.position(bound, span),
            (_, arguments) => refuse!("{name} cannot take {} arguments", arguments.len()),
        }
    }

    /// A place in a partition: Hive counts them in an INT, DataFusion in 64 bits without a sign.
    fn position(&mut self, call: WindowCall, span: Span) -> Result<Typed> {
        let wide = self.window_column(call.without_frame(), HiveType::BigInt, span)?;
        Ok(Typed::new(cast(wide.expr, DataType::Int32), HiveType::Int))
    }

    /// `lag` or `lead`.
    fn shifted(&mut self, call: WindowCall, span: Span) -> Result<Typed> {
        let mut call = call.without_frame();
        let value = call.arguments[0].clone();
        let Some(distance @ 0..) = call.arguments.get(1).map_or(Some(1), Typed::integer) else {
            refuse!("the distance of {} must be a constant whole number, not below 0", call.function.name());
        };
        let distance = Typed::new(lit(distance), HiveType::BigInt);
        let default = call.arguments.get(2).cloned().map(|default| default.cast(&value.ty)).transpose()?;
        call.arguments = vec![value.clone(), distance.clone()];
        match default {
            Some(default) if default.constant().is_none() => {
                // DataFusion takes only a constant. Shifting `true` by the same distance shows where no row was found.
                let probe = WindowCall { arguments: vec![Typed::boolean(lit(true)), distance], ..call.clone() };
                let found = self.window_column(probe, HiveType::Boolean, span)?;
                choose(vec![(found.expr, self.window_column(call, value.ty, span)?)], default)
            }
            constant => {
                call.arguments.extend(constant);
                self.window_column(call, value.ty, span)
            }
        }
    }

    fn window_column(&mut self, call: WindowCall, ty: HiveType, span: Span) -> Result<Typed> {
        if let Some(known) = self.deferred.windows.iter().find(|known| known.call == call) {
            return Ok(known.column.clone());
        }
        let column = self.new_column(call.function.name(), ty);
        self.deferred.windows.push(DeferredWindow { call, column: column.clone(), span });
        Ok(column)
    }

    fn window(&mut self, window: &ast::Window, scope: &Scope) -> Result<(Layout, WindowFrame)> {
        let mut partition_by = self.exprs(&window.partition_by, scope)?;
        partition_by.retain(|key| key.constant().is_none());
        let order_by = window.order_by.iter().map(|item| Ok(SortKey::new(self.expr(&item.expr, scope)?, item)));
        let mut order_by = order_by.collect::<Result<Vec<_>>>()?;
        order_by.retain(|key| key.value.constant().is_none());
        let up_to_peers =
            ast::Frame { units: FrameUnits::Range, start: FrameBound::UnboundedPreceding, end: FrameBound::CurrentRow };
        let frame = frame(window.frame.unwrap_or(up_to_peers), &mut order_by)?;
        Ok((Layout { partition_by, order_by }, frame))
    }

    /// Adds the deferred columns to `plan`, with one step for each run of calls that share a layout.
    pub(super) fn windows(&mut self, mut plan: LogicalPlan, mut waiting: Vec<DeferredWindow>) -> Result<LogicalPlan> {
        while let Some(first) = waiting.first() {
            let layout = first.call.layout.clone();
            // A call that reads another window's column waits for a later step.
            let mut ready = |window: &mut DeferredWindow| {
                window.call.layout == layout && window.values().all(|value| covers(&plan, &value.expr))
            };
            let mut step: Vec<_> = waiting.extract_if(.., &mut ready).collect();
            if step.is_empty() {
                refuse!(at waiting[0].span, "this window function reads a column that is not in sight");
            }
            // The keys are computed once for the step, even if one is `rand()`.
            let mut layout = layout;
            let keys = layout.partition_by.iter_mut().chain(layout.order_by.iter_mut().map(|key| &mut key.value));
            let arguments = step.iter_mut().flat_map(|window| &mut window.call.arguments);
            plan = self.materialize(plan, keys.chain(arguments.filter(|argument| argument.constant().is_none())))?;
            let calls = step.into_iter().map(|window| window.column.defined_as(window.call.into_expr(&layout)));
            plan = LogicalPlan::Window(Window::try_new(calls.collect(), Arc::new(plan))?);
        }
        Ok(plan)
    }
}

impl WindowCall {
    /// For the functions that look at the whole partition, whatever frame was written.
    fn without_frame(self) -> Self {
        Self { frame: WindowFrame::new((!self.layout.order_by.is_empty()).then_some(true)), ..self }
    }

    fn into_expr(self, layout: &Layout) -> Expr {
        let mut call = WindowFunction::new(self.function, self.arguments.into_iter().map(|value| value.expr).collect());
        call.params.partition_by = layout.partition_by.iter().map(|key| key.expr.clone()).collect();
        call.params.order_by = layout.order_by.iter().map(SortKey::sort_expr).collect();
        call.params.window_frame = self.frame;
        call.params.null_treatment = self.skip_nulls.then_some(NullTreatment::IgnoreNulls);
        call.into()
    }
}

/// Fills in the parts that a window leaves to the named window it starts from.
fn with_bases(window: &ast::Window, named: &[(ast::Ident, ast::Window)]) -> Result<ast::Window> {
    let mut window = window.clone();
    for _ in 0..=named.len() {
        let Some(name) = window.base.take() else { return Ok(window) };
        let Some((_, base)) = named.iter().find(|(known, _)| *known == name) else {
            refuse!(at name.span, "unknown window `{}`\nhelp: define it in a WINDOW clause", name.name);
        };
        if window.partition_by.is_empty() {
            window.partition_by.clone_from(&base.partition_by);
        }
        if window.order_by.is_empty() {
            window.order_by.clone_from(&base.order_by);
        }
        window.frame = window.frame.or(base.frame);
        window.base.clone_from(&base.base);
    }
    refuse!("a window is defined through itself")
}
