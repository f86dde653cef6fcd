//! Reads Parquet.
//!
//! The parquet crate parses the footer and the page headers (`source`, `pages`). Columns that are flat and plainly or
//! dictionary encoded, which is nearly all data, are decoded here (`flat`), as are lists and maps of such values
//! (`lists`); the crate decodes the rest (`general`).
//! Both give bare physical values, and `convert` gives them their meaning (`schema`, `clock`).

mod body;
mod clock;
mod convert;
mod description;
mod file;
mod flat;
mod general;
mod hybrid;
mod lists;
mod pages;
mod part;
mod plain;
mod schema;
mod source;
mod statistics;
mod stored;

use std::cell::Cell;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use arrow::array::ArrayRef;
use parquet::errors::ParquetError;
use skep_types::read::Cause;

pub use file::ParquetFile;

type Result<T> = std::result::Result<T, Cause>;

/// Gives the rows of one column of one part, a batch at a time.
trait Decoder: Send {
    /// Exactly the next `rows` rows.
    fn read(&mut self, rows: usize) -> Result<ArrayRef>;

    /// Leaves out the next `rows` rows. Those that must be decoded for it are taken `step` at a time.
    fn skip(&mut self, rows: usize, step: usize) -> Result<()> {
        pass_over(self, rows, step)
    }
}

fn pass_over(decoder: &mut (impl Decoder + ?Sized), rows: usize, step: usize) -> Result<()> {
    (0..rows).step_by(step).try_for_each(|done| decoder.read(step.min(rows - done)).map(drop))
}

fn from_parquet(error: ParquetError) -> Cause {
    match error {
        ParquetError::NYI(feature) => Cause::Unsupported(feature),
        ParquetError::General(detail) | ParquetError::EOF(detail) => Cause::Damaged(detail),
        ParquetError::External(error) => match error.downcast::<io::Error>() {
            Ok(error) if error.raw_os_error().is_some() => Cause::Io(*error),
            Ok(error) => Cause::damaged(error),
            Err(error) => Cause::damaged(error),
        },
        error => Cause::damaged(error),
    }
}

thread_local! {
    static IS_GUARDED: Cell<bool> = const { Cell::new(false) };
}

/// Whether a panic on this thread would now become an error that names a damaged file. The parquet crate panics on
/// some of those, and a program's panic hook can ask this to stay silent.
pub fn is_catching_panics() -> bool {
    IS_GUARDED.get()
}

fn guarded<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let was_guarded = IS_GUARDED.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(work));
    IS_GUARDED.set(was_guarded);
    outcome.unwrap_or_else(|_| Err(Cause::damaged("its parts do not fit together")))
}
