//! Multipart uploads. Nobody sees one until it is completed, which any process can do at a stroke.

use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use http::Method;
use md5::{Digest, Md5};
use object_store::multipart::{MultipartStore, PartId};
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::Object;
use super::bucket::{UPLOAD_BYTES, escape_key};
use super::failure::{Failure, failed};
use super::object::run;
use crate::tasks::{Task, WIDTH};
use crate::{ObjectInfo, concurrently, if_present};

/// The size of the first thousand parts. It doubles with each thousand, so that S3's 10,000 hold its largest object.
const PART_BYTES: usize = 8 << 20;
const COPIED_PART_BYTES: u64 = 1 << 30;

/// An upload whose parts are all there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Upload {
    /// Where the object will be.
    pub path: PathBuf,
    /// Its size in bytes.
    pub size: u64,
    id: String,
    parts: Vec<String>,
}

impl Upload {
    pub(super) fn new(path: PathBuf, id: String) -> Self {
        Self { path, size: 0, id, parts: Vec::new() }
    }

    /// The tag that S3 gives the finished object, unless that is encrypted with KMS.
    fn usual_tag(&self) -> String {
        let sum = |tag: &String| u128::from_str_radix(tag.trim_matches('"'), 16).unwrap_or(0).to_be_bytes();
        let digest = Md5::digest(self.parts.iter().flat_map(sum).collect::<Vec<_>>());
        format!("{:032x}-{}", u128::from_be_bytes(digest.into()), self.parts.len())
    }
}

/// Sends what is written to it in the background. Dropping it leaves an unfinished upload.
pub struct Uploader {
    buffer: Vec<u8>,
    /// Stops the writer as soon as a part has failed.
    failure: Arc<OnceLock<Failure>>,
    sent: Closing,
}

/// An upload whose last parts may still be on their way.
pub struct Closing {
    object: Object,
    /// The first part to get its turn begins the upload.
    id: Arc<OnceCell<String>>,
    parts: Vec<Task<String>>,
    size: u64,
}

impl Object {
    /// Begins an upload.
    pub fn uploader(&self) -> Uploader {
        let sent = Closing { object: self.clone(), id: Arc::default(), parts: Vec::new(), size: 0 };
        Uploader { buffer: Vec::new(), failure: Arc::default(), sent }
    }

    async fn begin(&self) -> io::Result<String> {
        self.bucket.client.create_multipart(&self.location()?).await.map_err(failed)
    }

    /// Makes an upload of one version of another object. Within a bucket, the bytes stay on the server.
    pub(crate) fn upload_copy(&self, source: &Self, version: &ObjectInfo) -> io::Result<Upload> {
        if !Arc::ptr_eq(&self.bucket, &source.bucket) || version.size == 0 {
            return self.upload_from(source.open(version, None));
        }
        let id = run(self, async |it| it.begin().await)?;
        let starts = std::iter::successors(Some(0), |start| Some(start + COPIED_PART_BYTES));
        let starts: Vec<_> = (1..).zip(starts.take_while(|&start| start < version.size)).collect();
        let parts = concurrently(&starts, |&(number, start)| self.copy_part(&id, number, source, version, start))?;
        // Not every server compares `x-amz-copy-source-if-match` with the tag that it lists.
        if source.inspect()?.as_ref() != Some(version) {
            return Err(io::Error::other("its source was replaced while it was being copied\nhelp: run this again"));
        }
        Ok(Upload { path: self.path(), size: version.size, id, parts })
    }

    fn copy_part(&self, id: &str, number: u32, source: &Self, version: &ObjectInfo, start: u64) -> io::Result<String> {
        #[derive(Deserialize)]
        struct Copied {
            #[serde(rename = "ETag")]
            tag: String,
        }
        let from = format!("{}/{}", source.bucket.link.bucket, escape_key(&source.key));
        let mut headers = vec![("x-amz-copy-source", from)];
        // S3 takes a range only of an object above 5 MB.
        if version.size > COPIED_PART_BYTES {
            let last = version.size.min(start + COPIED_PART_BYTES) - 1;
            headers.push(("x-amz-copy-source-range", format!("bytes={start}-{last}")));
        }
        let (id, number) = (id.to_owned(), number.to_string());
        let body = run(self, async move |it| {
            let headers: Vec<_> = headers.iter().map(|(name, value)| (*name, value.as_str())).collect();
            it.bucket.request(Method::PUT, &it.key, &[("partNumber", &number), ("uploadId", &id)], &headers).await
        })?;
        quick_xml::de::from_reader(&body[..]).map(|Copied { tag }| tag).map_err(failed)
    }

    /// Makes an upload of all that `source` gives.
    pub fn upload_from(&self, mut source: impl io::Read) -> io::Result<Upload> {
        let mut uploader = self.uploader();
        io::copy(&mut source, &mut uploader)?;
        uploader.close()?.wait()
    }

    /// Makes the object appear, whole. To repeat this does no harm.
    pub fn complete(&self, upload: &Upload) -> io::Result<()> {
        self.complete_over(upload, None)
    }

    /// The same where the key had the version `old`, which must not pass for the result of an aborted upload.
    pub fn complete_over(&self, upload: &Upload, old: Option<&ObjectInfo>) -> io::Result<()> {
        // An object that is written again with the same bytes keeps its tag.
        let is_old = |found: &ObjectInfo| {
            old.is_some_and(|old| old == found && old.modified == found.modified) && found.tag != upload.usual_tag()
        };
        let id = upload.id.clone();
        let parts = upload.parts.iter().map(|tag| PartId { content_id: tag.clone() }).collect();
        let complete = async move |it: Self| {
            it.bucket.client.complete_multipart(&it.location()?, &id, parts).await.map(drop).map_err(failed)
        };
        match run(self, complete) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                self.inspect()?.filter(|found| found.size == upload.size && !is_old(found)).map(drop).ok_or(error)
            }
            other => other,
        }
    }

    /// Discards the parts, unless the upload is complete.
    pub fn abort(&self, upload: &Upload) -> io::Result<()> {
        let id = upload.id.clone();
        let abort = async move |it: Self| it.bucket.client.abort_multipart(&it.location()?, &id).await.map_err(failed);
        if_present(run(self, abort)).map(drop)
    }
}

impl Uploader {
    /// The bytes that wait for a part to fill.
    pub fn buffered(&self) -> usize {
        self.buffer.len()
    }

    /// Sends the last part.
    pub fn close(mut self) -> io::Result<Closing> {
        if !self.buffer.is_empty() || self.sent.parts.is_empty() {
            self.send()?;
        }
        Ok(self.sent)
    }

    fn send(&mut self) -> io::Result<()> {
        if let Some(failure) = self.failure.get() {
            return Err(failure.clone().into());
        }
        let Closing { object, id, parts, size } = &mut self.sent;
        let (bytes, id, number) = (std::mem::take(&mut self.buffer), id.clone(), parts.len());
        *size += bytes.len() as u64;
        // Small parts count for more, so that not too many connections are open.
        let least = UPLOAD_BYTES / u32::try_from(WIDTH).unwrap_or(1);
        let weight = u32::try_from(bytes.len()).unwrap_or(u32::MAX).clamp(least, UPLOAD_BYTES);
        let room =
            run(object, async move |it| it.bucket.uploads.clone().acquire_many_owned(weight).await.map_err(failed))?;
        let (object, failure) = (object.clone(), self.failure.clone());
        let send = async move {
            let (_room, id) = (room, id.get_or_try_init(|| object.begin()).await?);
            let part = object.bucket.client.put_part(&object.location()?, id, number, bytes.into()).await;
            part.map(|part| part.content_id).map_err(failed)
        };
        parts.push(Task::spawn(
            async move { send.await.inspect_err(|error| drop(failure.set(Failure::within(error)))) },
        ));
        Ok(())
    }
}

impl Write for Uploader {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let part_bytes = PART_BYTES << (self.sent.parts.len() / 1000);
        let taken = bytes.len().min(part_bytes - self.buffer.len());
        self.buffer.extend_from_slice(&bytes[..taken]);
        if self.buffer.len() == part_bytes {
            self.send()?;
        }
        Ok(taken)
    }

    /// All parts but the last must be full, so this does nothing.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Closing {
    /// Waits until all parts are there.
    pub fn wait(self) -> io::Result<Upload> {
        let parts = self.parts.iter().map(Task::wait).collect::<io::Result<_>>()?;
        Ok(Upload { path: self.object.path(), size: self.size, id: self.id.get().cloned().unwrap_or_default(), parts })
    }
}

impl std::fmt::Debug for Uploader {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.sent.fmt(f)
    }
}

impl std::fmt::Debug for Closing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.object.fmt(f)
    }
}
