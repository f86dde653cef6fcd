//! Advisory locks on files and folders. The kernel releases them when a process dies, so none is ever left behind.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use skep_store::if_present;

use crate::disk::Disk;
use crate::error::{Context, Result};

/// How long a wait lasts before the observer hears of it.
pub(super) const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Shared,
    Exclusive,
}

/// An open file or folder, which is unlocked when this is dropped.
#[derive(Debug)]
pub(crate) struct Lock(pub File);

impl Lock {
    /// Opens `path` for locking, if it exists.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        Ok(if_present(File::open(path)).context("open", path)?.map(Self))
    }

    /// Whether somebody holds a lock on `path` that excludes this access.
    pub fn is_refused(path: &Path, access: Access) -> Result<bool> {
        Self::open(path)?.map_or(Ok(false), |lock| Ok(!lock.try_take(access, path)?))
    }

    pub fn try_take(&self, access: Access, path: &Path) -> Result<bool> {
        match if access == Access::Shared { self.0.try_lock_shared() } else { self.0.try_lock() } {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(error).context("lock", path),
        }
    }

    /// Waits for the lock, and reports who holds `folder` if that takes long.
    pub fn take(&self, access: Access, disk: &Disk, folder: &Path, holder: impl Fn() -> String) -> Result<()> {
        let start = Instant::now();
        while start.elapsed() < PATIENCE {
            if self.try_take(access, folder)? {
                return Ok(());
            }
            std::thread::sleep((start.elapsed() / 8).clamp(Duration::from_micros(200), Duration::from_millis(5)));
        }
        if let Some(observer) = &disk.observer {
            observer.waiting(folder, &holder());
        }
        if access == Access::Shared { self.0.lock_shared() } else { self.0.lock() }.context("lock", folder)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child between fork and exec shares the descriptor.
        let _ = self.0.unlock();
    }
}

/// How this process names itself to those that wait for it. Its arguments may hold secrets, and are left out.
pub(crate) fn this_process() -> String {
    format!("process {} on {}", std::process::id(), rustix::system::uname().nodename().to_string_lossy())
}

/// What lets another process on the same machine see that this one has died. Only Linux tells enough.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Process {
    /// The host, its boot and the namespace, within which the number means something.
    machine: String,
    number: i32,
    /// Tells it from a later one with the same number.
    start: String,
}

impl Process {
    pub fn this() -> Option<Self> {
        let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
        let (host, namespace) = (rustix::system::uname(), std::fs::read_link("/proc/self/ns/pid").ok()?);
        let machine = format!("{} {} {}", host.nodename().to_string_lossy(), boot.trim(), namespace.display());
        let number = rustix::process::getpid().as_raw_nonzero().get();
        Some(Self { machine, number, start: Self::status(number)?.1 })
    }

    /// Its state and its start.
    fn status(number: i32) -> Option<(String, String)> {
        let status = std::fs::read_to_string(format!("/proc/{number}/stat")).ok()?;
        let mut fields = status.rsplit_once(')')?.1.split_whitespace();
        Some((fields.next()?.into(), fields.nth(18)?.into()))
    }

    pub fn is_this(&self) -> bool {
        Self::this().as_ref() == Some(self)
    }

    pub fn is_known_dead(&self) -> bool {
        let number = rustix::process::Pid::from_raw(self.number.max(0));
        let Some(number) = number.filter(|_| Self::this().is_some_and(|this| this.machine == self.machine)) else {
            return false;
        };
        // `/proc` may hide the processes of other users.
        rustix::process::test_kill_process(number) == Err(rustix::io::Errno::SRCH)
            || Self::status(self.number).is_some_and(|(state, start)| state == "Z" || start != self.start)
    }
}
