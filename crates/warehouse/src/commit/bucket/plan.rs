//! Turns the changes to one site into an intent, by looking at what is there. The caller holds the lock.

use std::collections::{BTreeMap, HashSet};
use std::io::Seek;
use std::path::{Path, PathBuf};

use skep_store::{Entry, ObjectInfo, Tree, Upload, concurrently};

use super::intent::{Intent, VERSION};
use super::stage::{BucketStage, Content, NAMES, reveal};
use crate::commit::json::to_json;
use crate::commit::plan::{free_name, survives_overwrite};
use crate::commit::{Action, Change, NewFile, SOURCES, STATE, Site, Stage};
use crate::error::{Context, Error, Result};

struct Planner<'a> {
    site: &'a Site,
    uploads: &'a BucketStage,
    tree: Tree,
    intent: Intent,
    old: BTreeMap<PathBuf, ObjectInfo>,
    /// The files that are not at their keys yet.
    copies: Vec<(PathBuf, Content)>,
    planned: HashSet<PathBuf>,
}

/// This also makes the uploads that are still missing.
pub(super) fn plan(stage: &Stage, uploads: &BucketStage, changes: &[&Change]) -> Result<Intent> {
    let (site, afterwards) = (&stage.site, stage.afterwards.lock().clone());
    let intent = Intent { version: VERSION, moved: afterwards.moved, ..Intent::default() };
    let (old, copies, planned) = Default::default();
    let mut planner = Planner { site, uploads, tree: site.disk.stores.tree(), intent, old, copies, planned };
    let mut folders: Vec<_> = changes.iter().filter_map(|change| folder_to_list(change)).collect();
    folders.dedup();
    planner.tree.preload_all(&site.root, &folders).context("list", &site.root)?;
    changes.iter().try_for_each(|change| planner.plan(change))?;

    let Planner { mut intent, old, copies, planned, .. } = planner;
    (intent.replaced, intent.delete) = old.into_iter().partition(|(path, _)| planned.contains(path));
    intent.unmark.extend(afterwards.drops_root.then(|| site.root.clone()));
    if !copies.is_empty() {
        // Their keys do not tell whose they are, so whoever clears up after a crash needs the list.
        let (note, names): (_, Vec<_>) = (stage.path.join(NAMES), copies.iter().map(|(path, _)| path).collect());
        site.disk.object(&note)?.put(to_json(&names, &note)?).context("write", &note)?;
        intent.complete.extend(concurrently(&copies, |(path, content)| upload(site, path, content))?);
    }
    Ok(intent)
}

fn folder_to_list(Change { path, action, .. }: &Change) -> Option<&Path> {
    match action {
        Action::Replace(_) | Action::Remove | Action::MoveTo(_) => Some(path),
        Action::Add(_) | Action::Put(_) | Action::Delete => None,
    }
}

impl Planner<'_> {
    fn plan(&mut self, Change { path, action, .. }: &Change) -> Result<()> {
        let is_root = *path == self.site.root;
        match action {
            Action::Add(files) => self.add(path, files, false),
            Action::Replace(files) => {
                self.remove_within(path, |name| !survives_overwrite(name))?;
                self.add(path, files, true)
            }
            Action::Remove if is_root => {
                self.remove_within(path, |name| name != STATE)?;
                self.remove_file(&self.site.state().join(SOURCES))
            }
            Action::Remove => self.remove(path),
            Action::MoveTo(to) => self.relocate(path, to),
            Action::Put(staged) => {
                self.put(path.clone(), self.uploads.take(*staged)?);
                self.remove_file(path)
            }
            Action::Delete => self.remove_file(path),
        }
    }

    /// `emptied` says that the files now in the folder will be gone.
    fn add(&mut self, folder: &Path, files: &[NewFile], emptied: bool) -> Result<()> {
        self.intent.mark.extend(files.is_empty().then(|| folder.into()));
        for file in files {
            let content = self.uploads.take(file.staged)?;
            let path = match &content {
                Content::Upload(upload) if upload.path == folder.join(&file.name) => upload.path.clone(),
                _ => free_name(folder, &file.name, |path| {
                    Ok(self.planned.contains(path) || !emptied && self.listed(path)?.is_some())
                })?,
            };
            self.put(path, content);
        }
        Ok(())
    }

    fn put(&mut self, path: PathBuf, content: Content) {
        self.planned.insert(path.clone());
        match content {
            Content::Upload(upload) if upload.path == path => self.intent.complete.push(upload),
            content => self.copies.push((path, content)),
        }
    }

    /// What is at `path`, from one listing for all its siblings.
    fn listed(&self, path: &Path) -> Result<Option<Entry>> {
        let folder = path.parent().unwrap_or(path);
        self.tree.preload_names(folder).and_then(|()| self.tree.entry(path)).context("list", folder)
    }

    fn remove_file(&mut self, path: &Path) -> Result<()> {
        if let Some(Entry::Object(version)) = self.listed(path)? {
            self.old.insert(path.into(), version);
        }
        Ok(())
    }

    fn remove_within(&mut self, folder: &Path, goes: fn(&std::ffi::OsStr) -> bool) -> Result<()> {
        if self.tree.is(folder, Entry::is_file).context("inspect", folder)? {
            return self.remove(folder);
        }
        let names = self.tree.names(folder).context("list", folder)?;
        names.iter().filter(|name| goes(name)).try_for_each(|name| self.remove(&folder.join(name)))
    }

    fn remove(&mut self, path: &Path) -> Result<()> {
        for (path, entry) in self.tree.walk(path).context("list", path)? {
            match entry {
                Entry::Object(version) => drop(self.old.insert(path, version)),
                _ => self.intent.unmark.push(path),
            }
        }
        Ok(())
    }

    fn relocate(&mut self, from: &Path, to: &Path) -> Result<()> {
        for (path, entry) in self.tree.walk(from).context("list", from)? {
            let new = to.iter().chain(path.iter().skip(from.iter().count())).collect::<PathBuf>();
            let new = crate::disk::resolve(&new)?;
            if entry.is_file() {
                self.put(new, Content::Elsewhere(path, entry.identity()));
            } else if self.tree.names(&path).context("list", &path)?.is_empty() {
                self.intent.mark.push(new);
            }
        }
        self.remove(from)
    }
}

fn upload(site: &Site, path: &Path, content: &Content) -> Result<Upload> {
    let (object, stores) = (site.disk.object(path)?, &site.disk.stores);
    let (source, identity) = match content {
        Content::Scratch(file) => {
            let mut file = file;
            return file.rewind().and_then(|()| object.upload_from(file)).context("write", path);
        }
        Content::Upload(upload) => reveal(site, upload.clone())?,
        Content::Elsewhere(source, identity) => (source.clone(), identity.clone()),
        Content::Closing(_) => return Err(Error::Invalid(format!("{} is still being written", path.display()))),
    };
    stores.upload(&source, &identity, path).context("copy a file to", path)
}
