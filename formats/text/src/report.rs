//! What becomes of bad lines, and the account of every line read.

use std::sync::Arc;
use std::{fmt, io};

use serde::{Deserialize, Serialize};

/// What to do with a line that does not fit its columns.
#[derive(Clone, Default)]
pub enum Policy {
    /// Do as Hive does, and count each [`Loss`].
    #[default]
    Forgiving,
    /// Give the line to the sink, and make no row of it. Blank lines are only counted.
    Strict(Arc<dyn RejectSink>),
}

/// Takes the lines that [`Policy::Strict`] turns away. Calls never overlap, and those for one input come in order.
pub trait RejectSink: Send + Sync {
    /// Records a line. An error ends the scan with [`Error::Sink`](crate::Error::Sink).
    fn reject(&self, reject: &Reject<'_>) -> io::Result<()>;
}

/// A line that was turned away.
#[derive(Clone, Copy, Debug)]
pub struct Reject<'a> {
    /// The input's name.
    pub input: &'a str,
    /// Counted from 1.
    pub line: u64,
    /// The kind of the line's first fault.
    pub fault: Fault,
    /// That fault in words.
    pub reason: &'a str,
    /// The line as it was, without its end; all its lines, for a CSV record with quoted line breaks.
    pub bytes: &'a [u8],
}

/// The ways in which a line can fail to fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Fault {
    /// Bytes that the character set lacks. Forgiven, they are U+FFFD.
    InvalidText,
    /// Not JSON, or not CSV. Forgiven, CSV is NULL from the fault on, and JSON an error or on request a row of NULLs.
    Malformed,
    /// The regex or log format does not match. Forgiven, it is a row of NULLs.
    Unmatched,
    /// A JSON object with none of the columns' keys. Under either policy it is a row of NULLs, and counted.
    UnknownKeys,
    /// The names of the columns where values belong. Only the strict policy looks for it.
    Header,
    /// Too few fields. Forgiven, the rest are NULL.
    MissingFields,
    /// Too many fields. Forgiven, the rest are dropped.
    ExtraFields,
    /// A value that is not of its type. Forgiven, it is NULL.
    BadValue,
    /// A text longer than its type, a fraction in an integer, or a map entry with a repeated or NULL key.
    /// Forgiven, the excess is dropped.
    CutValue,
}

/// All the forgiven faults of one kind.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loss {
    /// The kind.
    pub fault: Fault,
    /// How many values, for bad and cut ones, and else how many lines.
    pub count: u64,
    /// The input that has the first.
    pub input: String,
    /// Its line, counted from 1.
    pub line: u64,
    /// The first in words.
    pub reason: String,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (noun, outcome) = match self.fault {
            Fault::InvalidText => ("line", "held invalid text, read as U+FFFD"),
            Fault::Malformed => ("malformed line", "gave NULLs"),
            Fault::Unmatched => ("line", "did not match the regex and became NULLs"),
            Fault::UnknownKeys => ("line", "had none of the columns' keys"),
            Fault::Header => ("line", "repeated the header"),
            Fault::MissingFields => ("line", "had too few fields"),
            Fault::ExtraFields => ("line", "had extra fields"),
            Fault::BadValue => ("value", "became NULL"),
            Fault::CutValue => ("value", if self.count == 1 { "was cut" } else { "were cut" }),
        };
        let plural = if self.count == 1 { "" } else { "s" };
        write!(f, "{} {noun}{plural} {outcome}, first at {}:{}: {}", self.count, self.input, self.line, self.reason)
    }
}

/// What became of the lines read. What [`Input::resume`](crate::Input::resume) skips is not counted.
///
/// Unless a rewriter breaks lines up, `lines` is `rows + rejects + blanks + headers + continued + dropped`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Lines read.
    pub lines: u64,
    /// Their bytes, after decompression.
    pub bytes: u64,
    /// Rows made.
    pub rows: u64,
    /// Records given to the [`RejectSink`].
    pub rejects: u64,
    /// Blank lines passed over.
    pub blanks: u64,
    /// Header lines, footer lines and directives passed over.
    pub headers: u64,
    /// Lines that carry on a quoted CSV field, or a record of a log.
    pub continued: u64,
    /// Lines that a rewriter left out.
    pub dropped: u64,
    /// The bytes, not among `bytes`, of a last line that was left unread because it has no end yet.
    pub unread: u64,
    /// For one [checksummed](crate::Input::checksummed) input, the CRC-32 of its `bytes`, unless they are UTF-16.
    /// A sum of counts leaves it out.
    pub checksum: u32,
}

impl Counts {
    /// Adds the lines that come next in the same input, with their checksum.
    pub fn append(&mut self, next: Self) {
        let mut joined = crc32fast::Hasher::new_with_initial(self.checksum);
        joined.combine(&crc32fast::Hasher::new_with_initial_len(next.checksum, next.bytes));
        self.checksum = joined.finalize();
        *self += next;
    }
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, more: Self) {
        self.lines += more.lines;
        self.bytes += more.bytes;
        self.rows += more.rows;
        self.rejects += more.rejects;
        self.blanks += more.blanks;
        self.headers += more.headers;
        self.continued += more.continued;
        self.dropped += more.dropped;
        self.unread += more.unread;
    }
}

/// The account of a scan, complete once its workers have ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// For each input, in the order given.
    pub inputs: Vec<Counts>,
    /// One for each kind of fault that was forgiven.
    pub losses: Vec<Loss>,
}

impl Report {
    /// The sum over all inputs.
    pub fn total(&self) -> Counts {
        let mut total = Counts::default();
        self.inputs.iter().for_each(|&counts| total += counts);
        total
    }
}
