//! Subqueries in expressions, which all become joins.
//!
//! As in Hive, only a subquery's WHERE may use the outer query's columns. Those conditions are lifted out of it and
//! become the join's.

use datafusion::logical_expr::{BinaryExpr, Expr, JoinType, LogicalPlan, Operator, lit};
use skep_functions::Scalar;
use skep_hiveql::ast::{self, ExprKind, QueryBody, Span};
use skep_types::HiveType;

use super::comparison::compare;
use super::conditional::choose;
use super::correlation::Correlation;
use super::grouping_sets::Keys;
use super::join::join;
use super::query::limited;
use super::scope::Scope;
use super::select::Clauses;
use super::typed::{all_of, any_of};
use super::{Binder, Named, Typed};
use crate::Result;
use crate::error::refuse;
use crate::logical::{all_columns, filter, project};

/// A subquery that waits to be joined to the outer query.
pub(super) struct SubqueryJoin {
    plan: LogicalPlan,
    pub conditions: Vec<Expr>,
    /// The column that tells whether a row matched. Without one, at most one row does, and its columns are added.
    mark: Option<Typed>,
}

impl SubqueryJoin {
    fn check_reach(&self, outer: &LogicalPlan) -> Result<()> {
        let known = |column| outer.schema().has_column(column) || self.plan.schema().has_column(column);
        if !self.conditions.iter().flat_map(Expr::column_refs).all(known) {
            refuse!("a subquery can use only the columns of the query just around it\nhelp: write it as a join");
        }
        Ok(())
    }

    /// The columns that it adds.
    pub fn columns(&self) -> Vec<Typed> {
        let own = || all_columns(&self.plan).into_iter().map(|expr| Typed { expr, ty: HiveType::Void }).collect();
        self.mark.clone().map_or_else(own, |mark| vec![mark])
    }
}

/// A bound subquery. Its columns are expressions over its plan.
struct Subquery {
    plan: LogicalPlan,
    columns: Vec<Typed>,
    correlation: Option<Correlation>,
}

impl Binder<'_> {
    fn subquery(&mut self, query: &ast::Query, scope: &Scope) -> Result<Subquery> {
        let rows = match &query.body {
            QueryBody::Select(select) => {
                let selected = self.with_ctes(query, |binder| binder.select(select, query, Some(scope.input())))?;
                if selected.correlation.is_some() {
                    if query.limit.is_some() {
                        refuse!("a subquery that uses the outer query's columns cannot have a LIMIT");
                    }
                    let columns = selected.columns.into_iter().map(|column| column.value).collect();
                    return Ok(Subquery { plan: selected.plan, columns, correlation: selected.correlation });
                }
                self.order_and_limit(selected, query.limit)?
            }
            _ => self.query(query)?,
        };
        let columns = rows.columns.into_iter().map(|column| column.value).collect();
        Ok(Subquery { plan: rows.plan, columns, correlation: None })
    }

    /// Whether some row of `plan` meets `conditions`.
    fn any_row(&mut self, plan: LogicalPlan, conditions: Vec<Expr>) -> Result<Expr> {
        let plan = if conditions.is_empty() { limited(plan, 0, 1)? } else { plan };
        let mark = self.new_column("found", HiveType::Boolean);
        self.deferred.subqueries.push(SubqueryJoin { plan, conditions, mark: Some(mark.clone()) });
        Ok(mark.expr)
    }

    /// Joins a subquery that always has one row before its HAVING, and returns whether the row passes that.
    fn only_row(&mut self, plan: LogicalPlan, correlation: Correlation) -> Expr {
        self.deferred.subqueries.push(SubqueryJoin { plan, conditions: correlation.conditions, mark: None });
        correlation.having.map_or(lit(true), |having| having.expr.is_true())
    }

    pub(super) fn exists(&mut self, query: &ast::Query, scope: &Scope) -> Result<Typed> {
        // Any limit but 0 leaves the answer as it is.
        let limit = query.limit.filter(|limit| limit.count == 0 || limit.offset > 0);
        let Subquery { plan, correlation, .. } = self.subquery(&ast::Query { limit, ..query.clone() }, scope)?;
        Ok(Typed::boolean(match correlation {
            Some(correlation) if correlation.always_one_row => self.only_row(plan, correlation),
            correlation => self.any_row(plan, correlation.map_or_else(Vec::new, |c| c.conditions))?,
        }))
    }

    /// Binds a term of WHERE, where NULL is as good as false.
    pub(super) fn filter_term(&mut self, term: &ast::Expr, scope: &Scope) -> Result<Expr> {
        match &term.kind {
            ExprKind::InQuery(value, query) => {
                Ok(self.membership(value, query, scope, false).map_err(|error| error.at(term.span))?.expr)
            }
            _ => self.condition(term, scope, "WHERE"),
        }
    }

    pub(super) fn in_query(&mut self, value: &ast::Expr, query: &ast::Query, scope: &Scope) -> Result<Typed> {
        self.membership(value, query, scope, true)
    }

    fn membership(&mut self, value: &ast::Expr, query: &ast::Query, scope: &Scope, needs_null: bool) -> Result<Typed> {
        let value = self.operand(value, scope)?;
        let Subquery { plan, columns, correlation } = self.subquery(query, scope)?;
        if columns.len() != value.len() {
            refuse!("the subquery of IN must give {} column, but gives {} columns", value.len(), columns.len());
        }
        let equal = compare(value.clone(), Operator::Eq, columns.clone())?.expr;
        let conditions = match correlation {
            Some(correlation) if correlation.always_one_row => {
                return Ok(Typed::boolean(self.only_row(plan, correlation).and(equal)));
            }
            correlation => correlation.map_or_else(Vec::new, |correlation| correlation.conditions),
        };
        let with = |condition: Expr| conditions.iter().cloned().chain([condition]).collect();
        let found = self.any_row(plan.clone(), with(equal.clone()))?;
        if !needs_null {
            return Ok(Typed::boolean(found));
        }
        // Without a match, the answer is NULL if some comparison was.
        let unknown = match &equal {
            Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right }) => {
                let null_rows = filter(plan.clone(), vec![right.clone().is_null()])?;
                let null_in_subquery = self.any_row(null_rows, conditions.clone())?;
                let null_against_any = all_of(vec![left.clone().is_null(), self.any_row(plan, conditions.clone())?]);
                any_of(vec![null_in_subquery, null_against_any])
            }
            _ => self.any_row(plan, with(equal.is_null()))?,
        };
        let branches = vec![(found, Typed::boolean(lit(true))), (unknown, Typed::null(&HiveType::Boolean)?)];
        choose(branches, Typed::boolean(lit(false)))
    }

    pub(super) fn scalar_subquery(&mut self, query: &ast::Query, scope: &Scope) -> Result<Typed> {
        let Subquery { plan, mut columns, mut correlation } = self.subquery(query, scope)?;
        if columns.len() != 1 {
            refuse!("a subquery used as a value must give 1 column, but gives {} columns", columns.len());
        }
        let value = columns.remove(0);
        if let Some(correlation) = correlation.take_if(|correlation| correlation.always_one_row) {
            let null = Typed::null(&value.ty)?;
            return choose(vec![(self.only_row(plan, correlation), value)], null);
        }
        // Reduce it to one row, with the count of those that it had.
        let (columns, deferred) = self.deferring(|binder| {
            let mut aggregate = |name, arguments| {
                let call = binder.aggregate(&binder.find_function(name)?, false, arguments)?;
                Ok(Named::new(name, binder.defer_aggregate(call, Span::default())?))
            };
            [aggregate("count", Vec::new()), aggregate("max", vec![value])].into_iter().collect::<Result<Vec<_>>>()
        })?;
        let mut clauses = Clauses { columns, having: None, order: Vec::new(), deferred };
        let plan = self.group(plan, Keys::default(), &mut clauses, correlation.as_mut())?;
        let conditions = correlation.map_or_else(Vec::new, |correlation| correlation.conditions);
        self.deferred.subqueries.push(SubqueryJoin { plan, conditions, mark: None });
        let (count, value) = (clauses.columns[0].value.clone(), clauses.columns[1].value.clone());
        let several = Scalar::new(vec![HiveType::BigInt], value.ty.clone(), |_, _| {
            Err(skep_functions::Error::Value("a subquery used as a value gave more than one row".into()))
        });
        let failure = Typed::call("more_than_one_row", &several, vec![count.clone()])?;
        choose(vec![(count.expr.gt(lit(1_i64)), failure)], value)
    }

    pub(super) fn join_subqueries(
        &mut self,
        mut plan: LogicalPlan,
        subqueries: Vec<SubqueryJoin>,
    ) -> Result<LogicalPlan> {
        for subquery in subqueries {
            subquery.check_reach(&plan)?;
            let Some(mark) = subquery.mark else {
                plan = join(plan, JoinType::Left, subquery.plan, subquery.conditions)?;
                continue;
            };
            plan = join(plan, JoinType::LeftMark, subquery.plan, subquery.conditions)?;
            let mut columns = all_columns(&plan);
            let unnamed = columns.pop().map(|found| mark.defined_as(found));
            plan = project(plan, columns.into_iter().chain(unnamed))?;
        }
        Ok(plan)
    }

    /// Joins what a term of WHERE needs, and returns the term unless the join applies it.
    pub(super) fn join_for_filter(
        &mut self,
        plan: LogicalPlan,
        mut subqueries: Vec<SubqueryJoin>,
        term: Expr,
    ) -> Result<(LogicalPlan, Option<Expr>)> {
        let kind = match subqueries.last().and_then(|last| last.mark.as_ref()) {
            Some(mark) if term == mark.expr => Some(JoinType::LeftSemi),
            Some(mark) if term == !mark.expr.clone() => Some(JoinType::LeftAnti),
            _ => None,
        };
        let last = subqueries.pop_if(|_| kind.is_some());
        let plan = self.join_subqueries(plan, subqueries)?;
        match kind.zip(last) {
            Some((kind, last)) => {
                last.check_reach(&plan)?;
                Ok((join(plan, kind, last.plan, last.conditions)?, None))
            }
            None => Ok((plan, Some(term))),
        }
    }
}
