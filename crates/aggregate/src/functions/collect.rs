//! `collect_list` and `collect_set`.
//!
//! Values are copied as they arrive, which frees their batches, and are put in order of their groups when asked for.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryViewArray, ListArray, UInt32Array, new_empty_array};
use arrow::buffer::OffsetBuffer;
use arrow::compute::take;
use arrow::datatypes::{DataType, FieldRef};
use arrow::error::{ArrowError, Result};

use crate::chunk::{Footprint, compact, concat_arrays};
use crate::keys::Grouper;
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
        let mut keys = Arc::clone(values);
        if holds_floats(keys.data_type()) {
            let rows = row_converter(std::slice::from_ref(keys.data_type()))?.convert_columns(&[keys])?;
            keys = Arc::new(BinaryViewArray::from(&rows.try_into_binary()?));
        }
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
        let rows = &order[starts[0] as usize..starts[groups.len()] as usize];
        i32::try_from(rows.len()).map_err(|_| too_many())?;
        let offsets = OffsetBuffer::new(starts.iter().map(|start| (start - starts[0]).cast_signed()).collect());
        let items = take(&self.values[0], &UInt32Array::from(rows.to_vec()), None)?;
        Ok(Arc::new(ListArray::try_new(Arc::clone(&self.function.item), offsets, items, None)?))
    }

    fn memory_size(&self) -> usize {
        let numbers = self.groups.capacity() + self.groups.len() + self.group_count;
        self.bytes + numbers * size_of::<u32>() + self.seen.as_ref().map_or(0, Grouper::memory_size)
    }
}
