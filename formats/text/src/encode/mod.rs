//! From batches to text.

mod csv;
mod delimited;
mod json;

use std::io::Write;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch, StringViewArray};
use skep_types::print::{Printer, Style, WriteValue};
use skep_types::{Column, HiveType};

use crate::{Codec, Error, Layout, Result, TextFormat};

/// How much text is compressed and written at a time.
const PIECE_BYTES: usize = 1 << 20;

/// Appends one row's line, without its end, or says why it cannot.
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
                "a table that is read through a regex cannot be written to\n\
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
        encoder.write_headers()?;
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
        let write_row = self.row_writer(&self.columns, batch.columns())?;
        self.write_rows(&write_row, batch.num_rows())
    }

    /// Passes on all the rows so far.
    pub fn flush(&mut self) -> Result<()> {
        if self.started && self.pending.is_empty() {
            return Ok(());
        }
        let mut encoded = Vec::new();
        let charset = self.format.charset;
        if !charset.is_utf8() {
            charset.encode(&String::from_utf8_lossy(&self.pending), &mut encoded).map_err(|c| {
                Error::Unwritable(format!(
                    "{} has no `{c}`\nhelp: set 'serialization.encoding' to UTF-8",
                    charset.name()
                ))
            })?;
        }
        let bytes = if charset.is_utf8() { &self.pending } else { &encoded };
        let written = match self.codec {
            Some(codec) => codec.compress(bytes, &mut self.out),
            None => self.out.write_all(bytes),
        };
        self.pending.clear();
        self.started = true;
        written.and_then(|()| self.out.flush()).map_err(Error::Write)
    }

    /// The destination.
    pub fn get_mut(&mut self) -> &mut W {
        &mut self.out
    }

    /// Ends the text and gives back the destination.
    pub fn finish(mut self) -> Result<W> {
        self.write_rows(&(Box::new(|_, _: &mut Vec<u8>| Ok(())) as WriteRow<'_>), count(self.format.footer_lines))?;
        self.flush()?;
        Ok(self.out)
    }

    fn write_headers(&mut self) -> Result<()> {
        let columns: Vec<_> = self.columns.iter().map(|column| Column::new(&column.name, HiveType::String)).collect();
        let name = |column: &Column| Arc::new(StringViewArray::from(vec![column.name.as_str()])) as ArrayRef;
        let names: Vec<_> = columns.iter().map(name).collect();
        let write_names = self.row_writer(&columns, &names)?;
        self.write_rows(
            &(Box::new(|_, out: &mut Vec<u8>| write_names(0, out)) as WriteRow<'_>),
            count(self.format.header_lines),
        )
    }

    fn write_rows(&mut self, write_row: &WriteRow<'_>, rows: usize) -> Result<()> {
        for row in 0..rows {
            write_row(row, &mut self.pending).map_err(Error::Unwritable)?;
            self.pending.push(b'\n');
            if self.pending.len() >= PIECE_BYTES {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn row_writer<'a>(&self, columns: &[Column], arrays: &'a [ArrayRef]) -> Result<WriteRow<'a>> {
        if arrays.len() != columns.len() {
            return Err(Error::Format(format!("a batch has {} columns, not {}", arrays.len(), columns.len())));
        }
        let null = self.format.null.clone().unwrap_or_default().into_bytes();
        match &self.format.layout {
            Layout::Delimited(options) => delimited::row_writer(options, null, self.verbatim, columns, arrays),
            Layout::Csv(options) => csv::row_writer(*options, null, columns, arrays),
            Layout::Json(options) => json::row_writer(options, columns, arrays),
            Layout::Regex(_) | Layout::Log(_) => unreachable!("`new` refuses these"),
        }
    }
}

fn count(lines: u64) -> usize {
    usize::try_from(lines).unwrap_or(usize::MAX)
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
