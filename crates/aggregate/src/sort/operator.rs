//! `ORDER BY`: the rows are cut into [ranges](super::ranges) of their keys, and each range is sorted on its own.
//!
//! Nothing is merged. A range that is too large for a thread's share of the memory is cut again.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Schema, SchemaRef};
use arrow::error::Result;
use parking_lot::Mutex;

use super::floats::{restored, to_integers};
use super::ranges::{Dividers, KeyRange, RANGE_ROWS, Sample, split};
use super::turns::{Outcome, Reader, Step};
use super::{Arrangement, SortKey};
use crate::chunk::{Chunk, Staged, column_type, warm};
use crate::exchange::{Part, Scatter, gather_each};
use crate::output::Chunks;
use crate::{Operator, Output, Resources};

/// What a row costs while it is sorted, beside its values.
const WORKING_BYTES: usize = 48;

/// Puts all rows in order. They all go to the first reader of the output, whom other threads can [help](Output::helper).
///
/// Rows that tie keep the order in which one sink got them. In a key that is a float, `-0.0` is below `0.0`.
pub struct Sorting {
    schema: SchemaRef,
    order: Arc<Order>,
}

struct Order {
    keys: Vec<SortKey>,
    resources: Arc<Resources>,
}

/// One thread's input to a [`Sorting`].
pub struct SortingSink {
    staged: Staged,
    sample: Sample,
    runs: Scatter,
}

impl Sorting {
    /// Fails if a key names a column that `input` lacks. A dictionary comes out as its values.
    pub fn new(input: &Schema, keys: Vec<SortKey>, resources: &Arc<Resources>) -> Result<Self> {
        keys.iter().try_for_each(|key| column_type(input, key.column).map(drop))?;
        let fields = input.fields().iter().enumerate();
        let fields = fields.map(|(n, field)| Ok(field.as_ref().clone().with_data_type(column_type(input, n)?)));
        let schema = Arc::new(Schema::new(fields.collect::<Result<Vec<_>>>()?));
        Ok(Self { schema, order: Arc::new(Order { keys, resources: Arc::clone(resources) }) })
    }
}

impl Operator for Sorting {
    type Sink = SortingSink;

    fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    fn sink(&self) -> SortingSink {
        let Order { keys, resources } = &*self.order;
        SortingSink {
            staged: Staged::default(),
            sample: Sample::new(keys, resources),
            runs: Scatter::new(resources, 0),
        }
    }

    fn push(&self, sink: &mut SortingSink, batch: &RecordBatch) -> Result<()> {
        let mut chunk = Chunk::of(batch).expanded()?;
        self.order.keys.iter().for_each(|key| chunk.columns[key.column] = to_integers(&chunk.columns[key.column]));
        sink.staged.push(chunk);
        if sink.staged.is_full(&self.order.resources) { sink.flush() } else { Ok(()) }
    }

    fn finish(self, sinks: Vec<SortingSink>) -> Output {
        let (steps, is_large) = match self.order.first_steps(sinks) {
            Ok(planned) => planned,
            Err(error) => return Output::new(self.schema, |_| Err(error)),
        };
        let reader = self.order.reader(steps);
        let turns = is_large.then(|| Arc::clone(&reader.turns));
        let schema = Arc::clone(&self.schema);
        let restore = move |Chunk { rows, columns }| {
            let columns =
                columns.iter().zip(schema.fields()).map(|(column, field)| restored(column, field.data_type()));
            Chunk { rows, columns: columns.collect() }
        };
        Output::new(self.schema, |_| Ok(Box::new(reader.map(move |chunk| chunk.map(&restore))))).with_turns(turns)
    }
}

impl SortingSink {
    fn flush(&mut self) -> Result<()> {
        let Some(run) = self.staged.take()? else { return Ok(()) };
        self.sample.add(&run)?;
        self.runs.push_whole(run.trimmed()?)
    }
}

impl Order {
    fn reader(&self, steps: Vec<Step>) -> Reader {
        Reader::new(steps, 2 * self.resources.threads())
    }

    /// Also tells whether the steps are worth several threads.
    fn first_steps(self: &Arc<Self>, sinks: Vec<SortingSink>) -> Result<(Vec<Step>, bool)> {
        let (mut parts, mut samples) = (Vec::new(), Vec::new());
        for mut sink in sinks {
            sink.flush()?;
            parts.extend(gather_each(vec![sink.runs]).into_iter().filter(|part| part.rows > 0));
            samples.push(sink.sample);
        }
        Ok(match parts.iter().map(|part| part.rows).sum::<usize>() {
            0 => (Vec::new(), false),
            rows if rows <= 2 * RANGE_ROWS && self.can_hold(&parts) => {
                (vec![Arc::clone(self).sort_at_once(parts)], false)
            }
            _ => (self.scatter_each(parts, samples)?, true),
        })
    }

    fn can_hold(&self, parts: &[Part]) -> bool {
        let (rows, bytes) = parts.iter().fold((0, 0), |(rows, bytes), part| (rows + part.rows, bytes + part.bytes));
        rows <= 64 || bytes + rows * WORKING_BYTES <= self.resources.share()
    }

    /// A step for each of `parts`. The last to end is followed by the steps of the ranges.
    fn scatter_each(self: &Arc<Self>, parts: Vec<Part>, samples: Vec<Sample>) -> Result<Vec<Step>> {
        let dividers = Dividers::new(&self.keys, samples, &parts, &self.resources)?;
        let shared = Arc::new((dividers, Mutex::new(Vec::new())));
        let step = |part| -> Step {
            let (order, shared) = (Arc::clone(self), Arc::clone(&shared));
            Box::new(move || {
                let scatter = shared.0.scatter(part)?;
                shared.1.lock().push(scatter);
                let gather = |(dividers, all): (Dividers, Mutex<_>)| dividers.gather(std::mem::take(&mut all.lock()));
                Ok(order.each(Arc::into_inner(shared).map(gather).unwrap_or_default()))
            })
        };
        Ok(parts.into_iter().map(step).collect())
    }

    fn each(self: &Arc<Self>, ranges: Vec<KeyRange>) -> Outcome {
        Outcome::Steps(ranges.into_iter().map(|range| Arc::clone(self).sort(range)).collect())
    }

    fn sort(self: Arc<Self>, KeyRange { part, is_tied }: KeyRange) -> Step {
        if is_tied {
            Box::new(move || Ok(Outcome::Rows(Box::new(part.into_runs(&self.resources)))))
        } else if part.rows <= 8 * RANGE_ROWS && self.can_hold(std::slice::from_ref(&part)) {
            self.sort_at_once(vec![part])
        } else {
            Box::new(move || Ok(self.each(split(part, &self.keys, &self.resources)?)))
        }
    }

    fn sort_at_once(self: Arc<Self>, parts: Vec<Part>) -> Step {
        Box::new(move || {
            let pieces = parts.into_iter().flat_map(Part::into_chunks).collect::<Result<Vec<_>>>()?;
            let all = Chunk::concat(&pieces)?.expanded()?;
            drop(pieces);
            all.columns.iter().for_each(warm);
            let sorted = Arrangement::sorted(&all, &self.keys)?.take(&all, 0..all.rows)?.packed();
            Ok(Outcome::Rows(Box::new(std::iter::once(sorted))))
        })
    }
}

/// The rows of `range` in order. Two chunks have rows that tie only if all their rows do.
pub(crate) fn sorted_chunks(range: KeyRange, keys: &[SortKey], resources: &Arc<Resources>) -> Chunks {
    let order = Arc::new(Order { keys: keys.to_vec(), resources: Arc::clone(resources) });
    Box::new(order.reader(vec![Arc::clone(&order).sort(range)]))
}
