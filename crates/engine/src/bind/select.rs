//! One SELECT.
//!
//! Every clause is bound over the columns of FROM. An aggregate, a window function or a subquery is bound to a column
//! that does not exist yet and noted in [`Deferred`]; the plan's steps that compute those columns are added after.

use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use skep_hiveql::ast::{self, ExprKind, SelectItem, Span};

use super::correlation::Correlation;
use super::expr::table_alias;
use super::grouping::DeferredAggregate;
use super::grouping_sets::{DeferredGrouping, Keys};
use super::query::SortKey;
use super::scope::Scope;
use super::subquery::SubqueryJoin;
use super::window::DeferredWindow;
use super::{Binder, Named, Relation, Typed};
use crate::error::refuse;
use crate::logical::{covers, filter};
use crate::{Error, Result};

/// The columns that bound expressions use and no plan has yet.
#[derive(Default)]
pub(super) struct Deferred {
    pub aggregates: Vec<DeferredAggregate>,
    /// How many calls of aggregates were met, repeats included.
    pub aggregate_uses: usize,
    pub groupings: Vec<DeferredGrouping>,
    pub windows: Vec<DeferredWindow>,
    pub subqueries: Vec<SubqueryJoin>,
}

/// Rows before ORDER BY and LIMIT. The columns and keys are expressions over the plan.
pub(super) struct Selected {
    pub plan: LogicalPlan,
    pub columns: Vec<Named>,
    pub order: Vec<SortKey>,
    pub correlation: Option<Correlation>,
}

/// The clauses that are computed after grouping.
pub(super) struct Clauses {
    pub columns: Vec<Named>,
    pub having: Option<Typed>,
    pub order: Vec<SortKey>,
    pub deferred: Deferred,
}

impl Clauses {
    /// Every expression in them, but for the arguments of aggregates.
    pub fn exprs(&mut self) -> impl Iterator<Item = &mut Expr> {
        let windows = self.deferred.windows.iter_mut().flat_map(DeferredWindow::values);
        let columns = self.columns.iter_mut().map(|column| &mut column.value);
        let order = self.order.iter_mut().map(|key| &mut key.value);
        let values = columns.chain(&mut self.having).chain(order).chain(windows).map(|value| &mut value.expr);
        values.chain(self.deferred.subqueries.iter_mut().flat_map(|join| &mut join.conditions))
    }
}

impl Binder<'_> {
    /// Runs `bind` and returns what its expressions deferred.
    pub(super) fn deferring<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<(T, Deferred)> {
        let outer = std::mem::take(&mut self.deferred);
        let result = bind(self);
        let deferred = std::mem::replace(&mut self.deferred, outer);
        Ok((result?, deferred))
    }

    /// Runs `bind` for a place that sees one row at a time, and returns the subqueries that it needs joined.
    pub(super) fn row_by_row<T>(
        &mut self,
        place: &str,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(T, Vec<SubqueryJoin>)> {
        let (result, deferred) = self.deferring(bind)?;
        let grouped =
            deferred.aggregates.iter().map(|a| a.span).chain(deferred.groupings.iter().map(|g| g.span)).next();
        if let Some(span) = grouped {
            refuse!(at span, "an aggregate cannot stand in {place}\nhelp: use HAVING, or compute it in a subquery");
        }
        if let Some(window) = deferred.windows.first() {
            refuse!(at window.span, "a window function cannot stand in {place}\nhelp: compute it in a subquery");
        }
        Ok((result, deferred.subqueries))
    }

    /// Runs `bind` for a place that allows no aggregate, window function or subquery.
    pub(super) fn plain<T>(&mut self, place: &str, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (result, subqueries) = self.row_by_row(place, bind)?;
        if !subqueries.is_empty() {
            refuse!("a subquery cannot stand in {place}\nhelp: join it in FROM");
        }
        Ok(result)
    }

    /// Binds `select`, the body of `query`. Its WHERE also sees `outer`, the scope around a subquery.
    pub(super) fn select(
        &mut self,
        select: &ast::Select,
        query: &ast::Query,
        outer: Option<&Scope>,
    ) -> Result<Selected> {
        self.select_without_place(select, query, outer).map_err(|error| error.at(select.span))
    }

    fn select_without_place(
        &mut self,
        select: &ast::Select,
        query: &ast::Query,
        outer: Option<&Scope>,
    ) -> Result<Selected> {
        let Relation { plan, columns: input } = match &select.from {
            Some(from) => self.relation(from)?,
            None => Relation { plan: LogicalPlanBuilder::empty(true).build()?, columns: Vec::new() },
        };
        let scope = Scope { windows: &select.windows, ..Scope::of(&input) };
        let (plan, mut correlation) =
            self.where_clause(plan, select.filter.as_ref(), &Scope { next: outer, ..scope })?;

        let filtered = plan.clone();
        let scope = Scope { rows: Some((&filtered, [].as_slice())), ..scope };

        let generator = self.selected_generator(select);
        if generator.is_some() && select.distinct {
            refuse!("DISTINCT cannot apply to a generator\nhelp: use LATERAL VIEW");
        }
        // A generator or a script makes new rows, and only those can be sorted.
        let makes_rows = generator.is_some() || select.transform.is_some();
        let mut generated = None;
        let ((columns, having, order), deferred) = self.deferring(|binder| {
            let columns = match generator {
                Some((call, _)) => {
                    let (rows, columns) = binder.generator_call(call, &scope)?;
                    generated = Some(columns);
                    vec![Named::new("rows", rows)]
                }
                None => binder.select_list(&select.items, &scope)?,
            };
            let having =
                select.having.as_ref().map(|having| binder.having(having, select, &scope, &columns)).transpose()?;
            let order =
                if makes_rows { Vec::new() } else { binder.sort_keys(query, &columns, &scope.behind(&columns))? };
            Ok((columns, having, order))
        })?;
        let mut clauses = Clauses { columns, having, order, deferred };

        let keys = select.group_by.as_ref().map(|by| self.keys(by, &clauses.columns, &scope)).transpose()?;
        let mut plan = match keys {
            None if clauses.deferred.aggregates.is_empty() && clauses.deferred.groupings.is_empty() => plan,
            keys => self.group(plan, keys.unwrap_or_default(), &mut clauses, correlation.as_mut())?,
        };
        plan = self.join_subqueries(plan, std::mem::take(&mut clauses.deferred.subqueries))?;
        if let Some(correlation) = &mut correlation {
            if makes_rows || !clauses.deferred.windows.is_empty() {
                refuse!("a subquery that uses the outer query's columns cannot have a window function or make rows");
            }
            if correlation.always_one_row {
                correlation.having = clauses.having.take();
            }
        }
        plan = filter(plan, clauses.having.take().into_iter().map(|having| having.expr).collect())?;
        plan = self.windows(plan, std::mem::take(&mut clauses.deferred.windows))?;
        if select.distinct && !correlation.as_ref().is_some_and(|correlation| correlation.always_one_row) {
            let keys = Keys::distinct(clauses.columns.iter().map(|column| column.value.clone()).collect());
            clauses.deferred = Deferred::default();
            plan = self.group(plan, keys, &mut clauses, correlation.as_mut())?;
        }

        let Clauses { mut columns, order, .. } = clauses;
        let rows = match (generator.zip(generated), &select.transform) {
            (Some(((_, aliases), generated)), _) => {
                self.generate(plan, columns.remove(0).value, &generated, aliases, false)?
            }
            (None, Some(transform)) => self.transform(plan, columns, transform)?,
            (None, None) => return Ok(Selected { plan, columns, order, correlation }),
        };
        self.sorted_output(rows, query)
    }

    /// Filters `plan`, and returns apart the conditions that need the outer query's row.
    fn where_clause(
        &mut self,
        mut plan: LogicalPlan,
        condition: Option<&ast::Expr>,
        scope: &Scope,
    ) -> Result<(LogicalPlan, Option<Correlation>)> {
        let mut correlated = Vec::new();
        let mut own = Vec::new();
        for term in condition.into_iter().flat_map(conjuncts) {
            let scope = Scope { rows: Some((&plan, own.as_slice())), ..*scope };
            let (condition, subqueries) = self.row_by_row("WHERE", |binder| binder.filter_term(term, &scope))?;
            let (joined, condition) = self.join_for_filter(plan, subqueries, condition)?;
            plan = joined;
            if let Some(condition) = condition {
                if covers(&plan, &condition) { &mut own } else { &mut correlated }.push(condition);
            }
        }
        Ok((filter(plan, own)?, Correlation::new(correlated, scope.next)?))
    }

    /// A name in HAVING is an alias of the select list, unless it stands inside an aggregate or is a key.
    fn having(&mut self, having: &ast::Expr, select: &ast::Select, input: &Scope, output: &[Named]) -> Result<Typed> {
        let is_key = |name: &str| {
            select.group_by.iter().flat_map(|by| &by.keys).any(|key| match &key.kind {
                ExprKind::Name(key) | ExprKind::Field { name: key, .. } => key == name,
                _ => false,
            })
        };
        let aliases: Vec<_> = output.iter().filter(|c| c.table.is_none() && !is_key(&c.name)).cloned().collect();
        Ok(Typed::boolean(self.condition(having, &input.behind(&aliases), "HAVING")?))
    }

    fn select_list(&mut self, items: &[SelectItem], scope: &Scope) -> Result<Vec<Named>> {
        let mut columns = Vec::new();
        for (position, item) in items.iter().enumerate() {
            match item {
                SelectItem::Pattern { table, pattern, span } => {
                    columns.extend(matching_columns(scope.star(table.as_ref())?, pattern, *span)?);
                }
                SelectItem::Expr { expr, aliases } => match (&expr.kind, aliases.as_slice()) {
                    (ExprKind::Star(table), []) => columns.extend(scope.star(table.as_ref())?),
                    (_, []) => columns.push(unaliased(expr, self.expr(expr, scope)?, position, scope)?),
                    (_, [alias]) => columns.push(Named::new(&alias.name, self.expr(expr, scope)?)),
                    (_, [_, extra, ..]) => {
                        refuse!(at extra.span, "only a generator such as explode takes several aliases")
                    }
                },
            }
        }
        Ok(columns)
    }
}

fn conjuncts(condition: &ast::Expr) -> Vec<&ast::Expr> {
    match &condition.kind {
        ExprKind::And(terms) => terms.iter().flat_map(conjuncts).collect(),
        _ => vec![condition],
    }
}

/// Names an entry of the select list as Hive does.
fn unaliased(expr: &ast::Expr, value: Typed, position: usize, scope: &Scope) -> Result<Named> {
    Ok(match &expr.kind {
        ExprKind::Name(name) => Named::new(name, value),
        ExprKind::Field { base, name } => {
            Named { table: table_alias(base, name, scope)?.map(str::to_owned), ..Named::new(name, value) }
        }
        _ => Named::new(format!("_c{position}"), value),
    })
}

fn matching_columns(mut columns: Vec<Named>, pattern: &str, span: Span) -> Result<Vec<Named>> {
    let wrong = |error: &dyn std::fmt::Display| Error::query(error.to_string()).at(span);
    let regex =
        skep_text::java_regex::JavaRegex::new(&format!("(?i)^(?:{pattern})$")).map_err(|error| wrong(&error))?;
    columns.retain(|column| regex.is_match(&column.name).unwrap_or(false));
    if columns.is_empty() {
        refuse!(at span, "no column matches `{pattern}`");
    }
    Ok(columns)
}
