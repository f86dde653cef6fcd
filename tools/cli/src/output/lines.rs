//! The formats in which a row is printed without regard to the others.

use std::io;

use skep::types::print::{LinePrinter, Plain, Printer, Style};
use skep::{ResultKind, Rows};

use super::{Format, Layout};

/// The width to which Hive pads the cells of a description.
const DESCRIPTION_WIDTH: usize = 20;

pub fn append(line: &LinePrinter<'_>, rows: &Rows<'_>, out: &mut Vec<u8>) -> io::Result<()> {
    line.append_all(0..rows.count(), out).map_err(io::Error::other)
}

/// A query's rows as Hive prints them.
pub fn tabbed<'a>(rows: &Rows<'a>) -> skep::Result<LinePrinter<'a>> {
    let (mut line, columns) = (LinePrinter::new(Plain::default()), rows.header.columns.iter().zip(rows.arrays));
    for (index, ((column, array), printer)) in columns.zip(rows.printers(Style::Hive)?).enumerate() {
        line.add(if index == 0 { b"" } else { b"\t" }, array, &column.ty, printer.into());
    }
    Ok(line)
}

/// A row of the other kinds of result as Hive prints it.
pub fn hive(kind: ResultKind, printers: &[Printer<'_>], row: usize, out: &mut Vec<u8>) {
    for (index, printer) in printers.iter().enumerate() {
        if index > 0 {
            out.push(b'\t');
        }
        match kind {
            _ if printer.is_null(row) => out.push(b' '),
            ResultKind::Description => {
                let text = printer.text(row);
                let is_title = index == 0 && (text.is_empty() || printers.get(1).is_some_and(|next| next.is_null(row)));
                let mark = if index == 0 && text.starts_with("# ") { 2 } else { 0 };
                out.extend(format!("{text:0$}", if is_title { 0 } else { mark + DESCRIPTION_WIDTH }).bytes());
            }
            _ => printer.append(row, out),
        }
    }
    out.push(b'\n');
}

pub fn vertical(labels: &[String], cells: &[String], out: &mut Vec<u8>) {
    let width = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0) + 2;
    for (label, cell) in labels.iter().zip(cells) {
        out.extend(format!("{label:width$}{cell}\n").bytes());
    }
    out.push(b'\n');
}

pub fn separated(cells: &[String], layout: &Layout, out: &mut Vec<u8>) {
    let delimiter = match layout.format {
        Format::Csv | Format::Csv2 => ",",
        Format::Dsv => &layout.delimiter,
        _ => "\t",
    };
    for (index, cell) in cells.iter().enumerate() {
        if index > 0 {
            out.extend(delimiter.bytes());
        }
        if matches!(layout.format, Format::Csv | Format::Tsv) {
            out.extend(format!("'{cell}'").bytes());
        } else if cell.contains(delimiter) || cell.contains(['\n', '\r']) {
            // Beeline wraps such a value in NUL bytes, which no reader understands.
            out.extend(format!("\"{}\"", cell.replace('"', "\"\"")).bytes());
        } else {
            out.extend(cell.bytes());
        }
    }
    out.push(b'\n');
}
