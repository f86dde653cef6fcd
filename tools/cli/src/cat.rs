//! `skep cat`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use arrow::datatypes::TimeUnit;
use arrow::error::ArrowError;
use arrow::ipc::writer::StreamWriter;
use clap::{Args, ValueEnum};
use skep::types::print::{LinePrinter, Plain, Printer, Style};
use skep::{Event, Files, Rows};

use crate::console::{Console, tell};
use crate::failure::Result;
use crate::flags::SessionFlags;
use crate::output::{Format, Layout, lines};
use crate::startup::open_session;

const CSV_SPECIALS: [u8; 4] = *b",\"\r\n";

#[derive(Args)]
pub struct Flags {
    /// An ORC or Parquet file, or a folder of them; its key=value folders become columns
    path: PathBuf,
    /// How to print the rows
    #[arg(long, short, value_name = "FORMAT", value_enum, default_value_t = Output::Table)]
    output: Output,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    /// Aligned on a terminal, and else as Hive prints them
    Table,
    /// An object on each line
    Json,
    /// With a heading; NULL is an empty field
    Csv,
    /// An Arrow IPC stream
    Arrow,
}

pub fn run(flags: &Flags, session_flags: &SessionFlags) -> Result<()> {
    let files = open_session(session_flags)?.open_files(&flags.path)?;
    match flags.output {
        Output::Table if Console::default_format() == Format::Hive => print(&files, lines::tabbed),
        Output::Table => Ok(files.cat(&mut Console::new(Layout::new(Format::Aligned), session_flags))?),
        Output::Json => print(&files, |rows| Ok(LinePrinter::json(&rows.header.columns, rows.arrays)?)),
        Output::Csv => csv_heading(&files.header().labels).and_then(|()| print(&files, csv_line)),
        Output::Arrow => arrow(&files),
    }
}

fn print(files: &Files, line: for<'a> fn(&Rows<'a>) -> skep::Result<LinePrinter<'a>>) -> Result<()> {
    Ok(files.print(|rows, text| lines::append(&line(rows).map_err(io::Error::other)?, rows, text), io::stdout())?)
}

fn csv_heading(labels: &[String]) -> Result<()> {
    let mut text = Vec::new();
    for (index, label) in labels.iter().enumerate() {
        let start = text.len();
        text.extend(label.bytes());
        quote_if_needed(&mut text, start);
        text.push(if index + 1 < labels.len() { b',' } else { b'\n' });
    }
    Ok(io::stdout().write_all(&text)?)
}

/// Nested values are JSON, and a BINARY is Base64.
fn csv_line<'a>(rows: &Rows<'a>) -> skep::Result<LinePrinter<'a>> {
    let mut line = LinePrinter::new(Plain { specials: CSV_SPECIALS, least_first: 1, ..Plain::default() });
    for (index, (column, array)) in rows.header.columns.iter().zip(rows.arrays).enumerate() {
        let (is_binary, is_number) = (column.ty == skep::HiveType::Binary, column.ty.is_numeric());
        let style = if column.ty.is_nested() || is_binary { Style::Json } else { Style::Hive };
        let printer = Printer::new(array, &column.ty, style)?;
        let write = move |row, out: &mut Vec<u8>| {
            if !printer.is_null(row) {
                let start = out.len();
                printer.append(row, out);
                if is_binary {
                    // Off come JSON's quotes.
                    out.pop();
                    out.remove(start);
                }
                if !is_number {
                    quote_if_needed(out, start);
                }
            }
            Ok(())
        };
        line.add(if index == 0 { b"" } else { b"," }, array, &column.ty, Box::new(write));
    }
    Ok(line)
}

/// For the field from `start` on. An empty string is quoted, to tell it from NULL.
fn quote_if_needed(out: &mut Vec<u8>, start: usize) {
    if out.len() == start || out[start..].iter().any(|byte| CSV_SPECIALS.contains(byte)) {
        let value = out.split_off(start);
        out.push(b'"');
        out.extend(value.iter().flat_map(|&byte| std::iter::repeat_n(byte, 1 + usize::from(byte == b'"'))));
        out.push(b'"');
    }
}

fn arrow(files: &Files) -> Result<()> {
    let unit = files.timestamp_unit()?;
    if unit != TimeUnit::Nanosecond {
        tell("warning: timestamps are cut to microseconds, as Arrow's nanoseconds reach only from 1677 to 2262");
    }
    let schema = files.header().schema(unit)?;
    let mut writer = StreamWriter::try_new(BufWriter::new(io::stdout()), &schema).map_err(io_error)?;
    files.cat(&mut |event: Event<'_>| match event {
        Event::Rows(rows) => writer.write(&rows.to_arrow(unit).map_err(io::Error::other)?).map_err(io_error),
        _ => Ok(()),
    })?;
    Ok(writer.into_inner().map_err(io_error)?.flush()?)
}

/// Keeps a closed pipe recognisable.
fn io_error(error: ArrowError) -> io::Error {
    match error {
        ArrowError::IoError(_, error) => error,
        other => io::Error::other(other),
    }
}
