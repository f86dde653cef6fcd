//! `min` and `max`.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowNativeTypeOp, ArrowPrimitiveType, AsArray, PrimitiveArray, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::{SortOptions, take};
use arrow::datatypes::{DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type};
use arrow::error::Result;
use skep_simd::widely;

use super::best_bytes::BestBytes;
use super::seen::Seen;
use super::slide::{extreme_integers, slide};
use super::{fold_values, for_each_value};
use crate::sort::Digits;
use crate::values::narrow;
use crate::{Accumulator, AggregateFunction};

/// So many of a batch's rows show whether its values tend to beat their groups'.
const SAMPLE_ROWS: usize = 32;

/// The least or the greatest value of one argument of any type. NaN is greater than any number.
#[derive(Debug, Clone)]
pub struct MinMax {
    data_type: DataType,
    /// How a better value compares with a worse one.
    better: Ordering,
}

impl MinMax {
    /// The least value.
    pub fn min(data_type: DataType) -> Self {
        Self { data_type, better: Ordering::Less }
    }

    /// The greatest value.
    pub fn max(data_type: DataType) -> Self {
        Self { data_type, better: Ordering::Greater }
    }

    fn numbers<T: ArrowPrimitiveType>(&self, least: T::Native) -> Box<dyn Accumulator> {
        let worst = if self.better == Ordering::Less { T::Native::MAX_TOTAL_ORDER } else { least };
        Box::new(BestNumbers::<T> { function: self.clone(), worst, best: Vec::new(), seen: Seen::default() })
    }
}

impl AggregateFunction for MinMax {
    fn output_type(&self) -> DataType {
        self.data_type.clone()
    }

    fn state_types(&self) -> Vec<DataType> {
        vec![self.data_type.clone()]
    }

    fn accumulator(&self) -> Box<dyn Accumulator> {
        match self.data_type {
            DataType::Int32 => self.numbers::<Int32Type>(i32::MIN),
            DataType::Int64 => self.numbers::<Int64Type>(i64::MIN),
            DataType::Float32 => self.numbers::<Float32Type>(f32::NEG_INFINITY),
            DataType::Float64 => self.numbers::<Float64Type>(f64::NEG_INFINITY),
            DataType::Date32 => self.numbers::<Date32Type>(i32::MIN),
            DataType::Decimal128(..) => self.numbers::<Decimal128Type>(i128::MIN),
            _ => Box::new(BestBytes::new(self.data_type.clone(), self.better)),
        }
    }

    fn ignores_order(&self) -> bool {
        true
    }

    fn over_frames(&self, arguments: &[ArrayRef], frames: &[Range<u32>]) -> Result<Option<ArrayRef>> {
        if let Some(extremes) = extreme_integers(&arguments[0], frames, self.better == Ordering::Greater) {
            return Ok(Some(extremes));
        }
        let options = SortOptions { descending: self.better == Ordering::Greater, nulls_first: false };
        let Digits { digits, tie_break, .. } = Digits::of(&arguments[0], options)?;
        let Some(compare) = tie_break else {
            // A NULL has the highest digit, so it is the best only among NULLs.
            let ranked: Vec<_> = digits.iter().zip(0_u32..).map(|(&digit, row)| (digit, row)).collect();
            let better =
                |a: (u64, u32), b: (u64, u32)| std::hint::select_unpredictable((b.0 < a.0) | (a.1 == u32::MAX), b, a);
            let best = slide(&ranked, frames, (u64::MAX, u32::MAX), better);
            return take(&arguments[0], &found_rows(&best), None).map(Some);
        };
        let nulls = arguments[0].logical_nulls();
        // The rows that may yet be a frame's best, best first: those that no later row beats.
        let mut contenders = VecDeque::new();
        let mut next = 0;
        let best_rows = frames.iter().map(|frame| {
            for row in (next..frame.end as usize).filter(|&row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)))
            {
                while contenders.pop_back_if(|last| compare(row, *last).is_lt()).is_some() {}
                contenders.push_back(row);
            }
            next = frame.end as usize;
            while contenders.pop_front_if(|first| *first < frame.start as usize).is_some() {}
            contenders.front().copied().map(narrow)
        });
        take(&arguments[0], &best_rows.collect::<UInt32Array>(), None).map(Some)
    }

    fn over_frames_of_states(&self, states: &[ArrayRef], frames: &[Range<u32>]) -> Result<Option<ArrayRef>> {
        self.over_frames(states, frames)
    }
}

fn found_rows(best: &[(u64, u32)]) -> UInt32Array {
    let found = BooleanBuffer::collect_bool(best.len(), |frame| best[frame].1 != u32::MAX);
    let nulls = Some(NullBuffer::new(found)).filter(|nulls| nulls.null_count() > 0);
    UInt32Array::new(best.iter().map(|&(_, row)| if row == u32::MAX { 0 } else { row }).collect(), nulls)
}

struct BestNumbers<T: ArrowPrimitiveType> {
    function: MinMax,
    /// What a group starts with. It beats no value.
    worst: T::Native,
    best: Vec<T::Native>,
    seen: Seen,
}

/// `<`, with NaN above all else.
#[inline(always)]
fn less<N: PartialOrd + Copy>(left: N, right: N) -> bool {
    let is_nan = |number: N| number.partial_cmp(&number).is_none();
    (left < right) | (is_nan(right) & !is_nan(left))
}

impl<T: ArrowPrimitiveType> BestNumbers<T> {
    fn keep(&mut self, array: &PrimitiveArray<T>, groups: &[u32], beats: impl Fn(T::Native, T::Native) -> bool) {
        let better = |best, value| std::hint::select_unpredictable(beats(value, best), value, best);
        let (best, values) = (&mut self.best[..], &array.values()[..]);
        if let [best] = best {
            // Most batches have no better value, which many comparisons at once can tell.
            if widely(|| values.iter().fold(false, |any, &value| any | beats(value, *best))) {
                *best = fold_values(array, *best, better);
            }
            return;
        }
        let mut sample = groups.iter().zip(values).take(SAMPLE_ROWS);
        if sample.any(|(&group, &value)| beats(value, best[group as usize])) {
            for_each_value(array, groups, |group, value| best[group] = better(best[group], value));
        } else {
            // Where few rows win, a branch is predicted, and no row waits for the one before to be stored.
            for_each_value(array, groups, |group, value| {
                if beats(value, best[group]) {
                    std::hint::cold_path();
                    best[group] = value;
                }
            });
        }
    }
}

impl<T: ArrowPrimitiveType> Accumulator for BestNumbers<T> {
    fn update(&mut self, arguments: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        self.best.resize(group_count, self.worst);
        self.seen.mark(arguments[0].nulls(), groups, group_count);
        match self.function.better {
            Ordering::Less => self.keep(arguments[0].as_primitive(), groups, less),
            _ => self.keep(arguments[0].as_primitive(), groups, |value, best| less(best, value)),
        }
        Ok(())
    }

    fn merge(&mut self, states: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        self.update(states, groups, group_count)
    }

    fn states(&mut self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.values(groups)?])
    }

    fn values(&mut self, groups: Range<usize>) -> Result<ArrayRef> {
        let best = PrimitiveArray::<T>::new(self.best[groups.clone()].to_vec().into(), self.seen.nulls(groups));
        Ok(Arc::new(best.with_data_type(self.function.output_type())))
    }

    fn memory_size(&self) -> usize {
        self.best.capacity() * size_of::<T::Native>() + self.seen.memory_size()
    }
}
