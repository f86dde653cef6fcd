//! Folds each of a series of frames, with three steps for each row however wide the frames are.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, PrimitiveArray};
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
        let any_empty = frames.iter().fold(false, |any, frame| any | (frame.start == frame.end));
        let filled = || NullBuffer::new(BooleanBuffer::collect_bool(frames.len(), |at| !frames[at].is_empty()));
        Arc::new(PrimitiveArray::<T>::new(extremes.into(), any_empty.then(filled)))
    }
    match values.data_type() {
        _ if values.null_count() > 0 => None,
        DataType::Int32 => Some(typed::<Int32Type>(values, frames, is_greatest)),
        DataType::Int64 => Some(typed::<Int64Type>(values, frames, is_greatest)),
        DataType::Date32 => Some(typed::<Date32Type>(values, frames, is_greatest)),
        _ => None,
    }
}
