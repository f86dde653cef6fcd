//! Folders and what is in them, alike for both kinds of store.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use parking_lot::Mutex;

use crate::path::canonical;
use crate::s3::{Depth, Page};
use crate::tasks::WIDTH;
use crate::{Entry, ObjectInfo, Stores, concurrently, if_present, is_remote};

/// One look at the files, for code that walks folders one name at a time.
///
/// The local disk is asked each time. What a bucket has answered is remembered, so a tree should be short-lived, and
/// [`preload`](Self::preload) gets all that is below a folder with one request for each thousand keys.
#[derive(Debug)]
pub struct Tree {
    stores: Stores,
    known: Mutex<Known>,
}

/// By canonical URL.
#[derive(Debug, Default)]
struct Known {
    /// The folders of which all entries are known.
    folders: HashMap<PathBuf, Folder>,
    /// Below these there are no other folders.
    loaded: HashSet<PathBuf>,
    single: HashMap<PathBuf, Option<Entry>>,
}

#[derive(Debug, Default)]
struct Folder {
    entries: BTreeMap<String, Entry>,
    /// A key in it that no path can name. To pass over it would lose its rows.
    stray: Option<String>,
}

impl Stores {
    /// A fresh look.
    pub fn tree(&self) -> Tree {
        Tree { stores: self.clone(), known: Mutex::default() }
    }
}

impl Tree {
    /// What is at `path`, with links followed.
    pub fn entry(&self, path: &Path) -> io::Result<Option<Entry>> {
        if is_remote(path) { self.remote_entry(path) } else { Ok(if_present(fs::metadata(path))?.map(Entry::Local)) }
    }

    /// The same, but a link itself.
    pub fn link_entry(&self, path: &Path) -> io::Result<Option<Entry>> {
        if is_remote(path) {
            return self.remote_entry(path);
        }
        Ok(if_present(fs::symlink_metadata(path))?.map(Entry::Local))
    }

    /// What is at `path`, where something must be.
    pub fn existing(&self, path: &Path) -> io::Result<Entry> {
        if !is_remote(path) {
            return fs::metadata(path).map(Entry::Local);
        }
        let missing = || io::Error::new(io::ErrorKind::NotFound, "there is no such object or folder");
        self.remote_entry(path)?.ok_or_else(missing)
    }

    /// Whether something is at `path` and passes `test`. As for [`Path::exists`], a local failure means no.
    pub fn is(&self, path: &Path, test: impl FnOnce(&Entry) -> bool) -> io::Result<bool> {
        match self.entry(path) {
            Err(_) if !is_remote(path) => Ok(false),
            found => Ok(found?.is_some_and(|found| test(&found))),
        }
    }

    /// The sorted names in a folder, or none if it is missing.
    pub fn names(&self, folder: &Path) -> io::Result<Vec<OsString>> {
        if is_remote(folder) {
            self.preload_names(folder)?;
            return self.known.lock().names(&canonical(folder)?);
        }
        let entries = if_present(fs::read_dir(folder))?.into_iter().flatten();
        let mut names: Vec<_> = if_present(entries.map(|entry| Ok(entry?.file_name())).collect())?.unwrap_or_default();
        names.sort();
        Ok(names)
    }

    /// What is at `path` and all below it, each folder before its contents. Links are not followed.
    pub fn walk(&self, path: &Path) -> io::Result<Vec<(PathBuf, Entry)>> {
        self.preload(path)?;
        let (mut found, mut waiting) = (Vec::new(), vec![path.to_owned()]);
        while let Some(path) = waiting.pop() {
            let Some(entry) = self.link_entry(&path)? else { continue };
            if entry.is_dir() {
                waiting.extend(self.names(&path)?.iter().rev().map(|name| path.join(name)));
            }
            found.push((path, entry));
        }
        Ok(found)
    }

    /// Lists all that is below `folder` now, if that is in a bucket.
    pub fn preload(&self, folder: &Path) -> io::Result<()> {
        if is_remote(folder) { self.load(&canonical(folder)?, usize::MAX).map(drop) } else { Ok(()) }
    }

    /// The same for many folders, most of which lie in `root`.
    pub fn preload_all(&self, root: &Path, folders: &[&Path]) -> io::Result<()> {
        let folders: Vec<_> = folders.iter().filter(|folder| is_remote(folder)).collect();
        // One listing of the root is quicker unless it has far more, which only trying shows.
        if is_remote(root) && folders.len() > WIDTH {
            self.load(&canonical(root)?, folders.len() / WIDTH)?;
        }
        concurrently(&folders, |folder| self.preload(folder)).map(drop)
    }

    /// Does nothing if it takes more than `pages`.
    fn load(&self, folder: &Path, pages: usize) -> io::Result<()> {
        if self.known.lock().is_loaded(folder) {
            return Ok(());
        }
        let mut all = Vec::new();
        for page in self.stores.object(folder)?.pages(Depth::Deep).take(pages) {
            let Page { keys, is_last } = page?;
            all.extend(keys);
            if is_last {
                self.known.lock().learn(folder, all, Depth::Deep);
                break;
            }
        }
        Ok(())
    }

    /// Lists what is in `folder` itself now, if that is in a bucket.
    pub fn preload_names(&self, folder: &Path) -> io::Result<()> {
        let Some(folder) = is_remote(folder).then(|| canonical(folder)).transpose()? else { return Ok(()) };
        if !self.known.lock().has_names(&folder) {
            let pages = self.stores.object(&folder)?.pages(Depth::Shallow).collect::<io::Result<Vec<_>>>()?;
            self.known.lock().learn(&folder, pages.into_iter().flat_map(|page| page.keys).collect(), Depth::Shallow);
        }
        Ok(())
    }

    fn remote_entry(&self, path: &Path) -> io::Result<Option<Entry>> {
        let path = canonical(path)?;
        if let Some(entry) = self.known.lock().entry(&path) {
            return Ok(entry);
        }
        let (object, is_empty) = (self.stores.object(&path)?, self.known.lock().is_loaded(&path));
        let entry = match object.inspect()? {
            Some(found) if found.size > 0 => Some(Entry::Object(found)),
            _ if !is_empty && object.has_keys()? || path.iter().count() == 2 => Some(Entry::Prefix),
            found => found.map(Entry::Object),
        };
        self.known.lock().single.insert(path, entry.clone());
        Ok(entry)
    }
}

impl Known {
    fn is_loaded(&self, folder: &Path) -> bool {
        folder.ancestors().any(|folder| self.loaded.contains(folder))
    }

    fn entry(&self, path: &Path) -> Option<Option<Entry>> {
        let (parent, name) = (path.parent()?, path.file_name()?.to_str()?);
        match (self.single.get(path), self.folders.get(parent)) {
            (Some(entry), _) => Some(entry.clone()),
            (None, Some(folder)) => Some(folder.entries.get(name).cloned()),
            (None, None) => self.is_loaded(parent).then_some(None),
        }
    }

    fn has_names(&self, folder: &Path) -> bool {
        self.folders.contains_key(folder) || self.is_loaded(folder)
    }

    fn names(&self, path: &Path) -> io::Result<Vec<OsString>> {
        match self.folders.get(path) {
            Some(Folder { stray: Some(key), .. }) => Err(io::Error::other(format!(
                "it holds the key {key:?}, which has `//`, `.`, `..` or a control character in it, or is a folder too\n\
                 help: rename or remove that object"
            ))),
            Some(Folder { entries, .. }) => Ok(entries.keys().map(OsString::from).collect()),
            None => Ok(Vec::new()),
        }
    }

    fn learn(&mut self, root: &Path, keys: Vec<(String, ObjectInfo)>, depth: Depth) {
        if !keys.is_empty() {
            self.single.insert(root.into(), Some(Entry::Prefix));
        }
        let mut folders = HashMap::from([(root.to_owned(), Folder::default())]);
        keys.into_iter().for_each(|(key, found)| file_under(&mut folders, root, &key, found));
        if depth == Depth::Deep {
            self.loaded.insert(root.into());
        } else {
            folders.retain(|folder, _| folder == root);
        }
        self.folders.extend(folders);
    }
}

/// Enters a key, and the folders on the way to it.
fn file_under(folders: &mut HashMap<PathBuf, Folder>, root: &Path, key: &str, found: ObjectInfo) {
    let (mut path, mut names) = (root.to_owned(), key.split('/').peekable());
    while let Some(name) = names.next() {
        let (folder, is_last) = (folders.entry(path.clone()).or_default(), names.peek().is_none());
        let is_odd = matches!(name, "" | "." | "..") || name.contains(|c: char| c.is_ascii_control());
        // Some tools mark a folder by an empty object without a slash.
        let is_both = match folder.entries.get(name) {
            Some(Entry::Prefix) => is_last,
            Some(file) => !is_last && file.len() > 0,
            None => false,
        };
        if is_odd || is_both {
            folder.stray = folder.stray.take().or((found.size > 0).then(|| key.into()));
            return;
        }
        folder.entries.insert(name.into(), if is_last { Entry::Object(found.clone()) } else { Entry::Prefix });
        path.push(name);
    }
}
