//! Opening, making and removing files and folders, alike for both kinds of store.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::path::{canonical, split};
use crate::{Entry, Identity, OpenFile, Stores, Upload, concurrently, is_remote};

/// `None` if the failure only means that nothing is there.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}

impl Stores {
    /// The one name of what is at `path`: a local one must exist, and has its links resolved. Asks no bucket.
    pub fn real_path(path: &Path) -> io::Result<PathBuf> {
        if is_remote(path) { canonical(path) } else { path.canonicalize() }
    }

    /// Opens the file that is at `path` now.
    pub fn open(&self, path: &Path) -> io::Result<OpenFile> {
        if !is_remote(path) {
            return File::open(path).map(OpenFile::from);
        }
        match self.tree().existing(path)? {
            Entry::Object(version) => Ok(self.object(path)?.open(&version, None)),
            _ => Err(ErrorKind::IsADirectory.into()),
        }
    }

    /// Opens a file that was seen at `path`. If another has taken its name, this fails or else the first read does.
    pub fn reopen(&self, path: &Path, identity: &Identity) -> io::Result<OpenFile> {
        match identity {
            Identity::Version(version) => Ok(self.object(path)?.open(version, None)),
            Identity::Inode(inode) => match File::open(path)? {
                file if file.metadata()?.ino() == *inode => Ok(file.into()),
                _ => Err(io::Error::other("it was replaced while it was being read\nhelp: run the command again")),
            },
        }
    }

    /// Creates a folder and those above it, unless it exists.
    pub fn create_folders(&self, path: &Path) -> io::Result<()> {
        if !is_remote(path) {
            return fs::create_dir_all(path);
        }
        // This comes first, as some servers create a missing bucket for whoever writes to it.
        match self.tree().entry(path)? {
            Some(Entry::Object(_)) => Err(ErrorKind::AlreadyExists.into()),
            Some(_) => Ok(()),
            None => self.object(path)?.mark_folder(),
        }
    }

    /// Copies a file or a folder into a bucket. Nothing appears until all has been uploaded.
    pub fn upload_all(&self, source: &Path, target: &Path) -> io::Result<()> {
        let (tree, mut files, mut empty) = (self.tree(), Vec::new(), Vec::new());
        // This comes first, as some servers create a missing bucket for whoever writes to it.
        if self.object(target)?.has_keys()? && tree.is(source, Entry::is_file)? {
            return Err(ErrorKind::IsADirectory.into());
        }
        tree.preload(source)?;
        let mut waiting = vec![(source.to_owned(), canonical(target)?)];
        while let Some((from, to)) = waiting.pop() {
            match tree.existing(&from)? {
                found if found.is_dir() => {
                    let names = tree.names(&from)?;
                    waiting.extend(names.iter().map(|name| (from.join(name), to.join(name))));
                    empty.extend(names.is_empty().then_some(to));
                }
                found => files.push((from, found, to)),
            }
        }
        let uploads = concurrently(&files, |(from, found, to)| self.upload(from, &found.identity(), to));
        let complete = |uploads: Vec<Upload>| concurrently(&uploads, |it| self.object(&it.path)?.complete(it));
        if let Err(error) = uploads.and_then(complete) {
            let _ = self.abort_uploads(target, &files.iter().map(|(.., to)| to).collect());
            return Err(error);
        }
        concurrently(&empty, |folder| self.object(folder)?.mark_folder()).map(drop)
    }

    /// Makes an upload to `target` of the file that was seen at `source`.
    pub fn upload(&self, source: &Path, identity: &Identity, target: &Path) -> io::Result<Upload> {
        match identity {
            Identity::Version(version) => self.object(target)?.upload_copy(&self.object(source)?, version),
            Identity::Inode(_) => self.object(target)?.upload_from(self.reopen(source, identity)?),
        }
    }

    fn abort_uploads(&self, within: &Path, paths: &HashSet<&PathBuf>) -> io::Result<()> {
        let folder = self.object(within.parent().filter(|folder| is_remote(folder)).unwrap_or(within))?;
        let mut ours = folder.unfinished_uploads()?.into_iter().filter(|upload| paths.contains(&upload.path));
        ours.try_for_each(|upload| self.object(&upload.path)?.abort(&upload))
    }

    /// Removes a folder, which must be empty.
    pub fn remove_folder(&self, path: &Path) -> io::Result<()> {
        if !is_remote(path) {
            return fs::remove_dir(path);
        }
        let folder = self.object(path)?;
        if folder.has_key(|key| !key.is_empty())? {
            Err(ErrorKind::DirectoryNotEmpty.into())
        } else {
            folder.unmark_folder()
        }
    }

    /// Removes a file, or a folder with all that is in it. Links are not followed.
    pub fn remove_all(&self, path: &Path) -> io::Result<()> {
        if !is_remote(path) {
            return if fs::symlink_metadata(path)?.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) };
        }
        let (folders, files): (Vec<_>, Vec<_>) = self.tree().walk(path)?.into_iter().partition(|(_, it)| it.is_dir());
        let paths = |entries: Vec<(PathBuf, Entry)>| entries.into_iter().map(|(path, _)| path).collect::<Vec<_>>();
        self.delete_objects(&paths(files))?;
        self.unmark_folders(&paths(folders))
    }

    /// Deletes those of these objects that exist.
    pub fn delete_objects(&self, paths: &[PathBuf]) -> io::Result<()> {
        let mut by_bucket = BTreeMap::<_, Vec<_>>::new();
        for path in paths {
            by_bucket.entry(split(path)?.0).or_default().push(self.object(path)?);
        }
        by_bucket.values().try_for_each(|objects| objects[0].delete_keys(objects))
    }

    /// Deletes the markers of these folders. Some servers have real folders, so the inner ones go first.
    pub fn unmark_folders(&self, folders: &[PathBuf]) -> io::Result<()> {
        let mut by_depth = BTreeMap::<_, Vec<_>>::new();
        folders.iter().for_each(|folder| by_depth.entry(folder.iter().count()).or_default().push(folder));
        let unmark = |level: &Vec<&PathBuf>| concurrently(level, |folder| self.object(folder)?.unmark_folder());
        by_depth.values().rev().try_for_each(|level| unmark(level).map(drop))
    }
}
