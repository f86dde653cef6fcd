//! One pass over some files that feeds several queries at once.
//!
//! Each stream of the pass has a short queue for each query. A query whose queue is empty reads the next batch for all,
//! unless another's is full. So the queries must run together, and they keep within a few batches of each other.

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use parking_lot::Mutex;

use super::{Reader, Scan};
use crate::Environment;
use crate::batches::batch_like;

/// The batches that may wait for one query in one stream.
const QUEUED_BATCHES: usize = 2;

type Worker = Box<dyn Iterator<Item = crate::Result<RecordBatch>> + Send>;

pub(crate) struct Tee {
    /// Has the columns of all the queries. Each of them takes away the dictionaries that it cannot use.
    scan: Mutex<Scan>,
    streams: Vec<Mutex<Stream>>,
}

struct Stream {
    state: State,
    /// For each query. `None` once it wants no more.
    queues: Vec<Option<VecDeque<RecordBatch>>>,
    waiting: Vec<Waker>,
}

enum State {
    /// The query with this number has the worker. Until the pass starts, none has.
    Taken(Option<usize>),
    Idle(Worker),
    Ended,
    Failed(Arc<DataFusionError>),
}

impl Stream {
    fn wake(&mut self) {
        self.waiting.drain(..).for_each(Waker::wake);
    }

    fn close(&mut self, query: usize) {
        self.queues[query] = None;
        if matches!(self.state, State::Taken(Some(taker)) if taker == query) {
            self.state = State::Failed(Arc::new(DataFusionError::Internal("a shared scan broke off".into())));
        }
        self.wake();
    }
}

impl Tee {
    pub(super) fn new(scan: Scan, queries: usize, threads: usize) -> Self {
        let queues = || vec![Some(VecDeque::new()); queries];
        let stream = |_| Mutex::new(Stream { state: State::Taken(None), queues: queues(), waiting: Vec::new() });
        Self { streams: (0..scan.listed.0.streams(threads)).map(stream).collect(), scan: Mutex::new(scan) }
    }

    /// To be called once all the queries are planned.
    pub fn start(&self, environment: &Environment) -> crate::Result<Arc<Reader>> {
        let reader = Arc::new(Reader::new(&self.scan.lock(), environment)?);
        self.streams
            .iter()
            .for_each(|stream| stream.lock().state = State::Idle(Box::new(Arc::clone(&reader).worker())));
        Ok(reader)
    }

    /// Stops waiting for a query, which may have ended without reading all.
    pub fn close(&self, query: usize) {
        self.streams.iter().for_each(|stream| stream.lock().close(query));
    }

    fn poll(&self, stream: usize, query: usize, context: &Context) -> Poll<Option<Result<RecordBatch>>> {
        loop {
            let mut shared = self.streams[stream].lock();
            let Some(own) = &mut shared.queues[query] else { return Poll::Ready(None) };
            if let Some(batch) = own.pop_front() {
                if own.is_empty() {
                    shared.wake();
                }
                return Poll::Ready(Some(Ok(batch)));
            }
            let has_room = shared.queues.iter().flatten().all(|queue| queue.len() < QUEUED_BATCHES);
            let mut worker = match std::mem::replace(&mut shared.state, State::Taken(Some(query))) {
                State::Idle(worker) if has_room => worker,
                state => {
                    shared.state = state;
                    return match &shared.state {
                        State::Ended => Poll::Ready(None),
                        State::Failed(error) => Poll::Ready(Some(Err(DataFusionError::Shared(Arc::clone(error))))),
                        State::Idle(_) | State::Taken(_) => {
                            shared.waiting.push(context.waker().clone());
                            Poll::Pending
                        }
                    };
                }
            };
            drop(shared);
            let next = worker.next();
            let mut shared = self.streams[stream].lock();
            shared.state = match next {
                Some(Ok(batch)) => {
                    shared.queues.iter_mut().flatten().for_each(|queue| queue.push_back(batch.clone()));
                    State::Idle(worker)
                }
                Some(Err(error)) => State::Failed(Arc::new(error.into())),
                None => State::Ended,
            };
            shared.wake();
        }
    }
}

/// One query's end of a [`Tee`].
#[derive(Clone)]
pub(crate) struct Tap {
    pub(super) tee: Arc<Tee>,
    pub(super) query: usize,
    /// Where its columns are among the tee's.
    pub(super) columns: Vec<usize>,
}

impl Tap {
    /// The step that stands in for `scan`.
    pub fn to_physical(&self, scan: &Scan) -> Result<Arc<dyn ExecutionPlan>> {
        let mut shared = self.tee.scan.lock();
        self.columns.iter().zip(&scan.dictionaries).for_each(|(&column, &takes)| shared.dictionaries[column] &= takes);
        let schema = scan.schema.0.inner();
        let outlet = |stream| Arc::new(Outlet { tap: self.clone(), stream, schema: Arc::clone(schema) }) as _;
        let outlets = (0..self.tee.streams.len()).map(outlet).collect();
        Ok(Arc::new(StreamingTableExec::try_new(Arc::clone(schema), outlets, None, [], false, None)?))
    }
}

/// One stream of a [`Tap`].
#[derive(Clone)]
struct Outlet {
    tap: Tap,
    stream: usize,
    schema: SchemaRef,
}

/// An outlet that is being read. A LIMIT drops it early, which must not hold up the other queries.
struct Open(Outlet);

impl Drop for Open {
    fn drop(&mut self) {
        self.0.tap.tee.streams[self.0.stream].lock().close(self.0.tap.query);
    }
}

impl Open {
    fn poll(&self, context: &Context) -> Poll<Option<Result<RecordBatch>>> {
        let Outlet { tap, stream, schema } = &self.0;
        let own_columns = |batch: RecordBatch| {
            batch_like(
                schema,
                tap.columns.iter().map(|&column| Arc::clone(batch.column(column))).collect(),
                batch.num_rows(),
            )
        };
        tap.tee.poll(*stream, tap.query, context).map(|next| next.map(|batch| batch.and_then(own_columns)))
    }
}

impl fmt::Debug for Outlet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Shared scan")
    }
}

impl PartitionStream for Outlet {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let open = Open(self.clone());
        let batches = futures::stream::poll_fn(move |context| open.poll(context));
        Box::pin(RecordBatchStreamAdapter::new(Arc::clone(&self.schema), batches))
    }
}
