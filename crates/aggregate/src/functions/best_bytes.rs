//! `min` and `max` of the types that are not plain numbers.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryViewArray, StringViewArray, new_null_array};
use arrow::datatypes::DataType;
use arrow::error::Result;
use arrow::row::RowConverter;
use skep_dictionary::{first_bytes, view_len, view_onward};
use skep_simd::widely;

use crate::Accumulator;
use crate::keys::as_bytes;
use crate::values::{canonical, row_converter};

/// Strings as they are, and any other type in Arrow's row format.
pub(super) struct BestBytes {
    data_type: DataType,
    /// How a better value compares with a worse one.
    better: Ordering,
    converter: Option<RowConverter>,
    best: Vec<Option<Vec<u8>>>,
    /// For strings, the first bytes of each group's best as a number that is higher for a better one.
    heads: Vec<u128>,
    heap_bytes: usize,
}

impl BestBytes {
    pub fn new(data_type: DataType, better: Ordering) -> Self {
        Self { data_type, better, converter: None, best: Vec::new(), heads: Vec::new(), heap_bytes: 0 }
    }

    fn offer(&mut self, group: u32, value: Option<&[u8]>) {
        let Some(value) = value else { return };
        let best = &mut self.best[group as usize];
        if best.as_deref().is_none_or(|best| value.cmp(best) == self.better) {
            let best = best.get_or_insert_default();
            self.heap_bytes -= best.capacity();
            value.clone_into(best);
            self.heap_bytes += best.capacity();
        }
    }

    /// Most strings lose by their first bytes, which are compared with no call and no branch on the length.
    fn offer_strings(&mut self, strings: &BinaryViewArray, groups: &[u32]) {
        self.heads.resize(self.best.len(), 0);
        let (views, buffers) = (&strings.views()[..], strings.data_buffers());
        let flip = if self.better == Ordering::Less { u128::MAX } else { 0 };
        let head = |row: usize| first_bytes(view_onward(views, row, buffers), view_len(views[row])).swap_bytes() ^ flip;
        let mut last_offered = None;
        let mut contend = |this: &mut Self, row: usize, group: u32| {
            let head = head(row);
            if head >= this.heads[group as usize] && last_offered != Some((views[row], group)) && strings.is_valid(row)
            {
                (this.heads[group as usize], last_offered) = (head, Some((views[row], group)));
                this.offer(group, Some(strings.value(row)));
            }
        };
        if self.best.len() > 1 {
            return groups.iter().enumerate().for_each(|(row, &group)| contend(self, row, group));
        }
        // Backwards, as rows that come in order would each win in turn.
        let (words, rest) = views.as_chunks::<64>();
        (views.len() - rest.len()..views.len()).rev().for_each(|row| contend(self, row, 0));
        for (word, views) in words.iter().enumerate().rev() {
            let mut bits = may_beat(views, self.heads[0], flip);
            while bits != 0 {
                let at = bits.ilog2();
                contend(self, 64 * word + at as usize, 0);
                bits ^= 1 << at;
            }
        }
    }

    fn take_converter(&mut self) -> Result<RowConverter> {
        self.converter.take().map_or_else(|| row_converter(std::slice::from_ref(&self.data_type)), Ok)
    }
}

/// A bit for each view that the four bytes within it do not show to be worse than `head`.
#[expect(clippy::cast_possible_truncation, reason = "these are parts of a view and of a head")]
fn may_beat(views: &[u128; 64], head: u128, flip: u128) -> u64 {
    let (start, flip) = ((head >> 96) as u32, flip as u32);
    let reaches = |view: u128| ((view >> 32) as u32).swap_bytes() ^ flip >= start;
    widely(|| (0..64).fold(0, |bits, at| bits | u64::from(reaches(views[at])) << at))
}

impl Accumulator for BestBytes {
    fn update(&mut self, arguments: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        self.best.resize(group_count, None);
        if matches!(arguments[0].data_type(), DataType::Utf8View | DataType::BinaryView) {
            self.offer_strings(&as_bytes(&arguments[0])?, groups);
        } else {
            let converter = self.take_converter()?;
            let rows = converter.convert_columns(&[canonical(&arguments[0])?])?;
            let nulls = arguments[0].logical_nulls();
            for (index, (&group, row)) in groups.iter().zip(&rows).enumerate() {
                self.offer(group, nulls.as_ref().is_none_or(|nulls| nulls.is_valid(index)).then(|| row.data()));
            }
            self.converter = Some(converter);
        }
        Ok(())
    }

    fn merge(&mut self, states: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        self.update(states, groups, group_count)
    }

    fn states(&mut self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.values(groups)?])
    }

    fn values(&mut self, groups: Range<usize>) -> Result<ArrayRef> {
        if matches!(self.data_type, DataType::Utf8View | DataType::BinaryView) {
            let bytes: BinaryViewArray = self.best[groups].iter().map(Option::as_deref).collect();
            return Ok(match self.data_type {
                DataType::Utf8View => Arc::<StringViewArray>::new(bytes.to_string_view()?),
                _ => Arc::new(bytes),
            });
        }
        let converter = self.take_converter()?;
        let (null, parser) = (converter.convert_columns(&[new_null_array(&self.data_type, 1)])?, converter.parser());
        let rows = self.best[groups].iter().map(|best| best.as_deref().map_or(null.row(0), |best| parser.parse(best)));
        let values = converter.convert_rows(rows)?.swap_remove(0);
        self.converter = Some(converter);
        Ok(values)
    }

    fn memory_size(&self) -> usize {
        self.best.capacity() * size_of::<Option<Vec<u8>>>()
            + self.heads.capacity() * size_of::<u128>()
            + self.heap_bytes
    }
}
