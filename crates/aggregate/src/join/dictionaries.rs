//! Strings that a join gives as dictionaries. Each row then costs four bytes, and a grouping need not hash it.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, DictionaryArray, UInt32Array};
use arrow::error::Result;
use skep_dictionary::BytesDictionary;

use super::{Join, JoinColumn};
use crate::chunk::{BATCH_ROWS, Chunk, expand, ranges};

/// A held column with more values, or with more bytes of them, stays as it is.
const MOST_VALUES: usize = 1 << 14;
const MOST_BYTES: usize = 2 << 20;

/// The columns of the output that may be dictionaries.
#[derive(Default)]
pub(super) struct Dictionaries(Vec<JoinColumn>);

impl Dictionaries {
    /// Those of `columns` that `join` does not compare.
    pub fn new(join: &Join, columns: impl IntoIterator<Item = JoinColumn>) -> Self {
        let is_compared = |wanted: &JoinColumn| {
            matches!(*wanted, JoinColumn::Input { side: 1, column } if join.sides[1].keys.contains(&column))
                || join.condition.as_ref().is_some_and(|condition| condition.columns.contains(wanted))
        };
        Self(columns.into_iter().filter(|column| !is_compared(column)).collect())
    }

    /// Makes dictionaries of the held side's columns that have few values.
    pub fn encode(&self, held: &mut Chunk) -> Result<()> {
        for (column, values) in held.columns.iter_mut().enumerate() {
            if self.0.contains(&JoinColumn::Input { side: 0, column })
                && let Some(dictionary) = of_few_values(values)?
            {
                *values = dictionary;
            }
        }
        Ok(())
    }

    /// Rows of the streaming side, with no dictionaries but these.
    pub fn kept_in(&self, rows: Chunk) -> Result<Chunk> {
        let Chunk { rows, columns } = rows.with_known_dictionaries()?;
        let columns = columns.into_iter().enumerate().map(|(column, values)| {
            if self.0.contains(&JoinColumn::Input { side: 1, column }) { Ok(values) } else { expand(&values) }
        });
        Ok(Chunk { rows, columns: columns.collect::<Result<_>>()? })
    }
}

fn of_few_values(column: &ArrayRef) -> Result<Option<ArrayRef>> {
    let Some(strings) = column.as_string_view_opt().filter(|strings| strings.null_count() < strings.len()) else {
        return Ok(None);
    };
    let (mut dictionary, mut ids) = (BytesDictionary::new(), Vec::new());
    for rows in ranges(strings.len(), BATCH_ROWS / 8) {
        dictionary.intern_rows(&strings.slice(rows.start, rows.len()), 0, &mut ids);
        if dictionary.len() > MOST_VALUES || dictionary.memory_size() > MOST_BYTES {
            return Ok(None);
        }
    }
    let (keys, values) = (UInt32Array::new(ids.into(), strings.nulls().cloned()), dictionary.into_array());
    Ok(Some(Arc::new(DictionaryArray::try_new(keys, Arc::new(values.to_string_view()?))?)))
}
