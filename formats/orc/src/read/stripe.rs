//! Finds the streams and indexes of one stripe.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use orc_rust::proto::column_encoding::Kind as Encoding;
use orc_rust::proto::{self, stream::Kind};
use skep_types::file::Prefetched;
use skep_types::read::Cause;

use super::runs::{Bits, Integers, Runs};
use super::stream::InStream;
use super::tail::{Tail, read_message};
use super::time::Clock;
use crate::bloom::BloomFilter;

pub struct Stripe {
    pub tail: Arc<Tail>,
    footer: proto::StripeFooter,
    /// By column id and kind.
    streams: HashMap<(u32, i32), Range<u64>>,
    /// By column id, each read when it is first needed.
    indexes: Vec<OnceCell<proto::RowIndex>>,
    groups: u64,
}

impl Stripe {
    pub fn open(tail: &Arc<Tail>, index: usize) -> Result<Self, Cause> {
        let information = &tail.footer.stripes[index];
        let end = information.offset() + information.index_length() + information.data_length();
        let footer: proto::StripeFooter = read_message(&tail.source, end..end + information.footer_length())?;
        let misfit = || Cause::damaged("a stripe's streams do not add up to it");
        let (mut streams, mut start) = (HashMap::with_capacity(footer.streams.len()), information.offset());
        for stream in &footer.streams {
            let range = start..start.checked_add(stream.length()).ok_or_else(misfit)?;
            start = range.end;
            let is_known = (stream.column() as usize) < tail.footer.types.len();
            if streams.insert((stream.column(), stream.kind.unwrap_or_default()), range).is_some() || !is_known {
                return Err(misfit());
            }
        }
        if start != end {
            return Err(misfit());
        }
        let groups = information.number_of_rows().div_ceil(tail.footer.row_index_stride.max(1).into());
        Ok(Self {
            tail: tail.clone(),
            footer,
            streams,
            indexes: vec![OnceCell::new(); tail.footer.types.len()],
            groups,
        })
    }

    /// Writers may leave out a stream that is empty.
    fn range(&self, id: u32, kind: Kind) -> Range<u64> {
        self.streams.get(&(id, kind.into())).cloned().unwrap_or_default()
    }

    /// Each stream's column id, kind and size.
    pub fn sizes(&self) -> impl Iterator<Item = (u32, i32, u64)> {
        self.streams.iter().map(|(&(id, kind), range)| (id, kind, range.end - range.start))
    }

    /// Where the streams are that these column ids are read from.
    fn ranges(&self, ids: impl Iterator<Item = u32>) -> impl Iterator<Item = Range<u64>> {
        use Kind::{Data, DictionaryData, Length, Present, RowIndex, Secondary};
        let kinds = [RowIndex, Present, Data, Length, DictionaryData, Secondary];
        ids.flat_map(move |id| kinds.map(|kind| self.range(id, kind)))
    }

    pub fn stored_bytes(&self, ids: impl Iterator<Item = u32>) -> u64 {
        self.ranges(ids).map(|range| range.end - range.start).sum()
    }

    /// Asks in advance for the streams of these column ids.
    pub fn prefetch(&self, ids: impl Iterator<Item = u32>) -> Prefetched {
        self.tail.source.file.prefetch(self.ranges(ids))
    }

    pub fn stream(&self, id: u32, kind: Kind) -> InStream {
        InStream::new(&self.tail.source, self.range(id, kind))
    }

    /// The stream that marks a column's NULLs, if it has any.
    pub fn present(&self, id: u32) -> Option<Bits> {
        (!self.range(id, Kind::Present).is_empty()).then(|| Bits::new(self.stream(id, Kind::Present)))
    }

    pub fn integers(&self, id: u32, kind: Kind, signed: bool) -> Result<Runs<Integers>, Cause> {
        let version_2 = matches!(self.encoding(id)?.0, Encoding::DirectV2 | Encoding::DictionaryV2);
        Ok(Runs::new(Integers { signed, version_2 }, self.stream(id, kind)))
    }

    /// A column's encoding, and the size of its dictionary.
    pub fn encoding(&self, id: u32) -> Result<(Encoding, u32), Cause> {
        let column = self.footer.columns.get(id as usize).ok_or_else(|| Cause::damaged("a column has no encoding"))?;
        let encoding = Encoding::try_from(column.kind.unwrap_or_default()).map_err(Cause::damaged)?;
        Ok((encoding, column.dictionary_size()))
    }

    /// A timestamp "with local time zone" is an instant, and is given in UTC.
    pub fn clock(&self, id: u32) -> Result<Clock, Cause> {
        let is_instant = self.tail.footer.types[id as usize].kind() == proto::r#type::Kind::TimestampInstant;
        let zone = if is_instant { "UTC" } else { self.footer.writer_timezone() };
        Clock::new(zone, self.tail.is_java(), self.tail.is_hybrid())
    }

    /// An index only saves work, so one that cannot be read counts as absent.
    pub fn index_entry(&self, id: u32, group: usize) -> Option<&proto::RowIndexEntry> {
        let read = || read_message(&self.tail.source, self.range(id, Kind::RowIndex)).unwrap_or_default();
        let entries = &self.indexes[id as usize].get_or_init(read).entry;
        entries.get(group).filter(|_| entries.len() as u64 == self.groups)
    }

    /// A column's Bloom filters by row group, or none.
    pub fn bloom_filters(&self, id: u32) -> Vec<BloomFilter> {
        let range = self.range(id, Kind::BloomFilterUtf8);
        let index: proto::BloomFilterIndex = read_message(&self.tail.source, range).unwrap_or_default();
        let filters: Option<Vec<_>> = index.bloom_filter.into_iter().map(BloomFilter::from_proto).collect();
        filters.filter(|filters| filters.len() as u64 == self.groups).unwrap_or_default()
    }
}
