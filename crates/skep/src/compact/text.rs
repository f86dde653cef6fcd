//! Finds the files whose strings would not survive being read and written again.

use std::sync::LazyLock;

use arrow::array::{Array, AsArray, RecordBatch, StringViewArray, make_array};
use memchr::memmem::Finder;
use skep_types::HiveType;
use skep_types::read::{ColumnarFile, Request};

use crate::{Interrupter, Result};

/// Hive stores any bytes in a STRING. The readers give U+FFFD for those that are not UTF-8, so that is the sign.
pub(super) fn may_have_bad_text(file: &dyn ColumnarFile, interrupter: &Interrupter) -> Result<bool> {
    let mut request = Request::all(file.columns());
    let may_hold_text = |ty: &HiveType| ty.is_text() || ty.is_nested();
    request.columns.retain(|wanted| may_hold_text(&wanted.column.ty));
    for part in file.parts(&request) {
        for batch in file.read(part, &request)? {
            interrupter.check()?;
            if may_hold_bad_text(&batch?) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

pub(super) fn may_hold_bad_text(batch: &RecordBatch) -> bool {
    batch.columns().iter().any(|array| has_replacement(array))
}

fn has_replacement(array: &dyn Array) -> bool {
    match array.as_string_view_opt() {
        Some(strings) => !is_plainly_free(strings) && strings.iter().flatten().any(|text| text.contains('\u{fffd}')),
        None if !array.data_type().is_nested() => false,
        None => array.to_data().child_data().iter().any(|child| has_replacement(&make_array(child.clone()))),
    }
}

/// Searches all of the buffers at once, unless they hold far more than these strings.
fn is_plainly_free(strings: &StringViewArray) -> bool {
    static REPLACEMENT: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("\u{fffd}"));
    let mut buffers = strings.data_buffers().iter().chain([strings.views().inner()]);
    buffers.clone().map(|buffer| buffer.len()).sum::<usize>() <= 256 * strings.len()
        && buffers.all(|buffer| REPLACEMENT.find(buffer).is_none())
}
