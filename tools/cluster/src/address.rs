//! Where a scheduler is.

use std::fmt;

use skep_engine::{Error, Result};
use tonic::transport::Uri;

/// The port of a scheduler that is told no other.
const DEFAULT_PORT: u16 = 50050;

#[derive(Clone, Debug)]
pub(crate) struct Address {
    pub host: String,
    pub port: u16,
}

impl Address {
    /// `HOST` or `HOST:PORT`, perhaps after `http://` or Ballista's `df://`.
    pub fn parse(text: &str) -> Result<Self> {
        let uri = text.trim_end_matches('/').parse::<Uri>().ok();
        let uri = uri.filter(|uri| matches!(uri.scheme_str(), None | Some("http" | "df")) && uri.path().len() <= 1);
        let address = uri.as_ref().and_then(Uri::authority).and_then(|authority| {
            let has_port = authority.as_str() != authority.host();
            let port = if has_port { authority.port_u16()? } else { DEFAULT_PORT };
            Some(Self { host: authority.host().to_owned(), port })
        });
        address.ok_or_else(|| {
            Error::Execution(format!(
                "`{text}` is not the address of a scheduler\nhelp: write http://HOST:{DEFAULT_PORT}"
            ))
        })
    }

    pub fn unreachable(&self, cause: &dyn std::error::Error) -> Error {
        let root = std::iter::successors(Some(cause), |error| error.source()).last().unwrap_or(cause);
        let help = "help: start it with `skep cluster scheduler`, and see that it listens on that address";
        Error::Execution(format!("cannot reach the scheduler at {self}: {root}\n{help}"))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "http://{}:{}", self.host, self.port)
    }
}
