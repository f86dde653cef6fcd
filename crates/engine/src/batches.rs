//! Batches from columns.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, Schema, SchemaRef};
use arrow::error::ArrowError;
use datafusion::error::Result;

/// A batch that knows its number of rows even without columns.
pub(crate) fn batch_of(schema: &SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch, ArrowError> {
    let options = RecordBatchOptions::new().with_row_count(Some(rows));
    RecordBatch::try_new_with_options(Arc::clone(schema), columns, &options)
}

/// A batch with `schema`, but for the columns that come in another layout, as dictionaries do.
pub(crate) fn batch_like(schema: &SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let fields = schema.fields().iter().zip(&columns);
    if fields.clone().all(|(field, column)| field.data_type() == column.data_type()) {
        return Ok(batch_of(schema, columns, rows)?);
    }
    let fields: Vec<_> =
        fields.map(|(field, column)| Field::new(field.name(), column.data_type().clone(), true)).collect();
    Ok(batch_of(&Arc::new(Schema::new(fields)), columns, rows)?)
}
