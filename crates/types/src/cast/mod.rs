//! Conversions between Hive's types, for CAST, for INSERT and for files whose types differ from their table's.

mod number;
mod text;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, new_null_array};
use arrow::datatypes::{Date32Type, Decimal128Type};
pub use number::double_to_decimal;
pub use text::timestamps;

use crate::print::{Printer, Style};
use crate::{Column, Error, HiveType, Result, calendar, conform, nested};

/// What becomes of a value that does not fit its new type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// As in Hive's CAST: an integer wraps, a VARCHAR is cut, a DECIMAL becomes NULL.
    Explicit,
    /// As in an INSERT: each of those is an error. Text that does not parse is still NULL.
    Store,
}

/// Whether [`cast`] takes this pair of types. Nested types convert child by child, and struct fields by position.
pub fn can_cast(from: &HiveType, to: &HiveType) -> bool {
    use HiveType::*;
    match (from, to) {
        _ if from == to => true,
        (Void, _) => true,
        (_, Void) => false,
        (Array(from), Array(to)) => can_cast(from, to),
        (Map(key, value), Map(to_key, to_value)) => can_cast(key, to_key) && can_cast(value, to_value),
        (Struct(from), Struct(to)) => {
            from.len() == to.len() && from.iter().zip(to).all(|(from, to)| can_cast(&from.ty, &to.ty))
        }
        (Union(from), Union(to)) => from.len() == to.len() && from.iter().zip(to).all(|(from, to)| can_cast(from, to)),
        _ if from.is_nested() || to.is_nested() => false,
        _ if from.is_text() || to.is_text() => true,
        (Binary | IntervalYearMonth | IntervalDayTime, _) | (_, Binary | IntervalYearMonth | IntervalDayTime) => false,
        (_, Date) => *from == Timestamp,
        _ => true,
    }
}

/// Converts values of type `from` to `to`, as Hive does. The result is in the layout of [`HiveType::arrow`].
pub fn cast(array: &ArrayRef, from: &HiveType, to: &HiveType, mode: Mode) -> Result<ArrayRef> {
    if !can_cast(from, to) {
        return Err(Error::NoCast { from: from.clone(), to: to.clone() });
    }
    convert(&conform(array, from)?, from, to, mode)
}

fn convert(array: &ArrayRef, from: &HiveType, to: &HiveType, mode: Mode) -> Result<ArrayRef> {
    use HiveType::*;
    let convert_struct = |from: &[Column], to: &[Column]| {
        nested::structure(array, to, |at| convert(array.as_struct().column(at), &from[at].ty, &to[at].ty, mode))
    };
    match (from, to) {
        _ if from == to => Ok(Arc::clone(array)),
        (Void, _) => Ok(new_null_array(&to.arrow(), array.len())),
        (Array(from), Array(to)) => nested::list(array.as_list(), |items| convert(items, from, to, mode)),
        (Map(key, value), Map(to_key, to_value)) => nested::map(
            array.as_map(),
            |keys| refuse_lost(keys, key, to_key, convert(keys, key, to_key, mode)?, |_| true),
            |values| convert(values, value, to_value, mode),
        ),
        (Struct(from), Struct(to)) => convert_struct(from, to),
        (Union(from), Union(to)) => convert_struct(&HiveType::union_columns(from), &HiveType::union_columns(to)),
        _ if to.is_text() => text::to_text(array, from, to, mode),
        _ if from.is_text() => text::from_text(array, to, mode),
        (Timestamp, Date) => {
            Ok(Arc::new(array.as_primitive::<Decimal128Type>().unary::<_, Date32Type>(calendar::date_of)))
        }
        (Date, Timestamp) => {
            let nanos = array.as_primitive::<Date32Type>().unary::<_, Decimal128Type>(calendar::midnight);
            Ok(Arc::new(nanos.with_data_type(to.arrow())))
        }
        (Date, _) => Ok(new_null_array(&to.arrow(), array.len())),
        _ if mode == Mode::Explicit => Ok(number::convert(array, from, to, mode)),
        _ => refuse_lost(array, from, to, number::convert(array, from, to, mode), |_| true),
    }
}

/// The first row that was a value `before`, is NULL `after`, and `matters`.
pub(crate) fn first_lost(before: &dyn Array, after: &dyn Array, matters: impl Fn(usize) -> bool) -> Option<usize> {
    let grew = after.null_count() > before.logical_null_count();
    grew.then(|| (0..after.len()).find(|&row| after.is_null(row) && before.is_valid(row) && matters(row)))?
}

fn refuse_lost(
    before: &ArrayRef,
    from: &HiveType,
    to: &HiveType,
    after: ArrayRef,
    matters: impl Fn(usize) -> bool,
) -> Result<ArrayRef> {
    match first_lost(before, &after, matters) {
        Some(row) => Err(does_not_fit(&Printer::new(before, from, Style::Nested)?.text(row), to)),
        None => Ok(after),
    }
}

fn does_not_fit(value: &str, to: &HiveType) -> Error {
    Error::DoesNotFit { value: value.chars().take(80).collect(), to: to.clone() }
}
