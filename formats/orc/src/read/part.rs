//! Reads a range of a stripe's rows as batches, passing over the row groups that cannot match.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use skep_types::file::Prefetched;
use skep_types::read::{Cause, Projection, Sought};

use super::column::{ColumnReader, read_nulls};
use super::runs::Bits;
use super::skipping::group_test;
use super::stream::Positions;
use super::stripe::Stripe;
use super::tail::{Footer, Tail};
use crate::schema::column_id;

/// A file with fewer stripes than this has them cut, so that it keeps several threads busy.
const WANTED_PARTS: u64 = 16;
/// Each part decodes its stripe's dictionaries anew, so it should have this many rows or this many bytes.
const MIN_PART_ROWS: u64 = 250_000;
const MIN_PART_BYTES: u64 = 8 << 20;

/// Batches of large values are cut to about this size.
const BATCH_BYTES: u64 = 32 << 20;

/// Rows of one stripe. They start with a row group.
pub struct Part {
    pub stripe: usize,
    rows: Range<u64>,
}

/// The parts of a file. They depend on nothing but the file, so their numbers mean the same on every machine.
pub fn parts(footer: &Footer) -> Vec<Part> {
    let mut parts = Vec::new();
    for (stripe, information) in footer.stripes.iter().enumerate() {
        let (rows, stride) = (information.number_of_rows(), u64::from(footer.row_index_stride));
        let worthwhile = (rows / MIN_PART_ROWS).max(information.data_length() / MIN_PART_BYTES);
        let pieces = worthwhile.min(WANTED_PARTS / footer.stripes.len() as u64);
        let is_cut = pieces > 1 && stride > 0 && information.index_length() > 0;
        let step = if is_cut { rows.div_ceil(pieces).next_multiple_of(stride) } else { rows };
        parts.extend(cut(0..rows, step).map(|rows| Part { stripe, rows }));
    }
    parts
}

fn cut(mut rows: Range<u64>, step: u64) -> impl Iterator<Item = Range<u64>> {
    std::iter::from_fn(move || {
        let piece = rows.start..rows.end.min(rows.start.saturating_add(step));
        rows.start = piece.end;
        (!piece.is_empty()).then_some(piece)
    })
}

pub struct PartReader {
    stripe: Stripe,
    projection: Projection,
    /// The rows that are yet to be returned.
    wanted: VecDeque<Range<u64>>,
    columns: Columns,
}

impl PartReader {
    pub fn new(tail: &Arc<Tail>, part: &Part, projection: Projection, batch_rows: usize) -> Result<Self, Cause> {
        let stripe = Stripe::open(tail, part.stripe)?;
        let batch_rows = batch_rows.min(affordable_rows(tail, part.stripe, &projection)).max(1);
        let wanted = wanted_rows(&stripe, part.rows.clone(), &projection, batch_rows)?;
        let needed = projection.needed().iter().map(|&column| (column, projection.as_dictionary(column)));
        Ok(Self { columns: Columns { read: needed.collect(), batch_rows, cursor: None }, stripe, projection, wanted })
    }

    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>, Cause> {
        let Some(wanted) = self.wanted.front_mut() else { return Ok(None) };
        let (arrays, rows) = self.columns.read(&self.stripe, wanted)?;
        self.wanted.pop_front_if(|wanted| wanted.is_empty());
        self.projection.batch(&arrays, rows).map(Some)
    }

    pub fn stop(&mut self) {
        self.wanted.clear();
    }
}

/// The ids of `columns`, and of all that is nested in them.
fn ids_of(tail: &Tail, columns: impl IntoIterator<Item = usize>) -> impl Iterator<Item = u32> {
    let end = column_id(tail.footer.types.len());
    columns.into_iter().flat_map(move |column| tail.ids[column]..tail.ids.get(column + 1).copied().unwrap_or(end))
}

/// How many of a stripe's rows fill [`BATCH_BYTES`], going by its statistics.
fn affordable_rows(tail: &Tail, stripe: usize, projection: &Projection) -> usize {
    let recorded =
        ids_of(tail, projection.needed().iter().copied()).filter_map(|id| tail.stripe_statistics(stripe, id));
    let sizes = recorded.map(|recorded| {
        let text = recorded.string_statistics.as_ref().and_then(|strings| strings.sum);
        let bytes = text.or_else(|| recorded.binary_statistics.as_ref()?.sum).unwrap_or(0);
        recorded.number_of_values().saturating_mul(size_of::<u128>() as u64).saturating_add(bytes.unsigned_abs())
    });
    let row_bytes = sizes.fold(0, u64::saturating_add) / tail.footer.stripes[stripe].number_of_rows();
    (BATCH_BYTES / row_bytes.max(1)).try_into().unwrap_or(usize::MAX)
}

/// The stretches of `rows` whose row groups may match.
fn wanted_rows(
    stripe: &Stripe,
    rows: Range<u64>,
    projection: &Projection,
    batch_rows: usize,
) -> Result<VecDeque<Range<u64>>, Cause> {
    let stride = u64::from(stripe.tail.footer.row_index_stride);
    let is_indexed = |(column, _): (usize, _)| stripe.index_entry(stripe.tail.ids[column], 0).is_some();
    if stride == 0 || !projection.tests().any(is_indexed) {
        return Ok([rows].into());
    }
    let may_match = group_test(stripe, projection);
    let groups = cut(rows, stride).filter(|group| usize::try_from(group.start / stride).map_or(true, &may_match));
    let mut groups: Vec<_> = groups.collect();
    let stored = |columns: &[usize]| stripe.stored_bytes(ids_of(&stripe.tail, columns.iter().copied()));
    for (column, test) in projection.tests() {
        let ty = &stripe.tail.columns[column].ty;
        let Some(sought) = Sought::new(ty, test, stored(&[column]), stored(projection.needed())) else { continue };
        let mut column = Columns { read: vec![(column, false)], batch_rows, cursor: None };
        let mut rest = groups.into_iter();
        groups = Sought::among(&mut rest, |group| {
            let (mut unread, mut is_found) = (group.clone(), false);
            while !unread.is_empty() {
                is_found |= sought.may_be_in(&column.read(stripe, &mut unread)?.0[0])?;
            }
            Ok(is_found)
        })?;
        groups.extend(rest);
    }
    let mut wanted: VecDeque<Range<u64>> = VecDeque::new();
    for group in groups {
        match wanted.back_mut() {
            Some(last) if last.end == group.start => last.end = group.end,
            _ => wanted.push_back(group),
        }
    }
    Ok(wanted)
}

/// Reads some columns at ascending rows.
struct Columns {
    /// Each with whether it may stay a dictionary.
    read: Vec<(usize, bool)>,
    batch_rows: usize,
    /// Made for the first batch, as nothing may be wanted.
    cursor: Option<Cursor>,
}

impl Columns {
    /// Takes a batch from the front of `wanted`, which starts a row group or follows the batch before.
    fn read(&mut self, stripe: &Stripe, wanted: &mut Range<u64>) -> Result<(Vec<ArrayRef>, usize), Cause> {
        let start = || Cursor::new(stripe, &self.read);
        let mut cursor = self.cursor.take().map_or_else(start, Ok)?;
        // Without a usable index, the rows before are decoded and dropped.
        if cursor.row < wanted.start && cursor.seek(stripe, wanted.start).is_err() {
            cursor = start()?;
            while cursor.row < wanted.start {
                cursor.read(self.batch_rows, wanted.start)?;
            }
        }
        let batch = cursor.read(self.batch_rows, wanted.end)?;
        wanted.start = cursor.row;
        self.cursor = Some(cursor);
        Ok(batch)
    }
}

/// The decoders of some columns, all at one row.
struct Cursor {
    row: u64,
    /// Marks the rows that are NULL as a whole, which Hive never writes.
    present: Option<Bits>,
    columns: Vec<ColumnReader>,
    _prefetched: Prefetched,
}

impl Cursor {
    fn new(stripe: &Stripe, columns: &[(usize, bool)]) -> Result<Self, Cause> {
        let tail = &stripe.tail;
        let _prefetched = stripe.prefetch(ids_of(tail, columns.iter().map(|&(column, _)| column)));
        let reader = |&(column, as_dictionary): &(usize, bool)| {
            ColumnReader::new(stripe, tail.ids[column], &tail.columns[column].ty, as_dictionary)
        };
        let present = stripe.present(0).filter(|_| tail.ids != [0]);
        Ok(Self { row: 0, present, columns: columns.iter().map(reader).collect::<Result<_, _>>()?, _prefetched })
    }

    /// Reads up to `limit` rows, stopping at row `end`.
    fn read(&mut self, limit: usize, end: u64) -> Result<(Vec<ArrayRef>, usize), Cause> {
        let rows = limit.min((end - self.row).try_into().unwrap_or(limit));
        let nulls = read_nulls(self.present.as_mut(), rows, None)?;
        let arrays =
            self.columns.iter_mut().map(|column| column.read(rows, nulls.as_ref())).collect::<Result<_, _>>()?;
        self.row += rows as u64;
        Ok((arrays, rows))
    }

    /// Moves to a row that starts a row group. After an error the cursor is of no use.
    fn seek(&mut self, stripe: &Stripe, row: u64) -> Result<(), Cause> {
        let group = usize::try_from(row / u64::from(stripe.tail.footer.row_index_stride)).map_err(Cause::damaged)?;
        if let Some(present) = &mut self.present {
            present.seek(&mut Positions(stripe.index_entry(0, group).map_or(&[], |entry| &entry.positions)))?;
        }
        self.row = row;
        self.columns.iter_mut().try_for_each(|column| column.seek(stripe, group))
    }
}
