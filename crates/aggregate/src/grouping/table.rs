//! One hash table of groups, with their accumulators.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, new_empty_array};
use arrow::compute::take_arrays;
use arrow::datatypes::DataType;
use arrow::error::Result;

use super::narrow::{narrowed, restored};
use crate::chunk::{BATCH_ROWS, Chunk, ranges, slice_all};
use crate::exchange::Scatter;
use crate::keys::{KeyCodec, KeyEncoder, KeyTable, Recall};
use crate::output::Chunks;
use crate::{Accumulator, AggregateFunction};

pub(super) type Functions = Arc<[Arc<dyn AggregateFunction>]>;

/// One for each function.
pub(super) type Accumulators = Vec<Box<dyn Accumulator>>;

/// What some rows bring for one function.
#[derive(Clone)]
pub(super) enum Input {
    Arguments(Vec<ArrayRef>),
    States(Vec<ArrayRef>),
    Nothing,
}

impl Input {
    pub fn slice(&self, rows: Range<usize>) -> Self {
        match self {
            Self::Arguments(columns) => Self::Arguments(slice_all(columns, rows)),
            Self::States(columns) => Self::States(slice_all(columns, rows)),
            Self::Nothing => Self::Nothing,
        }
    }

    /// Divides the states of all `functions` among them.
    pub fn split_states(functions: &Functions, states: &[ArrayRef]) -> Vec<Self> {
        let mut states = states.iter().cloned();
        functions
            .iter()
            .map(|function| Self::States(states.by_ref().take(function.state_types().len()).collect()))
            .collect()
    }
}

pub(super) fn new_accumulators(functions: &Functions) -> Accumulators {
    functions.iter().map(|function| function.accumulator()).collect()
}

/// Gives each function its input.
pub(super) fn accumulate(
    functions: &Functions,
    accumulators: &mut Accumulators,
    inputs: &[Input],
    groups: &[u32],
    count: usize,
) -> Result<()> {
    functions.iter().zip(accumulators).zip(inputs).try_for_each(|((function, accumulator), input)| match input {
        Input::Arguments(arguments) => accumulator.update(arguments, groups, count),
        Input::States(states) => accumulator.merge(states, groups, count),
        // The accumulator must still learn of the new groups.
        Input::Nothing => {
            accumulator.merge(&function.state_types().iter().map(new_empty_array).collect::<Vec<_>>(), &[], count)
        }
    })
}

/// What follows the keys in a table's output.
#[derive(Clone, Copy)]
pub(super) enum Emit {
    Values,
    States,
}

/// What the columns of [`Table::export`] stand for: first the keys, then the states.
pub(super) struct Exported {
    types: Vec<DataType>,
    key_columns: usize,
}

impl Exported {
    pub fn new(codec: &KeyCodec, functions: &Functions) -> Self {
        let mut types = codec.exported_types();
        let key_columns = types.len();
        types.extend(functions.iter().flat_map(|function| function.state_types()));
        Self { types, key_columns }
    }
}

pub(super) struct Table {
    functions: Functions,
    encoder: KeyEncoder,
    keys: KeyTable,
    accumulators: Accumulators,
    /// Whether equal keys are looked for. If not, each row is a group.
    combines: bool,
    words: Vec<u64>,
    groups: Vec<u32>,
}

impl Table {
    pub fn new(codec: &Arc<KeyCodec>, functions: &Functions) -> Self {
        Self::with_encoder(KeyEncoder::new(Arc::clone(codec)), functions, true)
    }

    /// The table that follows this one. It may hold a key twice, so it must be exported.
    pub fn successor(&self, combines: bool) -> Self {
        Self::with_encoder(self.encoder.successor(), &self.functions, combines)
    }

    fn with_encoder(encoder: KeyEncoder, functions: &Functions, combines: bool) -> Self {
        Self {
            functions: Arc::clone(functions),
            keys: KeyTable::new(encoder.width()),
            encoder,
            accumulators: new_accumulators(functions),
            combines,
            words: Vec::new(),
            groups: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn combines(&self) -> bool {
        self.combines
    }

    /// The group of each of the rows that were added last.
    pub fn last_groups(&self) -> &[u32] {
        &self.groups
    }

    pub fn memory_size(&self) -> usize {
        let states: usize = self.accumulators.iter().map(|accumulator| accumulator.memory_size()).sum();
        self.encoder.memory_size() + self.keys.memory_size() + states
    }

    pub fn reserve(&mut self, groups: usize) {
        if self.combines { self.keys.reserve(groups) } else { self.keys.reserve_keys(groups) }
    }

    /// `recall` has served no other table since it last forgot.
    pub fn add(&mut self, keys: &Chunk, inputs: &[Input], recall: Option<&mut Recall>) -> Result<()> {
        let is_one_group = keys.columns.is_empty() && self.len() == 1;
        let mut look_up = |columns: &[ArrayRef], rows, groups: &mut Vec<u32>| {
            self.encoder.encode(columns, rows, &mut self.words)?;
            if self.combines {
                self.keys.intern(&self.words, groups)
            } else {
                self.keys.append(&self.words, groups)
            }
            Ok(())
        };
        if is_one_group {
            // They are all zero.
            self.groups.resize(keys.rows, 0);
        } else {
            self.groups.clear();
            match recall.filter(|_| self.combines) {
                Some(recall) => recall.find(&keys.columns, keys.rows, &mut self.groups, look_up)?,
                None => look_up(&keys.columns, keys.rows, &mut self.groups)?,
            }
        }
        accumulate(&self.functions, &mut self.accumulators, inputs, &self.groups, self.keys.len())
    }

    /// Adds what another table gave to [`Self::export`].
    pub fn import(&mut self, chunk: &Chunk, exported: &Exported) -> Result<()> {
        let columns = chunk.columns.iter().zip(&exported.types).map(|(column, data_type)| restored(column, data_type));
        let columns = Vec::from_iter(columns);
        let (keys, states) = columns.split_at(exported.key_columns);
        self.groups.clear();
        self.encoder.import(keys, chunk.rows, &mut self.words);
        self.keys.intern(&self.words, &mut self.groups);
        let inputs = Input::split_states(&self.functions, states);
        accumulate(&self.functions, &mut self.accumulators, &inputs, &self.groups, self.keys.len())
    }

    /// Gives the keys and states of all groups to `scatter`, which splits them at `level`.
    pub fn export(self, level: u32, scatter: &mut Scatter) -> Result<()> {
        let (keys, hashes) = self.encoder.export(self.keys.into_keys(), level)?;
        let mut states = Vec::new();
        for mut accumulator in self.accumulators {
            states.extend(accumulator.states(0..hashes.len())?);
        }
        scatter.push_with(&hashes, |rows| {
            let columns = keys.take(rows)?.into_iter().chain(take_arrays(&states, rows, None)?);
            Chunk { rows: rows.len(), columns: columns.map(narrowed).collect() }.packed()
        })
    }

    pub fn into_chunks(self, emit: Emit) -> Result<Chunks> {
        let (count, width) = (self.len(), self.encoder.width());
        let (keys, mut accumulators) = (self.keys.into_keys(), self.accumulators);
        let decoder = self.encoder.into_decoder()?;
        Ok(Box::new(ranges(count, BATCH_ROWS).map(move |groups| {
            let mut columns = decoder.decode(&keys[groups.start * width..groups.end * width])?;
            for accumulator in &mut accumulators {
                match emit {
                    Emit::Values => columns.push(accumulator.values(groups.clone())?),
                    Emit::States => columns.extend(accumulator.states(groups.clone())?),
                }
            }
            Ok(Chunk { rows: groups.len(), columns })
        })))
    }
}
