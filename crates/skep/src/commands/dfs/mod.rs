//! The common `dfs` commands, on the folder that `fs.defaultFS` names.

mod change;
mod list;

use std::path::{Path, PathBuf};

use skep_store::{Entry, Stores, Tree, is_remote};

use super::shell::forward;
use crate::listing::send;
use crate::{Error, Event, Listener, Notice, Result, Session};

const VERBS: &str = "-ls, -du, -count, -test, -cat, -mkdir, -touchz, -rm, -rmdir, -cp, -mv, -put, -get and -getmerge";

/// One command's words.
struct Dfs<'a> {
    session: &'a Session,
    stores: &'a Stores,
    /// The files as they were before the command changed any.
    tree: Tree,
    verb: &'a str,
    flags: &'a [String],
    paths: &'a [String],
}

impl Session {
    pub(super) fn dfs(&self, words: &[String], listener: &mut dyn Listener) -> Result<()> {
        let (verb, rest) = words.split_first().ok_or_else(|| Error::invalid(format!("dfs needs one of {VERBS}")))?;
        let (flags, paths) = rest.split_at(rest.iter().take_while(|word| word.starts_with('-')).count());
        let dfs = Dfs { session: self, stores: self.stores(), tree: self.stores().tree(), verb, flags, paths };
        let text = match verb.as_str() {
            "-cat" => return dfs.cat(listener),
            "-chmod" | "-chown" | "-chgrp" | "-setrep" => {
                let warning = format!("dfs {verb} does nothing here, where the machine's own permissions apply");
                return send(listener, Event::Notice(Notice::Warning(warning)));
            }
            "-ls" | "-lsr" => dfs.list()?,
            "-du" | "-dus" => dfs.sizes()?,
            "-count" => dfs.counts()?,
            "-rm" | "-rmr" => dfs.remove()?,
            _ => return dfs.silent_command(),
        };
        send(listener, Event::Output(text.as_bytes()))
    }
}

impl Dfs<'_> {
    fn silent_command(&self) -> Result<()> {
        match self.verb {
            "-test" => self.test(),
            "-mkdir" => self.make_folders(),
            "-touchz" => self.touch(),
            "-rmdir" => self.remove_empty_folders(),
            "-cp" | "-mv" => self.transfer(false, false),
            "-put" | "-copyFromLocal" | "-moveFromLocal" => self.transfer(true, false),
            "-get" | "-copyToLocal" => self.transfer(false, true),
            "-getmerge" => self.merge(),
            verb => Err(Error::invalid(format!("skep has no dfs {verb}\nhelp: it has {VERBS}"))),
        }
    }

    fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|given| given == flag)
    }

    /// Refuses other flags, and a command without a path.
    fn allow(&self, flags: &[&str]) -> Result<()> {
        match self.flags.iter().find(|given| !flags.contains(&given.as_str())) {
            Some(flag) => Err(Error::invalid(format!("skep has no dfs {} {flag}", self.verb))),
            None if self.paths.is_empty() => Err(Error::invalid(format!("dfs {} needs a path", self.verb))),
            None => Ok(()),
        }
    }

    /// The paths without their wildcards expanded, for what is to be made.
    fn literal_paths(&self) -> Result<Vec<PathBuf>> {
        self.paths.iter().map(|path| self.session.resolve(path)).collect()
    }

    /// What exists of a path with wildcards, sorted.
    fn matches(&self, local: bool, written: &str) -> Result<Vec<PathBuf>> {
        let Some(wildcard) = written.find(['*', '?', '[']) else {
            let path = self.session.resolve_either(local, written)?;
            let found = self.tree.link_entry(&path).map_err(Error::io("read", &path))?;
            return Ok(Vec::from_iter(found.map(|_| path)));
        };
        // The folder that the path is resolved under may have such characters too, and there they are plain text.
        let (start, pattern) = written.split_at(written[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
        let path = self.session.resolve_either(local, &format!("{start}."))?;
        self.tree.matches(&path, pattern, |_| true).map_err(Error::io("list", path.join(pattern)))
    }

    /// The same for several paths, each of which must match something.
    fn existing(&self, local: bool, paths: &[String]) -> Result<Vec<PathBuf>> {
        let mut all = Vec::new();
        for written in paths {
            let found = self.matches(local, written)?;
            if found.is_empty() {
                return Err(Error::invalid(format!("dfs {}: `{written}`: no such file or directory", self.verb)));
            }
            all.extend(found);
        }
        Ok(all)
    }

    /// A path as the script would name it.
    fn shown(&self, path: &Path) -> Result<String> {
        let inside = path.strip_prefix(self.session.default_fs()?);
        Ok(inside.map_or_else(|_| crate::paths::url_of(path), |inside| format!("/{}", inside.display())))
    }

    fn cat(&self, listener: &mut dyn Listener) -> Result<()> {
        self.allow(&[])?;
        for path in self.existing(false, self.paths)? {
            forward(self.stores.open(&path).map_err(Error::io("read", &path))?, path, listener)?;
        }
        Ok(())
    }

    /// What a folder holds, sorted.
    fn entries(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let names = self.tree.names(folder).map_err(Error::io("list", folder))?;
        // Some servers go on showing the folder of skep's locks for a while after it has been emptied.
        let is_shown = |name: &&std::ffi::OsString| !is_remote(folder) || *name != "_skep";
        Ok(names.iter().filter(is_shown).map(|name| folder.join(name)).collect())
    }

    fn entry(&self, path: &Path) -> Result<Entry> {
        self.tree.existing(path).map_err(Error::io("read", path))
    }

    fn is(&self, path: &Path, test: impl FnOnce(&Entry) -> bool) -> Result<bool> {
        self.tree.is(path, test).map_err(Error::io("read", path))
    }

    /// Whether to descend into `path`. Links are not followed, so there are no cycles.
    fn is_real_folder(&self, path: &Path) -> Result<bool> {
        Ok(self.is(path, Entry::is_dir)? && !path.is_symlink())
    }

    fn preload(&self, path: &Path) -> Result<()> {
        self.tree.preload(path).map_err(Error::io("list", path))
    }
}
