//! Snappy, tuned for the pages and streams of columnar files, and the varints that it shares with them.
//!
//! The compressor soon stops searching bytes that do not compress, such as bit-packed ids, and can be told where values
//! lie. The decompressor does not branch on the kind of each element, takes hundreds at a time with vectors, and can
//! inflate a huge page piece by piece. The `snap` crate offers none of that.
//! The format is the ordinary raw one.
//!
//! ```
//! use skep_codec::snappy;
//!
//! let text = b"to be or not to be, ".repeat(20);
//! let (mut packed, mut unpacked) = (Vec::new(), Vec::new());
//! snappy::compress(&text, &mut packed);
//! assert!(packed.len() < text.len() / 4);
//! snappy::decompress(&packed, text.len(), &mut unpacked)?;
//! assert_eq!(unpacked, text);
//! # Ok::<(), snappy::Corrupt>(())
//! ```

pub mod snappy;
pub mod varint;
