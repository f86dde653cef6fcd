//! Tells whether an input that has the content of an earlier source is that source, or another file that is like it.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::content::PROBE_BYTES;
use super::{Convert, Repeats};
use crate::{Error, Result};

/// A local file's inode, and the nanoseconds at which it was made and last written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Identity(u64, Option<u64>, Option<u64>);

impl Identity {
    /// Streams and objects have none.
    pub fn of(name: &str) -> Option<Self> {
        let found = fs::metadata(Some(name).filter(|name| Path::new(name).is_absolute())?).ok()?;
        let nanoseconds = |time: Option<SystemTime>| time?.duration_since(UNIX_EPOCH).ok()?.as_nanos().try_into().ok();
        Some(Self(found.ino(), nanoseconds(found.created().ok()), nanoseconds(found.modified().ok())))
    }

    /// A deleted file's inode is soon used again, so it takes a time as well.
    fn file(self) -> (u64, Option<u64>) {
        (self.0, self.1.or(self.2))
    }
}

/// A source's full name, and the file that had it.
#[derive(Clone, Copy)]
pub(super) struct Origin<'a>(pub &'a str, pub Option<Identity>);

/// From the closest to the most distant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kinship {
    /// The same file, or what rotation made of it.
    Same,
    /// A new file under the same name: a fresh download, or the log's next generation.
    Replacement,
    /// The next generation for certain, as the earlier file lies beside it under a rotated name.
    Successor,
    /// One of the two is a stream, which may bring anything.
    Unknown,
    /// A copy, or a different file with the same lines.
    Lookalike,
}

/// The files of one run.
pub(super) struct Relatives(HashMap<(u64, Option<u64>), String>);

impl Relatives {
    pub fn new(names: impl Iterator<Item = String>) -> Self {
        Self(names.filter_map(|name| Some((Identity::of(&name)?.file(), name))).collect())
    }

    pub fn kinship(&self, Origin(earlier, was): Origin<'_>, Origin(name, is): Origin<'_>) -> Kinship {
        let both = was.zip(is);
        if both.is_some_and(|(was, is)| was.file() == is.file()) {
            return Kinship::Same;
        }
        match both {
            // Without a time of birth, a file that has grown cannot be told from a new one.
            Some((was, _)) if name == earlier && was.1.is_some() => match self.0.get(&was.file()) {
                Some(now) if is_rotation(now, earlier) => Kinship::Successor,
                _ => Kinship::Replacement,
            },
            _ if is_rotation(name, earlier) || is_rotation(earlier, name) => Kinship::Same,
            _ if name.starts_with('<') || earlier.starts_with('<') => Kinship::Unknown,
            Some((was, is)) if was_moved(earlier, was, is) => Kinship::Same,
            _ => Kinship::Lookalike,
        }
    }
}

/// An input that starts with all the text of another source.
pub(super) struct Likeness {
    pub kinship: Kinship,
    pub bytes: u64,
    pub lines: u64,
    /// Whether the input has more than that.
    pub goes_on: bool,
}

pub(super) enum Verdict {
    /// The text counts once. Unless that is certain, there is a warning.
    Copy(Option<String>),
    Distinct,
}

impl Likeness {
    pub fn judge(&self, job: &Convert, input: &str, other: &str) -> Result<Verdict> {
        // Two files may well open with the same few lines.
        let may_be_banner = self.goes_on && self.bytes < PROBE_BYTES as u64;
        let lines = if self.lines == 1 { "line".into() } else { format!("{} lines", self.lines) };
        let starts = || format!("{input} starts with the same {lines} as {other}");
        let note = match (self.kinship, job.repeats) {
            (Kinship::Successor, _) if may_be_banner => return Ok(Verdict::Distinct),
            (Kinship::Unknown | Kinship::Lookalike, Repeats::Load) => return Ok(Verdict::Distinct),
            (Kinship::Same, _) | (_, Repeats::Skip) => return Ok(Verdict::Copy(None)),
            (Kinship::Replacement, _) if may_be_banner => {
                format!("{input} is a new file that starts with the {lines} of the one before, which count as loaded")
            }
            (Kinship::Replacement | Kinship::Successor, _) => return Ok(Verdict::Copy(None)),
            (Kinship::Lookalike, _) if may_be_banner && !job.force && !job.overwrite => {
                return Err(Error::invalid(format!(
                    "{}, so it is not clear whether it is a longer copy or another file\n\
                     help: --repeats skip takes it for a copy and loads only the rest; --repeats load loads all of it",
                    starts()
                )));
            }
            _ if self.goes_on => format!(
                "{}, and they count once; if it is no copy, load all its sources again with --overwrite --repeats load",
                starts()
            ),
            _ => format!(
                "{input} has the same content as {other}, and counts as a copy; if it is none, pass --repeats load, \
                 and if it is, --repeats skip"
            ),
        };
        Ok(Verdict::Copy(Some(note)))
    }
}

/// Whether the earlier file has made way for another, or is gone and `is` has its time, which `gzip` and `mv` keep.
fn was_moved(earlier: &str, was: Identity, is: Identity) -> bool {
    Identity::of(earlier).map_or(was.2 == is.2, |now| now.file() != was.file())
}

/// Whether `name` is `original`, or what rotation makes of that, such as `access.log.1.gz` or `access.log-20240301`.
pub(super) fn is_rotation(name: &str, original: &str) -> bool {
    let Some(suffix) = name.strip_prefix(original) else { return false };
    let endings = [".gz", ".zst", ".bz2", ".deflate", ".snappy", ".lz4"];
    let suffix = endings.iter().find_map(|ending| suffix.strip_suffix(ending)).unwrap_or(suffix);
    suffix.is_empty() || suffix.starts_with(['.', '-']) && suffix.chars().all(|c| "0123456789.-_:T".contains(c))
}
