//! From key columns to rows of words, from one table's words to another's, and back to columns.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, Int64Array, NullArray, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::take;
use arrow::datatypes::{DataType, Int64Type};
use arrow::error::{ArrowError, Result};

use super::hash::WordHasher;
use super::layout::Lookup;
use super::physical::{from_bytes, from_words};
use super::text::{SharedValues, TextIds};
use super::{BitField, Layout, fixed_bits, to_words};
use crate::chunk::expand;
use crate::values::row_converter;

/// The words of this many rows stay in cache while one column after another is written into them.
pub(crate) const STRIDE_ROWS: usize = 2048;

/// Three ids to a word.
const SHARED_ID_BITS: u32 = 21;

/// With fewer groups than this, the ids of a table's strings fit in their fields.
pub(crate) const MOST_SHARED_GROUPS: usize = 1 << (SHARED_ID_BITS - 1);

enum Coding {
    Number {
        words: Vec<BitField>,
        null: BitField,
    },
    /// An index of [`KeyCodec::texts`].
    Text(usize),
}

/// What all tables with the same keys have in common.
pub(crate) struct KeyCodec {
    columns: Vec<(DataType, Coding)>,
    texts: Vec<(BitField, SharedValues)>,
    width: usize,
}

impl KeyCodec {
    /// For tables that will be merged. Each must be given up before it has [`MOST_SHARED_GROUPS`].
    pub fn shared(types: &[DataType]) -> Result<Arc<Self>> {
        Self::new(types, SHARED_ID_BITS, SharedValues::default)
    }

    /// For one table.
    pub fn unshared(types: &[DataType]) -> Result<Arc<Self>> {
        Self::new(types, 32, SharedValues::none)
    }

    fn new(types: &[DataType], id_bits: u32, shared_values: fn() -> SharedValues) -> Result<Arc<Self>> {
        // Refuses a type that has no equality.
        row_converter(types)?;
        let (mut layout, mut texts) = (Layout::default(), Vec::new());
        let mut coding = |data_type: &DataType| match fixed_bits(data_type) {
            Some(bits) => {
                let words = (0..bits.div_ceil(64)).map(|_| layout.add(bits.min(64))).collect();
                Coding::Number { words, null: layout.add(1) }
            }
            None => {
                texts.push((layout.add(id_bits), shared_values()));
                Coding::Text(texts.len() - 1)
            }
        };
        let columns = types.iter().map(|data_type| (data_type.clone(), coding(data_type))).collect();
        Ok(Arc::new(Self { columns, texts, width: layout.width() }))
    }

    fn fields(&self) -> impl Iterator<Item = BitField> {
        self.columns.iter().flat_map(|(_, coding)| match coding {
            Coding::Number { words, null } => words.iter().copied().chain([*null]),
            &Coding::Text(text) => [].iter().copied().chain([self.texts[text].0]),
        })
    }

    /// The types of the columns of [`ExportedKeys`].
    pub fn exported_types(&self) -> Vec<DataType> {
        [vec![DataType::Int64; self.fields().count()], vec![DataType::BinaryView; self.texts.len()]].concat()
    }
}

/// Encodes the keys of one table.
pub(crate) struct KeyEncoder {
    codec: Arc<KeyCodec>,
    texts: Vec<TextIds>,
    ids: Vec<u32>,
}

impl KeyEncoder {
    pub fn new(codec: Arc<KeyCodec>) -> Self {
        Self { texts: codec.texts.iter().map(|_| TextIds::default()).collect(), codec, ids: Vec::new() }
    }

    /// For the table that follows this one, and that will be [exported](Self::export) too.
    pub fn successor(&self) -> Self {
        Self { texts: self.texts.iter().map(TextIds::successor).collect(), ..Self::new(Arc::clone(&self.codec)) }
    }

    /// Words per row.
    pub fn width(&self) -> usize {
        self.codec.width
    }

    pub fn memory_size(&self) -> usize {
        self.texts.iter().map(TextIds::memory_size).sum()
    }

    /// Replaces `keys` by the words of each row.
    pub fn encode(&mut self, columns: &[ArrayRef], rows: usize, keys: &mut Vec<u64>) -> Result<()> {
        let width = self.codec.width;
        keys.clear();
        keys.resize(rows * width, 0);
        let mut known = Vec::new();
        for ((data_type, coding), column) in self.codec.columns.iter().zip(columns) {
            match coding {
                Coding::Number { words, null } => {
                    let column = expand(column)?;
                    for (field, values) in words.iter().zip(to_words(&column)?) {
                        field.write(keys, width, values.iter().copied());
                    }
                    if let Some(nulls) = column.nulls().filter(|nulls| nulls.null_count() > 0) {
                        null.write(keys, width, nulls.iter().map(|valid| u64::from(!valid)));
                    }
                }
                &Coding::Text(text) => {
                    let values = column.as_any_dictionary_opt().map_or(column, |dictionary| dictionary.values());
                    if *data_type == DataType::Utf8View && values.data_type() != data_type {
                        return Err(ArrowError::InvalidArgumentError(format!(
                            "a key of strings came as {}",
                            values.data_type()
                        )));
                    }
                    let (field, shared) = &self.codec.texts[text];
                    if self.texts[text].known(column, *field).is_some() {
                        known.push((text, column));
                    } else {
                        self.texts[text].encode(shared, column, &mut self.ids)?;
                        field.write(keys, width, self.ids.iter().map(|&id| id.into()));
                    }
                }
            }
        }
        let known =
            known.into_iter().filter_map(|(text, column)| self.texts[text].known(column, self.codec.texts[text].0));
        Lookup::write_all(&known.collect::<Vec<_>>(), keys, width);
        Ok(())
    }

    /// The keys of this table for others, and a hash of each on which all tables agree.
    pub fn export(self, mut keys: Vec<u64>, level: u32) -> Result<(ExportedKeys, Vec<u64>)> {
        let (width, hasher) = (self.codec.width, WordHasher::for_level(level));
        let mut locals = Vec::new();
        for (text, (field, shared)) in self.texts.into_iter().zip(&self.codec.texts) {
            let values = text.into_local()?;
            if values.is_empty() {
                locals.push(None);
                continue;
            }
            let positions = positions_from(field.read_ids(&keys, width), shared.first_local());
            let hashes = hasher.hash_bytes(&values);
            for (key, position) in keys.chunks_exact_mut(width).zip(&positions) {
                position.into_iter().for_each(|position| field.set(key, hashes[position as usize] >> 32));
            }
            locals.push(Some((values, positions)));
        }
        let hashes = keys.chunks_exact(width).map(|key| hasher.hash(key)).collect();
        // The importer fills these fields, and zeros take no memory until then.
        for ((field, _), local) in self.codec.texts.iter().zip(&locals) {
            let rows = keys.chunks_exact_mut(width).zip(local.iter().flat_map(|(_, positions)| positions));
            rows.filter(|(_, position)| position.is_some()).for_each(|(key, _)| field.set(key, 0));
        }
        Ok((ExportedKeys { codec: self.codec, keys, locals }, hashes))
    }

    /// Replaces `keys` by this table's words for what another exported.
    pub fn import(&mut self, columns: &[ArrayRef], rows: usize, keys: &mut Vec<u64>) {
        let (width, (fields, locals)) = (self.codec.width, columns.split_at(columns.len() - self.texts.len()));
        keys.clear();
        keys.resize(rows * width, 0);
        for (field, column) in self.codec.fields().zip(fields) {
            field.write(
                keys,
                width,
                column.as_primitive::<Int64Type>().values().iter().map(|value| value.cast_unsigned()),
            );
        }
        for ((text, (field, shared)), column) in self.texts.iter_mut().zip(&self.codec.texts).zip(locals) {
            let Some(values) = column.as_binary_view_opt() else { continue };
            text.adopt(shared, values, &mut self.ids);
            let mut set = |(row, &id): (usize, &u32)| field.set(&mut keys[row * width..], id.into());
            match values.nulls() {
                Some(nulls) => nulls.valid_indices().zip(&self.ids).for_each(&mut set),
                None => self.ids.iter().enumerate().for_each(&mut set),
            }
        }
    }

    pub fn into_decoder(self) -> Result<KeyDecoder> {
        let text_types = self.codec.columns.iter().filter(|(_, coding)| matches!(coding, Coding::Text(_)));
        let texts = self.texts.into_iter().zip(&self.codec.texts).zip(text_types);
        let values = texts.map(|((text, (_, shared)), (data_type, _))| {
            // SAFETY: the values are those of columns that `encode` took, which checks their type.
            unsafe { from_bytes(data_type, text.into_values(shared)?) }
        });
        Ok(KeyDecoder { values: values.collect::<Result<_>>()?, codec: self.codec })
    }
}

/// Keys in a form that any table of their codec can [`import`](KeyEncoder::import).
pub(crate) struct ExportedKeys {
    codec: Arc<KeyCodec>,
    keys: Vec<u64>,
    /// For each text column that has local values: those, and each key's position among them.
    locals: Vec<Option<(BinaryViewArray, UInt32Array)>>,
}

impl ExportedKeys {
    /// For some of the keys, a column for each field, then one for each text column's local values.
    pub fn take(&self, rows: &UInt32Array) -> Result<Vec<ArrayRef>> {
        let width = self.codec.width;
        // Word after word.
        let mut keys = vec![0; rows.len() * width];
        for word in 0..width {
            let own = keys[word * rows.len()..].iter_mut().zip(rows.values());
            own.for_each(|(value, &row)| *value = self.keys[row as usize * width + word]);
        }
        let fields = self.codec.fields().map(|field| {
            let words = keys[field.word * rows.len()..][..rows.len()].iter();
            Ok(Arc::new(Int64Array::from(skep_simd::map(words, move |&word| field.of(word).cast_signed()))) as ArrayRef)
        });
        let locals = self.locals.iter().map(|local| match local {
            Some((values, positions)) => take(values, &take(positions, rows, None)?, None),
            None => Ok(Arc::new(NullArray::new(rows.len())) as ArrayRef),
        });
        fields.chain(locals).collect()
    }
}

/// Each id less `first`, or NULL where it is lower.
fn positions_from(mut ids: Vec<u32>, first: u32) -> UInt32Array {
    let any_lower = ids.iter().fold(false, |any, &id| any | (id < first));
    let nulls = any_lower.then(|| BooleanBuffer::collect_bool(ids.len(), |row| ids[row] >= first).into());
    ids.iter_mut().for_each(|id| *id = id.saturating_sub(first));
    UInt32Array::new(ids.into(), nulls)
}

/// Turns the words of a finished table back into columns.
pub(crate) struct KeyDecoder {
    codec: Arc<KeyCodec>,
    /// For each text column, the value of each id from one on.
    values: Vec<ArrayRef>,
}

impl KeyDecoder {
    pub fn decode(&self, keys: &[u64]) -> Result<Vec<ArrayRef>> {
        let width = self.codec.width;
        let column = |(data_type, coding): &(DataType, Coding)| match coding {
            Coding::Number { words, null } => {
                let any_null = null.read(keys, width).any(|null| null == 1);
                let nulls = any_null.then(|| null.read(keys, width).map(|null| null == 0).collect::<NullBuffer>());
                from_words(data_type, words.iter().map(|field| field.read(keys, width).collect()).collect(), nulls)
            }
            &Coding::Text(text) => {
                take(&self.values[text], &positions_from(self.codec.texts[text].0.read_ids(keys, width), 1), None)
            }
        };
        self.codec.columns.iter().map(column).collect()
    }
}
