//! Lists keys and unfinished uploads, page by page. Not every server gives them in order, so nothing counts on that.

use std::io;

use http::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::object::run;
use super::{Object, Upload};
use crate::ObjectInfo;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// What is in the folder itself.
    Shallow,
    /// All that is below it.
    Deep,
    /// As little of that as will show that there is something.
    Any,
}

/// Part of a listing.
pub(crate) struct Page {
    /// By their keys from the folder on. That of a folder ends in a slash, or is empty for the folder itself.
    pub keys: Vec<(String, ObjectInfo)>,
    pub is_last: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Keys {
    contents: Vec<Listed>,
    common_prefixes: Vec<Listed>,
    encoding_type: String,
    is_truncated: bool,
    next_continuation_token: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Uploads {
    upload: Vec<Listed>,
    is_truncated: bool,
    next_key_marker: String,
    next_upload_id_marker: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase", default)]
struct Listed {
    #[serde(alias = "Prefix")]
    key: String,
    size: u64,
    e_tag: String,
    last_modified: String,
    upload_id: String,
}

impl Object {
    pub(crate) fn pages(&self, depth: Depth) -> impl Iterator<Item = io::Result<Page>> {
        let mut token = Some(String::new());
        std::iter::from_fn(move || {
            let mut query = vec![("list-type", "2".into()), ("encoding-type", "url".into())];
            query.extend(Some(("continuation-token", token.take()?)).filter(|(_, token)| !token.is_empty()));
            query.extend((depth == Depth::Shallow).then(|| ("delimiter", "/".into())));
            query.extend((depth == Depth::Any).then(|| ("max-keys", "2".into())));
            Some(self.list("ListBucketResult", query).and_then(|mut keys: Keys| {
                token = Some(std::mem::take(&mut keys.next_continuation_token)).filter(|token| !token.is_empty());
                if keys.is_truncated && token.is_none() {
                    return Err(io::Error::other(format!(
                        "{} cut a listing short, and gave no token for the rest\n\
                         help: use a server that has ListObjectsV2",
                        self.bucket.link.endpoint
                    )));
                }
                Ok(Page { keys: self.relative_keys(keys), is_last: token.is_none() })
            }))
        })
    }

    fn relative_keys(&self, Keys { contents, common_prefixes, encoding_type, .. }: Keys) -> Vec<(String, ObjectInfo)> {
        let prefix = self.prefix();
        let relative = |Listed { mut key, size, e_tag, last_modified, .. }| {
            if encoding_type == "url" {
                key = percent_encoding::percent_decode_str(&key.replace('+', " ")).decode_utf8_lossy().into();
            }
            let modified = last_modified.parse().map_or(0, jiff::Timestamp::as_second);
            Some((key.strip_prefix(&prefix)?.to_owned(), ObjectInfo::new(size, Some(&e_tag), modified)))
        };
        contents.into_iter().chain(common_prefixes).filter_map(relative).collect()
    }

    /// Whether any key lies in this folder, or marks it.
    pub fn has_keys(&self) -> io::Result<bool> {
        self.has_key(|_| true)
    }

    pub(crate) fn has_key(&self, counts: impl Fn(&str) -> bool) -> io::Result<bool> {
        for page in self.pages(Depth::Any) {
            if page?.keys.iter().any(|(key, _)| counts(key)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The uploads into this folder that are neither complete nor aborted. They can only be aborted.
    pub fn unfinished_uploads(&self) -> io::Result<Vec<Upload>> {
        let (mut uploads, mut markers) = (Vec::new(), Vec::new());
        loop {
            let page: Uploads =
                self.list("ListMultipartUploadsResult", [vec![("uploads", String::new())], markers].concat())?;
            let path = |key: &str| crate::path::join("s3:", &self.bucket.link.bucket, key);
            uploads.extend(page.upload.into_iter().map(|listed| Upload::new(path(&listed.key), listed.upload_id)));
            markers = vec![("key-marker", page.next_key_marker), ("upload-id-marker", page.next_upload_id_marker)];
            markers.retain(|(_, marker)| !marker.is_empty());
            if !page.is_truncated || markers.is_empty() {
                return Ok(uploads);
            }
        }
    }

    fn list<T: DeserializeOwned>(&self, element: &str, mut query: Vec<(&'static str, String)>) -> io::Result<T> {
        query.push(("prefix", self.prefix()));
        let body = run(self, async move |it| {
            let query: Vec<_> = query.iter().map(|(name, value)| (*name, value.as_str())).collect();
            it.bucket.request(Method::GET, "", &query, &[]).await
        })?;
        // Any other page would pass for an empty folder.
        let text = str::from_utf8(&body).ok().filter(|text| text.contains(element));
        text.and_then(|text| quick_xml::de::from_str(text).ok()).ok_or_else(|| {
            io::Error::other(format!("{} does not answer as S3 does\nhelp: check its port", self.bucket.link.endpoint))
        })
    }
}
