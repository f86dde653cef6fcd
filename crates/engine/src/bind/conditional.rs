//! CASE and the functions that are short for it. A branch is only computed for the rows that take it, unless it is
//! cheaper to compute for all and cannot fail.

use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::expr::Case;
use datafusion::logical_expr::{Expr, Operator, lit};
use skep_functions::coercion::common_type;
use skep_hiveql::ast;
use skep_types::HiveType;

use super::comparison::compare;
use super::once::reading_once;
use super::scope::Scope;
use super::{Binder, Typed};
use crate::Result;
use crate::bridge::HiveScalar;
use crate::error::refuse;

/// The name of a CASE that is a call. Its arguments are each condition and its value, and then the last value.
pub(crate) const CHOICE: &str = "case";

impl Binder<'_> {
    pub(super) fn case(
        &mut self,
        operand: Option<&ast::Expr>,
        branches: &[(ast::Expr, ast::Expr)],
        otherwise: Option<&ast::Expr>,
        scope: &Scope,
    ) -> Result<Typed> {
        let operand = operand.map(|operand| self.operand(operand, scope)).transpose()?;
        if let Some([operand]) = operand.as_deref()
            && operand.expr.is_volatile()
        {
            return self.case_of_volatile(operand.clone(), branches, otherwise, scope);
        }
        let mut bound = Vec::new();
        for (when, then) in branches {
            let condition = match &operand {
                Some(operand) => compare(operand.clone(), Operator::Eq, self.operand(when, scope)?)?.expr,
                None => self.condition(when, scope, "WHEN")?,
            };
            bound.push((condition, self.expr(then, scope)?));
        }
        let otherwise = otherwise.map_or(Typed::null(&HiveType::Void), |otherwise| self.expr(otherwise, scope))?;
        choose(bound, otherwise)
    }

    /// Finds the number of the branch first, and leaves it to DataFusion's CASE with an operand, which reads it once.
    fn case_of_volatile(
        &mut self,
        operand: Typed,
        branches: &[(ast::Expr, ast::Expr)],
        otherwise: Option<&ast::Expr>,
        scope: &Scope,
    ) -> Result<Typed> {
        let number = |branch: i64| Typed::new(lit(branch), HiveType::BigInt);
        let (mut compared, mut results) = (vec![operand], Vec::new());
        for (when, then) in branches {
            compared.push(self.expr(when, scope)?);
            results.push(self.expr(then, scope)?);
        }
        let taken = reading_once(compared, |compared| {
            let equal = |when: &Typed| compare(vec![compared[0].clone()], Operator::Eq, vec![when.clone()]);
            let tests = compared[1..].iter().zip(0..).map(|(when, branch)| Ok((equal(when)?.expr, number(branch))));
            choose(tests.collect::<Result<_>>()?, number(-1))
        })?;
        let otherwise = otherwise.map_or(Typed::null(&HiveType::Void), |otherwise| self.expr(otherwise, scope))?;
        let ty = type_of_branches(results.iter().chain([&otherwise]))?;
        let numbered = results.into_iter().zip(0..);
        let numbered = numbered.map(|(result, branch)| Ok((number(branch).expr.into(), result.cast(&ty)?.expr.into())));
        let numbered = numbered.collect::<Result<_>>()?;
        let case = Case::new(Some(taken.expr.into()), numbered, Some(otherwise.cast(&ty)?.expr.into()));
        Ok(Typed::new(Expr::Case(case), ty))
    }
}

/// Binds `if`, `coalesce`, `nvl` or `nullif`.
pub(super) fn conditional_function(name: &str, arguments: Vec<Typed>) -> Result<Typed> {
    match (name, arguments.as_slice()) {
        ("if", [condition, then, otherwise]) => {
            choose(vec![(condition.clone().condition("if")?, then.clone())], otherwise.clone())
        }
        ("coalesce" | "nvl", [tested @ .., _]) if tested.iter().any(|value| value.expr.is_volatile()) => {
            reading_once(arguments, coalesce)
        }
        ("coalesce" | "nvl", [_, ..]) => coalesce(arguments),
        ("nullif", [_, _]) => reading_once(arguments, |mut values| {
            let value = values.remove(0);
            let equal = compare(vec![value.clone()], Operator::Eq, values)?;
            choose(vec![(equal.expr, Typed::null(&value.ty)?)], value)
        }),
        _ => refuse!("{name} cannot take {} arguments", arguments.len()),
    }
}

pub(super) fn coalesce(mut values: Vec<Typed>) -> Result<Typed> {
    let last = values.pop().map_or(Typed::null(&HiveType::Void), Ok)?;
    let present = |value: &Typed| Typed::boolean(value.expr.clone().is_not_null()).expr;
    choose(values.into_iter().map(|value| (present(&value), value)).collect(), last)
}

fn type_of_branches<'v>(values: impl Iterator<Item = &'v Typed>) -> Result<HiveType> {
    let mut ty = HiveType::Void;
    for value in values {
        let Some(common) = common_type(&ty, &value.ty) else {
            refuse!("the branches give {ty} and {}, which have no common type\nhelp: cast one of them", value.ty);
        };
        ty = common;
    }
    Ok(ty)
}

/// The value of the first branch whose condition is true.
pub(super) fn choose(branches: Vec<(Expr, Typed)>, otherwise: Typed) -> Result<Typed> {
    let ty = type_of_branches(branches.iter().map(|(_, value)| value).chain([&otherwise]))?;
    let mut otherwise = otherwise.cast(&ty)?.expr;
    let mut live = Vec::new();
    for (condition, value) in branches {
        let value = value.cast(&ty)?.expr;
        match condition.as_literal() {
            Some(constant) if *constant == true.into() => {
                otherwise = value;
                break;
            }
            Some(_) => {}
            None => live.push((Box::new(condition), Box::new(value))),
        }
    }
    if live.is_empty() {
        return Ok(Typed::new(otherwise, ty));
    }
    // The first condition is computed for all rows anyway, and with it what `coalesce` tests there.
    let is_free =
        |part: &&Expr| is_trivial(part) || matches!(&*live[0].0, Expr::IsNotNull(tested) if **tested == **part);
    let parts: Vec<&Expr> = live.iter().flat_map(|(when, then)| [&**when, &**then]).chain([&otherwise]).collect();
    let expr = match skep_functions::choose(&ty, live.len()).filter(|_| parts[1..].iter().all(is_free)) {
        Some(function) => HiveScalar::call(CHOICE, &function, parts.into_iter().cloned().collect()),
        None => Expr::Case(Case::new(None, live, Some(Box::new(otherwise)))),
    };
    Ok(Typed::new(expr, ty))
}

/// Whether `expr` only reads, compares and widens values, or does arithmetic that is quick and cannot overflow.
fn is_trivial(expr: &Expr) -> bool {
    let takes_work = |part: &Expr| {
        Ok(match part {
            Expr::Column(_) | Expr::Literal(..) | Expr::IsNull(_) | Expr::IsNotNull(_) | Expr::Not(_) => false,
            Expr::BinaryExpr(terms) => terms.op.is_numerical_operators(),
            Expr::InList(_) => false,
            Expr::ScalarFunction(call) => match (call.name(), HiveScalar::return_type_of(part)) {
                ("+" | "-" | "*" | "/", Some(HiveType::Double)) => false,
                ("%" | "pmod", Some(HiveType::Int | HiveType::BigInt)) => false,
                (name, _) => !matches!(name, CHOICE | "cast_as_bigint" | "cast_as_double"),
            },
            _ => true,
        })
    };
    expr.exists(takes_work).is_ok_and(|takes_work| !takes_work)
}
