//! The form in which rows go from one task to another.
//!
//! Strings lose their views, since a view would take its whole block of text along. Two columns are added: the attempt
//! that sent the row, and a report. A row with a report has nothing else, and is passed on until the driver has it.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, LargeBinaryArray, RecordBatch, UInt64Array, new_null_array};
use arrow::compute::{cast, filter_record_batch, is_null};
use arrow::datatypes::{DataType, Field, FieldRef, Schema, SchemaRef, UInt64Type};
use parking_lot::Mutex;

use super::{Batches, Exchange};
use crate::Result;
use crate::batches::batch_of;

/// Tells one attempt at a task from all that may have given other rows.
pub(super) type Attempt = u64;

/// The rows that have come from each attempt.
pub(super) type Tally = BTreeMap<Attempt, u64>;

pub(super) fn schema(rows: &Schema) -> SchemaRef {
    let own = [DataType::UInt64, DataType::LargeBinary];
    let types = rows.fields().iter().map(|field| without_views(field.data_type())).chain(own);
    Arc::new(Schema::new(Vec::from_iter(
        types.enumerate().map(|(index, ty)| Field::new(format!("c{index}"), ty, true)),
    )))
}

fn without_views(ty: &DataType) -> DataType {
    let inner = |field: &FieldRef| Arc::new(field.as_ref().clone().with_data_type(without_views(field.data_type())));
    match ty {
        DataType::Utf8View => DataType::LargeUtf8,
        DataType::BinaryView => DataType::LargeBinary,
        DataType::List(element) => DataType::List(inner(element)),
        DataType::LargeList(element) => DataType::LargeList(inner(element)),
        DataType::Map(entries, is_sorted) => DataType::Map(inner(entries), *is_sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(inner).collect()),
        other => other.clone(),
    }
}

fn converted(batch: &RecordBatch, schema: &Schema) -> Result<Vec<ArrayRef>> {
    batch.columns().iter().zip(schema.fields()).map(|(column, field)| Ok(cast(column, field.data_type())?)).collect()
}

pub(super) fn pack_rows(wire: &SchemaRef, batch: &RecordBatch, attempt: Attempt) -> Result<RecordBatch> {
    let (mut columns, rows) = (converted(batch, wire)?, batch.num_rows());
    columns.push(Arc::new(UInt64Array::from_value(attempt, rows)));
    columns.push(new_null_array(&DataType::LargeBinary, rows));
    Ok(RecordBatch::try_new(Arc::clone(wire), columns)?)
}

pub(super) fn pack_report(wire: &SchemaRef, report: &[u8]) -> Result<RecordBatch> {
    let mut columns: Vec<_> = wire.fields().iter().map(|field| new_null_array(field.data_type(), 1)).collect();
    columns[wire.fields().len() - 1] = Arc::new(LargeBinaryArray::from_vec(vec![report]));
    Ok(RecordBatch::try_new(Arc::clone(wire), columns)?)
}

/// Where a task, or the driver, gets the rows of a stage.
pub(crate) struct Inbox {
    pub(super) exchange: Exchange,
    schema: SchemaRef,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    batches: Option<Batches>,
    tally: Tally,
    reports: Vec<Vec<u8>>,
}

impl Inbox {
    /// It gives the first columns of what it gets, as `schema`.
    pub(super) fn new(exchange: Exchange, schema: SchemaRef) -> Self {
        Self { exchange, schema, state: Mutex::default() }
    }

    pub(super) fn connect(&self, batches: Batches) {
        *self.state.lock() = State { batches: Some(batches), ..State::default() };
    }

    /// The next rows, which may be none.
    pub fn next(&self) -> Result<Option<RecordBatch>> {
        let Some(batch) = self.state.lock().next()? else { return Ok(None) };
        Ok(Some(batch_of(&self.schema, converted(&batch, &self.schema)?, batch.num_rows())?))
    }

    /// Reads to the end, which a LIMIT may not have done, and says what has come.
    pub(super) fn finish(&self) -> Result<Tally> {
        let mut state = self.state.lock();
        while state.next()?.is_some() {}
        Ok(std::mem::take(&mut state.tally))
    }

    pub(super) fn take_reports(&self) -> Vec<Vec<u8>> {
        std::mem::take(&mut self.state.lock().reports)
    }
}

impl State {
    fn next(&mut self) -> Result<Option<RecordBatch>> {
        let Some(mut batch) = self.batches.as_mut().and_then(Iterator::next).transpose()? else {
            self.batches = None;
            return Ok(None);
        };
        let last = batch.num_columns() - 1;
        let reports = Arc::clone(batch.column(last));
        if reports.null_count() < reports.len() {
            self.reports.extend(reports.as_binary::<i64>().iter().flatten().map(<[u8]>::to_vec));
            batch = filter_record_batch(&batch, &is_null(&reports)?)?;
        }
        for run in batch.column(last - 1).as_primitive::<UInt64Type>().values().chunk_by(|one, next| one == next) {
            *self.tally.entry(run[0]).or_default() += run.len() as u64;
        }
        Ok(Some(batch))
    }
}
