//! Why a query was refused or failed.

use datafusion::error::DataFusionError;
use skep_hiveql::ast::Span;

/// Why a query was refused or failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The query makes no sense, as with an unknown column.
    #[error("{message}")]
    Query {
        /// The cause, and the remedy if there is one.
        message: String,
        /// The place in the statement's text.
        span: Option<Span>,
    },
    /// The query names a path that [`Environment::paths`](crate::Environment::paths) lacks. The caller may add it,
    /// and bind the query again.
    #[error("the files at '{path}' have not been described")]
    UnknownPath {
        /// The path as it was written.
        path: String,
        /// Its place in the statement's text.
        span: Option<Span>,
    },
    /// A function has no answer for a value, or a script of TRANSFORM failed.
    #[error("{0}")]
    Value(String),
    /// The catalog or a table's folder failed.
    #[error(transparent)]
    Warehouse(#[from] skep_warehouse::Error),
    /// A text file could not be read.
    #[error(transparent)]
    Text(#[from] skep_text::Error),
    /// An ORC or Parquet file could not be read.
    #[error(transparent)]
    Columnar(#[from] skep_types::read::ReadError),
    /// [`Monitor::cancel`](crate::Monitor::cancel) was called.
    #[error("cancelled")]
    Cancelled,
    /// A cluster lost some of a query's work, and running it again may well succeed.
    #[error("the cluster lost part of the result: {0}\nhelp: run the statement again")]
    Lost(String),
    /// An operator failed.
    #[error("{0}")]
    Execution(String),
}

/// The result of binding or running a query.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// The place in the statement's text that the error is about.
    pub fn span(&self) -> Option<Span> {
        match self {
            Self::Query { span, .. } | Self::UnknownPath { span, .. } => *span,
            _ => None,
        }
    }

    pub(crate) fn query(message: impl Into<String>) -> Self {
        Self::Query { message: message.into(), span: None }
    }

    /// Gives a place to an error that has none yet, so the innermost place wins.
    pub(crate) fn at(self, place: Span) -> Self {
        match self {
            Self::Query { message, span: None } => Self::Query { message, span: Some(place) },
            other => other,
        }
    }

    /// For an error in the text of a view or macro, whose places mean nothing in the statement that uses it.
    pub(crate) fn within(self, what: &str) -> Self {
        match self {
            Self::Query { message, .. } => Self::query(format!("in {what}: {message}")),
            Self::UnknownPath { path, .. } => Self::UnknownPath { path, span: None },
            other => other,
        }
    }
}

/// Returns an [`Error::Query`] with a formatted message.
macro_rules! refuse {
    (at $span:expr, $($message:tt)*) => { return Err($crate::Error::query(format!($($message)*)).at($span)) };
    ($($message:tt)*) => { return Err($crate::Error::query(format!($($message)*))) };
}
pub(crate) use refuse;

impl From<skep_functions::Error> for Error {
    fn from(error: skep_functions::Error) -> Self {
        match error {
            skep_functions::Error::Arguments(message) => Self::query(message),
            other => Self::Value(other.to_string()),
        }
    }
}

impl From<arrow::error::ArrowError> for Error {
    fn from(error: arrow::error::ArrowError) -> Self {
        DataFusionError::from(error).into()
    }
}

impl From<Error> for DataFusionError {
    fn from(error: Error) -> Self {
        Self::External(Box::new(error))
    }
}

/// Takes our own errors out of DataFusion's wrappers again.
impl From<DataFusionError> for Error {
    fn from(error: DataFusionError) -> Self {
        use arrow::error::ArrowError;
        match error {
            DataFusionError::Context(_, inner) | DataFusionError::Diagnostic(_, inner) => (*inner).into(),
            DataFusionError::External(inner) => {
                inner.downcast::<Self>().map_or_else(|other| Self::Execution(other.to_string()), |ours| *ours)
            }
            shared_or_foreign => match shared_or_foreign.find_root() {
                DataFusionError::External(inner) => match inner.downcast_ref::<Self>() {
                    Some(Self::Cancelled) => Self::Cancelled,
                    _ => Self::Execution(inner.to_string()),
                },
                DataFusionError::ArrowError(inner, _) => match inner.as_ref() {
                    ArrowError::ComputeError(message) | ArrowError::ArithmeticOverflow(message) => {
                        Self::Value(message.clone())
                    }
                    other => Self::Execution(other.to_string()),
                },
                DataFusionError::ResourcesExhausted(message) => {
                    Self::Execution(format!("out of memory: {message}\nhelp: raise skep.memory"))
                }
                root => Self::Execution(root.strip_backtrace()),
            },
        }
    }
}
