//! Locking a site in a bucket, and looking at it between commits.
//!
//! A reader writes nothing. It lists, sees that no commit is under way, and lists again: a commit that tore the first
//! listing has ended by the second, and one that tears the second had not begun in the first, so two that agree are
//! whole.

use std::io::ErrorKind;
use std::path::PathBuf;

use super::claim::{Claim, Seen, Wait, look_at};
use super::{intent, tidy};
use crate::commit::site::{LOCK, Site};
use crate::error::{Error, Result};

/// After this many listings that differ, a reader tries to keep the writers out.
const OPTIMISTIC_LOOKS: usize = 3;

pub(super) fn lock_path(site: &Site) -> PathBuf {
    site.state().join(LOCK)
}

/// Waits for the lock, and settles the commit that a dead process may have left.
pub(super) fn lock(site: &Site) -> Result<Claim> {
    enter(site, Claim::take(site, &lock_path(site))?)
}

/// The same, unless the lock, as it was `seen`, is or gets held by another.
pub(super) fn try_lock(site: &Site, seen: Option<Seen>) -> Result<Option<Claim>> {
    if seen.as_ref().is_some_and(|seen| !seen.has_lapsed) {
        return Ok(None);
    }
    Claim::succeed(site, &lock_path(site), seen)?.map(|lock| enter(site, lock)).transpose()
}

fn enter(site: &Site, lock: Claim) -> Result<Claim> {
    match lock.pledge().map_or(Ok(()), |pledge| intent::recover(site, &lock, &pledge)) {
        Ok(()) => Ok(lock),
        Err(error) => {
            lock.leave();
            Err(error)
        }
    }
}

/// Waits until no commit is half done.
pub(crate) fn settle(site: &Site) -> Result<()> {
    let mut wait = Wait::new();
    while let Some(seen) = look_at(site, &lock_path(site))? {
        match seen.content.pledge.clone() {
            None if !seen.has_lapsed => break,
            Some(_) if !seen.has_lapsed => wait.pause(site, &seen.content.holder),
            pledge => match try_lock(site, Some(seen)) {
                Ok(lock) => lock.iter().for_each(|lock| drop(tidy::run(site, lock))),
                // The files are whole as they are.
                Err(_) if !pledge.map_or(Ok(false), |pledge| pledge.is_binding(site))? || is_whole(site) => break,
                Err(error) if error.io_kind() == Some(ErrorKind::PermissionDenied) => {
                    let reason = "finishing it needs the right to write there\nhelp: read the table once as its owner";
                    return Err(Error::Unrecoverable { intent: lock_path(site), reason: reason.into() });
                }
                Err(error) => return Err(error),
            },
        }
    }
    Ok(())
}

/// Whether the unfinished commit has no more to do in the site itself.
fn is_whole(site: &Site) -> bool {
    let seen = look_at(site, &lock_path(site)).ok().flatten();
    seen.and_then(|seen| seen.content.pledge).is_some_and(|pledge| pledge.is_whole)
}

/// What `look` sees between two commits.
pub(crate) fn read<T: PartialEq, E: From<Error>>(site: &Site, mut look: impl FnMut() -> Result<T, E>) -> Result<T, E> {
    let (mut seen, mut looks) = (look()?, 1);
    loop {
        settle(site)?;
        // It must not wait for the lock, as it may hold that of a local site.
        let lock = (looks >= OPTIMISTIC_LOOKS).then(|| try_lock(site, None).ok().flatten()).flatten();
        let again = look()?;
        if again == seen || lock.is_some_and(|lock| lock.confirm().is_ok()) {
            return Ok(again);
        }
        (seen, looks) = (again, looks + 1);
    }
}
