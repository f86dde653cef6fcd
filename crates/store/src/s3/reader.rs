//! Reads one version of an object in ranges, several at a time.
//!
//! The columnar readers say in advance which ranges they need. For any other reader, the further it has read in order,
//! the more is fetched ahead of it.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::ops::Range;
use std::sync::{Arc, OnceLock, Weak};
use std::time::SystemTime;

use bytes::Bytes;
use object_store::{GetOptions, ObjectStore};
use parking_lot::Mutex;
use skep_types::file::{OpenFile, Prefetched, RemoteFile};

use super::Object;
use super::failure::{Failure, failed, if_unchanged};
use super::object::quoted;
use crate::ObjectInfo;
use crate::tasks::Task;

/// The least that is worth a request, and the most that one asks for.
const MIN_PIECE: u64 = 128 << 10;
const MAX_PIECE: u64 = 4 << 20;
/// An object up to this size is fetched whole, as soon as it is opened.
const SMALL_OBJECT: u64 = 1 << 20;
/// Ranges that lie closer than this are fetched as one.
const MAX_GAP: u64 = 64 << 10;
const MAX_AHEAD: u64 = 24 << 20;
/// How much is kept of what nobody has asked to keep.
const MAX_RECENT: u64 = MAX_AHEAD + 3 * MAX_PIECE;

struct Reader {
    source: Arc<Source>,
    pieces: Mutex<Pieces>,
}

struct Source {
    object: Object,
    version: ObjectInfo,
    /// Where the version may have been copied to before it was removed.
    copy: Option<Object>,
}

#[derive(Default)]
struct Pieces {
    /// By start and end.
    all: BTreeMap<(u64, u64), Weak<Piece>>,
    recent: VecDeque<Arc<Piece>>,
}

struct Piece {
    range: Range<u64>,
    /// How many bytes before it were read in order.
    streak: u64,
    task: Task<Bytes>,
    bytes: OnceLock<Result<Bytes, Failure>>,
}

impl Object {
    /// Opens one version. Once that is replaced or deleted, it is read from `copy` if that exists, and else fails.
    pub fn open(&self, version: &ObjectInfo, copy: Option<Self>) -> OpenFile {
        let source = Arc::new(Source { object: self.clone(), version: version.clone(), copy });
        let reader = Reader { source, pieces: Mutex::default() };
        if Self::is_fetched_on_opening(version) && version.size > 0 {
            reader.pieces.lock().remember(&reader.source, 0..version.size, 0);
        }
        OpenFile::remote(Arc::new(reader))
    }

    /// Whether opening this version early saves waiting for it later.
    pub fn is_fetched_on_opening(version: &ObjectInfo) -> bool {
        version.size <= SMALL_OBJECT
    }

    async fn get(&self, range: Range<u64>, tag: Option<&str>) -> io::Result<Bytes> {
        let _turn = self.bucket.downloads.acquire().await;
        let if_match = tag.filter(|tag| !tag.is_empty()).map(quoted);
        let options = GetOptions { range: Some(range.clone().into()), if_match, ..GetOptions::default() };
        let found = self.bucket.client.get_opts(&self.location()?, options).await.map_err(failed)?;
        match found.bytes().await.map_err(failed)? {
            bytes if bytes.len() as u64 == range.end - range.start => Ok(bytes),
            _ => Err(io::Error::other("the server sent another range than was asked for")),
        }
    }
}

impl Source {
    async fn get(self: Arc<Self>, range: Range<u64>) -> io::Result<Bytes> {
        let mut found = if_unchanged(self.object.get(range.clone(), Some(&self.version.tag)).await)?;
        if let (None, Some(copy)) = (&found, &self.copy) {
            found = if_unchanged(copy.get(range, None).await)?;
        }
        found
            .ok_or_else(|| io::Error::other("it was replaced or removed while it was being read\nhelp: run this again"))
    }
}

impl Pieces {
    fn covering(&self, offset: u64) -> Option<Arc<Piece>> {
        let near = self.all.range((offset.saturating_sub(MAX_PIECE), 0)..=(offset, u64::MAX)).rev();
        near.filter(|((_, end), _)| *end > offset).find_map(|(_, piece)| piece.upgrade())
    }

    fn start(&mut self, source: &Arc<Source>, range: Range<u64>, streak: u64) -> Arc<Piece> {
        let task = Task::spawn(source.clone().get(range.clone()));
        let piece = Arc::new(Piece { range, streak, task, bytes: OnceLock::new() });
        self.all.insert((piece.range.start, piece.range.end), Arc::downgrade(&piece));
        piece
    }

    /// Starts a piece that is kept until newer ones push it out.
    fn remember(&mut self, source: &Arc<Source>, range: Range<u64>, streak: u64) -> Arc<Piece> {
        let piece = self.start(source, range, streak);
        self.recent.push_back(piece.clone());
        while self.recent.iter().map(|piece| piece.range.end - piece.range.start).sum::<u64>() > MAX_RECENT {
            self.recent.pop_front();
        }
        self.all.retain(|_, piece| piece.strong_count() > 0);
        piece
    }

    /// The piece in which a read of `length` bytes starts.
    fn for_read(&mut self, source: &Arc<Source>, offset: u64, length: u64) -> Arc<Piece> {
        let size = source.version.size;
        let piece = self.covering(offset).unwrap_or_else(|| {
            let before = self.recent.iter().rfind(|piece| piece.range.end == offset);
            let streak = before.map_or(0, |piece| piece.streak + piece.range.end - piece.range.start);
            let end = size.min(offset + length.clamp(MIN_PIECE, MAX_PIECE));
            // A footer is read from its end backwards.
            let start = if end == size && streak == 0 { offset.min(size.saturating_sub(MIN_PIECE)) } else { offset };
            self.remember(source, start..end, streak)
        });
        let (mut next, horizon) = (piece.range.end, size.min(piece.range.end + (piece.streak * 8).min(MAX_AHEAD)));
        while next < horizon {
            let streak = piece.streak + next - piece.range.start;
            let range = next..size.min(next + streak.clamp(MIN_PIECE, MAX_PIECE));
            next = self.covering(next).unwrap_or_else(|| self.remember(source, range, streak)).range.end;
        }
        piece
    }
}

impl RemoteFile for Reader {
    fn size(&self) -> u64 {
        self.source.version.size
    }

    fn modified(&self) -> SystemTime {
        self.source.version.time()
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let mut done = 0;
        while done < buffer.len() && offset.saturating_add(done as u64) < self.size() {
            let (at, out) = (offset + done as u64, &mut buffer[done..]);
            let piece = self.pieces.lock().for_read(&self.source, at, out.len() as u64);
            let bytes = piece.bytes.get_or_init(|| piece.task.wait().map_err(|error| Failure::within(&error)));
            let bytes =
                &bytes.as_ref().map_err(Failure::clone)?[usize::try_from(at - piece.range.start).unwrap_or_default()..];
            let length = bytes.len().min(out.len());
            out[..length].copy_from_slice(&bytes[..length]);
            done += length;
        }
        Ok(done)
    }

    fn prefetch(&self, ranges: Vec<Range<u64>>) -> Prefetched {
        let (mut pieces, mut held) = (self.pieces.lock(), Vec::new());
        for Range { mut start, end } in joined(ranges, self.size()) {
            while start < end {
                let range = start..end.min(start + MAX_PIECE);
                let piece = pieces.covering(start).unwrap_or_else(|| pieces.start(&self.source, range, 0));
                start = piece.range.end;
                held.push(piece);
            }
        }
        pieces.all.retain(|_, piece| piece.strong_count() > 0);
        Some(Box::new(held))
    }
}

impl std::fmt::Debug for Reader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.source.object.fmt(f)
    }
}

/// The ranges in order, with near ones joined and all cut to `size`.
fn joined(mut ranges: Vec<Range<u64>>, size: u64) -> Vec<Range<u64>> {
    ranges.iter_mut().for_each(|range| range.end = range.end.min(size));
    ranges.retain(|range| !range.is_empty());
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let is_near = next.start <= kept.end + MAX_GAP;
        if is_near {
            kept.end = kept.end.max(next.end);
        }
        is_near
    });
    ranges
}
