//! The warehouse from outside, on real folders.
#![expect(clippy::unwrap_used, reason = "the helpers fail the test that calls them")]

mod catalog;
mod concurrency;
mod delegation;
mod faults;
mod guards;
mod support;
mod writer;
