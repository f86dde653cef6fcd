//! Rows to lines. Most strings need no quoting or escaping, and are copied straight from their views.

use std::borrow::Cow;

use arrow::array::{Array, ArrayRef, AsArray, ByteView};
use arrow::buffer::{Buffer, NullBuffer};

use super::{Printer, Style, json_string};
use crate::{Column, HiveType};

const CHUNK: usize = 16;
const INLINE_BYTES: usize = 12;

/// Appends the value in a row, or says why it cannot.
pub type WriteValue<'a> = Box<dyn Fn(usize, &mut Vec<u8>) -> Result<(), String> + 'a>;

impl<'a> From<Printer<'a>> for WriteValue<'a> {
    fn from(printer: Printer<'a>) -> Self {
        Box::new(move |row, out| {
            printer.append(row, out);
            Ok(())
        })
    }
}

/// The strings that a format writes as they are.
#[derive(Clone, Copy, Debug, Default)]
pub struct Plain {
    /// Such a string has none of these bytes.
    pub specials: [u8; 4],
    /// Nor any below this.
    pub least: u8,
    /// It starts with a byte of at least this, which if it is not 0 rules out the empty string.
    pub least_first: u8,
    /// It is written between two of these.
    pub quote: Option<u8>,
}

impl Plain {
    const JSON: Self = Self { specials: *b"\"\\\"\\", least: b' ', least_first: 0, quote: Some(b'"') };

    /// No branches, so that it is compiled to vector instructions.
    #[inline(always)]
    fn refuses(&self, chunk: &[u8; CHUNK]) -> bool {
        let [a, b, c, d] = self.specials;
        let is_special = |byte: u8| (byte == a) | (byte == b) | (byte == c) | (byte == d) | (byte < self.least);
        chunk.iter().fold(false, |any, &byte| any | is_special(byte))
    }
}

/// Prints rows, each as a line of fields.
pub struct LinePrinter<'a> {
    plain: Plain,
    fields: Vec<Field<'a>>,
    end: &'static [u8],
}

struct Field<'a> {
    lead: Vec<u8>,
    strings: Option<Strings<'a>>,
    write: WriteValue<'a>,
}

impl<'a> LinePrinter<'a> {
    /// A line without fields as yet.
    pub fn new(plain: Plain) -> Self {
        Self { plain, fields: Vec::new(), end: b"" }
    }

    /// Prints each row as a JSON object.
    pub fn json(columns: &[Column], arrays: &'a [ArrayRef]) -> crate::Result<Self> {
        let mut line = Self::new(Plain::JSON);
        for (column, array) in columns.iter().zip(arrays) {
            let mut lead = vec![if line.fields.is_empty() { b'{' } else { b',' }];
            json_string(column.name.as_bytes(), &mut lead);
            lead.push(b':');
            line.add(&lead, array, &column.ty, Printer::new(array, &column.ty, Style::Json)?.into());
        }
        line.end = if columns.is_empty() { b"{}" } else { b"}" };
        Ok(line)
    }

    /// Adds a field that follows `lead`. `write` prints any of its values, but is not asked for [`Plain`] strings.
    pub fn add(&mut self, lead: &[u8], array: &'a dyn Array, ty: &HiveType, write: WriteValue<'a>) {
        let strings = Strings::of(array).filter(|_| matches!(ty, HiveType::String | HiveType::Varchar(_)));
        self.fields.push(Field { lead: lead.to_vec(), strings, write });
    }

    /// Adds a field of which `write` prints every value.
    pub fn add_carefully(&mut self, lead: &[u8], write: WriteValue<'a>) {
        self.fields.push(Field { lead: lead.to_vec(), strings: None, write });
    }

    /// Appends the line of `row`, without its end.
    #[inline]
    pub fn append(&self, row: usize, out: &mut Vec<u8>) -> Result<(), String> {
        for Field { lead, strings, write } in &self.fields {
            match lead[..] {
                [byte] => out.push(byte),
                _ => out.extend_from_slice(lead),
            }
            let start = out.len();
            if !strings.as_ref().is_some_and(|strings| strings.append_if_plain(row, &self.plain, out)) {
                out.truncate(start);
                write(row, out)?;
            }
        }
        self.end.iter().for_each(|&byte| out.push(byte));
        Ok(())
    }
}

struct Strings<'a> {
    views: Cow<'a, [u128]>,
    buffers: &'a [Buffer],
    nulls: Option<NullBuffer>,
}

impl<'a> Strings<'a> {
    fn of(array: &'a dyn Array) -> Option<Self> {
        let dictionary = array.as_any_dictionary_opt();
        let values = dictionary.map_or(array, |dictionary| dictionary.values()).as_string_view_opt()?;
        let views = match dictionary {
            None => Cow::Borrowed(&values.views()[..]),
            Some(_) if values.is_empty() => return None,
            Some(dictionary) => dictionary.normalized_keys().into_iter().map(|key| values.views()[key]).collect(),
        };
        Some(Self { views, buffers: values.data_buffers(), nulls: array.logical_nulls() })
    }

    /// If it returns `false`, it may have appended a part.
    #[inline(always)]
    fn append_if_plain(&self, row: usize, plain: &Plain, out: &mut Vec<u8>) -> bool {
        let view = self.views[row];
        let ByteView { length, prefix, buffer_index, offset } = view.into();
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) || prefix.to_le_bytes()[0] < plain.least_first {
            return false;
        }
        let length = length as usize;
        plain.quote.into_iter().for_each(|quote| out.push(quote));
        let is_plain = if length <= INLINE_BYTES {
            append_chunk(view >> 32, length, plain, out)
        } else {
            let bytes = &self.buffers[buffer_index as usize][offset as usize..];
            match bytes.get(..length.next_multiple_of(CHUNK)) {
                Some(padded) => (padded.as_chunks().0.iter().zip((1..=length).rev().step_by(CHUNK)))
                    .all(|(chunk, left)| append_chunk(u128::from_le_bytes(*chunk), left.min(CHUNK), plain, out)),
                None => false,
            }
        };
        plain.quote.into_iter().for_each(|quote| out.push(quote));
        is_plain
    }
}

/// Appends the first `length` bytes of `chunk`, and says whether they are plain.
#[inline(always)]
fn append_chunk(chunk: u128, length: usize, plain: &Plain, out: &mut Vec<u8>) -> bool {
    // From `CHUNK - n` on, it turns all but `n` bytes into one that UTF-8 never has.
    const MASKS: [[u8; CHUNK]; 2] = [[0; CHUNK], [0xff; CHUNK]];
    let (chunk, mask, end) =
        (chunk.to_le_bytes(), &MASKS.as_flattened()[CHUNK - length..][..CHUNK], out.len() + length);
    out.extend_from_slice(&chunk);
    out.truncate(end);
    !plain.refuses(&std::array::from_fn(|at| chunk[at] | mask[at]))
}
