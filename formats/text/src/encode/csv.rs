//! Writes CSV. A nested value is written as Hive prints it.

use arrow::array::ArrayRef;
use skep_types::Column;

use super::{FieldPrinter, WriteRow};
use crate::{Csv, Result};

pub(super) fn row_writer<'a>(
    csv: Csv,
    null: Vec<u8>,
    columns: &[Column],
    arrays: &'a [ArrayRef],
) -> Result<WriteRow<'a>> {
    let printers = columns.iter().zip(arrays).map(|(column, array)| FieldPrinter::new(array, &column.ty));
    let printers = printers.collect::<Result<Vec<_>>>()?;
    let special = move |byte: &u8| [csv.separator, csv.quote, b'\n', b'\r'].contains(byte);
    Ok(Box::new(move |row, out| {
        for (index, printer) in printers.iter().enumerate() {
            out.extend((index > 0).then_some(csv.separator));
            let start = out.len();
            if !printer.append(row, out) {
                out.extend_from_slice(&null);
            } else if csv.escape.is_some()
                || out[start..] == null
                || out[start..].trim_ascii().is_empty()
                || out[start..].iter().any(special)
            {
                quote(csv, out, start);
            }
        }
        Ok(())
    }))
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
