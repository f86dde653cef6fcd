//! Syncs large files while they grow. Write-back alone leaves them in the device's cache, and the commit would wait
//! for all of that to be flushed.

use std::fs::File;
use std::panic::resume_unwind;
use std::thread::{Builder, JoinHandle};

use parking_lot::Mutex;

use super::site::Site;
use crate::disk::start_write_back;
use crate::error::Result;

/// At most one sync runs at a time, which flushes the device for all files.
#[derive(Debug, Default)]
pub(super) struct EarlySync(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    running: Option<JoinHandle<Result<()>>>,
    /// The system reports a failed write only once, so the commit's own sync would succeed.
    failure: Option<crate::Error>,
}

impl State {
    fn wait(&mut self) {
        let outcome = self.running.take().map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic)));
        self.failure = self.failure.take().or(outcome.and_then(Result::err));
    }
}

impl EarlySync {
    /// Sends what `file` has gained on its way to the device.
    pub fn start(&self, site: &Site, file: File) {
        start_write_back(&file);
        let mut state = self.0.lock();
        if state.running.as_ref().is_none_or(JoinHandle::is_finished) {
            state.wait();
            let Site { disk, root } = site.clone();
            // Without a thread, only the head start is lost.
            state.running = Builder::new().spawn(move || disk.sync_file(&file, &root)).ok();
        }
    }

    /// Fails if any of the syncs did. No file is durable before this has succeeded.
    pub fn finish(&self) -> Result<()> {
        let mut state = self.0.lock();
        state.wait();
        state.failure.take().map_or(Ok(()), Err)
    }
}
