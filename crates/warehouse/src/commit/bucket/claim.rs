//! A small object that one process holds at a time: a site's lock, its turn, or the sign that a stage is in use.
//!
//! It is created with `If-None-Match`, and changed and deleted with `If-Match`. Its holder rewrites it every few
//! seconds. It lapses when that stops, or at once if the holder ran on this machine and is gone. A holder that was
//! only asleep finds out with its next write, which fails.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use skep_store::Object;

use super::intent::Pledge;
use crate::commit::json::{parse_versioned, to_json};
use crate::commit::lock::{PATIENCE, Process, this_process};
use crate::commit::site::Site;
use crate::error::{Context, Error, Result};

const VERSION: u32 = 1;
const LIFE_SECONDS: i64 = 60;
const RENEWAL: Duration = Duration::from_secs(10);

/// The claims that this process holds.
static HELD: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Content {
    version: u32,
    id: String,
    /// Counts the writes, so that each has another tag.
    writes: u64,
    /// How long it lasts unless it is written again.
    seconds: i64,
    pub holder: String,
    process: Option<Process>,
    /// In a lock, the commit that is under way.
    pub pledge: Option<Pledge>,
}

/// A claim as others see it.
pub(super) struct Seen {
    pub content: Content,
    pub tag: String,
    pub has_lapsed: bool,
}

/// It is released when dropped.
#[derive(Debug)]
pub(super) struct Claim {
    state: Arc<Mutex<State>>,
    /// Dropping this stops the renewals.
    _renewing: Sender<()>,
}

#[derive(Debug)]
struct State {
    object: Object,
    content: Content,
    tag: Option<String>,
    /// Not an `Instant`, which stands still while the machine sleeps.
    written: SystemTime,
    is_held: bool,
}

pub(super) fn look_at(site: &Site, path: &Path) -> Result<Option<Seen>> {
    look(&site.disk.object(path)?)
}

fn look(object: &Object) -> Result<Option<Seen>> {
    let path = object.path();
    let Some((bytes, found)) = object.fetch().context("read", &path)? else { return Ok(None) };
    let content: Content = parse_versioned(&bytes, &path, VERSION)?;
    let is_gone = match &content.process {
        Some(process) if process.is_this() => !HELD.lock().contains(&content.id),
        process => process.as_ref().is_some_and(Process::is_known_dead),
    };
    Ok(Some(Seen { has_lapsed: is_gone || object.age(&found) > content.seconds, content, tag: found.tag }))
}

/// Paces the looks at a claim that another holds, and tells the observer if that takes long.
pub(super) struct Wait {
    start: Instant,
    has_told: bool,
}

impl Wait {
    pub fn new() -> Self {
        Self { start: Instant::now(), has_told: false }
    }

    pub fn pause(&mut self, site: &Site, holder: &str) {
        if self.start.elapsed() >= PATIENCE && !std::mem::replace(&mut self.has_told, true) {
            site.disk.observer.iter().for_each(|observer| observer.waiting(&site.root, holder));
        }
        let pause = (self.start.elapsed() / 4).clamp(Duration::from_millis(10), Duration::from_millis(500));
        std::thread::sleep(pause.mul_f64(0.5 + fastrand::f64()));
    }
}

impl Claim {
    /// Waits until the claim is free or has lapsed, and takes it.
    pub fn take(site: &Site, path: &Path) -> Result<Self> {
        let (mut wait, mut seen) = (Wait::new(), None::<Seen>);
        loop {
            if let Some(held) = seen.as_ref().filter(|seen| !seen.has_lapsed) {
                wait.pause(site, &held.content.holder);
            } else if let Some(claim) = Self::succeed(site, path, seen)? {
                return Ok(claim);
            }
            seen = look_at(site, path)?;
        }
    }

    /// Takes a claim that was free, or had lapsed, unless somebody else is quicker. Its pledge is kept.
    pub fn succeed(site: &Site, path: &Path, lapsed: Option<Seen>) -> Result<Option<Self>> {
        let (tag, pledge) = lapsed.map_or((None, None), |seen| (Some(seen.tag), seen.content.pledge));
        // To take it in vain would keep it fresh, and so keep out the one machine that can settle it.
        pledge.iter().try_for_each(|pledge| pledge.check_decidable(site))?;
        let (id, holder, process) = (uuid::Uuid::new_v4().simple().to_string(), this_process(), Process::this());
        let object = site.disk.object(path)?;
        HELD.lock().insert(id.clone());
        let content = Content { version: VERSION, id, writes: 0, seconds: LIFE_SECONDS, holder, process, pledge };
        let mut state = State { object, content, tag, written: SystemTime::now(), is_held: true };
        if !state.write().inspect_err(|_| state.give_up())? {
            return Ok(None);
        }
        let (state, (_renewing, stopped)) = (Arc::new(Mutex::new(state)), channel());
        let claim = Self { state: state.clone(), _renewing };
        let renew = move || {
            while stopped.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout) {
                let _ = state.lock().write();
            }
        };
        std::thread::Builder::new().spawn(renew).context("lock", path).map(|_| Some(claim))
    }

    pub fn pledge(&self) -> Option<Pledge> {
        self.state.lock().content.pledge.clone()
    }

    /// Makes the lock say which commit is under way.
    pub fn point_to(&self, pledge: Option<Pledge>) -> Result<()> {
        self.state.lock().content.pledge = pledge;
        self.renew()
    }

    /// Fails unless the claim is still ours.
    pub fn renew(&self) -> Result<()> {
        let mut state = self.state.lock();
        if state.write()? {
            return Ok(());
        }
        Err(Error::Conflict { what: format!("another job took {} over", state.path().display()) })
    }

    /// The same, but sends nothing if it has most of its life before it.
    pub fn confirm(&self) -> Result<()> {
        let is_fresh = |state: &State| state.is_held && state.written.elapsed().is_ok_and(|age| age < RENEWAL * 2);
        if is_fresh(&self.state.lock()) { Ok(()) } else { self.renew() }
    }

    /// Deletes the object, whatever it points to.
    pub fn release(self) {
        self.state.lock().content.pledge = None;
    }

    /// Lets the object lapse, for whoever comes next.
    pub fn leave(self) {
        self.state.lock().give_up();
    }
}

/// A lock that still points to an intent must stay.
impl Drop for Claim {
    fn drop(&mut self) {
        let mut state = self.state.lock();
        if let Some(tag) = state.tag.as_ref().filter(|_| state.is_held && state.content.pledge.is_none()) {
            let _ = state.object.delete_if(tag);
        }
        state.give_up();
    }
}

impl State {
    fn path(&self) -> PathBuf {
        self.object.path()
    }

    /// Returns whether the claim is ours.
    fn write(&mut self) -> Result<bool> {
        let (path, start) = (self.path(), SystemTime::now());
        self.content.writes += 1;
        while self.is_held {
            let written = self.object.put_if(to_json(&self.content, &path)?, self.tag.as_deref());
            if let Some(tag) = written.context("write", &path)? {
                (self.tag, self.written) = (Some(tag), start);
                break;
            }
            // A write of ours may have arrived although its answer did not.
            match look(&self.object)?.filter(|seen| seen.content.id == self.content.id) {
                Some(seen) if self.tag.as_ref() != Some(&seen.tag) => self.tag = Some(seen.tag),
                Some(_) => return Err(Error::Invalid(format!("the server refuses `If-Match` on {}", path.display()))),
                None => self.give_up(),
            }
        }
        Ok(self.is_held)
    }

    fn give_up(&mut self) {
        self.is_held = false;
        HELD.lock().remove(&self.content.id);
    }
}
