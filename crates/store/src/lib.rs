//! Files on a local disk or in an S3 bucket.
//!
//! A path that starts with `s3://` or `s3a://` is in a bucket, and any other is local. [`Stores`] opens either kind,
//! and a [`Tree`] lists either, so that code on top of them is written once. [`Object`] has what only a bucket needs:
//! conditional writes, and uploads that stay invisible until they are completed. Every call blocks, and repeats a
//! request that fails for a passing reason.
//!
//! ```
//! use std::io::Read;
//!
//! let folder = tempfile::tempdir()?;
//! std::fs::write(folder.path().join("a.log"), "one line\n")?;
//! std::fs::write(folder.path().join("_SUCCESS"), "")?;
//!
//! let stores = skep_store::Stores::new([("fs.s3a.access.key", "me"), ("fs.s3a.secret.key", "hush")]);
//! let files = stores.tree().expand(folder.path())?;
//! let mut text = String::new();
//! stores.open(&files[0].0)?.read_to_string(&mut text)?;
//! assert_eq!((files.len(), text.as_str()), (1, "one line\n"));
//! assert!(!format!("{stores:?}").contains("hush"));
//! # Ok::<(), std::io::Error>(())
//! ```

mod entry;
mod expand;
mod files;
mod path;
mod s3;
mod settings;
mod tasks;
mod tree;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

pub use entry::{Entry, FoundFile, Identity, ObjectInfo};
pub use expand::is_hidden;
pub use files::if_present;
use parking_lot::Mutex;
pub use path::{absolute, check_url, is_remote, url_of};
use s3::Bucket;
pub use s3::{Closing, Object, Upload, Uploader};
use settings::Settings;
pub use settings::is_secret;
pub use skep_types::file::OpenFile;
pub use tasks::concurrently;
pub use tree::Tree;

/// The way to the local disk and to every bucket. Clones share their settings and connections.
#[derive(Clone)]
pub struct Stores(Arc<Mutex<State>>);

struct State {
    settings: Arc<Settings>,
    buckets: HashMap<String, Arc<Bucket>>,
}

impl Stores {
    /// Takes the `fs.s3a.*` keys among `settings`, and for what they leave open, this process's AWS variables.
    ///
    /// Nothing is checked or contacted until a path in a bucket is used.
    pub fn new(settings: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Self {
        Self(Arc::new(Mutex::new(State { settings: Arc::new(Settings::new(settings)), buckets: HashMap::new() })))
    }

    /// Gives this value and its clones other settings. What is open keeps the old ones.
    pub fn configure(&self, settings: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) {
        let (settings, mut state) = (Arc::new(Settings::new(settings)), self.0.lock());
        if state.settings != settings {
            *state = State { settings, buckets: HashMap::new() };
        }
    }

    /// `text` with asterisks in the place of the secrets, byte for byte.
    pub fn mask(&self, text: &str) -> String {
        self.0.lock().settings.mask(text)
    }

    /// The object or folder at a path in a bucket, whether or not it exists.
    pub fn object(&self, path: &Path) -> io::Result<Object> {
        let (name, key) = path::split(path)?;
        let State { settings, buckets } = &mut *self.0.lock();
        let bucket = match buckets.get(name) {
            Some(bucket) => bucket.clone(),
            None => buckets.entry(name.into()).or_insert(Arc::new(Bucket::connect(name, settings)?)).clone(),
        };
        Ok(Object::new(bucket, key))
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
        f.debug_tuple("Stores").field(&self.0.lock().settings.names().collect::<Vec<_>>()).finish()
    }
}
