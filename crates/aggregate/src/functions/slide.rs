//! Folds each of a series of frames, with three steps for each row however wide the frames are.

use std::ops::Range;

/// Neither end of a frame lies before that of the frame before. `join` is associative, and `nothing` changes nothing.
///
/// The rows up to a pivot are folded backwards once, for all frames that start among them. A frame that only grows is
/// folded from left to right.
pub(super) fn slide<T: Copy>(values: &[T], frames: &[Range<u32>], nothing: T, join: impl Fn(T, T) -> T) -> Vec<T> {
    // `to_pivot[n]` is the fold of the `n` rows before the pivot, and `from_pivot` that of the rows from it to `end`.
    let (mut to_pivot, mut pivot, mut from_pivot, mut end) = (vec![nothing], 0, nothing, 0);
    let fold = |frame: &Range<u32>| {
        let frame = frame.start as usize..frame.end as usize;
        if frame.start >= end {
            (pivot, from_pivot, end) = (frame.start, nothing, frame.start);
        } else if frame.start > pivot {
            let mut later = nothing;
            to_pivot.truncate(1);
            to_pivot.extend(values[frame.start..end].iter().rev().map(|&value| {
                later = join(value, later);
                later
            }));
            (pivot, from_pivot) = (end, nothing);
        }
        from_pivot = values[end..frame.end].iter().fold(from_pivot, |earlier, &value| join(earlier, value));
        end = frame.end;
        join(to_pivot[pivot - frame.start], from_pivot)
    };
    frames.iter().map(fold).collect()
}
