//! Hive's functions as Arrow kernels.
//!
//! The [`Registry`] finds a [`Function`] by name. Binding it to the types and constants of a call gives a [`Scalar`],
//! an [`Aggregate`] or a [`Generator`], which says what the arguments must be cast to and then works on whole columns.
//! The helpers in [`kernel`] make a function of your own out of a closure.
//!
//! ```
//! use std::sync::Arc;
//!
//! use arrow::array::{AsArray, StringViewArray};
//! use skep_functions::kernel::Text;
//! use skep_functions::{Argument, Context, Function, Registry, Value};
//! use skep_types::HiveType;
//!
//! let mut registry = Registry::default();
//! let domain = Function::scalar("domain(address)", "What follows the @.", |call| {
//!     call.map_text::<Text>(|address, _| Some(address.split_once('@')?.1))
//! });
//! registry.register("domain", domain);
//!
//! let (time_zone, now) = (jiff::tz::TimeZone::UTC, jiff::Timestamp::now());
//! let context = Context { time_zone, now, database: "default".into(), user: "etl".into() };
//! let column = Argument { ty: HiveType::String, constant: None };
//! let call = registry.find("DOMAIN").expect("registered").bind_scalar(&[column], &context)?;
//!
//! let addresses = Arc::new(StringViewArray::from(vec!["ana@example.org", "nobody"]));
//! let domains = call.kernel.evaluate(&[Value::Rows(addresses)], 2)?;
//! assert_eq!(domains.as_string_view().iter().collect::<Vec<_>>(), [Some("example.org"), None]);
//! # Ok::<(), skep_functions::Error>(())
//! ```

mod aggregates;
mod arithmetic;
mod call;
mod casts;
pub mod coercion;
mod collections;
mod comparison;
mod conditionals;
mod dates;
mod encodings;
mod function;
mod generators;
mod hashes;
mod json;
pub mod kernel;
mod math;
mod reflect;
mod regexes;
mod registry;
mod session;
mod strings;
mod urls;
mod windows;

pub use call::{Aggregate, Argument, Context, Error, Generator, Kernel, Result, Scalar, Value};
pub use casts::cast;
pub use collections::field;
pub use comparison::{Comparison, compare_with};
pub use conditionals::choose;
pub use function::{Function, Kind};
pub use json::{JsonPart, json_parts};
pub use kernel::Call;
pub use regexes::{split_item, str_to_map_value};
pub use registry::Registry;
pub use urls::url_parts;
