//! Writes CSV. A nested value is written as Hive prints it.

use arrow::array::ArrayRef;
use skep_types::Column;
use skep_types::print::{LinePrinter, Plain};

use super::{FieldPrinter, WriteRow, may_hold};
use crate::{Csv, Result};

pub(super) fn line_printer<'a>(
    csv: Csv,
    null: Vec<u8>,
    columns: &[Column],
    arrays: &'a [ArrayRef],
) -> Result<LinePrinter<'a>> {
    let specials = [csv.separator, csv.quote, b'\n', b'\r'];
    let mut line = LinePrinter::new(match csv.escape {
        Some(escape) => {
            Plain { specials: [csv.quote, escape, escape, escape], quote: Some(csv.quote), ..Plain::default() }
        }
        None => Plain { specials, least_first: b' ' + 1, ..Plain::default() },
    });
    for (index, (column, array)) in columns.iter().zip(arrays).enumerate() {
        let lead = Vec::from_iter((index > 0).then_some(csv.separator));
        let write = field_writer(
            csv,
            null.clone(),
            FieldPrinter::new(array, &column.ty)?,
            may_hold(&column.ty, specials.into_iter()),
        );
        // A string that spells NULL needs quotes.
        if null.is_empty() { line.add(&lead, array, &column.ty, write) } else { line.add_carefully(&lead, write) }
    }
    Ok(line)
}

fn field_writer(csv: Csv, null: Vec<u8>, printer: FieldPrinter<'_>, may_be_special: bool) -> WriteRow<'_> {
    let special = move |byte: &u8| [csv.separator, csv.quote, b'\n', b'\r'].contains(byte);
    Box::new(move |row, out| {
        let start = out.len();
        if !printer.append(row, out) {
            out.extend_from_slice(&null);
        } else if csv.escape.is_some()
            || out[start..] == null
            || (may_be_special && (out[start..].trim_ascii().is_empty() || out[start..].iter().any(special)))
        {
            quote(csv, out, start);
        }
        Ok(())
    })
}

/// Puts quotes around the value from `start` on.
fn quote(Csv { quote, escape, .. }: Csv, out: &mut Vec<u8>, start: usize) {
    let special = |byte: u8| byte == quote || Some(byte) == escape;
    if out[start..].iter().any(|&byte| special(byte)) {
        for byte in out.split_off(start) {
            // With its default escape, Hive doubles a quote.
            out.extend(special(byte).then(|| escape.filter(|&escape| escape != b'\\').unwrap_or(byte)));
            out.push(byte);
        }
    }
    out.insert(start, quote);
    out.push(quote);
}
