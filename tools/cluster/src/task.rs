//! Runs a task on a thread of its own, and connects that to Ballista's streams.

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use datafusion::common::internal_err;
use datafusion::common::runtime::SpawnedTask;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::SendableRecordBatchStream;
use futures::channel::{mpsc, oneshot};
use futures::executor::block_on;
use futures::{FutureExt, SinkExt, Stream, StreamExt};
use skep_engine::cluster::{Batches, Executor};
use skep_engine::{Error, Monitor};

use crate::failure;
use crate::stage::Description;

/// The batches that wait between two threads.
pub(crate) const BUFFERED: usize = 2;

pub(crate) struct Runner {
    pub executor: Executor,
    /// For messages.
    pub name: String,
}

/// Stops the task when Ballista drops its stream.
struct Cancel(Arc<Monitor>);

impl Drop for Cancel {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Runner {
    /// `task` is the task's partition of the stage's table.
    pub fn start(
        self: Arc<Self>,
        stage: Arc<Description>,
        task: &[RecordBatch],
        inputs: Vec<SendableRecordBatchStream>,
    ) -> Result<impl Stream<Item = Result<RecordBatch>> + use<>> {
        let Some(task) = task.first().map(|row| row.column(0).as_binary::<i64>().value(0).to_vec()) else {
            return internal_err!("a task came without its orders");
        };
        let (fetches, inputs): (Vec<_>, Vec<_>) = inputs.into_iter().map(fetch).unzip();
        let ((mut sender, batches), (done, outcome)) = (mpsc::channel(BUFFERED), oneshot::channel());
        let (cancel, runner) = (Cancel(Arc::default()), Arc::clone(&self));
        let monitor = Arc::clone(&cancel.0);
        std::thread::Builder::new().stack_size(Executor::STACK_BYTES).spawn(move || {
            let mut send = |batch| block_on(sender.send(batch)).map_err(|_| Error::Cancelled);
            let _ = done.send(runner.executor.run(&stage.orders, &task, inputs, monitor, &mut send));
        })?;
        let ending = async move {
            let (outcome, _cancel) = (outcome.await, cancel);
            let message = match outcome {
                Ok(Ok(())) => return None,
                Ok(Err(error)) => error.to_string(),
                Err(_) => "a task broke off, which is a fault in skep".into(),
            };
            // Ballista must see its own error, to run again the stage whose rows are gone.
            if let Some(error) = fetches.into_iter().find_map(|mut fetch| fetch.failure.try_recv().ok()?) {
                return Some(Err(error));
            }
            Some(Err(failure::wrap(&format!("{message}\nnote: on the executor at {}", self.name))))
        };
        Ok(batches.map(Ok).chain(ending.into_stream().filter_map(std::future::ready)))
    }
}

/// Reads `stream` on Ballista's threads, for a reader that blocks. Only `None` ends the rows: a channel that closes
/// without it has failed.
fn fetch(mut stream: SendableRecordBatchStream) -> (Fetch, Batches) {
    let ((mut sender, mut receiver), (failed, failure)) = (mpsc::channel(BUFFERED), oneshot::channel());
    let task = SpawnedTask::spawn(async move {
        loop {
            let next = match stream.next().await.transpose() {
                Ok(next) => next,
                Err(error) => return drop(failed.send(error)),
            };
            let is_last = next.is_none();
            if sender.send(next).await.is_err() || is_last {
                return;
            }
        }
    });
    let next = move || block_on(receiver.next()).ok_or(Error::Cancelled).transpose();
    (Fetch { _task: task, failure }, Box::new(std::iter::from_fn(next)))
}

struct Fetch {
    /// Dropping it stops the reading.
    _task: SpawnedTask<()>,
    failure: oneshot::Receiver<DataFusionError>,
}
