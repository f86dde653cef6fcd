//! Approximate percentiles and histograms, all from one list of bins.
//!
//! Each distinct value is a bin until there are too many. Then the closest bins are joined, as in Ben-Haim and
//! Tom-Tov's streaming histogram.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type};
use skep_types::{Column, HiveType};

use super::summary::{self, Summary};
use crate::collections::{Lists, struct_of};
use crate::{Aggregate, Call, Result};

/// Up to this many bins are joined after each value, as Hive does. More wait for a batch, which is far cheaper.
const EAGER_BINS: usize = 128;

pub(super) fn percentile_approx(call: &Call) -> Result<Aggregate> {
    let limit = if call.arity(2..=3)? == 3 { bin_count(call, 2)? } else { 10_000 };
    let fractions = Fractions::bind(call)?;
    summary::bind(call, fractions.returns(), Histogram { limit, fractions: Some(fractions) })
}

pub(super) fn histogram_numeric(call: &Call) -> Result<Aggregate> {
    call.arity(2..=2)?;
    let histogram = Histogram { limit: bin_count(call, 1)?, fractions: None };
    summary::bind(call, HiveType::array(HiveType::Struct(bin_columns().into())), histogram)
}

fn bin_columns() -> [Column; 2] {
    ["x", "y"].map(|name| Column::new(name, HiveType::Double))
}

fn bin_count(call: &Call, index: usize) -> Result<usize> {
    let count = call.constant_integer(index).and_then(|count| usize::try_from(count).ok());
    count.filter(|&count| count >= 2).ok_or_else(|| call.not_constant(index, "integer of at least 2"))
}

/// The second argument of a percentile.
#[derive(Clone, Debug)]
pub(super) struct Fractions {
    fractions: Vec<f64>,
    is_array: bool,
}

impl Fractions {
    pub fn bind(call: &Call) -> Result<Self> {
        let refuse = || call.not_constant(1, "number from 0 to 1, or an array of them,");
        let constant = call.constant(1).ok_or_else(refuse)?;
        let list = constant.as_list_opt::<i32>().map(|lists| lists.value(0));
        let fractions = cast(list.as_deref().unwrap_or(constant), &DataType::Float64).map_err(|_| refuse())?;
        let fractions = fractions.as_primitive::<Float64Type>().iter().map(|p| p.filter(|p| (0.0..=1.0).contains(p)));
        Ok(Self { fractions: fractions.collect::<Option<_>>().ok_or_else(refuse)?, is_array: list.is_some() })
    }

    pub fn returns(&self) -> HiveType {
        if self.is_array { HiveType::array(HiveType::Double) } else { HiveType::Double }
    }

    /// `quantile` gives `None` for a state without values.
    pub fn answers<S>(&self, states: &mut [S], quantile: impl Fn(&mut S, f64) -> Option<f64>) -> Result<ArrayRef> {
        if !self.is_array {
            return Ok(Arc::new(Float64Array::from_iter(
                states.iter_mut().map(|state| quantile(state, self.fractions[0])),
            )));
        }
        let (mut lists, mut values) = (Lists::default(), Vec::new());
        for state in states {
            let start = values.len();
            values.extend(self.fractions.iter().filter_map(|&fraction| quantile(state, fraction)));
            lists.end(values.len(), values.len() > start || quantile(state, 0.0).is_some())?;
        }
        Ok(lists.finish(Arc::new(Float64Array::from(values))))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Bin {
    pub centre: f64,
    height: f64,
}

pub(super) fn running_heights(bins: &[Bin]) -> impl Iterator<Item = f64> {
    bins.iter().scan(0.0, |total, bin| {
        *total += bin.height;
        Some(*total)
    })
}

/// The value below which a fraction of the sorted bins' weight lies.
fn approximate(bins: &[Bin], fraction: f64) -> Option<f64> {
    let total = running_heights(bins).last()?;
    Some(match running_heights(bins).enumerate().find(|(_, so_far)| so_far / total >= fraction) {
        Some((index @ 1.., so_far)) => {
            let (before, bin) = (bins[index - 1].centre, bins[index]);
            before + (fraction * total - (so_far - bin.height)) * (bin.centre - before) / bin.height
        }
        _ => bins[0].centre,
    })
}

#[derive(Clone, Debug)]
struct Histogram {
    limit: usize,
    /// Without them, the answer is the bins.
    fractions: Option<Fractions>,
}

#[derive(Default)]
pub(super) struct Bins {
    bins: Vec<Bin>,
    /// How many of them are sorted and distinct. The rest have just arrived.
    settled: usize,
}

impl Bins {
    pub fn is_empty(&self) -> bool {
        self.bins.is_empty()
    }

    /// Adds pairs of a centre and a height.
    #[inline]
    pub fn add_all(&mut self, bins: impl IntoIterator<Item = [f64; 2]>, limit: usize) {
        self.bins.extend(bins.into_iter().map(|[centre, height]| Bin { centre, height }));
        let room = if limit <= EAGER_BINS { limit } else { 2 * self.settled.max(EAGER_BINS) };
        if self.bins.len() > room {
            self.settle(limit);
        }
    }

    pub fn save(&mut self, limit: usize, out: &mut Vec<f64>) {
        out.extend(self.settle(limit).iter().flat_map(|bin| [bin.centre, bin.height]));
    }

    pub fn heap_size(&self) -> usize {
        self.bins.capacity() * size_of::<Bin>()
    }

    pub fn settle(&mut self, limit: usize) -> &[Bin] {
        if self.settled < self.bins.len() {
            self.bins.sort_by(|a, b| a.centre.total_cmp(&b.centre));
            self.bins.dedup_by(|next, kept| {
                let same = next.centre.total_cmp(&kept.centre).is_eq();
                kept.height += if same { next.height } else { 0.0 };
                same
            });
            while self.bins.len() > limit {
                // A part at a time, as each join changes the gaps beside it.
                self.join_closest((self.bins.len() - limit).min(self.bins.len() / EAGER_BINS).max(1));
            }
            self.settled = self.bins.len();
        }
        &self.bins
    }

    /// Joins at least one and at most `count` of the closest pairs.
    fn join_closest(&mut self, mut count: usize) {
        let mut gaps: Vec<f64> = self.bins.windows(2).map(|pair| pair[1].centre - pair[0].centre).collect();
        let widest = *gaps.select_nth_unstable_by(count - 1, f64::total_cmp).1;
        let mut just_joined = false;
        self.bins.dedup_by(|next, kept| {
            just_joined = !just_joined && count > 0 && (next.centre - kept.centre).total_cmp(&widest).is_le();
            if just_joined {
                let height = kept.height + next.height;
                let centre = kept.centre * (kept.height / height) + next.centre / height * next.height;
                (*kept, count) = (Bin { centre, height }, count - 1);
            }
            just_joined
        });
    }
}

impl Summary for Histogram {
    type State = Bins;
    const INPUTS: usize = 1;

    fn add(&self, state: &mut Bins, value: f64, _: f64) {
        state.add_all([[value, 1.0]], self.limit);
    }

    fn save(&self, state: &mut Bins, out: &mut Vec<f64>) {
        state.save(self.limit, out);
    }

    fn merge(&self, state: &mut Bins, saved: &[f64]) {
        state.add_all(saved.as_chunks().0.iter().copied(), self.limit);
    }

    fn answers(&self, states: &mut [Bins]) -> Result<ArrayRef> {
        if let Some(fractions) = &self.fractions {
            return fractions.answers(states, |state, fraction| approximate(state.settle(self.limit), fraction));
        }
        let (mut lists, mut all) = (Lists::default(), Vec::<Bin>::new());
        for state in states {
            all.extend(state.settle(self.limit));
            lists.end(all.len(), !state.is_empty())?;
        }
        let column = |get: fn(&Bin) -> f64| Arc::new(all.iter().map(get).collect::<Float64Array>()) as ArrayRef;
        let fields = vec![column(|bin| bin.centre), column(|bin| bin.height)];
        Ok(lists.finish(struct_of(&bin_columns(), fields, all.len())?))
    }

    fn heap_size(state: &Bins) -> usize {
        state.heap_size()
    }
}
