//! Splits a grouping in two, so that a task sends one row for each of its groups in place of all their rows.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StructArray};
use arrow::datatypes::{DataType, Field, Fields};
use arrow::error::Result;
use datafusion::common::Column;
use datafusion::logical_expr::{Aggregate, Expr, GroupingSet, LogicalPlan};
use skep_aggregate::{Accumulator, AggregateFunction};

use crate::bridge::HiveAggregate;

pub(super) struct Halves {
    /// Groups by all the keys, and gives each function's state.
    pub first: LogicalPlan,
    /// Merges the states into the groups that were asked for.
    pub second: Aggregate,
}

impl Halves {
    /// `None` if a function counts distinct values: its state is as large as its rows, and could not be spilled.
    pub fn of(whole: &Aggregate, input: &LogicalPlan) -> datafusion::error::Result<Option<Self>> {
        let column = |kind: &str, index: usize| Expr::Column(Column::new_unqualified(format!("{kind}#{index}")));
        let (mut first_calls, mut second_calls) = (Vec::new(), Vec::new());
        for (index, call) in whole.aggr_expr.iter().enumerate() {
            let Expr::AggregateFunction(call) = call.clone().unalias_nested().data else { return Ok(None) };
            let Some(ours) = HiveAggregate::of(&call.func).filter(|ours| ours.function().distinct_of().is_none())
            else {
                return Ok(None);
            };
            let half = |is_first| Arc::new(Half { whole: Arc::clone(ours.function()), is_first });
            let first = ours.derived("state", ours.arity(), half(true)).call(call.params.args.clone());
            first_calls.push(first.alias(format!("state#{index}")));
            second_calls.push(ours.derived("merge", 1, half(false)).call(vec![column("state", index)]));
        }
        let (keys, regrouped): (Vec<_>, _) = match whole.group_expr.as_slice() {
            [Expr::GroupingSet(all @ GroupingSet::GroupingSets(sets))] => {
                let keys = all.distinct_expr();
                let find = |member: &Expr| Some(column("group", keys.iter().position(|key| *key == member)?));
                let sets = sets.iter().map(|set| set.iter().filter_map(find).collect()).collect();
                (keys.into_iter().cloned().collect(), vec![Expr::GroupingSet(GroupingSet::GroupingSets(sets))])
            }
            keys => (keys.to_vec(), (0..keys.len()).map(|index| column("group", index)).collect()),
        };
        let keys = keys.into_iter().enumerate().map(|(index, key)| key.unalias().alias(format!("group#{index}")));
        let first = LogicalPlan::Aggregate(Aggregate::try_new(Arc::new(input.clone()), keys.collect(), first_calls)?);
        let schema = Arc::clone(&whole.schema);
        let second = Aggregate::try_new_with_schema(Arc::new(first.clone()), regrouped, second_calls, schema)?;
        Ok(Some(Self { first, second }))
    }
}

/// The first half of a function answers with its state, as one struct. The second takes such structs.
#[derive(Debug)]
struct Half {
    whole: Arc<dyn AggregateFunction>,
    is_first: bool,
}

impl Half {
    fn state_fields(&self) -> Fields {
        (0..)
            .zip(self.whole.state_types())
            .map(|(index, ty): (u32, _)| Field::new(index.to_string(), ty, true))
            .collect()
    }
}

impl AggregateFunction for Half {
    fn output_type(&self) -> DataType {
        if self.is_first { DataType::Struct(self.state_fields()) } else { self.whole.output_type() }
    }

    fn state_types(&self) -> Vec<DataType> {
        self.whole.state_types()
    }

    fn accumulator(&self) -> Box<dyn Accumulator> {
        Box::new(HalfAccumulator { whole: self.whole.accumulator(), gives: self.is_first.then(|| self.state_fields()) })
    }

    fn ignores_order(&self) -> bool {
        self.whole.ignores_order()
    }
}

struct HalfAccumulator {
    whole: Box<dyn Accumulator>,
    /// The fields of the state, in the first half.
    gives: Option<Fields>,
}

impl Accumulator for HalfAccumulator {
    fn update(&mut self, arguments: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        match self.gives {
            Some(_) => self.whole.update(arguments, groups, group_count),
            None => self.whole.merge(arguments[0].as_struct().columns(), groups, group_count),
        }
    }

    fn merge(&mut self, states: &[ArrayRef], groups: &[u32], group_count: usize) -> Result<()> {
        self.whole.merge(states, groups, group_count)
    }

    fn states(&mut self, groups: Range<usize>) -> Result<Vec<ArrayRef>> {
        self.whole.states(groups)
    }

    fn values(&mut self, groups: Range<usize>) -> Result<ArrayRef> {
        let Some(fields) = self.gives.clone() else { return self.whole.values(groups) };
        let rows = groups.len();
        Ok(Arc::new(StructArray::try_new_with_length(fields, self.whole.states(groups)?, None, rows)?))
    }

    fn memory_size(&self) -> usize {
        self.whole.memory_size()
    }
}
