//! The common aggregate functions. All of them pass over NULLs.

mod avg;
mod best_bytes;
mod collect;
mod count;
mod distinct;
mod min_max;
mod seen;
mod slide;
mod sum;

use arrow::array::{Array, ArrowPrimitiveType, PrimitiveArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use skep_simd::widely;

pub use avg::Avg;
pub use collect::Collect;
pub use count::Count;
pub use distinct::Distinct;
pub use min_max::MinMax;
pub use sum::Sum;

/// Calls `visit` with the group and the value of each row that is not NULL.
#[inline(always)]
fn for_each_value<T: ArrowPrimitiveType>(
    array: &PrimitiveArray<T>,
    groups: &[u32],
    mut visit: impl FnMut(usize, T::Native),
) {
    match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        None => groups.iter().zip(array.values()).for_each(|(&group, &value)| visit(group as usize, value)),
        Some(nulls) => {
            let values = &array.values()[..groups.len()];
            for_each_valid(nulls, |row| visit(groups[row] as usize, values[row]));
        }
    }
}

/// Calls `visit` with each row that is not NULL.
#[inline(always)]
fn for_each_valid(nulls: &NullBuffer, mut visit: impl FnMut(usize)) {
    widely(
        #[inline(always)]
        || {
            for (word, mut bits) in nulls.inner().bit_chunks().iter_padded().enumerate() {
                while bits != 0 {
                    visit(64 * word + bits.trailing_zeros() as usize);
                    bits &= bits - 1;
                }
            }
        },
    );
}

/// Folds the values that are not NULL. Where there is one group, its state can so stay in a register.
#[inline(always)]
fn fold_values<T: ArrowPrimitiveType, S: Copy>(
    array: &PrimitiveArray<T>,
    start: S,
    fold: impl Fn(S, T::Native) -> S,
) -> S {
    match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        None => widely(
            #[inline(always)]
            || {
                let mut state = start;
                for &value in array.values() {
                    state = fold(state, value);
                }
                state
            },
        ),
        Some(nulls) => {
            let (mut state, values) = (start, &array.values()[..]);
            for_each_valid(nulls, |row| state = fold(state, values[row]));
            state
        }
    }
}

/// NULL wherever `seen` is false.
fn nulls_unless(seen: &[bool]) -> Option<NullBuffer> {
    // A fold has no early exit, so it is vectorized.
    let all_seen = seen.iter().fold(true, |all, &one| all & one);
    (!all_seen).then(|| BooleanBuffer::collect_bool(seen.len(), |group| seen[group]).into())
}
