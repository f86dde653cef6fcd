//! `sum`.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowPrimitiveType, AsArray, Float64Array, PrimitiveArray};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{DataType, Decimal128Type, DecimalType, Float64Type, Int64Type};
use arrow::error::{ArrowError, Result};

use super::count::count_frames;
use super::seen::Seen;
use super::slide::{nulls_where_empty, slide, sum_small_integers};
use super::{fold_values, for_each_value, nulls_unless};
use crate::{Accumulator, AggregateFunction};

/// The sum of one argument, or NULL when there are no values.
#[derive(Debug, Clone)]
pub struct Sum {
    output: DataType,
    /// The most digits that a decimal sum may have.
    precision: Option<u8>,
}

impl Sum {
    /// Sums `Int64`. Overflow is an error.
    pub fn int64() -> Self {
        Self { output: DataType::Int64, precision: None }
    }

    /// Sums `Float64`.
    pub fn float64() -> Self {
        Self { output: DataType::Float64, precision: None }
    }

    /// Sums `Decimal128` of this `scale`. A sum of more than `precision` digits is an error.
    pub fn decimal(precision: u8, scale: i8) -> Self {
        Self { output: DataType::Decimal128(precision, scale), precision: Some(precision) }
    }

    /// A decimal sum on its way to an average, which may use all 128 bits.
    pub(super) fn wide_decimal(scale: i8) -> Self {
        Self { output: DataType::Decimal128(Decimal128Type::MAX_PRECISION, scale), precision: None }
    }

    fn check_precision(&self, sums: ArrayRef) -> Result<ArrayRef> {
        let Some(precision) = self.precision else { return Ok(sums) };
        let fits = |&sum: &i128| Decimal128Type::is_valid_decimal_precision(sum, precision);
        if sums.as_primitive::<Decimal128Type>().values().iter().all(fits) { Ok(sums) } else { Err(self.overflow()) }
    }

    fn overflow(&self) -> ArrowError {
        ArrowError::ArithmeticOverflow(match self.output {
            DataType::Decimal128(precision, _) => {
                format!("a sum needs more than {precision} digits; sum it as a DOUBLE")
            }
            _ => "a sum does not fit in 64 bits; sum it as a DECIMAL(38,0) or a DOUBLE".to_owned(),
        })
    }

    /// Moves one total from frame to frame. Gives up where that would not be exact.
    fn slide<T: Summable>(&self, argument: &ArrayRef, frames: &[Range<u32>]) -> Option<ArrayRef> {
        let array = argument.as_primitive::<T>();
        let (mut sums, mut seen) = (Vec::with_capacity(frames.len()), Vec::with_capacity(frames.len()));
        let (mut held, mut total, mut count) = (0..0, T::Native::default(), 0_usize);
        for frame in frames {
            let frame = frame.start as usize..frame.end as usize;
            if frame.start >= held.end {
                (held, total, count) = (frame.start..frame.start, T::Native::default(), 0);
            }
            for row in (held.start..frame.start).filter(|&row| array.is_valid(row)) {
                (total, count) = (T::take_back(total, array.value(row))?, count - 1);
            }
            for row in (held.end..frame.end).filter(|&row| array.is_valid(row)) {
                let (sum, overflowed) = T::add(total, array.value(row));
                (total, count) = ((!overflowed).then_some(sum)?, count + 1);
            }
            held = frame;
            sums.push(total);
            seen.push(count > 0);
        }
        Some(Arc::new(PrimitiveArray::<T>::new(sums.into(), nulls_unless(&seen)).with_data_type(self.output.clone())))
    }
}

impl AggregateFunction for Sum {
    fn output_type(&self) -> DataType {
        self.output.clone()
    }

    fn state_types(&self) -> Vec<DataType> {
        vec![self.output.clone()]
    }

    fn accumulator(&self) -> Box<dyn Accumulator> {
        match self.output {
            DataType::Int64 => Sums::<Int64Type>::boxed(self),
            DataType::Float64 => Sums::<Float64Type>::boxed(self),
            _ => Sums::<Decimal128Type>::boxed(self),
        }
    }

    fn ignores_order(&self) -> bool {
        true
    }

    fn over_frames(&self, arguments: &[ArrayRef], frames: &[Range<u32>]) -> Result<Option<ArrayRef>> {
        let sums = match self.output {
            DataType::Int64 => sum_small_integers(arguments[0].as_primitive(), frames)
                .or_else(|| self.slide::<Int64Type>(&arguments[0], frames)),
            DataType::Float64 => Some(sum_doubles(arguments, frames)),
            _ => self.slide::<Decimal128Type>(&arguments[0], frames),
        };
        sums.map(|sums| self.check_precision(sums)).transpose()
    }

    fn over_frames_of_states(&self, states: &[ArrayRef], frames: &[Range<u32>]) -> Result<Option<ArrayRef>> {
        self.over_frames(states, frames)
    }
}

/// A double cannot be taken back out of a total without a trace.
fn sum_doubles(arguments: &[ArrayRef], frames: &[Range<u32>]) -> ArrayRef {
    /// Frames no wider than this are added up from left to right, as Hive rounds them.
    const NARROW: usize = 8;
    let doubles = arguments[0].as_primitive::<Float64Type>();
    let zeroed: Option<Vec<_>> = doubles.nulls().map(|_| doubles.iter().map(Option::unwrap_or_default).collect());
    let values = zeroed.as_deref().unwrap_or(doubles.values());
    let sums = if frames.iter().map(Range::len).sum::<usize>() <= NARROW * frames.len() {
        let sum = |frame: &Range<u32>| values[frame.start as usize..frame.end as usize].iter().fold(0.0, |a, b| a + b);
        frames.iter().map(sum).collect()
    } else {
        slide(values, frames, 0.0, |a, b| a + b)
    };
    if doubles.null_count() == 0 {
        return Arc::new(Float64Array::new(sums.into(), nulls_where_empty(frames)));
    }
    let counts = count_frames(arguments, frames);
    let seen = BooleanBuffer::collect_bool(counts.len(), |frame| counts[frame] > 0);
    Arc::new(Float64Array::new(sums.into(), Some(seen.into()).filter(|_| counts.contains(&0))))
}

trait Summable: ArrowPrimitiveType + Sized {
    /// The sum, and whether it overflowed.
    fn add(total: Self::Native, value: Self::Native) -> (Self::Native, bool);
    /// The total as if `value` had never been added, if that can be known.
    fn take_back(total: Self::Native, value: Self::Native) -> Option<Self::Native>;

    /// [`Self::add`] for all of `values`.
    fn add_all(total: Self::Native, values: &PrimitiveArray<Self>) -> (Self::Native, bool) {
        add_in_turn(total, values)
    }
}

fn add_in_turn<T: Summable>(total: T::Native, values: &PrimitiveArray<T>) -> (T::Native, bool) {
    fold_values(values, (total, false), |(total, before), value| {
        let (total, overflowed) = T::add(total, value);
        (total, before | overflowed)
    })
}

impl Summable for Int64Type {
    fn add(total: i64, value: i64) -> (i64, bool) {
        total.overflowing_add(value)
    }

    fn take_back(total: i64, value: i64) -> Option<i64> {
        total.checked_sub(value)
    }

    /// Where no order of adding could overflow, many are added at once.
    fn add_all(total: i64, values: &PrimitiveArray<Self>) -> (i64, bool) {
        let (sum, size) = fold_values(values, (total, 0), |(sum, size), value| {
            (sum.wrapping_add(value), size | value.unsigned_abs())
        });
        let reach = u128::from(total.unsigned_abs()) + u128::from(size) * values.len() as u128;
        if i64::try_from(reach).is_ok() { (sum, false) } else { add_in_turn(total, values) }
    }
}

impl Summable for Decimal128Type {
    fn add(total: i128, value: i128) -> (i128, bool) {
        total.overflowing_add(value)
    }

    fn take_back(total: i128, value: i128) -> Option<i128> {
        total.checked_sub(value)
    }
}

impl Summable for Float64Type {
    fn add(total: f64, value: f64) -> (f64, bool) {
        (total + value, false)
    }

    fn take_back(_: f64, _: f64) -> Option<f64> {
        None
    }
}

struct Sums<T: Summable> {
    function: Sum,
    sums: Vec<T::Native>,
    seen: Seen,
}

impl<T: Summable> Sums<T> {
    fn boxed(function: &Sum) -> Box<dyn Accumulator> {
        Box::new(Self { function: function.clone(), sums: Vec::new(), seen: Seen::default() })
    }

    fn array(&self, groups: Range<usize>) -> ArrayRef {
        let sums = PrimitiveArray::<T>::new(self.sums[groups.clone()].to_vec().into(), self.seen.nulls(groups));
        Arc::new(sums.with_data_type(self.function.output.clone()))
    }
}

impl<T: Summable> Accumulator for Sums<T> {
    fn update(&mut self, arguments: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        self.sums.resize(group_count, T::Native::default());
        let (values, mut any_overflowed) = (arguments[0].as_primitive::<T>(), false);
        self.seen.mark(values.nulls(), groups, group_count);
        let sums = &mut self.sums[..];
        if let [sum] = sums {
            (*sum, any_overflowed) = T::add_all(*sum, values);
        } else {
            for_each_value(values, groups, |group, value| {
                let overflowed;
                (sums[group], overflowed) = T::add(sums[group], value);
                if overflowed {
                    std::hint::cold_path();
                    any_overflowed = true;
                }
            });
        }
        if any_overflowed { Err(self.function.overflow()) } else { Ok(()) }
    }

    fn merge(&mut self, states: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        self.update(states, groups, group_count)
    }

    fn states(&mut self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.array(groups)])
    }

    fn values(&mut self, groups: Range<usize>) -> Result<ArrayRef> {
        self.function.check_precision(self.array(groups))
    }

    fn memory_size(&self) -> usize {
        self.sums.capacity() * size_of::<T::Native>() + self.seen.memory_size()
    }
}
