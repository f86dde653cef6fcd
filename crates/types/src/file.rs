//! The bytes that a format's reader reads, whether they are on this machine or not.

use std::fmt::Debug;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

/// Keeps bytes that were asked for in advance, until it is dropped.
pub type Prefetched = Option<Box<dyn Send + Sync>>;

/// A file of which each read is a request to another machine. It does not change while it is open.
pub trait RemoteFile: Debug + Send + Sync {
    /// Its size in bytes.
    fn size(&self) -> u64;

    /// When it was written.
    fn modified(&self) -> SystemTime;

    /// Reads from `offset`, and says how much. Only the end of the file gives nothing.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;

    /// Starts to fetch these ranges, all at once.
    fn prefetch(&self, ranges: Vec<Range<u64>>) -> Prefetched;
}

/// An open file, which several threads may read at offsets of their own.
#[derive(Debug)]
pub struct OpenFile(Kind);

#[derive(Debug)]
enum Kind {
    Local(File),
    /// With the position of [`Read`].
    Remote(Arc<dyn RemoteFile>, AtomicU64),
}

impl From<File> for OpenFile {
    fn from(file: File) -> Self {
        Self(Kind::Local(file))
    }
}

impl OpenFile {
    /// A file on another machine.
    pub fn remote(file: Arc<dyn RemoteFile>) -> Self {
        Self(Kind::Remote(file, AtomicU64::new(0)))
    }

    /// Whether small reads at scattered places are slow.
    pub fn is_remote(&self) -> bool {
        matches!(self.0, Kind::Remote(..))
    }

    /// Whether it can be read at any offset, as a pipe cannot.
    pub fn is_regular(&self) -> io::Result<bool> {
        match &self.0 {
            Kind::Local(file) => Ok(file.metadata()?.is_file()),
            Kind::Remote(..) => Ok(true),
        }
    }

    /// Its size in bytes.
    pub fn size(&self) -> io::Result<u64> {
        match &self.0 {
            Kind::Local(file) => Ok(file.metadata()?.len()),
            Kind::Remote(file, _) => Ok(file.size()),
        }
    }

    /// When it was last written.
    pub fn modified(&self) -> io::Result<SystemTime> {
        match &self.0 {
            Kind::Local(file) => file.metadata()?.modified(),
            Kind::Remote(file, _) => Ok(file.modified()),
        }
    }

    /// Reads from `offset`, and says how much. That is less than asked for only at the end of the file.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        match &self.0 {
            Kind::Local(file) => std::os::unix::fs::FileExt::read_at(file, buffer, offset),
            Kind::Remote(file, _) => file.read_at(buffer, offset),
        }
    }

    /// Fills `buffer` from `offset`.
    pub fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        match &self.0 {
            Kind::Local(file) => std::os::unix::fs::FileExt::read_exact_at(file, buffer, offset),
            Kind::Remote(file, _) if file.read_at(buffer, offset)? == buffer.len() => Ok(()),
            Kind::Remote(..) => Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }

    /// Says which bytes will be read next. A local file does not look at `ranges`.
    pub fn prefetch(&self, ranges: impl Iterator<Item = Range<u64>>) -> Prefetched {
        match &self.0 {
            Kind::Local(_) => None,
            Kind::Remote(file, _) => file.prefetch(ranges.collect()),
        }
    }
}

impl Read for &OpenFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &self.0 {
            Kind::Local(file) => (&*file).read(buffer),
            Kind::Remote(file, position) => {
                let length = file.read_at(buffer, position.load(Relaxed))?;
                position.fetch_add(length as u64, Relaxed);
                Ok(length)
            }
        }
    }
}

impl Read for OpenFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&*self).read(buffer)
    }
}

impl Seek for OpenFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let (file, position) = match &mut self.0 {
            Kind::Local(file) => return file.seek(to),
            Kind::Remote(file, position) => (file, position.get_mut()),
        };
        let target = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(distance) => file.size().checked_add_signed(distance),
            SeekFrom::Current(distance) => position.checked_add_signed(distance),
        };
        *position = target.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(*position)
    }
}
