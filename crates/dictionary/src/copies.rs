//! Copies long strings out of the buffers that they share with other rows, so that those can be freed.

use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ByteView, GenericByteViewArray, make_array};
use arrow::buffer::Buffer;
use arrow::datatypes::{ByteViewType, DataType};
use arrow::error::Result;

use crate::{INLINE_BYTES, copy_long, prefetch, view_len};

/// A copy whose strings, at any depth, hold on to no bytes but their own.
pub fn own_strings(array: ArrayRef) -> Result<ArrayRef> {
    Ok(match array.data_type() {
        DataType::Utf8View => Arc::new(compact_views(array.as_string_view())),
        DataType::BinaryView => Arc::new(compact_views(array.as_binary_view())),
        nested if nested.is_nested() => map_children(&array, own_strings)?,
        _ => array,
    })
}

/// A nested array with each of its children replaced.
pub fn map_children(array: &ArrayRef, map: impl Fn(ArrayRef) -> Result<ArrayRef>) -> Result<ArrayRef> {
    let data = array.to_data();
    let children = data.child_data().iter().map(|child| Ok(map(make_array(child.clone()))?.to_data()));
    let children = children.collect::<Result<_>>()?;
    Ok(make_array(data.into_builder().child_data(children).build()?))
}

/// The string of the row so far ahead is asked for while one is copied.
const ROWS_AHEAD: usize = 16;

/// The room that [`copy_onward`] needs beyond a string.
pub const MOVE_BYTES: usize = 64;

/// Whether strings of so many bytes in all are often too long for half of [`MOVE_BYTES`].
pub fn are_wide(bytes: usize, rows: usize) -> bool {
    bytes > rows * MOVE_BYTES / 3
}

/// Copies the first `len` bytes of `from`. For the usual lengths that is a move or two, which also take what follows.
#[inline(always)]
pub fn copy_onward(from: &[u8], len: usize, to: &mut [u8], is_wide: bool) {
    const HALF: usize = MOVE_BYTES / 2;
    match from.first_chunk::<MOVE_BYTES>() {
        Some(head) if is_wide && len <= MOVE_BYTES => to[..MOVE_BYTES].copy_from_slice(head),
        Some(head) if len <= HALF => to[..HALF].copy_from_slice(&head[..HALF]),
        _ => copy_long(&from[..len], &mut to[..len]),
    }
}

/// What [`long_place`] reads from.
pub fn sources_of(buffers: &[Buffer]) -> Vec<&[u8]> {
    buffers.iter().map(Buffer::as_slice).chain([&[][..]]).collect()
}

/// The bytes from a long string on, and its length. A short one takes no branch of its own: it has a length of zero.
#[inline(always)]
pub fn long_place<'a>(view: u128, sources: &[&'a [u8]]) -> (&'a [u8], usize) {
    let (own, is_long) = (ByteView::from(view), view_len(view) > INLINE_BYTES);
    let if_long = |field: u32| select_unpredictable(is_long, field, 0) as usize;
    (&sources[if_long(own.buffer_index)][if_long(own.offset)..], if_long(own.length))
}

/// The view of a long string that has moved, or that of a short one as it is.
#[inline(always)]
pub fn moved(view: u128, buffer: u32, offset: u32) -> u128 {
    let (own, is_long) = (ByteView::from(view), view_len(view) > INLINE_BYTES);
    let own = own.with_buffer_index(select_unpredictable(is_long, buffer, own.buffer_index));
    own.with_offset(select_unpredictable(is_long, offset, own.offset)).as_u128()
}

/// A copy with its long strings in one buffer, in the order of the rows. Neighbours with equal views keep them equal.
#[expect(clippy::cast_possible_truncation, reason = "the size was checked")]
fn compact_views<T: ByteViewType>(array: &GenericByteViewArray<T>) -> GenericByteViewArray<T> {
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
        *own = moved(view, 0, (end - len) as u32);
    }
    bytes.truncate(size);
    let buffers = Vec::from_iter((size > 0).then(|| Buffer::from_vec(bytes)));
    // SAFETY: each view comes from a valid array of type `T`, and names a copy of the bytes that it named there.
    unsafe { GenericByteViewArray::new_unchecked(own.into(), buffers, array.nulls().cloned()) }
}
