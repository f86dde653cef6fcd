//! From batches to text.

mod csv;
mod delimited;
mod json;

use std::io::Write;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, StringViewArray};
use skep_types::print::{LinePrinter, Printer, Style, WriteValue};
use skep_types::{Column, HiveType};

use crate::{Codec, Error, Layout, Result, TextFormat};

/// How much text is compressed and written at a time.
const PIECE_BYTES: usize = 1 << 20;

/// Appends one row's value, or says why it cannot.
type WriteRow<'a> = WriteValue<'a>;

/// Writes batches as delimited text, CSV or JSON lines, such that the same format reads them back.
///
/// For that, a format's header lines are written as the columns' names, and its footer lines as empty lines.
pub struct TextEncoder<W> {
    out: W,
    format: TextFormat,
    columns: Vec<Column>,
    codec: Option<Codec>,
    verbatim: bool,
    pending: Vec<u8>,
    started: bool,
}

impl<W: Write> TextEncoder<W> {
    /// An encoder for batches in the layout of `columns`, or dictionaries of it.
    pub fn new(out: W, format: &TextFormat, columns: &[Column], codec: Option<Codec>) -> Result<Self> {
        if matches!(format.layout, Layout::Regex(_) | Layout::Log(_)) {
            return Err(Error::Format(
                "a table that is read through a regex or as a log cannot be written to\n\
                 help: insert into a table that is ROW FORMAT DELIMITED or STORED AS ORC, or use LOAD DATA"
                    .into(),
            ));
        }
        if let Layout::Delimited(_) = format.layout {
            format.check(columns)?;
        }
        let (format, columns) = (format.clone(), columns.to_vec());
        let mut encoder = Self { out, format, columns, codec, verbatim: true, pending: Vec::new(), started: false };
        if encoder.format.charset.utf16().is_some() {
            encoder.pending.extend("\u{feff}".bytes());
        }
        if encoder.format.header_lines > 0 {
            encoder.write_headers()?;
        }
        Ok(Self { verbatim: false, ..encoder })
    }

    /// Writes delimited values as they are, as Hive does, even if they hold a delimiter or a line break that the
    /// format cannot escape. Without this, such a value is an error, because it would read back as something else.
    #[must_use]
    pub fn verbatim(self) -> Self {
        Self { verbatim: true, ..self }
    }

    /// Adds a batch's rows. Some may stay here until [`TextEncoder::flush`] or [`TextEncoder::finish`].
    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.gather(batch)?;
        if self.pending.len() >= PIECE_BYTES { self.flush() } else { Ok(()) }
    }

    /// Adds a batch's rows, and keeps them all here for [`TextEncoder::take`].
    pub fn gather(&mut self, batch: &RecordBatch) -> Result<()> {
        let line = self.line_printer(&self.columns, batch.columns())?;
        line.append_all(0..batch.num_rows(), &mut self.pending).map_err(Error::Unwritable)
    }

    /// The lines that are still here, in UTF-8.
    pub fn gathered(&self) -> &Vec<u8> {
        &self.pending
    }

    /// Gives up the lines that are still here, in the format's character set but not compressed.
    pub fn take(&mut self) -> Result<Vec<u8>> {
        let (text, charset, mut encoded) = (std::mem::take(&mut self.pending), self.format.charset, Vec::new());
        if charset.is_utf8() {
            return Ok(text);
        }
        charset.encode(&String::from_utf8_lossy(&text), &mut encoded).map(|()| encoded).map_err(|c| {
            Error::Unwritable(format!("{} has no `{c}`\nhelp: set 'serialization.encoding' to UTF-8", charset.name()))
        })
    }

    /// Passes on all the rows so far.
    pub fn flush(&mut self) -> Result<()> {
        if self.started && self.pending.is_empty() {
            return Ok(());
        }
        let mut bytes = self.take()?;
        let written = match self.codec {
            Some(codec) => codec.compress(&bytes, &mut self.out),
            None => self.out.write_all(&bytes),
        };
        bytes.clear();
        (self.pending, self.started) = (bytes, true);
        written.and_then(|()| self.out.flush()).map_err(Error::Write)
    }

    /// The destination.
    pub fn get_mut(&mut self) -> &mut W {
        &mut self.out
    }

    /// Ends the text and gives back the destination.
    pub fn finish(mut self) -> Result<W> {
        self.repeat(b"\n", self.format.footer_lines)?;
        self.flush()?;
        Ok(self.out)
    }

    fn write_headers(&mut self) -> Result<()> {
        let columns: Vec<_> = self.columns.iter().map(|column| Column::new(&column.name, HiveType::String)).collect();
        let name = |column: &Column| Arc::new(StringViewArray::from(vec![column.name.as_str()])) as ArrayRef;
        let (names, mut line) = (Vec::from_iter(columns.iter().map(name)), Vec::new());
        self.line_printer(&columns, &names)?.append_all(0..1, &mut line).map_err(Error::Unwritable)?;
        self.repeat(&line, self.format.header_lines)
    }

    fn repeat(&mut self, line: &[u8], times: u64) -> Result<()> {
        (0..times).try_for_each(|_| {
            self.pending.extend_from_slice(line);
            if self.pending.len() >= PIECE_BYTES { self.flush() } else { Ok(()) }
        })
    }

    fn line_printer<'a>(&self, columns: &[Column], arrays: &'a [ArrayRef]) -> Result<LinePrinter<'a>> {
        if arrays.len() != columns.len() {
            return Err(Error::Format(format!("a batch has {} columns, not {}", arrays.len(), columns.len())));
        }
        let null = self.format.null.clone().unwrap_or_default().into_bytes();
        match &self.format.layout {
            Layout::Delimited(options) => delimited::line_printer(options, null, self.verbatim, columns, arrays),
            Layout::Csv(options) => csv::line_printer(*options, null, columns, arrays),
            Layout::Json(options) => json::line_printer(options, columns, arrays),
            Layout::Regex(_) | Layout::Log(_) => unreachable!("`new` refuses these"),
        }
    }
}

/// A printer for a value that stands alone in a text, where a BINARY is Base64.
struct FieldPrinter<'a> {
    printer: Printer<'a>,
    binary: bool,
}

impl<'a> FieldPrinter<'a> {
    fn new(array: &'a dyn Array, ty: &HiveType) -> Result<Self> {
        let binary = *ty == HiveType::Binary;
        let printer = Printer::new(array, ty, if binary { Style::Json } else { Style::Hive });
        Ok(Self { printer: printer.map_err(|error| Error::Format(error.to_string()))?, binary })
    }

    /// Appends the value in `row`, unless it is NULL.
    #[inline]
    fn append(&self, row: usize, out: &mut Vec<u8>) -> bool {
        if self.printer.is_null(row) {
            return false;
        }
        let start = out.len();
        self.printer.append(row, out);
        if self.binary {
            // Off come JSON's quotes.
            out.pop();
            out.remove(start);
        }
        true
    }
}

/// Whether a value of this type may be printed with one of `specials`.
fn may_hold(ty: &HiveType, mut specials: impl Iterator<Item = u8>) -> bool {
    let is_figure = ty.is_numeric() || matches!(ty, HiveType::Boolean | HiveType::Date | HiveType::Timestamp);
    !is_figure || specials.any(|byte| byte.is_ascii_alphanumeric() || b"-.: ".contains(&byte))
}
