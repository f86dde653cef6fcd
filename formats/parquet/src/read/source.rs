//! The bytes of a file, which several threads read at once.

use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};
use skep_types::file::{OpenFile, Prefetched};

/// Enough for nearly every page header in one read.
const HEADER_BUFFER: usize = 512;

/// The parquet crate's own reader of files seeks, so threads cannot share it.
#[derive(Clone, Debug)]
pub enum Source {
    File { file: Arc<OpenFile>, len: u64 },
    Memory(Bytes),
}

impl Source {
    pub fn file(file: impl Into<OpenFile>) -> io::Result<Self> {
        let file = Arc::new(file.into());
        Ok(Self::File { len: file.size()?, file })
    }

    /// Reads as many bytes as `buffer` holds.
    pub fn fill(&self, buffer: &mut [u8], start: u64) -> Result<()> {
        match self {
            Self::File { file, len } if start.saturating_add(buffer.len() as u64) <= *len => {
                file.read_exact_at(buffer, start)?
            }
            _ => buffer.copy_from_slice(&self.get_bytes(start, buffer.len())?),
        }
        Ok(())
    }

    pub fn prefetch(&self, ranges: impl Iterator<Item = Range<u64>>) -> Prefetched {
        match self {
            Self::File { file, .. } => file.prefetch(ranges),
            Self::Memory(_) => None,
        }
    }
}

impl Length for Source {
    fn len(&self) -> u64 {
        match self {
            Self::File { len, .. } => *len,
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }
}

impl ChunkReader for Source {
    type T = BufReader<Cursor>;

    fn get_read(&self, position: u64) -> Result<Self::T> {
        Ok(BufReader::with_capacity(HEADER_BUFFER, Cursor { source: self.clone(), position }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        if start.saturating_add(length as u64) > self.len() {
            return Err(ParquetError::EOF("a page lies beyond the end of the file".to_owned()));
        }
        match self {
            Self::Memory(bytes) => bytes.get_bytes(start, length),
            Self::File { file, .. } => {
                let mut bytes = vec![0; length];
                file.read_exact_at(&mut bytes, start)?;
                Ok(bytes.into())
            }
        }
    }
}

pub struct Cursor {
    source: Source,
    position: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = match &self.source {
            Source::File { file, .. } => file.read_at(buffer, self.position)?,
            Source::Memory(bytes) => {
                let rest = usize::try_from(self.position).ok().and_then(|start| bytes.get(start..));
                rest.unwrap_or_default().read(buffer)?
            }
        };
        self.position += read as u64;
        Ok(read)
    }
}
