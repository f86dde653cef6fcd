//! Keys of any types as a few 64-bit words per row, equal exactly when the keys are.
//!
//! A number is its bits and a bit for NULL. A string, or a nested value in Arrow's row format, is an id.

mod encoder;
mod hash;
mod layout;
mod physical;
mod recall;
mod table;
mod text;

use arrow::array::{Array, ArrayRef};
use arrow::datatypes::DataType;
use arrow::error::Result;
use skep_dictionary::{BytesDictionary, spread};

pub(crate) use self::encoder::{KeyCodec, KeyEncoder, MOST_SHARED_GROUPS, STRIDE_ROWS};
pub(crate) use self::hash::hash_rows;
pub(crate) use self::layout::{BitField, Layout};
pub(crate) use self::physical::{as_bytes, fixed_bits, to_words};
pub(crate) use self::recall::Recall;
pub(crate) use self::table::KeyTable;
use crate::chunk::{ranges, slice_all};
use crate::values::narrow;

/// The group of each row, and the number of groups. Quicker than a [`Grouper`] where there are no more rows to come.
pub(crate) fn group_once(columns: &[ArrayRef], rows: usize) -> Result<(Vec<u32>, usize)> {
    let mut groups = Vec::with_capacity(rows);
    if let [column] = columns
        && fixed_bits(column.data_type()).is_none()
    {
        // NULL takes the number after the last value's.
        let (mut values, bytes) = (BytesDictionary::new(), as_bytes(column)?);
        values.intern(&bytes, &mut groups);
        spread(&mut groups, bytes.nulls(), narrow(values.len()));
        return Ok((groups, values.len() + usize::from(bytes.null_count() > 0)));
    }
    let mut grouper = Grouper::new(&columns.iter().map(|column| column.data_type().clone()).collect::<Vec<_>>())?;
    grouper.group(columns, rows, &mut groups)?;
    Ok((groups, grouper.len()))
}

/// Numbers the distinct rows of some columns, in order of first appearance.
pub(crate) struct Grouper {
    encoder: KeyEncoder,
    table: KeyTable,
    words: Vec<u64>,
    /// Only once enough rows have come to repay its memory.
    recall: Option<Recall>,
    rows: usize,
}

impl Grouper {
    pub fn new(types: &[DataType]) -> Result<Self> {
        let encoder = KeyEncoder::new(KeyCodec::unshared(types)?);
        Ok(Self { table: KeyTable::new(encoder.width()), encoder, words: Vec::new(), recall: None, rows: 0 })
    }

    /// Appends the group of each row.
    pub fn group(&mut self, columns: &[ArrayRef], rows: usize, groups: &mut Vec<u32>) -> Result<()> {
        self.rows += rows;
        if self.rows >= Recall::LEAST_ROWS {
            self.recall.get_or_insert_default();
        }
        let mut look_up = |columns: &[ArrayRef], rows, groups: &mut Vec<u32>| {
            self.encoder.encode(columns, rows, &mut self.words).map(|()| self.table.intern(&self.words, groups))
        };
        for rows in ranges(rows, STRIDE_ROWS) {
            let columns = slice_all(columns, rows.clone());
            match &mut self.recall {
                Some(recall) => recall.find(&columns, rows.len(), groups, &mut look_up)?,
                None => look_up(&columns, rows.len(), groups)?,
            }
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn memory_size(&self) -> usize {
        self.encoder.memory_size() + self.table.memory_size() + self.recall.as_ref().map_or(0, Recall::memory_size)
    }

    /// The key of each group.
    pub fn into_keys(self) -> Result<Vec<ArrayRef>> {
        self.encoder.into_decoder()?.decode(self.table.keys())
    }
}
