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

const COMPRESSED: [&str; 6] = [".gz", ".zst", ".bz2", ".deflate", ".snappy", ".lz4"];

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

    /// Whether this file may have been made from `was` since that was loaded. Compressing a file keeps its time.
    pub fn is_newer_than(self, was: Self, may_keep_time: bool) -> bool {
        self.2 > was.2 || may_keep_time && self.2 == was.2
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
    /// Nothing tells: one of the two is a stream or has no identity, or only their names are related.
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
                Some(now) if is_rotated_name(now, earlier) => Kinship::Successor,
                _ => Kinship::Replacement,
            },
            _ if uncompressed(name) == uncompressed(earlier) => Kinship::Same,
            _ if is_rotated_name(name, earlier) && has_changed(earlier, was) => Kinship::Same,
            _ if is_rotated_name(name, earlier) || is_rotated_name(earlier, name) => Kinship::Unknown,
            Some((was, is)) if was_moved(earlier, was, name, is) => Kinship::Same,
            Some(_) => Kinship::Lookalike,
            None => Kinship::Unknown,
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
            (Kinship::Successor, _) | (Kinship::Unknown | Kinship::Lookalike, Repeats::Load) => {
                return Ok(Verdict::Distinct);
            }
            (Kinship::Same, _) | (_, Repeats::Skip) => return Ok(Verdict::Copy(None)),
            (Kinship::Replacement, _) if may_be_banner => {
                format!("{input} is a new file that starts with the {lines} of the one before, which count as loaded")
            }
            (Kinship::Replacement, _) => return Ok(Verdict::Copy(None)),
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

/// Whether rotation can have happened to the local file that was `earlier`.
fn has_changed(earlier: &str, was: Option<Identity>) -> bool {
    Path::new(earlier).is_absolute() && (was.is_none() || Identity::of(earlier) != was)
}

/// Whether the earlier file has left its name, and `is` has its time, which `gzip` and `mv` keep, or lies beside the
/// file that took its place.
fn was_moved(earlier: &str, was: Identity, name: &str, is: Identity) -> bool {
    let is_beside = Path::new(earlier).parent() == Path::new(name).parent();
    match Identity::of(earlier) {
        Some(now) => now.file() != was.file() && (is_beside || was.2 == is.2),
        None => was.2 == is.2,
    }
}

/// Whether `name` is `original`, or that with a rotation's suffix, such as `access.log.1.gz` or `access.log-20240301`.
pub(super) fn is_rotation(name: &str, original: &str) -> bool {
    name.strip_prefix(original).map(uncompressed).is_some_and(|suffix| suffix.is_empty() || is_number(suffix))
}

/// The date or number may also come before the extension, as in `access-2024-03-01.log`.
pub(super) fn is_rotated_name(name: &str, original: &str) -> bool {
    let (stem, extension) = split_extension(original);
    let infix = name.strip_prefix(stem).and_then(|rest| uncompressed(rest).strip_suffix(extension));
    is_rotation(name, original) || infix.is_some_and(is_number)
}

/// Every rotated name starts with the first part.
pub(super) fn split_extension(name: &str) -> (&str, &str) {
    name.split_at(name.rfind(['.', '/']).filter(|&at| name[at..].starts_with('.')).unwrap_or(name.len()))
}

fn is_number(affix: &str) -> bool {
    affix.starts_with(['.', '-', '_']) && affix.chars().all(|c| "0123456789.-_:T".contains(c))
}

fn uncompressed(name: &str) -> &str {
    COMPRESSED.iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name)
}
