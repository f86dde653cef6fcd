//! A site is a target's root folder, with the lock, the intent and the stages in its `_skep/`.
//!
//! Writers hold `_skep/lock` exclusively while they publish, and readers share it while they list. For as long as a
//! reader may open files it also holds a *lease*: a shared lock on the root folder, which needs no right to write.
//! Whoever takes the lock first settles the intent that a dead process may have left.
//!
//! A site in a bucket keeps the same promises by other means, which are in [`bucket`].

use std::fs::{self, OpenOptions};
use std::io::ErrorKind;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use skep_store::{if_present, is_remote};

use super::lock::{Access, Lock, this_process};
use super::stage::Stage;
use super::tidy;
use super::{bucket, journal};
use crate::disk::{Disk, Operation, leads_to, resolve};
use crate::error::{Context, Error, Result};

/// The folder of skep's own files in a target.
pub(crate) const STATE: &str = "_skep";
pub(super) const LOCK: &str = "lock";

/// How often a path is tried again that vanished because another process was tidying or exchanging it.
pub(super) const RETRIES: usize = 100;

#[derive(Clone, Debug)]
pub(crate) struct Site {
    /// Free of links, so that all names for a folder lead to one site.
    pub root: PathBuf,
    pub disk: Disk,
}

/// Keeps the files that a reader has listed from being deleted.
#[derive(Debug)]
pub(crate) enum Lease {
    Folder(Site, Option<Lock>),
    Bucket { _held: Option<bucket::Lease> },
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Self::Folder(site, lock) = self {
            *lock = None;
            site.tidy_if_needed();
        }
    }
}

/// The exclusive lock of a site.
#[derive(Debug)]
pub(crate) struct WriteLock(Lock);

impl WriteLock {
    /// Names this process to those that wait, which is worth its cost before work that may take long.
    fn sign(&self) {
        // The name is a courtesy, and a full disk must not stop us from clearing up.
        let (file, name) = (&self.0.0, this_process());
        let _ = file.write_all_at(name.as_bytes(), 0).and_then(|()| file.set_len(name.len() as u64));
    }
}

impl Drop for WriteLock {
    fn drop(&mut self) {
        // The name may also be that of a process that died.
        if self.0.0.metadata().is_ok_and(|file| file.len() > 0) {
            let _ = self.0.0.set_len(0);
        }
    }
}

impl Site {
    pub fn new(root: &Path, disk: &Disk) -> Result<Self> {
        Ok(Self { root: resolve(root)?, disk: disk.clone() })
    }

    pub fn state(&self) -> PathBuf {
        self.root.join(STATE)
    }

    fn lock_path(&self) -> PathBuf {
        self.state().join(LOCK)
    }

    /// Waits for the exclusive lock, creating the folders if need be.
    pub fn lock(&self) -> Result<WriteLock> {
        loop {
            let lock = self.open_lock()?;
            self.wait_for(&lock, Access::Exclusive)?;
            if let Some(held) = self.enter(lock)? {
                return Ok(held);
            }
        }
    }

    pub fn try_lock(&self) -> Result<Option<WriteLock>> {
        let lock = self.open_lock()?;
        if lock.try_take(Access::Exclusive, &self.root)? { self.enter(lock) } else { Ok(None) }
    }

    fn open_lock(&self) -> Result<Lock> {
        let path = self.lock_path();
        let open = || {
            self.disk.create_folders(&self.state())?;
            let open = || OpenOptions::new().read(true).write(true).create(true).truncate(false).open(&path);
            self.disk.run(Operation::Write, &path, open).map(Lock)
        };
        for _ in 0..RETRIES {
            match open() {
                Err(Error::Io { source, .. }) if is_transient(&source) => std::thread::yield_now(),
                opened => return opened,
            }
        }
        open()
    }

    fn wait_for(&self, lock: &Lock, access: Access) -> Result<()> {
        let writer = || fs::read_to_string(self.lock_path()).ok().filter(|name| !name.is_empty());
        lock.take(access, &self.disk, &self.root, || writer().unwrap_or_else(|| "another job".into()))
    }

    /// `None` if the last holder removed the lock file while we waited on it.
    fn enter(&self, lock: Lock) -> Result<Option<WriteLock>> {
        if !leads_to(&self.lock_path(), &lock.0) {
            return Ok(None);
        }
        let held = WriteLock(lock);
        if journal::is_pending(self) {
            held.sign();
            journal::recover(self)?;
        }
        Ok(Some(held))
    }

    /// Runs `look` while no commit is under way, and leases the files that it sees. It may run more than once.
    pub fn read<T: PartialEq, E: From<Error>>(&self, mut look: impl FnMut() -> Result<T, E>) -> Result<(T, Lease), E> {
        if is_remote(&self.root) {
            let lease = Lease::Bucket { _held: bucket::Lease::take(self) };
            return Ok((bucket::read(self, look)?, lease));
        }
        loop {
            let lease = Lock::open(&self.root)?;
            if let Some(lease) = &lease {
                lease.take(Access::Shared, &self.disk, &self.root, || "another program".into())?;
            }
            let lock = self.share()?;
            let seen = look();
            // Nobody removes the lock file of a leased site, so if there is still none, no commit has begun.
            let undisturbed = lock.is_some() || !self.lock_path().exists();
            if undisturbed && lease.as_ref().map_or(!self.root.exists(), |lease| leads_to(&self.root, &lease.0)) {
                let lease = Lease::Folder(self.clone(), lease);
                // Ending the lease may take the lock.
                drop(lock);
                return Ok((seen?, lease));
            }
        }
    }

    /// Waits until the site is settled, and keeps it so. `None` if it has no lock file, or is in a bucket.
    pub fn share(&self) -> Result<Option<Lock>> {
        if is_remote(&self.root) {
            return bucket::settle(self).map(|()| None);
        }
        while let Some(lock) = self.share_as_it_is()? {
            if !journal::is_pending(self) {
                return Ok(Some(lock));
            }
            if !self.is_writable() {
                return journal::check_readable(self).map(|()| Some(lock));
            }
            drop(lock);
            self.tidy()?;
        }
        Ok(None)
    }

    /// The same, but leaves an interrupted commit alone.
    pub fn share_as_it_is(&self) -> Result<Option<Lock>> {
        let path = self.lock_path();
        for attempt in 0.. {
            let lock = match fs::File::open(&path) {
                Err(error) if is_loop(&error) && attempt < RETRIES => continue,
                opened => if_present(opened).context("open", &path)?.map(Lock),
            };
            let Some(lock) = lock else { break };
            self.wait_for(&lock, Access::Shared)?;
            if leads_to(&path, &lock.0) {
                return Ok(Some(lock));
            }
        }
        Ok(None)
    }

    fn is_writable(&self) -> bool {
        rustix::fs::access(self.lock_path(), rustix::fs::Access::WRITE_OK).is_ok()
    }

    /// Settles an interrupted commit, and removes what nobody needs any more.
    pub fn tidy(&self) -> Result<()> {
        let bulky = tidy::run(self, &self.lock()?);
        bulky.remove(self);
        Ok(())
    }

    fn needs_tidying(&self) -> bool {
        tidy::is_needed(self).unwrap_or(false)
    }

    pub fn tidy_if_needed(&self) {
        if is_remote(&self.root) {
            bucket::tidy_if_needed(self);
        } else if self.needs_tidying() {
            let _ = self.tidy();
        }
    }

    /// Tidies, unless the transaction is known to be running.
    pub fn tidy_after(&self, transaction: &str) {
        let stage = Stage::path_in(self, transaction);
        if is_remote(&self.root) || matches!(Lock::is_refused(&stage, Access::Shared), Ok(false)) {
            self.tidy_if_needed();
        }
    }

    /// Whether it is certain that the transaction has left nothing here.
    pub fn is_clear_of(&self, transaction: &str) -> bool {
        let stage = Stage::path_in(self, transaction);
        if is_remote(&self.root) {
            return self.disk.object(&stage).is_ok_and(|stage| matches!(stage.has_keys(), Ok(false)));
        }
        !stage.exists() && !self.needs_tidying()
    }
}

fn is_transient(error: &std::io::Error) -> bool {
    error.kind() == ErrorKind::NotFound || is_loop(error)
}

/// While a root is being exchanged, `_skep` is for a moment a link that changes places with its target.
fn is_loop(error: &std::io::Error) -> bool {
    error.raw_os_error() == Some(libc::ELOOP)
}

/// Locks several sites for a commit. No lock is held while waiting for another, so nobody can deadlock with us.
pub(crate) fn lock_all(sites: &[&Site]) -> Result<Vec<WriteLock>> {
    let mut busy = 0;
    'again: loop {
        let Some(first) = sites.get(busy) else { return Ok(Vec::new()) };
        let mut locks = vec![first.lock()?];
        for index in (0..sites.len()).filter(|&index| index != busy).collect::<Vec<_>>() {
            match sites[index].try_lock()? {
                Some(lock) => locks.push(lock),
                None => {
                    busy = index;
                    continue 'again;
                }
            }
        }
        locks.iter().for_each(WriteLock::sign);
        return Ok(locks);
    }
}
