//! Calls of macros and of the registry's functions.

use datafusion::logical_expr::lit;
use skep_functions::{Aggregate, Function, Kind};
use skep_hiveql::ast::{self, ExprKind, Span};
use skep_types::HiveType;

use super::conditional::conditional_function;
use super::once::reading_once;
use super::scope::Scope;
use super::typed::{arguments, cast_all};
use super::{Binder, Named, Typed, window};
use crate::error::refuse;
use crate::{Macro, Result};

/// An aggregate function with its arguments.
#[derive(Clone)]
pub(super) struct AggregateCall {
    pub name: String,
    pub function: Aggregate,
    pub arguments: Vec<Typed>,
}

/// A function's name in a plan, where rules know some built-ins by theirs.
pub(super) fn plan_name(function: &Function) -> String {
    format!("{}{}", if function.is_builtin() { "" } else { "own_" }, function.name())
}

impl Binder<'_> {
    pub(super) fn call(&mut self, call: &ast::Call, span: Span, scope: &Scope) -> Result<Typed> {
        let name = call.name.as_str();
        if let Some(window) = call.over.as_ref().or(scope.over.filter(|_| matches!(name, "lag" | "lead"))) {
            return self.defer_window(call, window, span, scope);
        }
        let environment = self.environment;
        if let Some(definition) = environment.macros.get(name) {
            let values = self.exprs(&call.args, scope)?;
            return self.call_macro(name, definition, values);
        }
        let function = self.find_function(name)?;
        if function.kind() == Kind::Aggregate {
            let aggregates_before = self.deferred.aggregate_uses;
            let call = self.aggregate_call(&function, call, scope.input())?;
            if self.deferred.aggregate_uses != aggregates_before {
                refuse!("an aggregate cannot stand inside {name}\nhelp: compute the inner one in a subquery");
            }
            return self.defer_aggregate(call, span);
        }
        if call.distinct {
            refuse!("DISTINCT applies only to aggregates, and {name} is none");
        }
        let values = self.exprs(&call.args, scope)?;
        match (function.kind(), function.name()) {
            (Kind::Syntax, "grouping") => Ok(self.defer_grouping(Some(values), span)),
            _ => self.function(name, values),
        }
    }

    pub(super) fn find_function(&self, name: &str) -> Result<Function> {
        let functions = &self.environment.functions;
        if let Some(function) = functions.find(name).or_else(|| functions.find(&format!("{}.{name}", self.database))) {
            self.has_user_function.update(|has_one| has_one || !function.is_builtin());
            return Ok(function);
        }
        match functions.nearest(name).as_slice() {
            [] => refuse!("unknown function `{name}`\nhelp: SHOW FUNCTIONS lists them all"),
            nearest => refuse!("unknown function `{name}`\nhelp: did you mean {}?", nearest.join(" or ")),
        }
    }

    /// Calls a function that gives one value for each row.
    pub(super) fn function(&self, name: &str, values: Vec<Typed>) -> Result<Typed> {
        let function = self.find_function(name)?;
        match (function.kind(), function.name()) {
            (Kind::Generator, _) => refuse!(
                "{name} gives rows, so it must be the whole select list\nhelp: use LATERAL VIEW to combine it with more"
            ),
            (Kind::Syntax, name) if window::is_window_function(name) => refuse!("{name} needs an OVER clause"),

            (Kind::Syntax, name) => conditional_function(name, values),
            _ => {
                let bound = function.bind_scalar(&arguments(&values)?, &self.environment.context)?;
                Typed::call(plan_name(&function), &bound, values)
            }
        }
    }

    pub(super) fn aggregate_call(
        &mut self,
        function: &Function,
        call: &ast::Call,
        scope: &Scope,
    ) -> Result<AggregateCall> {
        let all_rows = !call.distinct && matches!(call.args.as_slice(), [only] if only.kind == ExprKind::Star(None));
        let mut values = if all_rows { Vec::new() } else { self.exprs(&call.args, scope)? };
        // `count(1)` is how most scripts spell `count(*)`.
        let present = |value: &Typed| value.constant().is_some_and(|constant| !constant.is_null());
        if function.name() == "count" && !call.distinct && values.len() == 1 && present(&values[0]) {
            values.clear();
        }
        self.aggregate(function, call.distinct, values)
    }

    pub(super) fn aggregate(&self, function: &Function, distinct: bool, values: Vec<Typed>) -> Result<AggregateCall> {
        let bound = function.bind_aggregate(&arguments(&values)?, distinct, &self.environment.context)?;
        let mut arguments = cast_all(values, &bound.parameters)?;
        if arguments.is_empty() {
            arguments.push(Typed::new(lit(true), HiveType::Boolean));
        }
        let name = format!("{}{}", function.name(), if distinct { "_distinct" } else { "" });
        Ok(AggregateCall { name, function: bound, arguments })
    }

    fn call_macro(&mut self, name: &str, definition: &Macro, values: Vec<Typed>) -> Result<Typed> {
        if values.len() != definition.parameters.len() {
            refuse!("macro {name} takes {} arguments, not {}", definition.parameters.len(), values.len());
        }
        reading_once(values, |values| {
            let parameters = definition.parameters.iter().zip(values);
            let parameters =
                parameters.map(|(parameter, value)| Ok(Named::new(&parameter.name, value.cast(&parameter.ty)?)));
            let parameters = parameters.collect::<Result<Vec<_>>>()?;
            let body = self.expand(|binder| binder.macro_body(definition, &parameters));
            body.map_err(|error| error.within(&format!("macro {name}")))
        })
    }

    fn macro_body(&mut self, definition: &Macro, parameters: &[Named]) -> Result<Typed> {
        self.plain("a macro", |binder| binder.expr(&definition.body, &Scope::of(parameters)))
    }

    /// Binds a macro's body on its own, to refuse a faulty one when it is created.
    pub fn check_macro(&mut self, definition: &Macro) -> Result<()> {
        let parameters = self.new_columns(definition.parameters.iter().cloned());
        self.macro_body(definition, &parameters).map(drop)
    }
}
