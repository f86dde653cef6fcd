//! Compresses a page and puts its header in front.

use std::cell::RefCell;
use std::io;

use skep_codec::snappy;

use super::Compression;
use super::thrift::write_struct;

/// Values that are encoded already gain only a few percent from higher levels, which take half as long again.
const ZSTD_LEVEL: i32 = 2;
const GZIP_LEVEL: i32 = 1;

/// Sizes have 31 bits, and compression can add to them.
const LARGEST_BODY: usize = 3 << 29;

/// Scratch space that one huge page made larger than this is given back.
const KEPT_SCRATCH: usize = 4 << 20;

/// The numbers are the format's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Plain = 0,
    Dictionary = 2,
    Rle = 3,
}

/// What a page holds.
#[derive(Clone, Copy, Debug)]
pub enum Content {
    Dictionary { values: usize },
    Data { entries: usize, encoding: Encoding },
}

/// Where the plain values of a page lie, which helps to compress them.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// Bits, or nothing that is worth knowing.
    Packed,
    Fixed {
        start: usize,
        width: usize,
    },
    /// Each after its length.
    Strings {
        start: usize,
    },
}

/// A page as the file holds it.
#[derive(Debug)]
pub struct Page {
    pub bytes: Vec<u8>,
    /// With the header.
    pub uncompressed_size: usize,
}

/// There may be thousands of encoders, so buffers and contexts belong to the thread.
#[derive(Default)]
struct Scratch {
    body: Vec<u8>,
    compressed: Vec<u8>,
    gzip: Option<libdeflater::Compressor>,
    zstd: Option<zstd::bulk::Compressor<'static>>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

impl Page {
    /// Makes a page of what `fill` writes.
    pub fn build(
        content: Content,
        compression: Compression,
        fill: impl FnOnce(&mut Vec<u8>) -> Shape,
    ) -> io::Result<Self> {
        SCRATCH.with_borrow_mut(|scratch| {
            scratch.body.clear();
            let shape = fill(&mut scratch.body);
            let size = scratch.body.len();
            let (Content::Dictionary { values: count } | Content::Data { entries: count, .. }) = content;
            let page = if count.max(size) <= LARGEST_BODY {
                scratch.compress(compression, shape).map(|stored| Self::new(content, size, stored))
            } else {
                Err(io::Error::other("one row holds more than 1 GB\nhelp: split the value over several rows"))
            };
            if size > KEPT_SCRATCH {
                *scratch = Scratch::default();
            }
            page
        })
    }

    fn new(content: Content, size: usize, stored: &[u8]) -> Self {
        const LONGEST_HEADER: usize = 40;
        let mut bytes = Vec::with_capacity(LONGEST_HEADER + stored.len());
        write_header(content, size, stored, &mut bytes);
        let uncompressed_size = bytes.len() + size;
        bytes.extend_from_slice(stored);
        Self { bytes, uncompressed_size }
    }
}

/// `PageHeader`
fn write_header(content: Content, size: usize, stored: &[u8], out: &mut Vec<u8>) {
    write_struct(out, |header| {
        header.i32(1, if matches!(content, Content::Dictionary { .. }) { 2 } else { 0 });
        header.i32(2, size);
        header.i32(3, stored.len());
        header.bits(4, crc32fast::hash(stored));
        match content {
            Content::Data { entries, encoding } => header.nested(5, |data| {
                data.i32(1, entries);
                data.i32(2, encoding as usize);
                data.i32(3, Encoding::Rle as usize);
                data.i32(4, Encoding::Rle as usize);
            }),
            Content::Dictionary { values } => header.nested(7, |dictionary| {
                dictionary.i32(1, values);
                dictionary.i32(2, Encoding::Dictionary as usize);
            }),
        }
    });
}

impl Scratch {
    fn compress(&mut self, compression: Compression, shape: Shape) -> io::Result<&[u8]> {
        let Self { body, compressed, gzip, zstd } = self;
        compressed.clear();
        match compression {
            Compression::None => return Ok(body),
            Compression::Snappy => compress_snappy(body, shape, compressed),
            Compression::Gzip => {
                let level = libdeflater::CompressionLvl::new(GZIP_LEVEL).unwrap_or_default();
                let context = gzip.get_or_insert_with(|| libdeflater::Compressor::new(level));
                compressed.resize(context.gzip_compress_bound(body.len()), 0);
                let length = context.gzip_compress(body, compressed).map_err(io::Error::other)?;
                compressed.truncate(length);
            }
            Compression::Zstd => {
                let context = match zstd {
                    Some(context) => context,
                    None => zstd.insert(zstd::bulk::Compressor::new(ZSTD_LEVEL)?),
                };
                compressed.reserve(zstd::zstd_safe::compress_bound(body.len()));
                context.compress_to_buffer(body, compressed)?;
            }
        }
        Ok(compressed)
    }
}

fn compress_snappy(body: &[u8], shape: Shape, out: &mut Vec<u8>) {
    match shape {
        Shape::Packed => snappy::compress(body, out),
        Shape::Fixed { start, width } => snappy::compress_values(body, (start..body.len()).step_by(width), out),
        Shape::Strings { start } => {
            let next = |&at: &usize| Some(at + 4 + u32::from_le_bytes(*body.get(at..)?.first_chunk()?) as usize);
            // Just after the low byte of the length, which is the likeliest to differ.
            snappy::compress_values(body, std::iter::successors(Some(start), next).map(|at| at + 1), out);
        }
    }
}
