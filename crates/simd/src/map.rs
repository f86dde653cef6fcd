//! Fills a vector in one loop with the widest instructions.

use crate::widely;

/// `inputs.map(f).collect()`, compiled as [`widely`] does.
///
/// `inputs` should only walk over slices, and `f` should have no branch and own what it reads.
#[inline(always)]
pub fn map<I: ExactSizeIterator, T>(inputs: I, f: impl Fn(I::Item) -> T) -> Vec<T> {
    widely(
        #[inline(always)]
        move || {
            let (mut values, mut count) = (Vec::with_capacity(inputs.len()), 0);
            for (slot, input) in values.spare_capacity_mut().iter_mut().zip(inputs) {
                slot.write(f(input));
                count += 1;
            }
            // SAFETY: that many slots were just written.
            unsafe { values.set_len(count) };
            values
        },
    )
}

/// As [`map`], where `f` also says whether its value is any good. Those answers come back as ones and zeros.
#[inline(always)]
pub fn map_checked<I: ExactSizeIterator, T>(inputs: I, f: impl Fn(I::Item) -> (T, bool)) -> (Vec<T>, Vec<u8>) {
    widely(
        #[inline(always)]
        move || {
            let (mut values, mut flags, mut count) = (Vec::with_capacity(inputs.len()), vec![0; inputs.len()], 0);
            for ((slot, flag), input) in values.spare_capacity_mut().iter_mut().zip(&mut flags).zip(inputs) {
                let (value, is_good) = f(input);
                slot.write(value);
                *flag = is_good.into();
                count += 1;
            }
            // SAFETY: that many slots were just written.
            unsafe { values.set_len(count) };
            (values, flags)
        },
    )
}
