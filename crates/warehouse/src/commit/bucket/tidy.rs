//! Removes what finished and dead transactions left in a site, and aborts their uploads.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use skep_store::{Upload, concurrently, is_remote};

use super::claim::{Claim, look_at};
use super::lease::{OLD, is_leased, leave_copies_to_readers};
use super::site::{lock_path, try_lock};
use super::stage::{NAMES, OWNER, turn_path};
use crate::commit::site::RETRIES;
use crate::commit::stage::STAGE_PREFIX;
use crate::commit::{STATE, Site, Stage};
use crate::error::{Context, Result};

/// What is in `_skep/` that nobody needs.
#[derive(Default)]
struct Leftovers {
    objects: Vec<PathBuf>,
    /// The tag of a turn that has lapsed.
    turn: Option<String>,
    copies: Copies,
}

/// Whether copies had to stay for a reader.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Copies {
    #[default]
    Gone,
    Kept,
}

impl Copies {
    /// Call this once the site's lock is released: a reader that ended while that was held could remove nothing.
    pub fn are_abandoned(self, site: &Site) -> bool {
        self == Self::Kept && !leave_copies_to_readers(site)
    }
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
            OLD if is_leased(site) => {
                left.copies = Copies::Kept;
                false
            }
            OLD => true,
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
    let tidy = || -> Result<Copies> {
        let (lock, left) = (look_at(site, &lock_path(site))?, leftovers(site)?);
        if lock.is_none() && left.objects.is_empty() && left.turn.is_none() {
            return Ok(left.copies);
        }
        try_lock(site, lock)?.map_or(Ok(left.copies), |lock| run(site, &lock))
    };
    for _ in 0..RETRIES {
        if !tidy().is_ok_and(|copies| copies.are_abandoned(site)) {
            break;
        }
    }
}

/// The lock must point to no commit that is unfinished.
pub(super) fn run(site: &Site, lock: &Claim) -> Result<Copies> {
    let (Leftovers { objects, turn, copies }, disk) = (leftovers(site)?, &site.disk);
    // Uploads under Hive's names, and those of the copies for readers, exist only while their maker holds the lock.
    let names = names_in(site, &objects)?;
    let old = site.state().join(OLD);
    let is_named = |upload: &Upload| names.contains(&upload.path) || upload.path.starts_with(&old);
    let (named, others): (Vec<_>, Vec<_>) = unfinished_uploads(site)?.into_iter().partition(is_named);
    let named = unclaimed(site, named, &objects)?;
    lock.confirm()?;
    abort(site, &named)?;
    disk.stores.delete_objects(&objects).context("clear", &site.state())?;
    turn.iter().try_for_each(|tag| disk.object(&turn_path(site))?.delete_if(tag).context("clear", &site.state()))?;
    abort_orphans(site, others).map(|()| copies)
}

/// Aborts the uploads of this transaction, if it has no stage any more. This needs no lock.
pub(super) fn abort_own(site: &Site, transaction: &str) -> Result<()> {
    let mut uploads = unfinished_uploads(site)?;
    uploads.retain(|upload| transaction_of(&upload.path) == Some(transaction));
    abort_orphans(site, uploads)
}

/// The keys that commits copy to, by the lists among these objects.
fn names_in(site: &Site, objects: &[PathBuf]) -> Result<HashSet<PathBuf>> {
    let mut names = HashSet::new();
    for note in objects.iter().filter(|path| path.ends_with(NAMES)) {
        let bytes = site.disk.object(note)?.fetch().context("read", note)?.map(|(bytes, _)| bytes).unwrap_or_default();
        names.extend(serde_json::from_slice::<Vec<PathBuf>>(&bytes).unwrap_or_default());
    }
    Ok(names)
}

/// The uploads that no stage lists, other than in its `dead` objects. A key does not tell whose a copy is: RENAME and
/// LOAD DATA keep the ID of the file's first writer. A list is written before its uploads begin, so is read after them.
fn unclaimed(site: &Site, mut uploads: Vec<Upload>, dead: &[PathBuf]) -> Result<Vec<Upload>> {
    let roots: HashSet<_> = uploads.iter().flat_map(|upload| roots_above(&upload.path)).map(Path::to_owned).collect();
    for root in roots {
        let state = root.join(STATE);
        let objects = site.disk.stores.tree().walk(&state).context("list", &state);
        let is_live_list = |path: &PathBuf| path.ends_with(NAMES) && !dead.contains(path);
        let lists = objects.map(|found| found.into_iter().map(|it| it.0).filter(is_live_list).collect::<Vec<_>>());
        match lists.and_then(|lists| names_in(site, &lists)) {
            Ok(names) => uploads.retain(|upload| !names.contains(&upload.path)),
            // What cannot be ruled out may be somebody's.
            Err(error) if error.io_kind() == Some(ErrorKind::PermissionDenied) => {
                uploads.retain(|upload| !upload.path.starts_with(&root));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(uploads)
}

/// The folders whose site may have made an upload, as sites can lie within one another.
fn roots_above(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip(1).filter(|root| is_remote(root) && !root.iter().any(|it| it == STATE))
}

fn unfinished_uploads(site: &Site) -> Result<Vec<Upload>> {
    match site.disk.object(&site.root)?.unfinished_uploads() {
        // They are then left to the bucket's lifecycle rule.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(Vec::new()),
        other => other.context("list the uploads in", &site.root),
    }
}

/// A stage is made before its first upload, and goes only when none is wanted any more.
fn abort_orphans(site: &Site, uploads: Vec<Upload>) -> Result<()> {
    let (mut stages, mut orphans) = (HashMap::new(), Vec::new());
    'uploads: for upload in uploads {
        let Some(transaction) = transaction_of(&upload.path) else { continue };
        for root in [site.root.as_path()].into_iter().chain(roots_above(&upload.path)) {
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
    abort(site, &unclaimed(site, orphans, &[])?)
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
