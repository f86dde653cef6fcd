//! The compressed bytes of a page, which are read in pieces if it is huge.

use std::ops::Range;

use bytes::Bytes;
use parquet::basic::Compression;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::ChunkReader;
use skep_codec::snappy::{Corrupt, Input};
use skep_types::read::Cause;

use super::source::Source;
use super::{Result, from_parquet};

/// A piece of this size is still in the cache when it is inflated.
const PIECE_BYTES: usize = 128 << 10;

pub struct Stored {
    source: Source,
    /// Where the bytes lie in `source`.
    start: u64,
    size: usize,
    piece: Bytes,
    piece_place: Range<usize>,
}

impl Stored {
    pub fn whole(bytes: Bytes) -> Self {
        let size = bytes.len();
        Self { source: Source::Memory(bytes.clone()), start: 0, size, piece: bytes, piece_place: 0..size }
    }

    /// The body of the chunk's only page, if that is large, has plain values in Snappy, and has no checksum.
    ///
    /// DuckDB writes such pages, of up to 100 MB, and the parquet crate would read each whole.
    pub fn sole_page(source: &Source, chunk: &ColumnChunkMetaData) -> Result<Option<Self>> {
        const LONGEST_HEADER: usize = 32;
        let (Ok(start), Ok(size)) = (u64::try_from(chunk.data_page_offset()), usize::try_from(chunk.compressed_size()))
        else {
            return Ok(None);
        };
        if size < 2 * PIECE_BYTES || chunk.compression() != Compression::SNAPPY {
            return Ok(None);
        }
        let head = source.get_bytes(start, LONGEST_HEADER).map_err(from_parquet)?;
        let header = Header::parse(&head).filter(|header| header.size + header.body_size == size);
        Ok(header.filter(|header| i64::try_from(header.values) == Ok(chunk.num_values())).map(|header| Self {
            source: source.clone(),
            start: start + header.size as u64,
            size: header.body_size,
            piece: Bytes::new(),
            piece_place: 0..0,
        }))
    }
}

/// The header of a data page of the first version, with plain values and no optional field.
struct Header {
    size: usize,
    body_size: usize,
    values: usize,
}

impl Header {
    /// Reads Thrift's compact form, in which 0x15 starts the next field if that is an `i32`, and numbers are doubled.
    fn parse(bytes: &[u8]) -> Option<Self> {
        const DATA_PAGE: &[u8] = &[0x15, 0];
        const FIFTH_FIELD: &[u8] = &[0x2c];
        const PLAIN: &[u8] = &[0x15, 0];
        const ENDS: &[u8] = &[0, 0];
        fn number(bytes: &[u8]) -> Option<(usize, &[u8])> {
            let (doubled, rest) = skep_codec::varint::read_size(bytes.strip_prefix(&[0x15])?)?;
            (doubled % 2 == 0).then_some((doubled / 2, rest))
        }
        let (_inflated_size, rest) = number(bytes.strip_prefix(DATA_PAGE)?)?;
        let (body_size, rest) = number(rest)?;
        let (values, rest) = number(rest.strip_prefix(FIFTH_FIELD)?)?;
        let (_definition_encoding, rest) = number(rest.strip_prefix(PLAIN)?)?;
        let (_repetition_encoding, rest) = number(rest)?;
        Some(Self { size: bytes.len() - rest.strip_prefix(ENDS)?.len(), body_size, values })
    }
}

/// Why a page cannot be inflated.
pub struct Unreadable(pub Cause);

impl From<Corrupt> for Unreadable {
    fn from(corrupt: Corrupt) -> Self {
        Self(Cause::damaged(corrupt))
    }
}

impl Input for Stored {
    type Error = Unreadable;

    fn size(&self) -> usize {
        self.size
    }

    fn bytes(&mut self, start: usize, least: usize) -> std::result::Result<&[u8], Unreadable> {
        if start < self.piece_place.start || self.size.min(start + least) > self.piece_place.end {
            let place = start..self.size.min(start + least.max(PIECE_BYTES));
            // The same memory again, which is in the cache and need not be cleared.
            let mut piece = std::mem::take(&mut self.piece).try_into_mut().unwrap_or_default();
            self.piece_place = 0..0;
            piece.resize(place.len(), 0);
            let read = self.source.fill(&mut piece, self.start + start as u64);
            read.map_err(|error| Unreadable(from_parquet(error)))?;
            (self.piece, self.piece_place) = (piece.freeze(), place);
        }
        Ok(&self.piece[start - self.piece_place.start..])
    }
}
