//! The commit in a bucket, which has no rename. `docs/s3.md` describes the protocol and the objects in `_skep/`.
//!
//! New files wait as unfinished uploads. The intent lists them and the old files, and the lock points to it. Nothing
//! that anybody sees is changed before the commit point, so where a local commit is undone, this one is redone.

mod claim;
mod intent;
mod lease;
mod plan;
mod site;
mod stage;
mod tidy;

use std::sync::Arc;

use claim::Claim;
pub(crate) use intent::Decider;
use intent::{Intent, Pledge};
pub(crate) use lease::{Lease, copy_path};
pub(super) use site::{read, settle};
pub(crate) use stage::BucketStage;
pub(super) use tidy::tidy_if_needed;

use super::{Change, Stage};
use crate::error::{Error, Result};

/// One site's part in a commit, from when its lock is taken.
pub(super) struct Publication<'a> {
    stage: &'a Arc<Stage>,
    uploads: &'a BucketStage,
    lock: Claim,
    /// Set as soon as the lock may point to it.
    intent: Option<(Pledge, Intent)>,
}

impl<'a> Publication<'a> {
    /// Waits for the lock. Everybody takes several in the order of their roots.
    pub fn begin(stage: &'a Arc<Stage>, uploads: &'a BucketStage) -> Result<Self> {
        Ok(Self { stage, uploads, lock: site::lock(&stage.site)?, intent: None })
    }

    pub fn stage(&self) -> &'a Arc<Stage> {
        self.stage
    }

    /// Records the intent. Without a decider, this is the commit point.
    pub fn pledge(&mut self, transaction: &str, changes: &[&Change], decider: Option<Decider>) -> Result<()> {
        // Only the lock's holder clears a stage away, so one that is still ours now stays so.
        self.uploads.renew()?;
        let intent = plan::plan(self.stage, self.uploads, changes)?;
        intent.save(&self.stage.site, transaction)?;
        let (pledge, _) =
            self.intent.insert((Pledge { transaction: transaction.into(), decider, is_whole: false }, intent));
        self.lock.point_to(Some(pledge.clone()))
    }

    /// Carries out the intent or drops it, as `outcome` says, and clears up.
    pub fn end(self, outcome: Result<()>) -> Result<()> {
        let Self { stage, uploads, lock, intent } = self;
        let site = &stage.site;
        let settled = match (&outcome, &intent) {
            (_, None) => Ok(()),
            (Ok(()), Some((pledge, intent))) => intent.carry_out(site, &lock, pledge, false),
            (Err(_), Some((Pledge { decider: None, .. }, _))) => lock.point_to(None),
            (Err(_), Some((pledge, _))) => intent::recover(site, &lock, pledge),
        };
        uploads.close();
        let Err(error) = settled else {
            // What cannot be removed now harms nobody, and the next writer tries again.
            let copies = tidy::run(site, &lock).unwrap_or_default();
            lock.release();
            if copies.are_abandoned(site) {
                tidy_if_needed(site);
            }
            if outcome.is_ok() && stage.afterwards.lock().drops_root {
                tidy::vacate(site);
            }
            return outcome;
        };
        lock.leave();
        match (outcome, intent) {
            (Err(cause), Some((Pledge { decider: None, .. }, _))) => {
                Err(Error::InDoubt { folder: site.root.clone(), cause: cause.into() })
            }
            (Ok(()), _) => {
                site.disk.observer.iter().for_each(|observer| observer.unfinished(&site.root, &error));
                Ok(())
            }
            (outcome, _) => outcome,
        }
    }
}
