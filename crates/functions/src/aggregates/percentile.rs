//! `percentile`, which selects among the values as they came. Only a very large group counts its equal values, so that
//! its memory grows no further than they do.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array, PrimitiveArray};
use arrow::datatypes::{ArrowPrimitiveType, DataType, Float64Type, Int32Type, Int64Type};
use arrow::error::Result as ArrowResult;
use skep_aggregate::{Accumulator, AggregateFunction};
use skep_types::HiveType;

use super::histogram::{Bins, Fractions, running_heights};
use crate::collections::{Lists, items};
use crate::{Aggregate, Call, Result};

/// A group counts its values when it has this many.
const MOST_LOOSE: usize = 1 << 19;

/// Values that come one by one are kept in pages of so many, as a vector that doubles touches four times the memory.
const PAGE: usize = 1 << 10;

pub(super) fn percentile(call: &Call) -> Result<Aggregate> {
    call.arity(2..=2)?;
    if !call.ty(0).is_integer() && *call.ty(0) != HiveType::Void {
        return Err(call.wrong_type(0, "an integer (percentile_approx takes any number)"));
    }
    let fractions = Fractions::bind(call)?;
    let (returns, parameters) = (fractions.returns(), |values| vec![values, call.ty(1).clone()]);
    if *call.ty(0) == HiveType::BigInt {
        super::aggregate(call, parameters(HiveType::BigInt), returns, Percentile::<Int64Type>(fractions, PhantomData))
    } else {
        super::aggregate(call, parameters(HiveType::Int), returns, Percentile::<Int32Type>(fractions, PhantomData))
    }
}

trait Integer: ArrowPrimitiveType<Native: Ord + Into<i64>> + std::fmt::Debug + Send + Sync {}

impl Integer for Int32Type {}
impl Integer for Int64Type {}

#[derive(Debug)]
struct Percentile<T>(Fractions, PhantomData<T>);

impl<T: Integer> AggregateFunction for Percentile<T> {
    fn output_type(&self) -> DataType {
        self.0.returns().arrow()
    }

    /// The loose values, and the bins of the counted ones.
    fn state_types(&self) -> Vec<DataType> {
        [T::DATA_TYPE, DataType::Float64].map(|item| DataType::List(HiveType::item_field(item))).into()
    }

    fn accumulator(&self) -> Box<dyn Accumulator> {
        Box::new(Groups::<T> { fractions: self.0.clone(), groups: Vec::new(), heap_size: 0 })
    }

    fn ignores_order(&self) -> bool {
        true
    }
}

#[derive(Default)]
struct Values<N> {
    /// Those that are not counted lie in full pages, and in `loose`.
    pages: Vec<Vec<N>>,
    loose: Vec<N>,
    counted: Bins,
}

impl<N: Copy + Ord + Into<i64>> Values<N> {
    fn heap_size(&self) -> usize {
        (self.pages.len() * PAGE + self.loose.capacity()) * size_of::<N>() + self.counted.heap_size()
    }

    fn uncounted(&self) -> usize {
        self.pages.len() * PAGE + self.loose.len()
    }

    fn join_pages(&mut self) {
        self.loose.reserve(self.pages.len() * PAGE);
        self.pages.drain(..).for_each(|page| self.loose.extend(page));
    }

    fn count(&mut self) {
        self.join_pages();
        self.loose.sort_unstable();
        let bins = self.loose.chunk_by(|a, b| a == b).map(|equal| [equal[0].into() as f64, equal.len() as f64]);
        self.counted.add_all(bins, usize::MAX);
        self.loose = Vec::new();
    }

    /// The values at the two whole places around a `fraction` of the way, and that place.
    fn around(&mut self, fraction: f64) -> Option<([f64; 2], f64)> {
        if self.counted.is_empty() {
            self.join_pages();
            let place = self.loose.len().checked_sub(1)? as f64 * fraction;
            #[expect(clippy::cast_possible_truncation, reason = "it is rounded down to a position")]
            let (_, &mut lower, above) = self.loose.select_nth_unstable(place as usize);
            let upper = if place.fract() > 0.0 { above.iter().copied().min().unwrap_or(lower) } else { lower };
            return Some(([lower, upper].map(|value| value.into() as f64), place));
        }
        self.count();
        let bins = self.counted.settle(usize::MAX);
        let place = (running_heights(bins).last()? - 1.0) * fraction;
        let at = |place| bins[running_heights(bins).position(|total| total > place).unwrap_or(bins.len() - 1)].centre;
        Some(([place.floor(), place.ceil()].map(at), place))
    }
}

struct Groups<T: Integer> {
    fractions: Fractions,
    groups: Vec<Values<T::Native>>,
    heap_size: usize,
}

impl<T: Integer> Groups<T> {
    fn reserve(&mut self, group_count: usize) {
        self.groups.resize_with(group_count.max(self.groups.len()), Values::default);
    }

    #[inline(always)]
    fn add(&mut self, group: u32, value: T::Native) {
        let loose = &mut self.groups[group as usize].loose;
        if loose.len() < loose.capacity() { loose.push(value) } else { self.add_all(group, &[value], &[]) }
    }

    #[inline(never)]
    fn add_all(&mut self, group: u32, loose: &[T::Native], bins: &[f64]) {
        let values = &mut self.groups[group as usize];
        let before = values.heap_size();
        if values.uncounted() >= MOST_LOOSE {
            values.count();
        } else if values.loose.len() == PAGE {
            values.pages.push(std::mem::replace(&mut values.loose, Vec::with_capacity(PAGE)));
        }
        values.loose.extend_from_slice(loose);
        values.counted.add_all(bins.as_chunks().0.iter().copied(), usize::MAX);
        self.heap_size = (self.heap_size + values.heap_size()).saturating_sub(before);
    }
}

impl<T: Integer> Accumulator for Groups<T> {
    fn update(&mut self, arguments: &[ArrayRef], groups: &[u32], group_count: usize) -> ArrowResult<()> {
        self.reserve(group_count);
        let values = arguments[0].as_primitive::<T>();
        match values.nulls() {
            None => groups.iter().zip(values.values()).for_each(|(&group, &value)| self.add(group, value)),
            Some(nulls) => nulls.valid_indices().for_each(|row| self.add(groups[row], values.value(row))),
        }
        Ok(())
    }

    fn merge(&mut self, states: &[ArrayRef], groups: &[u32], group_count: usize) -> ArrowResult<()> {
        self.reserve(group_count);
        let [loose, bins] = [0, 1].map(|state| states[state].as_list::<i32>());
        let values = loose.values().as_primitive::<T>().values();
        let numbers = bins.values().as_primitive::<Float64Type>().values();
        for (row, &group) in groups.iter().enumerate() {
            self.add_all(group, &values[items(loose.value_offsets(), row)], &numbers[items(bins.value_offsets(), row)]);
        }
        Ok(())
    }

    fn states(&mut self, groups: Range<usize>) -> ArrowResult<Vec<ArrayRef>> {
        self.reserve(groups.end);
        let groups = &mut self.groups[groups];
        let mut values = Vec::with_capacity(groups.iter().map(Values::uncounted).sum());
        let (mut loose, mut bins, mut numbers) = (Lists::default(), Lists::default(), Vec::new());
        for group in groups {
            group.pages.iter().chain([&group.loose]).for_each(|page| values.extend_from_slice(page));
            loose.end(values.len(), true)?;
            group.counted.save(usize::MAX, &mut numbers);
            bins.end(numbers.len(), true)?;
        }
        let values = PrimitiveArray::<T>::new(values.into(), None);
        Ok(vec![loose.finish(Arc::new(values)), bins.finish(Arc::new(Float64Array::from(numbers)))])
    }

    fn values(&mut self, groups: Range<usize>) -> ArrowResult<ArrayRef> {
        self.reserve(groups.end);
        Ok(self.fractions.answers(&mut self.groups[groups], |values, fraction| {
            let ([lower, upper], place) = values.around(fraction)?;
            Some(if lower == upper { lower } else { (place.ceil() - place) * lower + (place - place.floor()) * upper })
        })?)
    }

    fn memory_size(&self) -> usize {
        self.groups.capacity() * size_of::<Values<T::Native>>() + self.heap_size
    }
}
