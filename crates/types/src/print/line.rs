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
}

/// Looks for the bytes that a [`Plain`] string lacks, in all of a chunk at once. Each is repeated to fill a chunk.
struct Sieve {
    specials: [[u8; CHUNK]; 4],
    least: [u8; CHUNK],
}

impl Sieve {
    fn new(plain: &Plain) -> Self {
        Self { specials: plain.specials.map(|byte| [byte; CHUNK]), least: [plain.least; CHUNK] }
    }

    /// The place of the first such byte, or `CHUNK`.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn first(&self, chunk: &[u8; CHUNK]) -> usize {
        use std::arch::x86_64::{_mm_andnot_si128, _mm_cmpeq_epi8, _mm_loadu_si128, _mm_max_epu8, _mm_movemask_epi8};
        // SAFETY: every x86-64 has SSE2, and each load covers exactly one chunk.
        unsafe {
            let bytes = _mm_loadu_si128(chunk.as_ptr().cast());
            let mut plain = _mm_cmpeq_epi8(_mm_max_epu8(bytes, _mm_loadu_si128(self.least.as_ptr().cast())), bytes);
            for special in &self.specials {
                plain = _mm_andnot_si128(_mm_cmpeq_epi8(bytes, _mm_loadu_si128(special.as_ptr().cast())), plain);
            }
            _mm_movemask_epi8(plain).trailing_ones() as usize
        }
    }

    /// The place of the first such byte, or `CHUNK`.
    #[cfg(not(target_arch = "x86_64"))]
    fn first(&self, chunk: &[u8; CHUNK]) -> usize {
        let is_special = |&byte: &u8| byte < self.least[0] || self.specials.iter().any(|special| special[0] == byte);
        chunk.iter().position(is_special).unwrap_or(CHUNK)
    }

    /// Appends the first `length` bytes of `chunk`, and says whether they are plain.
    #[inline(always)]
    fn append(&self, chunk: &[u8; CHUNK], length: usize, out: &mut Vec<u8>) -> bool {
        let end = out.len() + length;
        out.extend_from_slice(chunk);
        out.truncate(end);
        self.first(chunk) >= length
    }
}

/// Prints rows, each as a line of fields.
pub struct LinePrinter<'a> {
    plain: Plain,
    sieve: Sieve,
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
        Self { plain, sieve: Sieve::new(&plain), fields: Vec::new(), end: b"" }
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
            if !strings.as_ref().is_some_and(|strings| strings.append_if_plain(row, &self.plain, &self.sieve, out)) {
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
    fn append_if_plain(&self, row: usize, plain: &Plain, sieve: &Sieve, out: &mut Vec<u8>) -> bool {
        let view = self.views[row];
        let ByteView { length, prefix, buffer_index, offset } = view.into();
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) || prefix.to_le_bytes()[0] < plain.least_first {
            return false;
        }
        let length = length as usize;
        plain.quote.into_iter().for_each(|quote| out.push(quote));
        let is_plain = if length <= INLINE_BYTES {
            sieve.append(&(view >> 32).to_le_bytes(), length, out)
        } else {
            let bytes = &self.buffers[buffer_index as usize][offset as usize..];
            let mut at = 0;
            while at < length
                && let Some(chunk) = bytes[at..].first_chunk()
                && sieve.append(chunk, CHUNK.min(length - at), out)
            {
                at += CHUNK;
            }
            at >= length
        };
        plain.quote.into_iter().for_each(|quote| out.push(quote));
        is_plain
    }
}
