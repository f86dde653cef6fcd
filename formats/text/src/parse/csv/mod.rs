//! Quoted CSV.
//!
//! If a block's quotes only ever enclose whole fields, within one line, both dialects agree and it is read like
//! delimited text. Any other block goes through [`Records`].

mod records;

use arrow::array::ArrayRef;

pub(crate) use records::Records;

use super::fields::{Fields, Shape, is_blank, note_header};
use super::grid::Grid;
use super::{PADDING, padded};
use crate::columns::{Converter, Owner};
use crate::error::excerpt;
use crate::simd::{ByteSet, Cuts, Level, Marks, Separator};
use crate::span::{Escapes, Span};
use crate::{Csv, Fault, lines};

/// Whether it is certain that no record in `text` has a quoted line break.
pub(crate) fn records_are_lines(text: &[u8], csv: Csv) -> bool {
    memchr::memchr(csv.quote, text).is_none() || Quotes::if_simple(text, csv).is_some()
}

pub(super) fn read(mut converter: Converter<'_>, csv: Csv, cuts: &mut Cuts) -> Vec<ArrayRef> {
    let (plan, text, delimiter) = (converter.plan, converter.text, &[csv.separator][..]);
    let shape = Shape { delimiter, allows_extra: false };
    let Some(quotes) = Quotes::if_simple(text, csv) else { return read_records(converter, csv, shape) };
    cuts.find(Level::best(), text, Separator { delimiter, escape: None, quoted: quotes.any.then_some(&quotes.inside) });
    let fields = Fields::new(&mut converter, cuts, shape);
    converter.escapes = Escapes::Doubled(csv.quote);
    let null = converter.null;
    let mut spans = Vec::new();
    let arrays = plan.wanted_columns().map(|(index, column)| {
        fields.column(index, false, &mut spans);
        if index == 0 && csv.escape.is_some() {
            // For OpenCSV, an empty line has no fields at all.
            let empty_line = |span: &Span| span.range().is_empty() && text[span.range().start] != csv.separator;
            spans.iter_mut().filter(|span| empty_line(span)).for_each(|span| *span = Span::NULL);
        }
        if quotes.any {
            converter.null = null;
            converter.mark_nulls(&mut spans);
            converter.null = None;
            quotes.strip(text, csv.quote, &mut spans);
        }
        converter.leaf(&column.ty, &mut spans, Owner::column(column))
    });
    arrays.collect()
}

/// The quotes of a block in which they are simple.
struct Quotes {
    any: bool,
    /// Whether a quote is written twice anywhere.
    any_doubled: bool,
    marks: Marks,
    /// From each opening quote up to its closing one.
    inside: Marks,
}

impl Quotes {
    fn if_simple(text: &[u8], csv: Csv) -> Option<Self> {
        if csv.escape.is_some_and(|escape| memchr::memchr(escape, text).is_some()) {
            return None;
        }
        if memchr::memchr(csv.quote, text).is_none() {
            return Some(Self { any: false, any_doubled: false, marks: Marks::default(), inside: Marks::default() });
        }
        let level = Level::best();
        let (marks, separators) = (Marks::of_byte(level, text, csv.quote), Marks::of_byte(level, text, csv.separator));
        let line_ends = Marks::of_set(level, text, ByteSet::line_ends());
        let (last, mut faults, mut doubled) = (text.len() / 64, 0, 0);
        // What the last byte of the previous word was.
        let (mut open, mut after_edge, mut after_close) = (0_u64, 1, 0);
        let inside = Marks::from_words((0..=last).map(|index| {
            let quotes = marks.word(index);
            let ends = line_ends.word(index) | u64::from(index == last) << (text.len() % 64);
            let edges = ends | quotes | separators.word(index);
            let inside = prefix_parity(quotes) ^ open.wrapping_neg();
            let (opening, closing) = (quotes & inside, quotes & !inside);
            faults |= opening & !(edges << 1 | after_edge) | (closing << 1 | after_close) & !edges | ends & inside;
            doubled |= opening & (closing << 1 | after_close);
            (open, after_edge, after_close) = (inside >> 63, edges >> 63, closing >> 63);
            inside
        }));
        (faults == 0).then_some(Self { any: true, any_doubled: doubled != 0, marks, inside })
    }

    /// Takes the quotes off the fields that have them.
    fn strip(&self, text: &[u8], quote: u8, spans: &mut [Span]) {
        for span in spans {
            let range = span.range();
            if range.len() >= 2 && text[range.start] == quote {
                let (start, end) = (range.start + 1, range.end - 1);
                *span = Span::of(start..end).escaped_if(self.any_doubled && self.marks.next(start, end) < end);
            }
        }
    }
}

/// For each bit, whether an odd number are set up to and including it.
#[inline(always)]
fn prefix_parity(mut bits: u64) -> u64 {
    for shift in [1, 2, 4, 8, 16, 32] {
        bits ^= bits << shift;
    }
    bits
}

fn read_records(converter: Converter<'_>, csv: Csv, shape: Shape<'_>) -> Vec<ArrayRef> {
    let Converter { plan, text, findings, null, .. } = converter;
    let (mut records, mut grid) = (Records::new(csv), Grid::new(plan.columns.len(), 0));
    records.values.reserve(text.len() + PADDING);
    let mut start = 0;
    while start < text.len() {
        let record = records.read_or_salvage(text, start);
        let (Ok(end) | Err(end)) = record;
        let line = &text[std::mem::replace(&mut start, lines::after_end(text, end))..end];
        let value = |index: usize| &records.values[records.fields[index].range.clone()];
        let count = records.fields.len();
        if plan.strict
            && record.is_ok()
            && (0..count).all(|index| !records.fields[index].quoted && is_blank(value(index)))
        {
            findings.blank();
            continue;
        }
        let (row, spans) = (findings.row(), grid.add_row());
        if let more @ 1.. = lines::ranges(line).count().saturating_sub(1) {
            findings.continued.insert(row, more);
            findings.lines += more;
        }
        if record.is_err() {
            findings.note(row, Fault::Malformed, &|| format!("a quote is not closed properly in {}", excerpt(line)));
        } else if count != spans.len() {
            shape.note_count(plan, findings, row, count, line);
        } else if plan.strict {
            note_header(plan, findings, row, value);
        }
        for (index, (span, field)) in spans.iter_mut().zip(&records.fields).enumerate() {
            if field.quoted || null != Some(value(index)) {
                *span = Span::of(field.range.clone());
            }
        }
    }
    let length = records.values.len();
    let values = padded(records.values, length);
    let mut converter = Converter::new(plan, &values, length, findings);
    converter.null = None;
    grid.convert(&mut converter)
}
