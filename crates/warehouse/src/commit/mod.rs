//! The atomic commit. `docs/guarantees.md` describes the protocol and the files in `_skep/`.
//!
//! A local site is changed by renames under an undo journal, and one in a bucket as [`bucket`] says. One statement may
//! have sites of both kinds, for all of which the catalog decides.

mod bucket;
mod early_sync;
mod folder;
mod journal;
mod json;
mod lock;
mod plan;
mod site;
mod stage;
mod tidy;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bucket::Publication;
pub(crate) use bucket::{Decider, copy_path};
use journal::{Intent, Step};
pub(crate) use json::AnyPath;
pub(crate) use lock::{Access, Lock};
use plan::Planner;
pub(crate) use site::{Lease, STATE, Site};
use stage::Kind;
pub(crate) use stage::{Stage, Staged};
pub(crate) use tidy::{Moved, displaced_paths};

use crate::catalog;
use crate::error::{Context, Error, Result};

/// The source list's name in `_skep/`.
pub(crate) const SOURCES: &str = "sources";

/// A staged file, and the name that it gets unless another file has it.
#[derive(Clone, Debug)]
pub(crate) struct NewFile {
    pub staged: Staged,
    pub name: OsString,
}

#[derive(Debug)]
pub(crate) enum Action {
    /// Adds files to a folder, creating it if need be.
    Add(Vec<NewFile>),
    /// Makes these a folder's only data files.
    Replace(Vec<NewFile>),
    /// Removes a folder with everything in it.
    Remove,
    /// Renames a folder within its site.
    MoveTo(PathBuf),
    /// Creates or replaces one file.
    Put(Staged),
    /// Removes one file.
    Delete,
}

impl Action {
    /// The new files of a folder.
    pub fn files(&self) -> &[NewFile] {
        match self {
            Self::Add(files) | Self::Replace(files) => files,
            Self::Remove | Self::MoveTo(_) | Self::Put(_) | Self::Delete => &[],
        }
    }
}

/// What a statement does to one path in the site of `stage`.
#[derive(Debug)]
pub(crate) struct Change {
    pub stage: Arc<Stage>,
    pub path: PathBuf,
    pub action: Action,
}

impl Change {
    /// Whether this only adds one file with nothing in it.
    pub fn is_empty_attachment(&self) -> Result<bool> {
        let [file] = self.action.files() else { return Ok(false) };
        Ok(self.stage.open(file.staged)?.metadata().context("inspect", &self.path)?.len() == 0)
    }
}

/// A statement's side of a commit.
pub(crate) struct Job<'a> {
    pub transaction: &'a str,
    pub stages: &'a [Arc<Stage>],
    /// Makes the last checks and gives the changes, at a time when no other writer can interfere.
    pub changes: Box<dyn FnOnce() -> Result<Vec<Change>> + 'a>,
    /// Without a decision there must be only one stage.
    pub decision: Option<Decision<'a>>,
}

/// The catalog's commit, which decides for all stages at once.
pub(crate) struct Decision<'a> {
    pub catalog: &'a Path,
    /// What sites in buckets call that catalog, if there are any.
    pub decider: Option<Decider>,
    pub record: Box<dyn FnOnce() -> Result<()> + 'a>,
    /// Makes the checks of `record`, and says whether that would do no more than note the commit.
    pub is_idle: Box<dyn Fn() -> Result<bool> + 'a>,
}

/// Makes staged changes visible, all or none.
pub(crate) fn publish(job: Job<'_>) -> Result<()> {
    let (mut folders, mut buckets) = (Vec::new(), Vec::new());
    for stage in job.stages {
        match &stage.kind {
            Kind::Folder(folder) => folders.push((stage, folder)),
            // These locks come first: nobody who holds a local one waits for them.
            Kind::Bucket(uploads) => buckets.push(Publication::begin(stage, uploads)?),
        }
    }
    let stages: Vec<_> = folders.iter().map(|&(stage, _)| stage).collect();
    let locks = site::lock_all(&stages.iter().map(|stage| &stage.site).collect::<Vec<_>>())?;
    let outcome = commit(job, &stages, &mut buckets);
    let mut bulky = Vec::new();
    for (stage, folder) in folders {
        // After a failure this undoes the steps. If it fails too, the intent stays for the next process.
        if journal::recover(&stage.site).is_ok() {
            folder.release();
            bulky.push((tidy::run(&stage.site, &locks[0]), &stage.site));
        }
    }
    drop(locks);
    let outcome = buckets.into_iter().fold(outcome, |outcome, publication| publication.end(outcome));
    bulky.into_iter().for_each(|(stages, site)| stages.remove(site));
    outcome
}

/// `stages` are the local ones.
fn commit(job: Job<'_>, stages: &[&Arc<Stage>], buckets: &mut [Publication<'_>]) -> Result<()> {
    let Job { transaction, changes, decision, .. } = job;
    let changes = changes()?;
    let own = |stage| changes.iter().filter(|change| Arc::ptr_eq(&change.stage, stage)).collect::<Vec<_>>();
    // These may read files that the local steps then move.
    for publication in buckets.iter_mut() {
        let decider = decision.as_ref().and_then(|decision| decision.decider.clone());
        publication.pledge(transaction, &own(publication.stage()), decider)?;
    }
    let catalog = decision.as_ref().map(|decision| decision.catalog);
    let mut intents = Vec::new();
    for stage in stages {
        let changes = own(stage);
        let plan = |exchange| {
            let mut planner = Planner::new(stage, transaction, exchange);
            changes.iter().try_for_each(|change| planner.plan(change)).and_then(|()| planner.finish(catalog))
        };
        let intent = plan(true)?;
        // Readers wait for our lock, so to them the statement happens when the catalog is asked.
        if let Some(step) = intent.sole_arrival(stage).filter(|_| stages.len() == 1 && buckets.is_empty())
            && decision.as_ref().map_or(Ok(true), |decision| (decision.is_idle)())?
        {
            return intent.commit_by(step, stage, catalog.map(catalog::log_of));
        }
        intents.push(apply(stage, intent, || plan(false))?);
    }
    let mut closings = stages.iter().zip(&intents).map(|(stage, intent)| intent.close(&stage.site));
    match decision {
        None => closings.try_for_each(|closed| closed),
        // Once the catalog has committed the statement has happened, whatever else fails.
        Some(decision) => (decision.record)().map(|()| closings.for_each(drop)),
    }
}

/// Takes and syncs one site's steps. A file system that turns out not to exchange folders gets plain renames.
fn apply(stage: &Stage, mut intent: Intent, without_exchange: impl FnOnce() -> Result<Intent>) -> Result<Intent> {
    let mut fallback = Some(without_exchange);
    loop {
        intent.record(stage)?;
        let failure = intent.steps.iter().find_map(|step| Some((step, step.apply(&stage.site).err()?)));
        let Some((step, error)) = failure else { return intent.sync_folders(&stage.site).map(|()| intent) };
        let Some(plan) = fallback.take().filter(|_| cannot_exchange(step, &error)) else { return Err(error) };
        journal::recover(&stage.site)?;
        intent = plan()?;
    }
}

fn cannot_exchange(step: &Step, error: &Error) -> bool {
    use ErrorKind::{CrossesDevices, InvalidInput, PermissionDenied, ResourceBusy, Unsupported};
    let exchanging = match step {
        Step::Exchange { .. } | Step::ExchangeRoot { .. } => true,
        Step::Move { to, .. } => to.0.starts_with(".."),
        Step::Create(_) | Step::Keep { .. } => false,
    };
    exchanging
        && matches!(
            error.io_kind(),
            Some(InvalidInput | Unsupported | CrossesDevices | ResourceBusy | PermissionDenied)
        )
}
