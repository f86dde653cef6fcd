//! What `convert` is asked to do, and what it answers.

use std::fmt;
use std::io::Read;
use std::path::PathBuf;
use std::str::FromStr;

use skep_text::infer::{Guess, Inferred};
use skep_text::{Counts, TextFormat};
use skep_types::Column;
use skep_warehouse::Written;

use crate::Error;

/// A load of files into a folder in Hive's layout. Each field is named for the flag of `skep convert` that sets it.
#[derive(Default)]
pub struct Convert {
    /// What to read.
    pub inputs: Vec<ConvertInput>,
    /// How the inputs' lines are written, or `None` to infer that. ORC and Parquet files need nothing.
    pub text: Option<TextFormat>,
    /// The parts of `text` that are to be inferred.
    pub guess: Guess,
    /// The columns of a line, or none to infer them. A log format, ORC and Parquet bring their own.
    pub columns: Vec<Column>,
    /// Takes delimited fields between double quotes as they are, where otherwise they are refused as looking like CSV.
    pub keep_quotes: bool,
    /// Says that the default delimiter of items was chosen, where otherwise lists that all lack it may be refused.
    pub knows_items: bool,
    /// A HiveQL condition on the rows to keep.
    pub filter: Option<String>,
    /// Each is a column, or `name=expression`, or several of those between commas.
    pub partition_by: Vec<String>,
    /// What follows ORDER BY in HiveQL.
    pub sort_by: Option<String>,
    /// The target's folder. It may be empty if there is a `table`.
    pub to: PathBuf,
    /// The table, as `name` or `database.name`, under which the warehouse is to know the target.
    pub table: Option<String>,
    /// The target's format.
    pub format: OutputFormat,
    /// The codec's name, if not the format's default.
    pub compression: Option<String>,
    /// The size at which a file is closed, if not the session's.
    pub file_size: Option<u64>,
    /// Reads the inputs from their start, and replaces the partitions that they touch.
    pub overwrite: bool,
    /// Goes on where rows of other sources would be dropped, or an input looks changed, repeated or misdeclared.
    pub force: bool,
    /// What to do with lines that seem to have been loaded from another file.
    pub repeats: Repeats,
    /// How many rejected lines are too many.
    pub max_rejects: MaxRejects,
}

/// One input of a [`Convert`].
pub enum ConvertInput {
    /// A file, a folder or a glob.
    Path(PathBuf),
    /// Text that can be read only once, such as standard input.
    Stream {
        /// What messages call it.
        name: String,
        /// Its bytes, which may be compressed.
        reader: Box<dyn Read + Send>,
    },
}

/// The formats that `convert` writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OutputFormat {
    /// Parquet.
    #[default]
    Parquet,
    /// ORC.
    Orc,
}

impl OutputFormat {
    /// The format whose signature `head` starts with.
    pub(super) fn of_head(head: &[u8]) -> Option<Self> {
        match head {
            [b'P', b'A', b'R', b'1', ..] => Some(Self::Parquet),
            [b'O', b'R', b'C', ..] => Some(Self::Orc),
            _ => None,
        }
    }
}

impl FromStr for OutputFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name.to_lowercase().as_str() {
            "parquet" => Ok(Self::Parquet),
            "orc" => Ok(Self::Orc),
            _ => Err(Error::invalid("expected parquet or orc")),
        }
    }
}

impl fmt::Display for OutputFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Orc { "orc" } else { "parquet" })
    }
}

/// What lines are that an input shares with another source, where it is not plainly that source. It parses from
/// `check`, `skip` or `load`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Repeats {
    /// A whole copy is passed over with a warning, and anything less certain is refused.
    #[default]
    Check,
    /// They are copies: the input is loaded from the line after them.
    Skip,
    /// They are other events with the same text, and are loaded.
    Load,
}

impl FromStr for Repeats {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "check" => Ok(Self::Check),
            "skip" => Ok(Self::Skip),
            "load" => Ok(Self::Load),
            _ => Err(Error::invalid("expected check, skip or load")),
        }
    }
}

/// The most rejected lines with which a load is still published. It parses from `100` or `0.5%`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MaxRejects {
    /// So many lines.
    Lines(u64),
    /// This share of the rows and rejects that one run reads.
    Percent(f64),
}

impl Default for MaxRejects {
    fn default() -> Self {
        Self::Percent(1.0)
    }
}

impl MaxRejects {
    pub(super) fn allows(self, rejects: u64, records: u64) -> bool {
        match self {
            Self::Lines(most) => rejects <= most,
            Self::Percent(share) => rejects as f64 * 100.0 <= share * records as f64,
        }
    }
}

impl FromStr for MaxRejects {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let limit = match text.strip_suffix('%') {
            Some(share) => share.parse().ok().filter(|share| (0.0..=100.0).contains(share)).map(Self::Percent),
            None => text.parse().ok().map(Self::Lines),
        };
        limit.ok_or_else(|| Error::invalid("expected a number of lines, such as 100, or a share, such as 0.5%"))
    }
}

impl fmt::Display for MaxRejects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lines(most) => write!(f, "{most}"),
            Self::Percent(share) => write!(f, "{share}%"),
        }
    }
}

/// The account of a [`Convert`].
#[derive(Clone, Debug, Default)]
pub struct Converted {
    /// The target's folder.
    pub to: PathBuf,
    /// The format and the columns, if the job left either open.
    pub inferred: Option<Inferred>,
    /// What became of the lines that this run read. For ORC and Parquet only `bytes` is counted.
    pub counts: Counts,
    /// The rows of text that the filter left out.
    pub filtered: u64,
    /// What the target got.
    pub written: Written,
    /// The inputs that had nothing that was not loaded before.
    pub known: Vec<String>,
    /// The lines passed over at the start of inputs that have grown.
    pub known_lines: u64,
    /// The files in `_rejects/` that this run added.
    pub reject_files: Vec<PathBuf>,
    /// The first reject, as `file:line: reason`.
    pub first_reject: Option<String>,
    /// What the user should know, such as that a half-written line was left for the next run.
    pub notes: Vec<String>,
    /// What the cluster did, if the session has one.
    pub distributed: Vec<skep_engine::cluster::Work>,
}
