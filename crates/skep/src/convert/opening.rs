//! Looks at the first lines of a file for mistakes that would not show as rejects: the lines would fit the columns, and
//! mean something else.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use parking_lot::Mutex;
use skep_text::{Counts, Fault, Input, Layout, Policy, ReadOptions, Reject, RejectSink, TextFormat, TextScan};
use skep_types::{Column, HiveType};

use super::rejects::shown;
use crate::{Error, Result};

const TAR_MAGIC_AT: usize = 257;
/// POSIX's and GNU's.
const TAR_MAGICS: [&[u8]; 2] = [b"ustar\0", b"ustar  \0"];

/// The start of one input.
pub(super) struct Opening<'a> {
    pub name: &'a str,
    pub bytes: &'a [u8],
    pub format: &'a TextFormat,
    pub columns: &'a [Column],
}

/// Notes the lines that repeat the columns' names.
#[derive(Default)]
struct Headers(Mutex<Vec<u64>>);

impl RejectSink for Headers {
    fn reject(&self, reject: &Reject<'_>) -> std::io::Result<()> {
        self.0.lock().extend((reject.fault == Fault::Header).then_some(reject.line));
        Ok(())
    }
}

struct Trial {
    rows: Vec<RecordBatch>,
    headers: Vec<u64>,
    counts: Counts,
}

impl Opening<'_> {
    pub fn check(&self, keep_quotes: bool) -> Result<()> {
        self.check_is_text()?;
        if !matches!(self.format.layout, Layout::Delimited(_) | Layout::Csv(_)) {
            return Ok(());
        }
        let skipped = self.format.header_lines;
        self.check_separator(skipped)?;
        let named = self.read(self.columns.to_vec(), 0)?;
        match named.headers.first() {
            Some(&line) if line <= skipped => self.check_names(line)?,
            Some(1) => return Err(self.refuse(1, "this line names the columns", "pass --header")),
            Some(&line) => {
                let help = format!("pass --header --skip-lines {} to pass over what is above it", line - 1);
                return Err(self.refuse(line, "this line names the columns", &help));
            }
            None => self.check_names(skipped.max(1)).and_then(|()| self.check_is_header(&named, skipped))?,
        }
        if keep_quotes { Ok(()) } else { self.check_quotes(skipped) }
    }

    /// Refuses what has enough text in it to pass for lines, some of them spoilt.
    fn check_is_text(&self) -> Result<()> {
        let is_utf16 = self.format.charset.name().starts_with("UTF-16");
        let (cause, help) = match self.bytes {
            bytes if bytes.get(TAR_MAGIC_AT..).is_some_and(|rest| TAR_MAGICS.iter().any(|it| rest.starts_with(it))) => {
                ("it is a tar archive", "unpack it, and give the folder")
            }
            [b'O', b'R', b'C', rest @ ..] if rest.contains(&0) => ("it is an ORC file", "leave out the flags for text"),
            [1..=127, 0, 1..=127, 0, 1..=127, 0, 1..=127, 0, ..] if !is_utf16 && !self.is_nul_separated() => {
                ("it is UTF-16 without a byte order mark", "pass --encoding UTF-16LE")
            }
            [0, 1..=127, 0, 1..=127, 0, 1..=127, 0, 1..=127, ..] if !is_utf16 && !self.is_nul_separated() => {
                ("it is UTF-16 without a byte order mark", "pass --encoding UTF-16BE")
            }
            _ => return Ok(()),
        };
        Err(Error::invalid(format!("{}: {cause}\nhelp: {help}", self.name)))
    }

    fn is_nul_separated(&self) -> bool {
        matches!(&self.format.layout, Layout::Delimited(delimited) if delimited.field.contains(&0))
    }

    /// With decimal commas, the rows of a file of semicolons can split into the right number of wrong fields. Its
    /// header then does not split, and both it and the first row do at the true separator.
    fn check_separator(&self, skipped: u64) -> Result<()> {
        let Some(header) = skipped.checked_sub(1).filter(|_| self.columns.len() > 1) else { return Ok(()) };
        let lines = self.bytes.split(|&byte| byte == b'\n').skip(usize::try_from(header).unwrap_or(usize::MAX));
        let lines: Vec<_> = lines.take(2).collect();
        let splits = |separator: u8| {
            let fits = |line: &&[u8]| line.split(|&byte| byte == separator).count() == self.columns.len();
            lines.len() == 2 && lines.iter().all(fits)
        };
        let Some(separator) = b";\t|,".iter().find(|&&separator| splits(separator)) else { return Ok(()) };
        let (with_header, without) = (self.fields(header)?.count(), self.fields(skipped)?.count());
        let is_other = match &self.format.layout {
            Layout::Delimited(delimited) => !delimited.field.contains(separator),
            Layout::Csv(csv) => csv.separator != *separator,
            _ => false,
        };
        if is_other && with_header == without && without > 0 {
            let separator = separator.escape_ascii();
            let cause = format!("the header's names are separated by `{separator}`");
            return Err(self.refuse(skipped, &cause, &format!("pass --delimiter '{separator}'")));
        }
        Ok(())
    }

    /// A line that fits columns of numbers or times is no header, and passing over it would lose it.
    fn check_is_header(&self, from_start: &Trial, skipped: u64) -> Result<()> {
        let is_typed =
            |(array, column): (&ArrayRef, &Column)| !column.ty.is_text() && !column.ty.is_nested() && array.is_valid(0);
        let first = from_start.rows.first().filter(|batch| batch.columns().iter().zip(self.columns).any(is_typed));
        if skipped == 1 && first.is_some() && from_start.counts.rows > self.read(self.columns.to_vec(), 1)?.counts.rows
        {
            return Err(self.refuse(1, "this line holds values, and is not a header", "leave out --header"));
        }
        Ok(())
    }

    /// Refuses a header that has the columns in another order, or shows that the fields are padded.
    fn check_names(&self, line: u64) -> Result<()> {
        let Some(names) = self.fields(line - 1)?.next() else { return Ok(()) };
        if self.format.header_lines > 0 && names.len() > 1 && names[1..].iter().all(|name| name.starts_with(' ')) {
            let help = "make the space part of the delimiter, as in --delimiter ', ' without --csv";
            return Err(self.refuse(line, "a space follows each separator, and would start every value", help));
        }
        let names: Vec<_> = names.iter().map(|name| name.trim().to_lowercase()).collect();
        let is_misplaced = |(name, column): (&String, &Column)| {
            *name != column.name && self.columns.iter().any(|other| other.name == *name)
        };
        let matches = names.iter().filter(|name| self.columns.iter().any(|column| column.name == **name)).count();
        if (self.format.header_lines > 0 || matches == names.len()) && names.iter().zip(self.columns).any(is_misplaced)
        {
            let cause = format!("the header has the columns in another order: {}", shown(names.join(", ").as_bytes()));
            return Err(self.refuse(line, &cause, "pass --header, and list --columns in the file's order"));
        }
        Ok(())
    }

    /// Delimited text has no quoting, so the quotes of a CSV file would end up in its values.
    fn check_quotes(&self, skipped: u64) -> Result<()> {
        let Layout::Delimited(delimited) = &self.format.layout else { return Ok(()) };
        let is_quoted = |field: &String| field.len() >= 2 && field.starts_with('"') && field.ends_with('"');
        if !matches!(delimited.field.as_slice(), b"," | b";" | b"\t" | b"|") || !self.bytes.contains(&b'"') {
            return Ok(());
        }
        match self.fields(skipped)?.flatten().find(is_quoted) {
            None => Ok(()),
            Some(field) => Err(Error::invalid(format!(
                "{}: the field {} is quoted as in CSV, and --delimiter alone knows no quotes\n\
                 help: add --csv to take them off, or --keep-quotes if they are part of the value",
                self.name,
                shown(field.as_bytes())
            ))),
        }
    }

    /// The fields of the lines after `skipped` that have one for each column.
    fn fields(&self, skipped: u64) -> Result<impl Iterator<Item = Vec<String>>> {
        let columns = (0..self.columns.len()).map(|index| Column::new(format!("\0{index}"), HiveType::String));
        let rows = |batch: RecordBatch| {
            let field = |row| move |array: &ArrayRef| array.as_string_view().value(row).to_owned();
            (0..batch.num_rows()).map(move |row| batch.columns().iter().map(field(row)).collect())
        };
        Ok(self.read(columns.collect(), skipped)?.rows.into_iter().flat_map(rows))
    }

    fn read(&self, columns: Vec<Column>, header_lines: u64) -> Result<Trial> {
        let (format, headers) =
            (TextFormat { header_lines, footer_lines: 0, ..self.format.clone() }, Arc::<Headers>::default());
        let policy = Policy::Strict(headers.clone());
        let options = ReadOptions { policy, block_bytes: self.bytes.len() + 1, ..ReadOptions::new(format, columns) };
        let input = Input::stream(format!("<{}>", self.name), std::io::Cursor::new(self.bytes.to_vec()));
        let scan = TextScan::new(vec![input.whole_lines_only(true)], options)?;
        // Whatever stops this trial stops the load too, with a better message.
        let rows = scan.worker().map_while(|read| Some(read.ok()?.1)).collect();
        let headers = std::mem::take(&mut *headers.0.lock());
        Ok(Trial { rows, headers, counts: scan.report().total() })
    }

    fn refuse(&self, line: u64, cause: &str, help: &str) -> Error {
        Error::invalid(format!("{}:{line}: {cause}\nhelp: {help}", self.name))
    }
}
