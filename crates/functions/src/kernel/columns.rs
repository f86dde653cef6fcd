//! Kernels over whole columns, for functions so cheap that a test for NULL in each row would show.
//!
//! Their closures also get whatever lies under a NULL, so they must not panic on any value.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, PrimitiveArray, new_null_array};
use arrow::buffer::NullBuffer;
use skep_types::columns::{compute, mend};
use skep_types::print::{Printer, Style};
use skep_types::{HiveType, Mode};

use crate::{Error, Result, Scalar, Value};

impl Scalar {
    /// A call of one argument, computed from its array.
    pub fn of_column(
        parameter: HiveType,
        returns: HiveType,
        f: impl Fn(&ArrayRef) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        Self::new(vec![parameter], returns, move |arguments, rows| match &arguments[0] {
            Value::Rows(array) => f(array),
            Value::Constant(array) => Value::Constant(f(array)?).to_rows(rows),
        })
    }

    /// A call that gives its one argument, once the binder has cast that to `ty`.
    pub(crate) fn identity(ty: HiveType) -> Self {
        Self::of_column(ty.clone(), ty, |array| Ok(Arc::clone(array)))
    }

    /// Passes the results through `f`.
    pub(crate) fn then(
        self,
        returns: HiveType,
        f: impl Fn(&ArrayRef) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        let kernel = self.kernel;
        Self::new(self.parameters, returns, move |arguments, rows| f(&kernel.evaluate(arguments, rows)?))
    }

    /// Casts the results.
    pub(crate) fn then_cast(self, to: HiveType) -> Self {
        let from = self.returns.clone();
        self.then(to.clone(), move |array| Ok(skep_types::cast(array, &from, &to, Mode::Explicit)?))
    }

    /// A call of one fixed-width value, where `None` gives NULL.
    pub(crate) fn unary<A: ArrowPrimitiveType, O: ArrowPrimitiveType>(
        parameter: HiveType,
        returns: HiveType,
        f: impl Fn(A::Native) -> Option<O::Native> + Copy + Send + Sync + 'static,
    ) -> Self {
        Self::of_column(parameter, returns.clone(), move |array| {
            Ok(compute::<O, _>(array.as_primitive::<A>().values().iter().copied(), f, array.nulls(), &returns))
        })
    }

    /// As [`Self::unary`], where each value has a result, and that is no DECIMAL or TIMESTAMP.
    pub(crate) fn total<A: ArrowPrimitiveType, O: ArrowPrimitiveType>(
        parameter: HiveType,
        returns: HiveType,
        f: impl Fn(A::Native) -> O::Native + Copy + Send + Sync + 'static,
    ) -> Self {
        Self::of_column(parameter, returns, move |array| {
            let results = skep_simd::map(array.as_primitive::<A>().values().iter().copied(), f);
            Ok(Arc::new(PrimitiveArray::<O>::new(results.into(), array.nulls().cloned())))
        })
    }

    /// As [`Self::unary`] with `plain`, but that gets only the values for which `quick` says that its result is no good.
    pub(crate) fn mostly<A: ArrowPrimitiveType, O: ArrowPrimitiveType>(
        parameter: HiveType,
        returns: HiveType,
        quick: impl Fn(A::Native) -> (O::Native, bool) + Copy + Send + Sync + 'static,
        plain: impl Fn(A::Native) -> Option<O::Native> + Send + Sync + 'static,
    ) -> Self {
        Self::of_column(parameter, returns.clone(), move |array| {
            let values = array.as_primitive::<A>().values();
            let results = skep_simd::map_checked(values.iter().copied(), quick);
            Ok(mend::<O>(results, |row| plain(values[row]), array.nulls(), &returns))
        })
    }

    /// Adds a parameter for a constant that the call was bound to, and does not read.
    pub(crate) fn ignoring(mut self, parameter: HiveType) -> Self {
        self.parameters.push(parameter);
        self
    }

    /// A call of two fixed-width values, where `None` gives NULL.
    pub(crate) fn binary<A: ArrowPrimitiveType, B: ArrowPrimitiveType, O: ArrowPrimitiveType>(
        parameters: [HiveType; 2],
        returns: HiveType,
        f: impl Fn(A::Native, B::Native) -> Option<O::Native> + Copy + Send + Sync + 'static,
    ) -> Self {
        Self::new(parameters.into(), returns.clone(), move |arguments, rows| {
            let nulls = any_null(arguments, rows);
            if nulls.as_ref().is_some_and(|nulls| nulls.null_count() == rows) {
                return Ok(new_null_array(&returns.arrow(), rows));
            }
            let (left, nulls) = (arguments[0].to_rows(rows)?, nulls.as_ref());
            let left = left.as_primitive::<A>().values().iter();
            let right = &arguments[1].array().as_primitive::<B>().values()[..];
            Ok(match (&arguments[1], right.first()) {
                (Value::Constant(_), Some(&b)) => compute::<O, _>(
                    left,
                    #[inline(always)]
                    move |a| f(*a, b),
                    nulls,
                    &returns,
                ),
                _ => compute::<O, _>(
                    left.zip(right),
                    #[inline(always)]
                    move |(a, b)| f(*a, *b),
                    nulls,
                    &returns,
                ),
            })
        })
    }

    /// Makes it an error that the function `name` gives NULL for arguments that are not.
    pub(crate) fn refusing_overflow(self, name: &str) -> Self {
        let (name, inner) = (name.to_owned(), self.clone());
        Self::new(self.parameters, self.returns, move |arguments, rows| {
            let results = inner.kernel.evaluate(arguments, rows)?;
            let expected = any_null(arguments, rows);
            let is_lost = |row: &usize| results.is_null(*row) && expected.as_ref().is_none_or(|n| n.is_valid(*row));
            let has_lost = results.null_count() > expected.as_ref().map_or(0, NullBuffer::null_count);
            match has_lost.then(|| (0..rows).find(is_lost)).flatten() {
                Some(row) => Err(overflow(&name, &inner, arguments, row)?),
                None => Ok(results),
            }
        })
    }
}

/// The rows in which some argument is NULL.
pub(crate) fn any_null(arguments: &[Value], rows: usize) -> Option<NullBuffer> {
    arguments.iter().fold(None, |nulls, argument| match argument {
        Value::Rows(array) => NullBuffer::union(nulls.as_ref(), array.logical_nulls().as_ref()),
        Value::Constant(array) if array.logical_null_count() > 0 => Some(NullBuffer::new_null(rows)),
        Value::Constant(_) => nulls,
    })
}

fn overflow(name: &str, call: &Scalar, arguments: &[Value], row: usize) -> Result<Error> {
    let print = |(value, ty): (&Value, _)| Ok(Printer::new(value.array(), ty, Style::Hive)?.text(value.index(row)));
    let values = arguments.iter().zip(&call.parameters).map(print).collect::<Result<Vec<_>>>()?;
    let shown = match &values[..] {
        [left, right] if name.len() == 1 || name == "div" => format!("{left} {name} {right}"),
        _ => format!("{name}({})", values.join(", ")),
    };
    let remedy = match call.returns {
        HiveType::BigInt => "; CAST a value to DECIMAL(38,0) or DOUBLE first",
        _ if call.returns.is_integer() => "; CAST a value to BIGINT first, or write a literal as 1L",
        _ => "",
    };
    Ok(Error::Value(format!("{shown} overflows {}{remedy}", call.returns.to_string().to_uppercase())))
}
