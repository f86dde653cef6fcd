//! Turns a closure over values into a vectorized kernel.
//!
//! [`Call::map`] and its kin check a call against a list of [`Input`] types, ask the binder for Hive's implicit
//! conversions, and run the closure over each row in which no argument is NULL. [`Scalar::new`] takes a closure over
//! whole arrays instead.
//!
//! The busiest built-ins put a quicker kernel in front of that plain one, for the batches or rows that suit it:
//!
//! - `columns` runs a closure over numbers with vector instructions.
//! - `pieces` works on the views and buffers of a column of ASCII, and `joined` puts strings together.
//! - `tile` searches 128 short strings at once, and `tiles` takes a column through it.

mod arguments;
mod columns;
mod days;
mod inputs;
mod joined;
mod maps;
mod memo;
mod null_rows;
mod piece;
mod pieces;
mod starts;
mod text_builder;
pub(crate) mod tile;
mod tiles;

use std::fmt;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::compute::take;
use skep_types::HiveType;
use skep_types::views::strings;

pub use arguments::Call;
pub(crate) use columns::any_null;
pub use inputs::{Binary, Date, Decimal, Input, Inputs, Output, Text, Timestamp, columns};
pub(crate) use joined::Joined;
pub(crate) use piece::{BLOCK, Needle, Piece};
pub(crate) use pieces::{Pieces, in_later_buffer};
pub use text_builder::TextBuilder;
pub(crate) use text_builder::{check_batch, check_length};
pub(crate) use tiles::{Cuts, Tiles};

use crate::{Kernel, Result, Scalar, Value};

struct Closure<F>(F);

impl<F> fmt::Debug for Closure<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Kernel")
    }
}

impl<F: Fn(&[Value], usize) -> Result<ArrayRef> + Send + Sync> Kernel for Closure<F> {
    fn evaluate(&self, arguments: &[Value], rows: usize) -> Result<ArrayRef> {
        (self.0)(arguments, rows)
    }
}

impl Scalar {
    /// A call that `evaluate` computes from whole columns and the number of rows.
    pub fn new(
        parameters: Vec<HiveType>,
        returns: HiveType,
        evaluate: impl Fn(&[Value], usize) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Self {
        Self { parameters, returns, volatile: false, kernel: Arc::new(Closure(evaluate)) }
    }

    /// A call whose answer is the one row of `value`, whatever the arguments.
    pub fn constant(parameters: Vec<HiveType>, returns: HiveType, value: ArrayRef) -> Self {
        let value = Value::Constant(value);
        Self::new(parameters, returns, move |_, rows| value.to_rows(rows))
    }

    /// Names another result type with the same layout, such as VARCHAR for STRING.
    #[must_use]
    pub fn returning(self, returns: HiveType) -> Self {
        Self { returns, ..self }
    }

    /// Computes each repeated value of a batch once. Worth it where a row costs more than a hash probe.
    #[must_use]
    pub fn memoized(self) -> Self {
        let kernel = self.kernel;
        Self::new(self.parameters, self.returns, move |arguments, rows| memo::evaluate(&*kernel, arguments, rows))
    }
}

impl Value {
    /// The array, which has one row if this is a constant.
    pub fn array(&self) -> &ArrayRef {
        match self {
            Self::Rows(array) | Self::Constant(array) => array,
        }
    }

    /// Where [`Value::array`] holds the value of `row`.
    #[inline]
    pub fn index(&self, row: usize) -> usize {
        match self {
            Self::Rows(_) => row,
            Self::Constant(_) => 0,
        }
    }

    /// An array of `rows` values, in which a constant is repeated.
    pub fn to_rows(&self, rows: usize) -> Result<ArrayRef> {
        match self {
            Self::Constant(array)
                if let Some(text) = array.as_string_view_opt()
                    && text.is_valid(0) =>
            {
                // SAFETY: the view is that of a string array with these buffers.
                Ok(Arc::new(unsafe { strings(vec![text.views()[0]; rows], text.data_buffers().to_vec(), None) }))
            }
            Self::Constant(array) if array.len() != rows => Ok(take(array, &UInt32Array::from_value(0, rows), None)?),
            _ => Ok(Arc::clone(self.array())),
        }
    }
}
