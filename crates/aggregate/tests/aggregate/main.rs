//! The crate's public interface, against answers worked out the slow way.

#![expect(clippy::unwrap_used, reason = "the helpers of tests fail as tests do")]

mod data;
mod functions;
mod grouping;
mod joins;
mod model;
mod sorts;
mod windows;
