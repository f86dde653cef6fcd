//! `count`.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int64Array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Int64Type};
use arrow::error::Result;

use super::slide::slide;
use super::{for_each_valid, for_each_value};
use crate::{Accumulator, AggregateFunction};

/// The number of rows in which no argument is NULL. With no arguments it is `count(*)`.
#[derive(Debug, Clone, Copy)]
pub struct Count;

impl AggregateFunction for Count {
    fn output_type(&self) -> DataType {
        DataType::Int64
    }

    fn state_types(&self) -> Vec<DataType> {
        vec![DataType::Int64]
    }

    fn accumulator(&self) -> Box<dyn Accumulator> {
        Box::new(Counts::default())
    }

    fn ignores_order(&self) -> bool {
        true
    }

    fn counts_rows(&self) -> bool {
        true
    }

    fn over_frames(&self, arguments: &[ArrayRef], frames: &[Range<u32>]) -> Result<Option<ArrayRef>> {
        Ok(Some(Arc::new(Int64Array::from(count_frames(arguments, frames)))))
    }

    fn over_frames_of_states(&self, states: &[ArrayRef], frames: &[Range<u32>]) -> Result<Option<ArrayRef>> {
        Ok(Some(Arc::new(add_counts(&states[0], frames))))
    }
}

pub(super) fn add_counts(counts: &ArrayRef, frames: &[Range<u32>]) -> Int64Array {
    slide(counts.as_primitive::<Int64Type>().values(), frames, 0, |a, b| a + b).into()
}

/// How many rows of each frame have no NULL argument.
pub(super) fn count_frames(arguments: &[ArrayRef], frames: &[Range<u32>]) -> Vec<i64> {
    let Some(nulls) = any_null(arguments) else {
        return frames.iter().map(|frame| i64::from(frame.end - frame.start)).collect();
    };
    let mut before = vec![0; nulls.len() + 1];
    for (row, valid) in nulls.iter().enumerate() {
        before[row + 1] = before[row] + i64::from(valid);
    }
    frames.iter().map(|frame| before[frame.end as usize] - before[frame.start as usize]).collect()
}

pub(super) fn any_null(arguments: &[ArrayRef]) -> Option<NullBuffer> {
    let nulls = arguments.iter().fold(None, |all, one| NullBuffer::union(all.as_ref(), one.logical_nulls().as_ref()));
    nulls.filter(|nulls| nulls.null_count() > 0)
}

#[derive(Default)]
struct Counts(Vec<i64>);

impl Accumulator for Counts {
    fn update(&mut self, arguments: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        self.0.resize(group_count, 0);
        let counts = &mut self.0[..];
        match any_null(arguments) {
            nulls if group_count == 1 => {
                counts[0] += (groups.len() - nulls.as_ref().map_or(0, NullBuffer::null_count)) as i64
            }
            None => groups.iter().for_each(|&group| counts[group as usize] += 1),
            Some(nulls) => for_each_valid(&nulls, |row| counts[groups[row] as usize] += 1),
        }
        Ok(())
    }

    fn merge(&mut self, states: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        self.0.resize(group_count, 0);
        let counts = &mut self.0[..];
        for_each_value(states[0].as_primitive::<Int64Type>(), groups, |group, count| counts[group] += count);
        Ok(())
    }

    fn states(&mut self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.values(groups)?])
    }

    fn values(&mut self, groups: Range<usize>) -> Result<ArrayRef> {
        Ok(Arc::new(Int64Array::from(self.0[groups].to_vec())))
    }

    fn memory_size(&self) -> usize {
        self.0.capacity() * size_of::<i64>()
    }
}
