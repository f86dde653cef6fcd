//! Functions that return a part of their argument, which is therefore not copied.

use std::ops::Range;

use skep_types::HiveType;

use super::{char_count, char_offset, count};
use crate::kernel::{BLOCK, Binary, Piece, Text, TextBuilder};
use crate::{Call, Result, Scalar};

pub(super) fn substr(call: &Call) -> Result<Scalar> {
    match (call.ty(0), call.arity(2..=3)?) {
        (HiveType::Binary, 2) => {
            call.try_map_binary::<(Binary, i32)>(|(bytes, start), _| Ok(Some(subbytes(bytes, start, i32::MAX))))
        }
        (HiveType::Binary, _) => call
            .try_map_binary::<(Binary, i32, i32)>(|(bytes, start, length), _| Ok(Some(subbytes(bytes, start, length)))),
        (_, 2) => call.build_text::<(Piece, i32)>(|(text, start), out| substring(text, start, i32::MAX, out)),
        _ => call.build_text::<(Piece, i32, i32)>(|(text, start, length), out| substring(text, start, length, out)),
    }
}

#[inline(always)]
fn substring(text: Piece, start: i32, length: i32, out: &mut TextBuilder) -> Result<()> {
    // In a long text, only the characters up to the part's end are looked at.
    let part = if text.len() <= 2 * BLOCK && text.is_ascii() {
        let start = skipped(start, || text.len()).unwrap_or(usize::MAX).min(text.len());
        &text.as_str()[start..text.len().min(start + count(length))]
    } else {
        let rest = rest(text.as_str(), start);
        if count(length) >= rest.len() { rest } else { &rest[..char_offset(rest, count(length))] }
    };
    out.push_from(out.len(), Some(part));
    Ok(())
}

/// How many items precede `start`, if it lies among the `length` there are. Zero means the first, as one does.
#[inline]
fn skipped(start: i32, length: impl FnOnce() -> usize) -> Option<usize> {
    if start < 0 { length().checked_sub(start.unsigned_abs() as usize) } else { Some(count(start - 1)) }
}

#[inline]
fn rest(text: &str, start: i32) -> &str {
    skipped(start, || char_count(text)).map_or("", |chars| &text[char_offset(text, chars)..])
}

fn subbytes(bytes: &[u8], start: i32, length: i32) -> &[u8] {
    let rest = skipped(start, || bytes.len()).and_then(|skip| bytes.get(skip..)).unwrap_or_default();
    &rest[..count(length).min(rest.len())]
}

pub(super) fn substring_index(call: &Call) -> Result<Scalar> {
    call.map_text::<(Text, Text, i32)>(|(text, delimiter, n), _| {
        if n == 0 || delimiter.is_empty() {
            return Some("");
        }
        // As in Hive, occurrences may overlap.
        let mut found = occurrences(text, delimiter);
        let skip = n.unsigned_abs() as usize - 1;
        Some(match n {
            1.. => found.nth(skip).map_or(text, |at| &text[..at.start]),
            _ => found.nth_back(skip).map_or(text, |at| &text[at.end..]),
        })
    })
}

fn occurrences<'a>(text: &'a str, part: &'a str) -> impl DoubleEndedIterator<Item = Range<usize>> + 'a {
    let (text, part) = (text.as_bytes(), part.as_bytes());
    memchr::memchr_iter(part[0], text).filter(move |&at| text[at..].starts_with(part)).map(|at| at..at + part.len())
}

pub(super) fn trim(call: &Call) -> Result<Scalar> {
    call.map_text::<Text>(|text, _| Some(text.trim_matches(' ')))
}

pub(super) fn ltrim(call: &Call) -> Result<Scalar> {
    call.map_text::<Text>(|text, _| Some(text.trim_start_matches(' ')))
}

pub(super) fn rtrim(call: &Call) -> Result<Scalar> {
    call.map_text::<Text>(|text, _| Some(text.trim_end_matches(' ')))
}
