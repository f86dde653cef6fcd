//! From a path with wildcards, or a folder, to files.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use glob::Pattern;

use crate::{Entry, Tree};

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// Whether Hive passes over a file or folder of this name.
pub fn is_hidden(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes().first(), Some(b'_' | b'.'))
}

impl Tree {
    /// The files that `path` stands for, in order of name: itself, all below a folder, or the matches of a glob.
    ///
    /// As in Hive, folders and wildcards pass over hidden names. A path that names nothing is an error.
    pub fn expand(&self, path: &Path) -> io::Result<Vec<(PathBuf, Entry)>> {
        let text = path.to_str().unwrap_or_default();
        let named = match text.find(WILDCARDS) {
            Some(wildcard) if !self.is(path, |_| true)? => {
                let (start, pattern) = text.split_at(text[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
                self.matches(Path::new(start), pattern, |name| !is_hidden(name))?
            }
            _ => vec![path.to_owned()],
        };
        if named.is_empty() {
            return Err(io::Error::new(ErrorKind::NotFound, "no file matches this pattern"));
        }
        let mut files = Vec::new();
        named.into_iter().try_for_each(|named| self.collect(named, path, &mut files))?;
        // `**` finds both a folder and the files in it.
        files.sort_by(|a, b| a.0.cmp(&b.0));
        files.dedup_by(|a, b| a.0 == b.0);
        Ok(files)
    }

    fn collect(&self, path: PathBuf, asked: &Path, files: &mut Vec<(PathBuf, Entry)>) -> io::Result<()> {
        let failed = |error: io::Error| {
            if path == asked { error } else { io::Error::new(error.kind(), format!("{}: {error}", path.display())) }
        };
        // Links are followed; the system ends a cycle of them with an error.
        let entry = self.existing(&path).map_err(failed)?;
        if !entry.is_dir() {
            files.push((path, entry));
            return Ok(());
        }
        let names = self.preload(&path).and_then(|()| self.names(&path)).map_err(failed)?;
        names.iter().filter(|name| !is_hidden(name)).try_for_each(|name| self.collect(path.join(name), asked, files))
    }

    /// What exists of `pattern` in the folder `start`, sorted. A wildcard stands only for names that `allows`.
    pub fn matches(&self, start: &Path, pattern: &str, allows: fn(&OsStr) -> bool) -> io::Result<Vec<PathBuf>> {
        let mut paths = vec![start.to_owned()];
        for part in pattern.split('/').filter(|part| !part.is_empty()) {
            let wildcard = Pattern::new(part).map_err(|error| io::Error::new(ErrorKind::InvalidInput, error.msg))?;
            for folder in std::mem::take(&mut paths) {
                if part == "**" {
                    self.preload(&folder)?;
                    self.add_folders(folder, allows, &mut paths)?;
                } else if part.contains(WILDCARDS) {
                    let fits = |name: &OsStr| wildcard.matches(&name.to_string_lossy()) && allows(name);
                    paths.extend(self.children(&folder)?.into_iter().filter(|it| it.file_name().is_some_and(fits)));
                } else {
                    paths.push(folder.join(part));
                }
            }
        }
        let mut found = Vec::new();
        for path in paths {
            let exists =
                if pattern.ends_with('/') { self.is(&path, Entry::is_dir)? } else { self.link_entry(&path)?.is_some() };
            found.extend(exists.then_some(path));
        }
        found.sort();
        found.dedup();
        Ok(found)
    }

    fn children(&self, folder: &Path) -> io::Result<Vec<PathBuf>> {
        let listed = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
        Ok(self.names(listed)?.iter().map(|name| folder.join(name)).collect())
    }

    fn add_folders(&self, folder: PathBuf, allows: fn(&OsStr) -> bool, all: &mut Vec<PathBuf>) -> io::Result<()> {
        for inner in self.children(&folder)? {
            if inner.file_name().is_some_and(allows) && self.is(&inner, Entry::is_dir)? {
                self.add_folders(inner, allows, all)?;
            }
        }
        all.push(folder);
        Ok(())
    }
}
