//! Puts nested arrays together in the layouts of `HiveType::arrow`.

use std::num::TryFromIntError;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, ListArray, MapArray, NullBufferBuilder, StructArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::nullif;
use skep_types::{Column, HiveType};

use crate::{Error, Result};

/// Where the items of one row of a list or a map lie among its values.
#[inline]
pub(crate) fn items(offsets: &[i32], row: usize) -> Range<usize> {
    offsets[row].cast_unsigned() as usize..offsets[row + 1].cast_unsigned() as usize
}

fn too_many(_: TryFromIntError) -> Error {
    Error::Value("the arrays of one batch of rows hold more than 2 billion items".into())
}

/// The bounds of a column of lists or maps, whose items are collected elsewhere.
pub(crate) struct Lists {
    offsets: Vec<i32>,
    nulls: NullBufferBuilder,
}

impl Default for Lists {
    fn default() -> Self {
        Self { offsets: vec![0], nulls: NullBufferBuilder::new(0) }
    }
}

impl Lists {
    /// `rows` lists of `length` items each.
    pub(crate) fn even(rows: usize, length: usize) -> Result<Self> {
        let step = i32::try_from(rows * length).and(i32::try_from(length)).map_err(too_many)?;
        Ok(Self {
            offsets: (0..=rows).zip(0..).map(|(_, row)| row * step).collect(),
            nulls: NullBufferBuilder::new_with_len(rows),
        })
    }

    /// Ends a list, or a NULL, now that there are `items` items in all.
    #[inline]
    pub(crate) fn end(&mut self, items: usize, valid: bool) -> Result<()> {
        self.offsets.push(items.try_into().map_err(too_many)?);
        self.nulls.append(valid);
        Ok(())
    }

    pub(crate) fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The items of each list, and whether it is not NULL.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Range<usize>, bool)> {
        (0..self.len()).map(|row| (items(&self.offsets, row), self.nulls.is_valid(row)))
    }

    pub(crate) fn finish(mut self, items: ArrayRef) -> ArrayRef {
        let field = HiveType::item_field(items.data_type().clone());
        Arc::new(ListArray::new(field, OffsetBuffer::new(self.offsets.into()), items, self.nulls.finish()))
    }

    pub(super) fn finish_map(mut self, keys: ArrayRef, values: ArrayRef) -> Result<ArrayRef> {
        let (key, value) = (keys.data_type().clone(), values.data_type().clone());
        let entries =
            StructArray::try_new(HiveType::entry_fields(key.clone(), value.clone()), vec![keys, values], None)?;
        let (offsets, nulls) = (OffsetBuffer::new(self.offsets.into()), self.nulls.finish());
        Ok(Arc::new(MapArray::try_new(HiveType::entries_field(key, value), offsets, entries, nulls, false)?))
    }
}

/// A column of `rows` structs, none of them NULL.
pub(crate) fn struct_of(columns: &[Column], fields: Vec<ArrayRef>, rows: usize) -> Result<ArrayRef> {
    Ok(Arc::new(StructArray::try_new_with_length(columns.iter().map(Column::field).collect(), fields, None, rows)?))
}

/// A struct's field, NULL also where the struct is.
pub(crate) fn with_nulls(field: &ArrayRef, nulls: Option<&NullBuffer>) -> Result<ArrayRef> {
    match nulls {
        Some(nulls) if nulls.null_count() > 0 && !field.data_type().is_null() => {
            Ok(nullif(field, &BooleanArray::new(!nulls.inner(), None))?)
        }
        _ => Ok(Arc::clone(field)),
    }
}
