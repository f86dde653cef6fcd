//! A URL in a bucket is kept as a [`Path`] whose first part is `s3:` or `s3a:`, so that it is joined, compared and
//! stored as a local one is.

use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

const MAX_KEY_BYTES: usize = 1024;

/// Whether `path` is in a bucket.
pub fn is_remote(path: &Path) -> bool {
    let bytes = path.as_os_str().as_encoded_bytes();
    [&b"s3:/"[..], b"s3a:/"]
        .iter()
        .any(|scheme| bytes.get(..scheme.len()).is_some_and(|it| it.eq_ignore_ascii_case(scheme)))
}

/// A path as Hive writes it: `file:/data/logs`, or the URL itself.
pub fn url_of(path: &Path) -> String {
    format!("{}{}", if is_remote(path) { "" } else { "file:" }, path.display())
}

/// The path from the root. A URL loses its `.`, `..` and doubled slashes, and keeps its scheme.
pub fn absolute(path: &Path) -> io::Result<PathBuf> {
    if !is_remote(path) {
        return std::path::absolute(path);
    }
    let scheme = path.iter().next().unwrap_or_default().to_string_lossy().to_lowercase();
    split(path).map(|(bucket, key)| join(&scheme, bucket, &key))
}

/// Refuses a URL that has a login in it, before any message can repeat it.
pub fn check_url(path: &Path) -> io::Result<()> {
    let mut parts = path.iter().map(|part| part.as_encoded_bytes());
    let is_url = is_remote(path) || parts.clone().next().is_some_and(|scheme| scheme.eq_ignore_ascii_case(b"s3n:"));
    if is_url && parts.nth(1).is_some_and(|bucket| bucket.contains(&b':') || bucket.contains(&b'@')) {
        return Err(invalid(
            "a URL in S3 names only the bucket, and no key or port\n\
             help: SET fs.s3a.access.key, fs.s3a.secret.key and fs.s3a.endpoint, or export the AWS variables",
        ));
    }
    Ok(())
}

/// The one spelling of a URL.
pub(crate) fn canonical(path: &Path) -> io::Result<PathBuf> {
    split(path).map(|(bucket, key)| join("s3:", bucket, &key))
}

pub(crate) fn join(scheme: &str, bucket: &str, key: &str) -> PathBuf {
    format!("{scheme}//{bucket}{}{key}", if key.is_empty() { "" } else { "/" }).into()
}

/// The bucket and the key, which has no slash at either end.
pub(crate) fn split(path: &Path) -> io::Result<(&str, String)> {
    check_url(path)?;
    let mut parts = Vec::new();
    for part in path.components().skip(1) {
        match part {
            // As in Hadoop, this goes by the text alone, and stops at the root.
            Component::ParentDir if !parts.is_empty() => parts.truncate((parts.len() - 1).max(1)),
            part => parts.push(part.as_os_str().to_str().ok_or_else(|| invalid("a key in S3 must be UTF-8"))?),
        }
    }
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.len() <= 255
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    let has_authority = path.to_string_lossy().split_once(':').is_some_and(|(_, rest)| !rest.starts_with("///"));
    let Some((bucket, key)) =
        parts.split_first().filter(|(bucket, _)| is_remote(path) && has_authority && is_name(bucket))
    else {
        return Err(invalid("it names no bucket\nhelp: write s3://BUCKET/FOLDER"));
    };
    match key.join("/") {
        key if key.len() > MAX_KEY_BYTES => Err(invalid(&format!("a key in S3 has at most {MAX_KEY_BYTES} bytes"))),
        key if key.contains(|c: char| c.is_ascii_control()) => Err(invalid("the key has a control character")),
        key => Ok((bucket, key)),
    }
}

fn invalid(message: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, message)
}
