//! Fills the new folder of a table that is renamed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use skep_store::{Entry, Tree, is_remote};

use crate::commit::{Action, Change, NewFile, SOURCES, STATE, Site, Stage, Staged};
use crate::error::{Context, Error, Result};

/// Stages everything in `source`, and gives the changes that put it into the empty site of `stage`.
pub(super) fn mirror(tree: &Tree, source: &Site, stage: &Arc<Stage>) -> Result<Vec<Change>> {
    let root = &stage.site.root;
    if stage.site.disk.names_in(root)?.iter().any(|name| name != STATE) {
        return Err(Error::Invalid(format!("the table cannot move to {}: that folder is not empty", root.display())));
    }
    let mut mirror = Mirror { tree, stage, made: BTreeSet::new(), folders: [(root.clone(), Vec::new())].into() };
    let by_file = is_remote(root) || is_remote(&source.root);
    for name in tree.names(&source.root).context("list", &source.root)?.into_iter().filter(|name| name != STATE) {
        if by_file {
            mirror.add_files(&source.root.join(&name), root)?;
        } else {
            let staged = stage.allocate();
            mirror.link_tree(&source.root.join(&name), &stage.path_of(staged))?;
            mirror.folders.entry(root.clone()).or_default().push(NewFile { staged, name });
        }
    }
    let sources = source.state().join(SOURCES);
    let sources = tree.is(&sources, Entry::is_file).context("inspect", &sources)?.then(|| mirror.link(&sources));
    let sources = sources.transpose()?.map(|staged| (stage.site.state().join(SOURCES), Action::Put(staged)));
    // The old names go with the commit, so every new one must be durable by then.
    if !is_remote(root) {
        stage.site.disk.sync(&mirror.made)?;
    }
    let actions = mirror.folders.into_iter().map(|(folder, files)| (folder, Action::Add(files))).chain(sources);
    Ok(actions.map(|(path, action)| Change { stage: stage.clone(), path, action }).collect())
}

struct Mirror<'a> {
    tree: &'a Tree,
    stage: &'a Stage,
    /// The paths in the stage.
    made: BTreeSet<PathBuf>,
    /// What each new folder gets.
    folders: BTreeMap<PathBuf, Vec<NewFile>>,
}

impl Mirror<'_> {
    fn link(&mut self, file: &Path) -> Result<Staged> {
        let staged = self.stage.link(file, self.tree.existing(file).context("read", file)?.identity())?;
        self.made.insert(self.stage.path_of(staged));
        Ok(staged)
    }

    /// Between local folders, whole trees are built in the stage, with their symbolic links.
    fn link_tree(&mut self, from: &Path, to: &Path) -> Result<()> {
        let disk = &self.stage.site.disk;
        if from.is_symlink() {
            disk.symlink(&from.read_link().context("read", from)?, to)?;
        } else if from.is_dir() {
            disk.create_folder(to)?;
            disk.names_in(from)?.iter().try_for_each(|name| self.link_tree(&from.join(name), &to.join(name)))?;
        } else {
            let linked = self.stage.path_of(self.link(from)?);
            disk.rename(&linked, to)?;
            self.made.remove(&linked);
        }
        self.made.insert(to.into());
        Ok(())
    }

    /// A bucket takes files one by one, and has no links, so these are followed.
    fn add_files(&mut self, from: &Path, folder: &Path) -> Result<()> {
        let name = from.file_name().unwrap_or_default();
        if self.tree.is(from, Entry::is_dir).context("inspect", from)? {
            let (names, inner) = (self.tree.names(from).context("list", from)?, folder.join(name));
            self.folders.extend(names.is_empty().then(|| (inner.clone(), Vec::new())));
            return names.iter().try_for_each(|name| self.add_files(&from.join(name), &inner));
        }
        let file = NewFile { staged: self.link(from)?, name: name.into() };
        self.folders.entry(folder.into()).or_default().push(file);
        Ok(())
    }
}
