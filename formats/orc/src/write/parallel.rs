//! The writer for callers who have batches and want a file: it keeps their order, and uses all cores.

use std::io::Write;
use std::num::NonZeroUsize;
use std::thread;

use arrow::array::{Array, AsArray, RecordBatch};
use arrow::datatypes::{DataType, SchemaRef};
use skep_types::on_threads;

use super::column::EncodedColumn;
use super::layout::Layout;
use super::stripe::TopColumn;
use super::values::offsets;
use super::{EncodedStripe, FileWriter, Options, WriteError};

/// A large batch is converted and encoded in pieces that stay in cache.
const PIECE_ROWS: usize = 10_000;

/// Writes batches in order. They are held until they fill the memory budget; then each column of each stripe is
/// encoded as a task of its own. A stripe takes [`Options::stripe_bytes`] of Arrow data.
pub struct OrcWriter<W: Write> {
    file: FileWriter<W>,
    threads: usize,
    memory: usize,
    /// Full stripes that wait to be encoded.
    full: Vec<Vec<RecordBatch>>,
    open: Vec<RecordBatch>,
    open_bytes: usize,
}

impl<W: Write> OrcWriter<W> {
    /// Starts a file, to be encoded on all cores within 512 MiB.
    pub fn new(out: W, schema: SchemaRef, options: &Options) -> Result<Self, WriteError> {
        Ok(Self {
            file: FileWriter::new(out, schema, options)?,
            threads: thread::available_parallelism().map_or(1, NonZeroUsize::get),
            memory: 512 << 20,
            full: Vec::new(),
            open: Vec::new(),
            open_bytes: 0,
        })
    }

    /// Sets the number of threads that encode, the caller's included.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Sets the budget in bytes, half for waiting batches and half for their encoding. A small one shortens stripes.
    #[must_use]
    pub fn with_memory(self, memory: usize) -> Self {
        Self { memory, ..self }
    }

    /// Adds rows. Columns are taken by position, in any Arrow layout of their types. An error may concern an earlier
    /// batch, and ends the file.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<(), WriteError> {
        self.file.layout.check_width(batch)?;
        let budget = self.memory / 2;
        let stripe_bytes = self.file.layout.options.stripe_bytes.min(budget).max(1);
        let bytes: usize = batch.columns().iter().map(|array| data_bytes(array)).sum();
        let row_bytes = bytes.div_ceil(batch.num_rows().max(1)).max(1);
        let mut start = 0;
        while start < batch.num_rows() {
            let room = stripe_bytes.saturating_sub(self.open_bytes).div_ceil(row_bytes);
            let rows = (batch.num_rows() - start).min(room.clamp(1, PIECE_ROWS));
            self.open.push(batch.slice(start, rows));
            self.open_bytes += rows * row_bytes;
            start += rows;
            if self.open_bytes >= stripe_bytes {
                self.end_stripe();
                if (self.full.len() + 1) * stripe_bytes > budget || self.full.len() >= self.threads {
                    self.flush()?;
                }
            }
        }
        Ok(())
    }

    /// Writes the remaining rows and the footer, and returns the flushed destination.
    pub fn finish(mut self) -> Result<W, WriteError> {
        self.end_stripe();
        self.flush()?;
        self.file.finish()
    }

    fn end_stripe(&mut self) {
        self.full.push(std::mem::take(&mut self.open));
        self.open_bytes = 0;
    }

    fn flush(&mut self) -> Result<(), WriteError> {
        let stripes = std::mem::take(&mut self.full);
        self.write_stripes(&stripes).inspect_err(|_| self.file.broken = true)
    }

    fn write_stripes(&mut self, stripes: &[Vec<RecordBatch>]) -> Result<(), WriteError> {
        let layout = self.file.layout.clone();
        let width = layout.columns.len();
        // The same column of all stripes is neighbouring work, so a slow column is shared out.
        let task = |task: usize| encode_column(&layout, task / stripes.len(), &stripes[task % stripes.len()]);
        let mut columns: Vec<Vec<EncodedColumn>> = stripes.iter().map(|_| Vec::new()).collect();
        for (task, encoded) in on_threads(width * stripes.len(), self.threads, task)?.into_iter().enumerate() {
            columns[task % stripes.len()].extend(encoded);
        }
        for (batches, columns) in stripes.iter().zip(columns) {
            let rows = batches.iter().map(RecordBatch::num_rows).sum();
            self.file.append(EncodedStripe::assemble(layout.clone(), rows, columns)?)?;
        }
        Ok(())
    }
}

fn encode_column(layout: &Layout, index: usize, batches: &[RecordBatch]) -> Result<Vec<EncodedColumn>, WriteError> {
    let mut column = TopColumn::new(layout, index);
    for batch in batches {
        column.write(layout, &layout.conform(index, batch.column(index))?)?;
    }
    Ok(column.finish(layout))
}

/// About the bytes that the rows of `array` take. Arrow's own figures count all of the buffers behind a slice.
fn data_bytes(array: &dyn Array) -> usize {
    let items = |child: &dyn Array| {
        let offsets = offsets(array);
        let items = child.slice(offsets[0] as usize, (offsets[array.len()] - offsets[0]) as usize);
        size_of_val(offsets) + data_bytes(&items)
    };
    let views = array.len() * size_of::<u128>();
    match array.data_type() {
        DataType::Utf8View => views + array.as_string_view().total_buffer_bytes_used(),
        DataType::BinaryView => views + array.as_binary_view().total_buffer_bytes_used(),
        DataType::Struct(_) => array.as_struct().columns().iter().map(|field| data_bytes(field)).sum(),
        DataType::List(_) => items(array.as_list::<i32>().values()),
        DataType::Map(..) => items(array.as_map().entries()),
        DataType::Dictionary(..) => views,
        _ => array.to_data().get_slice_memory_size().unwrap_or_else(|_| array.get_buffer_memory_size()),
    }
}
