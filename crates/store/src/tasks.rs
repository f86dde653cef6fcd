//! Runs requests in the background, for callers that are not async.

use std::io;
use std::sync::{OnceLock, mpsc};

use parking_lot::Mutex;
use skep_types::on_threads;
use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;

/// How many small requests one step has under way at a time.
pub(crate) const WIDTH: usize = 32;

/// It has threads of its own, so a caller may block on a task even from within another runtime.
fn runtime() -> io::Result<&'static Runtime> {
    static RUNTIME: OnceLock<io::Result<Runtime>> = OnceLock::new();
    let start = || {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(8);
        Builder::new_multi_thread().worker_threads(threads).thread_name("skep-s3").enable_all().build()
    };
    RUNTIME.get_or_init(start).as_ref().map_err(|error| io::Error::new(error.kind(), error.to_string()))
}

/// A running request, which is cancelled when this is dropped.
pub(crate) struct Task<T> {
    outcome: Mutex<mpsc::Receiver<io::Result<T>>>,
    handle: Option<AbortHandle>,
}

impl<T: Send + 'static> Task<T> {
    pub fn spawn(work: impl Future<Output = io::Result<T>> + Send + 'static) -> Self {
        let (sender, outcome) = mpsc::channel();
        let handle = match runtime() {
            Ok(runtime) => Some(runtime.spawn(async move { drop(sender.send(work.await)) }).abort_handle()),
            Err(error) => sender.send(Err(error)).ok().and(None),
        };
        Self { outcome: Mutex::new(outcome), handle }
    }

    /// The outcome is given only once.
    pub fn wait(&self) -> io::Result<T> {
        self.outcome.lock().recv().unwrap_or_else(|_| Err(io::Error::other("a request to S3 was cut off")))
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.handle.iter().for_each(AbortHandle::abort);
    }
}

/// Applies `work`, which waits for the network, to many items at a time. After a failure no more are begun.
pub fn concurrently<T: Sync, U: Send, E: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<U, E> + Sync,
) -> Result<Vec<U>, E> {
    on_threads(items.len(), WIDTH, |index| work(&items[index]))
}
