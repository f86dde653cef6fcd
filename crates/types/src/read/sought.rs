//! The values that an `=` or an `IN` looks for in one column. Reading that column first shows which stretches of rows
//! have any, as no statistic can where the values are scattered.

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Int32Type, Int64Type};

use super::{Cause, Constant, Test};
use crate::HiveType;

/// A column is searched before the others are read if it has less than one in so many of their joint bytes.
const SEARCHED_SHARE: u64 = 3;

/// What a reader looks for in a column before it reads the others.
pub struct Sought<'a>(Values<'a>);

/// Each list is sorted.
enum Values<'a> {
    Integers(Vec<i64>),
    Strings(Vec<&'a [u8]>),
}

impl<'a> Sought<'a> {
    /// `None` if the test names no values, or if the column's `own_bytes` are too many of `all_bytes` to be read twice.
    pub fn new(ty: &HiveType, test: &'a Test, own_bytes: u64, all_bytes: u64) -> Option<Self> {
        fn sorted<T: Ord>(values: impl Iterator<Item = Option<T>>) -> Option<Vec<T>> {
            let mut values: Vec<_> = values.collect::<Option<_>>()?;
            values.sort_unstable();
            Some(values)
        }
        let integer = |one: &Constant| if let &Constant::Integer(value) = one { value.try_into().ok() } else { None };
        let bytes = |one: &'a Constant| if let Constant::Bytes(bytes) = one { Some(&bytes[..]) } else { None };
        let constants = test.members().filter(|_| own_bytes.saturating_mul(SEARCHED_SHARE) < all_bytes)?.iter();
        Some(Self(match ty {
            _ if ty.is_integer() || *ty == HiveType::Date => Values::Integers(sorted(constants.map(integer))?),
            HiveType::String | HiveType::Varchar(_) => Values::Strings(sorted(constants.map(bytes))?),
            _ => return None,
        }))
    }

    /// Takes from `stretches` and keeps those that `may_have` a value, until most do: the rest are not worth a search.
    pub fn among<T>(
        stretches: &mut impl Iterator<Item = T>,
        mut may_have: impl FnMut(&T) -> Result<bool, Cause>,
    ) -> Result<Vec<T>, Cause> {
        let (mut kept, mut dropped) = (Vec::new(), 0);
        while kept.len() <= dropped + 2
            && let Some(stretch) = stretches.next()
        {
            if may_have(&stretch)? { kept.push(stretch) } else { dropped += 1 }
        }
        Ok(kept)
    }

    /// False only if no row has any of the values. The column has the layout of its type.
    pub fn may_be_in(&self, column: &ArrayRef) -> Result<bool, Cause> {
        Ok(match &self.0 {
            Values::Integers(sought) => match (column.as_primitive_opt::<Int32Type>(), &sought[..]) {
                (Some(ints), &[one]) => i32::try_from(one).is_ok_and(|one| has(ints.values(), one)),
                _ => {
                    let column = cast(column, &DataType::Int64)?;
                    let values = column.as_primitive::<Int64Type>().values();
                    match sought.len() {
                        ..=8 => sought.iter().any(|&one| has(values, one)),
                        _ => values.iter().any(|value| sought.binary_search(value).is_ok()),
                    }
                }
            },
            Values::Strings(sought) => {
                let mut values = column.as_string_view().bytes_iter();
                match sought[..] {
                    [one] => values.any(|value| value == one),
                    _ => values.any(|value| sought.binary_search(&value).is_ok()),
                }
            }
        })
    }
}

fn has<T: Copy + PartialEq>(values: &[T], one: T) -> bool {
    skep_simd::widely(|| values.iter().fold(false, |is_found, &value| is_found | (value == one)))
}
