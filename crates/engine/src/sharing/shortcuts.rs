//! Puts quicker calls in the place of expressions that no rule needs to read any more.
//!
//! This comes after the sharing, so a collection that is still made within an expression has no other reader.

use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};
use skep_functions::{Comparison, compare_with, split_item, str_to_map_value};

use crate::bridge::HiveScalar;

/// For an entry of a projection. One without an alias is named by its text, which must then stay.
pub(super) fn in_value(expr: Expr) -> Result<Expr> {
    let Expr::Alias(_) = expr else { return Ok(expr) };
    rewrite(expr, |expr| item(expr).or_else(|| comparison(expr)))
}

/// For a filter, whose comparisons the scans and the windows have yet to read.
pub(super) fn in_condition(expr: Expr) -> Result<Expr> {
    rewrite(expr, item)
}

fn rewrite(expr: Expr, shortcut: fn(&Expr) -> Option<Expr>) -> Result<Expr> {
    Ok(expr.transform_up(|expr| Ok(shortcut(&expr).map_or(Transformed::no(expr), Transformed::yes)))?.data)
}

/// `split(…)[n]` or `str_to_map(…)[key]`, with constants.
fn item(expr: &Expr) -> Option<Expr> {
    let Expr::ScalarFunction(index) = expr else { return None };
    let ("index", [Expr::ScalarFunction(collection), key]) = (index.name(), &index.args[..]) else { return None };
    let delimiters = collection.args.iter().skip(1).map(|delimiter| delimiter.as_literal()?.try_as_str()?);
    let delimiters: Vec<_> = delimiters.collect::<Option<_>>()?;
    let function = match (collection.name(), key.as_literal()?) {
        ("split", ScalarValue::Int64(index)) => split_item(delimiters.first()?, (*index)?.try_into().ok()?)?,
        ("str_to_map", key) => {
            let (between, within) = (delimiters.first().unwrap_or(&","), delimiters.get(1).unwrap_or(&":"));
            str_to_map_value(between, within, key.try_as_str()??)?
        }
        _ => return None,
    };
    let arguments = collection.args.iter().chain([key]).cloned().collect();
    Some(HiveScalar::call(format!("{ITEM_OF}{}", collection.name()), &function, arguments))
}

/// Begins the name of a call that takes the arguments of the function so named, and then a subscript.
pub(crate) const ITEM_OF: &str = "item_of_";

fn comparison(expr: &Expr) -> Option<Expr> {
    let Expr::BinaryExpr(BinaryExpr { left, op, right }) = expr else { return None };
    let (less, equal, greater) = match op {
        Operator::Lt => (true, false, false),
        Operator::LtEq => (true, true, false),
        Operator::Eq => (false, true, false),
        Operator::NotEq => (true, false, true),
        Operator::GtEq => (false, true, true),
        Operator::Gt => (false, false, true),
        _ => return None,
    };
    let function = compare_with(Comparison { less, equal, greater }, &right.as_literal()?.to_array().ok()?)?;
    Some(HiveScalar::call(op.to_string(), &function, vec![(**left).clone(), (**right).clone()]))
}
