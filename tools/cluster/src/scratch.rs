//! The folder of an executor's shuffled rows.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use tempfile::TempDir;

const PREFIX: &str = "skep-executor-";

/// Locked for as long as its executor lives, and removed when that ends or, if it is killed, when the next starts.
pub(crate) struct Scratch {
    folder: TempDir,
    _lock: File,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        for entry in fs::read_dir(std::env::temp_dir())?.flatten() {
            let is_ours = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes());
            // An empty one may be so new that it is not locked yet.
            let is_used = || fs::read_dir(entry.path()).is_ok_and(|mut inside| inside.next().is_some());
            if is_ours && is_used() && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
                // It may be another user's.
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir()?;
        let lock = File::open(folder.path())?;
        lock.lock()?;
        Ok(Self { folder, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}
