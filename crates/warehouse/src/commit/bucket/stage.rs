//! A transaction's files on their way into a bucket.
//!
//! A file with a unique name is uploaded straight to its key. One that gets a name of Hive's, which is not known or not
//! free before the commit, is uploaded into `_skep/stage-ID/`, and copied by the server.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use skep_store::{Closing, Identity, Upload};

use super::claim::Claim;
use super::{settle, tidy};
use crate::commit::{Site, Stage, Staged};
use crate::error::{Context, Error, Result};

/// In a stage: the claim that shows it to be in use, and the list of the keys that its commit copies to.
pub(super) const OWNER: &str = "owner";
pub(super) const NAMES: &str = "names";

pub(super) fn turn_path(site: &Site) -> PathBuf {
    site.state().join("turn")
}

#[derive(Debug)]
pub(crate) struct BucketStage {
    site: Site,
    path: PathBuf,
    /// The stage's own, and the site's turn if we hold it. A guest has neither.
    owner: Mutex<Option<Claim>>,
    turn: Mutex<Option<Claim>>,
    files: Mutex<HashMap<Staged, Content>>,
    /// The bytes that open files hold in memory.
    pub buffered: AtomicUsize,
    /// Whether it is somebody else's to clear up.
    is_closed: AtomicBool,
}

/// Where a staged file's bytes are.
#[derive(Debug)]
pub(super) enum Content {
    Closing(Closing),
    Upload(Upload),
    /// In a file that is read during the commit.
    Elsewhere(PathBuf, Identity),
    /// In a local file without a name.
    Scratch(File),
}

impl BucketStage {
    pub fn create(site: &Site, transaction: &str) -> Result<Self> {
        // Some servers create a missing bucket for whoever writes to it, so a listing comes first.
        if site.disk.object(&site.state())?.has_keys().context("write to", &site.root)? {
            settle(site)?;
            // Clear away what dead processes left, or a job that is always killed would fill the bucket.
            tidy::tidy_if_needed(site);
        }
        let stage = Self::new(site, transaction);
        *stage.owner.lock() =
            Some(Claim::take(site, &stage.path.join(OWNER)).map_err(|error| error.about(&site.root))?);
        Ok(stage)
    }

    pub fn visit(site: &Site, transaction: &str) -> Result<Self> {
        let stage = Self::new(site, transaction);
        stage.check_open().map(|()| stage)
    }

    fn new(site: &Site, transaction: &str) -> Self {
        let (owner, turn, files, buffered, is_closed) = Default::default();
        Self { site: site.clone(), path: Stage::path_in(site, transaction), owner, turn, files, buffered, is_closed }
    }

    fn check_open(&self) -> Result<()> {
        let found = self.site.disk.object(&self.path)?.has_keys().context("write to", &self.site.root)?;
        if found { Ok(()) } else { Err(Error::NoStage { folder: self.site.root.clone() }) }
    }

    pub fn add_closing(&self, staged: Staged, closing: Closing) {
        self.add(staged, Content::Closing(closing));
    }

    pub fn add_upload(&self, staged: Staged, upload: Upload) {
        self.add(staged, Content::Upload(upload));
    }

    pub fn add_file(&self, staged: Staged, path: &Path, identity: Identity) {
        self.add(staged, Content::Elsewhere(path.into(), identity));
    }

    fn add(&self, staged: Staged, content: Content) {
        self.files.lock().insert(staged, content);
    }

    /// A file for small things that are not data.
    pub fn open(&self, staged: Staged) -> Result<File> {
        let (mut files, folder) = (self.files.lock(), std::env::temp_dir());
        if let Some(Content::Scratch(file)) = files.get(&staged) {
            return file.try_clone().context("write to", &folder);
        }
        let file = tempfile::tempfile().context("write to", &folder)?;
        files.insert(staged, Content::Scratch(file.try_clone().context("write to", &folder)?));
        Ok(file)
    }

    /// Takes a file out, once all its parts have arrived.
    pub(super) fn take(&self, staged: Staged) -> Result<Content> {
        let content = self.files.lock().remove(&staged);
        match content
            .ok_or_else(|| Error::Invalid(format!("a file for {} was never staged", self.site.root.display())))?
        {
            Content::Closing(closing) => closing.wait().map(Content::Upload).context("write to", &self.site.root),
            content => Ok(content),
        }
    }

    /// Waits for the uploads.
    pub fn sync(&self, files: &[Staged]) -> Result<()> {
        files.iter().try_for_each(|&staged| self.take(staged).map(|content| self.add(staged, content)))
    }

    /// Makes a file that was uploaded into the stage readable, and gives its path and identity.
    pub fn reveal(&self, staged: Staged) -> Result<(PathBuf, Identity)> {
        match self.take(staged)? {
            Content::Upload(upload) => reveal(&self.site, upload),
            _ => Err(Error::Invalid(format!("a file for {} was never uploaded", self.site.root.display()))),
        }
    }

    /// A guest's uploads, which are the owner's to complete or abort from now on.
    pub fn hand_over(&self) -> Result<Vec<(Staged, Upload)>> {
        self.check_open()?;
        self.is_closed.store(true, Relaxed);
        let upload =
            |(staged, content)| if let Content::Upload(upload) = content { Some((staged, upload)) } else { None };
        Ok(self.files.lock().drain().filter_map(upload).collect())
    }

    pub fn take_turn(&self) -> Result<()> {
        let turn = Claim::take(&self.site, &turn_path(&self.site))?;
        *self.turn.lock() = Some(turn);
        // The last holder may have died in its commit, and must not go on with it if it was only asleep.
        super::site::lock(&self.site).map(drop)
    }

    /// Fails unless the stage and the turn are still ours.
    pub(super) fn renew(&self) -> Result<()> {
        [&self.owner, &self.turn].into_iter().try_for_each(|claim| claim.lock().iter().try_for_each(Claim::renew))
    }

    /// Gives the stage up to whoever holds the site's lock.
    pub(super) fn close(&self) {
        self.is_closed.store(true, Relaxed);
        self.owner.lock().take().into_iter().for_each(Claim::leave);
    }

    /// Removes the stage and aborts its uploads, unless a commit has taken them over.
    pub fn abandon(&self, transaction: &str) {
        let owner = self.owner.lock().take();
        self.files.lock().clear();
        if !self.is_closed.swap(true, Relaxed) {
            if let Some(owner) = owner {
                owner.leave();
                let _ = self.site.disk.stores.remove_all(&self.path);
            }
            let _ = tidy::abort_own(&self.site, transaction);
        }
        *self.turn.lock() = None;
    }
}

/// Completes an upload into a stage, where no engine looks.
pub(super) fn reveal(site: &Site, upload: Upload) -> Result<(PathBuf, Identity)> {
    let object = site.disk.object(&upload.path)?;
    let found = object.complete(&upload).and_then(|()| site.disk.stores.tree().existing(&upload.path));
    Ok((upload.path, found.context("write to", &site.root)?.identity()))
}
