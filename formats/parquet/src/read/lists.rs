//! Decodes lists and maps whose items are not nested. The items of a leaf are read as a [`Flat`] column's rows are.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanBufferBuilder, ListArray, MapArray, StructArray};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::compute::concat;
use bytes::Bytes;
use parquet::schema::types::ColumnDescriptor;
use skep_simd::widely;
use skep_types::HiveType;
use skep_types::read::Cause;

use super::flat::Flat;
use super::hybrid::{Ids, is_constant, level_bits};
use super::plain::Values;
use super::{Decoder, Result};

/// Levels are unpacked this many at a time.
const BLOCK: usize = 2048;

/// The lists that begin in the pages so far, from their levels.
pub struct Shapes {
    /// The definition levels from which there is an item, and at which it is not NULL.
    item_level: u32,
    value_level: u32,
    /// How many items come before each list, and whether it is not NULL. The first `served` are done with.
    starts: Vec<u64>,
    present: BooleanBufferBuilder,
    served: usize,
    items: u64,
}

impl Shapes {
    /// `leaf` has one repeated ancestor.
    pub fn new(leaf: &ColumnDescriptor) -> Self {
        let [item_level, value_level] =
            [leaf.repeated_ancestor_def_level(), leaf.max_def_level()].map(|level| level.unsigned_abs().into());
        Self { item_level, value_level, starts: Vec::new(), present: BooleanBufferBuilder::new(0), served: 0, items: 0 }
    }

    /// Takes the `count` levels of a page, and returns its number of items and their NULLs.
    pub fn add_page(&mut self, [repeats, levels]: [Bytes; 2], count: usize) -> Result<(usize, Option<NullBuffer>)> {
        self.starts.drain(..self.served);
        let present = self.present.finish();
        self.present.append_buffer(&present.slice(self.served, present.len() - self.served));
        self.served = 0;
        let width = self.value_level.ilog2() as usize + 1;
        // In most columns no list is empty and nothing is NULL, and then all levels are the highest.
        if count > 0 && is_constant(&levels, width, self.value_level, count) {
            self.add_full(&!&level_bits(&repeats, count)?)?;
            return Ok((count, None));
        }
        let (mut repeats, mut levels) = (Ids::of_width(repeats, 1), Ids::of_width(levels, width));
        let (mut some_repeats, mut some_levels, mut valid) = (Vec::new(), Vec::new(), BooleanBufferBuilder::new(0));
        for done in (0..count).step_by(BLOCK) {
            some_repeats.clear();
            some_levels.clear();
            repeats.read(BLOCK.min(count - done), &mut some_repeats)?;
            levels.read(some_repeats.len(), &mut some_levels)?;
            let is_sound = self.has_begun() || some_repeats[0] == 0;
            if !is_sound || widely(|| some_levels.iter().copied().fold(0, u32::max)) > self.value_level {
                return Err(invalid_levels());
            }
            widely(
                #[inline(always)]
                || self.add_levels(&some_repeats, &some_levels, &mut valid),
            );
        }
        Ok((valid.len(), if_any_null(valid)))
    }

    fn has_begun(&self) -> bool {
        self.items > 0 || !self.starts.is_empty()
    }

    /// Takes one or more items that are not NULL, each with whether it `begins` a list.
    fn add_full(&mut self, begins: &BooleanBuffer) -> Result<()> {
        if !self.has_begun() && !begins.value(0) {
            return Err(invalid_levels());
        }
        let before = self.starts.len();
        widely(
            #[inline(always)]
            || {
                for (word, bits) in (0..).zip(begins.bit_chunks().iter_padded()) {
                    add_places(&mut self.starts, self.items + word * 64, bits);
                }
            },
        );
        self.items += begins.len() as u64;
        self.present.append_n(self.starts.len() - before, true);
        Ok(())
    }

    /// Works on a bit for each level, 64 at a time.
    #[inline(always)]
    fn add_levels(&mut self, repeats: &[u32], levels: &[u32], valid: &mut BooleanBufferBuilder) {
        let (item_level, value_level) = (self.item_level, self.value_level);
        let is_full = levels.iter().copied().fold(value_level, u32::min) == value_level;
        let before = self.starts.len();
        for (repeats, levels) in repeats.chunks(64).zip(levels.chunks(64)) {
            if is_full {
                add_places(&mut self.starts, self.items, bits(repeats, |repeat| repeat == 0));
                self.items += repeats.len() as u64;
                continue;
            }
            let (mut starts, items) = (bits(repeats, |repeat| repeat == 0), bits(levels, |level| level >= item_level));
            append_chosen(&mut self.present, bits(levels, |level| level + 1 >= item_level), starts);
            append_chosen(valid, bits(levels, |level| level == value_level), items);
            // The count is known beforehand, so the loop has one exit.
            let first = self.starts.len();
            self.starts.resize(first + starts.count_ones() as usize, 0);
            for start in &mut self.starts[first..] {
                *start = self.items + u64::from((items & !starts & starts.wrapping_sub(1)).count_ones());
                starts &= starts.wrapping_sub(1);
            }
            self.items += u64::from(items.count_ones());
        }
        if is_full {
            self.present.append_n(self.starts.len() - before, true);
            valid.append_n(levels.len(), true);
        }
    }

    /// Where the next `rows` lists end, if the one after them has begun.
    fn end_of(&self, rows: usize) -> Option<u64> {
        self.starts.get(self.served + rows).copied()
    }

    /// The next `rows` lists, which have `items`.
    fn serve(&mut self, rows: usize, items: ArrayRef) -> Result<ArrayRef> {
        let lists = self.served..self.served + rows;
        let starts = self.starts.get(lists.clone()).ok_or_else(|| Cause::damaged("a column has too few lists"))?;
        let end = i32::try_from(items.len()).map_err(|_| Cause::damaged("a batch claims 2^31 items or more"))?;
        let (mut offsets, first) = (vec![end; rows + 1], starts.first().copied().unwrap_or(0));
        #[expect(clippy::cast_possible_truncation, reason = "no start is past the end")]
        widely(|| offsets.iter_mut().zip(starts).for_each(|(offset, start)| *offset = (start - first) as i32));
        let mut present = BooleanBufferBuilder::new(rows);
        present.append_packed_range(lists, self.present.as_slice());
        self.served += rows;
        let field = HiveType::item_field(items.data_type().clone());
        Ok(Arc::new(ListArray::try_new(field, OffsetBuffer::new(offsets.into()), items, if_any_null(present))?))
    }
}

fn invalid_levels() -> Cause {
    Cause::damaged("the levels of a list are invalid")
}

/// Appends `first` plus the place of each of `bits`. Eight are written at a time, which spares most of the branches.
#[inline(always)]
fn add_places(places: &mut Vec<u64>, first: u64, mut bits: u64) {
    let end = places.len() + bits.count_ones() as usize;
    while bits != 0 {
        let mut eight = [0; 8];
        for place in &mut eight {
            (*place, bits) = (first + u64::from(bits.trailing_zeros()), bits & bits.wrapping_sub(1));
        }
        places.extend_from_slice(&eight);
    }
    places.truncate(end);
}

/// A bit for each of up to 64 levels.
#[inline(always)]
fn bits(levels: &[u32], test: impl Fn(u32) -> bool) -> u64 {
    let bit = |bits, (at, &level)| bits | u64::from(test(level)) << at;
    match levels.first_chunk::<64>() {
        Some(all) => all.iter().enumerate().fold(0, bit),
        None => levels.iter().enumerate().fold(0, bit),
    }
}

/// Appends those of `bits` that are `chosen`.
#[inline(always)]
fn append_chosen(builder: &mut BooleanBufferBuilder, bits: u64, chosen: u64) {
    let (mut word, mut zeros) = (u64::MAX, chosen & !bits);
    while zeros != 0 {
        word ^= 1 << (chosen & ((1 << zeros.trailing_zeros()) - 1)).count_ones();
        zeros &= zeros - 1;
    }
    builder.append_word(word, chosen.count_ones() as usize);
}

fn if_any_null(mut valid: BooleanBufferBuilder) -> Option<NullBuffer> {
    Some(NullBuffer::new(valid.finish())).filter(|nulls| nulls.null_count() > 0)
}

pub struct Lists<V> {
    pub items: Flat<V>,
    /// How many items have been read.
    pub read: u64,
}

impl<V: Values> Decoder for Lists<V> {
    fn read(&mut self, rows: usize) -> Result<ArrayRef> {
        let mut pieces = Vec::new();
        loop {
            // A list may go on in the next page.
            let (end, in_pages) = self.items.shapes().map(|shapes| (shapes.end_of(rows), shapes.items))?;
            let count = end.unwrap_or(in_pages) - std::mem::replace(&mut self.read, end.unwrap_or(in_pages));
            if count > 0 {
                pieces.push(self.items.read(count.try_into().map_err(Cause::damaged)?)?);
            }
            if end.is_some() || !self.items.has_more_pages() {
                break;
            }
            self.items.next_page()?;
        }
        let items = match &pieces[..] {
            [] => self.items.read(0)?,
            [only] => Arc::clone(only),
            _ => concat(&Vec::from_iter(pieces.iter().map(AsRef::as_ref)))?,
        };
        self.items.shapes()?.serve(rows, items)
    }
}

/// The keys and the values, each as [`Lists`].
pub struct Maps(pub [Box<dyn Decoder>; 2]);

impl Decoder for Maps {
    fn read(&mut self, rows: usize) -> Result<ArrayRef> {
        let (keys, values) = (self.0[0].read(rows)?, self.0[1].read(rows)?);
        let (keys, values) = (keys.as_list::<i32>(), values.as_list::<i32>());
        if keys.value_offsets() != values.value_offsets() {
            return Err(Cause::damaged("the keys and the values of a map differ in number"));
        }
        let (key, value) = (keys.value_type(), values.value_type());
        let columns = vec![Arc::clone(keys.values()), Arc::clone(values.values())];
        let entries = StructArray::try_new(HiveType::entry_fields(key.clone(), value.clone()), columns, None)?;
        let (field, offsets) = (HiveType::entries_field(key, value), keys.offsets().clone());
        Ok(Arc::new(MapArray::try_new(field, offsets, entries, keys.nulls().cloned(), false)?))
    }
}
