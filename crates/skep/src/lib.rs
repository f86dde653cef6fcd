//! Raw logs to ORC and Parquet tables, and HiveQL over them, with no JVM.
//!
//! A [`Session`] opens a warehouse and runs scripts as Hive's command line would. It never prints and never exits:
//! results, notices and errors come back as data, either collected ([`Session::execute`]) or as they arise
//! ([`Session::run`]).
//!
//! ```
//! use skep::arrow::datatypes::TimeUnit;
//!
//! let folder = tempfile::tempdir()?;
//! let mut session = skep::Session::open(folder.path())?;
//! session.settings_mut().set("hivevar:day", "2024-03-01")?;
//! let outcome = session.execute(
//!     "CREATE TABLE visits (page STRING) PARTITIONED BY (dt STRING) STORED AS PARQUET;
//!      INSERT INTO visits PARTITION (dt='${day}') VALUES ('/'), ('/cart'), ('/');
//!      SELECT page, count(*) FROM visits GROUP BY page ORDER BY page;",
//! )?;
//! assert_eq!(outcome.results[0].to_text()?, [["/", "2"], ["/cart", "1"]]);
//! assert_eq!(outcome.results[0].to_arrow(TimeUnit::Microsecond)?[0].num_columns(), 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backfill;
mod bench;
mod commands;
mod compact;
mod convert;
mod error;
mod files;
mod interrupter;
mod listener;
mod listing;
mod machine;
mod paths;
mod rewrites;
mod run;
mod session;
mod settings;
mod statements;
mod threads;

pub use arrow;
pub use backfill::Backfill;
pub use bench::{Benchmark, Measurement, Trial};
pub use compact::{Compact, Compacted};
pub use convert::{Convert, ConvertInput, Converted, MaxRejects, OutputFormat, Repeats};
pub use error::{Error, ErrorKind, Place, Result};
pub use files::{Files, InspectedColumn, InspectedSchema, Inspection, SMALL_FILE_BYTES, Size};
pub use interrupter::Interrupter;
pub use listener::{Event, Header, Listener, Notice, Outcome, QueryResult, ResultKind, Rows};
pub use run::read_script;
pub use session::Session;
pub use settings::{REPLACED_SERVERS, Settings, parse_size};
pub use skep_engine::cluster;
pub use skep_functions as functions;
pub use skep_hiveql as hiveql;
pub use skep_parquet::is_catching_panics;
pub use skep_text as text;
pub use skep_types as types;
pub use skep_types::{Column, HiveType};
pub use skep_warehouse as warehouse;

/// Runs the examples of the manual's page on the library.
#[cfg(doctest)]
#[doc = include_str!("../library.md")]
struct Manual;
