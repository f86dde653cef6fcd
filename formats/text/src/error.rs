//! What stops a read or a write.

use std::io;

use crate::java_regex::RegexError;

/// A failure that ends the job. What spoils only a line or a value is a [`Loss`](crate::Loss) or a
/// [`Reject`](crate::Reject).
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The format is invalid, or does not suit the columns.
    #[error("{0}")]
    Format(String),
    /// There is no line to infer a format from.
    #[error("the input is empty, so there is nothing to infer its columns from")]
    NothingToInfer,
    /// The values do not fit the columns of the table that they are to join.
    #[error("{0}")]
    Misfit(String),
    /// The format's regex is invalid.
    #[error(transparent)]
    Regex(#[from] RegexError),
    /// An input cannot be found, opened, read or decompressed.
    #[error("cannot read {input}: {cause}")]
    Read {
        /// The input's name.
        input: String,
        /// Why not.
        cause: io::Error,
    },
    /// A line cannot be read, and the policy does not allow going on without it.
    #[error("{input}:{line}: {reason}")]
    Line {
        /// The input's name.
        input: String,
        /// Counted from 1.
        line: u64,
        /// What is wrong, and what to do.
        reason: String,
    },
    /// The [`RejectSink`](crate::RejectSink) failed, or asked to stop.
    #[error("{0}")]
    Sink(io::Error),
    /// A value cannot be written so that it reads back the same.
    #[error("{0}")]
    Unwritable(String),
    /// Output cannot be written.
    #[error("{0}")]
    Write(io::Error),
    /// Arrow refused a batch.
    #[error(transparent)]
    Arrow(#[from] arrow::error::ArrowError),
}

/// The result of this crate's operations.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The start of `bytes`, fit to show in a message.
pub(crate) fn excerpt(bytes: &[u8]) -> String {
    const SHOWN: usize = 80;
    if bytes.len() <= SHOWN
        && bytes.iter().all(|byte| (b' '..=b'~').contains(byte))
        && let Ok(text) = str::from_utf8(bytes)
    {
        return ["`", text, "`"].concat();
    }
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(4 * SHOWN + 4)]);
    let mut shown = String::from("`");
    for c in text.chars().take(SHOWN) {
        if c.is_control() { shown.extend(c.escape_debug()) } else { shown.push(c) }
    }
    shown + if text.chars().count() > SHOWN { "…`" } else { "`" }
}
