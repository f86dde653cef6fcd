//! `skep cat`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use arrow::datatypes::TimeUnit;
use arrow::error::ArrowError;
use arrow::ipc::writer::StreamWriter;
use clap::{Args, ValueEnum};
use skep::types::print::Style;
use skep::{Event, Files, Rows};

use crate::console::{Console, tell};
use crate::failure::Result;
use crate::flags::SessionFlags;
use crate::output::{Format, Layout};
use crate::startup::open_session;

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
    let console = |format| Ok(files.cat(&mut Console::new(Layout::new(format), session_flags))?);
    match flags.output {
        Output::Table => console(Console::default_format()),
        Output::Json => console(Format::Json),
        Output::Csv => csv(&files),
        Output::Arrow => arrow(&files),
    }
}

fn csv(files: &Files) -> Result<()> {
    let mut text = Vec::new();
    Ok(files.cat(&mut |event: Event<'_>| {
        text.clear();
        match event {
            Event::Header(header) if !header.labels.is_empty() => {
                header.labels.iter().for_each(|label| csv_field(Some(label.as_bytes()), &mut text));
                end_record(&mut text);
            }
            Event::Rows(rows) => csv_rows(&rows, &mut text).map_err(io::Error::other)?,
            _ => {}
        }
        io::stdout().write_all(&text)
    })?)
}

/// Nested values are JSON, and a BINARY is Base64.
fn csv_rows(rows: &Rows<'_>, out: &mut Vec<u8>) -> skep::Result<()> {
    let (plain, json) = (rows.printers(Style::Hive)?, rows.printers(Style::Json)?);
    let mut value = Vec::new();
    for row in 0..rows.count() {
        for ((column, plain), json) in rows.header.columns.iter().zip(&plain).zip(&json) {
            let is_binary = column.ty == skep::HiveType::Binary;
            value.clear();
            if column.ty.is_nested() || is_binary { json } else { plain }.append(row, &mut value);
            let unquoted = if is_binary { &value[1..value.len() - 1] } else { &value };
            csv_field((!plain.is_null(row)).then_some(unquoted), out);
        }
        end_record(out);
    }
    Ok(())
}

/// Appends a field and a comma. An empty string is quoted, to tell it from NULL.
fn csv_field(value: Option<&[u8]>, out: &mut Vec<u8>) {
    match value {
        Some(value) if value.is_empty() || value.iter().any(|byte| b",\"\r\n".contains(byte)) => {
            out.push(b'"');
            out.extend(value.iter().flat_map(|&byte| std::iter::repeat_n(byte, 1 + usize::from(byte == b'"'))));
            out.push(b'"');
        }
        value => out.extend_from_slice(value.unwrap_or_default()),
    }
    out.push(b',');
}

fn end_record(out: &mut Vec<u8>) {
    out.pop();
    out.push(b'\n');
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
