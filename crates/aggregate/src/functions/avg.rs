//! `avg`: a sum and a count.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Decimal128Array, Float64Array, Int64Array};
use arrow::compute::{binary, try_binary};
use arrow::datatypes::{DataType, Decimal128Type, DecimalType, Float64Type, i256};
use arrow::error::{ArrowError, Result};

use super::count::{add_counts, count_frames};
use super::{Count, Sum};
use crate::{Accumulator, AggregateFunction};

/// The mean of one argument, or NULL when there are no values.
#[derive(Debug, Clone)]
pub struct Avg {
    sum: Sum,
    output: DataType,
}

impl Avg {
    /// Averages `Float64`.
    pub fn float64() -> Self {
        Self { sum: Sum::float64(), output: DataType::Float64 }
    }

    /// Averages `Decimal128` of `input_scale`, rounding half up to a decimal of this `precision` and `scale`.
    pub fn decimal(input_scale: i8, precision: u8, scale: i8) -> Self {
        Self { sum: Sum::wide_decimal(input_scale), output: DataType::Decimal128(precision, scale) }
    }

    fn divide(&self, sums: &ArrayRef, counts: &Int64Array) -> Result<ArrayRef> {
        let DataType::Decimal128(precision, scale) = self.output else {
            let means: Float64Array = binary(sums.as_primitive::<Float64Type>(), counts, |sum, n| sum / n as f64)?;
            return Ok(Arc::new(means));
        };
        let sums = sums.as_primitive::<Decimal128Type>();
        let ten_to = |exponent: i8| i256::from_i128(10).wrapping_pow(exponent.max(0).unsigned_abs().into());
        let (up, down) = (ten_to(scale - sums.scale()), ten_to(sums.scale() - scale));
        let means: Decimal128Array = try_binary(sums, counts, |sum, count| {
            divide_half_up(i256::from_i128(sum).wrapping_mul(up), i256::from(count).wrapping_mul(down))
                .filter(|&mean| Decimal128Type::is_valid_decimal_precision(mean, precision))
                .ok_or_else(|| {
                    ArrowError::ArithmeticOverflow(format!(
                        "an average does not fit in DECIMAL({precision},{scale}); average it as a DOUBLE"
                    ))
                })
        })?;
        Ok(Arc::new(means.with_data_type(self.output.clone())))
    }
}

fn divide_half_up(dividend: i256, positive_divisor: i256) -> Option<i128> {
    let half = positive_divisor >> 1_u8;
    let nudged = if dividend.is_negative() { dividend.wrapping_sub(half) } else { dividend.wrapping_add(half) };
    nudged.checked_div(positive_divisor)?.to_i128()
}

impl AggregateFunction for Avg {
    fn output_type(&self) -> DataType {
        self.output.clone()
    }

    fn state_types(&self) -> Vec<DataType> {
        vec![self.sum.output_type(), DataType::Int64]
    }

    fn accumulator(&self) -> Box<dyn Accumulator> {
        Box::new(Means { function: self.clone(), sums: self.sum.accumulator(), counts: Count.accumulator() })
    }

    fn ignores_order(&self) -> bool {
        true
    }

    fn over_frames(&self, arguments: &[ArrayRef], frames: &[Range<u32>]) -> Result<Option<ArrayRef>> {
        let sums = self.sum.over_frames(arguments, frames)?;
        sums.map(|sums| self.divide(&sums, &count_frames(arguments, frames).into())).transpose()
    }

    fn over_frames_of_states(&self, states: &[ArrayRef], frames: &[Range<u32>]) -> Result<Option<ArrayRef>> {
        let sums = self.sum.over_frames(&states[..1], frames)?;
        sums.map(|sums| self.divide(&sums, &add_counts(&states[1], frames))).transpose()
    }
}

struct Means {
    function: Avg,
    sums: Box<dyn Accumulator>,
    counts: Box<dyn Accumulator>,
}

impl Accumulator for Means {
    fn update(&mut self, arguments: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        self.sums.update(arguments, groups, group_count)?;
        self.counts.update(arguments, groups, group_count)
    }

    fn merge(&mut self, states: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        self.sums.merge(&states[..1], groups, group_count)?;
        self.counts.merge(&states[1..], groups, group_count)
    }

    fn states(&mut self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.sums.values(groups.clone())?, self.counts.values(groups)?])
    }

    fn values(&mut self, groups: Range<usize>) -> Result<ArrayRef> {
        let states = self.states(groups)?;
        self.function.divide(&states[0], states[1].as_primitive())
    }

    fn memory_size(&self) -> usize {
        self.sums.memory_size() + self.counts.memory_size()
    }
}
