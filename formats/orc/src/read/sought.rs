//! The values that an `=` or an `IN` looks for in one column. Reading that column first shows which row groups have
//! any, as no statistic can where the values are scattered.

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int64Type};
use skep_types::HiveType;
use skep_types::read::{Cause, Constant, Test};

/// Each list is sorted.
pub enum Sought<'a> {
    Integers(Vec<i64>),
    Strings(Vec<&'a [u8]>),
}

impl<'a> Sought<'a> {
    pub fn new(ty: &HiveType, test: &'a Test) -> Option<Self> {
        fn sorted<T: Ord>(values: impl Iterator<Item = Option<T>>) -> Option<Vec<T>> {
            let mut values: Vec<_> = values.collect::<Option<_>>()?;
            values.sort_unstable();
            Some(values)
        }
        let integer = |one: &Constant| if let &Constant::Integer(value) = one { value.try_into().ok() } else { None };
        let bytes = |one: &'a Constant| if let Constant::Bytes(bytes) = one { Some(&bytes[..]) } else { None };
        let constants = test.members()?.iter();
        match ty {
            _ if ty.is_integer() || *ty == HiveType::Date => sorted(constants.map(integer)).map(Self::Integers),
            HiveType::String | HiveType::Varchar(_) => sorted(constants.map(bytes)).map(Self::Strings),
            _ => None,
        }
    }

    /// False only if no row has any of the values.
    pub fn may_be_in(&self, column: &ArrayRef) -> Result<bool, Cause> {
        Ok(match self {
            Self::Integers(sought) => {
                let column = cast(column, &DataType::Int64)?;
                let values = column.as_primitive::<Int64Type>().values();
                match sought.len() {
                    ..=8 => skep_simd::widely(|| sought.iter().any(|one| values.contains(one))),
                    _ => values.iter().any(|value| sought.binary_search(value).is_ok()),
                }
            }
            Self::Strings(sought) => {
                let mut values = column.as_string_view().bytes_iter();
                match sought[..] {
                    [one] => values.any(|value| value == one),
                    _ => values.any(|value| sought.binary_search(&value).is_ok()),
                }
            }
        })
    }
}
