//! Checks of a call's arguments, with messages that show the right call.

use std::fmt::Display;
use std::ops::{Bound, RangeBounds};

use arrow::array::{Array, AsArray};
use arrow::datatypes::{DataType, Int64Type};
use skep_types::HiveType;

use super::Input;
use crate::{Argument, Context, Error, Result};

/// A call that is being bound. Arguments are numbered from zero here and from one in messages.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// The function's main name.
    pub name: &'a str,
    /// How it should be called.
    pub usage: &'a str,
    /// The arguments, before any cast.
    pub arguments: &'a [Argument],
    /// Whether an aggregate is called with DISTINCT.
    pub distinct: bool,
    /// The statement's settings.
    pub context: &'a Context,
}

impl<'a> Call<'a> {
    /// Refuses the call: the message is the function's name, `problem`, and the usage.
    pub fn error(&self, problem: impl Display) -> Error {
        Error::Arguments(format!("{} {problem}; write {}", self.name, self.usage))
    }

    /// Refuses the type of an argument. `expected` is a phrase such as "an array".
    pub fn wrong_type(&self, index: usize, expected: &str) -> Error {
        self.error(format_args!("takes {expected} as argument {}, not {}", index + 1, self.ty(index)))
    }

    /// Checks the number of arguments, and returns it.
    pub fn arity(&self, allowed: impl RangeBounds<usize>) -> Result<usize> {
        let least = if let Bound::Included(least) = allowed.start_bound() { *least } else { 0 };
        let most = match allowed.end_bound() {
            Bound::Included(most) => Some(*most),
            Bound::Excluded(end) => Some(end.saturating_sub(1)),
            Bound::Unbounded => None,
        };
        self.count_between(least, most)
    }

    fn count_between(&self, least: usize, most: Option<usize>) -> Result<usize> {
        let count = self.arguments.len();
        let expected = match most {
            _ if count >= least && most.is_none_or(|most| count <= most) => return Ok(count),
            None => format!("at least {least}"),
            Some(most) if most == least => least.to_string(),
            Some(most) => format!("{least} to {most}"),
        };
        let plural = if most.unwrap_or(least) == 1 { "" } else { "s" };
        Err(self.error(format_args!("takes {expected} argument{plural}, not {count}")))
    }

    /// The type of an argument; that of NULL if there is none.
    pub fn ty(&self, index: usize) -> &'a HiveType {
        self.arguments.get(index).map_or(&HiveType::Void, |argument| &argument.ty)
    }

    /// The types of all the arguments, which as parameters ask for no cast.
    pub fn types(&self) -> Vec<HiveType> {
        self.arguments.iter().map(|argument| argument.ty.clone()).collect()
    }

    /// The type to which an argument is cast to be read as `I`.
    pub fn parameter<I: Input>(&self, index: usize) -> Result<HiveType> {
        I::parameter(self.ty(index)).ok_or_else(|| self.wrong_type(index, I::EXPECTED))
    }

    /// The parameters of a function that reads every argument as `I`.
    pub fn parameters<I: Input>(&self) -> Result<Vec<HiveType>> {
        (0..self.arguments.len()).map(|index| self.parameter::<I>(index)).collect()
    }

    /// The one row of an argument that is constant and not NULL.
    pub fn constant(&self, index: usize) -> Option<&'a dyn Array> {
        let array = self.arguments.get(index)?.constant.as_deref()?;
        (array.logical_null_count() == 0).then_some(array)
    }

    /// An argument's value, if it is a constant string.
    pub fn constant_text(&self, index: usize) -> Option<&'a str> {
        Some(self.constant(index)?.as_string_view_opt()?.value(0))
    }

    /// The value of an argument that must be a constant string.
    pub(crate) fn required_text(&self, index: usize) -> Result<&'a str> {
        self.constant_text(index).ok_or_else(|| self.not_constant(index, "string"))
    }

    /// An argument's value, if it is a constant integer.
    pub fn constant_integer(&self, index: usize) -> Option<i64> {
        let array = self.constant(index).filter(|_| self.ty(index).is_integer())?;
        Some(arrow::compute::cast(array, &DataType::Int64).ok()?.as_primitive::<Int64Type>().value(0))
    }

    /// Refuses an argument that is not a constant. `expected` is a word such as "string".
    pub fn not_constant(&self, index: usize, expected: &str) -> Error {
        self.error(format_args!("takes a constant {expected} as argument {}", index + 1))
    }
}
