//! `collect_list` and `collect_set`.
//!
//! Values are copied as they arrive, which frees their batches, and are put in order of their groups when asked for.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, ListArray, UInt32Array, new_empty_array};
use arrow::buffer::OffsetBuffer;
use arrow::compute::take;
use arrow::datatypes::{DataType, FieldRef};
use arrow::error::{ArrowError, Result};

use crate::chunk::{Footprint, compact, concat_arrays};
use crate::keys::{Grouper, group_once};
use crate::sort::counting_sort;
use crate::values::{holds_floats, narrow, row_converter};
use crate::{Accumulator, AggregateFunction};

/// A list of the values of one argument that are not NULL, in the order of their arrival.
#[derive(Debug, Clone)]
pub struct Collect {
    item: FieldRef,
    distinct: bool,
}

impl Collect {
    /// With `distinct`, a value is kept only the first time. Here `-0.0` is not `0.0`.
    pub fn new(item: FieldRef, distinct: bool) -> Self {
        Self { item, distinct }
    }

    /// The `values` at `rows` as lists, each as long as the step between two `starts`.
    fn lists(&self, values: &ArrayRef, rows: Vec<u32>, starts: &[u32]) -> Result<ArrayRef> {
        i32::try_from(rows.len()).map_err(|_| too_many())?;
        let offsets = OffsetBuffer::new(starts.iter().map(|start| (start - starts[0]).cast_signed()).collect());
        let items = take(values, &UInt32Array::from(rows), None)?;
        Ok(Arc::new(ListArray::try_new(Arc::clone(&self.item), offsets, items, None)?))
    }
}

/// What is equal only where `values` have the same bits.
fn exact_keys(values: &ArrayRef) -> Result<ArrayRef> {
    if !holds_floats(values.data_type()) {
        return Ok(Arc::clone(values));
    }
    let rows =
        row_converter(std::slice::from_ref(values.data_type()))?.convert_columns(std::slice::from_ref(values))?;
    Ok(Arc::new(BinaryViewArray::from(&rows.try_into_binary()?)))
}

/// Of `rows`, in which each group begins at one of `starts`, keeps those that bring their group a new value.
fn drop_repeats(values: &ArrayRef, groups: &[u32], rows: &mut Vec<u32>, starts: &mut [u32]) -> Result<()> {
    let (ids, id_count) = group_once(&[exact_keys(values)?], values.len())?;
    let (mut last_groups, mut kept) = (vec![u32::MAX; id_count], 0);
    let mut kept_before = vec![0; rows.len() + 1];
    for at in 0..rows.len() {
        let (row, group) = (rows[at], groups[rows[at] as usize]);
        rows[kept] = row;
        kept += usize::from(std::mem::replace(&mut last_groups[ids[row as usize] as usize], group) != group);
        kept_before[at + 1] = narrow(kept);
    }
    rows.truncate(kept);
    starts.iter_mut().for_each(|start| *start = kept_before[*start as usize]);
    Ok(())
}

impl AggregateFunction for Collect {
    fn output_type(&self) -> DataType {
        DataType::List(Arc::clone(&self.item))
    }

    fn state_types(&self) -> Vec<DataType> {
        vec![self.output_type()]
    }

    fn accumulator(&self) -> Box<dyn Accumulator> {
        let (values, groups, order, seen) = Default::default();
        Box::new(Collected { function: self.clone(), values, bytes: 0, groups, group_count: 0, order, seen })
    }

    fn lists_values(&self) -> bool {
        true
    }

    fn over_groups(&self, arguments: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<ArrayRef> {
        let (values, mut groups) = (&arguments[0], Cow::from(groups));
        // NULLs make up one more group, which is left out.
        if let Some(nulls) = values.logical_nulls() {
            (!nulls.inner()).set_indices().for_each(|row| groups.to_mut()[row] = narrow(group_count));
        }
        let (mut rows, mut starts) = counting_sort(&groups, group_count + 1);
        starts.pop();
        rows.truncate(starts[group_count] as usize);
        if self.distinct {
            drop_repeats(values, &groups, &mut rows, &mut starts)?;
        }
        self.lists(values, rows, &starts)
    }
}

struct Collected {
    function: Collect,
    values: Vec<ArrayRef>,
    bytes: usize,
    /// The group of each value.
    groups: Vec<u32>,
    group_count: usize,
    /// The values by group, and where each group starts. While this is known, `values` has one array.
    order: Option<(Vec<u32>, Vec<u32>)>,
    /// Numbers each pair of a group and a value, if repeats are dropped.
    seen: Option<Grouper>,
}

impl Collected {
    /// The rows that bring a value that is new to their group.
    fn first_seen(&mut self, values: &ArrayRef, groups: &[u32]) -> Result<Vec<u32>> {
        let keys = exact_keys(values)?;
        let seen = match &mut self.seen {
            Some(seen) => seen,
            none => none.insert(Grouper::new(&[DataType::UInt32, keys.data_type().clone()])?),
        };
        let (mut pairs, mut next) = (Vec::with_capacity(groups.len()), narrow(seen.len()));
        seen.group(&[Arc::new(UInt32Array::from(groups.to_vec())), keys], groups.len(), &mut pairs)?;
        let (mut rows, mut kept) = (vec![0; pairs.len()], 0);
        for (row, pair) in (0..).zip(pairs) {
            rows[kept] = row;
            kept += usize::from(pair == next);
            next += u32::from(pair == next);
        }
        rows.truncate(kept);
        Ok(rows)
    }

    fn keep(&mut self, values: &ArrayRef, groups: impl IntoIterator<Item = u32>) -> Result<()> {
        if values.is_empty() {
            return Ok(());
        }
        if u32::try_from(self.groups.len() + values.len()).is_err() {
            return Err(too_many());
        }
        let values = compact(values)?;
        self.bytes += Footprint::of(std::slice::from_ref(&values));
        self.values.push(values);
        self.groups.extend(groups);
        self.order = None;
        Ok(())
    }
}

fn too_many() -> ArrowError {
    ArrowError::ComputeError("there are more than 2 billion values to collect".into())
}

impl Accumulator for Collected {
    fn update(&mut self, arguments: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        if std::mem::replace(&mut self.group_count, group_count) != group_count {
            self.order = None;
        }
        let mut rows = if self.function.distinct {
            self.first_seen(&arguments[0], groups)?
        } else {
            (0..narrow(groups.len())).collect()
        };
        if let Some(nulls) = arguments[0].logical_nulls() {
            rows.retain(|&row| nulls.is_valid(row as usize));
        }
        // Even where all rows stay, a slice would keep its neighbours alive.
        let rows = UInt32Array::from(rows);
        self.keep(&take(&arguments[0], &rows, None)?, rows.values().iter().map(|&row| groups[row as usize]))
    }

    fn merge(&mut self, states: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        let lists = states[0].as_list::<i32>();
        let mut of_items = Vec::new();
        for (&group, length) in groups.iter().zip(lists.offsets().lengths()) {
            of_items.extend(std::iter::repeat_n(group, length));
        }
        let items = lists.values().slice(lists.offsets()[0].unsigned_abs() as usize, of_items.len());
        self.update(&[items], &of_items, group_count)
    }

    fn states(&mut self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.values(groups)?])
    }

    fn values(&mut self, groups: Range<usize>) -> Result<ArrayRef> {
        match self.values.len() {
            0 => self.values.push(new_empty_array(self.function.item.data_type())),
            1 => {}
            _ => self.values = vec![concat_arrays(&Vec::from_iter(self.values.iter().map(|array| &**array)))?],
        }
        let (order, starts) = self.order.get_or_insert_with(|| counting_sort(&self.groups, self.group_count));
        let starts = &starts[groups.start..=groups.end];
        self.function.lists(&self.values[0], order[starts[0] as usize..starts[groups.len()] as usize].to_vec(), starts)
    }

    fn memory_size(&self) -> usize {
        let numbers = self.groups.capacity() + self.groups.len() + self.group_count;
        self.bytes + numbers * size_of::<u32>() + self.seen.as_ref().map_or(0, Grouper::memory_size)
    }
}
