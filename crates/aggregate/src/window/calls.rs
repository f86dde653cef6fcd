//! The window functions, each evaluated over many partitions at once.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, Float64Array, UInt32Array, UInt64Array};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::zip::zip;
use arrow::compute::take;
use arrow::datatypes::{DataType, Schema};
use arrow::error::{ArrowError, Result};

use super::aggregate::over_frames;
use super::{Frame, FrameUnits, Runs};
use crate::chunk::{Chunk, column_type, column_types};
use crate::values::narrow;
use crate::{Aggregate, SortKey};

/// One function over a window. Columns are positions in the input, and whole numbers come as `UInt64`.
#[derive(Clone, Debug)]
pub enum WindowCall {
    /// The row's place in its partition, from one.
    RowNumber,
    /// The place of the row's first peer.
    Rank,
    /// The place of the row's run of peers among such runs.
    DenseRank,
    /// The rank less one, over the partition's rows less one.
    PercentRank,
    /// The share of the partition that ends with the row's last peer.
    CumeDist,
    /// The row's bucket, from one, among this many of nearly equal size. The larger come first.
    Ntile(u64),
    /// `lead`, or `lag` when the offset is negative.
    Shift {
        /// What to read in the other row.
        column: usize,
        /// How many rows later that one is.
        offset: i64,
        /// What to read in this row if the partition has no such row. Of the same type as `column`.
        default: Option<usize>,
    },
    /// The first value in the frame.
    FirstValue {
        /// What to read.
        column: usize,
        /// Whether to pass over NULLs.
        skip_nulls: bool,
        /// Where to look.
        frame: Frame,
    },
    /// The last value in the frame.
    LastValue {
        /// What to read.
        column: usize,
        /// Whether to pass over NULLs.
        skip_nulls: bool,
        /// Where to look.
        frame: Frame,
    },
    /// An aggregate of the rows in the frame.
    Aggregate(Aggregate, Frame),
}

/// What lies around a piece of a partition. Around whole partitions there is nothing.
#[derive(Clone, Copy, Default)]
pub(super) struct Surroundings {
    pub rows_before: u64,
    pub rows_after: u64,
    /// How many of those are peers of all the piece's rows.
    pub peers_before: u64,
    pub peers_after: u64,
    /// How many runs of peers end before the piece.
    pub ranks_before: u64,
}

/// Whole partitions, each in order, or a piece of one.
#[derive(Clone, Copy)]
pub(super) struct SortedRows<'a> {
    pub chunk: &'a Chunk,
    pub order_by: &'a [SortKey],
    pub partitions: &'a Runs<'a>,
    pub peers: &'a Runs<'a>,
    /// Heeded only by the functions of a row's place.
    pub around: Surroundings,
}

impl WindowCall {
    /// Whether this is `row_number`, `rank` or `dense_rank`, which do not depend on later rows.
    pub fn is_ranking(&self) -> bool {
        matches!(self, Self::RowNumber | Self::Rank | Self::DenseRank)
    }

    pub(super) fn heeds_peers(&self) -> bool {
        matches!(self, Self::Rank | Self::DenseRank | Self::PercentRank | Self::CumeDist)
            || self.frame().is_some_and(|frame| frame.units == FrameUnits::Range)
    }

    pub(super) fn output_type(&self, input: &Schema) -> Result<DataType> {
        match self {
            Self::Ntile(0) => Err(ArrowError::InvalidArgumentError("ntile needs at least one bucket".to_owned())),
            Self::RowNumber | Self::Rank | Self::DenseRank | Self::Ntile(_) => Ok(DataType::UInt64),
            Self::PercentRank | Self::CumeDist => Ok(DataType::Float64),
            Self::Shift { column, default, .. } => {
                default.map(|default| column_type(input, default)).transpose()?;
                column_type(input, *column)
            }
            Self::FirstValue { column, .. } | Self::LastValue { column, .. } => column_type(input, *column),
            Self::Aggregate(aggregate, _) => {
                column_types(input, &aggregate.arguments).map(|_| aggregate.function.output_type())
            }
        }
    }

    pub(super) fn frame(&self) -> Option<Frame> {
        match *self {
            Self::FirstValue { frame, .. } | Self::LastValue { frame, .. } | Self::Aggregate(_, frame) => Some(frame),
            _ => None,
        }
    }

    /// The columns that a call with a frame reads.
    pub(super) fn arguments(&self, chunk: &Chunk) -> Vec<ArrayRef> {
        match self {
            Self::FirstValue { column, .. } | Self::LastValue { column, .. } => chunk.select(&[*column]),
            Self::Aggregate(aggregate, _) => chunk.select(&aggregate.arguments),
            _ => Vec::new(),
        }
    }

    /// The answer of a call with a frame for each of `frames`.
    pub(super) fn over(&self, arguments: &[ArrayRef], frames: &[Range<u32>]) -> Result<ArrayRef> {
        match self {
            Self::FirstValue { skip_nulls, .. } => first_values(&arguments[0], *skip_nulls, frames),
            Self::LastValue { skip_nulls, .. } => last_values(&arguments[0], *skip_nulls, frames),
            Self::Aggregate(aggregate, _) => over_frames(&*aggregate.function, arguments, frames),
            _ => Err(ArrowError::InvalidArgumentError(format!("{self:?} has no frame"))),
        }
    }

    pub(super) fn evaluate(&self, rows: &SortedRows) -> Result<ArrayRef> {
        let SortedRows { chunk, partitions, peers, around, .. } = rows;
        // How many rows of its partition come before a row.
        let place = |(row, start): (u32, &u32)| around.rows_before + u64::from(row - start);
        let places = || (0..narrow(chunk.rows)).zip(partitions.starts()).map(place);
        let before_peers = || {
            peers.starts().iter().copied().zip(partitions.starts()).map(place).map(|rows| rows - around.peers_before)
        };
        let sizes = || {
            partitions.ends().iter().copied().zip(partitions.starts()).map(place).map(|rows| rows + around.rows_after)
        };
        Ok(match *self {
            Self::RowNumber => numbers(places().map(|place| place + 1)),
            Self::Rank => numbers(before_peers().map(|place| place + 1)),
            Self::DenseRank => {
                let mut rank = 0;
                numbers(partitions.breaks.iter().zip(peers.breaks).map(|(&new_partition, &new_peers)| {
                    rank = rank * u64::from(!new_partition) + u64::from(new_peers);
                    around.ranks_before + rank
                }))
            }
            Self::PercentRank => ratios(before_peers().zip(sizes().map(|size| (size - 1).max(1)))),
            Self::CumeDist => {
                let through_peers = peers.ends().iter().copied().zip(partitions.starts()).map(place);
                ratios(through_peers.map(|rows| rows + around.peers_after).zip(sizes()))
            }
            Self::Ntile(buckets) => numbers(places().zip(sizes()).map(|(place, size)| ntile(place, size, buckets))),
            Self::Shift { column, offset, default } => shift(rows, column, offset, default)?,
            Self::FirstValue { frame, .. } | Self::LastValue { frame, .. } | Self::Aggregate(_, frame) => {
                self.over(&self.arguments(chunk), &frame.ranges(rows)?)?
            }
        })
    }
}

fn numbers(values: impl Iterator<Item = u64>) -> ArrayRef {
    Arc::new(UInt64Array::from(values.collect::<Vec<_>>()))
}

fn ratios(fractions: impl Iterator<Item = (u64, u64)>) -> ArrayRef {
    Arc::new(Float64Array::from(fractions.map(|(part, whole)| part as f64 / whole as f64).collect::<Vec<_>>()))
}

fn ntile(place: u64, rows: u64, buckets: u64) -> u64 {
    let (size, larger) = (rows / buckets, rows % buckets);
    let in_larger = larger * (size + 1);
    1 + if place < in_larger { place / (size + 1) } else { larger + (place - in_larger) / size }
}

/// The values at `rows`, and NULL where `found` is false.
fn pick(values: &ArrayRef, rows: Vec<u32>, found: impl Fn(usize, u32) -> bool) -> Result<(ArrayRef, BooleanBuffer)> {
    let found = BooleanBuffer::collect_bool(rows.len(), |at| found(at, rows[at]));
    Ok((take(values, &UInt32Array::new(rows.into(), Some(found.clone().into())), None)?, found))
}

fn shift(rows: &SortedRows, column: usize, offset: i64, default: Option<usize>) -> Result<ArrayRef> {
    let (count, distance) = (narrow(rows.chunk.rows), u32::try_from(offset.unsigned_abs()).unwrap_or(u32::MAX));
    let values = &rows.chunk.columns[column];
    let (shifted, found) = if offset < 0 {
        let starts = rows.partitions.starts();
        let others = (0..count).map(|row| row.saturating_sub(distance)).collect();
        pick(values, others, |row, _| narrow(row) - starts[row] >= distance)?
    } else {
        let ends = rows.partitions.ends();
        let others = (0..count).map(|row| row.saturating_add(distance).min(count - 1)).collect();
        pick(values, others, |row, _| ends[row] - narrow(row) > distance)?
    };
    match default {
        Some(default) => zip(&BooleanArray::from(found), &shifted, &rows.chunk.columns[default]),
        None => Ok(shifted),
    }
}

fn first_values(values: &ArrayRef, skip_nulls: bool, frames: &[Range<u32>]) -> Result<ArrayRef> {
    let (nulls, last) = (values.logical_nulls().filter(|_| skip_nulls), narrow(values.len() - 1));
    let mut row = 0;
    let firsts = frames.iter().map(|frame| {
        row = frame.start.min(last).max(row);
        while row < last && nulls.as_ref().is_some_and(|nulls| nulls.is_null(row as usize)) {
            row += 1;
        }
        row
    });
    Ok(pick(values, firsts.collect(), |at, row| frames[at].contains(&row))?.0)
}

fn last_values(values: &ArrayRef, skip_nulls: bool, frames: &[Range<u32>]) -> Result<ArrayRef> {
    let nulls = values.logical_nulls().filter(|_| skip_nulls);
    let (mut searched, mut last) = (0, 0);
    let lasts = frames.iter().map(|frame| {
        let counts = |&row: &u32| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row as usize));
        last = (searched..frame.end).rfind(counts).unwrap_or(last);
        searched = frame.end;
        last
    });
    Ok(pick(values, lasts.collect(), |at, row| frames[at].contains(&row))?.0)
}
