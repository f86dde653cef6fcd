//! Why a statement failed, and where in its script.

use std::ops::Range;
use std::path::PathBuf;
use std::{fmt, io};

use skep_hiveql::ast::Span;
use skep_hiveql::{EndlessVariable, Position, SyntaxError};
use unicode_width::UnicodeWidthStr;

/// The result of this crate's operations.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// How many characters of a long line are shown on each side of the fault.
const CONTEXT: usize = 60;
/// Fewer characters of a secret may be in a message by chance.
const MIN_QUOTED: usize = 4;

/// A failure. Its `Display` gives the place, the cause, the marked line and the remedy.
#[derive(Debug)]
pub struct Error(Box<Failure>);

#[derive(Debug)]
struct Failure {
    kind: ErrorKind,
    /// The fault within its statement, until the script's runner turns it into a place.
    span: Option<Span>,
    place: Option<Place>,
}

/// The causes of failure.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The text is not HiveQL.
    #[error(transparent)]
    Syntax(#[from] SyntaxError),
    /// A variable names itself.
    #[error(transparent)]
    Variable(#[from] EndlessVariable),
    /// A query has a wrong name or type, or failed as it ran.
    #[error(transparent)]
    Query(#[from] skep_engine::Error),
    /// The catalog or a commit refused.
    #[error(transparent)]
    Warehouse(#[from] skep_warehouse::Error),
    /// A value does not convert.
    #[error(transparent)]
    Value(#[from] skep_types::Error),
    /// An ORC or Parquet file could not be read.
    #[error(transparent)]
    Read(#[from] skep_types::read::ReadError),
    /// A text input or its format is at fault.
    #[error(transparent)]
    Text(#[from] skep_text::Error),
    /// An Arrow kernel failed.
    #[error(transparent)]
    Arrow(#[from] arrow::error::ArrowError),
    /// A statement, a setting or a request that makes no sense.
    #[error("{0}")]
    Invalid(String),
    /// A file could not be used.
    #[error("cannot {action} {}: {source}", .path.display())]
    Io {
        /// What was tried.
        action: &'static str,
        /// On what.
        path: PathBuf,
        /// The system's answer.
        source: io::Error,
    },
    /// The [`Listener`](crate::Listener) could not take the output.
    #[error("cannot write the output: {0}")]
    Output(io::Error),
    /// An [`Interrupter`](crate::Interrupter) stopped the statement, which changed nothing.
    #[error("interrupted")]
    Interrupted,
}

/// A place in a script.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The script's name.
    pub file: String,
    /// The line and the column.
    pub position: Position,
    /// The statement's part of that line with its variables substituted, shortened if it is long.
    pub excerpt: String,
    /// The bytes of the excerpt that are at fault. Empty if it is the statement as a whole.
    pub marked: Range<usize>,
}

impl Error {
    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// Where it happened, if it was in a script.
    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        ErrorKind::Invalid(message.into()).into()
    }

    /// For `map_err` on a file operation.
    pub(crate) fn io(action: &'static str, path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        move |source| ErrorKind::Io { action, path: path.into(), source }.into()
    }

    pub(crate) fn output(error: io::Error) -> Self {
        ErrorKind::Output(error).into()
    }

    /// Points at a part of the statement, unless something more exact already is.
    pub(crate) fn at(mut self, span: Span) -> Self {
        self.0.span.get_or_insert(span);
        self
    }

    /// Takes the secrets out of the message of an error in the statement `text`. A cause that holds one is not kept.
    pub(crate) fn masked(mut self, text: &str, mask: impl Fn(&str) -> String) -> Self {
        let message = self.kind().to_string();
        // Line by line, as a value without quotes is masked to the end.
        let mut masked = message.split('\n').map(&mask).collect::<Vec<_>>().join("\n");
        // The message may quote the fault without the key that shows it to be a secret.
        if let (Some(Span { start, end }), None) = (self.0.span, self.place()) {
            let hidden = mask(text);
            let is_hidden = |&(index, _): &(usize, char)| hidden.as_bytes().get(start + index) == Some(&b'*');
            let fault = text.get(start..end).unwrap_or_default().char_indices();
            let secret: String = fault.skip_while(|it| !is_hidden(it)).take_while(is_hidden).map(|it| it.1).collect();
            if secret.len() >= MIN_QUOTED {
                masked = masked.replace(&secret, &"*".repeat(secret.len()));
            }
        }
        if masked != message {
            self.0.kind = ErrorKind::Invalid(masked);
        }
        self
    }

    /// Places the error in the script `file`, where its statement `text` starts at `start`.
    pub(crate) fn located(mut self, file: &str, start: Position, text: &str) -> Self {
        if self.0.place.is_some() {
            return self;
        }
        let span = self.0.span.filter(|span| text.get(span.start..span.end).is_some()).unwrap_or_default();
        let (before, rest) = text.split_at(span.start);
        let line_start = before.char_indices().rev().take(CONTEXT).take_while(|(_, character)| *character != '\n');
        let left = &before[line_start.last().map_or(before.len(), |(index, _)| index)..];
        let right: String = rest.lines().next().unwrap_or_default().chars().take(2 * CONTEXT).collect();
        let marked = left.len()..left.len() + right.len().min(span.end - span.start);
        let excerpt = format!("{left}{right}").replace(|character: char| character.is_ascii_control(), " ");
        self.0.place = Some(Place { file: file.to_owned(), position: start.after(before), excerpt, marked });
        self
    }
}

impl<T: Into<ErrorKind>> From<T> for Error {
    fn from(cause: T) -> Self {
        let kind = match cause.into() {
            ErrorKind::Query(skep_engine::Error::Cancelled) => ErrorKind::Interrupted,
            kind => kind,
        };
        let span = match &kind {
            ErrorKind::Syntax(error) => Some(error.span),
            ErrorKind::Query(error) => error.span(),
            _ => None,
        };
        Self(Box::new(Failure { kind, span, place: None }))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(Place { file, position: Position { line, column }, excerpt, marked }) = self.place() else {
            return self.kind().fmt(f);
        };
        let message = self.kind().to_string();
        let (cause, remedy) = message.split_at(message.find("\nhelp:").unwrap_or(message.len()));
        let number = line.to_string();
        write!(f, "{file}:{line}:{column}: {cause}\n {number} | {excerpt}")?;
        if *marked != (0..0) {
            let indent = " ".repeat(excerpt[..marked.start].width());
            let marks = "^".repeat(excerpt[marked.clone()].width().max(1));
            write!(f, "\n {} | {indent}{marks}", " ".repeat(number.len()))?;
        }
        f.write_str(remedy)
    }
}

impl std::error::Error for Error {}

/// A line of help that offers the known name nearest to `name`, or nothing if none is near.
pub(crate) fn suggestion<T: AsRef<str>>(name: &str, known: impl IntoIterator<Item = T>) -> String {
    let allowed = (name.chars().count() / 3).clamp(1, 3);
    let distances = known.into_iter().map(|known| (strsim::osa_distance(name, known.as_ref()), known));
    let nearest = distances.filter(|(distance, _)| *distance <= allowed).min_by_key(|(distance, _)| *distance);
    nearest.map_or_else(String::new, |(_, known)| format!("\nhelp: did you mean `{}`?", known.as_ref()))
}
