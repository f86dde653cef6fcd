//! The logs whose lines cannot be read alone: syslog and log4j, where a record may go on over further lines, and
//! W3C, where a directive names the fields of the lines after it.
//!
//! Their times are spelt in pieces, so the values are put together in a buffer of their own.

mod log4j;
mod syslog;
pub(crate) mod w3c;

use std::sync::Arc;

use arrow::array::ArrayRef;
use jiff::civil::Date;

use super::fields::is_blank;
use super::grid::Grid;
use super::padded;
use crate::columns::Converter;
use crate::error::excerpt;
use crate::span::Span;
use crate::{Fault, LogFormat, lines};

/// What a block needs to know of its input, and of the text before it.
#[derive(Clone, Default)]
pub(crate) struct Context {
    /// No line was written after this day.
    pub until: Date,
    /// The last `#Fields` directive.
    pub directive: Option<Arc<[u8]>>,
}

/// Tells the first line of a record from the lines that carry it on.
pub(crate) type StartsRecord = fn(&[u8]) -> bool;

/// `None` if each line of the format is a record.
pub(crate) fn starts_record(format: LogFormat) -> Option<StartsRecord> {
    match format {
        LogFormat::Log4j => Some(log4j::starts_record),
        LogFormat::Syslog => Some(syslog::starts_record),
        _ => None,
    }
}

/// Where the next record starts after the one at `start`, or `None` if more text may belong to it. A line that
/// carries on no record stands alone.
pub(crate) fn end_of(text: &[u8], start: usize, starts: StartsRecord, closed: bool) -> Option<usize> {
    let next_line = |at| lines::after_end(text, lines::end_of_line(text, at));
    let mut end = next_line(start);
    if !starts(&text[start..]) {
        return Some(end);
    }
    while end < text.len() && !starts(&text[end..]) {
        end = next_line(end);
    }
    (closed || end < text.len()).then_some(end)
}

pub(super) fn read(converter: Converter<'_>, format: LogFormat, context: &Context) -> Vec<ArrayRef> {
    let Converter { plan, text, findings, .. } = converter;
    let mut rows = Rows { grid: Grid::new(plan.columns.len(), 0), values: Vec::with_capacity(text.len()) };
    if let Some(starts) = starts_record(format) {
        let mut start = 0;
        while start < text.len() {
            let end = end_of(text, start, starts, true).unwrap_or(text.len());
            let record = &text[std::mem::replace(&mut start, end)..end];
            let all: Vec<_> = lines::ranges(record).map(|line| &record[line]).collect();
            let (filled, blanks) = all.split_at(all.iter().rposition(|line| !is_blank(line)).map_or(0, |at| at + 1));
            if let [first, further @ ..] = filled {
                let number = findings.row();
                findings.continue_row(further.len());
                if let Err(expected) = read_record(format, first, further, context, &mut rows.add()) {
                    let reason = || format!("not a line of {format}: expected {expected} in {}", excerpt(first));
                    findings.note(number, Fault::Unmatched, &reason);
                }
            }
            blanks.iter().for_each(|_| findings.blank());
        }
    } else {
        w3c::read(text, &plan.columns, context, &mut rows, findings);
    }
    let length = rows.values.len();
    let values = padded(rows.values, length);
    rows.grid.convert(&mut Converter::new(plan, &values, length, findings))
}

fn read_record(
    format: LogFormat,
    first: &[u8],
    further: &[&[u8]],
    context: &Context,
    row: &mut Row<'_>,
) -> Result<(), &'static str> {
    let first = str::from_utf8(first).or(Err("text"))?;
    if format == LogFormat::Log4j { log4j::read(first, row) } else { syslog::read(first, context.until, row) }?;
    if !further.is_empty() {
        row.set(row.spans.len() - 1, &[further.join(&b'\n')]);
    }
    Ok(())
}

struct Rows {
    grid: Grid,
    values: Vec<u8>,
}

impl Rows {
    fn add(&mut self) -> Row<'_> {
        Row { spans: self.grid.add_row(), values: &mut self.values }
    }
}

/// A row of NULLs that is being filled in.
struct Row<'a> {
    spans: &'a mut [Span],
    values: &'a mut Vec<u8>,
}

impl Row<'_> {
    fn set(&mut self, column: usize, pieces: &[impl AsRef<[u8]>]) {
        let start = self.values.len();
        pieces.iter().for_each(|piece| self.values.extend_from_slice(piece.as_ref()));
        self.spans[column] = Span::of(start..self.values.len());
    }

    /// Sets the columns after the first, which is the time.
    fn set_after_time(&mut self, values: [Option<&str>; 4]) {
        for (index, value) in values.into_iter().enumerate() {
            value.into_iter().for_each(|value| self.set(index + 1, &[value]));
        }
    }
}

/// Whether `text` starts as `template` does, in which `0` is any digit and `_` a digit or a space.
fn starts_like(text: &[u8], template: &[u8]) -> bool {
    let fits = |(&byte, &wanted): (&u8, &u8)| match wanted {
        b'0' => byte.is_ascii_digit(),
        b'_' => byte.is_ascii_digit() || byte == b' ',
        _ => byte == wanted,
    };
    text.len() >= template.len() && text.iter().zip(template).all(fits)
}

/// The text up to the first space, and what follows the spaces there.
fn word(text: &str) -> (&str, &str) {
    text.split_once(' ').map_or((text, ""), |(word, rest)| (word, rest.trim_start_matches(' ')))
}
