//! CAST, and the functions named after types.

use arrow::datatypes::{Int32Type, Int64Type};
use skep_types::{HiveType, Mode, can_cast};

use crate::function::Builtin;
use crate::{Call, Error, Result, Scalar};

pub(crate) static FUNCTIONS: &[Builtin] = &[
    Builtin::syntax("cast", "cast(value AS type)", "The value in another type; NULL if a string does not convert."),
    Builtin::scalar("boolean", "boolean(value)", "CAST to BOOLEAN.", to_own_name),
    Builtin::scalar("tinyint", "tinyint(value)", "CAST to TINYINT.", to_own_name),
    Builtin::scalar("smallint", "smallint(value)", "CAST to SMALLINT.", to_own_name),
    Builtin::scalar("int", "int(value)", "CAST to INT.", to_own_name),
    Builtin::scalar("bigint", "bigint(value)", "CAST to BIGINT.", to_own_name),
    Builtin::scalar("float", "float(value)", "CAST to FLOAT.", to_own_name),
    Builtin::scalar("double", "double(value)", "CAST to DOUBLE.", to_own_name),
    Builtin::scalar("string", "string(value)", "CAST to STRING.", to_own_name),
    Builtin::scalar("binary", "binary(text)", "CAST to BINARY.", to_own_name),
    Builtin::scalar("date", "date(value)", "CAST to DATE.", to_own_name),
    Builtin::scalar("timestamp", "timestamp(value)", "CAST to TIMESTAMP.", to_own_name),
];

/// The call that converts `from` to `to`, or an error that says what to write instead.
pub fn cast(from: &HiveType, to: &HiveType, mode: Mode) -> Result<Scalar> {
    if !can_cast(from, to) {
        let remedy = match (from, to) {
            (HiveType::Array(_), _) if to.is_text() => "; join its items with concat_ws",
            (_, HiveType::Date) if from.is_numeric() => "; use to_date(from_unixtime(seconds))",
            _ if !from.is_nested() && !to.is_nested() => "; CAST it to STRING first",
            _ => "",
        };
        return Err(Error::Arguments(format!("cannot convert {from} to {to}{remedy}")));
    }
    let (from, to) = (from.clone(), to.clone());
    // Each sum of INTs makes this cast, which costs less than finding out how to for each batch.
    if (&from, &to) == (&HiveType::Int, &HiveType::BigInt) {
        return Ok(Scalar::total::<Int32Type, Int64Type>(from, to, i64::from));
    }
    Ok(Scalar::of_column(from.clone(), to.clone(), move |array| Ok(skep_types::cast(array, &from, &to, mode)?)))
}

fn to_own_name(call: &Call) -> Result<Scalar> {
    call.arity(1..=1)?;
    cast(call.ty(0), &call.name.parse()?, Mode::Explicit)
}

impl From<skep_types::Error> for Error {
    fn from(error: skep_types::Error) -> Self {
        Self::Value(error.to_string())
    }
}
