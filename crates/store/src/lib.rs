//! Files on a local disk or in an S3 bucket.
//!
//! [`Stores`] holds what it takes to reach the buckets.
//!
//! ```
//! let stores = skep_store::Stores::new([("fs.s3a.access.key", "me"), ("fs.s3a.secret.key", "hush")]);
//! assert!(!format!("{stores:?}").contains("hush"));
//! ```

mod settings;

use std::fmt;
use std::sync::Arc;

use settings::Settings;
pub use settings::is_secret;

/// The way to the local disk and to every bucket. Clones share their connections.
#[derive(Clone)]
pub struct Stores(Arc<Settings>);

impl Stores {
    /// Takes the `fs.s3a.*` keys among `settings`, and for what they leave open, this process's AWS variables.
    ///
    /// Nothing is checked or contacted until a path in a bucket is used.
    pub fn new(settings: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        Self(Arc::new(Settings::new(settings)))
    }
}

/// The AWS variables alone.
impl Default for Stores {
    fn default() -> Self {
        Self::new([("", ""); 0])
    }
}

/// Names the settings, but not their values.
impl fmt::Debug for Stores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Stores").field(&self.0.names().collect::<Vec<_>>()).finish()
    }
}
