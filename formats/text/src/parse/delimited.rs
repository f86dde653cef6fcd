//! Hive's delimited text, with its arrays, maps, structs and unions.

use std::collections::BTreeMap;

use arrow::array::{ArrayRef, NullBufferBuilder};
use skep_types::{Column, HiveType};

use super::fields::{Fields, Shape};
use crate::columns::{Converter, Lists, Owner, Repeats, struct_array};
use crate::error::excerpt;
use crate::simd::{Cuts, Level, Marks, Separator};
use crate::span::{Escapes, Span};
use crate::{Delimited, Fault, Result};

pub(super) fn read(mut converter: Converter<'_>, options: &Delimited, cuts: &mut Cuts) -> Result<Vec<ArrayRef>> {
    let (plan, text) = (converter.plan, converter.text);
    // `FIELDS TERMINATED BY '\n'` is how scripts ask for whole lines.
    let delimiter = if memchr::memchr2(b'\n', b'\r', &options.field).is_some() { &[] } else { &options.field[..] };
    cuts.find(Level::best(), text, Separator { delimiter, escape: options.escape, quoted: None });
    let fields = Fields::new(&mut converter, cuts, Shape { delimiter, allows_extra: options.last_takes_rest }, None);
    converter.escapes = options.escape.map_or(Escapes::None, Escapes::Hive);
    let mut reader = Reader { converter, escape: options.escape, marks: BTreeMap::new() };
    let mut spans = Vec::new();
    let arrays = plan.wanted_columns().map(|(index, column)| {
        fields.column(index, options.last_takes_rest && index + 1 == plan.columns.len(), &mut spans);
        reader.array(&column.ty, &mut spans, 1, Owner::column(column))
    });
    arrays.collect()
}

struct Reader<'a> {
    converter: Converter<'a>,
    escape: Option<u8>,
    /// The places of the bytes that have been looked for.
    marks: BTreeMap<u8, Marks>,
}

impl Reader<'_> {
    /// Converts values whose own parts lie between the delimiters of `level`.
    fn array(&mut self, ty: &HiveType, spans: &mut [Span], level: usize, owner: Owner<'_>) -> Result<ArrayRef> {
        if ty.is_nested() || self.escape.is_some() {
            self.converter.mark_nulls(spans);
        }
        match ty {
            HiveType::Array(item) => {
                let (lists, mut items) = self.items(spans, level);
                let items = self.array(item, &mut items, level + 1, owner.within(&lists))?;
                lists.into_list(items)
            }
            HiveType::Map(key, value) => {
                let (lists, mut keys) = self.items(spans, level);
                let mut values = self.split_once(&mut keys, level + 1);
                // Hive takes such an entry for a key with NULL, but never writes one.
                for at in (0..keys.len()).filter(|&at| self.converter.plan.strict && values[at].is_null()) {
                    let (entry, delimiter) =
                        (&self.converter.text[keys[at].range()], &self.converter.plan.levels[level + 1]);
                    let reason =
                        || format!("{} is not a valid map entry: it has no {}", excerpt(entry), excerpt(delimiter));
                    owner.within(&lists).note(self.converter.findings, at, Fault::BadValue, &reason);
                }
                let keys = self.array(key, &mut keys, level + 2, owner.within(&lists))?;
                let values = self.array(value, &mut values, level + 2, owner.within(&lists))?;
                lists.into_map(keys, values, Repeats::FirstWins, owner, self.converter.findings)
            }
            HiveType::Struct(fields) => self.structs(fields, spans, level, owner),
            HiveType::Union(choices) => self.unions(choices, spans, level, owner),
            _ => {
                if let Some(escape) = self.escape.filter(|_| ty.is_text()) {
                    let marks = self.marks_of(escape);
                    for span in spans.iter_mut().filter(|span| !span.is_null()) {
                        let range = span.range();
                        *span = span.escaped_if(marks.next(range.start, range.end) < range.end);
                    }
                }
                Ok(self.converter.leaf(ty, spans, owner))
            }
        }
    }

    fn structs(&mut self, fields: &[Column], spans: &[Span], level: usize, owner: Owner<'_>) -> Result<ArrayRef> {
        let (mut rest, mut arrays, mut short) = (spans.to_vec(), Vec::new(), Vec::new());
        for (index, field) in fields.iter().enumerate() {
            if index + 1 == fields.len() && self.converter.plan.strict {
                short.extend((0..spans.len()).filter(|&at| rest[at].is_null() && !spans[at].range().is_empty()));
            }
            let after = self.split_once(&mut rest, level);
            arrays.push(self.array(&field.ty, &mut rest, level + 1, owner)?);
            rest = after;
        }
        let long = (0..spans.len()).filter(|&at| !rest[at].is_null()).map(|at| (at, Fault::CutValue));
        for (at, fault) in short.into_iter().map(|at| (at, Fault::MissingFields)).chain(long) {
            let (value, delimiter) = (&self.converter.text[spans[at].range()], &self.converter.plan.levels[level]);
            let reason =
                || format!("{} is not {} fields separated by {}", excerpt(value), fields.len(), excerpt(delimiter));
            owner.note(self.converter.findings, at, fault, &reason);
        }
        struct_array(fields, arrays, spans.iter().map(|span| !span.is_null()))
    }

    fn unions(&mut self, choices: &[HiveType], spans: &mut [Span], level: usize, owner: Owner<'_>) -> Result<ArrayRef> {
        let (values, text) = (self.split_once(spans, level), self.converter.text);
        let tag_of = |span: &Span| {
            let tag = skep_types::parse::int(&text[span.range()])?;
            usize::try_from(tag).ok().filter(|&tag| tag < choices.len())
        };
        let tags: Vec<_> = spans.iter().map(tag_of).collect();
        for (at, span) in spans.iter_mut().enumerate().filter(|(at, _)| tags[*at].is_none()) {
            if !span.range().is_empty() {
                let reason = || format!("{} is not a tag of the union", excerpt(&text[span.range()]));
                owner.note(self.converter.findings, at, Fault::BadValue, &reason);
            }
            *span = Span::NULL;
        }
        let mut arrays = vec![self.converter.leaf(&HiveType::TinyInt, spans, owner)];
        for (choice, ty) in choices.iter().enumerate() {
            let chosen = |(&value, &tag): (&Span, &Option<usize>)| if tag == Some(choice) { value } else { Span::NULL };
            arrays.push(self.array(
                ty,
                &mut values.iter().zip(&tags).map(chosen).collect::<Vec<_>>(),
                level + 1,
                owner,
            )?);
        }
        struct_array(&HiveType::union_columns(choices), arrays, tags.iter().map(Option::is_some))
    }

    /// Splits each value at every delimiter. An empty value has no items.
    fn items(&mut self, spans: &[Span], level: usize) -> (Lists, Vec<Span>) {
        let splitter = self.splitter(level);
        let (mut items, mut offsets) = (Vec::with_capacity(4 * spans.len()), Vec::with_capacity(spans.len() + 1));
        let mut nulls = NullBufferBuilder::new(spans.len());
        offsets.push(0);
        for span in spans {
            let (mut start, end) = (span.range().start, span.range().end);
            let mut more = start < end;
            while more {
                let cut = splitter.next(start, end);
                items.push(Span::of(start..cut));
                (start, more) = (cut + splitter.separator.delimiter.len(), cut < end);
            }
            offsets.push(Lists::offset(items.len()));
            nulls.append(!span.is_null());
        }
        (Lists { offsets, nulls: nulls.finish() }, items)
    }

    /// Cuts each value at its first delimiter, and returns what followed, which is NULL if there was none.
    fn split_once(&mut self, spans: &mut [Span], level: usize) -> Vec<Span> {
        let splitter = self.splitter(level);
        let rest = spans.iter_mut().map(|span| {
            let range = span.range();
            let cut = splitter.next(range.start, range.end);
            if cut == range.end {
                return Span::NULL;
            }
            *span = Span::of(range.start..cut);
            Span::of(cut + splitter.separator.delimiter.len()..range.end)
        });
        rest.collect()
    }

    fn splitter(&mut self, level: usize) -> Splitter<'_> {
        let (text, delimiter) = (self.converter.text, &self.converter.plan.levels[level][..]);
        let separator = Separator { delimiter, escape: self.escape, quoted: None };
        Splitter {
            text,
            plain: delimiter.len() == 1 && self.escape.is_none(),
            separator,
            marks: self.marks_of(delimiter[0]),
        }
    }

    fn marks_of(&mut self, byte: u8) -> &Marks {
        self.marks.entry(byte).or_insert_with(|| Marks::of_byte(Level::best(), self.converter.text, byte))
    }
}

struct Splitter<'a> {
    text: &'a [u8],
    separator: Separator<'a>,
    /// Of the delimiter's first byte.
    marks: &'a Marks,
    /// Whether each mark is a delimiter.
    plain: bool,
}

impl Splitter<'_> {
    /// The first delimiter in `start..end`, or else `end`.
    #[inline(always)]
    fn next(&self, start: usize, end: usize) -> usize {
        let mut at = self.marks.next(start, end);
        while !self.plain
            && at < end
            && (!self.text[at..end].starts_with(self.separator.delimiter)
                || self.separator.is_escaped_by(&self.text[start..at]))
        {
            at = self.marks.next(at + 1, end);
        }
        at
    }
}
