//! Variance, covariance and regression, in one pass and without subtracting large sums of squares.

use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array};
use skep_aggregate::Count;
use skep_types::HiveType;

use super::summary::{self, Summary};
use crate::function::Builtin;
use crate::{Aggregate, Call, Result};

pub(crate) static FUNCTIONS: &[Builtin] = &[
    Builtin::aggregate("variance", "variance(number)", "The variance of a population.", |call| {
        single(call, |spread| Some(spread.squares / spread.count))
    })
    .aliases(&["var_pop"]),
    Builtin::aggregate("var_samp", "var_samp(number)", "The variance of a sample.", |call| {
        single(call, |spread| ratio(spread.squares, spread.count - 1.0))
    }),
    Builtin::aggregate("stddev", "stddev(number)", "The standard deviation of a population.", |call| {
        single(call, |spread| Some((spread.squares / spread.count).sqrt()))
    })
    .aliases(&["std", "stddev_pop"]),
    Builtin::aggregate("stddev_samp", "stddev_samp(number)", "The standard deviation of a sample.", |call| {
        single(call, |spread| ratio(spread.squares, spread.count - 1.0).map(f64::sqrt))
    }),
    Builtin::aggregate("covar_pop", "covar_pop(y, x)", "The covariance of a population.", |call| {
        paired(call, |pairs| Some(pairs.xy / pairs.count))
    }),
    Builtin::aggregate("covar_samp", "covar_samp(y, x)", "The covariance of a sample.", |call| {
        paired(call, |pairs| ratio(pairs.xy, pairs.count - 1.0))
    }),
    Builtin::aggregate("corr", "corr(y, x)", "Pearson's coefficient of correlation.", |call| {
        paired(call, |pairs| ratio(ratio(pairs.xy, pairs.yy.sqrt())?, pairs.xx.sqrt()))
    }),
    Builtin::aggregate("regr_slope", "regr_slope(y, x)", "The slope of the least-squares line.", |call| {
        paired(call, |pairs| ratio(pairs.xy, pairs.xx))
    }),
    Builtin::aggregate("regr_intercept", "regr_intercept(y, x)", "Where the least-squares line meets x = 0.", |call| {
        paired(call, |pairs| Some(pairs.mean_y - ratio(pairs.xy, pairs.xx)? * pairs.mean_x))
    }),
    Builtin::aggregate("regr_r2", "regr_r2(y, x)", "The coefficient of determination.", |call| {
        paired(call, |pairs| ratio(ratio(pairs.xy * pairs.xy, pairs.yy).unwrap_or(pairs.xx), pairs.xx))
    }),
    Builtin::aggregate("regr_count", "regr_count(y, x)", "The number of pairs without a NULL.", |call| {
        call.arity(2..=2)?;
        super::aggregate(call, call.parameters::<f64>()?, HiveType::BigInt, Count)
    }),
    Builtin::aggregate("regr_avgx", "regr_avgx(y, x)", "The mean of x over the pairs.", |call| {
        paired(call, |pairs| Some(pairs.mean_x))
    }),
    Builtin::aggregate("regr_avgy", "regr_avgy(y, x)", "The mean of y over the pairs.", |call| {
        paired(call, |pairs| Some(pairs.mean_y))
    }),
    Builtin::aggregate("regr_sxx", "regr_sxx(y, x)", "The sum of the squared deviations of x.", |call| {
        paired(call, |pairs| Some(pairs.xx))
    }),
    Builtin::aggregate("regr_syy", "regr_syy(y, x)", "The sum of the squared deviations of y.", |call| {
        paired(call, |pairs| Some(pairs.yy))
    }),
    Builtin::aggregate("regr_sxy", "regr_sxy(y, x)", "The sum of the products of the deviations.", |call| {
        paired(call, |pairs| Some(pairs.xy))
    }),
];

fn ratio(dividend: f64, divisor: f64) -> Option<f64> {
    (divisor != 0.0).then(|| dividend / divisor)
}

fn single(call: &Call, answer: fn(&Spread) -> Option<f64>) -> Result<Aggregate> {
    call.arity(1..=1)?;
    summary::bind(call, HiveType::Double, Statistic(answer))
}

fn paired(call: &Call, answer: fn(&Pairs) -> Option<f64>) -> Result<Aggregate> {
    call.arity(2..=2)?;
    summary::bind(call, HiveType::Double, Statistic(answer))
}

/// The answer for a state with at least one row.
#[derive(Clone, Debug)]
struct Statistic<S>(fn(&S) -> Option<f64>);

#[derive(Clone, Debug, Default)]
struct Spread {
    count: f64,
    sum: f64,
    /// The sum of the squared deviations from the mean.
    squares: f64,
}

/// The update of Chan, Golub and LeVeque, which Hive uses too, so that the last digits agree.
impl Summary for Statistic<Spread> {
    type State = Spread;
    const INPUTS: usize = 1;

    fn add(&self, state: &mut Spread, value: f64, _: f64) {
        state.count += 1.0;
        state.sum += value;
        if state.count > 1.0 {
            state.squares += (state.count * value - state.sum).powi(2) / (state.count * (state.count - 1.0));
        }
    }

    fn save(&self, state: &mut Spread, out: &mut Vec<f64>) {
        out.extend([state.count, state.sum, state.squares]);
    }

    fn merge(&self, state: &mut Spread, saved: &[f64]) {
        let &[count, sum, squares] = saved else { return };
        if state.count > 0.0 && count > 0.0 {
            let gap = count / state.count * state.sum - sum;
            state.squares += state.count / count / (state.count + count) * gap * gap;
        }
        state.count += count;
        state.sum += sum;
        state.squares += squares;
    }

    fn answers(&self, states: &mut [Spread]) -> Result<ArrayRef> {
        let answers = states.iter().map(|state| self.0(state).filter(|_| state.count > 0.0));
        Ok(Arc::new(answers.collect::<Float64Array>()))
    }
}

/// Means, and sums of products of the deviations from them.
#[derive(Clone, Debug, Default)]
struct Pairs {
    count: f64,
    mean_x: f64,
    mean_y: f64,
    xx: f64,
    yy: f64,
    xy: f64,
}

/// Welford's update.
impl Summary for Statistic<Pairs> {
    type State = Pairs;
    const INPUTS: usize = 2;

    fn add(&self, state: &mut Pairs, y: f64, x: f64) {
        let (dx, dy) = (x - state.mean_x, y - state.mean_y);
        state.count += 1.0;
        state.mean_x += dx / state.count;
        state.mean_y += dy / state.count;
        state.xx += dx * (x - state.mean_x);
        state.yy += dy * (y - state.mean_y);
        state.xy += dy * (x - state.mean_x);
    }

    fn save(&self, state: &mut Pairs, out: &mut Vec<f64>) {
        out.extend([state.count, state.mean_x, state.mean_y, state.xx, state.yy, state.xy]);
    }

    fn merge(&self, state: &mut Pairs, saved: &[f64]) {
        let &[count @ (1.0..), mean_x, mean_y, xx, yy, xy] = saved else { return };
        let (dx, dy) = (mean_x - state.mean_x, mean_y - state.mean_y);
        let share = count / (state.count + count);
        let weight = state.count * share;
        state.count += count;
        state.mean_x += dx * share;
        state.mean_y += dy * share;
        state.xx += xx + weight * dx * dx;
        state.yy += yy + weight * dy * dy;
        state.xy += xy + weight * dx * dy;
    }

    fn answers(&self, states: &mut [Pairs]) -> Result<ArrayRef> {
        let answers = states.iter().map(|state| self.0(state).filter(|_| state.count > 0.0));
        Ok(Arc::new(answers.collect::<Float64Array>()))
    }
}
