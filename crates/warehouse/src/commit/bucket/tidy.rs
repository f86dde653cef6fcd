//! Removes what finished and dead transactions left in a site, and aborts their uploads.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use skep_store::{Upload, concurrently, is_remote};

use super::claim::{Claim, look_at};
use super::lease::{OLD, is_leased};
use super::site::{lock_path, try_lock};
use super::stage::{NAMES, OWNER, turn_path};
use crate::commit::stage::STAGE_PREFIX;
use crate::commit::{STATE, Site, Stage};
use crate::error::{Context, Result};

/// What is in `_skep/` that nobody needs.
#[derive(Default)]
struct Leftovers {
    objects: Vec<PathBuf>,
    /// The tag of a turn that has lapsed.
    turn: Option<String>,
}

fn leftovers(site: &Site) -> Result<Leftovers> {
    let (state, mut left, mut folders) = (site.state(), Leftovers::default(), BTreeMap::<_, Vec<_>>::new());
    for (path, _) in
        site.disk.stores.tree().walk(&state).context("list", &state)?.into_iter().filter(|it| it.1.is_file())
    {
        if path == turn_path(site) {
            left.turn = look_at(site, &path)?.filter(|turn| turn.has_lapsed).map(|turn| turn.tag);
        }
        folders.entry(path.parent().map(Path::to_owned).unwrap_or_default()).or_default().push(path);
    }
    for (folder, objects) in folders {
        let is_over = match folder.file_name().and_then(|name| name.to_str()).unwrap_or_default() {
            _ if folder.parent() != Some(&state) => false,
            OLD => !is_leased(site),
            name if name.starts_with(STAGE_PREFIX) => {
                look_at(site, &folder.join(OWNER))?.is_none_or(|it| it.has_lapsed)
            }
            _ => false,
        };
        left.objects.extend(objects.into_iter().filter(|_| is_over));
    }
    Ok(left)
}

/// Settles an interrupted commit and clears up, unless a writer is at work, who will.
pub(crate) fn tidy_if_needed(site: &Site) {
    let tidy = || {
        let (lock, left) = (look_at(site, &lock_path(site))?, leftovers(site)?);
        if lock.is_none() && left.objects.is_empty() && left.turn.is_none() {
            return Ok(());
        }
        try_lock(site, lock)?.map_or(Ok(()), |lock| run(site, &lock))
    };
    let _: Result<()> = tidy();
}

/// The lock must point to no commit that is unfinished.
pub(super) fn run(site: &Site, lock: &Claim) -> Result<()> {
    let (Leftovers { objects, turn }, disk) = (leftovers(site)?, &site.disk);
    // Uploads under Hive's names, and those of the copies for readers, exist only while their maker holds the lock.
    let mut names = HashSet::<PathBuf>::new();
    for note in objects.iter().filter(|path| path.ends_with(NAMES)) {
        let bytes = disk.object(note)?.fetch().context("read", note)?.map(|(bytes, _)| bytes).unwrap_or_default();
        names.extend(serde_json::from_slice::<Vec<PathBuf>>(&bytes).unwrap_or_default());
    }
    let copies = site.state().join(OLD);
    let is_named = |upload: &Upload| names.contains(&upload.path) || upload.path.starts_with(&copies);
    let (named, others): (Vec<_>, Vec<_>) = unfinished_uploads(site)?.into_iter().partition(is_named);
    lock.confirm()?;
    abort(site, &named)?;
    disk.stores.delete_objects(&objects).context("clear", &site.state())?;
    turn.iter().try_for_each(|tag| disk.object(&turn_path(site))?.delete_if(tag).context("clear", &site.state()))?;
    abort_orphans(site, others)
}

/// Aborts the uploads of transactions that have no stage any more. This needs no lock.
pub(super) fn sweep_uploads(site: &Site) -> Result<()> {
    abort_orphans(site, unfinished_uploads(site)?)
}

fn unfinished_uploads(site: &Site) -> Result<Vec<Upload>> {
    match site.disk.object(&site.root)?.unfinished_uploads() {
        // They are then left to the bucket's lifecycle rule.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(Vec::new()),
        other => other.context("list the uploads in", &site.root),
    }
}

/// A stage is made before its first upload, and goes only when none is wanted any more. It may be in any folder above
/// the upload, as sites can lie within one another.
fn abort_orphans(site: &Site, uploads: Vec<Upload>) -> Result<()> {
    let (mut stages, mut orphans) = (HashMap::new(), Vec::new());
    'uploads: for upload in uploads {
        let Some(transaction) = transaction_of(&upload.path) else { continue };
        let roots =
            upload.path.ancestors().skip(1).filter(|root| is_remote(root) && !root.iter().any(|it| it == STATE));
        for root in [site.root.as_path()].into_iter().chain(roots) {
            let stage = Stage::path_in(&Site { root: root.into(), disk: site.disk.clone() }, transaction);
            let exists = match stages.get(&stage) {
                Some(&exists) => exists,
                None => match site.disk.object(&stage)?.has_keys() {
                    // What cannot be ruled out may be somebody's stage.
                    Err(error) if error.kind() == ErrorKind::PermissionDenied => true,
                    exists => *stages.entry(stage.clone()).or_insert(exists.context("list", &stage)?),
                },
            };
            if exists {
                continue 'uploads;
            }
        }
        orphans.push(upload);
    }
    abort(site, &orphans)
}

/// The ID in `part-TIME-ID-N.parquet` or `stage-ID/N`. Other programs' uploads have none.
fn transaction_of(path: &Path) -> Option<&str> {
    let named =
        || path.file_name()?.to_str()?.strip_prefix("part-")?.split_once('-').filter(|(time, _)| time.len() == 16);
    let staged = || path.parent().filter(|it| it.parent().is_some_and(|it| it.ends_with(STATE)))?.file_name()?.to_str();
    let id = named().and_then(|(_, rest)| rest.split('-').next()).or_else(|| staged()?.strip_prefix(STAGE_PREFIX))?;
    (id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(id)
}

fn abort(site: &Site, uploads: &[Upload]) -> Result<()> {
    concurrently(uploads, |upload| site.disk.object(&upload.path)?.abort(upload).context("abort", &upload.path))
        .map(drop)
}

/// Removes a dropped root from a server that has real folders, which had to wait until the lock was gone.
pub(super) fn vacate(site: &Site) {
    let (tree, state) = (site.disk.stores.tree(), site.state());
    let inner = tree.names(&state).unwrap_or_default().into_iter().map(|name| state.join(name));
    let folders: Vec<_> = inner.chain([state.clone(), site.root.clone()]).collect();
    let _ = site.disk.stores.unmark_folders(&folders);
}
