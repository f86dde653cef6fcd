//! Cuts a nested array into its leaves, with the definition and repetition levels that tell how to rebuild it.
//!
//! It works a whole column at a time, from the top down. At each node, the array has exactly one element for each
//! entry that is defined as far as the node's parent; the other entries ended higher up, in a NULL or an empty list.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder};
use arrow::buffer::NullBuffer;
use arrow::compute::filter;
use arrow::datatypes::{ArrowNativeType, DataType};
use arrow::error::ArrowError;

/// The levels of a run of entries.
#[derive(Clone, Debug, Default)]
pub struct Levels {
    pub definition: Vec<u8>,
    /// Empty outside any list.
    pub repetition: Vec<u8>,
}

impl Levels {
    /// Appends the entries of a column that is not nested.
    pub fn push_flat(&mut self, array: &dyn Array) {
        let start = self.definition.len();
        self.definition.resize(start + array.len(), 1);
        if let Some(nulls) = nulls_of(array) {
            let words = nulls.inner().bit_chunks();
            for (levels, bits) in self.definition[start..].chunks_mut(64).zip(words.iter_padded()) {
                levels.copy_from_slice(&bits.to_le_bytes().map(skep_simd::bytes_of).as_flattened()[..levels.len()]);
            }
        }
    }
}

fn nulls_of(array: &dyn Array) -> Option<NullBuffer> {
    array.logical_nulls().filter(|nulls| nulls.null_count() > 0)
}

/// Gives each leaf of `array`, in order, with its levels. The leaf's own NULLs are still in it.
pub fn shred(array: &ArrayRef) -> Result<Vec<(Levels, ArrayRef)>, ArrowError> {
    let levels = Levels { definition: vec![0; array.len()], repetition: Vec::new() };
    let mut leaves = Vec::new();
    Node { levels, defined: 0, lists: 0 }.optional(array, &mut leaves)?;
    Ok(leaves)
}

#[derive(Clone)]
struct Node {
    levels: Levels,
    /// The definition level of the entries that have not ended.
    defined: u8,
    /// The number of enclosing lists.
    lists: u8,
}

type Leaves = Vec<(Levels, ArrayRef)>;

impl Node {
    /// Raises the definition level of the entries whose element is not NULL, and goes on below.
    fn optional(mut self, array: &ArrayRef, leaves: &mut Leaves) -> Result<(), ArrowError> {
        let (defined, levels) = (self.defined, self.levels.definition.iter_mut());
        match nulls_of(array) {
            None => levels.for_each(|level| *level += u8::from(*level == defined)),
            Some(nulls) => {
                let going = levels.filter(|level| **level == defined);
                going.zip(&nulls).for_each(|(level, valid)| *level += u8::from(valid));
            }
        }
        self.defined += 1;
        self.descend(array, leaves)
    }

    /// Goes on below a node whose NULLs have ended their entries.
    fn descend(self, array: &ArrayRef, leaves: &mut Leaves) -> Result<(), ArrowError> {
        let nulls = nulls_of(array);
        let nulls = nulls.as_ref();
        match array.data_type() {
            DataType::Struct(_) => {
                let valid = nulls.map(|nulls| BooleanArray::new(nulls.inner().clone(), None));
                array.as_struct().columns().iter().try_for_each(|field| match &valid {
                    Some(valid) => self.clone().optional(&filter(field, valid)?, leaves),
                    None => self.clone().optional(field, leaves),
                })
            }
            DataType::List(_) => {
                let list = array.as_list::<i32>();
                self.repeated(list.offsets(), nulls).optional(&items(list.values(), list.offsets(), nulls)?, leaves)
            }
            DataType::Map(..) => {
                let map = array.as_map();
                let node = self.repeated(map.offsets(), nulls);
                let keys = items(map.keys(), map.offsets(), nulls)?;
                if keys.logical_null_count() > 0 {
                    return Err(ArrowError::InvalidArgumentError("a map has a NULL key".to_owned()));
                }
                node.clone().descend(&keys, leaves)?;
                node.optional(&items(map.values(), map.offsets(), nulls)?, leaves)
            }
            _ => {
                leaves.push((self.levels, array.clone()));
                Ok(())
            }
        }
    }

    /// Turns the entry of each list that has items into one entry per item.
    fn repeated(&self, offsets: &[i32], nulls: Option<&NullBuffer>) -> Self {
        let (defined, lists) = (self.defined + 1, self.lists + 1);
        let most = self.levels.definition.len() + span(offsets).len();
        let (mut definition, mut repetition) = (vec![defined; most], vec![lists; most]);
        let valid = (0..offsets.len() - 1).filter(|&list| nulls.is_none_or(|nulls| nulls.is_valid(list)));
        let mut lengths = valid.map(|list| span(&offsets[list..list + 2]).len());
        let mut next = 0;
        for (entry, &level) in self.levels.definition.iter().enumerate() {
            let length = if level == self.defined { lengths.next().unwrap_or(0) } else { 0 };
            definition[next] = level + u8::from(length > 0);
            repetition[next] = self.levels.repetition.get(entry).copied().unwrap_or(0);
            next += length.max(1);
        }
        definition.truncate(next);
        repetition.truncate(next);
        Self { levels: Levels { definition, repetition }, defined, lists }
    }
}

/// The items that some lists cover.
pub fn span(offsets: &[i32]) -> Range<usize> {
    offsets[0].as_usize()..offsets[offsets.len() - 1].as_usize()
}

/// The items of the lists that are not NULL. Arrow lets a NULL list cover items, which mean nothing.
fn items(values: &ArrayRef, offsets: &[i32], nulls: Option<&NullBuffer>) -> Result<ArrayRef, ArrowError> {
    let all = span(offsets);
    let values = values.slice(all.start, all.len());
    let lists = || offsets.windows(2).map(|list| span(list).len()).zip(nulls.into_iter().flatten());
    if lists().all(|(length, valid)| valid || length == 0) {
        return Ok(values);
    }
    let mut kept = BooleanBufferBuilder::new(values.len());
    lists().for_each(|(length, valid)| kept.append_n(length, valid));
    filter(&values, &BooleanArray::new(kept.finish(), None))
}
