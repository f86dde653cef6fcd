//! Reads a view's value by whole words, with no branch on where it lies.

use std::hint::select_unpredictable;

use arrow::array::ByteView;
use arrow::buffer::Buffer;
use arrow::datatypes::ToByteSlice;

use crate::{INLINE_BYTES, view_len};

/// The value of `views[row]` and all that follows it in memory: in one of `buffers`, or among the views.
#[inline(always)]
pub fn view_onward<'a>(views: &'a [u128], row: usize, buffers: &'a [Buffer]) -> &'a [u8] {
    let (view, is_long) = (ByteView::from(views[row]), view_len(views[row]) > INLINE_BYTES);
    let index = select_unpredictable(is_long, view.buffer_index, 0) as usize;
    let buffer = buffers.get(index).map_or(&[][..], Buffer::as_slice);
    let start = select_unpredictable(is_long, view.offset as usize, row * size_of::<u128>() + 4);
    &select_unpredictable(is_long, buffer, views.to_byte_slice())[start..]
}

/// The first `len` of `bytes`, but at most 16, with the first lowest and zeros after the last.
#[inline(always)]
pub fn first_bytes(bytes: &[u8], len: usize) -> u128 {
    const KEPT: [u128; 17] = {
        let (mut kept, mut len) = ([u128::MAX; 17], 0);
        while len < 16 {
            kept[len] = (1 << (8 * len)) - 1;
            len += 1;
        }
        kept
    };
    u128::from_le_bytes(padded(bytes)) & KEPT[len.min(16)]
}

/// The first `N` of `bytes`, and zeros if there are too few.
#[inline(always)]
pub fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
    #[cold]
    fn filled_up<const N: usize>(bytes: &[u8]) -> [u8; N] {
        let mut all = [0; N];
        all[..bytes.len()].copy_from_slice(bytes);
        all
    }
    bytes.first_chunk().copied().unwrap_or_else(|| filled_up(bytes))
}
