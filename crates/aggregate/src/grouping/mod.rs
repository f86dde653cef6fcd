//! `GROUP BY`, in layers.
//!
//! - [`table`]: one hash table with its accumulators.
//! - [`stage`]: a table for each thread, then a table for each part of the hashes.
//! - [`plain`]: a stage for each list of `DISTINCT` arguments, which feed the stage of the groups.
//! - [`gathering`]: before that, a try at splitting the rows themselves, if the functions keep them.
//! - [`sets`]: the finest grouping once, and the coarser ones from it, in memory on a [`lattice`] if it fits.

mod gathering;
mod lattice;
mod narrow;
mod plain;
mod sets;
mod stage;
mod table;

use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::take_arrays;
use arrow::datatypes::{Field, Schema, SchemaRef};
use arrow::error::Result;

use self::gathering::{Gathering, GatheringSink};
use self::plain::{Measures, Plain, PlainSink};
use self::sets::Sets;
use crate::chunk::{Chunk, column_types};
use crate::output::no_rows;
use crate::sort::Arrangement;
use crate::values::canonical;
use crate::{AggregateFunction, Operator, Output, Resources};

/// An aggregate function and the columns that it reads.
#[derive(Clone, Debug)]
pub struct Aggregate {
    /// What to compute.
    pub function: Arc<dyn AggregateFunction>,
    /// Positions in the input.
    pub arguments: Vec<usize>,
}

/// What to group by and what to compute.
///
/// The output has the keys, then the grouping id if there are `sets`, then the aggregates. A grouping or a set with
/// no keys has one row even when the input has none.
#[derive(Clone, Debug, Default)]
pub struct GroupBy {
    /// Positions in the input. NULL is a key like any other, `-0.0` is `0.0`, and all NaNs are one key.
    pub keys: Vec<usize>,
    /// Grouping sets, each as positions in `keys`, of which there may then be 64.
    ///
    /// A row's grouping id has a one bit for each key that its set leaves out, the last key lowest. Above those bits
    /// it counts how often the same set was listed before. Its type is the narrowest unsigned one that holds this.
    pub sets: Option<Vec<Vec<usize>>>,
    /// With one sink, each sees the rows of a group in the order of the input.
    pub aggregates: Vec<Aggregate>,
}

/// Groups rows by hash.
pub struct Grouping {
    schema: SchemaRef,
    keys: Vec<usize>,
    strategy: Strategy,
    gathering: Option<Arc<Gathering>>,
}

enum Strategy {
    Plain(Plain),
    Sets(Sets),
}

/// One thread's input to a [`Grouping`].
pub struct GroupingSink(PlainSink, Option<GatheringSink>);

impl GroupBy {
    fn schema(&self, input: &Schema, id: Option<Field>) -> Result<SchemaRef> {
        let keys = self.keys.iter().zip(column_types(input, &self.keys)?);
        let keys = keys.map(|(&key, data_type)| Field::new(input.field(key).name(), data_type, true));
        let aggregates = self.aggregates.iter().enumerate();
        let aggregates =
            aggregates.map(|(n, one)| Field::new(format!("aggregate_{n}"), one.function.output_type(), true));
        Ok(Arc::new(Schema::new(keys.chain(id).chain(aggregates).collect::<Vec<_>>())))
    }

    /// Groups one batch on its own, without hashing. Rows with equal values in the `adjacent` columns, which are among
    /// the keys, must lie together, as they do in the output of a [`Partitioning`](crate::Partitioning). `sets` are
    /// not heeded, and an empty batch has no groups.
    pub fn apply(&self, batch: &RecordBatch, adjacent: &[usize]) -> Result<RecordBatch> {
        let schema = self.schema(batch.schema_ref(), None)?;
        let chunk = Chunk::of(batch).expanded()?;
        let Arrangement { rows, breaks, .. } = Arrangement::of_clusters(&chunk, &self.keys, adjacent)?;
        let (mut groups, mut count) = (vec![0; chunk.rows], 0);
        for (&row, &starts) in rows.iter().zip(&breaks) {
            count += u32::from(starts);
            groups[row as usize] = count - 1;
        }
        self.answers(&chunk, &groups, count as usize)?.into_batch(&schema)
    }

    /// The keys and the values of `count` groups, given all their rows and the group of each.
    fn answers(&self, chunk: &Chunk, groups: &[u32], count: usize) -> Result<Chunk> {
        let mut members = vec![0; count];
        (0..).zip(groups).for_each(|(row, &group)| members[group as usize] = row);
        let keys = take_arrays(&chunk.select(&self.keys), &UInt32Array::from(members), None)?;
        let values = |one: &Aggregate| one.function.over_groups(&chunk.select(&one.arguments), groups, count);
        let columns = keys.iter().map(canonical).chain(self.aggregates.iter().map(values));
        Ok(Chunk { rows: count, columns: columns.collect::<Result<_>>()? })
    }
}

impl Grouping {
    /// Fails if `group_by` names a column that `input` lacks, or has too many keys for its sets.
    pub fn new(input: &Schema, group_by: &GroupBy, resources: &Arc<Resources>) -> Result<Self> {
        let key_types = column_types(input, &group_by.keys)?;
        let measures = Arc::new(Measures::new(input, &group_by.aggregates)?);
        let (strategy, id) = match &group_by.sets {
            None => (Strategy::Plain(Plain::new(&key_types, &measures, resources)?), None),
            Some(sets) => {
                let sets = Sets::new(key_types, sets, measures, resources)?;
                let id = Field::new("grouping_id", sets.id_type().clone(), false);
                (Strategy::Sets(sets), Some(id))
            }
        };
        let gathering = Gathering::new(group_by, resources);
        Ok(Self { schema: group_by.schema(input, id)?, keys: group_by.keys.clone(), strategy, gathering })
    }
}

impl Operator for Grouping {
    type Sink = GroupingSink;

    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn sink(&self) -> GroupingSink {
        let plain = match &self.strategy {
            Strategy::Plain(plain) => plain.sink(),
            Strategy::Sets(sets) => sets.sink(),
        };
        GroupingSink(plain, self.gathering.as_deref().map(Gathering::sink))
    }

    fn push(&self, sink: &mut GroupingSink, batch: &RecordBatch) -> Result<()> {
        let input = Chunk::of(batch);
        if let Some(gathering) = &self.gathering {
            return gathering.push(&mut sink.1, &mut sink.0, input);
        }
        let keys = Chunk { rows: input.rows, columns: input.select(&self.keys) };
        match &self.strategy {
            Strategy::Plain(_) => sink.0.push_rows(&keys, &input),
            Strategy::Sets(sets) => sets.push(&mut sink.0, &keys, &input),
        }
    }

    fn finish(self, mut sinks: Vec<GroupingSink>) -> Output {
        if sinks.is_empty() {
            sinks.push(self.sink());
        }
        let (mut sinks, gathered): (Vec<_>, Vec<_>) = sinks.into_iter().map(|sink| (sink.0, sink.1)).unzip();
        Output::new(self.schema, move |queue| match self.strategy {
            Strategy::Plain(plain) => {
                if let Some(gathering) = self.gathering {
                    return gathering.finish(plain, sinks, gathered, queue);
                }
                if self.keys.is_empty() {
                    sinks[0].push_empty_groups(&Chunk { rows: 1, columns: Vec::new() })?;
                }
                plain.finish(sinks, queue);
                no_rows()
            }
            Strategy::Sets(sets) => sets.finish(sinks, queue),
        })
    }
}
