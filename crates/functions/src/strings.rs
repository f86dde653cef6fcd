//! Functions of strings. Positions count characters from 1.

mod build;
mod format_number;
mod like;
mod mask;
mod numerals;
mod printf;
mod search;
mod slice;
mod words;

use arrow::array::{Array, ArrayRef, AsArray, StringViewArray};
use arrow::datatypes::Int32Type;
use skep_dictionary::padded;
use skep_simd::widely;
use skep_types::HiveType;
use skep_types::columns::compute;
use skep_types::views::{len_of, words};

use crate::function::Builtin;
use crate::kernel::{BLOCK, Binary, Inputs, Piece, Text};
use crate::{Call, Result, Scalar};

pub(crate) static FUNCTIONS: &[Builtin] = &[
    Builtin::scalar("length", "length(text)", "The number of characters, or of bytes in a BINARY.", length)
        .aliases(&["char_length", "character_length"]),
    Builtin::scalar("octet_length", "octet_length(text)", "The number of bytes in UTF-8.", octet_length),
    Builtin::scalar("upper", "upper(text)", "The text in upper case.", upper).aliases(&["ucase"]),
    Builtin::scalar("lower", "lower(text)", "The text in lower case.", lower).aliases(&["lcase"]),
    Builtin::scalar("initcap", "initcap(text)", "Each word capitalized, the rest in lower case.", words::initcap),
    Builtin::scalar("concat", "concat(text, ...)", "The arguments joined; NULL if any is NULL.", build::concat),
    Builtin::scalar(
        "concat_ws",
        "concat_ws(separator, text_or_array, ...)",
        "The arguments that are not NULL, joined by the separator.",
        build::concat_ws,
    ),
    Builtin::scalar(
        "substr",
        "substr(text, start[, length])",
        "A part of the text; a negative start counts from the end.",
        slice::substr,
    )
    .aliases(&["substring", "mid"]),
    Builtin::scalar(
        "substring_index",
        "substring_index(text, delimiter, n)",
        "What precedes the nth delimiter or, if n is negative, follows the nth from the end.",
        slice::substring_index,
    ),
    Builtin::scalar("trim", "trim(text)", "The text without spaces at either end.", slice::trim::<true, true>),
    Builtin::scalar("ltrim", "ltrim(text)", "The text without leading spaces.", slice::trim::<true, false>),
    Builtin::scalar("rtrim", "rtrim(text)", "The text without trailing spaces.", slice::trim::<false, true>),
    Builtin::scalar(
        "lpad",
        "lpad(text, length, pad)",
        "The text padded on the left, or cut, to a length.",
        build::lpad,
    ),
    Builtin::scalar(
        "rpad",
        "rpad(text, length, pad)",
        "The text padded on the right, or cut, to a length.",
        build::rpad,
    ),
    Builtin::scalar("repeat", "repeat(text, n)", "The text n times.", build::repeat),
    Builtin::scalar("space", "space(n)", "A string of n spaces.", build::space),
    Builtin::scalar("reverse", "reverse(text)", "The characters in reverse order.", build::reverse),
    Builtin::scalar("replace", "replace(text, old, new)", "The text with every old replaced by new.", build::replace),
    Builtin::scalar(
        "translate",
        "translate(text, from, to)",
        "The text with each character of from replaced by its counterpart in to, or dropped if it has none.",
        build::translate,
    ),
    Builtin::scalar("instr", "instr(text, part)", "Where the part first occurs, or 0.", search::instr),
    Builtin::scalar(
        "locate",
        "locate(part, text[, start])",
        "Where the part first occurs from start on, or 0.",
        search::locate,
    ),
    Builtin::scalar(
        "find_in_set",
        "find_in_set(text, list)",
        "The text's place in a comma-separated list, or 0.",
        search::find_in_set,
    ),
    Builtin::scalar(
        "field",
        "field(value, a, ...)",
        "The value's place among the other arguments, or 0.",
        search::field,
    ),
    Builtin::scalar("elt", "elt(n, text, ...)", "The nth of the texts.", search::elt),
    Builtin::scalar(
        "like",
        "text LIKE pattern",
        "Whether the whole text fits a pattern in which `_` is any character and `%` any run of them.",
        like::like,
    ),
    Builtin::scalar("ascii", "ascii(text)", "The first byte as a signed number, or 0.", ascii),
    Builtin::scalar("chr", "chr(n)", "The character whose code is n modulo 256.", chr),
    Builtin::scalar(
        "format_number",
        "format_number(number, digits_or_pattern)",
        "The number with thousands separators and so many decimals, or in a DecimalFormat pattern.",
        format_number::format_number,
    ),
    Builtin::scalar(
        "printf",
        "printf(format, value, ...)",
        "The values in a format of Java's Formatter.",
        printf::printf,
    ),
    Builtin::scalar("levenshtein", "levenshtein(a, b)", "The edit distance between two strings.", words::levenshtein),
    Builtin::scalar("soundex", "soundex(text)", "The American Soundex code.", words::soundex),
    Builtin::scalar(
        "sentences",
        "sentences(text[, language[, country]])",
        "An array of sentences, each an array of words.",
        words::sentences,
    ),
    Builtin::scalar(
        "mask",
        "mask(text[, upper[, lower[, digit[, other]]]])",
        "The text with letters replaced by X and x, and digits by n.",
        mask::all,
    ),
    Builtin::scalar("mask_first_n", "mask_first_n(text[, n, ...])", "Masks the first n (4) characters.", mask::first),
    Builtin::scalar("mask_last_n", "mask_last_n(text[, n, ...])", "Masks the last n (4) characters.", mask::last),
    Builtin::scalar(
        "mask_show_first_n",
        "mask_show_first_n(text[, n, ...])",
        "Masks all but the first n (4) characters.",
        mask::show_first,
    ),
    Builtin::scalar(
        "mask_show_last_n",
        "mask_show_last_n(text[, n, ...])",
        "Masks all but the last n (4) characters.",
        mask::show_last,
    ),
];

fn length(call: &Call) -> Result<Scalar> {
    match call.ty(0) {
        HiveType::Binary => octet_length(call),
        _ => Ok(call
            .map::<Piece, i32>(|text| text.char_count().try_into().ok())?
            .or_quickly(|texts, _| Ok(texts.is_ascii().then(|| byte_lengths(texts.array))))),
    }
}

fn octet_length(call: &Call) -> Result<Scalar> {
    match call.ty(0) {
        HiveType::Binary => call.map::<Binary, i32>(|bytes| bytes.len().try_into().ok()),
        _ => {
            let parameters = Text::parameters(call)?;
            Ok(Scalar::of_column(parameters[0].clone(), HiveType::Int, |texts| {
                Ok(byte_lengths(texts.as_string_view()))
            }))
        }
    }
}

fn byte_lengths(texts: &StringViewArray) -> ArrayRef {
    compute::<Int32Type, _>(
        words(texts.views()).iter(),
        |&[low, _]| len_of(low).try_into().ok(),
        texts.nulls(),
        &HiveType::Int,
    )
}

fn upper(call: &Call) -> Result<Scalar> {
    change_case(call, b'a', str::to_uppercase)
}

fn lower(call: &Call) -> Result<Scalar> {
    change_case(call, b'A', str::to_lowercase)
}

/// `first` is the first of the ASCII letters that change.
fn change_case(call: &Call, first: u8, unicode: fn(&str) -> String) -> Result<Scalar> {
    let flip = move |byte: u8| byte ^ u8::from(byte.wrapping_sub(first) < 26) << 5;
    let plain = call.build_text::<Piece>(move |text, out| {
        if text.is_ascii() {
            for at in (0..text.len()).step_by(BLOCK) {
                let mut block = padded(&text.onward()[at..]);
                block.iter_mut().for_each(|byte| *byte = flip(*byte));
                out.append_ascii(block, text.len() - at);
            }
        } else {
            out.append(unicode(text.as_str()).as_str().into());
        }
        out.end();
        Ok(())
    })?;
    let flip_all = move |bytes: &mut [u8]| widely(move || bytes.iter_mut().for_each(|byte| *byte = flip(*byte)));
    let returns = if call.ty(0).is_text() { call.ty(0).clone() } else { HiveType::String };
    // SAFETY: an ASCII letter becomes another.
    let scalar = plain
        .memoized()
        .or_quickly(move |texts, _| texts.is_ascii().then(|| unsafe { texts.change_ascii(&flip_all) }).transpose());
    Ok(scalar.returning(returns))
}

fn ascii(call: &Call) -> Result<Scalar> {
    call.map::<Text, i32>(|text| Some(text.bytes().next().map_or(0, |byte| byte.cast_signed().into())))
}

fn chr(call: &Call) -> Result<Scalar> {
    call.map_text::<i64>(|code, out| {
        out.extend(u8::try_from(code % 256).ok().filter(|_| code >= 0).map(char::from));
        Some(out)
    })
}

fn char_count(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { text.chars().count() }
}

/// The byte at which the character numbered `chars` from zero begins, or the length if there are too few.
fn char_offset(text: &str, chars: usize) -> usize {
    let bytes = chars.min(text.len());
    if text.as_bytes()[..bytes].is_ascii() {
        return bytes;
    }
    text.char_indices().nth(chars).map_or(text.len(), |(offset, _)| offset)
}

/// A count, in which Hive takes any negative number for zero.
fn count(n: i32) -> usize {
    usize::try_from(n).unwrap_or(0)
}
