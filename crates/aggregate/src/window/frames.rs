//! Which rows each row's function sees.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::{SortOptions, cast};
use arrow::datatypes::{DataType, Decimal128Type, Float64Type, Int64Type};
use arrow::error::{ArrowError, Result};
use skep_simd::widely;

use super::Runs;
use super::calls::SortedRows;
use crate::sort::ordered_float;
use crate::values::{canonical, narrow};

/// What a frame's offsets count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameUnits {
    /// Rows.
    Rows,
    /// The difference in the order key: in days for a date, and in units of the last digit for a decimal. Zero stands
    /// for the row's peers. Any other offset needs a single order key that is a number or a date.
    Range,
}

/// The rows of a partition between two offsets from the current row, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    /// What the offsets count.
    pub units: FrameUnits,
    /// Negative is preceding and positive following. `None` is the start of the partition.
    pub start: Option<i128>,
    /// Likewise. `None` is the end of the partition.
    pub end: Option<i128>,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Start,
    /// The first row after the frame.
    End,
}

impl Frame {
    /// A bound's offset, unless it stands for an end of the partition or of the row's peers.
    pub(super) fn distance(self, bound: Option<i128>) -> Option<i128> {
        bound.filter(|&offset| offset != 0 || self.units == FrameUnits::Rows)
    }

    /// The frame of each row. Neither end ever moves back.
    pub(super) fn ranges(self, rows: &SortedRows) -> Result<Vec<Range<u32>>> {
        let (starts, ends) = (self.bounds(self.start, Side::Start, rows)?, self.bounds(self.end, Side::End, rows)?);
        let mut ranges = vec![0..0; starts.len()];
        widely(|| {
            for ((range, &start), &end) in ranges.iter_mut().zip(&starts).zip(&ends) {
                *range = start..end.max(start);
            }
        });
        Ok(ranges)
    }

    fn bounds(self, offset: Option<i128>, side: Side, rows: &SortedRows) -> Result<Vec<u32>> {
        let edges = |runs: &Runs| if side == Side::Start { runs.starts().to_vec() } else { runs.ends().to_vec() };
        match (self.units, offset) {
            (_, None) => Ok(edges(rows.partitions)),
            (FrameUnits::Range, Some(0)) => Ok(edges(rows.peers)),
            (FrameUnits::Range, Some(offset)) => by_value(offset, side, rows),
            (FrameUnits::Rows, Some(offset)) => Ok(by_count(offset.saturating_add((side == Side::End).into()), rows)),
        }
    }
}

/// Gives the calls of a window their frames, and works out once one that several have in turn.
pub(super) struct Frames<'a> {
    rows: &'a SortedRows<'a>,
    last: Option<Frame>,
    ranges: Vec<Range<u32>>,
}

impl<'a> Frames<'a> {
    pub fn of(rows: &'a SortedRows<'a>) -> Self {
        Self { rows, last: None, ranges: Vec::new() }
    }

    pub fn ranges(&mut self, frame: Frame) -> Result<&[Range<u32>]> {
        if self.last != Some(frame) {
            (self.ranges, self.last) = (frame.ranges(self.rows)?, Some(frame));
        }
        Ok(&self.ranges)
    }
}

fn by_count(offset: i128, rows: &SortedRows) -> Vec<u32> {
    let distance = u32::try_from(offset.unsigned_abs()).unwrap_or(u32::MAX);
    let mut bounds = if offset < 0 { rows.partitions.starts() } else { rows.partitions.ends() }.to_vec();
    widely(|| {
        for (row, edge) in bounds.iter_mut().enumerate() {
            let (earlier, later) = (narrow(row).saturating_sub(distance), narrow(row).saturating_add(distance));
            *edge = if offset < 0 { earlier.max(*edge) } else { later.min(*edge) };
        }
    });
    bounds
}

fn by_value(offset: i128, side: Side, rows: &SortedRows) -> Result<Vec<u32>> {
    let [key] = rows.order_by else { return Err(no_distance()) };
    let column = &rows.chunk.columns[key.column];
    let (keys, targets) = (places(column, key.options, 0)?, places(column, key.options, offset)?);
    let mut bound = 0;
    let bounds =
        targets.iter().zip(rows.partitions.starts()).zip(rows.partitions.ends()).map(|((target, &start), &end)| {
            let lies_before = |key: &i128| if side == Side::Start { key < target } else { key <= target };
            bound = start.max(bound);
            while bound < end && lies_before(&keys[bound as usize]) {
                bound += 1;
            }
            bound
        });
    Ok(bounds.collect())
}

/// For each row, a number that ascends in the window's order, for its value moved `offset` further in that order.
/// NULLs lie beyond all values, and do not move.
pub(super) fn places(column: &ArrayRef, options: SortOptions, offset: i128) -> Result<Vec<i128>> {
    let sign = if options.descending { -1 } else { 1 };
    let moved = |value: i128| (value * sign).saturating_add(offset).clamp(i128::MIN + 1, i128::MAX - 1);
    let mut places: Vec<i128> = match column.data_type() {
        DataType::Decimal128(..) => {
            column.as_primitive::<Decimal128Type>().iter().map(|value| moved(value.unwrap_or_default())).collect()
        }
        float if float.is_floating() => {
            let floats = canonical(&cast(column, &DataType::Float64)?)?;
            let place = |&value: &f64| {
                let value = if value.is_nan() { value } else { value + offset as f64 * sign as f64 };
                i128::from(ordered_float(value.to_bits())) * sign
            };
            floats.as_primitive::<Float64Type>().values().iter().map(place).collect()
        }
        whole if whole.is_signed_integer() || *whole == DataType::Date32 => {
            let integers = cast(column, &DataType::Int64)?;
            integers.as_primitive::<Int64Type>().values().iter().map(|&value| moved(value.into())).collect()
        }
        _ => return Err(no_distance()),
    };
    if let Some(nulls) = column.nulls() {
        let null = if options.nulls_first { i128::MIN } else { i128::MAX };
        (!nulls.inner()).set_indices().for_each(|row| places[row] = null);
    }
    Ok(places)
}

fn no_distance() -> ArrowError {
    let message = "a RANGE frame with an offset needs one ORDER BY key that is a number or a date; use ROWS instead";
    ArrowError::InvalidArgumentError(message.to_owned())
}
