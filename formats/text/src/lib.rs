//! Delimited, CSV, regex and JSON-lines text to Arrow and back, with Hive's meaning.
//!
//! A [`TextFormat`] says how lines are written. A [`TextScan`] reads files and streams of that format on any number of
//! threads, a [`Decoder`] reads bytes that it is handed, and a [`TextEncoder`] writes. Every line read is accounted for
//! in a [`Report`]; the [`Policy`] says whether one that does not fit is forgiven or rejected.
//!
//! ```
//! use skep_text::{Input, ReadOptions, TextFormat, TextScan};
//!
//! let columns = skep_types::parse_columns("id int, tags array<string>")?;
//! let input = Input::stream("events.log", &b"1||a\x02b\nx||\\N\n"[..]);
//! let scan = TextScan::new(vec![input], ReadOptions::new(TextFormat::delimited("||"), columns))?;
//! for result in scan.worker() {
//!     let (_input, batch) = result?;
//!     assert_eq!(batch.num_rows(), 2);
//! }
//! assert_eq!(
//!     scan.report().losses[0].to_string(),
//!     "1 value became NULL, first at events.log:2: column `id`: `x` is not a valid int"
//! );
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Bytes pass through the modules in this order: `codec` decompresses, `scan` cuts them into blocks of whole records,
//! `parse` finds the values with the help of `simd`, and `columns` converts them.

mod charset;
mod codec;
mod columns;
mod encode;
mod error;
mod format;
pub mod infer;
mod input;
pub mod java_regex;
pub mod json;
mod lines;
mod names;
mod parse;
mod report;
mod scan;
mod serde;
mod simd;
mod span;

pub use charset::Charset;
pub use codec::{Codec, decompress};
pub use encode::TextEncoder;
pub use error::{Error, Result};
pub use format::{
    Csv, Delimited, Json, Layout, LineRewriter, LogFormat, Pattern, Rewrite, TextFormat, TimeParser, Times,
};
pub use input::{Input, Source};
pub use report::{Counts, Fault, Loss, Policy, Reject, RejectSink, Report};
pub use scan::{Decoder, MAX_LINE_BYTES, ReadOptions, TextScan, Watcher, Worker};
