//! Rows to lines. Most strings need no quoting or escaping, and are copied straight from their views.

use std::borrow::Cow;
use std::hint::select_unpredictable;

use arrow::array::{Array, ArrayRef, AsArray, ByteView};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{DataType, Float64Type, Int32Type, Int64Type, ToByteSlice};

use super::sieve::{CHUNK, Sieve};
use super::{Printer, Style, double, integer, json_string};
use crate::{Column, HiveType};

/// So many rows tell how long the lines of a batch are.
const SAMPLE_ROWS: usize = 64;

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

/// The strings that a format writes as they are. Numbers of such bytes are too, unless there are quotes.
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
    pub(super) const JSON: Self = Self { specials: *b"\"\\\"\\", least: b' ', least_first: 0, quote: Some(b'"') };

    fn leaves_numbers_bare(&self) -> bool {
        let is_in_numbers = |byte: &u8| byte.is_ascii_digit() || b"-.E".contains(byte);
        self.quote.is_none() && self.least.max(self.least_first) <= b'-' && !self.specials.iter().any(is_in_numbers)
    }
}

/// Prints rows, each as a line of fields.
pub struct LinePrinter<'a> {
    plain: Plain,
    sieve: Sieve,
    has_bare_numbers: bool,
    fields: Vec<Field<'a>>,
    end: &'static [u8],
}

struct Field<'a> {
    lead: Lead,
    values: Values<'a>,
    nulls: Option<NullBuffer>,
    write: WriteValue<'a>,
}

/// The values that can be printed without asking the format.
enum Values<'a> {
    Ints(&'a [i32]),
    BigInts(&'a [i64]),
    Doubles(&'a [f64]),
    Strings(Strings<'a>),
    Other,
}

/// What comes before a value, with padding so that it can be copied as a whole chunk.
struct Lead {
    padded: Vec<u8>,
    length: usize,
}

impl Lead {
    fn new(text: &[u8]) -> Self {
        Self { padded: [text, &[0; CHUNK]].concat(), length: text.len() }
    }

    #[inline(always)]
    fn append(&self, out: &mut Vec<u8>) {
        match self.padded.first_chunk::<CHUNK>() {
            Some(chunk) if self.length <= CHUNK => append_start(chunk, self.length, out),
            _ => out.extend_from_slice(&self.padded[..self.length]),
        }
    }
}

/// Appends the first `length` bytes of `chunk`, without a call or a branch on their number.
#[inline(always)]
pub(super) fn append_start<const N: usize>(chunk: &[u8; N], length: usize, out: &mut Vec<u8>) {
    let end = out.len() + length;
    out.extend_from_slice(chunk);
    out.truncate(end);
}

impl<'a> LinePrinter<'a> {
    /// A line without fields as yet.
    pub fn new(plain: Plain) -> Self {
        let (sieve, has_bare_numbers) = (Sieve::new(&plain), plain.leaves_numbers_bare());
        Self { plain, sieve, has_bare_numbers, fields: Vec::new(), end: b"" }
    }

    /// Prints each row as a JSON object.
    pub fn json(columns: &[Column], arrays: &'a [ArrayRef]) -> crate::Result<Self> {
        let mut line = Self { has_bare_numbers: true, ..Self::new(Plain::JSON) };
        for (column, array) in columns.iter().zip(arrays) {
            let mut lead = vec![if line.fields.is_empty() { b'{' } else { b',' }];
            json_string(column.name.as_bytes(), &mut lead);
            lead.push(b':');
            line.add(&lead, array, &column.ty, Printer::new(array, &column.ty, Style::Json)?.into());
        }
        line.end = if columns.is_empty() { b"{}" } else { b"}" };
        Ok(line)
    }

    /// Adds a field that follows `lead`. `write` prints any of its values, but may not be asked for [`Plain`] ones.
    pub fn add(&mut self, lead: &[u8], array: &'a dyn Array, ty: &HiveType, write: WriteValue<'a>) {
        let values = match (ty, array.data_type()) {
            (HiveType::String | HiveType::Varchar(_), _) => Strings::of(array).map_or(Values::Other, Values::Strings),
            _ if !self.has_bare_numbers => Values::Other,
            (HiveType::Int, DataType::Int32) => Values::Ints(array.as_primitive::<Int32Type>().values()),
            (HiveType::BigInt, DataType::Int64) => Values::BigInts(array.as_primitive::<Int64Type>().values()),
            (HiveType::Double, DataType::Float64) => Values::Doubles(array.as_primitive::<Float64Type>().values()),
            _ => Values::Other,
        };
        let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        self.fields.push(Field { lead: Lead::new(lead), values, nulls, write });
    }

    /// Adds a field of which `write` prints every value.
    pub fn add_carefully(&mut self, lead: &[u8], write: WriteValue<'a>) {
        self.fields.push(Field { lead: Lead::new(lead), values: Values::Other, nulls: None, write });
    }

    /// Appends the line of `row`, without its end.
    #[inline(always)]
    pub fn append(&self, row: usize, out: &mut Vec<u8>) -> Result<(), String> {
        for Field { lead, values, nulls, write } in &self.fields {
            lead.append(out);
            match values {
                _ if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) => write(row, out)?,
                Values::Strings(strings) if strings.append_if_plain(row, &self.plain, &self.sieve, out) => {}
                Values::Ints(values) => integer(values[row].into(), out),
                Values::BigInts(values) => integer(values[row], out),
                Values::Doubles(values) if values[row].is_finite() => double(values[row], out),
                _ => write(row, out)?,
            }
        }
        self.end.iter().for_each(|&byte| out.push(byte));
        Ok(())
    }

    /// Appends the lines of `rows`, each with its end.
    pub fn append_all(&self, rows: std::ops::Range<usize>, out: &mut Vec<u8>) -> Result<(), String> {
        let start = out.len();
        skep_simd::widely(
            #[inline(always)]
            || {
                for row in rows.clone() {
                    if row == rows.start + SAMPLE_ROWS {
                        out.reserve(((out.len() - start) / SAMPLE_ROWS * rows.len()).min(16 << 20));
                    }
                    self.append(row, out)?;
                    out.push(b'\n');
                }
                Ok(())
            },
        )
    }
}

struct Strings<'a> {
    views: Cow<'a, [u128]>,
    /// The place of the views' own bytes, and then the buffers.
    sources: Vec<&'a [u8]>,
    /// The length of the longest among the first.
    longest: usize,
}

impl<'a> Strings<'a> {
    fn of(array: &'a dyn Array) -> Option<Self> {
        let dictionary = array.as_any_dictionary_opt();
        let values = dictionary.map_or(array, |dictionary| dictionary.values()).as_string_view_opt()?;
        let views: Cow<'_, [u128]> = match dictionary {
            None => Cow::Borrowed(values.views()),
            Some(_) if values.is_empty() => return None,
            Some(dictionary) => dictionary.normalized_keys().into_iter().map(|key| values.views()[key]).collect(),
        };
        let longest = views.iter().take(4 * SAMPLE_ROWS).map(|&view| ByteView::from(view).length).max()? as usize;
        let sources = [&[][..]].into_iter().chain(values.data_buffers().iter().map(|buffer| &buffer[..])).collect();
        Some(Self { views, sources, longest })
    }

    /// Appends a string unless the format must see it. All of a column take the same steps if they can, as their
    /// lengths cannot be predicted.
    #[inline(always)]
    fn append_if_plain(&self, row: usize, plain: &Plain, sieve: &Sieve, out: &mut Vec<u8>) -> bool {
        let ByteView { length, prefix, buffer_index, offset } = self.views[row].into();
        let (length, start) = (length as usize, out.len());
        let is_inline = length <= crate::views::INLINE;
        let source = self.sources[select_unpredictable(is_inline, 0, 1 + buffer_index as usize)];
        let (source, offset) =
            select_unpredictable(is_inline, (self.views.to_byte_slice(), 16 * row + 4), (source, offset as usize));
        let bytes = &source[offset..];
        plain.quote.into_iter().for_each(|quote| out.push(quote));
        let is_plain = match self.longest {
            0..=16 => sieve.append::<16>(bytes, length, out),
            17..=32 => sieve.append::<32>(bytes, length, out),
            _ => sieve.append::<48>(bytes, length, out),
        };
        plain.quote.into_iter().for_each(|quote| out.push(quote));
        let is_plain = is_plain && prefix.to_le_bytes()[0] >= plain.least_first;
        if !is_plain {
            out.truncate(start);
        }
        is_plain
    }
}
