//! Joins on equal keys.
//!
//! One side is gathered into a [`Table`], and the other streams past it. If the first does not fit in memory, both are
//! split by hash instead, and each pair of parts is joined on its own, with the smaller as the table.

mod dictionaries;
mod gather;
mod hashed;
mod held;
mod index;
mod key_columns;
mod matches;
mod parts;
mod ranked;
mod table;

use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, RecordBatch};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::error::{ArrowError, Result};
use parking_lot::Mutex;

use self::dictionaries::Dictionaries;
use self::held::Held;
use self::index::Index;
use self::matches::Probe;
use self::table::Table;
use crate::chunk::{Chunk, RUN_ROWS, column_type, column_types, ranges};
use crate::exchange::Scatter;
use crate::output::no_rows;
use crate::resources::Reservation;
use crate::{Output, Resources};

const BUCKET_BITS: u32 = 8;

/// A thread looks through so many of the held rows at a time for those that are given alone.
const ALONE_TASK_ROWS: usize = 1 << 16;

/// What a join compares and what it gives.
#[derive(Clone)]
pub struct Join {
    /// The side that is gathered first, which should be the smaller, and the side that streams past it.
    pub sides: [JoinSide; 2],
    /// Whether each matching pair of rows is given, as in an inner or outer join.
    pub pairs: bool,
    /// Whether a NULL key equals a NULL.
    pub nulls_match: bool,
    /// What else a pair must meet to match.
    pub condition: Option<JoinCondition>,
    /// The columns to give. In a row that comes alone, those of the other side are NULL.
    pub output: Vec<JoinColumn>,
}

/// One input of a [`Join`].
#[derive(Clone)]
pub struct JoinSide {
    /// Its columns.
    pub schema: SchemaRef,
    /// The keys, of the same types as the other side's.
    pub keys: Vec<usize>,
    /// Which of its rows are given alone, once each.
    pub alone: Alone,
}

/// Which rows of one side a [`Join`] gives without a partner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alone {
    /// None.
    Never,
    /// Those that match nothing, as in an outer or an anti join.
    Unmatched,
    /// Those that match something, as in a semi join.
    Matched,
    /// All, for [`JoinColumn::Matched`] to tell apart.
    Always,
}

/// A column of a [`Join`]'s output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JoinColumn {
    /// A column of one of [`Join::sides`].
    Input {
        /// 0 or 1.
        side: usize,
        /// Its position there.
        column: usize,
    },
    /// Whether the row matched.
    Matched,
}

/// A test of pairs of rows whose keys are equal.
#[derive(Clone)]
pub struct JoinCondition {
    /// What the test reads.
    pub columns: Vec<JoinColumn>,
    /// Takes those columns and the number of pairs. NULL counts as false.
    pub test: Arc<PairTest>,
}

/// See [`JoinCondition::test`].
pub type PairTest = dyn Fn(Vec<ArrayRef>, usize) -> Result<BooleanArray> + Send + Sync;

impl Join {
    fn schema(&self) -> Result<SchemaRef> {
        let [first, second] = self.sides.each_ref().map(|side| column_types(&side.schema, &side.keys));
        if first? != second? {
            return Err(ArrowError::InvalidArgumentError(
                "the two sides of a join have keys of different types".into(),
            ));
        }
        let fields = self.output.iter().map(|column| match *column {
            JoinColumn::Input { side, column } => {
                let schema = &self.sides[side].schema;
                let data_type = column_type(schema, column)?;
                Ok(Field::new(schema.field(column).name(), data_type, true))
            }
            JoinColumn::Matched => Ok(Field::new("matched", DataType::Boolean, true)),
        });
        Ok(Arc::new(Schema::new(fields.collect::<Result<Vec<_>>>()?)))
    }
}

/// One run of a [`Join`]. Threads first [`gather`](Self::gather) the first side, each into a sink of its own.
pub struct HashJoin {
    join: Arc<Join>,
    schema: SchemaRef,
    dictionaries: Dictionaries,
    resources: Arc<Resources>,
    /// `None` once the first side has had to be split.
    held: Mutex<Option<Held>>,
}

/// One thread's rows of one side of a [`HashJoin`], if they have to be split.
pub struct JoinSink(Scatter);

impl HashJoin {
    /// Fails if `join` names a column that a side lacks, or keys of different types.
    pub fn new(join: Join, resources: &Arc<Resources>) -> Result<Self> {
        let (dictionaries, resources) = (Dictionaries::default(), Arc::clone(resources));
        let held = Mutex::new(Some(Held::new(&resources)));
        Ok(Self { schema: join.schema()?, join: Arc::new(join), dictionaries, resources, held })
    }

    /// Says that the first side is unlikely to have more `rows`. If so, they are copied once less.
    #[must_use]
    pub fn expecting(mut self, rows: usize) -> Self {
        let fitting = self.resources.joint_share() / Table::extra_bytes(1, self.join.sides[0].schema.fields().len());
        self.held.get_mut().iter_mut().for_each(|held| held.room = rows.min(fitting));
        self
    }

    /// Lets those of `columns` that are strings come, in any batch, as dictionaries with `UInt32` keys.
    #[must_use]
    pub fn with_dictionaries(self, columns: impl IntoIterator<Item = JoinColumn>) -> Self {
        Self { dictionaries: Dictionaries::new(&self.join, columns), ..self }
    }

    /// The columns of the output.
    pub fn schema(&self) -> SchemaRef {
        Arc::clone(&self.schema)
    }

    /// An empty sink, for either side.
    pub fn sink(&self) -> JoinSink {
        JoinSink(Scatter::new(&self.resources, BUCKET_BITS))
    }

    /// Adds rows of the first side.
    pub fn gather(&self, sink: &mut JoinSink, batch: &RecordBatch) -> Result<()> {
        let chunk = Chunk::of(batch).expanded()?.packed()?;
        let mut slot = self.held.lock();
        let Some(held) = slot.as_mut() else {
            drop(slot);
            return parts::scatter(&self.join.sides[0], chunk, 0, &mut sink.0);
        };
        held.push(chunk)?;
        let Some(held) = slot.take_if(|held| self.resources.is_short() || held.rows >= Index::MAX_ROWS) else {
            return Ok(());
        };
        // The others wait, since rows that they split meanwhile would be in memory beside these. And these are counted
        // until they are all split, which makes the sink spill.
        let (chunks, _reservation) = held.finish()?;
        for chunk in chunks {
            let mut runs = ranges(chunk.rows, RUN_ROWS / 8).map(|rows| chunk.slice(rows));
            runs.try_for_each(|run| parts::scatter(&self.join.sides[0], run, 0, &mut sink.0))?;
        }
        Ok(())
    }

    /// Ends the first side.
    pub fn build(mut self, first: Vec<JoinSink>) -> Result<BuiltJoin> {
        let Some((chunks, reservation)) = self.held.get_mut().take().map(Held::finish).transpose()? else {
            return Ok(BuiltJoin { run: self, table: None, first, _reservation: None });
        };
        let mut table = Table::new(&self.join, 0, chunks, self.resources.threads())?;
        self.dictionaries.encode(&mut table.rows)?;
        Ok(BuiltJoin { run: self, table: Some(Arc::new(table)), first, _reservation: Some(reservation) })
    }
}

/// A [`HashJoin`] that has its first side. Threads [`probe`](Self::probe) it with the second.
pub struct BuiltJoin {
    run: HashJoin,
    /// The first side, unless it had to be split.
    table: Option<Arc<Table>>,
    first: Vec<JoinSink>,
    _reservation: Option<Reservation>,
}

impl BuiltJoin {
    /// An empty sink.
    pub fn sink(&self) -> JoinSink {
        self.run.sink()
    }

    /// Whether [`Self::finish`] may give enough for several threads: all the output if the first side had to be split,
    /// or else many of that side's rows alone.
    pub fn has_much_left(&self) -> bool {
        self.table.as_ref().is_none_or(|table| table.matched.len() > ALONE_TASK_ROWS)
    }

    /// Adds rows of the second side, and gives as much of the output as they settle, in batches that may be empty.
    pub fn probe(
        &self,
        sink: &mut JoinSink,
        batch: &RecordBatch,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>> + Send + use<>> {
        let chunk = Chunk::of(batch);
        let probe = match &self.table {
            Some(table) => Some(Probe::new(Arc::clone(table), self.run.dictionaries.kept_in(chunk)?)?),
            None => {
                parts::scatter(&self.run.join.sides[1], chunk.expanded()?, 0, &mut sink.0)?;
                None
            }
        };
        let schema = self.run.schema();
        Ok(probe.into_iter().flatten().map(move |chunk| chunk?.into_batch(&schema)))
    }

    /// Ends the second side, once all that [`Self::probe`] gave has been read, and gives the rest of the output.
    pub fn finish(self, second: Vec<JoinSink>) -> Output {
        let Self { run, table, first, .. } = self;
        Output::new(run.schema(), move |queue| {
            if let Some(table) = table {
                // The queue starts from the end.
                for rows in Vec::from_iter(ranges(table.matched.len(), ALONE_TASK_ROWS)).into_iter().rev() {
                    let table = Arc::clone(&table);
                    queue.add(move |_| Ok(matches::table_rows_alone(table, rows)));
                }
                return no_rows();
            }
            let scatters = [first, second].map(|sinks| sinks.into_iter().map(|sink| sink.0).collect());
            parts::queue_pairs(&run.join, &run.resources, scatters, 1, queue);
            no_rows()
        })
    }
}
