//! The memory and the disk that operators may use.
//!
//! Half of the budget holds rows between an operator's input and its output. The rest is working space, of which
//! each thread has a few shares.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// Below this, spilling costs more memory than it frees.
const SMALLEST_SHARE: usize = 16 << 10;

/// A memory budget, and a folder for what exceeds it. Operators that run at the same time share one.
#[derive(Debug)]
pub struct Resources {
    memory: usize,
    threads: usize,
    spill_folder: PathBuf,
    reserved: Arc<AtomicUsize>,
    spilled: AtomicU64,
}

impl Resources {
    /// `memory` bytes for all of `threads`. Files in `spill_folder` have no name, so none outlives the process.
    pub fn new(memory: usize, threads: usize, spill_folder: PathBuf) -> Arc<Self> {
        Arc::new(Self { memory, threads: threads.max(1), spill_folder, reserved: Arc::default(), spilled: 0.into() })
    }

    /// The same budget, with a count of spilled bytes of its own.
    pub fn counted_apart(&self) -> Arc<Self> {
        let (spill_folder, reserved) = (self.spill_folder.clone(), Arc::clone(&self.reserved));
        Arc::new(Self { spill_folder, reserved, spilled: 0.into(), ..*self })
    }

    /// How many bytes have gone to disk.
    pub fn spilled_bytes(&self) -> u64 {
        self.spilled.load(Relaxed)
    }

    pub(crate) fn count_spilled(&self, bytes: u64) {
        self.spilled.fetch_add(bytes, Relaxed);
    }

    pub(crate) fn spill_folder(&self) -> &Path {
        &self.spill_folder
    }

    pub(crate) fn threads(&self) -> usize {
        self.threads
    }

    /// The size of the largest table or partition that a thread should work on.
    pub(crate) fn share(&self) -> usize {
        (self.memory / 8 / self.threads).max(SMALLEST_SHARE)
    }

    /// The shares of all threads together.
    pub(crate) fn joint_share(&self) -> usize {
        self.share().saturating_mul(self.threads)
    }

    /// Whether rows that are only waiting should go to disk.
    pub(crate) fn is_short(&self) -> bool {
        self.reserved.load(Relaxed) > self.memory / 2
    }

    pub(crate) fn reserve(self: &Arc<Self>, bytes: usize) -> Reservation {
        self.reserved.fetch_add(bytes, Relaxed);
        Reservation { resources: Arc::clone(self), bytes }
    }
}

/// Counts against the budget until it is dropped.
pub(crate) struct Reservation {
    resources: Arc<Resources>,
    bytes: usize,
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn resize(&mut self, bytes: usize) {
        if bytes != self.bytes {
            self.resources.reserved.fetch_add(bytes.wrapping_sub(self.bytes), Relaxed);
            self.bytes = bytes;
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.resize(0);
    }
}
