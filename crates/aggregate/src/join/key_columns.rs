//! The keys of some rows of a join, in a form that is quick to compare.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, BinaryViewArray};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::error::Result;
use skep_dictionary::{INLINE_BYTES, long_equal, prefetch, view_bytes, view_len};

use crate::chunk::slice_all;
use crate::keys::{as_bytes, fixed_bits, hash_rows, to_words};

pub(super) struct KeyColumns {
    arrays: Vec<ArrayRef>,
    /// Where NULL equals NULL, each key also has a column here that says which rows are.
    words: Vec<ScalarBuffer<u64>>,
    strings: Vec<BinaryViewArray>,
    /// The rows whose key can equal anything, if not all.
    pub usable: Option<NullBuffer>,
}

impl KeyColumns {
    pub fn new(arrays: Vec<ArrayRef>, nulls_match: bool) -> Result<Self> {
        let (mut words, mut strings, mut usable) = (Vec::new(), Vec::new(), None);
        for array in &arrays {
            let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
            if fixed_bits(array.data_type()).is_some() {
                words.extend(to_words(array)?);
            } else {
                let bytes = as_bytes(array)?;
                strings.push(if nulls_match && nulls.is_some() { with_empty_nulls(&bytes) } else { bytes });
            }
            if nulls_match {
                let is_null = |row| nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
                words.push((0..array.len()).map(|row| u64::from(is_null(row))).collect());
            } else {
                usable = NullBuffer::union(usable.as_ref(), nulls.as_ref());
            }
        }
        Ok(Self { arrays, words, strings, usable })
    }

    /// The key of each row, if that is one word.
    pub fn sole_word(&self) -> Option<&[u64]> {
        if let ([words], []) = (&self.words[..], &self.strings[..]) { Some(words) } else { None }
    }

    pub fn hashes(&self, rows: Range<usize>, level: u32) -> Result<Vec<u64>> {
        hash_rows(&slice_all(&self.arrays, rows.clone()), rows.len(), level)
    }

    #[inline(always)]
    pub fn equal(&self, row: usize, other: &Self, other_row: usize) -> bool {
        for (own, other) in self.strings.iter().zip(&other.strings) {
            let (view, other_view) = (&own.views()[row], &other.views()[other_row]);
            let is_same = match view_len(*view) {
                len if len <= INLINE_BYTES || len != view_len(*other_view) => view == other_view,
                _ => long_equal(view_bytes(view, own.data_buffers()), view_bytes(other_view, other.data_buffers())),
            };
            if !is_same {
                return false;
            }
        }
        self.words.iter().zip(&other.words).fold(0, |any, (own, other)| any | own[row] ^ other[other_row]) == 0
    }

    /// Brings the keys of `rows` into the cache. Nothing here waits for another row, so their misses overlap.
    pub fn warm(&self, rows: &[u32]) {
        for words in &self.words {
            rows.iter().for_each(|&row| prefetch(&words[row as usize]));
        }
        for strings in &self.strings {
            let (views, buffers) = (&strings.views()[..], strings.data_buffers());
            rows.iter().for_each(|&row| prefetch(&views[row as usize]));
            for view in rows.iter().map(|&row| &views[row as usize]).filter(|&&view| view_len(view) > INLINE_BYTES) {
                let bytes = view_bytes(view, buffers);
                prefetch(bytes);
                prefetch(&bytes[bytes.len() - 1..]);
            }
        }
    }
}

/// What lies under a NULL is arbitrary, and must not be compared.
fn with_empty_nulls(strings: &BinaryViewArray) -> BinaryViewArray {
    BinaryViewArray::from_iter_values(strings.iter().map(Option::unwrap_or_default))
}
