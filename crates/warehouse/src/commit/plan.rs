//! Turns the changes to one site into steps, by looking at what is there. The caller holds the lock.

use std::collections::{BTreeSet, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use skep_store::is_hidden;

use super::journal::{Intent, Step, VERSION};
use super::json::AnyPath;
use super::site::STATE;
use super::stage::Stage;
use super::tidy::{OLD_FILE, OLD_FOLDER};
use super::{Action, Change, NewFile, SOURCES};
use crate::disk::{inspect, missing_folders};
use crate::error::{Context, Result};

pub(super) struct Planner<'a> {
    stage: &'a Stage,
    transaction: &'a str,
    /// Whether to count on the file system to exchange folders.
    exchange: bool,
    steps: Vec<Step>,
    /// The folders to sync.
    touched: BTreeSet<PathBuf>,
    /// The paths that earlier steps will have filled.
    planned: HashSet<PathBuf>,
}

impl<'a> Planner<'a> {
    pub fn new(stage: &'a Stage, transaction: &'a str, exchange: bool) -> Self {
        // Even a stage that the steps only take from: after a loss of power, what left it must not be there still.
        let touched = BTreeSet::from([stage.path.clone()]);
        let (steps, planned) = Default::default();
        Self { stage, transaction, exchange, steps, touched, planned }
    }

    pub fn finish(self, catalog: Option<&Path>) -> Result<Intent> {
        Ok(Intent {
            version: VERSION,
            transaction: self.transaction.into(),
            stage_inode: metadata(&self.stage.path)?.ino(),
            catalog: catalog.map(|path| AnyPath(path.into())),
            folders: self.touched.iter().map(|folder| self.relative(folder)).collect(),
            steps: self.steps,
        })
    }

    pub fn plan(&mut self, Change { path, action, .. }: &Change) -> Result<()> {
        let is_root = *path == self.stage.site.root;
        let is_file = matches!(action, Action::Put(_) | Action::Delete);
        self.touched
            .extend(path.ancestors().take(if is_root { 1 } else { 2 }).skip(is_file.into()).map(Path::to_owned));
        match (action, inspect(path)?) {
            (Action::Add(files) | Action::Replace(files), None) => self.create(path, files),
            (Action::Add(files), Some(_)) => self.add(path, files, false),
            (Action::Replace(files), Some(old)) => self.replace(path, &old, files),
            (Action::Remove, Some(_)) if is_root => self.empty_root(),
            (Action::Remove | Action::Delete, Some(_)) => self.displace(path, path),
            (Action::MoveTo(to), Some(old)) => {
                self.create_parents(to);
                self.push_move(path, to, old.ino());
                Ok(())
            }
            (Action::Remove | Action::Delete | Action::MoveTo(_), None) => Ok(()),
            (Action::Put(staged), old) => {
                old.map_or(Ok(()), |_| self.displace(path, path))?;
                self.move_existing(&self.stage.path_of(*staged), path)
            }
        }
    }

    /// A new folder appears with all its files at once.
    fn create(&mut self, folder: &Path, files: &[NewFile]) -> Result<()> {
        if self.planned.contains(folder) {
            return self.add(folder, files, false);
        }
        let built = self.build(files)?;
        self.create_parents(folder);
        self.move_existing(&built, folder)
    }

    /// Moves files into a folder. `emptied` says that the files now in it will be gone by then.
    fn add(&mut self, folder: &Path, files: &[NewFile], emptied: bool) -> Result<()> {
        for file in files {
            let is_taken = |path: &Path| Ok(self.planned.contains(path) || !emptied && inspect(path)?.is_some());
            let path = free_name(folder, &file.name, is_taken)?;
            self.move_existing(&self.stage.path_of(file.staged), &path)?;
        }
        Ok(())
    }

    fn replace(&mut self, folder: &Path, old: &Metadata, files: &[NewFile]) -> Result<()> {
        let names = if old.is_dir() { self.stage.site.disk.names_in(folder)? } else { Vec::new() };
        let (kept, replaced): (Vec<_>, Vec<_>) = names.into_iter().partition(|name| survives_overwrite(name));
        let is_root = folder == self.stage.site.root;
        // One file's arrival or departure is atomic as it is.
        let single = old.is_dir() && replaced.len() + files.len() <= 1;
        if single || is_root && !(self.exchange && can_exchange_root(folder, old)) {
            replaced.iter().try_for_each(|name| self.displace(&folder.join(name), &folder.join(name)))?;
            return self.add(folder, files, true);
        }
        let built = self.build(files)?;
        if old.is_dir() {
            inherit_access(&built, old);
        }
        let aside = self.swap(folder, old, &built)?;
        for name in kept.iter().filter(|name| !is_root || *name != STATE) {
            let (from, to) = (self.relative(&aside.join(name)), self.relative(&folder.join(name)));
            self.steps.push(Step::Keep { from, to, inode: old.ino() });
        }
        replaced.iter().try_for_each(|name| self.disguise(&folder.join(name), &aside.join(name)))
    }

    /// Puts `built` in the place of `folder`, and returns where the old one then is.
    fn swap(&mut self, folder: &Path, old: &Metadata, built: &Path) -> Result<PathBuf> {
        let inode = old.ino();
        let aside = self.fresh_folder_name();
        if folder == self.stage.site.root {
            // A folder cannot change places with one inside it, so the new one first steps out beside it.
            let name = format!(".skep-{}", self.transaction);
            let beside = folder.with_file_name(&name);
            self.stage.site.disk.symlink(&Path::new("..").join(name).join(STATE), &built.join(STATE))?;
            self.move_existing(built, &beside)?;
            self.steps.push(Step::ExchangeRoot { new: self.relative(&beside), inode });
            self.push_move(&beside, &aside, inode);
            self.touched.extend(folder.parent().map(Path::to_owned));
        } else if self.exchange {
            self.steps.push(Step::Exchange { new: self.relative(built), old: self.relative(folder), inode });
            return Ok(built.into());
        } else {
            self.push_move(folder, &aside, inode);
            self.move_existing(built, folder)?;
        }
        Ok(aside)
    }

    fn empty_root(&mut self) -> Result<()> {
        let site = &self.stage.site;
        let entries =
            site.disk.names_in(&site.root)?.into_iter().filter(|name| name != STATE).map(|name| site.root.join(name));
        let sources = Some(site.state().join(SOURCES)).filter(|path| path.exists());
        entries.chain(sources).try_for_each(|path| self.displace(&path, &path))
    }

    /// Moves what is `now` at one path, and will `then` be at another, into the stage.
    fn displace(&mut self, now: &Path, then: &Path) -> Result<()> {
        let found = metadata(now)?;
        if !found.is_dir() {
            // Readers know a file by the inode that its name leads to.
            let inode = fs::metadata(now).map_or(found.ino(), |target| target.ino());
            let mut aside = self.stage.path.join(format!("{OLD_FILE}{inode}"));
            if self.planned.contains(&aside) {
                aside.as_mut_os_string().push(format!("-{}", self.steps.len()));
            }
            self.push_move(then, &aside, found.ino());
            return Ok(());
        }
        let aside = self.fresh_folder_name();
        self.push_move(then, &aside, found.ino());
        self.disguise(now, &aside)
    }

    /// Takes the names from displaced files at once, so that a glob over the target does not find their rows twice.
    fn disguise(&mut self, now: &Path, then: &Path) -> Result<()> {
        if !metadata(now)?.is_dir() {
            return self.displace(now, then);
        }
        self.stage.site.disk.names_in(now)?.iter().try_for_each(|name| self.disguise(&now.join(name), &then.join(name)))
    }

    /// Makes a folder in the stage, which the steps fill only just before it is needed.
    fn build(&mut self, files: &[NewFile]) -> Result<PathBuf> {
        let built = self.fresh_folder_name();
        self.stage.site.disk.create_folder(&built)?;
        self.add(&built, files, true).map(|()| built)
    }

    fn fresh_folder_name(&self) -> PathBuf {
        let mut name = OsString::from(OLD_FOLDER);
        name.extend(self.stage.path_of(self.stage.allocate()).file_name());
        self.stage.path.join(name)
    }

    fn create_parents(&mut self, path: &Path) {
        for folder in path.parent().map(missing_folders).unwrap_or_default() {
            if self.planned.insert(folder.into()) {
                self.steps.push(Step::Create(self.relative(folder)));
                self.touched.extend(folder.parent().map(Path::to_owned));
            }
        }
        self.touched.extend(path.parent().map(Path::to_owned));
    }

    fn move_existing(&mut self, from: &Path, to: &Path) -> Result<()> {
        self.push_move(from, to, metadata(from)?.ino());
        Ok(())
    }

    fn push_move(&mut self, from: &Path, to: &Path, inode: u64) {
        self.planned.insert(to.into());

        self.steps.push(Step::Move { from: self.relative(from), to: self.relative(to), inode });
    }

    fn relative(&self, path: &Path) -> AnyPath {
        let root = &self.stage.site.root;
        let beside = || Some(Path::new("..").join(path.strip_prefix(root.parent()?).ok()?));
        AnyPath(path.strip_prefix(root).map(Path::to_owned).ok().or_else(beside).unwrap_or_else(|| path.into()))
    }
}

fn metadata(path: &Path) -> Result<Metadata> {
    fs::symlink_metadata(path).context("inspect", path)
}

/// Hidden entries are not data, and stay, unless they describe the files that go.
pub(super) fn survives_overwrite(name: &OsStr) -> bool {
    is_hidden(name) && name != "_metadata" && name != "_common_metadata" && !name.as_encoded_bytes().ends_with(b".crc")
}

/// A root keeps its identity if it is a mount point, our working folder, somebody else's, or in a closed folder.
fn can_exchange_root(root: &Path, found: &Metadata) -> bool {
    let Some(parent) = root.parent() else { return false };
    let me = rustix::process::geteuid();
    fs::metadata(parent).is_ok_and(|parent| parent.dev() == found.dev())
        && rustix::fs::access(parent, rustix::fs::Access::WRITE_OK).is_ok()
        && (me.is_root() || me.as_raw() == found.uid())
        && !std::env::current_dir().is_ok_and(|here| here == root)
        && !root.join(STATE).is_symlink()
}

/// Gives a new folder the owner and mode of the one that it replaces, as far as we may.
fn inherit_access(folder: &Path, old: &Metadata) {
    let _ = std::os::unix::fs::chown(folder, None, Some(old.gid()));
    let _ = std::os::unix::fs::chown(folder, Some(old.uid()), None);
    let _ = fs::set_permissions(folder, old.permissions());
}

/// The path in `folder` for a file that is to be called `name`.
pub(super) fn free_name(folder: &Path, name: &OsStr, is_taken: impl Fn(&Path) -> Result<bool>) -> Result<PathBuf> {
    let mut copy = 0;
    loop {
        let path = folder.join(copy_name(name, copy));
        if !is_taken(&path)? {
            return Ok(path);
        }
        copy += 1;
    }
}

/// Hive's name for a further copy: `trees_copy_1.csv.gz`.
fn copy_name(name: &OsStr, copy: usize) -> OsString {
    if copy == 0 {
        return name.into();
    }
    let name = name.to_string_lossy();
    let (stem, ending) = name.split_at(name.find('.').unwrap_or(name.len()));
    format!("{stem}_copy_{copy}{ending}").into()
}
