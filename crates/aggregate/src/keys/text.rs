//! Ids for the strings of one key column.
//!
//! Zero is NULL. The first few thousand values get ids that all threads share, which is all that most columns need.
//! Then the shared dictionary closes for good, and each table numbers further values on its own, above the shared
//! ones. So a value is either shared everywhere or local everywhere.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, DictionaryArray, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::take;
use arrow::datatypes::UInt32Type;
use arrow::error::Result;
use parking_lot::{Mutex, RwLock};
use skep_dictionary::{BytesDictionary, Usage, spread, valid_values};

use super::layout::Lookup;
use super::{BitField, as_bytes};
use crate::chunk::{Footprint, concat_arrays, expand};
use crate::values::narrow;

const SHARED_VALUES: usize = 1 << 14;

/// The shared dictionary grows beyond [`SHARED_VALUES`], up to these limits, while new values are becoming rarer.
const MOST_SHARED_VALUES: usize = 1 << 16;
const SHARED_BYTES: usize = 4 << 20;

/// A column whose first rows have this many values, with hardly a repeat, shares none.
const RICH_START: usize = 1000;

/// A file's dictionary of at most this many entries is looked up whole.
const SMALL_DICTIONARY: usize = 4096;

/// How many tables go without looking for equal values, after one that found few.
const LISTING_TABLES: u32 = 16;

const UNKNOWN: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct SharedValues {
    dictionary: RwLock<BytesDictionary>,
    /// The size of the dictionary once it is closed. Set only under its write lock.
    closed_at: OnceLock<u32>,
    /// How many values have been looked for.
    asked: AtomicUsize,
    /// The dictionary as it was last wanted by a finished table.
    array: Mutex<Option<BinaryViewArray>>,
}

impl SharedValues {
    pub fn none() -> Self {
        Self { closed_at: 0.into(), ..Self::default() }
    }

    /// Appends the position of each of `views`, or [`UNKNOWN`]. Returns whether all were found.
    fn find(&self, views: &[u128], source: &BinaryViewArray, may_be_rich: bool, positions: &mut Vec<u32>) -> bool {
        let find_all = |dictionary: &BytesDictionary, positions: &mut Vec<u32>| {
            positions.clear();
            dictionary.find_views(views, source.data_buffers(), UNKNOWN, positions);
            !positions.contains(&UNKNOWN)
        };
        let was_closed = self.closed_at.get().is_some();
        let asked = if was_closed { 0 } else { self.asked.fetch_add(views.len(), Relaxed) + views.len() };
        let found = find_all(&self.dictionary.read(), positions);
        if found || was_closed {
            return found;
        }
        let mut dictionary = self.dictionary.write();
        if self.closed_at.get().is_some() {
            return find_all(&dictionary, positions);
        }
        let before = dictionary.len();
        intern_unknown(&mut dictionary, views, source, 0, positions);
        if before == 0 && may_be_rich && dictionary.len() >= RICH_START.max(views.len() - views.len() / 50) {
            *dictionary = BytesDictionary::new();
            self.closed_at.get_or_init(|| 0);
            return find_all(&dictionary, positions);
        }
        let is_filling = 5 * (dictionary.len() - before) * asked < 4 * dictionary.len() * views.len();
        let most = if is_filling { MOST_SHARED_VALUES } else { SHARED_VALUES };
        if dictionary.len() > most || dictionary.memory_size() > SHARED_BYTES {
            self.closed_at.get_or_init(|| narrow(dictionary.len()));
        }
        true
    }

    /// The lowest local id, for a column that has any.
    pub fn first_local(&self) -> u32 {
        self.closed_at.get().map_or(UNKNOWN, |shared| shared + 1)
    }

    fn to_array(&self) -> BinaryViewArray {
        let (dictionary, mut array) = (self.dictionary.read(), self.array.lock());
        array.take_if(|array| array.len() != dictionary.len());
        array.get_or_insert_with(|| dictionary.clone().into_array()).clone()
    }
}

/// Enters the `views` whose id is [`UNKNOWN`], and gives them the dictionary's ids, counted from `first`.
fn intern_unknown(
    dictionary: &mut BytesDictionary,
    views: &[u128],
    source: &BinaryViewArray,
    first: u32,
    ids: &mut [u32],
) {
    let is_unknown = BooleanBuffer::collect_bool(ids.len(), |row| ids[row] == UNKNOWN);
    let (unknown, mut found): (Vec<_>, _) = (is_unknown.set_indices().map(|row| views[row]).collect(), Vec::new());
    dictionary.intern_views(&unknown, source.data_buffers(), &mut found);
    is_unknown.set_indices().zip(found).for_each(|(row, id)| ids[row] = first + id);
}

/// One table's side of a column.
#[derive(Default)]
pub(super) struct TextIds {
    local: BytesDictionary,
    /// For so many tables, this one included, values are only `listed`, each with a new id. It is for the merge to find
    /// those that are equal.
    listing_tables: u32,
    listed: Vec<BinaryViewArray>,
    listed_count: usize,
    pinned: Footprint,
    /// The values of the last dictionary array, and the id of each that a row has used.
    entries: Option<ArrayRef>,
    entry_ids: Vec<u32>,
    /// How many of `entry_ids` are still unknown.
    unknown_entries: usize,
}

impl TextIds {
    /// For the next table of a thread, all of whose tables will be merged.
    pub fn successor(&self) -> Self {
        let Usage { values, distinct, .. } = self.local.usage();
        let found_few = distinct >= SMALL_DICTIONARY && values < distinct + distinct / 8;
        let listing_tables = if found_few { LISTING_TABLES } else { self.listing_tables.saturating_sub(1) };
        Self { listing_tables, ..Self::default() }
    }

    pub fn memory_size(&self) -> usize {
        self.local.memory_size() + self.pinned.bytes()
    }

    /// The entry of each row and the id of each entry, if the rows all come from a dictionary whose entries are known.
    pub fn known<'a>(&'a self, column: &'a ArrayRef, field: BitField) -> Option<Lookup<'a>> {
        let array = column.as_dictionary_opt::<UInt32Type>()?;
        let is_known = self.unknown_entries == 0 && array.null_count() == 0 && self.is_current(array.values());
        is_known.then(|| Lookup { field, entries: array.keys().values(), ids: &self.entry_ids })
    }

    fn is_current(&self, entries: &ArrayRef) -> bool {
        self.entries.as_ref().is_some_and(|last| Arc::ptr_eq(last, entries))
    }

    /// Replaces `ids` by the id of each row.
    pub fn encode(&mut self, shared: &SharedValues, column: &ArrayRef, ids: &mut Vec<u32>) -> Result<()> {
        match column.as_dictionary_opt::<UInt32Type>() {
            Some(dictionary) if dictionary.values().null_count() == 0 => {
                self.encode_entries(shared, dictionary, ids)?
            }
            _ => self.encode_values(shared, &as_bytes(&expand(column)?)?, true, ids),
        }
        Ok(())
    }

    fn encode_values(
        &mut self,
        shared: &SharedValues,
        values: &BinaryViewArray,
        may_be_rich: bool,
        ids: &mut Vec<u32>,
    ) {
        let views = valid_values(values.views(), values.nulls());
        ids.clear();
        if shared.first_local() == 1 && self.listing_tables > 0 {
            // SAFETY: these are views of `values`.
            let valid =
                unsafe { BinaryViewArray::new_unchecked(views.to_vec().into(), values.data_buffers().to_vec(), None) };
            ids.extend(narrow(self.listed_count)..narrow(self.listed_count + valid.len()));
            self.listed_count += valid.len();
            self.pinned.add(&[Arc::new(valid.clone()) as ArrayRef]);
            self.listed.push(valid);
        } else if shared.first_local() == 1 {
            self.local.intern_views(&views, values.data_buffers(), ids);
        } else if !shared.find(&views, values, may_be_rich, ids) {
            intern_unknown(&mut self.local, &views, values, shared.first_local() - 1, ids);
        }
        ids.iter_mut().for_each(|id| *id += 1);
        spread(ids, values.nulls(), 0);
    }

    /// Looks up the entries of a dictionary, and not its rows.
    fn encode_entries(
        &mut self,
        shared: &SharedValues,
        array: &DictionaryArray<UInt32Type>,
        ids: &mut Vec<u32>,
    ) -> Result<()> {
        let entries = array.values();
        if !self.is_current(entries) {
            self.entries = Some(Arc::clone(entries));
            self.entry_ids.clear();
            self.entry_ids.resize(entries.len(), UNKNOWN);
            self.unknown_entries = entries.len();
        }
        let keys = valid_values(array.keys().values(), array.nulls());
        let look_up = |entry_ids: &[u32], ids: &mut Vec<u32>| {
            ids.clear();
            ids.extend(keys.iter().map(|&key| entry_ids[key as usize]));
        };
        look_up(&self.entry_ids, ids);
        if self.unknown_entries > 0 && ids.contains(&UNKNOWN) {
            let fresh = UInt32Array::from(self.choose_entries(&keys));
            let may_be_rich = entries.len() > SHARED_VALUES / 2;
            self.encode_values(shared, &as_bytes(&take(entries, &fresh, None)?)?, may_be_rich, ids);
            fresh.values().iter().zip(&*ids).for_each(|(&key, &id)| self.entry_ids[key as usize] = id);
            self.unknown_entries -= fresh.len();
            look_up(&self.entry_ids, ids);
        }
        spread(ids, array.nulls(), 0);
        Ok(())
    }

    /// The unknown entries to look up now: all of a small dictionary, else those that `keys` use, each once.
    fn choose_entries(&mut self, keys: &[u32]) -> Vec<u32> {
        if self.entry_ids.len() <= SMALL_DICTIONARY && self.local.len() + self.listed_count < SHARED_VALUES {
            return (0..narrow(self.entry_ids.len())).filter(|&key| self.entry_ids[key as usize] == UNKNOWN).collect();
        }
        let (mut fresh, mut count) = (vec![0; keys.len()], 0);
        for &key in keys {
            let id = &mut self.entry_ids[key as usize];
            fresh[count] = key;
            count += usize::from(*id == UNKNOWN);
            *id = (*id).min(UNKNOWN - 1);
        }
        fresh.truncate(count);
        fresh
    }

    /// Replaces `ids` by the ids of those of `values` that are not NULL, all of which were local to another table.
    pub fn adopt(&mut self, shared: &SharedValues, values: &BinaryViewArray, ids: &mut Vec<u32>) {
        ids.clear();
        self.local.intern(values, ids);
        let first_local = shared.first_local();
        ids.iter_mut().for_each(|id| *id += first_local);
    }

    /// The local values, from [`SharedValues::first_local`] on.
    pub fn into_local(self) -> Result<BinaryViewArray> {
        if self.listed.is_empty() {
            return Ok(self.local.into_array());
        }
        Ok(concat_arrays(&Vec::from_iter(self.listed.iter().map(|array| array as &dyn Array)))?
            .as_binary_view()
            .clone())
    }

    /// The value of each id, from one on.
    pub fn into_values(self, shared: &SharedValues) -> Result<BinaryViewArray> {
        if shared.first_local() == 1 {
            return self.into_local();
        }
        if self.local.is_empty() {
            return Ok(shared.to_array());
        }
        Ok(concat_arrays(&[&shared.to_array(), &self.into_local()?])?.as_binary_view().clone())
    }
}
