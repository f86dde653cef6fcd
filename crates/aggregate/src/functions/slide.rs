//! Folds each of a series of frames, with three steps for each row however wide the frames are.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, Int64Array, PrimitiveArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::{ArrowNativeTypeOp, DataType, Date32Type, Int32Type, Int64Type};

/// Neither end of a frame lies before that of the frame before. `join` is associative, and `nothing` changes nothing.
///
/// The rows up to a pivot are folded backwards once, for all frames that start among them. A frame that only grows is
/// folded from left to right.
pub(super) fn slide<T: Copy>(values: &[T], frames: &[Range<u32>], nothing: T, join: impl Fn(T, T) -> T) -> Vec<T> {
    // `to_pivot[n]` is the fold of the `n` rows before the pivot, and `from_pivot` that of the rows from it to `end`.
    let (mut to_pivot, mut pivot, mut from_pivot, mut end) = (vec![nothing], 0, nothing, 0);
    let (mut folds, mut done) = (vec![nothing; frames.len()], 0);
    while let Some((first, later_frames)) = frames[done..].split_first() {
        let frame = first.start as usize..first.end as usize;
        if frame.start >= end {
            (pivot, from_pivot, end) = (frame.start, nothing, frame.start);
        } else if frame.start > pivot {
            let mut later = nothing;
            to_pivot.resize(1 + end - frame.start, nothing);
            for (fold, &value) in to_pivot[1..].iter_mut().zip(values[frame.start..end].iter().rev()) {
                later = join(value, later);
                *fold = later;
            }
            (pivot, from_pivot) = (end, nothing);
        }
        from_pivot = values[end..frame.end].iter().fold(from_pivot, |earlier, &value| join(earlier, value));
        folds[done] = join(to_pivot[pivot - frame.start], from_pivot);
        (end, done) = (frame.end, done + 1);

        // Most frames lie one row further than the one before, and up to the pivot those need none of the above.
        let (befores, mut steps) = (to_pivot[..pivot - frame.start].iter().rev(), 0);
        for (((next, fold), &value), &before) in
            later_frames.iter().zip(&mut folds[done..]).zip(&values[end..]).zip(befores)
        {
            if *next != (first.start + steps + 1..first.end + steps + 1) {
                break;
            }
            from_pivot = join(from_pivot, value);
            (*fold, steps) = (join(before, from_pivot), steps + 1);
        }
        (end, done) = (end + steps as usize, done + steps as usize);
    }
    folds
}

pub(super) fn nulls_where_empty(frames: &[Range<u32>]) -> Option<NullBuffer> {
    // A fold has no early exit, so it is vectorized.
    let any_empty = frames.iter().fold(false, |any, frame| any | (frame.start == frame.end));
    any_empty.then(|| BooleanBuffer::collect_bool(frames.len(), |at| !frames[at].is_empty()).into())
}

/// The sum of each frame as the difference of two running totals, if no value is NULL or so large that one could overflow.
pub(super) fn sum_small_integers(values: &Int64Array, frames: &[Range<u32>]) -> Option<ArrayRef> {
    let are_small = values.values().iter().fold(0, |any, value| any | value.wrapping_add(1 << 31)) >> 32 == 0;
    (are_small && values.null_count() == 0).then(|| {
        let (mut totals, mut total) = (vec![0; values.len() + 1], 0);
        for (so_far, value) in totals[1..].iter_mut().zip(values.values()) {
            total += value;
            *so_far = total;
        }
        let sums = frames.iter().map(|frame| totals[frame.end as usize] - totals[frame.start as usize]);
        Arc::new(Int64Array::new(Vec::from_iter(sums).into(), nulls_where_empty(frames))) as ArrayRef
    })
}

/// The greatest or the least value of each frame, if the values are integers or dates and none is NULL.
pub(super) fn extreme_integers(values: &ArrayRef, frames: &[Range<u32>], is_greatest: bool) -> Option<ArrayRef> {
    fn typed<T: ArrowPrimitiveType<Native: Ord>>(
        array: &ArrayRef,
        frames: &[Range<u32>],
        is_greatest: bool,
    ) -> ArrayRef {
        let values = array.as_primitive::<T>().values();
        let extremes = if is_greatest {
            slide(values, frames, T::Native::MIN_TOTAL_ORDER, Ord::max)
        } else {
            slide(values, frames, T::Native::MAX_TOTAL_ORDER, Ord::min)
        };
        Arc::new(PrimitiveArray::<T>::new(extremes.into(), nulls_where_empty(frames)))
    }
    match values.data_type() {
        _ if values.null_count() > 0 => None,
        DataType::Int32 => Some(typed::<Int32Type>(values, frames, is_greatest)),
        DataType::Int64 => Some(typed::<Int64Type>(values, frames, is_greatest)),
        DataType::Date32 => Some(typed::<Date32Type>(values, frames, is_greatest)),
        _ => None,
    }
}
