//! `percentile`, which selects among the values as they came. Only a very large group counts its equal values, so that
//! its memory grows no further than they do.

use arrow::array::ArrayRef;
use skep_types::HiveType;

use super::histogram::{Bins, Fractions, running_heights};
use super::summary::{self, Summary};
use crate::{Aggregate, Call, Result};

/// A group counts its values when it has this many.
const MOST_LOOSE: usize = 1 << 19;

pub(super) fn percentile(call: &Call) -> Result<Aggregate> {
    call.arity(2..=2)?;
    if !call.ty(0).is_integer() && *call.ty(0) != HiveType::Void {
        return Err(call.wrong_type(0, "an integer (percentile_approx takes any number)"));
    }
    let fractions = Fractions::bind(call)?;
    summary::bind(call, fractions.returns(), Percentile(fractions))
}

#[derive(Clone, Debug)]
struct Percentile(Fractions);

#[derive(Default)]
struct Values {
    loose: Vec<f64>,
    counted: Bins,
}

impl Values {
    fn count_if_due(&mut self) {
        if self.loose.len() >= MOST_LOOSE {
            self.count();
        }
    }

    #[inline(never)]
    fn count(&mut self) {
        self.loose.sort_unstable_by(f64::total_cmp);
        let bins = self.loose.chunk_by(|a, b| a == b).map(|equal| [equal[0], equal.len() as f64]);
        self.counted.add_all(bins, usize::MAX);
        self.loose.clear();
    }

    /// The values at the two whole places around a `fraction` of the way, and that place.
    fn around(&mut self, fraction: f64) -> Option<([f64; 2], f64)> {
        if self.counted.is_empty() {
            let place = self.loose.len().checked_sub(1)? as f64 * fraction;
            #[expect(clippy::cast_possible_truncation, reason = "it is rounded down to a position")]
            let (_, &mut lower, above) = self.loose.select_nth_unstable_by(place as usize, f64::total_cmp);
            let next = above.iter().copied().reduce(|a, b| if b < a { b } else { a });
            return Some(([lower, next.filter(|_| place.fract() > 0.0).unwrap_or(lower)], place));
        }
        self.count();
        let bins = self.counted.settle(usize::MAX);
        let place = (running_heights(bins).last()? - 1.0) * fraction;
        let at = |place| bins[running_heights(bins).position(|total| total > place).unwrap_or(bins.len() - 1)].centre;
        Some(([place.floor(), place.ceil()].map(at), place))
    }
}

impl Summary for Percentile {
    type State = Values;
    const INPUTS: usize = 1;

    #[inline]
    fn add(&self, state: &mut Values, value: f64, _: f64) {
        state.loose.push(value);
        state.count_if_due();
    }

    fn save(&self, state: &mut Values, out: &mut Vec<f64>) {
        out.push(state.loose.len() as f64);
        out.extend_from_slice(&state.loose);
        state.counted.save(usize::MAX, out);
    }

    fn merge(&self, state: &mut Values, saved: &[f64]) {
        #[expect(clippy::cast_possible_truncation, reason = "it was a length")]
        let (loose, counted) = saved[1..].split_at(saved[0] as usize);
        state.loose.extend_from_slice(loose);
        state.counted.add_all(counted.as_chunks().0.iter().copied(), usize::MAX);
        state.count_if_due();
    }

    fn answers(&self, states: &mut [Values]) -> Result<ArrayRef> {
        self.0.answers(states, |state, fraction| {
            let ([lower, upper], place) = state.around(fraction)?;
            Some(if lower == upper { lower } else { (place.ceil() - place) * lower + (place - place.floor()) * upper })
        })
    }

    fn heap_size(state: &Values) -> usize {
        state.loose.capacity() * size_of::<f64>() + state.counted.heap_size()
    }
}
