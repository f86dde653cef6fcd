//! The threads of one statement. They are its own, so a caller may be on any thread, even one of another runtime.

use std::future::Future;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};

use crate::{Error, Monitor, Result};

/// Passes over a plan recurse on its depth.
pub(crate) const STACK_BYTES: usize = 64 << 20;
/// How soon a waiting caller notices that it was cancelled.
const PATIENCE: Duration = Duration::from_millis(50);

pub(super) struct Threads(Option<Runtime>);

impl Threads {
    pub fn start(count: usize) -> Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(count).thread_stack_size(STACK_BYTES).build();
        Ok(Self(Some(runtime.map_err(|error| Error::Execution(format!("cannot start threads: {error}")))?)))
    }

    /// Runs `task` on these threads and waits for it.
    pub fn run<T: Send + 'static>(
        &self,
        monitor: &Monitor,
        task: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let (sender, receiver) = mpsc::channel();
        if let Some(runtime) = &self.0 {
            runtime.spawn(async move { sender.send(task.await) });
        }
        loop {
            match receiver.recv_timeout(PATIENCE) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Timeout) => monitor.check()?,
                Err(RecvTimeoutError::Disconnected) => return Err(broke_off()),
            }
        }
    }
}

pub(super) fn broke_off() -> Error {
    Error::Execution("a thread of the query broke off, which is a fault in skep".into())
}

impl Drop for Threads {
    /// Waits for the threads, so that none still writes when a failed statement's files are removed. A runtime
    /// refuses to be waited for inside another, hence the extra thread.
    fn drop(&mut self) {
        let Some(runtime) = self.0.take() else { return };
        let stop = move || runtime.shutdown_timeout(Duration::from_secs(10));
        if tokio::runtime::Handle::try_current().is_ok() {
            let _ = std::thread::spawn(stop).join();
        } else {
            stop();
        }
    }
}
