//! The one thin layer through which this crate changes the file system, so that a test can fail any single step.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{CWD, RenameFlags};
use skep_store::{Identity, Object, Stores, if_present, is_remote};
use skep_types::on_threads;

use crate::error::{Context, Error, Result};

/// Hears of what the warehouse is doing.
pub trait Observer: Send + Sync {
    /// This process has waited a second for `holder` to release `folder`, and goes on waiting.
    fn waiting(&self, _folder: &Path, _holder: &str) {}

    /// A statement has happened, but `error` kept it from finishing its work in `folder`, which is in a bucket. The next
    /// skep to use that folder finishes it. Until then other engines may see old files, or old and new ones.
    fn unfinished(&self, _folder: &Path, _error: &Error) {}

    /// Called before every change on a local disk. An error is taken as that operation's own failure.
    fn before(&self, _operation: Operation, _path: &Path) -> io::Result<()> {
        Ok(())
    }
}

/// A kind of change on disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Creating a folder.
    Create,
    /// Creating a file or adding to it.
    Write,
    /// Forcing a file or folder to the device.
    Sync,
    /// Renaming a file or folder.
    Rename,
    /// Swapping two names atomically.
    Exchange,
    /// Making a hard or symbolic link.
    Link,
    /// Removing a file or an empty folder.
    Remove,
    /// Committing a change to the catalog.
    Record,
}

impl Operation {
    fn verb(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Write | Self::Record => "write",
            Self::Sync => "sync",
            Self::Rename => "move",
            Self::Exchange => "exchange",
            Self::Link => "link",
            Self::Remove => "remove",
        }
    }
}

/// From this many files on, one sync of the whole file system is quicker than one for each.
pub(crate) const MANY_SYNCS: usize = 128;
/// Syncs mostly wait, and those that wait together share the flushes of the journal and of the device.
const SYNC_THREADS: usize = 8;

#[derive(Clone, Default)]
pub(crate) struct Disk {
    pub observer: Option<Arc<dyn Observer>>,
    pub stores: Stores,
    /// The folder of the catalog, if this process has one.
    pub warehouse: Option<Arc<Path>>,
}

impl fmt::Debug for Disk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Disk")
    }
}

impl Disk {
    pub fn unobserved(stores: &Stores) -> Self {
        Self { observer: None, stores: stores.clone(), warehouse: None }
    }

    pub fn object(&self, path: &Path) -> Result<Object> {
        self.stores.object(path).context("reach", path)
    }

    /// The sorted names in a folder, or none if it is missing.
    pub fn names_in(&self, folder: &Path) -> Result<Vec<OsString>> {
        let tree = self.stores.tree();
        // A listing of just this folder would, on some servers, show folders that have been emptied.
        tree.preload(folder).and_then(|()| tree.names(folder)).context("list", folder)
    }

    pub fn run<T>(&self, operation: Operation, path: &Path, act: impl FnOnce() -> io::Result<T>) -> Result<T> {
        let allowed = self.observer.as_ref().map_or(Ok(()), |observer| observer.before(operation, path));
        allowed.and_then(|()| act()).context(operation.verb(), path)
    }

    /// Creates a folder unless it exists.
    pub fn create_folder(&self, path: &Path) -> Result<()> {
        self.run(Operation::Create, path, || tolerate(ErrorKind::AlreadyExists, fs::create_dir(path)))
    }

    /// Creates a folder and its missing ancestors.
    pub fn create_folders(&self, path: &Path) -> Result<()> {
        if is_remote(path) {
            return self.stores.create_folders(path).context("create", path);
        }
        missing_folders(path).into_iter().try_for_each(|folder| self.create_folder(folder))
    }

    pub fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        self.run(Operation::Write, path, || File::create(path)?.write_all(bytes))
    }

    /// Copies a file's bytes, but not its permissions.
    pub fn copy(&self, from: &Path, identity: &Identity, to: &mut File) -> Result<()> {
        if is_remote(from) {
            let copied = self.stores.reopen(from, identity).and_then(|mut source| io::copy(&mut source, to));
            return copied.map(drop).context("copy", from);
        }
        let mut source = File::open(from).context("read", from)?;
        self.run(Operation::Write, from, || io::copy(&mut source, to).map(drop))
    }

    /// Syncs those of `paths` that exist, in any order. They lie on one file system.
    pub fn sync(&self, paths: &BTreeSet<PathBuf>) -> Result<()> {
        if paths.len() >= MANY_SYNCS
            && let Some((file, path)) = paths.iter().find_map(|path| Some((File::open(path).ok()?, path)))
            && self.sync_file_system(&file, path)?
        {
            return Ok(());
        }
        // To sync a new file may write its folders too, which then cost little.
        let paths = Vec::from_iter(paths.iter().rev());
        together(&paths, |path| match if_present(File::open(path)) {
            // A folder above the target may be ours to enter but not to read.
            Err(error) if error.kind() == ErrorKind::PermissionDenied && path.is_dir() => Ok(()),
            opened => opened.context("open", path)?.map_or(Ok(()), |file| self.sync_file(&file, path)),
        })
    }

    pub fn sync_file(&self, file: &File, path: &Path) -> Result<()> {
        // Some network file systems cannot sync a folder, and have no need to.
        self.run(Operation::Sync, path, || tolerate(ErrorKind::InvalidInput, file.sync_all()))
    }

    /// Syncs all of the file system that `file` is on, if the system has a call for that.
    #[cfg(target_os = "linux")]
    pub fn sync_file_system(&self, file: &File, path: &Path) -> Result<bool> {
        self.run(Operation::Sync, path, || Ok(rustix::fs::syncfs(file)?)).map(|()| true)
    }

    #[cfg(not(target_os = "linux"))]
    pub fn sync_file_system(&self, _: &File, _: &Path) -> Result<bool> {
        Ok(false)
    }

    /// Renames, but never over something else.
    pub fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        if inspect(to)?.is_some() {
            return Err(io::Error::from(ErrorKind::AlreadyExists)).context("move a file to", to);
        }
        self.run(Operation::Rename, from, || fs::rename(from, to))
    }

    pub fn exchange(&self, a: &Path, b: &Path) -> Result<()> {
        self.run(Operation::Exchange, b, || Ok(rustix::fs::renameat_with(CWD, a, CWD, b, RenameFlags::EXCHANGE)?))
    }

    pub fn symlink(&self, target: &Path, link: &Path) -> Result<()> {
        self.run(Operation::Link, link, || std::os::unix::fs::symlink(target, link))
    }

    pub fn remove_file(&self, path: &Path) -> Result<()> {
        if is_remote(path) {
            return self.stores.delete_objects(&[path.into()]).context("remove", path);
        }
        self.run(Operation::Remove, path, || tolerate(ErrorKind::NotFound, fs::remove_file(path)))
    }

    /// Removes a folder if it is there and empty.
    pub fn remove_if_empty(&self, path: &Path) -> Result<()> {
        self.run(Operation::Remove, path, || {
            tolerate(ErrorKind::NotFound, tolerate(ErrorKind::DirectoryNotEmpty, self.stores.remove_folder(path)))
        })
    }

    /// Removes a file or a folder with all that is in it. Symbolic links are not followed.
    pub fn remove_tree(&self, path: &Path) -> Result<()> {
        if !inspect(path)?.is_some_and(|found| found.is_dir()) {
            return self.remove_file(path);
        }
        self.names_in(path)?.iter().try_for_each(|name| self.remove_tree(&path.join(name)))?;
        self.remove_if_empty(path)
    }
}

/// Makes several syncs at once. A thread is worth starting for two of them.
pub(crate) fn together<T: Sync>(items: &[T], sync: impl Fn(&T) -> Result<()> + Sync) -> Result<()> {
    on_threads(items.len(), items.len().div_ceil(2).min(SYNC_THREADS), |index| sync(&items[index])).map(drop)
}

fn tolerate(kind: ErrorKind, result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == kind { Ok(()) } else { Err(error) })
}

/// What is at `path` itself, without following a link there.
pub(crate) fn inspect(path: &Path) -> Result<Option<Metadata>> {
    if_present(fs::symlink_metadata(path)).context("inspect", path)
}

pub(crate) fn inode_at(path: &Path) -> Result<Option<u64>> {
    Ok(inspect(path)?.map(|found| found.ino()))
}

/// Whether `path` still leads to the open `file`.
pub(crate) fn leads_to(path: &Path, file: &File) -> bool {
    matches!((fs::metadata(path), file.metadata()), (Ok(a), Ok(b)) if (a.dev(), a.ino()) == (b.dev(), b.ino()))
}

/// Those of `path` and its ancestors that do not exist, outermost first.
pub(crate) fn missing_folders(path: &Path) -> Vec<&Path> {
    let mut missing: Vec<_> = path.ancestors().take_while(|folder| !folder.exists()).collect();
    missing.reverse();
    missing
}

/// The absolute path with every link, `.` and `..` resolved, whether or not its end exists.
pub(crate) fn resolve(path: &Path) -> Result<PathBuf> {
    if is_remote(path) {
        return Stores::real_path(path).context("find", path);
    }
    let absolute = std::path::absolute(path).context("find", path)?;
    if let Ok(real) = absolute.canonicalize() {
        return Ok(real);
    }
    let mut resolved = PathBuf::new();
    for part in absolute.components() {
        if part == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(part);
            resolved = resolved.canonicalize().unwrap_or(resolved);
        }
    }
    Ok(resolved)
}

/// Asks the kernel to start writing a file out now, so that the sync at the commit has little left to wait for.
#[cfg(target_os = "linux")]
pub(crate) fn start_write_back(file: &File) {
    use std::os::fd::AsRawFd;
    // SAFETY: the call takes no pointers, and the descriptor is open. A failure only loses the head start.
    unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn start_write_back(_: &File) {}
