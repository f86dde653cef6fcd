//! Encodes one column of a stripe, with all that is nested in it.
//!
//! Unlike Arrow, ORC keeps nothing in a child for a row in which its parent is NULL, so children are thinned here.

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, BooleanBufferBuilder};
use arrow::buffer::BooleanBuffer;
use arrow::compute::filter;
use arrow::datatypes::Int8Type;
use arrow::error::ArrowError;
use orc_rust::proto::{self, stream::Kind};
use skep_types::HiveType;

use super::bytes::BitEncoder;
use super::layout::Layout;
use super::stream::FinishedStream;
use super::summary::Summary;
use super::values::{Values, add_to_bloom, offsets};
use crate::bloom::BloomFilter;

/// Says that Bloom filters hold strings as UTF-8 and timestamps as UTC.
const BLOOM_ENCODING: u32 = 1;

pub struct ColumnEncoder {
    ty: HiveType,
    present: BitEncoder,
    values: Values,
    children: Vec<ColumnEncoder>,
    /// Of the current row group.
    summary: Summary,
    summaries: Vec<Summary>,
    bloom: Option<BloomFilter>,
    blooms: Vec<proto::BloomFilter>,
}

/// One column id's share of a stripe.
pub struct EncodedColumn {
    pub index: Vec<(Kind, Vec<Vec<u8>>)>,
    pub data: Vec<(Kind, Vec<Vec<u8>>)>,
    pub encoding: proto::ColumnEncoding,
    pub summary: Summary,
}

impl ColumnEncoder {
    pub fn new(ty: &HiveType, with_bloom: bool, layout: &Layout) -> Self {
        let has_bloom = with_bloom && layout.is_indexed() && !ty.is_nested() && *ty != HiveType::Boolean;
        Self {
            ty: ty.clone(),
            present: BitEncoder::new(layout.codec()),
            values: Values::new(ty, layout),
            children: ty.children().into_iter().map(|child| Self::new(child, with_bloom, layout)).collect(),
            summary: Summary::default(),
            summaries: Vec::new(),
            bloom: has_bloom.then(|| BloomFilter::new(layout.group_rows(), layout.options.bloom_false_positives)),
            blooms: Vec::new(),
        }
    }

    /// Adds to the current row group an array in the layout of the column's type.
    pub fn write(&mut self, array: &dyn Array) -> Result<(), ArrowError> {
        let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
        match nulls {
            Some(nulls) => self.present.write(nulls.inner()),
            None => self.present.write_ones(array.len()),
        }
        self.summary.values += (array.len() - array.null_count()) as u64;
        self.summary.has_null |= nulls.is_some();
        self.values.write(&self.ty, array, &mut self.summary);
        if let Some(bloom) = &mut self.bloom {
            add_to_bloom(bloom, &self.ty, array);
        }
        let arrays = child_arrays(&self.ty, array)?;
        self.children.iter_mut().zip(arrays).try_for_each(|(child, array)| child.write(&array))
    }

    pub fn end_group(&mut self) {
        self.present.end_group();
        self.values.end_group(&mut self.summary);
        self.summaries.push(std::mem::take(&mut self.summary));
        self.blooms.extend(self.bloom.as_mut().map(BloomFilter::take));
        self.children.iter_mut().for_each(Self::end_group);
    }

    pub fn memory_size(&self) -> usize {
        let blooms = self.bloom.as_ref().map_or(0, |bloom| bloom.memory_size() * (self.blooms.len() + 1));
        let own = size_of::<Self>() + size_of_val(self.summaries.as_slice()) + blooms;
        own + self.present.memory_size()
            + self.values.memory_size()
            + self.children.iter().map(Self::memory_size).sum::<usize>()
    }

    /// Appends this column and those within it, in the order of their ids. The last row group has ended.
    pub fn finish(self, layout: &Layout, columns: &mut Vec<EncodedColumn>) {
        let mut summary = Summary::default();
        self.summaries.iter().for_each(|group| summary.merge(group));
        let (mut streams, mut encoding) = self.values.finish();
        if summary.has_null {
            streams.insert(0, self.present.finish(Kind::Present));
        }
        let mut index = Vec::new();
        if layout.is_indexed() {
            index.push((Kind::RowIndex, layout.codec().message(&row_index(&self.ty, &self.summaries, &streams))));
        }
        if self.bloom.is_some() {
            encoding.bloom_encoding = Some(BLOOM_ENCODING);
            let filters = proto::BloomFilterIndex { bloom_filter: self.blooms };
            index.push((Kind::BloomFilterUtf8, layout.codec().message(&filters)));
        }
        let data = streams.into_iter().map(|stream| (stream.kind, stream.chunks)).collect();
        columns.push(EncodedColumn { index, data, encoding, summary });
        self.children.into_iter().for_each(|child| child.finish(layout, columns));
    }
}

fn row_index(ty: &HiveType, summaries: &[Summary], streams: &[FinishedStream]) -> proto::RowIndex {
    let entries = summaries.iter().enumerate().map(|(group, summary)| proto::RowIndexEntry {
        positions: streams.iter().filter_map(|stream| stream.positions.get(group)).flatten().copied().collect(),
        statistics: Some(summary.to_proto(ty)),
    });
    proto::RowIndex { entry: entries.collect() }
}

/// What each child stores of `array`.
fn child_arrays(ty: &HiveType, array: &dyn Array) -> Result<Vec<ArrayRef>, ArrowError> {
    let valid = array.nulls().filter(|nulls| nulls.null_count() > 0).map(|nulls| nulls.inner());
    match ty {
        HiveType::Struct(_) => array.as_struct().columns().iter().map(|field| keep(field, valid)).collect(),
        HiveType::Array(_) => items(array, &[array.as_list::<i32>().values()]),
        HiveType::Map(..) => items(array, &[array.as_map().keys(), array.as_map().values()]),
        HiveType::Union(_) => {
            let fields = array.as_struct().columns();
            let tags = fields[0].as_primitive::<Int8Type>().values();
            let chosen = |tag| BooleanBuffer::collect_bool(tags.len(), |row| tags[row] == tag && array.is_valid(row));
            let choices: Vec<_> = (0..=i8::MAX)
                .zip(&fields[1..])
                .map(|(tag, field)| keep(field, Some(&chosen(tag))))
                .collect::<Result<_, _>>()?;
            if choices.iter().map(|choice| choice.len()).sum::<usize>() + array.null_count() != array.len() {
                return Err(ArrowError::InvalidArgumentError("a union's tag names none of its types".into()));
            }
            Ok(choices)
        }
        _ => Ok(Vec::new()),
    }
}

/// The items of the lists or maps that are not NULL.
fn items(array: &dyn Array, children: &[&ArrayRef]) -> Result<Vec<ArrayRef>, ArrowError> {
    let offsets = offsets(array);
    let size = |row: usize| (offsets[row + 1] - offsets[row]) as usize;
    let (start, count) = (offsets[0] as usize, (offsets[array.len()] - offsets[0]) as usize);
    // Arrow lets a NULL own items, though few do.
    let hiding = array.nulls().filter(|nulls| (!nulls.inner()).set_indices().any(|row| size(row) > 0));
    let visible = hiding.map(|nulls| {
        let mut visible = BooleanBufferBuilder::new(count);
        nulls.iter().enumerate().for_each(|(row, valid)| visible.append_n(size(row), valid));
        visible.finish()
    });
    children.iter().map(|child| keep(&child.slice(start, count), visible.as_ref())).collect()
}

fn keep(array: &ArrayRef, rows: Option<&BooleanBuffer>) -> Result<ArrayRef, ArrowError> {
    rows.map_or_else(|| Ok(array.clone()), |rows| filter(array, &BooleanArray::new(rows.clone(), None)))
}
