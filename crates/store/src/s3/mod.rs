//! The client for S3, on `object_store`.
//!
//! A few requests are made here and only signed there, as that crate lacks them: listings that keep the empty objects
//! which mark folders, conditional deletes, copies in parts, and the list of unfinished uploads.

mod bucket;
mod failure;
mod listing;
mod object;
mod reader;
mod transport;
mod upload;

pub(crate) use bucket::Bucket;
pub(crate) use listing::{Depth, Page};
pub use object::Object;
pub use upload::{Closing, Upload, Uploader};
