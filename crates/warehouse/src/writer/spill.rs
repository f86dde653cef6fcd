//! Sorts rows by output through a scratch file, for writes with more partitions than lanes.
//!
//! Rows are dealt into bins by one digit of their output's number. At the end, a bin that fits in memory is sorted
//! and encoded, and a larger one is dealt again by the next digit. So each output's rows are encoded together, and
//! time grows in step with the input.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow::array::{Array, AsArray, RecordBatch, UInt32Array, UInt64Array};
use arrow::compute::{concat_batches, take_record_batch};
use arrow::datatypes::UInt32Type;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use parking_lot::Mutex;
use skep_dictionary::copies::own_strings;
use skep_types::conform;

use super::worker::Lane;
use super::{OutputId, PartitionedWriter};
use crate::disk::Operation;
use crate::error::{Context, Error, Result};

const DIGIT_BITS: u32 = 6;
const BINS: usize = 1 << DIGIT_BITS;
const BATCH_ROWS: usize = 8192;

/// The spilled rows of one write.
#[derive(Default)]
pub(super) struct Spill {
    file: Mutex<Option<Arc<File>>>,
    end: AtomicU64,
    bins: Mutex<Vec<Bin>>,
}

#[derive(Clone, Default)]
struct Bin {
    /// The offset and length of each batch in the file, in order.
    pieces: Vec<(u64, usize)>,
    /// Its least and greatest output.
    outputs: Option<(OutputId, OutputId)>,
}

/// Rows waiting to be dealt into bins. The last column of each batch is the rows' output.
#[derive(Default)]
pub(super) struct Overflow {
    batches: Vec<RecordBatch>,
    bytes: usize,
}

impl Overflow {
    pub fn push(&mut self, writer: &PartitionedWriter, data: &RecordBatch, outputs: UInt32Array) -> Result<()> {
        let mut columns = Vec::new();
        for (array, column) in data.columns().iter().zip(&writer.table.columns) {
            columns.push(own_strings(conform(array, &column.ty).map_err(Error::format)?)?);
        }
        columns.push(Arc::new(outputs));
        let batch = RecordBatch::try_from_iter_with_nullable(columns.into_iter().map(|array| ("", array, true)))?;
        if self.add(writer, batch) { self.flush(writer) } else { Ok(()) }
    }

    pub fn flush(&mut self, writer: &PartitionedWriter) -> Result<()> {
        let dealt = self.deal(writer, 0)?;
        merge(&mut writer.spill.bins.lock(), dealt);
        Ok(())
    }

    /// Returns whether it is time to deal.
    fn add(&mut self, writer: &PartitionedWriter, batch: RecordBatch) -> bool {
        self.bytes += batch.columns().iter().map(|array| own_size(array)).sum::<usize>();
        self.batches.push(batch);
        self.bytes >= (writer.share() / 8).min(16 << 20)
    }

    fn deal(&mut self, writer: &PartitionedWriter, digit: u32) -> Result<Vec<Bin>> {
        let Some(all) = concatenate(std::mem::take(self).batches)? else { return Ok(Vec::new()) };
        let mut rows = vec![Vec::new(); BINS];
        for (row, output) in (0..).zip(outputs(&all)) {
            rows[(output >> (digit * DIGIT_BITS)) as usize % BINS].push(row);
        }
        let bin = |rows: Vec<u64>| {
            if rows.is_empty() {
                return Ok(Bin::default());
            }
            let piece = take_record_batch(&all, &UInt64Array::from(rows))?;
            let outputs = outputs(&piece).iter().copied();
            Ok(Bin {
                pieces: vec![writer.spill.store(writer, &piece)?],
                outputs: outputs.clone().min().zip(outputs.max()),
            })
        };
        rows.into_iter().map(bin).collect()
    }
}

fn merge(bins: &mut Vec<Bin>, more: Vec<Bin>) {
    bins.resize(bins.len().max(more.len()), Bin::default());
    for (bin, more) in bins.iter_mut().zip(more) {
        bin.pieces.extend(more.pieces);
        bin.outputs = bin.outputs.into_iter().chain(more.outputs).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    }
}

impl Spill {
    /// Encodes all spilled rows, on the writer's threads.
    pub fn drain(&self, writer: &PartitionedWriter) -> Result<()> {
        if self.bins.lock().is_empty() {
            return Ok(());
        }
        let next = || self.bins.lock().pop();
        let work = || std::iter::from_fn(next).try_for_each(|bin| self.encode(writer, &bin, 1));
        let drained = std::thread::scope(|scope| {
            let helpers: Vec<_> = (1..writer.workers()).map(|_| scope.spawn(work)).collect();
            let joined = helpers
                .into_iter()
                .map(|helper| helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            joined.fold(work(), Result::and)
        });
        *self.file.lock() = None;
        drained
    }

    /// `digit` is the first in which the bin's outputs may differ.
    fn encode(&self, writer: &PartitionedWriter, bin: &Bin, digit: u32) -> Result<()> {
        let Some((least, greatest)) = bin.outputs else { return Ok(()) };
        let batches = bin.pieces.iter().map(|&piece| self.load(writer, piece));
        if least == greatest {
            return encode_output(writer, least, batches);
        }
        if bin.pieces.iter().map(|&(_, length)| length).sum::<usize>() <= (writer.share() / 3).min(128 << 20) {
            return concatenate(batches.collect::<Result<_>>()?)?.map_or(Ok(()), |all| encode_sorted(writer, &all));
        }
        let (mut overflow, mut bins) = (Overflow::default(), Vec::new());
        for batch in batches {
            if overflow.add(writer, batch?) {
                merge(&mut bins, overflow.deal(writer, digit)?);
            }
        }
        merge(&mut bins, overflow.deal(writer, digit)?);
        bins.iter().try_for_each(|bin| self.encode(writer, bin, digit + 1))
    }

    /// The file has no name, so that it is gone when the process is.
    fn file(&self, writer: &PartitionedWriter) -> Result<Arc<File>> {
        match &mut *self.file.lock() {
            Some(file) => Ok(file.clone()),
            none => Ok(none.insert(Arc::new(writer.stage.scratch()?)).clone()),
        }
    }

    fn store(&self, writer: &PartitionedWriter, batch: &RecordBatch) -> Result<(u64, usize)> {
        let columns = batch.columns().iter().cloned().map(own_strings).collect::<Result<_, _>>()?;
        let mut stream = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
        stream.write(&RecordBatch::try_new(batch.schema(), columns)?)?;
        let (bytes, file, site) = (stream.into_inner()?, self.file(writer)?, &writer.stage.site);
        let offset = self.end.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        site.disk.run(Operation::Write, &site.root, || file.write_all_at(&bytes, offset))?;
        Ok((offset, bytes.len()))
    }

    fn load(&self, writer: &PartitionedWriter, (offset, length): (u64, usize)) -> Result<RecordBatch> {
        let mut bytes = vec![0; length];
        self.file(writer)?
            .read_exact_at(&mut bytes, offset)
            .context("read spilled rows in", &writer.stage.site.root)?;
        let batch = StreamReader::try_new(bytes.as_slice(), None)?.next();
        Ok(batch.ok_or_else(|| Error::Invalid("the scratch file of spilled rows is damaged".into()))??)
    }
}

fn encode_sorted(writer: &PartitionedWriter, all: &RecordBatch) -> Result<()> {
    let mut order: Vec<(OutputId, u64)> = outputs(all).iter().copied().zip(0..).collect();
    order.sort_unstable();
    order.chunk_by(|a, b| a.0 == b.0).try_for_each(|rows| {
        let indices =
            rows.chunks(BATCH_ROWS).map(|rows| UInt64Array::from_iter_values(rows.iter().map(|&(_, row)| row)));
        encode_output(writer, rows[0].0, indices.map(|indices| Ok(take_record_batch(all, &indices)?)))
    })
}

fn encode_output(
    writer: &PartitionedWriter,
    id: OutputId,
    batches: impl Iterator<Item = Result<RecordBatch>>,
) -> Result<()> {
    let mut lane = Lane::new(writer, id);
    for batch in batches {
        let mut batch = batch?;
        batch.remove_column(batch.num_columns() - 1);
        lane.write(writer, &batch)?;
    }
    lane.flush(writer)?;
    writer.output(id).close()
}

fn outputs(batch: &RecordBatch) -> &[OutputId] {
    batch.column(batch.num_columns() - 1).as_primitive::<UInt32Type>().values()
}

fn concatenate(batches: Vec<RecordBatch>) -> Result<Option<RecordBatch>> {
    Ok(batches.first().map(|first| concat_batches(first.schema_ref(), &batches)).transpose()?)
}

/// The bytes of an array's own values. Arrays that were read back share one allocation, which must count only once.
fn own_size(array: &dyn Array) -> usize {
    fn size(data: &arrow::array::ArrayData) -> usize {
        data.buffers().iter().map(|buffer| buffer.len()).chain(data.child_data().iter().map(size)).sum()
    }
    size(&array.to_data())
}
