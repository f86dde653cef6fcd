//! The `dfs` commands that make, move and remove files.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use skep_store::{Entry, Stores, is_remote};

use super::Dfs;
use crate::{Error, Result};

impl Dfs<'_> {
    pub(super) fn make_folders(&self) -> Result<()> {
        self.allow(&["-p"])?;
        let make = |path: &PathBuf| match self.has("-p") {
            false if !is_remote(path) => fs::create_dir(path),
            false if self.tree.entry(path)?.is_some() => Err(io::ErrorKind::AlreadyExists.into()),
            _ => self.stores.create_folders(path),
        };
        self.literal_paths()?.iter().try_for_each(|path| make(path).map_err(Error::io("create", path)))
    }

    pub(super) fn touch(&self) -> Result<()> {
        self.allow(&[])?;
        for path in self.literal_paths()? {
            match self.tree.entry(&path) {
                Ok(Some(found)) if found.is_file() && found.len() == 0 => Ok(()),
                _ if !is_remote(&path) => File::create_new(&path).map(drop),
                Ok(None) => self.stores.object(&path).and_then(|object| object.put(Vec::new())),
                Ok(Some(_)) => Err(io::ErrorKind::AlreadyExists.into()),
                Err(error) => Err(error),
            }
            .map_err(Error::io("create", &path))?;
        }
        Ok(())
    }

    pub(super) fn remove_empty_folders(&self) -> Result<()> {
        self.allow(&[])?;
        self.existing(false, self.paths)?
            .iter()
            .try_for_each(|path| self.stores.remove_folder(path).map_err(Error::io("remove", path)))
    }

    pub(super) fn remove(&self) -> Result<String> {
        self.allow(&["-r", "-R", "-f", "-skipTrash"])?;
        let doomed = if self.has("-f") {
            self.paths.iter().map(|path| self.matches(false, path)).collect::<Result<Vec<_>>>()?.concat()
        } else {
            self.existing(false, self.paths)?
        };
        let recursive = self.has("-r") || self.has("-R") || self.verb == "-rmr";
        for folder in &doomed {
            if !self.is_real_folder(folder)? {
                continue;
            } else if !recursive {
                return Err(Error::invalid(format!("{} is a directory\nhelp: write dfs -rm -r", self.shown(folder)?)));
            }
            self.guard(folder)?;
        }
        self.remove_all(&doomed)?;
        doomed.iter().map(|path| Ok(format!("Deleted {}\n", self.shown(path)?))).collect()
    }

    /// The folders that held them stay, which in a bucket takes a marker.
    fn remove_all(&self, paths: &[PathBuf]) -> Result<()> {
        let remove = |path: &PathBuf| self.stores.remove_all(path).map_err(Error::io("remove", path));
        let (remote, local): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(|path| is_remote(path));
        local.iter().try_for_each(remove)?;
        skep_store::concurrently(&remote, remove)?;
        let folders: std::collections::BTreeSet<_> = remote.iter().filter_map(|path| path.parent()).collect();
        folders.into_iter().try_for_each(|folder| self.stores.create_folders(folder).map_err(Error::io("keep", folder)))
    }

    /// A script written for a cluster meets this machine's own folders here, and there is no trash to recover from.
    fn guard(&self, folder: &Path) -> Result<()> {
        let folder = Stores::real_path(folder).map_err(Error::io("find", folder))?;
        let protected = [
            ("the warehouse", Some(self.session.warehouse.root().to_owned())),
            ("all of fs.defaultFS", Some(self.session.default_fs()?)),
            ("the warehouse", self.session.home_in_bucket()),
            ("the working folder", std::env::current_dir().ok()),
            ("your home", std::env::home_dir()),
        ];
        let is_inside = |path: &PathBuf| Stores::real_path(path).is_ok_and(|path| path.starts_with(&folder));
        let holds = match protected.iter().find(|(_, path)| path.as_ref().is_some_and(is_inside)) {
            Some((what, _)) => what,
            None if is_remote(&folder) && folder.components().count() <= 2 => "a whole bucket",
            None if folder.components().count() <= 2 => "a top-level folder of this machine",
            None => return Ok(()),
        };
        let help = "help: SET fs.defaultFS=file:///the/folder that stands in for the cluster's file system";
        Err(Error::invalid(format!("refusing to remove {}, which is or holds {holds}\n{help}", folder.display())))
    }

    fn sources_and_target(&self, from_local: bool, to_local: bool) -> Result<(Vec<PathBuf>, PathBuf)> {
        match self.paths {
            [sources @ .., target] if !sources.is_empty() => {
                Ok((self.existing(from_local, sources)?, self.session.resolve_either(to_local, target)?))
            }
            _ => Err(Error::invalid(format!("dfs {} needs a source and a target", self.verb))),
        }
    }

    pub(super) fn transfer(&self, from_local: bool, to_local: bool) -> Result<()> {
        self.allow(&["-f", "-p"])?;
        let (sources, target) = self.sources_and_target(from_local, to_local)?;
        let is_folder = self.is(&target, Entry::is_dir)?;
        if sources.len() > 1 && !is_folder {
            return Err(Error::invalid(format!(
                "{} is not a directory, so it cannot take several files",
                target.display()
            )));
        }
        for source in sources {
            let target = source.file_name().filter(|_| is_folder).map_or(target.clone(), |name| target.join(name));
            // A bucket has two schemes.
            let plain =
                |path: &Path| is_remote(path).then(|| Stores::real_path(path).ok()).flatten().unwrap_or(path.into());
            if plain(&target).starts_with(plain(&source)) {
                return Err(Error::invalid(format!("cannot put {} into itself", source.display())));
            }
            // An earlier source may have had the same name.
            let is_taken = self.stores.tree().is(&target, |found| !(self.has("-f") && found.is_file()));
            if is_taken.map_err(Error::io("read", &target))? {
                return Err(Error::invalid(format!("{} exists already", target.display())));
            }
            if matches!(self.verb, "-mv" | "-moveFromLocal") {
                self.relocate(&source, &target)?;
            } else {
                self.duplicate(&source, &target)?;
            }
        }
        Ok(())
    }

    fn relocate(&self, source: &Path, target: &Path) -> Result<()> {
        if self.is_real_folder(source)? {
            self.guard(source)?;
        }
        let is_local = !is_remote(source) && !is_remote(target);
        match if is_local { fs::rename(source, target) } else { Err(io::ErrorKind::CrossesDevices.into()) } {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                self.duplicate(source, target)?;
                self.remove_all(&[source.into()])
            }
            other => other.map_err(Error::io("move to", target)),
        }
    }

    fn duplicate(&self, source: &Path, target: &Path) -> Result<()> {
        if is_remote(target) {
            return self.stores.upload_all(source, target).map_err(Error::io("copy to", target));
        }
        self.preload(source)?;
        self.publish(target, |staged| self.copy(source, staged))
    }

    pub(super) fn merge(&self) -> Result<()> {
        self.allow(&["-nl"])?;
        let (sources, target) = self.sources_and_target(false, true)?;
        let mut files = Vec::new();
        for source in sources {
            files.extend(if self.is(&source, Entry::is_dir)? { self.entries(&source)? } else { vec![source] });
        }
        files.retain(|path| *path != target);
        self.publish(&target, |staged| {
            let mut merged = File::create(staged).map_err(Error::io("create", staged))?;
            let ending: &[u8] = if self.has("-nl") { b"\n" } else { b"" };
            for path in &files {
                if !self.is(path, Entry::is_file)? {
                    continue;
                }
                let copied = self.stores.open(path).and_then(|mut file| io::copy(&mut file, &mut merged));
                copied.and_then(|_| merged.write_all(ending)).map_err(Error::io("copy", path))?;
            }
            Ok(())
        })
    }

    /// Writes under a hidden local name and then renames or uploads, so that no reader sees a part.
    fn publish(&self, target: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let folder = if is_remote(target) { &std::env::temp_dir() } else { target.parent().unwrap_or(target) };
        let staging =
            tempfile::Builder::new().prefix(".skep-copy-").tempdir_in(folder).map_err(Error::io("write in", folder))?;
        let staged = staging.path().join("copy");
        write(&staged)?;
        if is_remote(target) {
            return self.duplicate(&staged, target);
        }
        fs::rename(staged, target).map_err(Error::io("write", target))
    }

    /// `target` is local.
    fn copy(&self, source: &Path, target: &Path) -> Result<()> {
        let found = self.entry(source)?;
        if found.is_dir() {
            fs::create_dir(target).map_err(Error::io("create", target))?;
            let names = self.tree.names(source).map_err(Error::io("list", source))?;
            return names.iter().try_for_each(|name| self.copy(&source.join(name), &target.join(name)));
        }
        let download = || io::copy(&mut self.stores.reopen(source, &found.identity())?, &mut File::create(target)?);
        if is_remote(source) { download() } else { fs::copy(source, target) }
            .map(drop)
            .map_err(Error::io("copy", source))
    }
}
