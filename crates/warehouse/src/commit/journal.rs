//! The intent: the steps of a commit, written down before the first is taken so that all can be undone.
//!
//! Whether a step was taken is read off the disk, from where its inode now is. So undoing can itself be interrupted
//! and repeated.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use skep_store::if_present;

use super::json::{AnyPath, Versioned, parse_versioned, write_json};
use super::site::{STATE, Site};
use super::stage::Stage;
use super::tidy::{AFTERWARDS, Afterwards};
use crate::catalog;
use crate::disk::{inode_at, inspect};
use crate::error::{Context, Error, Result};

const INTENT: &str = "intent";
/// The intent's name, in its stage, once it has committed.
pub(super) const COMMITTED: &str = "committed";
pub(super) const VERSION: u32 = 1;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Intent {
    pub version: u32,
    pub transaction: String,
    /// The inode of the stage, which shows whether the other inodes still mean anything.
    pub stage_inode: u64,
    /// The catalog whose commit decides. Without one, moving the intent into its stage does.
    pub catalog: Option<AnyPath>,
    pub steps: Vec<Step>,
    /// The folders whose entries the steps change.
    pub folders: Vec<AnyPath>,
}

/// Paths are relative to the root, so that a target can be moved even after a crash.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Step {
    Create(AnyPath),
    Move {
        from: AnyPath,
        to: AnyPath,
        inode: u64,
    },
    /// Moves an entry from a replaced folder, whose inode is `inode`, back to the path that it had at the start.
    Keep {
        from: AnyPath,
        to: AnyPath,
        inode: u64,
    },
    /// Swaps the folder `new` with `old`, whose inode is `inode`.
    Exchange {
        new: AnyPath,
        old: AnyPath,
        inode: u64,
    },
    /// Swaps the root with its sibling `new`, and then swaps their `_skep` back. That of `new` is a link to the
    /// root's, so that the lock and the intent can be reached at every moment.
    ExchangeRoot {
        new: AnyPath,
        inode: u64,
    },
}

impl Step {
    pub fn apply(&self, site: &Site) -> Result<()> {
        let (disk, at) = (&site.disk, |path| locate(site, path));
        match self {
            Self::Create(folder) => disk.create_folder(&at(folder)),
            Self::Move { from, to, .. } | Self::Keep { from, to, .. } => disk.rename(&at(from), &at(to)),
            Self::Exchange { new, old, .. } => disk.exchange(&at(new), &at(old)),
            Self::ExchangeRoot { new, .. } => {
                disk.exchange(&at(new), &site.root)?;
                disk.exchange(&at(new).join(STATE), &site.state())
            }
        }
    }

    fn undo(&self, site: &Site) -> Result<()> {
        let (disk, at) = (&site.disk, |path| locate(site, path));
        let holds = |path, inode: &u64| Ok::<_, Error>(inode_at(&at(path))? == Some(*inode));
        match self {
            Self::Create(folder) => disk.remove_if_empty(&at(folder)),
            Self::Move { from, to, inode } if holds(to, inode)? && !holds(from, inode)? => {
                disk.rename(&at(to), &at(from))
            }
            Self::Keep { from, to, inode } => {
                let (from, to) = (at(from), at(to));
                let replaced = inode_at(from.parent().unwrap_or(&from))? == Some(*inode);
                if replaced && inspect(&from)?.is_none() && inspect(&to)?.is_some() {
                    disk.rename(&to, &from)
                } else {
                    Ok(())
                }
            }
            Self::Exchange { new, old, inode } if holds(new, inode)? => match inspect(&at(old))? {
                Some(_) => disk.exchange(&at(new), &at(old)),
                None => disk.rename(&at(new), &at(old)),
            },
            Self::ExchangeRoot { new, inode } if holds(new, inode)? => {
                if !site.state().is_symlink() {
                    disk.exchange(&at(new).join(STATE), &site.state())?;
                }
                disk.exchange(&at(new), &site.root)
            }
            _ => Ok(()),
        }
    }
}

/// The error for a commit point that could not be synced. Only one that was `undone` means that nothing happened.
fn taken_back(error: Error, undone: Result<()>, site: &Site) -> Error {
    if undone.is_ok() { error } else { Error::NotDurable { folder: site.root.clone(), source: Box::new(error) } }
}

fn locate(site: &Site, AnyPath(path): &AnyPath) -> PathBuf {
    match (path.strip_prefix(".."), site.root.parent()) {
        (Ok(sibling), Some(parent)) => parent.join(sibling),
        _ => site.root.join(path),
    }
}

impl Intent {
    /// Makes the intent durable, with the folders that lead to it and to the stage.
    pub fn record(&self, stage: &Stage) -> Result<()> {
        let site = &stage.site;
        let has_note = stage.afterwards.lock().save(site, &stage.path)?;
        let path = site.state().join(INTENT);
        write_json(site, &path, self)?;
        let mut needed = stage.foundation();
        needed.extend([path, stage.path.clone()].into_iter().chain(has_note.then(|| stage.path.join(AFTERWARDS))));
        site.disk.sync(&needed)
    }

    /// The only step, if it brings one file out of the stage and leaves nothing to do afterwards. That is atomic as it is.
    pub fn sole_arrival(&self, stage: &Stage) -> Option<&Step> {
        let [step @ Step::Move { from, .. }] = &self.steps[..] else { return None };
        let from = locate(&stage.site, from);
        let arrives = from.parent() == Some(&stage.path) && from.is_file();
        (arrives && !stage.afterwards.lock().outlasts_commit()).then_some(step)
    }

    /// Commits by taking the [sole step](Self::sole_arrival), without being recorded. `log` is the catalog's.
    pub fn commit_by(&self, step: &Step, stage: &Stage, log: Option<PathBuf>) -> Result<()> {
        let mut needed = stage.foundation();
        needed.extend(log);
        stage.site.disk.sync(&needed)?;
        step.apply(&stage.site)?;
        // A name that the file keeps in the stage does no harm, as nothing is undone after a loss of power.
        let folders = self.folders.iter().map(|folder| locate(&stage.site, folder));
        let synced = stage.site.disk.sync(&folders.filter(|folder| *folder != stage.path).collect());
        synced.map_err(|error| taken_back(error, step.undo(&stage.site), &stage.site))
    }

    pub fn sync_folders(&self, site: &Site) -> Result<()> {
        let folders: BTreeSet<_> = self.folders.iter().map(|folder| locate(site, folder)).collect();
        site.disk.sync(&folders)
    }

    /// Marks the transaction as committed. If no catalog decides, this does, and so must be durable.
    pub fn close(&self, site: &Site) -> Result<()> {
        let (intent, stage) = (site.state().join(INTENT), Stage::path_in(site, &self.transaction));
        site.disk.rename(&intent, &stage.join(COMMITTED))?;
        if self.catalog.is_some() {
            return Ok(());
        }
        // After a loss of power, only the note `afterwards` makes it matter whether a stage has committed.
        let noted = Afterwards::load(&stage).outlasts_commit().then(|| stage.clone());
        // On an error, the intent goes back to be undone.
        let synced = site.disk.sync(&noted.into_iter().chain([site.state()]).collect());
        synced.map_err(|error| taken_back(error, site.disk.rename(&stage.join(COMMITTED), &intent), site))
    }

    fn has_committed(&self) -> Result<bool> {
        self.catalog.as_ref().map_or(Ok(false), |catalog| catalog::has_committed(&catalog.0, &self.transaction))
    }

    /// `None` if there is no intent, or only the torn start of one, after which no step can have been taken.
    fn load(path: &Path) -> Result<Option<Self>> {
        let Some(bytes) = if_present(fs::read(path)).context("read", path)? else { return Ok(None) };
        match serde_json::from_slice::<Versioned>(&bytes) {
            Err(error) if error.is_eof() || bytes.contains(&0) => Ok(None),
            _ => parse_versioned(&bytes, path, VERSION).map(Some),
        }
    }
}

pub(super) fn is_pending(site: &Site) -> bool {
    site.state().join(INTENT).exists()
}

/// Finishes the site's commit if it was decided, and undoes it if not. The caller holds the lock.
pub(super) fn recover(site: &Site) -> Result<()> {
    if !is_pending(site) {
        return Ok(());
    }
    let path = site.state().join(INTENT);
    if let Some(intent) = Intent::load(&path)? {
        match inode_at(&Stage::path_in(site, &intent.transaction))? {
            // A stage is removed only after its commit was settled.
            None => {}
            Some(_) if intent.has_committed()? => return intent.close(site),
            Some(inode) if inode == intent.stage_inode => {
                intent.steps.iter().rev().try_for_each(|step| step.undo(site))?;
                intent.sync_folders(site)?;
            }
            Some(_) => {
                let reason = "the folder has since been copied, so it cannot be undone here\n\
                              help: read the original once with skep, and copy it again";
                return Err(Error::Unrecoverable { intent: path, reason: reason.into() });
            }
        }
    }
    site.disk.remove_file(&path)
}

/// For a reader that may not write: fails unless the folders are whole as they are.
pub(super) fn check_readable(site: &Site) -> Result<()> {
    let path = site.state().join(INTENT);
    match Intent::load(&path)? {
        Some(intent) if !intent.has_committed()? => {
            let reason = "undoing it needs the right to write there\nhelp: read the table once as its owner";
            Err(Error::Unrecoverable { intent: path, reason: reason.into() })
        }
        _ => Ok(()),
    }
}
