//! Turns a query's syntax tree into a DataFusion plan.
//!
//! The binder alone knows Hive's names and types. It inserts every cast, and gives each column a name that is unique
//! in the statement, `name#number`, so that DataFusion has nothing to resolve and nothing to coerce.

mod call;
mod comparison;
mod conditional;
mod correlation;
mod expr;
mod frame;
mod from;
mod generator;
mod grouping;
mod grouping_sets;
mod insert;
mod join;
mod literal;
mod once;
mod query;
mod scope;
mod select;
mod set_operation;
mod subquery;
mod table;
mod transform;
mod typed;
mod values;
mod window;

use std::cell::Cell;

use datafusion::logical_expr::{Expr, LogicalPlan};
use skep_hiveql::ast;
use skep_types::HiveType;
use skep_warehouse::Table;

pub(crate) use conditional::CHOICE;
pub(crate) use scope::Named;
pub(crate) use typed::{Typed, all_of};

use crate::error::refuse;
use crate::logical::{all_columns, filter, project};
use crate::{Environment, Result};

/// How deep views, macros and common table expressions may use one another.
const MAX_EXPANSION_DEPTH: usize = 64;
/// How often they may be expanded in one statement. Each use is a copy, so a chain of them can double at each link.
const MAX_EXPANSIONS: usize = 20_000;

/// A plan, and the columns of it that a query can name.
#[derive(Clone)]
pub(crate) struct Relation {
    pub plan: LogicalPlan,
    pub columns: Vec<Named>,
}

pub(crate) struct Binder<'a> {
    environment: &'a Environment,
    /// Where a table name without a database is looked for: a view brings its own.
    database: String,
    /// The common table expressions in sight, innermost last.
    ctes: Vec<ast::Cte>,
    /// What the expressions of the current SELECT wait for.
    deferred: select::Deferred,
    columns_named: usize,
    expansion_depth: usize,
    expansions: usize,
    /// The tables and views that were looked up.
    pub tables: Vec<Table>,
    pub has_user_function: Cell<bool>,
}

impl<'a> Binder<'a> {
    pub fn new(environment: &'a Environment) -> Self {
        Self {
            environment,
            database: environment.context.database.clone(),
            ctes: Vec::new(),
            deferred: select::Deferred::default(),
            columns_named: 0,
            expansion_depth: 0,
            expansions: 0,
            tables: environment.known_tables.clone(),
            has_user_function: Cell::new(false),
        }
    }

    /// A column that no plan has yet.
    fn new_column(&mut self, hint: &str, ty: HiveType) -> Typed {
        self.columns_named += 1;
        Typed::column(format!("{hint}#{}", self.columns_named), ty)
    }

    /// Binds the body of a view, a macro or a common table expression.
    fn expand<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.expansion_depth == MAX_EXPANSION_DEPTH {
            refuse!("views, macros or WITH clauses nest more than {MAX_EXPANSION_DEPTH} deep, or use themselves");
        }
        if self.expansions == MAX_EXPANSIONS {
            refuse!(
                "views, macros or WITH clauses are used more than {MAX_EXPANSIONS} times\n\
                 help: store a step in a temporary table"
            );
        }
        self.expansions += 1;
        self.expansion_depth += 1;
        let result = bind(self);
        self.expansion_depth -= 1;
        result
    }

    /// Adds a column to `plan` for each of `values` that is not one already, and points the value at it.
    fn materialize<'v>(
        &mut self,
        plan: LogicalPlan,
        values: impl IntoIterator<Item = &'v mut Typed>,
    ) -> Result<LogicalPlan> {
        let mut added: Vec<(Expr, Typed)> = Vec::new();
        for value in values.into_iter().filter(|value| !matches!(value.expr, Expr::Column(_))) {
            let known = added.iter().position(|(expr, _)| *expr == value.expr && !expr.is_volatile());
            let index = known.unwrap_or_else(|| {
                added.push((value.expr.clone(), self.new_column("value", value.ty.clone())));
                added.len() - 1
            });
            value.expr = added[index].1.expr.clone();
        }
        if added.is_empty() {
            return Ok(plan);
        }
        let kept = all_columns(&plan);
        project(plan, kept.into_iter().chain(added.into_iter().map(|(expr, column)| column.defined_as(expr))))
    }

    /// Computes `columns` from `plan`, under new names, and keeps nothing else but `carried`.
    fn output(&mut self, plan: LogicalPlan, mut columns: Vec<Named>, carried: Vec<Expr>) -> Result<Relation> {
        let mut exprs = Vec::new();
        for column in &mut columns {
            let renamed = self.new_column(&column.name, column.value.ty.clone());
            exprs.push(renamed.defined_as(std::mem::replace(&mut column.value, renamed.clone()).expr));
        }
        Ok(Relation { plan: project(plan, exprs.into_iter().chain(carried))?, columns })
    }
}
