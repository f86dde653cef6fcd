//! The formats in which a row is printed without regard to the others.

use skep::types::print::Printer;
use skep::{Header, ResultKind};

use super::{Format, Layout};

/// The width to which Hive pads the cells of a description.
const DESCRIPTION_WIDTH: usize = 20;

pub fn hive(kind: ResultKind, printers: &[Printer<'_>], row: usize, out: &mut Vec<u8>) {
    for (index, printer) in printers.iter().enumerate() {
        if index > 0 {
            out.push(b'\t');
        }
        match kind {
            ResultKind::Table => printer.append(row, out),
            _ if printer.is_null(row) => out.push(b' '),
            ResultKind::Description => {
                let text = printer.text(row);
                let is_title = index == 0 && (text.is_empty() || printers.get(1).is_some_and(|next| next.is_null(row)));
                let mark = if index == 0 && text.starts_with("# ") { 2 } else { 0 };
                out.extend(format!("{text:0$}", if is_title { 0 } else { mark + DESCRIPTION_WIDTH }).bytes());
            }
            ResultKind::Lines | ResultKind::Reply => printer.append(row, out),
        }
    }
    out.push(b'\n');
}

pub fn json(header: &Header, printers: &[Printer<'_>], row: usize, out: &mut Vec<u8>) {
    for (index, (column, printer)) in header.columns.iter().zip(printers).enumerate() {
        out.push(if index == 0 { b'{' } else { b',' });
        out.extend(format!("{}:", serde_json::Value::from(column.name.as_str())).bytes());
        printer.append(row, out);
    }
    out.extend(b"}\n");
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
