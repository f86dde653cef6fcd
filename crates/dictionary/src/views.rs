//! Reads Arrow's 16-byte string views.

use std::ops::Deref;

use arrow::array::ByteView;
use arrow::datatypes::ToByteSlice;

/// The longest value that a view holds within itself, padded with zeros.
pub const INLINE_BYTES: usize = 12;

/// The length of a view's value.
#[inline(always)]
#[expect(clippy::cast_possible_truncation, reason = "the length is the low 32 bits")]
pub fn view_len(view: u128) -> usize {
    view as u32 as usize
}

/// A view's value, in the view itself or in one of its array's `buffers`.
#[inline(always)]
pub fn view_bytes<'a, B: Deref<Target = [u8]>>(view: &'a u128, buffers: &'a [B]) -> &'a [u8] {
    match view_len(*view) {
        len @ 0..=INLINE_BYTES => &view.to_byte_slice()[4..4 + len],
        _ => long_bytes(*view, buffers),
    }
}

/// The value of a view that is known not to be inline.
#[inline(always)]
pub(crate) fn long_bytes<B: Deref<Target = [u8]>>(view: u128, buffers: &[B]) -> &[u8] {
    let view = ByteView::from(view);
    let start = view.offset as usize;
    &buffers[view.buffer_index as usize][start..start + view.length as usize]
}

/// The eight bytes from `at`.
#[inline(always)]
pub(crate) fn word(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes[at..at + 8].try_into().expect("eight bytes"))
}

/// Compares two values of one length above [`INLINE_BYTES`]; the usual lengths need no call and no loop.
#[inline(always)]
pub fn long_equal(a: &[u8], b: &[u8]) -> bool {
    let len = a.len();
    let b = &b[..len];
    match len {
        ..16 => (word(a, 0) == word(b, 0)) & (word(a, len - 8) == word(b, len - 8)),
        16..32 => (a[..16] == b[..16]) & (a[len - 16..][..16] == b[len - 16..][..16]),
        32..=64 => (a[..32] == b[..32]) & (a[len - 32..][..32] == b[len - 32..][..32]),
        _ => a == b,
    }
}

/// Copies a value that is not inline. Two overlapping moves are quicker than a call for the usual lengths.
#[inline(always)]
pub fn copy_long(from: &[u8], to: &mut [u8]) {
    fn ends<const N: usize>(from: &[u8], to: &mut [u8]) {
        let last = from.len() - N;
        to[..N].copy_from_slice(&from[..N]);
        to[last..][..N].copy_from_slice(&from[last..][..N]);
    }
    match from.len() {
        8..16 => ends::<8>(from, to),
        16..32 => ends::<16>(from, to),
        32..=64 => ends::<32>(from, to),
        _ => to.copy_from_slice(from),
    }
}
