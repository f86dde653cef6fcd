//! Aggregates with their slow twins.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array};
use arrow::datatypes::{DataType, Field, Int64Type};
use arrow::error::Result;
use fastrand::Rng;
use skep_aggregate::{Accumulator, Aggregate, AggregateFunction, Collect, Count, Distinct, MinMax, Sum};

use crate::data::{Kind, Table};

/// The column that every test's table has as `Int64`.
pub const NUMBERS: usize = 0;

#[derive(Clone, Debug)]
pub enum Measure {
    Count(Vec<usize>),
    CountDistinct(Vec<usize>),
    Sum,
    SumDistinct,
    Min(usize),
    Max(usize),
    Digest,
    DigestDistinct,
    /// A column, and whether its repeats are dropped.
    Collect(usize, bool),
}

impl Measure {
    pub fn random(rng: &mut Rng, table: &Table, may_heed_order: bool) -> Self {
        let columns: Vec<_> = (0..rng.usize(1..=2)).map(|_| rng.usize(..table.kinds.len())).collect();
        match rng.usize(..if may_heed_order { 13 } else { 8 }) {
            0 => Self::Count(columns[1..].to_vec()),
            1 => Self::Count(columns),
            2 | 3 => Self::CountDistinct(columns),
            4 => Self::Sum,
            5 => Self::SumDistinct,
            6 => Self::Min(columns[0]),
            7 => Self::Max(columns[0]),
            8 => Self::DigestDistinct,
            9 | 10 => Self::Digest,
            // A set tells apart the zeros and the NaNs that have one code.
            _ => Self::Collect(
                columns[0],
                !matches!(table.kinds[columns[0]], Kind::Float32 | Kind::Float64 | Kind::List) && rng.bool(),
            ),
        }
    }

    pub fn aggregate(&self, table: &Table) -> Aggregate {
        let data_type = |&column: &usize| match table.batch.column(column).data_type() {
            DataType::Dictionary(_, values) => values.as_ref().clone(),
            other => other.clone(),
        };
        let plain = |function, arguments: &[usize]| Aggregate { function, arguments: arguments.to_vec() };
        let distinct = |function, arguments: &[usize]| {
            plain(Arc::new(Distinct::new(function, arguments.iter().map(data_type).collect()).unwrap()), arguments)
        };
        match self {
            Self::Count(columns) => plain(Arc::new(Count), columns),
            Self::CountDistinct(columns) => distinct(Arc::new(Count), columns),
            Self::Sum => plain(Arc::new(Sum::int64()), &[NUMBERS]),
            Self::SumDistinct => distinct(Arc::new(Sum::int64()), &[NUMBERS]),
            Self::Min(column) => plain(Arc::new(MinMax::min(data_type(column))), &[*column]),
            Self::Max(column) => plain(Arc::new(MinMax::max(data_type(column))), &[*column]),
            Self::Digest => plain(Arc::new(Digests::default()), &[NUMBERS]),
            Self::DigestDistinct => distinct(Arc::new(Digests::default()), &[NUMBERS]),
            Self::Collect(column, is_set) => plain(
                Arc::new(Collect::new(Field::new_list_field(data_type(column), true).into(), *is_set)),
                &[*column],
            ),
        }
    }

    pub fn answer(&self, table: &Table, rows: &[usize]) -> String {
        let complete = |columns: &[usize]| {
            let keys = rows.iter().map(|&row| table.key(columns, row));
            keys.filter(|key| !key.contains(&None)).collect::<Vec<_>>()
        };
        let mut seen = BTreeSet::new();
        let repeats = !matches!(self, Self::SumDistinct | Self::DigestDistinct);
        let numbers = rows
            .iter()
            .filter_map(|&row| table.codes[NUMBERS][row])
            .filter(|&n| repeats || seen.insert(n))
            .map(i64::from);
        let values = |column: usize| {
            rows.iter().filter_map(move |&row| Some((table.codes[column][row]?, &table.shown[column][row])))
        };
        let answer = match self {
            Self::Count(columns) => Some(complete(columns).len().to_string()),
            Self::CountDistinct(columns) => Some(BTreeSet::from_iter(complete(columns)).len().to_string()),
            Self::Sum | Self::SumDistinct => numbers.reduce(|sum, number| sum + number).map(|sum| sum.to_string()),
            Self::Min(column) => values(*column).min().map(|(_, shown)| shown.clone()),
            Self::Max(column) => values(*column).max().map(|(_, shown)| shown.clone()),
            Self::Digest | Self::DigestDistinct => Some(numbers.fold(EMPTY, |all, n| join(all, (n, 31))).0.to_string()),
            Self::Collect(column, is_set) => {
                let mut seen = BTreeSet::new();
                let items = values(*column).filter(|&(code, _)| !is_set || seen.insert(code));
                Some(format!("[{}]", Vec::from_iter(items.map(|(_, shown)| shown.as_str())).join(", ")))
            }
        };
        answer.unwrap_or_else(|| "NULL".to_owned())
    }
}

/// A polynomial hash, which shows the order of its rows. The state is the hash and 31 to the power of their number.
#[derive(Debug, Default)]
struct Digests(Vec<(i64, i64)>);

const EMPTY: (i64, i64) = (0, 1);

fn join(first: (i64, i64), second: (i64, i64)) -> (i64, i64) {
    (first.0.wrapping_mul(second.1).wrapping_add(second.0), first.1.wrapping_mul(second.1))
}

impl AggregateFunction for Digests {
    fn output_type(&self) -> DataType {
        DataType::Int64
    }

    fn state_types(&self) -> Vec<DataType> {
        vec![DataType::Int64; 2]
    }

    fn accumulator(&self) -> Box<dyn Accumulator> {
        Box::new(Self::default())
    }
}

impl Accumulator for Digests {
    fn update(&mut self, arguments: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        self.merge(&[arguments[0].clone(), Arc::new(Int64Array::from_value(31, groups.len()))], groups, group_count)
    }

    fn merge(&mut self, states: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        self.0.resize(group_count, EMPTY);
        let [hashes, powers] = [0, 1].map(|state| states[state].as_primitive::<Int64Type>());
        for ((hash, power), &group) in hashes.iter().zip(powers).zip(groups) {
            self.0[group as usize] = join(self.0[group as usize], hash.zip(power).unwrap_or(EMPTY));
        }
        Ok(())
    }

    fn states(&mut self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        let (hashes, powers): (Vec<_>, Vec<_>) = self.0[groups].iter().copied().unzip();
        Ok(vec![Arc::new(Int64Array::from(hashes)), Arc::new(Int64Array::from(powers))])
    }

    fn values(&mut self, groups: Range<usize>) -> Result<ArrayRef> {
        Ok(self.states(groups)?.swap_remove(0))
    }

    fn memory_size(&self) -> usize {
        size_of_val(&self.0[..])
    }
}
