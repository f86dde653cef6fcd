//! Writes JSON lines.

use arrow::array::ArrayRef;
use skep_types::Column;
use skep_types::print::{Style, json_string};

use super::{WriteRow, printer};
use crate::{Json, Result};

pub(super) fn row_writer<'a>(options: &Json, columns: &[Column], arrays: &'a [ArrayRef]) -> Result<WriteRow<'a>> {
    let mut members = Vec::new();
    for (column, array) in columns.iter().zip(arrays) {
        let mut lead = if members.is_empty() { Vec::new() } else { vec![b','] };
        json_string(options.keys.get(&column.name.to_lowercase()).unwrap_or(&column.name).as_bytes(), &mut lead);
        lead.push(b':');
        members.push((lead, printer(array, &column.ty, Style::Json)?));
    }
    Ok(Box::new(move |row, out| {
        out.push(b'{');
        for (lead, printer) in &members {
            out.extend_from_slice(lead);
            printer.append(row, out);
        }
        out.push(b'}');
        Ok(())
    }))
}
