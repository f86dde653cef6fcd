//! The small requests about one key.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use http::Method;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt, PutMode, UpdateVersion};

use super::Bucket;
use super::failure::{failed, if_unchanged};
use crate::tasks::Task;
use crate::{ObjectInfo, if_present};

/// A key in a bucket, under which there may be an object, a folder or nothing.
#[derive(Clone)]
pub struct Object {
    pub(super) bucket: Arc<Bucket>,
    pub(super) key: String,
}

impl std::fmt::Debug for Object {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.path().fmt(f)
    }
}

/// Sends a request and waits for it.
pub(super) fn run<T: Send + 'static, F>(object: &Object, request: impl FnOnce(Object) -> F) -> io::Result<T>
where
    F: Future<Output = io::Result<T>> + Send + 'static,
{
    Task::spawn(request(object.clone())).wait()
}

pub(super) fn quoted(tag: &str) -> String {
    format!("\"{tag}\"")
}

fn info(found: &ObjectMeta) -> ObjectInfo {
    ObjectInfo::new(found.size, found.e_tag.as_deref(), found.last_modified.timestamp())
}

impl Object {
    pub(crate) fn new(bucket: Arc<Bucket>, key: String) -> Self {
        Self { bucket, key }
    }

    /// Its URL.
    pub fn path(&self) -> PathBuf {
        crate::path::join("s3:", &self.bucket.link.bucket, &self.key)
    }

    pub(super) fn location(&self) -> io::Result<Path> {
        Path::parse(&self.key).map_err(failed)
    }

    /// How the keys within this folder start.
    pub(super) fn prefix(&self) -> String {
        if self.key.is_empty() { String::new() } else { format!("{}/", self.key) }
    }

    /// How many seconds ago, by the server's clock, this version was written.
    pub fn age(&self, version: &ObjectInfo) -> i64 {
        self.bucket.link.now() - version.modified
    }

    /// The object, if there is one.
    pub fn inspect(&self) -> io::Result<Option<ObjectInfo>> {
        if self.key.is_empty() {
            return Ok(None);
        }
        let found = run(self, async |it| it.bucket.client.head(&it.location()?).await.map_err(failed));
        match if_present(found) {
            // The answer to this request has no body, and so gives no reason.
            Err(error) if error.kind() != ErrorKind::Other => Err(self.has_keys().err().unwrap_or(error)),
            found => Ok(found?.as_ref().map(info)),
        }
    }

    /// All of a small object, if there is one.
    pub fn fetch(&self) -> io::Result<Option<(Bytes, ObjectInfo)>> {
        if_present(run(self, async |it| {
            let found = it.bucket.client.get(&it.location()?).await.map_err(failed)?;
            let info = info(&found.meta);
            Ok((found.bytes().await.map_err(failed)?, info))
        }))
    }

    /// Creates or replaces the object.
    pub fn put(&self, bytes: Vec<u8>) -> io::Result<()> {
        self.put_in_mode(bytes, PutMode::Overwrite).map(drop)
    }

    /// Writes the object if it has this tag, or with `None` if there is none, and returns its new tag.
    ///
    /// A refusal may be that of a repeat whose first attempt went through. The caller tells by the object's content.
    pub fn put_if(&self, bytes: Vec<u8>, tag: Option<&str>) -> io::Result<Option<String>> {
        let update = |tag| PutMode::Update(UpdateVersion { e_tag: Some(quoted(tag)), version: None });
        let written = if_unchanged(self.put_in_mode(bytes.clone(), tag.map_or(PutMode::Create, update)))?;
        // Some servers pass over the condition. On them a lock would keep nobody out.
        if written.is_some() && !self.bucket.heeds_conditions.load(Relaxed) {
            if if_unchanged(self.put_in_mode(bytes, PutMode::Create))?.is_some() {
                let message = "the server ignores `If-None-Match`, so writers could not be kept apart\n\
                               help: write to a server that has conditional writes";
                return Err(io::Error::new(ErrorKind::Unsupported, message));
            }
            self.bucket.heeds_conditions.store(true, Relaxed);
        }
        Ok(written)
    }

    fn put_in_mode(&self, bytes: Vec<u8>, mode: PutMode) -> io::Result<String> {
        run(self, async |it| {
            let written =
                it.bucket.client.put_opts(&it.location()?, bytes.into(), mode.into()).await.map_err(failed)?;
            Ok(written.e_tag.unwrap_or_default().trim_matches('"').into())
        })
    }

    /// Deletes the object if it has this tag.
    pub fn delete_if(&self, tag: &str) -> io::Result<()> {
        let tag = quoted(tag);
        let delete = async move |it: Self| it.bucket.request(Method::DELETE, &it.key, &[], &[("if-match", &tag)]).await;
        if_unchanged(run(self, |it| async move { delete(it).await })).map(drop)
    }

    /// Deletes objects of this bucket, a thousand at a time.
    pub(crate) fn delete_keys(&self, objects: &[Self]) -> io::Result<()> {
        let locations = objects.iter().map(Self::location).collect::<io::Result<Vec<_>>>()?;
        run(self, async |it| {
            let deleted = it.bucket.client.delete_stream(futures::stream::iter(locations).map(Ok).boxed());
            deleted.try_for_each(async |_| Ok(())).await.map_err(failed)
        })
    }

    /// Writes the empty object by which Hadoop and others know a folder that has nothing in it.
    pub fn mark_folder(&self) -> io::Result<()> {
        self.on_marker(Method::PUT)
    }

    /// Deletes that object.
    pub fn unmark_folder(&self) -> io::Result<()> {
        if_present(self.on_marker(Method::DELETE)).map(drop)
    }

    fn on_marker(&self, method: Method) -> io::Result<()> {
        if self.key.is_empty() {
            return Ok(());
        }
        run(self, async |it| it.bucket.request(method, &it.prefix(), &[], &[]).await.map(drop))
    }
}
