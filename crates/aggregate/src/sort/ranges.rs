//! Cuts rows into ranges of their keys, at dividers that come from a sample.
//!
//! A key that fills more than a range is chosen as a divider twice, and gets the range between the two for itself. So
//! every other range is smaller than the whole, however skewed the keys are.

use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow::array::UInt32Array;
use arrow::compute::take;
use arrow::error::Result;
use skep_simd::widely;

use super::digits::Texts;
use super::{Arrangement, Digits, SortKey};
use crate::Resources;
use crate::chunk::{Chunk, Footprint, concat_arrays, ranges};
use crate::exchange::{Part, Scatter, gather_each};
use crate::values::narrow;

/// A range of this many rows is sorted within a core's cache.
pub(super) const RANGE_ROWS: usize = 1 << 15;

/// With more, a run has too few rows for each.
const MOST_RANGES: usize = 512;

/// Two dividers are the fewest that are sure to tell any rows apart, or to find them equal.
const FEWEST_RANGES: usize = 4;

/// So many rows are placed among the dividers together.
const SEARCHED_ROWS: usize = 256;

const SAMPLE_ROWS: usize = 16 * MOST_RANGES;

/// The keys of one in about every `stride` rows.
pub(super) struct Sample {
    columns: Vec<usize>,
    chunks: Vec<Chunk>,
    rows: usize,
    bytes: usize,
    most_bytes: usize,
    stride: usize,
    /// How many rows come before the next that is taken.
    skip: usize,
}

impl Sample {
    pub fn new(keys: &[SortKey], resources: &Resources) -> Self {
        let (columns, most_bytes) = (keys.iter().map(|key| key.column).collect(), resources.share() / 4);
        Self { columns, chunks: Vec::new(), rows: 0, bytes: 0, most_bytes, stride: 1, skip: 0 }
    }

    pub fn add(&mut self, chunk: &Chunk) -> Result<()> {
        while self.rows + chunk.rows / self.stride > SAMPLE_ROWS {
            self.halve()?;
        }
        let mut taken = Vec::new();
        while self.skip < chunk.rows {
            taken.push(narrow(self.skip));
            // The steps vary, since the rows may have a period.
            self.skip += 1 + ((self.rows + taken.len()).wrapping_mul(0x9e37_79b9) >> 8) % (2 * self.stride - 1);
        }
        self.skip -= chunk.rows;
        self.keep(&Chunk { rows: chunk.rows, columns: chunk.select(&self.columns) }, taken)?;
        if self.rows > 16 * FEWEST_RANGES && self.bytes > self.most_bytes { self.halve() } else { Ok(()) }
    }

    fn keep(&mut self, keys: &Chunk, rows: Vec<u32>) -> Result<()> {
        if !rows.is_empty() {
            let kept = keys.take(rows)?.expanded()?.trimmed()?;
            (self.rows, self.bytes) = (self.rows + kept.rows, self.bytes + Footprint::of(&kept.columns));
            self.chunks.push(kept);
        }
        Ok(())
    }

    fn halve(&mut self) -> Result<()> {
        self.stride *= 2;
        if self.chunks.is_empty() {
            return Ok(());
        }
        let all = Chunk::concat(&std::mem::take(&mut self.chunks))?;
        (self.rows, self.bytes) = (0, 0);
        self.keep(&all, (0..narrow(all.rows)).step_by(2).collect())
    }
}

/// The rows of one range.
pub(crate) struct KeyRange {
    pub part: Part,
    /// Whether they all have the same keys.
    pub is_tied: bool,
}

/// Range `n` has the keys above divider `n - 1` up to divider `n`.
pub(crate) struct Dividers {
    keys: Vec<SortKey>,
    /// A column for each key, in order.
    values: Chunk,
    /// Whether each differs from the one before.
    differs: Vec<bool>,
    resources: Arc<Resources>,
}

impl Dividers {
    /// `samples` are of `parts`, which have some rows.
    pub(super) fn new(
        keys: &[SortKey],
        samples: Vec<Sample>,
        parts: &[Part],
        resources: &Arc<Resources>,
    ) -> Result<Self> {
        let (rows, bytes) = parts.iter().fold((0, 0), |(rows, bytes), part| (rows + part.rows, bytes + part.bytes));
        let wanted = (rows / RANGE_ROWS).max(bytes / (resources.share() / 8));
        // Spilled ranges are written a piece at a time, and the pieces should not be tiny.
        let count = wanted.min(MOST_RANGES).min(resources.share() >> 13).max(FEWEST_RANGES);

        let sample = Chunk::concat(&samples.into_iter().flat_map(|sample| sample.chunks).collect::<Vec<_>>())?;
        let in_sample: Vec<_> = keys.iter().enumerate().map(|(column, key)| SortKey { column, ..*key }).collect();
        let sorted = Arrangement::sorted(&sample, &in_sample)?.rows;
        let values = sample.take((1..count).map(|nth| sorted[nth * sample.rows / count]).collect())?;
        let differs = Arrangement::sorted(&values, &in_sample)?.breaks;
        Ok(Self { keys: keys.to_vec(), values, differs, resources: Arc::clone(resources) })
    }

    /// For `parts`, which have some rows.
    pub fn of(parts: &[Part], keys: &[SortKey], resources: &Arc<Resources>) -> Result<Self> {
        let mut sample = Sample::new(keys, resources);
        parts.iter().flat_map(Part::chunks).try_for_each(|chunk| sample.add(&chunk?))?;
        Self::new(keys, vec![sample], parts, resources)
    }

    pub fn scatter(&self, part: Part) -> Result<Scatter> {
        let mut scatter = Scatter::new(&self.resources, (self.values.rows + 1).next_power_of_two().ilog2());
        for run in part.into_runs(&self.resources) {
            let run = run?;
            let ranges = self.ranges_of(&run)?;
            scatter.push_to(&[run], &ranges)?;
        }
        Ok(scatter)
    }

    /// The ranges that have rows, in order.
    pub fn gather(&self, scatters: Vec<Scatter>) -> Vec<KeyRange> {
        let range = |(nth, part)| KeyRange { part, is_tied: self.differs.get(nth) == Some(&false) };
        gather_each(scatters).into_iter().enumerate().map(range).filter(|range| range.part.rows > 0).collect()
    }

    /// Each key narrows down the dividers that a row is tied with. Most rows are tied with none after the first.
    fn ranges_of(&self, chunk: &Chunk) -> Result<Vec<u32>> {
        let count = self.values.rows;
        // The first divider that each row is not above. A row that is tied also has the first that it is below.
        let (mut lows, mut tied) = (vec![0; chunk.rows], Vec::new());
        for (nth, (key, dividers)) in self.keys.iter().zip(&self.values.columns).enumerate() {
            let mut values = Arc::clone(&chunk.columns[key.column]);
            if nth > 0 {
                values = take(&values, &UInt32Array::from_iter_values(tied.iter().map(|&(row, _)| row)), None)?;
            }
            // Digits can only be compared within one array.
            let Digits { digits, tie_break, texts } = Digits::of(&concat_arrays(&[dividers, &values])?, key.options)?;
            if nth == 0 {
                tied = place_among(&digits[..count], &digits[count..], &mut lows);
            }
            let mut later = texts.map(|texts| LaterDigits { texts, count, by_step: Vec::new() });
            for (place, (row, high)) in tied.iter_mut().enumerate() {
                let (low, at) = (&mut lows[*row as usize], count + if nth == 0 { *row as usize } else { place });
                if nth > 0 {
                    narrow_down(&digits, digits[at], low, high);
                }
                let is_settled = later.as_mut().is_some_and(|later| later.narrow_down(narrow(at), low, high));
                if let Some(compare) = tie_break.as_ref().filter(|_| !is_settled) {
                    *low = first_not(*low, *high, |divider| compare(divider, at).is_lt());
                    *high = first_not(*low, *high, |divider| compare(divider, at).is_eq());
                }
            }
            tied.retain(|&(row, high)| lows[row as usize] < high);
        }
        tied.iter().for_each(|&(row, high)| lows[row as usize] += u32::from(high - lows[row as usize] > 1));
        Ok(lows)
    }
}

/// Keeps of the `dividers` from `low` to `high` those that equal `digit`.
fn narrow_down(dividers: &[u64], digit: u64, low: &mut u32, high: &mut u32) {
    let tied = &dividers[*low as usize..*high as usize];
    let (below, not_above) = (tied.partition_point(|&one| one < digit), tied.partition_point(|&one| one <= digit));
    (*low, *high) = (*low + narrow(below), *low + narrow(not_above));
}

/// Strings of which the first `count` are dividers, with the later digits of those.
struct LaterDigits {
    texts: Texts,
    count: usize,
    by_step: Vec<Vec<u64>>,
}

impl LaterDigits {
    /// Beyond these, comparing whole strings is quicker.
    const MOST_STEPS: usize = 12;

    /// Like [`narrow_down`] for the string of `row`. Returns whether that is done.
    fn narrow_down(&mut self, row: u32, low: &mut u32, high: &mut u32) -> bool {
        (0..Self::MOST_STEPS).any(|step| {
            let at = self.texts.all_unknown() + step * Texts::STEP;
            if step == self.by_step.len() {
                self.by_step.push((0..narrow(self.count)).map(|divider| self.texts.digit(divider, at)).collect());
            }
            let digit = self.texts.digit(row, at);
            narrow_down(&self.by_step[step], digit, low, high);
            low == high || !self.texts.goes_on(digit)
        })
    }
}

/// Sets each of `lows` to the number of `dividers` below its digit. Returns the rows that equal a
/// divider, each with the number of dividers that are not above it.
///
/// The searches of many rows take each step together, so that none waits for its last. They cover only the dividers
/// between those rows' extremes, which are none or few where the rows come nearly in order.
fn place_among(dividers: &[u64], digits: &[u64], lows: &mut [u32]) -> Vec<(u32, u32)> {
    let not_above = |digit: u64| dividers.partition_point(|&divider| divider <= digit);
    let highs: Vec<_> = dividers.iter().map(|&divider| narrow(not_above(divider))).collect();
    let mut tied = Vec::new();
    for rows in ranges(digits.len(), SEARCHED_ROWS) {
        let (digits, lows) = (&digits[rows.clone()], &mut lows[rows.clone()]);
        let (least, greatest) =
            widely(|| digits.iter().fold((u64::MAX, 0), |(low, high), &one| (one.min(low), one.max(high))));
        let first = dividers.partition_point(|&divider| divider < least);
        let mut size = not_above(greatest) - first;
        lows.fill(narrow(first));
        if size == 0 {
            continue;
        }
        while size > 0 {
            let step = size.div_ceil(2);
            for (low, &digit) in lows.iter_mut().zip(digits) {
                *low += select_unpredictable(dividers[*low as usize + step - 1] < digit, narrow(step), 0);
            }
            size -= step;
        }
        for ((row, &low), digit) in rows.zip(&*lows).zip(digits) {
            if dividers.get(low as usize) == Some(digit) {
                tied.push((narrow(row), highs[low as usize]));
            }
        }
    }
    tied
}

/// The first of `low..high` for which `holds` does not, given that it then never does again.
fn first_not(mut low: u32, mut high: u32, holds: impl Fn(usize) -> bool) -> u32 {
    while low < high {
        let middle = low.midpoint(high);
        if holds(middle as usize) { low = middle + 1 } else { high = middle }
    }
    low
}

/// The rows of `part`, which has some, as several ranges in order. Rows that tie keep their order.
pub(crate) fn split(part: Part, keys: &[SortKey], resources: &Arc<Resources>) -> Result<Vec<KeyRange>> {
    let dividers = Dividers::of(std::slice::from_ref(&part), keys, resources)?;
    Ok(dividers.gather(vec![dividers.scatter(part)?]))
}
