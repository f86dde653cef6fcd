//! Conditions. Most are forms that the binder carries out, so that a branch not taken is never computed.

mod choose;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, NullArray};
use arrow::compute::kernels::{cmp, zip::zip};
use arrow::compute::{is_not_null, is_null, nullif};
pub use choose::choose;
pub(crate) use choose::overlay;
use skep_types::HiveType;

use crate::coercion::comparison_type;
use crate::function::Builtin;
use crate::kernel::any_null;
use crate::{Call, Error, Result, Scalar};

pub(crate) static OPERATORS: &[Builtin] = &[
    Builtin::syntax("=", "a = b", "Whether the values are equal; NULL if either is NULL.").aliases(&["=="]),
    Builtin::syntax("!=", "a != b", "Whether the values differ; NULL if either is NULL.").aliases(&["<>"]),
    Builtin::syntax("<=>", "a <=> b", "Whether the values are equal or both NULL; never NULL."),
    Builtin::syntax("<", "a < b", "Whether a is less than b."),
    Builtin::syntax("<=", "a <= b", "Whether a is at most b."),
    Builtin::syntax(">", "a > b", "Whether a is greater than b."),
    Builtin::syntax(">=", "a >= b", "Whether a is at least b."),
    Builtin::syntax("between", "a [NOT] BETWEEN low AND high", "Whether a lies in the range, both ends included."),
    Builtin::syntax("in", "a [NOT] IN (value, ...)", "Whether a is among the values; NULL if only a NULL might match."),
    Builtin::syntax("and", "a AND b", "FALSE if either is FALSE, else NULL if either is NULL."),
    Builtin::syntax("or", "a OR b", "TRUE if either is TRUE, else NULL if either is NULL."),
    Builtin::syntax("not", "NOT a", "The opposite; NULL for NULL.").aliases(&["!"]),
];

pub(crate) static FUNCTIONS: &[Builtin] = &[
    Builtin::syntax("case", "CASE [a] WHEN b THEN c ... [ELSE d] END", "The result of the first branch that matches.")
        .aliases(&["when"]),
    Builtin::syntax("if", "if(condition, a, b)", "a if the condition is TRUE, else b."),
    Builtin::syntax("coalesce", "coalesce(value, ...)", "The first value that is not NULL."),
    Builtin::syntax("nvl", "nvl(value, default)", "The value, or the default if it is NULL."),
    Builtin::syntax("nullif", "nullif(a, b)", "NULL if a equals b, else a."),
    Builtin::scalar("isnull", "isnull(a)", "a IS NULL.", |call| null_test(call, true)),
    Builtin::scalar("isnotnull", "isnotnull(a)", "a IS NOT NULL.", |call| null_test(call, false)),
    Builtin::scalar("istrue", "istrue(a)", "a IS TRUE.", |call| truth_test(call, true, true)),
    Builtin::scalar("isnottrue", "isnottrue(a)", "a IS NOT TRUE.", |call| truth_test(call, true, false)),
    Builtin::scalar("isfalse", "isfalse(a)", "a IS FALSE.", |call| truth_test(call, false, true)),
    Builtin::scalar("isnotfalse", "isnotfalse(a)", "a IS NOT FALSE.", |call| truth_test(call, false, false)),
    Builtin::scalar("greatest", "greatest(a, b, ...)", "The largest value; NULL if any is NULL.", |call| {
        extreme(call, true)
    }),
    Builtin::scalar("least", "least(a, b, ...)", "The smallest value; NULL if any is NULL.", |call| {
        extreme(call, false)
    }),
    Builtin::scalar(
        "assert_true",
        "assert_true(condition)",
        "NULL, or an error unless the condition is TRUE.",
        assert_true,
    ),
];

fn null_test(call: &Call, wants_null: bool) -> Result<Scalar> {
    call.arity(1..=1)?;
    let test = if wants_null { is_null } else { is_not_null };
    Ok(Scalar::of_column(call.ty(0).clone(), HiveType::Boolean, move |array| Ok(Arc::new(test(array)?))))
}

fn truth_test(call: &Call, truth: bool, wants_equal: bool) -> Result<Scalar> {
    call.map::<Option<bool>, bool>(move |value| Some((value == Some(truth)) == wants_equal))
}

fn extreme(call: &Call, greatest: bool) -> Result<Scalar> {
    let count = call.arity(2..)?;
    let common = (0..count).try_fold(HiveType::Void, |common, index| {
        let joined = comparison_type(&common, call.ty(index)).filter(|ty| !ty.is_nested());
        joined.ok_or_else(|| call.wrong_type(index, "a primitive value that compares with the others"))
    })?;
    let common = if common == HiveType::Void { HiveType::Double } else { common };
    let has_one_width = choose(&common, 1).is_some();
    let beats = if greatest { cmp::gt } else { cmp::lt };
    Ok(Scalar::new(vec![common.clone(); count], common, move |arguments, rows| {
        let mut best = arguments[0].to_rows(rows)?;
        for argument in &arguments[1..] {
            let next = argument.to_rows(rows)?;
            let wins = beats(&next, &best)?;
            best = if has_one_width { overlay(&best, wins.values(), &next)? } else { zip(&wins, &next, &best)? };
        }
        match any_null(arguments, rows) {
            Some(nulls) => Ok(nullif(&best, &BooleanArray::new(!nulls.inner(), None))?),
            None => Ok(best),
        }
    }))
}

fn assert_true(call: &Call) -> Result<Scalar> {
    call.arity(1..=1)?;
    let check = Scalar::of_column(call.parameter::<bool>(0)?, HiveType::Void, |array| {
        if array.as_boolean().true_count() < array.len() {
            return Err(Error::Value("assert_true failed: its condition is FALSE or NULL for a row".into()));
        }
        Ok(Arc::new(NullArray::new(array.len())) as ArrayRef)
    });
    Ok(check)
}
