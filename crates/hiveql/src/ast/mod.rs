//! The syntax tree.
//!
//! Names are lower-cased, since HiveQL ignores their case, and strings have their escapes resolved. Parentheses and
//! hints leave no trace, so two spellings of one expression compare equal.

mod expr;
mod query;
mod statement;
mod storage;

pub use expr::*;
pub use query::*;
pub use statement::*;
pub use storage::*;

use std::fmt;

use serde::{Deserialize, Serialize};

/// A range of bytes in the text that was parsed. All spans compare equal, so trees compare by meaning alone.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Span {
    /// The offset of the first byte.
    pub start: usize,
    /// The offset past the last byte.
    pub end: usize,
}

impl Span {
    /// The range from the start of this span to the end of `last`.
    #[must_use]
    pub fn to(self, last: Span) -> Span {
        Span { start: self.start, end: last.end }
    }
}

impl PartialEq for Span {
    fn eq(&self, _: &Span) -> bool {
        true
    }
}

impl Eq for Span {}

/// A name and where it was written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ident {
    /// The name, in lower case and without backquotes.
    pub name: String,
    /// Where it stands.
    pub span: Span,
}

/// The name of a table, a view or a common table expression.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableName {
    /// The database, if one was written.
    pub database: Option<String>,
    /// The table.
    pub name: String,
    /// Where the whole name stands.
    pub span: Span,
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.database {
            Some(database) => write!(f, "{database}.{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}
