//! Orders rows one key at a time, touching only the rows that are still tied and not yet in order.

mod digits;
mod floats;
mod operator;
mod radix;
mod ranges;
mod turns;

use std::ops::Range;

use arrow::array::{Array, ArrayRef};
use arrow::compute::SortOptions;
use arrow::datatypes::DataType;
use arrow::error::Result;
use skep_dictionary::{INLINE_BYTES, view_bytes, view_len};
use skep_simd::widely;

use self::digits::Texts;
pub(crate) use self::digits::{Digits, ordered_float};
pub(crate) use self::operator::sorted_chunks;
pub use self::operator::{Sorting, SortingSink};
pub(crate) use self::ranges::{Dividers, KeyRange, split};
pub(crate) use self::turns::Turns;
use crate::chunk::{self, Chunk};
use crate::keys::as_bytes;
use crate::values::narrow;

/// A column to order by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SortKey {
    /// Its position in the batch.
    pub column: usize,
    /// The direction, and the place of NULLs.
    pub options: SortOptions,
}

impl SortKey {
    /// Ascending, with NULLs first.
    pub fn ascending(column: usize) -> Self {
        Self { column, options: SortOptions::default() }
    }
}

/// The rows in order of their group, stably, and where each group starts and the last ends.
pub(crate) fn counting_sort(groups: &[u32], group_count: usize) -> (Vec<u32>, Vec<u32>) {
    // Two places on, so that the cursors end up as the starts.
    let mut starts = vec![0_u32; group_count + 2];
    groups.iter().for_each(|&group| starts[group as usize + 2] += 1);
    (1..starts.len()).for_each(|group| starts[group] += starts[group - 1]);
    let mut rows = vec![0; groups.len()];
    for (row, &group) in (0..).zip(groups) {
        let cursor = &mut starts[group as usize + 1];
        rows[*cursor as usize] = row;
        *cursor += 1;
    }
    starts.pop();
    (rows, starts)
}

/// The breaks of rows that are all tied.
pub(crate) fn one_run(rows: usize) -> Vec<bool> {
    let mut breaks = vec![false; rows];
    breaks.iter_mut().take(1).for_each(|first| *first = true);
    breaks
}

/// An order of a chunk's rows, cut into runs of rows that are tied so far. All sorting is stable.
pub(crate) struct Arrangement {
    /// The row at each position.
    pub rows: Vec<u32>,
    /// Whether a run starts at each position.
    pub breaks: Vec<bool>,
    moved: bool,
}

impl Arrangement {
    /// One run, in the order given.
    pub fn as_given(rows: usize) -> Self {
        Self { rows: (0..narrow(rows)).collect(), breaks: one_run(rows), moved: false }
    }

    /// A run for each value of `keys`, in their order.
    pub fn sorted(chunk: &Chunk, keys: &[SortKey]) -> Result<Self> {
        let mut arrangement = Self::as_given(chunk.rows);
        arrangement.sort_ties(chunk, keys)?;
        Ok(arrangement)
    }

    /// A run for each group.
    pub fn by_group(groups: &[u32], group_count: usize) -> Self {
        let (rows, starts) = counting_sort(groups, group_count);
        let mut breaks = vec![false; rows.len() + 1];
        starts.iter().for_each(|&start| breaks[start as usize] = true);
        breaks.pop();
        Self { rows, breaks, moved: true }
    }

    /// A run for each value of `keys`, where equal values of `adjacent`, which are some of them, lie together already.
    pub fn of_clusters(chunk: &Chunk, keys: &[usize], adjacent: &[usize]) -> Result<Self> {
        let mut arrangement = Self::as_given(chunk.rows);
        adjacent.iter().try_for_each(|&column| mark_changes(&chunk.columns[column], &mut arrangement.breaks))?;
        let rest = keys.iter().filter(|key| !adjacent.contains(key)).map(|&key| SortKey::ascending(key));
        arrangement.sort_ties(chunk, &rest.collect::<Vec<_>>())?;
        Ok(arrangement)
    }

    /// The rows at `positions`.
    pub fn take(&self, chunk: &Chunk, positions: Range<usize>) -> Result<Chunk> {
        if self.moved { chunk.take(self.rows[positions].to_vec()) } else { Ok(chunk.slice(positions)) }
    }

    /// Sorts each run, and cuts it where the keys differ.
    pub fn sort_ties(&mut self, chunk: &Chunk, keys: &[SortKey]) -> Result<()> {
        for key in keys {
            if !self.breaks.contains(&false) {
                break;
            }
            let Digits { digits, tie_break, texts } = Digits::of(&chunk.columns[key.column], key.options)?;
            self.sort_by_digits(digits);
            if let Some(texts) = texts {
                self.sort_by_later_bytes(&texts);
            } else if let Some(compare) = tie_break {
                self.sort_by_comparing(|a, b| compare(a as usize, b as usize));
            }
        }
        Ok(())
    }

    fn run_around(&self, position: usize) -> Range<usize> {
        let start = self.breaks[..=position].iter().rposition(|&starts| starts).unwrap_or(0);
        let rest = &self.breaks[position + 1..];
        start..position + 1 + rest.iter().position(|&starts| starts).unwrap_or(rest.len())
    }

    fn sort_by_digits(&mut self, by_row: Vec<u64>) {
        let mut digits = if self.moved { self.rows.iter().map(|&row| by_row[row as usize]).collect() } else { by_row };
        let (mut pairs, mut scratch, mut next) = (Vec::new(), Vec::new(), 1);
        while let Some(offset) = first_descent(&digits[next - 1..], &self.breaks[next..]) {
            let run = self.run_around(next + offset);
            let (digits, rows) = (&mut digits[run.clone()], &mut self.rows[run.clone()]);
            pairs.clear();
            pairs.extend(digits.iter().copied().zip(rows.iter().copied()));
            radix::sort(&mut pairs, &mut scratch);
            digits.iter_mut().zip(rows).zip(&pairs).for_each(|((digit, row), &pair)| (*digit, *row) = pair);
            (self.moved, next) = (true, run.end);
        }
        mark_differences(&digits, &mut self.breaks);
    }

    /// Sorts each run by the next few bytes of its strings, and then the runs that this leaves by the next.
    fn sort_by_later_bytes(&mut self, texts: &Texts) {
        let (mut pairs, mut scratch, mut unsettled, mut next) = (Vec::new(), Vec::new(), Vec::new(), 0);
        while let Some(offset) = self.breaks[next..].iter().position(|&starts| !starts) {
            let run = self.run_around(next + offset);
            next = run.end;
            unsettled.extend(texts.first_unknown(&self.rows[run.clone()]).map(|at| (run, at)));
            while let Some((run, at)) = unsettled.pop() {
                let rows = &mut self.rows[run.clone()];
                pairs.clear();
                pairs.extend(rows.iter().map(|&row| (texts.digit(row, at), row)));
                if !pairs.is_sorted_by_key(|&(digit, _)| digit) {
                    radix::sort(&mut pairs, &mut scratch);
                    rows.iter_mut().zip(&pairs).for_each(|(row, pair)| *row = pair.1);
                    self.moved = true;
                }
                let mut start = run.start;
                for tied in pairs.chunk_by(|a, b| a.0 == b.0) {
                    self.breaks[start] = true;
                    if tied.len() > 1 && texts.goes_on(tied[0].0) {
                        unsettled.push((start..start + tied.len(), at + Texts::STEP));
                    }
                    start += tied.len();
                }
            }
        }
    }

    fn sort_by_comparing(&mut self, compare: impl Fn(u32, u32) -> std::cmp::Ordering) {
        let mut next = 0;
        while let Some(offset) = self.breaks[next..].iter().position(|&starts| !starts) {
            let run = self.run_around(next + offset);
            next = run.end;
            let (rows, breaks) = (&mut self.rows[run.clone()], &mut self.breaks[run]);
            let mut cut_if_sorted = |rows: &[u32]| {
                rows.windows(2).zip(&mut breaks[1..]).all(|(pair, starts)| {
                    let order = compare(pair[0], pair[1]);
                    *starts = order.is_ne();
                    order.is_le()
                })
            };
            if !cut_if_sorted(rows) {
                rows.sort_by(|&a, &b| compare(a, b));
                cut_if_sorted(rows);
                self.moved = true;
            }
        }
    }
}

/// The first of `digits` that is above the next, where `breaks` does not say that the next starts a run.
fn first_descent(digits: &[u64], breaks: &[bool]) -> Option<usize> {
    const AT_ONCE: usize = 32;
    let descents = |rows: Range<usize>| {
        let pairs = digits[rows.clone()].iter().zip(&digits[rows.start + 1..=rows.end]);
        pairs.zip(&breaks[rows]).map(|((own, next), &starts)| (own > next) & !starts)
    };
    // A fold has no early exit, so it is vectorized.
    let rows = widely(|| {
        chunk::ranges(breaks.len(), AT_ONCE).find(|rows| descents(rows.clone()).fold(false, |any, one| any | one))
    })?;
    Some(rows.start + descents(rows).position(|descends| descends)?)
}

fn mark_differences(digits: &[u64], breaks: &mut [bool]) {
    let Some((_, later)) = breaks.split_first_mut() else { return };
    widely(|| {
        for ((starts, own), before) in later.iter_mut().zip(&digits[1..]).zip(digits) {
            *starts |= own != before;
        }
    });
}

/// Sets `breaks` at each row whose value is not that of the row before.
fn mark_changes(column: &ArrayRef, breaks: &mut [bool]) -> Result<()> {
    if matches!(column.data_type(), DataType::Utf8View | DataType::BinaryView) && column.null_count() == 0 {
        let bytes = as_bytes(column)?;
        let (views, buffers) = (bytes.views(), bytes.data_buffers());
        let differ = |a: &u128, b: &u128| {
            a != b
                && (view_len(*a) <= INLINE_BYTES
                    || a << 64 != b << 64
                    || view_bytes(a, buffers) != view_bytes(b, buffers))
        };
        breaks.iter_mut().enumerate().skip(1).for_each(|(row, starts)| *starts |= differ(&views[row - 1], &views[row]));
    } else {
        let Digits { digits, tie_break, .. } = Digits::of(column, SortOptions::default())?;
        mark_differences(&digits, breaks);
        if let Some(compare) = tie_break {
            (1..breaks.len()).for_each(|row| breaks[row] = breaks[row] || compare(row - 1, row).is_ne());
        }
    }
    Ok(())
}
