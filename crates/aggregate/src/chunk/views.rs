//! Kernels for string views, where Arrow's own would hold or move too much.

use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ByteView, GenericByteViewArray, NullBufferBuilder};
use arrow::buffer::Buffer;
use arrow::datatypes::ByteViewType;
use hashbrown::HashMap;
use skep_dictionary::{INLINE_BYTES, copy_long, prefetch, view_bytes, view_len};

use crate::values::narrow;

/// The strings of more rows than this would not stay in the cache.
const WARMED_ROWS: usize = 1 << 18;

/// The string of the row so far ahead is asked for while one is copied.
const ROWS_AHEAD: usize = 16;

/// The room that [`copy_onward`] needs beyond a string.
pub(super) const MOVE_BYTES: usize = 64;

/// Whether strings of so many bytes in all are often too long for half of [`MOVE_BYTES`].
pub(super) fn are_wide(bytes: usize, rows: usize) -> bool {
    bytes > rows * MOVE_BYTES / 3
}

/// Copies the first `len` bytes of `from`. For the usual lengths that is a move or two, which also take what follows.
#[inline(always)]
pub(super) fn copy_onward(from: &[u8], len: usize, to: &mut [u8], is_wide: bool) {
    const HALF: usize = MOVE_BYTES / 2;
    match from.first_chunk::<MOVE_BYTES>() {
        Some(head) if is_wide && len <= MOVE_BYTES => to[..MOVE_BYTES].copy_from_slice(head),
        Some(head) if len <= HALF => to[..HALF].copy_from_slice(&head[..HALF]),
        _ => copy_long(&from[..len], &mut to[..len]),
    }
}

/// What [`long_place`] reads from.
pub(super) fn sources_of(buffers: &[Buffer]) -> Vec<&[u8]> {
    buffers.iter().map(Buffer::as_slice).chain([&[][..]]).collect()
}

/// The bytes from a long string on, and its length. A short one takes no branch of its own: it has a length of zero.
#[inline(always)]
pub(super) fn long_place<'a>(view: u128, sources: &[&'a [u8]]) -> (&'a [u8], usize) {
    let (own, is_long) = (ByteView::from(view), view_len(view) > INLINE_BYTES);
    let if_long = |field: u32| select_unpredictable(is_long, field, 0) as usize;
    (&sources[if_long(own.buffer_index)][if_long(own.offset)..], if_long(own.length))
}

/// The view of a long string that has moved, or that of a short one as it is.
#[inline(always)]
pub(super) fn moved(view: u128, buffer: u32, offset: u32) -> u128 {
    let (own, is_long) = (ByteView::from(view), view_len(view) > INLINE_BYTES);
    let own = own.with_buffer_index(select_unpredictable(is_long, buffer, own.buffer_index));
    own.with_offset(select_unpredictable(is_long, offset, own.offset)).as_u128()
}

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

/// A copy with its long strings in one buffer, in the order of the rows. Neighbours with equal views keep them equal.
pub(super) fn compact_views<T: ByteViewType>(array: &GenericByteViewArray<T>) -> GenericByteViewArray<T> {
    let (views, buffers) = (array.views(), array.data_buffers());
    if buffers.is_empty() {
        return array.clone();
    }
    let added =
        |view: u128, before: u128| view_len(view) * usize::from((view_len(view) > INLINE_BYTES) & (view != before));
    let size: usize =
        views.iter().zip(std::iter::once(&0).chain(views)).map(|(&view, &before)| added(view, before)).sum();
    if i32::try_from(size + MOVE_BYTES).is_err() {
        return array.gc();
    }
    let (mut bytes, mut own, sources) = (vec![0; size + MOVE_BYTES], vec![0; views.len()], sources_of(buffers));
    let (mut end, mut before, is_wide) = (0, 0, are_wide(size, views.len()));
    for (row, (own, &view)) in own.iter_mut().zip(views).enumerate() {
        prefetch(long_place(views[(row + ROWS_AHEAD).min(views.len() - 1)], &sources).0);
        end += added(view, std::mem::replace(&mut before, view));
        // A repeat is copied over itself, which costs less than a branch.
        let (from, len) = long_place(view, &sources);
        copy_onward(from, len, &mut bytes[end - len..], is_wide);
        *own = moved(view, 0, narrow(end - len));
    }
    bytes.truncate(size);
    let buffers = Vec::from_iter((size > 0).then(|| Buffer::from_vec(bytes)));
    // SAFETY: each view comes from a valid array of type `T`, and names a copy of the bytes that it named there.
    unsafe { GenericByteViewArray::new_unchecked(own.into(), buffers, array.nulls().cloned()) }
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
