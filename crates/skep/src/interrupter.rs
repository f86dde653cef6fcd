//! Stopping a statement from another thread, and watching it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use skep_engine::Monitor;
use skep_engine::cluster::Placement;

use crate::{ErrorKind, Notice, Result};

/// Stops a session's statement, and shows how far it has read.
#[derive(Clone, Debug, Default)]
pub struct Interrupter {
    requested: Arc<AtomicBool>,
    pub(crate) monitor: Arc<Monitor>,
}

impl Interrupter {
    /// Makes the running statement, or else the next, fail with [`ErrorKind::Interrupted`] and leave nothing behind.
    /// Those after it fail too, until [`Interrupter::clear`].
    pub fn interrupt(&self) {
        self.requested.store(true, SeqCst);
        self.monitor.cancel();
    }

    /// Whether an interruption has been asked for.
    pub fn is_interrupted(&self) -> bool {
        self.requested.load(SeqCst)
    }

    /// Lets statements run again.
    pub fn clear(&self) {
        self.requested.store(false, SeqCst);
    }

    /// The bytes that the running statement has read, and all that it is to read.
    pub fn progress(&self) -> (u64, u64) {
        self.monitor.progress()
    }

    pub(crate) fn take_script_errors(&self) -> String {
        self.monitor.take_script_errors()
    }

    /// Where the queries since the last call ran, if there is a cluster.
    pub(crate) fn take_placements(&self) -> Vec<Notice> {
        let notice = |placement| match placement {
            Placement::Cluster(work) => Notice::Distributed(work),
            Placement::Here(reason) => Notice::Warning(format!("a query ran here and not on the cluster: {reason}")),
        };
        self.monitor.take_placements().into_iter().map(notice).collect()
    }

    /// Readies the monitor for a statement, without losing an interruption that comes meanwhile.
    pub(crate) fn begin(&self) -> Result<()> {
        self.monitor.reset();
        self.check()
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_interrupted() { Err(ErrorKind::Interrupted.into()) } else { Ok(()) }
    }
}
