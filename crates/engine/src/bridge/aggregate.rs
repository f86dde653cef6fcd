//! A bound aggregate function as a DataFusion function, for its stock grouping and window operators.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray};
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::{ScalarValue, exec_datafusion_err, internal_err};
use datafusion::error::Result;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{self as df, AggregateUDF, AggregateUDFImpl, EmitTo, Signature, Volatility};
use skep_aggregate::{Accumulator, AggregateFunction};
use skep_functions::Aggregate;
use skep_types::HiveType;

use super::{Identity, Uncompared};

/// DataFusion needs at least one argument to learn how many rows there are, so a call of a function without
/// parameters, `count(*)`, carries a constant that [`HiveAggregate::arity`] leaves out.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct HiveAggregate {
    identity: Identity,
    arity: usize,
    function: Uncompared<Arc<dyn AggregateFunction>>,
}

impl HiveAggregate {
    pub fn udf(name: String, bound: &Aggregate) -> Arc<AggregateUDF> {
        let parameters = if bound.parameters.is_empty() { &[HiveType::Boolean] } else { bound.parameters.as_slice() };
        let identity = Identity::new(name, parameters, &bound.returns, Volatility::Immutable);
        let function = Uncompared(Arc::clone(&bound.function));
        Arc::new(AggregateUDF::new_from_impl(Self { identity, arity: bound.parameters.len(), function }))
    }

    /// A function that does a `part` of this one's work.
    pub fn derived(&self, part: &str, arity: usize, function: Arc<dyn AggregateFunction>) -> AggregateUDF {
        let Identity { name, parameters, returns, .. } = &self.identity;
        let identity = Identity::new(format!("{part} of {name}"), parameters, returns, Volatility::Immutable);
        AggregateUDF::new_from_impl(Self { identity, arity, function: Uncompared(function) })
    }

    /// What a DataFusion function wraps, if it is one of ours.
    pub fn of(udf: &AggregateUDF) -> Option<&Self> {
        udf.inner().downcast_ref()
    }

    pub fn function(&self) -> &Arc<dyn AggregateFunction> {
        &self.function.0
    }

    /// How many of a call's arguments the function takes.
    pub fn arity(&self) -> usize {
        self.arity
    }

    fn groups(&self) -> Groups {
        let function = Arc::clone(self.function());
        Groups { accumulator: function.accumulator(), function, arity: self.arity(), count: 0 }
    }
}

impl AggregateUDFImpl for HiveAggregate {
    fn name(&self) -> &str {
        &self.identity.name
    }

    fn signature(&self) -> &Signature {
        &self.identity.signature
    }

    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        Ok(types.to_vec())
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.function().output_type())
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let types = self.function().state_types().into_iter().enumerate();
        Ok(types.map(|(index, ty)| Arc::new(Field::new(format!("{}[{index}]", call.name), ty, true))).collect())
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn df::Accumulator>> {
        Ok(Box::new(OneGroup::new(self.groups())?))
    }

    /// The answer for an empty frame.
    fn default_value(&self, _: &DataType) -> Result<ScalarValue> {
        df::Accumulator::evaluate(&mut OneGroup::new(self.groups())?)
    }

    fn create_sliding_accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn df::Accumulator>> {
        Ok(Box::new(Sliding { template: self.groups(), frame: VecDeque::new() }))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn df::GroupsAccumulator>> {
        Ok(Box::new(self.groups()))
    }
}

struct Groups {
    function: Arc<dyn AggregateFunction>,
    arity: usize,
    accumulator: Box<dyn Accumulator>,
    count: usize,
}

impl fmt::Debug for Groups {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.function.fmt(f)
    }
}

fn narrow(groups: impl IntoIterator<Item = usize>) -> Result<Vec<u32>> {
    groups.into_iter().map(|group| u32::try_from(group).map_err(|_| exec_datafusion_err!("too many groups"))).collect()
}

impl Groups {
    fn fresh(&self) -> Self {
        let function = Arc::clone(&self.function);
        Self { accumulator: function.accumulator(), function, arity: self.arity, count: 0 }
    }

    /// Reads the groups that are asked for, and renumbers the rest from zero.
    fn emit<T>(
        &mut self,
        emit_to: EmitTo,
        read: impl FnOnce(&mut dyn Accumulator, usize) -> arrow::error::Result<T>,
    ) -> Result<T> {
        let emitted = if let EmitTo::First(count) = emit_to { count } else { self.count };
        let result = read(self.accumulator.as_mut(), emitted)?;
        let mut rest = self.fresh();
        rest.count = self.count - emitted;
        if rest.count > 0 {
            let states = self.accumulator.states(emitted..self.count)?;
            rest.accumulator.merge(&states, &narrow(0..rest.count)?, rest.count)?;
        }
        *self = rest;
        Ok(result)
    }
}

impl df::GroupsAccumulator for Groups {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        count: usize,
    ) -> Result<()> {
        self.count = count;
        let Some(filter) = filter else {
            return Ok(self.accumulator.update(&values[..self.arity], &narrow(groups.iter().copied())?, count)?);
        };
        // This is how DataFusion makes the total of a grouping set over no rows.
        let kept = groups.iter().zip(filter).filter(|(_, keep)| *keep == Some(true)).map(|(&group, _)| group);
        let values = values[..self.arity].iter().map(|column| arrow::compute::filter(column, filter));
        Ok(self.accumulator.update(&values.collect::<Result<Vec<_>, _>>()?, &narrow(kept)?, count)?)
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        self.count = count;
        Ok(self.accumulator.merge(states, &narrow(groups.iter().copied())?, count)?)
    }

    fn evaluate(&mut self, emit_to: EmitTo) -> Result<ArrayRef> {
        self.emit(emit_to, |accumulator, count| accumulator.values(0..count))
    }

    fn state(&mut self, emit_to: EmitTo) -> Result<Vec<ArrayRef>> {
        self.emit(emit_to, |accumulator, count| accumulator.states(0..count))
    }

    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let mut each_row = self.fresh();
        let groups: Vec<_> = (0..values[0].len()).collect();
        each_row.update_batch(values, &groups, filter, groups.len())?;
        each_row.state(EmitTo::All)
    }

    fn size(&self) -> usize {
        self.accumulator.memory_size()
    }
}

#[derive(Debug)]
struct OneGroup(Groups);

impl OneGroup {
    fn new(mut groups: Groups) -> Result<Self> {
        let no_states: Vec<_> = groups.function.state_types().iter().map(arrow::array::new_empty_array).collect();
        groups.accumulator.merge(&no_states, &[], 1)?;
        Ok(Self(groups))
    }
}

impl df::Accumulator for OneGroup {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        Ok(self.0.accumulator.update(&values[..self.0.arity], &vec![0; values[0].len()], 1)?)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        Ok(self.0.accumulator.merge(states, &vec![0; states[0].len()], 1)?)
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&self.0.accumulator.values(0..1)?, 0)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        self.0.accumulator.states(0..1)?.iter().map(|state| ScalarValue::try_from_array(state, 0)).collect()
    }

    fn size(&self) -> usize {
        self.0.accumulator.memory_size()
    }
}

/// Keeps the rows of a frame and aggregates them anew for each answer, which is right for every function.
#[derive(Debug)]
struct Sliding {
    template: Groups,
    frame: VecDeque<Vec<ArrayRef>>,
}

impl df::Accumulator for Sliding {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.frame.push_back(values.to_vec());
        Ok(())
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let mut leaving = values[0].len();
        while let Some(oldest) = self.frame.pop_front() {
            let rows = oldest[0].len();
            if rows > leaving {
                self.frame.push_front(oldest.iter().map(|column| column.slice(leaving, rows - leaving)).collect());
                break;
            }
            leaving -= rows;
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let mut group = OneGroup::new(self.template.fresh())?;
        self.frame.iter().try_for_each(|rows| group.update_batch(rows))?;
        group.evaluate()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        internal_err!("a window's frame is never merged")
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        internal_err!("a window's frame is never merged")
    }

    fn size(&self) -> usize {
        self.frame.capacity() * size_of::<Vec<ArrayRef>>()
    }
}
