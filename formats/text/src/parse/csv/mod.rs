//! Quoted CSV.
//!
//! If a block's quotes only ever enclose whole fields, both dialects agree and it is read like
//! delimited text. Any other block goes through [`Records`].

mod quotes;
mod records;

use arrow::array::ArrayRef;

pub(crate) use quotes::Quotes;
pub(crate) use records::Records;

use super::fields::{Fields, Shape, is_blank, note_header};
use super::grid::Grid;
use super::{PADDING, padded};
use crate::columns::{Converter, Owner};
use crate::error::excerpt;
use crate::simd::{Cuts, Level, Separator};
use crate::span::{Escapes, Span};
use crate::{Csv, Fault, lines};

pub(super) fn read(mut converter: Converter<'_>, csv: Csv, cuts: &mut Cuts) -> Vec<ArrayRef> {
    let (plan, text, delimiter) = (converter.plan, converter.text, &[csv.separator][..]);
    let shape = Shape { delimiter, allows_extra: false };
    let quotes =
        Quotes::if_simple(text, csv).filter(|quotes| quotes.complete == text.len() && !csv.has_escape_in(text));
    let Some(quotes) = quotes else { return read_records(converter, csv, shape) };
    cuts.find(Level::best(), text, Separator { delimiter, escape: None, quoted: quotes.any.then_some(&quotes.inside) });
    let fields = Fields::new(&mut converter, cuts, shape, quotes.breaks.as_ref());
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
        findings.continue_row(lines::ranges(line).count().saturating_sub(1));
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
