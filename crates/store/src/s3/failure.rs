//! Why a request failed, in words that name the cause and hold no secret.

use std::error::Error;
use std::io::{self, ErrorKind};

/// The code of a conditional request whose condition does not hold.
pub(super) const PRECONDITION: &str = "PreconditionFailed";

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub(super) struct Failure {
    pub kind: ErrorKind,
    /// S3's name for it, if the server answered.
    pub code: String,
    pub message: String,
}

impl Failure {
    pub fn other(message: String) -> Self {
        Self { kind: ErrorKind::Other, code: String::new(), message }
    }

    /// The failure among the causes of `error`, or else its text.
    pub fn within(error: &(dyn Error + 'static)) -> Self {
        let find = |cause: &(dyn Error + 'static)| match cause.downcast_ref::<io::Error>() {
            Some(error) => error.get_ref()?.downcast_ref::<Self>().cloned(),
            None => cause.downcast_ref::<Self>().cloned(),
        };
        causes(error).find_map(find).unwrap_or_else(|| Self::other(error.to_string()))
    }
}

impl From<Failure> for io::Error {
    fn from(failure: Failure) -> Self {
        Self::new(failure.kind, failure)
    }
}

pub(super) fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

/// For `map_err` on the calls of `object_store`.
pub(super) fn failed(error: impl Error + 'static) -> io::Error {
    Failure::within(&error).into()
}

/// `None` if a conditional request failed because the object is another, or gone.
pub(super) fn if_unchanged<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound || Failure::within(&error).code == PRECONDITION => Ok(None),
        other => other.map(Some),
    }
}
