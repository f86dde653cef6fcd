//! Kernels for string views, where Arrow's own would hold or move too much.

use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ByteView, GenericByteViewArray, NullBufferBuilder};
use arrow::datatypes::ByteViewType;
use hashbrown::HashMap;
use skep_dictionary::{INLINE_BYTES, view_bytes, view_len};

use crate::values::narrow;

/// The strings of more rows than this would not stay in the cache.
const WARMED_ROWS: usize = 1 << 18;

/// Brings long strings into the cache. Here no load waits for another, so their misses overlap, as they would not in a
/// loop that does real work.
pub(crate) fn warm(column: &ArrayRef) {
    let Some(strings) = column.as_string_view_opt() else { return };
    let buffers = strings.data_buffers();
    if !buffers.is_empty() && strings.len() <= WARMED_ROWS {
        let last_byte = |view| view_bytes(view, buffers).last().copied().unwrap_or_default();
        std::hint::black_box(strings.views().iter().map(last_byte).fold(0, |any, byte| any | byte));
    }
}

/// Makes the long strings among `views`, which name the first buffer, name that at `index`.
#[expect(clippy::cast_possible_truncation, reason = "both halves of the view are used")]
fn renumber(views: &mut [u128], index: u32) {
    for view in views {
        let place = (*view >> 64) as u64 | select_unpredictable(view_len(*view) > INLINE_BYTES, index.into(), 0);
        *view = u128::from(*view as u64) | u128::from(place) << 64;
    }
}

/// Unlike Arrow's kernel, lists a buffer once however many of the arrays share it.
pub(super) fn concat_views<T: ByteViewType>(arrays: &[&dyn Array]) -> ArrayRef {
    let rows = arrays.iter().map(|array| array.len()).sum();
    let (mut views, mut nulls) = (Vec::with_capacity(rows), NullBufferBuilder::new(rows));
    let (mut buffers, mut known, mut renumbered) = (Vec::new(), HashMap::new(), Vec::new());
    for array in arrays.iter().map(|array| array.as_byte_view::<T>()) {
        renumbered.clear();
        renumbered.extend(array.data_buffers().iter().map(|buffer| {
            *known.entry((buffer.as_ptr(), buffer.len())).or_insert_with(|| {
                buffers.push(buffer.clone());
                narrow(buffers.len() - 1)
            })
        }));
        if (0..).zip(&renumbered).all(|(old, &new)| old == new) {
            views.extend_from_slice(array.views());
        } else if let [index] = renumbered[..] {
            let start = views.len();
            views.extend_from_slice(array.views());
            renumber(&mut views[start..], index);
        } else {
            views.extend(array.views().iter().map(|&view| {
                let (long, is_long) = (ByteView::from(view), view_len(view) > INLINE_BYTES);
                let index = renumbered[select_unpredictable(is_long, long.buffer_index, 0) as usize];
                long.with_buffer_index(select_unpredictable(is_long, index, long.buffer_index)).as_u128()
            }));
        }
        match array.nulls() {
            Some(own) => nulls.append_buffer(own),
            None => nulls.append_n_non_nulls(array.len()),
        }
    }
    // SAFETY: each view comes from a valid array of type `T`, and names the same bytes of the same buffer as there.
    Arc::new(unsafe { GenericByteViewArray::<T>::new_unchecked(views.into(), buffers, nulls.finish()) })
}
