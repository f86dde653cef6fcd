//! Snappy's raw format: the length as a varint, then literals and copies of earlier output.
//!
//! Each element starts with a tag, whose low two bits give its kind.

mod compress;
mod decompress;
mod elements;
mod narrow;
#[cfg(target_arch = "x86_64")]
mod rounds;

pub use compress::{compress, compress_values};
pub use decompress::{Corrupt, Decompressor, HISTORY, Input, decompress};

/// Up to 60 bytes have their length in the tag; more have it in the one to four bytes that follow.
const LITERAL: u8 = 0;
/// 4 to 11 bytes, from an offset of 11 bits.
const NEAR_COPY: u8 = 1;
/// 1 to 64 bytes, from an offset of 16 bits. The fourth kind has an offset of 32 bits.
const COPY: u8 = 2;

const LONGEST_SHORT_LITERAL: usize = 60;
const LONGEST_COPY: usize = 64;
