//! Value interning and column statistics for encoders and grouping.
//!
//! [`BytesDictionary`] and [`FixedDictionary`] turn values into dense `u32` ids, numbered in order of first
//! appearance. They own copies of their values, so an input block can be freed as soon as it is interned.
//! [`Usage`] tells an encoder whether a dictionary pays, and [`Bounds`] finds the least and greatest value.
//!
//! ```
//! use arrow::array::StringViewArray;
//! use skep_dictionary::BytesDictionary;
//!
//! let cities = StringViewArray::from(vec![Some("Oslo"), None, Some("Lima"), Some("Oslo")]);
//! let (mut dictionary, mut ids) = (BytesDictionary::new(), Vec::new());
//! dictionary.intern(&cities, &mut ids);
//! assert_eq!(ids, [0, 1, 0]);
//! assert_eq!(dictionary.value(1), b"Lima");
//! assert_eq!(dictionary.bounds_of(&ids).unwrap().max, b"Oslo");
//! ```

mod bounds;
mod bytes;
pub mod copies;
mod fixed;
mod hash;
pub mod lists;
mod nulls;
mod onward;
mod shortcut;
mod table;
mod usage;
mod views;

pub use bounds::{Bounds, text_above, text_prefix};
pub use bytes::BytesDictionary;
pub use fixed::{FixedDictionary, Key};
pub use hash::{SPREAD, fold, hash_long};
pub use nulls::{spread, valid_primitives, valid_values};
pub use onward::{first_bytes, padded, view_onward};
pub use table::prefetch;
pub use usage::Usage;
pub use views::{INLINE_BYTES, copy_long, long_equal, view_bytes, view_len};
