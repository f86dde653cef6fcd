//! Functions that find a place, or pick by one.

use std::sync::Arc;

use arrow::array::{Array, Int32Array, make_comparator};
use arrow::compute::SortOptions;
use skep_types::HiveType;

use super::{char_count, char_offset};
use crate::kernel::tile::{WIDTH, before, each, first};
use crate::kernel::{Inputs, Needle, Piece, Text, TextBuilder, columns};
use crate::{Call, Result, Scalar};

pub(super) fn instr(call: &Call) -> Result<Scalar> {
    let Some(part) = call.constant_text(1) else {
        return call.map::<(Text, Text), i32>(|(text, part)| position(text, text.find(part)));
    };
    let needle = Needle::new(part.as_bytes());
    let plain = call.map::<(Piece, Text), i32>(move |(text, _)| {
        needle.find(text, 0).map_or(0, |at| text.part(0..at).char_count() + 1).try_into().ok()
    })?;
    if !(1..WIDTH).contains(&part.len()) {
        return Ok(plain);
    }
    let part = part.to_owned();
    Ok(plain.tiled(move |tiles| {
        Ok(tiles.positions(|tile| {
            let (starts, ascii) = (tile.whole_starts_of(part.as_bytes()), tile.any_of(&[0..=0x7f]));
            tile.keep(|row, _| starts[row] == 0 || !ascii[row] & before(first(starts[row])) == 0);
            each(|row| first(starts[row]))
        }))
    }))
}

pub(super) fn locate(call: &Call) -> Result<Scalar> {
    if call.arity(2..=3)? == 2 {
        let (parameters, swapped) = (<(Text, Text)>::parameters(call)?, [1, 0].map(|at| call.arguments[at].clone()));
        let instr = instr(&Call { arguments: &swapped, ..*call })?.kernel;
        return Ok(Scalar::new(parameters, HiveType::Int, move |arguments, rows| {
            instr.evaluate(&[arguments[1].clone(), arguments[0].clone()], rows)
        }));
    }
    call.map::<(Text, Text, Option<i32>), i32>(|(part, text, start)| {
        let skipped = start.and_then(|start| usize::try_from(start).ok()?.checked_sub(1));
        let from = skipped.filter(|&chars| chars <= char_count(text)).map(|chars| char_offset(text, chars));
        position(
            text,
            from.and_then(|from| if part.is_empty() { Some(0) } else { Some(from + text[from..].find(part)?) }),
        )
    })
}

/// Hive's number for a byte offset: characters count from 1, and 0 is nowhere.
fn position(text: &str, offset: Option<usize>) -> Option<i32> {
    offset.map_or(0, |offset| char_count(&text[..offset]) + 1).try_into().ok()
}

pub(super) fn find_in_set(call: &Call) -> Result<Scalar> {
    call.map::<(Text, Text), i32>(|(text, list)| {
        list.split(',').position(|item| item == text).map_or(0, |index| index + 1).try_into().ok()
    })
}

pub(super) fn field(call: &Call) -> Result<Scalar> {
    let count = call.arity(2..)?;
    call.parameters::<Text>()?;
    let common = crate::collections::common_type(call, 0..count)?;
    Ok(Scalar::new(vec![common; count], HiveType::Int, |arguments, rows| {
        let wanted = &arguments[0];
        let mut places = vec![0; rows];
        for (place, choice) in (1..).zip(&arguments[1..]) {
            let compare = make_comparator(wanted.array(), choice.array(), SortOptions::default())?;
            for (row, found) in places.iter_mut().enumerate().filter(|(_, found)| **found == 0) {
                if wanted.array().is_valid(wanted.index(row)) && compare(wanted.index(row), choice.index(row)).is_eq() {
                    *found = place;
                }
            }
        }
        Ok(Arc::new(Int32Array::from(places)))
    }))
}

pub(super) fn elt(call: &Call) -> Result<Scalar> {
    call.arity(2..)?;
    let mut parameters = call.parameters::<Text>()?;
    parameters[0] = call.parameter::<i32>(0)?;
    Ok(Scalar::new(parameters, HiveType::String, |arguments, rows| {
        let (places, choices) = (<i32 as Inputs>::columns(arguments)?, columns::<Text>(&arguments[1..])?);
        let mut results = TextBuilder::new(rows);
        for row in 0..rows {
            let index = i32::row(&places, row).and_then(|place| usize::try_from(place).ok()?.checked_sub(1));
            results.push(index.and_then(|index| Text::row(choices.get(index)?, row)));
        }
        results.finish()
    }))
}
