//! Computes an expression of a dictionary column once for each entry.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, StringViewArray, UInt32Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{concat, take};
use arrow::datatypes::{DataType, SchemaRef, UInt32Type};
use datafusion::common::DFSchema;
use datafusion::error::Result;
use datafusion::logical_expr::Expr;
use datafusion::physical_expr::PhysicalExpr;
use parking_lot::Mutex;
use skep_simd::widely;

use crate::execute::physical_expr;

/// Fewer rows than this are likely all that there are.
const LEAST_ROWS: usize = 4096;

/// No operator's memory counts the answers for a dictionary, so larger ones are not kept.
const MOST_ANSWER_BYTES: usize = 4 << 20;

/// The size of the answers is checked after each so many.
const PIECE_ROWS: usize = 4096;

/// The position of the one column, of strings, from which `expr` computes its value.
pub(super) fn sole_column(expr: &Expr, input: &DFSchema) -> Option<usize> {
    let columns = Vec::from_iter(expr.column_refs());
    let [column] = columns[..] else { return None };
    let index = input.maybe_index_of_column(column).filter(|_| !expr.is_volatile() && expr.try_as_col().is_none())?;
    (input.field(index).data_type() == &DataType::Utf8View).then_some(index)
}

/// An expression of one column of strings, which may come as a dictionary.
#[derive(Debug)]
pub(super) struct OfEntries {
    column: usize,
    /// Whether NULL is as good as false.
    is_condition: bool,
    /// Over that column alone.
    expr: Arc<dyn PhysicalExpr>,
    schema: SchemaRef,
    /// The dictionaries that are still being read, each by a thread of its own.
    met: Mutex<Vec<Met>>,
}

#[derive(Debug)]
struct Met {
    entries: Weak<dyn Array>,
    rows: usize,
    answers: Option<Answers>,
}

/// For each entry, and then for NULL.
#[derive(Debug)]
enum Answers {
    Values(ArrayRef),
    Truths(Vec<bool>),
    /// They are too large, or one is an error. An entry that no row has must not make the query fail, so rows decide.
    Failed,
}

impl OfEntries {
    pub fn new(expr: &Expr, input: &DFSchema, is_condition: bool) -> Result<Option<Self>> {
        let Some(column) = sole_column(expr, input) else { return Ok(None) };
        let (table, field) = input.qualified_field(column);
        let field = Arc::new(field.as_ref().clone().with_nullable(true));
        let alone = DFSchema::new_with_metadata(vec![(table.cloned(), field)], HashMap::new())?;
        Ok(Some(Self {
            column,
            is_condition,
            expr: physical_expr(expr, &alone)?,
            schema: Arc::clone(alone.inner()),
            met: Mutex::default(),
        }))
    }

    /// `None` if the column is no dictionary in this batch.
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<Option<ArrayRef>> {
        let Some(column) = batch.column(self.column).as_dictionary_opt::<UInt32Type>() else { return Ok(None) };
        let (entries, mut keys) = (column.values(), column.keys().clone());
        let mut met = self.take_met(entries);
        met.rows += keys.len();
        // It pays once the rows so far would have cost about as much, as more are likely to come.
        if met.answers.is_none() && met.rows >= entries.len() / 2 && met.rows >= LEAST_ROWS.min(2 * entries.len()) {
            met.answers = Some(self.answers(entries).unwrap_or(Answers::Failed));
        }
        if keys.null_count() > 0 {
            let null = u32::try_from(entries.len()).unwrap_or(u32::MAX);
            keys = UInt32Array::from_iter_values(keys.iter().map(|key| key.unwrap_or(null)));
        }
        let answer = match &met.answers {
            Some(Answers::Values(values)) => take(values, &keys, None)?,
            Some(Answers::Truths(truths)) => Arc::new(BooleanArray::new(look_up(truths, keys.values()), None)),
            Some(Answers::Failed) | None => self.of(take(entries, column.keys(), None)?)?,
        };
        self.met.lock().push(met);
        Ok(Some(answer))
    }

    fn take_met(&self, entries: &ArrayRef) -> Met {
        let (mut all, entries) = (self.met.lock(), Arc::downgrade(entries));
        all.retain(|met| met.entries.strong_count() > 0);
        let known = all.iter().position(|met| met.entries.ptr_eq(&entries));
        known.map_or(Met { entries, rows: 0, answers: None }, |index| all.swap_remove(index))
    }

    fn answers(&self, entries: &ArrayRef) -> Result<Answers> {
        let (mut pieces, mut bytes) = (Vec::new(), 0);
        for start in (0..entries.len()).step_by(PIECE_ROWS) {
            let piece = self.of(entries.slice(start, PIECE_ROWS.min(entries.len() - start)))?;
            bytes += piece.as_string_view_opt().map_or_else(|| piece.get_array_memory_size(), held_bytes);
            if bytes > MOST_ANSWER_BYTES {
                return Ok(Answers::Failed);
            }
            pieces.push(piece);
        }
        pieces.push(self.of(Arc::new(StringViewArray::new_null(1)))?);
        let answers = concat(&Vec::from_iter(pieces.iter().map(AsRef::as_ref)))?;
        Ok(match answers.as_boolean_opt() {
            Some(truths) if self.is_condition || truths.null_count() == 0 => {
                Answers::Truths(truths.iter().map(|truth| truth == Some(true)).collect())
            }
            _ => Answers::Values(answers),
        })
    }

    fn of(&self, strings: ArrayRef) -> Result<ArrayRef> {
        let batch = RecordBatch::try_new(Arc::clone(&self.schema), vec![strings])?;
        self.expr.evaluate(&batch)?.into_array(batch.num_rows())
    }
}

/// Unlike the size of the buffers, which may be the whole dictionary's.
fn held_bytes(strings: &StringViewArray) -> usize {
    strings.total_buffer_bytes_used() + strings.views().inner().len()
}

/// The truth of each row's entry.
fn look_up(truths: &[bool], keys: &[u32]) -> BooleanBuffer {
    if truths.len() > 32 {
        return BooleanBuffer::collect_bool(keys.len(), |row| truths[keys[row] as usize]);
    }
    let bits = truths.iter().rfold(0, |bits, &truth| bits * 2 + u32::from(truth));
    let word = |keys: &[u32; 64]| (0..64).fold(0, |word, at| word | u64::from(bits.wrapping_shr(keys[at]) & 1) << at);
    let (chunks, rest) = keys.as_chunks();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    let words = chunks.iter().chain([&last]).map(|keys| widely(|| word(keys)).to_le());
    BooleanBuffer::new(words.collect(), 0, keys.len())
}
