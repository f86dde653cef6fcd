//! Chooses the vector instructions at run time, so that one build is quick on any processor.
//!
//! [`widely`] gives a plain loop the widest instructions that the processor has. A kernel written with AVX-512's
//! intrinsics asks [`has_avx512`], and has a portable twin. [`map()`] fills a vector with such a loop, and [`mark`] turns
//! bytes into bits.
//!
//! ```
//! let prices = [3, 9, 4];
//! assert_eq!(skep_simd::widely(|| prices.iter().copied().fold(0, i32::max)), 9);
//! assert!(skep_simd::is_utf8("naïve".as_bytes()));
//! ```

mod level;
mod map;
mod marks;
mod utf8;

pub use level::{has_avx2, has_avx512, widely};
pub use map::{map, map_checked};
pub use marks::{bits_of, bytes_of, mark};
pub use utf8::is_utf8;
