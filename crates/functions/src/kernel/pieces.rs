//! Works on a column of strings as a whole: on its views, and on the buffers behind them.

use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringViewArray};
use arrow::buffer::{Buffer, NullBuffer};
use arrow::datatypes::ToByteSlice;
use skep_dictionary::{INLINE_BYTES, view_len};
use skep_simd::widely;
use skep_types::views::{len_of, strings, update, view, words};

use super::joined::hex_digits;
use super::starts::Starts;
use super::{Joined, Piece, check_batch};
use crate::{Result, Scalar, Value};

impl Scalar {
    /// Offers `quick` each batch in which the first argument is a column of strings. It gives `None` to decline.
    pub(crate) fn or_quickly(
        self,
        quick: impl Fn(&Pieces, &[Value]) -> Result<Option<ArrayRef>> + Send + Sync + 'static,
    ) -> Self {
        let plain = self.kernel;
        Self::new(self.parameters, self.returns, move |arguments, rows| {
            let texts = if let Value::Rows(array) = &arguments[0] { array.as_string_view_opt() } else { None };
            let answer = texts.map(|texts| quick(&Pieces::new(texts), arguments)).transpose()?.flatten();
            answer.map_or_else(|| plain.evaluate(arguments, rows), Ok)
        })
    }
}

/// A column of strings. What lies under a NULL counts as a string too.
pub(crate) struct Pieces<'a> {
    pub array: &'a StringViewArray,
    /// The views, and then each buffer.
    pub(super) places: Vec<&'a [u8]>,
    /// The length of the longest string.
    pub longest: usize,
    /// The sum of the lengths.
    pub bytes: usize,
}

impl<'a> Pieces<'a> {
    pub fn new(array: &'a StringViewArray) -> Self {
        let views = &array.views()[..];
        let places = [views.to_byte_slice()].into_iter().chain(array.data_buffers().iter().map(Buffer::as_slice));
        let (longest, bytes) = measure(views);
        Self { array, places: places.collect(), longest, bytes }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.array.len()
    }

    /// Whether the buffers have at most so many bytes for each that is in use.
    fn is_dense(&self, factor: usize) -> bool {
        self.places[1..].iter().map(|buffer| buffer.len()).sum::<usize>() <= factor * (self.bytes + 4 * self.len())
    }

    pub fn is_ascii(&self) -> bool {
        let all_bytes = widely(
            #[inline(always)]
            || {
                let mut held = 0;
                for &[low, high] in words(self.array.views()) {
                    held |= low >> 32 | if view_len(low.into()) > INLINE_BYTES { 0 } else { high };
                }
                held
            },
        );
        let is_ascii = |buffer: &&[u8]| {
            widely(
                #[inline(always)]
                || {
                    let mut all = 0;
                    for byte in *buffer {
                        all |= byte;
                    }
                    all.is_ascii()
                },
            )
        };
        // The buffers may also hold other columns, so only they can be trusted to say yes.
        all_bytes.to_le_bytes().is_ascii()
            && (self.longest <= INLINE_BYTES
                || (self.is_dense(8) && self.places[1..].iter().all(is_ascii))
                || (0..self.len()).all(|row| Piece::at(self.array, row).is_ascii()))
    }

    /// If all strings are ASCII, a part of each, which is not copied. From a string's length, `skip` gives the bytes
    /// before the part. It has what is left, up to `most`.
    #[inline(always)]
    pub fn ascii_parts(&self, skip: impl Fn(u64) -> u64 + Copy, most: u64) -> Option<ArrayRef> {
        self.is_ascii().then(|| {
            let starts = Starts::skipping(self, skip);
            let mut views = skep_simd::map(starts.blocks(0), |head| u128::from_le_bytes(*head));
            update(
                &mut views,
                words(self.array.views()).iter(),
                #[inline(always)]
                move |head, &[low, place]| {
                    let skipped = skip(len_of(low)).min(len_of(low));
                    view(head, most.min(len_of(low) - skipped), place.wrapping_add(skipped << 32))
                },
            );
            // SAFETY: each view holds or names a part of an ASCII string of the column.
            unsafe { self.with_views(views, self.array.nulls().cloned()) }
        })
    }

    /// Each string filled up to `width` with `filler`, if that and all strings are ASCII, and none is longer.
    pub fn padded(&self, width: usize, filler: u8, on_left: bool) -> Option<ArrayRef> {
        if self.longest > width || !filler.is_ascii() || !self.is_ascii() {
            return None;
        }
        if width > INLINE_BYTES {
            return Some(Joined::padded(self, width, filler, on_left)?.finish(self.array.nulls().cloned()));
        }
        let (mut views, fillers, width) = (vec![0; self.len()], u64::from_le_bytes([filler; 8]), width as u64);
        update(
            &mut views,
            words(self.array.views()).iter(),
            #[inline(always)]
            move |_, &[low, high]| {
                // As its difference from the filler, the text has zeros wherever that is wanted.
                let [low, high] = view([(low >> 32 | high << 32) ^ fillers, high >> 32 ^ fillers], len_of(low), 0);
                let (text, moved) =
                    ([low >> 32 | high << 32, high >> 32], if on_left { width - len_of(low) } else { 0 });
                let ([first, last], bits) = (if moved < 8 { text } else { [0, text[0]] }, moved % 8 * 8);
                view([first << bits ^ fillers, (last << bits | first >> 1 >> (63 - bits)) ^ fillers], width, 0)
            },
        );
        // SAFETY: each view holds ASCII.
        Some(Arc::new(unsafe { strings(views, Vec::new(), self.array.nulls().cloned()) }))
    }

    /// Each byte as two hexadecimal digits.
    pub fn in_hex(&self) -> Result<ArrayRef> {
        const SLOT: usize = 16;
        let nulls = self.array.nulls().cloned();
        if self.longest > SLOT || check_batch(2 * SLOT * self.len()).is_err() {
            return Ok(Joined::of(self)?.in_hex()?.finish(nulls));
        }
        // Short strings are not worth closing up.
        let digits = hex_digits(skep_simd::map(Starts::new(self).blocks::<SLOT>(0), |block| *block).as_flattened());
        let slots = digits.as_chunks::<SLOT>().0.as_chunks().0.iter();
        let mut views = skep_simd::map(slots, |&[head, _]| u128::from_le_bytes(head));
        update(&mut views, words(self.array.views()).iter().enumerate(), |head, (row, &[low, _])| {
            view(head, 2 * len_of(low), ((2 * SLOT * row) as u64) << 32)
        });
        let buffers = if 2 * self.longest > INLINE_BYTES { vec![digits.into()] } else { Vec::new() };
        // SAFETY: each view holds or names the start of its slot of digits.
        Ok(Arc::new(unsafe { strings(views, buffers, nulls) }))
    }

    /// A column of other views into the same buffers. It lets go of those if no view needs them.
    ///
    /// # Safety
    /// Each view holds UTF-8, or names some in these buffers.
    pub(super) unsafe fn with_views(&self, views: Vec<u128>, nulls: Option<NullBuffer>) -> ArrayRef {
        let has_long = self.longest > INLINE_BYTES && measure(&views).0 > INLINE_BYTES;
        let buffers = if has_long { self.array.data_buffers().to_vec() } else { Vec::new() };
        // SAFETY: the caller says so.
        Arc::new(unsafe { strings(views, buffers, nulls) })
    }

    /// The strings after `change` has gone over their bytes, in pieces of any size and among others.
    ///
    /// # Safety
    /// `change` replaces each ASCII byte by an ASCII byte that depends on it alone, and leaves the others.
    pub unsafe fn change_ascii(&self, change: &dyn Fn(&mut [u8])) -> Result<ArrayRef> {
        if self.longest > INLINE_BYTES && !self.is_dense(3) {
            let copy = Joined::of(self)?.finish(self.array.nulls().cloned());
            // SAFETY: as for this function. The copy is dense.
            return unsafe { Pieces::new(copy.as_string_view()).change_ascii(change) };
        }
        let changed = |bytes: &[u8]| {
            let mut bytes = bytes.to_vec();
            change(&mut bytes);
            Buffer::from_vec(bytes)
        };
        let buffers = self.places[1..].iter().filter(|_| self.longest > INLINE_BYTES).map(|buffer| changed(buffer));
        let mut views = self.array.views().to_vec();
        // SAFETY: any bytes make a number, and need no alignment.
        change(unsafe { std::slice::from_raw_parts_mut(views.as_mut_ptr().cast(), size_of_val(&views[..])) });
        update(
            &mut views,
            words(self.array.views()).iter(),
            #[inline(always)]
            |[low, high], &[old, place]| view([low >> 32 | high << 32, high >> 32], len_of(old), place),
        );
        // SAFETY: lengths, places and padding are as before, and the text has changed alike in views and buffers.
        Ok(Arc::new(unsafe { strings(views, buffers.collect(), self.array.nulls().cloned()) }))
    }
}

/// The greatest of the lengths, and their sum.
fn measure(views: &[u128]) -> (usize, usize) {
    widely(
        #[inline(always)]
        || {
            let (mut longest, mut bytes) = (0, 0);
            for &[low, _] in words(views) {
                (longest, bytes) = (longest.max(view_len(low.into())), bytes + view_len(low.into()));
            }
            (longest, bytes)
        },
    )
}

/// A view for a column that has `skipped` other buffers before those of its own.
#[inline(always)]
pub(crate) fn in_later_buffer([low, high]: [u64; 2], skipped: u32) -> [u64; 2] {
    [low, high + select_unpredictable(len_of(low) > INLINE_BYTES as u64, skipped.into(), 0)]
}
