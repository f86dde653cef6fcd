//! Decodes lists and maps whose items are not nested. The items of a leaf are read as a [`Flat`] column's rows are.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::compute::concat;
use bytes::Bytes;
use parquet::schema::types::ColumnDescriptor;
use skep_types::HiveType;
use skep_types::read::Cause;

use super::flat::Flat;
use super::hybrid::Ids;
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
    present: Vec<bool>,
    served: usize,
    items: u64,
}

impl Shapes {
    /// `leaf` has one repeated ancestor.
    pub fn new(leaf: &ColumnDescriptor) -> Self {
        let [item_level, value_level] =
            [leaf.repeated_ancestor_def_level(), leaf.max_def_level()].map(|level| level.unsigned_abs().into());
        Self { item_level, value_level, starts: Vec::new(), present: Vec::new(), served: 0, items: 0 }
    }

    /// Takes the `count` levels of a page, and returns its number of items and their NULLs.
    pub fn add_page(&mut self, [repeats, levels]: [Bytes; 2], count: usize) -> Result<(usize, Option<NullBuffer>)> {
        self.starts.drain(..self.served);
        self.present.drain(..std::mem::take(&mut self.served));
        let width = self.value_level.ilog2() as usize + 1;
        let (mut repeats, mut levels) = (Ids::of_width(repeats, 1), Ids::of_width(levels, width));
        let (mut some_repeats, mut some_levels, mut valid) = (Vec::new(), Vec::new(), Vec::new());
        for done in (0..count).step_by(BLOCK) {
            some_repeats.clear();
            some_levels.clear();
            repeats.read(BLOCK.min(count - done), &mut some_repeats)?;
            levels.read(some_repeats.len(), &mut some_levels)?;
            let is_sound = self.items > 0 || !self.starts.is_empty() || some_repeats[0] == 0;
            if !is_sound || some_levels.iter().fold(0, |highest, &level| level.max(highest)) > self.value_level {
                return Err(Cause::damaged("the levels of a list are invalid"));
            }
            self.add_levels(&some_repeats, &some_levels, &mut valid);
        }
        let has_nulls = !valid.iter().fold(true, |all, &one| all & one);
        Ok((valid.len(), has_nulls.then(|| BooleanBuffer::collect_bool(valid.len(), |item| valid[item]).into())))
    }

    /// Each level is written to the next free place, which it keeps only if it counts there. That spares two branches.
    fn add_levels(&mut self, repeats: &[u32], levels: &[u32], valid: &mut Vec<bool>) {
        let (mut starts, mut present, mut values) = ([0_u16; BLOCK], [false; BLOCK], [false; BLOCK]);
        let (mut lists, mut items) = (0, 0_u16);
        for (&repeat, &level) in repeats.iter().zip(levels) {
            (starts[lists % BLOCK], present[lists % BLOCK]) = (items, level + 1 >= self.item_level);
            values[usize::from(items) % BLOCK] = level == self.value_level;
            lists += usize::from(repeat == 0);
            items += u16::from(level >= self.item_level);
        }
        self.starts.extend(starts[..lists].iter().map(|&start| self.items + u64::from(start)));
        self.present.extend_from_slice(&present[..lists]);
        valid.extend_from_slice(&values[..usize::from(items)]);
        self.items += u64::from(items);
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
        #[expect(clippy::cast_possible_truncation, reason = "no start is past the end")]
        let offsets = starts.iter().map(|start| (start - starts[0]) as i32).chain([end]).collect();
        let present = &self.present[lists];
        let nulls = NullBuffer::new(BooleanBuffer::collect_bool(rows, |row| present[row]));
        self.served += rows;
        let (field, nulls) =
            (HiveType::item_field(items.data_type().clone()), Some(nulls).filter(|n| n.null_count() > 0));
        Ok(Arc::new(ListArray::try_new(field, OffsetBuffer::new(offsets), items, nulls)?))
    }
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
