//! Lines and their fields, as the cuts give them, and the checks that a row of fields must pass.

use std::ops::Range;

use super::{Findings, Plan};
use crate::columns::Converter;
use crate::error::excerpt;
use crate::simd::{Cuts, Level, Marks, Separator};
use crate::span::Span;
use crate::{Fault, lines};

/// Each line of `text`, without its end.
pub(super) fn each_line<'a>(text: &'a [u8], cuts: &'a mut Cuts) -> impl ExactSizeIterator<Item = Range<usize>> + 'a {
    cuts.find(Level::best(), text, Separator::default());
    let mut start = 0;
    cuts.offsets
        .iter()
        .map(move |&end| std::mem::replace(&mut start, lines::after_end(text, end as usize))..end as usize)
}

#[inline]
pub(super) fn is_blank(line: &[u8]) -> bool {
    line.iter().all(|byte| matches!(byte, b' ' | b'\t'))
}

/// A row's line, and which cuts are its own.
#[derive(Clone, Copy)]
struct Row {
    start: u32,
    first_cut: u32,
    fields: u32,
}

/// The rows of a block whose fields lie between delimiters.
pub(super) struct Fields<'a> {
    cuts: &'a [u32],
    rows: Vec<Row>,
    delimiter_length: u32,
    /// The same cuts column by column, if each line is a row with one field for each and most are wanted.
    by_column: Option<Vec<u32>>,
}

impl<'a> Fields<'a> {
    /// Makes rows of the lines that `cuts` divide, and notes those that do not fit. `breaks` are within fields.
    #[expect(clippy::cast_possible_truncation, reason = "blocks are shorter than 4 GB")]
    pub fn new(converter: &mut Converter<'_>, cuts: &'a Cuts, shape: Shape<'_>, breaks: Option<&Marks>) -> Self {
        let (text, plan, findings) = (converter.text, converter.plan, &mut *converter.findings);
        let (columns, gap) = (plan.columns.len(), shape.delimiter.len());
        let mut rows = Vec::with_capacity(cuts.line_ends.len());
        findings.row_lines.reserve(rows.capacity());
        let (mut start, mut first_cut, mut regular) = (0, 0, true);
        for &last_cut in &cuts.line_ends {
            let own = &cuts.offsets[first_cut as usize..=last_cut as usize];
            let end = own[own.len() - 1] as usize;
            let field = |index: usize| {
                &text[if index == 0 { start } else { own[index - 1] as usize + gap }..own[index] as usize]
            };
            if plan.strict && (0..own.len()).all(|index| is_blank(field(index))) {
                findings.blank();
                regular = false;
            } else {
                let row = findings.row();
                if let Some(breaks) = breaks {
                    findings.continue_row(count_breaks(text, breaks, start..end));
                }
                rows.push(Row { start: start as u32, first_cut, fields: own.len() as u32 });
                if own.len() != columns {
                    shape.note_count(plan, findings, row, own.len(), &text[start..end]);
                    regular = false;
                } else if plan.strict {
                    note_header(plan, findings, row, field);
                }
            }
            (start, first_cut) = (lines::after_end(text, end), last_cut + 1);
        }
        let by_column = (regular && 3 * plan.wanted.len() >= columns).then(|| transposed(&cuts.offsets, columns));
        Self { cuts: &cuts.offsets, rows, delimiter_length: gap as u32, by_column }
    }

    /// Replaces `spans` by those of one column, which with `to_end` takes the rest of each line.
    pub fn column(&self, index: usize, to_end: bool, spans: &mut Vec<Span>) {
        spans.clear();
        let gap = self.delimiter_length;
        if let (Some(cuts), Some(before)) = (&self.by_column, index.checked_sub(1)) {
            let (starts, ends) = cuts[before * self.rows.len()..].split_at(self.rows.len());
            return spans.extend(starts.iter().zip(ends).map(|(&start, &end)| Span::between(start + gap, end)));
        }
        spans.extend(self.rows.iter().map(|row| {
            let own = &self.cuts[row.first_cut as usize..][..row.fields as usize];
            let Some(&end) = own.get(index) else { return Span::NULL };
            let start = if index == 0 { row.start } else { own[index - 1] + gap };
            Span::between(start, if to_end { own[own.len() - 1] } else { end })
        }));
    }
}

fn count_breaks(text: &[u8], breaks: &Marks, within: Range<usize>) -> usize {
    let next = |from: usize| Some(breaks.next(from, within.end)).filter(|&at| at < within.end);
    std::iter::successors(next(within.start), |&at| next(lines::after_end(text, at))).count()
}

/// A table with rows of `width`, column after column. Going by tiles reads each cache line once, not once a column.
fn transposed(table: &[u32], width: usize) -> Vec<u32> {
    const TILE: usize = 16;
    let (rows, mut out) = (table.len() / width, vec![0; table.len()]);
    let tiles = table.chunks_exact(TILE * width);
    for (at, &value) in table.iter().enumerate().skip(table.len() - tiles.remainder().len()) {
        out[at % width * rows + at / width] = value;
    }
    for (index, tile) in tiles.enumerate() {
        let lines: [&[u32]; TILE] = std::array::from_fn(|row| &tile[row * width..][..width]);
        for column in 0..width {
            out[column * rows + index * TILE..][..TILE]
                .copy_from_slice(&std::array::from_fn::<_, TILE, _>(|row| lines[row][column]));
        }
    }
    out
}

/// What a line is expected to look like.
#[derive(Clone, Copy)]
pub(super) struct Shape<'a> {
    pub delimiter: &'a [u8],
    pub allows_extra: bool,
}

impl Shape<'_> {
    /// Notes a line that has `found` fields, which is not the number of columns.
    #[cold]
    pub fn note_count(self, plan: &Plan, findings: &mut Findings, row: usize, found: usize, line: &[u8]) {
        let expected = plan.columns.len();
        let reason = || {
            let mut reason = format!(
                "expected {expected} fields separated by {}, found {found} in {}",
                excerpt(self.delimiter),
                excerpt(line)
            );
            let fits = |other: &&str| match *other.as_bytes() {
                [byte] => memchr::memchr_iter(byte, line).count() + 1 == expected,
                _ => {
                    line.contains(&other.as_bytes()[0])
                        && memchr::memmem::find_iter(line, other).count() + 1 == expected
                }
            };
            if let Some(other) =
                ["\t", ",", ";", "||", "|", "\x01", " "].into_iter().find(fits).filter(|_| expected > 1)
            {
                reason += &format!("; {} as the delimiter would give {expected}", excerpt(other.as_bytes()));
            }
            reason
        };
        if found > expected && !self.allows_extra {
            findings.note(row, Fault::ExtraFields, &reason);
        } else if found < expected && (plan.strict || (!line.is_empty() && plan.wanted.last() >= Some(&found))) {
            findings.note(row, Fault::MissingFields, &reason);
        }
    }
}

/// Notes a row that has the columns' names for values.
#[inline]
pub(super) fn note_header<'a>(plan: &Plan, findings: &mut Findings, row: usize, field: impl Fn(usize) -> &'a [u8]) {
    // Quotes aside, `Unit Price ($)` is the heading that gave the name `unit_price`.
    fn letters(text: &[u8]) -> impl Iterator<Item = u8> {
        text.iter().filter(|byte| **byte != b' ' && !byte.is_ascii_punctuation()).map(u8::to_ascii_lowercase)
    }
    let names =
        |(index, column): (usize, &skep_types::Column)| letters(field(index)).eq(letters(column.name.as_bytes()));
    if plan.columns.len() > 1 && plan.columns.iter().enumerate().all(names) {
        findings.note(row, Fault::Header, &|| "the line is a header: it has the names of the columns".to_owned());
    }
}
