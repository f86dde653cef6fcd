//! Sorts the items of each array.

use std::cmp::Ordering;
use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, ArrowNativeTypeOp, ArrowPrimitiveType, AsArray, ListArray, PrimitiveArray, UInt64Array,
    make_comparator,
};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{SortOptions, take};
use arrow::datatypes::{DataType, Int32Type, Int64Type};
use skep_dictionary::first_bytes;
use skep_types::HiveType;

use super::{Lists, field, items};
use crate::kernel::Piece;
use crate::{Call, Result, Scalar, Value};

pub(super) fn sort_array(call: &Call) -> Result<Scalar> {
    call.arity(1..=1)?;
    if !matches!(call.ty(0), HiveType::Array(_)) {
        return Err(call.wrong_type(0, "an array"));
    }
    let general = sorted_by(call, false, |items| Ok(vec![items.clone()]));
    Ok(Scalar::new(general.parameters, general.returns, move |arguments, rows| {
        let arrays = arguments[0].to_rows(rows)?;
        let (field, offsets, items, nulls) = arrays.as_list::<i32>().clone().into_parts();
        let sorted = match items.data_type() {
            _ if items.null_count() > 0 => return general.kernel.evaluate(arguments, rows),
            DataType::Int32 => sorted_numbers::<Int32Type>(&items, &offsets),
            DataType::Int64 => sorted_numbers::<Int64Type>(&items, &offsets),
            DataType::Utf8View => sorted_strings(&items, &offsets)?,
            _ => return general.kernel.evaluate(arguments, rows),
        };
        let offsets = if offsets[0] == 0 { offsets } else { OffsetBuffer::from_lengths(offsets.lengths()) };
        Ok(Arc::new(ListArray::try_new(field, offsets, sorted, nulls)?))
    }))
}

/// The items of all lists, as `item` gives them, with those of each in order.
fn sort_each<T>(offsets: &[i32], item: impl Fn(usize) -> T, compare: impl Fn(&T, &T) -> Ordering) -> Vec<T> {
    let first = offsets[0] as usize;
    let mut all: Vec<_> = (first..offsets[offsets.len() - 1] as usize).map(item).collect();
    for list in (0..offsets.len() - 1).map(|row| items(offsets, row)) {
        all[list.start - first..list.end - first].sort_unstable_by(&compare);
    }
    all
}

/// A list of up to four numbers is filled up with the greatest, and sorted without a branch.
fn sorted_numbers<T: ArrowPrimitiveType<Native: Ord>>(values: &ArrayRef, offsets: &[i32]) -> ArrayRef {
    const FEW: usize = 4;
    let (numbers, first) = (&values.as_primitive::<T>().values()[..], offsets[0] as usize);
    let count = offsets[offsets.len() - 1] as usize - first;
    let mut all = vec![T::Native::ZERO; count + FEW];
    for list in (0..offsets.len() - 1).map(|row| items(offsets, row)) {
        let sorted = &mut all[list.start - first..];
        match numbers[list.start..].first_chunk::<FEW>() {
            Some(next) if list.len() <= FEW => {
                let item = |at| select_unpredictable(at < list.len(), next[at], T::Native::MAX_TOTAL_ORDER);
                let mut few: [_; FEW] = std::array::from_fn(item);
                for (a, b) in [(0, 1), (2, 3), (0, 2), (1, 3), (1, 2)] {
                    (few[a], few[b]) = (few[a].min(few[b]), few[a].max(few[b]));
                }
                sorted[..FEW].copy_from_slice(&few);
            }
            _ => {
                sorted[..list.len()].copy_from_slice(&numbers[list.clone()]);
                sorted[..list.len()].sort_unstable();
            }
        }
    }
    all.truncate(count);
    Arc::new(PrimitiveArray::<T>::new(all.into(), None))
}

fn sorted_strings(items: &ArrayRef, offsets: &[i32]) -> Result<ArrayRef> {
    let strings = items.as_string_view();
    let keyed = |item| {
        let text = Piece::at(strings, item);
        (first_bytes(text.onward(), text.len()).swap_bytes(), item)
    };
    let compare =
        |a: &(u128, usize), b: &(u128, usize)| a.0.cmp(&b.0).then_with(|| strings.value(a.1).cmp(strings.value(b.1)));
    let order = sort_each(offsets, keyed, compare).into_iter().map(|(_, item)| item as u64);
    Ok(take(items, &UInt64Array::from_iter_values(order), None)?)
}

pub(super) fn sort_array_by(call: &Call) -> Result<Scalar> {
    let names = (1..call.arity(2..)?).map(|index| call.required_text(index));
    let mut names = names.collect::<Result<Vec<_>>>()?;
    let HiveType::Array(item) = call.ty(0) else { return Err(call.wrong_type(0, "an array of structs")) };
    let has_fields = names.len() > 1;
    let order = names.pop_if(|name| has_fields && matches!(name.to_lowercase().as_str(), "asc" | "desc"));
    let fields = names.iter().map(|name| field(item, name)).collect::<Result<Vec<_>>>()?;
    Ok(sorted_by(call, order.is_some_and(|order| order.eq_ignore_ascii_case("desc")), move |structs| {
        fields.iter().map(|field| field.kernel.evaluate(&[Value::Rows(structs.clone())], structs.len())).collect()
    }))
}

fn sorted_by(
    call: &Call,
    descending: bool,
    keys: impl Fn(&ArrayRef) -> Result<Vec<ArrayRef>> + Send + Sync + 'static,
) -> Scalar {
    let options = SortOptions { descending, nulls_first: !descending };
    Scalar::new(call.types(), call.ty(0).clone(), move |arguments, rows| {
        let arrays = arguments[0].to_rows(rows)?;
        let arrays = arrays.as_list::<i32>();
        let keys = keys(arrays.values())?;
        let comparators = keys.iter().map(|key| make_comparator(key, key, options)).collect::<Result<Vec<_>, _>>()?;
        let (mut sorted, mut order) = (Lists::default(), Vec::new());
        for row in 0..rows {
            let start = order.len();
            order.extend(items(arrays.value_offsets(), row));
            order[start..].sort_by(|&a, &b| {
                comparators.iter().map(|compare| compare(a, b)).find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
            });
            sorted.end(order.len(), arrays.is_valid(row))?;
        }
        let order = UInt64Array::from_iter_values(order.into_iter().map(|item| item as u64));
        Ok(sorted.finish(take(arrays.values(), &order, None)?))
    })
}
