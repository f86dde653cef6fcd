//! A whole query: its WITH clause, its body, and the order and limit of its rows.

use std::sync::Arc;

use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Partitioning, Sort, SortExpr};
use skep_hiveql::ast::{self, ExprKind, Literal, QueryBody};

use super::scope::Scope;
use super::select::Selected;
use super::{Binder, Named, Relation, Typed};
use crate::Result;
use crate::error::refuse;
use crate::nodes::{InOrder, Reason};

/// Up to this many first rows are found by DataFusion's heap, which cannot spill. For more, all rows are sorted.
const HEAP_ROWS: u64 = 100_000;

/// A key of ORDER BY or SORT BY.
#[derive(Clone, PartialEq)]
pub(super) struct SortKey {
    pub value: Typed,
    pub descending: bool,
    pub nulls_first: bool,
}

impl SortKey {
    pub fn new(value: Typed, item: &ast::OrderItem) -> Self {
        Self { value, descending: item.descending, nulls_first: item.nulls_first }
    }

    pub fn sort_expr(&self) -> SortExpr {
        SortExpr::new(self.value.expr.clone(), !self.descending, self.nulls_first)
    }
}

impl Binder<'_> {
    pub fn query(&mut self, query: &ast::Query) -> Result<Relation> {
        self.with_ctes(query, |binder| {
            let mut selected = match &query.body {
                QueryBody::Select(select) => binder.select(select, query, None)?,
                QueryBody::Values(rows) => {
                    binder.values(rows, None).and_then(|rows| binder.sorted_output(rows, query))?
                }
                QueryBody::SetOperation { op, all, inputs, span } => {
                    let rows = binder.set_operation(*op, *all, inputs).map_err(|error| error.at(*span))?;
                    binder.sorted_output(rows, query)?
                }
                QueryBody::Nested(inner) => binder.query(inner).and_then(|rows| binder.sorted_output(rows, query))?,
            };
            if let Some(keys) = binder.distribution(query, &selected.columns) {
                let by = Partitioning::DistributeBy(keys);
                selected.plan = LogicalPlanBuilder::new(selected.plan).repartition(by)?.build()?;
            }
            binder.order_and_limit(selected, query.limit)
        })
    }

    /// Runs `bind` with the query's WITH clause in sight.
    pub(super) fn with_ctes<T>(&mut self, query: &ast::Query, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        for (index, cte) in query.with.iter().enumerate() {
            if query.with[..index].iter().any(|earlier| earlier.name == cte.name) {
                refuse!(at cte.name.span, "WITH defines `{}` twice", cte.name.name);
            }
        }
        let outer = self.ctes.len();
        self.ctes.extend(query.with.iter().cloned());
        let result = bind(self);
        self.ctes.truncate(outer);
        result
    }

    /// Binds the query's sort keys where only its output is in sight.
    pub(super) fn sorted_output(&mut self, rows: Relation, query: &ast::Query) -> Result<Selected> {
        let scope = Scope::of(&rows.columns);
        let order = self.plain("ORDER BY", |binder| binder.sort_keys(query, &rows.columns, &scope))?;
        Ok(Selected { plan: rows.plan, columns: rows.columns, order, correlation: None })
    }

    /// The keys of DISTRIBUTE BY, if there are tasks to distribute to and the keys can be had from the output.
    fn distribution(&mut self, query: &ast::Query, output: &[Named]) -> Option<Vec<Expr>> {
        if !self.environment.options.distributes || query.distribute_by.is_empty() || query.limit.is_some() {
            return None;
        }
        let keys = self.plain("DISTRIBUTE BY", |binder| binder.exprs(&query.distribute_by, &Scope::of(output)));
        Some(keys.ok()?.into_iter().map(|key| key.expr).collect())
    }

    /// One machine is one reducer, so SORT BY gives a total order and DISTRIBUTE BY is only checked.
    pub(super) fn sort_keys(&mut self, query: &ast::Query, output: &[Named], scope: &Scope) -> Result<Vec<SortKey>> {
        self.exprs(&query.distribute_by, scope)?;
        let by_position = self.environment.options.order_by_position;
        let mut keys = Vec::new();
        for item in query.order_by.iter().chain(&query.sort_by) {
            let value = self.position_or_expr(&item.expr, by_position.then_some(output), scope)?;
            keys.push(SortKey::new(value, item));
        }
        Ok(keys)
    }

    /// Reads a whole number as a position in `output`, if that is given.
    pub(super) fn position_or_expr(
        &mut self,
        expr: &ast::Expr,
        output: Option<&[Named]>,
        scope: &Scope,
    ) -> Result<Typed> {
        let (ExprKind::Literal(Literal::Int(position)), Some(output)) = (&expr.kind, output) else {
            return self.expr(expr, scope);
        };
        match usize::try_from(position - 1).ok().and_then(|index| output.get(index)) {
            Some(column) => Ok(column.value.clone()),
            None => {
                refuse!(at expr.span, "position {position} is not in the select list, which has {} columns", output.len())
            }
        }
    }

    pub(super) fn order_and_limit(&mut self, selected: Selected, limit: Option<ast::Limit>) -> Result<Relation> {
        let Selected { mut plan, mut columns, mut order, .. } = selected;
        order.retain(|key| key.value.constant().is_none());
        if !order.is_empty() {
            // A sort key that is also a column must be computed once: it may be `rand()`.
            let shared: Vec<_> = order.iter().map(|key| columns.iter().position(|c| c.value == key.value)).collect();
            plan = self.materialize(plan, order.iter_mut().map(|key| &mut key.value))?;
            for (key, column) in order.iter().zip(shared) {
                if let Some(column) = column {
                    columns[column].value = key.value.clone();
                }
            }
            let keys = order.iter().map(SortKey::sort_expr).collect();
            plan = match limit.filter(|limit| limit.offset.saturating_add(limit.count) <= HEAP_ROWS) {
                Some(_) => LogicalPlan::Sort(Sort { expr: keys, input: Arc::new(plan), fetch: None }),
                None => InOrder::plan(plan, keys, Reason::Declared),
            };
        }
        if let Some(limit) = limit {
            plan = limited(plan, limit.offset, limit.count)?;
        }
        self.output(plan, columns, Vec::new())
    }
}

pub(super) fn limited(plan: LogicalPlan, offset: u64, count: u64) -> Result<LogicalPlan> {
    // DataFusion holds these as signed numbers, and adds them.
    let rows = |count: u64| usize::try_from(count).unwrap_or(usize::MAX).min(usize::MAX / 4);
    Ok(LogicalPlanBuilder::new(plan).limit(rows(offset), Some(rows(count)))?.build()?)
}
