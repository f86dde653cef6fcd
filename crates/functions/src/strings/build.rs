//! Functions that put new strings together.

use std::hint::select_unpredictable;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewBuilder, ListArray, StringViewArray};
use skep_types::HiveType;

use super::{char_count, char_offset, count};
use crate::kernel::{BLOCK, Binary, Inputs, Joined, Piece, Text, TextBuilder, any_null, check_length, columns};
use crate::{Call, Result, Scalar, Value};

pub(super) fn concat(call: &Call) -> Result<Scalar> {
    call.arity(1..)?;
    if call.arguments.iter().all(|argument| argument.ty == HiveType::Binary) {
        return Ok(concat_binary(call));
    }
    let mut parameters = call.parameters::<Text>()?;
    for index in (0..parameters.len()).filter(|index| *call.ty(*index) == HiveType::Boolean) {
        parameters[index] = HiveType::Boolean;
    }
    Ok(Scalar::new(parameters, concat_type(call), |arguments, rows| {
        let arguments: Vec<_> = arguments.iter().map(spell_booleans).collect();
        let nulls = any_null(&arguments, rows);
        Ok(Joined::of_values(arguments.iter(), rows, nulls.as_ref())?.finish(nulls))
    }))
}

/// `concat` writes `true` where CAST writes `TRUE`.
fn spell_booleans(value: &Value) -> Value {
    let Some(booleans) = value.array().as_boolean_opt() else { return value.clone() };
    let words = booleans.iter().map(|truth| truth.map(|truth| if truth { "true" } else { "false" }));
    let words = Arc::new(words.collect::<StringViewArray>());
    if let Value::Rows(_) = value { Value::Rows(words) } else { Value::Constant(words) }
}

/// CHARs join into a CHAR and VARCHARs into a VARCHAR, as long as the type can be that long.
fn concat_type(call: &Call) -> HiveType {
    let length = call.arguments.iter().try_fold(0u16, |total, argument| match argument.ty {
        HiveType::Char(length) | HiveType::Varchar(length) => total.checked_add(length),
        _ => None,
    });
    let all_chars = call.arguments.iter().all(|argument| matches!(argument.ty, HiveType::Char(_)));
    match length {
        Some(length @ ..=255) if all_chars => HiveType::Char(length),
        Some(length) if !all_chars => HiveType::Varchar(length),
        _ => HiveType::String,
    }
}

fn concat_binary(call: &Call) -> Scalar {
    Scalar::new(call.types(), HiveType::Binary, |arguments, rows| {
        let columns = columns::<Binary>(arguments)?;
        let mut results = BinaryViewBuilder::with_capacity(rows);
        let mut joined = Vec::new();
        for row in 0..rows {
            joined.clear();
            let whole =
                columns.iter().try_for_each(|column| Binary::row(column, row).map(|bytes| joined.extend(bytes)));
            results.append_option(whole.map(|()| &joined));
        }
        Ok(Arc::new(results.finish()))
    })
}

pub(super) fn concat_ws(call: &Call) -> Result<Scalar> {
    let is_text = |ty: &HiveType| ty.is_text() || *ty == HiveType::Void;
    let parameters = (0..call.arity(2..)?).map(|index| match call.ty(index) {
        ty if is_text(ty) => Ok(HiveType::String),
        HiveType::Array(item) if index > 0 && is_text(item) => Ok(HiveType::array(HiveType::String)),
        _ => Err(call.wrong_type(index, "a string or an array of strings (cast other values to STRING)")),
    });
    Ok(Scalar::new(parameters.collect::<Result<_>>()?, HiveType::String, |arguments, rows| {
        let is_plain = |value: &Value| value.array().null_count() == 0 && value.array().as_string_view_opt().is_some();
        if arguments.iter().all(is_plain) {
            let parts = arguments[1..].iter().flat_map(|part| [&arguments[0], part]).skip(1);
            return Ok(Joined::of_values(parts, rows, None)?.finish(None));
        }
        // Repeated, a short constant is followed by enough bytes to be copied as a block.
        let arguments = arguments.iter().map(|argument| argument.to_rows(rows)).collect::<Result<Vec<_>>>()?;
        let (separators, parts) = (arguments[0].as_string_view(), Vec::from_iter(arguments[1..].iter().map(Part::of)));
        let mut results = TextBuilder::new(rows);
        for row in 0..rows {
            if separators.is_null(row) {
                results.push(None);
                continue;
            }
            let separator = Piece::at(separators, row);
            for (place, part) in parts.iter().filter(|part| part.is_valid(row)).enumerate() {
                if place > 0 {
                    results.append(separator);
                }
                part.append(row, separator, &mut results);
            }
            results.end();
        }
        results.finish()
    }))
}

/// An argument of `concat_ws`.
enum Part<'a> {
    Text(&'a StringViewArray),
    List(&'a ListArray),
}

impl<'a> Part<'a> {
    fn of(array: &'a ArrayRef) -> Self {
        array.as_list_opt().map_or_else(|| Self::Text(array.as_string_view()), Self::List)
    }

    #[inline]
    fn is_valid(&self, row: usize) -> bool {
        match self {
            Self::Text(texts) => texts.is_valid(row),
            Self::List(lists) => lists.is_valid(row),
        }
    }

    #[inline(always)]
    fn append(&self, row: usize, separator: Piece, out: &mut TextBuilder) {
        let lists = match self {
            Self::Text(texts) => return out.append(Piece::at(texts, row)),
            Self::List(lists) => lists,
        };
        let items = lists.values().as_string_view();
        for (place, item) in crate::collections::items(lists.value_offsets(), row).enumerate() {
            if place > 0 {
                out.append(separator);
            }
            // Hive spells out a NULL inside an array.
            out.append(if items.is_null(item) { "null".into() } else { Piece::at(items, item) });
        }
    }
}

pub(super) fn lpad(call: &Call) -> Result<Scalar> {
    pad(call, true)
}

pub(super) fn rpad(call: &Call) -> Result<Scalar> {
    pad(call, false)
}

fn pad(call: &Call, left: bool) -> Result<Scalar> {
    let plain = call.build_text::<(Piece, i32, Text)>(move |(text, length, pad), out| {
        let Some(missing) = count(length).checked_sub(text.char_count()) else {
            out.push_from(out.len(), Some(&text.as_str()[..char_offset(text.as_str(), count(length))]));
            return Ok(());
        };
        if pad.is_empty() && missing > 0 {
            out.push(None);
            return Ok(());
        }
        check_length(missing)?;
        if !left {
            out.append(text);
        }
        match *pad.as_bytes() {
            [byte] if missing <= BLOCK => out.append_ascii([byte; BLOCK], missing),
            _ => out.append_with(|out| out.extend(pad.chars().cycle().take(missing))),
        }
        if left {
            out.append(text);
        }
        out.end();
        Ok(())
    })?;
    let length = call.constant_integer(1).and_then(|length| usize::try_from(length).ok());
    let (Some(length), Some(&[byte])) = (length, call.constant_text(2).map(str::as_bytes)) else {
        return Ok(plain);
    };
    Ok(plain.or_quickly(move |texts, _| Ok(texts.padded(length, byte, left))))
}

pub(super) fn repeat(call: &Call) -> Result<Scalar> {
    call.try_map_text::<(Text, i32)>(|(text, times), out| repeated(text, times, out))
}

pub(super) fn space(call: &Call) -> Result<Scalar> {
    call.try_map_text::<i32>(|times, out| repeated(" ", times, out))
}

fn repeated<'a>(text: &str, times: i32, out: &'a mut String) -> Result<Option<&'a str>> {
    let length = text.len().saturating_mul(count(times));
    check_length(length)?;
    while out.len() < length {
        out.push_str(text);
    }
    Ok(Some(out))
}

pub(super) fn reverse(call: &Call) -> Result<Scalar> {
    call.map_text::<Text>(|text, out| {
        out.extend(text.chars().rev());
        Some(out)
    })
}

pub(super) fn replace(call: &Call) -> Result<Scalar> {
    let scalar = call.try_map_text::<(Text, Text, Text)>(|(text, old, new), out| {
        let mut copied = None;
        for (at, _) in text.match_indices(old) {
            out.push_str(&text[copied.unwrap_or(0)..at]);
            out.push_str(new);
            check_length(out.len())?;
            copied = Some(at + old.len());
        }
        let Some(copied) = copied else { return Ok(Some(text)) };
        out.push_str(&text[copied..]);
        Ok(Some(out))
    })?;
    Ok(match call.constant_text(1).zip(call.constant_text(2)) {
        Some((old, new)) => crate::regexes::replacing_text(scalar.memoized(), old, new),
        None => scalar.memoized(),
    })
}

pub(super) fn translate(call: &Call) -> Result<Scalar> {
    /// Each pair costs a pass over the text.
    const MOST_PAIRS: usize = 128;
    let scalar = call.map_text::<(Text, Text, Text)>(|(text, from, to), out| {
        out.extend(text.chars().filter_map(|c| match from.find(c) {
            Some(at) => to.chars().nth(char_count(&from[..at])),
            None => Some(c),
        }));
        Some(out)
    })?;
    let (Some(from), Some(to)) = (call.constant_text(1), call.constant_text(2)) else { return Ok(scalar.memoized()) };
    if !from.is_ascii() || !to.is_ascii() || from.len() > to.len().min(MOST_PAIRS) {
        return Ok(scalar.memoized());
    }
    let pairs: Vec<_> = from.bytes().zip(to.bytes()).collect();
    // SAFETY: the pairs are ASCII.
    Ok(scalar
        .or_quickly(move |texts, _| unsafe { texts.change_ascii(&|bytes| replace_bytes(bytes, &pairs)) }.map(Some)))
}

/// Replaces each byte as the first pair that has it says.
fn replace_bytes(bytes: &mut [u8], pairs: &[(u8, u8)]) {
    const CHUNK: usize = 256;
    skep_simd::widely(
        #[inline(always)]
        || {
            for chunk in bytes.chunks_mut(CHUNK) {
                let before: [u8; CHUNK] = skep_dictionary::padded(chunk);
                let mut after = before;
                for &(from, to) in pairs.iter().rev() {
                    for (byte, &old) in after.iter_mut().zip(&before) {
                        *byte = select_unpredictable(old == from, to, *byte);
                    }
                }
                match chunk.first_chunk_mut() {
                    Some(whole) => *whole = after,
                    None => chunk.copy_from_slice(&after[..chunk.len()]),
                }
            }
        },
    );
}
