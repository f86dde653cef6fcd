//! Writes JSON lines.

use arrow::array::ArrayRef;
use skep_types::Column;
use skep_types::print::LinePrinter;

use crate::{Error, Json, Result};

pub(super) fn line_printer<'a>(options: &Json, columns: &[Column], arrays: &'a [ArrayRef]) -> Result<LinePrinter<'a>> {
    let keyed = |column: &Column| {
        Column::new(options.keys.get(&column.name.to_lowercase()).unwrap_or(&column.name), column.ty.clone())
    };
    let line = LinePrinter::json(&columns.iter().map(keyed).collect::<Vec<_>>(), arrays);
    line.map_err(|error| Error::Format(error.to_string()))
}
