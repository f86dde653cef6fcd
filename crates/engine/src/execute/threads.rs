//! The threads of one statement. They are its own, so a caller may be on any thread, even one of another runtime.
//! A small statement runs on the caller's thread where it can, as it is over before another has started.

use std::future::Future;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use tokio::runtime::{Builder, Handle, Runtime, RuntimeFlavor};

use crate::{Error, Monitor, Result};

/// Passes over a plan recurse on its depth.
pub(crate) const STACK_BYTES: usize = 64 << 20;
/// How soon a waiting caller notices that it was cancelled.
const PATIENCE: Duration = Duration::from_millis(50);

pub(super) struct Threads(Option<Runtime>);

impl Threads {
    pub fn start(count: usize) -> Result<Self> {
        Self::build(Builder::new_multi_thread().worker_threads(count))
    }

    /// For work that never blocks for long, since only between its steps can it notice that it is cancelled.
    pub fn of_caller() -> Result<Self> {
        if Handle::try_current().is_ok() {
            return Self::start(1);
        }
        Self::build(Builder::new_current_thread().enable_time().event_interval(1))
    }

    fn build(builder: &mut Builder) -> Result<Self> {
        let runtime = builder.thread_stack_size(STACK_BYTES).build();
        Ok(Self(Some(runtime.map_err(|error| Error::Execution(format!("cannot start threads: {error}")))?)))
    }

    /// Runs `task` on these threads and waits for it.
    pub fn run<T: Send + 'static>(
        &self,
        monitor: &Monitor,
        task: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        let runtime = self.0.as_ref().ok_or_else(broke_off)?;
        if runtime.handle().runtime_flavor() == RuntimeFlavor::CurrentThread {
            let mut task = runtime.spawn(task);
            return runtime.block_on(async {
                loop {
                    match tokio::time::timeout(PATIENCE, &mut task).await {
                        Ok(outcome) => return outcome.map_err(|_| broke_off())?,
                        Err(_) => monitor.check()?,
                    }
                }
            });
        }
        let (sender, receiver) = mpsc::channel();
        runtime.spawn(async move { sender.send(task.await) });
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
        if Handle::try_current().is_ok() {
            let _ = std::thread::spawn(stop).join();
        } else {
            stop();
        }
    }
}
