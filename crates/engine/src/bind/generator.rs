//! Functions that give rows, in LATERAL VIEW or as a whole select list.

use datafusion::common::{NullHandling, UnnestOptions};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder};
use skep_functions::Kind;
use skep_hiveql::ast::{self, ExprKind, Ident, SelectItem};
use skep_types::{Column, HiveType};

use super::call::plan_name;
use super::expr::struct_field;
use super::join::check_aliases;
use super::scope::Scope;
use super::typed::arguments;
use super::{Binder, Named, Relation, Typed};
use crate::Result;
use crate::error::refuse;
use crate::logical::{all_columns, project};

impl Binder<'_> {
    pub(super) fn lateral_view(&mut self, view: &ast::LateralView) -> Result<Relation> {
        let Relation { plan, columns: input } = self.relation(&view.input)?;
        let (rows, columns) =
            self.plain("LATERAL VIEW", |binder| binder.generator_call(&view.generator, &Scope::of(&input)))?;
        let Relation { plan, mut columns } = self.generate(plan, rows, &columns, &view.columns, view.outer)?;
        for column in &mut columns {
            column.table = Some(view.alias.name.clone());
        }
        check_aliases(&input, &columns)?;
        Ok(Relation { plan, columns: [input, columns].concat() })
    }

    /// The call and its aliases, if the select list is one generator.
    pub(super) fn selected_generator<'q>(&self, select: &'q ast::Select) -> Option<(&'q ast::Expr, &'q [Ident])> {
        let [SelectItem::Expr { expr, aliases }] = select.items.as_slice() else { return None };
        let ExprKind::Call(call) = &expr.kind else { return None };
        let generates = self.find_function(&call.name).is_ok_and(|function| function.kind() == Kind::Generator);
        (generates && !self.environment.macros.contains_key(&call.name)).then_some((expr, aliases))
    }

    /// Returns the rows that each input row gives, as one value, and their columns.
    pub(super) fn generator_call(&mut self, expr: &ast::Expr, scope: &Scope) -> Result<(Typed, Vec<Column>)> {
        let ExprKind::Call(call) = &expr.kind else { refuse!(at expr.span, "expected a generator such as explode") };
        let mut bind = || {
            let function = self.find_function(&call.name)?;
            if function.kind() != Kind::Generator {
                refuse!("{} is not a generator\nhelp: LATERAL VIEW takes a function such as explode", call.name);
            }
            let values = self.exprs(&call.args, scope)?;
            let generator = function.bind_generator(&arguments(&values)?, &self.environment.context)?;
            Ok((Typed::call(plan_name(&function), &generator.rows, values)?, generator.columns))
        };
        bind().map_err(|error| error.at(expr.span))
    }

    /// Repeats each row of `plan` for each of its `rows`. The result names only the generated columns.
    pub(super) fn generate(
        &mut self,
        plan: LogicalPlan,
        rows: Typed,
        columns: &[Column],
        aliases: &[Ident],
        keep_empty: bool,
    ) -> Result<Relation> {
        if let Some(first) = aliases.first().filter(|_| aliases.len() != columns.len()) {
            refuse!(at first.span, "the generator gives {} columns, but {} aliases follow AS", columns.len(), aliases.len());
        }
        let (plan, row) = match &rows.ty {
            HiveType::Array(item) => {
                let row = self.new_column("generated", item.as_ref().clone());
                let kept = all_columns(&plan);
                let plan = project(plan, kept.into_iter().chain([row.defined_as(rows.expr)]))?;
                let nulls = if keep_empty { NullHandling::PreserveAndExpandEmpty } else { NullHandling::Drop };
                let options = UnnestOptions::new().with_null_handling(nulls);
                let column = datafusion::common::Column::new_unqualified(row.name());
                (LogicalPlanBuilder::new(plan).unnest_column_with_options(column, options)?.build()?, row)
            }
            _ => {
                let mut row = rows;
                (self.materialize(plan, [&mut row])?, row)
            }
        };
        let named = columns.iter().enumerate().map(|(index, column)| {
            let name = aliases.get(index).map_or(&column.name, |alias| &alias.name);
            Ok(Named::new(name.to_lowercase(), struct_field(row.clone(), &column.name)?))
        });
        let kept = all_columns(&plan);
        self.output(plan, named.collect::<Result<_>>()?, kept)
    }
}
