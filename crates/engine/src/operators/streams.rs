//! What the steps that block have in common: they drain an input into sinks once, for all of their own streams.

use std::sync::Arc;
use std::task::{Context, Poll};

use arrow::array::RecordBatch;
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{RecordBatchStream, SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::coop::cooperative;
use datafusion::physical_plan::metrics::Time;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use futures::future::{BoxFuture, Shared};
use futures::stream::{self, BoxStream};
use futures::{FutureExt, Stream, StreamExt, TryFutureExt};
use parking_lot::Mutex;

use crate::Monitor;

pub(super) type Batches = BoxStream<'static, Result<RecordBatch>>;

type Pending<T> = Shared<BoxFuture<'static, Result<Arc<Mutex<T>>, Arc<DataFusionError>>>>;

/// Work that the first stream of a step starts and all wait for.
///
/// It counts the streams that have yet to start. The last takes the work away, so that its result is freed with the
/// streams, even those that a LIMIT leaves unread.
pub(super) struct Once<T>(Mutex<Option<(Pending<T>, usize)>>);

impl<T: Send + 'static> Once<T> {
    pub fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// To be called once by each of `streams`.
    pub fn wait(
        &self,
        streams: usize,
        start: impl FnOnce() -> Result<BoxFuture<'static, Result<T>>>,
    ) -> Result<BoxFuture<'static, Result<Arc<Mutex<T>>>>> {
        let mut slot = self.0.lock();
        let (pending, waiting) = match slot.take() {
            Some(started) => started,
            None => (start()?.map_ok(|done| Arc::new(Mutex::new(done))).map_err(Arc::new).boxed().shared(), streams),
        };
        *slot = (waiting > 1).then(|| (pending.clone(), waiting - 1));
        Ok(Box::pin(async move {
            let done = pending.await.map_err(DataFusionError::Shared)?;
            spread_out().await;
            Ok(done)
        }))
    }
}

/// Goes to the back of this thread's queue, from where an idle thread takes a task.
///
/// Streams that were woken together start on one thread, in a slot that no other can take from. Tokio's `yield_now`
/// would not help: it parks a task where none can take it either, until the busy one next gives way.
pub(super) async fn spread_out() {
    let mut has_yielded = false;
    let step = |context: &mut Context| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    };
    std::future::poll_fn(step).await;
}

/// For a step that may give many batches without reading one. It lets other tasks run, and ends if it is cancelled.
pub(super) fn giving_way(
    batches: impl RecordBatchStream + Send + Unpin + 'static,
    context: &TaskContext,
) -> SendableRecordBatchStream {
    let (schema, monitor) = (batches.schema(), context.session_config().get_extension::<Monitor>());
    let check = move |batch| monitor.as_deref().map_or(Ok(()), Monitor::check).map_err(Into::into).and(batch);
    Box::pin(RecordBatchStreamAdapter::new(schema, cooperative(batches).map(check)))
}

/// All the streams of `input`. A lone thread takes the branches of a union in turn, which keeps their order.
pub(super) fn start_all(input: &Arc<dyn ExecutionPlan>, context: &Arc<TaskContext>) -> Result<Vec<Batches>> {
    let streams = 0..input.output_partitioning().partition_count();
    let streams = streams.map(|stream| Ok(input.execute(stream, Arc::clone(context))?.boxed()));
    let streams = streams.collect::<Result<Vec<_>>>()?;
    Ok(if context.session_config().target_partitions() == 1 {
        vec![stream::iter(streams).flatten().boxed()]
    } else {
        streams
    })
}

/// Pushes each of `inputs` into a sink of its own, in a task of its own, and gives `operator` back with the sinks.
pub(super) async fn fill<O: Send + Sync + 'static, S: Send + 'static>(
    operator: O,
    inputs: Vec<Batches>,
    time: &Time,
    sink: fn(&O) -> S,
    push: impl Fn(&O, &mut S, RecordBatch) -> Result<()> + Clone + Send + 'static,
) -> Result<(O, Vec<S>)> {
    let operator = Arc::new(operator);
    let tasks = inputs.into_iter().map(|mut input| {
        let (operator, push, time) = (Arc::clone(&operator), push.clone(), time.clone());
        let task = SpawnedTask::spawn(async move {
            let mut sink = sink(&operator);
            while let Some(batch) = input.next().await {
                let _timer = time.timer();
                push(&operator, &mut sink, batch?)?;
            }
            Result::<_>::Ok(sink)
        });
        async { task.join_unwind().await.map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))? }
    });
    let tasks: Vec<_> = tasks.collect();
    let sinks = futures::future::try_join_all(tasks).await?;
    Ok((Arc::into_inner(operator).ok_or_else(still_in_use)?, sinks))
}

pub(super) fn still_in_use() -> DataFusionError {
    DataFusionError::Internal("a stream outlived its step".into())
}

/// Batches that are computed as they are read, with the time that takes added to `time`.
pub(super) fn timed(
    mut batches: impl Iterator<Item = arrow::error::Result<RecordBatch>>,
    time: Time,
) -> impl Stream<Item = Result<RecordBatch>> {
    stream::iter(std::iter::from_fn(move || {
        let _timer = time.timer();
        Some(batches.next()?.map_err(Into::into))
    }))
}
