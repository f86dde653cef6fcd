//! Hashes of keys, seeded per process so that no input can be prepared to collide.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, ByteView, UInt64Array};
use arrow::buffer::Buffer;
use arrow::compute::take;
use arrow::datatypes::{DataType, UInt32Type};
use arrow::error::Result;
use foldhash::fast::RandomState;
use skep_dictionary::{INLINE_BYTES, SPREAD, fold, hash_long, view_bytes, view_len};
use skep_simd::widely;

use super::{as_bytes, fixed_bits, to_words};
use crate::chunk::expand;

static RANDOM: LazyLock<RandomState> = LazyLock::new(RandomState::default);

/// One of many unrelated hash functions. Its high bits are its best.
#[derive(Clone, Copy)]
pub(super) struct WordHasher([u64; 4]);

impl WordHasher {
    /// For finding keys in a table.
    pub fn for_tables() -> Self {
        Self::for_level(u32::MAX)
    }

    /// For splitting rows that have been split `level` times before, and so agree in the earlier levels' hashes.
    pub fn for_level(level: u32) -> Self {
        Self([0, 1, 2, 3].map(|word| fold(RANDOM.hash_one((level, word)), SPREAD)))
    }

    #[inline(always)]
    pub fn hash(self, words: &[u64]) -> u64 {
        let (pairs, rest) = words.as_chunks::<2>();
        let step = |hash: u64, first: u64, second: u64| fold(hash ^ first, self.0[1] ^ second);
        let hash = pairs.iter().fold(self.0[0], |hash, pair| step(hash, pair[0], pair[1]));
        rest.iter().fold(hash, |hash, &last| step(hash, last, 0)).wrapping_mul(SPREAD)
    }

    /// Gives the same hashes in half the steps, if the values have one length and one buffer, as most ids have.
    #[inline(always)]
    fn hash_alike(self, views: &[u128], buffers: &[Buffer], hashes: &mut [u64]) -> bool {
        const LENGTH_AND_BUFFER: u128 = 0xffff_ffff << 64 | 0xffff_ffff;
        let (first, len) = (views[0], view_len(views[0]));
        if !(16..=32).contains(&len) || views.iter().fold(0, |any, view| any | (view ^ first)) & LENGTH_AND_BUFFER != 0
        {
            return false;
        }
        let buffer = buffers[ByteView::from(first).buffer_index as usize].as_slice();
        for (own, &view) in hashes.iter_mut().zip(views) {
            let start = ByteView::from(view).offset as usize;
            *own = hash_long(self.0, &buffer[start..start + len]).wrapping_mul(SPREAD);
        }
        true
    }

    /// The hash of each value. That of a NULL is zero.
    #[expect(clippy::cast_possible_truncation, reason = "both halves of the view are used")]
    pub fn hash_bytes(self, array: &BinaryViewArray) -> Vec<u64> {
        let buffers = array.data_buffers();
        let mut hashes = vec![0; array.len()];
        widely(
            #[inline(always)]
            || {
                for (hashes, views) in hashes.chunks_mut(64).zip(array.views().chunks(64)) {
                    if self.hash_alike(views, buffers, hashes) {
                        continue;
                    }
                    for (own, view) in hashes.iter_mut().zip(views) {
                        *own = if view_len(*view) <= INLINE_BYTES {
                            self.hash(&[*view as u64, (view >> 64) as u64])
                        } else {
                            hash_long(self.0, view_bytes(view, buffers)).wrapping_mul(SPREAD)
                        };
                    }
                }
            },
        );
        if let Some(nulls) = array.nulls() {
            (!nulls.inner()).set_indices().for_each(|row| hashes[row] = 0);
        }
        hashes
    }
}

/// A hash of each row's values, for splitting at `level`.
pub(crate) fn hash_rows(columns: &[ArrayRef], rows: usize, level: u32) -> Result<Vec<u64>> {
    let hasher = WordHasher::for_level(level);
    let mix = |hashes: &mut Option<Vec<u64>>, words: &[u64]| match hashes {
        Some(hashes) => hashes.iter_mut().zip(words).for_each(|(hash, &word)| *hash = hasher.hash(&[*hash, word])),
        None => *hashes = Some(words.iter().map(|&word| hasher.hash(&[word])).collect()),
    };
    // The hashes of a first column of strings are good as they are.
    let add = |hashes: &mut Option<Vec<u64>>, own: Vec<u64>| match hashes {
        Some(_) => mix(hashes, &own),
        None => *hashes = Some(own),
    };
    let mut hashes = None;
    for column in columns {
        if let Some(dictionary) = column.as_dictionary_opt::<UInt32Type>()
            && dictionary.values().data_type() == &DataType::Utf8View
            && dictionary.values().len() < rows
        {
            let entries = UInt64Array::from(hasher.hash_bytes(&as_bytes(dictionary.values())?));
            add(&mut hashes, to_words(&take(&entries, dictionary.keys(), None)?)?.swap_remove(0).into());
            continue;
        }
        let column = expand(column)?;
        match fixed_bits(column.data_type()) {
            Some(_) => to_words(&column)?.iter().for_each(|words| mix(&mut hashes, words)),
            None => add(&mut hashes, hasher.hash_bytes(&as_bytes(&column)?)),
        }
    }
    Ok(hashes.unwrap_or_else(|| vec![0; rows]))
}
