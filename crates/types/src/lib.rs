//! Hive's types on Arrow, with the one parser and printer of each value.
//!
//! Each [`HiveType`] has one Arrow layout, which every other crate assumes. [`conform`] brings foreign arrays into
//! it, and [`export`] takes them out again. [`parse`] and [`print`](mod@print) turn text into values and back, and
//! [`cast`] converts between types by Hive's rules.
//!
//! ```
//! use std::sync::Arc;
//!
//! use arrow::array::{ArrayRef, StringArray};
//! use skep_types::print::{Printer, Style};
//! use skep_types::{HiveType, Mode, cast};
//!
//! let text: ArrayRef = Arc::new(StringArray::from(vec!["1.005", "-"]));
//! let price: HiveType = "decimal(5,2)".parse()?;
//! let prices = cast(&text, &HiveType::String, &price, Mode::Explicit)?;
//! let printer = Printer::new(&prices, &price, Style::Hive)?;
//! assert_eq!([printer.text(0), printer.text(1)], ["1.01", "NULL"]);
//! # Ok::<(), skep_types::Error>(())
//! ```

pub mod calendar;
mod cast;
pub mod columns;
pub mod decimal;
mod digits;
mod error;
pub mod file;
pub mod hash;
mod hive_type;
mod interchange;
mod nested;
pub mod parse;
mod pattern;
pub mod print;
pub mod read;
mod threads;
mod type_text;
pub mod views;
mod zone;

pub use cast::{Mode, can_cast, cast, double_to_decimal, timestamps};
pub use columns::collect;
pub use error::{Error, Result};
pub use hive_type::{Column, HiveType};
pub use interchange::{TYPE_ANNOTATION, conform, export};
pub use pattern::{DatePattern, ParsedTime};
pub use threads::on_threads;
pub use type_text::{MAX_NESTING, parse_columns};
pub use zone::{Zone, zone_by_name};
