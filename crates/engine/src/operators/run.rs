//! What an operation does with batches.

use std::sync::Arc;

use arrow::array::{NullArray, RecordBatch};
use arrow::compute::filter_record_batch;
use datafusion::common::cast::as_boolean_array;

use datafusion::error::{DataFusionError, Result};

use datafusion::physical_plan::metrics::Time;

use skep_aggregate::{Grouping, Operator, Output, Partitioning, Resources, SortKey, Sorting};

use super::feed::Feed;
use super::node::{Action, Operation, Step};
use super::streams::{Batches, fill};
use crate::batches::batch_like;

/// A batch above this size is cut for its consumer. Only a sort or a window makes such a batch.
const LARGEST_BATCH: usize = 1 << 16;

#[derive(Debug)]
pub(super) struct Runner {
    pub step: Step,
    pub feed: Feed,
    /// How many columns the input has.
    input_columns: usize,
    pub resources: Arc<Resources>,
    pub threads: usize,
}

impl Runner {
    pub fn new(operation: &Operation, resources: &Arc<Resources>, threads: usize) -> Result<Self> {
        let (step, input) = (operation.step.0.clone(), operation.input.schema());
        let feed =
            if matches!(step.action, Action::Filter) { Feed::conditions } else { Feed::new }(&step.exprs, input)?;
        Ok(Self { step, feed, input_columns: input.fields().len(), resources: Arc::clone(resources), threads })
    }

    /// Whether it needs all of its input before it can answer.
    pub fn blocks(&self) -> bool {
        matches!(self.step.action, Action::Group(_) | Action::Window(_) | Action::Sort(_))
            && self.step.adjacent.is_none()
    }

    /// Runs a step that does not block over one batch.
    pub fn apply(&self, input: &RecordBatch) -> Result<RecordBatch> {
        let (values, adjacent) = (self.feed.evaluate(input)?, self.step.adjacent.as_deref().unwrap_or_default());
        Ok(match &self.step.action {
            Action::Project => values,
            Action::Filter => {
                let is_read = |column: &usize| !self.step.unread.contains(column);
                let read = input.project(&Vec::from_iter((0..input.num_columns()).filter(is_read)))?;
                let (_, mut columns, rows) =
                    filter_record_batch(&read, as_boolean_array(values.column(0))?)?.into_parts();
                self.step.unread.iter().for_each(|&column| columns.insert(column, Arc::new(NullArray::new(rows))));
                batch_like(input.schema_ref(), columns, rows)?
            }
            Action::Group(group_by) => group_by.apply(&values, adjacent)?,
            Action::Window(window) => window.apply(&values, adjacent)?,
            Action::Unnest(unnest) => {
                let (columns, rows) = unnest.apply(&values)?;
                batch_like(self.step.schema.inner(), columns, rows)?
            }
            Action::Sort(_) => return Err(DataFusionError::Internal("a sort blocks".into())),
        })
    }

    /// The batches for the consumer, from what [`Self::apply`] or [`Self::consume`] gave.
    pub fn deliver(&self, answer: RecordBatch) -> Result<Vec<RecordBatch>> {
        let (_, mut columns, rows) = answer.into_parts();
        if matches!(self.step.action, Action::Window(_) | Action::Sort(_)) {
            columns.drain(self.input_columns..self.feed.exprs.len());
        }
        let batch = batch_like(self.step.schema.inner(), columns, rows)?;
        Ok(match rows {
            0 => Vec::new(),
            _ if rows <= LARGEST_BATCH || self.step.keeps_batches => vec![batch],
            _ => (0..rows)
                .step_by(LARGEST_BATCH)
                .map(|start| batch.slice(start, LARGEST_BATCH.min(rows - start)))
                .collect(),
        })
    }

    /// Reads all the input of a step that blocks.
    pub async fn consume(self: Arc<Self>, inputs: Vec<Batches>, time: Time) -> Result<Output> {
        let (output, order) = match &self.step.action {
            Action::Group(group_by) => {
                let grouping = Grouping::new(&self.feed.schema, group_by, &self.resources)?;
                let keys_and_id = 0..group_by.keys.len() + usize::from(group_by.sets.is_some());
                (self.fill(grouping, inputs, time).await?, keys_and_id.collect())
            }
            Action::Window(window) => {
                let partitioning = Partitioning::new(&self.feed.schema, window.clone(), &self.resources)?;
                let partitioning =
                    if self.step.keeps_batches { partitioning } else { partitioning.cutting_partitions() };
                (self.fill(partitioning, inputs, time).await?, window.partition_by.clone())
            }
            Action::Sort(keys) => {
                let output =
                    self.fill(Sorting::new(&self.feed.schema, keys.clone(), &self.resources)?, inputs, time).await?;
                // A helper waits for the reader, so it must not take a thread that the reader may need.
                (1..self.threads)
                    .filter_map(|_| output.helper())
                    .for_each(|help| drop(tokio::task::spawn_blocking(help)));
                return Ok(output);
            }
            Action::Project | Action::Filter | Action::Unnest(_) => {
                return Err(DataFusionError::Internal("this step does not block".into()));
            }
        };
        // Hive sorts to group, and scripts lean on that. Where there is little to sort, so do we.
        let order: Vec<_> = order.into_iter().map(SortKey::ascending).collect();
        Ok(if self.threads == 1 && !order.is_empty() { output.sorted_if_small(order, &self.resources) } else { output })
    }

    async fn fill<O: Operator + 'static>(
        self: &Arc<Self>,
        operator: O,
        inputs: Vec<Batches>,
        time: Time,
    ) -> Result<Output> {
        let runner = Arc::clone(self);
        let push =
            move |operator: &O, sink: &mut O::Sink, batch| Ok(operator.push(sink, &runner.feed.evaluate(&batch)?)?);
        let (operator, sinks) = fill(operator, inputs, &time, O::sink, push).await?;
        Ok(operator.finish(sinks))
    }
}
