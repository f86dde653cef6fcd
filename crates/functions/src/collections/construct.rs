//! Makes arrays, maps, structs and unions of their parts.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, ArrowPrimitiveType, AsArray, PrimitiveArray, StringViewArray, UInt64Array, new_empty_array,
};
use arrow::buffer::NullBuffer;
use arrow::compute::{interleave, take};
use arrow::datatypes::{Float64Type, Int8Type, Int32Type, Int64Type};
use arrow::row::{RowConverter, SortField};
use foldhash::{HashMap, HashSet};
use skep_types::views::{strings, words};
use skep_types::{Column, HiveType};

use super::access::same_text;
use super::{Lists, common_type, struct_of, with_nulls};
use crate::kernel::in_later_buffer;
use crate::{Call, Error, Result, Scalar, Value};

/// The first row of every column, then the second of every column, and so on.
pub(crate) fn interleave_rows<'a>(
    columns: impl Iterator<Item = &'a Value>,
    rows: usize,
    ty: &HiveType,
) -> Result<ArrayRef> {
    let columns: Vec<_> = columns.collect();
    if columns.is_empty() {
        return Ok(new_empty_array(&ty.arrow()));
    }
    if columns.iter().all(|column| column.array().null_count() == 0) {
        match ty {
            HiveType::Int => return Ok(interleave_numbers::<Int32Type>(&columns, rows)),
            HiveType::BigInt => return Ok(interleave_numbers::<Int64Type>(&columns, rows)),
            HiveType::Double => return Ok(interleave_numbers::<Float64Type>(&columns, rows)),
            _ if ty.is_text() => return Ok(interleave_strings(&columns, rows)),
            _ => {}
        }
    }
    let arrays: Vec<&dyn Array> = columns.iter().map(|column| column.array().as_ref()).collect();
    let places = |row| columns.iter().enumerate().map(move |(place, column)| (place, column.index(row)));
    Ok(interleave(&arrays, &(0..rows).flat_map(places).collect::<Vec<_>>())?)
}

/// `items` gives, for the column at each place in turn, a way to read it.
fn weave<T: Copy + Default, F: Fn(usize) -> T>(
    columns: &[&Value],
    rows: usize,
    mut items: impl FnMut(usize) -> F,
) -> Vec<T> {
    let mut all = vec![T::default(); rows * columns.len()];
    for (place, column) in columns.iter().enumerate() {
        let (item, mask) = (items(place), column.index(usize::MAX));
        all.chunks_exact_mut(columns.len()).enumerate().for_each(|(row, items)| items[place] = item(row & mask));
    }
    all
}

fn interleave_numbers<T: ArrowPrimitiveType>(columns: &[&Value], rows: usize) -> ArrayRef {
    let numbers = weave(columns, rows, |place| {
        let numbers = &columns[place].array().as_primitive::<T>().values()[..];
        move |index| numbers[index]
    });
    Arc::new(PrimitiveArray::<T>::new(numbers.into(), None))
}

fn interleave_strings(columns: &[&Value], rows: usize) -> ArrayRef {
    let mut buffers = Vec::new();
    let views = weave(columns, rows, |place| {
        let texts = columns[place].array().as_string_view();
        let (views, skipped) = (words(texts.views()), u32::try_from(buffers.len()).unwrap_or(u32::MAX));
        buffers.extend_from_slice(texts.data_buffers());
        move |index| {
            let [low, high] = in_later_buffer(views[index], skipped);
            u128::from(low) | u128::from(high) << 64
        }
    });
    // SAFETY: each view comes from a string array, and names the same bytes of the same buffer as there.
    Arc::new(unsafe { strings(views, buffers, None) })
}

pub(super) fn array(call: &Call) -> Result<Scalar> {
    let count = call.arguments.len();
    let item = common_type(call, 0..count)?;
    Ok(Scalar::new(vec![item.clone(); count], HiveType::array(item.clone()), move |arguments, rows| {
        Ok(Lists::even(rows, count)?.finish(interleave_rows(arguments.iter(), rows, &item)?))
    }))
}

fn pairs(call: &Call) -> Result<usize> {
    let count = call.arguments.len();
    if count % 2 == 1 {
        return Err(call.error(format_args!("takes its arguments in pairs, and got {count}")));
    }
    Ok(count / 2)
}

pub(super) fn map(call: &Call) -> Result<Scalar> {
    let pairs = pairs(call)?;
    if let Some(pair) = (0..pairs).find(|pair| call.ty(pair * 2).is_nested()) {
        return Err(call.wrong_type(pair * 2, "a primitive key"));
    }
    let key = common_type(call, (0..pairs).map(|pair| pair * 2))?;
    let value = common_type(call, (0..pairs).map(|pair| pair * 2 + 1))?;
    let parameters = (0..pairs).flat_map(|_| [key.clone(), value.clone()]).collect();
    let names: Option<HashSet<_>> = (0..pairs).map(|pair| call.constant_text(pair * 2)).collect();
    let keys_differ = key == HiveType::String && names.is_some_and(|names| names.len() == pairs);
    Ok(Scalar::new(parameters, HiveType::map(key.clone(), value.clone()), move |arguments, rows| {
        let keys = interleave_rows(arguments.iter().step_by(2), rows, &key)?;
        let values = interleave_rows(arguments.iter().skip(1).step_by(2), rows, &value)?;
        let entries = Lists::even(rows, pairs)?;
        if keys_differ { entries.finish_map(keys, values) } else { map_of(entries, &keys, &values) }
    }))
}

/// Maps of the listed entries. A repeated key keeps its first place and its last value.
pub(crate) fn map_of(entries: Lists, keys: &ArrayRef, values: &ArrayRef) -> Result<ArrayRef> {
    if keys.as_string_view_opt().is_some_and(|keys| plainly_differ(&entries, keys)) {
        return entries.finish_map(Arc::clone(keys), Arc::clone(values));
    }
    let converter = RowConverter::new(vec![SortField::new(keys.data_type().clone())])?;
    let comparable = converter.convert_columns(std::slice::from_ref(keys))?;
    let mut maps = Lists::default();
    let mut kept: Vec<u64> = Vec::with_capacity(keys.len());
    let mut places = HashMap::default();
    for (entries, valid) in entries.iter() {
        places.clear();
        for entry in entries.filter(|&entry| keys.is_valid(entry)) {
            let place = *places.entry(comparable.row(entry)).or_insert(kept.len());
            match kept.get_mut(place) {
                Some(earlier) => *earlier = entry as u64,
                None => kept.push(entry as u64),
            }
        }
        maps.end(kept.len(), valid)?;
    }
    let kept = UInt64Array::from(kept);
    maps.finish_map(take(keys, &kept, None)?, take(values, &kept, None)?)
}

/// True only if no key is NULL or repeats within its map. Few keys are quicker to compare than to hash.
fn plainly_differ(entries: &Lists, keys: &StringViewArray) -> bool {
    const FEW: usize = 24;
    let is_new = |first: usize, entry: usize| (first..entry).all(|earlier| !same_text(keys, earlier, keys, entry));
    keys.null_count() == 0
        && entries.iter().all(|(map, _)| map.len() <= FEW && map.clone().all(|entry| is_new(map.start, entry)))
}

pub(super) fn numbered_struct(call: &Call) -> Result<Scalar> {
    let columns = call.types().into_iter().zip(1..).map(|(ty, number)| Column::new(format!("col{number}"), ty));
    Ok(struct_from(call, columns.collect(), 1))
}

pub(super) fn named_struct(call: &Call) -> Result<Scalar> {
    let columns = (0..pairs(call)?).map(|pair| {
        let name = call.required_text(pair * 2)?;
        Ok(Column::new(name.to_lowercase(), call.ty(pair * 2 + 1).clone()))
    });
    Ok(struct_from(call, columns.collect::<Result<_>>()?, 2))
}

/// A struct of the last of every `step` arguments.
fn struct_from(call: &Call, columns: Vec<Column>, step: usize) -> Scalar {
    Scalar::new(call.types(), HiveType::Struct(columns.clone()), move |arguments, rows| {
        let fields = arguments.iter().skip(step - 1).step_by(step).map(|field| field.to_rows(rows));
        struct_of(&columns, fields.collect::<Result<_>>()?, rows)
    })
}

pub(super) fn create_union(call: &Call) -> Result<Scalar> {
    call.arity(2..=128)?;
    let mut parameters = call.types();
    parameters[0] = call.parameter::<i8>(0)?;
    let choices = parameters[1..].to_vec();
    let columns = HiveType::union_columns(&choices);
    Ok(Scalar::new(parameters, HiveType::Union(choices), move |arguments, rows| {
        let tag_field = arguments[0].to_rows(rows)?;
        let tags = tag_field.as_primitive::<Int8Type>();
        let count = arguments.len() - 1;
        if !tags.iter().all(|tag| tag.and_then(|tag| usize::try_from(tag).ok()).is_some_and(|tag| tag < count)) {
            return Err(Error::Value(format!("create_union needs a tag from 0 to {}", count - 1)));
        }
        let mut fields = vec![tag_field.clone()];
        for (choice, tag) in arguments[1..].iter().zip(0..=i8::MAX) {
            let chosen: NullBuffer = tags.values().iter().map(|&row_tag| row_tag == tag).collect();
            fields.push(with_nulls(&choice.to_rows(rows)?, Some(&chosen))?);
        }
        struct_of(&columns, fields, rows)
    }))
}
