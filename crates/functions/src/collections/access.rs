//! Reads parts of arrays, maps and structs.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Int32Array, ListArray, NullArray, StringViewArray, UInt64Array,
    make_comparator,
};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::kernels::cmp;
use arrow::compute::{SortOptions, take};
use arrow::datatypes::Int32Type;
use skep_dictionary::{INLINE_BYTES, view_len};
use skep_types::HiveType;
use skep_types::columns::{compute, pack};

use super::{Lists, items, with_nulls};
use crate::kernel::Inputs;
use crate::{Call, Error, Result, Scalar, Value};

/// An argument that is a column of arrays or of maps.
struct Collections<'a> {
    value: &'a Value,
    nulls: Option<&'a NullBuffer>,
    offsets: &'a [i32],
    /// An array's items, or a map's keys.
    keys: &'a ArrayRef,
    /// An array's items, or a map's values.
    values: &'a ArrayRef,
}

impl<'a> Collections<'a> {
    fn new(value: &'a Value) -> Self {
        let nulls = value.array().nulls();
        match value.array().as_map_opt() {
            Some(maps) => {
                Self { value, nulls, offsets: maps.value_offsets(), keys: maps.keys(), values: maps.values() }
            }
            None => {
                let lists = value.array().as_list::<i32>();
                Self { value, nulls, offsets: lists.value_offsets(), keys: lists.values(), values: lists.values() }
            }
        }
    }

    #[inline]
    fn items(&self, row: usize) -> Option<Range<usize>> {
        let row = self.value.index(row);
        self.nulls.is_none_or(|nulls| nulls.is_valid(row)).then(|| items(self.offsets, row))
    }

    /// Where the items of each row of the array begin and end.
    #[inline(always)]
    fn bounds(&self) -> impl ExactSizeIterator<Item = (&i32, &i32)> {
        self.offsets.iter().zip(&self.offsets[1..])
    }

    fn nth(&self, index: i32) -> Result<ArrayRef> {
        let place = move |(start, end): (&i32, &i32)| (end - start > index).then_some(start.wrapping_add(index));
        Ok(take(self.values, &compute::<Int32Type, _>(self.bounds(), place, self.nulls, &HiveType::Int), None)?)
    }

    /// For each row, the item whose key is that row's `wanted`.
    fn find(&self, wanted: &Value, rows: usize) -> Result<impl ExactSizeIterator<Item = Option<usize>>> {
        let compare = make_comparator(self.keys, wanted.array(), SortOptions::default())?;
        let (texts, nulls) =
            (self.keys.as_string_view_opt().zip(wanted.array().as_string_view_opt()), wanted.array().nulls());
        let equal = self.equal_to_constant(wanted)?;
        Ok((0..rows).map(move |row| {
            if let Some(equal) = &equal {
                let (items, skipped) = (self.items(row)?, self.offsets[0] as usize);
                return first_set(equal, items.start - skipped..items.end - skipped).map(|item| item + skipped);
            }
            let index = Some(wanted.index(row)).filter(|&index| nulls.is_none_or(|nulls| nulls.is_valid(index)))?;
            self.items(row)?.find(|&item| match texts {
                Some((keys, wanted)) => same_text(keys, item, wanted, index) && keys.is_valid(item),
                None => compare(item, index).is_eq(),
            })
        }))
    }

    /// If `wanted` is a primitive constant, a bit for each key of all the rows that equals it, and then a word more.
    fn equal_to_constant(&self, wanted: &Value) -> Result<Option<Vec<u8>>> {
        let wanted = match wanted {
            Value::Constant(wanted) if !wanted.data_type().is_nested() => arrow::array::Scalar::new(wanted),
            _ => return Ok(None),
        };
        let (first, last) = (self.offsets[0] as usize, self.offsets[self.offsets.len() - 1] as usize);
        let (equal, nulls) = cmp::eq(&self.keys.slice(first, last - first), &wanted)?.into_parts();
        let equal = nulls.map_or_else(|| equal.clone(), |nulls| nulls.inner() & &equal);
        Ok(Some([equal.sliced().as_slice(), &[0; 8]].concat()))
    }

    #[expect(clippy::cast_possible_truncation, reason = "the items of lists are numbered in 32 bits")]
    fn take(&self, items: impl ExactSizeIterator<Item = Option<usize>>) -> Result<ArrayRef> {
        let items: Vec<_> = items.map(|item| item.map_or(-1, |item| item as i32)).collect();
        let found = NullBuffer::new(BooleanBuffer::collect_bool(items.len(), |row| items[row] >= 0));
        let nulls = Some(found).filter(|found| found.null_count() > 0);
        Ok(take(self.values, &Int32Array::new(items.iter().map(|&item| item.max(0)).collect(), nulls), None)?)
    }
}

/// The first of `places` whose bit is set. A short list takes one step, and no branch on where that lies.
#[inline(always)]
fn first_set(bits: &[u8], places: Range<usize>) -> Option<usize> {
    const STEP: usize = 56;
    let mut at = places.start;
    loop {
        let word = u64::from_le_bytes(*bits[at / 8..].first_chunk()?) >> (at % 8);
        let found = at + (word | 1 << STEP).trailing_zeros() as usize;
        if places.end <= at + STEP || found < at + STEP {
            return select_unpredictable(found < places.end, Some(found), None);
        }
        at += STEP;
    }
}

/// The first half of a view has the length and four bytes, which tell most strings apart.
#[inline(always)]
pub(super) fn same_text(left: &StringViewArray, a: usize, right: &StringViewArray, b: usize) -> bool {
    let (view, other) = (left.views()[a], right.views()[b]);
    view << 64 == other << 64
        && if view_len(view) <= INLINE_BYTES { view == other } else { left.value(a) == right.value(b) }
}

pub(super) fn index(call: &Call) -> Result<Scalar> {
    call.arity(2..=2)?;
    match call.ty(0) {
        HiveType::Array(item) => {
            let parameters = vec![call.ty(0).clone(), call.parameter::<i64>(1)?];
            let constant =
                call.constant_integer(1).and_then(|index| i32::try_from(index).ok()).filter(|index| *index >= 0);
            Ok(Scalar::new(parameters, (**item).clone(), move |arguments, rows| {
                if let (Value::Rows(_), Some(index)) = (&arguments[0], constant) {
                    return Collections::new(&arguments[0]).nth(index);
                }
                let (arrays, indices) = (Collections::new(&arguments[0]), <i64 as Inputs>::columns(&arguments[1..])?);
                arrays.take((0..rows).map(|row| arrays.items(row)?.nth(i64::row(&indices, row)?.try_into().ok()?)))
            }))
        }
        HiveType::Map(key, value) => {
            let key = key_type(call, key)?;
            let parameters = vec![HiveType::map(key.clone(), (**value).clone()), key];
            Ok(Scalar::new(parameters, (**value).clone(), |arguments, rows| {
                let maps = Collections::new(&arguments[0]);
                maps.take(maps.find(&arguments[1], rows)?)
            }))
        }
        HiveType::Void => Ok(Scalar::constant(call.types(), HiveType::Void, Arc::new(NullArray::new(1)))),
        _ => Err(call.wrong_type(0, "an array or a map")),
    }
}

/// The type in which a collection's `key` and the second argument are compared.
fn key_type(call: &Call, key: &HiveType) -> Result<HiveType> {
    match crate::coercion::common_type(key, call.ty(1)) {
        Some(HiveType::Void) => Ok(HiveType::String),
        Some(common) => Ok(common),
        None => Err(call.wrong_type(1, &format!("a value that goes with {key}"))),
    }
}

pub(super) fn size(call: &Call) -> Result<Scalar> {
    call.arity(1..=1)?;
    let parameter = match call.ty(0) {
        HiveType::Void => HiveType::array(HiveType::String),
        ty @ (HiveType::Array(_) | HiveType::Map(..)) => ty.clone(),
        _ => return Err(call.wrong_type(0, "an array or a map")),
    };
    Ok(Scalar::of_column(parameter, HiveType::Int, |array| {
        let value = Value::Rows(Arc::clone(array));
        let mut sizes = skep_simd::map(Collections::new(&value).bounds(), |(start, end)| end - start);
        array.nulls().iter().for_each(|nulls| (!nulls.inner()).set_indices().for_each(|row| sizes[row] = -1));
        Ok(Arc::new(Int32Array::from(sizes)))
    }))
}

pub(super) fn array_contains(call: &Call) -> Result<Scalar> {
    call.arity(2..=2)?;
    let HiveType::Array(item) = call.ty(0) else { return Err(call.wrong_type(0, "an array")) };
    let item = key_type(call, item)?;
    Ok(Scalar::new(vec![HiveType::array(item.clone()), item], HiveType::Boolean, |arguments, rows| {
        let arrays = Collections::new(&arguments[0]);
        let found: Vec<u8> = arrays.find(&arguments[1], rows)?.map(|item| item.is_some().into()).collect();
        Ok(Arc::new(BooleanArray::new(pack(&found), None)))
    }))
}

pub(super) fn map_keys(call: &Call) -> Result<Scalar> {
    map_side(call, true)
}

pub(super) fn map_values(call: &Call) -> Result<Scalar> {
    map_side(call, false)
}

fn map_side(call: &Call, keys: bool) -> Result<Scalar> {
    call.arity(1..=1)?;
    let HiveType::Map(key, value) = call.ty(0) else { return Err(call.wrong_type(0, "a map")) };
    let item = if keys { key } else { value };
    Ok(Scalar::new(call.types(), HiveType::Array(item.clone()), move |arguments, rows| {
        let maps = Collections::new(&arguments[0]);
        let (mut lists, mut entries) = (Lists::default(), Vec::new());
        for row in 0..rows {
            // A NULL map gives an empty array, as in Hive.
            entries.extend(maps.items(row).unwrap_or_default().map(|entry| entry as u64));
            lists.end(entries.len(), true)?;
        }
        Ok(lists.finish(take(if keys { maps.keys } else { maps.values }, &UInt64Array::from(entries), None)?))
    }))
}

/// Binds `value.name`: a struct's field, or an array of that field of each struct in an array.
pub fn field(of: &HiveType, name: &str) -> Result<Scalar> {
    let (item, in_array) = if let HiveType::Array(item) = of { (&**item, true) } else { (of, false) };
    let HiveType::Struct(columns) = item else {
        return Err(Error::Arguments(format!("`.{name}` needs a struct or an array of structs, not {of}")));
    };
    let index =
        columns.iter().position(|column| column.name.to_lowercase() == name.to_lowercase()).ok_or_else(|| {
            let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
            Error::Arguments(format!("the struct has no field `{name}`; its fields are {}", names.join(", ")))
        })?;
    let ty = columns[index].ty.clone();
    let pick = move |structs: &ArrayRef| with_nulls(structs.as_struct().column(index), structs.nulls());
    if !in_array {
        return Ok(Scalar::new(vec![of.clone()], ty, move |arguments, rows| pick(&arguments[0].to_rows(rows)?)));
    }
    let item = HiveType::item_field(ty.arrow());
    Ok(Scalar::new(vec![of.clone()], HiveType::array(ty), move |arguments, rows| {
        let (_, offsets, structs, nulls) = arguments[0].to_rows(rows)?.as_list::<i32>().clone().into_parts();
        Ok(Arc::new(ListArray::try_new(Arc::clone(&item), offsets, pick(&structs)?, nulls)?))
    }))
}
