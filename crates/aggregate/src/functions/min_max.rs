//! `min` and `max`.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, ArrowPrimitiveType, AsArray, BinaryViewArray, PrimitiveArray, StringViewArray, UInt32Array,
    new_null_array,
};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::{SortOptions, take};
use arrow::datatypes::{DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int32Type, Int64Type};
use arrow::error::Result;
use arrow::row::RowConverter;
use skep_dictionary::{first_bytes, view_len, view_onward};

use super::slide::{extreme_integers, slide};
use super::{fold_values, for_each_value, nulls_unless};
use crate::keys::as_bytes;
use crate::sort::Digits;
use crate::values::{canonical, narrow, row_converter};
use crate::{Accumulator, AggregateFunction};

/// The least or the greatest value of one argument of any type. NaN is greater than any number.
#[derive(Debug, Clone)]
pub struct MinMax {
    data_type: DataType,
    /// How a better value compares with a worse one.
    better: Ordering,
}

impl MinMax {
    /// The least value.
    pub fn min(data_type: DataType) -> Self {
        Self { data_type, better: Ordering::Less }
    }

    /// The greatest value.
    pub fn max(data_type: DataType) -> Self {
        Self { data_type, better: Ordering::Greater }
    }

    fn numbers<T: ArrowPrimitiveType>(&self) -> Box<dyn Accumulator> {
        Box::new(BestNumbers::<T> { function: self.clone(), best: Vec::new(), seen: Vec::new() })
    }
}

impl AggregateFunction for MinMax {
    fn output_type(&self) -> DataType {
        self.data_type.clone()
    }

    fn state_types(&self) -> Vec<DataType> {
        vec![self.data_type.clone()]
    }

    fn accumulator(&self) -> Box<dyn Accumulator> {
        match self.data_type {
            DataType::Int32 => self.numbers::<Int32Type>(),
            DataType::Int64 => self.numbers::<Int64Type>(),
            DataType::Float32 => self.numbers::<Float32Type>(),
            DataType::Float64 => self.numbers::<Float64Type>(),
            DataType::Date32 => self.numbers::<Date32Type>(),
            DataType::Decimal128(..) => self.numbers::<Decimal128Type>(),
            _ => Box::new(BestBytes {
                function: self.clone(),
                converter: None,
                best: Vec::new(),
                heads: Vec::new(),
                heap_bytes: 0,
            }),
        }
    }

    fn ignores_order(&self) -> bool {
        true
    }

    fn over_frames(&self, arguments: &[ArrayRef], frames: &[Range<u32>]) -> Result<Option<ArrayRef>> {
        if let Some(extremes) = extreme_integers(&arguments[0], frames, self.better == Ordering::Greater) {
            return Ok(Some(extremes));
        }
        let options = SortOptions { descending: self.better == Ordering::Greater, nulls_first: false };
        let Digits { digits, tie_break, .. } = Digits::of(&arguments[0], options)?;
        let Some(compare) = tie_break else {
            // A NULL has the highest digit, so it is the best only among NULLs.
            let ranked: Vec<_> = digits.iter().zip(0_u32..).map(|(&digit, row)| (digit, row)).collect();
            let better =
                |a: (u64, u32), b: (u64, u32)| std::hint::select_unpredictable((b.0 < a.0) | (a.1 == u32::MAX), b, a);
            let best = slide(&ranked, frames, (u64::MAX, u32::MAX), better);
            return take(&arguments[0], &found_rows(&best), None).map(Some);
        };
        let nulls = arguments[0].logical_nulls();
        // The rows that may yet be a frame's best, best first: those that no later row beats.
        let mut contenders = VecDeque::new();
        let mut next = 0;
        let best_rows = frames.iter().map(|frame| {
            for row in (next..frame.end as usize).filter(|&row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)))
            {
                while contenders.pop_back_if(|last| compare(row, *last).is_lt()).is_some() {}
                contenders.push_back(row);
            }
            next = frame.end as usize;
            while contenders.pop_front_if(|first| *first < frame.start as usize).is_some() {}
            contenders.front().copied().map(narrow)
        });
        take(&arguments[0], &best_rows.collect::<UInt32Array>(), None).map(Some)
    }

    fn over_frames_of_states(&self, states: &[ArrayRef], frames: &[Range<u32>]) -> Result<Option<ArrayRef>> {
        self.over_frames(states, frames)
    }
}

fn found_rows(best: &[(u64, u32)]) -> UInt32Array {
    let found = BooleanBuffer::collect_bool(best.len(), |frame| best[frame].1 != u32::MAX);
    let nulls = Some(NullBuffer::new(found)).filter(|nulls| nulls.null_count() > 0);
    UInt32Array::new(best.iter().map(|&(_, row)| if row == u32::MAX { 0 } else { row }).collect(), nulls)
}

struct BestNumbers<T: ArrowPrimitiveType> {
    function: MinMax,
    best: Vec<T::Native>,
    seen: Vec<bool>,
}

/// `<`, with NaN above all else.
#[inline(always)]
fn less<N: PartialOrd + Copy>(left: N, right: N) -> bool {
    let is_nan = |number: N| number.partial_cmp(&number).is_none();
    (left < right) | (is_nan(right) & !is_nan(left))
}

impl<T: ArrowPrimitiveType> BestNumbers<T> {
    fn keep(&mut self, array: &PrimitiveArray<T>, groups: &[u32], beats: impl Fn(T::Native, T::Native) -> bool) {
        let best = &mut self.best[..];
        let seen = &mut self.seen[..best.len()];
        if let ([best], [true]) = (&mut *best, &*seen) {
            *best = fold_values(array, *best, |best, value| if beats(value, best) { value } else { best });
            return;
        }
        for_each_value(array, groups, |group, value| {
            best[group] = std::hint::select_unpredictable(!seen[group] | beats(value, best[group]), value, best[group]);
            seen[group] = true;
        });
    }
}

impl<T: ArrowPrimitiveType> Accumulator for BestNumbers<T> {
    fn update(&mut self, arguments: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        self.best.resize(group_count, T::Native::default());
        self.seen.resize(group_count, false);
        match self.function.better {
            Ordering::Less => self.keep(arguments[0].as_primitive(), groups, less),
            _ => self.keep(arguments[0].as_primitive(), groups, |value, best| less(best, value)),
        }
        Ok(())
    }

    fn merge(&mut self, states: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        self.update(states, groups, group_count)
    }

    fn states(&mut self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.values(groups)?])
    }

    fn values(&mut self, groups: Range<usize>) -> Result<ArrayRef> {
        let best =
            PrimitiveArray::<T>::new(self.best[groups.clone()].to_vec().into(), nulls_unless(&self.seen[groups]));
        Ok(Arc::new(best.with_data_type(self.function.output_type())))
    }

    fn memory_size(&self) -> usize {
        self.best.capacity() * size_of::<T::Native>() + self.seen.capacity()
    }
}

/// Strings as they are, and any other type in Arrow's row format.
struct BestBytes {
    function: MinMax,
    converter: Option<RowConverter>,
    best: Vec<Option<Vec<u8>>>,
    /// For strings, the first bytes of each group's best as a number that is higher for a better one.
    heads: Vec<u128>,
    heap_bytes: usize,
}

impl BestBytes {
    fn offer(&mut self, group: u32, value: Option<&[u8]>) {
        let Some(value) = value else { return };
        let best = &mut self.best[group as usize];
        if best.as_deref().is_none_or(|best| value.cmp(best) == self.function.better) {
            let best = best.get_or_insert_default();
            self.heap_bytes -= best.capacity();
            value.clone_into(best);
            self.heap_bytes += best.capacity();
        }
    }

    /// Most strings lose by their first bytes, which are compared with no call and no branch on the length.
    fn offer_strings(&mut self, strings: &BinaryViewArray, groups: &[u32]) {
        self.heads.resize(self.best.len(), 0);
        let (views, buffers) = (&strings.views()[..], strings.data_buffers());
        let flip = if self.function.better == Ordering::Less { u128::MAX } else { 0 };
        let heads: Vec<_> = if buffers.is_empty() {
            views.iter().map(|view| (view >> 32).swap_bytes() ^ flip).collect()
        } else {
            let head = |(row, &view)| first_bytes(view_onward(views, row, buffers), view_len(view)).swap_bytes() ^ flip;
            views.iter().enumerate().map(head).collect()
        };
        // Rows that come in order would each win in turn.
        if let ([best], None) = (&mut self.heads[..], strings.nulls()) {
            *best = heads.iter().copied().fold(*best, u128::max);
        }
        let mut last_offered = None;
        for (row, (&head, &group)) in heads.iter().zip(groups).enumerate() {
            if head >= self.heads[group as usize] && last_offered != Some((views[row], group)) && strings.is_valid(row)
            {
                (self.heads[group as usize], last_offered) = (head, Some((views[row], group)));
                self.offer(group, Some(strings.value(row)));
            }
        }
    }

    fn take_converter(&mut self) -> Result<RowConverter> {
        self.converter.take().map_or_else(|| row_converter(&self.function.state_types()), Ok)
    }
}

impl Accumulator for BestBytes {
    fn update(&mut self, arguments: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        self.best.resize(group_count, None);
        if matches!(arguments[0].data_type(), DataType::Utf8View | DataType::BinaryView) {
            self.offer_strings(&as_bytes(&arguments[0])?, groups);
        } else {
            let converter = self.take_converter()?;
            let rows = converter.convert_columns(&[canonical(&arguments[0])?])?;
            let nulls = arguments[0].logical_nulls();
            for (index, (&group, row)) in groups.iter().zip(&rows).enumerate() {
                self.offer(group, nulls.as_ref().is_none_or(|nulls| nulls.is_valid(index)).then(|| row.data()));
            }
            self.converter = Some(converter);
        }
        Ok(())
    }

    fn merge(&mut self, states: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        self.update(states, groups, group_count)
    }

    fn states(&mut self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.values(groups)?])
    }

    fn values(&mut self, groups: Range<usize>) -> Result<ArrayRef> {
        if matches!(self.function.data_type, DataType::Utf8View | DataType::BinaryView) {
            let bytes: BinaryViewArray = self.best[groups].iter().map(Option::as_deref).collect();
            return Ok(match self.function.data_type {
                DataType::Utf8View => Arc::<StringViewArray>::new(bytes.to_string_view()?),
                _ => Arc::new(bytes),
            });
        }
        let converter = self.take_converter()?;
        let (null, parser) =
            (converter.convert_columns(&[new_null_array(&self.function.data_type, 1)])?, converter.parser());
        let rows = self.best[groups].iter().map(|best| best.as_deref().map_or(null.row(0), |best| parser.parse(best)));
        let values = converter.convert_rows(rows)?.swap_remove(0);
        self.converter = Some(converter);
        Ok(values)
    }

    fn memory_size(&self) -> usize {
        self.best.capacity() * size_of::<Option<Vec<u8>>>()
            + self.heads.capacity() * size_of::<u128>()
            + self.heap_bytes
    }
}
