//! Encodes batches into one row group, in memory.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{DataType, SchemaRef};
use skep_dictionary::view_len;
use skep_types::conform;

use super::chunk::{Chunk, ChunkEncoder};
use super::levels::{shred, span};
use super::schema::Layout;
use super::values::views_of;
use super::{Compression, Options, WriteError};

/// Pages end, and dictionaries are judged, only between pieces of a batch. A piece has at most this many rows and,
/// unless it is a single row, bytes.
const PIECE_ROWS: usize = 8192;
const PIECE_BYTES: usize = 1 << 20;

/// Encodes and compresses batches as they come, and keeps no reference to them.
pub struct RowGroupEncoder {
    layout: Layout,
    options: Options,
    /// The leaves of each column.
    columns: Vec<Vec<ChunkEncoder>>,
    rows: usize,
}

impl RowGroupEncoder {
    /// Starts an empty row group. Fails if a column's type cannot be stored.
    pub fn new(schema: SchemaRef, options: &Options) -> Result<Self, WriteError> {
        let layout = Layout::new(&schema, options.timestamps)?;
        let count = (0..layout.columns.len()).map(|column| layout.leaves_of(column).len()).sum();
        let leaves_of =
            |column| layout.leaves_of(column).iter().map(|leaf| ChunkEncoder::new(leaf, count, options)).collect();
        let columns = (0..layout.columns.len()).map(leaves_of).collect();
        Ok(Self { layout, options: options.clone(), columns, rows: 0 })
    }

    /// Adds rows. Their columns are taken by position, in any Arrow layout of the schema's types.
    pub fn write(&mut self, batch: &RecordBatch) -> Result<(), WriteError> {
        if batch.num_columns() != self.columns.len() {
            return Err(WriteError::OtherSchema);
        }
        let piece_rows = self.options.page_rows.clamp(1, PIECE_ROWS);
        for ((array, column), leaves) in batch.columns().iter().zip(&self.layout.columns).zip(&mut self.columns) {
            let array = conform(array, &column.ty).map_err(|cause| WriteError::column(&column.name, cause))?;
            write_pieces(&array, piece_rows, leaves).map_err(|cause| WriteError::column(&column.name, cause))?;
        }
        self.rows += batch.num_rows();
        Ok(())
    }

    /// The rows written so far.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The bytes of memory held.
    pub fn memory_size(&self) -> usize {
        self.columns.iter().flatten().map(ChunkEncoder::memory_size).sum()
    }

    /// Roughly the bytes that the row group would take in the file if it ended now.
    pub fn encoded_size(&self) -> usize {
        self.columns.iter().flatten().map(ChunkEncoder::encoded_size).sum()
    }

    /// Whether the row group has reached the rows or bytes that the options name. It takes more all the same.
    pub fn is_full(&self) -> bool {
        self.rows >= self.options.row_group_rows || self.encoded_size() >= self.options.row_group_bytes
    }

    /// Compresses what is left.
    pub fn finish(self) -> Result<EncodedRowGroup, WriteError> {
        let mut chunks = Vec::with_capacity(self.layout.leaves.len());
        for (leaves, column) in self.columns.into_iter().zip(&self.layout.columns) {
            for leaf in leaves {
                chunks.push(leaf.finish().map_err(|cause| WriteError::column(&column.name, cause))?);
            }
        }
        Ok(EncodedRowGroup { layout: self.layout, compression: self.options.compression, chunks, rows: self.rows })
    }
}

fn write_pieces(array: &ArrayRef, piece_rows: usize, leaves: &mut [ChunkEncoder]) -> Result<(), String> {
    let rows = array.len();
    if rows > piece_rows || (rows > 1 && plain_size(array) > PIECE_BYTES) {
        let step = if rows > piece_rows { piece_rows } else { rows.div_ceil(2) };
        let mut pieces = (0..rows).step_by(step).map(|start| array.slice(start, step.min(rows - start)));
        return pieces.try_for_each(|piece| write_pieces(&piece, piece_rows, leaves));
    }
    if !array.data_type().is_nested() {
        return leaves[0].write_flat(array);
    }
    let shredded = shred(array).map_err(|error| error.to_string())?;
    leaves.iter_mut().zip(shredded).try_for_each(|(leaf, (levels, values))| leaf.write_nested(&levels, &values, rows))
}

/// About the size of the largest leaf.
fn plain_size(array: &dyn Array) -> usize {
    let items = |values: &dyn Array, offsets| plain_size(&values.slice(span(offsets).start, span(offsets).len()));
    match array.data_type() {
        DataType::Struct(_) => array.as_struct().columns().iter().map(|field| plain_size(field)).max().unwrap_or(0),
        DataType::List(_) => items(array.as_list::<i32>().values(), array.as_list::<i32>().offsets()),
        DataType::Map(..) => items(array.as_map().entries(), array.as_map().offsets()),
        _ => 8 * array.len() + views_of(array).map_or(0, |(views, _)| views.iter().map(|&view| view_len(view)).sum()),
    }
}

/// A finished row group, ready for [`FileWriter::append`](super::FileWriter::append) on any thread.
#[derive(Debug)]
pub struct EncodedRowGroup {
    pub(super) layout: Layout,
    pub(super) compression: Compression,
    pub(super) chunks: Vec<Chunk>,
    pub(super) rows: usize,
}

impl EncodedRowGroup {
    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The bytes that it adds to a file, without its share of the footer.
    pub fn size(&self) -> usize {
        self.chunks.iter().flat_map(Chunk::all_pages).map(|page| page.bytes.len()).sum()
    }
}
