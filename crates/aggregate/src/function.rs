//! What an operator needs from an aggregate function.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use arrow::error::Result;

/// An aggregate function, bound to its argument types.
pub trait AggregateFunction: Debug + Send + Sync {
    /// The type of [`Accumulator::values`].
    fn output_type(&self) -> DataType;
    /// The types of [`Accumulator::states`].
    fn state_types(&self) -> Vec<DataType>;
    /// An accumulator with no groups.
    fn accumulator(&self) -> Box<dyn Accumulator>;

    /// Whether the order of the rows has no bearing on the answer, rounding aside.
    fn ignores_order(&self) -> bool {
        false
    }

    /// Whether the answer is the number of rows in which no argument is NULL, as an `Int64`.
    fn counts_rows(&self) -> bool {
        false
    }

    /// Whether the answer is a `List` of some of the group's values, so that it may be as large as the rows.
    fn lists_values(&self) -> bool {
        false
    }

    /// The function that this one applies to each distinct row of arguments, if that is all it does. A grouping can
    /// then find those rows itself, in parallel and within its memory budget.
    fn distinct_of(&self) -> Option<Arc<dyn AggregateFunction>> {
        None
    }

    /// The answer for each of `group_count` groups, which have no rows but these. It may share memory with them.
    fn over_groups(&self, arguments: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<ArrayRef> {
        let mut accumulator = self.accumulator();
        accumulator.update(arguments, groups, group_count)?;
        accumulator.values(0..group_count)
    }

    /// The answer for each of `frames`, if the function has a quicker way to them than its accumulator.
    ///
    /// A frame is a range of rows of `arguments`. It may be empty, and neither of its ends lies before the same end of
    /// the frame before.
    fn over_frames(&self, _arguments: &[ArrayRef], _frames: &[Range<u32>]) -> Result<Option<ArrayRef>> {
        Ok(None)
    }

    /// Like [`Self::over_frames`], where each row is a state.
    fn over_frames_of_states(&self, _states: &[ArrayRef], _frames: &[Range<u32>]) -> Result<Option<ArrayRef>> {
        Ok(None)
    }
}

/// The running state of one aggregate function for many groups, which are numbered from zero.
///
/// `groups[row]` is the group of each row, and is below `group_count`, which never shrinks. A group that has had no
/// row gives the function's answer for empty input.
pub trait Accumulator: Send + Sync {
    /// Adds rows, in order. `count(*)` has no arguments.
    fn update(&mut self, arguments: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()>;
    /// Adds what [`Accumulator::states`] gave, one state per row.
    fn merge(&mut self, states: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()>;
    /// The partial results of `groups`, which lie below the last `group_count`.
    fn states(&mut self, groups: Range<usize>) -> Result<Vec<ArrayRef>>;
    /// The answers for `groups` so far. More rows may follow, as in a running window.
    fn values(&mut self, groups: Range<usize>) -> Result<ArrayRef>;
    /// The bytes held, in constant time.
    fn memory_size(&self) -> usize;
}
