//! Functions that return a part of their argument, which is therefore not copied.

use std::ops::Range;

use skep_types::HiveType;

use super::{char_count, char_offset, count};
use crate::kernel::tile::{Tile, WIDTH, before, each, every, first, last, update};
use crate::kernel::{BLOCK, Binary, Cuts, Piece, Text, TextBuilder};
use crate::{Call, Result, Scalar};

pub(super) fn substr(call: &Call) -> Result<Scalar> {
    match (call.ty(0), call.arity(2..=3)?) {
        (HiveType::Binary, 2) => {
            call.try_map_binary::<(Binary, i32)>(|(bytes, start), _| Ok(Some(subbytes(bytes, start, i32::MAX))))
        }
        (HiveType::Binary, _) => call
            .try_map_binary::<(Binary, i32, i32)>(|(bytes, start, length), _| Ok(Some(subbytes(bytes, start, length)))),
        (_, 2) => {
            let plain = call.build_text::<(Piece, i32)>(|(text, start), out| substring(text, start, i32::MAX, out))?;
            Ok(with_constants(plain, call.constant_integer(1), Some(i32::MAX.into())))
        }
        _ => {
            let plain =
                call.build_text::<(Piece, i32, i32)>(|(text, start, length), out| substring(text, start, length, out))?;
            Ok(with_constants(plain, call.constant_integer(1), call.constant_integer(2)))
        }
    }
}

/// In a column of ASCII, a part is found from the string's length alone.
fn with_constants(plain: Scalar, start: Option<i64>, length: Option<i64>) -> Scalar {
    /// Beyond this mean length, it is quicker to look only at the start of each string.
    const SHORT: usize = 256;
    let [Some(start), Some(length)] = [start, length].map(|number| i32::try_from(number?).ok()) else { return plain };
    let (ahead, back) = (count(start.saturating_sub(1)) as u64, u64::from(start.unsigned_abs()));
    // A start before the first character skips more than there is.
    let skip = move |len: u64| if start < 0 { len.wrapping_sub(back) } else { ahead };
    plain.or_quickly(move |texts, _| {
        Ok((texts.bytes <= SHORT * texts.len()).then(|| texts.ascii_parts(skip, count(length) as u64)).flatten())
    })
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
    let plain = call.map_text::<(Text, Text, i32)>(|(text, delimiter, n), _| {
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
    })?;
    let delimiter = call.constant_text(1).filter(|text| (1..WIDTH).contains(&text.len())).map(str::to_owned);
    let (Some(delimiter), Some(n @ (-63..=-1 | 1..=63))) = (delimiter, call.constant_integer(2)) else {
        return Ok(plain);
    };
    Ok(plain.tiled(move |tiles| Ok(tiles.part(|tile| up_to_delimiter(tile, delimiter.as_bytes(), n)))))
}

fn up_to_delimiter(tile: &Tile, delimiter: &[u8], n: i64) -> Cuts {
    let (mut found, ends, len) = (tile.whole_starts_of(delimiter), &tile.ends, delimiter.len());
    for _ in 1..n.abs() {
        update(&mut found, move |_, found| found ^ if n > 0 { first(found) } else { last(found) });
    }
    match n {
        1.. => Cuts { starts: every(1), ends: each(|row| first(found[row] | ends[row])) },
        _ => Cuts { starts: each(|row| (last(found[row]) << len).max(1)), ends: each(|row| ends[row]) },
    }
}

fn occurrences<'a>(text: &'a str, part: &'a str) -> impl DoubleEndedIterator<Item = Range<usize>> + 'a {
    let (text, part) = (text.as_bytes(), part.as_bytes());
    memchr::memchr_iter(part[0], text).filter(move |&at| text[at..].starts_with(part)).map(|at| at..at + part.len())
}

/// Drops the spaces at the `START`, at the `END`, or at both.
pub(super) fn trim<const START: bool, const END: bool>(call: &Call) -> Result<Scalar> {
    let plain = call.map_text::<Text>(|text, _| {
        let text = if START { text.trim_start_matches(' ') } else { text };
        Some(if END { text.trim_end_matches(' ') } else { text })
    })?;
    Ok(plain.tiled(|tiles| {
        Ok(tiles.part(|tile| {
            let (spaces, ends) = (&*tile.starts_of(b" "), &tile.ends);
            let starts = each(move |row| if START { first(!spaces[row] | ends[row]) } else { 1 });
            let trimmed = |row: usize| (last(!spaces[row] & before(ends[row])) << 1).max(starts[row]);
            Cuts { ends: each(|row| if END { trimmed(row) } else { ends[row] }), starts }
        }))
    }))
}
