//! Remembers the group of keys as they come from a file: as numbers, and as entries of dictionaries.
//!
//! These pack into few bits with vector instructions, and the lowest of the bits index a small table. That spares most
//! rows the lookup of each string's id and the hash table, if keys are few or, like the sessions of a log, recent.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::buffer::ScalarBuffer;
use arrow::compute::take_arrays;
use arrow::datatypes::UInt32Type;
use arrow::error::Result;
use skep_dictionary::prefetch;
use skep_simd::widely;

use super::{BitField, Layout, fixed_bits, to_words};
use crate::values::narrow;

const INDEX_BITS: u32 = 16;
const MOST_WORDS: usize = 3;
const UNKNOWN: u32 = u32::MAX;

/// How many rows ahead an entry is fetched.
const AHEAD: usize = 32;

/// A dictionary of this many entries is likely to tell most keys apart.
const RICH_DICTIONARY: usize = 256;

/// After this many rows it is judged. If it missed too many, it rests as long, and twice as long each further time.
const TRIAL_ROWS: usize = 1 << 15;

#[derive(Default)]
pub(crate) struct Recall {
    fields: Vec<Field>,
    /// For each key column, whether it has had a NULL.
    nullable: Vec<bool>,
    /// By index, the group, if the index is all of the key.
    groups: Vec<u32>,
    /// Otherwise the group and then the words of its key, so that one fetch brings both.
    entries: Vec<u64>,
    /// The highest index.
    last: usize,
    /// Each word of the rows at hand.
    words: Vec<Vec<u64>>,
    trial: Trial,
}

#[derive(Default)]
struct Trial {
    rows: usize,
    misses: usize,
    failures: u32,
    rest: usize,
}

/// One column of codes. Where all of them are equal in two rows, so are the keys.
struct Codes {
    values: Values,
    dictionary: Option<ArrayRef>,
}

enum Values {
    Narrow(ScalarBuffer<i32>),
    Wide(ScalarBuffer<i64>),
}

/// Where one column of codes is packed, and which it has room for.
struct Field {
    dictionary: Option<ArrayRef>,
    least: i64,
    bits: u32,
    place: BitField,
}

impl Recall {
    /// It does not pay for fewer rows.
    pub const LEAST_ROWS: usize = 1 << 14;

    /// About the most memory that it takes.
    pub const BYTES: usize = ((1 + MOST_WORDS) * size_of::<u64>()) << INDEX_BITS;

    pub fn memory_size(&self) -> usize {
        self.groups.capacity() * size_of::<u32>()
            + self.words.iter().chain([&self.entries]).map(Vec::capacity).sum::<usize>() * size_of::<u64>()
    }

    /// For when the groups are numbered anew.
    pub fn forget(&mut self) {
        self.groups.fill(UNKNOWN);
        self.entries.fill(UNKNOWN.into());
    }

    /// Appends the group of each row. `look_up` must do the same, for the rows that are not remembered.
    pub fn find(
        &mut self,
        columns: &[ArrayRef],
        rows: usize,
        groups: &mut Vec<u32>,
        mut look_up: impl FnMut(&[ArrayRef], usize, &mut Vec<u32>) -> Result<()>,
    ) -> Result<()> {
        if self.trial.rest > 0 || !self.pack(columns, rows)? {
            self.trial.pass(rows);
            return look_up(columns, rows, groups);
        }
        let start = groups.len();
        groups.resize(start + rows, 0);
        let missed = self.recall(&mut groups[start..]);
        self.trial.count(rows, missed.len());
        if missed.len() > rows / 2 {
            groups.truncate(start);
            look_up(columns, rows, groups)?;
        } else if !missed.is_empty() {
            let mut found = Vec::with_capacity(missed.len());
            look_up(&take_arrays(columns, &missed, None)?, missed.len(), &mut found)?;
            missed.values().iter().zip(found).for_each(|(&row, group)| groups[start + row as usize] = group);
        }
        self.remember(missed.values(), &groups[start..]);
        Ok(())
    }

    /// Fills `words`, unless these columns have no codes or too long ones.
    fn pack(&mut self, columns: &[ArrayRef], rows: usize) -> Result<bool> {
        self.nullable.resize(columns.len(), false);
        let mut all = Vec::with_capacity(columns.len());
        for (column, nullable) in columns.iter().zip(&mut self.nullable) {
            if !Codes::add(column, &mut all)? {
                return Ok(false);
            }
            *nullable |= column.null_count() > 0;
            if *nullable {
                all.push(Codes { values: Values::Narrow(validity(column.as_ref())), dictionary: None });
            }
        }
        Ok(rows > 0 && (self.write(&all, rows) || (self.plan(&all) && self.write(&all, rows))))
    }

    /// Returns whether the fields suit these codes.
    fn write(&mut self, all: &[Codes], rows: usize) -> bool {
        let is_current = |(field, codes): (&Field, &Codes)| match (&field.dictionary, &codes.dictionary) {
            (Some(planned), Some(given)) => Arc::ptr_eq(planned, given),
            (planned, given) => planned.is_none() && given.is_none(),
        };
        if self.fields.is_empty() || self.fields.len() != all.len() || !self.fields.iter().zip(all).all(is_current) {
            return false;
        }
        self.words.iter_mut().for_each(|words| words.resize(rows, 0));
        // The field that starts a word overwrites it, so it goes first.
        [true, false].into_iter().all(|starts| {
            let mut fields = self.fields.iter().zip(all).filter(|(field, _)| (field.place.shift == 0) == starts);
            fields.all(|(field, codes)| match &codes.values {
                Values::Narrow(values) => field.write(values, &mut self.words[field.place.word]),
                Values::Wide(values) => field.write(values, &mut self.words[field.place.word]),
            })
        })
    }

    /// Lays out fields for these codes and for the numbers that came before, and forgets all keys.
    fn plan(&mut self, all: &[Codes]) -> bool {
        let before = std::mem::take(&mut self.fields);
        let before = |index: usize| before.get(index).filter(|_| before.len() == all.len());
        let ranges: Vec<_> = all.iter().enumerate().map(|(index, codes)| codes.range(before(index))).collect();
        let is_rich = |codes: &Codes| codes.dictionary.as_ref().is_some_and(|entries| entries.len() >= RICH_DICTIONARY);
        let mut order = Vec::from_iter(0..all.len());
        order.sort_by_key(|&index| std::cmp::Reverse((is_rich(&all[index]), ranges[index].1)));
        // More bits than a rich dictionary's would only spread its entries over more of the cache.
        let index_bits = order.first().filter(|&&first| is_rich(&all[first]) && ranges[first].1 >= INDEX_BITS - 2);
        let index_bits = index_bits.map_or(INDEX_BITS, |&first| ranges[first].1.min(INDEX_BITS));
        let mut layout = Layout::default();
        let mut places = Vec::from_iter(order.into_iter().map(|index| (index, layout.add(ranges[index].1))));
        if layout.width() > MOST_WORDS {
            return false;
        }
        places.sort_by_key(|&(index, _)| index);
        self.fields = Vec::from_iter(places.into_iter().map(|(index, place)| {
            let (least, bits) = ranges[index];
            Field { dictionary: all[index].dictionary.clone(), least, bits, place }
        }));
        let bits: u32 = self.fields.iter().map(|field| field.bits).sum();
        self.words.resize(layout.width(), Vec::new());
        self.groups.clear();
        self.entries.clear();
        if bits <= INDEX_BITS {
            self.last = (1 << bits) - 1;
            self.groups.resize(self.last + 1, UNKNOWN);
        } else {
            self.last = (1 << index_bits) - 1;
            self.entries.resize((self.last + 1) * (1 + layout.width()), UNKNOWN.into());
        }
        true
    }

    /// `N` is one more than the words of a key.
    #[expect(clippy::cast_possible_truncation, reason = "the index is the low bits, and so is the group")]
    fn recall_entries<const N: usize>(&self, groups: &mut [u32]) {
        let (last, entries) = (self.last, &self.entries.as_chunks::<N>().0[..=self.last]);
        let words: [&[u64]; N] = std::array::from_fn(|word| &self.words[word.saturating_sub(1)][..groups.len()]);
        for (row, group) in groups.iter_mut().enumerate() {
            words[1].get(row + AHEAD).into_iter().for_each(|&later| prefetch(&entries[later as usize & last]));
            let entry = &entries[words[1][row] as usize & last];
            let differences = (1..N).fold(0, |any, word| any | (entry[word] ^ words[word][row]));
            *group = entry[0] as u32 | u32::from(differences != 0).wrapping_neg();
        }
    }

    /// Gives the rows their remembered groups, and returns those that have none.
    #[expect(clippy::cast_possible_truncation, reason = "the index is the low bits")]
    fn recall(&self, groups: &mut [u32]) -> UInt32Array {
        match self.words.len() {
            _ if self.entries.is_empty() => {
                let (last, known) = (self.last, &self.groups[..=self.last]);
                groups.iter_mut().zip(&self.words[0]).for_each(|(group, &key)| *group = known[key as usize & last]);
            }
            1 => self.recall_entries::<2>(groups),
            2 => self.recall_entries::<3>(groups),
            _ => self.recall_entries::<{ 1 + MOST_WORDS }>(groups),
        }
        let mut missed = Vec::new();
        widely(
            #[inline(always)]
            || {
                let (chunks, rest) = groups.as_chunks::<64>();
                for (chunk, groups) in chunks.iter().enumerate() {
                    let mut bits = (0..64).fold(0_u64, |bits, at| bits | u64::from(groups[at] == UNKNOWN) << at);
                    while bits != 0 {
                        missed.push(narrow(64 * chunk) + bits.trailing_zeros());
                        bits &= bits - 1;
                    }
                }
                let rest = rest.iter().zip(narrow(64 * chunks.len())..);
                missed.extend(rest.filter(|&(&group, _)| group == UNKNOWN).map(|(_, row)| row));
            },
        );
        missed.into()
    }

    #[expect(clippy::cast_possible_truncation, reason = "the index is the low bits")]
    fn remember(&mut self, rows: &[u32], groups: &[u32]) {
        let size = 1 + self.words.len();
        for row in rows.iter().map(|&row| row as usize) {
            let index = self.words[0][row] as usize & self.last;
            if let Some([group, key @ ..]) = self.entries.get_mut(index * size..(index + 1) * size) {
                *group = groups[row].into();
                key.iter_mut().zip(&self.words).for_each(|(word, words)| *word = words[row]);
            } else {
                self.groups[index] = groups[row];
            }
        }
    }
}

impl Trial {
    fn count(&mut self, rows: usize, misses: usize) {
        (self.rows, self.misses) = (self.rows + rows, self.misses + misses);
        if self.rows >= TRIAL_ROWS {
            *self = if self.misses * 5 > self.rows * 2 {
                Self { failures: self.failures + 1, rest: TRIAL_ROWS << self.failures.min(8), ..Self::default() }
            } else {
                Self::default()
            };
        }
    }

    /// For rows that it did not look at.
    fn pass(&mut self, rows: usize) {
        if self.rest > 0 { self.rest = self.rest.saturating_sub(rows) } else { self.count(rows, rows) }
    }
}

impl Codes {
    /// Adds those of the values of `column`, if it has any.
    fn add(column: &ArrayRef, all: &mut Vec<Self>) -> Result<bool> {
        let narrow = |array: &dyn Array| {
            let data = array.to_data();
            Values::Narrow(ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len()))
        };
        if let Some(array) = column.as_dictionary_opt::<UInt32Type>() {
            let values = Values::Narrow(array.keys().values().inner().clone().into());
            all.push(Self { values, dictionary: Some(Arc::clone(array.values())) });
            return Ok(true);
        }
        match fixed_bits(column.data_type()) {
            None => return Ok(false),
            Some(32) => all.push(Self { values: narrow(column), dictionary: None }),
            Some(_) => {
                let words = to_words(column)?.into_iter().map(|words| Values::Wide(words.into_inner().into()));
                all.extend(words.map(|values| Self { values, dictionary: None }));
            }
        }
        Ok(true)
    }

    /// The least code and the bits of a field that holds these, and also what the field `before` held.
    fn range(&self, before: Option<&Field>) -> (i64, u32) {
        fn bounds<T: Copy + Into<i64>>(values: &[T]) -> (i64, i64) {
            values
                .iter()
                .fold((i64::MAX, i64::MIN), |(least, most), &one| (least.min(one.into()), most.max(one.into())))
        }
        let (least, most) = match &self.values {
            Values::Narrow(values) => bounds(values),
            Values::Wide(values) => bounds(values),
        };
        let bits = |least: i64, most: i64| most.abs_diff(least).checked_ilog2().map_or(1, |log| log + 1);
        match (&self.dictionary, before.filter(|before| before.dictionary.is_none())) {
            (Some(entries), _) => (least.min(0), bits(least.min(0), most.max(entries.len() as i64 - 1))),
            // Where it costs no bit, the range starts at zero, below which most columns never go.
            (None, None) if least > 0 && bits(0, most) == bits(least, most) => (0, bits(0, most)),
            (None, None) => (least, bits(least, most)),
            (None, Some(before)) => {
                let room = u64::MAX >> (64 - before.bits);
                let (lowest, most) = (least.min(before.least), most.max(before.least.saturating_add_unsigned(room)));
                // Numbers that fall get the spare room, or each new one would need a new plan.
                let bits = bits(lowest, most);
                (
                    if lowest < before.least { most.saturating_sub_unsigned(u64::MAX >> (64 - bits)) } else { lowest },
                    bits,
                )
            }
        }
    }
}

/// One for a value and zero for a NULL.
fn validity(column: &dyn Array) -> ScalarBuffer<i32> {
    let mut ones = vec![1; column.len()];
    if let Some(nulls) = column.nulls() {
        for (ones, bits) in ones.chunks_mut(64).zip(nulls.inner().bit_chunks().iter_padded()) {
            widely(|| ones.iter_mut().enumerate().for_each(|(at, one)| *one = i32::from(bits >> at & 1 == 1)));
        }
    }
    ones.into()
}

impl Field {
    /// Returns whether all the values fit.
    fn write<T: Copy + Into<i64>>(&self, values: &[T], words: &mut [u64]) -> bool {
        let (least, shift) = (self.least, self.place.shift);
        let kept = if shift == 0 { 0 } else { u64::MAX };
        let used = widely(
            #[inline(always)]
            || {
                let mut used = 0;
                for (word, &value) in words.iter_mut().zip(values) {
                    let code = value.into().wrapping_sub(least).cast_unsigned();
                    (*word, used) = (*word & kept | code << shift, used | code);
                }
                used
            },
        );
        used.unbounded_shr(self.bits) == 0
    }
}
